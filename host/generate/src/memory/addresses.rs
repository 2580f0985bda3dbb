//! Fills paths from memory, and corrects memory by what the API says to them.

use restest_document::Operation;
use restest_plugin_api::{Case, Interaction, Question, Random, Suggestion, Value};
use restest_wire::text_of;

use super::Memory;
use super::records::Record;
use super::things::{Address, Thing, identifier_keys};
use restest_model::Role;
use restest_ownership::{Recent, hash};

const GUESSES: usize = 4;
const STUCK: u64 = 8;
const MOST_MISSES: u8 = 3;

/// An address, the interaction that it came from and, for a guess, how it was made.
struct Drawn {
    address: Address,
    interaction: u64,
    way: Option<u64>,
}

impl Memory {
    /// A value for one gap, with values for the later gaps that go with it.
    pub fn address(
        &mut self,
        operation: usize,
        question: &Question<'_>,
        random: &mut dyn Random,
    ) -> Option<Suggestion> {
        let about = &self.model.operations[operation];
        let start = Address::of(&about.chain, question.chosen);
        let (position, count) = (start.parts.len(), about.chain.len());
        // Where the client names what it creates, a new name is as likely to work as an old one. PUT may do either.
        let may_create = self.api.operations[operation].template.ends_in_gap()
            && matches!(self.api.operations[operation].method.as_str(), "PUT" | "POST");
        if may_create && position + 1 == count && random.chance(if about.names_its_subject { 0.4 } else { 0.15 }) {
            return None;
        }
        let drawn = (position + 1..=count).rev().find_map(|length| self.draw(operation, length, &start, random))?;
        if let Some(way) = drawn.way {
            self.things.guesses.insert(drawn.address.key(), way);
        }
        // Under a parent, a number says too little about which thing is meant.
        let nouns = |kind: usize| if drawn.address.parts.len() == 1 { &self.model.kinds[kind].nouns[..] } else { &[] };
        let maker = drawn.address.parts.last().and_then(|last| self.maker_of(nouns(last.kind), &last.value));
        let seen_in = maker.unwrap_or(drawn.interaction);
        let parameters = &self.api.operations[operation].parameters;
        let mut values = drawn
            .address
            .parts
            .into_iter()
            .zip(parameters)
            .map(|(part, p)| (p.place.clone(), self.api.schemas[p.schema].types.coerce(part.value)));
        let (_, value) = values.nth(position)?;
        let row = values.take((count - position - 1).saturating_sub(usize::from(may_create))).collect();
        Some(Suggestion::new(value).with_row(row).seen_in(seen_in))
    }

    fn draw(&self, operation: usize, length: usize, start: &Address, random: &mut dyn Random) -> Option<Drawn> {
        let kind = self.model.operations[operation].chain[length - 1];
        // New things must get their first try, or the known ones would be all there ever is.
        let curiosity =
            if self.things.of(kind).len() < 4 || !self.experience.is_reached(operation) { 0.35 } else { 0.2 };
        let is_removal = self.model.operations[operation].removes.contains(&kind);
        match random.chance(if is_removal { 0.6 } else { curiosity }) {
            true => self.guess(operation, length, start, random).or_else(|| self.known(operation, kind, start, random)),
            false => {
                self.known(operation, kind, start, random).or_else(|| self.guess(operation, length, start, random))
            }
        }
    }

    fn known(&self, operation: usize, kind: usize, start: &Address, random: &mut dyn Random) -> Option<Drawn> {
        let about = &self.model.operations[operation];
        let things = self.things.of(kind);
        let (is_reached, kept) = (self.experience.is_reached(operation), self.kept(kind));
        let ownership = self.ownership.borrow();
        let is_guarded = ownership.guards(operation) && !self.api.operations[operation].is_safe();
        let weight = |thing: &Thing| {
            if is_guarded
                && thing.address.starts_with(start)
                && !ownership.may_write_at(operation, &thing.address.values())
            {
                return 0.0;
            }
            let merit = f64::from(thing.merit() + 1);
            let merit = if !is_reached && thing.refused_by.has(operation) && about.role != Role::Delete {
                merit.sqrt() / 8.0
            } else {
                merit
            };
            let liking = match about.role {
                _ if !thing.address.starts_with(start) => return 0.0,
                Role::Delete if about.removes.contains(&kind) => {
                    f64::from(u8::from(kept != Some(thing.address.key()) && self.is_own(&thing.address)))
                        / merit.powi(2)
                }
                Role::Delete
                    if !about.removes.is_empty()
                        && about.removes.iter().any(|k| self.model.kinds[*k].dependants > 3) =>
                {
                    1.0 / merit
                }
                Role::List | Role::Read => merit,
                _ => merit * if self.is_own(&thing.address) { 1.0 } else { 0.15 },
            };
            liking * if thing.has_worked_with(operation) { 2.0 } else { 1.0 } / f64::from(1 + 4 * thing.misses)
        };
        let weights: Vec<f64> = things.iter().map(weight).collect();
        let thing = &things[random.weighted(weights.iter().copied())?];
        Some(Drawn { address: thing.address.clone(), interaction: thing.interaction, way: None })
    }

    /// An address made from a record, going by how often each way of making one has worked.
    fn guess(&self, operation: usize, length: usize, start: &Address, random: &mut dyn Random) -> Option<Drawn> {
        let guesses: Vec<Drawn> =
            (0..GUESSES).filter_map(|_| self.one_guess(operation, length, start, random)).collect();
        let position = random.weighted(guesses.iter().map(|guess| guess.way.map_or(1.0, |way| self.promise(way))))?;
        guesses.into_iter().nth(position)
    }

    fn promise(&self, way: u64) -> f64 {
        let (tries, successes) = self.things.ways.get(&way).copied().unwrap_or_default();
        ((successes + 0.5) / (tries + 1.0)).powi(2)
    }

    fn one_guess(&self, operation: usize, length: usize, start: &Address, random: &mut dyn Random) -> Option<Drawn> {
        let (declared, chain) = (&self.api.operations[operation], &self.model.operations[operation].chain);
        let (position, kind) = (length - 1, &self.model.kinds[chain[length - 1]]);
        let favour = |record: &Record| {
            let shared = record
                .scope
                .parts
                .iter()
                .zip(&chain[..position])
                .take_while(|(part, kind)| part.kind == **kind)
                .count();
            let alive = !self.things.is_gone(&record.scope.parts, record.interaction);
            f64::from(u8::from(alive)) * record.scope.affinity(start) * if shared == position { 3.0 } else { 1.0 }
        };
        let (lead, record) = self.records.draw(&kind.leads, favour, random)?;
        // One operation may take a thing's name where all the others take its id.
        let is_odd_one_out =
            !self.experience.is_reached(operation) && self.experience.fruitless_tries(operation) > STUCK;
        let way = |field: &str| hash((chain[position], &lead.pool, field, is_odd_one_out.then_some(operation)));
        let (field, value) =
            record.field(lead, |name, value| self.fit(declared, position, value) * self.promise(way(name)), random)?;

        let mut address = start.clone();
        let inherited: Vec<_> =
            (0..position).map(|earlier| self.parent_value(operation, earlier, record, random)).collect();
        if let Some(missing) =
            inherited.iter().rposition(Option::is_none).filter(|missing| *missing >= start.parts.len())
        {
            address = self
                .known(operation, chain[missing], start, random)
                .or_else(|| self.one_guess(operation, missing + 1, start, random))?
                .address;
        }
        for (kind, value) in chain.iter().zip(inherited).skip(address.parts.len()) {
            address.push(*kind, value?);
        }
        address.push(chain[position], value.clone());
        let is_removal = self.model.operations[operation].removes.contains(&chain[position]);
        let usable = !self.things.is_gone(&address.parts, record.interaction)
            && !self.is_shunned(&address)
            && (!is_removal || self.may_delete(&address));
        usable.then(|| Drawn { address, interaction: record.interaction, way: Some(way(field)) })
    }

    /// Whether a value can fill a gap; a number for a gap of text is less likely to be right.
    fn fit(&self, operation: &Operation, position: usize, value: &Value) -> f64 {
        let parameter = &operation.parameters[position];
        let schemas = &self.api.schemas;
        match schemas[parameter.schema].types.coerce(value.clone()) {
            coerced if !schemas.accepts(parameter.schema, &coerced) || value.is_boolean() => 0.0,
            coerced if coerced == *value || parameter.name.to_ascii_lowercase().ends_with("id") => 1.0,
            _ => 0.03,
        }
    }

    /// What a record says about an earlier gap: by where it was found, or by a field named like the gap.
    fn parent_value(
        &self,
        operation: usize,
        position: usize,
        record: &Record,
        random: &mut dyn Random,
    ) -> Option<Value> {
        let wanted = self.model.operations[operation].chain[position];
        if let Some(part) = record.scope.parts.get(position).filter(|part| part.kind == wanted) {
            return Some(part.value.clone());
        }
        let kind = &self.model.kinds[wanted];
        let is_named = |name: &String| {
            let after_noun = |noun: &String| {
                name.strip_prefix(noun.as_str()).is_some_and(|rest| kind.names.iter().any(|own| own == rest))
            };
            (kind.names.contains(name) && !restest_model::is_identifier(name)) || kind.nouns.iter().any(after_noun)
        };
        let weights = record.fields.iter().map(|(name, value)| {
            if is_named(name) { self.fit(&self.api.operations[operation], position, value) } else { 0.0 }
        });
        let alike = |part: &&super::things::Part| {
            self.model.kinds[part.kind].nouns.iter().any(|noun| kind.nouns.contains(noun))
        };
        let weights: Vec<f64> = weights.collect();
        match random.weighted(weights.iter().copied()) {
            Some(field) => Some(record.fields[field].1.clone()),
            None => record.scope.parts.iter().find(alike).map(|part| part.value.clone()),
        }
    }

    fn has_any<T>(&self, set: &Recent<T>, address: &Address) -> bool {
        address.parts.iter().any(|part| {
            identifier_keys(&self.model.kinds[part.kind].nouns, &part.value).any(|key| set.get(key).is_some())
        })
    }

    /// Whether the run made the thing, or a parent of it.
    fn is_own(&self, address: &Address) -> bool {
        self.things.own.get(address.key()).is_some() || self.has_any(&self.things.own, address)
    }

    pub(super) fn is_shunned(&self, address: &Address) -> bool {
        self.has_any(&self.things.shunned, address)
    }

    /// The run prefers to delete what it made, and keeps the best of each kind that others hang from.
    fn may_delete(&self, address: &Address) -> bool {
        address.parts.last().is_none_or(|last| self.kept(last.kind) != Some(last.key) && self.is_own(address))
    }

    fn kept(&self, kind: usize) -> Option<u64> {
        let things = self.things.of(kind).iter().rev().filter(|_| self.model.kinds[kind].dependants > 4);
        things.max_by_key(|thing| thing.merit()).map(|best| best.address.key())
    }

    /// Whether what an accepted request was about has been deleted since.
    pub fn has_lost_its_subject(&self, operation: usize, accepted: &Interaction) -> bool {
        let address = Address::of(&self.model.operations[operation].chain, &accepted.case.parameters);
        self.things.is_gone(&address.parts, accepted.id)
    }

    /// Why a case must not be sent, if it must not. A series may delete its own subject.
    pub fn objection(&self, operation: usize, case: &Case, is_in_series: bool) -> Option<&'static str> {
        if self.guard.could_lock_out(operation, &self.api.operations[operation], case) {
            return Some("it could lock the run's own user out; to call it, --set schedule.protectIdentity=false");
        }
        let reason = "every address that was drawn names something that the run must not delete";
        (!is_in_series && self.spares(operation, case)).then_some(reason)
    }

    /// Whether a reply has already shown a thing of this kind that goes by this identifier.
    fn has_seen(&self, kind: usize, identifier: &Value) -> bool {
        self.records.called(&self.model.kinds[kind].nouns, &text_of(identifier)).next().is_some()
    }

    /// Whether a case would delete something that the run knows and should keep. The user's own values may.
    fn spares(&self, operation: usize, case: &Case) -> bool {
        let about = &self.model.operations[operation];
        let Some(kind) = about.chain.last().filter(|kind| about.removes.contains(kind)) else { return false };
        let parameter = &self.api.operations[operation].parameters[about.chain.len() - 1];
        if case.origins.get(&parameter.place).is_some_and(|origin| origin.source.contains(':')) {
            return false;
        }
        let address = Address::of(&about.chain, &case.parameters);
        let Some(last) = address.parts.last() else { return false };
        let is_known = self.things.of(*kind).iter().any(|thing| thing.address.key() == last.key)
            || self.has_seen(*kind, &last.value);
        self.is_shunned(&address) || (is_known && !self.may_delete(&address))
    }

    /// Scores the guess behind an address, and doubts a known thing that is no longer found.
    pub(super) fn judge_address(&mut self, operation: usize, interaction: &Interaction, was_reached: bool) {
        let address = Address::of(&self.model.operations[operation].chain, &interaction.case.parameters);
        let (accepted, missing) = (interaction.accepted(), matches!(interaction.status(), Some(403 | 404 | 410)));
        // A redirect says that the thing, or a parent, has been renamed. A locked one is of little use for writing.
        if let Some(last) =
            address.parts.last().filter(|_| was_reached && matches!(interaction.status(), Some(301 | 307 | 308)))
        {
            return self.forget(last.kind, &address, interaction.id);
        }
        if interaction.status() == Some(423) {
            address.parts.iter().skip(1).for_each(|part| self.things.find(part).into_iter().for_each(Thing::discredit));
        }
        for part in &address.parts {
            if let Some(thing) = self.things.find(part).filter(|_| !accepted && !was_reached) {
                thing.refused_by.add(operation);
            }
            if let Some(way) = self.things.guesses.remove(part.key).filter(|_| accepted || missing) {
                let (tries, successes) = self.things.ways.entry(way).or_default();
                // An operation that has never worked may be refusing for another reason.
                *tries += if accepted || was_reached { 1.0 } else { 0.25 };
                *successes += f64::from(u8::from(accepted));
            }
        }
        let Some(last) = address.parts.last().filter(|_| missing && was_reached) else { return };
        let declared = &self.api.operations[operation];
        let is_plain_read = declared.is_safe() && declared.template.ends_in_gap();
        let now = self.now;
        let Some(thing) = self.things.find(last).filter(|thing| thing.due < now) else { return };
        if is_plain_read || thing.has_worked_with(operation) {
            thing.misses += if is_plain_read { 2 } else { 1 };
        }
        if thing.misses >= MOST_MISSES {
            self.forget(last.kind, &address, interaction.id);
        }
    }

    /// Any request may delete, whatever it was sent for.
    pub(super) fn note_removal(&mut self, operation: usize, interaction: &Interaction) {
        let about = &self.model.operations[operation];
        if about.role != Role::Delete || !interaction.accepted() {
            return;
        }
        let address = Address::of(&about.chain, &interaction.case.parameters);
        for kind in about.removes.clone() {
            let nouns = &self.model.kinds[kind].nouns;
            match address.parts.split_last().filter(|(last, _)| last.kind == kind) {
                Some((last, parents)) => {
                    let (text, parent) = (text_of(&last.value), address.first(parents.len()));
                    // Taking a member out of a group doesn't end the member; a thing that others hang from does end.
                    let ends = parents.is_empty() || !self.model.kinds[kind].children.is_empty();
                    let is_it = |record: &&std::rc::Rc<Record>| {
                        record.scope.starts_with(&parent) || (ends && record.scope.parts.len() <= 1)
                    };
                    self.records.called(nouns, &text).filter(is_it).for_each(|record| record.gone.set(true));
                    self.things.mark_gone(&address, interaction.id);
                }
                None => nouns
                    .iter()
                    .flat_map(|noun| self.records.pool(noun))
                    .filter(|r| r.scope.starts_with(&address))
                    .for_each(|r| r.gone.set(true)),
            }
            self.forget(kind, &address, interaction.id);
        }
    }

    fn forget(&mut self, kind: usize, address: &Address, interaction: u64) {
        let mut kinds = vec![kind];
        while let Some(kind) = kinds.pop() {
            self.things.remove_under(kind, address, interaction);
            kinds.extend(&self.model.kinds[kind].children);
        }
    }
}
