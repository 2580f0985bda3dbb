//! The keywords that apply other schemas to the same value: alternatives, conditions, discriminators, and what is left
//! unevaluated by them.

use serde_json::Value;

use super::validate::{Outcome, Validator};
use super::{Schema, SchemaId, Types};

const MOST_PARTS: usize = 512;

impl<'a> Validator<'a> {
    pub(super) fn combinations(&mut self, id: SchemaId, schema: &'a Schema, value: &Value) -> Outcome {
        let rare = schema.rare();
        self.alternatives(id, &rare.any_of, "anyOf", value)?;
        self.alternatives(id, &rare.one_of, "oneOf", value)?;
        if let Some(forbidden) = rare.not {
            let fits = self.fits_exactly(forbidden, value, false);
            self.demand(!fits, id, "not", None)?;
        }
        let is_met = rare.condition.map(|condition| self.fits_exactly(condition, value, false));
        if let Some(branch) = is_met.and_then(|is_met| if is_met { rare.then } else { rare.otherwise }) {
            self.value(branch, value)?;
        }
        self.unevaluated(id, schema, value)
    }

    /// The child that a parent's tag names, unless the value is already being held to one of the family.
    pub(super) fn child_named(&self, id: SchemaId, value: &Value) -> Option<SchemaId> {
        let schemas = self.schemas;
        let child = schemas[id].rare().discriminator.as_ref()?.target(value)?;
        let is_of_the_family = |applied: &SchemaId| schemas.extends(*applied, id) && !schemas.extends(child, *applied);
        let is_settled = self.applying_here().iter().any(|applied| *applied == child || is_of_the_family(applied));
        (child != id && !is_settled && schemas.extends(child, id)).then_some(child)
    }

    fn alternatives(&mut self, id: SchemaId, branches: &[SchemaId], keyword: &'static str, value: &Value) -> Outcome {
        let schemas = self.schemas;
        if branches.is_empty() {
            return Ok(());
        }
        // It may stand beside the branches, or on a parent that they extend.
        let holders = [id]
            .into_iter()
            .chain(branches.iter().filter(|_| value.is_object()).flat_map(|b| schemas.parts(*b, false)));
        let discriminator = holders.into_iter().find_map(|holder| schemas[holder].rare().discriminator.as_ref());
        if let Some(named) = discriminator.and_then(|discriminator| discriminator.target(value)) {
            let is_named = |branch: &&SchemaId| **branch == named;
            let mut related = branches.iter().filter(|b| schemas.extends(**b, named) || schemas.extends(named, **b));
            let only_related = related.next().filter(|_| related.next().is_none());
            if let Some(branch) = branches.iter().find(is_named).or(only_related) {
                return self.value(*branch, value);
            }
        }
        // With a discriminator, branches that overlap are no fault.
        let most = if keyword == "oneOf" && discriminator.is_none() { 2 } else { 1 };
        let fitting = branches.iter().filter(|branch| self.fits(**branch, value)).take(most).count();
        if fitting > 1 {
            let mut is_one =
                |excuses| branches.iter().filter(|b| self.fits_exactly(**b, value, excuses)).take(2).count() == 1;
            let is_one = is_one(false) || is_one(true);
            return self.demand(is_one, id, keyword, None);
        }
        if fitting == 0 {
            // When the type leaves one branch, as beside `null`, its complaint says more.
            let mut possible = branches.iter().filter(|branch| schemas[**branch].types.allows(value));
            if let (Some(only), None) = (possible.next(), possible.next()) {
                return self.value(*only, value);
            }
        }
        self.demand(fitting == 1, id, keyword, None)
    }

    /// A schema, and all that it applies to the value and that the value meets.
    fn parts_taken(&mut self, id: SchemaId, value: &Value) -> Vec<SchemaId> {
        let (schemas, mut parts, mut next) = (self.schemas, vec![id], 0);
        while let Some(part) = parts.get(next).filter(|_| parts.len() < MOST_PARTS) {
            let (schema, rare) = (&schemas[*part], schemas[*part].rare());
            let mut more = schema.all_of.clone();
            more.extend(rare.any_of.iter().chain(&rare.one_of).filter(|branch| self.fits(**branch, value)));
            match rare.condition {
                Some(condition) if self.fits_exactly(condition, value, false) => {
                    more.extend([condition].into_iter().chain(rare.then))
                }
                Some(_) => more.extend(rare.otherwise),
                None => {}
            }
            more.extend(rare.dependent_schemas.iter().filter(|(name, _)| value.get(name).is_some()).map(|(_, id)| id));
            more.retain(|id| !parts.contains(id));
            parts.extend(more);
            next += 1;
        }
        parts
    }

    fn unevaluated(&mut self, id: SchemaId, schema: &'a Schema, value: &Value) -> Outcome {
        let schemas = self.schemas;
        match (value, schema.rare().unevaluated, schema.rare().unevaluated_items) {
            (Value::Object(members), Some(rest), _) => {
                let parts = self.parts_taken(id, value);
                for (name, member) in members {
                    let evaluates = |part: &SchemaId| {
                        let takes_the_rest = *part != id && schemas[*part].rare().unevaluated.is_some();
                        takes_the_rest
                            || schemas[*part].welcomes_any
                            || schemas[*part].member_schemas(name).next().is_some()
                    };
                    match schemas[rest].types {
                        _ if parts.iter().any(evaluates) => {}
                        Types::NONE => self.demand(false, id, "additionalProperties", Some(name))?,
                        _ => self.inner(rest, member, name)?,
                    }
                }
            }
            (Value::Array(items), _, Some(rest)) => {
                let parts = self.parts_taken(id, value);
                for (position, item) in items.iter().enumerate() {
                    let evaluates = |part: &SchemaId| {
                        let rare = schemas[*part].rare();
                        (*part != id && rare.unevaluated_items.is_some())
                            || schemas[*part].items.is_some()
                            || position < rare.prefix_items.len()
                            || rare.contains.is_some_and(|wanted| self.holds_inside(wanted, item))
                    };
                    if !parts.iter().any(evaluates) {
                        self.inner(rest, item, &position)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
