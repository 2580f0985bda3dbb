//! The requests in flight, and whether another may go now.

use std::collections::VecDeque;

use restest_engine::{Throttle, retry_after};
use restest_plugin_api::Interaction;

/// A request this old is no longer taken as load on the API, and keeps its operation from getting more.
const STALLED_SECONDS: f64 = 2.0;
/// The pause after a 429 that names none.
const USUAL_PAUSE_SECONDS: f64 = 1.0;

/// An API that answers this many within a window is kept waiting by anything but requests built ahead.
const QUICK: (usize, f64) = (400, 0.05);
const AHEAD_PER_SLOT: usize = 8;

struct Flight {
    id: u64,
    operation: usize,
    since: f64,
}

pub struct Flights {
    /// The oldest first.
    flying: VecDeque<Flight>,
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
    /// When the current window began, and the replies in it.
    window: (f64, usize),
    is_quick: bool,
    /// The API has said 429 or 503, so it must never get requests that were built before it said so.
    has_pushed_back: bool,
    /// It has asked for a pause, which even one request built ahead would break.
    has_asked_to_wait: bool,
}

impl Flights {
    pub fn new(operations: usize, most: usize, interval: f64) -> Self {
        let (throttle, paused_until, slow) =
            (Throttle::new(most, operations), vec![0.0; operations], vec![false; operations]);
        Self {
            flying: VecDeque::new(),
            latest_id: 0,
            most,
            throttle,
            interval,
            next_at: 0.0,
            paused_until,
            last_told: None,
            slow,
            window: (0.0, 0),
            is_quick: false,
            has_pushed_back: false,
            has_asked_to_wait: false,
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
        now >= self.next_at && self.flying.len() < self.slots(now) + self.ahead(now)
    }

    /// How many requests may be on the wire. Stragglers don't count against the throttle.
    fn slots(&self, now: f64) -> usize {
        let stragglers =
            self.flying.partition_point(|flight| self.is_overtaken(flight) || flight.since < now - STALLED_SECONDS);
        self.most.min(self.throttle.limit(now) + stragglers)
    }

    /// While the throttle allows one request at a time, the next is built meanwhile and must wait for these slots.
    pub fn single_file(&self, now: f64) -> Option<usize> {
        let may_build_ahead = self.most > 1 && self.interval == 0.0 && !self.has_asked_to_wait;
        (may_build_ahead && self.throttle.limit(now) == 1).then(|| self.slots(now))
    }

    /// Whether a few requests that are meant to meet may go at once, whatever the throttle says.
    pub fn may_burst(&self, now: f64) -> bool {
        self.interval == 0.0 && self.throttle.limit(now) > 1
    }

    /// How many requests may wait for a free slot.
    pub fn ahead(&self, now: f64) -> usize {
        self.batch() + usize::from(self.single_file(now).is_some())
    }

    fn batch(&self) -> usize {
        if self.is_quick { AHEAD_PER_SLOT * self.most } else { 0 }
    }

    /// Whether so many later requests have gone that this one is slow by the API's own standard.
    fn is_overtaken(&self, flight: &Flight) -> bool {
        self.latest_id - flight.id > 4 * (self.most + self.batch()) as u64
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
        self.flying.push_back(Flight { id, operation, since: now });
        (self.latest_id, self.next_at) = (id, now + self.interval);
    }

    fn note_pace(&mut self, interaction: &Interaction) {
        let (now, (began, replies)) = (interaction.done_at, self.window);
        self.has_pushed_back |= matches!(interaction.status(), Some(429 | 503));
        self.window.1 += usize::from(interaction.response.is_some());
        if now > began + QUICK.1 {
            let is_wide_open = self.most > 1 && self.interval == 0.0 && self.throttle.limit(now) == self.most;
            (self.is_quick, self.window) =
                (is_wide_open && replies >= QUICK.0 && now < began + 2.0 * QUICK.1, (now, 0));
        }
        self.is_quick &= !self.has_pushed_back;
    }

    /// Returns the operation's position.
    pub fn land(&mut self, interaction: &Interaction) -> Option<usize> {
        let operation =
            self.flying.remove(self.flying.iter().position(|flight| flight.id == interaction.id)?)?.operation;
        let (now, seconds) = (interaction.done_at, interaction.done_at - interaction.sent_at);
        self.slow[operation] = seconds > STALLED_SECONDS;
        self.note_pace(interaction);
        let Some(response) = &interaction.response else { return Some(operation) };
        self.throttle.observe(operation, response.status, interaction.sent_at, now);
        let pause = retry_after(response);
        self.has_asked_to_wait |= pause.is_some() || response.status == 429;
        match pause {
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
