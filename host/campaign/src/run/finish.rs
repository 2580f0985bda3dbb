//! The end of a run: the last replies, the clean-up, and the last verdicts, each within a fixed time.

use std::sync::atomic::Ordering;

use restest_generate::Step;
use restest_plugin_api::{Event, Purpose};

use super::{Loop, TICK_SECONDS};
use crate::health::Ending;

/// Counted from the end of testing: until when replies are waited for, and until when oracles are.
const GRACE_SECONDS: (f64, f64) = (2.0, 12.0);
const GRACE_WHEN_INTERRUPTED: (f64, f64) = (0.5, 2.0);
/// How far past the budget cleaning up may go.
const CLEANUP_SECONDS: f64 = 9.0;
/// A deletion that failed may work once those after it have.
const CLEANUP_PASSES: usize = 3;

impl Loop<'_> {
    /// Whether what is left of the time, or of the requests, is needed to delete what the run made.
    pub(super) fn must_start_cleaning(&self, now: f64, budget: f64) -> bool {
        let Some((left, _)) = self.generator.leftovers().filter(|(left, _)| *left > 0) else { return false };
        let seconds = 2.0 * left as f64 * now / self.sent as f64;
        // The next request may make one more thing to delete, as may each one in flight.
        let requests = self.sent + left + self.flights.count() as u64 + 2;
        now + seconds > budget + CLEANUP_SECONDS / 2.0
            || self.campaign.limits.most_requests.is_some_and(|most| requests > most)
    }

    fn wait_for_replies(&mut self, until: impl Fn(&Self) -> f64) {
        while !self.flights.is_empty() {
            if self.now() > until(self) {
                self.campaign.engine.abandon();
            }
            self.receive(TICK_SECONDS);
        }
    }

    fn clean_up(&mut self) {
        self.events.push(Event::Phase { name: "cleaning up".into(), at: self.now() });
        let end = self.campaign.limits.budget.as_secs_f64() + CLEANUP_SECONDS;
        let deadline = |run: &Self| if run.is_interrupted() { 0.0 } else { end };
        for pass in 0..CLEANUP_PASSES {
            let before = self.generator.leftovers();
            for stage in self.generator.cleanup() {
                for case in stage {
                    let operation = self.campaign.api.position(&case.operation).unwrap_or_default();
                    let may_go =
                        |run: &Self| run.flights.has_room(run.now()) && !run.flights.is_paused(operation, run.now());
                    while !may_go(self) && self.now() < deadline(self) {
                        self.receive(TICK_SECONDS);
                    }
                    if self.now() >= deadline(self) || !self.has_requests_left() {
                        return self.wait_for_replies(deadline);
                    }
                    self.send(Step { case, purpose: Purpose::Cleanup, trial: None }, None, self.now());
                }
                self.wait_for_replies(deadline);
            }
            if pass > 0 && self.generator.leftovers() == before {
                return;
            }
        }
    }

    pub(super) fn finish(&mut self, ending: Option<Ending>, judge_has_died: impl Fn() -> bool) -> Option<Ending> {
        let began = self.now();
        self.events.push(Event::Phase { name: "finishing".into(), at: began });
        let grace = |run: &Self| if run.is_interrupted() { GRACE_WHEN_INTERRUPTED } else { GRACE_SECONDS };
        self.wait_for_replies(|run| began + grace(run).0);
        if ending.is_none() && self.generator.leftovers().is_some() {
            self.clean_up();
        }
        let from = self.now().min(began.max(self.campaign.limits.budget.as_secs_f64()));
        while (self.backlog.count() > 0 || !self.events.is_empty())
            && self.now() < from + grace(self).1
            && !judge_has_died()
        {
            self.receive(TICK_SECONDS);
        }
        self.campaign.out_of_time.store(true, Ordering::Relaxed);
        let at_the_end = || match self.scheduler.last_abandonment.clone().filter(|_| self.sent == 0) {
            Some(reason) => Some(Ending::Barren(reason)),
            None => self
                .health
                .ending(self.now(), true)
                .or_else(|| self.lockout.suspects(f64::INFINITY).map(Ending::LockedOut)),
        };
        self.is_interrupted().then_some(Ending::Interrupted).or(ending).or_else(at_the_end)
    }
}
