//! Getting into operations that need something made, found or learned first.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use crate::support::*;

fn unreached(ran: &Ran) -> Vec<String> {
    let report = ran.report();
    list(&report["operations"])
        .iter()
        .filter(|one| !one["blocker"].is_null())
        .map(|one| text(&one["operation"]).into())
        .collect()
}

fn item(name: &str, kind: &str) -> Value {
    taking(json!([required("path", name, json!({"type": kind}))]))
}

#[test]
fn each_gate_of_the_demo_opens_to_its_technique_and_not_without() {
    let shut = |sources: &str| {
        let scratch = Scratch::new();
        scratch.write("plan.yaml", format!("{{version: 2, strategies: [{{name: a, kind: nominal, share: 1, adapt: true, sources: [{{source: enum}}, {{weighted: {sources}}}]}}]}}"));
        let only = ["tag:branches", "tag:orders", "createBook", "createAuthor"]
            .map(|pattern| format!("--include {pattern}"))
            .join(" ");
        unreached(&scratch.restest(&format!("demo --correct --seed 1 --max-requests 1000 --plan plan.yaml {only}")))
    };
    assert_eq!(shut("{observed: 50, learned: 40, random: 10}"), [""; 0]);
    assert_eq!(shut("{observed: 90, random: 10}"), ["POST /subscriptions", "GET /gazette"]);
    let tills = "/branches/{branchCode}/tills";
    assert_eq!(
        shut("{learned: 90, random: 10}"),
        [
            "GET /branches/{branchCode}".into(),
            format!("POST {tills}"),
            format!("GET {tills}/{{tillId}}"),
            "POST /orders".into()
        ]
    );
}

#[test]
fn an_identifier_that_was_only_in_the_request_is_kept() {
    let mut made = HashSet::new();
    let mock = Mock::start(move |seen| match seen.json()["slug"].as_str() {
        Some(slug) => Reply::status(if made.insert(format!("/pages/{slug}")) { 201 } else { 409 }),
        None => Reply::status(if made.contains(seen.path()) { 200 } else { 404 }),
    });
    let page = posting(json!({"type": "object", "required": ["slug"], "properties": {"slug": {"type": "string"}}}));
    let scratch = Scratch::with(json!({"/pages": {"post": page}, "/pages/{slug}": {"get": item("slug", "string")}}));
    assert_eq!(unreached(&scratch.run(&mock, 3, "")), [""; 0]);
}

#[test]
fn a_creation_that_takes_a_while_is_waited_for_even_if_its_polling_address_is_wrong() {
    for polling in ["/jobs/90210", "/nowhere/90210"] {
        let mut asked = 0;
        let mock = Mock::start(move |seen| {
            asked += usize::from(seen.path().ends_with("/90210"));
            match seen.path() {
                "/videos" => Reply::json(202, json!({"id": 90210})).with("location", polling),
                "/jobs/90210" => Reply::status(if asked > 3 { 201 } else { 202 }),
                path => Reply::status(if path == "/videos/90210" && asked > 6 { 200 } else { 404 }),
            }
        });
        let paths = json!({"/videos": {"post": taking(json!([]))}, "/videos/{id}": {"get": item("id", "integer")}, "/jobs/{id}": {"get": item("id", "integer")}});
        let ran = Scratch::with(paths).run(&mock, 300, "");
        assert!(!unreached(&ran).contains(&"GET /videos/{id}".into()), "{polling}");
        assert!(
            ran.findings().iter().all(|finding| finding == "http-semantics GET /jobs/{id}"),
            "a 201 to a GET, and no more"
        );
    }
}

/// Folders hold files, and one with files in it can't be deleted. One folder was there before the run.
fn drive(things: &Arc<Mutex<BTreeSet<String>>>) -> (Scratch, Mock) {
    let (things, mut last) = (things.clone(), 700_000);
    let mock = Mock::start(move |seen| {
        let (mut things, path) = (things.lock().unwrap(), seen.path());
        let parent = path.rsplit_once('/').unwrap().0;
        match seen.method.as_str() {
            "GET" if path == "/folders" => Reply::json(200, json!([{"id": 654321}])),
            "POST" if parent.is_empty() || things.contains(parent) => {
                last += 1;
                things.insert(format!("{path}/{last}"));
                Reply::json(201, json!({"id": last}))
            }
            "DELETE" if things.iter().any(|thing| thing.starts_with(&format!("{path}/"))) => Reply::status(409),
            "DELETE" if things.remove(path) => Reply::status(204),
            _ => Reply::status(404),
        }
    });
    let both = taking(["folderId", "fileId"].map(|name| required("path", name, json!({"type": "integer"}))).into());
    let paths = json!({
        "/folders": {"get": taking(json!([])), "post": taking(json!([]))},
        "/folders/{folderId}": {"delete": item("folderId", "integer")},
        "/folders/{folderId}/files": {"post": item("folderId", "integer")},
        "/folders/{folderId}/files/{fileId}": {"delete": both},
    });
    (Scratch::with(paths), mock)
}

#[test]
fn cleanup_deletes_what_the_run_made_children_first_and_nothing_else() {
    let before = BTreeSet::from(["/folders/654321".to_owned()]);
    let things = Arc::new(Mutex::new(before.clone()));
    let (scratch, mock) = drive(&things);
    let ran = scratch.run(&mock, 600, "--cleanup --store").expect(0);
    assert_eq!(*things.lock().unwrap(), before);
    let cleaning: Vec<Value> = ran.interactions().into_iter().filter(|one| one["purpose"] == "cleanup").collect();
    assert!(
        cleaning.len() > 20 && cleaning.iter().all(|one| one["response"]["status"] == 204) && mock.seen().len() <= 600
    );
    assert_eq!(ran.report()["cleanup"], json!({"deleted": cleaning.len(), "left": 0, "unmatched": 0}));

    // An exclusion binds it too.
    let (scratch, mock) = drive(&things);
    assert_ne!(scratch.run(&mock, 50, "--cleanup --exclude DELETE").report()["cleanup"]["unmatched"], 0);
    assert!(mock.seen().iter().all(|seen| seen.method != "DELETE"));
}

#[test]
fn cleanup_fits_in_any_number_of_requests() {
    for most in 30..42 {
        let (scratch, mock) = drive(&Arc::default());
        let report = scratch.run(&mock, most, "--cleanup --set engine.maxConcurrency=1").expect(0).report();
        assert_eq!(report["cleanup"]["left"], 0, "{most}");
    }
}

#[test]
fn cleanup_spares_what_an_action_or_an_upsert_only_answered_with() {
    let mock = Mock::start(|seen| match (seen.method.as_str(), seen.path()) {
        ("GET", _) => Reply::json(200, json!([{"id": "there-before"}])),
        ("POST", "/users/there-before/activate") => Reply::json(200, json!({"id": "there-before"})),
        ("PUT", "/users/there-before") => Reply::status(201),
        _ => Reply::status(404),
    });
    let user = item("id", "string");
    let paths = json!({"/users": {"get": taking(json!([]))}, "/users/{id}": {"put": user, "delete": user}, "/users/{id}/activate": {"post": user}});
    Scratch::with(paths).run(&mock, 400, "--cleanup --disposable").expect(0);
    let was_sent = |method: &str| {
        mock.seen().iter().any(|seen| seen.method == method && seen.path().starts_with("/users/there-before"))
    };
    assert_eq!(["POST", "PUT", "DELETE"].map(was_sent), [true, true, false]);
}

#[test]
fn a_415_teaches_the_media_type_and_another_parent_is_tried() {
    let mut last = 500_000;
    let mock = Mock::start(move |seen| match (seen.method.as_str(), seen.header("content-type")) {
        ("POST", _) => {
            last += 1;
            Reply::json(201, json!({"id": last}))
        }
        ("PATCH", Some("application/json")) => Reply::status(415).with("accept-patch", "application/merge-patch+json"),
        ("PATCH", _) if seen.path().ends_with('7') && seen.path().starts_with("/keys/500") => Reply::status(200),
        _ => Reply::status(409),
    });
    let mut patch = posting(json!({"type": "object"}));
    patch["parameters"] = item("id", "integer")["parameters"].clone();
    let scratch = Scratch::with(json!({"/keys": {"post": taking(json!([]))}, "/keys/{id}": {"patch": patch}}));
    assert_eq!(unreached(&scratch.run(&mock, 400, "")), [""; 0]);
}

#[test]
fn a_description_overrules_a_format_only_once_the_api_has_refused_the_format() {
    let day = json!({"type": "string", "format": "date", "description": "Such as `2020-01-02T03:04:05Z`"});
    let scratch = Scratch::with(json!({"/x": {"get": taking(json!([required("query", "until", day)]))}}));
    let samples = scratch.sample("--count 100");
    assert!(samples.iter().all(|sample| text(&sample["case"]["parameters"][0]["value"]).len() == "2020-01-02".len()));
    let mock = Mock::start(|seen| match seen.target.ends_with("05Z") {
        true => Reply::status(200),
        false => Reply::status(400),
    });
    assert_eq!(unreached(&scratch.run(&mock, 200, "")), [""; 0]);
}
