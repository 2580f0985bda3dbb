//! Finds what in a request sets off a crash whose reply doesn't say: the request is moved towards one that works, and
//! what can't be taken away is its trigger.

use restest_model::needs::{framing_of, is_odd};
use restest_model::{Effect, Inquiry, Meaning};
use restest_plugin_api::{Case, Interaction, Location, Need, Quality, Trial, Value};
use restest_text::child;

use super::differences::{Difference, Toward, differences};
use super::prober::{Prober, as_a_probe};
use super::setups::last_step;
use super::simplify::Simplifier;
use crate::lab::{Lab, Scope, Untried};

/// A request that needs more than this has been refused for other reasons on the way.
const MOST_NEEDS: usize = 6;
const MOST_ITEMS_TO_TRY: usize = 8;

/// Returns whether a trigger was found, and told to the judge. If not, the crash depends on the API's state.
pub async fn isolate(lab: &dyn Lab, inquiry: &Inquiry) -> Result<bool, Untried> {
    let crash = last_step(inquiry)?;
    let model = lab.model();
    let operation =
        model.api.position(&crash.case.operation).ok_or(Untried::because("the document lacks its operation"))?;
    let declared = &model.api.operations[operation];
    let takes_only_a_path =
        declared.body.is_none() && declared.parameters.iter().all(|one| one.location == Location::Path);
    if takes_only_a_path && !has_an_odd_path(crash) && framing_of(&crash.case).is_empty() {
        return Ok(false);
    }
    let has_subject = !model.operations[operation].chain.is_empty();
    let uses_it_up = has_subject && (crash.case.method() == "DELETE" || model.effects[operation] == Effect::Acts);
    let ways: &[bool] = match (uses_it_up, has_subject || crash.case.body.is_some()) {
        (true, _) => &[true, false],
        (false, true) => &[false, true],
        (false, false) => &[false],
    };
    if has_subject {
        lab.reserve(Scope::Paths(vec![crash.request.path().into()])).await;
    }
    for &is_staged in ways {
        // In place, the request that works would delete what the others are about.
        if !is_staged && uses_it_up && crash.case.method() == "DELETE" && !has_an_odd_path(crash) {
            continue;
        }
        let Some(prober) = Prober::start(lab, operation, crash, is_staged).await else { continue };
        let (smallest, needs) = trigger(&prober, inquiry).await?;
        let is_of_a_thing = |need: &Need| {
            let is_a_reference = matches!(model.meaning(operation, &need.place), Meaning::Reference(_));
            need.quality == Quality::Particular && is_a_reference
        };
        if needs.iter().all(is_of_a_thing) || needs.len() > MOST_NEEDS {
            return Ok(false);
        }
        let mut trial = Trial::of(&inquiry.id);
        trial.needs = Some(needs);
        trial.guess = true;
        if prober.prove(&smallest, trial).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_an_odd_path(crash: &Interaction) -> bool {
    let case = &crash.case;
    case.parameters.iter().any(|one| one.location == Location::Path && is_odd(case, &one.name, &one.value))
}

/// The smallest case that crashes, and what it needs.
async fn trigger(prober: &Prober<'_>, inquiry: &Inquiry) -> Result<(Case, Vec<Need>), Untried> {
    let mut case = as_a_probe(&prober.crash.case);
    let mut needs = framing(prober, &mut case).await?;
    if needs.iter().any(|need| need.quality == Quality::Malformed) {
        return Ok((case, needs));
    }
    let needed = narrow(prober, &mut case, !needs.is_empty()).await?;
    for difference in &needed {
        if !needed.iter().any(|other| other.pointer != difference.pointer && difference.holds(other)) {
            shorten_list(prober, &mut case, difference).await?;
            let at = &innermost(difference, &case);
            needs.push(Simplifier { prober, inquiry, case: &mut case, at }.need().await?);
        }
    }
    Ok((case, needs))
}

/// What the crash needs that isn't in its values. What it doesn't need of that is taken out of the case.
async fn framing(prober: &Prober<'_>, case: &mut Case) -> Result<Vec<Need>, Untried> {
    let working = &prober.working;
    let mut needs = framing_of(case);
    needs.retain(|need| !framing_of(working).contains(need));
    let mut usual = case.clone();
    usual.credentials = working.credentials;
    usual.user.clone_from(&working.user);
    if let Some((body, theirs)) = usual.body.as_mut().zip(working.body.as_ref()) {
        if body.media_type != theirs.media_type && needs.is_empty() {
            needs.push(Need::new("body", Quality::Labelled, Some(body.media_type.as_str().into())));
        }
        body.media_type.clone_from(&theirs.media_type);
        body.labelled.clone_from(&theirs.labelled);
        body.raw = None;
    }
    if !needs.is_empty() && prober.crashes(&usual, vec![]).await? {
        *case = usual;
        needs.clear();
    }
    Ok(needs)
}

/// Undoes differences for as long as the case crashes. Returns those that are left.
async fn narrow(prober: &Prober<'_>, case: &mut Case, is_framed: bool) -> Result<Vec<Difference>, Untried> {
    let first = &prober.crash.case;
    let left = |case: &Case| differences(prober.declared(), first, case, &prober.working);
    let is_a_value = |difference: &Difference| matches!(difference.toward, Toward::Working(_));
    // A mutant's change is nearly always needed, so it is tried last.
    let changed = first.change.as_ref().filter(|_| !is_framed).map(|change| change.place.as_str());
    let mut needed: Vec<Difference> = left(case);
    needed.retain(|difference| is_a_value(difference) && Some(difference.place.as_str()) == changed);
    for is_last_round in [false, true] {
        // All at once, then fewer after each miss: most differences have nothing to do with the crash.
        let mut batch = if is_last_round { 1 } else { usize::MAX };
        loop {
            let mut undone: Vec<Difference> = vec![];
            for difference in left(case).into_iter().filter(|difference| !needed.contains(difference)) {
                if undone.len() < batch && !undone.iter().any(|other| other.holds(&difference)) {
                    undone.push(difference);
                }
            }
            if undone.is_empty() {
                break;
            }
            let mut smaller = case.clone();
            for difference in &undone {
                difference.undo(&mut smaller, &prober.working);
            }
            let may_crash = smaller != *case && (is_framed || !left(&smaller).is_empty());
            if may_crash && prober.crashes(&smaller, vec![]).await? {
                *case = smaller;
            } else if undone.len() == 1 {
                needed.append(&mut undone);
                batch = if is_last_round { 1 } else { usize::MAX };
            } else {
                batch = undone.len() / 2;
            }
        }
        needed = left(case);
        needed.retain(is_a_value);
        // One may have been needed only beside another that has gone since.
        if needed.len() < 2 || needed.len() > MOST_NEEDS || is_last_round {
            break;
        }
        needed.clear();
    }
    Ok(needed)
}

/// Takes out each item of a list that the crash doesn't need.
async fn shorten_list(prober: &Prober<'_>, case: &mut Case, difference: &Difference) -> Result<(), Untried> {
    let mut items = difference.value_in(case).and_then(Value::as_array).cloned().unwrap_or_default();
    for position in (0..items.len()).rev().filter(|_| items.len() <= MOST_ITEMS_TO_TRY).collect::<Vec<_>>() {
        let (mut fewer, mut shorter) = (items.clone(), case.clone());
        fewer.remove(position);
        difference.root.set(&mut shorter, &difference.pointer, fewer.clone().into());
        if !fewer.is_empty() && prober.crashes(&shorter, vec![]).await? {
            (items, *case) = (fewer, shorter);
        }
    }
    Ok(())
}

/// The one element of a list that has only one.
fn innermost(difference: &Difference, case: &Case) -> Difference {
    let mut inner = difference.clone();
    if let Some([only]) = inner.value_in(case).and_then(Value::as_array).map(Vec::as_slice)
        && !only.is_array()
    {
        inner.place += "[]";
        inner.pointer = child(&inner.pointer, "0");
    }
    inner
}
