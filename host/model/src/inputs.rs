//! The single values that a request may have in its query or body, with the words that say what they are for.

use restest_document::schema::SchemaId;
use restest_plugin_api::{Location, Value};
use restest_text::words;
use restest_wire::place::Place;

use crate::model::Model;

#[derive(Clone, Debug)]
pub struct Input {
    /// Written as in a dictionary.
    pub place: String,
    /// Of its whole name, so `page[size]` and `body.page.size` have the same.
    pub words: Vec<String>,
    pub schema: SchemaId,
    pub is_required: bool,
    /// In lower case.
    pub description: String,
}

impl Input {
    pub fn is_named(&self, names: &[&str]) -> bool {
        names.contains(&self.words.concat().as_str())
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.description.contains(phrase))
    }
}

impl Model {
    pub fn inputs(&self, operation: usize) -> Vec<Input> {
        let declared = &self.api.operations[operation];
        let input = |(place, is_required): (String, bool)| {
            let parsed = Place::parse(&self.api, declared, &place).ok()?;
            let name = match parsed.root.location {
                Location::Query => place.strip_prefix("query:").unwrap_or(&place),
                Location::Body => place.strip_prefix("body.")?,
                _ => return None,
            };
            let of_the_parameter = declared.parameter(parsed.root.location, &parsed.root.name);
            let of_the_parameter = of_the_parameter.and_then(|parameter| parameter.description.as_deref());
            let schema = parsed.schema()?;
            let own = self.api.schemas.find(schema, |schema| schema.description.as_deref());
            let description = of_the_parameter.or(own).unwrap_or_default().to_lowercase();
            Some(Input { words: words(name), place, schema, is_required, description })
        };
        self.scalar_places(operation).into_iter().filter_map(input).collect()
    }

    /// Whether the document allows a value, as it is or spelt as text.
    pub fn takes(&self, input: &Input, value: &Value) -> bool {
        let schemas = &self.api.schemas;
        schemas.accepts(input.schema, &schemas[input.schema].types.coerce(value.clone()))
    }

    /// The members of a schema's enumeration, less null. Empty if it has none.
    pub fn choices(&self, schema: SchemaId) -> Vec<Value> {
        let listed = self.api.schemas.find(schema, |schema| schema.choices.as_ref());
        listed.into_iter().flatten().filter(|choice| !choice.is_null()).cloned().collect()
    }

    pub fn default_of(&self, schema: SchemaId) -> Option<&Value> {
        self.api.schemas.find(schema, |schema| schema.rare().default.as_ref()).filter(|value| !value.is_null())
    }
}
