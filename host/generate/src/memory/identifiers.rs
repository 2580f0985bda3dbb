//! Where a reply says that the thing just created is.

use restest_document::{Api, Operation};
use restest_plugin_api::{Interaction, Location, Value};

use super::harvest::{is_useful, unwrapped};
use crate::words::{is_identifier, key, words};

pub(super) fn base_of<'a>(operation: &Operation, interaction: &'a Interaction) -> &'a str {
    let path = interaction.request.path();
    path.rmatch_indices('/').nth(operation.template.segments.len() - 1).map_or("", |(end, _)| &path[..end])
}

pub(super) fn same_origin_path<'a>(url: &'a str, interaction: &Interaction) -> Option<&'a str> {
    if url.starts_with('/') && !url.starts_with("//") {
        return Some(url);
    }
    let sent = &interaction.request.url;
    let origin = &sent[..sent.match_indices('/').nth(2)?.0];
    url.strip_prefix(origin).filter(|path| path.starts_with('/'))
}

/// The path and query of a reply's `Location`, unless it is on another origin.
pub fn location_path(interaction: &Interaction) -> Option<&str> {
    let response = interaction.response.as_ref()?;
    same_origin_path(response.header("location").or(response.header("operation-location"))?, interaction)
}

/// The identifier that a creation's reply gives for the last gap of `item`, and whether it is beyond doubt.
pub fn identifier_in(api: &Api, item: &Operation, creation: &Interaction) -> Option<(Value, bool)> {
    let gap = item.parameters.iter().take_while(|p| p.location == Location::Path).last()?;
    let fitting = |value: &Value| {
        Some(api.schemas[gap.schema].types.coerce(value.clone()))
            .filter(|v| is_useful(v) && api.schemas.accepts(gap.schema, v))
    };
    let base = base_of(api.operation(&creation.case.operation)?, creation);
    let located = location_path(creation).and_then(|path| item.template.capture(path.strip_prefix(base)?)?.pop());
    let parts = words(&gap.name);
    let (whole, last) = (parts.concat(), parts.last()?);
    let members = creation.json().and_then(|reply| unwrapped(reply).as_object());
    let named =
        |wanted: &str| members?.iter().find(|(name, _)| key(name) == wanted).and_then(|(_, value)| fitting(value));
    let stated = named(&whole).or_else(|| named(last).filter(|_| is_identifier(last)));
    let guesses: &[&str] = if last == "index" || last == "number" {
        &["number", "index", "id"]
    } else {
        &["name", "slug", "username", "key", "id"]
    };
    let located = located.and_then(|text| fitting(&text.into()));
    stated.or(located).map(|sure| (sure, true)).or_else(|| {
        guesses
            .iter()
            .find_map(|name| {
                named(name).filter(|value| value.is_string() || !["name", "slug", "username"].contains(name))
            })
            .map(|guess| (guess, false))
    })
}
