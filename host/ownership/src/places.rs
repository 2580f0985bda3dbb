//! Whether the ids and names in a write's query, headers and body keep to what the run made.

use restest_model::{Effect, Meaning, RULE, Role, is_id_name};
use restest_plugin_api::{Case, Location, Value};
use restest_text::words;
use restest_wire::place::{Spot, after, spots};
use restest_wire::text_of;

use crate::objection::{Need, Objection};
use crate::ownership::{Ownership, path_values};

const LONGEST_NAME: usize = 200;
/// After this many refusals, a required text that is no key may be a value that the API knows.
const TRIES_WITH_FRESH_TEXT: u32 = 2;

/// Whether no server would take a value for the name or id of a real thing. Many read `1.5` and `"1x"` as 1.
fn names_nothing(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let is_odd = |c: char| !c.is_alphanumeric() && !" _-.@/:+".contains(c);
            let starts_as_number = text.trim_start().starts_with(|c: char| c.is_ascii_digit());
            text.trim().is_empty() || (!starts_as_number && (text.len() > LONGEST_NAME || text.contains(is_odd)))
        }
        Value::Number(number) => number.as_f64().is_none_or(|number| !(0.0..1e30).contains(&number)),
        other => other.is_null(),
    }
}

fn last_name(place: &str) -> &str {
    place.rsplit('.').next().unwrap_or_default().trim_end_matches("[]")
}

/// A case's values outside its path, less the lists and objects that hold others.
pub(crate) fn leaves<'a>(ownership: &Ownership, operation: usize, case: &'a Case) -> Vec<Spot<'a>> {
    let mut all = spots(&ownership.model.api.operations[operation], case);
    all.retain(|spot| spot.root.location != Location::Path && !spot.value.is_object() && !spot.value.is_array());
    all
}

impl Ownership {
    pub(crate) fn objection_to_read(&self, operation: usize, case: &Case) -> Option<Objection> {
        if case.parameters.iter().all(|p| !p.name.ends_with("ethod") && !p.name.ends_with("verride")) {
            return None;
        }
        let leaves = leaves(self, operation, case);
        let spot = leaves.iter().find(|spot| self.meaning(operation, &spot.place) == Meaning::Method)?;
        Some(Objection::at(spot, "it may be taken for another method", Need::Absence))
    }

    pub(crate) fn is_own_id(&self, makers: &[usize], value: &Value) -> bool {
        self.is_fresh(value) || self.things.with_id(makers.iter().copied(), value).is_some()
    }

    /// A name such as `sourceId` doesn't say what it refers to, but a user's rule that takes it from a creation does.
    fn is_own_by_rule(&self, case: &Case, spot: &Spot<'_>) -> bool {
        let made_in = case
            .origins
            .get(&spot.place)
            .filter(|origin| &*origin.source == RULE)
            .and_then(|origin| origin.interaction);
        let identity = made_in.and_then(|made_in| self.things.all.get(&made_in)?.identity.as_ref());
        identity.is_some_and(|identity| text_of(identity) == text_of(spot.value))
    }

    /// Whether a creation is said, or has been seen, to answer with what is there.
    pub(crate) fn may_reuse(&self, operation: usize) -> bool {
        let record = &self.records[operation];
        !record.is_proven && (record.reuses || self.model.effects[operation] == Effect::Creates { may_overwrite: true })
    }

    pub(crate) fn objection_to_places(&self, operation: usize, case: &Case, is_inside: bool) -> Option<Objection> {
        let leaves = leaves(self, operation, case);
        let effect = self.model.effects[operation];
        let must_select = !is_inside && matches!(effect, Effect::Updates | Effect::Acts);
        if must_select && let Some(objection) = self.objection_to_selection(operation, case, &leaves) {
            return Some(objection);
        }
        for spot in &leaves {
            let objection = match self.meaning(operation, &spot.place) {
                Meaning::Method => Some(Objection::at(spot, "it may be taken for another method", Need::Absence)),
                Meaning::Widening if effect == Effect::Acts || must_select => {
                    let off = Value::Bool(false);
                    (*spot.value != off).then(|| Objection::at(spot, "it may apply to everything", Need::Exactly(off)))
                }
                Meaning::Reference(_) if self.is_own_by_rule(case, spot) => None,
                Meaning::OwnId(makers) => self.objection_to_id(operation, case, spot, makers),
                Meaning::Reference(makers) => self.objection_to_reference(operation, &leaves, spot, makers),
                Meaning::Key => self.objection_to_key(operation, case, spot),
                _ => self.objection_to_stand_in_key(operation, case, spot),
            };
            if objection.is_some() {
                return objection;
            }
        }
        let is_anchored = |spot: &Spot<'_>| match self.meaning(operation, &spot.place) {
            Meaning::Reference(makers) | Meaning::OwnId(makers) => self.is_own_id(&makers, spot.value),
            _ => self.is_fresh(spot.value),
        };
        // With no key at all, a collection's POST has nothing to find an earlier thing by.
        let has_items = !self.model.operations[operation].members.is_empty();
        if self.may_reuse(operation) && !is_inside && !has_items && !leaves.iter().any(is_anchored) {
            return Some(Objection::whole("it may overwrite what is there, and holds nothing new", Need::Consent));
        }
        None
    }

    /// A write to a collection must list what it is about, in a way that the server can't miss.
    fn objection_to_selection(&self, operation: usize, case: &Case, leaves: &[Spot<'_>]) -> Option<Objection> {
        let facts = self.facts(operation);
        let reason = "it doesn't name only things that the run made";
        if case.body.as_ref().is_some_and(|body| body.raw.is_some() || body.labelled.is_some()) {
            return Some(Objection::whole(reason, Need::Consent));
        }
        let is_declared = |spot: &Spot<'_>| {
            let declared = &self.model.api.operations[operation];
            spot.root.location == Location::Body || declared.parameter(spot.root.location, &spot.root.name).is_some()
        };
        let selects = |spot: &Spot<'_>| facts.selectors.contains(&spot.place) && is_declared(spot);
        let makers = |place: &str| match self.meaning(operation, place) {
            Meaning::OwnId(makers) => makers,
            _ => vec![],
        };
        if let Some(spot) =
            leaves.iter().find(|spot| selects(spot) && !self.is_own_id(&makers(&spot.place), spot.value))
        {
            return Some(Objection::at(spot, reason, Need::MadeBy(makers(&spot.place))));
        }
        if !leaves.iter().any(selects) {
            let place = facts.selectors.first()?;
            return Some(Objection::whole(reason, Need::Selector(place.clone(), makers(place))));
        }
        if self.model.operations[operation].role != Role::Delete {
            return None;
        }
        // A filter beside the ids may add to them.
        let required = self.model.scalar_places(operation);
        let is_extra = |spot: &&Spot<'_>| !selects(spot) && !required.contains(&(spot.place.clone(), true));
        leaves.iter().find(is_extra).map(|spot| Objection::at(spot, reason, Need::Absence))
    }

    fn objection_to_id(&self, operation: usize, case: &Case, spot: &Spot<'_>, makers: Vec<usize>) -> Option<Objection> {
        let reason = "it has the id of something that the run didn't make";
        let subject = path_values(case).pop().filter(|_| self.model.api.operations[operation].template.ends_in_gap());
        if spot.value.is_null()
            || self.is_own_id(&makers, spot.value)
            || subject.as_ref().is_some_and(|subject| text_of(subject) == text_of(spot.value))
        {
            return None;
        }
        let need = match (self.model.effects[operation], subject) {
            (Effect::Creates { .. }, _) if self.records[operation].proven_places.contains(&spot.place) => return None,
            (Effect::Creates { .. }, _) => Need::Fresh,
            (_, Some(subject)) if !spot.place.contains("[]") => Need::Exactly(subject),
            _ => Need::MadeBy(makers),
        };
        Some(Objection::at(spot, reason, need))
    }

    fn objection_to_reference(
        &self,
        operation: usize,
        leaves: &[Spot<'_>],
        spot: &Spot<'_>,
        makers: Vec<usize>,
    ) -> Option<Objection> {
        if spot.value.is_null() || self.is_own_id(&makers, spot.value) {
            return None;
        }
        let name = last_name(&spot.place);
        // Some frameworks save a nested object along with its holder: `author: {id, name}` renames the author.
        let holder = spot.pointer.rsplit_once('/').map(|(holder, _)| format!("{holder}/"));
        let is_beside = |other: &Spot<'_>| {
            other.pointer != spot.pointer && holder.as_ref().is_some_and(|holder| other.pointer.starts_with(holder))
        };
        let is_written_to = is_id_name(name) && words(name).len() == 1 && leaves.iter().any(is_beside);
        let may_change_it = match self.model.effects[operation] {
            Effect::Acts => true,
            Effect::Creates { .. } => is_written_to || self.may_reuse(operation),
            // A list of children takes them from the parents that they had.
            Effect::Updates | Effect::Puts => is_written_to || (spot.place.ends_with("[]") && !makers.is_empty()),
            Effect::Reads | Effect::Computes => false,
        };
        // Referring to a thing can change it unseen, so the run refers to others' things only if it has to.
        let is_an_id = is_id_name(name) || spot.value.is_number();
        let has_a_choice = is_an_id && self.can_make(&makers) && !self.records[operation].is_stuck();
        let objects = may_change_it || (has_a_choice && !names_nothing(spot.value));
        objects.then(|| Objection::at(spot, "it refers to something that the run didn't make", Need::MadeBy(makers)))
    }

    fn objection_to_key(&self, operation: usize, case: &Case, spot: &Spot<'_>) -> Option<Objection> {
        if self.is_fresh(spot.value) || names_nothing(spot.value) {
            return None;
        }
        let model = &self.model;
        let about = &model.operations[operation];
        if !matches!(model.effects[operation], Effect::Creates { .. }) {
            // The server may save the thing under the name in the body, over another of that name.
            let gap = model.gap(*about.chain.last()?);
            let subject = path_values(case).pop().filter(|_| model.api.operations[operation].template.ends_in_gap())?;
            let renames = words(&gap.name).last() == words(last_name(&spot.place)).last();
            return (renames && text_of(&subject) != text_of(spot.value)).then(|| {
                Objection::at(spot, "it gives the thing a name that another may have", Need::Exactly(subject))
            });
        }
        let record = &self.records[operation];
        let is_trusted = !self.may_reuse(operation) && (model.promises_new(operation) || !about.members.is_empty());
        let has_no_choice = record.narrow_places.contains(&spot.place) || record.is_stuck() || is_users(case, spot);
        let may_risk = is_trusted && has_no_choice && !self.sightings.is_outside(&about.nouns, spot.value);
        if record.proven_places.contains(&spot.place) || may_risk {
            return None;
        }
        Some(Objection::at(spot, "it may overwrite a thing of that name", Need::Fresh))
    }

    fn objection_to_stand_in_key(&self, operation: usize, case: &Case, spot: &Spot<'_>) -> Option<Objection> {
        let record = &self.records[operation];
        // A number isn't taken for a key, however it is spelt.
        let is_respelt = case.change.as_ref().is_some_and(|change| change.harmless && change.place == spot.place);
        let is_text = spot.value.as_str().is_some_and(|text| !is_respelt || text.parse::<f64>().is_err());
        if record.is_proven || !is_text || !self.facts(operation).stand_in_keys.contains(&spot.place) {
            return None;
        }
        let needs_real_text = record.refusals >= TRIES_WITH_FRESH_TEXT || is_users(case, spot);
        let is_fine = self.is_fresh(spot.value)
            || names_nothing(spot.value)
            || record.narrow_places.contains(&spot.place)
            || (needs_real_text && !self.may_reuse(operation));
        (!is_fine).then(|| Objection::at(spot, "it may overwrite a thing with that value", Need::Fresh))
    }
}

/// Whether a value is from one of the user's dictionaries.
fn is_users(case: &Case, spot: &Spot<'_>) -> bool {
    let mut origins = case.origins.iter().filter(|(place, _)| after(&spot.place, place).is_some());
    origins.any(|(_, origin)| origin.source.starts_with("dictionary:"))
}
