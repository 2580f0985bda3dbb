//! Runs the walk-throughs of docs/plugins.md as they are written.

use crate::support::*;

/// What each `sh` block under a heading prints and reports, in a folder laid out like a checkout.
fn walk_through(heading: &str) -> Vec<(Ran, Value)> {
    let guide = std::fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
    let section = guide.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let scratch = Scratch::new();
    scratch
        .shell(&format!(
            "ln -s {0}/plugins {0}/node_modules .; mkdir target; ln -s {1} target/plugins",
            repository().display(),
            built("../plugins")
        ))
        .expect(0);
    let blocks = |language: &str| {
        section
            .split(&format!("```{language}\n"))
            .skip(1)
            .map(|block| block.split("```").next().unwrap())
            .collect::<Vec<_>>()
    };
    for quoted in [blocks("python"), blocks("ts"), blocks("yaml")].concat() {
        let shipped = ["card-limit/check.ts", "gift-cards/oracle.py", "sqlite-rows/demo.yaml", "domain/example.yaml"]
            .map(|file| std::fs::read_to_string(repository().join("plugins").join(file)).unwrap());
        assert!(
            shipped.iter().any(|file| file.contains(quoted)),
            "the guide's code is not the shipped code:\n{quoted}"
        );
    }
    let run = |block: &str| {
        // A count of requests in place of the clock, so that a slow machine gets as far.
        let ran = scratch
            .shell(&format!(
                "export RESTEST_SCHEDULE_STOP_AFTER_REQUESTS=4000\n{}",
                block.replace("restest demo", "restest demo --seed 1 --budget 5m")
            ))
            .expect(0);
        let report = ran.report();
        (ran, report)
    };
    blocks("sh").into_iter().map(run).collect()
}

#[test]
fn believable_values_from_a_component() {
    let [(ran, report)] = &walk_through("Believable values")[..] else { panic!() };
    let names = named(&report["sources"], "name", "plugin:names");
    assert!(
        names["accepted"].as_u64().unwrap() > 100
            && ran.out.contains(&format!(
                "plugin:names: {} values sent, {} in accepted requests",
                names["values"], names["accepted"]
            ))
    );
}

#[test]
fn a_business_rule_as_a_program_and_as_a_component() {
    let runs = walk_through("A business rule");
    assert_eq!(runs.len(), 2);
    for (_, report) in runs {
        let finding = named(&report["findings"], "kind", "gift-cards/overspent");
        assert!(finding["confirmed"] == true && list(&finding["steps"]).len() >= 3, "{finding}");
    }
}

#[test]
fn a_check_in_typescript() {
    let [(_, report)] = &walk_through("A rule that acts")[..] else { panic!() };
    assert_eq!(named(&report["findings"], "kind", "card-limit/no-overspending")["confirmed"], true);
}

fn is_reached(heading: &str, operation: &str) -> bool {
    named(&walk_through(heading)[0].1["operations"], "operation", operation)["firstSuccessSeconds"].is_number()
}

#[test]
fn rows_from_a_database() {
    assert!(is_reached("Rows from a database", "POST /redemptions"));
}

#[test]
fn a_domain_dictionary_in_one_file() {
    assert!(is_reached("A domain dictionary", "POST /payouts"));
}
