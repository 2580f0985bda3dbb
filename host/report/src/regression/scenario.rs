//! Which finding of each cause becomes a test, and what that test asserts.

use restest_plugin_api::{Credentials, Expectation, Intent, Interaction, Operand, Value};

use super::script::{Script, Step};
use crate::model::{Cause, Fault, Report};
use crate::text::{plain, plural};

pub const MARK: &str = "# Regression tests written by restest.";

pub struct Scenario<'a> {
    pub cause: &'a Cause,
    pub script: Script<'a>,
    /// What is true of the last reply once the fault is fixed. Each operand is a literal, which may have holes.
    pub expect: Vec<Expectation>,
    /// The path that `RESTEST_URL` stands for, with its origin.
    pub base_path: &'a str,
}

pub struct Tests<'a> {
    /// The code of each.
    pub written: Vec<String>,
    /// The causes that have none, each with why.
    pub left_out: Vec<(&'a Cause, &'static str)>,
}

pub fn base_path(report: &Report) -> &str {
    let url = &report.api.base_url;
    url.match_indices('/').nth(2).map_or("", |(start, _)| &url[start..])
}

/// The statuses that come without the request reaching the code that had the fault.
fn evasions(last: &Interaction) -> Vec<u16> {
    let names_nothing = last.case.parameters.is_empty() && last.case.body.is_none();
    // A mutant that was accepted last time may now be refused only as a duplicate.
    let may_collide = last.accepted() && last.case.change.is_some();
    // A stranger may rightly be told that there is nothing.
    let is_the_user = last.case.credentials == Credentials::Given;
    let has_credentials = !last.request.credentials.is_empty() && last.status() != Some(401);
    let applying = [(401, has_credentials), (404, names_nothing && is_the_user), (405, true), (409, may_collide)];
    applying.into_iter().filter(|(_, applies)| *applies).map(|(status, _)| status).collect()
}

fn without(within: &[(u16, u16)], statuses: &[u16]) -> Vec<(u16, u16)> {
    let mut ranges = within.to_vec();
    for &status in statuses {
        // One that is named alone is what the fix is meant to answer.
        let split = |(from, to): (u16, u16)| match from < to && (from..=to).contains(&status) {
            true => vec![(from, status - 1), (status + 1, to)],
            false => vec![(from, to)],
        };
        ranges = ranges.into_iter().flat_map(split).filter(|(from, to)| from <= to).collect();
    }
    ranges
}

impl<'a> Scenario<'a> {
    fn of(report: &'a Report, cause: &'a Cause, fault: &'a Fault) -> Result<Self, &'static str> {
        let last =
            fault.steps.last().filter(|_| !fault.expect.is_empty()).ok_or("a test can't tell when it is fixed")?;
        let needs_nothing = fault.stands_alone.is_none() && fault.steps.len() == 1 && !fault.operation.contains('{');
        if report.was_signed() {
            return Err("its requests need a signer; `restest replay` has one");
        } else if fault.confirmed == Some(false) {
            return Err("it didn't repeat");
        } else if fault.stands_alone != Some(true) && !needs_nothing {
            return Err("no steps were found that make all that it needs");
        }
        let mut script = Script::of(fault);
        let mut expect = fault.expect.clone();
        // A reply to stale credentials lacks a stack trace too.
        let says_its_status = expect.iter().any(|one| matches!(one, Expectation::Status { .. }));
        if !says_its_status && !matches!(last.status(), Some(401 | 403 | 404 | 405 | 429)) {
            expect.insert(0, Expectation::Status { within: vec![(200, 400), (402, 402), (404, 428), (430, 599)] });
        }
        for expectation in &mut expect {
            let operands = match expectation {
                Expectation::Status { within } => {
                    *within = without(within, &evasions(last));
                    vec![]
                }
                Expectation::Equals { value: operand, .. } | Expectation::Lacks { text: operand } => vec![operand],
                Expectation::Holds { text, after } => after.iter_mut().chain([text]).collect(),
                _ => vec![],
            };
            for operand in operands {
                if let Operand::Earlier { step, from } = operand {
                    let value = script.earlier(*step, from, None).ok_or("a step that it compares with is missing")?;
                    *operand = Operand::Literal { value };
                } else if let Some(value) = literal(operand).and_then(|value| script.with_new_names(value)) {
                    *operand = Operand::Literal { value };
                }
            }
        }
        let sent = serde_json::to_string(&Vec::from_iter(script.steps.iter().map(|step| &step.request)));
        if sent.is_ok_and(|sent| sent.contains("[hidden") || sent.contains("%5Bhidden")) {
            return Err("its steps hold a secret");
        } else if script.has_stale_values {
            return Err("a value from an earlier step can't be put into its request");
        }
        Ok(Self { cause, script, expect, base_path: base_path(report) })
    }

    /// The statuses that a step before the last must have for the test to mean anything.
    pub fn setup_statuses(&self, position: usize) -> Option<&'static [(u16, u16)]> {
        let saved = self.script.steps[position].saved;
        // A write that is refused for a stale token leaves the thing unchanged too.
        let must_be_recognised = !saved.request.credentials.is_empty() && saved.accepted();
        if self.must_work(position) {
            Some(&[(200, 299)])
        } else {
            must_be_recognised.then_some(&[(100, 400), (402, 599)])
        }
    }

    fn must_work(&self, position: usize) -> bool {
        let saved = self.script.steps[position].saved;
        // The fix may well be to refuse an odd value, or another user.
        let is_ordinary = saved.case.change.is_none()
            && saved.case.intent != Intent::Pushing
            && saved.case.credentials == Credentials::Given
            && !saved.case.series.as_ref().is_some_and(|mark| mark.role.starts_with("other-"));
        let is_a_source = self.script.variables_from(Some(position)).next().is_some();
        saved.accepted() && (is_a_source || (is_ordinary && saved.request.method != "GET"))
    }

    /// A step's address after the base path, or else after the origin; and whether it is the former.
    pub fn address<'s>(&self, step: &'s Step<'_>) -> (&'s str, bool) {
        let rest = step.request.url.strip_prefix(self.base_path).filter(|rest| rest.starts_with('/'));
        (rest.unwrap_or(&step.request.url), rest.is_some())
    }

    /// Lines for a comment.
    pub fn heading(&self) -> Vec<String> {
        let (cause, fault) = (self.cause, self.script.fault);
        let mut lines = vec![format!("{} {} at {}", cause.kind, cause.id, fault.operation), cause.title.clone()];
        lines.extend(fault.reason.as_ref().map(|reason| format!("Accepted: {reason}")));
        lines
    }
}

pub fn literal(operand: &Operand) -> Option<&Value> {
    if let Operand::Literal { value } = operand { Some(value) } else { None }
}

/// Python and Hurl write comments alike.
pub fn comment(lines: &[String], indent: &str) -> String {
    lines.iter().map(|line| format!("{indent}# {}\n", plain(line))).collect()
}

/// `write` gives a scenario's code, if the format can express it.
pub fn tests<'a>(report: &'a Report, write: fn(&Scenario<'_>) -> Option<String>) -> Tests<'a> {
    let mut causes: Vec<&Cause> = report.causes.iter().collect();
    // Nothing can be tried after a request that ends the server.
    causes.sort_by_key(|cause| report.findings_of(cause).any(Fault::ends_the_server));
    let mut tests = Tests { written: vec![], left_out: vec![] };
    for cause in causes {
        let attempt = |fault| write(&Scenario::of(report, cause, fault)?).ok_or("this format can't express it");
        let mut attempts = report.findings_of(cause).map(attempt);
        match attempts.next().map(|first| first.or_else(|why| attempts.find(Result::is_ok).unwrap_or(Err(why)))) {
            Some(Ok(code)) => tests.written.push(code),
            Some(Err(why)) => tests.left_out.push((cause, why)),
            None => {}
        }
    }
    tests
}

impl Tests<'_> {
    /// The comment that a file starts with.
    pub fn preface(&self, report: &Report, how_to_run: &[String]) -> String {
        let mut lines =
            vec!["Each fails while its fault is there. Copy this file: the next run replaces it.".to_owned()];
        lines.extend_from_slice(how_to_run);
        lines.extend(credential_notes(report.findings.iter().flat_map(|fault| &fault.steps)));
        if !self.left_out.is_empty() {
            lines.push(format!("{} left out:", plural(self.left_out.len(), "cause")));
            lines.extend(self.left_out.iter().map(|(cause, why)| format!("  {} {}: {why}", cause.kind, cause.id)));
        }
        format!("{MARK}\n{}", comment(&lines, ""))
    }
}

/// What each variable that some steps need must hold, in a line.
pub fn credential_notes<'a>(steps: impl Iterator<Item = &'a std::sync::Arc<Interaction>>) -> Vec<String> {
    let mut notes = indexmap::IndexMap::new();
    for step in steps {
        for used in &step.request.credentials {
            let whose = step.user.as_ref().map(|user| format!(" for {user}")).unwrap_or_default();
            let what = match used.prefix.trim() {
                _ if used.basic => "USER:PASSWORD".into(),
                "" => format!("the whole value of the {} `{}`", used.location.as_str(), used.name),
                prefix => format!("what follows `{prefix}` in the {} `{}`", used.location.as_str(), used.name),
            };
            notes.entry(&used.variable).or_insert_with(|| format!("Set {} to {what}{whose}.", used.variable));
        }
    }
    notes.into_values().collect()
}

/// The environment variables that hold the credentials of a report's steps.
pub fn credential_variables(report: &Report) -> Vec<&str> {
    let used = report.findings.iter().flat_map(|fault| &fault.steps).flat_map(|step| &step.request.credentials);
    used.map(|used| used.variable.as_str()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
