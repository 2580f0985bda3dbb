//! Follows each series, and judges its latest step against those before it.

mod compare;
mod rules;

use std::collections::VecDeque;
use std::sync::Arc;

use restest_document::Api;
use restest_plugin_api::{Interaction, Oracle, Purpose};

use super::Verdict;
use crate::history::abridged;

const MOST_OPEN: usize = 64;
const MOST_COMPARED_BYTES: usize = 32 << 10;
/// A series whose next step hasn't come by then has ended.
const MOST_SECONDS_BETWEEN_STEPS: f64 = 30.0;

struct Open {
    id: u64,
    steps: Vec<Interaction>,
    /// The path of the subject, once a step has gone to it.
    subject: Option<String>,
    /// The paths that others have deleted since the creation.
    deleted: Vec<String>,
    /// Someone else wrote to the subject, so comparisons mean nothing.
    disturbed: bool,
}

pub struct SeriesOracle {
    api: Arc<Api>,
    open: VecDeque<Open>,
    /// The path of each recent deletion and when it finished: one may overtake the reply to a creation.
    deletions: VecDeque<(String, f64)>,
}

impl SeriesOracle {
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, open: VecDeque::new(), deletions: VecDeque::new() }
    }
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Open {
    fn note_other(&mut self, other: &Interaction, path: &str) {
        let Some(subject) = &self.subject else {
            return self
                .deleted
                .extend((other.request.method == "DELETE" && self.deleted.len() < 256).then(|| path.into()));
        };
        let creation = &self.steps[0];
        let took_its_id = || other.case.operation == creation.case.operation && rules::identifies(other, subject);
        self.disturbed |=
            is_within(path, subject) || (other.request.method == "DELETE" && is_within(subject, path)) || took_its_id();
    }
}

impl Oracle for SeriesOracle {
    fn judge(&mut self, interaction: &Interaction) -> Verdict {
        let mark = interaction.case.series.as_ref();
        // Even a write that failed may have been applied.
        let may_have_written = !matches!(interaction.request.method.as_str(), "GET" | "HEAD" | "OPTIONS")
            && !matches!(interaction.status(), Some(401 | 403 | 404 | 405 | 409));
        if may_have_written {
            let path = interaction.request.path();
            self.open
                .iter_mut()
                .filter(|open| mark.is_none_or(|mark| mark.id != open.id))
                .for_each(|open| open.note_other(interaction, path));
            self.open.retain(|open| !open.disturbed);
            if interaction.request.method == "DELETE" {
                self.deletions.truncate(MOST_OPEN - 1);
                self.deletions.push_front((path.into(), interaction.done_at));
            }
        }
        let Some(mark) = mark else { return Ok(vec![]) };
        if mark.step == 1 {
            self.open.retain(|open| {
                open.id != mark.id
                    && open
                        .steps
                        .last()
                        .is_some_and(|last| last.done_at > interaction.done_at - MOST_SECONDS_BETWEEN_STEPS)
            });
            let deleted = self
                .deletions
                .iter()
                .filter(|(_, at)| *at >= interaction.sent_at)
                .map(|(path, _)| path.clone())
                .collect();
            // A series that is waiting for its subject to appear must outlast the quick ones.
            let mut waiting = 0;
            let is_kept = |open: &Open| {
                let is_waiting = matches!(&open.steps[..], [_, read] if read.status() == Some(404) && read.case.series.as_ref().is_some_and(|mark| mark.kind == "readBack"));
                waiting += usize::from(is_waiting);
                is_waiting && (waiting <= MOST_OPEN / 4 || open.steps[0].purpose == Purpose::Confirm)
            };
            if self.open.len() >= MOST_OPEN {
                self.open.remove(
                    self.open
                        .iter()
                        .rev()
                        .map(is_kept)
                        .position(|kept| !kept)
                        .map_or(MOST_OPEN - 1, |age| MOST_OPEN - 1 - age),
                );
            }
            self.open.push_front(Open {
                id: mark.id,
                steps: vec![abridged(interaction, MOST_COMPARED_BYTES)],
                subject: None,
                deleted,
                disturbed: false,
            });
            return Ok(vec![]);
        }
        let position = self.open.iter().position(|open| open.id == mark.id);
        let Some(mut open) = position.and_then(|position| self.open.remove(position)) else { return Ok(vec![]) };
        let subject = open.subject.get_or_insert_with(|| interaction.request.path().into());
        open.disturbed |= open.deleted.drain(..).any(|deleted| is_within(subject, &deleted));
        if open.disturbed {
            return Ok(vec![]);
        }
        open.steps.push(abridged(interaction, MOST_COMPARED_BYTES));
        let findings = rules::judge(&self.api, &mark.kind, &open.steps);
        let earlier: Vec<u64> = open.steps[..open.steps.len() - 1].iter().map(|step| step.id).collect();
        self.open.push_front(open);
        Ok(findings.into_iter().map(|finding| finding.after(earlier.iter().copied())).collect())
    }
}
