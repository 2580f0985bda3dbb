//! Puts a new finding to the test during the run, and looks for steps that show it on new things.

use restest_model::{Inquiry, Pass};
use restest_plugin_api::{FailureKind, Severity};

use super::setups::{Outcome, Setup, guesses, is_crash, last_step, send};
use super::shrink::shrink;
use super::{fatal, guided};
use crate::lab::{Lab, Untried};

const MOST_LEFT_OUT: usize = 4;

/// The ledger hears of each trial from the interactions, so there is nothing to return.
pub async fn confirm(lab: &dyn Lab, inquiry: &Inquiry) -> Result<(), Untried> {
    if !inquiry.suspects.is_empty() {
        return fatal::narrow(lab, inquiry).await;
    }
    let last = last_step(inquiry)?;
    let is_a_checks = guided::check_of(inquiry).is_some();
    if is_a_checks && inquiry.pass == Pass::Second {
        return Ok(());
    } else if is_a_checks {
        for _ in 0..inquiry.holds.max(1) {
            if !guided::run(lab, inquiry).await?.is_shown {
                break;
            }
        }
        return Ok(());
    }
    let mut setups = vec![Setup::NewThings, Setup::AsItWas];
    if inquiry.pass == Pass::Quick {
        setups.insert(0, Setup::InPlace);
    }
    // A hang costs a whole timeout each time.
    if is_crash(last)
        && inquiry.pass != Pass::Quick
        && inquiry.severity == Severity::Error
        && last.failure_kind != Some(FailureKind::Timeout)
        && last.failure_kind != Some(FailureKind::Abandoned)
    {
        setups.extend(guesses(lab, inquiry, last));
    }
    let mut best = None;
    for setup in setups {
        // New things that lean on an old one have already shown as much as the old request would.
        if setup == Setup::AsItWas && best.is_some() {
            continue;
        }
        let Ok(outcome) = send(lab, inquiry, setup).await else { continue };
        if !outcome.shows(inquiry) {
            continue;
        }
        let is_as_good_as_it_gets = !outcome.leans
            || inquiry.pass == Pass::Quick
            || (setup == Setup::NewThings && last.case.method() == "GET" && !last.case.operation.contains('{'));
        if best.is_none() || !outcome.leans {
            best = Some((setup, outcome));
        }
        if is_as_good_as_it_gets {
            break;
        }
    }
    let Some((setup, mut outcome)) = best else { return Ok(()) };
    if setup == Setup::Background && !outcome.leans {
        outcome = with_fewer_writes(lab, inquiry).await.unwrap_or(outcome);
    }
    for _ in 1..inquiry.holds {
        outcome = send(lab, inquiry, setup).await?;
        if !outcome.shows(inquiry) {
            return send(lab, inquiry, Setup::AsItWas).await.map(drop);
        }
    }
    if inquiry.shrinks {
        shrink(inquiry, outcome).await?;
    }
    Ok(())
}

/// Leaves out the earlier writes of one operation after another, for as long as the fault still shows.
async fn with_fewer_writes<'a>(lab: &'a dyn Lab, inquiry: &Inquiry) -> Option<Outcome<'a>> {
    let mut operations: Vec<_> = inquiry.background.iter().map(|write| &write.case.operation).collect();
    operations.sort();
    operations.dedup();
    let mut needed = inquiry.clone();
    let mut shortest = None;
    for operation in operations.into_iter().take(MOST_LEFT_OUT) {
        let mut fewer = needed.clone();
        fewer.background.retain(|write| write.case.operation != *operation);
        if fewer.background.is_empty() {
            continue;
        }
        let outcome = send(lab, &fewer, Setup::Background).await.ok();
        if let Some(outcome) = outcome.filter(|outcome| outcome.shows(inquiry) && !outcome.leans) {
            needed = fewer;
            shortest = Some(outcome);
        }
    }
    shortest
}
