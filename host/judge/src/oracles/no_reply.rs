use restest_plugin_api::{FailureKind, Interaction, Oracle};

use super::Verdict;
use crate::kinds::NO_REPLY;

/// How long before a lost connection the API must have been heard from.
const RECENT_SECONDS: f64 = 5.0;

/// A request that hangs or loses its connection while the API answers others.
#[derive(Default)]
pub struct NoReply {
    last_reply: Option<f64>,
}

impl Oracle for NoReply {
    fn judge(&mut self, interaction: &Interaction) -> Verdict {
        let Interaction { sent_at, done_at, .. } = *interaction;
        // With one request at a time nothing else is answered meanwhile, so a reply just before counts too.
        let was_up = self.last_reply.is_some_and(|heard| heard > sent_at - RECENT_SECONDS);
        let stayed_up = self.last_reply.is_some_and(|heard| heard > sent_at.midpoint(done_at));
        let why = interaction.failure.as_deref().unwrap_or_default();
        Ok(match interaction.failure_kind {
            Some(FailureKind::Timeout) if stayed_up => {
                vec![NO_REPLY.finding(format!("{why}, while other requests were answered"), "timeout")]
            }
            Some(FailureKind::Lost) if was_up => {
                vec![NO_REPLY.finding(format!("the connection was lost: {why}"), "lost")]
            }
            Some(_) => vec![],
            None => {
                self.last_reply = Some(done_at);
                vec![]
            }
        })
    }
}
