//! SARIF 2.1.0: a result for each finding, at its operation's line in the document.

use std::io::{self, Write};

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::common::{self, account};
use crate::model::{Fault, Report};
use crate::text::plain;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn uri(document: &str) -> String {
    if document.contains("://") { document.into() } else { utf8_percent_encode(document, IN_A_PATH).to_string() }
}

/// In a message, braces are placeholders (3.11.5) and square brackets are links (3.11.6).
fn message(text: &str) -> Value {
    let replacements = [('{', "{{"), ('}', "}}"), ('[', "\\["), (']', "\\]")];
    json!({"text": replacements.iter().fold(text.to_owned(), |text, (from, to)| text.replace(*from, to))})
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rules: IndexMap<&str, &Fault> = report.findings.iter().map(|fault| (fault.kind.as_str(), fault)).collect();
    let rule = |fault: &&Fault| {
        json!({
            "id": fault.kind,
            "shortDescription": {"text": report.kind(&fault.kind).meaning},
            "defaultConfiguration": {"level": fault.severity.as_str()},
        })
    };
    let result = |fault: &Fault| {
        json!({
            "ruleId": fault.kind,
            "ruleIndex": rules.get_index_of(fault.kind.as_str()),
            "level": fault.severity.as_str(),
            "message": message(&plain(&format!("{}: {}", fault.operation, fault.message))),
            "locations": [{
                "physicalLocation": {
                    "artifactLocation": {"uri": uri(&report.api.document)},
                    "region": {"startLine": fault.line.unwrap_or(1)},
                },
                "logicalLocations": [{"name": fault.operation}],
            }],
            "partialFingerprints": {"restestFindingId/v1": fault.id},
            "occurrenceCount": fault.count.max(1),
            "suppressions": Vec::from_iter(fault.known.then(|| json!({"kind": "external", "justification": fault.reason.clone().or_else(|| fault.gate_note())}))),
            "properties": {"code": fault.code, "confirmed": fault.confirmed, "curl": fault.curl, "details": account(fault)},
        })
    };
    let driver = json!({"name": report.tool.name, "version": report.tool.version, "rules": rules.values().map(rule).collect::<Value>()});
    let run = json!({
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": report.exit_code <= 1, "exitCode": report.exit_code}],
        "results": report.findings.iter().map(result).collect::<Value>(),
    });
    common::json(
        out,
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
    )
}
