//! The Web Fuzzing Commons report. A finding's steps are its test case.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::model::{Fault, OperationSummary, Report};

fn endpoint(operation: &str) -> String {
    operation.replacen(' ', ":", 1)
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // The schema requires `endpointId` and defines `operationId`, so both are written.
    let fault = |fault: &Fault| {
        let (endpoint, context) = (endpoint(&fault.operation), format!("{} {}", fault.kind, fault.id));
        let categories = [json!({"code": fault.code, "context": context})];
        json!({"endpointId": endpoint, "operationId": endpoint, "testCaseId": fault.id, "faultCategories": categories})
    };
    let covered = |operation: &OperationSummary| {
        let statuses =
            operation.replies.keys().filter_map(|status| status.parse::<u16>().ok()).filter(|status| *status < 600);
        json!({"endpointId": endpoint(&operation.operation), "testCaseId": "run", "httpStatus": statuses.collect::<Value>()})
    };
    let case = |fault: &Fault| {
        let reason = fault.reason.as_ref().map(|reason| format!(" (accepted: {reason})")).unwrap_or_default();
        json!({"id": fault.id, "filePath": "report.json", "name": format!("{} {}{reason}", fault.kind, fault.operation)})
    };
    let whole_run = json!({"id": "run", "filePath": "report.json", "name": "every request of the run"});
    let findings = &report.findings;
    super::common::json(
        out,
        &json!({
            "schemaVersion": "0.8.0",
            "toolName": report.tool.name,
            "toolVersion": report.tool.version,
            "creationTime": jiff::Timestamp::now().to_string(),
            "faults": {"totalNumber": findings.len(), "foundFaults": findings.iter().map(fault).collect::<Value>()},
            "problemDetails": {"rest": {
                "outputHttpCalls": findings.iter().map(|fault| fault.steps.len()).sum::<usize>(),
                "evaluatedHttpCalls": report.totals.requests,
                "endpointIds": report.operations.iter().map(|operation| endpoint(&operation.operation)).collect::<Value>(),
                "coveredHttpStatus": report.operations.iter().map(covered).collect::<Value>(),
            }},
            "totalTests": findings.len() + 1,
            "testFilePaths": ["report.json"],
            "testCases": findings.iter().map(case).chain([whole_run]).collect::<Value>(),
            "executionTimeInSeconds": report.elapsed_seconds.round() as u64,
            "warnings": report.notices.iter().map(|notice| json!({"message": notice, "category": "notice"})).collect::<Value>(),
        }),
    )
}
