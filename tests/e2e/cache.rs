//! `--cache`: a run starts from what the last one learned, and a bad cache costs only a notice.

use crate::support::shop::{NO_QUANTITY, errors};
use crate::support::*;

fn files(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(scratch.path("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn past_findings_are_tried_first_on_new_things() {
    let scratch = shop::scratch();
    scratch
        .run(&shop::start(1, &[NO_QUANTITY]), 1500, "--cache cache -H 'Authorization: Bearer s3cr3t-t0ken'")
        .expect(1);
    assert!(!scratch.read("cache").contains("s3cr3t-t0ken"));
    // With no change and no awkward value, only the cache can lead to a quantity that is so rare.
    scratch.write("plain.yaml", "version: 2\nstrategies: [{name: a, kind: nominal, share: 1, sources: [{source: observed}, {source: dictionaries}, {source: random}]}]");
    scratch.write("one.yaml", "version: 1\nname: one\nkeyedBy: operationAndParameter\nvalues: {'POST /shops/{shopId}/orders': {body.quantity: [1]}}");
    let plainly = "--plan plain.yaml --dictionary one.yaml";
    scratch.run(&shop::start(800, &[NO_QUANTITY]), 200, plainly).expect(0);
    let again = scratch.run(&shop::start(800, &[NO_QUANTITY]), 200, &format!("{plainly} --cache cache")).expect(1);
    assert_eq!(errors(&again, false), ["500 when `body.quantity` is zero"]);
    scratch.run(&shop::start(800, &[]), 200, "--cache cache").expect(0);
}

#[test]
fn a_request_that_worked_once_works_again_without_its_dictionary() {
    let code = json!({"type": "object", "required": ["pin"], "properties": {"pin": {"type": "integer"}}});
    let scratch = Scratch::with(json!({"/door": {"post": posting(code)}, "/": {"get": taking(json!([]))}}));
    scratch.write(
        "pin.yaml",
        "version: 1\nname: pin\nkeyedBy: operationAndParameter\nvalues: {POST /door: {body.pin: [4711093]}}",
    );
    let door = || {
        Mock::start(|seen| Reply::status(if seen.path() == "/" || seen.json()["pin"] == 4711093 { 200 } else { 400 }))
    };
    let reached = |more: &str| scratch.run(&door(), 100, more).report()["totals"]["operationsReached"].clone();
    assert_eq!(reached("--dictionary pin.yaml --cache cache"), 2);
    assert_eq!(reached(""), 1);
    assert_eq!(reached("--cache cache"), 2);
}

#[test]
fn a_damaged_foreign_or_outdated_cache_costs_a_notice() {
    let scratch = shop::scratch();
    let run = || scratch.run(&shop::start(1, &[NO_QUANTITY]), 1500, "--cache cache").expect(1).out;
    assert!(!run().contains("note:"));
    type Damage = fn(String) -> String;
    let damages: [(Damage, &str); 4] = [
        (|text| text[..text.len() / 2].into(), "is damaged"),
        (|_| "[]\0".into(), "is damaged"),
        (|text| text.replacen(r#""format":1"#, r#""format":99"#, 1), "another version"),
        (|text| text.replacen(r#""api":"Test""#, r#""api":"Other""#, 1), "something else"),
    ];
    for (damage, notice) in damages {
        let file = &files(&scratch)[0];
        std::fs::write(file, damage(std::fs::read_to_string(file).unwrap())).unwrap();
        let out = run();
        assert!(out.contains(notice) && out.contains("for 1 operation"), "{out}");
    }
    let out = run();
    assert!(!out.contains("note:"), "each part was written anew: {out}");
    scratch
        .write("api.json", scratch.read("api.json").replace(r#""required":["name"]"#, r#""required":["name","city"]"#));
    assert!(scratch.run(&shop::start(1, &[]), 100, "--cache cache").out.contains("no longer fits the document"));

    scratch.write("a-file", "mine");
    let unwritable = reads(1).run(&Mock::ok(), 20, &format!("--cache {}", scratch.path("a-file").display())).expect(0);
    assert!(unwritable.out.contains("can't be written") && scratch.read("a-file") == "mine");
}

#[test]
fn two_runs_may_share_a_cache() {
    let scratch = shop::scratch();
    let servers = [1, 900].map(|first_id| shop::start(first_id, &[NO_QUANTITY]));
    let start = |(out, server): (usize, &Mock)| {
        scratch.start(&format!("run api.json --url {} --max-requests 1500 --cache cache --out {out}", server.url))
    };
    for child in Vec::from_iter(servers.iter().enumerate().map(start)) {
        assert!(!scratch.finish(child.wait_with_output().unwrap()).expect(1).out.contains("note"));
    }
    assert_eq!(files(&scratch).len(), 3);
    assert!(!scratch.run(&servers[0], 100, "--cache cache").out.contains("note"));
}
