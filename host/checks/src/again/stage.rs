//! One sending of saved steps. It follows their bindings, and makes a new thing for each id that no step accounts for.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use restest_model::{Effect, Meaning, Model, identity_in, is_id_name, is_natural_key};
use restest_plugin_api::{Case, Interaction, Location, Value};
use restest_wire::place::{Place, after, origin_of, spots};
use restest_wire::text_of;

use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::{Lab, Untried};

const MOST_DEPTH: usize = 4;
const MOST_MADE: usize = 12;
/// A server's own numbers are smaller than this, unless a reply has shown them.
const LARGEST_LIKELY_ID: f64 = 1e7;

/// What to do about an id that no saved step accounts for.
#[derive(Clone, Copy, PartialEq)]
pub enum Unbound {
    Make,
    Keep,
    /// Put one in its place that names nothing.
    Miss,
}

/// A call, and whether the thing that it is about was there before.
pub struct Prepared {
    pub call: Call,
    pub leans: bool,
}

pub struct Stage<'a> {
    pub lab: &'a dyn Lab,
    pub unbound: Unbound,
    /// Whether values that must be unique get new ones.
    pub renews: bool,
    /// How a thing that stands in for an old one is filled.
    pub fill: Fill,
    pub sent: Vec<Arc<Interaction>>,
    /// The steps that matter for what they do, whether or not a later one takes a value from them.
    pub essential: Vec<u64>,
    /// The id of each saved step's repetition.
    repeated: HashMap<u64, u64>,
    /// What was made in place of an old thing, by its maker and the old id.
    stand_ins: HashMap<(usize, String), Arc<Interaction>>,
}

/// Whether a value may be the id of a real thing, rather than one that is meant to name nothing.
fn may_be_real(case: &Case, place: &str, value: &Value) -> bool {
    if case.change.as_ref().is_some_and(|change| change.place != "body" && after(place, &change.place).is_some()) {
        return false;
    }
    let origin = origin_of(case, place);
    let is_made_up = origin.is_some_and(|origin| {
        origin.interaction.is_none() && ["random", "learned", "awkward"].contains(&&*origin.source)
    });
    let is_small = text_of(value).parse::<f64>().is_ok_and(|number| (1.0..LARGEST_LIKELY_ID).contains(&number));
    (value.is_string() || value.is_number()) && (is_small || !is_made_up)
}

/// An update that lists children takes them from their parents, so even a child that goes by a name must be a new one.
fn names_a_child(model: &Model, operation: usize, place: &str) -> bool {
    place.ends_with("[]")
        && matches!(model.effects[operation], Effect::Updates | Effect::Puts)
        && matches!(model.meaning(operation, place), Meaning::Reference(makers) if !makers.is_empty())
}

/// The place and the pointer of the name in a creation's body.
fn name_in(model: &Model, maker: usize, creation: &Case) -> Option<(String, String)> {
    let names_it = |place: &str| place.strip_prefix("body.").is_some_and(is_natural_key);
    let mut spots = spots(&model.api.operations[maker], creation).into_iter();
    spots.find(|spot| spot.value.is_string() && names_it(&spot.place)).map(|name| (name.place, name.pointer))
}

impl<'a> Stage<'a> {
    pub fn new(lab: &'a dyn Lab, unbound: Unbound) -> Self {
        let (repeated, stand_ins) = Default::default();
        Self { lab, unbound, renews: true, fill: Fill::Proven, sent: vec![], essential: vec![], repeated, stand_ins }
    }

    pub fn position(&self, case: &Case) -> Result<usize, Untried> {
        self.lab.model().api.position(&case.operation).ok_or(Untried::because("the document lacks its operation"))
    }

    pub fn note(&mut self, saved: Option<u64>, step: &Arc<Interaction>) {
        self.repeated.extend(saved.map(|saved| (saved, step.id)));
        self.sent.push(step.clone());
    }

    pub fn step(&self, id: u64) -> Option<&Arc<Interaction>> {
        self.sent.iter().find(|step| step.id == id)
    }

    pub fn repetition_of(&self, saved: u64) -> Option<&Arc<Interaction>> {
        self.step(*self.repeated.get(&saved)?)
    }

    /// The call that sends a saved case, once what it names has been made. `pins` beat its bindings.
    pub async fn prepare(&mut self, saved: &Case, pins: Vec<Pin>) -> Result<Prepared, Untried> {
        self.prepare_at(saved, pins, 0).await
    }

    async fn prepare_at(&mut self, saved: &Case, mut pins: Vec<Pin>, depth: usize) -> Result<Prepared, Untried> {
        let operation = self.position(saved)?;
        let given: Vec<String> = pins.iter().map(|pin| pin.place.clone()).collect();
        for binding in saved.bindings.iter().filter(|binding| !given.contains(&binding.place)) {
            pins.extend(self.repeated.get(&binding.step).map(|step| Pin::like(binding, *step)));
        }
        let subject_leans = self.pin_path(operation, saved, &mut pins, depth).await;
        let reference_leans = self.pin_references(operation, saved, &mut pins, depth).await;
        let mut case = saved.clone();
        case.bindings.clear();
        case.after.clear();
        case.series = None;
        let control = case.change.as_mut().and_then(|change| {
            change.of = change.of.and_then(|control| self.repeated.get(&control).copied());
            change.of
        });
        let basis = if self.renews { Basis::Renewed(case.into()) } else { Basis::Exactly(case.into()) };
        // A control that is accepted with the same references shows that they are there.
        let leans = subject_leans || (reference_leans && control.is_none());
        Ok(Prepared { call: Call::new(operation, "", basis).pinned(pins), leans })
    }

    /// Returns whether the last gap names something that was there before.
    async fn pin_path(&mut self, operation: usize, saved: &Case, pins: &mut Vec<Pin>, depth: usize) -> bool {
        let model = self.lab.model();
        let gaps = &model.api.operations[operation].parameters;
        let chain = &model.operations[operation].chain;
        let mut leans = false;
        let mut is_beneath_new = false;
        for (position, &kind) in chain.iter().enumerate() {
            let place = &gaps[position].place;
            let Some(value) = saved.parameter(Location::Path, &gaps[position].name) else { continue };
            let is_listed = model.api.schemas[gaps[position].schema].choices.is_some();
            if pins.iter().any(|pin| pin.place == *place) {
                leans = false;
                is_beneath_new |= !model.kinds[kind].is_namespace;
                continue;
            } else if is_listed || !may_be_real(saved, place, value) {
                continue;
            }
            leans = !is_beneath_new;
            if self.unbound == Unbound::Miss && position + 1 == chain.len() {
                pins.push(Pin::new(place, Pinned::Marker));
                return false;
            } else if self.unbound == Unbound::Keep {
                continue;
            }
            let makers: Vec<usize> = model.makers(kind).iter().map(|maker| maker.operation).collect();
            let parents = Parents { operation, saved, pins };
            let Some(made) = self.stand_in(&makers, value, Some(parents), depth).await else { continue };
            let Some(address) = model.address_in(kind, &made) else { continue };
            for (gap, part) in gaps.iter().zip(address) {
                pins.retain(|pin| pin.place != gap.place);
                pins.push(Pin::new(&gap.place, Pinned::From(made.id, part.from)));
            }
            leans = false;
            is_beneath_new = true;
        }
        leans
    }

    /// Returns whether any of them names something that was there before.
    async fn pin_references(&mut self, operation: usize, saved: &Case, pins: &mut Vec<Pin>, depth: usize) -> bool {
        let model = self.lab.model();
        let declared = &model.api.operations[operation];
        let last_gap = saved.parameters.iter().rfind(|p| p.location == Location::Path);
        let mut leans = false;
        for spot in spots(declared, saved).into_iter().filter(|spot| spot.root.location != Location::Path) {
            let is_pinned =
                |pin: &Pin| pin.place == spot.place && pin.pointer.as_ref().is_none_or(|at| *at == spot.pointer);
            let name = spot.place.rsplit('.').next().unwrap_or_default();
            let looks_like_an_id = is_id_name(name) || spot.value.is_number() || text_of(spot.value).len() >= 32;
            let is_a_thing = looks_like_an_id || names_a_child(model, operation, &spot.place);
            if !is_a_thing || pins.iter().any(is_pinned) || !may_be_real(saved, &spot.place, spot.value) {
                continue;
            }
            let pin = |value| Pin { place: spot.place.clone(), pointer: Some(spot.pointer.clone()), value };
            let makers = match model.meaning(operation, &spot.place) {
                Meaning::OwnId(_) if last_gap.is_some_and(|gap| gap.value == *spot.value) => {
                    let subject = pins.iter().find(|pin| last_gap.is_some_and(|gap| pin.place == gap.name));
                    pins.extend(subject.map(|subject| pin(subject.value.clone())));
                    continue;
                }
                Meaning::OwnId(_) if matches!(model.effects[operation], Effect::Creates { .. }) => continue,
                Meaning::OwnId(makers) | Meaning::Reference(makers) => makers,
                _ => continue,
            };
            if !looks_like_an_id
                && self.unbound == Unbound::Make
                && let Some(name) = self.make_named(&makers, depth).await
            {
                pins.push(pin(name));
                continue;
            }
            let made = match self.unbound {
                Unbound::Make => self.stand_in(&makers, spot.value, None, depth).await,
                Unbound::Keep => None,
                Unbound::Miss => {
                    pins.push(pin(Pinned::Marker));
                    continue;
                }
            };
            let identity = |made: &Interaction| {
                identity_in(&model.operations[model.api.position(&made.case.operation)?].nouns, made)
            };
            match made.and_then(|made| Some((made.id, identity(&made)?))) {
                Some((step, identity)) => pins.push(pin(Pinned::From(step, identity.from))),
                // An id of no known kind may well be a mere number.
                None => {
                    let was_seen = saved.origins.get(&spot.place).is_some_and(|origin| origin.interaction.is_some());
                    leans |= was_seen || !makers.is_empty();
                }
            }
        }
        leans
    }

    /// Makes a thing, and returns its name. That is a marker, so it can't be the name of another's thing too.
    async fn make_named(&mut self, makers: &[usize], depth: usize) -> Option<Pinned> {
        let maker = *makers.first()?;
        let (place, pointer) = name_in(self.lab.model(), maker, &self.lab.draft(maker, Fill::Plain).ok()?)?;
        let made = self.make_at(maker, self.fill.clone(), vec![Pin::new(place, Pinned::Marker)], depth + 1).await?;
        Some(Pinned::From(made.id, format!("$request.body#{pointer}")))
    }

    async fn stand_in(
        &mut self,
        makers: &[usize],
        old: &Value,
        parents: Option<Parents<'_>>,
        depth: usize,
    ) -> Option<Arc<Interaction>> {
        let old = text_of(old).into_owned();
        if let Some(known) = makers.iter().find_map(|maker| self.stand_ins.get(&(*maker, old.clone()))) {
            return Some(known.clone());
        }
        // Those that have worked come first.
        let mut makers = makers.to_vec();
        makers.sort_by_cached_key(|maker| self.lab.draft(*maker, Fill::Proven).is_err());
        for maker in makers.into_iter().take(2) {
            let pins = parents.map(|parents| parents.pins_for(self.lab, maker)).unwrap_or_default();
            if let Some(made) = self.make_at(maker, self.fill.clone(), pins, depth + 1).await {
                self.stand_ins.insert((maker, old), made.clone());
                return Some(made);
            }
        }
        None
    }

    /// Gets one request to an operation accepted, making first whatever it needs.
    pub async fn make(&mut self, maker: usize, fill: Fill, pins: Vec<Pin>) -> Option<Arc<Interaction>> {
        let unbound = std::mem::replace(&mut self.unbound, Unbound::Make);
        let made = self.make_at(maker, fill, pins, 1).await;
        self.unbound = unbound;
        made
    }

    async fn make_at(&mut self, maker: usize, fill: Fill, pins: Vec<Pin>, depth: usize) -> Option<Arc<Interaction>> {
        let model = self.lab.model();
        for fill in [fill, Fill::Plain, Fill::Least, Fill::Usual] {
            if depth > MOST_DEPTH || self.sent.len() > MOST_MADE + self.essential.len() {
                return None;
            }
            let Ok(mut draft) = self.lab.draft(maker, fill) else { continue };
            draft.bindings.clear();
            let declared = &model.api.operations[maker];
            let mut pins = pins.clone();
            for (position, gap) in declared.parameters.iter().enumerate().take(model.operations[maker].chain.len()) {
                let is_its_own_name = model.may_put_new(maker) && position + 1 == model.operations[maker].chain.len();
                if is_its_own_name && pins.iter().all(|pin| pin.place != gap.place) {
                    pins.push(Pin::new(&gap.place, Pinned::Marker));
                }
            }
            // A draft's ids are only placeholders, and each must be made.
            for spot in spots(declared, &draft.clone()) {
                let is_reference =
                    || matches!(model.meaning(maker, &spot.place), Meaning::Reference(by) if !by.is_empty());
                let is_scalar = spot.value.is_string() || spot.value.is_number();
                if is_scalar && (spot.root.location == Location::Path || is_reference()) {
                    draft.origins.remove(&spot.place);
                }
            }
            let (renews, unbound) = (self.renews, self.unbound);
            (self.renews, self.unbound) = (true, Unbound::Make);
            let prepared = Box::pin(self.prepare_at(&draft, pins, depth)).await;
            (self.renews, self.unbound) = (renews, unbound);
            let Ok(made) = self.lab.send(prepared.ok()?.call).await else { continue };
            if made.accepted() {
                self.note(None, &made);
                return Some(made);
            }
        }
        None
    }

    /// Sends a saved step that comes before the last. Returns whether it went as it did before.
    pub async fn repeat(&mut self, saved: &Interaction) -> Result<bool, Untried> {
        let prepared = self.prepare(&saved.case, vec![]).await?;
        let step = self.lab.send(prepared.call).await?;
        let is_as_before = step.accepted() || !saved.accepted();
        if is_as_before {
            self.note(Some(saved.id), &step);
            self.stand_in_for(saved, &step);
        }
        Ok(is_as_before)
    }

    /// A later step may name what a saved creation made, with no binding to say so.
    fn stand_in_for(&mut self, saved: &Interaction, step: &Arc<Interaction>) {
        let model = self.lab.model();
        if let Some(maker) = model.api.position(&saved.case.operation).filter(|one| model.effects[*one].makes())
            && let Some(old) = identity_in(&model.operations[maker].nouns, saved).filter(|_| step.accepted())
        {
            self.stand_ins.entry((maker, text_of(&old.value).into())).or_insert_with(|| step.clone());
        }
    }

    /// The ids of the steps that a call needs: the essential ones, and those that any of them takes a value from.
    pub fn needed_by(&self, pins: &[Pin]) -> Vec<u64> {
        let pinned =
            pins.iter().filter_map(|pin| if let Pinned::From(step, _) = pin.value { Some(step) } else { None });
        let mut needed: HashSet<u64> = pinned.chain(self.essential.iter().copied()).collect();
        for step in self.sent.iter().rev() {
            if needed.contains(&step.id) {
                needed.extend(step.case.bindings.iter().map(|binding| binding.step));
            }
        }
        self.sent.iter().map(|step| step.id).filter(|id| needed.contains(id)).collect()
    }
}

/// A request's path so far, for a maker that shares the start of it.
#[derive(Clone, Copy)]
pub struct Parents<'a> {
    pub operation: usize,
    pub saved: &'a Case,
    pub pins: &'a [Pin],
}

impl Parents<'_> {
    pub fn pins_for(self, lab: &dyn Lab, maker: usize) -> Vec<Pin> {
        let model = lab.model();
        let gaps = |operation: usize| {
            model.api.operations[operation].parameters.iter().zip(&model.operations[operation].chain)
        };
        let parents =
            model.operations[maker].chain.len() - usize::from(model.api.operations[maker].template.ends_in_gap());
        let shared =
            gaps(self.operation).zip(gaps(maker)).take(parents).take_while(|((_, mine), (_, its))| mine == its);
        let pin = |((mine, _), (its, _)): ((&restest_document::Param, _), (&restest_document::Param, _))| {
            let pinned = self.pins.iter().find(|pin| pin.place == mine.place).map(|pin| pin.value.clone());
            let literal = || self.saved.parameter(Location::Path, &mine.name).cloned().map(Pinned::Literal);
            Some(Pin::new(&its.place, pinned.or_else(literal)?))
        };
        shared.filter_map(pin).collect()
    }

    /// A list's filters, as values for the like-named members of a row that it should show.
    pub fn filters_for(self, lab: &dyn Lab, maker: usize) -> Vec<Pin> {
        let api = &lab.model().api;
        let pin = |filter: &restest_plugin_api::Parameter| {
            let place = Place::parse(api, &api.operations[maker], &format!("body.{}", filter.name)).ok()?;
            let pinned = self.pins.iter().find(|pin| pin.place == filter.name).map(|pin| pin.value.clone());
            let fits = place.schema().is_some_and(|schema| api.schemas.accepts(schema, &filter.value));
            let is_free = lab.model().meaning(maker, &place.to_string()) == Meaning::Plain;
            let literal = (fits && is_free).then(|| Pinned::Literal(filter.value.clone()));
            Some(Pin::new(place.to_string(), pinned.filter(|_| place.schema().is_some()).or(literal)?))
        };
        self.saved.parameters.iter().filter(|p| p.location == Location::Query).filter_map(pin).collect()
    }
}
