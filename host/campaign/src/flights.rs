//! The requests in flight, and whether another may go now.

use restest_engine::{Throttle, retry_after};
use restest_plugin_api::Interaction;

/// A request this old is no longer taken as load on the API, and keeps its operation from getting more.
const STALLED_SECONDS: f64 = 2.0;
/// The pause after a 429 that names none.
const USUAL_PAUSE_SECONDS: f64 = 1.0;

struct Flight {
    id: u64,
    operation: usize,
    since: f64,
}

pub struct Flights {
    /// The oldest first.
    flying: Vec<Flight>,
    latest_id: u64,
    most: usize,
    throttle: Throttle,
    /// Seconds between requests, when the user set a rate.
    interval: f64,
    next_at: f64,
    paused_until: Vec<f64>,
    /// The operation that was last told to wait, and until when.
    last_told: Option<(usize, f64)>,
    slow: Vec<bool>,
}

impl Flights {
    pub fn new(operations: usize, most: usize, interval: f64) -> Self {
        let (throttle, paused_until, slow) =
            (Throttle::new(most, operations), vec![0.0; operations], vec![false; operations]);
        Self {
            flying: vec![],
            latest_id: 0,
            most,
            throttle,
            interval,
            next_at: 0.0,
            paused_until,
            last_told: None,
            slow,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.flying.is_empty()
    }

    pub fn count(&self) -> usize {
        self.flying.len()
    }

    /// How many are in flight and not stalled.
    pub fn recent(&self, now: f64) -> usize {
        self.flying.len() - self.flying.partition_point(|flight| flight.since < now - STALLED_SECONDS)
    }

    /// When pacing next allows a request.
    pub fn next_at(&self) -> f64 {
        self.next_at
    }

    pub fn has_room(&self, now: f64) -> bool {
        let overtaken =
            self.flying.partition_point(|flight| self.is_overtaken(flight) || flight.since < now - STALLED_SECONDS);
        now >= self.next_at && self.flying.len() < self.most && self.flying.len() - overtaken < self.throttle.limit(now)
    }

    /// Whether so many later requests have gone that this one is slow by the API's own standard.
    fn is_overtaken(&self, flight: &Flight) -> bool {
        self.latest_id - flight.id > 4 * self.most as u64
    }

    pub fn is_paused(&self, operation: usize, now: f64) -> bool {
        self.paused_until[operation] > now
    }

    /// So that one slow operation can't take every slot. `eagerly` doesn't wait for a stall to say so.
    pub fn holds_back(&self, operation: usize, now: f64, eagerly: bool) -> bool {
        let lags = |flight: &Flight| flight.since < now - STALLED_SECONDS || (eagerly && self.is_overtaken(flight));
        let slow_ones = || self.flying.iter().filter(|flight| self.slow[flight.operation]).count();
        self.is_paused(operation, now)
            || self.flying.iter().take_while(|flight| lags(flight)).any(|flight| flight.operation == operation)
            || (self.slow[operation] && slow_ones() >= self.most.div_ceil(2))
    }

    pub fn hold_all_until(&mut self, time: f64) {
        self.next_at = self.next_at.max(time);
    }

    pub fn depart(&mut self, id: u64, operation: usize, now: f64) {
        self.flying.push(Flight { id, operation, since: now });
        (self.latest_id, self.next_at) = (id, now + self.interval);
    }

    /// Returns the operation's position.
    pub fn land(&mut self, interaction: &Interaction) -> Option<usize> {
        let operation =
            self.flying.remove(self.flying.iter().position(|flight| flight.id == interaction.id)?).operation;
        let (now, seconds) = (interaction.done_at, interaction.done_at - interaction.sent_at);
        self.slow[operation] = seconds > STALLED_SECONDS;
        let Some(response) = &interaction.response else { return Some(operation) };
        self.throttle.observe(operation, response.status, interaction.sent_at, now);
        match retry_after(response) {
            Some(pause) => {
                self.paused_until[operation] = now + pause;
                // One operation may have a limit of its own. Two that are told to wait means the whole API has.
                if self.last_told.is_some_and(|(other, until)| other != operation && until > now) {
                    self.hold_all_until(now + pause);
                }
                self.last_told = Some((operation, now + pause));
            }
            None if response.status == 429 => self.paused_until[operation] = now + USUAL_PAUSE_SECONDS,
            None => {}
        }
        Some(operation)
    }
}
