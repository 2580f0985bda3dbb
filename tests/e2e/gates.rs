//! What a CI job relies on: baselines and shards.

use std::collections::BTreeSet;

use crate::demo::searching;
use crate::support::*;

fn ids(report: &Value) -> BTreeSet<String> {
    list(&report["findings"]).iter().map(|finding| text(&finding["id"]).into()).collect()
}

fn two_reads() -> Scratch {
    Scratch::with(json!({"/a": {"get": taking(json!([]))}, "/b": {"get": taking(json!([]))}}))
}

fn failing(paths: &'static [&str]) -> Mock {
    Mock::start(|seen| Reply::status(if paths.contains(&seen.path()) { 500 } else { 200 }))
}

#[test]
fn a_baseline_excuses_what_it_has_and_nothing_new() {
    let scratch = two_reads();
    scratch.run(&failing(&["/a"]), 20, "").expect(1);
    let again = scratch.run(&failing(&["/a"]), 20, "--baseline restest-out/report.json --report junit").expect(0);
    let report = again.report();
    assert_eq!(
        [&report["totals"]["errors"], &report["totals"]["known"], &report["findings"][0]["known"]],
        [&json!(0), &json!(1), &json!(true)]
    );
    assert!(again.out.contains("No new faults") && !again.everything().contains("<failure"));
    let worse = scratch.run(&failing(&["/a", "/b"]), 20, "--baseline restest-out").expect(1);
    assert!(worse.out.contains("GET /b") && !worse.out.contains("server-error GET /a"));
    scratch.run(&Mock::ok(), 1, "--baseline api.json").refused(&["api.json has no `findings`"]);
}

#[test]
fn four_shards_merged_find_what_one_run_does() {
    let scratch = Scratch::new();
    let whole = searching(20_000, |limits| scratch.restest(&format!("demo --seed 1 {limits}")).expect(0)).report();
    let merged = searching(7000, |limits| {
        for index in 1..=4 {
            scratch.restest(&format!("demo --seed 1 --shard {index}/4 {limits} --out s{index}")).expect(0);
        }
        scratch.restest("merge s1 s2 s3 s4 --report sarif").expect(1)
    })
    .report();
    let only_in = |one: &Value, other: &Value| -> Vec<String> {
        let extra = list(&one["findings"]).iter().filter(|finding| !ids(other).contains(text(&finding["id"])));
        extra.map(|finding| format!("{} {}: {}", finding["kind"], finding["operation"], finding["message"])).collect()
    };
    assert_eq!((only_in(&merged, &whole), only_in(&whole, &merged)), (vec![], vec![]));
    assert_eq!(merged["totals"]["operationsReached"], whole["totals"]["operationsReached"]);
    let shards = [1, 2, 3, 4].map(|index| scratch.json(&format!("s{index}/report.json")));
    let owned: usize = shards.iter().map(|shard| list(&shard["operations"]).len()).sum();
    assert_eq!(whole["totals"]["operations"], owned);
    assert_eq!(merged["totals"]["requests"], 4 * shards[0]["totals"]["requests"].as_u64().unwrap());
    scratch.restest("merge s1 s2 s3 s4 --baseline restest-out --out known").expect(0);
    scratch.restest("merge s1 s2 s4").refused(&["shard 3/4 is missing"]);
    scratch.restest("merge s1 s2 s3 s4 s2").refused(&["shard 2 again"]);
}

#[test]
fn an_empty_shard_passes_and_reach_is_judged_for_the_whole() {
    let (scratch, mock) = (two_reads(), Mock::start(|seen| Reply::status(if seen.path() == "/a" { 200 } else { 404 })));
    for index in 1..=3 {
        scratch
            .run(&mock, 5, &format!("--shard {index}/3 --out s{index} --set checks.leastReachedPercent=50"))
            .expect(0);
    }
    scratch.restest("merge s3 s1 s2").expect(0);
    scratch.restest("merge s1 s2 s3 --set checks.leastReachedPercent=51").expect(3);
    scratch.run(&mock, 1, "--shard 0/3").refused(&["counting from 1"]);
}
