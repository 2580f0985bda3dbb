//! What is in the `--out` folder before a run.

use crate::support::*;

#[test]
fn a_run_with_no_result_leaves_the_last_one_and_its_store_in_place() {
    let (scratch, mock) = (reads(1), Mock::start(|_| Reply::status(500)));
    scratch.run(&mock, 5, "--store").expect(1);
    let files = || ["restest-out/report.json", "restest-out/run.sqlite"].map(|name| scratch.read(name));
    let before = files();
    mock.stop();
    let failed = scratch.run(&mock, 5, "--store --baseline restest-out/report.json").expect(3);
    assert!(files() == before && failed.out.contains("restest-out/failed"), "{}", failed.out);
    scratch.restest("recheck restest-out --out again").expect(1);
}

#[test]
fn the_run_before_is_kept() {
    let scratch = reads(1);
    for requests in [3, 4, 5] {
        scratch.run(&Mock::ok(), requests, "--store").expect(0);
    }
    let requests = |name| scratch.json(name)["totals"]["requests"].clone();
    assert_eq!(["restest-out/report.json", "restest-out/previous/report.json"].map(requests), [5, 4]);
    scratch.restest("recheck restest-out/previous --out again").expect(0);
}

#[test]
fn another_tools_files_are_never_removed_or_replaced() {
    const THEIRS: &str = "<testsuites name=\"pytest\"/>";
    let (scratch, mock) = (reads(1), Mock::ok());
    scratch.write("reports/junit.xml", THEIRS);
    scratch.run(&mock, 3, "--out reports").expect(0);
    scratch.run(&mock, 3, "--out reports").expect(0);
    scratch.run(&mock, 3, "--out reports --report junit").refused(&["junit.xml", "not written by restest"]);
    assert_eq!(scratch.read("reports/junit.xml"), THEIRS);
}
