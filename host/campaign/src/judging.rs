//! The thread that judges, and tells the listeners that write.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender};

use restest_judge::{Judge, weight};
use restest_plugin_api::{Event, Interaction, Listener};

use crate::run::Message;

const MOST_WAITING: usize = 1024;
const MOST_WAITING_BYTES: usize = 24 << 20;

/// What has finished and is yet to be judged. While it is full, no new request goes.
#[derive(Default)]
pub struct Backlog {
    count: AtomicUsize,
    bytes: AtomicUsize,
}

impl Backlog {
    pub fn add(&self, interaction: &Interaction) {
        self.count.fetch_add(1, Ordering::Relaxed);
        self.bytes.fetch_add(weight(interaction), Ordering::Relaxed);
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// `most` lets the loop keep the queue to what a slow oracle can finish after the budget.
    pub fn is_full(&self, most: usize) -> bool {
        self.count() >= most.min(MOST_WAITING) || self.bytes.load(Ordering::Relaxed) >= MOST_WAITING_BYTES
    }
}

pub fn judge_all(
    judge: &mut Judge,
    listeners: &mut [&mut (dyn Listener + Send)],
    events: Receiver<Vec<Event>>,
    backlog: &Backlog,
    answers: Sender<Message>,
) {
    let mut tell = |event: &Event| listeners.iter_mut().for_each(|listener| listener.hear(event));
    for batch in events {
        let mut interactions: Vec<Arc<Interaction>> = vec![];
        for event in &batch {
            tell(event);
            if let Event::Interaction(interaction) = event {
                interactions.push(interaction.clone());
            }
        }
        for (outcome, interaction) in judge.judge(&interactions).into_iter().zip(interactions) {
            backlog.count.fetch_sub(1, Ordering::Relaxed);
            backlog.bytes.fetch_sub(weight(&interaction), Ordering::Relaxed);
            outcome.news.iter().for_each(&mut tell);
            // The loop may have ended, and then nobody needs these.
            outcome.suspicions.into_iter().for_each(|suspicion| _ = answers.send(Message::Suspected(suspicion)));
            if interaction.trial.is_some() {
                let _ = answers.send(Message::Judged(interaction, outcome.findings));
            }
        }
    }
}
