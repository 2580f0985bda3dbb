//! A finding can be shown again: by its curl, by `replay`, and from the store.

use restest_demo::{KEY, PLANTED, Variant, serve};

use crate::demo::searching;
use crate::support::*;

#[test]
fn findings_show_again_by_curl_replay_and_recheck() {
    let (mut faulty, scratch) = (None, Scratch::new());
    crate::demo::write_project(&scratch);
    // An archived author would make a later curl about their book fail for another reason.
    let flags = "--project restest.yaml --exclude archiveAuthor --seed 3 --store";
    let ran = searching(20_000, |limits| {
        let url = faulty.insert(serve(Variant::Faulty, 0).unwrap()).url();
        scratch.restest(&format!("run {url}/openapi.json {flags} {limits}")).expect(1)
    });
    let findings = ran.report()["findings"].clone();
    assert_eq!(
        list(&findings).len(),
        PLANTED.len(),
        "{:#?}",
        Vec::from_iter(list(&findings).iter().map(|one| &one["signature"]))
    );

    let keys = String::from_iter(crate::demo::keys(&ran.report()).iter().map(|(name, key)| format!("{name}={key}; ")));
    // One request can't show a race.
    for finding in list(&findings).iter().filter(|finding| finding["kind"] != "race") {
        let shown = &list(&finding["steps"]).last().unwrap()["response"];
        let curl = scratch.shell(&format!("{keys}{}", text(&finding["curl"])));
        let status = curl.out.split(' ').nth(1).map_or(Value::Null, |status| status.parse().unwrap());
        assert_eq!(status, shown["status"], "{}", finding["curl"]);
        // Later requests may have written to a series' subject, or to a writer. Any other reply is the one shown, ids
        // and times aside.
        let is_a_series = list(&finding["steps"]).iter().any(|step| !step["case"]["series"].is_null());
        if is_a_series || finding["kind"] == "secret-in-reply" {
            continue;
        }
        let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<String>();
        assert!(
            letters(&curl.out).ends_with(&letters(shown["body"]["text"].as_str().unwrap_or_default())),
            "{}\n{shown}",
            curl.out
        );
    }
    let smallest = named(&findings, "kind", "stack-trace-leaked")["steps"].as_array().unwrap().last().unwrap();
    assert_eq!(
        smallest["case"]["body"]["value"].as_object().unwrap().keys().collect::<std::collections::BTreeSet<_>>().len(),
        2
    );

    scratch.restest("recheck restest-out --out again").expect(1);
    assert_eq!(scratch.json("again/report.json")["findings"], findings);
    let oracle = repository().join("plugins/gift-cards/oracle.py");
    let more = scratch
        .restest(&format!("recheck restest-out --out more --plugin-cmd 'python3 {}'", oracle.display()))
        .expect(1);
    assert!(more.out.contains("41 errors, 15 warnings"), "{}", more.out);

    // Fresh servers, so that every identifier must be made anew. `again` has no store.
    for (variant, code, verdict) in
        [(Variant::Faulty, 1, "55 findings: 55 still there"), (Variant::Correct, 0, "55 findings: 55 fixed")]
    {
        let server = serve(variant, 0).unwrap();
        let replayed =
            scratch.restest(&format!("replay again --url {} --auth-file users.json", server.url())).expect(code);
        assert!(replayed.out.ends_with(&format!("{verdict}\n")), "{}", replayed.out);
    }
    let id = text(&named(&findings, "kind", "invalid-accepted")["id"]);
    assert!(
        scratch
            .restest(&format!("replay restest-out --finding {id} --auth {KEY}"))
            .expect(1)
            .out
            .starts_with("still there")
    );
    // Without the credential, or without the plugin, the verdict is not "fixed".
    assert!(scratch.restest(&format!("replay restest-out --finding {id}")).expect(3).out.starts_with("unknown"));
    assert!(scratch.restest(&format!("replay more --auth {KEY}")).out.contains("it needs the plugin `gift-cards`"));
    scratch.restest("replay restest-out --finding nothing").refused(&["no finding nothing"]);
}

#[test]
fn a_curl_sends_the_same_bytes() {
    const AWKWARD: &str = "it's \"$(touch pwned)\" `x` \\ %s \u{1b}[31m\n\0é\u{202e}";
    let mut paths = json!({});
    let parameters = json!([
        required("path", "id", json!({"enum": ["a b'$x"]})),
        required("query", "q[]", json!({"enum": [AWKWARD]})),
        required("header", "X-Note", json!({"enum": ["'; $HOME"]})),
        required("header", "X-Empty", json!({"enum": [""]})),
        required("cookie", "c", json!({"enum": ["a'b"]}))
    ]);
    let file = json!({"type": "object", "required": ["photo"], "properties": {"photo": {"type": "string", "format": "binary"}}});
    for (name, media_type, schema) in [
        ("json", "application/json", json!({"enum": [{"a": AWKWARD}]})),
        ("text", "text/plain", json!({"enum": [format!("@{AWKWARD}")]})),
        ("file", "multipart/form-data", file),
    ] {
        paths[format!("/{name}/{{id}}")] = json!({"put": {"parameters": parameters, "requestBody": {"required": true, "content": {media_type: {"schema": schema}}}}});
    }
    let (scratch, mock) =
        (Scratch::with(paths), Mock::start(|_| Reply::bytes(500, "text/plain", "\u{1b}[2J\u{7}boom")));
    let ran = scratch.run(&mock, 3, "--disposable --auth query:key=s3cr/et --auth cookie:session=abc123def").expect(1);
    assert!(!ran.out.contains(['\u{1b}', '\u{7}', '\0', '\u{202e}']), "{}", ran.out);
    let essentials = |seen: &Seen| {
        (
            seen.method.clone(),
            seen.target.replace("%2f", "%2F"),
            seen.body.clone(),
            ["x-note", "x-empty", "cookie", "content-type"].map(|h| seen.header(h).map(String::from)),
        )
    };
    let sent: Vec<_> = mock.seen().iter().map(essentials).collect();
    for finding in list(&ran.report()["findings"]) {
        scratch
            .shell(&format!("RESTEST_KEY_KEY=s3cr/et RESTEST_KEY_SESSION=abc123def; {}", text(&finding["curl"])))
            .expect(0);
        assert!(sent.contains(&essentials(mock.seen().last().unwrap())), "{}\n{sent:?}", finding["curl"]);
    }
    assert_eq!((mock.seen().len(), scratch.path("pwned").exists()), (6, false));
}

#[test]
fn a_request_that_no_longer_gets_through_is_not_called_fixed() {
    let scratch = Scratch::with(json!({"/x": {"get": {}}}));
    let mock = Mock::start(|seen| {
        Reply::status(if seen.path() != "/x" {
            404
        } else if seen.header("x-tenant").is_some() {
            500
        } else {
            400
        })
    });
    scratch.run(&mock, 5, "-H 'X-Tenant: a'").expect(1);
    assert!(scratch.restest("replay restest-out").expect(1).out.starts_with("still there"));
    assert!(scratch.restest(&format!("replay restest-out --url {}/wrong", mock.url)).out.starts_with("unknown"));
}

#[test]
fn shrinking_ends_at_the_parts_that_matter() {
    let properties: serde_json::Map<String, Value> =
        ('a'..='l').map(|name| (name.to_string(), json!({"type": "string"}))).collect();
    let scratch = Scratch::with(
        json!({"/x": {"post": posting(json!({"type": "object", "required": ["a"], "properties": properties}))}}),
    );
    let mock = Mock::start(|seen| {
        Reply::status(if seen.json()["c"].is_string() && seen.json()["k"].is_string() { 500 } else { 400 })
    });
    let report = scratch.run(&mock, 600, "").expect(1).report();
    let mut names: Vec<_> =
        report["findings"][0]["steps"][0]["case"]["body"]["value"].as_object().unwrap().keys().collect();
    names.sort();
    assert_eq!(names, ["a", "c", "k"]);
}

#[test]
fn a_killed_run_leaves_a_store_that_opens_and_replays() {
    let (scratch, mock) =
        (Scratch::with(json!({"/x": {"get": taking(json!([]))}})), Mock::start(|_| Reply::status(500).after(20)));
    let mut run =
        scratch.command(&built("restest")).args(["run", "api.json", "--store", "--url", &mock.url]).spawn().unwrap();
    mock.wait_for(1500);
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(!scratch.path("restest-out/report.json").exists());
    assert!(scratch.restest("replay restest-out").expect(1).out.starts_with("still there"));
    assert_eq!(scratch.restest("recheck restest-out").expect(1).findings(), ["server-error GET /x"]);
}

#[test]
fn a_store_can_be_read_while_it_is_written() {
    let scratch = Scratch::with(json!({"/x": {"get": taking(json!([]))}}));
    let (path, mut reader) = (scratch.path("restest-out/run.sqlite"), None);
    let mock = Mock::start(move |_| {
        let reader = reader.get_or_insert_with(|| rusqlite::Connection::open(&path).unwrap());
        reader.query_row("SELECT count(*) FROM run", [], |_| Ok(())).unwrap();
        Reply::status(200)
    });
    assert_eq!(scratch.run(&mock, 20, "--store").expect(0).interactions().len(), 20);
}

#[test]
fn replay_all_sends_the_same_requests_in_order() {
    let scratch = Scratch::with(
        json!({"/x": {"post": posting(json!({"type": "object", "properties": {"a": {"type": "integer"}}}))}}),
    );
    let (first, second) = (Mock::ok(), Mock::ok());
    let lenient = "--set faults.invalid-accepted=off";
    scratch.run(&first, 40, &format!("--disposable --store --set engine.maxConcurrency=1 {lenient}")).expect(0);
    scratch.restest(&format!("replay restest-out --all --disposable --url {}", second.url)).expect(0);
    let sent = |mock: &Mock| mock.seen().into_iter().map(|seen| seen.body).collect::<Vec<_>>();
    assert_eq!(sent(&first), sent(&second));
    rusqlite::Connection::open(scratch.path("restest-out/run.sqlite"))
        .unwrap()
        .pragma_update(None, "user_version", 9)
        .unwrap();
    scratch.restest("recheck restest-out").refused(&["layout 9", "upgrade"]);
    scratch.restest("recheck nowhere").refused(&["--store"]);
}

#[test]
fn a_child_that_an_update_lists_by_name_is_made_anew() {
    let start = |is_faulty: bool| {
        let (mut genres, mut racks) = (Vec::<Value>::new(), Vec::<Value>::new());
        Mock::start(move |seen| {
            let body = seen.json();
            let rack = racks.iter().find(|rack| seen.path() == format!("/racks/{}", rack["id"])).cloned();
            match (seen.method.as_str(), seen.path(), body["genres"].as_array()) {
                ("POST", "/genres", _) if body["name"].is_string() => {
                    genres.push(body["name"].clone());
                    Reply::json(201, json!({"id": genres.len(), "name": body["name"]}))
                }
                ("POST", "/racks", _) if body["name"].is_string() => {
                    let listed = Vec::from_iter(genres.last());
                    let made = json!({"id": racks.len() + 1, "name": body["name"], "genres": listed});
                    racks.push(made.clone());
                    Reply::json(201, made)
                }
                ("GET", ..) => rack.map_or(Reply::status(404), |rack| Reply::json(200, rack)),
                ("PATCH", _, Some(names)) if rack.is_some() => match names.iter().all(|name| genres.contains(name)) {
                    true if is_faulty && !names.is_empty() => Reply::json(500, json!({"error": "no link table"})),
                    true => Reply::status(204),
                    false => Reply::status(409),
                },
                _ => Reply::status(400),
            }
        })
    };
    let object = |name: &str, schema| json!({"type": "object", "required": [name], "properties": {name: schema}});
    let mut update = posting(object("genres", json!({"type": "array", "items": {"type": "string"}})));
    update["parameters"] = json!([required("path", "rackId", json!({"type": "integer"}))]);
    let creating = || {
        let mut creation = posting(object("name", json!({"type": "string"})));
        creation["responses"] = json!({"201": {"description": "Made"}, "400": {"description": "Refused"}});
        creation
    };
    let scratch = Scratch::with(json!({
        "/genres": {"post": creating()},
        "/racks": {"post": creating()},
        "/racks/{rackId}": {"get": taking(update["parameters"].clone()), "patch": update},
    }));
    let faulty = start(true);
    let flags = "--disposable --seed 1 --max-requests 1500";
    let report = scratch.restest(&format!("run api.json --url {} {flags}", faulty.url)).expect(1).report();
    let id = text(&named(&report["findings"], "kind", "server-error")["id"]);
    for (is_faulty, code, verdict) in [(true, 1, "still there"), (false, 0, "fixed")] {
        let empty = start(is_faulty);
        let replayed = scratch.restest(&format!("replay restest-out --finding {id} --url {}", empty.url)).expect(code);
        assert!(replayed.out.starts_with(verdict), "{}", replayed.out);
        assert!(empty.seen().iter().any(|seen| seen.path() == "/genres"));
    }
}
