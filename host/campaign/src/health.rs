//! Whether the API is still there to be tested.

use std::sync::Arc;

use restest_model::Silence;
use restest_plugin_api::{FailureKind, Interaction};

const GONE_SECONDS: f64 = 10.0;
const NEVER_THERE_SECONDS: f64 = 1.0;

/// Why a run ended other than by its limits.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Interrupted,
    /// Not one reply came, for this reason.
    Silent(String),
    /// Every request of the opening lap got a 401.
    Unauthorised,
    /// Credentials that had worked get only 401, after these writes.
    LockedOut(Vec<String>),
    /// The API answered and then stopped, for this reason.
    Gone(String),
    /// No request could be built, for this reason.
    Barren(String),
    /// The signer failed, for this reason.
    Unsigned(String),
}

#[derive(Default)]
pub struct Health {
    replies: u64,
    unauthorised: u64,
    /// The failures since the last reply.
    failures: u64,
    failing_since: f64,
    last_failure: f64,
    unreachable: bool,
    reason: String,
    pub silence: Silence,
    /// The longest that each operation has taken to answer.
    slowest: foldhash::HashMap<Arc<str>, f64>,
    /// The operations that have failed since the last reply.
    failing: foldhash::HashSet<Arc<str>>,
}

impl Health {
    pub fn hear(&mut self, interaction: &Arc<Interaction>) {
        self.silence.hear(interaction);
        match interaction.failure_kind {
            None => {
                self.replies += 1;
                self.unauthorised += u64::from(interaction.status() == Some(401));
                self.failures = 0;
                self.unreachable = false;
                self.failing.clear();
                let slowest = self.slowest.entry(interaction.case.operation.clone()).or_default();
                *slowest = slowest.max(interaction.done_at - interaction.sent_at);
            }
            Some(FailureKind::Abandoned) if self.replies == 0 && self.failures == 0 => {
                self.reason = "every request was still waiting at the end".into()
            }
            Some(FailureKind::Abandoned | FailureKind::Unsent) => {}
            Some(kind) => {
                // A connection lost just before a long stall doesn't make the stall ten seconds of failures.
                if self.failures == 0 || interaction.done_at > self.last_failure + GONE_SECONDS {
                    self.failing_since = interaction.done_at;
                }
                self.failures += 1;
                self.last_failure = interaction.done_at;
                self.failing.insert(interaction.case.operation.clone());
                self.unreachable = kind == FailureKind::Unreachable;
                self.reason = interaction.failure.clone().unwrap_or_default();
            }
        }
    }

    /// Whether to do no more than knock now and then.
    pub fn is_down(&self) -> bool {
        (self.unreachable && self.failures >= 4) || self.failures >= 64
    }

    /// The operations that have answered, each with the longest that it took; the quickest first.
    pub fn quickest(&self) -> Vec<(Arc<str>, f64)> {
        let mut all: Vec<_> = self.slowest.iter().map(|(operation, seconds)| (operation.clone(), *seconds)).collect();
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        all
    }

    pub fn refuses_everyone(&self) -> bool {
        self.replies > 0 && self.unauthorised == self.replies
    }

    /// `at_the_end` asks less: there is no more time to wait for the API to come back.
    pub fn ending(&self, now: f64, at_the_end: bool) -> Option<Ending> {
        let failing_for = if self.failures == 0 { 0.0 } else { now - self.failing_since };
        if self.replies == 0 {
            let is_hopeless = failing_for > if self.is_down() { NEVER_THERE_SECONDS } else { GONE_SECONDS };
            return (at_the_end || is_hopeless).then(|| Ending::Silent(self.reason.clone()));
        }
        if at_the_end && self.silence.is_frozen() {
            return Some(Ending::Gone(format!("no reply to any request for {:.0} s", self.silence.seconds())));
        }
        // One operation that fails quickly can fill a long stretch while the others are well.
        let failing_that_had_answered = self.failing.iter().filter(|one| self.slowest.contains_key(*one)).count();
        let is_widespread = self.unreachable || failing_that_had_answered >= self.slowest.len().min(2);
        let has_lasted = failing_for >= GONE_SECONDS && self.failures > 2;
        let is_gone = is_widespread && (has_lasted || (at_the_end && (self.unreachable || self.failures >= 16)));
        is_gone.then(|| Ending::Gone(self.reason.clone()))
    }
}

pub fn request_line(interaction: &Interaction) -> String {
    format!("{} {}", interaction.request.method, restest_text::shortened(&interaction.request.url, 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_operation_that_keeps_failing_is_not_the_end_of_the_api() {
        for (failing, is_gone) in [("GET /endless", false), ("GET /fine", true)] {
            let mut health = Health::default();
            let mut interaction = Interaction::default();
            interaction.case.operation = "GET /fine".into();
            health.hear(&interaction.clone().into());
            interaction.case.operation = failing.into();
            interaction.failure_kind = Some(FailureKind::Lost);
            (0..40).for_each(|_| health.hear(&interaction.clone().into()));
            assert_eq!(health.ending(1.0, true).is_some(), is_gone, "{failing}");
        }
    }
}
