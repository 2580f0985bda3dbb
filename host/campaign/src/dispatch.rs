//! Hands requests to the runtime and takes their replies back, in batches when the API is quick enough to need it.
//! Waking another thread costs as much as building a request.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use restest_engine::Engine;
use restest_plugin_api::Interaction;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::message::{Landed, Message};

#[derive(Default)]
struct Queues {
    waiting: VecDeque<Box<Interaction>>,
    done: Vec<Landed>,
    /// The loop is woken once no more than this many are waiting.
    low_mark: usize,
    is_woken: bool,
    on_the_wire: usize,
    most_on_the_wire: Option<usize>,
}

impl Queues {
    fn take_next(&mut self) -> Option<Box<Interaction>> {
        let has_room = self.most_on_the_wire.is_none_or(|most| self.on_the_wire < most);
        let next = self.waiting.pop_front_if(|_| has_room)?;
        self.on_the_wire += 1;
        Some(next)
    }
}

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    has_work: Notify,
}

/// Its senders stop when it is dropped.
pub struct Dispatcher {
    shared: Arc<Shared>,
    _senders: JoinSet<()>,
}

impl Shared {
    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn keep_sending(self: Arc<Self>, engine: Arc<Engine>, post: Sender<Message>) {
        loop {
            let next = self.queues().take_next();
            let Some(mut interaction) = next else {
                self.has_work.notified().await;
                continue;
            };
            // Each sender that finds work wakes the next, so the loop needs to wake only one.
            self.has_work.notify_one();
            let shown = engine.send(&mut interaction).await;
            let landed = Landed::new(interaction.into(), shown);
            let mut queues = self.queues();
            queues.on_the_wire -= 1;
            queues.done.push(landed);
            if queues.waiting.len() <= queues.low_mark && !std::mem::replace(&mut queues.is_woken, true) {
                drop(queues);
                let _ = post.send(Message::Replied);
            }
        }
    }
}

impl Dispatcher {
    /// No more than `senders` requests are ever on the wire.
    pub fn new(engine: &Arc<Engine>, runtime: &tokio::runtime::Handle, senders: usize, post: &Sender<Message>) -> Self {
        let (shared, mut set) = (Arc::<Shared>::default(), JoinSet::new());
        for _ in 0..senders {
            set.spawn_on(shared.clone().keep_sending(engine.clone(), post.clone()), runtime);
        }
        Self { shared, _senders: set }
    }

    /// `ahead` is how many may be built before there is a sender free for them.
    pub fn send(&self, interaction: Box<Interaction>, ahead: usize) {
        let mut queues = self.shared.queues();
        queues.waiting.push_back(interaction);
        queues.low_mark = ahead.div_ceil(2);
        let was_empty = queues.waiting.len() == 1;
        drop(queues);
        if was_empty {
            self.shared.has_work.notify_one();
        }
    }

    /// Keeps requests waiting while `most` are on the wire.
    pub fn limit(&self, most: Option<usize>) {
        if std::mem::replace(&mut self.shared.queues().most_on_the_wire, most) != most {
            self.shared.has_work.notify_one();
        }
    }

    /// What has finished since the last call, in order.
    pub fn take_done(&self) -> Vec<Landed> {
        let mut queues = self.shared.queues();
        queues.is_woken = false;
        std::mem::take(&mut queues.done)
    }
}
