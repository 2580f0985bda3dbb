//! Documents as they really are.

use std::collections::BTreeSet;

use crate::support::*;

fn with_schemas(version: &str, body: Value, schemas: Value) -> Scratch {
    let mut api = document(json!({"/x": {"post": posting(body)}}));
    (api["openapi"], api["components"]) = (json!(version), json!({ "schemas": schemas }));
    Scratch::with_document(&api)
}

fn refer(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn values(schema: Value, count: u32) -> Vec<Value> {
    bodies(&with_schemas("3.1.0", schema, json!({})).sample(&format!("--count {count}"))).into_iter().cloned().collect()
}

#[test]
fn recursion_is_bounded_and_an_endless_schema_skips_its_operation() {
    let tree = json!({"type": "object", "required": ["children", "next"], "properties": {"children": {"type": "array", "items": refer("Tree")}, "next": {"anyOf": [refer("Tree"), {"type": "null"}]}}});
    assert_eq!(with_schemas("3.1.0", refer("Tree"), json!({ "Tree": tree })).sample("--count 50").len(), 50);
    let needs = |name| json!({"type": "object", "required": ["a"], "properties": {"a": refer(name)}});
    let endless = with_schemas("3.0.3", refer("A"), json!({"A": needs("B"), "B": needs("A")}));
    assert!(text(&endless.check("api.json")["skipped"][0]["reason"]).contains("no finite value"));
    endless.restest("check api.json").expect(3);
    assert_eq!(
        with_schemas("3.0.3", refer("A"), json!({"A": refer("B"), "B": {"allOf": [refer("A")]}})).sample("").len(),
        1
    );
}

#[test]
fn a_reference_is_resolved_against_the_file_that_holds_it() {
    let scratch = Scratch::with(json!({"/pets/{id}": {"$ref": "paths/{id}/op.yaml"}}));
    scratch.write("paths/{id}/op.yaml", "get:\n  parameters:\n    - $ref: '../../shared parts/all.yaml#/id'\n");
    scratch
        .write("shared parts/all.yaml", "id: {in: path, name: id, schema: {$ref: 'kinds/id.json'}}")
        .write("shared parts/kinds/id.json", r#"{"enum": ["found"]}"#);
    assert_eq!(scratch.sample("")[0]["request"]["url"], "/pets/found");
}

#[test]
fn the_smallest_broken_part_is_dropped_and_located() {
    let scratch = Scratch::new();
    scratch.write(
        "api.json",
        "openapi: 3.0\ninfo: {title: 1, version: 1.0}\npaths:
  /a/{undeclared}:
    post:
      parameters:
        - {name: nowhere}
        - {in: query, name: n, required: 'true', schema: {type: string, enum: [1]}}
      requestBody:
        content:
          application.json: {}
          application/json:
            schema: {type: object, properties: {must: {type: strnig, required: true}, p: {pattern: '(', maxLength: n/a}}}
      responses: {200: {$ref: '#/none'}}
  /b: {get: 7, put: {requestBody: {$ref: '#/none'}}}
  /c/{open: {get: {}}
",
    );
    let checked = scratch.check("api.json");
    assert_eq!((&checked["operations"], list(&checked["skipped"]).len()), (&json!(["POST /a/{undeclared}"]), 3));
    for notice in [
        ":5: the path parameter `undeclared`",
        ":7: a parameter needs",
        ":11: `application.json`",
        ":13: `strnig`",
        ":13: `required: true`",
        ":13: the pattern",
        ":13: `maxLength` is not",
        ":14: `$ref: #/none`",
    ] {
        assert!(checked["notices"].to_string().contains(notice), "{notice} in {:#}", checked["notices"]);
    }
    let sample = &scratch.sample("")[0];
    assert!(
        sample["case"]["parameters"][1]["value"] == "1" && sample["case"]["body"]["value"].get("must").is_some(),
        "{sample}"
    );
}

#[test]
fn a_references_siblings_count_from_3_1_on() {
    let lengths = |version| {
        let scratch = with_schemas(
            version,
            json!({"$ref": "#/components/schemas/Text", "maxLength": 2}),
            json!({"Text": {"type": "string", "minLength": 2}}),
        );
        bodies(&scratch.sample("--count 20")).iter().map(|body| text(body).len()).max().unwrap()
    };
    assert!(lengths("3.1.0") == 2 && lengths("3.2.0") == 2 && lengths("3.0.3") > 2);
}

#[test]
fn every_branch_of_a_discriminator_is_reached_with_its_tag() {
    let pet = json!({"oneOf": [refer("Cat"), refer("Dog")], "discriminator": {"propertyName": "kind", "mapping": {"kitty": "#/components/schemas/Cat"}}});
    let branch = |own: &str| json!({"allOf": [refer("Pet"), {"type": "object", "required": [own], "properties": {"kind": {"type": "string"}, own: {"type": "boolean"}}}]});
    let samples =
        with_schemas("3.0.3", refer("Pet"), json!({"Pet": pet, "Cat": branch("purrs"), "Dog": branch("barks")}))
            .sample("--count 40");
    let seen: BTreeSet<_> =
        bodies(&samples).iter().map(|body| (text(&body["kind"]), body.get("purrs").is_some())).collect();
    assert_eq!(seen, [("Dog", false), ("kitty", true)].into());
}

#[test]
fn branches_that_only_require_take_the_parents_properties() {
    let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "boolean"}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]});
    let seen: BTreeSet<_> =
        values(schema, 60).iter().map(|body| (body["a"].is_number(), body["b"].is_boolean())).collect();
    assert_eq!(seen, [(false, true), (true, false)].into());
}

#[test]
fn read_only_members_are_never_sent() {
    let base = json!({"type": "object", "properties": {"id": {"type": "integer", "readOnly": true}, "name": {"type": "string"}}});
    let schema = json!({"allOf": [base, {"required": ["id", "name"]}], "example": {"id": 1, "name": "stated"}});
    let sent = values(schema, 60);
    assert!(
        sent.iter().all(|body| body.get("id").is_none() && body["name"].is_string())
            && sent.contains(&json!({"name": "stated"}))
    );
}

#[test]
fn patterns_are_met_together_with_lengths_and_formats() {
    let schemas = [
        json!({"pattern": "^a$|^b{3}(x$|y$)", "minLength": 2}),
        json!({"pattern": "^[a-z]+-\\d+$", "minLength": 40, "maxLength": 41}),
        json!({"pattern": "^(?=.*[A-Z])(?=.*\\d)(?=.*[!@#]).{8,}$", "maxLength": 12}),
        json!({"pattern": "@example\\.com$", "format": "email", "maxLength": 20}),
        json!({"pattern": "^(ab|c)\\1\\u00e9$"}),
        json!({"pattern": "x", "minLength": 300, "maxLength": 2147483647}),
    ];
    for mut schema in schemas {
        schema["type"] = json!("string");
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        let sent = values(schema.clone(), 30);
        assert!(sent.len() == 30 && sent.iter().all(|value| validator.is_valid(value)), "{schema}: {sent:?}");
    }
    assert!(values(json!({"type": "string", "pattern": "^[\\w-.]{3}$"}), 5).iter().all(|value| text(value).len() == 3));
    assert_eq!(
        values(json!({"type": "string", "pattern": "^(?=.*zebra)(?=.*yak)[a-z]{8}$", "example": "zebrayak"}), 1),
        [json!("zebrayak")]
    );
}

#[test]
fn numbers_fit_their_width_and_formats_pass_a_strict_validator() {
    assert!(
        values(json!({"type": "integer", "format": "int32", "minimum": 2147483640}), 50)
            .iter()
            .all(|n| i32::try_from(n.as_i64().unwrap()).is_ok())
    );
    assert!(
        values(json!({"type": "number", "format": "float", "exclusiveMinimum": 16777216}), 50).iter().all(|n| n
            .as_f64()
            .unwrap()
            as f32
            > 16_777_216.0)
    );
    for format in ["email", "uuid", "date-time", "date", "time", "uri", "hostname", "ipv4", "ipv6", "duration"] {
        let schema = json!({"type": "string", "format": format});
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        assert!(values(schema, 20).iter().all(|value| validator.is_valid(value)), "{format}");
    }
    assert!(
        values(json!({"type": "string", "format": "uuid"}), 20)
            .iter()
            .all(|id| &text(id)[14..15] == "4" && "89ab".contains(&text(id)[19..20]))
    );
    let mutants = with_schemas(
        "3.0.3",
        json!({"type": "object", "properties": {"p": {"type": "string", "format": "password"}}}),
        json!({}),
    )
    .sample("--strategy mutation --count 100");
    assert!(mutants.iter().all(|mutant| mutant["case"]["change"]["operator"] != "breakAFormat"));
}

#[test]
fn of_many_optional_parameters_few_are_sent_at_once_and_all_in_time() {
    let parameters: Vec<Value> =
        (0..60).map(|n| json!({"in": "query", "name": format!("p{n}"), "schema": {"type": "integer"}})).collect();
    let samples = Scratch::with(json!({"/x": {"get": taking(json!(parameters))}})).sample("--count 500");
    let sent: Vec<&Vec<Value>> = samples.iter().map(|sample| list(&sample["case"]["parameters"])).collect();
    assert!(sent.iter().filter(|parameters| parameters.len() <= 3).count() > 350);
    assert_eq!(
        sent.iter().copied().flatten().map(|parameter| text(&parameter["name"])).collect::<BTreeSet<_>>().len(),
        60
    );
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "openapi: 3.0.3\ninfo: {title: T, version: '1'}\nx-base: &base {type: string}\npaths:\n  /x:\n    get:\n      description: |\n        \ttabbed\n      parameters:\n        - {in: query, name: c, required: true, schema: {<<: *base, enum: [NO]}}\n";
    let scratch = Scratch::new();
    for saved in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("---\n{clean}...\n"),
        clean.replace("3.0.3", "3.1"),
    ] {
        assert_eq!(scratch.write("api.json", saved).sample("")[0]["request"]["url"], "/x?c=NO");
    }
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("api.json", utf16).restest("check api.json").refused(&["save it as UTF-8"]);
}

#[test]
fn what_is_no_document_or_is_past_a_limit_is_refused_by_name() {
    let bomb =
        (1..40).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let wrong = [
        (String::new(), "is empty"),
        ("<html></html>".into(), "HTML"),
        ("swagger: '1.2'".into(), "version 1.2"),
        ("{\n\"openapi\": \"3.0.0\"\n\"paths\" }".into(), "api.json:3: is not valid JSON"),
        ("// Saved by an editor\n{\n\"openapi\": \"3.0.0\"\n}".into(), "api.json:1: is not valid JSON"),
        ("a: [\n".into(), "not valid YAML"),
        ("a:\u{a0}1\nb: 2".into(), "no-break space"),
        ("[".repeat(100_000), "256 levels"),
        (format!("a: {}", "[".repeat(100_000)), "256 levels"),
        ("- ".repeat(100_000), "256 levels"),
        (bomb, "aliases that expand"),
        (" ".repeat((64 << 20) + 1), "64 MiB"),
    ];
    let scratch = Scratch::new();
    for (content, words) in wrong {
        scratch.write("api.json", content).restest("check api.json").refused(&[words]);
    }
    scratch.restest("check none.yaml").refused(&["none.yaml: there is no such file"]);
}
