//! The triggers of a crash: what is special about a value, whether a request has it, and how to say it.

use std::sync::Arc;

use restest_document::schema::{SchemaId, Types, same};
use restest_document::{Api, Operation};
use restest_plugin_api::{Case, Credentials, Intent, Interaction, Location, Need, Quality, Value};
use restest_wire::place::{Place, Spot, after, origin_of, spots};
use restest_wire::text_of;

use crate::effects::Effect;
use crate::model::Model;

const LONG: usize = 100;
const LARGE: f64 = 1_000.0;
/// The place of a need that is about who calls.
pub const CALLER: &str = "the caller";
/// The place of a need that is about the state of the thing that the request names.
pub const SUBJECT: &str = "its subject";

/// The number that a value is, or spells.
pub fn number_in(value: &Value) -> Option<f64> {
    let is_digits = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    Some(text_of(value)).filter(|text| (value.is_number() || value.is_string()) && is_digits(text))?.parse().ok()
}

/// Whether ordinary text could do without a character.
pub fn is_special(character: char) -> bool {
    !character.is_ascii_alphanumeric()
}

fn of_number(number: f64) -> Quality {
    match number {
        _ if number.abs() >= 2_f64.powi(62) => Quality::Past64Bits,
        _ if !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number) => Quality::Past32Bits,
        0.0 => Quality::Zero,
        ..0.0 => Quality::Negative,
        LARGE.. => Quality::Large,
        _ if number.fract() != 0.0 => Quality::Fraction,
        _ => Quality::Given,
    }
}

fn of_text(text: &str) -> Quality {
    let is_date = text.get(..10).is_some_and(|date| date.split('-').map(str::len).eq([4, 2, 2]));
    match text.get(..4).and_then(|year| year.parse::<u32>().ok()).filter(|_| is_date) {
        Some(1971..=2037) => Quality::Given,
        Some(_) => Quality::Extreme,
        None if text.trim().is_empty() => Quality::Empty,
        None if text.contains('\0') => Quality::Nul,
        None if text.contains(char::is_control) => Quality::Control,
        None if !text.is_ascii() => Quality::NonAscii,
        None if text.len() > LONG => Quality::Long,
        None if text.contains(is_special) => Quality::Punctuation,
        None => Quality::Given,
    }
}

fn quality_of(api: &Api, schema: Option<SchemaId>, value: &Value) -> Quality {
    let schemas = &api.schemas;
    let is_valid = schema.is_none_or(|id| schemas.accepts(id, value));
    let is_listed = schema.is_some_and(|id| schemas.find(id, |one| one.choices.as_ref()).is_some());
    let stated = schema.map(|id| schemas.parts(id, true)).unwrap_or_default();
    let stated = stated.iter().map(|part| schemas[*part].types).filter(|types| *types != Types::ANY);
    let has_its_type = stated.reduce(Types::or).is_none_or(|types| types.allows(value));
    let is_a_fraction = value.is_number() && Types::of(value) == Types::NUMBER;
    match value {
        Value::Null => Quality::Null,
        Value::String(text) if text.trim().is_empty() => Quality::Empty,
        _ if !is_valid && !has_its_type && !is_a_fraction => Quality::WrongType,
        Value::Bool(_) => Quality::Exactly,
        _ if is_listed && is_valid => Quality::Exactly,
        _ if is_listed => Quality::Invalid,
        Value::Array(items) if items.len() >= LONG => Quality::Long,
        Value::Array(items) if items.is_empty() => Quality::Empty,
        Value::Array(_) if has_duplicates(value) => Quality::Duplicates,
        Value::Object(members) if members.is_empty() => Quality::Empty,
        Value::Array(_) | Value::Object(_) => Quality::Given,
        _ => match number_in(value).map_or_else(|| of_text(&text_of(value)), of_number) {
            Quality::Given | Quality::Punctuation if !is_valid => Quality::Invalid,
            quality => quality,
        },
    }
}

pub fn has_duplicates(list: &Value) -> bool {
    let items = list.as_array().map_or(&[][..], Vec::as_slice);
    items.iter().enumerate().take(LONG).any(|(position, item)| items[..position].contains(item))
}

fn size_of(value: &Value) -> usize {
    value.as_array().map_or_else(|| text_of(value).len(), Vec::len)
}

/// The need for a value such as this one at a place.
pub fn need_at(api: &Api, operation: &Operation, place: &str, value: &Value) -> Need {
    let quality = quality_of(api, Place::parse(api, operation, place).ok().and_then(|place| place.schema()), value);
    let example = match quality {
        Quality::Long => Some(size_of(value).into()),
        Quality::Given if value.is_array() || value.is_object() => None,
        _ => Some(value.clone()),
    };
    Need::new(place, quality, example)
}

/// Whether a value has all that is special about a need's example.
pub fn value_meets(need: &Need, value: &Value) -> bool {
    let Some(example) = &need.example else { return !value.is_null() };
    let numbers = number_in(value).zip(number_in(example));
    match need.quality {
        Quality::Repeated | Quality::NamesNothing => true,
        Quality::Long => example.as_u64().is_some_and(|size| size_of(value) as u64 >= size),
        Quality::WrongType => Types::of(value) == Types::of(example),
        Quality::Large | Quality::Negative | Quality::Past32Bits | Quality::Past64Bits => {
            numbers.is_some_and(|(sent, least)| if least < 0.0 { sent <= least } else { sent >= least })
        }
        Quality::Duplicates => has_duplicates(value),
        Quality::Nul | Quality::Control | Quality::NonAscii | Quality::Punctuation | Quality::Character => {
            let text = value.as_str().unwrap_or_default();
            text_of(example).chars().filter(|one| is_special(*one)).all(|special| text.contains(special))
        }
        _ => same(value, example),
    }
}

/// Whether a request has what a need asks for, as far as the request alone can show.
pub fn is_met(need: &Need, operation: &Operation, case: &Case) -> bool {
    let body = case.body.as_ref();
    let example = need.example.as_ref().and_then(Value::as_str);
    let is_there = |spot: &Spot<'_>| spot.place == need.place;
    match need.quality {
        Quality::Called => need.operation.as_deref() == Some(&case.operation),
        Quality::Caller => need.example == Some(restest_plugin_api::json!(case.credentials)),
        Quality::Labelled => body.and_then(|body| body.labelled.as_deref()) == example,
        Quality::Malformed => {
            body.and_then(|body| body.raw.as_deref()).map(str::is_empty) == example.map(str::is_empty)
        }
        Quality::Absent => !spots(operation, case).iter().any(is_there),
        _ => spots(operation, case).iter().any(|spot| is_there(spot) && value_meets(need, spot.value)),
    }
}

/// What a request has that isn't in its values: a broken or mislabelled body, or other credentials.
pub fn framing_of(case: &Case) -> Vec<Need> {
    let mut needs = vec![];
    if let Some(body) = &case.body {
        let raw = body.raw.as_ref().map(|raw| if raw.is_empty() { "" } else { "{" });
        needs.extend(raw.map(|raw| Need::new("body", Quality::Malformed, Some(raw.into()))));
        needs.extend(body.labelled.as_deref().map(|label| Need::new("body", Quality::Labelled, Some(label.into()))));
    }
    if case.credentials != Credentials::Given {
        needs.push(Need::new(CALLER, Quality::Caller, Some(restest_plugin_api::json!(case.credentials))));
    }
    needs
}

/// Whether the value at a place was meant to be awkward or wrong, or is an echo of one that was.
pub fn is_odd(case: &Case, place: &str, value: &Value) -> bool {
    let is_changed = case.change.as_ref().is_some_and(|change| after(place, &change.place).is_some());
    let is_awkward = origin_of(case, place).is_some_and(|origin| &*origin.source == "awkward");
    let looks_odd = value.as_str().is_some_and(|text| !matches!(of_text(text), Quality::Given | Quality::Punctuation));
    is_changed || is_awkward || looks_odd
}

/// The likeliest needs of a crash that hasn't been shrunk: its one change, or else its awkward values.
pub fn suspected(api: &Api, case: &Case) -> Vec<Need> {
    let Some(operation) = api.operation(&case.operation) else { return vec![] };
    let framing = framing_of(case);
    let all = spots(operation, case);
    match &case.change {
        Some(_) if !framing.is_empty() => framing,
        Some(change) => {
            let changed = all.iter().find(|spot| spot.place == change.place && spot.pointer == change.pointer);
            let absent = || Need::new(&change.place, Quality::Absent, None);
            vec![changed.map_or_else(absent, |spot| need_at(api, operation, &spot.place, spot.value))]
        }
        None => {
            let scalars = all.iter().filter(|spot| !spot.value.is_object() && !spot.value.is_array());
            let odd = scalars.filter(|spot| is_odd(case, &spot.place, spot.value));
            odd.map(|spot| need_at(api, operation, &spot.place, spot.value)).collect()
        }
    }
}

/// What is out of the ordinary in the writes before a crash: actions, and awkward values that were stored.
pub fn marks_of(model: &Model, writes: &[Arc<Interaction>]) -> Vec<Need> {
    let mut marks: Vec<Need> = vec![];
    for write in writes.iter().filter(|write| write.accepted()) {
        let Some(position) = model.api.position(&write.case.operation) else { continue };
        let mut found = match model.effects[position] {
            Effect::Reads | Effect::Computes => vec![],
            _ if write.case.change.is_some() => suspected(&model.api, &write.case),
            // Which of many awkward values it was can't be told.
            _ if write.case.intent == Intent::Pushing => vec![Need::new("", Quality::Called, None)],
            Effect::Acts => vec![Need::new("", Quality::Called, None)],
            _ => vec![],
        };
        let is_stored = |mark: &Need| {
            let is_in_path = write.case.parameter(Location::Path, &mark.place).is_some();
            !is_in_path
                && !matches!(mark.quality, Quality::Given | Quality::Exactly | Quality::Labelled | Quality::Absent)
        };
        found.retain(is_stored);
        for mut mark in found {
            mark.operation = Some(write.case.operation.to_string());
            if marks.iter().all(|known| words_for(known) != words_for(&mark)) {
                marks.push(mark);
            }
        }
    }
    marks
}

/// What a need says of its place, such as "is empty".
pub fn predicate(need: &Need) -> String {
    let example = need.example.as_ref().map(text_of).unwrap_or_default();
    match need.quality {
        Quality::Absent => "is left out",
        Quality::Exactly => return format!("is {example}"),
        Quality::Particular => "has a certain value",
        Quality::Referred => "has things that depend on it",
        Quality::Orphaned => "refers to something deleted",
        Quality::Repeated => "is one that has been used",
        Quality::NamesNothing => "names nothing",
        Quality::Null => "is null",
        Quality::Empty => "is empty or blank",
        Quality::WrongType => "has the wrong type",
        Quality::Invalid => "breaks its documented form",
        Quality::Nul => "holds a NUL character",
        Quality::Control => "holds a control character",
        Quality::NonAscii => "holds a character outside ASCII",
        Quality::Punctuation => "holds punctuation",
        Quality::Character => {
            return format!("holds {:?}", example.chars().find(|c| is_special(*c)).unwrap_or_default());
        }
        Quality::Duplicates => "has the same item twice",
        Quality::Long => "is long",
        Quality::Extreme => "is a far-off date",
        Quality::Zero => "is zero",
        Quality::Negative => "is negative",
        Quality::Fraction => "is a fraction",
        Quality::Large => "is large",
        Quality::Past32Bits => "is past 32 bits",
        Quality::Past64Bits => "is near or past 64 bits",
        Quality::Malformed if example.is_empty() => "has no bytes",
        Quality::Malformed => "can't be parsed",
        Quality::Labelled => return format!("is labelled {example}"),
        Quality::Caller if example == "other-user" => "is another user",
        Quality::Caller if example == "none" => "has no credentials",
        Quality::Caller => "has wrong credentials",
        _ => "is given",
    }
    .into()
}

/// One need in words. They are part of a finding's id, so they leave out its example.
pub fn words_for(need: &Need) -> String {
    match (need.quality, &need.operation) {
        (Quality::Called, Some(operation)) => format!("{operation} came before"),
        (Quality::Caller | Quality::Referred | Quality::Orphaned, _) => format!("{} {}", need.place, predicate(need)),
        // An earlier write's value isn't simplified, so what is odd about it may differ from run to run.
        (_, Some(_)) => format!("an odd `{}` was stored", need.place),
        (_, None) => format!("`{}` {}", need.place, predicate(need)),
    }
}

/// All of them in words, in a fixed order.
pub fn trigger_words(needs: &[Need]) -> String {
    let mut all: Vec<String> = needs.iter().map(words_for).collect();
    all.sort();
    all.dedup();
    all.join(" and ")
}

/// Whether any is about the request that crashes, and not about what came before it.
pub fn is_in_the_request(needs: &[Need]) -> bool {
    needs.iter().any(|need| need.operation.is_none() && need.place != SUBJECT)
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::json;

    use super::*;

    #[test]
    fn text_and_numbers_have_one_quality_each() {
        let texts = ["ann", " ", "a\0'", "a\n", "é'", "a'", "2024-02-01", "0001-01-01T00:00:00Z"].map(of_text);
        use Quality::*;
        assert_eq!(texts, [Given, Empty, Nul, Control, NonAscii, Punctuation, Given, Extreme]);
        let numbers = [7.0, 0.0, -1.0, 0.5, 2147483647.0, 2147483648.0, -1e30].map(of_number);
        assert_eq!(numbers, [Given, Zero, Negative, Fraction, Large, Past32Bits, Past64Bits]);
    }

    #[test]
    fn a_value_meets_a_need_only_if_it_goes_as_far_as_the_example() {
        let table = [
            (Quality::Large, json!(3_000_000), json!(5_000), false),
            (Quality::Large, json!(3_000_000), json!(1e30), true),
            (Quality::Negative, json!(-1), json!(-7), true),
            (Quality::Punctuation, json!("a("), json!("x(y"), true),
            (Quality::Punctuation, json!("a("), json!("a'"), false),
            (Quality::Exactly, json!("year"), json!("title"), false),
            (Quality::Long, json!(300), json!("a".repeat(299)), false),
        ];
        for (quality, example, value, expected) in table {
            assert_eq!(value_meets(&Need::new("x", quality, Some(example)), &value), expected, "{quality:?} {value}");
        }
    }
}
