//! Tells a server that has frozen from one that is slow, or that hangs on one request.

use std::sync::Arc;

use restest_plugin_api::Interaction;

use crate::faults::is_hang;

/// The least time without any reply that counts as frozen.
const FROZEN_SECONDS: f64 = 10.0;
const MOST_KEPT: usize = 64;

/// The requests that have been given up on since the latest reply.
#[derive(Default)]
pub struct Silence {
    last_reply_at: Option<f64>,
    slowest_reply: f64,
    /// The earliest sent first.
    hung: Vec<Arc<Interaction>>,
    last_hang_at: f64,
    /// One was sent after another had been given up on, so this is more than some slow requests.
    was_asked_again: bool,
}

impl Silence {
    pub fn hear(&mut self, interaction: &Arc<Interaction>) {
        let Interaction { sent_at, done_at, .. } = **interaction;
        if interaction.failure_kind.is_none() {
            self.last_reply_at = Some(done_at);
            self.slowest_reply = self.slowest_reply.max(done_at - sent_at);
            self.hung.clear();
            self.was_asked_again = false;
        } else if is_hang(interaction) {
            self.was_asked_again |= self.hung.iter().any(|earlier| earlier.done_at <= sent_at);
            self.last_hang_at = done_at;
            let place = self.hung.partition_point(|earlier| earlier.sent_at <= sent_at);
            self.hung.insert(place, interaction.clone());
            self.hung.truncate(MOST_KEPT);
        }
    }

    /// Since when requests have waited with none answered. None if none has, or if the server never answered.
    pub fn since(&self) -> Option<f64> {
        Some(self.hung.first()?.sent_at.max(self.last_reply_at?))
    }

    pub fn seconds(&self) -> f64 {
        self.since().map_or(0.0, |since| self.last_hang_at - since)
    }

    /// When it will have lasted too long to be slowness.
    pub fn too_long_at(&self) -> Option<f64> {
        Some(self.since()? + FROZEN_SECONDS.max(2.0 * self.slowest_reply))
    }

    pub fn is_frozen(&self) -> bool {
        self.was_asked_again && self.too_long_at().is_some_and(|limit| self.last_hang_at >= limit)
    }

    /// The earliest sent first.
    pub fn hung(&self) -> &[Arc<Interaction>] {
        &self.hung
    }
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::FailureKind;

    use super::*;

    /// Each event is when a request was sent, when it ended, and whether it was answered.
    fn is_frozen(events: &[(f64, f64, bool)]) -> bool {
        let mut silence = Silence::default();
        for (sent_at, done_at, is_answered) in events {
            let mut interaction = Interaction::default();
            (interaction.sent_at, interaction.done_at) = (*sent_at, *done_at);
            interaction.failure_kind = (!is_answered).then_some(FailureKind::Abandoned);
            silence.hear(&Arc::new(interaction));
        }
        silence.is_frozen()
    }

    #[test]
    fn a_server_is_frozen_when_a_new_request_goes_unanswered_too_for_longer_than_it_ever_takes() {
        let (quick, hang, again) = ((0.0, 0.1, true), (1.0, 9.0, false), (9.0, 11.5, false));
        assert!(is_frozen(&[quick, hang, again]));
        assert!(!is_frozen(&[hang, again]), "it never answered");
        assert!(!is_frozen(&[quick, hang, (9.0, 10.5, false)]), "not for long enough");
        assert!(!is_frozen(&[quick, (1.0, 30.0, false), (1.1, 30.0, false)]), "nothing else was tried");
        assert!(!is_frozen(&[quick, hang, again, (11.5, 11.6, true)]), "it answered after all");
        assert!(!is_frozen(&[(-6.0, 0.1, true), hang, again]), "it is a slow one");
        assert!(!is_frozen(&[quick, (60.0, 61.0, false), (61.0, 62.0, false)]), "it wasn't asked meanwhile");
    }
}
