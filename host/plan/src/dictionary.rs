//! Dictionaries, version 1: a user's values, by operation and place.

use foldhash::HashMap;
use indexmap::IndexMap;
use restest_document::schema::{Side, same};
use restest_document::{Api, Operation};
use restest_plugin_api::Value;
use restest_text::{Parsed, Problem, child, lines_of};
use restest_wire::place::{Place, after};
use restest_wire::sendable;

use crate::filter::no_such_operation;
use restest_text::Entry;

pub struct Dictionary {
    pub name: String,
    /// By `METHOD /path`, then by place.
    entries: HashMap<String, IndexMap<String, (Place, Vec<Value>)>>,
}

impl Dictionary {
    /// The dictionary, and a notice for each entry that can never be used.
    pub fn read(file: &Parsed, api: &Api) -> Result<(Self, Vec<String>), Problem> {
        let root = Entry::root(file);
        root.only_has("a dictionary", &["version", "name", "description", "keyedBy", "values"])?;
        let needed = |key: &str, example: &str| {
            root.get(key).ok_or_else(|| root.problem(format!("a dictionary needs `{key}`; write `{key}: {example}`")))
        };
        let (version, name) = (needed("version", "1")?, needed("name", "NAME")?);
        if version.whole() != Some(1) {
            return Err(version.problem(format!("this is version {}, and restest reads `version: 1`", version.value)));
        }
        if name.value == "fuzzing" {
            return Err(name.problem("the name `fuzzing` is kept for restest's own list; choose another"));
        }
        let keying = needed("keyedBy", "operationAndParameter")?;
        if keying.value != "operationAndParameter" {
            let advice =
                "write `keyedBy: operationAndParameter`; for values by name, format or type, use the `domain` plugin";
            return Err(keying.problem(advice));
        }
        let mut dictionary = Self { name: name.text("`name`")?, entries: HashMap::default() };
        let mut unusable: Vec<(String, String)> = vec![];
        for (called, places) in
            needed("values", "{OPERATION: {PLACE: [VALUES]}}")?.members("`values` must be a map of operations")?
        {
            let pointer = child("/values", called);
            unusable.extend(no_such_operation(api, called).map(|why| (pointer.clone(), format!("`{called}` {why}"))));
            for (place, list) in places.members(&format!("`{called}` must be a map of places, such as `id: [1, 2]`"))? {
                let advice =
                    || list.problem(format!("the values of `{place}` must be a list; write them in square brackets"));
                let values = list.value.as_array().ok_or_else(advice)?;
                for operation in api.operations.iter().filter(|operation| operation.is_called(called)) {
                    if let Err(why) = dictionary.add(api, operation, place, values) {
                        unusable
                            .push((child(&pointer, place), format!("`{place}` of `{called}` is never used: {why}")));
                    }
                }
            }
        }
        let pointers: Vec<&str> = unusable.iter().map(|(pointer, _)| pointer.as_str()).collect();
        let located = unusable.iter().zip(lines_of(&file.text, &pointers));
        Ok((
            dictionary,
            located.map(|((_, message), line)| Problem::new(&file.name, line, message).to_string()).collect(),
        ))
    }

    fn add(&mut self, api: &Api, operation: &Operation, written: &str, values: &[Value]) -> Result<(), String> {
        let place = Place::parse(api, operation, written)?;
        if place.schemas.iter().skip(1).any(|id| api.schemas.is_absent_from(*id, Side::Request)) {
            return Err("the document marks it `readOnly`".into());
        }
        // An unquoted 75001 for a postcode means the text. The other way round, "5" may be a deliberate spelling.
        let as_meant = |value: &Value| match place.schema().filter(|_| !value.is_string()) {
            Some(id) => api.schemas[id].types.coerce(value.clone()),
            None => value.clone(),
        };
        let mut usable: Vec<Value> = values.iter().map(as_meant).filter(|v| sendable(place.root.location, v)).collect();
        if usable.is_empty() {
            return Err(
                if values.is_empty() { "its list is empty" } else { "none of its values can be sent there" }.into()
            );
        }
        let parts = place.schema().map(|id| api.schemas.parts(id, false)).unwrap_or_default();
        for choices in parts.iter().filter_map(|id| api.schemas[*id].choices.as_ref()) {
            usable.retain(|value| choices.iter().any(|choice| same(choice, value)));
        }
        if usable.is_empty() {
            return Err("the document has an enumeration there, and none of these values is in it".into());
        }
        let places = self.entries.entry(operation.name.to_string()).or_default();
        places.entry(place.to_string()).or_insert((place, vec![])).1.extend(usable);
        Ok(())
    }

    pub fn values(&self, operation: &str, place: &str) -> Option<&[Value]> {
        Some(&self.entries.get(operation)?.get(place)?.1)
    }

    /// The entries at a place and inside it.
    pub fn within<'a>(
        &'a self,
        operation: &str,
        place: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Place, &'a [Value])> {
        let entries = self.entries.get(operation).into_iter().flatten();
        entries
            .filter(move |(text, _)| after(text, place).is_some())
            .map(|(text, (p, v))| (text.as_str(), p, v.as_slice()))
    }
}
