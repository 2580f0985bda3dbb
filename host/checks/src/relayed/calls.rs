//! Turns what a plugin asks for into calls. It gives plain values, so their ties to earlier steps are worked out here.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use restest_document::Api;
use restest_model::{Model, evaluate, identity_in};
use restest_plugin_api::acting::CheckCall;
use restest_plugin_api::{Interaction, Value};
use restest_text::{nearest, words};
use restest_wire::place::{Place, name_of};

use crate::call::{Call, Caller, Pin, Pinned};
use crate::lab::{Lab, Untried};
use crate::things::Workshop;

pub const MOST_AT_ONCE: usize = 16;
/// A number under such a name is no id, though it may equal one.
const AMOUNTS: [&str; 12] =
    ["amount", "balance", "count", "quantity", "price", "total", "limit", "size", "page", "offset", "age", "weight"];

/// A call whose operation and places the document has.
pub struct Vetted {
    operation: usize,
    values: Vec<(String, Value)>,
    user: Option<String>,
    may_fail: bool,
}

/// An error is the plugin's slip.
pub fn vet(api: &Api, calls: Vec<CheckCall>) -> Result<Vec<Vetted>, String> {
    if calls.len() > MOST_AT_ONCE {
        return Err(format!("a check may send {MOST_AT_ONCE} at once"));
    }
    calls.into_iter().map(|call| vet_one(api, call)).collect()
}

fn vet_one(api: &Api, asked: CheckCall) -> Result<Vetted, String> {
    let Some(operation) = api.operations.iter().position(|one| one.is_called(&asked.operation)) else {
        let names = api.operations.iter().flat_map(|one| one.id.as_deref().into_iter().chain([&*one.name]));
        let near = nearest(&asked.operation, names).map(|near| format!("; the nearest is `{near}`"));
        return Err(format!("the document has no operation `{}`{}", asked.operation, near.unwrap_or_default()));
    };
    let declared = &api.operations[operation];
    let mut values = vec![];
    for (written, value) in asked.values {
        let is_a_member =
            || Place::parse(api, declared, &format!("body.{written}")).is_ok_and(|one| one.schema().is_some());
        let place = match Place::parse(api, declared, &written) {
            Ok(place) => place.to_string(),
            Err(_) if written.starts_with("header:") => written,
            Err(_) if is_a_member() => return Err(format!("`{written}` of {}: write `body.{written}`", declared.name)),
            Err(why) => return Err(format!("`{written}` of {}: {why}", declared.name)),
        };
        values.push((place, value));
    }
    Ok(Vetted { operation, values, user: asked.user, may_fail: asked.may_fail })
}

/// A step's role is its operation, so that a replay doesn't take one step for another.
fn role_of(operation: &str) -> &'static str {
    static ROLES: Mutex<Option<HashSet<&'static str>>> = Mutex::new(None);
    let mut roles = ROLES.lock().unwrap_or_else(PoisonError::into_inner);
    let roles = roles.get_or_insert_default();
    let role = roles.get(operation).copied().unwrap_or_else(|| operation.to_owned().leak());
    roles.insert(role);
    role
}

/// One attempt's steps, and each user's things.
pub struct Trail<'a> {
    lab: &'a dyn Lab,
    /// Those that the plugin asked for.
    pub steps: Vec<Arc<Interaction>>,
    workshops: Vec<Workshop<'a>>,
}

impl<'a> Trail<'a> {
    pub fn new(lab: &'a dyn Lab) -> Self {
        Self { lab, steps: vec![], workshops: vec![] }
    }

    /// Sends them at once, after making any parents that they leave open.
    pub async fn send(&mut self, asked: Vec<Vetted>) -> Result<(), Untried> {
        let mut calls = vec![];
        for one in asked {
            calls.push(self.call_for(one).await?);
        }
        for (call, reply) in calls.iter().zip(self.lab.send_all(calls.clone()).await?) {
            let step = reply.interaction;
            if matches!(step.status(), None | Some(429)) {
                return Err(Untried::step_failed(&step));
            } else if step.accepted() && self.lab.model().effects[call.operation].makes() {
                self.workshop_of(&call.caller).keep(call.operation, step.clone(), None)?;
            }
            self.steps.push(step);
        }
        Ok(())
    }

    fn workshop_of(&mut self, caller: &Caller) -> &Workshop<'a> {
        let user = if *caller == Caller::Anonymous { &Caller::Own } else { caller };
        let known = self.workshops.iter().position(|workshop| workshop.user == *user);
        if known.is_none() {
            self.workshops.push(Workshop::new(self.lab, user.clone(), "create"));
        }
        &self.workshops[known.unwrap_or(self.workshops.len() - 1)]
    }

    async fn call_for(&mut self, asked: Vetted) -> Result<Call, Untried> {
        let (model, operation) = (self.lab.model(), asked.operation);
        let name = &model.api.operations[operation].name;
        if model.allowed().all(|allowed| allowed != operation) {
            return Err(Untried(format!("{name} is excluded from this run").into()));
        }
        let mut pins = vec![];
        for (place, value) in asked.values {
            let pinned = self.giver(model, &place, &value).unwrap_or(Pinned::Literal(value));
            pins.push(Pin { pointer: place.starts_with("header:").then(String::new), ..Pin::new(place, pinned) });
        }
        pins.extend(self.parents_of_the_subject(model, operation, &pins).into_iter().flatten());
        let caller = asked.user.map_or(Caller::Own, |name| Caller::called(&name, &model.access));
        let call = self.workshop_of(&caller).call(operation, role_of(name), pins).await;
        // A built-in check may not apply. A user's rule is meant to.
        let call = call.map_err(|why| Untried(format!("{name} needs a parent: {}", why.0).into()))?;
        let after = self.steps.iter().map(|step| step.id).collect();
        Ok(Call { is_bare: true, counts_steps: true, is_probe: asked.may_fail, after, ..call.by(caller) })
    }

    /// Pins for the open gaps before a thing that an earlier step made.
    fn parents_of_the_subject(&self, model: &Model, operation: usize, pins: &[Pin]) -> Option<Vec<Pin>> {
        let (gaps, chain) = (&model.api.operations[operation].parameters, &model.operations[operation].chain);
        let pin_at = |position: usize| pins.iter().find(|pin| pin.place == gaps[position].place);
        let (position, subject) = (0..chain.len()).rev().find_map(|position| Some((position, pin_at(position)?)))?;
        let Pinned::From(id, _) = subject.value else { return None };
        let address = model.address_in(chain[position], self.steps.iter().find(|step| step.id == id)?)?;
        let open = address.into_iter().enumerate().filter(|(position, _)| pin_at(*position).is_none());
        Some(open.map(|(position, part)| Pin::new(&gaps[position].place, Pinned::From(id, part.from))).collect())
    }

    /// The step and the expression that a value is taken from, if it identifies something that a step gave.
    fn giver(&self, model: &Model, place: &str, value: &Value) -> Option<Pinned> {
        let name = words(name_of(place));
        let is_distinctive = value.as_str().is_some_and(|text| text.len() >= 6);
        if !is_distinctive && name.last().is_some_and(|last| AMOUNTS.contains(&last.as_str())) {
            return None;
        }
        let given_by = |step: &Arc<Interaction>| {
            let nouns = &model.operations[model.api.position(&step.case.operation)?].nouns;
            let by_identity = identity_in(nouns, step).filter(|made| made.value == *value).map(|made| made.from);
            let from = by_identity.or_else(|| model.expression_for(value, place, step).filter(|_| is_distinctive))?;
            let likelihood = (name.iter().any(|word| nouns.contains(word)), step.request.method == "POST");
            (evaluate(&from, step).as_ref() == Some(value)).then_some((likelihood, Pinned::From(step.id, from)))
        };
        // A reply may name a parent that was made for it.
        let parents =
            Vec::from_iter(self.workshops.iter().flat_map(Workshop::things).map(|thing| thing.creation.clone()));
        let earliest_last = parents.iter().rev().chain(self.steps.iter().rev());
        earliest_last.filter_map(given_by).max_by_key(|(likelihood, _)| *likelihood).map(|(_, pinned)| pinned)
    }
}
