//! Works out the bindings of steps that were sent without any: ordinary requests, and those in reports that have none.
//! They are a guess until the steps have been sent with them, and what is then saved has them written out.

use std::sync::Arc;

use restest_model::Model;
use restest_plugin_api::{Binding, Interaction, Location};
use restest_wire::place::{Spot, after, spots};
use restest_wire::text_of;

/// Text shorter than this may be the same in two requests by chance.
const DISTINCTIVE: usize = 5;

/// The creation among `earlier` whose thing a gap of the path names.
fn in_path(model: &Model, step: &Interaction, spot: &Spot<'_>, earlier: &[Arc<Interaction>]) -> Option<(u64, String)> {
    let operation = model.api.position(&step.case.operation)?;
    let position = model.api.operations[operation].parameters.iter().position(|gap| gap.place == spot.place)?;
    let chain = &model.operations[operation].chain;
    // A namespace is known by the thing in it.
    let kind = *chain.get(position..)?.iter().find(|kind| !model.kinds[**kind].is_namespace)?;
    earlier.iter().filter(|made| made.accepted()).find_map(|made| {
        let maker = model.api.position(&made.case.operation)?;
        model.makers(kind).iter().find(|known| known.operation == maker)?;
        let part = model.address_in(kind, made)?.into_iter().nth(position)?;
        (text_of(&part.value) == text_of(spot.value)).then_some((made.id, part.from))
    })
}

fn source(model: &Model, step: &Interaction, spot: &Spot<'_>, earlier: &[Arc<Interaction>]) -> Option<(u64, String)> {
    let change = step.case.change.as_ref();
    if change.is_some_and(|change| after(&spot.place, &change.place).is_some() && change.place != "body") {
        return None;
    }
    let by_origin = || {
        let seen_in = step.case.origins.get(&spot.place)?.interaction?;
        let source = earlier.iter().find(|other| other.id == seen_in)?;
        Some((source.id, model.expression_for(spot.value, &spot.place, source)?))
    };
    // A mutant has its control's values, but must not collide with what the control made.
    let by_text = || {
        spot.value.as_str().filter(|text| text.len() >= DISTINCTIVE)?;
        let is_made_up = |other: &&Arc<Interaction>| {
            other.case.origins.get(&spot.place).is_some_and(|origin| &*origin.source == "random")
        };
        let mut others = earlier.iter().filter(|other| change.is_none_or(|change| change.of != Some(other.id)));
        let source = others.find(is_made_up)?;
        Some((source.id, model.expression_for(spot.value, &spot.place, source)?))
    };
    match spot.root.location {
        Location::Path => in_path(model, step, spot, earlier).or_else(by_origin),
        _ => by_origin().or_else(by_text),
    }
}

pub fn with_bindings(model: &Model, steps: &[Arc<Interaction>]) -> Vec<Arc<Interaction>> {
    let bind = |(position, step): (usize, &Arc<Interaction>)| {
        let Some(operation) = model.api.operation(&step.case.operation) else { return step.clone() };
        let earlier = &steps[..position];
        let mut bound = Interaction::clone(step);
        bound.case.bindings.retain(|binding| earlier.iter().any(|other| other.id == binding.step));
        for spot in spots(operation, &step.case) {
            let is_bound = bound.case.bindings.iter().any(|one| one.place == spot.place && one.pointer == spot.pointer);
            if (spot.value.is_string() || spot.value.is_number())
                && !is_bound
                && let Some((id, from)) = source(model, step, &spot, earlier)
            {
                bound.case.bindings.push(Binding::new(&spot.place, &spot.pointer, id, from));
            }
        }
        Arc::new(bound)
    };
    steps.iter().enumerate().map(bind).collect()
}
