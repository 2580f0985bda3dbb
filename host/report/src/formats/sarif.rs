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
    match document.split_once("://") {
        Some(("file", _)) => document.into(),
        // GitHub refuses a whole upload in which one address has another scheme than the checkout's.
        Some((_, rest)) => {
            rest.split_once('/').map(|(_, path)| path).filter(|path| !path.is_empty()).unwrap_or("openapi").into()
        }
        None => utf8_percent_encode(document, IN_A_PATH).to_string(),
    }
}

/// In a message, braces are placeholders (3.11.5) and square brackets are links (3.11.6).
fn message(text: &str) -> Value {
    let replacements = [('{', "{{"), ('}', "}}"), ('[', "\\["), (']', "\\]")];
    json!({"text": replacements.iter().fold(text.to_owned(), |text, (from, to)| text.replace(*from, to))})
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // GitHub ignores `suppressions`, and would open an alert for each known finding.
    let new = || report.findings.iter().filter(|fault| !fault.known);
    let rules: IndexMap<&str, &Fault> = new().map(|fault| (fault.kind.as_str(), fault)).collect();
    let rule = |fault: &&Fault| {
        let meaning = report.kind(&fault.kind).meaning;
        json!({
            "id": fault.kind,
            "shortDescription": {"text": meaning.split_inclusive(". ").next().unwrap_or_default().trim_end()},
            "fullDescription": {"text": meaning},
            "help": {"text": format!("{meaning} `restest explain ID` shows a finding's steps, and `restest replay ID` sends them again.")},
            "defaultConfiguration": {"level": fault.severity.as_str()},
        })
    };
    let result = |fault: &Fault| {
        json!({
            "ruleId": fault.kind,
            "ruleIndex": rules.get_index_of(fault.kind.as_str()),
            "level": fault.severity.as_str(),
            "message": message(&plain(&format!("{}: {} ({})", fault.operation, fault.message, fault.id))),
            "locations": [{
                "physicalLocation": {
                    "artifactLocation": {"uri": uri(&report.api.document)},
                    "region": {"startLine": fault.line.unwrap_or(1)},
                },
                "logicalLocations": [{"name": fault.operation}],
            }],
            "partialFingerprints": {"restestFindingId/v1": fault.id, "primaryLocationLineHash": format!("{}:1", fault.id)},
            "occurrenceCount": fault.count.max(1),
            "properties": {"code": fault.code, "confirmed": fault.confirmed, "curl": fault.curl, "details": account(fault)},
        })
    };
    let driver = json!({"name": report.tool.name, "version": report.tool.version, "rules": rules.values().map(rule).collect::<Value>()});
    let run = json!({
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": report.exit_code <= 1, "exitCode": report.exit_code}],
        "results": new().map(result).collect::<Value>(),
    });
    common::json(
        out,
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
    )
}
