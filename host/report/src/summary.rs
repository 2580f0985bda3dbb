//! What is printed at the end of a run. It fits on a screen; the report has the rest.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use restest_plugin_api::Severity;
use restest_text::shortened;

use crate::model::{Cleanup, Fault, Report};
use crate::text::{plain, plural};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

/// Findings shown with their curl, and findings shown at all.
const IN_FULL: usize = 3;
const LISTED: usize = 10;
const BLOCKERS: usize = 3;
const LONGEST_CURL: usize = 600;

pub fn finding_line(severity: Severity, kind: &str, operation: &str, message: &str) -> String {
    let style = if severity == Severity::Error { RED } else { YELLOW };
    let message = plain(&shortened(message, 140));
    format!("{style}{:<7}{style:#} {BOLD}{}{BOLD:#} {}: {message}", severity.as_str(), plain(kind), plain(operation))
}

/// The text has ANSI styles, for the caller to keep or strip.
pub fn summary(report: &Report, written_to: &[String]) -> String {
    let mut out = String::new();
    let totals = &report.totals;
    if totals.denied * 2 > totals.requests {
        let _ = writeln!(
            out,
            "\n{YELLOW}Most replies were 401 or 403, so little was tested.{YELLOW:#} Check the credentials: --auth, -H or --auth-file."
        );
    }
    findings(&mut out, &report.findings.iter().filter(|fault| !fault.known).collect::<Vec<_>>());
    unreached(&mut out, report);
    out.push('\n');
    asides(&mut out, report);
    let verdict = match (totals.errors, totals.warnings) {
        _ if totals.requests == totals.unanswered => format!("{RED}Nothing was tested{RED:#}"),
        (0, _) if report.exit_code == 3 => format!("{YELLOW}Too little was tested to pass{YELLOW:#}"),
        (0, 0) if totals.known > 0 && report.exit_code == 0 => format!("{GREEN}No new faults{GREEN:#}"),
        (0, 0) if report.exit_code != 0 => format!("{YELLOW}The run was not complete{YELLOW:#}"),
        (0, 0) => format!("{GREEN}No faults found{GREEN:#}"),
        (0, warnings) => format!("{GREEN}No errors{GREEN:#}, {YELLOW}{}{YELLOW:#}", plural(warnings, "warning")),
        (errors, warnings) => {
            format!("{RED}{}{RED:#}, {YELLOW}{}{YELLOW:#}", plural(errors, "error"), plural(warnings, "warning"))
        }
    };
    let _ = writeln!(
        out,
        "{verdict}. Reached {BOLD}{} of {}{BOLD:#} with {} in {:.1} s ({:.0}/s, idle {:.1}%).",
        totals.operations_reached,
        plural(totals.operations, "operation"),
        plural(totals.requests, "request"),
        report.elapsed_seconds,
        totals.requests as f64 / report.elapsed_seconds.max(0.001),
        report.idle_share * 100.0,
    );
    let repeats = match report.repeats_from_seed {
        true => "repeats these cases",
        false => "alone won't repeat this run, which adapted to the replies; use --store and `restest replay --all`",
    };
    if totals.requests > 0 && !report.seed.contains(',') {
        let _ = writeln!(out, "{DIM}Seed {} {repeats}.{DIM:#}", report.seed);
    }
    if !written_to.is_empty() {
        let _ = writeln!(out, "Reports: {}", plain(&written_to.join(", ")));
    }
    out
}

fn findings(out: &mut String, findings: &[&Fault]) {
    if findings.is_empty() {
        return;
    }
    let _ = writeln!(out, "\n{BOLD}Findings{BOLD:#}");
    // One of each kind comes before a second of any.
    let rank = |(position, fault): &(usize, &Fault)| {
        (fault.severity, findings[..*position].iter().filter(|other| other.kind == fault.kind).count())
    };
    let mut ranked: Vec<(usize, &Fault)> = findings.iter().copied().enumerate().collect();
    ranked.sort_by_cached_key(rank);
    for (position, (_, fault)) in ranked.iter().take(LISTED).enumerate() {
        let doubt = if fault.confirmed == Some(false) { ", did not repeat" } else { "" };
        let line = finding_line(fault.severity, &fault.kind, &fault.operation, &fault.message);
        let _ = writeln!(out, "{line} {DIM}(×{}{doubt}, {}){DIM:#}", fault.count, fault.id);
        if fault.ends_the_server() || (position < IN_FULL && fault.curl.len() <= LONGEST_CURL) {
            let note = match (fault.steps.len(), fault.stands_alone) {
                (_, Some(false)) => format!("  {DIM}# leans on data that was there{DIM:#}"),
                (steps @ 2.., _) => format!("  {DIM}# after {}{DIM:#}", plural(steps - 1, "earlier step")),
                _ => String::new(),
            };
            let _ = writeln!(out, "        {}{note}", plain(&fault.curl));
        }
        for suspect in fault.suspects.iter().skip(1).filter_map(|suspect| suspect.steps.last()) {
            let _ =
                writeln!(out, "        or {} {}", suspect.request.method, plain(&shortened(&suspect.request.url, 140)));
        }
    }
    let mut rest = indexmap::IndexMap::<&str, u64>::new();
    ranked.iter().skip(LISTED).for_each(|(_, fault)| *rest.entry(&fault.kind).or_default() += 1);
    if !rest.is_empty() {
        let kinds: Vec<String> = rest.iter().map(|(kind, count)| format!("{count} {}", plain(kind))).collect();
        let _ = writeln!(out, "and {} more: {}", findings.len() - LISTED, kinds.join(", "));
    }
}

fn unreached(out: &mut String, report: &Report) {
    let blocked: Vec<_> = report.operations.iter().filter_map(|o| Some((&o.operation, o.blocker.as_ref()?))).collect();
    if blocked.is_empty() || report.totals.requests == report.totals.unanswered {
        return;
    }
    let _ = writeln!(out, "\n{BOLD}Not reached{BOLD:#}");
    for (operation, blocker) in blocked.iter().take(BLOCKERS) {
        let said = blocker
            .status
            .map(|status| {
                format!(" {DIM}({}){DIM:#}", format!("{status} {}", plain(&shortened(&blocker.message, 60))).trim_end())
            })
            .unwrap_or_default();
        let advice = match blocker.suggestion.as_deref().map(|suggestion| suggestion.split_once('\n').ok_or(suggestion))
        {
            Some(Ok((_, entries))) => format!(
                "; try a --dictionary with {}",
                plain(&entries.lines().map(str::trim).collect::<Vec<_>>().join(", "))
            ),
            Some(Err(flag)) => format!("; try {}", plain(flag)),
            None => String::new(),
        };
        let _ = writeln!(out, "{}: {}{said}{advice}", plain(operation), blocker.cause);
    }
    if blocked.len() > BLOCKERS {
        let _ = writeln!(out, "and {} more, each with its blocker in the report", blocked.len() - BLOCKERS);
    }
}

fn asides(out: &mut String, report: &Report) {
    for source in report
        .sources
        .iter()
        .filter(|source| source.name.starts_with("plugin:") || source.name.starts_with("dictionary:"))
    {
        let _ = writeln!(
            out,
            "{}: {} sent, {} in accepted requests",
            plain(&source.name),
            plural(source.values, "value"),
            source.accepted
        );
    }
    for plugin in report.plugins.iter().filter(|plugin| plugin.state != "ok") {
        let _ = writeln!(out, "{YELLOW}The plugin {} was {}{YELLOW:#}:", plain(&plugin.name), plugin.state);
        plugin
            .trouble
            .iter()
            .flat_map(|trouble| trouble.lines())
            .for_each(|line| _ = writeln!(out, "  {}", plain(line)));
    }
    for notice in report.notices.iter().filter(|notice| notice.starts_with("dictionary ")).take(BLOCKERS) {
        let _ = writeln!(out, "{YELLOW}note{YELLOW:#}: {}", plain(notice));
    }
    for unchecked in report.unchecked.iter().take(BLOCKERS) {
        let by = unchecked.plugin.as_ref().map(|plugin| format!(" by {}", plain(plugin))).unwrap_or_default();
        let _ = writeln!(
            out,
            "{} not checked{by}: {}",
            plural(unchecked.count, "reply"),
            plain(&shortened(&unchecked.reason, 120))
        );
    }
    if let Some(Cleanup { deleted, left, unmatched }) = report.cleanup {
        let _ = writeln!(
            out,
            "Cleaned up {}; {left} could not be deleted, and {unmatched} had no DELETE to match.",
            plural(deleted, "thing")
        );
    }
    if let Some(first) = report.left_out.first() {
        let _ = writeln!(
            out,
            "{} left out, such as {}: a run changes only what it made. If anything on this API may be changed, add --disposable.",
            plural(report.left_out.len(), "operation"),
            plain(&first.operation)
        );
    }
    let counts = [
        (report.totals.known, "finding", "known from the baseline"),
        (report.skipped.len() as u64, "operation", "skipped"),
        (report.unconfirmed.len() as u64, "suspicion", "left unconfirmed"),
        (report.totals.abandoned_requests, "request", "abandoned at the end"),
        (report.notices.len() as u64, "notice", "in the report"),
    ];
    let said: Vec<String> = counts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, what)| format!("{} {what}", plural(*count, noun)))
        .collect();
    if !said.is_empty() {
        let _ = writeln!(out, "{}.", said.join("; "));
    }
}
