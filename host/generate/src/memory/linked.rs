//! The latest live values of the links that a recording showed.

use std::collections::VecDeque;

use foldhash::HashMap;
use restest_model::{evaluate, is_usable};
use restest_plugin_api::{Interaction, Random, Value};
use restest_teach::traffic::{Link, Traffic};

const MOST_KEPT: usize = 6;

/// By the operation that gives them and their runtime expression, each with the id of its interaction.
#[derive(Default)]
pub struct Linked(HashMap<usize, HashMap<String, VecDeque<(Value, u64)>>>);

impl Linked {
    pub fn watch(&mut self, traffic: &Traffic) {
        for link in traffic.requests.values().flatten().flat_map(|recorded| &recorded.links) {
            self.0.entry(link.operation).or_default().entry(link.from.clone()).or_default();
        }
    }

    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        for (from, latest) in self.0.get_mut(&operation).into_iter().flatten() {
            if let Some(value) = evaluate(from, interaction).filter(is_usable) {
                latest.truncate(MOST_KEPT - 1);
                latest.push_front((value, interaction.id));
            }
        }
    }

    pub fn value(&self, link: &Link, random: &mut dyn Random) -> Option<(Value, u64)> {
        let latest = self.0.get(&link.operation)?.get(&link.from).filter(|latest| !latest.is_empty())?;
        latest.get(if random.chance(0.6) { 0 } else { random.below(latest.len()) }).cloned()
    }
}
