//! Puts a new finding to the test during the run, and looks for steps that show it on new things.

use restest_model::Inquiry;
use restest_plugin_api::{FailureKind, Severity};

use super::setups::{Setup, guesses, is_crash, last_step, send};
use super::shrink::shrink;
use super::{fatal, guided};
use crate::lab::{Lab, Untried};

/// The ledger hears of each trial from the interactions, so there is nothing to return.
pub async fn confirm(lab: &dyn Lab, inquiry: &Inquiry) -> Result<(), Untried> {
    if !inquiry.suspects.is_empty() {
        return fatal::narrow(lab, inquiry).await;
    }
    let last = last_step(inquiry)?;
    if guided::check_of(inquiry).is_some() {
        for _ in 0..inquiry.holds.max(1) {
            if !guided::run(lab, inquiry).await?.is_shown {
                break;
            }
        }
        return Ok(());
    }
    let mut setups = vec![Setup::NewThings, Setup::AsItWas];
    // A hang costs a whole timeout each time.
    if is_crash(last)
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
            || (setup == Setup::NewThings && last.case.method() == "GET" && !last.case.operation.contains('{'));
        if best.is_none() || !outcome.leans {
            best = Some((setup, outcome));
        }
        if is_as_good_as_it_gets {
            break;
        }
    }
    let Some((setup, mut outcome)) = best else { return Ok(()) };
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
