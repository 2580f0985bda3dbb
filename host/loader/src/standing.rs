//! How a plugin is doing: its restarts, and the end of its log.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MOST_RESTARTS: u32 = 3;
const LOG_BYTES: usize = 4096;
const LOG_LINES: usize = 8;

/// The most that one answer may hold.
pub(crate) const MOST_ANSWER_BYTES: usize = 8 << 20;

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The plugin answered with an error.
    Refused(String),
    /// It trapped, looped, exited, hung or answered nonsense.
    Broken(String),
}

impl Failure {
    pub fn reason(self) -> String {
        let (Self::Refused(reason) | Self::Broken(reason)) = self;
        reason
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ok,
    Restarted,
    Disabled,
}

#[derive(Default)]
struct Record {
    breakdowns: u32,
    last_breakdown: String,
    log: Vec<u8>,
}

#[derive(Clone, Default)]
pub(crate) struct Standing(Arc<Mutex<Record>>);

/// A panic elsewhere already ends the run; it must not also take the report.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Standing {
    pub fn log(&self, bytes: &[u8]) {
        let log = &mut lock(&self.0).log;
        log.extend(&bytes[bytes.len().saturating_sub(LOG_BYTES)..]);
        log.drain(..log.len().saturating_sub(LOG_BYTES));
    }

    pub fn log_line(&self, line: &[u8]) {
        self.log(line);
        self.log(b"\n");
    }

    pub fn broke(&self, reason: &str) {
        let mut record = lock(&self.0);
        (record.breakdowns, record.last_breakdown) = (record.breakdowns + 1, reason.into());
    }

    pub fn state(&self) -> State {
        match lock(&self.0).breakdowns {
            0 => State::Ok,
            1..=MOST_RESTARTS => State::Restarted,
            _ => State::Disabled,
        }
    }

    /// The error for any call once the plugin is disabled.
    pub fn check(&self) -> Result<(), Failure> {
        if self.state() == State::Disabled { Err(Failure::Broken("the plugin is disabled".into())) } else { Ok(()) }
    }

    /// `reason`, followed by the last lines of the log.
    pub fn with_log(&self, reason: &str) -> String {
        let log = String::from_utf8_lossy(&lock(&self.0).log).into_owned();
        let mut lines: Vec<String> = log
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(LOG_LINES)
            .map(|line| line.chars().take(200).collect())
            .collect();
        lines.dedup();
        lines.push(reason.into());
        lines.reverse();
        lines.join("\n")
    }

    pub fn trouble(&self) -> Option<String> {
        let reason = lock(&self.0).last_breakdown.clone();
        (!reason.is_empty()).then(|| self.with_log(&reason))
    }
}

/// Reads an answer. One that isn't what the protocol says counts as a breakdown.
pub(crate) fn decode<T: serde::de::DeserializeOwned>(method: &str, answer: &str) -> Result<T, Failure> {
    if answer.len() > MOST_ANSWER_BYTES {
        return Err(Failure::Broken(format!("its answer to `{method}` is over the limit of 8 MiB")));
    }
    serde_json::from_str(answer).map_err(|error| {
        Failure::Broken(format!("its answer to `{method}` is not what the protocol asks for: {error}"))
    })
}
