//! Operations reached, and findings, over the budget. They have different scales, so each has its own chart.

use crate::model::{Report, Slice};

const LEFT: f64 = 44.0;
const WIDTH: f64 = 380.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 130.0;

pub struct Chart {
    pub title: &'static str,
    pub class: &'static str,
    pub last: u64,
    /// The height and count of each line of the grid.
    pub levels: Vec<(f64, u64)>,
    /// The place, anchor and seconds of each label below.
    pub times: [(f64, &'static str, f64); 3],
    pub line: String,
    pub area: String,
}

fn chart(report: &Report, title: &'static str, class: &'static str, most: u64, value: fn(&Slice) -> u64) -> Chart {
    let last = report.timeline.last().map_or(0, value);
    let most = most.max(last).max(1);
    let budget = report.budget_seconds.max(0.001);
    let x = |seconds: f64| LEFT + WIDTH * seconds / budget;
    let y = |count: u64| TOP + HEIGHT * (1.0 - count as f64 / most as f64);
    let step = budget / report.timeline.len().max(1) as f64;
    let run: Vec<&Slice> =
        report.timeline.iter().filter(|slice| slice.end_seconds - step < report.elapsed_seconds).collect();
    let points: String =
        run.iter().map(|slice| format!(" {:.1},{:.1}", x(slice.end_seconds), y(value(slice)))).collect();
    let line = format!("{LEFT},{}{points}", y(0));
    let time = |(share, anchor): (f64, _)| (x(budget * share), anchor, (budget * share * 10.0).round() / 10.0);
    Chart {
        title,
        class,
        last,
        levels: std::collections::BTreeSet::from([0, most / 2, most])
            .into_iter()
            .map(|count| (y(count).round(), count))
            .collect(),
        times: [(0.0, "start"), (0.5, "middle"), (1.0, "end")].map(time),
        area: format!("{line} {:.1},{}", x(run.last().map_or(0.0, |slice| slice.end_seconds)), y(0)),
        line,
    }
}

pub fn both(report: &Report) -> [Chart; 2] {
    [
        chart(report, "Operations reached", "good", report.totals.operations, |slice| slice.operations_reached),
        chart(report, "Findings", "bad", 0, |slice| slice.findings),
    ]
}
