//! A document lists every state that a thing can be in, and a refusal says which of them a request may give.

use restest_document::{Api, Operation};
use restest_plugin_api::Value;
use restest_text::words;
use restest_wire::place::{Place, Spot};

/// Shorter members, such as `on` or `in`, are words of any sentence.
const LEAST_LETTERS: usize = 3;

/// The members of a spot's enumeration that a complaint names, other than the one that was sent.
pub fn named_instead(api: &Api, operation: &Operation, spot: &Spot<'_>, complaint: &[String]) -> Option<Vec<Value>> {
    spot.value.as_str()?;
    let schema = Place::parse(api, operation, &spot.place).ok()?.schema()?;
    let is_named = |text: &str| {
        let phrase = words(text);
        text.len() >= LEAST_LETTERS && !phrase.is_empty() && complaint.windows(phrase.len()).any(|run| run == phrase)
    };
    let choices = api.schemas.find(schema, |schema| schema.choices.as_ref())?.iter();
    let named = choices.filter(|choice| *choice != spot.value && choice.as_str().is_some_and(is_named));
    Some(Vec::from_iter(named.cloned())).filter(|named| !named.is_empty())
}
