//! Whatever the server does, the run ends with a whole report and the right exit code.

use crate::support::*;

fn against(way: &str, limits: &str, code: i32) -> (Value, Vec<String>, String) {
    let scratch = Scratch::new();
    let server = scratch.serve("unruly.py", &[way]);
    let ran = scratch.restest(&format!("run {}/openapi.json --seed 1 {limits}", server.url)).expect(code);
    (ran.report(), ran.findings(), ran.err)
}

fn requests_to(report: &Value, operation: &str) -> u64 {
    named(&report["operations"], "operation", operation)["requests"].as_u64().unwrap()
}

#[test]
fn a_body_too_long_deep_or_dense_is_counted_as_unchecked() {
    let cases = [
        ("endless", "is longer than"),
        ("bomb", "is longer than"),
        ("deep", "nests too deeply"),
        ("dense", "too many values"),
    ];
    for (way, reason) in cases {
        let (report, findings, _) = against(way, "--max-requests 12", 0);
        assert!(findings.is_empty() && text(&report["unchecked"][0]["reason"]).contains(reason), "{way}: {report}");
    }
}

#[test]
fn an_event_stream_is_sampled_and_is_no_hang() {
    let (report, findings, _) = against("events", "--max-requests 9", 0);
    assert_eq!(report["totals"]["operationsReached"], 9);
    assert!(findings.iter().all(|finding| finding.starts_with("undeclared-content-type")), "{findings:?}");
}

#[test]
fn a_drip_a_reset_or_garbage_is_one_finding_and_starves_nothing() {
    for way in ["drip", "reset", "garbage"] {
        let (report, findings, _) = against(way, "--budget 6s --set engine.readTimeout=2s", 1);
        assert_eq!(findings, ["no-reply GET /things0"], "{way}");
        assert!(requests_to(&report, "GET /fine") > 1 && text(&report["findings"][0]["curl"]).contains("/things0"));
    }
}

#[test]
fn two_operations_told_to_wait_pause_the_whole_run_but_not_past_its_budget() {
    for spelling in ["seconds", "date"] {
        let (report, findings, _) = against(spelling, "--budget 3s --set engine.maxConcurrency=1", 0);
        assert_eq!((&report["totals"]["requests"], findings.len()), (&json!(3), 0), "{spelling}");
    }
}

#[test]
fn after_a_503_no_request_overlaps_another() {
    let mut asked = 0;
    let mock = Mock::start(move |_| {
        asked += 1;
        Reply::status(if asked == 1 { 503 } else { 200 }).after(5)
    });
    let scratch = Scratch::with(json!({"/x": {"get": taking(json!([]))}}));
    scratch.run(&mock, 40, "--store");
    let times: Vec<(f64, f64)> = rusqlite::Connection::open(scratch.path("restest-out/run.sqlite"))
        .unwrap()
        .prepare("SELECT json ->> 'sentAt', json ->> 'doneAt' FROM interactions ORDER BY 1")
        .unwrap()
        .query_map([], |row| row.try_into())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    // The first few may have gone before the 503 came back.
    assert!(times.len() == 40 && times[8..].windows(2).all(|pair| pair[0].1 <= pair[1].0), "{times:?}");
}

#[test]
fn when_a_server_dies_the_requests_in_flight_are_one_finding() {
    let (report, findings, said) = against("dies", "--budget 5m", 5);
    assert!(said.contains("stopped answering"), "{said}");
    assert!(findings.len() == 1 && findings[0].starts_with("server-stopped"), "{findings:?}");
    assert!(report["findings"][0]["suspects"].to_string().contains("POST /things3"));
}

#[test]
fn a_request_that_ends_the_server_each_time_is_singled_out_and_the_rest_is_tested_on() {
    let (report, findings, _) = against("relapses", "--budget 5m --max-requests 600", 1);
    let finding = &report["findings"][0];
    assert_eq!(findings, ["server-stopped POST /things3"]);
    assert_eq!((&finding["confirmed"], &report["totals"]["requests"]), (&json!(true), &json!(600)));
    assert!(text(&finding["curl"]).contains("/things3"));
}

/// From its `nth` request to `/2`, it answers nothing; or, if it `goes_on`, only fails to answer that one.
fn freezing(nth: usize, goes_on: bool) -> Mock {
    let mut asked = 0;
    Mock::start(move |seen| {
        asked += usize::from(seen.path() == "/2");
        let hangs = if goes_on { asked == nth && seen.path() == "/2" } else { asked >= nth };
        Reply::status(200).after(if hangs { 60_000 } else { 1 })
    })
}

#[test]
fn a_server_that_freezes_never_passes_and_its_twin_that_hangs_once_is_not_called_frozen() {
    let run = |mock: Mock, flags: &str, code: i32| {
        let ran = reads(4).restest(&format!("run api.json --url {} --seed 1 {flags}", mock.url)).expect(code);
        (ran.report(), ran.findings(), ran.err)
    };
    std::thread::scope(|scope| {
        for flags in ["", "--set engine.maxConcurrency=1", "--set engine.readTimeout=1s"] {
            scope.spawn(move || {
                let (report, findings, said) = run(freezing(3, false), &format!("--budget 4s {flags}"), 5);
                assert!(said.contains("no reply to any request for"), "{flags}: {said}");
                assert!(findings.len() == 1 && findings[0].starts_with("server-stopped"), "{flags}: {findings:?}");
                assert!(report["findings"][0]["suspects"].to_string().contains("GET /2"), "{flags}");
            });
        }
        scope.spawn(|| {
            let (_, findings, _) = run(freezing(3, true), "--budget 14s --set engine.maxConcurrency=1", 1);
            assert_eq!(findings, ["no-reply GET /2"]);
        });
        let (_, findings, _) = run(freezing(3, true), "--budget 3s --set engine.maxConcurrency=1", 0);
        assert_eq!(findings, [""; 0], "five seconds may be slowness");
    });
}

#[test]
fn one_operation_with_endless_headers_does_not_end_the_run() {
    let (report, findings, _) = against("headers", "--budget 3s", 1);
    assert!(findings == ["no-reply GET /things0"] && requests_to(&report, "GET /fine") > 1, "{findings:?}");
}

#[test]
fn a_server_that_restarts_once_for_no_request_is_tested_on() {
    let (report, findings, _) = against("returns", "--budget 5m --max-requests 600", 0);
    assert!(findings.is_empty() && report["totals"]["unanswered"] != 0 && report["totals"]["requests"] == 600);
}

#[test]
fn a_full_disk_is_found_early_or_told_after_the_summary() {
    let within = |blocks| {
        Scratch::new().shell(&format!(
            "trap '' XFSZ; ulimit -f {blocks}; restest demo --seed 1 --max-requests 600 --store --report har"
        ))
    };
    within(1).refused(&["--out restest-out can't be written"]);
    let late = within(1000).expect(4);
    assert!(late.out.contains("Reached") && late.err.contains("run.har can't be written"), "{}", late.err);
    assert!(late.err.contains("run.sqlite can't be written") && late.report()["exitCode"] == 4, "{}", late.err);
}

#[test]
fn a_reply_that_does_not_decompress_is_still_a_reply() {
    let mock = Mock::start(|_| Reply::json(200, json!({})).with("content-encoding", "gzip"));
    let ran = Scratch::with(json!({"/x": {"get": taking(json!([]))}})).run(&mock, 20, "").expect(0);
    assert_eq!(ran.report()["operations"][0]["replies"], json!({"200": 20}));
}
