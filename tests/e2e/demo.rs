//! Every oracle, on the faulty demo and on its correct twin.

use restest_demo::{ACCESS, PLANTED, USERS};

use crate::support::*;

pub const ENOUGH: &str = "--max-requests 20000 --budget 5m";

/// A run is a search, and now and then it is short of a fault that needs a rare value. It is then made again with
/// twice the requests, and once more if need be.
pub fn searching(requests: u32, mut run: impl FnMut(&str) -> Ran) -> Ran {
    let limits = |requests: u32| format!("--max-requests {requests} --budget 10m");
    let mut shorter = [requests, 2 * requests].into_iter().map(|requests| run(&limits(requests)));
    shorter.find(|ran| ran.findings().len() >= PLANTED.len()).unwrap_or_else(|| run(&limits(4 * requests)))
}

/// Writes `users.json`, and a `restest.yaml` that has it and the demo's rules.
pub fn write_project(scratch: &Scratch) {
    let user = |(name, key)| json!({"name": name, "fixedHeaders": [{"name": "X-Api-Key", "value": key}]});
    scratch.write("users.json", json!({"auth": USERS.map(user)}).to_string());
    scratch.write("restest.yaml", format!("authFile: users.json\naccess:\n  {}", ACCESS.replace('\n', "\n  ")));
}

/// The variable that a report's steps name for each user, with the key.
pub fn keys(report: &Value) -> Vec<(&str, &'static str)> {
    let steps = list(&report["findings"]).iter().flat_map(|fault| list(&fault["steps"]));
    let key = |step: &Value| Some(USERS.iter().find(|(name, _)| step["user"] == *name)?.1);
    steps.filter_map(|step| Some((step["request"]["credentials"][0]["variable"].as_str()?, key(step)?))).collect()
}

/// `RESTEST_TEST_SEEDS=10` tries more.
pub fn seeds() -> std::ops::RangeInclusive<u64> {
    1..=std::env::var("RESTEST_TEST_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn each_planted_fault_is_one_confirmed_finding_with_the_same_id_in_every_run() {
    let mut planted: Vec<String> = PLANTED.iter().map(|(kind, operation)| format!("{kind} {operation}")).collect();
    planted.sort();
    let mut ids = std::collections::BTreeSet::new();
    for seed in seeds() {
        let scratch = Scratch::new();
        let ran = searching(20_000, |limits| scratch.restest(&format!("demo --seed {seed} {limits}")).expect(0));
        let found: Vec<String> = ran
            .findings()
            .into_iter()
            .map(|one| if one.starts_with("http-semantics") { "http-semantics ".into() } else { one })
            .collect();
        assert_eq!(found, planted, "seed {seed}");
        let report = ran.report();
        assert_eq!(report["exitCode"], 1);
        for finding in list(&report["findings"]) {
            assert_eq!(finding["confirmed"], true, "seed {seed}: {}", finding["message"]);
            ids.insert(text(&finding["id"]).to_owned());
        }
    }
    assert_eq!(ids.len(), PLANTED.len());
}

#[test]
fn the_correct_twin_gives_no_finding() {
    for seed in seeds() {
        let scratch = Scratch::new();
        let ran = scratch.restest(&format!("demo --correct --seed {seed} {ENOUGH}")).expect(0);
        assert_eq!(ran.findings(), [""; 0], "seed {seed}");
        assert!(
            list(&ran.report()["unconfirmed"]).iter().all(|one| one["count"].as_u64() < Some(4)),
            "a suspicion was never settled"
        );
        assert_eq!(ran.report()["totals"]["requests"], 20_000);
        assert_eq!(ran.report()["totals"]["operationsReached"], 99, "all but the five that need to be taught");
    }
}

#[test]
fn checks_and_switches_change_what_is_reported() {
    let scratch = Scratch::new();
    let checks = "checks:\n  - {kind: not-implemented, level: off}\n  - {kind: reply-off-schema, level: off}\n  - {kind: reply-off-schema, level: error, only: [getInventory]}\n";
    scratch.write("plan.yaml", format!("{MEMORYLESS}{checks}"));
    let only = "--include getInventory --include getRecommendations --include getCatalogue";
    let ran = scratch
        .restest(&format!("demo --max-requests 30 --plan plan.yaml {only} --set faults.undeclared-content-type=off"));
    assert_eq!(ran.findings(), ["reply-off-schema GET /inventory"]);
    assert_eq!(ran.report()["findings"][0]["severity"], "error");
}

#[test]
fn every_operator_and_series_is_used_unless_switched_off() {
    let used = |more: &str| {
        let scratch = Scratch::new();
        let interactions =
            scratch.restest(&format!("demo --correct --max-requests 9000 --budget 5m --store {more}")).interactions();
        let names = interactions
            .iter()
            .flat_map(|i| [&i["case"]["change"]["operator"], &i["case"]["series"]["kind"]])
            .filter_map(Value::as_str);
        names.map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let fewer = used("--seed 1 --set operators.sendNull=false --set series.putTwice=false");
    assert!(!fewer.contains("sendNull") && !fewer.contains("putTwice"), "{fewer:?}");
    let settings = Scratch::new().restest("run --print-settings").out;
    let switches = settings
        .split_once("operators:")
        .unwrap()
        .1
        .split_once("faults:")
        .unwrap()
        .0
        .lines()
        .filter_map(|line| line.trim().strip_suffix(": true"));
    // The demo's document has no integer formats, and this run has no workflow.
    let expected = ["beyondItsWidth", "workflow"];
    let mut unused = Vec::from_iter(switches.filter(|name| !fewer.contains(*name)));
    assert!(unused.len() < 8, "a switch turns off only its own: {unused:?}");
    // An operator that fits few places may have no turn in one run.
    for seed in 1..=4 {
        if unused != expected {
            let more = used(&format!("--seed {seed}"));
            unused.retain(|name| !more.contains(*name));
        }
    }
    assert_eq!(unused, expected);
}
