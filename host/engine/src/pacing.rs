//! How many requests to keep in flight, and how long the API has asked to be left alone.

use std::time::SystemTime;

use restest_plugin_api::Response;

const FEWEST: f64 = 2.0;
/// Slower than its best by less than this, a reply hasn't queued in any way that matters.
const NOTICEABLE_SECONDS: f64 = 0.02;
const SLOWDOWN: f64 = 3.0;

/// Grows the number in flight while replies keep their pace, and shrinks it when they queue.
pub struct Throttle {
    most: f64,
    limit: f64,
    /// Each operation's quickest recent acceptance, and refusal.
    best: Vec<[f64; 2]>,
}

impl Throttle {
    pub fn new(most: usize, operations: usize) -> Self {
        Self { most: most as f64, limit: (most as f64).min(4.0), best: vec![[f64::INFINITY; 2]; operations] }
    }

    pub fn limit(&self) -> usize {
        self.limit as usize
    }

    pub fn observe(&mut self, operation: usize, status: u16, seconds: f64) {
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
    value.parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0).or_else(until)
}
