//! Which request probably made a thing, so that a finding's steps can include it and deletions can prefer it.
//! What may be changed is not decided here, but by `restest_ownership`, which takes no chances.

use restest_document::Operation;
use restest_plugin_api::{Interaction, Location, Origin, Value};

use super::Memory;
use super::things::{Address, identifier_keys};
use restest_model::is_identifier;
use restest_model::{is_id_name, unwrapped};
use restest_text::key;

/// Any other value may name something that was there before the run.
fn is_invented(origin: &Origin) -> bool {
    origin.interaction.is_none()
        && (["random", "learned", "awkward"].contains(&&*origin.source) || origin.source.starts_with("operator:"))
}

impl Memory {
    /// A list may have shown a thing last, but a finding's steps need the request that made it.
    pub(super) fn maker_of(&self, nouns: &[String], identifier: &Value) -> Option<u64> {
        identifier_keys(nouns, identifier).find_map(|key| self.things.own.get(key).copied())
    }

    /// Memory doesn't learn from a mutant or a series, but a list may show what one of them made.
    pub(super) fn note_maker(&mut self, operation: usize, interaction: &Interaction) {
        let is_creation = interaction.status() == Some(201) && interaction.case.method() == "POST";
        let created = is_creation.then(|| interaction.json()).flatten();
        let nouns = &self.model.operations[operation].nouns;
        if let Some(id) =
            created.and_then(|reply| unwrapped(reply).get("id")).filter(|id| self.is_new(nouns, id, interaction))
        {
            identifier_keys(nouns, id).for_each(|key| self.things.own.insert(key, interaction.id));
        }
    }

    /// A small invented number often hits on something that the run made.
    pub fn maker_hit_by(&self, operation: usize, name: &str, in_path: bool, number: &Value) -> Option<u64> {
        match self.model.operations[operation].chain[..] {
            _ if !self.has_heard() => None,
            [kind] if in_path => self.maker_of(&self.model.kinds[kind].nouns, number),
            _ if in_path || !is_id_name(name) => None,
            _ => self.maker_of(&[key(name).strip_suffix("id")?.into()], number),
        }
    }

    /// Notes the names that the run invented for something, which make it the run's own.
    pub(super) fn claim(
        &mut self,
        operation: &Operation,
        interaction: &Interaction,
        address: &Address,
        sent: &[(String, Value)],
    ) {
        let invented =
            || interaction.case.origins.iter().filter(|(_, origin)| is_invented(origin)).map(|(place, _)| place);
        let named = address.parts.last().zip(operation.parameters.get(address.parts.len().wrapping_sub(1)));
        if let Some((last, parameter)) = named.filter(|_| operation.template.ends_in_gap())
            && invented().any(|place| *place == parameter.place)
        {
            identifier_keys(&[], &last.value)
                .chain([last.key])
                .for_each(|key| self.things.own.insert(key, interaction.id));
        }
        let has_digit = |value: &Value| value.as_str().is_some_and(|text| text.ends_with(|c: char| c.is_ascii_digit()));
        let names: Vec<String> = invented().filter_map(|place| place.rsplit('.').next().map(key)).collect();
        for (_, value) in sent.iter().filter(|(name, value)| has_digit(value) && names.contains(name)) {
            identifier_keys(&[], value).for_each(|key| self.things.own.insert(key, interaction.id));
        }
    }

    /// Whether the identifier in a POST's reply is of something that it made. An action or an upsert also answers with
    /// the thing that it was about.
    pub fn is_new(&self, nouns: &[String], identifier: &Value, creation: &Interaction) -> bool {
        let (text, case) = (restest_wire::text_of(identifier), &creation.case);
        let was_given = |(place, value): (&str, &Value)| {
            restest_wire::text_of(value) == text && case.origins.get(place).is_none_or(|origin| !is_invented(origin))
        };
        let body = case.body.iter().flat_map(|body| body.value.as_object()).flatten();
        let mut naming =
            body.filter(|(name, _)| is_identifier(&key(name))).map(|(name, value)| (format!("body.{name}"), value));
        let last_gap = case.parameters.iter().rfind(|p| p.location == Location::Path);
        let is_created = creation.status() != Some(200);
        // A child may well have its parent's number.
        let is_parent = is_created && !case.operation.ends_with('}');
        !naming.any(|(place, value)| was_given((&place, value)))
            && (is_parent || !last_gap.is_some_and(|gap| was_given((&gap.name, &gap.value))))
            && (is_created || self.records.called(nouns, &text).next().is_none())
    }
}
