//! The call that one step of a workflow stands for.

use restest_plugin_api::{Body, Location, Value};
use restest_teach::workflow::{Expression, Step, Written};
use restest_text::steps;
use restest_wire::place::Place;

use super::scope::{Known, Named, Scope};
use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::{Lab, Untried};

pub struct Request {
    pub call: Call,
    /// The inputs that get their value here, each with where the request will have it.
    pub inputs: Vec<(String, String)>,
    /// The sources fill some part of it.
    pub draws: bool,
    pub reuses_made_up: bool,
    pub has_computed: bool,
}

fn place_of(pointer: &str) -> String {
    let add = |place: String, step: String| {
        if step.parse::<usize>().is_ok() { place + "[]" } else { format!("{place}.{step}") }
    };
    steps(pointer).fold("body".into(), add)
}

fn input_name(rest: &str) -> &str {
    rest.split('#').next().unwrap_or_default()
}

pub fn build(
    lab: &dyn Lab,
    step: &Step,
    operation: usize,
    scope: &mut Scope,
    finished: &[(String, Named)],
) -> Result<Request, Untried> {
    let (api, call) = (&lab.model().api, Call::new(operation, step.role, Basis::New(Fill::Usual)));
    let declared = &api.operations[operation];
    let lacks_a_parameter = declared
        .parameters
        .iter()
        .any(|one| one.required && step.parameters.iter().all(|given| given.place != one.place));
    let lacks_a_body = declared.body.is_some() && step.body.as_ref().is_none_or(|body| body.frame.is_none());
    let (inputs, reuses_made_up, has_computed) = Default::default();
    let mut request = Request {
        call: Call { is_bare: true, ..call },
        inputs,
        draws: lacks_a_parameter || lacks_a_body,
        reuses_made_up,
        has_computed,
    };
    if let Some(body) = &step.body {
        let frame = body.frame.clone().map(|frame| Pinned::Frame(Body::new(&body.media_type, frame)));
        request.call.pins.extend(frame.map(|frame| Pin::new("body", frame)));
    }
    let parameters = step.parameters.iter().map(|one| {
        let name = declared
            .parameters
            .iter()
            .find(|known| known.place == one.place)
            .map_or(one.place.trim_start_matches("header:"), |known| &known.name);
        (
            Pin { pointer: Some(String::new()), ..Pin::new(&one.place, Pinned::Drawn) },
            format!("$request.{}.{name}", one.location.unwrap_or(Location::Query).as_str()),
            &one.value,
        )
    });
    let parts = step.body.iter().flat_map(|body| &body.parts).map(|(pointer, written)| {
        (
            Pin { pointer: Some(pointer.clone()), ..Pin::new(place_of(pointer), Pinned::Drawn) },
            format!("$request.body#{pointer}"),
            written,
        )
    });
    for (mut pin, from, written) in parameters.chain(parts) {
        let unset = |expression: &Expression, scope: &Scope| match expression {
            Expression::Input { rest } if scope.named(expression, finished).is_none() => {
                Some(input_name(rest).to_owned())
            }
            _ => None,
        };
        if let Written::Expression(expression) = written
            && let Some(name) = unset(expression, scope)
        {
            let is_drawn_as_a_part =
                Place::parse(api, declared, &pin.place).is_ok_and(|place| Some(place.pointer()) == pin.pointer);
            let is_used_twice = request.inputs.iter().any(|(known, _)| *known == name);
            if is_drawn_as_a_part && !is_used_twice && uses_of(step, &name) == 1 {
                request.draws = true;
                request.inputs.push((name, from));
                request.call.pins.push(pin);
                continue;
            }
        }
        // An input inside text, or in several places, must be known before the request is built.
        for expression in written.expressions() {
            if let Some(name) = unset(expression, scope) {
                let place = Place::parse(api, declared, &pin.place).ok();
                let drawn = lab.draft(operation, Fill::Full).ok().and_then(|case| place?.get(&case).cloned());
                let value = drawn.unwrap_or_else(|| Value::from(format!("input{}", lab.draw(1_000_000))));
                scope.inputs.push((name.clone(), Known { is_made_up: true, ..Known::plain(value) }));
                request.inputs.extend(matches!(written, Written::Expression(_)).then(|| (name, from.clone())));
            }
        }
        let lacking =
            || Untried(format!("no earlier step gave the value that `{}` needs at `{}`", step.id, pin.place).into());
        let known = scope.value(written, finished).ok_or_else(lacking)?;
        request.reuses_made_up |= known.is_made_up;
        request.has_computed |= known.is_computed;
        pin.value = known.from.map_or(Pinned::Literal(known.value), |(step, from)| Pinned::From(step, from));
        request.call.pins.push(pin);
    }
    Ok(request)
}

fn uses_of(step: &Step, input: &str) -> usize {
    let parts = step.body.iter().flat_map(|body| &body.parts).map(|(_, part)| part);
    let all = step.parameters.iter().map(|parameter| &parameter.value).chain(parts).flat_map(Written::expressions);
    all.filter(|expression| matches!(expression, Expression::Input { rest } if input_name(rest) == input)).count()
}
