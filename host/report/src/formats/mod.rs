//! The files that a report can be written as.

mod har;
mod html;
mod junit;
mod sarif;
mod wfc;

use std::io::{self, Write};

use restest_document::text::shortened;
use restest_judge::Fault;
use restest_plugin_api::{Content, Interaction};

pub use har::Har;

use crate::Report;

pub struct Format {
    /// What `--report` calls it.
    pub name: &'static str,
    pub file: &'static str,
    pub is_always_written: bool,
    pub write: fn(&Report, &mut dyn Write) -> io::Result<()>,
}

pub const HAR: Format = Format { name: "har", file: "run.har", is_always_written: false, write: har::of_findings };

/// `report.json` is last, so that its exit code can tell of any other that failed.
pub const FORMATS: [Format; 6] = [
    Format { name: "html", file: "report.html", is_always_written: true, write: html::write },
    Format { name: "junit", file: "junit.xml", is_always_written: false, write: junit::write },
    Format { name: "sarif", file: "report.sarif", is_always_written: false, write: sarif::write },
    HAR,
    Format { name: "wfc", file: "wfc-report.json", is_always_written: false, write: wfc::write },
    Format { name: "json", file: "report.json", is_always_written: true, write: |report, out| json(out, report) },
];

fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    Ok(serde_json::to_writer_pretty(out, value)?)
}

/// A body for people to read.
fn body_text(body: &Content, most: usize) -> String {
    let cut = if body.is_truncated() { "…" } else { "" };
    shortened(&body.lossy_text(), most) + cut
}

fn outcome(step: &Interaction) -> String {
    step.status().map_or_else(|| "no reply".into(), |status| status.to_string())
}

/// A finding in a few lines of plain text.
fn account(fault: &Fault) -> String {
    let mut lines = vec![format!("{}: {} (id {}, seen {}×)", fault.kind, fault.message, fault.id, fault.count)];
    let earlier = fault.steps.split_last().map_or(&[][..], |(_, earlier)| earlier);
    let line = |step: &std::sync::Arc<Interaction>| {
        format!("after {} {} ({})", step.request.method, step.request.url, outcome(step))
    };
    lines.extend(earlier.iter().map(line));
    lines.push(fault.curl.clone());
    lines.iter().map(|line| crate::plain(line)).collect::<Vec<_>>().join("\n")
}
