//! Fills in what a caller leaves open in a request of its own.

use std::rc::Rc;

use restest_plugin_api::{Action, Case, Intent, Interaction, Location, Origin, Random, Value};
use restest_text::{key, words};
use restest_wire::place::{Place, Root, after};

use crate::build::{Abandoned, Builder, Order, Repair};
use crate::freshen::freshen;
use crate::mutate::{NamedOperator, apply};
use crate::operators::{Survey, built_in};
use crate::parts::Extent;
use crate::sources::Recipe;

const TRIES_FOR_AN_OPTION: usize = 8;
const BREAKERS: [&str; 4] = ["wrongType", "outsideABound", "breakAnEnumeration", "breakAPattern"];

/// A handle on the generator's sources and memory, with one strategy's recipe.
#[derive(Clone)]
pub struct Filler {
    pub(crate) builder: Rc<Builder>,
    pub(crate) recipe: Rc<Recipe>,
}

impl Filler {
    /// `path` has values for the first gaps.
    pub fn draft(
        &self,
        operation: usize,
        extent: Extent,
        path: &[(Value, Origin)],
        random: &mut dyn Random,
    ) -> Result<Case, Abandoned> {
        self.builder.draft(Order { operation, recipe: &self.recipe, extent, path }, random)
    }

    /// A case that the operation has accepted.
    pub fn proven(&self, operation: usize) -> Option<Case> {
        let mut case = self.builder.memory.borrow().proven[operation].clone()?;
        case.strategy = self.recipe.name.clone();
        case.series = None;
        case.bindings.clear();
        case.after.clear();
        Some(case)
    }

    /// Adds the optional parameter at a position.
    pub fn add_option(&self, operation: usize, case: &mut Case, position: usize, random: &mut dyn Random) {
        let wanted = &self.builder.api.operations[operation].parameters[position];
        for _ in 0..TRIES_FOR_AN_OPTION {
            let Ok(full) = self.draft(operation, Extent::Generous, &[], random) else { continue };
            if let Some(value) = full.parameter(wanted.location, &wanted.name) {
                Root { location: wanted.location, name: wanted.name.clone() }.set(case, "", value.clone());
                case.origins.extend(
                    full.origins.get_key_value(&wanted.place).map(|(place, origin)| (place.clone(), origin.clone())),
                );
                return;
            }
        }
    }

    /// Gives each place an ordinary value, if a source has one.
    pub fn add_values(&self, operation: usize, case: &mut Case, places: &[&str], random: &mut dyn Random) {
        let (api, declared) = (&self.builder.api, &self.builder.api.operations[operation]);
        let mut open: Vec<Place> = places.iter().filter_map(|place| Place::parse(api, declared, place).ok()).collect();
        let in_path = case.parameters.iter().filter(|one| one.location == Location::Path);
        let path: Vec<_> = in_path.map(|gap| (gap.value.clone(), Origin::new("check", None))).collect();
        for _ in 0..TRIES_FOR_AN_OPTION {
            if open.is_empty() {
                return;
            }
            let Ok(full) = self.draft(operation, Extent::Full, &path, random) else { continue };
            open.retain(|place| {
                let Some(value) = place.get(&full).filter(|value| !value.is_null()) else { return true };
                place.set(case, value.clone());
                let is_inside = |known: &str| after(known, &place.to_string()).is_some();
                case.origins.retain(|known, _| !is_inside(known));
                case.origins.extend(full.origins.clone().into_iter().filter(|(known, _)| is_inside(known)));
                false
            });
        }
    }

    /// Takes a place out of a case.
    pub fn leave_out(&self, operation: usize, case: &mut Case, place: &str) {
        if let Ok(parsed) = Place::parse(&self.builder.api, &self.builder.api.operations[operation], place) {
            parsed.root.remove(case, &parsed.pointer());
            case.origins.retain(|known, _| after(known, place).is_none());
            case.bindings.retain(|binding| after(&binding.place, place).is_none());
        }
    }

    /// Takes out the optional parameters, and the optional members at the top of the body.
    pub fn strip(&self, operation: usize, case: &mut Case) {
        let (schemas, declared) = (&self.builder.api.schemas, &self.builder.api.operations[operation]);
        let parameters = declared.parameters.iter().filter(|one| !one.required);
        let mut optional: Vec<String> = parameters.map(|one| one.place.clone()).collect();
        if let Some(body) = &case.body
            && let Some(media) = declared.media(&body.media_type)
        {
            let parts = schemas.parts(media.schema, true);
            let members = body.value.as_object().into_iter().flatten().map(|(name, _)| name);
            let members = members.filter(|name| parts.iter().all(|part| !schemas[*part].required.contains(name)));
            optional.extend(members.map(|name| format!("body.{name}")));
        }
        for place in optional {
            self.leave_out(operation, case, &place);
        }
    }

    /// The case with one value in its body that breaks the document.
    pub fn broken(&self, operation: usize, case: Case, random: &mut dyn Random) -> Option<Case> {
        let declared = &self.builder.api.operations[operation];
        let mut valid = Interaction::default();
        valid.case = case;
        let mut mutants = vec![];
        let survey = Rc::new(Survey { builder: self.builder.clone() });
        for (name, operator) in built_in(&survey).filter(|(name, _)| BREAKERS.contains(name)) {
            let mut named = NamedOperator { name: name.into(), is_plugin: false, operator };
            for edit in named.operator.mutate(&valid.case, random)? {
                let is_in_body = Root::of(declared, &edit.place).is_some_and(|root| root.location == Location::Body);
                if is_in_body && !edit.harmless && edit.action != Action::Set(Value::Null) {
                    mutants.extend(apply(&self.builder, declared, &valid, &named, edit, false));
                }
            }
        }
        let mut mutant = random.pick(&mutants)?.clone();
        // No accepted request stands beside this one, so its acceptance could not be confirmed.
        mutant.intent = Intent::Unknown;
        mutant.change.as_mut()?.of = None;
        Some(mutant)
    }

    /// Gives new values to those that must be unique.
    pub fn renew(&self, operation: usize, case: &mut Case, kept: &[String], random: &mut dyn Random) {
        let declared = &self.builder.api.operations[operation];
        if !declared.is_safe() {
            let places = freshen(&self.builder.shapes, declared, case, kept, random);
            if let Some(change) = &mut case.change {
                change.freshened = places;
            }
        }
    }

    /// Leaves an update only its required and `kept` parameters, and the identifier that its path has. Returns the
    /// members of the body that hold that.
    pub fn keep_identity(&self, operation: usize, case: &mut Case, kept: &[String]) -> Vec<String> {
        let declared = &self.builder.api.operations[operation];
        let kept: Vec<Root> = kept.iter().filter_map(|place| Root::of(declared, place)).collect();
        case.parameters.retain(|p| {
            let is_kept = kept.iter().any(|root| root.location == p.location && root.name == p.name);
            is_kept || declared.parameter(p.location, &p.name).is_some_and(|p| p.required)
        });
        let Some(gap) = case.parameters.iter().rfind(|p| p.location == Location::Path).cloned() else { return vec![] };
        let parts = words(&gap.name);
        let mut members = vec![];
        for (name, value) in case.body.as_mut().and_then(|body| body.value.as_object_mut()).into_iter().flatten() {
            let is_named_alike = key(name) == parts.concat() || parts.last() == Some(&key(name));
            if is_named_alike && value.is_string() == gap.value.is_string() {
                *value = gap.value.clone();
                members.push(name.clone());
            }
        }
        members
    }

    /// A value for a place that nothing can have had before.
    pub fn marker(&self, operation: usize, place: &str, random: &mut dyn Random) -> Option<Value> {
        self.builder.fresh_value(operation, place, true, random)
    }

    /// Mends a case so that it keeps to what the run made, or says why it must not be sent.
    pub fn make_safe(
        &self,
        operation: usize,
        case: &mut Case,
        repair: Repair<'_>,
        random: &mut dyn Random,
    ) -> Result<(), &'static str> {
        self.builder.make_safe(operation, case, repair, random)?;
        self.builder.memory.borrow().objection(operation, case, true).map_or(Ok(()), Err)
    }
}
