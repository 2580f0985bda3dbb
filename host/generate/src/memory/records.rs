//! The objects that the API returned or accepted, kept under what they are about and under their fields' names.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;
use restest_plugin_api::{Random, Value};
use restest_wire::text_of;

use super::things::Address;
use restest_model::identifier_weight;
use restest_model::leads::Lead;
use restest_ownership::hash;

const MOST_POOLS: usize = 20_000;
const MOST_IN_A_POOL: usize = 32;

pub struct Record {
    /// Scalars, by the key of their name. A bare scalar in a list has the empty name.
    pub fields: Vec<(String, Value)>,
    /// The path values of the request that it came from.
    pub scope: Rc<Address>,
    pub interaction: u64,
    pub gone: Cell<bool>,
    identity: u64,
}

impl Record {
    pub fn new(fields: Vec<(String, Value)>, scope: Rc<Address>, interaction: u64) -> Self {
        let mut identifiers = fields.iter().filter(|(name, _)| identifier_weight(name, "") > 0.0).peekable();
        let identity = match identifiers.peek() {
            Some(_) => identifiers.take(2).fold(0, |all, (_, value)| hash((all, text_of(value)))),
            None => fields.iter().fold(0, |all, (_, value)| hash((all, text_of(value)))),
        };
        Self { identity: hash((identity, scope.key())), fields, scope, interaction, gone: Cell::new(false) }
    }

    /// One of the fields that a lead may mean, and that `fits`.
    pub fn field(
        &self,
        lead: &Lead,
        favour: impl Fn(&str, &Value) -> f64,
        random: &mut dyn Random,
    ) -> Option<&(String, Value)> {
        let weight = |(name, value): &(String, Value)| {
            let prior = match lead.fields.contains(name) {
                true => 12.0,
                false if lead.any_identifier || name.is_empty() => identifier_weight(name, &lead.pool),
                false => 0.0,
            };
            if prior > 0.0 { prior * favour(name, value) } else { 0.0 }
        };
        let weights: Vec<f64> = self.fields.iter().map(weight).collect();
        random.weighted(weights.iter().copied()).map(|position| &self.fields[position])
    }
}

#[derive(Default)]
pub struct Records {
    pools: HashMap<String, VecDeque<Rc<Record>>>,
}

impl Records {
    pub fn add(&mut self, pool: &str, record: &Rc<Record>) {
        if !self.pools.contains_key(pool) && self.pools.len() < MOST_POOLS {
            self.pools.insert(pool.into(), VecDeque::new());
        }
        let Some(records) = self.pools.get_mut(pool) else { return };
        match records.iter().position(|known| known.identity == record.identity) {
            // The earlier sighting stays: it may be the creation, which a finding's steps need.
            Some(known) if !records[known].gone.get() && records[known].fields.len() >= record.fields.len() => return,
            Some(known) => _ = records.remove(known),
            None => records.truncate(MOST_IN_A_POOL - 1),
        }
        records.push_front(record.clone());
    }

    /// The latest first.
    pub fn pool(&self, pool: &str) -> impl Iterator<Item = &Rc<Record>> + Clone {
        self.pools.get(pool).into_iter().flatten().filter(|record| !record.gone.get())
    }

    pub fn has(&self, pool: &str) -> bool {
        self.pool(pool).next().is_some()
    }

    /// The records about any of these nouns that go by this identifier.
    pub fn called<'a>(&'a self, nouns: &'a [String], text: &'a str) -> impl Iterator<Item = &'a Rc<Record>> {
        nouns.iter().flat_map(move |noun| {
            let goes_by =
                move |(name, value): &(String, Value)| text_of(value) == text && identifier_weight(name, noun) > 0.0;
            self.pool(noun).filter(move |record| record.fields.iter().any(goes_by))
        })
    }

    /// A record from one of the leads' pools. `favour` weighs each, and recent ones count for more.
    pub fn draw<'a>(
        &'a self,
        leads: &'a [Lead],
        favour: impl Fn(&Record) -> f64,
        random: &mut dyn Random,
    ) -> Option<(&'a Lead, &'a Record)> {
        let lead =
            &leads[random.weighted(leads.iter().map(|lead| if self.has(&lead.pool) { lead.weight } else { 0.0 }))?];
        let mut weights = [0.0; MOST_IN_A_POOL];
        for (age, (record, weight)) in self.pool(&lead.pool).zip(&mut weights).enumerate() {
            *weight = favour(record) / (age + 6) as f64;
        }
        Some((lead, self.pool(&lead.pool).nth(random.weighted(weights.iter().copied())?)?))
    }
}
