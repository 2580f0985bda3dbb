//! The states that a fault may depend on, each as a way to set it up on new things and send the last step.

use std::sync::Arc;

use restest_model::needs::{is_in_the_request, value_meets};
use restest_model::{Effect, Inquiry, Meaning, Standing, mentions_a_duplicate};
use restest_plugin_api::{Interaction, Need, Quality, Trial, Value};
use restest_wire::place::{Root, Spot, after, spots};
use restest_wire::text_of;

use super::infer::with_bindings;
use super::props::{
    add_dependants, add_one_of_everything, add_orphans, add_rows, orphan_subject, take_names_of_a_sibling,
};
use super::stage::{Parents, Prepared, Stage, Unbound};
use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::{Lab, Reply, Untried};

const MOST_PARAMETERS: usize = 6;
const TRIES_FOR_A_VALUE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    /// The saved steps with their own bindings, and nothing else.
    Saved,
    /// The saved steps, with a new thing for every id.
    NewThings,
    /// The last step as it was, about the things that it was about.
    AsItWas,
    /// The same, with new values for those that must be unique.
    InPlace,
    /// The last step twice: a duplicate, or an action that can be taken once.
    Twice,
    /// The same, with the very names that it had.
    TwiceAsNamed,
    /// After the writes that its subject had seen.
    Background,
    /// An update that gives its subject the names of another.
    Sibling,
    /// After rows in its list, and things that refer to its subject.
    Dependants,
    /// After the deletion of one of the things that its subject refers to, by position.
    Orphaned(usize),
    /// With ids that name nothing.
    Missing,
    /// After one thing of every kind.
    Everything,
}

/// What came of a setup.
pub struct Outcome<'a> {
    pub stage: Stage<'a>,
    pub reply: Reply,
    /// The call that got it, which shrinking starts from.
    pub call: Call,
    pub leans: bool,
    /// A step that was saved for what it does could not be repeated.
    pub is_incomplete: bool,
}

impl Outcome<'_> {
    pub fn shows(&self, inquiry: &Inquiry) -> bool {
        self.reply.findings.contains(&inquiry.id)
    }
}

pub fn last_step(inquiry: &Inquiry) -> Result<&Arc<Interaction>, Untried> {
    inquiry.steps.last().ok_or(Untried::because("it has no steps"))
}

/// A crash may depend on any state. Any other finding shows what it rests on in its own steps.
pub fn is_crash(last: &Interaction) -> bool {
    last.status().is_none_or(|status| status >= 500 && status != 501)
}

/// The setups that may show a crash when new things alone don't, the likeliest first.
pub fn guesses(lab: &dyn Lab, inquiry: &Inquiry, last: &Interaction) -> Vec<Setup> {
    let model = lab.model();
    let Some(operation) = model.api.position(&last.case.operation) else { return vec![] };
    let effect = model.effects[operation];
    let has_path = !model.operations[operation].chain.is_empty();
    let writes = effect != Effect::Reads;
    let candidates = [
        (Setup::Twice, writes),
        (Setup::Sibling, matches!(effect, Effect::Updates | Effect::Puts) && last.case.body.is_some()),
        (Setup::Dependants, has_path || !writes || last.case.body.is_some()),
        (Setup::Background, !inquiry.background.is_empty()),
        (Setup::Orphaned(0), has_path),
        (Setup::Orphaned(1), has_path),
        (Setup::Missing, has_path || writes),
        (Setup::TwiceAsNamed, writes && last.case.body.is_some()),
    ];
    let needs = inquiry.needs.as_deref().unwrap_or_default();
    let is_a_duplicate = needs.iter().any(|need| need.quality == Quality::Repeated);
    // These are the triggers of bare crashes in their own right, and one of those would pass for this one.
    let may_mislead = |setup: &Setup| match setup {
        Setup::Twice | Setup::TwiceAsNamed | Setup::Sibling => !is_a_duplicate,
        Setup::Missing | Setup::Orphaned(_) => true,
        _ => false,
    };
    let applying = candidates.into_iter().filter(|(_, applies)| *applies).map(|(setup, _)| setup);
    applying.filter(|setup| !(inquiry.has_rivals && !needs.is_empty() && may_mislead(setup))).collect()
}

pub async fn send<'a>(lab: &'a dyn Lab, inquiry: &Inquiry, setup: Setup) -> Result<Outcome<'a>, Untried> {
    let model = lab.model();
    let unbound = match setup {
        Setup::Saved | Setup::AsItWas | Setup::InPlace => Unbound::Keep,
        Setup::Missing => Unbound::Miss,
        _ => Unbound::Make,
    };
    let mut stage = Stage::new(lab, unbound);
    let saved_last = last_step(inquiry)?;
    let operation = stage.position(&saved_last.case)?;
    let reads_no_one_thing = model.effects[operation] == Effect::Reads && model.operations[operation].chain.is_empty();
    let is_on_trust = reads_no_one_thing && is_crash(saved_last) && setup == Setup::NewThings;

    let mut steps = inquiry.steps.clone();
    let control = saved_last.case.change.as_ref().and_then(|change| change.of);
    if matches!(setup, Setup::AsItWas | Setup::InPlace | Setup::Missing) {
        steps.retain(|step| step.id == saved_last.id || Some(step.id) == control);
    }
    let has_control = steps.iter().any(|step| Some(step.id) == control);
    let has_trigger = inquiry.needs.as_deref().is_some_and(is_in_the_request);
    let is_triggered = is_on_trust && (has_trigger || is_in_its_values(lab, operation, saved_last).await);
    if setup == Setup::Background || (is_on_trust && !is_triggered) {
        steps.pop();
        steps.extend(
            inquiry.background.iter().filter(|write| inquiry.steps.iter().all(|step| step.id != write.id)).cloned(),
        );
        steps.sort_by_key(|step| step.id);
        steps.push(saved_last.clone());
    }
    if inquiry.standing != Standing::Alone {
        steps = with_bindings(model, &steps);
    }
    let Some((last, earlier)) = steps.split_last() else { return Err(Untried::because("it has no steps")) };
    let is_incomplete = !repeat_earlier(&mut stage, inquiry, earlier, last).await?;

    stage.renews = !matches!(setup, Setup::AsItWas | Setup::TwiceAsNamed);
    let changed_id = changed_id(&stage, earlier, last);
    let held =
        changed_id.into_iter().chain(trigger_pins(lab, operation, inquiry, last).filter(|_| setup != Setup::Missing));
    let Prepared { mut call, mut leans } = stage.prepare(&last.case, held.collect()).await?;
    let parents = Parents { operation, saved: &last.case, pins: &call.pins.clone() };
    match setup {
        Setup::Sibling => call.pins.extend(take_names_of_a_sibling(&mut stage, parents).await?),
        Setup::Dependants => add_dependants(&mut stage, parents).await,
        Setup::Orphaned(position) => orphan_subject(&mut stage, parents, position).await?,
        Setup::Everything => {
            add_one_of_everything(&mut stage).await;
            add_orphans(&mut stage, parents).await;
        }
        Setup::NewThings if reads_no_one_thing && inquiry.standing != Standing::Alone => {
            // What a mutant's status shows has nothing to do with rows.
            if is_crash(last) || !has_control {
                add_rows(&mut stage, parents).await;
            }
            if is_on_trust && !is_triggered {
                add_orphans(&mut stage, parents).await;
            }
        }
        _ => {}
    }
    // Rows that were there can't be taken away, so a list's fault is proved to stand alone only by what it follows.
    if is_on_trust && !is_triggered {
        let may_be_always = !inquiry.has_worked && model.makers_of_rows(operation).is_empty();
        leans |= !may_be_always && (!inquiry.is_background_whole || is_incomplete);
    }
    if matches!(setup, Setup::Twice | Setup::TwiceAsNamed) || may_be_a_duplicate(lab, inquiry, operation, last, setup) {
        let first = lab.attempt(call.clone()).await?.interaction;
        stage.note(None, &first);
        stage.essential.push(first.id);
        call = Call::new(operation, "", Basis::Again(first));
    }
    let could_depend_on_rows = is_crash(last) && (reads_no_one_thing || model.effects[operation] != Effect::Reads);
    leans |= matches!(setup, Setup::AsItWas | Setup::InPlace) && could_depend_on_rows;
    // A list's reply was read with the rows that were there.
    leans |= setup == Setup::InPlace && reads_no_one_thing && !has_control;
    let mut trial = Trial::of(&inquiry.id);
    trial.after = stage.needed_by(&call.pins);
    trial.alone = !leans;
    trial.guess = setup != Setup::AsItWas;
    trial.needs.clone_from(&inquiry.needs);
    call.trial = Some(trial);
    let reply = lab.attempt(call.clone()).await?;
    Ok(Outcome { stage, reply, call, leans, is_incomplete })
}

/// Holds the values that set a bare crash off, which would otherwise be renewed or taken for ids.
fn trigger_pins<'a>(
    lab: &'a dyn Lab,
    operation: usize,
    inquiry: &'a Inquiry,
    last: &'a Interaction,
) -> impl Iterator<Item = Pin> {
    let declared = &lab.model().api.operations[operation];
    let is_needed = move |spot: &Spot<'_>| {
        let is_its = |need: &Need| {
            let is_a_value = need.example.is_some() && need.operation.is_none() && need.quality != Quality::Repeated;
            is_a_value && need.place == spot.place && value_meets(need, spot.value)
        };
        let is_declared = Root::of(declared, &spot.place).as_ref() == Some(&spot.root);
        (spot.value.is_string() || spot.value.is_number()) && is_declared && inquiry.needs.iter().flatten().any(is_its)
    };
    let pin = |spot: Spot<'_>| Pin {
        place: spot.place,
        pointer: Some(spot.pointer),
        value: Pinned::Literal(spot.value.clone()),
    };
    spots(declared, &last.case).into_iter().filter(is_needed).map(pin)
}

/// Whether a read works with each of its parameters at some other value, so that a value is what it fails on. One that
/// fails whatever its value may as well fail on a row.
async fn is_in_its_values(lab: &dyn Lab, operation: usize, last: &Interaction) -> bool {
    let declared = &lab.model().api.operations[operation].parameters;
    let is_sent =
        |position: &usize| last.case.parameter(declared[*position].location, &declared[*position].name).is_some();
    let positions: Vec<usize> = (0..declared.len()).filter(is_sent).collect();
    let changed = last.case.change.as_ref().map(|change| &change.place);
    let suspects = positions
        .iter()
        .filter(|position| changed.is_none_or(|place| after(place, &declared[**position].place).is_some()));
    for &position in suspects.take(MOST_PARAMETERS) {
        let mut works = false;
        for _ in 0..TRIES_FOR_A_VALUE {
            works = works || lab.need(Call::new(operation, "", Basis::New(Fill::With(position)))).await.is_ok();
        }
        if !works {
            return false;
        }
    }
    changed.is_some() || (1..=MOST_PARAMETERS).contains(&positions.len())
}

/// When the change is another spelling of an id, the same spelling of the id that its control has now.
fn changed_id(stage: &Stage<'_>, earlier: &[Arc<Interaction>], mutant: &Interaction) -> Option<Pin> {
    let change = mutant.case.change.as_ref()?;
    let root = Root::of(stage.lab.model().api.operation(&mutant.case.operation)?, &change.place)?;
    let control = earlier.iter().find(|step| Some(step.id) == change.of)?;
    let repeated = stage.repetition_of(control.id)?;
    let [old, new, changed] = [control, repeated, mutant].map(|step| root.get(&step.case)?.pointer(&change.pointer));
    let (old, new) = (old?, new?);
    let is_bound = repeated.case.bindings.iter().any(|one| one.place == change.place);
    let respelt = match changed? {
        Value::String(text) if text.trim() == text_of(old) => text.replace(&*text_of(old), &text_of(new)).into(),
        Value::Array(items) if items.first() == Some(old) => vec![new.clone(); items.len()].into(),
        _ => return None,
    };
    is_bound.then(|| Pin {
        place: change.place.clone(),
        pointer: Some(change.pointer.clone()),
        value: Pinned::Literal(respelt),
    })
}

/// A name that is the change itself can't be renewed, so it may collide with the one that an earlier request left.
fn may_be_a_duplicate(lab: &dyn Lab, inquiry: &Inquiry, operation: usize, last: &Interaction, setup: Setup) -> bool {
    let model = lab.model();
    let changes_a_key = last
        .case
        .change
        .as_ref()
        .is_some_and(|change| change.keyword.is_none() && model.meaning(operation, &change.place) == Meaning::Key);
    setup == Setup::NewThings
        && inquiry.standing != Standing::Alone
        && matches!(model.effects[operation], Effect::Creates { .. })
        && ((changes_a_key && is_crash(last)) || (!last.accepted() && mentions_a_duplicate(last)))
}

/// Returns whether every step that was saved for what it does went as before.
async fn repeat_earlier(
    stage: &mut Stage<'_>,
    inquiry: &Inquiry,
    earlier: &[Arc<Interaction>],
    last: &Interaction,
) -> Result<bool, Untried> {
    let change = last.case.change.as_ref();
    let mut is_whole = true;
    for step in earlier {
        let is_control = change.is_some_and(|change| change.of == Some(step.id));
        let is_a_source = |other: &Interaction| other.case.bindings.iter().any(|binding| binding.step == step.id);
        let only_makes =
            step.status() == Some(201) && (is_a_source(last) || earlier.iter().any(|one| is_a_source(one)));
        let inside = if is_control { one_step_inside(stage.lab, last, step.id) } else { None };
        let outcome = stage.repeat(inside.as_ref().unwrap_or(step)).await;
        match outcome {
            Ok(true) if is_control || !only_makes => stage.essential.extend(stage.sent.last().map(|sent| sent.id)),
            Ok(true) => {}
            Ok(false) | Err(_) if is_control => {
                if let Some(inside) = inside.filter(|_| outcome.is_ok()) {
                    // Then the limit is not what is refused. As a trial, the control tells the judge so.
                    let call = stage.prepare(&inside.case, vec![]).await?.call;
                    stage.lab.attempt(Call { trial: Some(Trial::of(&inquiry.id)), ..call }).await?;
                }
                outcome?;
                if !is_crash(last) {
                    return Err(Untried(
                        format!("{} no longer accepts the unchanged request", step.case.operation).into(),
                    ));
                }
            }
            Err(untried) if inquiry.standing == Standing::Alone => return Err(untried),
            Ok(false) if inquiry.standing == Standing::Alone => {
                return Err(Untried(format!("the step {} no longer works", step.case.operation).into()));
            }
            Ok(false) | Err(_) => is_whole &= only_makes && stage.unbound == Unbound::Make,
        }
    }
    Ok(is_whole)
}

/// The control of a value on a limit: the same request with the value one step inside.
fn one_step_inside(lab: &dyn Lab, mutant: &Interaction, stands_for: u64) -> Option<Interaction> {
    let mut control = mutant.clone();
    let change = control.case.change.as_mut()?;
    let inside = change.inside.take()?;
    change.description = "one step inside the limit".into();
    change.of = None;
    let (place, pointer) = (change.place.clone(), change.pointer.clone());
    Root::of(lab.model().api.operation(&mutant.case.operation)?, &place)?.set(&mut control.case, &pointer, inside);
    control.id = stands_for;
    control.response.as_mut()?.status = 200;
    Some(control)
}
