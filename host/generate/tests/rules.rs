//! Random rules between parameters, held to a second reading of them that shares no code with the first.

use std::sync::Arc;

use restest_generate::{Generator, Lane, Setup, Stream};
use restest_plan::Plan;
use restest_plugin_api::{Case, Intent, Location, Random, Value, json};
use restest_text::{Parsed, RepeatedKeys};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e-e"];
type Values = [Option<i64>; 5];
type Holds = Box<dyn Fn(&Values) -> bool>;

fn name(position: usize) -> String {
    if position == 4 { "[e-e]".into() } else { NAMES[position].into() }
}

fn predicate(depth: usize, random: &mut dyn Random) -> (String, Holds) {
    let (x, limit) = (random.below(5), random.below(20) as i64);
    let y = (x + 1 + random.below(4)) % 5;
    let (first, second) = (name(x), name(y));
    if depth == 0 {
        return match random.below(6) {
            0 => (format!("{first} > {limit}"), Box::new(move |v| v[x].is_some_and(|x| x > limit))),
            1 => (format!("{first}==3|{limit}"), Box::new(move |v| v[x].is_some_and(|x| x == 3 || x == limit))),
            2 => (format!("{first} < {second}"), Box::new(move |v| v[x].zip(v[y]).is_none_or(|(x, y)| x < y))),
            3 => (
                format!("({first} + {second}) == {limit}"),
                Box::new(move |v| v[x].zip(v[y]).is_none_or(|(x, y)| x + y == limit)),
            ),
            _ => (first, Box::new(move |v| v[x].is_some())),
        };
    }
    let ((p, holds_p), (q, holds_q)) = (predicate(depth - 1, random), predicate(0, random));
    let (text, truth): (String, fn(bool, bool) -> bool) = match random.below(7) {
        0 => (format!("IF {p} THEN {q}"), |p, q| !p || q),
        1 => (format!("Or({p}, {q})"), |p, q| p || q),
        2 => (format!("OnlyOne({p}, {q})"), |p, q| p != q),
        3 => (format!("AllOrNone({p}, {q})"), |p, q| p == q),
        4 => (format!("ZeroOrOne({p}, {q})"), |p, q| !(p && q)),
        5 => (format!("({p}) OR NOT {q}"), |p, q| p || !q),
        _ => (format!("NOT ({p}) AND {q}"), |p, q| !p && q),
    };
    (text, Box::new(move |v| truth(holds_p(v), holds_q(v))))
}

fn values_in(case: &Case) -> Values {
    let in_body = |name: &str| case.body.as_ref()?.value.get(name);
    NAMES.map(|name| case.parameter(Location::Query, name).or(in_body(name)).and_then(Value::as_i64))
}

#[test]
fn nominal_requests_meet_satisfiable_rules_and_a_mutant_breaks_exactly_one() {
    let parsed = |text: String| Parsed::new("test", text.into(), RepeatedKeys::Refuse).unwrap();
    let strategy = |kind: &str| json!({"name": kind, "kind": kind, "share": 1, "sources": [{"source": "random"}]});
    let plan = Plan::read(
        &parsed(json!({"version": 2, "strategies": [strategy("nominal"), strategy("mutation")]}).to_string()),
        &[],
    )
    .unwrap();
    let mut mutants = 0;
    for seed in 0..150 {
        let random: &mut dyn Random = &mut Stream::new(seed, Lane::Probe, 0);
        // Rules that one request meets can all be met.
        let witness: Values = [0; 5].map(|_| random.chance(0.6).then(|| random.below(21) as i64));
        let rules: Vec<(String, Holds)> = std::iter::repeat_with(|| predicate(1 + random.below(2), random))
            .filter(|(_, holds)| holds(&witness))
            .take(3)
            .collect();
        let (texts, number) = (
            Vec::from_iter(rules.iter().map(|(text, _)| format!("{text};"))),
            json!({"type": "integer", "minimum": 0, "maximum": 20}),
        );
        let parameters =
            Value::from_iter(NAMES[..3].iter().map(|name| json!({"in": "query", "name": name, "schema": number})));
        let body = json!({"required": true, "content": {"application/json": {"schema": {"type": "object", "properties": {"d": number, "e-e": number}}}}});
        let document = json!({"openapi": "3.1.0", "paths": {"/x": {"post": {"parameters": parameters, "requestBody": body, "x-dependencies": texts}}}});
        let api = restest_document::read(parsed(document.to_string()), "file:///test".parse().unwrap(), &mut |_| {
            Err("none".into())
        })
        .unwrap();
        assert_eq!(api.notices, [""; 0], "{witness:?}");
        let mut setup = Setup::bare(Arc::new(api), &plan, &[0]);
        setup.switched_off =
            restest_generate::operator_names().filter(|name| *name != "breakADependency").map(String::from).collect();
        let mut generator = Generator::new(setup);
        for number in 0..12 {
            let case = generator
                .sample(number as usize % 2, 0, &mut Stream::new(seed, Lane::Ordinary, number))
                .unwrap_or_else(|why| panic!("{why:?}: {texts:?}"));
            let broken = rules.iter().filter(|(_, holds)| !holds(&values_in(&case))).count();
            assert_eq!(broken, usize::from(case.change.is_some()), "{texts:?}: {:?}", values_in(&case));
            assert_eq!(case.intent == Intent::RefusalExpected, case.change.is_some());
            mutants += broken;
        }
    }
    assert!(mutants > 700, "{mutants}");
}
