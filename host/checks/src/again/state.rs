//! Names what a bare crash needs of the API's state, by the setup that shows it on new things.

use std::sync::Arc;

use restest_model::needs::{SUBJECT, marks_of};
use restest_model::{Inquiry, Model};
use restest_plugin_api::{Interaction, Location, Need, Quality};

use super::setups::{Setup, guesses};
use crate::lab::Lab;

/// Every setup that shows some crash could be showing another one, so those with evidence for them come first.
pub fn setups(lab: &dyn Lab, inquiry: &Inquiry, crash: &Interaction) -> Vec<Setup> {
    let case = &crash.case;
    let gap = case.parameters.iter().rfind(|one| one.location == Location::Path);
    let is_made_up = gap.and_then(|gap| case.origins.get(&gap.name)).is_some_and(|origin| &*origin.source == "random");
    let was_deleted = inquiry
        .background
        .iter()
        .any(|write| write.case.method() == "DELETE" && crash.request.path().starts_with(write.request.path()));
    // Anything that refers to the subject is a simpler explanation than the very values that one such thing had.
    let is_a_step = |write: &Interaction| inquiry.steps.iter().any(|step| step.id == write.id);
    let has_dependants = inquiry.background.iter().any(|write| write.status() == Some(201) && !is_a_step(write));
    let mut setups = vec![Setup::NewThings, Setup::AsItWas];
    setups.extend(guesses(lab, inquiry, crash));
    setups.retain(|setup| *setup != Setup::Missing || gap.is_some());
    setups.sort_by_key(|setup| match setup {
        Setup::NewThings | Setup::AsItWas => 0,
        Setup::Missing if is_made_up || was_deleted => 1,
        Setup::Dependants if has_dependants && case.method() == "DELETE" => 2,
        Setup::Background => 3,
        Setup::Missing => 5,
        _ => 4,
    });
    setups
}

/// `inquiry` has only the earlier writes that are needed.
pub fn needs_of(model: &Model, inquiry: &Inquiry, crash: &Interaction, setup: Setup) -> Vec<Need> {
    let called = |operation: &str| {
        let mut need = Need::new("", Quality::Called, None);
        need.operation = Some(operation.into());
        need
    };
    let gap = crash.case.parameters.iter().rfind(|one| one.location == Location::Path);
    let earlier = &inquiry.steps[..inquiry.steps.len().saturating_sub(1)];
    match (setup, gap) {
        (Setup::Twice | Setup::TwiceAsNamed, _) => vec![called(&crash.case.operation)],
        // Rows that were there can't be taken away, so what a list needs is never shown.
        (_, None) => vec![],
        (Setup::NewThings, _) => {
            let last_move = earlier.iter().find(|step| crash.case.after.last() == Some(&step.id));
            Vec::from_iter(last_move.map(|step| called(&step.case.operation)))
        }
        (Setup::Missing, Some(gap)) => vec![Need::new(&gap.name, Quality::NamesNothing, Some(gap.value.clone()))],
        (Setup::Sibling, _) => vec![Need::new(SUBJECT, Quality::Repeated, None)],
        (Setup::Dependants, _) => vec![Need::new(SUBJECT, Quality::Referred, None)],
        (Setup::Orphaned(_), _) => vec![Need::new(SUBJECT, Quality::Orphaned, None)],
        (Setup::Background, _) => {
            let mut needs = marks_of(model, &inquiry.background);
            if needs.is_empty() {
                let is_a_step = |write: &Interaction| earlier.iter().any(|step| step.id == write.id);
                let others = inquiry.background.iter().filter(|write| !is_a_step(write));
                needs.extend(others.map(|write| called(&write.case.operation)));
            }
            // It gets the name that it would have if `Setup::Dependants` had been the one to show it.
            for need in needs.iter_mut().filter(|need| need.quality == Quality::Called) {
                let is_its = |write: &&Arc<Interaction>| need.operation.as_deref() == Some(&write.case.operation);
                if inquiry.background.iter().filter(is_its).all(|write| write.status() == Some(201)) {
                    *need = Need::new(SUBJECT, Quality::Referred, None);
                }
            }
            // Many ways may lead to one state, so the last move names it, as it does on new things.
            let is_a_move = |operation: &&str| needs.contains(&called(operation));
            if let Some(last) = inquiry.background.iter().rev().map(|write| &*write.case.operation).find(is_a_move) {
                needs.retain(|need| need.quality != Quality::Called || *need == called(last));
            }
            needs.dedup();
            needs
        }
        _ => vec![],
    }
}
