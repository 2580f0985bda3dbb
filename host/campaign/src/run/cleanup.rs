//! Deletes what the run made, within the time and the requests that are left.

use restest_plugin_api::Purpose;

use super::state::{Loop, TICK_SECONDS};
use crate::gate::Step;
use crate::leftovers::{PASSES, deletion, in_deletion_order};

/// How far past the budget cleaning up may go.
const CLEANUP_SECONDS: f64 = 9.0;

impl Loop<'_> {
    /// Whether what is left of the time, or of the requests, is needed to delete what the run made.
    pub fn must_start_cleaning(&self, now: f64, budget: f64) -> bool {
        let Some(left @ 1..) = self.generator.ownership().borrow().deletable() else { return false };
        let seconds = 2.0 * left as f64 * now / self.sent as f64;
        // The next request may make one more thing to delete, and so may its twin and each one in flight.
        let requests = self.sent + (left + self.flights.count()) as u64 + 4;
        now + seconds > budget + CLEANUP_SECONDS / 2.0
            || self.campaign.limits.most_requests.is_some_and(|most| requests > most)
    }

    /// Until when cleaning up may go on.
    fn deadline(&self) -> f64 {
        if self.interruptions() > 1 { 0.0 } else { self.budget + CLEANUP_SECONDS }
    }

    /// Returns whether a request may go.
    fn wait_for_room(&mut self, operation: Option<usize>) -> bool {
        while self.now() < self.deadline() && self.has_requests_left() {
            if self.flights.has_room(self.now()) && operation.is_none_or(|one| !self.flights.is_paused(one, self.now()))
            {
                return true;
            }
            self.receive(TICK_SECONDS);
        }
        false
    }

    pub fn clean_up(&mut self) {
        self.begin_phase("cleaning up");
        while self.generator.ownership().borrow().is_asking() && self.wait_for_room(None) && self.send_probe(self.now())
        {
        }
        self.wait_for_replies(Self::deadline);
        let mut left_before = usize::MAX;
        for _ in 0..PASSES {
            let things = in_deletion_order(self.generator);
            if things.len() >= std::mem::replace(&mut left_before, things.len()) {
                return;
            }
            for stage in things.chunk_by(|a, b| a.path.len() == b.path.len()) {
                for thing in stage {
                    if !self.wait_for_room(Some(thing.deleter)) {
                        return self.wait_for_replies(Self::deadline);
                    }
                    if let Some(case) = deletion(self.generator, thing) {
                        // One that can't be sent is counted as left.
                        self.send(Step::new(case, Purpose::Cleanup), self.now()).ok();
                    }
                }
                self.wait_for_replies(Self::deadline);
            }
        }
    }
}
