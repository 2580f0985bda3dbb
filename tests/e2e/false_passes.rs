//! What wasn't tested doesn't pass, and the last lines say what to do next.

use crate::support::*;

/// A run's report with one error: `GET /items?size=0` crashes.
fn with_a_crash() -> Scratch {
    let size = required("query", "size", json!({"type": "integer", "minimum": 0, "maximum": 9}));
    let scratch = Scratch::with(json!({"/items": {"get": taking(json!([size]))}}));
    let ran = scratch.run(&sizes(500), 200, "--auth header:X-Key=k3y-of-ann").expect(1);
    assert_eq!(ran.findings(), ["server-error GET /items"]);
    scratch
}

fn sizes(status_of_zero: u16) -> Mock {
    Mock::start(move |seen| match seen.target.strip_prefix("/items?size=").and_then(|size| size.parse().ok()) {
        Some(0) => Reply::status(status_of_zero),
        Some(1..=9) => Reply::json(200, json!([{"id": 1}])),
        _ => Reply::status(400),
    })
}

fn replay(scratch: &Scratch, mock: &Mock) -> Ran {
    scratch.restest(&format!("replay restest-out --url {} --auth header:X-Key=k3y-of-ann", mock.url))
}

#[test]
fn a_replay_that_could_not_tell_does_not_pass() {
    let scratch = with_a_crash();
    let locked = Mock::start(|_| Reply::status(401));
    let without_key = scratch.restest(&format!("replay restest-out --url {}", locked.url)).expect(3);
    assert!(without_key.out.contains("credentials"), "{}", without_key.out);
    for status in [401, 404, 503] {
        let replayed = replay(&scratch, &Mock::start(move |_| Reply::status(status))).expect(3);
        assert!(replayed.out.starts_with("unknown") && replayed.err.contains("replay again"), "{}", replayed.out);
    }
}

#[test]
fn fixed_needs_the_operation_to_be_seen_working() {
    let scratch = with_a_crash();
    for status in [302, 400] {
        let mock = Mock::start(move |_| Reply::status(status).with("location", "/login"));
        assert!(replay(&scratch, &mock).expect(3).out.starts_with("unknown"), "{status}");
    }
    assert!(replay(&scratch, &sizes(500)).expect(1).out.starts_with("still there"));
    for status in [200, 400] {
        assert!(replay(&scratch, &sizes(status)).expect(0).out.starts_with("fixed"), "{status}");
    }
}

#[test]
fn a_run_that_reached_next_to_nothing_names_the_commonest_refusal() {
    for (status, health, advice) in [(400, 400, "--dictionary"), (503, 503, "has started"), (403, 200, "--auth")] {
        let mock = Mock::start(move |seen| {
            Reply::json(if seen.target == "/0" { health } else { status }, json!({"message": "not like that"}))
        });
        let ran = reads(21).run(&mock, 63, "").expect(3);
        assert!(!ran.out.contains("No faults found"), "{}", ran.out);
        assert!(ran.err.contains(&format!("{status} not like that")) && ran.err.contains(advice), "{}", ran.err);
    }
    let mostly_forbidden = Mock::start(|seen| Reply::status(if seen.target.len() == 2 { 200 } else { 403 }));
    reads(21).run(&mostly_forbidden, 63, "").expect(0);
}

#[test]
fn a_baseline_does_not_excuse_an_operation_that_now_only_fails() {
    let scratch = with_a_crash();
    scratch.shell("cp restest-out/report.json known.json").expect(0);
    scratch.run(&sizes(500), 200, "--baseline known.json").expect(0);
    let ran = scratch.run(&Mock::start(|_| Reply::status(500)), 200, "--baseline known.json").expect(1);
    assert!(ran.out.contains("worked in the baseline, and now only fails"), "{}", ran.out);
}

#[test]
fn an_operation_that_never_answers_fails_a_run_that_gave_it_ten_seconds() {
    let mock = Mock::start(|seen| Reply::status(200).after(if seen.target == "/0" { 60_000 } else { 20 }));
    let ran = reads(2).restest(&format!("run api.json --url {} --budget 12s", mock.url)).expect(1);
    assert_eq!(ran.findings(), ["no-reply GET /0"]);
}
