//! What the release f254a79 wrote or read still opens. Its files are in `tests/released`.

use restest_demo::{KEY, Variant, serve};

use crate::support::*;

fn released() -> Scratch {
    let scratch = Scratch::new();
    let kept = repository().join("tests/released/f254a79");
    scratch.shell(&format!("cp -r '{}'/. . && gunzip run/*.gz", kept.display())).expect(0);
    scratch
}

fn ids(report: &Value) -> Vec<&str> {
    let mut ids: Vec<&str> = list(&report["findings"]).iter().map(|finding| text(&finding["id"])).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn its_store_rechecks_to_the_same_findings() {
    let scratch = released();
    scratch.restest("recheck run --out again").expect(1);
    let (then, now) = (scratch.json("run/report.json"), scratch.json("again/report.json"));
    assert_eq!((ids(&now), &now["totals"]["requests"]), (ids(&then), &then["totals"]["requests"]));
}

#[test]
fn its_findings_replay_with_the_store_and_without() {
    let scratch = released();
    let count = ids(&scratch.json("run/report.json")).len();
    for step in ["true", "rm run/run.sqlite"] {
        scratch.shell(step).expect(0);
        for (variant, code, verdict) in [(Variant::Faulty, 1, "still there"), (Variant::Correct, 0, "fixed")] {
            let server = serve(variant, 0).unwrap();
            let replayed = scratch.restest(&format!("replay run --url {} --auth {KEY}", server.url())).expect(code);
            assert!(replayed.out.ends_with(&format!("{count} {verdict}\n")), "{}", replayed.out);
        }
    }
}

#[test]
fn its_report_is_a_baseline_and_its_plan_settings_dictionary_and_plugin_load() {
    let scratch = released();
    let flags = "--campaign plan.yaml --settings settings.yaml --dictionary dictionary.yaml --baseline run/report.json";
    let plugin = "--plugin-cmd 'python3 plugin.py'";
    let report = scratch.restest(&format!("demo --seed 1 --max-requests 3000 {flags} {plugin}")).expect(0).report();
    let known: Vec<&Value> = list(&report["findings"]).iter().filter(|finding| finding["known"] == true).collect();
    assert!(known.len() >= 3, "{known:?}");
    assert!(named(&report["operations"], "operation", "POST /payouts")["firstSuccessSeconds"].is_number());
    named(&report["findings"], "kind", "kept/catalogue");
}
