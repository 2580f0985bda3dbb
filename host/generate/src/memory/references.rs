//! Fills places outside the path from memory: references to other things, and values seen under the same name.

use std::rc::Rc;

use restest_plugin_api::{Question, Random, Suggestion, Value};

use super::Memory;
use super::records::Record;
use super::things::{Address, identifier_keys};
use crate::shape::Shape;
use restest_document::schema::SchemaId;
use restest_model::Role;
use restest_model::leads::{self, Lead};
use restest_model::{is_identifier, is_reference_name};
use restest_text::{key, words};

const TRIES: usize = 4;
const MOST_PLACES: usize = 2_000;

impl Memory {
    pub fn reference(
        &mut self,
        operation: usize,
        question: &Question<'_>,
        shape: &Shape,
        random: &mut dyn Random,
    ) -> Option<Suggestion> {
        let leads = self.leads[operation].get(question.place).cloned().unwrap_or_else(|| {
            let leads: Rc<[Lead]> = self.leads_for(operation, question).into();
            if self.leads[operation].len() < MOST_PLACES {
                self.leads[operation].insert(question.place.into(), leads.clone());
            }
            leads
        });
        self.follow(operation, question, &leads, shape, random)
    }

    /// An identifier of a thing that a refusal said this place names.
    pub fn named_thing(
        &self,
        operation: usize,
        question: &Question<'_>,
        (noun, is_by_name): (&str, bool),
        shape: &Shape,
        random: &mut dyn Random,
    ) -> Option<Suggestion> {
        let field = if is_by_name { Some("name".into()) } else { words(question.name).pop() };
        self.follow(operation, question, &[Lead::noun(noun, field.into_iter().collect(), true, 1.0)], shape, random)
    }

    fn leads_for(&self, operation: usize, question: &Question<'_>) -> Vec<Lead> {
        let about = &self.model.operations[operation];
        let mut parts = words(question.name);
        let mut leads = vec![];
        if parts.iter().all(|word| is_identifier(word)) || question.name == "body" {
            // A bare `id` is the identifier of whatever holds it.
            let holder = question
                .place
                .trim_end_matches("[]")
                .rsplit('.')
                .nth(1)
                .filter(|holder| !["body", "data"].contains(holder));
            match holder {
                Some(holder) => parts = [words(holder), parts].concat(),
                None if about.role == Role::Create && !about.names_its_subject && !about.makes.is_empty() => {
                    return leads;
                }
                None => {
                    leads.extend(
                        about.nouns.iter().map(|noun| Lead::noun(noun, parts.clone(), question.name == "body", 2.0)),
                    );
                    let areas = about.chain.first().map(|kind| &self.model.kinds[*kind]);
                    leads.extend(
                        areas
                            .into_iter()
                            .flat_map(|kind| &kind.nouns)
                            .map(|noun| Lead::noun(noun, parts.clone(), false, 0.2)),
                    );
                    parts.clear();
                }
            }
        }
        if !parts.is_empty() {
            leads.extend(leads::for_name(&parts, 1.0));
        }
        let described = leads::described(question.description, &|noun| self.model.knows(noun));
        let is_about_an_identifier = words(question.description.unwrap_or_default())
            .iter()
            .take(12)
            .any(|word| is_identifier(word) || word == "username");
        for noun in described.iter().filter(|noun| !about.nouns.contains(noun) || about.role != Role::Create) {
            leads.push(Lead::noun(noun, vec![], true, if is_about_an_identifier { 0.8 } else { 0.3 }));
        }
        // What a creation calls its own subject must usually be new.
        if about.role == Role::Create && !about.makes.is_empty() && parts.len() == 1 {
            leads.retain(|lead| !about.nouns.contains(&lead.pool));
        }
        leads
    }

    /// What a thing itself has for the other references and choices of a body. A pipeline and a project that are both
    /// named must usually be the pipeline and its own project.
    fn companions(&self, operation: usize, question: &Question<'_>, record: &Record) -> Vec<(String, Value)> {
        let schemas = &self.api.schemas;
        let body = self.api.operations[operation].body.as_ref().filter(|_| question.place.starts_with("body."));
        let parts = body.map(|body| schemas.parts(body.media[0].schema, false)).unwrap_or_default();
        let companion = |(name, schema): &(String, SchemaId)| {
            let is_tied = is_reference_name(name)
                || schemas
                    .find(*schema, |one| (one.choices.is_some() || one.format.as_deref() == Some("uuid")).then_some(()))
                    .is_some();
            let (place, wanted) = (format!("body.{name}"), key(name));
            let is_required = parts.iter().any(|part| schemas[*part].required.contains(name));
            let mut fields =
                record.fields.iter().filter(|_| is_tied && is_required && place != question.place && wanted != "id");
            let (_, value) = fields.find(|(field, _)| field.trim_end_matches("id") == wanted.trim_end_matches("id"))?;
            Some((place, value.clone()))
        };
        parts.iter().flat_map(|part| &schemas[*part].properties).filter_map(companion).collect()
    }

    fn follow(
        &self,
        operation: usize,
        question: &Question<'_>,
        leads: &[Lead],
        shape: &Shape,
        random: &mut dyn Random,
    ) -> Option<Suggestion> {
        if !leads.iter().any(|lead| self.records.has(&lead.pool)) {
            return None;
        }
        let about = &self.model.operations[operation];
        let here = Address::of(&about.chain, question.chosen);
        let favour = |record: &Record| {
            if self.things.is_gone(&record.scope.parts, record.interaction) {
                0.0
            } else {
                record.scope.affinity(&here)
            }
        };
        let fit = |_: &str, value: &Value| match shape.kind().coerce(value.clone()) {
            coerced if !shape.kind().allows(&coerced) || !shape.accepts(&coerced) => 0.0,
            coerced if coerced == *value => 1.0,
            _ => 0.05,
        };
        (0..TRIES).find_map(|_| {
            let (lead, record) = self.records.draw(leads, favour, random)?;
            let (_, value) = record.field(lead, fit, random)?;
            let is_shunned = identifier_keys(std::slice::from_ref(&lead.pool), value)
                .any(|key| self.things.shunned.get(key).is_some());
            let noun = lead.pool.strip_prefix('.').map_or(&*lead.pool, |field| field.trim_end_matches("id")).to_owned();
            let maker =
                self.maker_of(Vec::from_iter((!self.model.nested.contains(&noun)).then_some(noun)).as_slice(), value);
            (!is_shunned).then(|| {
                let is_stuck = !self.experience.is_reached(operation) && self.lessons.has_refused(operation);
                let row =
                    if is_stuck && random.chance(0.7) { self.companions(operation, question, record) } else { vec![] };
                Suggestion::new(shape.kind().coerce(value.clone()))
                    .with_row(row)
                    .seen_in(maker.unwrap_or(record.interaction))
            })
        })
    }
}
