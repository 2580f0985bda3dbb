use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use restest_model::states::{Specimen, StateNote, Visit};
use restest_model::{EXPERIMENT, Effect, Family, Model, Role, unwrapped};
use restest_plugin_api::{Interaction, Value};

use crate::call::{Basis, Call, Caller, Fill, Pin};
use crate::check::{About, Check, Target, Timing};
use crate::copies::Copies;
use crate::lab::{Lab, Scope, Untried};
use crate::subject::{LACKING, is_gone};
use crate::things::{Thing, Workshop};

static ABOUT: About = About {
    name: "states",
    steps: "Try every operation on a thing in each state that it can be brought into; keep one thing in each",
    kinds: &[],
    timing: Timing::Deep,
};

const MOST_STATES: usize = 16;
const MOST_MOVES: usize = 400;
const MOST_CHOICES: usize = 12;
const MOST_REFERRERS: usize = 6;

/// It judges nothing itself: its requests are for the oracles.
pub struct States;

/// An operation on the thing, with one value of the input that says where to go.
#[derive(Clone)]
struct Move {
    operation: usize,
    choice: Option<Pin>,
    /// Where it names the thing, if not in its path.
    reference: Option<String>,
    is_a_second_try: bool,
}

struct State {
    name: String,
    /// The writes that lead here from a new thing.
    route: Vec<Arc<Interaction>>,
    untried: VecDeque<Move>,
    changers: Vec<usize>,
}

/// A thing on its way through the states.
struct Traveller {
    thing: Rc<Thing>,
    state: usize,
    route: Vec<Arc<Interaction>>,
    path: String,
}

struct Explorer<'a> {
    lab: &'a dyn Lab,
    workshop: Workshop<'a>,
    first: Rc<Thing>,
    member: String,
    moves: Vec<Move>,
    states: Vec<State>,
}

/// What only looks comes first, then what may prepare for an action, then the actions, and last what ends the thing.
fn moves_of(model: &Model, maker: usize, kind: usize, state: &str) -> Vec<Move> {
    let in_path = model.users(kind).iter().map(|operation| (*operation, None));
    let in_body =
        model.referrers(maker).into_iter().filter(|(operation, place)| place.is_some() && *operation != maker);
    let mut moves = vec![];
    for (operation, reference) in in_path.chain(in_body.take(MOST_REFERRERS)) {
        let input = model.move_input(operation, state).filter(|_| model.effects[operation] != Effect::Reads);
        let values = input.iter().flat_map(|input| model.choices(input.schema)).take(MOST_CHOICES);
        let choices = input.iter().cycle().zip(values).map(|(input, value)| Some(Pin::literal(&input.place, value)));
        let choices: Vec<_> = if input.is_some() { choices.collect() } else { vec![None] };
        let with = |choice| Move { operation, choice, reference: reference.clone(), is_a_second_try: false };
        moves.extend(choices.into_iter().map(with));
    }
    moves.sort_by_key(|one| match model.effects[one.operation] {
        _ if model.operations[one.operation].role == Role::Delete => 3,
        Effect::Reads | Effect::Computes => 0,
        _ if one.choice.is_some() || model.is_an_action(one.operation) => 2,
        _ => 1,
    });
    moves
}

impl Explorer<'_> {
    /// `None` if it has gone.
    async fn state_of(&self, thing: &Thing) -> Result<Option<String>, Untried> {
        let read = thing.look(self.lab).await.ok_or(LACKING)??;
        let state = read.json().and_then(|reply| unwrapped(reply).get(&self.member)).and_then(Value::as_str);
        match state.filter(|_| read.is_done()) {
            Some(state) => Ok(Some(state.into())),
            None if is_gone(&read) => Ok(None),
            None => Err(Untried::step_failed(&read)),
        }
    }

    /// A new thing, brought into a state by the writes that first led there.
    async fn bring_to(&self, state: usize) -> Result<Traveller, Untried> {
        let thing = self.workshop.make_like(&self.first, vec![]).await?;
        let path = thing.path(self.lab.model()).ok_or(LACKING)?;
        self.lab.reserve(Scope::Paths(vec![path.clone()])).await;
        let (mut copies, mut route) = (Copies::default(), vec![]);
        for original in self.workshop.things().iter().filter(|other| other.maker == self.first.maker) {
            copies.note(&original.creation, &thing.creation);
        }
        for original in &self.states[state].route {
            route.push(copies.send(self.lab, original).await?);
        }
        if self.state_of(&thing).await?.as_ref() != Some(&self.states[state].name) {
            return Err(Untried::because("the same writes led to another state"));
        }
        Ok(Traveller { thing, state, route, path })
    }

    async fn call(&self, traveller: &Traveller, next: &Move) -> Result<Call, Untried> {
        let (model, thing) = (self.lab.model(), &traveller.thing);
        let subject = match &next.reference {
            Some(place) => vec![thing.reference(place)?],
            None => thing.path_pins(model, next.operation, model.operations[next.operation].chain.len() - 1)?,
        };
        let mut call = self.workshop.call(next.operation, EXPERIMENT, subject).await?.pinned(next.choice.clone());
        if next.is_a_second_try {
            call.basis = Basis::New(if self.lab.draw(2) == 0 { Fill::Usual } else { Fill::Generous });
        }
        call.keeps_identity = next.reference.is_none() && model.api.operations[next.operation].template.ends_in_gap();
        call.after = traveller.route.iter().map(|step| step.id).collect();
        Ok(call)
    }

    /// The position of a state, which is new if `route` is the first to lead there.
    fn position_of(&mut self, name: &str, route: &[Arc<Interaction>]) -> Option<usize> {
        let known = self.states.iter().position(|state| state.name == name);
        if known.is_none() && self.states.len() < MOST_STATES {
            let untried = self.moves.clone().into();
            self.states.push(State { name: name.into(), route: route.into(), untried, changers: vec![] });
            return Some(self.states.len() - 1);
        }
        known
    }

    /// It may need other values, or what a later move adds, or to be made twice.
    fn try_again_later(&mut self, state: usize, tried: &Move) {
        let model = self.lab.model();
        let untried = &mut self.states[state].untried;
        let before_the_end = untried.partition_point(|one| model.operations[one.operation].role != Role::Delete);
        if !tried.is_a_second_try && model.operations[tried.operation].role != Role::Delete {
            untried.insert(before_the_end, Move { is_a_second_try: true, ..tried.clone() });
        }
    }

    /// Returns the traveller, unless it is of no more use.
    async fn make_move(&mut self, mut traveller: Traveller, next: &Move) -> Result<Option<Traveller>, Untried> {
        let (from, effect) = (traveller.state, self.lab.model().effects[next.operation]);
        let step = self.lab.send(self.call(&traveller, next).await?).await?;
        let may_have_moved = step.accepted() && effect != Effect::Reads;
        let state = self.states[from].name.clone();
        let now = if may_have_moved { self.state_of(&traveller.thing).await? } else { Some(state.clone()) };
        let leads_to = now.clone().filter(|now| *now != state);
        let (maker, member, operation) = (self.first.maker, self.member.clone(), next.operation);
        let visit = Visit { maker, member, state, operation, is_accepted: step.accepted(), leads_to: leads_to.clone() };
        self.lab.note_state(StateNote::Visit(visit));
        // A thing that a request has crashed on is left as it is, for the inquiry.
        if now.is_none() || step.status().is_some_and(|status| status >= 500) {
            return Ok(None);
        }
        let is_new_to_it = traveller.route.iter().all(|earlier| earlier.case.operation != step.case.operation);
        if leads_to.is_some() || (may_have_moved && is_new_to_it) {
            traveller.route.push(step.clone());
        }
        let Some(name) = leads_to else {
            if !step.accepted() || self.lab.model().is_an_action(operation) {
                self.try_again_later(from, next);
            }
            // What has been added here may be what the way out needs.
            if traveller.route.len() > self.states[from].route.len() && may_have_moved && is_new_to_it {
                self.states[from].route.push(step);
            }
            return Ok(Some(traveller));
        };
        self.states[from].changers.push(operation);
        let state = self.position_of(&name, &traveller.route);
        // A thing that has come a longer way round would make every crash in that state seem to need it.
        let is_direct = |state: &usize| traveller.route.len() <= self.states[*state].route.len();
        Ok(state.filter(is_direct).map(|state| Traveller { state, ..traveller }))
    }

    async fn explore(&mut self) -> Result<(), Untried> {
        let mut traveller: Option<Traveller> = None;
        for _ in 0..MOST_MOVES {
            let here = traveller.take().filter(|one| !self.states[one.state].untried.is_empty());
            let open = self.states.iter().position(|state| !state.untried.is_empty());
            let Some(state) = here.as_ref().map(|one| one.state).or(open) else { return Ok(()) };
            let Some(next) = self.states[state].untried.pop_front() else { continue };
            let here = match here {
                Some(here) => Ok(here),
                None => self.bring_to(state).await,
            };
            let outcome = match here {
                Ok(here) => self.make_move(here, &next).await,
                Err(why) => Err(why),
            };
            match outcome {
                Ok(moved) => traveller = moved,
                Err(why) if why == Untried::DISTURBED => self.states[state].untried.push_front(next),
                Err(_) => self.try_again_later(state, &next),
            }
        }
        Err(Untried::because("it has more states and operations than one attempt may try"))
    }

    async fn keep_specimens(&self, kind: usize) {
        for (position, state) in self.states.iter().enumerate().skip(1) {
            let Ok(Traveller { thing, route, path, .. }) = self.bring_to(position).await else { continue };
            let Some(address) = self.lab.model().address_in(kind, &thing.creation) else { continue };
            self.lab.note_state(StateNote::Specimen(Specimen {
                kind,
                state: state.name.clone(),
                address: address.into_iter().map(|part| part.value).collect(),
                path,
                made_in: thing.creation.id,
                after: route.iter().map(|step| step.id).collect(),
                changers: state.changers.clone(),
            }));
        }
    }
}

#[async_trait(?Send)]
impl Check for States {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let may_change = |family: &Family| {
            let is_referred_to = || model.referrers(family.creation).iter().any(|(_, place)| place.is_some());
            family.read.is_some()
                && (family.update().is_some() || !family.writes_beneath.is_empty() || is_referred_to())
        };
        let families = model.allowed().filter_map(|operation| model.wide_family(operation));
        families.filter(may_change).map(|family| Target::at(family.creation)).collect()
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        model.wide_family(on.operation).and_then(|family| family.read).unwrap_or(on.operation)
    }

    fn is_called_for(&self, on: &Target, model: &Model, read: &Interaction) -> Result<(), Untried> {
        let member = read.json().and_then(|reply| model.state_member(on.operation, self.waits_for(on, model), reply));
        member.map(drop).ok_or(Untried::NOTHING_TO_TRY)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let family = model.wide_family(on.operation).ok_or(LACKING)?;
        let (kind, read) = family.kind.zip(family.read).ok_or(LACKING)?;
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        // A request that has worked may have set any state, and the plainest starts at the first.
        let fills = Vec::from_iter(model.move_input(on.operation, "").map(|_| Fill::Plain));
        let first = workshop.make_filled(on.operation, &fills, vec![]).await?;
        let seen = first.look(lab).await.ok_or(LACKING)??;
        let reply = seen.json().filter(|_| seen.is_done()).ok_or_else(|| Untried::step_failed(&seen))?;
        let member = model.state_member(on.operation, read, reply).ok_or(Untried::NOTHING_TO_TRY)?;
        let start = unwrapped(reply)[&member].as_str().unwrap_or_default();
        let moves = moves_of(model, on.operation, kind, start);
        let mut explorer = Explorer { lab, workshop, first, member, moves, states: vec![] };
        explorer.position_of(start, &[]);
        let outcome = explorer.explore().await;
        explorer.keep_specimens(kind).await;
        if explorer.states.len() > 1 { outcome } else { Err(Untried::NOTHING_TO_TRY) }
    }
}
