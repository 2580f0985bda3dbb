//! What the run has seen: bounded indexes, filled by listening to the event stream.

mod addresses;

mod experience;
mod harvest;
mod headers;
mod identity;
mod linked;
mod makers;
mod records;
mod references;
mod things;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_document::Api;
use restest_model::{Model, Role, leads};
use restest_ownership::SharedOwnership;
use restest_plugin_api::{Case, Intent, Interaction, Purpose};

pub use identity::Identity;

use crate::learn::Lessons;

pub type SharedMemory = Rc<RefCell<Memory>>;

pub struct Memory {
    pub api: Arc<Api>,
    pub model: Arc<Model>,
    ownership: SharedOwnership,
    /// For each operation, the simplest case that it has lately accepted.
    pub proven: Vec<Option<Case>>,
    pub experience: experience::Experience,
    pub lessons: Lessons,
    pub guard: identity::Guard,
    things: things::Things,
    records: records::Records,
    pub headers: headers::Headers,
    pub linked: linked::Linked,
    /// The leads of each place outside the path, by operation.
    leads: Vec<foldhash::HashMap<String, Rc<[leads::Lead]>>>,
    /// When the latest interaction finished.
    now: f64,
}

/// How an operation's chances stand, for the scheduler.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outlook {
    /// From 0 to 1: how well its path can be filled.
    pub readiness: f64,
    /// Grows whenever something that it may have been waiting for turns up.
    pub news: u64,
    /// It may make something that other operations lack.
    pub needed: bool,
    /// Success takes away things that other operations need.
    pub destructive: bool,
    /// Grows with how much of its request there is to vary; 1 is ordinary.
    pub variety: f64,
}

impl Memory {
    pub fn new(model: Arc<Model>, ownership: SharedOwnership, identity: Option<Identity>) -> Self {
        let api = model.api.clone();
        let count = api.operations.len();
        Self {
            ownership,
            proven: vec![None; count],
            things: things::Things::new(model.kinds.len()),
            records: records::Records::default(),
            headers: headers::Headers::new(model.clone()),
            linked: linked::Linked::default(),
            experience: experience::Experience::new(count),
            lessons: Lessons::new(count),
            guard: identity::Guard::new(&api, identity),
            leads: vec![Default::default(); count],
            now: 0.0,
            model,
            api,
        }
    }

    pub fn has_heard(&self) -> bool {
        self.now > 0.0
    }

    pub fn outlook(&self, operation: usize) -> Outlook {
        let about = &self.model.operations[operation];
        let has_things = |kind: &usize| !self.things.of(*kind).is_empty();
        let has_leads = |kind: &usize| {
            self.model.kinds[*kind].leads.iter().any(|lead| lead.is_direct && self.records.has(&lead.pool))
        };
        let readiness = match about.chain.split_last() {
            Some((last, _)) if has_things(last) => 1.0,
            Some((_, parents))
                if !parents.iter().all(|kind| has_things(kind) || has_leads(kind)) && parents.len() > 1 =>
            {
                0.03
            }
            Some((last, _)) if has_leads(last) || about.names_its_subject => 0.7,
            Some(_) => 0.2,
            None => 1.0,
        };
        let scarce = |kind: &usize| self.things.of(*kind).len() < 3;
        Outlook {
            readiness,
            variety: about.variety,
            news: self.lessons.news(operation)
                + about.chain.last().map_or(0, |kind| self.things.news(*kind) + u64::from(has_leads(kind))),
            needed: about.makes.iter().any(scarce),
            destructive: about.role == Role::Delete
                && about.removes.iter().any(|kind| self.model.kinds[*kind].dependants > 3),
        }
    }

    fn listen(&mut self, operation: usize, interaction: &Interaction) {
        let case = &interaction.case;
        let is_plain =
            case.change.is_none() && case.intent != Intent::Pushing && case.credentials == Default::default();
        // An experiment's values, and a condition, suit only the thing that they were chosen for.
        let is_particular = case.series.as_ref().is_some_and(|mark| mark.role == restest_model::EXPERIMENT)
            || case.bindings.iter().any(|binding| binding.from == "$response.header.etag");
        if is_plain && interaction.accepted() && case.address.is_none() && !is_particular {
            self.note_proven(operation, interaction);
        }
        if interaction.purpose != Purpose::Test || case.series.is_some() {
            // A series' subject is its own: ordinary requests would disturb it.
            if case.series.as_ref().is_some_and(|step| step.step == 1) && interaction.accepted() {
                self.shun_subject(operation, interaction);
            }
            self.note_maker(operation, interaction);
            return self.note_removal(operation, interaction);
        }
        if case.change.is_some() || case.intent == Intent::Pushing {
            self.note_maker(operation, interaction);
            return self.note_removal(operation, interaction);
        }
        let was_reached = self.experience.is_reached(operation);
        self.experience.hear(operation, interaction);
        self.judge_address(operation, interaction, was_reached);
        if !interaction.accepted() {
            self.lessons.hear(&self.api, operation, interaction, &|noun| self.model.knows(noun));
        } else if self.model.operations[operation].role == Role::Delete {
            self.note_removal(operation, interaction);
        } else {
            self.guard.hear(operation, interaction);
            self.linked.hear(operation, interaction);
            self.harvest(operation, interaction);
        }
    }
}

impl Memory {
    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        // A 429 says nothing about the input.
        if interaction.status().is_some_and(|status| status != 429) {
            self.now = interaction.done_at.max(f64::MIN_POSITIVE);
            self.headers.hear(operation, interaction);
            self.listen(operation, interaction);
        }
    }

    pub fn learn_from(&mut self, operation: usize, interaction: &Interaction) {
        if interaction.accepted() {
            self.note_proven(operation, interaction);
        } else {
            self.lessons.hear(&self.api, operation, interaction, &|noun| self.model.knows(noun));
        }
    }

    fn note_proven(&mut self, operation: usize, accepted: &Interaction) {
        let size = |case: &Case| case.origins.len();
        // Copying costs time, so one that is only as simple is seldom taken.
        let is_better = |known: &Case| size(&accepted.case) < size(known) + usize::from(accepted.id.is_multiple_of(16));
        if self.proven[operation].as_ref().is_none_or(is_better) {
            self.proven[operation] = Some(accepted.case.clone());
        }
    }
}
