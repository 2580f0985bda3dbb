//! Learns from each interaction what the run has made and deleted. In doubt, a thing is not the run's.

use std::sync::Arc;

use restest_model::{Effect, Maker, Meaning, Role, identity_in, unwrapped};
use restest_plugin_api::{Case, Credentials, Interaction, Purpose, Value};
use restest_wire::place::Spot;
use restest_wire::text_of;

use crate::bounded::hash;
use crate::ownership::{Ownership, PROBE, path_values};
use crate::places::leaves;
use crate::things::{Address, Moment, Thing, key};

const MOST_PENDING: usize = 32;
const MOST_FREE: usize = 16;
/// Text of this length that a server made up can't be the id of anything else.
const DISTINCTIVE_ID: usize = 20;
const DISTINCTIVE_TEXT: usize = 6;

impl Ownership {
    pub fn hear(&mut self, operation: usize, interaction: &Arc<Interaction>) {
        if self.consent.disposable && !self.cleans_up {
            return;
        }
        self.now = Moment { seconds: interaction.done_at, interaction: interaction.id.max(self.now.interaction) };
        let model = self.model.clone();
        let about = &model.operations[operation];
        let path = path_values(&interaction.case);
        if &*interaction.case.strategy == PROBE && interaction.purpose == Purpose::Series {
            self.hear_probe(operation, interaction);
        }
        self.records[operation].count(interaction);
        let mut is_inside = self.is_own_path(&about.chain, &path);
        match model.effects[operation] {
            Effect::Reads => self.hear_read(operation, path, interaction),
            Effect::Creates { .. } if interaction.accepted() => is_inside |= self.hear_creation(operation, interaction),
            Effect::Puts if interaction.accepted() => self.hear_put(operation, path, interaction),
            Effect::Acts if about.role == Role::Delete => self.hear_deletion(operation, &path, interaction),
            _ => self.unmatched += u64::from(interaction.status() == Some(201)),
        }
        if let Some(reply) = interaction.json().filter(|_| interaction.accepted() && about.role != Role::Delete) {
            self.sightings.add(reply, &about.nouns, is_inside, interaction.done_at);
        }
    }

    /// Notes that a write may be about to change a thing whose twin is awaited.
    pub(crate) fn note_write(&self, operation: usize, case: &Case) {
        if matches!(self.model.effects[operation], Effect::Reads | Effect::Creates { .. }) {
            return;
        }
        for record in self.records.iter().filter(|record| record.awaited.is_some()) {
            let is_its_name = |value: &Value| record.awaited_names.iter().any(|name| *name == text_of(value));
            let in_path = path_values(case).last().is_some_and(is_its_name);
            if in_path || leaves(self, operation, case).iter().any(|spot| is_its_name(spot.value)) {
                record.is_disturbed.set(true);
            }
        }
    }

    fn is_own_path(&self, chain: &[usize], path: &[Value]) -> bool {
        let address = key(chain, path);
        (1..=address.len()).any(|length| self.things.has(&address[..length], self.now))
            || path.iter().any(|value| self.is_fresh(value))
    }

    fn hear_probe(&mut self, operation: usize, probe: &Arc<Interaction>) {
        self.probes_in_flight = self.probes_in_flight.saturating_sub(1);
        let about = &self.model.operations[operation];
        if self.model.effects[operation] != Effect::Reads {
            let is_reference = |spot: &Spot<'_>| matches!(self.meaning(operation, &spot.place), Meaning::Reference(_));
            let has_references = leaves(self, operation, &probe.case).iter().any(is_reference);
            // An upsert makes a second thing whenever the first has gone, and not every way of going is seen.
            let may_reuse = self.may_reuse(operation);
            self.records[operation].hear_twin(&about.nouns, probe, has_references, may_reuse);
            for creation in std::mem::take(&mut self.records[operation].pending) {
                self.claim_if_new(operation, &creation);
            }
        } else if let Some(&kind) = about.chain.last()
            && let Some((maker, creation)) = self.tying.remove(&kind)
        {
            let reply = probe.response.as_ref().map(|response| response.body.lossy_text()).unwrap_or_default();
            let is_read_back = |spot: &Spot<'_>| {
                self.is_made_up(&creation.case, spot) && reply.contains(spot.value.as_str().unwrap_or("\0"))
            };
            if probe.accepted() && leaves(self, maker, &creation.case).iter().any(is_read_back) {
                self.tied.insert((maker, kind));
                self.things.delete_made_in(creation.id, Moment::default());
                self.claim(maker, &creation);
            }
        }
    }

    fn hear_read(&mut self, operation: usize, path: Vec<Value>, read: &Interaction) {
        let case = &read.case;
        let is_plain = case.change.is_none() && case.credentials == Credentials::Given && case.address.is_none();
        if let Some(&kind) = self.model.operations[operation].chain.last()
            && is_plain
            && read.status() == Some(404)
            && case.parameters.len() == path.len()
            && self.model.item(kind, "GET") == Some(operation)
        {
            let free = self.free.entry(kind).or_default();
            free.truncate(MOST_FREE - 1);
            free.push_front((path, self.now));
        }
    }

    /// Whether the run made a value up. Where it may change anything, nobody vouches, and the origin has to do.
    fn is_made_up(&self, case: &Case, spot: &Spot<'_>) -> bool {
        let is_random = case.origins.get(&spot.place).is_some_and(|origin| &*origin.source == "random");
        let ends_like_a_word =
            |text: &str| text.len() >= DISTINCTIVE_TEXT && text.contains(|c: char| c.is_ascii_digit());
        self.is_fresh(spot.value) || (is_random && spot.value.as_str().is_some_and(ends_like_a_word))
    }

    /// The values of a creation by which it could have found an earlier thing.
    fn possible_keys<'a>(&self, operation: usize, case: &'a Case) -> Vec<Spot<'a>> {
        let facts = self.facts(operation);
        let could_be_a_key = |spot: &Spot<'_>| match self.meaning(operation, &spot.place) {
            Meaning::Key | Meaning::OwnId(_) | Meaning::Reference(_) => !spot.value.is_null(),
            _ => spot.value.is_string() && facts.stand_in_keys.contains(&spot.place),
        };
        leaves(self, operation, case).into_iter().filter(could_be_a_key).collect()
    }

    fn hear_creation(&mut self, operation: usize, creation: &Arc<Interaction>) -> bool {
        let case = &creation.case;
        let places = self.possible_keys(operation, case).into_iter().map(|spot| spot.place).collect();
        let is_ordinary = case.change.is_none() && (&*case.strategy != PROBE || creation.purpose != Purpose::Series);
        if is_ordinary && self.records[operation].wants_twin(creation, places) {
            let keys = self.possible_keys(operation, case).into_iter().filter(|spot| self.is_made_up(case, spot));
            let identity = identity_in(&self.model.operations[operation].nouns, creation).map(|found| found.value);
            // A thing that the run had already may have a deletion on its way.
            let was_known = identity.as_ref().is_some_and(|id| self.things.with_id([operation], id).is_some());
            self.records[operation].is_disturbed.set(was_known);
            let names = keys.map(|spot| spot.value).chain(&identity).map(|name| text_of(name).into_owned()).collect();
            self.records[operation].awaited_names = names;
            let mut twin = case.clone();
            twin.strategy = PROBE.into();
            twin.series = None;
            self.probes.push_back(twin);
        }
        self.claim_if_new(operation, creation)
    }

    fn claim_if_new(&mut self, operation: usize, creation: &Arc<Interaction>) -> bool {
        let model = self.model.clone();
        let about = &model.operations[operation];
        let case = &creation.case;
        let identity = identity_in(&about.nouns, creation).map(|found| found.value);
        let is_under_own = self.is_own_path(&about.chain, &path_values(case));
        if let Some(identity) = &identity {
            let is_known = about.chain.is_empty() && self.things.with_id([operation], identity).is_some();
            // Numbers may start again beneath each parent.
            let may_be_old = !is_under_own || identity.is_string();
            if is_known && !self.records[operation].is_proven {
                return true;
            } else if !is_known
                && may_be_old
                && self.sightings.was_outside_before(&about.nouns, identity, creation.sent_at)
            {
                return false;
            }
        }
        let record = &self.records[operation];
        let keys = self.possible_keys(operation, case);
        let is_harmless = |spot: &Spot<'_>| match self.meaning(operation, &spot.place) {
            _ if record.proven_places.contains(&spot.place) || self.is_made_up(case, spot) => true,
            Meaning::Reference(makers) | Meaning::OwnId(makers) => self.is_own_id(&makers, spot.value),
            _ => false,
        };
        // An earlier thing would come back with its own name, not with the one that was just made up.
        let subject = creation.json().map(unwrapped).and_then(Value::as_object);
        let is_echoed = |spot: &Spot<'_>| match subject {
            Some(members) if identity.is_some() && members.len() > 1 => members.values().any(|one| one == spot.value),
            _ => self.meaning(operation, &spot.place) == Meaning::Key,
        };
        let bears_our_mark = keys.iter().any(|spot| self.is_made_up(case, spot) && is_echoed(spot));
        if keys.iter().all(is_harmless) && (record.is_proven || bears_our_mark) {
            self.claim(operation, creation);
            return true;
        }
        let record = &mut self.records[operation];
        if record.pending.len() < MOST_PENDING && record.awaited.is_some() {
            record.pending.push(creation.clone());
        } else {
            self.unmatched += u64::from(creation.status() == Some(201) && !record.reuses);
        }
        false
    }

    fn claim(&mut self, operation: usize, creation: &Arc<Interaction>) {
        let model = self.model.clone();
        let mut thing = Thing::new(operation, creation);
        thing.identity = identity_in(&model.operations[operation].nouns, creation).map(|found| found.value);
        if let Some(id) = thing.identity.as_ref().and_then(Value::as_str).filter(|id| id.len() >= DISTINCTIVE_ID) {
            self.fresh.insert(hash(id.to_lowercase()), ());
        }
        for (kind, maker) in model.made_by(operation) {
            let Some(located) = model.address_in(kind, creation) else { continue };
            let is_sure =
                located.last().is_some_and(|last| last.is_sure || Some(&last.value) == thing.identity.as_ref());
            let path: Vec<Value> = located.into_iter().map(|part| part.value).collect();
            let is_ours_anyway = path.last().is_some_and(|last| {
                let mut sent = leaves(self, operation, &creation.case).into_iter();
                self.is_fresh(last) || sent.any(|spot| spot.value == last && self.is_made_up(&creation.case, &spot))
            });
            if is_ours_anyway || (is_sure && self.is_tied(maker, kind, &path, creation)) {
                thing.addresses.push(Address { kind, key: key(model.chain(kind), &path), path });
            }
        }
        self.keep(thing, creation);
    }

    fn keep(&mut self, thing: Thing, creation: &Interaction) {
        let can_be_deleted = thing.addresses.iter().any(|address| self.model.item(address.kind, "DELETE").is_some());
        let is_kept = self.things.add(creation.id, thing, !self.cleans_up);
        self.deletable += usize::from(can_be_deleted && is_kept);
        self.unmatched += u64::from(!(can_be_deleted && is_kept) && creation.status() == Some(201));
    }

    /// Whether what a maker makes is of a kind. If only their nouns agree, a read has to show it.
    fn is_tied(&mut self, maker: Maker, kind: usize, path: &[Value], creation: &Arc<Interaction>) -> bool {
        if maker.is_direct || self.tied.contains(&(maker.operation, kind)) {
            return true;
        }
        if self.model.item(kind, "GET").is_none() {
            let is_listed_apart = self.model.allowed().any(|list| self.model.operations[list].members.contains(&kind));
            return !is_listed_apart && self.model.operations[maker.operation].members.is_empty();
        }
        let tries = &mut self.records[maker.operation].reads_to_tie;
        if *tries < 8 && !self.tying.contains_key(&kind) {
            *tries += 1;
            self.tying.insert(kind, (maker.operation, creation.clone()));
            self.ask_to_read(kind, path);
        }
        false
    }

    fn hear_put(&mut self, operation: usize, path: Vec<Value>, put: &Interaction) {
        let model = self.model.clone();
        let about = &model.operations[operation];
        let (Some(&kind), Some(name)) = (about.chain.last(), path.last()) else { return };
        let address = key(&about.chain, &path);
        let was_free = self.free_addresses(kind).any(|free| key(&about.chain, free) == address);
        if let Some(free) = self.free.get_mut(&kind) {
            free.retain(|(free, _)| key(&about.chain, free) != address);
        }
        let is_random = put.case.origins.get(&model.api.operations[operation].parameters[path.len() - 1].place);
        let is_random =
            is_random.is_some_and(|origin| &*origin.source == "random") && text_of(name).len() >= DISTINCTIVE_TEXT;
        let record = &mut self.records[operation];
        record.tells_new_from_old |= put.status() != Some(201);
        let is_said_to_be_new = put.status() == Some(201)
            && (record.tells_new_from_old || is_random)
            && !self.sightings.was_outside_before(&about.nouns, name, put.sent_at);
        if self.things.made_in(&address).is_none() && (was_free || self.is_fresh(name) || is_said_to_be_new) {
            let mut thing = Thing::new(operation, put);
            thing.identity = Some(name.clone());
            thing.addresses.push(Address { kind, key: address, path });
            self.keep(thing, put);
        }
    }

    fn hear_deletion(&mut self, operation: usize, path: &[Value], deletion: &Interaction) {
        let model = self.model.clone();
        let about = &model.operations[operation];
        let before = self.things.all.len();
        if model.api.operations[operation].template.ends_in_gap() {
            let address = key(&about.chain, path);
            let made_in = self.things.made_in(&address);
            let thing = made_in.and_then(|made_in| self.things.all.get(&made_in));
            let is_its_maker = thing.is_some_and(|thing| thing.credentials == deletion.case.credentials);
            let was_swept = |(kind, _): &(usize, String)| self.swept_in.get(kind).copied() > made_in;
            let is_gone = match deletion.status() {
                Some(200..=299) => true,
                Some(404 | 410) => is_its_maker && deletion.case.change.is_none(),
                // Some APIs answer 403 for whatever isn't there.
                Some(403) => is_its_maker && address.iter().any(was_swept),
                _ => false,
            };
            if let Some(name) = path.last().filter(|_| is_gone) {
                self.things.delete(&address, self.now);
                self.sightings.forget(&about.nouns, name);
            }
        } else if deletion.accepted() {
            self.swept_in.extend(about.members.iter().map(|kind| (*kind, deletion.id)));
            for spot in leaves(self, operation, &deletion.case) {
                if let Meaning::OwnId(makers) = self.meaning(operation, &spot.place)
                    && let Some(made_in) = self.things.with_id(makers, spot.value)
                {
                    self.things.delete_made_in(made_in, self.now);
                }
            }
        }
        self.deletable = self.deletable.saturating_sub(before - self.things.all.len());
    }
}
