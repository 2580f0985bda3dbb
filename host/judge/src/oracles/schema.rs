//! Bodies and headers that break the document.

use std::sync::Arc;

use restest_document::schema::{SchemaId, Side, Types};
use restest_document::{Api, Layout, MediaKind, Reply};
use restest_plugin_api::{Expectation, Finding, HIDDEN, Interaction, Oracle, Response, Unjudged, Value};

use super::declared::{documented, same_status};
use crate::kinds::REPLY_OFF_SCHEMA;

const MOST_PER_REPLY: usize = 8;
const TYPE_NAMES: [(Types, &str); 6] = [
    (Types::STRING, "string"),
    (Types::INTEGER, "integer"),
    (Types::NUMBER, "number"),
    (Types::BOOLEAN, "boolean"),
    (Types::ARRAY, "array"),
    (Types::OBJECT, "object"),
];

pub struct ReplySchema(pub Arc<Api>);

impl Oracle for ReplySchema {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let Some(response) = documented(interaction) else { return Ok(vec![]) };
        let Some(reply) = self.0.operation(&interaction.case.operation).and_then(|o| o.reply(response.status)) else {
            return Ok(vec![]);
        };
        let mut findings = self.headers(reply, response);
        if interaction.request.method != "HEAD" && !matches!(response.status, 204 | 205 | 304) {
            match self.body(reply, response) {
                Ok(more) => findings.extend(more),
                Err(unjudged) if findings.is_empty() => return Err(unjudged),
                Err(_) => {}
            }
        }
        for finding in findings.iter_mut().filter(|finding| !finding.expect.is_empty()) {
            finding.expect.push(same_status(response));
        }
        Ok(findings)
    }
}

impl ReplySchema {
    fn headers(&self, reply: &Reply, response: &Response) -> Vec<Finding> {
        let mut findings = vec![];
        for header in &reply.headers {
            let (name, schemas) = (&header.name, &self.0.schemas);
            // The HTTP client takes these away when it decompresses.
            let is_consumed =
                ["content-encoding", "content-length"].iter().any(|consumed| name.eq_ignore_ascii_case(consumed));
            match response.header(name) {
                None if header.required && !is_consumed => {
                    findings.push(
                        REPLY_OFF_SCHEMA
                            .finding(format!("the {} reply lacks the required header {name}", response.status), name)
                            .expecting([Expectation::Header { name: name.clone() }]),
                    );
                }
                Some(_)
                    if !schemas[header.schema].types.has(Types::OBJECT)
                        || schemas[header.schema].types == Types::ANY =>
                {
                    findings.extend(self.header(name, header.schema, response));
                }
                _ => {}
            }
        }
        findings
    }

    /// Repeated lines are one list or, like cookies, several values; a schema may describe either.
    fn header(&self, name: &str, schema: SchemaId, response: &Response) -> Vec<Finding> {
        let named = response.headers.iter().filter(|(sent, _)| sent.eq_ignore_ascii_case(name));
        let lines: Vec<&str> = named.map(|(_, line)| line.as_str()).collect();
        let joined = (lines.len() > 1).then(|| lines.join(","));
        let what = format!("the header {name} of the {} reply", response.status);
        let judged = lines.iter().copied().chain(joined.as_deref()).map(|text| {
            let value = restest_wire::reread::from_text(&self.0.schemas, schema, text, Layout::SIMPLE);
            self.violations(schema, &value, &what)
        });
        let mut findings = judged.min_by_key(Vec::len).unwrap_or_default();
        // What `violations` expects is about a body.
        for finding in &mut findings {
            finding.expect.clear();
        }
        findings
    }

    fn body(&self, reply: &Reply, response: &Response) -> Result<Vec<Finding>, Unjudged> {
        let status = response.status;
        if response.body.is_empty() && !response.body.is_truncated() {
            let has_structure =
                |schema: SchemaId| !self.0.schemas[schema].types.has(Types::STRING) && !self.0.schemas[schema].nullable;
            let is_promised = matches!(status, 200 | 201)
                && reply.content.len() == 1
                && reply.json_schema().is_some_and(has_structure);
            let finding = || {
                REPLY_OFF_SCHEMA
                    .finding(format!("the {status} reply is empty, though the document gives it a body"), "empty")
            };
            return Ok(Vec::from_iter(is_promised.then(finding)));
        }
        let content_type = response.header("content-type").unwrap_or_default();
        let Some(schema) = reply.content_for(content_type).and_then(|content| content.schema) else {
            return Ok(vec![]);
        };
        let unjudged = |reason: &str| Err(Unjudged(reason.into()));
        let text = response.body.text.as_deref().unwrap_or_default();
        match (MediaKind::of(content_type), response.json()) {
            _ if self.0.schemas.is_file(schema) => Ok(vec![]),
            (MediaKind::Json, Some(value)) => Ok(self.violations(schema, value, &format!("the {status} reply"))),
            (MediaKind::Json, None) if response.body.is_truncated() => {
                unjudged("the body is longer than engine.maxRetainedResponseBytes, or doesn't decompress")
            }
            (MediaKind::Json, None) if text.contains(HIDDEN) => {
                unjudged("hiding a credential left the body unreadable")
            }
            (MediaKind::Json, None) if response.body.text.is_none() => unjudged("the body is not UTF-8"),
            // The reader gives up on these, though they are JSON.
            (MediaKind::Json, None) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                unjudged("the body nests too deeply, has too many values or has a lone surrogate")
            }
            (MediaKind::Json, None) => Ok(vec![
                REPLY_OFF_SCHEMA
                    .finding(format!("the {status} reply is labelled {content_type} but is not JSON"), "syntax"),
            ]),
            _ if self.0.schemas[schema].types.has(Types::STRING) => Ok(vec![]),
            _ => unjudged("only JSON bodies are checked against their schema"),
        }
    }

    fn violations(&self, schema: SchemaId, value: &Value, what: &str) -> Vec<Finding> {
        let schemas = &self.0.schemas;
        let mut violations = schemas.violations(schema, value, Side::Reply, MOST_PER_REPLY);
        // Hiding a credential changed the value, so the API isn't to blame for how it looks now.
        violations.retain(|violation| match value.pointer(&violation.pointer()) {
            Some(Value::Object(members)) if violation.member.is_some() => {
                members.keys().all(|name| !name.contains(HIDDEN))
            }
            found => violation.keyword == "type" || found.is_none_or(|found| !found.to_string().contains(HIDDEN)),
        });
        let finding = |violation: restest_document::schema::Violation| {
            let member = violation.member.as_deref().filter(|_| violation.keyword == "required").unwrap_or_default();
            let cause = format!("{} {} {member}", schemas[violation.schema].at, violation.keyword);
            let pointer = violation.pointer();
            let only_type = TYPE_NAMES.iter().find(|(types, _)| *types == schemas[violation.schema].types);
            let fixed = match (violation.keyword, only_type) {
                ("required", _) => Some(Expectation::Present { pointer: restest_text::child(&pointer, member) }),
                ("type", Some((_, name))) if !schemas[violation.schema].nullable => {
                    Some(Expectation::Type { pointer, name: (*name).into() })
                }
                _ => None,
            };
            REPLY_OFF_SCHEMA
                .finding(format!("in {what}, {}", violation.describe(schemas, value)), cause)
                .expecting(fixed)
        };
        violations.into_iter().map(finding).collect()
    }
}
