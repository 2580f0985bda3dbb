//! `--traffic`, and the walk-throughs of docs/teaching.md.

use restest_demo::{Variant, serve};

use crate::support::*;

fn reached(report: &Value) -> Vec<&str> {
    let reached = list(&report["operations"]).iter().filter(|one| one["firstSuccessSeconds"].is_number());
    reached.map(|one| text(&one["operation"])).collect()
}

#[test]
fn each_walk_through_opens_an_operation_that_nothing_else_does() {
    let guide = std::fs::read_to_string(repository().join("docs/teaching.md")).unwrap();
    let scratch = Scratch::new();
    let mut opened = vec![];
    for block in guide.split("```").skip(1).step_by(2) {
        let (heading, content) = block.split_once('\n').unwrap();
        if let Some((_, name)) = heading.split_once("title=") {
            scratch.write(name, content);
        } else if heading == "sh" {
            let ran =
                scratch.shell(&content.replace("restest demo", "restest demo --seed 1 --max-requests 300")).expect(0);
            assert!(ran.findings().iter().all(|planted| planted.starts_with("http-semantics")), "{}", ran.out);
            opened.push(reached(&ran.report()).join(", ").replace("/office/", ""));
        }
    }
    let always = "GET delivery-quote, POST leave";
    assert_eq!(
        opened,
        [
            format!("GET shelf-count, {always}"),
            format!("{always}, POST collect"),
            format!("GET ledger, {always}"),
            "GET delivery-quote".into()
        ]
    );
    scratch.write("none.yaml", "overlay: 1.0.0\nactions: [{target: \"$..['x-dependencies']\", remove: true}]");
    let plain =
        scratch.restest("demo --seed 1 --max-requests 300 --include tag:backOffice --overlay none.yaml").report();
    assert_eq!(reached(&plain), ["POST /office/leave"]);
}

#[test]
fn a_browsers_recording_works_and_its_credentials_go_nowhere() {
    let (demo, scratch) = (serve(Variant::Correct, 0).unwrap(), Scratch::new());
    let key = restest_demo::KEY;
    scratch.read_with("record_a_har.py", &format!("{} {key} visit.har", demo.url()));
    assert!(scratch.read("visit.har").matches("CANARY").count() > 5);
    let flags = "--include tag:backOffice --include redeemPoints --traffic visit.har --store --report har,pytest -vv";
    let ran = scratch
        .restest(&format!("run {}/openapi.json --auth {key} --seed 1 --max-requests 400 {flags}", demo.url()))
        .expect(0);
    let report = ran.report();
    assert!(
        ["GET /office/shelf-count", "POST /redemptions"].iter().all(|name| reached(&report).contains(name)),
        "{}",
        ran.out
    );
    assert!(named(&report["sources"], "name", "traffic")["accepted"].as_u64() > Some(0));
    assert!(text(&report["notices"][0]).contains("POST /metrics/*/collect"), "{}", report["notices"]);
    assert!(!ran.everything().contains("CANARY"));
}

fn tickets() -> (Scratch, Mock) {
    let any = json!({"type": "string"});
    let body = json!({"type": "object", "required": ["ref", "password"], "properties": {"ref": any, "password": any}});
    let id = json!([required("path", "id", any)]);
    let scratch = Scratch::with(json!({
        "/desk": {"get": taking(json!([]))}, "/visits": {"post": posting(body)}, "/rooms/{id}": {"delete": taking(id)},
    }));
    let mock = Mock::start(|seen| match (seen.path(), seen.json()) {
        ("/desk", _) => Reply::json(200, json!({"slip": {"text": "LIVE-4411"}})),
        ("/visits", sent) if sent["ref"] == "LIVE-4411" && sent["password"].is_string() => Reply::status(201),
        _ => Reply::status(400),
    });
    (scratch, mock)
}

#[test]
fn a_value_that_a_reply_gave_is_taken_from_the_live_reply_and_the_safe_default_holds() {
    let (reply, body) = (r#"{"slip": {"text": "OLD-0007"}}"#, r#"{"ref": "OLD-0007", "password": "CANARY-pw"}"#);
    let entry = |method: &str, path: &str, body: &str, reply: &str| {
        json!({"request": {"method": method, "url": format!("https://app.example/api/v2{path}"), "postData": {"mimeType": "application/json", "text": body}},
            "response": {"status": 200, "content": {"mimeType": "application/json", "text": reply}}})
    };
    let har = json!({"log": {"entries": [entry("GET", "/desk/", "", reply), 7, entry("POST", "/visits", body, ""), entry("DELETE", "/rooms/lobby", "", "")]}});
    let requests = json!([
        {"request": "{{base}}/desk", "response": [{"code": 200, "body": reply}]},
        {"request": {"method": "POST", "url": {"raw": "{{base}}/visits"}, "body": {"mode": "raw", "raw": r#"{"ref": "{{ref}}", "password": {{unset}}}"#}}},
        {"request": {"method": "DELETE", "url": {"raw": "{{base}}/rooms/:id", "variable": [{"key": "id", "value": "lobby"}]}}},
    ]);
    let postman =
        json!({"variable": [{"key": "ref", "value": "OLD-0007"}], "item": [{"name": "folder", "item": requests}]});
    for recording in [har, postman] {
        let (scratch, mock) = tickets();
        scratch.write("r.json", format!("\u{feff}{recording:#}").replace('\n', "\r\n"));
        scratch.write("restest.yaml", "version: 1\ntraffic: [r.json]");
        assert!(
            reached(&scratch.run(&mock, 150, "--project restest.yaml").report()).contains(&"POST /visits"),
            "{recording}"
        );
        let sent = |mock: &Mock| {
            mock.seen()
                .iter()
                .map(|seen| format!("{} {}", seen.target, String::from_utf8_lossy(&seen.body)))
                .collect::<String>()
        };
        assert!(["CANARY", "lobby", "unknown~"].iter().all(|text| !sent(&mock).contains(text)));
        scratch.run(&mock, 150, "--traffic r.json --disposable");
        assert!(sent(&mock).contains("/rooms/lobby"));
    }
}

#[test]
fn a_file_that_is_no_recording_is_refused_without_quoting_it() {
    let (scratch, _) = tickets();
    let check = |content: &str| scratch.write("r.har", content).restest("check api.json --traffic r.har");
    check("{\"log\": {\"entries\": [{}\n").refused(&["r.har:2", "ends too soon"]);
    check("{\"requests\": []}").refused(&["version 2.1"]);
    let wrong = check("{\"log\": \"CANARY\"}");
    assert!(wrong.code == 2 && !wrong.err.contains("CANARY"));
    assert!(check("{\"log\": {\"entries\": []}}").expect(0).out.contains("none of its requests"));
    std::fs::File::create(scratch.path("r.har")).unwrap().set_len(513 << 20).unwrap();
    scratch.restest("check api.json --traffic r.har").refused(&["512 MiB"]);
}

#[test]
fn an_overlay_updates_copies_and_removes_and_a_replay_keeps_it() {
    let parameters = json!([
        required("query", "a", json!({"enum": [1]})),
        required("query", "b", json!({})),
        required("query", "c", json!({}))
    ]);
    let scratch = Scratch::with(json!({"/old": {"get": taking(parameters)}}));
    let actions = json!([
        {"target": "$.paths.*.get.parameters[?@.name != 'a']", "remove": true},
        {"target": "$.paths.*.get.parameters", "update": required("query", "d", json!({"enum": [2]}))},
        {"target": "$..[?@.name == 'a'].schema.enum[0]", "update": 5},
        {"target": "$.paths", "update": {"/new": {}}},
        {"target": "$.paths['/new']", "copy": "$.paths['/old']"},
        {"target": "$.paths['/old']", "remove": true},
        {"target": "$.nothing", "update": {}},
        {"target": "$.paths./new", "remove": true},
        {"target": "$.info", "update": {"title": {"a": 1}}},
    ]);
    let lines = String::from_iter(list(&actions).iter().map(|action| format!("  - {action}\n")));
    scratch.write("o.yaml", format!("overlay: 1.1.0\nactions:\n{lines}"));
    let mock = Mock::start(|_| Reply::status(500));
    let ran = scratch.run(&mock, 8, "--overlay o.yaml").expect(1);
    assert_eq!(mock.seen()[0].target, "/new?a=5&d=2");
    for notice in [
        "o.yaml:9: `$.nothing` matches nothing",
        "o.yaml:10: `$.paths./new` is not",
        "o.yaml:11: the update is of another type",
    ] {
        assert!(ran.everything().contains(notice), "{notice}: {}{}", ran.out, ran.err);
    }
    std::fs::remove_file(scratch.path("o.yaml")).unwrap();
    scratch.restest("replay restest-out").expect(1);
    scratch
        .write("o.yaml", "overlay: 2.0.0\nactions: []")
        .restest("check api.json --overlay o.yaml")
        .refused(&["o.yaml:1", "1.1"]);
}

#[test]
fn a_rule_that_is_not_enforced_is_found_and_a_bad_one_gets_its_line() {
    let optional =
        |name: &str| json!({"in": "query", "name": name, "schema": {"type": "integer", "minimum": 0, "maximum": 9}});
    let mut operation = taking(json!([optional("min"), optional("max"), optional("page-size")]));
    operation["x-dependencies"] = json!([
        "min <= max;",
        "IF mni THEN max;",
        "Or(min,;",
        "Or([page-size], min) AND [page-size] > 20 AND NOT min;"
    ]);
    let scratch = Scratch::new();
    scratch.write("api.json", format!("{:#}", document(json!({"/x": {"get": operation}}))));
    let notices = scratch.check("api.json")["notices"].clone();
    for (notice, (rule, why)) in list(&notices).iter().zip([
        ("mni", "nearest is `min`"),
        ("Or(min,", "ends too soon"),
        ("> 20", "no request meets it"),
    ]) {
        let line = scratch.read("api.json").lines().position(|line| line.contains(rule)).unwrap() + 1;
        assert!(text(notice).starts_with(&format!("api.json:{line}:")) && text(notice).contains(why), "{notice}");
    }
    assert_eq!(list(&notices).len(), 3);
    for enforces in [true, false] {
        let mock = Mock::start(move |seen| {
            let pairs = seen.target.split(['?', '&']).filter_map(|pair| pair.split_once('='));
            let values: std::collections::HashMap<_, _> =
                pairs.map(|(name, value)| (name, value.parse::<u8>().ok().filter(|n| *n < 10))).collect();
            let is_reversed = values.get("min").zip(values.get("max")).is_some_and(|(min, max)| min > max);
            if values.values().any(Option::is_none) || (enforces && is_reversed) {
                Reply::status(400)
            } else {
                Reply::json(200, json!([seen.target]))
            }
        });
        let report = scratch.run(&mock, 600, "").report();
        let errors = Vec::from_iter(
            list(&report["findings"])
                .iter()
                .filter(|one| one["kind"] != "lenient-input")
                .map(|one| text(&one["message"])),
        );
        assert!(
            errors.is_empty() == enforces
                && errors.iter().all(|message| message.contains("against the rule `min <= max`")),
            "{errors:?}"
        );
    }
}
