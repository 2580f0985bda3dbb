//! Makes a case meet its operation's rules between parameters, or break exactly one of them.

use restest_document::rules::{Input, Values};
use restest_document::schema::Types;
use restest_document::{Api, Operation};
use restest_plugin_api::{Action, Body, Case, Edit, Intent, Origin, Random, Value, json};
use restest_wire::place::{Place, after};

use crate::shape::Shapes;

const INVENTED: usize = 3;

fn places(api: &Api, operation: &Operation) -> Option<Vec<Place>> {
    operation.rules.inputs.iter().map(|input| Place::parse(api, operation, &input.place).ok()).collect()
}

fn values_in(places: &[Place], case: &Case) -> Values {
    places.iter().map(|place| place.get(case).filter(|value| !value.is_null()).cloned()).collect()
}

pub fn is_broken(api: &Api, operation: &Operation, case: &Case) -> bool {
    let broken = |places: Vec<Place>| !operation.rules.broken(&values_in(&places, case)).is_empty();
    !operation.rules.all.is_empty() && places(api, operation).is_some_and(broken)
}

fn invented(shapes: &Shapes, input: &Input, random: &mut dyn Random) -> Vec<Value> {
    let field = shapes.field(&[input.schema]);
    let mut values = vec![];
    for shape in field.shapes.iter().filter(|shape| shape.kind() != Types::NULL) {
        values.extend(shape.choices.iter().flatten().chain(&shape.examples).chain(&shape.default).cloned());
        match shape.kind() {
            Types::OBJECT => values.push(json!({})),
            Types::ARRAY => values.extend(shapes.element(shape, 0).shapes.iter().filter_map(|element| {
                let item = element.choices.as_ref().and_then(|choices| choices.first().cloned());
                Some(json!([item.or_else(|| element.limits.invent("", random))?]))
            })),
            _ => values.extend(
                (0..INVENTED).filter_map(|_| shape.limits.invent(restest_wire::place::name_of(&input.place), random)),
            ),
        }
    }
    random.shuffle(&mut values);
    values
}

/// Changes as little as it can. `full` gives a case with every optional part, from the strategy's own sources.
/// Returns whether the rules are met.
pub fn meet(
    shapes: &Shapes,
    operation: usize,
    case: &mut Case,
    full: impl FnOnce(&mut dyn Random) -> Option<Case>,
    random: &mut dyn Random,
) -> bool {
    let (api, declared) = (&shapes.api, &shapes.api.operations[operation]);
    let Some(places) = places(api, declared).filter(|_| is_broken(api, declared, case)) else { return true };
    let (now, full) = (values_in(&places, case), full(random).unwrap_or_default());
    let drawn = values_in(&places, &full);
    let offers = declared
        .rules
        .inputs
        .iter()
        .zip(&drawn)
        .map(|(input, drawn)| drawn.iter().cloned().chain(invented(shapes, input, random)).collect());
    let offers: Vec<Vec<Value>> = offers.collect();
    let mut order = Vec::from_iter(0..places.len());
    random.shuffle(&mut order);
    let Some(solved) = declared.rules.solve(&api.schemas, &now, &offers, &order) else { return false };
    for (position, (place, value)) in
        places.iter().zip(solved).enumerate().filter(|(position, (_, value))| *value != now[*position])
    {
        let written = place.to_string();
        case.origins.retain(|known, _| after(known, &written).is_none());
        let Some(value) = value else {
            place.root.remove(case, &place.pointer());
            continue;
        };
        if let Some(body) = declared.body.as_ref().filter(|_| case.body.is_none() && place.label == "body") {
            case.body = full.body.clone().or(Some(Body::new(&body.media[0].media_type, json!({}))));
        }
        let origin = full.origins.get(&written).filter(|_| drawn[position].as_ref() == Some(&value));
        case.origins.insert(written, origin.cloned().unwrap_or_else(|| Origin::new("rule", None)));
        place.set(case, value);
    }
    case.intent = Intent::Unknown;
    !is_broken(api, declared, case)
}

/// For each rule and each input, a change to that input alone that breaks that rule and no other.
pub fn breaking_edits(shapes: &Shapes, case: &Case, random: &mut dyn Random) -> Vec<Edit> {
    let api = &shapes.api;
    let Some((operation, places)) = api.operation(&case.operation).and_then(|one| Some((one, places(api, one)?)))
    else {
        return vec![];
    };
    let (rules, now) = (&operation.rules, values_in(&places, case));
    let mut edits: Vec<Edit> = vec![];
    for (position, input) in rules.inputs.iter().enumerate().filter(|_| rules.broken(&now).is_empty()) {
        let mut changed = now.clone();
        for value in rules.candidates(&api.schemas, position, &now, &invented(shapes, input, random)) {
            changed[position] = value;
            let [only] = rules.broken(&changed)[..] else { continue };
            let (action, what) =
                changed[position].clone().map_or((Action::Remove, "left out"), |value| (Action::Set(value), "given"));
            let description = format!("{what}, against the rule `{}`", rules.all[only].text);
            if edits.iter().all(|known| known.place != input.place || known.description != description) {
                edits.push(Edit::new(&input.place, action, Intent::RefusalExpected, description));
            }
        }
    }
    edits
}
