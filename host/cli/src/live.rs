//! What is shown while a run goes on: a progress bar on a terminal, plain lines in a pipe.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use restest_plugin_api::{Event, Listener, Severity};
use restest_report::{finding_line, plural};

use crate::console;

const SECONDS_BETWEEN_LINES: f64 = 10.0;
const SECONDS_BETWEEN_REDRAWS: f64 = 0.1;
/// Past this, errors are only counted until the summary, which joins them into causes.
const MOST_ERRORS_SHOWN: u64 = 10;

pub struct Live {
    bar: Option<ProgressBar>,
    budget: Duration,
    operations: usize,
    reached: HashSet<Arc<str>>,
    /// Which findings are new isn't known until the end.
    is_gated: bool,
    requests: u64,
    errors: u64,
    warnings: u64,
    shown_at: f64,
    /// The time and count from which the rate is taken.
    window: [(f64, u64); 2],
}

impl Live {
    pub fn new(began: Instant, budget: Duration, operations: usize, is_gated: bool) -> Self {
        let is_interactive =
            std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let bar = is_interactive.then(|| {
            let progress = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                let (elapsed, width) = (began.elapsed().min(budget), 12);
                let done = (elapsed.div_duration_f64(budget) * width as f64) as usize;
                let _ = write!(
                    out,
                    "{}{} {}/{} s",
                    "█".repeat(done),
                    "░".repeat(width - done),
                    elapsed.as_secs(),
                    budget.as_secs_f64().ceil()
                );
            };
            let style = ProgressStyle::with_template("{budget} {wide_msg}")
                .expect("a fixed template")
                .with_key("budget", progress);
            let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
            bar.enable_steady_tick(Duration::from_secs_f64(SECONDS_BETWEEN_REDRAWS));
            bar
        });
        Self {
            bar,
            budget,
            operations,
            is_gated,
            reached: Default::default(),
            requests: 0,
            errors: 0,
            warnings: 0,
            shown_at: 0.0,
            window: [(0.0, 0); 2],
        }
    }

    fn show_progress(&mut self, now: f64) {
        if now > self.window[1].0 + 1.0 {
            self.window = [self.window[1], (now, self.requests)];
        }
        let rate = (self.requests - self.window[0].1) as f64 / (now - self.window[0].0).max(0.001);
        let found = match self.is_gated {
            true => plural(self.errors + self.warnings, "finding"),
            false => format!("{}, {}", plural(self.errors, "error"), plural(self.warnings, "warning")),
        };
        let status = format!(
            "{rate:.0} req/s, {}/{} reached, {found}",
            self.reached.len().min(self.operations),
            self.operations
        );
        match &self.bar {
            Some(bar) => bar.set_message(status),
            None => _ = console::line(&format!("{now:.0} of {:.0} s: {status}", self.budget.as_secs_f64())),
        }
        self.shown_at = now;
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Listener for Live {
    fn hear(&mut self, event: &Event) {
        match event {
            Event::Interaction(interaction) => {
                self.requests += 1;
                if interaction.accepted() && !self.reached.contains(&interaction.case.operation) {
                    self.reached.insert(interaction.case.operation.clone());
                }
                if interaction.done_at
                    > self.shown_at + if self.bar.is_some() { SECONDS_BETWEEN_REDRAWS } else { SECONDS_BETWEEN_LINES }
                {
                    self.show_progress(interaction.done_at);
                }
            }
            Event::Finding { finding, .. } if finding.severity == Severity::Warning => self.warnings += 1,
            Event::Finding { finding, .. } => {
                self.errors += 1;
                if let Some(bar) = self.bar.as_ref().filter(|_| !self.is_gated && self.errors <= MOST_ERRORS_SHOWN) {
                    let operation = finding.operation.as_deref().unwrap_or_default();
                    let line = finding_line(finding.severity, &finding.kind, operation, &finding.message) + "\n";
                    bar.suspend(|| console::print(&line));
                }
            }
            _ => {}
        }
    }
}
