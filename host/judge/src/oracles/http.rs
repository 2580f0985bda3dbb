//! Replies that RFC 9110 rules out. A rule's number is its cause.

use std::sync::Arc;

use restest_document::{Api, Statuses};
use restest_plugin_api::{Expectation, Finding, Interaction, Oracle, Unjudged};

use super::declared::same_status;
use crate::kinds::HTTP_SEMANTICS;

pub struct HttpSemantics(pub Arc<Api>);

impl HttpSemantics {
    /// RFC 5789 lets a PATCH create its target.
    fn is_said_to_create(&self, operation: &str) -> bool {
        let reply = self.0.operation(operation).and_then(|operation| operation.reply(201));
        reply.is_some_and(|reply| reply.statuses == Statuses::Exactly(201))
    }
}

/// The IANA registry, and 418, which it reserves.
fn is_registered(status: u16) -> bool {
    matches!(status, 100..=104 | 200..=208 | 226 | 300..=305 | 307 | 308 | 400..=418 | 421..=426 | 428 | 429 | 431 | 451 | 500..=508 | 510 | 511)
}

impl Oracle for HttpSemantics {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let Some(response) = &interaction.response else { return Ok(vec![]) };
        let request = &interaction.request;
        let lacks = |header| response.header(header).is_none();
        let had_no_body = request.body.is_none();
        let (code, what) = match (response.status, request.method.as_str()) {
            (status, _) if !is_registered(status) => (101, "which is not a registered status"),
            (201, "DELETE") => (102, "Created, to a DELETE"),
            (201, "GET") => (103, "Created, to a GET"),
            (201, "PATCH") if !self.is_said_to_create(&interaction.case.operation) => (104, "Created, to a PATCH"),
            (413, _) if had_no_body => (106, "Content Too Large, though no body was sent"),
            (415, _) if had_no_body => (107, "Unsupported Media Type, though no body was sent"),
            (304, method) if !["GET", "HEAD", "QUERY"].contains(&method) => {
                (108, "Not Modified, to other than GET or HEAD")
            }
            (401, _) if lacks("www-authenticate") => (109, "without a WWW-Authenticate header"),
            (405, _) if lacks("allow") => (110, "without an Allow header"),
            (426, _) if lacks("upgrade") => (112, "without an Upgrade header"),
            _ => return Ok(vec![]),
        };
        let status = response.status;
        let header = |name: &str| vec![same_status(response), Expectation::Header { name: name.into() }];
        let fixed = match code {
            109 => header("www-authenticate"),
            110 => header("allow"),
            112 => header("upgrade"),
            _ => vec![Expectation::Status { within: vec![(100, status - 1), (status + 1, 599)] }],
        };
        Ok(vec![HTTP_SEMANTICS.finding(format!("answered {status}, {what}"), code.to_string()).expecting(fixed)])
    }
}
