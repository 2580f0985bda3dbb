//! Findings join when one fix would cure them, and only then.

use crate::support::shop::{BY_SEA, EMPTY_NOTE, NO_QUANTITY, errors};
use crate::support::*;

fn searches(count: usize) -> Scratch {
    let search = json!({"get": taking(json!([required("query", "q", json!({"type": "string"}))]))});
    Scratch::with((0..count).map(|number| (format!("/{number}"), search.clone())).collect())
}

fn sizes(ran: &Ran) -> Vec<usize> {
    let report = ran.report();
    let errors = list(&report["causes"]).iter().filter(|cause| cause["severity"] == "error");
    errors.map(|cause| list(&cause["findings"]).len()).collect()
}

#[test]
fn each_trigger_of_a_bare_crash_is_a_cause_of_its_own() {
    let ran = shop::scratch().run(&shop::start(1, &[NO_QUANTITY, EMPTY_NOTE, BY_SEA]), 3000, "").expect(1);
    let titles = [
        "500 when `body.delivery` is sea",
        "500 when `body.note` is empty or blank",
        "500 when `body.quantity` is zero",
    ];
    assert_eq!(errors(&ran, false), titles);
    assert!(titles.iter().all(|title| ran.out.contains(title)), "{}", ran.out);
    shop::scratch().run(&shop::start(1, &[]), 3000, "").expect(0);
}

#[test]
fn one_trigger_at_many_operations_is_one_cause() {
    let server = Mock::start(|seen| Reply::status(if seen.target.contains("%00") { 500 } else { 200 }));
    let ran = searches(6).run(&server, 6000, "--set faults.invalid-accepted=false").expect(1);
    assert_eq!(errors(&ran, false), ["500 when any text holds a NUL character"]);
    assert_eq!(sizes(&ran), [6]);
    assert!(ran.out.contains("6 errors from 1 cause"), "{}", ran.out);
}

#[test]
fn a_telling_message_joins_whatever_its_statement_and_a_generic_one_does_not() {
    let failing = |message: fn(&str) -> String| {
        let server = Mock::start(move |seen| match &seen.path()[1..] {
            "0" | "1" => Reply::status(200),
            table => Reply::json(500, json!({"message": message(table)})),
        });
        reads(5).run(&server, 300, "").expect(1)
    };
    let telling =
        failing(|table| format!("insert into t{table} (`a`, `b{table}`) values (1, 2) - value too long for type"));
    assert_eq!(sizes(&telling), [3]);
    assert_eq!(errors(&telling, false), ["500: value too long for type"]);
    assert_eq!(sizes(&failing(|_| "Internal Server Error".into())), [1, 1, 1]);
}

#[test]
fn a_bad_value_is_an_error_only_if_it_has_an_effect() {
    let limit = json!({"in": "query", "name": "limit", "schema": {"type": "integer", "minimum": 1, "maximum": 9}});
    let scratch = Scratch::with(json!({"/rows": {"get": taking(json!([limit]))}}));
    let paging = |on_a_bad_value: usize| {
        Mock::start(move |seen| {
            let limit =
                seen.target.split_once("limit=").map(|(_, limit)| limit.parse().ok().filter(|n| (1..=9).contains(n)));
            let count = limit.map_or(5, |limit| limit.unwrap_or(on_a_bad_value));
            let rows: Value = (0..count).map(|id| json!({"id": id})).collect();
            Reply::json(200, json!({"self": format!("http://shop.example{}", seen.target), "rows": rows}))
        })
    };
    let ignored = scratch.run(&paging(5), 600, "").expect(0).findings();
    assert!(!ignored.is_empty() && ignored.iter().all(|one| one == "lenient-input GET /rows"), "{ignored:?}");
    assert!(scratch.run(&paging(40), 600, "").expect(1).findings().contains(&"invalid-accepted GET /rows".into()));
}

#[test]
fn the_terminal_shows_ten_causes_and_counts_the_rest() {
    let server = Mock::start(|seen| Reply::status(if seen.path().len() > 2 { 500 } else { 200 }));
    let scratch = reads(24);
    let ran = scratch.run(&server, 600, "--report markdown").expect(1);
    assert_eq!(ran.out.matches("500 with no message").count(), 10, "{}", ran.out);
    assert!(ran.out.contains("and 4 more: 4 server-error"), "{}", ran.out);
    let summary = scratch.read("restest-out/summary.md");
    assert_eq!((summary.matches("\n### error").count(), summary.matches("\n- error").count()), (10, 4), "{summary}");
}

#[test]
fn explain_prints_commands_that_show_the_fault_on_an_empty_api() {
    let (scratch, server) = (shop::scratch(), shop::start(1, &[NO_QUANTITY]));
    let report = scratch.run(&server, 1500, "").expect(1).report();
    let empty = shop::start(7000, &[NO_QUANTITY]);
    for id in [&report["causes"][0]["id"], &report["causes"][0]["findings"][0]] {
        let explained = scratch.restest(&format!("explain {}", text(id))).expect(0).out;
        assert!(explained.contains("Why it matters"), "{explained}");
        let replayed = scratch.shell(&explained.replace(&server.url, &empty.url)).expect(0);
        assert!(replayed.out.starts_with("HTTP/1.1 500"), "{explained}{}", replayed.out);
    }
    let kind = scratch.restest("explain server-error").expect(0).out;
    assert!(kind.contains("The usual fix") && kind.contains(text(&report["causes"][0]["id"])), "{kind}");
    Scratch::new().restest("explain lenient-input").expect(0);
    scratch.restest("explain server-eror").refused(&["did you mean `server-error`"]);
    scratch.restest("explain 000000000000").refused(&["no cause or finding"]);
}

#[test]
fn an_automatic_budget_ends_when_nothing_new_comes() {
    let server = shop::start(1, &[NO_QUANTITY]);
    let ran = shop::scratch().restest(&format!("run api.json --budget auto --url {}", server.url));
    let report = ran.report();
    assert_eq!(errors(&ran, false), ["500 when `body.quantity` is zero"]);
    assert_eq!((&report["cutShort"], &report["search"]["findingsStillArriving"]), (&json!(false), &json!(false)));
    assert_eq!(report["budgetSeconds"], report["elapsedSeconds"]);
    assert!(ran.out.contains("% of the changes") && ran.out.contains("No new finding came after"), "{}", ran.out);
}
