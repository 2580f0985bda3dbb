//! The findings that wait to be confirmed and shrunk, and their share of the run.

use restest_generate::Inquiry;
use restest_judge::Suspicion;
use restest_plugin_api::Severity;

const MOST_AT_ONCE: usize = 3;
const SHARE: f64 = 0.2;
/// Warnings that are reported anyway get only this much, so that an untidy document doesn't cost reach.
const SHARE_FOR_WARNINGS: f64 = 0.04;

#[derive(Default)]
pub struct Inquiries {
    waiting: Vec<Suspicion>,
    running: Vec<String>,
    pub requests: u64,
}

/// Lower goes first: what would otherwise go unreported, then errors.
fn rank(suspicion: &Suspicion) -> u8 {
    match (suspicion.severity, suspicion.holds) {
        (Severity::Error, 1..) => 0,
        (Severity::Error, 0) => 1,
        (Severity::Warning, 1..) => 2,
        (Severity::Warning, 0) => 3,
    }
}

impl Inquiries {
    pub fn add(&mut self, suspicion: Suspicion) {
        // The latest example is the likeliest to still have its subject.
        match self.waiting.iter().position(|known| known.id == suspicion.id) {
            Some(known) => self.waiting[known] = suspicion,
            None if self.running.contains(&suspicion.id) => {}
            None => {
                self.waiting.insert(self.waiting.partition_point(|known| rank(known) <= rank(&suspicion)), suspicion)
            }
        }
    }

    /// The next to start, if there is room for it among the `total` requests so far.
    pub fn next(&mut self, total: u64) -> Option<Inquiry> {
        let share = if rank(self.waiting.first()?) == 3 { SHARE_FOR_WARNINGS } else { SHARE };
        if self.running.len() >= MOST_AT_ONCE || self.requests as f64 >= share * total as f64 {
            return None;
        }
        let Suspicion { id, steps, holds, shrinks, .. } = self.waiting.remove(0);
        self.running.push(id.clone());
        // While others wait to be believed at all, making this one smaller can't come first.
        let is_pressed = self.waiting.iter().filter(|other| other.holds > 0).count() > 20
            && self.requests as f64 > SHARE / 2.0 * total as f64;
        Some(Inquiry { finding: id, steps, holds: holds.max(1), shrink: shrinks && !(is_pressed && holds > 0) })
    }

    pub fn close(&mut self, finding: &str) {
        self.running.retain(|running| running != finding);
    }
}
