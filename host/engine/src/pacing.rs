//! How many requests to keep in flight, and how long the API has asked to be left alone.

use std::time::SystemTime;

use restest_plugin_api::Response;

const FEWEST: f64 = 2.0;
/// Slower than its best by less than this, a reply hasn't queued in any way that matters.
const NOTICEABLE_SECONDS: f64 = 0.02;
const SLOWDOWN: f64 = 3.0;
const FIRST_RESPITE_SECONDS: f64 = 20.0;

/// Grows the number in flight while replies keep their pace, and shrinks it when they queue.
pub struct Throttle {
    most: f64,
    limit: f64,
    /// Each operation's quickest recent acceptance, and refusal.
    best: Vec<[f64; 2]>,
    /// After a 503 that load may have caused, one request goes at a time: from when, and until when.
    respite: (f64, f64),
    /// The operations that answer 503 even then, so that it says nothing about load.
    always_unavailable: Vec<bool>,
}

impl Throttle {
    pub fn new(most: usize, operations: usize) -> Self {
        Self {
            respite: (0.0, 0.0),
            always_unavailable: vec![false; operations],
            most: most as f64,
            limit: (most as f64).min(4.0),
            best: vec![[f64::INFINITY; 2]; operations],
        }
    }

    pub fn limit(&self, now: f64) -> usize {
        if now < self.respite.1 { 1 } else { self.limit as usize }
    }

    fn unavailable(&mut self, operation: usize, sent_at: f64, now: f64) {
        let (from, until) = self.respite;
        if sent_at > from && sent_at < until {
            self.always_unavailable[operation] = true;
        } else if now > until && !self.always_unavailable[operation] {
            self.respite = (now, now + FIRST_RESPITE_SECONDS.max(4.0 * (until - from)));
        }
    }

    pub fn observe(&mut self, operation: usize, status: u16, sent_at: f64, now: f64) {
        if status == 503 {
            self.unavailable(operation, sent_at, now);
        }
        let seconds = now - sent_at;
        let best = &mut self.best[operation][usize::from(status >= 300)];
        if best.is_infinite() {
            *best = seconds;
            return;
        }
        let has_queued = status == 429 || (seconds > *best * SLOWDOWN && seconds > *best + NOTICEABLE_SECONDS);
        // It drifts upward, since an API rightly slows as its data grows.
        *best = (*best * 1.002).min(seconds);
        self.limit = (self.limit + if has_queued { -2.0 } else { 1.0 } / self.limit).max(FEWEST).min(self.most);
    }
}

/// The seconds that a 429 or 503 asks for, in either spelling of `Retry-After`.
pub fn retry_after(response: &Response) -> Option<f64> {
    let value = response.header("retry-after").filter(|_| matches!(response.status, 429 | 503))?.trim();
    let until = || {
        Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    };
    let asked = value.parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0).or_else(until)?;
    // Both spellings round down to whole seconds, so nothing means less than one.
    Some(if asked > 0.0 { asked } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_grows_while_replies_keep_pace_and_eases_off_when_they_slow() {
        let mut throttle = Throttle::new(16, 1);
        (0..200).for_each(|_| throttle.observe(0, 200, 0.0, 0.01));
        assert_eq!(throttle.limit(0.0), 16);
        (0..100).for_each(|_| throttle.observe(0, 200, 0.0, 0.5));
        assert_eq!(throttle.limit(0.0), 2);
    }

    #[test]
    fn a_503_brings_a_respite_unless_the_operation_gives_one_when_alone() {
        let mut throttle = Throttle::new(16, 2);
        throttle.observe(0, 503, 1.0, 1.1);
        assert_eq!((throttle.limit(2.0), throttle.limit(30.0)), (1, 4));
        throttle.observe(0, 503, 2.0, 2.1);
        throttle.observe(0, 503, 30.0, 30.1);
        assert_eq!(throttle.limit(31.0), 4);
        throttle.observe(1, 503, 31.0, 31.1);
        assert_eq!(throttle.limit(100.0), 1);
    }
}
