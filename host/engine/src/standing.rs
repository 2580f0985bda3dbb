//! Whether a refusal means that the credentials have lapsed, or only that this user may not do this.

use std::time::{Duration, Instant};

use restest_document::{Api, Operation};
use restest_plugin_api::Response;

pub(crate) const MOST_RESENDS: usize = 3;
/// Logins in a row that a 403 brought and that cured nothing. Past the first number, only plain reads bring one.
const MOST_FRUITLESS: [usize; 2] = [1, 4];
const FIRST_LONG_STREAK: usize = 50;
const SHORTEST_LIFE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Untried,
    LetIn,
    /// It answered 401 to a new token too, so its 401s say nothing about the token.
    Refused,
}

#[derive(Clone, Copy)]
struct Record {
    standing: Standing,
    /// A read with no gap in its path: what a user may do there doesn't depend on whose thing it is.
    is_plain_read: bool,
    has_succeeded: bool,
    /// It turned a new session away too.
    forbids_anyway: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Advice {
    Accept,
    /// Send it again only if someone else has logged in since.
    TryNewer,
    LogIn,
}

pub(crate) struct Standings {
    records: Vec<Record>,
    since: Instant,
    has_worked: bool,
    fruitless: usize,
    /// How many requests in a row have been turned away, and how many make it worth another login.
    streak: usize,
    long_streak: usize,
}

/// How frameworks answer a caller with no session, other than with 401.
pub(crate) fn turns_away(reply: &Response) -> bool {
    let to_a_login = |address: &str| {
        let address = address.to_lowercase().replace(['-', '_'], "");
        ["login", "logon", "signin", "auth", "sso", "session"].iter().any(|word| address.contains(word))
    };
    match reply.status {
        403 | 419 | 440 => true,
        302 | 303 | 307 => reply.header("location").is_some_and(to_a_login),
        _ => false,
    }
}

impl Standings {
    pub fn new(api: &Api) -> Self {
        let record = |operation: &Operation| Record {
            standing: Standing::Untried,
            is_plain_read: operation.is_safe() && operation.template.gaps().next().is_none(),
            has_succeeded: false,
            forbids_anyway: false,
        };
        let records = api.operations.iter().map(record).collect();
        Self {
            records,
            since: Instant::now(),
            has_worked: false,
            fruitless: 0,
            streak: 0,
            long_streak: FIRST_LONG_STREAK,
        }
    }

    /// `resends` counts the times that this request has been sent again with newer credentials.
    pub fn hear(&mut self, operation: usize, reply: &Response, resends: usize) -> Advice {
        let record = &mut self.records[operation];
        match (reply.status, record.standing) {
            (401, Standing::Untried) if resends > 0 => record.standing = Standing::Refused,
            (401, _) if resends == MOST_RESENDS => record.standing = Standing::Refused,
            (401, _) | (300.., Standing::Refused) => {}
            _ => (record.standing, self.has_worked) = (Standing::LetIn, true),
        }
        record.has_succeeded |= (200..300).contains(&reply.status);
        match reply.status {
            401 if resends == MOST_RESENDS => Advice::Accept,
            401 if self.has_worked && record.standing != Standing::Refused => Advice::LogIn,
            // Another user's first token may have lapsed before its first request.
            401 if !self.has_worked && self.fruitless == 0 && self.since.elapsed() > SHORTEST_LIFE => Advice::LogIn,
            401 => Advice::TryNewer,
            _ if turns_away(reply) => self.hear_turned_away(operation, resends),
            _ => {
                self.streak = 0;
                if resends > 0 {
                    (self.fruitless, self.long_streak) = (0, FIRST_LONG_STREAK);
                }
                Advice::Accept
            }
        }
    }

    fn hear_turned_away(&mut self, operation: usize, resends: usize) -> Advice {
        let record = &mut self.records[operation];
        self.streak += 1;
        if resends > 0 {
            record.forbids_anyway = true;
            return Advice::Accept;
        }
        if record.has_succeeded && self.streak >= self.long_streak {
            self.long_streak *= 2;
            return Advice::LogIn;
        }
        let is_telling = !record.forbids_anyway && self.fruitless < MOST_FRUITLESS[usize::from(record.is_plain_read)];
        if record.has_succeeded && is_telling { Advice::LogIn } else { Advice::Accept }
    }

    /// A login is fruitless until a request that is sent again gets through.
    pub fn note_login(&mut self) {
        self.fruitless += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_has_never_worked_is_renewed_once_if_it_may_have_lapsed() {
        let record =
            Record { standing: Standing::Untried, is_plain_read: true, has_succeeded: false, forbids_anyway: false };
        let since = Instant::now().checked_sub(2 * SHORTEST_LIFE).unwrap();
        let mut standings =
            Standings { records: vec![record; 2], since, has_worked: false, fruitless: 0, streak: 0, long_streak: 1 };
        let mut refusal = Response::default();
        refusal.status = 401;
        assert!(standings.hear(0, &refusal, 0) == Advice::LogIn);
        standings.note_login();
        assert!(standings.hear(1, &refusal, 0) == Advice::TryNewer);
    }
}
