//! Puts a new finding to the test during the run, and looks for steps that show it on new things.

use restest_model::needs::marks_of;
use restest_model::{Inquiry, Pass, Standing, is_hang};
use restest_plugin_api::{Interaction, Severity};

use super::ignored::as_ignored;
use super::isolate::isolate;
use super::setups::{Outcome, Setup, guesses, is_crash, last_step, send};
use super::shrink::shrink;
use super::{fatal, guided, state};
use crate::lab::{Lab, Untried};

const MOST_LEFT_OUT: usize = 4;
const MOST_TRIED_ALONE: usize = 4;

/// The ledger hears of each trial from the interactions, so there is nothing to return.
pub async fn confirm(lab: &dyn Lab, inquiry: &Inquiry) -> Result<(), Untried> {
    if !inquiry.suspects.is_empty() {
        return fatal::narrow(lab, inquiry).await;
    } else if guided::check_of(inquiry).is_some() {
        for _ in 0..inquiry.holds.max(1) {
            if !guided::run(lab, inquiry).await?.is_shown {
                break;
            }
        }
        return Ok(());
    } else if inquiry.pass == Pass::Isolate {
        return of_a_bare_crash(lab, inquiry).await;
    }
    let may_be_ignored = inquiry.holds > 0 && inquiry.pass != Pass::Second;
    let ignored = if may_be_ignored { as_ignored(lab, inquiry).await } else { None };
    let inquiry = ignored.as_ref().unwrap_or(inquiry);
    let last = last_step(inquiry)?;
    let setups = match inquiry.pass {
        Pass::Quick => vec![Setup::InPlace, Setup::NewThings, Setup::AsItWas],
        Pass::Recall if inquiry.standing == Standing::Alone => vec![Setup::Saved],
        Pass::Recall => vec![Setup::NewThings],
        // A hang costs a whole timeout each time.
        _ if is_crash(last) && inquiry.severity == Severity::Error && !is_hang(last) => {
            [vec![Setup::NewThings, Setup::AsItWas], guesses(lab, inquiry, last)].concat()
        }
        _ => vec![Setup::NewThings, Setup::AsItWas],
    };
    let Some((setup, mut outcome)) = best_setup(lab, inquiry, last, setups).await else { return Ok(()) };
    if setup == Setup::Background && !outcome.leans {
        outcome = with_fewer_writes(lab, inquiry).await.map_or(outcome, |(_, shorter)| shorter);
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

/// Tells the judge what the crash needs: something in its request, or else a state.
async fn of_a_bare_crash(lab: &dyn Lab, inquiry: &Inquiry) -> Result<(), Untried> {
    if isolate(lab, inquiry).await.unwrap_or(false) {
        return Ok(());
    }
    let crash = last_step(inquiry)?;
    let Some((setup, outcome)) = best_setup(lab, inquiry, crash, state::setups(lab, inquiry, crash)).await else {
        return Ok(());
    };
    let mut named = inquiry.clone();
    if setup == Setup::Background && !outcome.leans {
        named = with_fewer_writes(lab, inquiry).await.map_or(named, |(fewer, _)| fewer);
    }
    named.needs = Some(state::needs_of(lab.model(), &named, crash, setup));
    let outcome = send(lab, &named, setup).await?;
    if outcome.shows(&named) && named.shrinks {
        shrink(&named, outcome).await?;
    }
    Ok(())
}

/// The first setup that shows the finding on new things, or else the first that shows it at all.
async fn best_setup<'a>(
    lab: &'a dyn Lab,
    inquiry: &Inquiry,
    last: &Interaction,
    setups: Vec<Setup>,
) -> Option<(Setup, Outcome<'a>)> {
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
    best
}

/// The inquiry with as few of its earlier writes as still show the fault, if that is fewer than it has.
async fn with_fewer_writes<'a>(lab: &'a dyn Lab, inquiry: &Inquiry) -> Option<(Inquiry, Outcome<'a>)> {
    let shown_by = async |fewer: Inquiry| {
        let outcome = send(lab, &fewer, Setup::Background).await.ok()?;
        (outcome.shows(inquiry) && !outcome.leans).then_some((fewer, outcome))
    };
    // Most need one odd value or one action, and the latest is the likeliest.
    let is_marked =
        |write: &&std::sync::Arc<Interaction>| !marks_of(lab.model(), std::slice::from_ref(write)).is_empty();
    for write in inquiry.background.iter().rev().filter(is_marked).take(MOST_TRIED_ALONE) {
        let alone = shown_by(Inquiry { background: vec![write.clone()], ..inquiry.clone() }).await;
        if alone.is_some() {
            return alone;
        }
    }
    let mut operations: Vec<_> = inquiry.background.iter().map(|write| &write.case.operation).collect();
    operations.sort();
    operations.dedup();
    let mut shortest: Option<(Inquiry, Outcome<'_>)> = None;
    for operation in operations.into_iter().take(MOST_LEFT_OUT) {
        let mut fewer = shortest.as_ref().map_or(inquiry, |(needed, _)| needed).clone();
        fewer.background.retain(|write| write.case.operation != *operation);
        if !fewer.background.is_empty() {
            shortest = shown_by(fewer).await.or(shortest);
        }
    }
    shortest
}
