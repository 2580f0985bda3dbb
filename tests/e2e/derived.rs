//! The files that follow from the code, and the shape of the code itself.

use restest_checks::{CHECKS, Timing};

use crate::support::*;

/// Holds the table that starts with `head` to these rows.
fn assert_table(page: &str, head: &str, rows: impl Iterator<Item = String>) {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let (before, rest) = text.split_once(head).unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    let rule = "|---".repeat(head.matches('|').count() - 1);
    let rows: String = rows.map(|row| format!("| {row} |\n")).collect();
    assert_kept(page, &format!("{before}{head}\n{rule}|\n{rows}\n{after}"));
}

#[test]
fn the_docs_list_every_kind_and_every_check() {
    let mut kinds: Vec<_> = restest_judge::KINDS.iter().copied().chain(restest_checks::fault_kinds()).collect();
    let severity = |severity| text(&json!(severity)).to_owned();
    kinds.sort_by_key(|kind| severity(kind.severity));
    let kinds = kinds
        .iter()
        .map(|kind| format!("`{}` | {} | {} | {}", kind.name, kind.code, severity(kind.severity), kind.meaning));
    assert_table("docs/findings.md", "| kind | code | severity | When |", kinds);

    let checks = CHECKS.iter().map(|check| check.about());
    let turns = |timing| if let Timing::Rounds(turns) = timing { turns.to_string() } else { "a sweep".into() };
    let checks = checks.map(|about| format!("`{}` | {} | {}", about.name, about.steps, turns(about.timing)));
    assert_table("docs/generation.md", "| Check | Its steps | Turns in a round |", checks);
}

#[test]
fn the_kept_schemas_are_those_that_restest_prints() {
    for format in ["project", "plan", "dictionary", "settings", "report"] {
        let printed = Scratch::new().restest(&format!("schema {format}")).expect(0).out;
        assert_kept(&format!("plans/{format}.schema.json"), &printed);
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let scratch = Scratch::new();
    scratch.read_with(
        "imports.py",
        &format!("{0}/host/*/src {0}/plugin-api/src {0}/sdk/rust/src", repository().display()),
    );

    scratch
        .write("src/lib.rs", "mod a;\nmod b;\npub use a::A;\n")
        .write("src/a.rs", "use crate::b::B;\npub struct A(B);\n");
    scratch.write("src/b.rs", "use crate::A;\npub struct B(Box<A>);\n");
    let circle = scratch.shell(&format!("python3 {}/tests/readers/imports.py src", repository().display())).expect(1);
    assert!(circle.err.contains("a <- b"), "{}", circle.err);
}
