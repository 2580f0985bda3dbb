//! The findings that wait to be confirmed and shrunk, and their share of the run.

use restest_checks::again::check_of;
use restest_model::{Inquiry, Pass, Standing};
use restest_plugin_api::{Interaction, Purpose, Severity};

use crate::cost::Cost;

const MOST_AT_ONCE: usize = 3;
const MOST_AT_ONCE_IN_A_HURRY: usize = 8;
const SHARE: f64 = 0.2;
/// Warnings that are reported anyway get only this much, so that an untidy document doesn't cost reach.
const SHARE_FOR_WARNINGS: f64 = 0.04;
/// An earlier run's errors come first, but must leave room to look for new ones.
const SHARE_FOR_RECALLS: f64 = 0.5;
/// With more than this many waiting to be believed at all, making one smaller or stand alone can't come first.
const MANY_WAITING: usize = 20;

#[derive(Default)]
pub struct Inquiries {
    waiting: Vec<Inquiry>,
    running: Vec<String>,
    own: Cost,
    total: Cost,
}

/// How far the run has got.
#[derive(Clone, Copy, PartialEq)]
pub enum Hour {
    OpeningLap,
    Testing,
    /// Time is nearly up, and an error that isn't told from the others by then never will be.
    Late,
    /// Testing is over. Only findings of this severity or worse are still looked into.
    Settling(Severity),
}

/// The order in which they go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    ServerEnded,
    Recall,
    UnreportedError,
    Error,
    /// A bare crash at an operation that has others. Most are one of those again.
    Rival,
    SecondPass,
    UnreportedWarning,
    Warning,
}

fn rank(inquiry: &Inquiry) -> Rank {
    match (inquiry.pass, inquiry.severity, inquiry.holds) {
        _ if !inquiry.suspects.is_empty() => Rank::ServerEnded,
        (Pass::Second, ..) => Rank::SecondPass,
        (Pass::Recall, Severity::Error, _) => Rank::Recall,
        (Pass::Recall, Severity::Warning, _) => Rank::Warning,
        (Pass::Isolate, ..) if inquiry.has_rivals => Rank::Rival,
        (Pass::Isolate, ..) | (_, Severity::Error, 1..) => Rank::UnreportedError,
        (_, Severity::Error, 0) => Rank::Error,
        (_, Severity::Warning, 1..) => Rank::UnreportedWarning,
        (_, Severity::Warning, 0) => Rank::Warning,
    }
}

impl Inquiries {
    pub fn add(&mut self, mut inquiry: Inquiry) {
        // The latest example is the likeliest to still have its subject.
        match self.waiting.iter().position(|known| known.id == inquiry.id) {
            Some(known) => {
                if self.waiting[known].pass == Pass::Second {
                    inquiry.pass = Pass::Second;
                }
                if rank(&inquiry) == rank(&self.waiting[known]) {
                    self.waiting[known] = inquiry;
                } else {
                    self.waiting.remove(known);
                    self.enqueue(inquiry);
                }
            }
            None if self.running.contains(&inquiry.id) && rank(&inquiry) != Rank::ServerEnded => {}
            None => self.enqueue(inquiry),
        }
    }

    fn enqueue(&mut self, inquiry: Inquiry) {
        self.waiting.insert(self.waiting.partition_point(|known| rank(known) <= rank(&inquiry)), inquiry);
    }

    pub fn drop_waiting(&mut self, finding: &str) {
        self.waiting.retain(|inquiry| inquiry.id != finding);
    }

    pub fn hear(&mut self, interaction: &Interaction) {
        self.total.add(interaction);
        if matches!(interaction.purpose, Purpose::Confirm | Purpose::Shrink) {
            self.own.add(interaction);
        }
    }

    fn share(&self) -> f64 {
        self.own.share_of(self.total)
    }

    /// Whether none is under way, and none of this severity or worse waits.
    pub fn is_idle(&self, least: Severity) -> bool {
        self.running.is_empty() && self.waiting.iter().all(|inquiry| inquiry.severity > least)
    }

    fn may_start(&self, inquiry: &Inquiry, hour: Hour) -> bool {
        let has_room = |share: f64| self.running.len() < MOST_AT_ONCE && self.share() < share;
        let can_hurry = self.running.len() < MOST_AT_ONCE_IN_A_HURRY;
        match (rank(inquiry), hour) {
            (Rank::ServerEnded, _) => true,
            (_, Hour::Settling(_)) => can_hurry,
            // Other steps have gaps, which are filled from what the lap finds out.
            (Rank::Recall, Hour::OpeningLap) => inquiry.standing == Standing::Alone && has_room(SHARE_FOR_RECALLS),
            (_, Hour::OpeningLap) => false,
            (rank, Hour::Late) if rank <= Rank::Rival => can_hurry,
            (Rank::Recall, _) => has_room(SHARE_FOR_RECALLS),
            (Rank::Warning, _) => has_room(SHARE_FOR_WARNINGS),
            _ => has_room(SHARE),
        }
    }

    /// The next to start, if there is room for it.
    pub fn next(&mut self, hour: Hour) -> Option<Inquiry> {
        let position = match hour {
            Hour::Settling(least) => self.waiting.iter().position(|inquiry| inquiry.severity <= least)?,
            _ => 0,
        };
        if !self.may_start(self.waiting.get(position)?, hour) {
            return None;
        }
        let mut inquiry = self.waiting.remove(position);
        self.running.push(inquiry.id.clone());
        // Warnings that wait don't hold an error back from its whole inquiry.
        let is_ahead = |other: &&Inquiry| {
            !matches!(rank(other), Rank::SecondPass | Rank::Warning) && other.severity <= inquiry.severity
        };
        let waiting = self.waiting.iter().filter(is_ahead).count();
        let can_be_quick = inquiry.pass == Pass::Whole && inquiry.suspects.is_empty();
        if can_be_quick && waiting > MANY_WAITING && self.share() > SHARE / 2.0 {
            // A check makes its own things each time, so it has nothing to search for later.
            if inquiry.severity == Severity::Error && check_of(&inquiry).is_none() {
                self.enqueue(Inquiry { pass: Pass::Second, ..inquiry.clone() });
            }
            inquiry.pass = Pass::Quick;
            inquiry.shrinks = false;
        }
        Some(inquiry)
    }

    /// What the opening lap spent on recalls isn't held against the findings that come after.
    pub fn forget_costs(&mut self) {
        self.own = Cost::default();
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
        assert!(inquiries.next(Hour::OpeningLap).is_none());
        let started: Vec<String> = std::iter::from_fn(|| inquiries.next(Hour::Testing)).map(|one| one.id).collect();
        assert_eq!(started, ["doubted error", "error", "doubted warning"]);
        inquiries.add(Inquiry { suspects: vec![vec![]], ..inquiry("ending", Severity::Error, 0) });
        assert_eq!(inquiries.next(Hour::OpeningLap).unwrap().id, "ending");
    }

    #[test]
    fn with_many_waiting_each_error_gets_a_quick_pass_before_any_gets_its_second() {
        let mut inquiries = Inquiries { own: Cost { requests: 15.0, seconds: 0.0 }, ..Inquiries::default() };
        inquiries.total.requests = 100.0;
        (0..23).for_each(|number| inquiries.add(inquiry(&number.to_string(), Severity::Error, 0)));
        let mut passes = vec![];
        while let Some(started) = inquiries.next(Hour::Testing) {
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
            assert_eq!(inquiries.next(Hour::Testing).is_some(), may_start);
        }
    }
}
