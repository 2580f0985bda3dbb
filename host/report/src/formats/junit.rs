//! JUnit XML: a failed case for each finding that fails the run, and a case for each other operation.

use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::common::account;
use crate::model::{Fault, Report};
use crate::text::plain;

fn with_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(plain(message));
    status
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let title = plain(&report.api.title);
    let case = |name: &str, status| {
        let mut case = TestCase::new(plain(name), status);
        case.set_classname(title.as_str()).set_time(Duration::ZERO);
        case
    };
    let mut suite = TestSuite::new(title.as_str());
    let (failing, others): (Vec<&Fault>, Vec<&Fault>) =
        report.findings.iter().partition(|fault| report.is_failed_by(fault));
    for fault in &failing {
        let mut status = with_message(TestCaseStatus::non_success(NonSuccessKind::Failure), &fault.message);
        status.set_type(plain(&fault.kind)).set_description(account(fault));
        suite.add_test_case(case(&format!("{}: {} {}", fault.operation, fault.kind, fault.id), status));
    }
    for operation in &report.operations {
        let is_its = |fault: &&&Fault| fault.operation == operation.operation;
        let noted: Vec<String> = others.iter().filter(is_its).map(|fault| account(fault)).collect();
        if noted.is_empty() && failing.iter().any(|fault| is_its(&fault)) {
            continue;
        }
        let status = match &operation.blocker {
            Some(blocker) => with_message(TestCaseStatus::skipped(), &format!("not reached: {}", blocker.cause)),
            None => TestCaseStatus::success(),
        };
        let mut case = case(&operation.operation, status);
        if !noted.is_empty() {
            case.set_system_out(noted.join("\n\n"));
        }
        suite.add_test_case(case);
    }
    for skipped in report.skipped.iter().chain(&report.left_out) {
        suite.add_test_case(case(&skipped.operation, with_message(TestCaseStatus::skipped(), &skipped.reason)));
    }
    if report.exit_code > 1 {
        let why = report.ending.clone().unwrap_or_else(|| format!("restest exited with {}", report.exit_code));
        let mut status = with_message(TestCaseStatus::non_success(NonSuccessKind::Error), &why);
        status.set_type("run");
        suite.add_test_case(case("the run", status));
    }
    let time = Duration::try_from_secs_f64(report.elapsed_seconds).unwrap_or_default();
    suite.set_time(time);
    let mut junit = quick_junit::Report::new("restest");
    junit.set_time(time).add_test_suite(suite);
    junit.serialize(out).map_err(io::Error::other)
}
