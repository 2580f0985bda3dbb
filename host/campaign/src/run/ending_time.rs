//! When testing ends: at the budget, or sooner if little is left to find. Under a gate, open findings get more time.

use restest_plugin_api::Severity;

use super::state::{Loop, TICK_SECONDS};
use crate::inquiries::Hour;

/// The last part of the budget, or of the requests, in which open findings come before all else.
const LATE_SHARE: f64 = 0.1;
/// With this much of the changes and checks tried, a short quiet is enough to end an automatic budget.
const NEARLY_ALL: f64 = 0.9;
const SHORT_QUIET_SECONDS: f64 = 5.0;
const LONG_QUIET_SECONDS: f64 = 30.0;
const LEAST_SECONDS_TO_SETTLE: f64 = 10.0;
const MOST_SECONDS_TO_SETTLE: f64 = 60.0;

impl Loop<'_> {
    pub fn hour(&self, now: f64) -> Hour {
        let most_requests = self.campaign.limits.most_requests;
        let spent = (now / self.budget).max(most_requests.map_or(0.0, |most| self.sent as f64 / most as f64));
        match self.campaign.limits.settles {
            Some(least) if self.is_settling => Hour::Settling(least),
            _ if self.scheduler.is_in_lap() => Hour::OpeningLap,
            _ if spent > 1.0 - LATE_SHARE => Hour::Late,
            _ => Hour::Testing,
        }
    }

    /// Whether no new finding or operation has come for so long that more are unlikely.
    fn has_little_left(&self, now: f64) -> bool {
        let quiet = now - self.last_news_at;
        if quiet < SHORT_QUIET_SECONDS.max(now / 2.0) || self.scheduler.is_in_lap() {
            return false;
        }
        let shares = [self.generator.mutation_progress(), self.rounds.share_with_a_turn(&self.has_worked)];
        let has_tried_nearly_all = shares.into_iter().flatten().all(|share| share >= NEARLY_ALL);
        (has_tried_nearly_all && self.sweep.has_been_round() && self.inquiries.is_idle(Severity::Error))
            || quiet >= LONG_QUIET_SECONDS.max(now * 2.0 / 3.0)
    }

    /// Brings an automatic budget forward to now, if it has done its work.
    pub fn review_budget(&mut self, now: f64) {
        if self.campaign.limits.may_end_early && now >= self.review_at {
            self.review_at = now + 0.25;
            if self.has_little_left(now) {
                self.budget = now;
            }
        }
    }

    /// A finding that is left half examined would pass or fail a gate by chance.
    pub fn settle(&mut self, judge_has_died: impl Fn() -> bool) {
        let Some(least) = self.campaign.limits.settles else { return };
        let until = self.now() + (self.budget / 2.0).clamp(LEAST_SECONDS_TO_SETTLE, MOST_SECONDS_TO_SETTLE);
        self.is_settling = true;
        self.begin_phase("confirming");
        loop {
            // What the judge has to say of a reply is in the inbox before the reply leaves its backlog.
            let is_all_judged = self.flights.recent(self.now()) == 0 && self.backlog.count() == 0;
            self.receive(TICK_SECONDS);
            let now = self.now();
            let must_stop = now >= until
                || self.interruptions() > 0
                || !self.has_requests_left()
                || self.must_start_cleaning(now, until)
                || self.health.ending(now, false).is_some()
                || judge_has_died();
            if must_stop || (is_all_judged && self.work.is_empty() && self.inquiries.is_idle(least)) {
                self.budget = self.budget.max(now);
                return;
            }
            self.wake_parked(now);
            self.launch(until);
        }
    }
}
