//! The findings, by cause, each with what it takes to see it again.

use restest_plugin_api::{Content, Interaction};
use restest_text::shortened;

use crate::formats::common::outcome;
use crate::model::{Cause, Fault, KindSummary, Report};
use crate::text::plural;
use crate::wording::{operations_of, standing};

const MOST_CHARACTERS: usize = 2_000;
const MOST_IN_AN_EARLIER_STEP: usize = 500;
/// With more causes than this, the warnings start folded away behind the errors.
const MOST_TO_START_OPEN: usize = 15;

pub struct Message {
    pub first_line: String,
    pub headers: String,
    pub body: String,
}

pub struct Exchange {
    pub messages: [Message; 2],
    /// Which of its values came from which earlier step.
    pub bindings: Vec<String>,
}

pub struct Shown<'a> {
    pub fault: &'a Fault,
    /// The filter that shows it.
    pub filter: &'static str,
    pub standing: String,
    pub earlier: Vec<Exchange>,
    pub last: Option<Exchange>,
}

pub struct Listed<'a> {
    pub cause: &'a Cause,
    pub about: KindSummary,
    /// Its operation, or how many it has.
    pub place: String,
    pub findings: Vec<Shown<'a>>,
}

/// The causes that are errors, warnings or known.
pub struct Group<'a> {
    pub class: &'static str,
    pub title: &'static str,
    pub is_open: bool,
    pub causes: Vec<Listed<'a>>,
}

fn message(first_line: String, headers: &[(String, String)], body: Option<&Content>, most: usize) -> Message {
    let headers = headers.iter().filter(|(name, _)| most == MOST_CHARACTERS || name == "location");
    let headers: String = headers.map(|(name, value)| format!("\n{name}: {value}")).collect();
    let body = body.filter(|body| !body.is_empty()).map(|body| {
        format!("\n\n{}{}", shortened(&body.lossy_text(), most), if body.is_truncated() { "…" } else { "" })
    });
    Message { first_line, headers: shortened(&headers, most), body: body.unwrap_or_default() }
}

fn exchange(fault: &Fault, step: &Interaction, most: usize) -> Exchange {
    let request = &step.request;
    let user = step.user.as_ref().map(|user| format!(" (as {user})")).unwrap_or_default();
    let target = &request.url[request.url.find(request.path()).filter(|_| request.path() != "/").unwrap_or(0)..];
    let first_line = format!("{} {}{user}", request.method, shortened(target, most));
    let answered = match &step.response {
        Some(reply) => message(outcome(step), &reply.headers, Some(&reply.body), most),
        None => message(format!("No reply: {}", step.failure.as_deref().unwrap_or_default()), &[], None, most),
    };
    let bindings = step.case.bindings.iter().filter_map(|binding| {
        let number = 1 + fault.steps.iter().position(|earlier| earlier.id == binding.step)?;
        let place = if binding.place.is_empty() { "the address" } else { &binding.place };
        Some(format!("{place} is {} of step {number}", binding.from))
    });
    Exchange {
        messages: [message(first_line, &request.headers, request.body.as_ref(), most), answered],
        bindings: bindings.collect(),
    }
}

fn shown(fault: &Fault) -> Shown<'_> {
    let line = fault.line.map(|line| format!(" The operation is at line {line} of the document.")).unwrap_or_default();
    let earlier = fault.steps.split_last().map_or(&[][..], |(_, earlier)| earlier);
    Shown {
        fault,
        filter: if fault.known { "known" } else { fault.severity.as_str() },
        standing: format!("{}{line}", standing(fault)),
        earlier: earlier.iter().map(|step| exchange(fault, step, MOST_IN_AN_EARLIER_STEP)).collect(),
        last: fault.steps.last().map(|last| exchange(fault, last, MOST_CHARACTERS)),
    }
}

fn listed<'a>(report: &'a Report, cause: &'a Cause) -> Listed<'a> {
    let place = match operations_of(report, cause)[..] {
        [only] => only.into(),
        ref several => plural(several.len(), "operation"),
    };
    Listed { cause, about: report.kind(&cause.kind), place, findings: report.findings_of(cause).map(shown).collect() }
}

pub fn groups(report: &Report) -> Vec<Group<'_>> {
    let mut groups: Vec<Group<'_>> = vec![];
    for (class, title) in [("error", "Errors"), ("warning", "Warnings"), ("known", "Known")] {
        let is_in_it = |cause: &&Cause| class == if cause.known { "known" } else { cause.severity.as_str() };
        let causes: Vec<_> = report.causes.iter().filter(is_in_it).map(|cause| listed(report, cause)).collect();
        let is_open = class != "known" && (groups.is_empty() || causes.len() <= MOST_TO_START_OPEN);
        if !causes.is_empty() {
            groups.push(Group { class, title, is_open, causes });
        }
    }
    groups
}
