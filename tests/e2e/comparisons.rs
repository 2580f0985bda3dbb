//! `--baseline` and `--against`: green on old faults, red on a new one that reads the same.

use crate::support::shop::{BY_SEA, EMPTY_NOTE, NO_QUANTITY, errors};
use crate::support::*;

const NEW: [&str; 1] = ["500 when `body.delivery` is sea"];

fn run(scratch: &Scratch, server: &Mock, seed: u32, more: &str) -> Ran {
    scratch.restest(&format!("run api.json --url {} --seed {seed} --max-requests 2500 {more}", server.url))
}

#[test]
fn a_baseline_knows_old_triggers_and_not_a_new_one() {
    let scratch = shop::scratch();
    run(&scratch, &shop::start(1, &[NO_QUANTITY, EMPTY_NOTE]), 1, "--out base").expect(1);
    for seed in 2..5 {
        let same = run(&scratch, &shop::start(500, &[NO_QUANTITY, EMPTY_NOTE]), seed, "--baseline base").expect(0);
        assert_eq!(errors(&same, true).len(), 2);
        let worse = run(&scratch, &shop::start(500, &[NO_QUANTITY, EMPTY_NOTE, BY_SEA]), seed, "--baseline base");
        assert_eq!(errors(&worse.expect(1), false), NEW);
    }
}

#[test]
fn the_base_build_knows_old_triggers_and_not_a_new_one() {
    let scratch = shop::scratch();
    for seed in 2..5 {
        let base = shop::start(9000, &[NO_QUANTITY, EMPTY_NOTE]);
        let against = format!("--against {}", base.url);
        let same = run(&scratch, &shop::start(1, &[NO_QUANTITY, EMPTY_NOTE]), seed, &against).expect(0);
        assert!(same.out.contains("2 findings known from the base build"), "{}", same.out);
        let worse = run(&scratch, &shop::start(1, &[NO_QUANTITY, EMPTY_NOTE, BY_SEA]), seed, &against).expect(1);
        assert_eq!(errors(&worse, false), NEW);
        assert!(worse.out.contains("don't show it on the base build"), "{}", worse.out);
        assert!(
            base.seen().iter().all(|seen| !seen.path().starts_with("/shops/") || seen.path().starts_with("/shops/9"))
        );
    }
}

#[test]
fn an_error_that_cannot_be_tried_on_the_base_fails_the_run_and_says_so() {
    let head = Mock::start(|seen| Reply::status(if seen.path() == "/1" { 500 } else { 200 }));
    let base = Mock::start(|seen| Reply::status(if seen.path() == "/1" { 404 } else { 200 }));
    let ran = reads(3).run(&head, 200, &format!("--against {}", base.url)).expect(1);
    assert!(ran.out.contains("couldn't be tried on the base build"), "{}", ran.out);
}

#[test]
fn a_base_that_is_not_there_or_is_the_api_itself_is_refused_before_testing() {
    let (scratch, head, gone) = (reads(3), Mock::ok(), Mock::ok());
    let address = gone.url.clone();
    drop(gone);
    scratch.run(&head, 50, &format!("--against {address}")).refused(&["--against", "can't be reached"]);
    scratch.run(&head, 50, &format!("--against {}", head.url)).refused(&["is the API under test"]);
    scratch.run(&head, 50, "--against localhost:1").refused(&["--against"]);
    assert_eq!(head.seen(), []);
}

#[test]
fn the_filters_bind_what_is_sent_to_the_base() {
    let failing = || Mock::start(|seen| Reply::status(if seen.path() == "/2" { 500 } else { 200 }));
    let base = failing();
    reads(4).run(&failing(), 200, &format!("--exclude 'GET /0' -H 'X-Team: a' --against {}", base.url)).expect(0);
    assert!(base.seen().iter().any(|seen| seen.path() == "/2"));
    assert!(base.seen().iter().all(|seen| seen.path() != "/0" && seen.header("x-team") == Some("a")));
}

#[test]
fn a_crash_that_did_not_repeat_is_a_warning_under_a_gate_and_hides_nothing() {
    let failing = |times: std::ops::Range<u32>| {
        let mut count = 0;
        Mock::start(move |seen| {
            count += u32::from(seen.path() == "/0");
            Reply::status(if seen.path() == "/0" && times.contains(&count) { 500 } else { 200 })
        })
    };
    let scratch = reads(3);
    scratch.run(&Mock::ok(), 100, "--out clean").expect(0);
    scratch.run(&failing(3..4), 300, "--out once").expect(1);
    let gated = scratch.run(&failing(3..4), 300, "--baseline clean").expect(0);
    assert_eq!(gated.report()["totals"]["warnings"], 1);
    scratch.run(&failing(3..u32::MAX), 300, "--baseline once").expect(1);
}

#[test]
fn a_crash_that_leans_on_a_state_is_looked_for_on_the_base() {
    // No one creation brings it about, so no steps that stand alone are found.
    let start = |crashes: bool| {
        let mut made = 0;
        Mock::start(move |seen| match (seen.method.as_str(), seen.path().strip_prefix("/rows/")) {
            ("POST", None) => {
                made += 1;
                Reply::json(201, json!({"id": made}))
            }
            (_, Some(id)) => match id.parse::<u32>() {
                Ok(id) if crashes && id > 0 && id + 30 < made => {
                    Reply::json(500, json!({"message": "index too short"}))
                }
                Ok(id) if id > 0 && id <= made => Reply::json(200, json!({"id": id})),
                _ => Reply::status(404),
            },
            _ => Reply::status(405),
        })
    };
    let row = taking(json!([required("path", "id", json!({"type": "integer"}))]));
    let scratch = Scratch::with(json!({"/rows": {"post": taking(json!([]))}, "/rows/{id}": {"get": row}}));
    let (alike, sound) = (start(true), start(false));
    let same = run(&scratch, &start(true), 1, &format!("--against {}", alike.url)).expect(0);
    assert!(same.out.contains("Looking there for 1 finding"), "{}", same.out);
    run(&scratch, &start(true), 1, &format!("--against {}", sound.url)).expect(1);
}

#[test]
fn a_crash_that_is_gone_once_the_api_is_idle_does_not_fail_a_gate() {
    let scratch = reads(3);
    scratch.run(&Mock::ok(), 100, "--out clean").expect(0);
    // A finding is confirmed on a connection of its own, and the trouble lasts for some requests after that.
    let gated = |lasting: u32| {
        let (mut first_connection, mut since) = (None, 0);
        let server = Mock::start(move |seen| {
            since += u32::from(since > 0 || seen.connection != *first_connection.get_or_insert(seen.connection));
            let is_failing = seen.path() == "/0" && since < lasting;
            if is_failing { Reply::json(500, json!({"message": "the database is locked"})) } else { Reply::status(200) }
        });
        let one_at_a_time = "--set engine.maxConcurrency=1";
        scratch.restest(&format!("run api.json --url {} --budget 3s --baseline clean {one_at_a_time}", server.url))
    };
    let passing = gated(30).expect(0);
    assert!(passing.out.contains("once the API was idle"), "{}", passing.out);
    gated(u32::MAX).expect(1);
}

#[test]
fn a_new_crash_is_told_from_an_old_one_at_the_same_member() {
    fn holds(order: &Value, mark: char) -> bool {
        order["note"].as_str().is_some_and(|note| note.contains(mark))
    }
    fn tags(order: &Value) -> &[Value] {
        order["tags"].as_array().map_or(&[], Vec::as_slice)
    }
    let table: [(shop::Bug, shop::Bug, &str); 3] = [
        (|order| holds(order, '%'), |order| holds(order, '\''), r"500 when `body.note` holds '\''"),
        (
            |order| matches!(tags(order), [first, second, ..] if first == second),
            |order| tags(order).contains(&json!("")),
            "500 when `body.tags[]` is empty or blank",
        ),
        (|order| order["quantity"] == 1, |order| order["quantity"] == 99, "500 when `body.quantity` is 99"),
    ];
    // A run this short may never draw either mark by itself.
    let scratch = shop::scratch();
    let notes = json!({"POST /shops/{shopId}/orders": {"body.note": ["fragile", "50% off", "for O'Neil"]}});
    let dictionary = json!({"version": 1, "name": "notes", "keyedBy": "operationAndParameter", "values": notes});
    scratch.write("notes.yaml", dictionary.to_string());
    for (old, new, title) in table {
        let base = shop::start(9000, &[old]);
        let flags = format!("--dictionary notes.yaml --against {}", base.url);
        let worse = run(&scratch, &shop::start(1, &[old, new]), 1, &flags);
        assert_eq!(errors(&worse, false), [title], "{}", worse.out);
    }
}
