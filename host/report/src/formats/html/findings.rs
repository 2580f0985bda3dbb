//! The findings, by kind, each with what it takes to see it again.

use std::collections::BTreeMap;
use std::io::{self, Write};

use restest_judge::{Fault, meaning_of};
use restest_plugin_api::{Content, Interaction};

use super::grouped;
use crate::formats::{body_text, outcome};
use crate::text::escaped;
use crate::{Report, plural};

const MOST_CHARACTERS: usize = 2_000;
const MOST_IN_AN_EARLIER_STEP: usize = 500;
/// With more findings than this, each kind starts closed, so that all the kinds fit on a screen.
const MOST_TO_START_OPEN: usize = 40;

fn message(first_line: String, headers: &[(String, String)], body: Option<&Content>, most: usize) -> String {
    let headers = headers.iter().filter(|(name, _)| most == MOST_CHARACTERS || name == "location");
    let lines: String = headers.map(|(name, value)| format!("\n{name}: {value}")).collect();
    let body =
        body.filter(|body| !body.is_empty()).map(|body| format!("\n\n{}", body_text(body, most))).unwrap_or_default();
    let lines = restest_document::text::shortened(&lines, most);
    format!(
        r#"<pre><b>{}</b><span class="dim">{}</span>{}</pre>"#,
        escaped(&first_line),
        escaped(&lines),
        escaped(&body)
    )
}

fn exchange(step: &Interaction, most: usize) -> String {
    let (request, user) = (&step.request, step.user.as_ref().map(|user| format!(" (as {user})")).unwrap_or_default());
    let target = restest_document::text::shortened(
        &request.url[request.url.find(request.path()).filter(|_| request.path() != "/").unwrap_or(0)..],
        most,
    );
    let sent = message(format!("{} {target}{user}", request.method), &request.headers, request.body.as_ref(), most);
    let answered = match &step.response {
        Some(reply) => message(outcome(step), &reply.headers, Some(&reply.body), most),
        None => message(format!("No reply: {}", step.failure.as_deref().unwrap_or_default()), &[], None, most),
    };
    format!(r#"<div class="columns">{sent}{answered}</div>"#)
}

fn finding(fault: &Fault, out: &mut dyn Write) -> io::Result<()> {
    let (id, operation) = (escaped(&fault.id), escaped(&fault.operation));
    let group = if fault.known { "known" } else { fault.severity.as_str() };
    write!(out, r#"<details class="finding" id="f-{id}" data-group="{group}"><summary><code>{operation}</code> "#)?;
    let known = if fault.known { r#"<span class="tag known">known</span> "# } else { "" };
    write!(
        out,
        "<span>{known}{}</span> <small>×{}</small></summary><div>",
        escaped(&fault.message),
        grouped(fault.count)
    )?;
    let standing = match fault.confirmed {
        Some(true) => "It showed again when sent again.",
        Some(false) => "It did not show when sent again.",
        None => "It was not sent again.",
    };
    let line = fault.line.map(|line| format!(" The operation is at line {line} of the document.")).unwrap_or_default();
    write!(out, r#"<p class="dim">{standing}{line} After a fix: <code>restest replay DIR --finding {id}</code></p>"#)?;
    if let Some((last, earlier)) = fault.steps.split_last() {
        if !earlier.is_empty() {
            let steps: String = earlier.iter().map(|step| exchange(step, MOST_IN_AN_EARLIER_STEP)).collect();
            write!(out, "<details><summary>{} before it</summary>{steps}</details>", plural(earlier.len(), "step"))?;
        }
        write!(out, "<h4>Request and reply</h4>{}", exchange(last, MOST_CHARACTERS))?;
    }
    write!(
        out,
        r#"<h4>curl <button type="button" class="copy" hidden>Copy</button></h4><pre class="curl">{}</pre>"#,
        escaped(&fault.curl)
    )?;
    if fault.triggers.len() > 1 {
        let triggers: String = fault.triggers.iter().map(|trigger| format!("<li>{}", escaped(trigger))).collect();
        write!(out, "<h4>What led to it</h4><ul>{triggers}</ul>")?;
    }
    writeln!(out, "</div></details>")
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section id="findings"><h2>Findings</h2>"#)?;
    if report.findings.is_empty() {
        return writeln!(out, r#"<p class="dim">None.</p></section>"#);
    }
    write!(
        out,
        r#"<div class="filters" hidden><input type="search" aria-label="Filter findings" placeholder="Filter by operation, kind, message or id">"#
    )?;
    let totals = &report.totals;
    for (group, label, count) in
        [("error", "Errors", totals.errors), ("warning", "Warnings", totals.warnings), ("known", "Known", totals.known)]
    {
        if count > 0 {
            write!(
                out,
                r#"<label><input type="checkbox" value="{group}" checked> {label} <small>{count}</small></label>"#
            )?;
        }
    }
    writeln!(out, r#"<output aria-live="polite"></output></div>"#)?;
    let first_of_its_kind = |fault: &Fault| report.findings.iter().position(|other| other.kind == fault.kind);
    let mut kinds: BTreeMap<_, Vec<&Fault>> = BTreeMap::new();
    report.findings.iter().for_each(|fault| {
        kinds.entry((fault.known, fault.severity, first_of_its_kind(fault), &fault.kind)).or_default().push(fault)
    });

    for ((known, severity, _, kind), faults) in kinds {
        let open = if report.findings.len() <= MOST_TO_START_OPEN && !known { " open" } else { "" };
        let tag = if known { "known" } else { severity.as_str() };
        write!(
            out,
            r#"<details class="kind"{open}><summary><span class="tag {tag}">{}</span> <h3>{}</h3> "#,
            severity.as_str(),
            escaped(kind)
        )?;
        writeln!(
            out,
            r#"<span class="dim">{}</span> <b class="count">{}</b></summary>"#,
            escaped(meaning_of(kind)),
            faults.len()
        )?;
        faults.into_iter().try_for_each(|fault| finding(fault, out))?;
        writeln!(out, "</details>")?;
    }
    writeln!(out, "</section>")
}
