//! A map of the operations by how they fared, and what blocked the unreached ones.

use std::io::{self, Write};

use foldhash::HashMap;
use indexmap::IndexMap;
use restest_plugin_api::Severity;

use super::grouped;
use crate::text::escaped;
use crate::{OperationSummary, Report};

/// A class, and its name in the legend.
const STATES: [(&str, &str); 4] = [
    ("clean", "reached, no finding"),
    ("warning", "reached, with warnings"),
    ("error", "with errors"),
    ("unreached", "not reached, no error"),
];

/// Operations by the first segment of their paths that they don't all share.
fn areas(operations: &[OperationSummary]) -> IndexMap<&str, Vec<(usize, &OperationSummary)>> {
    fn segment(operation: &OperationSummary, depth: usize) -> Option<&str> {
        operation.operation.split('/').nth(depth)
    }
    let differs =
        |depth: &usize| operations.iter().any(|other| segment(other, *depth) != segment(&operations[0], *depth));
    let (depth, mut areas) = ((1..4).find(differs).unwrap_or(1), IndexMap::<_, Vec<_>>::new());
    for (position, operation) in operations.iter().enumerate() {
        areas.entry(segment(operation, depth).unwrap_or_default()).or_default().push((position, operation));
    }
    areas
}

fn row(
    position: usize,
    operation: &OperationSummary,
    state: &str,
    findings: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let reply = |(status, count): (&String, &u64)| {
        format!(
            r#"<span class="status s{}">{} <small>×{}</small></span> "#,
            escaped(status.get(..1).unwrap_or_default()),
            escaped(status),
            grouped(*count)
        )
    };
    let (name, replies) = (escaped(&operation.operation), operation.replies.iter().map(reply).collect::<String>());
    write!(out, r#"<li id="o-{position}"><i class="cell {state}"></i><div><code>{name}</code> {replies}"#)?;
    if findings > 0 {
        write!(out, r##"<a href="#findings" data-filter="{name}">{}</a>"##, crate::plural(findings, "finding"))?;
    }
    if let Some(blocker) = &operation.blocker {
        let said =
            blocker.status.map(|status| format!(r#" <span class="dim">{status} {}</span>"#, escaped(&blocker.message)));
        write!(out, "<p>Blocker: {}.{}</p>", escaped(&blocker.cause), said.unwrap_or_default())?;
        match blocker.suggestion.as_deref() {
            Some(lines) if lines.contains('\n') => {
                write!(
                    out,
                    "<details><summary>Lines to try under a dictionary's <code>values</code></summary><pre>{}</pre></details>",
                    escaped(lines)
                )?;
            }
            Some(flag) => write!(out, "<p>Try <code>{}</code></p>", escaped(flag))?,
            None => {}
        }
    }
    writeln!(out, "</div>")
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut findings: HashMap<&str, (usize, Severity)> = HashMap::default();
    for fault in &report.findings {
        let (count, worst) = findings.entry(&fault.operation).or_insert((0, fault.severity));
        (*count, *worst) = (*count + 1, fault.severity.min(*worst));
    }
    let state = |operation: &OperationSummary| match (findings.get(&*operation.operation), &operation.blocker) {
        (Some((_, Severity::Error)), _) => STATES[2],
        (_, Some(_)) => STATES[3],
        (Some(_), None) => STATES[1],
        (None, None) => STATES[0],
    };
    write!(out, r#"<section id="operations"><h2>Operations</h2><p class="legend">"#)?;
    for (class, name) in STATES {
        let count = report.operations.iter().filter(|operation| state(operation).0 == class).count();
        write!(out, r#"<span><i class="cell {class}"></i> {count} {name}</span> "#)?;
    }
    // The lists below say the same, so the map is kept out of the way of the keyboard and of screen readers.
    writeln!(out, r#"</p><div class="map" aria-hidden="true">"#)?;
    for (area, operations) in areas(&report.operations) {
        write!(out, "<div><span>/{}</span><div>", escaped(area))?;
        for (position, operation) in operations {
            let ((class, name), title) = (state(operation), escaped(&operation.operation));
            write!(
                out,
                r##"<a class="cell {class}" href="#o-{position}" tabindex="-1" title="{title}: {name}"></a>"##
            )?;
        }
        writeln!(out, "</div></div>")?;
    }
    writeln!(out, "</div>")?;
    for (title, is_reached) in [("Not reached, and why", false), ("Reached", true)] {
        let listed: Vec<_> =
            report.operations.iter().enumerate().filter(|(_, o)| o.blocker.is_none() == is_reached).collect();
        if listed.is_empty() {
            continue;
        }
        let open = if !is_reached && listed.len() <= 8 { " open" } else { "" };
        writeln!(
            out,
            r#"<details class="note"{open}><summary>{title} <small>{}</small></summary><ul class="operations">"#,
            listed.len()
        )?;
        for (position, operation) in listed {
            row(
                position,
                operation,
                state(operation).0,
                findings.get(&*operation.operation).map_or(0, |(count, _)| *count),
                out,
            )?;
        }
        writeln!(out, "</ul></details>")?;
    }
    writeln!(out, "</section>")
}
