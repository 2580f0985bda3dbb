//! What the run has created and not deleted, for `--cleanup`.

use std::rc::Rc;

use foldhash::HashMap;
use restest_plugin_api::{Case, Credentials, Interaction, Location, Origin, Value};
use restest_wire::text_of;

use crate::build::{Builder, Order};
use crate::memory::{Role, identifier_in};
use crate::parts::Extent;
use crate::sources::Recipe;
use crate::{Lane, Stream};

const MOST_KEPT: usize = 100_000;

struct Leftover {
    path: Vec<Value>,
    made_in: u64,
    credentials: Credentials,
}

pub struct Leftovers {
    builder: Rc<Builder>,
    /// For each kind, the operation that deletes one thing of it, if the run may call that.
    deleters: Vec<Option<usize>>,
    /// By kind and the text of the path's values.
    things: HashMap<(usize, Vec<String>), Leftover>,
    /// Things answered with 201 that the run has no way to delete.
    pub beyond_reach: u64,
}

fn key(kind: usize, path: &[Value]) -> (usize, Vec<String>) {
    (kind, path.iter().map(|value| text_of(value).into()).collect())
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
        Self { builder, deleters, things: HashMap::default(), beyond_reach: 0 }
    }

    pub fn count(&self) -> usize {
        self.things.len()
    }

    /// It must hear an interaction before memory does, to tell a new thing from one that was there.
    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let (api, memory, case) = (&self.builder.api, self.builder.memory.borrow(), &interaction.case);
        let (declared, about) = (&api.operations[operation], &memory.resources.operations[operation]);
        let sent = case.parameters.iter().filter(|p| p.location == Location::Path);
        let mut path: Vec<Value> = sent.map(|p| p.value.clone()).collect();
        let own_kind = about.chain.last().copied().filter(|_| declared.template.ends_in_gap());
        let kind = match (declared.method.as_str(), interaction.status(), own_kind) {
            ("DELETE", Some(200..=299 | 404 | 410), Some(kind)) => {
                self.things.remove(&key(kind, &path));
                return;
            }
            ("PUT" | "POST", Some(201), Some(kind)) => Some(kind),
            ("POST", Some(status @ 200..=202), None) if about.role == Role::Create => {
                let identified = about.members.iter().find_map(|kind| {
                    let (identifier, _) = identifier_in(api, &api.operations[self.deleters[*kind]?], interaction)?;
                    // A 200 may be an upsert that found the thing there.
                    (status > 200 || !memory.has_seen(*kind, &identifier)).then_some((*kind, identifier))
                });
                identified.map(|(kind, identifier)| {
                    path.push(identifier);
                    kind
                })
            }
            _ => return,
        };
        match kind.filter(|kind| self.deleters[*kind].is_some() && self.things.len() < MOST_KEPT) {
            Some(kind) => {
                let credentials =
                    Some(case.credentials).filter(|used| *used == Credentials::OtherUser).unwrap_or_default();
                self.things.insert(key(kind, &path), Leftover { path, made_in: interaction.id, credentials });
            }
            None => self.beyond_reach += u64::from(interaction.status() == Some(201)),
        }
    }

    /// Adds what memory knows to be the run's own: things made at one address and deleted at another.
    pub fn consult_memory(&mut self) {
        let memory = self.builder.memory.borrow();
        let has_creator = |kind: &usize| {
            memory.resources.operations.iter().any(|about| about.role == Role::Create && about.members.contains(kind))
        };
        for kind in (0..self.deleters.len()).filter(|kind| self.deleters[*kind].is_some() && !has_creator(kind)) {
            for (path, made_in) in memory.made(kind) {
                let leftover = Leftover { path, made_in, credentials: Credentials::Given };
                self.things.entry(key(kind, &leftover.path)).or_insert(leftover);
            }
        }
    }

    /// The deletions, in stages: children before parents. Within a stage the newest goes first, since it may refer to
    /// an older one.
    pub fn deletions(&self, recipe: Rc<Recipe>) -> Vec<impl Iterator<Item = Case> + use<>> {
        let mut all: Vec<_> = self.things.iter().collect();
        all.sort_unstable_by_key(|(_, thing)| std::cmp::Reverse((thing.path.len(), thing.made_in)));
        let stage = |things: &[(&(usize, Vec<String>), &Leftover)]| {
            let orders: Vec<_> = things
                .iter()
                .map(|((kind, _), t)| (self.deleters[*kind], t.path.clone(), t.made_in, t.credentials))
                .collect();
            let (builder, recipe) = (self.builder.clone(), recipe.clone());
            orders.into_iter().filter_map(move |(operation, values, made_in, credentials)| {
                let path: Vec<_> =
                    values.into_iter().map(|value| (value, Origin::new("observed", Some(made_in)))).collect();
                let order = Order { operation: operation?, recipe: &recipe, extent: Extent::Likeliest, path: &path };
                let mut case = builder.build(order, &mut Stream::new(0, Lane::Probe, made_in)).ok()?;
                case.credentials = credentials;
                Some(case)
            })
        };
        all.chunk_by(|(_, a), (_, b)| a.path.len() == b.path.len()).map(stage).collect()
    }
}
