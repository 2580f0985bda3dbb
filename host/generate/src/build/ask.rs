//! Puts one question to a strategy's sources.

use restest_document::schema::{Side, Types};
use restest_plugin_api::{Location, Origin, Question, Suggestion, Value};

use super::Draft;
use crate::parts::Extent;
use crate::shape::{Field, Shape};
use crate::sources::{Choice, Provider, Trust};
use restest_plan::Source;

/// How often an enumeration gives a member that a refusal named. It may have been misread, so not always.
const PREFERENCE: f64 = 0.7;

/// What is being asked about.
#[derive(Clone, Copy)]
struct Subject<'a> {
    field: &'a Field,
    shape: &'a Shape,
    name: &'a str,
    required: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn answer(
        &mut self,
        field: &Field,
        shape: &Shape,
        name: &str,
        required: bool,
        depth: usize,
    ) -> Option<Value> {
        let (provider, suggestion) = self.ask(Subject { field, shape, name, required })?;
        let may_hit = matches!(provider.source, Source::Random | Source::Learned)
            && suggestion.interaction.is_none()
            && suggestion.value.is_number();
        let hit = || {
            self.builder.memory.borrow().maker_hit_by(
                self.order.operation,
                name,
                self.location == Location::Path,
                &suggestion.value,
            )
        };
        let origin = Origin::new(provider.name.clone(), if may_hit { hit() } else { suggestion.interaction });
        if !suggestion.row.is_empty() {
            self.rows.retain(|(place, ..)| suggestion.row.iter().all(|(named, _)| named != place));
            self.rows.extend(suggestion.row.into_iter().map(|(place, value)| (place, value, origin.clone())));
        }
        if suggestion.piecewise {
            let before = self.origins.len();
            let value = self.compose(shape, name, depth)?;
            // Nothing went inside, so nothing was borrowed: an empty object or list is invented.
            let origin = if provider.source == Source::Observed { Origin::new("random", None) } else { origin };
            return Some(if self.origins.len() == before {
                self.record(value, origin, provider.trust == Trust::Stated)
            } else {
                value
            });
        }
        let value = self.record(suggestion.value, origin, provider.trust == Trust::Stated);
        Some(if matches!(provider.source, Source::List(_)) { value } else { self.overlay(value) })
    }

    fn ask(&mut self, subject: Subject<'_>) -> Option<(&'a Provider, Suggestion)> {
        let recipe = self.order.recipe;
        if let Some(awkward) = &recipe.awkward {
            // No list can supply the identifier of something that exists, and behind a 404 nothing is tested.
            let all = recipe.groups.iter().flatten().flat_map(|choice| &choice.providers);
            let borrows = self.real_address && self.location == Location::Path;
            let observed = all.filter(|provider| borrows && provider.source == Source::Observed);
            if let Some(answer) = observed.chain([awkward]).find_map(|provider| self.ask_one(provider, subject)) {
                return Some(answer);
            }
        }
        recipe.groups.iter().find_map(|group| self.ask_group(group, subject))
    }

    /// Drawing members by weight until one answers gives each answer the same chance as asking all and then drawing,
    /// and doesn't use up values that won't be sent.
    fn ask_group(&mut self, group: &'a [Choice], subject: Subject<'_>) -> Option<(&'a Provider, Suggestion)> {
        let mut weights: Vec<f64> = group.iter().map(|choice| choice.weight).collect();
        let in_path = self.location == Location::Path;
        let is_made_up_address = |choice: &Choice| in_path && choice.providers[0].source == Source::Random;
        if self.order.recipe.adapt && group.len() > 1 {
            let memory = self.builder.memory.borrow();
            if let Some(record) = memory.experience.place(self.order.operation, &self.place) {
                let favour = |choice: &Choice| record.favour(choice.providers.iter().map(|provider| &*provider.name));
                let least = group.iter().map(favour).fold(1.0, f64::min);
                for (weight, choice) in weights.iter_mut().zip(group) {
                    // However often known addresses have failed, a made-up one is no likelier to exist.
                    *weight *= if is_made_up_address(choice) { favour(choice).min(least) } else { favour(choice) };
                }
            }
            if in_path && self.operation.template.gaps().skip_while(|gap| *gap != subject.name).nth(1).is_some() {
                weights
                    .iter_mut()
                    .zip(group)
                    .filter(|(_, choice)| is_made_up_address(choice))
                    .for_each(|(weight, _)| *weight *= 0.1);
            }
        }
        for _ in 0..group.len() {
            let left = (0..group.len()).filter(|position| weights[*position] > 0.0);
            let position = match self.order.extent {
                _ if group.len() == 1 => 0,
                Extent::Likeliest => left.min_by_key(|position| group[*position].lap_rank)?,
                _ => self.random.weighted(weights.iter().copied())?,
            };
            weights[position] = 0.0;
            if let Some(answer) = group[position].providers.iter().find_map(|provider| self.ask_one(provider, subject))
            {
                return Some(answer);
            }
        }
        None
    }

    fn ask_one(&mut self, provider: &'a Provider, subject: Subject<'_>) -> Option<(&'a Provider, Suggestion)> {
        let Subject { field, shape, name, required } = subject;
        let unwanted = match provider.source {
            Source::Observed | Source::Learned if self.location == Location::Path => !self.may_borrow,
            _ => provider.trust == Trust::Borrowed && shape.kind() == Types::NULL,
        };
        // In the opening lap a body's example comes before building it from pieces, unless the user gave pieces.
        let prefers_example =
            self.order.extent == Extent::Likeliest && shape.is_container() && !shape.examples.is_empty();
        if unwanted || (prefers_example && provider.source == Source::Observed) {
            return None;
        }
        let mut question = Question::new(&self.operation.name, self.location, name, shape);
        (question.place, question.pointer, question.required) = (&self.place, &self.pointer, required);
        question.description = self.description.filter(|_| !self.place.contains('.')).or(shape.description.as_deref());
        question.chosen = &self.parameters;
        let preferred = if provider.source == Source::Enum && self.order.recipe.learns {
            let memory = self.builder.memory.borrow();
            let members = memory.lessons.preferred(self.order.operation, &self.place);
            members.filter(|_| self.random.chance(PREFERENCE)).and_then(|members| self.random.pick(members)).cloned()
        } else {
            None
        };
        let preferred = preferred.filter(|member| shape.choices.as_ref().is_some_and(|all| all.contains(member)));
        let suggestion = preferred.map(Suggestion::new).or_else(|| provider.ask(&question, self.random))?;
        let usable = match provider.trust {
            _ if suggestion.piecewise => shape.is_container() && shape.choices.is_none(),
            // Once the API has refused a request, what it or a description says outranks the document's `format`,
            // which replies aren't held to either.
            _ if provider.source == Source::Learned
                && self.builder.memory.borrow().lessons.has_refused(self.order.operation) =>
            {
                let schemas = &self.builder.api.schemas;
                restest_wire::sendable(self.location, &suggestion.value)
                    && field.ids.iter().all(|id| schemas.validate(*id, &suggestion.value, Side::Reply).is_ok())
            }
            Trust::Borrowed => self.fits(field, &suggestion.value),
            _ => {
                restest_wire::sendable(self.location, &suggestion.value) && !field.enumerates_without(&suggestion.value)
            }
        };
        usable.then_some((provider, suggestion))
    }
}
