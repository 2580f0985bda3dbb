//! `report.html`: one file that loads nothing, and reads whole without its script. The modules here work out what the
//! templates show; the template engine escapes all of it.

mod chart;
mod contributions;
mod findings;
mod grid;
mod operations;

use std::io::{self, Write};

use askama::Template;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use restest_document::Skipped;
use sha2::{Digest, Sha256};

use crate::model::Report;
use crate::text::{grouped, plain_lines};
use crate::wording::{Verdict, access, alerts, search, verdict};

const STYLE: &str = include_str!("../../../templates/page.css");
const SCRIPT: &str = include_str!("../../../templates/page.js");

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
    verdict: Verdict,
    alerts: Vec<String>,
    search: Option<String>,
    access: Option<String>,
    grid: Option<grid::Grid<'a>>,
    groups: Vec<findings::Group<'a>>,
    operations: operations::Operations<'a>,
    charts: [chart::Chart; 2],
    contributions: contributions::Contributions,
    notes: Vec<(&'static str, Vec<String>)>,
}

impl Page<'_> {
    /// Should any text get past the escaping, it can neither run nor load anything.
    fn policy(&self) -> String {
        let allowed = |text: &str| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text)));
        format!("default-src 'none'; base-uri 'none'; style-src {}; script-src {}", allowed(STYLE), allowed(SCRIPT))
    }

    fn started(&self) -> String {
        self.report.started_at.get(..16).unwrap_or_default().replace('T', " ")
    }

    fn filters(&self) -> Vec<(&'static str, &'static str, u64)> {
        let totals = &self.report.totals;
        let all = [
            ("error", "Errors", totals.errors),
            ("warning", "Warnings", totals.warnings),
            ("known", "Known", totals.known),
        ];
        all.into_iter().filter(|(.., count)| *count > 0).collect()
    }

    fn grouped(&self, number: &u64) -> String {
        grouped(*number)
    }
}

fn notes(report: &Report) -> Vec<(&'static str, Vec<String>)> {
    let reasons = |all: &[Skipped]| all.iter().map(|one| format!("{}: {}", one.operation, one.reason)).collect();
    let plugins = report.plugins.iter().map(|one| {
        let (version, trouble) =
            (one.version.as_deref().unwrap_or_default(), one.trouble.as_deref().unwrap_or_default());
        format!("{} {version}: {}\n{trouble}", one.name, one.state)
    });

    let unchecked = report.unchecked.iter().map(|one| format!("{}: {}", grouped(one.count), one.reason));
    let suspicions = report.unconfirmed.iter().map(|one| format!("{} {}: {}", one.kind, one.operation, one.message));
    let changed = report.settings.iter().filter(|setting| setting.from != "default");
    let changed = changed.map(|one| format!("{} = {} (from the {})", one.name, one.value, one.from));
    let mut notes: Vec<(_, Vec<String>)> = vec![
        ("Plugins", plugins.collect()),
        ("Operations left out without --disposable", reasons(&report.left_out)),
        ("Skipped operations", reasons(&report.skipped)),
        ("Replies that couldn't be checked", unchecked.collect()),
        ("Suspicions that there was no time to confirm", suspicions.collect()),
        ("Operations that no series tested", reasons(&report.untested_by_series)),
        ("Notices", report.notices.clone()),
        ("Changed settings", changed.collect()),
    ];
    notes.retain(|(_, items)| !items.is_empty());
    notes
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let page = Page {
        report,
        verdict: verdict(report),
        alerts: alerts(report),
        search: search(report),
        access: access(report),
        grid: grid::of(report),
        groups: findings::groups(report),
        operations: operations::of(report),
        charts: chart::both(report),
        contributions: contributions::of(report),
        notes: notes(report),
    };
    // Escaping leaves control characters in, and a terminal that shows the file would obey them.
    writeln!(out, "{}", plain_lines(&page.render().map_err(io::Error::other)?))
}
