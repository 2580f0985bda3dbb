//! The files that a report can be written as.

mod access_rules;
mod common;
mod har;
mod html;
mod junit;
mod markdown;
mod sarif;
mod wfc;

use std::io::{self, Write};

pub use har::Har;

use crate::model::Report;
use crate::regression;

pub struct Format {
    /// What `--report` calls it.
    pub name: &'static str,
    pub file: &'static str,
    pub is_always_written: bool,
    /// Text near the start of every such file that restest has written, which tells it from another tool's.
    pub mark: &'static str,
    pub write: fn(&Report, &mut dyn Write) -> io::Result<()>,
}

pub const HAR: Format = Format {
    name: "har",
    file: "run.har",
    is_always_written: false,
    mark: r#""creator":{"name":"restest""#,
    write: har::of_findings,
};

const ACCESS: Format = Format {
    name: "access",
    file: "access.yaml",
    is_always_written: true,
    mark: access_rules::MARK,
    write: access_rules::write,
};

impl Format {
    pub fn has_content_for(&self, report: &Report) -> bool {
        self.name != ACCESS.name || report.access.is_some()
    }
}

/// `report.json` is last, so that its exit code can tell of any other that failed.
pub const FORMATS: [Format; 10] = [
    Format {
        name: "html",
        file: "report.html",
        is_always_written: true,
        mark: "base-uri 'none'; style-src 'sha256-",
        write: html::write,
    },
    Format {
        name: "junit",
        file: "junit.xml",
        is_always_written: false,
        mark: r#"<testsuites name="restest""#,
        write: junit::write,
    },
    Format { name: "sarif", file: "report.sarif", is_always_written: false, mark: r#""restest""#, write: sarif::write },
    HAR,
    ACCESS,
    Format {
        name: "markdown",
        file: "summary.md",
        is_always_written: false,
        mark: markdown::MARK,
        write: markdown::write,
    },
    Format {
        name: "pytest",
        file: "test_restest.py",
        is_always_written: false,
        mark: regression::MARK,
        write: regression::pytest::write,
    },
    Format {
        name: "hurl",
        file: "findings.hurl",
        is_always_written: false,
        mark: regression::MARK,
        write: regression::hurl::write,
    },
    Format { name: "wfc", file: "wfc-report.json", is_always_written: false, mark: r#""restest""#, write: wfc::write },
    Format {
        name: "json",
        file: "report.json",
        is_always_written: true,
        mark: r#""restest""#,
        write: |report, out| common::json(out, report),
    },
];
