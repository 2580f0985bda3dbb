//! New values for those that must be unique, so that a creation can be sent again.

use restest_document::Operation;
use restest_plugin_api::{Case, Location, Origin, Random};
use restest_wire::place::{Place, after, origin_of, spots};

use crate::shape::{Shape, Shapes};

/// Replaces the text that names what a case creates, except at the `kept` places. Returns the places changed.
pub fn freshen(
    shapes: &Shapes,
    operation: &Operation,
    case: &mut Case,
    kept: &[String],
    random: &mut dyn Random,
) -> Vec<String> {
    let gaps = operation.template.gaps().count();
    let names_it = |place: &str| {
        operation.template.ends_in_gap()
            && operation.parameters.get(gaps.wrapping_sub(1)).is_some_and(|p| p.place == place)
    };
    let mut changes = vec![];
    for spot in spots(operation, case) {
        let origin = origin_of(case, &spot.place);
        let name = spot.place.rsplit('.').next().unwrap_or_default();
        let parts = restest_text::words(name);
        let is_name = parts.last().is_some_and(|word| restest_model::is_natural_key(word));
        let is_reference = restest_model::is_reference_name(name);
        let is_ours = match origin {
            Some(origin) if &*origin.source == "random" => spot.value.is_string() || (is_name && !is_reference),
            Some(origin) => {
                is_name
                    && !is_reference
                    && (origin.interaction.is_none() || parts.len() == 1)
                    && !origin.source.starts_with("dictionary")
            }
            None => false,
        };
        let is_kept = kept.iter().any(|kept| after(&spot.place, kept).is_some());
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
            changes.push((spot.root, spot.pointer, spot.place, value));
        }
    }
    let mut places = vec![];
    for (root, pointer, place, value) in changes {
        root.set(case, &pointer, value);
        case.origins.insert(place.clone(), Origin::new("random", None));
        places.push(place);
    }
    places
}
