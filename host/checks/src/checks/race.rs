use std::sync::Arc;

use async_trait::async_trait;
use restest_model::{EXPERIMENT, Effect, FaultKind, Harm, Meaning, Model, Role, identity_in};
use restest_plugin_api::{Finding, Interaction, Severity};
use restest_wire::text_of;

use crate::call::{Basis, Call, Caller};
use crate::check::{About, Check, Target, Timing};
use crate::copies::Copies;
use crate::editable::{Editable, etag, family_of, updates};
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, decided};
use crate::things::{Workshop, makeable_gap};

static RACE: FaultKind = FaultKind {
    name: "race",
    code: 938,
    severity: Severity::Error,
    holds: 1,
    meaning: "What the API refuses the second time in turn (a unique name, a one-time action, a write on one `If-Match`) \
        succeeds twice when sent at once.",
    harm: Harm::Data,
    matters: "A double click or a retry spends a coupon twice, or makes two accounts of one name.",
    advice: "Let the database decide: a unique index, or an UPDATE whose WHERE has the condition.",
};
static ABOUT: About = About {
    name: "race",
    steps: "The same write twice in turn. If the second is refused, four of it at once, on new things",
    kinds: &[&RACE],
    timing: Timing::Sweep,
};

const AT_ONCE: usize = 4;
/// A race is won by chance, so one that has been seen gets more volleys before it is called gone. One that a busy
/// server loses at once, an idle one may lose only once in dozens.
const VOLLEYS: usize = 2;
const VOLLEYS_FOR_A_KNOWN_RACE: usize = 100;
const NOT_AT_ONCE: Untried = Untried::because("its requests couldn't be sent at once, at this rate or concurrency");

const NO_WINNER: Untried = Untried::because("none of the requests that were sent at once succeeded");

pub struct Race;

type Volley = Vec<Arc<Interaction>>;

async fn volley(lab: &dyn Lab, calls: Vec<Call>) -> Result<Volley, Untried> {
    Ok(lab.send_all(calls).await?.into_iter().map(|reply| reply.interaction).collect())
}

fn have_met(volley: &Volley) -> bool {
    let overlap = |a: &Interaction, b: &Interaction| a.id != b.id && a.sent_at < b.done_at && b.sent_at < a.done_at;
    volley.iter().any(|one| volley.iter().any(|other| overlap(one, other)))
}

/// How many succeeded as `first` did. Replies that give one id of the server's own are one success, told twice.
fn successes(model: &Model, operation: usize, first: &Interaction, volley: &Volley) -> usize {
    let won = volley.iter().filter(|step| step.status() == first.status());
    let own_id = |step: &Arc<Interaction>| {
        let id = text_of(&identity_in(&model.operations[operation].nouns, step)?.value).into_owned();
        let sent = step.request.body.as_ref().map(|body| body.lossy_text()).unwrap_or_default();
        let is_the_clients = sent.contains(&format!("\"{id}\"")) || step.request.path().ends_with(&format!("/{id}"));
        (!model.is_an_action(operation) && model.effects[operation].makes() && !is_the_clients).then_some(id)
    };
    let ids: Vec<Option<String>> = won.map(own_id).collect();
    ids.iter().enumerate().filter(|(position, id)| id.is_none() || !ids[..*position].contains(id)).count()
}

/// Whether the API refuses a request for having come second.
fn is_refused(second: &Interaction) -> Result<bool, Untried> {
    decided(second).or_else(|why| if second.accepted() { Ok(()) } else { Err(why) })?;
    // A thing that is no longer at its address has been moved or deleted, which does no harm twice.
    Ok(!second.accepted() && second.status() != Some(404))
}

/// Sends volleys until one has two successes. `next` gives each one, after the steps that it rests on.
async fn contest(
    lab: &dyn Lab,
    [first, second]: [&Interaction; 2],
    mut next: impl AsyncFnMut() -> Result<(Vec<u64>, Volley), Untried>,
) -> Result<Option<Finding>, Untried> {
    let operation = lab.model().api.position(&first.case.operation).ok_or(LACKING)?;
    let mut outcome = Err(NOT_AT_ONCE);
    for _ in 0..if second.trial.is_some() { VOLLEYS_FOR_A_KNOWN_RACE } else { VOLLEYS } {
        let (setup, volley) = next().await?;
        match successes(lab.model(), operation, first, &volley) {
            _ if !have_met(&volley) => {}
            0 => outcome = outcome.or(Err(NO_WINNER)),
            1 => outcome = Ok(None),
            count => {
                let refusal = second.status().unwrap_or_default();
                let message =
                    format!("in turn the second gets {refusal}, but of {AT_ONCE} sent at once {count} succeeded");
                let finding = RACE.finding(message, "").after([second.id]).after(setup);
                return Ok(Some(finding.after(volley.iter().map(|step| step.id))));
            }
        }
    }
    outcome
}

/// Gets an action accepted, taking others on its subject first if need be. Returns all that were, its own last.
async fn act(lab: &dyn Lab, workshop: &Workshop<'_>, action: usize) -> Result<Vec<Arc<Interaction>>, Untried> {
    let model = lab.model();
    let mut others = model.operations[action].chain.last().map(|kind| model.actions_on(*kind)).unwrap_or_default();
    others.retain(|other| *other != action);
    let mut taken = vec![];
    loop {
        let step = lab.send(workshop.call(action, "act", vec![]).await?).await?;
        if step.is_done() {
            taken.push(step);
            return Ok(taken);
        }
        let mut prepared = None;
        for (position, other) in others.iter().enumerate().filter(|_| matches!(step.status(), Some(400 | 409 | 422))) {
            if let Ok(done) = lab.need(workshop.call(*other, EXPERIMENT, vec![]).await?).await {
                prepared = Some((position, done));
                break;
            }
        }
        let (position, done) = prepared.ok_or_else(|| Untried::step_failed(&step))?;
        others.remove(position);
        taken.push(done);
    }
}

/// A unique name, or an action that can be taken once.
async fn the_same_write(
    lab: &dyn Lab,
    operation: usize,
    has_own_parents: bool,
) -> Result<(Arc<Interaction>, Option<Finding>), Untried> {
    let workshop = Workshop::new(lab, Caller::Usual, "create");
    let mut steps = vec![];
    if lab.model().is_an_action(operation) {
        steps = act(lab, &workshop, operation).await?;
    } else if has_own_parents {
        workshop.make(operation, vec![]).await?;
    } else {
        workshop.make_cheaply(operation, vec![]).await?;
    }
    steps.extend(workshop.things().iter().map(|thing| thing.creation.clone()));
    steps.sort_by_key(|step| step.id);
    let first = steps.pop().ok_or(LACKING)?;
    let second = lab.send(Call::new(operation, EXPERIMENT, Basis::Again(first.clone()))).await?;
    if !is_refused(&second)? {
        return Err(Untried::NOTHING_TO_TRY);
    }
    // Other values might rightly allow two, so every step is copied as it was.
    let next = async || {
        let (mut copies, mut setup) = (Copies::default(), vec![]);
        for step in &steps {
            setup.push(copies.send(lab, step).await?.id);
        }
        let mut calls = vec![copies.call(lab.model(), &first)?];
        calls.resize(AT_ONCE, Call::new(operation, EXPERIMENT, Basis::AsTheFirst));
        Ok((setup, volley(lab, calls).await?))
    };
    let finding = contest(lab, [&first, &second], next).await?;
    Ok((first, finding))
}

async fn one_if_match(lab: &dyn Lab, update: usize) -> Result<(Arc<Interaction>, Option<Finding>), Untried> {
    let workshop = Workshop::new(lab, Caller::Usual, "create");
    let thing = workshop.make(family_of(lab.model(), update).ok_or(LACKING)?.creation, vec![]).await?;
    let editable = Editable::new(lab, &workshop, thing, update).await?;
    let old = editable.latest();
    etag(&old).ok_or(Untried::NOTHING_TO_TRY)?;
    let first = editable.edit(Some(&old)).await?;
    // Each has text of its own, so each that is applied changes the thing.
    let like_the_first = async |read: &Interaction| {
        let call = editable.editing(Some(read)).await?;
        Ok::<_, Untried>(Call { role: EXPERIMENT, basis: Basis::Again(first.clone()), ..call })
    };
    let second = lab.send(like_the_first(&old).await?).await?;
    if !is_refused(&second)? {
        return Err(Untried::NOTHING_TO_TRY);
    }
    let next = async || {
        let read = editable.read().await?;
        Ok((vec![old.id, read.id], volley(lab, vec![like_the_first(&read).await?; AT_ONCE]).await?))
    };
    let finding = contest(lab, [&first, &second], next).await?;
    Ok((first, finding))
}

fn conditional_updates(model: &Model) -> Vec<usize> {
    let mut all = updates(model, |family| vec![family.patch, family.replace]);
    all.retain(|update| model.header_place(*update, "If-Match").is_some());
    all
}

#[async_trait(?Send)]
impl Check for Race {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let has_a_subject = |operation: usize| {
            let refers = |(place, is_required): &(String, bool)| {
                *is_required && matches!(model.meaning(operation, place), Meaning::Reference(by) if !by.is_empty())
            };
            makeable_gap(model, operation).is_some() || model.scalar_places(operation).iter().any(refers)
        };
        let may_be_once = |operation: &usize| match model.effects[*operation] {
            Effect::Creates { .. } => true,
            Effect::Acts => model.operations[*operation].role != Role::Delete && has_a_subject(*operation),
            _ => model.may_put_new(*operation),
        };
        let conditional = conditional_updates(model);
        let others = model.allowed().filter(may_be_once).filter(|operation| !conditional.contains(operation));
        others.chain(conditional.iter().copied()).map(Target::at).collect()
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        family_of(model, on.operation).map_or(on.operation, |family| family.creation)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let is_conditional = lab.model().header_place(on.operation, "If-Match").is_some();
        let (first, finding) = match family_of(lab.model(), on.operation) {
            Some(_) if is_conditional => one_if_match(lab, on.operation).await?,
            _ => match the_same_write(lab, on.operation, false).await {
                // A parent may be allowed only one.
                Err(why) if why == NO_WINNER => the_same_write(lab, on.operation, true).await?,
                outcome => outcome?,
            },
        };
        lab.rule(&RACE, &first, finding);
        Ok(())
    }
}
