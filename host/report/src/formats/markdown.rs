//! `summary.md`, for a pull request. Text from a server, a document or a user goes only into code spans and blocks,
//! where it can't become a link, a mention or markup.

use std::io::{self, Write};

use restest_text::shortened;

use crate::model::{Cause, Report};
use crate::text::{grouped, plain, plural};
use crate::wording::{access, alerts, known_counts, new_causes, operations_of, search, verdict};

pub const MARK: &str = "<!-- restest summary -->";
/// With these limits it fits a GitHub comment, which takes 65,536 characters.
const IN_FULL: usize = 10;
const MOST_LISTED: usize = 40;
const OPERATIONS_NAMED: usize = 3;
const LONGEST_CURL: usize = 1_000;
const LONGEST_SPAN: usize = 200;

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = shortened(&plain(text), LONGEST_SPAN);
    let fence = fence(&text, 1);
    let gap = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn operations(report: &Report, cause: &Cause, most: usize) -> String {
    let all = operations_of(report, cause);
    let named: Vec<String> = all.iter().take(most).map(|operation| code(operation)).collect();
    let more = if all.len() > most { format!(" and {} more", all.len() - most) } else { String::new() };
    named.join(", ") + &more
}

fn in_full(report: &Report, cause: &Cause, out: &mut dyn Write) -> io::Result<()> {
    let about = report.kind(&cause.kind);
    writeln!(out, "\n### {} {}\n", cause.severity.as_str(), code(&cause.title))?;
    writeln!(out, "{} at {}.\n", code(&cause.kind), operations(report, cause, OPERATIONS_NAMED))?;
    writeln!(out, "{} {}\n", about.matters, about.advice)?;
    let Some(clearest) = report.findings_of(cause).next() else { return Ok(()) };
    if let Some(remark) = &clearest.remark {
        writeln!(out, "{}\n", code(remark))?;
    }
    let curl = plain(&clearest.curl);
    if curl.len() <= LONGEST_CURL {
        let fence = fence(&curl, 3);
        writeln!(out, "{fence}sh\n{curl}\n{fence}\n")?;
    }
    let earlier = match clearest.steps.len() {
        steps @ 2.. => format!("It comes after {}. ", plural(steps - 1, "earlier step")),
        _ => String::new(),
    };
    writeln!(out, "{earlier}In full: {}", code(&format!("restest explain {}", cause.id)))
}

fn folded(report: &Report, title: &str, causes: &[&Cause], out: &mut dyn Write) -> io::Result<()> {
    if causes.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n<details><summary>{}</summary>\n", plural(causes.len(), title))?;
    for cause in causes.iter().take(MOST_LISTED) {
        let reason = report.findings_of(cause).find_map(|fault| fault.reason.as_deref());
        let reason = reason.map(|reason| format!("; accepted: {}", code(reason))).unwrap_or_default();
        let (title, place) = (code(&cause.title), operations(report, cause, 1));
        writeln!(out, "- {} {title} at {place} ({}){reason}", cause.severity.as_str(), code(&cause.id))?;
    }
    if causes.len() > MOST_LISTED {
        writeln!(out, "- and {} more, in `report.html`", causes.len() - MOST_LISTED)?;
    }
    writeln!(out, "\n</details>")
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (verdict, totals) = (verdict(report), &report.totals);
    writeln!(out, "{MARK}\n## restest: {} ({})\n", verdict.headline, verdict.rest.trim_start_matches("and "))?;
    for line in alerts(report).iter().flat_map(|alert| alert.lines()) {
        writeln!(out, "> {}\n", code(line))?;
    }
    let mut sentences = vec![format!(
        "{}: reached {} of {} with {} requests in {:.0} s.",
        code(&report.api.title),
        totals.operations_reached,
        plural(totals.operations, "operation"),
        grouped(totals.requests),
        report.elapsed_seconds
    )];
    sentences.extend(search(report).into_iter().chain(access(report)));
    sentences.extend(known_counts(report).into_iter().map(|count| count + "."));
    writeln!(out, "{}", sentences.join(" "))?;

    let new = new_causes(report);
    let (first, rest) = new.split_at(new.len().min(IN_FULL));
    for cause in first {
        in_full(report, cause, out)?;
    }
    folded(report, "more cause", rest, out)?;
    let (accepted, known): (Vec<&Cause>, Vec<&Cause>) = (report.causes.iter().filter(|cause| cause.known))
        .partition(|cause| report.findings_of(cause).any(|fault| fault.reason.is_some()));
    folded(report, "accepted cause", &accepted, out)?;
    folded(report, "known cause", &known, out)
}
