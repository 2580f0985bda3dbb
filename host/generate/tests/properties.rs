//! Seeded properties of invention and of the parsers, and the draws that a seed promises.

use std::sync::Arc;

use restest_document::Api;
use restest_document::schema::Side;
use restest_generate::{Generator, Lane, Setup, Stream};
use restest_plan::Dictionary;
use restest_plan::{DEFAULT_PLAN, Kind, Plan};
use restest_plugin_api::{Random, Value, json};
use restest_text::{Parsed, RepeatedKeys};
use restest_wire::place::Place;

fn parsed(text: &str) -> Option<Parsed> {
    Parsed::new("test", text.into(), RepeatedKeys::Refuse).ok()
}

fn read(text: &str) -> Option<Arc<Api>> {
    restest_document::read(parsed(text)?, "file:///test".parse().unwrap(), &mut |_| Err("none".into()))
        .ok()
        .map(Arc::new)
}

fn posting(schema: &Value) -> Arc<Api> {
    let body = json!({"required": true, "content": {"application/json": {"schema": schema}}});
    read(&json!({"openapi": "3.1.0", "paths": {"/x": {"post": {"requestBody": body}}}}).to_string()).unwrap()
}

fn only_random() -> Plan {
    Plan::read(
        &parsed("{version: 2, strategies: [{name: a, kind: nominal, share: 1, sources: [{source: random}]}]}").unwrap(),
        &[],
    )
    .unwrap()
}

fn invented(schema: &Value, count: u64) -> Vec<Value> {
    let plan = only_random();
    let mut generator = Generator::new(Setup::bare(posting(schema), &plan, &[0]));
    (0..count)
        .filter_map(|number| generator.sample(0, 0, &mut Stream::new(1, Lane::Ordinary, number)).ok()?.body)
        .map(|body| body.value)
        .collect()
}

fn number(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// In ascending order, with room for a whole multiple of every step between any two.
const LIMITS: [&str; 12] = [
    "-1.7976931348623157e308",
    "-9223372036854775808",
    "-2147483649",
    "-1000.5",
    "-100",
    "0",
    "100",
    "1000.25",
    "2147483647",
    "9223372036854775807",
    "1e30",
    "1.7976931348623157e308",
];
const PATTERNS: [&str; 6] = ["^[a-z]+$", "^[A-Z][0-9]*$", "^(a|bc|[x-z])+$", "[0-9]", "^\\w+$", "^[^a-z]*$"];

/// A schema that some value satisfies.
fn schema(depth: usize, random: &mut dyn Random) -> Value {
    let mut made = json!({});
    let mut maybe = |key: &str, value: Value, random: &mut dyn Random| {
        if random.chance(0.5) {
            made[key] = value;
        }
    };
    let kind = match random.below(if depth < 3 { 9 } else { 5 }) {
        0..=2 => {
            let low = random.below(LIMITS.len() - 1);
            let high = low + 1 + random.below(LIMITS.len() - low - 1);
            maybe("minimum", number(LIMITS[random.below(low + 1)]), random);
            maybe("exclusiveMinimum", number(LIMITS[low]), random);
            maybe("maximum", number(LIMITS[high]), random);
            maybe("exclusiveMaximum", number(LIMITS[high]), random);
            maybe("multipleOf", number(["0.01", "0.25", "3", "7", "2.5"][random.below(5)]), random);
            ["integer", "number"][random.below(2)]
        }
        3 | 4 => {
            let least = [0, 1, 3, 70][random.below(4)];
            maybe("minLength", least.into(), random);
            maybe("maxLength", [least.max(1), least + 5, 2_147_483_647][random.below(3)].into(), random);
            maybe("pattern", PATTERNS[random.below(PATTERNS.len())].into(), random);
            "string"
        }
        5 => {
            let least = random.below(4);
            maybe("minItems", least.into(), random);
            maybe("maxItems", [least, 2_147_483_647][random.below(2)].into(), random);
            match random.chance(0.3) {
                true => (made["uniqueItems"], made["items"]) = (true.into(), json!({"enum": [1, "1", null]})),
                false => made["items"] = schema(depth + 1, random),
            }
            "array"
        }
        6 => {
            maybe("required", json!(["a"]), random);
            maybe("minProperties", 2.into(), random);
            maybe("dependentRequired", json!({"b": ["c"]}), random);
            maybe("additionalProperties", false.into(), random);
            made["properties"] = ["a", "b", "c"].into_iter().map(|name| (name, schema(depth + 1, random))).collect();
            "object"
        }
        7 => return json!({"anyOf": [schema(depth + 1, random), schema(depth + 1, random)]}),
        _ => {
            let inner = schema(depth + 1, random);
            let compositions = [
                json!({"allOf": [inner, {"not": {"type": "null"}}]}),
                json!({"oneOf": [inner, {"type": "boolean"}]}),
                json!({"type": "object", "required": ["k"], "properties": {"k": {"enum": [1, 2]}}, "if": {"properties": {"k": {"const": 1}}}, "then": {"required": ["v"], "properties": {"v": inner}}}),
            ];
            return compositions[random.below(3)].clone();
        }
    };
    made["type"] = kind.into();
    made
}

#[test]
fn random_values_are_valid_under_an_independent_validator() {
    for seed in 0..600 {
        let schema = schema(0, &mut Stream::new(seed, Lane::Probe, 0));
        let (validator, values) = (jsonschema::draft202012::new(&schema).unwrap(), invented(&schema, 8));
        assert_eq!(values.len(), 8, "seed {seed}: no value for {schema}");
        values.iter().for_each(|value| assert!(validator.is_valid(value), "seed {seed}: {value} breaks {schema}"));
    }
}

#[test]
fn our_validator_agrees_with_an_independent_one() {
    let schemas: Vec<Value> = (0..120).map(|seed| schema(1, &mut Stream::new(seed, Lane::Probe, 1))).collect();
    let values: Vec<Value> = schemas.iter().flat_map(|schema| invented(schema, 1)).chain(LIMITS.map(number)).collect();
    for schema in &schemas {
        let (api, theirs) = (posting(schema), jsonschema::draft202012::new(schema).unwrap());
        let id = api.operations[0].body.as_ref().unwrap().media[0].schema;
        let exported = jsonschema::draft202012::new(&api.schemas.export(&[id])).unwrap();
        for value in &values {
            assert_eq!(
                api.schemas.validate(id, value, Side::Reply).is_ok(),
                theirs.is_valid(value),
                "{value} under {schema}"
            );
            assert_eq!(exported.is_valid(value), theirs.is_valid(value), "{value} under the export of {schema}");
        }
    }
}

fn any_value(depth: usize, random: &mut dyn Random) -> Value {
    match random.below(if depth == 0 { 4 } else { 8 }) {
        0 => random.below(4).into(),
        1 => ["a", "b", "é b", ""][random.below(4)].into(),
        2 => Value::Null,
        3 => random.chance(0.5).into(),
        4 | 5 => (0..random.below(4)).map(|_| any_value(depth - 1, random)).collect(),
        _ => (0..random.below(4)).map(|_| (["a", "b", "c"][random.below(3)], any_value(depth - 1, random))).collect(),
    }
}

/// Any keyword beside any other, whether or not a value can meet them.
fn any_schema(depth: usize, random: &mut dyn Random) -> Value {
    if depth == 0 {
        let leaves = json!([true, false, {"type": "integer"}, {"type": "string"}, {"required": ["a"]}, {"const": 1}, {"enum": []}, {"$ref": "#/components/schemas/Short"}]);
        return leaves[random.below(8)].clone();
    }
    let mut made = json!({});
    for _ in 0..=random.below(3) {
        let (one, other, count) =
            (any_schema(depth - 1, random), any_schema(random.below(depth), random), random.below(3));
        let keywords = json!({
            "allOf": [one, other], "anyOf": [one, other], "oneOf": [one, other], "not": one, "if": one, "then": one, "else": one,
            "properties": {"a": one, "b": other}, "patternProperties": {"^[bc]": one}, "propertyNames": one,
            "additionalProperties": {"allOf": [one]}, "unevaluatedProperties": other, "dependentSchemas": {"a": one},
            "dependentRequired": {"a": ["b"]}, "required": ["b"], "minProperties": count, "maxProperties": count,
            "prefixItems": [one, other], "items": one, "contains": one, "unevaluatedItems": other, "minContains": count,
            "maxContains": count, "minItems": count, "maxItems": count, "uniqueItems": true, "minLength": count,
            "maxLength": count, "pattern": "\\s|^a", "minimum": count, "exclusiveMaximum": count, "multipleOf": 2,
        });
        let keywords = keywords.as_object().unwrap();
        let (name, value) = keywords.iter().nth(random.below(keywords.len())).unwrap();
        made[name] = value.clone();
    }
    made
}

#[test]
fn our_validator_agrees_with_an_independent_one_on_every_keyword() {
    let values: Vec<Value> = (0..60).map(|seed| any_value(2, &mut Stream::new(seed, Lane::Probe, 2))).collect();
    let components = json!({"schemas": {"Short": {"maxLength": 1, "maxItems": 1, "properties": {"c": true}}}});
    for seed in 0..500 {
        let schema = any_schema(2, &mut Stream::new(seed, Lane::Probe, 3));
        let body = json!({"content": {"application/json": {"schema": schema}}});
        let document =
            json!({"openapi": "3.1.0", "components": components, "paths": {"/x": {"post": {"requestBody": body}}}});
        let api = read(&document.to_string()).unwrap();
        let theirs = jsonschema::draft202012::new(&json!({"allOf": [schema], "components": components})).unwrap();
        let id = api.operations[0].body.as_ref().unwrap().media[0].schema;
        for value in &values {
            assert_eq!(
                api.schemas.validate(id, value, Side::Reply).is_ok(),
                theirs.is_valid(value),
                "{value} under {schema}"
            );
        }
    }
}

#[test]
fn patterns_mean_what_their_dialects_say_or_are_unreadable() {
    use restest_document::schema::Pattern;
    let rows = [
        (r"^\Qv1.\E\d+$", "v1.4", "Qv1cE4"),
        (r"^[a-z&&[^aeiou]]+$", "xyz", "abc"),
        (r"^[a-z-[aeiou]]+$", "xyz", "abc"),
        (r"^[a-d[m-p]]+$", "an", "a]"),
        (r"^[^[\]]+$", "ab", "a["),
        (r"^[\Q^-]\E]+$", "^]", "_"),
        (r"^a\hb\R$", "a b\r\n", "ahbR"),
        (r"^\p{javaUpperCase}\p{IsLatin}$", "Éa", "éa"),
        (r"/^ab$/i", "AB", "ac"),
        (r"/^a.b$/s", "a\nb", "ab"),
        (r"^\s$", "\u{feff}", "\u{85}"),
        (r"a\b", "aé", "ab"),
        (r"\A\w++\z", "ab", "a b"),
    ];
    for (source, good, bad) in rows {
        let pattern = Pattern::new(source).expect(source);
        assert_eq!((pattern.matches(good), pattern.matches(bad)), (Some(true), Some(false)), "{source}");
        let made = invented(&json!({"type": "string", "pattern": source}), 4);
        assert!(
            made.len() == 4 && made.iter().all(|text| pattern.allows(text.as_str().unwrap())),
            "{source}: {made:?}"
        );
    }
    for source in [r"\Ga", r"\X", r"\p{InNoSuchBlock}", r"\uZZZZ", r"\N{DIGIT ONE}"] {
        assert!(Pattern::new(source).is_none(), "{source}");
    }
}

#[test]
fn narrow_ranges_are_hit_and_empty_ones_are_not() {
    let only = |schema: &str| {
        invented(&number(schema), 5).iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(
        only(
            r#"{"type": "integer", "exclusiveMinimum": 9223372036854775805, "exclusiveMaximum": 9223372036854775807}"#
        ),
        ["9223372036854775806".into()].into()
    );
    assert_eq!(
        only(r#"{"type": "integer", "minimum": 0.5, "maximum": 7, "allOf": [{"multipleOf": 2}, {"multipleOf": 1.5}]}"#),
        ["6".into()].into()
    );
    assert_eq!(only(r#"{"type": "number", "minimum": 0.1, "maximum": 0.1}"#), ["0.1".into()].into());
    assert!(only(r#"{"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}"#).is_empty());
    let tiny = invented(&number(r#"{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1e-30}"#), 20);
    assert!(tiny.len() == 20 && tiny.iter().all(|n| (f64::MIN_POSITIVE..1e-30).contains(&n.as_f64().unwrap())));
}

#[test]
fn invention_reaches_each_sort_of_value() {
    let numbers: Vec<f64> =
        invented(&json!({"type": ["number", "null"], "minimum": -50}), 300).iter().filter_map(Value::as_f64).collect();
    assert!(
        numbers.iter().any(|n| n.fract() != 0.0)
            && numbers.iter().any(|n| *n < 0.0)
            && numbers.contains(&0.0)
            && numbers.iter().any(|n| *n > 100.0)
    );
    let lengths: std::collections::BTreeSet<usize> =
        invented(&json!({"type": "array"}), 100).iter().map(|list| list.as_array().unwrap().len()).collect();
    assert_eq!(lengths, [0, 1, 2, 3].into());
}

#[test]
fn a_seed_gives_these_draws() {
    let draws = |lane, number| {
        let mut stream = Stream::new(42, lane, number);
        [stream.next_u64(), stream.next_u64()]
    };
    // Worked out apart from this code, from the published definitions of SplitMix64 and xoshiro256++.
    let expected = [
        [5745406364259058299, 14696793783180127503],
        [13458050123120208970, 13234748070412633538],
        [3471403494904132250, 12132513634014805460],
    ];
    assert_eq!([draws(Lane::Ordinary, 0), draws(Lane::Ordinary, 1), draws(Lane::Check, 1)], expected);
}

#[test]
fn the_default_plan_is_pinned() {
    let plan = Plan::read(&Plan::default_file(), &[]).unwrap();
    let strategies: Vec<_> = plan.strategies.iter().map(|s| (s.name.as_str(), s.kind, s.share, s.adapt)).collect();
    assert_eq!(
        strategies,
        [
            ("nominal", Kind::Nominal, 55, true),
            ("mutation", Kind::Mutation, 30, true),
            ("sequences", Kind::Sequences, 10, true),
            ("fuzzing", Kind::Fuzzing, 5, false)
        ]
    );
    let sources = "[One(Enum), Group([(Example, 4), (Random, 4), (Observed, 25), (Lists, 22), (Default, 2), (Learned, 15), (Plugins, 14), (Traffic, 14)])]";
    assert!(plan.strategies.iter().all(|strategy| format!("{:?}", strategy.sources) == sources));
    assert_eq!((plan.operations, plan.checks), Default::default());
}

/// Damages text the way that slips and truncation do.
fn damaged(text: &str, random: &mut dyn Random) -> String {
    const PIECES: [&str; 18] = [
        "{",
        "}",
        "[",
        "]",
        ":",
        "\n",
        "-",
        "*a",
        "null",
        "1e999",
        "-1",
        "\"",
        "\\",
        "é",
        "(",
        "$ref: '#'",
        ".",
        "99999999999999999999",
    ];
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..=random.below(2) {
        let start = random.below(characters.len());
        let end = (start + random.below(6)).min(characters.len());
        characters.splice(start..end, PIECES[random.below(PIECES.len())].chars().filter(|_| start % 3 != 0));
    }
    characters.into_iter().collect()
}

const DOCUMENT: &str = "openapi: 3.0.0
paths:
  /a/{id}.{x}:
    put:
      parameters:
        - {in: path, name: id, style: matrix, schema: &a {type: integer, minimum: 1, multipleOf: 2}}
        - {in: query, name: q.r, schema: {type: array, minItems: 1, items: *a}}
      requestBody:
        content:
          application/xml:
            schema:
              required: [p]
              properties:
                p: {pattern: '^[a-c]{2,4}(x|y)$', maxLength: 9}
                s: {$ref: '#/paths/~1a~1{id}.{x}/put/requestBody/content/application~1xml/schema'}
";

#[test]
fn a_damaged_document_is_refused_or_gives_requests_that_can_be_sent() {
    let plan = Plan::read(&Plan::default_file(), &[]).unwrap();
    let mut sent = 0;
    for api in (0..1500).filter_map(|seed| read(&damaged(DOCUMENT, &mut Stream::new(seed, Lane::Probe, 2)))) {
        let mut generator = Generator::new(Setup::bare(api.clone(), &plan, &Vec::from_iter(0..api.operations.len())));
        for (operation, strategy) in
            generator.testable.clone().into_iter().flat_map(|operation| [(operation, 0), (operation, 3)])
        {
            let case = generator.sample(strategy, operation, &mut Stream::new(sent, Lane::Ordinary, 0));
            let Some(request) = case.ok().and_then(|case| restest_wire::encode(&api, &Default::default(), &case).ok())
            else {
                continue;
            };
            assert!(
                request.url.starts_with('/') && request.url.bytes().all(|byte| byte.is_ascii_graphic()),
                "{}",
                request.url
            );
            sent += 1;
        }
    }
    assert!(sent > 500, "{sent}");
}

#[test]
fn a_damaged_plan_or_dictionary_is_read_or_refused_with_a_line() {
    let api = read(DOCUMENT).unwrap();
    let dictionary = "version: 1\nname: d\nkeyedBy: operationAndParameter\nvalues:\n  PUT /a/{id}.{x}:\n    q.r[]: [2]\n    body.s.p: [abx]\n";
    assert_eq!(Dictionary::read(&parsed(dictionary).unwrap(), &api).unwrap().1, [""; 0]);
    for seed in 0..1500 {
        let random = &mut Stream::new(seed, Lane::Probe, 3);
        let plan = parsed(&damaged(DEFAULT_PLAN, random)).and_then(|file| Plan::read(&file, &[]).err());
        let dictionary = parsed(&damaged(dictionary, random)).and_then(|file| Dictionary::read(&file, &api).err());
        plan.iter().chain(&dictionary).for_each(|problem| assert!(problem.line.is_some(), "seed {seed}: {problem}"));
    }
}

#[test]
fn a_place_that_is_read_is_written_back_the_same() {
    let api = read(DOCUMENT).unwrap();
    for seed in 0..3000 {
        let text =
            damaged(["body.s.s.p", "q.r[]", "path:id"][seed as usize % 3], &mut Stream::new(seed, Lane::Probe, 4));
        if let Ok(place) = Place::parse(&api, &api.operations[0], &text) {
            assert_eq!(place.to_string(), text.trim_start_matches("path:"));
        }
    }
}

#[test]
fn text_made_for_a_damaged_pattern_matches_it() {
    let mut compared = 0;
    for seed in 0..600 {
        let pattern = damaged("^[a-f0-9]{2,5}(-x|\\d+)?[A-Z]$", &mut Stream::new(seed, Lane::Probe, 5));
        let schema = json!({"type": "string", "pattern": pattern});
        // Where the two dialects read a pattern differently, there is nothing to compare.
        let is_plain = !pattern.contains("[[")
            && pattern.matches('[').count() == pattern.matches(']').count()
            && !pattern.contains("[]")
            && !pattern.contains("--");
        let values = invented(&schema, 2);
        if let (Ok(regex), true) = (regex::Regex::new(&pattern), is_plain && posting(&schema).notices.is_empty()) {
            values.iter().for_each(|value| assert!(regex.is_match(value.as_str().unwrap()), "{value} for {pattern}"));
            compared += values.len();
        }
    }
    assert!(compared > 200, "{compared}");
}
