//! A value in a user's file, able to say what is wrong with itself and on which line.

use crate::{Parsed, Problem, child, nearest, scalar_text, shortened};
use serde_json::Value;

#[derive(Clone)]
pub struct Entry<'a> {
    file: &'a Parsed,
    pointer: String,
    pub value: &'a Value,
}

impl<'a> Entry<'a> {
    pub fn root(file: &'a Parsed) -> Self {
        Self { file, pointer: String::new(), value: &file.value }
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        self.file.problem(&self.pointer, message)
    }

    /// The value, short enough to quote.
    pub fn shown(&self) -> String {
        shortened(&scalar_text(self.value).unwrap_or_else(|| self.value.to_string()), 40)
    }

    fn below(&self, key: &str, value: &'a Value) -> Self {
        Self { file: self.file, pointer: child(&self.pointer, key), value }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| self.below(key, value))
    }

    /// The members of a map. `advice` says what to write if this is no map.
    pub fn members(&self, advice: &str) -> Result<Vec<(&'a str, Self)>, Problem> {
        let members = self.value.as_object().ok_or_else(|| self.problem(advice))?;
        Ok(members.iter().map(|(key, value)| (key.as_str(), self.below(key, value))).collect())
    }

    pub fn elements(&self, advice: &str) -> Result<Vec<Self>, Problem> {
        let items = self.value.as_array().ok_or_else(|| self.problem(advice))?;
        Ok(items.iter().enumerate().map(|(position, value)| self.below(&position.to_string(), value)).collect())
    }

    /// A list's elements, or else itself alone.
    pub fn one_or_more(&self) -> Vec<Self> {
        self.elements("").unwrap_or_else(|_| vec![self.clone()])
    }

    /// Refuses anything but a map whose members are all known.
    pub fn only_has(&self, what: &str, known: &[&str]) -> Result<(), Problem> {
        let advice = format!("{what} must be a map with the members {}", known.join(", "));
        match self.members(&advice)?.into_iter().find(|(key, _)| !known.contains(key)) {
            Some((key, entry)) => Err(entry.unknown(&format!("member of {what}"), key, known)),
            None => Ok(()),
        }
    }

    pub fn unknown(&self, what: &str, word: &str, known: &[&str]) -> Problem {
        let near = nearest(word, known.iter().copied()).unwrap_or_default();
        self.problem(format!("`{word}` is not a known {what}; did you mean `{near}`? (known: {})", known.join(", ")))
    }

    /// Text that isn't empty. An unquoted number counts.
    pub fn text(&self, what: &str) -> Result<String, Problem> {
        let text = scalar_text(self.value).filter(|text| !text.trim().is_empty());
        text.ok_or_else(|| self.problem(format!("{what} must be text, not `{}`", self.shown())))
    }

    pub fn texts(&self, what: &str) -> Result<Vec<String>, Problem> {
        let advice = format!("{what} must be a list; write it in square brackets");
        self.elements(&advice)?.iter().map(|entry| entry.text(&format!("each entry of {what}"))).collect()
    }

    /// A whole number that isn't negative, however it is spelt, even in quotes.
    pub fn whole(&self) -> Option<u64> {
        let text = scalar_text(self.value)?;
        let spelt_as_a_float = || {
            let number: f64 = text.trim().parse().ok()?;
            (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
        };
        text.trim().parse().ok().or_else(spelt_as_a_float)
    }
}
