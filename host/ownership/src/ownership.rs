//! The face of this crate.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use restest_model::{Effect, Meaning, Model};
use restest_plugin_api::{Case, Interaction, Location, Parameter, Value};
use restest_wire::text_of;

use crate::bounded::{Recent, hash};
use crate::consent::Consent;
use crate::objection::{Need, Objection};
use crate::proofs::Record;
use crate::sightings::Sightings;
use crate::things::{Leftover, Moment, Things};

/// The strategy of the requests that this crate asks for.
pub(crate) const PROBE: &str = "ownership";
const MOST_PROBES_WAITING: usize = 8;
const MOST_PLACES: usize = 2_000;

pub type SharedOwnership = Rc<RefCell<Ownership>>;

/// What is worked out once about an operation.
#[derive(Default)]
pub(crate) struct Facts {
    pub left_out: Option<&'static str>,
    pub selectors: Vec<String>,
    /// For a creation that requires no key, the other places that it requires: any of them may serve as one.
    pub stand_in_keys: Vec<String>,
}

pub struct Ownership {
    pub(crate) model: Arc<Model>,
    pub(crate) consent: Consent,
    pub(crate) cleans_up: bool,
    pub(crate) things: Things,
    pub(crate) sightings: Sightings,
    pub(crate) records: Vec<Record>,
    /// Values that nothing had before the run made them up.
    pub(crate) fresh: Recent<()>,
    /// The paths at which a read has just found nothing, by kind.
    pub(crate) free: HashMap<usize, VecDeque<(Vec<Value>, Moment)>>,
    /// Makers and kinds that only a noun ties together: those that a read has shown to belong, and those being asked.
    pub(crate) tied: HashSet<(usize, usize)>,
    pub(crate) tying: HashMap<usize, (usize, Arc<Interaction>)>,
    /// For each kind, the latest accepted DELETE of its whole collection.
    pub(crate) swept_in: HashMap<usize, u64>,
    pub(crate) probes: VecDeque<Case>,
    pub(crate) probes_in_flight: usize,
    /// Things answered with 201 that the run has no way to delete.
    pub(crate) unmatched: u64,
    pub(crate) deletable: usize,
    pub(crate) now: Moment,
    facts: RefCell<HashMap<usize, Rc<Facts>>>,
    meanings: RefCell<Vec<HashMap<String, Meaning>>>,
}

pub(crate) fn path_values(case: &Case) -> Vec<Value> {
    case.parameters.iter().filter(|p| p.location == Location::Path).map(|p| p.value.clone()).collect()
}

impl Ownership {
    pub fn new(model: Arc<Model>, consent: Consent, cleans_up: bool) -> Self {
        let operations = model.operations.len();
        Self {
            consent,
            cleans_up,
            things: Things::default(),
            sightings: Sightings::default(),
            records: (0..operations).map(|_| Record::default()).collect(),
            fresh: Recent::default(),
            free: HashMap::default(),
            tied: HashSet::default(),
            tying: HashMap::default(),
            swept_in: HashMap::default(),
            probes: VecDeque::new(),
            probes_in_flight: 0,
            unmatched: 0,
            deletable: 0,
            now: Moment::default(),
            facts: RefCell::default(),
            meanings: vec![HashMap::default(); operations].into(),
            model,
        }
    }

    /// Whether requests to an operation are held to what the run made.
    pub fn guards(&self, operation: usize) -> bool {
        !self.consent.covers(operation)
    }

    pub fn left_out(&self, operation: usize) -> Option<&'static str> {
        if self.guards(operation) { self.facts(operation).left_out } else { None }
    }

    /// Why a case could change or delete something that the run didn't make, if it could.
    pub fn objection(&self, operation: usize, case: &Case) -> Option<Objection> {
        let objection = if self.guards(operation) { self.objection_when_guarded(operation, case) } else { None };
        // One that is held back disturbs nothing, and may be waiting for that very twin.
        if objection.is_none() {
            self.note_write(operation, case);
        }
        objection
    }

    fn objection_when_guarded(&self, operation: usize, case: &Case) -> Option<Objection> {
        if self.model.effects[operation] == Effect::Reads {
            return self.objection_to_read(operation, case);
        }
        if let Some(reason) = self.facts(operation).left_out {
            return Some(Objection::whole(reason, Need::Consent));
        }
        if case.address.is_some() {
            return Some(Objection::whole("it writes to an address that the API gave out", Need::Consent));
        }
        match self.is_inside_own(operation, &path_values(case)) {
            Ok(is_inside) => self.objection_to_places(operation, case, is_inside),
            Err(gap) => {
                Some(Objection::whole("its path names something that the run didn't make", Need::OwnAddress(gap)))
            }
        }
    }

    /// Whether a write may go to a path, or to the start of one.
    pub fn may_write_at(&self, operation: usize, path: &[Value]) -> bool {
        !self.guards(operation)
            || self.model.effects[operation] == Effect::Reads
            || path.len() < self.model.operations[operation].chain.len()
            || self.is_inside_own(operation, path).is_ok()
    }

    /// Takes the generator's word that it drew a value from so many that nothing can have it. Returns false if a reply
    /// has shown it all the same, as happens when an earlier run had this seed.
    pub fn vouch_for(&mut self, value: &Value) -> bool {
        let is_new =
            if value.is_number() { !self.sightings.has_large_numbers } else { !self.sightings.is_outside(&[], value) };
        if is_new {
            self.fresh.insert(hash(text_of(value).to_lowercase()), ());
        }
        is_new
    }

    pub fn note_narrow(&mut self, operation: usize, place: &str) -> bool {
        self.records[operation].narrow_places.insert(place.into())
    }

    pub(crate) fn is_fresh(&self, value: &Value) -> bool {
        (value.is_string() || value.is_number()) && self.fresh.get(hash(text_of(value).to_lowercase())).is_some()
    }

    /// The paths of the run's latest things of a kind, each with the interaction that made it.
    pub fn addresses(&self, kind: usize) -> Vec<(Vec<Value>, u64)> {
        self.things.of_kind(kind).map(|(made_in, address)| (address.path.clone(), made_in)).collect()
    }

    /// What the run's latest things from these makers go by, each with the interaction that made it.
    pub fn names(&self, makers: &[usize], wants_ids: bool) -> Vec<(Value, u64)> {
        let mut names = vec![];
        for (made_in, thing) in makers.iter().flat_map(|maker| self.things.of_maker(*maker)) {
            let mut in_paths = thing.addresses.iter().filter_map(|address| address.path.last());
            let goes_by_name = !wants_ids || thing.identity.is_none();
            let by_name = in_paths.find(|name| goes_by_name && self.is_fresh(name));
            names.extend(by_name.or(thing.identity.as_ref()).map(|name| (name.clone(), made_in)));
        }
        names
    }

    /// The paths at which a read has just found no thing of a kind.
    pub fn free_addresses(&self, kind: usize) -> impl Iterator<Item = &[Value]> {
        let known = self.free.get(&kind).into_iter().flatten();
        known.filter(|(_, when)| when.is_recent(self.now)).map(|(path, _)| path.as_slice())
    }

    /// Asks for a read of the address that a PUT would create at.
    pub fn ask_if_free(&mut self, operation: usize, case: &Case) {
        if let Some(&kind) = self.model.operations[operation].chain.last()
            && self.model.may_put_new(operation)
            && self.probes.len() < MOST_PROBES_WAITING
        {
            self.ask_to_read(kind, &path_values(case));
        }
    }

    pub(crate) fn ask_to_read(&mut self, kind: usize, path: &[Value]) -> bool {
        let Some(read) = self.model.item(kind, "GET") else { return false };
        let declared = &self.model.api.operations[read];
        let mut probe = Case::new(declared.name.clone(), PROBE);
        for (gap, value) in declared.parameters.iter().zip(path) {
            probe.parameters.push(Parameter::new(Location::Path, &gap.name, value.clone()));
        }
        self.probes.push_back(probe);
        true
    }

    /// The next request whose reply would show what is the run's. If it can't be sent, call `give_up`.
    pub fn next_probe(&mut self) -> Option<Case> {
        let probe = self.probes.pop_front()?;
        self.probes_in_flight += 1;
        Some(probe)
    }

    pub fn give_up(&mut self, operation: usize) {
        self.probes_in_flight = self.probes_in_flight.saturating_sub(1);
        self.records[operation].awaited = None;
    }

    /// Whether an objection may yet be lifted by the reply to a probe.
    pub fn is_asking(&self) -> bool {
        !self.probes.is_empty() || self.probes_in_flight > 0
    }

    /// Whether a creation is being sent a second time, to see if it makes a second thing.
    pub fn awaits_twin_of(&self, creation: u64) -> bool {
        self.records.iter().any(|record| record.awaited.as_ref().is_some_and(|(first, _)| first.id == creation))
    }

    pub fn has_doubled(&self, creation: u64) -> bool {
        self.records.iter().any(|record| record.doubled.contains(&creation))
    }

    /// With `--cleanup`, about how many things can still be deleted.
    pub fn deletable(&self) -> Option<usize> {
        self.cleans_up.then_some(self.deletable.min(self.things.all.len()))
    }

    /// What there is to delete, and how many created things there is no way to delete.
    pub fn leftovers(&self) -> (Vec<Leftover>, u64) {
        let mut leftovers = vec![];
        for (made_in, thing) in &self.things.all {
            let mut ways = thing.addresses.iter().filter_map(|one| Some((self.model.item(one.kind, "DELETE")?, one)));
            if let Some((deleter, address)) = ways.next() {
                let (credentials, user) = (thing.credentials, thing.user.clone());
                leftovers.push(Leftover { deleter, path: address.path.clone(), made_in: *made_in, credentials, user });
            }
        }
        let unproven: usize = self.records.iter().map(|record| record.pending.len()).sum();
        (leftovers, self.unmatched + unproven as u64)
    }

    pub(crate) fn facts(&self, operation: usize) -> Rc<Facts> {
        let work_out = || {
            let model = &self.model;
            let mut facts = Facts { left_out: self.consent.left_out(model, operation), ..Facts::default() };
            match model.effects[operation] {
                Effect::Creates { .. } => {
                    let required = model.scalar_places(operation).into_iter().filter(|(_, is_required)| *is_required);
                    let required: Vec<String> = required.map(|(place, _)| place).collect();
                    if required.iter().all(|place| model.meaning(operation, place) != Meaning::Key) {
                        facts.stand_in_keys = required;
                    }
                }
                _ => facts.selectors = model.selectors(operation),
            }
            Rc::new(facts)
        };
        self.facts.borrow_mut().entry(operation).or_insert_with(work_out).clone()
    }

    /// As the model has it, remembered.
    pub fn meaning(&self, operation: usize, place: &str) -> Meaning {
        let known = &mut self.meanings.borrow_mut()[operation];
        if let Some(meaning) = known.get(place) {
            return meaning.clone();
        }
        let meaning = self.model.meaning(operation, place);
        if known.len() < MOST_PLACES {
            known.insert(place.into(), meaning.clone());
        }
        meaning
    }
}
