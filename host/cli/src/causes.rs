//! Joins a report's findings into causes, and puts those in order.

use std::collections::HashSet;

use indexmap::IndexMap;
use restest_judge::{Evidence, is_a_server_error};
use restest_model::{Harm, finding_id};
use restest_plugin_api::{Intent, Quality};
use restest_report::{Cause, Fault};

pub fn evidence(fault: &Fault) -> Evidence<'_> {
    Evidence {
        kind: &fault.kind,
        operation: &fault.operation,
        signature: &fault.signature,
        message: &fault.message,
        needs: fault.needs.as_deref(),
        last: fault.steps.last().map(|last| &**last),
    }
}

/// Nothing can be shown of a 5xx that came once, here or on another build.
pub fn is_a_passing_crash(fault: &Fault) -> bool {
    is_a_server_error(&fault.kind) && fault.confirmed == Some(false)
}

/// The id that a finding gives its cause. It is the same in any run, whichever other findings that has.
pub fn lasting_id(fault: &Fault) -> String {
    finding_id(&fault.kind, "cause", &evidence(fault).lead().lasting)
}

/// The positions of each cause's findings.
pub fn groups(findings: &[Fault]) -> Vec<Vec<usize>> {
    let mut groups: IndexMap<(&str, String), Vec<usize>> = IndexMap::new();
    for (position, fault) in findings.iter().enumerate() {
        groups.entry((&fault.kind, evidence(fault).lead().key)).or_default().push(position);
    }
    groups.into_values().collect()
}

/// Whether the document rules out the request that shows a finding, or it was made of awkward values.
fn needs_a_bad_request(fault: &Fault) -> bool {
    let is_wrong = |quality| {
        matches!(quality, Quality::WrongType | Quality::Invalid | Quality::Malformed | Quality::Labelled | Quality::Nul)
    };
    match (&fault.needs, fault.steps.last()) {
        (Some(needs), _) if needs.iter().any(|need| is_wrong(need.quality)) => true,
        (None, Some(last)) if last.case.intent == Intent::Pushing => true,
        (_, last) => last.is_some_and(|last| last.case.intent == Intent::RefusalExpected),
    }
}

/// The worst is the least.
fn rank(members: &[&Fault]) -> impl Ord + use<> {
    let clearest = members[0];
    let harm = crate::kinds::named(&clearest.kind).harm;
    let takes_a_bad_request = harm == Harm::Crash && members.iter().all(|fault| needs_a_bad_request(fault));
    let is_doubtful = clearest.confirmed == Some(false);
    let by_harm = (clearest.known, clearest.severity, harm, is_doubtful, takes_a_bad_request);
    (by_harm, std::cmp::Reverse(members.len()), clearest.kind.clone(), clearest.operation.clone(), clearest.id.clone())
}

pub fn causes_of(findings: &[Fault]) -> Vec<Cause> {
    let members = |group: Vec<usize>| {
        let mut members: Vec<&Fault> = group.into_iter().map(|position| &findings[position]).collect();
        members.sort_by_key(|fault| (fault.known, fault.severity, fault.flaws()));
        members
    };
    let mut all: Vec<Vec<&Fault>> = groups(findings).into_iter().map(members).collect();
    all.sort_by_cached_key(|members| rank(members));
    let mut taken = HashSet::new();
    let cause = |members: Vec<&Fault>| {
        let (clearest, lead) = (members[0], evidence(members[0]).lead());
        let mut id = members.iter().map(|fault| lasting_id(fault)).min().unwrap_or_default();
        // Two lines of one function may fail with the same words.
        if !taken.insert(id.clone()) {
            id = finding_id(&clearest.kind, "line", &lead.key);
        }
        Cause {
            id,
            kind: clearest.kind.clone(),
            severity: clearest.severity,
            title: if members.len() == 1 { lead.title } else { lead.shared_title },
            findings: members.iter().map(|fault| fault.id.clone()).collect(),
            known: clearest.known,
        }
    };
    all.into_iter().map(cause).collect()
}
