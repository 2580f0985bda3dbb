//! What some part of a run has cost.

use restest_plugin_api::Interaction;

/// One hang must not use up a share for the rest of the run.
const MOST_SECONDS: f64 = 1.0;

/// Requests, and the seconds that their replies took.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub requests: f64,
    pub seconds: f64,
}

impl Cost {
    pub fn add(&mut self, interaction: &Interaction) {
        self.add_part(interaction, 1.0);
    }

    pub fn add_part(&mut self, interaction: &Interaction, part: f64) {
        self.requests += part;
        self.seconds += part * (interaction.done_at - interaction.sent_at).min(MOST_SECONDS);
    }

    /// Of the requests or of the time, whichever is more. Setting up is mostly slow creations.
    pub fn share_of(self, total: Self) -> f64 {
        (self.requests / total.requests.max(1.0)).max(self.seconds / total.seconds.max(1.0))
    }
}
