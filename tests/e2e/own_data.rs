//! A run changes and deletes only what it made.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crate::support::*;

/// The run, what it did to the seeded records, and how many records of its own it left.
fn against_seeded(seed: u32, flags: &str) -> (Ran, Value, u64) {
    let scratch = Scratch::new();
    let server = scratch.serve("seeded.py", &[]);
    let ran = scratch.restest(&format!("run {}/openapi.json --seed {seed} --max-requests 2000 {flags}", server.url));
    let ask = |path: &str| {
        let answer = scratch.shell(&format!("curl -s --noproxy '*' {}/{path}", server.url)).out;
        serde_json::from_str::<Value>(&answer).unwrap()
    };
    let notes = ask("_counts")["notes"].as_u64().unwrap();
    (ran, ask("_damage"), notes)
}

#[test]
fn no_earlier_record_changes_with_or_without_cleanup() {
    for seed in 1..=10 {
        let (ran, damage, left) = against_seeded(seed, "");
        assert_eq!(damage, json!([]), "seed {seed}");
        let reached = ran.report()["totals"]["operationsReached"].as_u64().unwrap();
        assert!(reached >= 40, "seed {seed} reached {reached}");

        let (_, damage, left_after_cleanup) = against_seeded(seed, "--cleanup");
        assert_eq!(damage, json!([]), "seed {seed}, with --cleanup");
        assert!(left_after_cleanup < left, "seed {seed}: {left_after_cleanup} notes left, against {left}");
    }
}

#[test]
fn with_disposable_anything_may_change() {
    let (ran, damage, _) = against_seeded(1, "--disposable");
    assert!(list(&damage).len() > 50 && ran.report()["totals"]["operationsLeftOut"].as_u64().unwrap_or(0) == 0);
}

#[test]
fn what_no_run_can_make_is_left_out_and_counted_unless_it_is_named_exactly() {
    let any = taking(json!([]));
    let scratch = Scratch::with(
        json!({"/notes": {"get": any, "delete": any}, "/settings": {"put": any}, "/reset": {"post": any}}),
    );
    let writes = |flags: &str| {
        let mock = Mock::ok();
        let ran = scratch.run(&mock, 30, flags).expect(0);
        let seen = mock.seen().into_iter().filter(|seen| seen.method != "GET");
        (seen.map(|seen| seen.target).collect::<HashSet<_>>(), ran)
    };
    let (sent, ran) = writes("");
    assert!(sent.is_empty(), "{sent:?}");
    assert!(ran.out.contains("3 operations left out") && ran.out.contains("--disposable"), "{}", ran.out);
    assert!(!ran.out.contains("Not reached"), "{}", ran.out);
    let checked = scratch.restest("check api.json").expect(0).out;
    assert!(checked.contains("POST /reset") && checked.contains("--disposable"), "{checked}");

    assert!(writes("--include 'GET /notes' --include 'PUT /set*'").0.is_empty());
    assert_eq!(writes("--include 'GET /notes' --include 'PUT /settings'").0, ["/settings".to_owned()].into());
}

#[test]
fn a_replay_is_held_to_the_same_rule() {
    let scratch = Scratch::with(json!({"/notes": {"get": taking(json!([])), "delete": taking(json!([]))}}));
    let faulty = || Mock::start(|seen| Reply::status(if seen.method == "DELETE" { 500 } else { 200 }));
    scratch.run(&faulty(), 10, "--disposable --store").expect(1);
    let shared = faulty();
    let replayed = scratch.restest(&format!("replay restest-out --url {}", shared.url)).expect(3);
    assert!(replayed.out.contains("--disposable"), "{}", replayed.out);
    scratch.restest(&format!("replay restest-out --all --url {}", shared.url));
    assert!(shared.seen().iter().all(|seen| seen.method == "GET"));
    scratch.restest(&format!("replay restest-out --disposable --url {}", shared.url)).expect(1);
}

#[test]
fn cleanup_runs_after_a_signal() {
    let notes = Arc::new(Mutex::new(HashSet::new()));
    let (mut made, held) = (100, notes.clone());
    let mock = Mock::start(move |seen| {
        let mut notes = held.lock().unwrap();
        match seen.method.as_str() {
            "POST" => {
                made += 1;
                notes.insert(format!("/notes/{made}"));
                Reply::json(201, json!({"id": made}))
            }
            _ => Reply::status(if notes.remove(seen.path()) { 204 } else { 404 }),
        }
    });
    let note = posting(json!({"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}));
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    let scratch = Scratch::with(json!({"/notes": {"post": note}, "/notes/{id}": {"delete": taking(id)}}));
    let run = scratch.start(&format!("run api.json --url {} --budget 5m --cleanup --rate 200/s", mock.url));
    mock.wait_for(100);
    scratch.shell(&format!("kill -INT {}", run.id())).expect(0);
    scratch.finish(run.wait_with_output().unwrap()).expect(130);
    let created = mock.seen().iter().filter(|seen| seen.method == "POST").count();
    // A request that the signal cut off may have made one that the run never heard of.
    assert!(created > 20 && notes.lock().unwrap().len() <= 2, "{created} {notes:?}");
}
