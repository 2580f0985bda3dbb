//! A value of a document, and where it stands.

use restest_text::child;
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub file: usize,
    pub pointer: String,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn below(&self, key: &str, value: &'a Value) -> Self {
        Self { file: self.file, pointer: child(&self.pointer, key), value }
    }

    /// A member that is present and not null.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.below(key, value))
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    /// A boolean, even one written in quotes.
    pub fn flag(&self, key: &str) -> Option<bool> {
        let value = self.value.get(key)?;
        value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
    }

    pub fn members(&self, key: &str) -> Vec<(&'a str, Self)> {
        self.get(key).map(|map| map.entries()).unwrap_or_default()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), self.below(key, value)))
            .collect()
    }

    pub fn elements(&self, key: &str) -> Vec<Self> {
        let Some(list) = self.get(key) else { return vec![] };
        let items = list.value.as_array().into_iter().flatten();
        items.enumerate().map(|(position, value)| list.below(&position.to_string(), value)).collect()
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        match self.value.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(restest_text::scalar_text).collect(),
            Some(Value::String(one)) => vec![one.clone()],
            _ => vec![],
        }
    }
}
