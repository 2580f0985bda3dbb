//! The thread that judges, and tells the listeners that write.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender};

use restest_judge::{Judge, Outcome, weight};
use restest_plugin_api::{Event, Interaction, Listener};

use crate::message::{Message, Work};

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

pub struct Judging<'a, 'l> {
    pub judge: &'a mut Judge,
    pub listeners: &'a mut [&'l mut (dyn Listener + Send)],
    pub backlog: &'a Backlog,
    pub answers: Sender<Message>,
}

impl Judging<'_, '_> {
    pub fn work_through(&mut self, batches: Receiver<Vec<Work>>) {
        for batch in batches {
            let mut interactions = vec![];
            for work in batch {
                match work {
                    Work::Event(event) => {
                        self.tell(&event);
                        if let Event::Interaction(interaction) = event {
                            interactions.push(interaction);
                        }
                    }
                    Work::Ruling(ruling, steps) => {
                        self.judge_all(std::mem::take(&mut interactions));
                        let outcome = self.judge.rule(&ruling, &steps);
                        self.pass_on(outcome, None);
                    }
                }
            }
            self.judge_all(interactions);
        }
    }

    fn tell(&mut self, event: &Event) {
        for listener in self.listeners.iter_mut() {
            listener.hear(event);
        }
    }

    fn judge_all(&mut self, interactions: Vec<Arc<Interaction>>) {
        for (outcome, interaction) in self.judge.judge(&interactions).into_iter().zip(interactions) {
            self.pass_on(outcome, interaction.trial.is_some().then_some(interaction.id));
            self.backlog.count.fetch_sub(1, Ordering::Relaxed);
            self.backlog.bytes.fetch_sub(weight(&interaction), Ordering::Relaxed);
        }
    }

    fn pass_on(&mut self, outcome: Outcome, trial: Option<u64>) {
        for event in &outcome.news {
            self.tell(event);
        }
        let mut messages = Vec::from_iter(outcome.fatal.map(Message::Fatal));
        messages.extend((!outcome.news.is_empty()).then_some(Message::News));
        messages.extend(outcome.settled.into_iter().map(Message::Settled));
        messages.extend(outcome.inquiries.into_iter().map(|inquiry| Message::Suspected(inquiry.into())));
        messages.extend(trial.map(|id| Message::Judged(id, outcome.findings)));
        for message in messages {
            // The loop may have ended, and then nobody needs these.
            self.answers.send(message).ok();
        }
    }
}
