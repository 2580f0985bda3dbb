//! New values for those that must be unique, so that a creation can be sent again.

use std::sync::LazyLock;

use regex::Regex;
use restest_document::Operation;
use restest_plugin_api::{Case, Interaction, Location, Random, Value};
use restest_wire::place::{Place, after, spots};

use crate::shape::{Shape, Shapes};

/// Whether a request was refused because something like it is there already.
pub fn is_conflict(interaction: &Interaction) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)already|duplicate|unique|\btaken|in use").expect("a fixed pattern"));
    interaction.response.as_ref().is_some_and(|response| match response.status {
        409 => true,
        400 | 403 | 412 | 422 => response.body.text.as_deref().is_some_and(|text| WORDS.is_match(text)),
        _ => false,
    })
}

/// Replaces the text that names what a case creates, except at `kept`. Returns each place with its old and new value.
pub fn freshen(
    shapes: &Shapes,
    operation: &Operation,
    case: &mut Case,
    kept: Option<&str>,
    random: &mut dyn Random,
) -> Vec<(String, Value, Value)> {
    let gaps = operation.template.gaps().count();
    let names_it = |place: &str| {
        operation.template.ends_in_gap()
            && operation.parameters.get(gaps.wrapping_sub(1)).is_some_and(|p| p.place == place)
    };
    let mut changes = vec![];
    for spot in spots(operation, case) {
        let origin =
            case.origins.iter().rev().find(|(place, _)| after(&spot.place, place).is_some()).map(|(_, origin)| origin);
        let name = spot.place.rsplit('.').next().unwrap_or_default();
        let parts = crate::words::words(name);
        let is_name = parts.last().is_some_and(|word| {
            crate::words::is_identifier(word) || ["email", "username", "title", "login"].contains(&word.as_str())
        });
        let is_reference = parts.len() > 1 && parts.last().is_some_and(|word| word == "id");
        let is_ours = match origin {
            Some(origin) if &*origin.source == "random" => spot.value.is_string() || is_name,
            Some(origin) => {
                is_name
                    && !is_reference
                    && (origin.interaction.is_none() || parts.len() == 1)
                    && !origin.source.starts_with("dictionary")
            }
            None => false,
        };
        let is_kept = kept.is_some_and(|kept| after(&spot.place, kept).is_some());
        if !is_ours || is_kept || (spot.root.location == Location::Path && !names_it(&spot.place)) {
            continue;
        }
        let Some(schema) = Place::parse(&shapes.api, operation, &spot.place).ok().and_then(|place| place.schema())
        else {
            continue;
        };
        let field = shapes.field(&[schema]);
        // A time is rarely what must be unique, and a new one may be out of order with another.
        let is_time = |shape: &Shape| {
            shape.limits.format.as_deref().is_some_and(|format| format.contains("date") || format.contains("time"))
        };
        let Some(shape) = field
            .shape_of(spot.value)
            .filter(|shape| shape.choices.is_none() && !spot.value.is_boolean() && !is_time(shape))
        else {
            continue;
        };
        if let Some(value) = shape.limits.invent(name, random).filter(|value| shape.accepts(value)) {
            changes.push((spot.root, spot.pointer, spot.place, spot.value.clone(), value));
        }
    }
    let apply = |(root, pointer, place, old, new): (restest_wire::place::Root, String, String, Value, Value)| {
        root.set(case, &pointer, new.clone());
        case.origins.insert(place.clone(), restest_plugin_api::Origin::new("random", None));
        (place, old, new)
    };
    changes.into_iter().map(apply).collect()
}
