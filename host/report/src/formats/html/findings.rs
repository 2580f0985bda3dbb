//! The findings, by kind, each with what it takes to see it again.

use std::collections::BTreeMap;

use restest_plugin_api::{Content, Interaction};
use restest_text::shortened;

use crate::formats::common::outcome;
use crate::model::{Fault, KindSummary, Report};

const MOST_CHARACTERS: usize = 2_000;
const MOST_IN_AN_EARLIER_STEP: usize = 500;
/// With more findings than this, each kind starts closed, so that all the kinds fit on a screen.
const MOST_TO_START_OPEN: usize = 40;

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
    pub standing: String,
    pub earlier: Vec<Exchange>,
    pub last: Option<Exchange>,
}

pub struct Kind<'a> {
    pub name: &'a str,
    pub about: KindSummary,
    pub severity: &'static str,
    /// The filter that shows it.
    pub group: &'static str,
    pub is_open: bool,
    pub findings: Vec<Shown<'a>>,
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
    let standing = match (fault.confirmed, fault.stands_alone) {
        (Some(true), Some(true)) => "It showed again, on things that these steps made.",
        (Some(true), Some(false)) => "It showed again, but leans on data that was there already.",
        (Some(true), None) => "It showed again when sent again.",
        (Some(false), _) => "It did not show when sent again.",
        (None, _) => "It was not sent again.",
    };
    let line = fault.line.map(|line| format!(" The operation is at line {line} of the document.")).unwrap_or_default();
    let earlier = fault.steps.split_last().map_or(&[][..], |(_, earlier)| earlier);
    Shown {
        fault,
        standing: format!("{standing}{line}"),
        earlier: earlier.iter().map(|step| exchange(fault, step, MOST_IN_AN_EARLIER_STEP)).collect(),
        last: fault.steps.last().map(|last| exchange(fault, last, MOST_CHARACTERS)),
    }
}

pub fn kinds(report: &Report) -> Vec<Kind<'_>> {
    let mut kinds: BTreeMap<_, Kind<'_>> = BTreeMap::new();
    for fault in &report.findings {
        let first_of_its_kind = report.findings.iter().position(|other| other.kind == fault.kind);
        let kind = kinds.entry((fault.known, fault.severity, first_of_its_kind)).or_insert_with(|| Kind {
            name: &fault.kind,
            about: report.kind(&fault.kind),
            severity: fault.severity.as_str(),
            group: if fault.known { "known" } else { fault.severity.as_str() },
            is_open: fault.ends_the_server() || (report.findings.len() <= MOST_TO_START_OPEN && !fault.known),
            findings: vec![],
        });
        kind.findings.push(shown(fault));
    }
    kinds.into_values().collect()
}
