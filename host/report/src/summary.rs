//! What is printed at the end of a run. It fits on a screen; the report has the rest.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use restest_plugin_api::Severity;
use restest_text::shortened;

use crate::model::{Cause, Cleanup, Fault, Report};
use crate::text::{plain, plural};
use crate::wording::{access, counted, known_counts, new_causes, operations_of, search};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

/// Causes shown with their curl, and causes shown at all.
const IN_FULL: usize = 3;
const LISTED: usize = 10;
const OPERATIONS_NAMED: usize = 2;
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
    causes(&mut out, report);
    unreached(&mut out, report);
    out.push('\n');
    acceptances(&mut out, report);
    asides(&mut out, report);
    let warnings = format!("{YELLOW}{}{YELLOW:#}", counted(report, Severity::Warning));
    let verdict = match (totals.errors, totals.warnings) {
        _ if totals.requests == totals.unanswered => format!("{RED}Nothing was tested{RED:#}"),
        (0, _) if report.exit_code == 3 => format!("{YELLOW}Too little was tested to pass{YELLOW:#}"),
        (0, 0) if totals.known > 0 && report.exit_code == 0 => format!("{GREEN}No new faults{GREEN:#}"),
        (0, 0) if report.exit_code != 0 => format!("{YELLOW}The run was not complete{YELLOW:#}"),
        (0, 0) => format!("{GREEN}No faults found{GREEN:#}"),
        (0, _) => format!("{GREEN}No errors{GREEN:#}, {warnings}"),
        _ => format!("{RED}{}{RED:#}, {warnings}", counted(report, Severity::Error)),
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
    for line in search(report).into_iter().chain(access(report)) {
        let _ = writeln!(out, "{line}");
    }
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

fn causes(out: &mut String, report: &Report) {
    let causes = new_causes(report);
    let Some(first) = causes.first() else { return };
    let _ = writeln!(out, "\n{BOLD}Causes{BOLD:#}");
    for (position, cause) in causes.iter().enumerate().take(LISTED) {
        let Some(clearest) = report.findings_of(cause).next() else { continue };
        headline(out, report, cause, clearest);
        if causes[..position].iter().all(|earlier| earlier.kind != cause.kind) {
            let about = report.kind(&cause.kind);
            let _ = writeln!(out, "        {DIM}{} {}{DIM:#}", about.matters, about.advice);
        }
        if let Some(remark) = &clearest.remark {
            let _ = writeln!(out, "        {YELLOW}{}{YELLOW:#}", plain(remark));
        }
        if clearest.ends_the_server() || (position < IN_FULL && clearest.curl.len() <= LONGEST_CURL) {
            example(out, report, clearest);
        }
    }
    let mut rest = indexmap::IndexMap::<&str, u64>::new();
    for cause in causes.iter().skip(LISTED) {
        *rest.entry(&cause.kind).or_default() += 1;
    }
    if !rest.is_empty() {
        let kinds: Vec<String> = rest.iter().map(|(kind, count)| format!("{count} {}", plain(kind))).collect();
        let _ = writeln!(out, "and {} more: {}", causes.len() - LISTED, kinds.join(", "));
    }
    let _ = writeln!(out, "{DIM}For one in full, with its steps: restest explain {}{DIM:#}", plain(&first.id));
}

fn headline(out: &mut String, report: &Report, cause: &Cause, clearest: &Fault) {
    let operations = operations_of(report, cause);
    let mut place = operations[..operations.len().min(OPERATIONS_NAMED)].join(", ");
    if operations.len() > OPERATIONS_NAMED {
        place = format!("{} and {} more", operations[0], operations.len() - 1);
    }
    let doubt = if clearest.confirmed == Some(false) { "did not repeat, " } else { "" };
    let line = finding_line(cause.severity, &cause.kind, &place, &cause.title);
    let _ = writeln!(out, "{line} {DIM}({doubt}{}){DIM:#}", plain(&cause.id));
}

fn example(out: &mut String, report: &Report, fault: &Fault) {
    let note = match (fault.steps.len(), fault.stands_alone) {
        _ if report.was_signed() => format!("  {DIM}# not signed; `restest replay` signs it{DIM:#}"),
        (_, Some(false)) => format!("  {DIM}# leans on data that was there{DIM:#}"),
        (steps @ 2.., _) => format!("  {DIM}# after {}{DIM:#}", plural(steps - 1, "earlier step")),
        _ => String::new(),
    };
    let _ = writeln!(out, "        {}{note}", plain(&fault.curl));
    for suspect in fault.suspects.iter().skip(1).filter_map(|suspect| suspect.steps.last()) {
        let _ = writeln!(out, "        or {} {}", suspect.request.method, plain(&shortened(&suspect.request.url, 140)));
    }
}

/// Each reason for an acceptance once, and each acceptance that has run out.
fn acceptances(out: &mut String, report: &Report) {
    let mut reasons = indexmap::IndexMap::<&str, u64>::new();
    for reason in report.findings.iter().filter_map(|fault| fault.reason.as_deref()) {
        *reasons.entry(reason).or_default() += 1;
    }
    for (reason, count) in reasons.iter().take(LISTED) {
        let _ = writeln!(out, "{DIM}Accepted, {}: {}{DIM:#}", plural(*count, "finding"), plain(reason));
    }
    for notice in report.notices.iter().filter(|notice| notice.starts_with("the acceptance of ")).take(LISTED) {
        let _ = writeln!(out, "{YELLOW}note{YELLOW:#}: {}", plain(notice));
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
    let users_own =
        report.checks.iter().filter(|check| check.name == restest_model::WORKFLOW || check.name.contains('/'));
    let untried = users_own.flat_map(|check| check.untried.iter().map(move |one| (&check.name, &one.reason)));
    for (name, reason) in untried {
        let _ = writeln!(out, "{YELLOW}Not tried{YELLOW:#}: {}, {}", plain(name), plain(reason));
    }
    let is_urgent =
        |notice: &&String| ["dictionary ", "cache ", "--report "].iter().any(|start| notice.starts_with(start));
    for notice in report.notices.iter().filter(is_urgent).take(2 * BLOCKERS) {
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
        (report.skipped.len() as u64, "operation", "skipped"),
        (report.unconfirmed.len() as u64, "suspicion", "left unconfirmed"),
        (report.totals.abandoned_requests, "request", "abandoned at the end"),
        (report.notices.len() as u64, "notice", "in the report"),
    ];
    let mut said = known_counts(report);
    for (count, noun, what) in counts.into_iter().filter(|(count, ..)| *count > 0) {
        said.push(format!("{} {what}", plural(count, noun)));
    }
    if !said.is_empty() {
        let _ = writeln!(out, "{}.", said.join("; "));
    }
}
