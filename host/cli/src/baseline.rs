//! What earlier reports say is known already.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use restest_document::Api;
use restest_judge::{is_a_server_error, may_be_the_same, wording_of};
use restest_model::finding_id;
use restest_report::{Fault, KnownFrom, OperationSummary, Report};
use serde::Deserialize;
use serde_json::Value;

use crate::causes::{evidence, groups, is_a_passing_crash, lasting_id};
use crate::earlier::REPORT;
use crate::exit::Refusal;
use crate::files;

/// Fewer failures than this don't show that an operation only fails.
const FAILURES_TO_BELIEVE: u64 = 3;

#[derive(Default)]
pub struct Baseline {
    findings: Vec<Fault>,
    /// The lasting id of each one's cause.
    causes: HashSet<String>,
    /// The operations that had a 2xx, and not only now and then among crashes.
    worked: HashSet<String>,
    files: Vec<PathBuf>,
}

/// Whether the requests that were meant to work mostly crashed or got no reply, and none was accepted.
fn only_fails(operation: &OperationSummary) -> bool {
    let answered: u64 = operation.replies.values().sum();
    let crashed: u64 =
        operation.replies.iter().filter(|(status, _)| status.starts_with('5')).map(|(_, count)| count).sum();
    let is_blocked_by_failing =
        operation.blocker.as_ref().is_some_and(|blocker| blocker.status.is_none_or(|status| status >= 500));
    let failures = crashed + operation.requests - answered;
    is_blocked_by_failing && (failures >= FAILURES_TO_BELIEVE || failures == operation.requests)
}

/// An API that refuses with a 500 gives a short run nothing else, where only a lucky request is accepted.
fn works_readily(operation: &Value) -> bool {
    let count = |class: char| -> u64 {
        let replies = operation["replies"].as_object().into_iter().flatten();
        replies.filter(|(status, _)| status.starts_with(class)).filter_map(|(_, count)| count.as_u64()).sum()
    };
    operation["firstSuccessSeconds"].is_number() && count('2') * 2 >= count('5')
}

impl Baseline {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Refusal> {
        let mut baseline = Self::default();
        for path in paths {
            let path = if path.is_dir() { path.join(REPORT) } else { path.clone() };
            let file = files::parsed(&path).map_err(|problem| format!("--baseline {problem}"))?;
            let findings = Vec::<Fault>::deserialize(&file.value["findings"]).ok();
            let findings = findings.filter(|all| all.iter().all(|fault| !fault.id.is_empty()));
            let advice =
                || format!("--baseline {} has no `findings` with ids; give the {REPORT} of an earlier run", file.name);
            for fault in findings.ok_or_else(advice)?.into_iter().filter(|fault| !is_a_passing_crash(fault)) {
                baseline.causes.insert(lasting_id(&fault));
                baseline.findings.push(fault);
            }
            let operations = file.value["operations"].as_array().into_iter().flatten();
            let reached = operations.filter(|operation| works_readily(operation));
            baseline.worked.extend(reached.filter_map(|operation| operation["operation"].as_str().map(String::from)));
            baseline.files.extend(path.canonicalize());
        }
        Ok(baseline)
    }

    pub fn is_in(&self, folder: &Path) -> bool {
        folder.join(REPORT).canonicalize().is_ok_and(|report| self.files.contains(&report))
    }

    fn has(&self, fault: &Fault, api: Option<&Api>) -> bool {
        let is_it = |earlier: &Fault| {
            // A baseline cut down to its ids says of a bare crash only how it read.
            let by_wording = || finding_id(&fault.kind, &fault.operation, wording_of(&fault.signature));
            earlier.id == fault.id
                || (earlier.steps.is_empty() && is_a_server_error(&fault.kind) && earlier.id == by_wording())
                || api.is_some_and(|api| may_be_the_same(api, evidence(earlier), evidence(fault)))
        };
        self.causes.contains(&lasting_id(fault)) || self.findings.iter().any(is_it)
    }

    /// Marks the findings whose cause it has. An old crash is no excuse for an operation that used to work and now can't.
    pub fn apply(&self, report: &mut Report, api: Option<&Api>) {
        for group in groups(&report.findings) {
            if group.iter().any(|position| self.has(&report.findings[*position], api)) {
                for position in group {
                    let fault = &mut report.findings[position];
                    fault.mark_known(fault.known_from.unwrap_or(KnownFrom::Baseline));
                }
            }
        }
        let broken = report.operations.iter().filter(|one| self.worked.contains(&one.operation) && only_fails(one));
        let broken: HashSet<&str> = broken.map(|one| one.operation.as_str()).collect();
        let is_crash =
            |fault: &Fault| fault.steps.last().is_some_and(|last| last.status().is_none_or(|status| status >= 500));
        for fault in &mut report.findings {
            if is_crash(fault) && broken.contains(fault.operation.as_str()) {
                (fault.known, fault.known_from) = (false, None);
                fault.remark = Some("its operation worked in the baseline, and now only fails".into());
            }
        }
    }
}
