//! New names for what a test creates, so that it can run again on the same data.

use std::ops::Range;

use restest_model::{is_id_name, is_natural_key, is_reference_name};
use restest_plugin_api::{Case, Location, Value};
use restest_text::words;
use restest_wire::place::origin_of;
use restest_wire::text_of;

use super::holes::{Holes, Source};

const LEAST_RUN: usize = 4;
const MOST_RUN: usize = 10;

/// Whether the value at a place names the thing that a write makes.
pub fn names_a_new_thing(case: &Case, location: Location, place: &str) -> bool {
    let origin = origin_of(case, place);
    let is_made_up = origin.is_some_and(|origin| &*origin.source == "random");
    let name = place.rsplit('.').next().unwrap_or_default();
    let is_a_key = words(name).last().is_some_and(|word| is_natural_key(word)) && !is_reference_name(name);
    // A change can be kept beside a new name only if it is the length.
    let changed = case.change.as_ref().filter(|change| change.place == place);
    match location {
        _ if !matches!(case.method(), "POST" | "PUT" | "PATCH") => false,
        _ if changed.is_some() => is_a_key && changed.and_then(|one| one.keyword.as_deref()) == Some("maxLength"),
        Location::Path => is_made_up && case.operation.trim_end_matches('/').ends_with(&format!("{{{place}}}")),
        _ if is_made_up => is_a_key || is_id_name(name),
        _ => is_a_key && origin.is_some_and(|origin| !origin.source.starts_with("dictionary")),
    }
}

/// The longest run of one class of characters, and the characters that may take its place.
fn run_in(text: &str) -> Option<(Range<usize>, &'static str)> {
    if text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.is_ascii() {
        return Some((0..8, "abcdef"));
    }
    // Neither the domain of a mail address nor the scheme of a URL is part of the name.
    let start = text.find("://").map_or(0, |scheme| scheme + 3);
    let end = text[start..].find('@').map_or(text.len(), |at| start + at);
    // Hurl can make only the characters of a UUID.
    let alphabet = |byte: u8| match byte {
        b'a'..=b'z' => "abcdef",
        b'A'..=b'Z' => "ABCDEF",
        b'0'..=b'9' => "123456789",
        _ => "",
    };
    let mut runs = vec![];
    let mut at = start;
    for run in text.as_bytes()[start..end].chunk_by(|a, b| alphabet(*a) == alphabet(*b)) {
        runs.push((at..at + run.len(), alphabet(run[0])));
        at += run.len();
    }
    runs.retain(|(run, alphabet)| run.len() >= LEAST_RUN && !alphabet.is_empty());
    let (run, alphabet) = runs.into_iter().rev().max_by_key(|(run, _)| run.len())?;
    // A number keeps its first digit, and so its size.
    let from = if alphabet.starts_with('1') { run.start + 1 } else { run.start };
    Some((from.max(run.end.saturating_sub(MOST_RUN))..run.end, alphabet))
}

/// The value with a hole for a part of it, if it has a part that can vary.
pub fn renewed(value: &Value, holes: &mut Holes) -> Option<Value> {
    let mut text = text_of(value).into_owned();
    let (run, alphabet) = run_in(&text).filter(|_| value.is_string() || value.is_u64())?;
    let hole = holes.add(Source::Fresh { alphabet, length: run.len() });
    text.replace_range(run, &hole);
    Some(holes.like(value, &text))
}
