//! Changes to what sort of value a place holds.

use restest_document::schema::{Decimal, Types, formats};
use restest_plugin_api::{Action, Edit, Intent, Random, Value, json};

use super::Site;
use crate::invent::word;
use crate::sources::awkward_value;

pub fn wrong_type(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    if site.is_whole_body() || site.shape.untyped {
        return vec![];
    }
    let quoted = || site.value.map_or_else(|| "1".to_owned(), Value::to_string);
    let wrong: Vec<(Value, &str, bool)> = match site.shape.kind() {
        Types::INTEGER | Types::NUMBER if site.textual => {
            vec![(json!("abc"), "text for a number", false), (json!(1.5), "a fraction", true)]
        }
        Types::BOOLEAN if site.textual => vec![(json!("maybe"), "text for a boolean", false)],
        _ if site.textual => vec![],
        Types::INTEGER | Types::NUMBER => vec![
            (json!("abc"), "text for a number", false),
            (json!({"a": 1}), "an object for a number", false),
            (quoted().into(), "a number in quotes", true),
        ],
        Types::BOOLEAN => vec![(json!("maybe"), "text for a boolean", false), (json!(1), "1 for true", true)],
        Types::STRING => vec![
            (json!({"a": 1}), "an object for text", false),
            (json!([[]]), "a list for text", false),
            (json!(7), "a number for text", true),
        ],
        // Many servers take one element for a list of it.
        Types::ARRAY => vec![
            (json!("abc"), "text for a list", true),
            (json!({"a": 1}), "an object for a list", true),
            (json!(true), "a boolean for a list", true),
        ],
        Types::OBJECT => vec![(json!("abc"), "text for an object", false), (json!([1]), "a list for an object", false)],
        _ => vec![],
    };
    wrong.into_iter().map(|(value, description, harmless)| site.spelling(value, description, harmless)).collect()
}

pub fn break_an_enumeration(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    let Some(choices) = &site.shape.choices else { return vec![] };
    let outsider = match site.shape.kind() {
        Types::STRING => Some(word(site.shape.limits.length.nearest(7), random).into()),
        Types::BOOLEAN => choices.first().and_then(Value::as_bool).map(|only| (!only).into()),
        _ => choices
            .iter()
            .filter_map(Decimal::loosely)
            .max()
            .and_then(|most| most.plus(7.into()))
            .map(Decimal::to_value),
    };
    Vec::from_iter(outsider.map(|value: Value| site.violation(value, "not in the enumeration")))
}

pub fn break_a_pattern(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    let limits = &site.shape.limits;
    if limits.patterns.is_empty() || site.shape.kind() != Types::STRING || site.shape.choices.is_some() {
        return vec![];
    }
    let valid =
        site.value.and_then(Value::as_str).map_or_else(|| word(limits.length.nearest(6).min(1000), random), Into::into);
    let length = valid.chars().count().max(1);
    // Trimming or a change of case can't mend any of these.
    let candidates = [
        format!("!{}", valid.chars().skip(1).collect::<String>()),
        "!".repeat(length),
        "0".repeat(length),
        word(length, random),
    ];
    let breaks = |text: &&String| {
        [text.to_lowercase(), text.to_uppercase()].iter().all(|t| limits.patterns.iter().any(|p| !p.allows(t)))
    };
    Vec::from_iter(candidates.iter().find(breaks).map(|text| site.violation(text.as_str(), "not matching the pattern")))
}

pub fn break_a_format(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    let Some(format) = site.shape.limits.format.as_deref().filter(|_| site.shape.kind() == Types::STRING) else {
        return vec![];
    };
    let near_miss = match format {
        "date" => "2023-02-30",
        "date-time" => "2023-02-30T25:00:00Z",
        "uuid" => "00000000-0000-0000-0000-00000000000g",
        "ipv4" => "192.0.2.256",
        _ => "",
    };
    let wrong = [("not a valid one!", "plain text"), (near_miss, "a near miss")];
    let breaking =
        wrong.into_iter().filter(|(text, _)| !text.is_empty() && formats::holds(format, text) == Some(false));
    breaking.map(|(text, what)| site.violation(text, format!("{what} for the format {format}"))).collect()
}

pub fn awkward(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    let count = match site.shape.kind() {
        _ if site.is_whole_body() && site.shape.is_container() || site.shape.choices.is_some() => 0,
        Types::BOOLEAN | Types::OBJECT | Types::ARRAY => 1,
        _ => 3,
    };
    let edit = |value: Value| {
        let description = format!("the awkward value {}", restest_text::shortened(&value.to_string(), 24));
        site.edit(Action::Set(value), Intent::Unknown, description)
    };
    let mut edits: Vec<Edit> = (0..count).map(|_| edit(awkward_value(site.shape, random))).collect();
    let padded = padded_match(site, random)
        .map(|text| site.edit(Action::Set(text), Intent::Unknown, "a match of the pattern, inside other text"));
    edits.extend(padded);
    edits
}

/// A pattern that lacks an anchor lets text through that the code behind it doesn't expect.
fn padded_match(site: &Site<'_>, random: &mut dyn Random) -> Option<Value> {
    let limits = Some(&site.shape.limits).filter(|limits| !limits.patterns.is_empty())?;
    (0..6).find_map(|attempt| {
        let valid = limits.invent("", random)?;
        let (before, after) = [("a'", "'z"), ("", "'z"), ("a'", "")][attempt / 2];
        Some(format!("{before}{}{after}", valid.as_str()?).into()).filter(|padded| site.shape.accepts(padded))
    })
}
