//! Deletes what the run made: children before parents, and the newest first, since it may refer to an older one.

use restest_generate::{Extent, Lane, Repair, Stream};
use restest_ownership::Leftover;
use restest_plugin_api::{Case, Origin, Purpose};

use super::state::{Loop, TICK_SECONDS};
use crate::gate::Step;

/// How far past the budget cleaning up may go.
const CLEANUP_SECONDS: f64 = 9.0;
/// A deletion that failed may work once those after it have.
const PASSES: usize = 3;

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

    fn deletion(&self, thing: &Leftover) -> Option<Case> {
        let origin = Origin::new("observed", Some(thing.made_in));
        let path: Vec<_> = thing.path.iter().map(|value| (value.clone(), origin.clone())).collect();
        let gaps = self.generator.model.api.operations[thing.deleter].parameters.iter().take(path.len());
        let kept: Vec<String> = gaps.map(|gap| gap.place.clone()).collect();
        let (filler, random) = (self.generator.filler(None), &mut Stream::new(0, Lane::Probe, thing.made_in));
        let mut case = filler.draft(thing.deleter, Extent::Likeliest, &path, random).ok()?;
        filler.make_safe(thing.deleter, &mut case, Repair { kept: &kept, only_names: false }, random).ok()?;
        case.credentials = thing.credentials;
        case.user.clone_from(&thing.user);
        Some(case)
    }

    /// Until when cleaning up may go on.
    fn deadline(&self) -> f64 {
        if self.interruptions() > 1 { 0.0 } else { self.campaign.limits.budget.as_secs_f64() + CLEANUP_SECONDS }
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
            let (mut things, _) = self.generator.ownership().borrow().leftovers();
            if things.len() >= std::mem::replace(&mut left_before, things.len()) {
                return;
            }
            things.sort_unstable_by_key(|thing| std::cmp::Reverse((thing.path.len(), thing.made_in)));
            for stage in things.chunk_by(|a, b| a.path.len() == b.path.len()) {
                for thing in stage {
                    if !self.wait_for_room(Some(thing.deleter)) {
                        return self.wait_for_replies(Self::deadline);
                    }
                    if let Some(case) = self.deletion(thing) {
                        // One that can't be sent is counted as left.
                        self.send(Step::new(case, Purpose::Cleanup), self.now()).ok();
                    }
                }
                self.wait_for_replies(Self::deadline);
            }
        }
    }
}
