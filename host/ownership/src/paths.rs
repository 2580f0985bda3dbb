//! Whether a write's path keeps to what the run made.

use restest_model::{Effect, is_id_name};
use restest_plugin_api::Value;

use crate::ownership::Ownership;
use crate::things::key;

/// A maker that has been refused this often may never work.
const TRIES_TO_MAKE: u32 = 3;

impl Ownership {
    /// Whether the run has one of these makers' things, or can expect to have one soon.
    pub(crate) fn can_make(&self, makers: &[usize]) -> bool {
        makers.iter().any(|&maker| {
            let record = &self.records[maker];
            let is_untried = !record.was_accepted && record.refusals < TRIES_TO_MAKE;
            let can_be_sent = self.left_out(maker).is_none() && record.narrow_places.is_empty();
            self.things.of_maker(maker).next().is_some() || record.awaited.is_some() || (is_untried && can_be_sent)
        })
    }

    /// Adding beneath a thing can change it unseen, so the run adds beneath others' things only if it has to.
    fn may_add_beneath_others(&self, operation: usize, parents: &[usize]) -> bool {
        let makers: Vec<usize> =
            parents.iter().flat_map(|kind| self.model.makers(*kind)).map(|maker| maker.operation).collect();
        self.model.is_clear_creation(operation) && (!self.can_make(&makers) || self.records[operation].is_stuck())
    }

    /// Beneath a thing of the run's, a name means something of that thing. An id may not: many servers look a child
    /// up by its id alone.
    fn is_part_of_own(&self, kind: usize, value: &Value) -> bool {
        let nouns = &self.model.kinds[kind].nouns;
        let makers = self.model.makers(kind).iter().map(|maker| maker.operation);
        let is_plain = |text: &str| {
            text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
        };
        let is_a_name = !is_id_name(&self.model.gap(kind).name) && value.as_str().is_some_and(is_plain);
        let is_listed = self.model.api.schemas[self.model.gap(kind).schema].choices.is_some();
        let came_with_it = self.model.makers(kind).is_empty() || is_a_name;
        is_listed
            || self.things.with_id(makers, value).is_some()
            || (came_with_it && self.sightings.is_only_inside(nouns, value))
    }

    /// Whether a path is in or beneath a thing of the run's. If not, and there is no objection, then the request adds
    /// something, or its other places must say what it is about. An error is the position of a gap that is not the run's.
    pub(crate) fn is_inside_own(&self, operation: usize, path: &[Value]) -> Result<bool, usize> {
        let model = &self.model;
        let chain = &model.operations[operation].chain;
        if path.len() != chain.len() {
            return Err(0);
        }
        let effect = model.effects[operation];
        let address = key(chain, path);
        let mut is_inside = false;
        for (position, (&kind, value)) in chain.iter().zip(path).enumerate() {
            let is_made = self.things.has(&address[..=position], self.now);
            let is_fresh = self.is_fresh(value);
            let puts_here = effect == Effect::Puts && position + 1 == chain.len();
            let is_free = puts_here && self.free_addresses(kind).any(|free| key(chain, free) == address);
            let parents = &chain[..position];
            if is_inside {
                let only_adds = matches!(effect, Effect::Creates { .. }) && model.makers(kind).is_empty();
                if !(is_made || is_fresh || is_free || only_adds || self.is_part_of_own(kind, value)) {
                    return Err(position);
                }
            } else if is_made {
                is_inside = true;
            } else if is_fresh || is_free {
                // `PUT /notes/{id}/owner/{name}` changes the note, whoever has the name.
                let has_no_parent = parents.iter().all(|parent| model.kinds[*parent].is_namespace);
                is_inside = has_no_parent || (puts_here && self.may_add_beneath_others(operation, parents));
            }
        }
        let may_go_on = match effect {
            _ if is_inside || chain.is_empty() => true,
            Effect::Creates { .. } => self.may_add_beneath_others(operation, chain),
            _ => !self.facts(operation).selectors.is_empty(),
        };
        if may_go_on { Ok(is_inside) } else { Err(chain.len() - 1) }
    }
}
