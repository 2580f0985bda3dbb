//! Servers that have fooled other testers, each beside the fault that it resembles.

use std::collections::{HashMap, HashSet};

use crate::support::*;

#[test]
fn text_is_never_the_wrong_type_for_a_string_parameter() {
    let text_at = |location, name| required(location, name, json!({"type": "string"}));
    let optional =
        json!({"in": "query", "name": "any", "schema": {"anyOf": [{"type": "integer"}, {"type": "string"}]}});
    let mut xml = taking(json!([]));
    xml["requestBody"] = json!({"content": {"application/xml": {"schema": {"type": "object", "properties": {"a": {"type": "string"}}}}}});
    let scratch =
        Scratch::with(json!({"/a/{p}": {"get": taking(json!([text_at("path", "p"), optional]))}, "/b": {"post": xml}}));
    let mock = Mock::start(|seen| {
        Reply::status(if seen.method == "POST" && seen.header("content-type").is_some_and(|t| t != "application/xml") {
            415
        } else {
            200
        })
    });
    assert_eq!(scratch.run(&mock, 500, "").expect(0).findings(), [""; 0]);
    let scratch =
        Scratch::with(json!({"/a/{p}": {"get": taking(json!([required("path", "p", json!({"type": "integer"}))]))}}));
    assert!(scratch.run(&mock, 300, "").expect(1).findings().contains(&"invalid-accepted GET /a/{p}".into()));
}

#[test]
fn a_mutants_intent_is_true_of_what_is_sent_by_an_independent_validator() {
    let schema = json!({"type": "object", "required": ["n"], "dependentRequired": {"card": ["expiry"]}, "properties": {
        "n": {"type": "integer", "format": "int32", "exclusiveMinimum": 0, "multipleOf": 5},
        "either": {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "string", "pattern": "^[a-z0-9]+$"}, {"type": "number", "maximum": 2.5}]},
        "card": {"type": ["string", "null"], "minLength": 2}, "expiry": {"enum": [1, 2]},
        "tags": {"type": "array", "maxItems": 2, "uniqueItems": true, "items": {"type": "string", "maxLength": 4}}}});
    let mut api = document(json!({"/x": {"post": posting(schema.clone())}}));
    api["openapi"] = json!("3.1.0");
    let validator = jsonschema::draft202012::new(&schema).unwrap();
    let mut operators = HashSet::new();
    for sample in Scratch::with_document(&api).sample("--strategy mutation --count 1500") {
        let (case, change) = (&sample["case"], &sample["case"]["change"]);
        let sent: Option<Value> = serde_json::from_str(text(&sample["request"]["body"]["text"])).ok();
        let is_valid = sent.is_some_and(|sent| validator.is_valid(&sent));
        operators.extend(change["operator"].as_str().map(String::from));
        match change["keyword"].as_str() {
            Some("content")
                if text(&change["description"]).contains("multipart")
                    || text(&change["description"]).contains("charset") =>
            {
                assert_eq!(case["intent"], "unknown")
            }
            Some("format" | "content") => assert_eq!(case["intent"], "refusal-expected"),
            _ if change["operator"] == "awkwardValue" => assert_eq!(case["intent"], "unknown"),
            _ => assert_eq!(case["intent"] == "refusal-expected", !is_valid, "{case}"),
        }
    }
    assert!(
        ["breakADependency", "beyondItsWidth", "atABound", "oversize"].iter().all(|name| operators.contains(*name)),
        "{operators:?}"
    );
}

#[test]
fn a_header_that_the_user_gives_is_not_mutated() {
    let scratch = Scratch::with(
        json!({"/x": {"get": taking(json!([required("header", "X-Tenant", json!({"type": "integer"}))]))}}),
    );
    let mock = Mock::start(|seen| Reply::status(if seen.header("x-tenant") == Some("7") { 200 } else { 400 }));
    assert_eq!(scratch.run(&mock, 200, "-H 'X-Tenant: 7'").expect(0).findings(), [""; 0]);
}

#[test]
fn a_unique_field_is_freshened_so_that_its_fault_is_still_confirmed() {
    let schema = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0, "maximum": 9}}});
    let (scratch, mut taken) = (Scratch::with(json!({"/users": {"post": posting(schema)}})), HashSet::new());
    let mock = Mock::start(move |seen| match (seen.json()["name"].as_str(), seen.json().get("age")) {
        _ if seen.header("content-type") != Some("application/json") => Reply::status(415),
        (Some(name), age) if age.is_none_or(|age| age.as_i64().is_some_and(|age| age <= 9)) => {
            match taken.insert(name.to_owned()) {
                true => Reply::status(201),
                false => Reply::json(400, json!({"error": "that name already exists"})),
            }
        }
        _ => Reply::status(400),
    });
    let ran = scratch.run(&mock, 800, "").expect(1);
    assert_eq!(ran.findings(), ["invalid-accepted POST /users"]);
    assert!(scratch.restest("replay restest-out").expect(1).out.starts_with("still there"));
}

#[test]
fn reused_ids_upserts_and_a_second_delete_are_not_use_after_delete() {
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    let mut put = posting(json!({}));
    put["parameters"] = id.clone();
    let scratch = Scratch::with(
        json!({"/things": {"post": posting(json!({}))}, "/things/{id}": {"get": taking(id.clone()), "put": put, "delete": taking(id)}}),
    );
    let server = |really_deletes: bool| {
        // Every thing reads the same, so only its life can tell one from another.
        let mut things = HashMap::new();
        Mock::start(move |seen| {
            match (seen.method.as_str(), seen.path().strip_prefix("/things/").map(str::parse::<i64>)) {
                ("POST" | "PUT", _)
                    if seen.header("content-type") != Some("application/json")
                        || serde_json::from_slice::<Value>(&seen.body).is_err() =>
                {
                    Reply::status(400)
                }
                ("POST", _) => {
                    let id = (1..).find(|id| !things.contains_key(id)).unwrap();
                    Reply::json(201, things.entry(id).or_insert(json!({ "id": id })).clone())
                }
                ("PUT", Some(Ok(id))) => Reply::json(200, things.entry(id).or_insert(json!({ "id": id })).clone()),
                ("GET", Some(Ok(id))) if things.contains_key(&id) => Reply::json(200, things[&id].clone()),
                ("DELETE", Some(Ok(id))) => {
                    things.retain(|other, _| *other != id || !really_deletes);
                    Reply::status(204)
                }
                _ => Reply::status(404),
            }
        })
    };
    assert_eq!(scratch.run(&server(true), 4000, "").expect(0).findings(), [""; 0]);
    assert_eq!(scratch.run(&server(false), 4000, "").expect(1).findings(), ["deleted-still-there DELETE /things/{id}"]);
}

#[test]
fn optional_credentials_are_no_fault_and_dropped_ones_stay_dropped() {
    let secured =
        |security: Value| json!({"get": {"security": security, "responses": {"default": {"description": ""}}}});
    let mut api = document(
        json!({"/optional": secured(json!([{}, {"key": []}])), "/open": secured(json!([])), "/guarded": secured(json!([{"key": []}])), "/forgotten": secured(json!([{"key": []}]))}),
    );
    api["components"] = json!({"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}});
    let mock =
        Mock::start(|seen| match seen.path() == "/guarded" && seen.header("authorization") != Some("Bearer letmein") {
            true => Reply::status(401).with("www-authenticate", "Bearer"),
            false => Reply::status(200),
        });
    for given in ["--auth letmein", "-H 'Authorization: Bearer letmein'"] {
        assert_eq!(
            Scratch::with_document(&api).run(&mock, 300, given).expect(1).findings(),
            ["auth-not-enforced GET /forgotten"]
        );
    }
}

#[test]
fn any_4xx_is_a_fair_refusal() {
    let operation = json!({"parameters": [required("query", "n", json!({"type": "integer"}))], "responses": {"200": {"description": ""}, "400": {"description": ""}}});
    let mock = Mock::start(|seen| {
        Reply::status(if seen.target.strip_prefix("/x?n=").is_some_and(|n| n.parse::<i128>().is_ok()) {
            200
        } else {
            404
        })
    });
    assert_eq!(Scratch::with(json!({"/x": {"get": operation}})).run(&mock, 300, "").expect(0).findings(), [""; 0]);
}

#[test]
fn one_bug_worded_a_thousand_ways_is_one_finding_and_two_bugs_are_two() {
    let scratch = Scratch::with(
        json!({"/x": {"post": posting(json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}}))}}),
    );
    let mut count = 0_u64;
    let mock = Mock::start(move |seen| {
        count += 1;
        let (input, id) = (
            seen.json()["a"].as_str().unwrap_or_default().to_owned(),
            format!("{:016x}", count.wrapping_mul(0x9E37_79B9_7F4A_7C15)),
        );
        let message = match count % 2 {
            0 => format!("cannot store {input} in row {count} at 2024-01-0{}T10:00:00Z (trace {id})", count % 9),
            _ => format!("division by zero while pricing '{input}'"),
        };
        Reply::json(500, json!({"message": message, "requestId": id, "path": seen.target}))
    });
    let ran = scratch.run(&mock, 2000, "").expect(1);
    assert_eq!(ran.findings(), ["server-error POST /x"; 2], "{}", ran.out);
    // The search for a trigger crashes on purpose, and isn't counted.
    let count: u64 = list(&ran.report()["findings"]).iter().map(|finding| finding["count"].as_u64().unwrap()).sum();
    assert!((1900..=2000).contains(&count), "{count}");
}

#[test]
fn what_happens_once_is_not_confirmed() {
    let scratch = Scratch::with(json!({"/x": {"get": taking(json!([]))}}));
    let once = |status: u16| {
        let mut count = 0;
        Mock::start(move |_| {
            count += 1;
            Reply::status(if count == 20 { status } else { 200 })
        })
    };
    assert_eq!(scratch.run(&once(500), 2000, "").expect(1).report()["findings"][0]["confirmed"], false);
    assert_eq!(scratch.run(&once(0), 2000, "").expect(0).findings(), [""; 0], "one dropped connection is no finding");
}

#[test]
fn a_server_that_hangs_up_after_an_error_does_not_get_the_next_request_blamed() {
    let scratch = Scratch::with(json!({"/fails": {"get": taking(json!([]))}, "/fine": {"get": taking(json!([]))}}));
    let mut failed = HashSet::new();
    let mock = Mock::start(move |seen| match seen.path() {
        // The mock has a thread for each connection.
        _ if failed.contains(&std::thread::current().id()) => Reply::status(0),
        "/fails" => {
            failed.insert(std::thread::current().id());
            Reply::status(500)
        }
        _ => Reply::status(200),
    });
    assert_eq!(scratch.run(&mock, 1000, "").expect(1).findings(), ["server-error GET /fails"]);
}

#[test]
fn what_the_client_or_the_user_supplies_is_not_mutated() {
    let mut operation = posting(json!({}));
    operation["parameters"] = json!([required("header", "User-Agent", json!({"type": "string"}))]);
    let mock = Mock::start(|seen| {
        let is_json = serde_json::from_slice::<Value>(&seen.body).is_ok()
            && seen.header("content-type") == Some("application/json");
        Reply::status(if is_json && seen.header("user-agent").is_some() { 200 } else { 400 })
    });
    let scratch = Scratch::with(json!({"/x": {"post": operation}}));
    assert_eq!(scratch.run(&mock, 400, "-H 'Content-Type: application/json'").expect(0).findings(), [""; 0]);
}

#[test]
fn a_stall_or_an_outage_of_the_whole_api_is_not_blamed_on_each_operation() {
    let scratch = Scratch::with(
        ["/a", "/b", "/c", "/fine"].into_iter().map(|path| (path, json!({"get": taking(json!([]))}))).collect(),
    );
    let tenth_gets = |trouble: fn() -> Reply| {
        let mut counts = HashMap::new();
        Mock::start(move |seen| match *counts.entry(seen.target.clone()).and_modify(|count| *count += 1).or_insert(1) {
            10 if seen.path() != "/fine" => trouble(),
            _ => Reply::status(200).after(1),
        })
    };
    let stalling = tenth_gets(|| Reply::status(200).after(60_000));
    let stalled =
        scratch.restest(&format!("run api.json --url {} --budget 4s --set engine.readTimeout=2s", stalling.url));
    assert_eq!(stalled.expect(0).findings(), [""; 0]);
    let report = scratch.run(&tenth_gets(|| Reply::status(503)), 300, "").expect(1).report();
    assert_eq!((list(&report["findings"]).len(), &report["findings"][0]["count"]), (1, &json!(3)));
}

#[test]
fn an_unguarded_delete_is_found_and_its_location_obeys_the_filter() {
    let delete = json!({"security": [{"key": []}], "parameters": [required("path", "id", json!({"type": "string"}))]});
    let mut api = document(
        json!({"/admin": {"post": {}}, "/admin/{id}": {"get": {}, "delete": delete}, "/jobs/{id}": {"get": {}}}),
    );
    api["components"] = json!({"securitySchemes": {"key": {"type": "http", "scheme": "basic"}}});
    let (mut things, mut last) = (HashSet::new(), 0);
    let mock = Mock::start(move |seen| match (seen.method.as_str(), seen.path().trim_start_matches("/admin/")) {
        ("POST", _) => {
            last += 1;
            things.insert(format!("thing-{last}"));
            Reply::json(201, json!({"id": format!("thing-{last}")})).with("location", "/jobs/1")
        }
        ("GET", id) if things.contains(id) => Reply::json(200, json!({ "id": id })),
        ("DELETE", id) if things.remove(id) => Reply::status(204),
        _ => Reply::status(404),
    });
    let scratch = Scratch::with_document(&api);
    let found = scratch.run(&mock, 1500, "--auth admin:admin --exclude 'GET /jobs/*'").expect(1).findings();
    assert_eq!(found, ["auth-not-enforced DELETE /admin/{id}"]);
    assert!(mock.seen().iter().all(|seen| !seen.target.starts_with("/jobs")));
    assert!(
        scratch.restest("replay restest-out --disposable --auth admin:admin").expect(1).out.starts_with("still there")
    );
}

#[test]
fn each_rule_of_http_has_its_code_and_its_correct_twin() {
    let rules = [
        (101, "get", 299, ""),
        (102, "delete", 201, ""),
        (103, "get", 201, ""),
        (104, "patch", 201, ""),
        (106, "get", 413, ""),
        (107, "get", 415, ""),
        (108, "post", 304, ""),
        (109, "get", 401, "www-authenticate"),
        (110, "get", 405, "allow"),
        (112, "get", 426, "upgrade"),
    ];
    let paths = rules.iter().map(|(code, method, ..)| (format!("/{code}"), json!({*method: taking(json!([]))})));
    let scratch = Scratch::with(paths.collect());
    for (is_correct, expected) in [(false, rules.map(|(code, ..)| json!(code)).to_vec()), (true, vec![])] {
        let mock =
            Mock::start(move |seen| match rules.iter().find(|(code, ..)| seen.path() == format!("/{code}")).unwrap() {
                (_, _, status, _) if !is_correct => Reply::status(*status),
                (.., "") => Reply::status(200),
                (_, _, status, header) => Reply::status(*status).with(header, "x"),
            });
        let report = scratch.run(&mock, 40, "--disposable").expect(0).report();
        assert_eq!(
            list(&report["findings"]).iter().map(|finding| finding["code"].clone()).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn replies_are_held_to_their_schema_with_the_stated_excuses() {
    let schema = json!({"type": "object", "required": ["id", "password"], "properties": {"id": {"type": "integer"}, "when": {"type": "string", "format": "date"},
        "password": {"type": "string", "writeOnly": true}, "note": {"type": "string", "nullable": true}}});
    let reply = json!({"description": "", "headers": {"X-Count": {"required": true, "schema": {"type": "integer"}}}, "content": {"application/json": {"schema": schema}}});
    let scratch = Scratch::with(json!({"/x": {"get": {"responses": {"2XX": reply}}}}));
    let run = |body: Value, count: &'static str, more| {
        scratch.run(&Mock::start(move |_| Reply::json(200, body.clone()).with("x-count", count)), 5, more).expect(0)
    };
    assert_eq!(run(json!({"id": 1.0, "when": "soon", "note": null}), "3", "").findings(), [""; 0]);
    assert_eq!(run(json!({"id": "1", "when": 5}), "many", "").findings(), ["reply-off-schema GET /x"; 3]);
    let cut_short = run(json!({"id": "x".repeat(5000)}), "3", "--set engine.maxRetainedResponseBytes=100");
    assert_eq!((cut_short.findings().len(), &cut_short.report()["unchecked"][0]["count"]), (0, &json!(5)));
}

#[test]
fn a_schema_is_read_as_its_author_meant_it() {
    let format = |format| json!({"type": "string", "format": format});
    let closed = |mut schema: Value| {
        schema["unevaluatedProperties"] = json!(false);
        schema
    };
    let (a, b) = (json!({"properties": {"a": {}}}), json!({"properties": {"b": {}}}));
    let (both, stray) = (json!({"a": 1, "b": 1}), json!({"a": 1, "c": 1}));
    let cases = [
        (json!({"oneOf": [format("ipv4"), format("ipv6")]}), json!("192.0.2.1"), json!("neither")),
        (json!({"not": format("date")}), json!("soon"), json!("2020-01-01")),
        (json!({"if": format("date"), "then": {"pattern": "^2"}}), json!("soon"), json!("1999-01-01")),
        (closed(json!({"allOf": [{"type": "object", "additionalProperties": true}]})), both.clone(), json!(1)),
        (closed(json!({"allOf": [a], "dependentSchemas": {"a": b}})), both.clone(), stray.clone()),
        (closed(json!({"if": a, "then": b})), both, stray),
    ];
    for (schema, right, wrong) in cases {
        let reply = json!({"description": "", "content": {"application/json": {"schema": schema}}});
        let mut api = document(json!({"/x": {"get": {"responses": {"200": reply}}}}));
        api["openapi"] = json!("3.1.0");
        for (body, findings) in [(right, 0), (wrong, 1)] {
            let mock = Mock::start(move |_| Reply::json(200, body.clone()));
            assert_eq!(Scratch::with_document(&api).run(&mock, 3, "").expect(0).findings().len(), findings, "{schema}");
        }
    }
}

#[test]
fn a_repeated_header_is_a_list_or_several_values() {
    let headers = json!({"X-Part": {"schema": {"type": "string", "pattern": "^session="}},
        "X-Pages": {"schema": {"type": "array", "minItems": 2, "items": {"type": "integer"}}}});
    let scratch =
        Scratch::with(json!({"/x": {"get": {"responses": {"200": {"description": "", "headers": headers}}}}}));
    for (part, page, findings) in [("session=1", "2", 0), ("other=1", "2", 1), ("session=1", "two", 1)] {
        let mock = Mock::start(move |_| {
            let parts = Reply::status(200).with("x-part", "csrf=1").with("x-part", part);
            parts.with("x-pages", "1").with("x-pages", page)
        });
        assert_eq!(scratch.run(&mock, 3, "").expect(0).findings().len(), findings, "{part} {page}");
    }
}

#[test]
fn a_patch_may_create_its_target() {
    let id = json!([required("path", "id", json!({"type": "string"}))]);
    let mut patch = taking(id.clone());
    patch["responses"]["201"] = json!({"description": ""});
    let scratch = Scratch::with(json!({"/things": {"post": taking(json!([]))},
        "/things/{id}": {"get": taking(id.clone()), "patch": patch, "delete": taking(id)}}));
    let server = |creates: bool| {
        let (mut things, mut made) = (HashSet::new(), 0);
        Mock::start(move |seen| match (seen.method.as_str(), seen.path().rsplit('/').next().unwrap()) {
            ("POST", _) => {
                made += 1;
                things.insert(format!("t{made}"));
                Reply::json(201, json!({"id": format!("t{made}")}))
            }
            ("PATCH", id) if creates && things.insert(id.into()) => Reply::status(201),
            ("PATCH", _) => Reply::status(200),
            ("GET", id) if things.contains(id) => Reply::json(200, json!({ "id": id })),
            ("DELETE", id) if things.remove(id) => Reply::status(204),
            _ => Reply::status(404),
        })
    };
    assert_eq!(scratch.run(&server(true), 3000, "").findings(), [""; 0]);
    assert_eq!(scratch.run(&server(false), 3000, "").findings(), ["write-under-deleted PATCH /things/{id}"]);
}
