//! A kind, a cause or a finding in full, as `restest explain` prints it.

use restest_text::shortened;

use crate::model::{Cause, Fault, KindSummary, Report};
use crate::regression::credential_notes;
use crate::regression::shell::commands;
use crate::text::{plain, plural};
use crate::wording::standing;

const LONGEST_REPLY: usize = 600;

/// Every line but the commands is a comment, so that the whole can be pasted into a shell.
fn commented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("# {}", plain(line)).trim_end().to_owned() + "\n").collect()
}

fn about(kind: &KindSummary) -> [String; 3] {
    [
        format!("What happened:  {}", kind.meaning),
        format!("Why it matters: {}", kind.matters),
        format!("The usual fix:  {}", kind.advice),
    ]
}

/// With the causes of that kind in a report, if there is one.
pub fn explain_kind(kind: &KindSummary, report: Option<&Report>) -> String {
    let mut lines = vec![kind.kind.clone()];
    lines.extend(about(kind));
    let causes = report.iter().flat_map(|report| &report.causes).filter(|cause| cause.kind == kind.kind);
    let listed: Vec<String> = causes.map(|cause| format!("  {}  {}", cause.id, cause.title)).collect();
    if !listed.is_empty() {
        lines.push(format!("\nThe last run has {} of this kind:", plural(listed.len(), "cause")));
        lines.extend(listed);
    }
    lines.join("\n").lines().map(|line| plain(line) + "\n").collect()
}

pub fn explain_cause(report: &Report, cause: &Cause, curl_options: &[String]) -> String {
    let mut lines = vec![format!("{} {} {}: {}", cause.severity.as_str(), cause.kind, cause.id, cause.title)];
    lines.extend(about(&report.kind(&cause.kind)));
    lines.extend([String::new(), format!("{}:", plural(cause.findings.len(), "finding"))]);
    for fault in report.findings_of(cause) {
        let note = fault.gate_note().map(|note| format!(" ({note})")).unwrap_or_default();
        lines.push(format!("  {}  {}: {}{note}", fault.id, fault.operation, fault.message));
    }
    commented(&lines) + &report.findings_of(cause).next().map(|one| steps(one, curl_options)).unwrap_or_default()
}

pub fn explain_finding(report: &Report, fault: &Fault, curl_options: &[String]) -> String {
    let (severity, operation) = (fault.severity.as_str(), &fault.operation);
    let mut lines = vec![format!("{severity} {} {} at {operation}: {}", fault.kind, fault.id, fault.message)];
    lines.extend(about(&report.kind(&fault.kind)));
    lines.extend(fault.gate_note());
    if let Some(cause) = report.causes.iter().find(|cause| cause.findings.contains(&fault.id)) {
        lines.push(format!("Its cause is {}, which has {}.", cause.id, plural(cause.findings.len(), "finding")));
    }
    commented(&lines) + &steps(fault, curl_options)
}

fn steps(fault: &Fault, curl_options: &[String]) -> String {
    let mut before = vec![String::new(), format!("The steps of {}. {}", fault.id, standing(fault))];
    before.extend(credential_notes(fault.steps.iter()));
    let answer = match fault.steps.last().map(|last| (&last.response, &last.failure)) {
        Some((Some(reply), _)) => format!("{} {}", reply.status, shortened(&reply.body.lossy_text(), LONGEST_REPLY)),
        Some((None, failure)) => format!("no reply: {}", failure.as_deref().unwrap_or_default()),
        None => return String::new(),
    };
    commented(&before) + &commands(fault, curl_options) + &commented(&[format!("In the run it got {answer}")])
}
