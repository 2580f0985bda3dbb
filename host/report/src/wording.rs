//! What the terminal, the page and the Markdown summary say in the same words.

use indexmap::IndexSet;
use restest_plugin_api::Severity;

use crate::model::{Cause, Fault, KnownFrom, Report};
use crate::text::plural;

/// The causes that aren't known, the worst first.
pub fn new_causes(report: &Report) -> Vec<&Cause> {
    report.causes.iter().filter(|cause| !cause.known).collect()
}

/// The operations at which a cause is new; for a known one, all of them.
pub fn operations_of<'a>(report: &'a Report, cause: &'a Cause) -> Vec<&'a str> {
    let counted = report.findings_of(cause).filter(|fault| fault.known == cause.known);
    counted.map(|fault| fault.operation.as_str()).collect::<IndexSet<_>>().into_iter().collect()
}

/// "12 errors from 3 causes".
pub fn counted(report: &Report, severity: Severity) -> String {
    let count = if severity == Severity::Error { report.totals.errors } else { report.totals.warnings };
    let has_one = |cause: &&Cause| report.findings_of(cause).any(|fault| !fault.known && fault.severity == severity);
    let causes = report.causes.iter().filter(has_one).count() as u64;
    let findings = plural(count, severity.as_str());
    if causes < count { format!("{findings} from {}", plural(causes, "cause")) } else { findings }
}

pub fn standing(fault: &Fault) -> &'static str {
    match (fault.confirmed, fault.stands_alone) {
        (Some(true), Some(true)) => "It showed again, on things that these steps made.",
        (Some(true), Some(false)) => "It showed again, but leans on data that was there already.",
        (Some(true), None) => "It showed again when sent again.",
        (Some(false), _) => "It did not show when sent again.",
        (None, _) => "It was not sent again.",
    }
}

/// "2 findings accepted", and the like.
pub fn known_counts(report: &Report) -> Vec<String> {
    let sources = [
        (KnownFrom::Accepted, "accepted"),
        (KnownFrom::Baseline, "known from the baseline"),
        (KnownFrom::Base, "known from the base build"),
    ];
    let said = |(source, words): (KnownFrom, &str)| {
        let is_from_it = |fault: &&Fault| fault.known && fault.known_from.unwrap_or(KnownFrom::Baseline) == source;
        let count = report.findings.iter().filter(is_from_it).count();
        (count > 0).then(|| format!("{} {words}", plural(count, "finding")))
    };
    sources.into_iter().filter_map(said).collect()
}

/// How far the search got, in a sentence or two.
pub fn search(report: &Report) -> Option<String> {
    let search = &report.search;
    let shares = [(search.changes_tried, "changes"), (search.checks_tried, "checks")];
    let tried = shares.map(|(share, what)| share.map(|share| format!("{}% of the {what}", (share * 100.0).floor())));
    let tried: Vec<String> = tried.into_iter().flatten().collect();
    let arrivals = match search.last_finding_seconds {
        _ if search.findings_still_arriving => {
            Some("Findings were still arriving, so a longer --budget would find more.".into())
        }
        Some(at) => Some(format!("No new finding came after {at:.1} s.")),
        None => None,
    };
    let tried = (!tried.is_empty()).then(|| format!("Tried {}.", tried.join(" and ")));
    let states: usize = report.states.iter().map(|lifecycle| lifecycle.states.len()).sum();
    let states =
        (states > 0).then(|| format!("Reached {states} states of {} of thing.", plural(report.states.len(), "kind")));
    tried.into_iter().chain(states).chain(arrivals).reduce(|first, second| format!("{first} {second}"))
}

/// How far access between users was tested, or what it would take.
pub fn access(report: &Report) -> Option<String> {
    let Some(access) = &report.access else {
        let advice = "With one user, access between users wasn't tested: a second in --auth-file would show who can read or change another's data.";
        return (report.totals.users == 1 && report.totals.operations_reached > 0).then(|| advice.into());
    };
    let (swept, users) = (access.swept(), plural(access.users.len() - 1, "user"));
    let reached = plural(report.totals.operations_reached, "reached operation");
    let doubt = match access.no_better_than_anonymous().len() {
        0 => String::new(),
        count => format!(" {} got no further than an anonymous caller; check the credentials.", plural(count, "user")),
    };
    Some(format!("Access: {swept} of {reached} tried as each of {users} and anonymously.{doubt}"))
}

/// The result of a run, for the top of a page.
pub struct Verdict {
    /// `good`, `warn` or `bad`.
    pub class: &'static str,
    pub headline: String,
    pub rest: String,
}

pub fn verdict(report: &Report) -> Verdict {
    let totals = &report.totals;
    let warnings = counted(report, Severity::Warning);
    let (class, headline, rest) = match (report.exit_code, totals.errors) {
        (_, 1..) => ("bad", format!("Failed: {}", counted(report, Severity::Error)), format!("and {warnings}")),
        (1, _) => ("bad", format!("Failed: {warnings}"), "with checks.failOnWarnings set".into()),
        (0, _) if totals.known > 0 => {
            ("good", "Passed: no new errors".into(), format!("{warnings}, {} known", totals.known))
        }
        (0, _) => ("good", "Passed: no errors".into(), warnings),
        (3, _) => ("warn", "Too little was tested".into(), warnings),
        _ => ("warn", "The run was not complete".into(), warnings),
    };
    Verdict { class, headline, rest }
}

pub fn alerts(report: &Report) -> Vec<String> {
    let mut alerts = Vec::from_iter(report.ending.clone());
    if report.totals.denied * 2 > report.totals.requests {
        alerts.push("Most replies were 401 or 403, so little was tested. Check the credentials.".into());
    }
    if report.cut_short {
        alerts.push("A signal stopped the run before its budget.".into());
    }
    alerts
}
