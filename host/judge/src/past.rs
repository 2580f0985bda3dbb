//! What the judge remembers of the run so far.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use restest_model::Model;
use restest_plugin_api::{Interaction, Value};

use crate::background::{Background, Picked};
use crate::history::History;

const MOST_STORED: usize = 100_000;

pub struct Past {
    pub model: Arc<Model>,
    pub history: History,
    pub background: Background,
    /// The texts that writes have had accepted, each hashed with its member's name and what its operation is about.
    stored: HashSet<u64>,
}

impl Past {
    /// `keeps_all` is for plugins, whose findings may rest on any recent interaction.
    pub fn new(model: Arc<Model>, keeps_all: bool) -> Self {
        let history = History::new(model.api.operations.len(), keeps_all);
        Self { model, history, background: Background::default(), stored: HashSet::default() }
    }

    /// Call it once the interaction has been judged.
    pub fn add_write(&mut self, interaction: &Arc<Interaction>) {
        let Some(operation) = self.model.api.position(&interaction.case.operation) else { return };
        self.background.add(&self.model, operation, interaction);
        let Some(body) = interaction.case.body.as_ref().filter(|_| interaction.accepted()) else { return };
        if self.stored.len() > MOST_STORED {
            self.stored.clear();
        }
        for (name, value) in restest_model::unwrapped(&body.value).as_object().into_iter().flatten() {
            let key = self.key(operation, name, value);
            self.stored.extend(key);
        }
    }

    fn key(&self, operation: usize, name: &str, value: &Value) -> Option<u64> {
        let text = value.as_str()?.trim();
        let noun = self.model.operations[operation].nouns.first();
        Some(foldhash::quality::FixedState::default().hash_one((noun, name, text)))
    }

    /// Whether a write about the same kind of thing has had this value accepted at such a place.
    pub fn has_stored(&self, operation: usize, place: &str, value: &Value) -> bool {
        let name = place.rsplit('.').next().unwrap_or_default();
        self.key(operation, name, value).is_some_and(|key| self.stored.contains(&key))
    }

    /// The writes that may have set a crash up.
    pub fn writes_before(&self, crash: &Interaction) -> Picked {
        self.background.pick(&self.model, crash)
    }
}
