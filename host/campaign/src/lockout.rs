//! Notices when credentials that had worked stop working, and which requests came just before.

use std::collections::VecDeque;
use std::sync::Arc;

use restest_document::Operation;
use restest_plugin_api::{Credentials, Interaction};

const REFUSALS_TO_BELIEVE: u64 = 30;
/// Long enough for a login that failed to be tried twice more.
const SECONDS_TO_BELIEVE: f64 = 5.0;
const MOST_SUSPECTS: usize = 5;

#[derive(Default)]
pub struct Lockout {
    worked: foldhash::HashSet<usize>,
    /// Those of them that have answered only 401 since the credentials last worked.
    refusing: foldhash::HashSet<usize>,
    refusals: u64,
    /// The document says that one of them requires credentials.
    is_documented: bool,
    first_refusal_at: f64,
    /// The latest writes that were accepted, the newest first.
    writes: VecDeque<Arc<Interaction>>,
}

impl Lockout {
    pub fn hear(&mut self, position: usize, operation: &Operation, interaction: &Arc<Interaction>) {
        if interaction.case.credentials != Credentials::Given {
            return;
        }
        if interaction.accepted() {
            // A public operation answers whether the credentials work or not.
            if operation.requires_credentials() || self.refusing.contains(&position) {
                self.refusing.clear();
                (self.refusals, self.is_documented) = (0, false);
            }
            if !operation.is_safe() && (self.refusals == 0 || interaction.sent_at < self.first_refusal_at) {
                self.writes.truncate(MOST_SUSPECTS - 1);
                self.writes.push_front(interaction.clone());
            }
            self.worked.insert(position);
        } else if interaction.status() == Some(401)
            && self.worked.contains(&position)
            && interaction.case.change.is_none()
        {
            if self.refusals == 0 {
                self.first_refusal_at = interaction.done_at;
            }
            self.refusing.insert(position);
            self.refusals += 1;
            self.is_documented |= operation.requires_credentials();
        }
    }

    /// Once the run is locked out, the writes that may have done it.
    pub fn suspects(&self, now: f64) -> Option<Vec<String>> {
        let is_widespread =
            self.is_documented || (self.refusing.len() * 2 >= self.worked.len() && self.refusing.len() > 1);
        let shown = || self.writes.iter().map(|write| crate::health::request_line(write)).collect();
        (self.refusals >= REFUSALS_TO_BELIEVE && is_widespread && now > self.first_refusal_at + SECONDS_TO_BELIEVE)
            .then(shown)
    }
}
