//! The findings that wait to be confirmed and shrunk, and their share of the run.

use restest_model::{Inquiry, Pass};
use restest_plugin_api::{Interaction, Purpose, Severity};

const MOST_AT_ONCE: usize = 3;
const SHARE: f64 = 0.2;
/// Warnings that are reported anyway get only this much, so that an untidy document doesn't cost reach.
const SHARE_FOR_WARNINGS: f64 = 0.04;
/// With more than this many waiting to be believed at all, making one smaller or stand alone can't come first.
const MANY_WAITING: usize = 20;

/// Requests, and the seconds that their replies took.
#[derive(Default)]
struct Cost {
    requests: f64,
    seconds: f64,
}

#[derive(Default)]
pub struct Inquiries {
    waiting: Vec<Inquiry>,
    running: Vec<String>,
    own: Cost,
    total: Cost,
}

/// The order in which they go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    ServerEnded,
    UnreportedError,
    Error,
    UnreportedWarning,
    SecondPass,
    Warning,
}

fn rank(inquiry: &Inquiry) -> Rank {
    match (inquiry.severity, inquiry.holds) {
        _ if !inquiry.suspects.is_empty() => Rank::ServerEnded,
        _ if inquiry.pass == Pass::Second => Rank::SecondPass,
        (Severity::Error, 1..) => Rank::UnreportedError,
        (Severity::Error, 0) => Rank::Error,
        (Severity::Warning, 1..) => Rank::UnreportedWarning,
        (Severity::Warning, 0) => Rank::Warning,
    }
}

impl Inquiries {
    pub fn add(&mut self, inquiry: Inquiry) {
        // The latest example is the likeliest to still have its subject.
        match self.waiting.iter().position(|known| known.id == inquiry.id) {
            Some(known) => self.waiting[known] = Inquiry { pass: self.waiting[known].pass, ..inquiry },
            None if self.running.contains(&inquiry.id) && rank(&inquiry) != Rank::ServerEnded => {}
            None => self.waiting.insert(self.waiting.partition_point(|known| rank(known) <= rank(&inquiry)), inquiry),
        }
    }

    pub fn hear(&mut self, interaction: &Interaction) {
        // One hang must not use up the share for the rest of the run.
        let seconds = (interaction.done_at - interaction.sent_at).min(1.0);
        let is_own = matches!(interaction.purpose, Purpose::Confirm | Purpose::Shrink);
        for cost in [&mut self.total].into_iter().chain(is_own.then_some(&mut self.own)) {
            cost.requests += 1.0;
            cost.seconds += seconds;
        }
    }

    /// Their share so far, of the requests or of the time, whichever is more. Setting up is mostly slow creations.
    fn share(&self) -> f64 {
        (self.own.requests / self.total.requests.max(1.0)).max(self.own.seconds / self.total.seconds.max(1.0))
    }

    /// The next to start, if there is room for it. In the opening lap, only the end of the server can't wait.
    pub fn next(&mut self, is_in_lap: bool) -> Option<Inquiry> {
        let has_room = |share: f64| !is_in_lap && self.running.len() < MOST_AT_ONCE && self.share() < share;
        let may_start = match rank(self.waiting.first()?) {
            Rank::ServerEnded => true,
            Rank::Warning => has_room(SHARE_FOR_WARNINGS),
            _ => has_room(SHARE),
        };
        if !may_start {
            return None;
        }
        let mut inquiry = self.waiting.remove(0);
        self.running.push(inquiry.id.clone());
        let waiting = self.waiting.iter().filter(|other| rank(other) < Rank::SecondPass).count();
        if waiting > MANY_WAITING && self.share() > SHARE / 2.0 && rank(&inquiry) != Rank::ServerEnded {
            if inquiry.severity == Severity::Error {
                let at = self.waiting.partition_point(|known| rank(known) <= Rank::SecondPass);
                self.waiting.insert(at, Inquiry { pass: Pass::Second, ..inquiry.clone() });
            }
            inquiry.pass = Pass::Quick;
            inquiry.shrinks = false;
        }
        Some(inquiry)
    }

    pub fn close(&mut self, finding: &str) {
        self.running.retain(|running| running != finding);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inquiry(id: &str, severity: Severity, holds: u32) -> Inquiry {
        Inquiry { id: id.into(), severity, holds, ..Inquiry::default() }
    }

    #[test]
    fn what_would_go_unreported_comes_first_and_no_more_than_three_run() {
        let mut inquiries = Inquiries::default();
        inquiries.add(inquiry("warning", Severity::Warning, 0));
        inquiries.add(inquiry("error", Severity::Error, 0));
        inquiries.add(inquiry("doubted warning", Severity::Warning, 2));
        inquiries.add(inquiry("doubted error", Severity::Error, 1));
        assert!(inquiries.next(true).is_none());
        let started: Vec<String> = std::iter::from_fn(|| inquiries.next(false)).map(|one| one.id).collect();
        assert_eq!(started, ["doubted error", "error", "doubted warning"]);
        inquiries.add(Inquiry { suspects: vec![vec![]], ..inquiry("ending", Severity::Error, 0) });
        assert_eq!(inquiries.next(true).unwrap().id, "ending");
    }

    #[test]
    fn with_many_waiting_each_error_gets_a_quick_pass_before_any_gets_its_second() {
        let mut inquiries = Inquiries { own: Cost { requests: 15.0, seconds: 0.0 }, ..Inquiries::default() };
        inquiries.total.requests = 100.0;
        (0..23).for_each(|number| inquiries.add(inquiry(&number.to_string(), Severity::Error, 0)));
        let mut passes = vec![];
        while let Some(started) = inquiries.next(false) {
            inquiries.close(&started.id);
            passes.push(started.pass);
        }
        assert_eq!(passes, [&[Pass::Quick; 2][..], &[Pass::Whole; 21], &[Pass::Second; 2]].concat());
    }

    #[test]
    fn slow_trials_use_up_the_share_sooner() {
        for (seconds, may_start) in [(0.1, true), (0.9, false)] {
            let mut inquiries = Inquiries::default();
            for purpose in [Purpose::Test; 9].into_iter().chain([Purpose::Confirm]) {
                let mut interaction = Interaction::default();
                interaction.purpose = purpose;
                interaction.done_at = if purpose == Purpose::Test { 0.1 } else { seconds };
                inquiries.hear(&interaction);
            }
            inquiries.add(inquiry("error", Severity::Error, 0));
            assert_eq!(inquiries.next(false).is_some(), may_start);
        }
    }
}
