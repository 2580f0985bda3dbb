//! A few long JSON replies are read whole, so that a big list is checked and its ids are used, in bounded memory.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

const FOR_EACH_OPERATION: usize = 2;
const FOR_THE_RUN: usize = 8;
/// How many times longer than the usual limit one may be.
pub(crate) const LONGER: usize = 16;

#[derive(Default)]
pub(crate) struct LongReplies(Mutex<HashMap<usize, usize>>);

impl LongReplies {
    /// Whether this reply may be one of them.
    pub fn admit(&self, operation: usize) -> bool {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = counts.values().sum::<usize>() < FOR_THE_RUN;
        let count = counts.entry(operation).or_default();
        let is_admitted = has_room && *count < FOR_EACH_OPERATION;
        *count += usize::from(is_admitted);
        is_admitted
    }
}
