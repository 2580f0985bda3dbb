//! Keeps other requests off what an attempt is looking at, and notices those that get in all the same.

use std::collections::VecDeque;

use restest_checks::Scope;
use restest_model::{identity_in, location_path};
use restest_plugin_api::{Interaction, Request};
use restest_wire::text_of;

const MOST_WRITES: usize = 64;

struct Lease {
    holder: u64,
    path: String,
    is_disturbed: bool,
}

#[derive(Default)]
pub struct Leases {
    held: Vec<Lease>,
    /// Attempts, the earliest first, and the operations that each wants left alone.
    quiet: Vec<(u64, Vec<usize>)>,
    /// The attempts that want the API to themselves. The first has it.
    sole: Vec<u64>,
    /// The path of each recent deletion, and when it finished: one may overtake the reply to a creation.
    deletions: VecDeque<(String, f64)>,
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_write(request: &Request) -> bool {
    !matches!(request.method.as_str(), "GET" | "HEAD" | "OPTIONS")
}

impl Lease {
    fn is_touched_by(&self, method: &str, path: &str) -> bool {
        is_within(path, &self.path) || (method == "DELETE" && is_within(&self.path, path))
    }

    /// The id of a thing that the attempt deleted may be given to another.
    fn is_taken_by(&self, creation: &Interaction) -> bool {
        let Some((collection, id)) = self.path.rsplit_once('/') else { return false };
        creation.accepted()
            && creation.request.path().trim_end_matches('/') == collection
            && (location_path(creation).is_some_and(|path| path.trim_end_matches('/') == self.path)
                || identity_in(&[], creation).is_some_and(|made| text_of(&made.value) == id))
    }
}

impl Leases {
    /// An attempt has one scope of each sort at a time. `since` is when the thing at a path may have come to be.
    pub fn reserve(&mut self, holder: u64, scope: Scope, since: f64) {
        match scope {
            Scope::Everything if self.sole.contains(&holder) => {}
            Scope::Everything => self.sole.push(holder),
            Scope::Operations(operations) => {
                self.quiet.retain(|(other, _)| *other != holder);
                self.quiet.push((holder, operations));
            }
            Scope::Paths(paths) => {
                self.held.retain(|lease| lease.holder != holder);
                for path in paths {
                    let is_disturbed =
                        self.deletions.iter().any(|(deleted, at)| *at >= since && is_within(&path, deleted));
                    self.held.push(Lease { holder, path, is_disturbed });
                }
            }
        }
    }

    pub fn release(&mut self, holder: u64) {
        self.held.retain(|lease| lease.holder != holder);
        self.quiet.retain(|(other, _)| *other != holder);
        self.sole.retain(|other| *other != holder);
    }

    pub fn sole(&self) -> Option<u64> {
        self.sole.first().copied()
    }

    /// Whether a request to an operation must not go now. An attempt waits only for those that reserved before it did,
    /// so no two wait for each other.
    pub fn silences(&self, operation: usize, sender: Option<u64>) -> bool {
        let mut earlier = self.quiet.iter().take_while(|(holder, _)| Some(*holder) != sender);
        earlier.any(|(_, operations)| operations.contains(&operation))
    }

    /// Whether an ordinary request must be dropped. Deleting a parent is let through, since some attempt is nearly
    /// always beneath it; that attempt is then void.
    pub fn blocks(&self, request: &Request) -> bool {
        let path = request.path();
        is_write(request) && self.held.iter().any(|lease| is_within(path, &lease.path))
    }

    /// Whether others are kept waiting by an attempt.
    pub fn holds_others_up(&self, holder: u64) -> bool {
        self.quiet.iter().any(|(one, operations)| *one == holder && !operations.is_empty())
    }

    pub fn hear(&mut self, interaction: &Interaction, sender: Option<u64>) {
        let request = &interaction.request;
        // Even a write that failed may have been applied.
        if !is_write(request) || matches!(interaction.status(), Some(401 | 403 | 404 | 405 | 409)) {
            return;
        }
        let path = request.path();
        for lease in self.held.iter_mut().filter(|lease| Some(lease.holder) != sender) {
            lease.is_disturbed |= lease.is_touched_by(&request.method, path) || lease.is_taken_by(interaction);
        }
        if request.method == "DELETE" {
            self.deletions.truncate(MOST_WRITES - 1);
            self.deletions.push_front((path.into(), interaction.done_at));
        }
    }

    /// Ends the lease if it has been broken.
    pub fn was_disturbed(&mut self, holder: u64) -> bool {
        self.held.extract_if(.., |lease| lease.holder == holder && lease.is_disturbed).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::{Content, Response};

    use super::*;

    #[test]
    fn two_attempts_that_want_one_operation_quiet_never_both_wait() {
        let mut leases = Leases::default();
        leases.reserve(1, Scope::Operations(vec![7]), 0.0);
        leases.reserve(2, Scope::Operations(vec![7]), 0.0);
        assert_eq!([Some(1), Some(2), None].map(|sender| leases.silences(7, sender)), [false, true, true]);
        assert!(!leases.silences(8, None));
        leases.release(1);
        assert_eq!([Some(2), Some(3)].map(|sender| leases.silences(7, sender)), [false, true]);
    }

    #[test]
    fn a_write_that_may_reach_the_subject_is_blocked_or_voids_the_attempt() {
        let table = [
            ("PATCH", "/shops/1/pets/7", 200, "{}", true, true),
            ("POST", "/shops/1/pets/7/toys", 500, "{}", true, true),
            ("PATCH", "/shops/1/pets/7", 403, "{}", true, false),
            ("GET", "/shops/1/pets/7", 200, "{}", false, false),
            ("PATCH", "/shops/1/pets/70", 200, "{}", false, false),
            ("PATCH", "/shops/1", 200, "{}", false, false),
            ("DELETE", "/shops/1", 204, "", false, true),
            ("POST", "/shops/1/pets", 201, r#"{"id": 7}"#, false, true),
            ("POST", "/shops/1/pets", 201, r#"{"id": 8}"#, false, false),
        ];
        for (method, path, status, reply, is_blocked, disturbs) in table {
            let mut leases = Leases::default();
            leases.reserve(1, Scope::Paths(vec!["/shops/1/pets/7".into()]), 0.0);
            let mut other = Interaction::default();
            other.request.method = method.into();
            other.request.url = path.into();
            other.response = Some(Response::new(status, vec![], Content::new(reply)));
            leases.hear(&other, Some(1));
            assert!(!leases.was_disturbed(1));
            assert_eq!(leases.blocks(&other.request), is_blocked, "{method} {path}");
            leases.hear(&other, None);
            assert_eq!(leases.was_disturbed(1), disturbs, "{method} {path} {status}");
        }
    }
}
