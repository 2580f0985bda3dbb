use restest_plugin_api::{FailureKind, Finding, Interaction, Oracle, Unjudged};

use super::server_errors::fixed;
use crate::kinds::NO_REPLY;

/// How long before a lost connection the API must have been heard from.
const RECENT_SECONDS: f64 = 5.0;
/// A request that the run's end cuts off is a hang too, if it had this long. A run of ten seconds gives its first
/// requests that, with the two seconds that it waits after its budget.
const LONG_ENOUGH_SECONDS: f64 = 10.0;

/// A request that hangs or loses its connection while the API answers others.
#[derive(Default)]
pub struct NoReply {
    last_reply: Option<f64>,
    /// When the latest request ended, with or without a reply.
    last_done: f64,
    /// Two requests have been in flight at once.
    has_overlapped: bool,
    /// The longest that each slow operation has taken to answer.
    slowest: foldhash::HashMap<std::sync::Arc<str>, f64>,
}

impl Oracle for NoReply {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let Interaction { sent_at, done_at, .. } = *interaction;
        let previous_done = std::mem::replace(&mut self.last_done, done_at);
        self.has_overlapped |= sent_at < previous_done;
        let was_up = self.last_reply.is_some_and(|heard| heard > sent_at - RECENT_SECONDS);
        // With one request at a time nothing else is answered meanwhile, so a reply to the one before counts too.
        let follows_a_reply = !self.has_overlapped && self.last_reply == Some(previous_done);
        let stayed_up = follows_a_reply || self.last_reply.is_some_and(|heard| heard > sent_at.midpoint(done_at));
        let why = interaction.failure.as_deref().unwrap_or_default();
        let waited = done_at - sent_at;
        let is_overdue =
            || waited >= LONG_ENOUGH_SECONDS.max(2.0 * self.slowest.get(&interaction.case.operation).unwrap_or(&0.0));
        let found = |message: String, cause| vec![NO_REPLY.finding(message, cause).expecting([fixed(interaction)])];
        Ok(match interaction.failure_kind {
            Some(FailureKind::Abandoned) if stayed_up && is_overdue() => {
                let message =
                    format!("no reply in the {waited:.0} s until the run ended, while other requests were answered");
                found(message, "timeout")
            }
            Some(FailureKind::Timeout) if stayed_up => {
                found(format!("{why}, while other requests were answered"), "timeout")
            }
            Some(FailureKind::Lost) if was_up => found(format!("the connection was lost: {why}"), "lost"),
            Some(_) => vec![],
            None => {
                self.last_reply = Some(done_at);
                if waited > LONG_ENOUGH_SECONDS / 2.0 {
                    let slowest = self.slowest.entry(interaction.case.operation.clone()).or_default();
                    *slowest = slowest.max(waited);
                }
                vec![]
            }
        })
    }
}
