//! What passes between the loop and the other threads.

use std::sync::Arc;

use restest_model::{Inquiry, Ruling};
use restest_plugin_api::{Event, Interaction};

/// To the loop.
pub enum Message {
    /// The dispatcher has replies.
    Replied,
    /// The id of a trial, and those of the findings that it showed.
    Judged(u64, Vec<String>),
    Suspected(Box<Inquiry>),
    /// The id of a finding whose inquiry is no longer needed.
    Settled(String),
    /// A fault has been reported for the first time.
    News,
    /// An operation has been shown to end the server.
    Fatal(Arc<str>),
}

/// To the judging thread, in the order that it happened.
pub enum Work {
    Event(Event),
    /// With the steps of its attempt.
    Ruling(Ruling, Vec<Arc<Interaction>>),
}

/// A request that has finished.
#[derive(Clone)]
pub struct Landed {
    /// For building later requests. It may hold tokens that the API issued.
    pub whole: Arc<Interaction>,
    /// For everything else.
    pub shown: Arc<Interaction>,
}

impl Landed {
    pub fn new(whole: Arc<Interaction>, shown: Option<Interaction>) -> Self {
        Self { shown: shown.map_or_else(|| whole.clone(), Arc::new), whole }
    }
}
