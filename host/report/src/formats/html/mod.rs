//! `report.html`: one file that loads nothing, and reads whole without its script.

mod chart;
mod findings;
mod operations;

use std::io::{self, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::text::escaped;
use crate::{Report, plural};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// 12,345.
fn grouped(number: u64) -> String {
    let digits: Vec<char> = number.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

/// A class, a headline and what follows it.
fn verdict(report: &Report) -> (&'static str, String, String) {
    let totals = &report.totals;
    let warnings = plural(totals.warnings, "warning");
    match (report.exit_code, totals.errors) {
        (_, errors @ 1..) => ("bad", format!("Failed: {}", plural(errors, "error")), format!("and {warnings}")),
        (1, _) => ("bad", format!("Failed: {warnings}"), "with checks.failOnWarnings set".into()),
        (0, _) if totals.known > 0 => {
            ("good", "Passed: no new errors".into(), format!("{warnings}, {} known", totals.known))
        }
        (0, _) => ("good", "Passed: no errors".into(), warnings),
        (3, _) => ("warn", "Too little was tested".into(), warnings),
        _ => ("warn", "The run was not complete".into(), warnings),
    }
}

fn header(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let ((class, headline, rest), totals) = (verdict(report), &report.totals);
    let started = report.started_at.get(..16).unwrap_or_default().replace('T', " ");
    let shard = report.shard.as_ref().map(|shard| format!(" · shard {} of {}", shard.index, shard.count));
    let (title, url) = (escaped(&report.api.title), escaped(&report.api.base_url));
    writeln!(
        out,
        r#"<header><p class="about"><b>{title}</b> · {url} · {} UTC{}</p>"#,
        escaped(&started),
        shard.unwrap_or_default()
    )?;
    writeln!(out, r#"<h1 class="{class}">{headline} <small>{rest}</small></h1>"#)?;
    let denied = (totals.denied * 2 > totals.requests)
        .then(|| "Most replies were 401 or 403, so little was tested. Check the credentials.".into());
    let cut_short = report.cut_short.then(|| "A signal stopped the run before its budget.".into());
    for alert in [report.ending.clone(), denied, cut_short].iter().flatten() {
        writeln!(out, r#"<p class="alert">{}</p>"#, escaped(alert))?;
    }
    let figures = [
        (
            "operations reached",
            format!("{} <small>of {}</small>", grouped(totals.operations_reached), grouped(totals.operations)),
        ),
        ("requests", grouped(totals.requests)),
        ("seconds", format!("{:.1}", report.elapsed_seconds)),
        ("exit code", report.exit_code.to_string()),
    ];
    let figures: String =
        figures.iter().map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>")).collect();
    let links: String = ["Findings", "Operations", "Progress", "Contributions", "Notes"]
        .map(|name| format!(r##"<a href="#{}">{name}</a>"##, name.to_lowercase()))
        .concat();
    writeln!(out, r#"<dl class="figures">{figures}</dl><nav aria-label="Sections">{links}</nav></header>"#)
}

fn shares<'a>(
    out: &mut dyn Write,
    [what, unit]: [&str; 2],
    rows: impl Iterator<Item = (&'a String, u64, u64)>,
) -> io::Result<()> {
    write!(out, "<table><thead><tr><th>{what}<th>{unit}<th>Accepted<tbody>")?;
    for (name, sent, accepted) in rows {
        let percent = (100 * accepted).checked_div(sent).unwrap_or(0);
        let meter = format!(r#"<meter max="100" value="{percent}" aria-hidden="true"></meter>"#);
        writeln!(out, r#"<tr><th scope="row">{}<td>{}<td>{percent}% {meter}"#, escaped(name), grouped(sent))?;
    }
    writeln!(out, "</table>")
}

fn contributions(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section id="contributions"><h2>Contributions</h2><div class="columns"><div>"#)?;
    shares(out, ["Strategy", "Requests"], report.strategies.iter().map(|s| (&s.name, s.requests, s.accepted)))?;
    let mut finders = std::collections::BTreeMap::<String, u64>::new();
    for fault in &report.findings {
        let case = fault.steps.last().map(|last| &last.case);
        let operator = case.and_then(|case| case.change.as_ref()).map(|change| &*change.operator);
        let finder = match (fault.kind.split_once('/'), operator.filter(|name| name.starts_with("plugin:"))) {
            (Some((plugin, _)), _) => format!("plugin:{plugin}"),
            (None, Some(plugin)) => plugin.into(),
            (None, None) => case.map(|case| case.strategy.to_string()).unwrap_or_default(),
        };
        *finders.entry(finder).or_default() += 1;
    }
    if !finders.is_empty() {
        write!(out, "<table><thead><tr><th>Example came from<th>Findings<tbody>")?;
        finders
            .iter()
            .try_for_each(|(name, count)| writeln!(out, r#"<tr><th scope="row">{}<td>{count}"#, escaped(name)))?;
        writeln!(out, "</table>")?;
    }
    writeln!(out, "</div><div>")?;
    let mut sources: Vec<_> = report.sources.iter().collect();
    sources.sort_by_key(|source| std::cmp::Reverse(source.values));
    let (changes, values): (Vec<_>, Vec<_>) = sources
        .into_iter()
        .partition(|source| source.name.starts_with("operator:") && !source.name.contains("plugin:"));
    let operators = "operators".to_owned();
    let summed = changes
        .iter()
        .fold((&operators, 0, 0), |(name, sent, accepted), one| (name, sent + one.values, accepted + one.accepted));
    let rows = values.iter().map(|source| (&source.name, source.values, source.accepted));
    shares(out, ["Source", "Values"], rows.chain((summed.1 > 0).then_some(summed)))?;
    writeln!(out, "</div></div></section>")
}

fn list(out: &mut dyn Write, title: &str, items: impl ExactSizeIterator<Item = String>) -> io::Result<()> {
    if items.len() == 0 {
        return Ok(());
    }
    let count = items.len();
    let items: String = items.map(|item| format!("<li>{}", escaped(&item))).collect();
    writeln!(
        out,
        r#"<details class="note"><summary>{title} <small>{count}</small></summary><ul>{items}</ul></details>"#
    )
}

fn notes(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section id="notes"><h2>Notes</h2>"#)?;
    let reasoned = |one: &restest_document::Skipped| format!("{}: {}", one.operation, one.reason);
    let plugin = |one: &crate::PluginSummary| {
        format!(
            "{} {}: {}\n{}",
            one.name,
            one.version.as_deref().unwrap_or_default(),
            one.state,
            one.trouble.as_deref().unwrap_or_default()
        )
    };
    list(out, "Plugins", report.plugins.iter().map(plugin))?;
    list(out, "Skipped operations", report.skipped.iter().map(reasoned))?;
    list(
        out,
        "Replies that couldn't be checked",
        report.unchecked.iter().map(|one| format!("{}: {}", grouped(one.count), one.reason)),
    )?;
    let suspicions = report.unconfirmed.iter().map(|one| format!("{} {}: {}", one.kind, one.operation, one.message));
    list(out, "Suspicions that there was no time to confirm", suspicions)?;
    list(out, "Operations that no series tested", report.untested_by_series.iter().map(reasoned))?;
    list(out, "Notices", report.notices.iter().cloned())?;
    let changed: Vec<_> = report.settings.iter().filter(|setting| setting.from != "default").collect();
    list(
        out,
        "Changed settings",
        changed.iter().map(|one| format!("{} = {} (from the {})", one.name, one.value, one.from)),
    )?;
    if let Some(crate::Cleanup { deleted, left, unmatched }) = report.cleanup {
        writeln!(
            out,
            "<p>Cleaned up {}; {left} could not be deleted, and {unmatched} had no DELETE to match.</p>",
            plural(deleted, "thing")
        )?;
    }
    let (version, seed, document) =
        (escaped(&report.tool.version), escaped(&report.seed), escaped(&report.api.document));
    writeln!(
        out,
        r#"<p class="about">restest {version} · {document} · seed {seed} · idle {:.1}%</p></section>"#,
        report.idle_share * 100.0
    )
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // Should any text get past the escaping, it can neither run nor load anything.
    let allowed = |text: &str| format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text)));
    let policy =
        format!("default-src 'none'; base-uri 'none'; style-src {}; script-src {}", allowed(STYLE), allowed(SCRIPT));
    writeln!(out, r#"<!doctype html><html lang="en"><head><meta charset="utf-8">"#)?;
    writeln!(out, r#"<meta http-equiv="Content-Security-Policy" content="{policy}">"#)?;
    writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(
        out,
        "<title>{}: {}</title><style>{STYLE}</style></head><body>",
        escaped(&report.api.title),
        verdict(report).1
    )?;
    header(report, out)?;
    writeln!(out, "<main>")?;
    for section in [findings::write, operations::write, chart::write, contributions, notes] {
        section(report, out)?;
    }
    writeln!(out, "</main><script>{SCRIPT}</script></body></html>")
}
