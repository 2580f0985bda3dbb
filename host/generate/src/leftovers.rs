//! What the run has created and not deleted, for `--cleanup`. In doubt, a thing is left alone.

use std::collections::BTreeMap;
use std::rc::Rc;

use restest_plugin_api::{Case, Credentials, Interaction, Location, Origin, Value};
use restest_wire::text_of;

use crate::build::{Builder, Order};
use crate::memory::{Memory, Role, identifier_in, is_invented};
use crate::parts::Extent;
use crate::sources::Recipe;
use crate::{Lane, Stream};

const MOST_KEPT: usize = 100_000;

/// The kind and text of each value in a path, so that a thing's children sort straight after it.
type Key = Vec<(usize, String)>;

#[derive(Clone)]
struct Leftover {
    deleter: usize,
    path: Vec<Value>,
    made_in: u64,
    credentials: Credentials,
}

pub struct Leftovers {
    builder: Rc<Builder>,
    /// For each kind, the operation that deletes one thing of it, if the run may call that.
    deleters: Vec<Option<usize>>,
    /// For each kind, the latest accepted DELETE of its whole collection.
    swept_in: Vec<u64>,
    things: BTreeMap<Key, Leftover>,
    /// Things answered with 201 that the run has no way to delete.
    pub beyond_reach: u64,
}

fn key(memory: &Memory, operation: usize, path: &[Value]) -> Key {
    memory.resources.operations[operation]
        .chain
        .iter()
        .zip(path)
        .map(|(kind, value)| (*kind, text_of(value).into()))
        .collect()
}

impl Leftovers {
    pub fn new(builder: Rc<Builder>, allowed: &[usize]) -> Self {
        let mut deleters = vec![None; builder.memory.borrow().resources.kinds.len()];
        for &position in allowed {
            let operation = &builder.api.operations[position];
            if let Some(kind) = builder.memory.borrow().resources.operations[position].chain.last()
                && operation.method == "DELETE"
                && operation.template.ends_in_gap()
            {
                deleters[*kind] = Some(position);
            }
        }
        Self { builder, swept_in: vec![0; deleters.len()], deleters, things: BTreeMap::new(), beyond_reach: 0 }
    }

    pub fn count(&self) -> usize {
        self.things.len()
    }

    /// It must hear an interaction before memory does, to tell a new thing from one that was there.
    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let (builder, case) = (self.builder.clone(), &interaction.case);
        let memory = &builder.memory.borrow();
        let path = case.parameters.iter().filter(|p| p.location == Location::Path).map(|p| p.value.clone()).collect();
        if case.method() == "DELETE" {
            return self.hear_deletion(memory, operation, path, interaction);
        }
        match self.made_by(memory, operation, path, interaction).filter(|_| self.things.len() < MOST_KEPT) {
            Some((deleter, path)) => {
                let credentials =
                    Some(case.credentials).filter(|used| *used == Credentials::OtherUser).unwrap_or_default();
                self.things.insert(
                    key(memory, deleter, &path),
                    Leftover { deleter, path, made_in: interaction.id, credentials },
                );
            }
            None => self.beyond_reach += u64::from(interaction.status() == Some(201)),
        }
    }

    /// The operation that deletes what an interaction made, and its path.
    fn made_by(
        &self,
        memory: &Memory,
        operation: usize,
        mut path: Vec<Value>,
        made: &Interaction,
    ) -> Option<(usize, Vec<Value>)> {
        let (api, about) = (&self.builder.api, &memory.resources.operations[operation]);
        let is_new =
            |kind: usize, identifier: &Value| memory.is_new(&memory.resources.kinds[kind].nouns, identifier, made);
        match (made.case.method(), made.status()?, api.operations[operation].template.ends_in_gap()) {
            ("PUT" | "POST", 201, true) => {
                let kind = *about.chain.last()?;
                Some((self.deleters[kind].filter(|_| path.last().is_some_and(|last| is_new(kind, last)))?, path))
            }
            ("POST", 200..=202, false) if about.role == Role::Create => {
                let (kind, deleter) = about.members.iter().find_map(|kind| Some((*kind, self.deleters[*kind]?)))?;
                let (identifier, is_sure) = identifier_in(api, &api.operations[deleter], made)?;
                // A guess at which member is the identifier can do no harm if the run made its value up.
                let mut sent = restest_wire::place::spots(&api.operations[operation], &made.case).into_iter();
                let is_ours = sent.any(|spot| {
                    *spot.value == identifier && made.case.origins.get(&spot.place).is_some_and(is_invented)
                });
                ((is_sure || is_ours || identifier.is_number()) && is_new(kind, &identifier)).then_some(())?;
                path.push(identifier);
                Some((deleter, path))
            }
            _ => None,
        }
    }

    fn hear_deletion(&mut self, memory: &Memory, operation: usize, path: Vec<Value>, deletion: &Interaction) {
        if !self.builder.api.operations[operation].template.ends_in_gap() {
            let swept = memory.resources.operations[operation].members.iter().filter(|_| deletion.accepted());
            return swept.for_each(|kind| self.swept_in[*kind] = deletion.id);
        }
        let key = key(memory, operation, &path);
        // Some APIs answer 403 for whatever isn't there.
        let may_be_swept = |thing: &Leftover| key.iter().any(|(kind, _)| self.swept_in[*kind] > thing.made_in);
        let is_gone = match deletion.status() {
            Some(200..=299) => true,
            Some(404 | 410) => {
                deletion.case.credentials == Credentials::Given
                    || self.things.get(&key).is_some_and(|thing| thing.credentials == deletion.case.credentials)
            }
            Some(403) => self.things.get(&key).is_some_and(may_be_swept),
            _ => false,
        };
        let within = self
            .things
            .range(key.clone()..)
            .map(|(known, _)| known)
            .take_while(|known| is_gone && known.starts_with(&key));
        within.cloned().collect::<Vec<_>>().iter().for_each(|known| _ = self.things.remove(known));
    }

    /// Adds what memory knows to be the run's own: things made at one address and deleted at another.
    pub fn consult_memory(&mut self) {
        let memory = self.builder.memory.borrow();
        let has_creator = |kind| {
            memory.resources.operations.iter().any(|about| about.role == Role::Create && about.members.contains(&kind))
        };
        for (kind, deleter) in self.deleters.iter().enumerate().filter_map(|(kind, deleter)| Some((kind, (*deleter)?)))
        {
            for (path, made_in) in memory.made(kind).filter(|_| !has_creator(kind)) {
                let leftover = Leftover { deleter, path, made_in, credentials: Credentials::Given };
                self.things.entry(key(&memory, deleter, &leftover.path)).or_insert(leftover);
            }
        }
    }

    /// The deletions, in stages: children before parents. Within a stage the newest goes first, since it may refer to
    /// an older one.
    pub fn deletions(&self, recipe: Rc<Recipe>) -> Vec<impl Iterator<Item = Case> + use<>> {
        let mut all: Vec<Leftover> = self.things.values().cloned().collect();
        all.sort_unstable_by_key(|thing| std::cmp::Reverse((thing.path.len(), thing.made_in)));
        let stage = |things: Vec<Leftover>| {
            let (builder, recipe) = (self.builder.clone(), recipe.clone());
            things.into_iter().filter_map(move |Leftover { deleter, path, made_in, credentials }| {
                let path: Vec<_> =
                    path.into_iter().map(|value| (value, Origin::new("observed", Some(made_in)))).collect();
                let order = Order { operation: deleter, recipe: &recipe, extent: Extent::Likeliest, path: &path };
                let mut case = builder.build(order, &mut Stream::new(0, Lane::Probe, made_in)).ok()?;
                case.credentials = credentials;
                Some(case)
            })
        };
        all.chunk_by(|a, b| a.path.len() == b.path.len()).map(<[Leftover]>::to_vec).map(stage).collect()
    }
}
