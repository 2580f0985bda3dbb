//! The end of a run: the last replies, the clean-up, and the last verdicts, each within a fixed time.

use std::sync::atomic::Ordering;

use super::state::{Loop, TICK_SECONDS};
use crate::health::Ending;

/// Counted from the end of testing.
struct Grace {
    for_replies: f64,
    for_oracles: f64,
}

const USUAL_GRACE: Grace = Grace { for_replies: 2.0, for_oracles: 12.0 };
const GRACE_WHEN_INTERRUPTED: Grace = Grace { for_replies: 0.5, for_oracles: 2.0 };

impl Loop<'_> {
    fn grace(&self) -> Grace {
        if self.interruptions() > 0 { GRACE_WHEN_INTERRUPTED } else { USUAL_GRACE }
    }

    pub fn wait_for_replies(&mut self, until: impl Fn(&Self) -> f64) {
        while !self.flights.is_empty() {
            if self.now() > until(self) {
                self.campaign.engine.abandon();
            }
            self.receive(TICK_SECONDS);
        }
    }

    pub fn finish(&mut self, ending: Option<Ending>, judge_has_died: impl Fn() -> bool) -> Option<Ending> {
        let began = self.now();
        self.begin_phase("finishing");
        self.wait_for_replies(|run| began + run.grace().for_replies);
        let knocked_for = if ending.is_none() { self.knock_if_silent() } else { 0.0 };
        let cleans_up = self.generator.ownership().borrow().deletable().is_some();
        if cleans_up && !self.health.silence.is_frozen() && matches!(ending, None | Some(Ending::Interrupted)) {
            self.clean_up();
        }
        let from = self.now().min(began.max(self.budget) + knocked_for);
        while (self.backlog.count() > 0 || !self.work.is_empty())
            && self.now() < from + self.grace().for_oracles
            && !judge_has_died()
        {
            self.receive(TICK_SECONDS);
        }
        self.to_judge.send(std::mem::take(&mut self.work)).ok();
        self.campaign.out_of_time.store(true, Ordering::Relaxed);
        if self.interruptions() > 0 {
            Some(Ending::Interrupted)
        } else if let Some(why) = self.campaign.engine.signing_failure() {
            Some(Ending::Unsigned(why))
        } else if ending.is_some() {
            ending
        } else if self.sent == 0 && self.scheduler.last_abandonment.is_some() {
            self.scheduler.last_abandonment.clone().map(Ending::Barren)
        } else {
            let locked_out = || self.lockout.suspects(f64::INFINITY).map(Ending::LockedOut);
            self.health.ending(self.now(), true).or_else(locked_out)
        }
    }
}
