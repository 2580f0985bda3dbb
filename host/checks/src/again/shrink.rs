//! Drops and simplifies parts of a request for as long as the same fault shows.

use restest_model::Inquiry;
use restest_plugin_api::Case;
use restest_wire::place::after;

use super::cuts::{Cut, cuts, make_cut};
use super::setups::Outcome;
use crate::call::{Basis, Call, Pin};
use crate::lab::Untried;

const MOST_REQUESTS: usize = 24;

pub async fn shrink(inquiry: &Inquiry, shown: Outcome<'_>) -> Result<(), Untried> {
    let Outcome { stage, reply, call, .. } = shown;
    let api = &stage.lab.model().api;
    let operation = &api.operations[call.operation];
    // A deletion that went through has used up its subject, and a duplicate needs its values as they are.
    if reply.interaction.accepted() && operation.method == "DELETE" || matches!(call.basis, Basis::Again(_)) {
        return Ok(());
    }
    // A rule between parameters is broken by several of them together.
    if reply
        .interaction
        .case
        .change
        .as_ref()
        .is_some_and(|change| change.keyword.as_deref() == Some(restest_document::rules::KEYWORD))
    {
        return Ok(());
    }
    let renews = matches!(call.basis, Basis::Renewed(_)) && !operation.is_safe();
    let mut smallest: Case = reply.interaction.case.clone();
    let mut failed: Vec<Cut> = vec![];
    // All of the cuts at once, then fewer after each miss: most parts of a request have nothing to do with its fault.
    let mut batch = usize::MAX;
    for _ in 0..MOST_REQUESTS {
        let mut candidate = smallest.clone();
        let mut made: Vec<Cut> = vec![];
        for cut in cuts(api, operation, &smallest).into_iter().filter(|cut| !failed.contains(cut)) {
            let overlaps = made.iter().any(|other| other.root == cut.root && after(&cut.place, &other.place).is_some());
            if made.len() < batch && !overlaps && make_cut(api, operation, &mut candidate, &cut) {
                made.push(cut);
            }
        }
        if made.is_empty() {
            break;
        }
        let pins: Vec<Pin> = candidate.bindings.drain(..).map(|binding| Pin::like(&binding, binding.step)).collect();
        let mut trial = call.trial.clone().unwrap_or_default();
        trial.after = stage.needed_by(&pins);
        let basis = if renews { Basis::Renewed(candidate.into()) } else { Basis::Exactly(candidate.into()) };
        let smaller = Call { trial: Some(trial), is_shrunk: true, ..Call::new(call.operation, "", basis).pinned(pins) };
        let answer = stage.lab.attempt(smaller).await.ok().filter(|answer| answer.findings.contains(&inquiry.id));
        match (answer, made.len()) {
            (Some(answer), _) => smallest = answer.interaction.case.clone(),
            (None, 1) => {
                failed.append(&mut made);
                batch = usize::MAX;
            }
            (None, count) => batch = count / 2,
        }
    }
    Ok(())
}
