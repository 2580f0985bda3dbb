//! The states that a fault may depend on, each as a way to set it up on new things and send the last step.

use std::sync::Arc;

use restest_model::{Effect, Inquiry, Meaning, Standing, identity_in, mentions_a_duplicate};
use restest_plugin_api::{Case, Interaction, Location, Trial};
use restest_wire::place::{Root, spots};

use super::infer::with_bindings;
use super::stage::{Parents, Prepared, Stage, Unbound};
use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::{Lab, Reply, Untried};

const MOST_REFERRERS: usize = 4;
const MOST_KINDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    /// The saved steps with their own bindings, and nothing else.
    Saved,
    /// The saved steps, with a new thing for every id.
    NewThings,
    /// The last step as it was, about the things that it was about.
    AsItWas,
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
        (Setup::Background, !inquiry.background.is_empty()),
        (Setup::Dependants, has_path || !writes || last.case.body.is_some()),
        (Setup::Missing, has_path || writes),
        (Setup::TwiceAsNamed, writes && last.case.body.is_some()),
    ];
    candidates.into_iter().filter(|(_, applies)| *applies).map(|(setup, _)| setup).collect()
}

pub async fn send<'a>(lab: &'a dyn Lab, inquiry: &Inquiry, setup: Setup) -> Result<Outcome<'a>, Untried> {
    let model = lab.model();
    let unbound = match setup {
        Setup::Saved | Setup::AsItWas => Unbound::Keep,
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
    if matches!(setup, Setup::AsItWas | Setup::Missing) {
        steps.retain(|step| step.id == saved_last.id || Some(step.id) == control);
    }
    let has_control = steps.iter().any(|step| Some(step.id) == control);
    let mut is_triggered = has_control;
    if is_on_trust && !has_control {
        is_triggered = is_in_its_parameters(lab, operation, saved_last).await;
    }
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
    let Prepared { mut call, mut leans } = stage.prepare(&last.case, vec![]).await?;
    let parents = Parents { operation, saved: &last.case, pins: &call.pins.clone() };
    match setup {
        Setup::Sibling => call.pins.extend(take_names_of_a_sibling(&mut stage, parents).await?),
        Setup::Dependants => add_dependants(&mut stage, parents).await,
        Setup::Everything => add_one_of_everything(&mut stage).await,
        Setup::NewThings if reads_no_one_thing && inquiry.standing != Standing::Alone => {
            add_rows(&mut stage, parents).await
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
    leans |= setup == Setup::AsItWas && could_depend_on_rows;
    let mut trial = Trial::of(&inquiry.id);
    trial.after = stage.needed_by(&call.pins);
    trial.alone = !leans;
    trial.guess = setup != Setup::AsItWas;
    call.trial = Some(trial);
    let reply = lab.attempt(call.clone()).await?;
    Ok(Outcome { stage, reply, call, leans, is_incomplete })
}

/// Whether a read works without its optional parameters, so that they are what it fails on.
async fn is_in_its_parameters(lab: &dyn Lab, operation: usize, last: &Interaction) -> bool {
    !last.case.parameters.is_empty() && lab.need(Call::new(operation, "", Basis::New(Fill::Plain))).await.is_ok()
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
        && is_crash(last)
        && matches!(model.effects[operation], Effect::Creates { .. })
        && (changes_a_key || mentions_a_duplicate(last))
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

/// One with only what is required, and one with much more: a fault may need a member to be absent, or to differ.
async fn add_rows(stage: &mut Stage<'_>, list: Parents<'_>) {
    let lab = stage.lab;
    let Some(&maker) = lab.model().makers_of_rows(list.operation).first() else { return };
    for fill in [Fill::Proven, Fill::Generous] {
        let pins = [list.pins_for(lab, maker), list.filters_for(lab, maker)].concat();
        let row = stage.make(maker, fill, pins).await;
        stage.essential.extend(row.map(|row| row.id));
    }
}

async fn add_dependants(stage: &mut Stage<'_>, request: Parents<'_>) {
    add_rows(stage, request).await;
    let lab = stage.lab;
    let model = lab.model();
    let named = |step: &&Arc<Interaction>| {
        request.pins.iter().any(|pin| matches!(pin.value, Pinned::From(id, _) if id == step.id))
    };
    let Some(subject) = stage.sent.iter().rfind(named).cloned() else { return };
    let Ok(maker) = stage.position(&subject.case) else { return };
    let identity = identity_in(&model.operations[maker].nouns, &subject);
    for (referrer, place) in model.referrers(maker).into_iter().take(MOST_REFERRERS) {
        let mut pins = request.pins_for(lab, referrer);
        let reference = place.zip(identity.as_ref());
        pins.extend(reference.map(|(place, id)| Pin::new(place, Pinned::From(subject.id, id.from.clone()))));
        let made = stage.make(referrer, Fill::Proven, pins).await;
        stage.essential.extend(made.map(|made| made.id));
    }
}

async fn add_one_of_everything(stage: &mut Stage<'_>) {
    let model = stage.lab.model();
    let is_at_the_top = |one: &usize| {
        let about = &model.operations[*one];
        matches!(model.effects[*one], Effect::Creates { .. }) && about.chain.is_empty() && !about.members.is_empty()
    };
    for maker in model.allowed().filter(is_at_the_top).take(MOST_KINDS) {
        let made = Stage::new(stage.lab, Unbound::Make).make(maker, Fill::Plain, vec![]).await;
        stage.sent.extend(made);
    }
}

/// Makes another thing of the subject's kind, and returns pins that give an update that thing's values.
async fn take_names_of_a_sibling(stage: &mut Stage<'_>, update: Parents<'_>) -> Result<Vec<Pin>, Untried> {
    const NO_SIBLING: Untried = Untried::because("no second thing of its kind could be made");
    let lab = stage.lab;
    let model = lab.model();
    let kind = *model.operations[update.operation].chain.last().ok_or(NO_SIBLING)?;
    let maker = model.makers(kind).first().ok_or(NO_SIBLING)?.operation;
    let sibling = stage.make(maker, Fill::Proven, update.pins_for(lab, maker)).await.ok_or(NO_SIBLING)?;
    let its = spots(&model.api.operations[maker], &sibling.case);
    let shares = |case: &Case| {
        let mine = spots(&model.api.operations[update.operation], case).into_iter();
        let scalars = mine
            .filter(|spot| spot.root.location == Location::Body && (spot.value.is_string() || spot.value.is_number()));
        let shared = scalars.filter(|spot| its.iter().any(|other| other.place == spot.place));
        let pin = |spot: restest_wire::place::Spot<'_>| {
            let value = Pinned::From(sibling.id, format!("$request.body#{}", spot.pointer));
            Pin { place: spot.place, pointer: Some(spot.pointer), value }
        };
        shared.map(pin).collect()
    };
    Ok(shares(update.saved))
}
