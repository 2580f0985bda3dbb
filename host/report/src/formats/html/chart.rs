//! Operations reached, and findings, over the budget. They have different scales, so each has its own chart.

use std::io::{self, Write};

use crate::{Report, Slice};

const LEFT: f64 = 44.0;
const WIDTH: f64 = 380.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 130.0;

fn chart(
    report: &Report,
    title: &str,
    class: &str,
    most: u64,
    value: fn(&Slice) -> u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let last = report.timeline.last().map_or(0, value);
    let (most, budget) = (most.max(last).max(1), report.budget_seconds.max(0.001));
    let x = |seconds: f64| LEFT + WIDTH * seconds / budget;
    let y = |count: u64| TOP + HEIGHT * (1.0 - count as f64 / most as f64);
    let step = budget / report.timeline.len().max(1) as f64;
    let run: Vec<&Slice> =
        report.timeline.iter().filter(|slice| slice.end_seconds - step < report.elapsed_seconds).collect();
    let points: String =
        run.iter().map(|slice| format!(" {:.1},{:.1}", x(slice.end_seconds), y(value(slice)))).collect();
    let (floor, end) = (y(0), x(run.last().map_or(0.0, |slice| slice.end_seconds)));
    write!(out, r#"<figure><figcaption>{title}</figcaption><svg viewBox="0 0 440 168" class="{class}" role="img" "#)?;
    write!(out, r#"aria-label="{title}: {last} by the end">"#)?;
    for count in std::collections::BTreeSet::from([0, most / 2, most]) {
        let (y, right) = (y(count), LEFT + WIDTH);
        write!(
            out,
            r#"<path class="grid" d="M{LEFT} {y:.1}H{right}"/><text x="{}" y="{:.1}" text-anchor="end">{count}</text>"#,
            LEFT - 6.0,
            y + 4.0
        )?;
    }
    for (share, anchor) in [(0.0, "start"), (0.5, "middle"), (1.0, "end")] {
        let seconds = (budget * share * 10.0).round() / 10.0;
        write!(
            out,
            r#"<text x="{:.1}" y="{}" text-anchor="{anchor}">{seconds} s</text>"#,
            x(budget * share),
            floor + 18.0
        )?;
    }
    writeln!(
        out,
        r#"<polygon points="{LEFT},{floor}{points} {end:.1},{floor}"/><polyline points="{LEFT},{floor}{points}"/></svg></figure>"#
    )
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section id="progress"><h2>Progress over the budget</h2><div class="columns">"#)?;
    chart(report, "Operations reached", "good", report.totals.operations, |slice| slice.operations_reached, out)?;
    chart(report, "Findings", "bad", 0, |slice| slice.findings, out)?;
    writeln!(out, "</div></section>")
}
