//! JUnit XML: a failed case for each finding that fails the run, and a case for each other operation.

use std::io::{self, Write};

use restest_judge::Fault;

use super::account;
use crate::Report;
use crate::text::escaped;

#[derive(Default)]
struct Cases {
    xml: String,
    count: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
}

impl Cases {
    fn add(&mut self, class: &str, name: &str, inside: &str) {
        let (class, name) = (escaped(class), escaped(name));
        self.xml += &format!("    <testcase classname=\"{class}\" name=\"{name}\" time=\"0\">{inside}</testcase>\n");
        self.count += 1;
    }

    fn skip(&mut self, class: &str, name: &str, reason: &str, more: &str) {
        self.add(class, name, &format!("<skipped message=\"{}\"/>{more}", escaped(reason)));
        self.skipped += 1;
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (mut cases, title) = (Cases::default(), &report.api.title);
    let (failing, others): (Vec<&Fault>, Vec<&Fault>) =
        report.findings.iter().partition(|fault| report.is_failed_by(fault));
    for fault in &failing {
        let (kind, message, text) = (escaped(&fault.kind), escaped(&fault.message), escaped(&account(fault)));
        let failure = format!("<failure type=\"{kind}\" message=\"{message}\">{text}</failure>");
        cases.add(title, &format!("{}: {} {}", fault.operation, fault.kind, fault.id), &failure);
        cases.failures += 1;
    }
    for operation in &report.operations {
        let is_its = |fault: &&&Fault| fault.operation == operation.operation;
        let noted: Vec<String> = others.iter().filter(is_its).map(|fault| account(fault)).collect();
        let output = if noted.is_empty() {
            String::new()
        } else {
            format!("<system-out>{}</system-out>", escaped(&noted.join("\n\n")))
        };
        match &operation.blocker {
            _ if noted.is_empty() && failing.iter().any(|fault| is_its(&fault)) => {}
            Some(blocker) => {
                cases.skip(title, &operation.operation, &format!("not reached: {}", blocker.cause), &output)
            }
            None => cases.add(title, &operation.operation, &output),
        }
    }
    report.skipped.iter().for_each(|skipped| cases.skip(title, &skipped.operation, &skipped.reason, ""));
    if report.exit_code > 1 {
        let why = report.ending.clone().unwrap_or_else(|| format!("restest exited with {}", report.exit_code));
        cases.add(title, "the run", &format!("<error type=\"run\" message=\"{}\"/>", escaped(&why)));
        cases.errors += 1;
    }
    let Cases { xml, count, failures, errors, skipped } = cases;
    let counts =
        format!("tests=\"{count}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{:.3}\"", report.elapsed_seconds);
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"restest\" {counts}>")?;
    writeln!(
        out,
        "  <testsuite name=\"{}\" {counts} skipped=\"{skipped}\">\n{xml}  </testsuite>\n</testsuites>",
        escaped(title)
    )
}
