//! A plugin as a source. Values come in batches and wait in an index, so building a request never waits for a program.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use restest_plugin_api::protocol::{Suggest, Suggestions};
use restest_plugin_api::{Question, Random, Suggestion, Value, ValueProvider};

use crate::Plugin;
use crate::plugin::Link;
use crate::standing::lock;

const BATCH: usize = 32;
/// What a plugin that listens has to say goes stale, so it is asked for less at a time.
const BATCH_WHEN_LISTENING: usize = 4;
const MOST_KEPT: usize = 256;
const MOST_KEPT_BYTES: usize = 1 << 20;
const MOST_PLACES: usize = 20_000;
const MOST_IN_FLIGHT: usize = 16;
const MOST_QUEUED: usize = 2_000;
/// How many questions pass before a place that got nothing is asked again in line, and how long for a program.
const AFTER_SILENCE: (u32, Duration) = (5_000, Duration::from_secs(30));
const AFTER_SILENCE_WHEN_LISTENING: (u32, Duration) = (16, Duration::from_secs(1));
const BETWEEN_REFILLS: Duration = Duration::from_millis(500);

#[derive(Clone)]
enum Item {
    Value(Value),
    Row(BTreeMap<String, Value>),
}

#[derive(Default)]
struct Shelf {
    fresh: VecDeque<Item>,
    /// A program's values, to go on with until fresh ones come.
    used: Vec<Item>,
    once: bool,
    is_asked: bool,
    questions_to_skip: u32,
    ask_after: Option<Instant>,
}

#[derive(Default)]
struct Index {
    shelves: HashMap<u64, Shelf>,
    queue: VecDeque<(u64, String)>,
    workers: usize,
}

#[derive(Clone)]
pub struct Source {
    plugin: Arc<Plugin>,
    index: Arc<Mutex<Index>>,
}

impl Plugin {
    pub fn source(self: &Arc<Self>) -> Source {
        Source { plugin: self.clone(), index: Arc::default() }
    }
}

/// Each alternative of a place has a schema of its own, which the host keeps at one address.
fn key(question: &Question<'_>) -> u64 {
    let schema = std::ptr::from_ref(question.schema).cast::<()>();
    foldhash::quality::FixedState::default().hash_one((question.operation, question.place, schema))
}

impl Source {
    /// Asks a program ahead of need.
    pub fn foresee(&self, question: &Question<'_>, random: &mut dyn Random) {
        if matches!(self.plugin.link, Link::Program(_)) && self.plugin.cares_about(question.operation) {
            self.order(&mut lock(&self.index), question, random, false);
        }
    }

    fn params(&self, question: &Question<'_>, random: &mut dyn Random) -> String {
        let mut params = Suggest::default();
        (params.question, params.random) = (question.into(), random.next_u64() >> 11);
        let mut description = params.question.description.take().into();
        (self.plugin.host.hide)(&mut description);
        (self.plugin.host.hide)(&mut params.question.schema);
        params.question.description = description.as_str().map(Into::into);
        params.count = if self.plugin.listens() { BATCH_WHEN_LISTENING } else { BATCH };
        serde_json::to_string(&params).unwrap_or_default()
    }

    fn stock(&self, shelf: &mut Shelf, answer: Suggestions) {
        let rows = answer.rows.into_iter().flatten().map(Item::Row);
        let mut bytes = 0;
        let fits = |item: &Item| {
            bytes += match item {
                Item::Value(value) => size(value),
                Item::Row(row) => row.values().map(size).sum(),
            };
            bytes <= MOST_KEPT_BYTES
        };
        let items: Vec<Item> =
            rows.chain(answer.values.into_iter().map(Item::Value)).take(MOST_KEPT).take_while(fits).collect();
        let (questions, pause) = if self.plugin.listens() { AFTER_SILENCE_WHEN_LISTENING } else { AFTER_SILENCE };
        (shelf.is_asked, shelf.once) = (false, answer.once == Some(true));
        shelf.questions_to_skip = if items.is_empty() { questions } else { 0 };
        shelf.ask_after = (items.is_empty() || !shelf.once)
            .then(|| Instant::now() + if items.is_empty() { pause } else { BETWEEN_REFILLS });
        if !items.is_empty() {
            shelf.used = if shelf.once || matches!(self.plugin.link, Link::Inline(_)) { vec![] } else { items.clone() };
            shelf.fresh.truncate(BATCH);
            shelf.fresh.extend(items);
        }
    }

    /// Queues a call to a program. What is needed now goes before what was only foreseen.
    fn order(&self, index: &mut Index, question: &Question<'_>, random: &mut dyn Random, is_needed: bool) {
        let key = key(question);
        let shelf = index.shelves.entry(key).or_default();
        if shelf.is_asked
            || index.queue.len() >= MOST_QUEUED
            || shelf.ask_after.is_some_and(|time| Instant::now() < time)
        {
            return;
        }
        shelf.is_asked = true;
        // A refill can wait: its place has something to go on with.
        match is_needed && shelf.used.is_empty() && (shelf.once || question.required) {
            true => index.queue.push_front((key, self.params(question, random))),
            false => index.queue.push_back((key, self.params(question, random))),
        }
        self.plugin.unanswered.fetch_add(1, Ordering::Relaxed);
        if index.workers < MOST_IN_FLIGHT {
            index.workers += 1;
            self.plugin.host.runtime.spawn(self.clone().work());
        }
    }

    async fn work(self) {
        loop {
            let (key, params) = {
                let mut index = lock(&self.index);
                let Some(next) = index.queue.pop_front() else { return index.workers -= 1 };
                next
            };
            let answer = self.plugin.clone().call_program("suggest", params).await.unwrap_or_default();
            self.stock(lock(&self.index).shelves.entry(key).or_default(), answer);
            self.plugin.unanswered.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => 32 + text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.iter().map(|(name, member)| name.len() + size(member)).sum(),
        _ => 32,
    }
}

impl ValueProvider for Source {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        if !self.plugin.cares_about(question.operation) {
            return None;
        }
        let (mut index, key) = (lock(&self.index), key(question));
        if index.shelves.len() >= MOST_PLACES && !index.shelves.contains_key(&key) {
            return None;
        }
        let shelf = index.shelves.entry(key).or_default();
        let item = match &self.plugin.link {
            Link::Inline(inline) => {
                shelf.questions_to_skip = shelf.questions_to_skip.saturating_sub(1);
                if shelf.fresh.is_empty() && shelf.questions_to_skip == 0 {
                    self.stock(shelf, inline.call("suggest", &self.params(question, random)).unwrap_or_default());
                }
                shelf.fresh.pop_front()
            }
            Link::Program(_) => {
                let item = shelf.fresh.pop_front().or_else(|| random.pick(&shelf.used).cloned());
                if shelf.fresh.len() <= if shelf.once { BATCH / 2 } else { 0 } {
                    self.order(&mut index, question, random, true);
                }
                item
            }
        };
        Some(match item? {
            Item::Value(value) => Suggestion::new(value),
            Item::Row(mut row) => row
                .remove(question.place)
                .map_or_else(Suggestion::piecewise, Suggestion::new)
                .with_row(row.into_iter().collect()),
        })
    }
}
