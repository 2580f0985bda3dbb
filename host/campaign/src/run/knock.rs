//! Asks whether the API is still there, when a run's last requests went unanswered. They may only be slow; but a server
//! that has frozen must not pass for want of a request that timed out.

use restest_generate::{Lane, Stream};
use restest_plugin_api::Purpose;

use super::state::{Loop, TICK_SECONDS};
use crate::gate::Step;

/// The least time that a knock has to be answered.
const PATIENCE_SECONDS: f64 = 2.0;
/// So that a knock that times out just before the limit is followed by another.
const MARGIN_SECONDS: f64 = 0.25;

impl Loop<'_> {
    /// Returns how long it took.
    pub fn knock_if_silent(&mut self) -> f64 {
        let began = self.now();
        let Some(too_long_at) = self.health.silence.too_long_at() else { return 0.0 };
        let mut until = (too_long_at + MARGIN_SECONDS).max(began + PATIENCE_SECONDS);
        // A short read timeout takes several knocks to fill the time.
        while self.now() < until && self.is_in_doubt() {
            if !self.flights.has_room(self.now()) {
                self.receive(TICK_SECONDS);
                continue;
            }
            let Some(usual_seconds) = self.knock() else { break };
            until = until.max(began + 2.0 * usual_seconds);
            self.wait_for_replies(|run| if run.interruptions() > 0 { 0.0 } else { until });
        }
        self.now() - began
    }

    fn is_in_doubt(&self) -> bool {
        let is_silent = self.health.silence.since().is_some() && !self.health.is_down();
        is_silent && self.interruptions() == 0 && self.has_requests_left()
    }

    /// Sends the request that is likeliest to be answered at once. Returns the longest that its operation has taken.
    fn knock(&mut self) -> Option<f64> {
        let model = self.generator.model.clone();
        let mut choices = vec![];
        for (name, seconds) in self.health.quickest() {
            let has_hung = self.health.silence.hung().iter().any(|hung| hung.case.operation == name);
            choices.extend(model.api.position(&name).map(|operation| (operation, seconds, has_hung)));
        }
        choices.sort_by_key(|(operation, _, has_hung)| (!model.api.operations[*operation].is_safe(), *has_hung));
        choices.into_iter().find_map(|(operation, seconds, _)| {
            let random = &mut Stream::new(self.campaign.seed, Lane::Probe, self.sent);
            let case = self.generator.likeliest(operation, random).ok()?;
            self.send(Step::new(case, Purpose::Test), self.now()).ok().map(|_| seconds)
        })
    }
}
