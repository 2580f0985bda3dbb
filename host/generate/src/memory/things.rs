//! Addresses that are known to work, each with its parents' identifiers.

use restest_plugin_api::{Location, Parameter, Value};
use restest_wire::text_of;

use restest_ownership::{Recent, hash};

const MOST_OF_A_KIND: usize = 32;
/// The things that have worked with the most operations are never pushed out by new ones.
const KEPT_FOR_MERIT: usize = 6;

/// Values for the first gaps of a path.
#[derive(Clone, Default)]
pub struct Address {
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub kind: usize,
    pub value: Value,
    /// Identifies the address up to here.
    pub key: u64,
}

impl Address {
    /// The path values among some parameters, which come in the path's order.
    pub fn of(chain: &[usize], parameters: &[Parameter]) -> Self {
        let mut address = Self::default();
        for (kind, parameter) in chain.iter().zip(parameters.iter().filter(|p| p.location == Location::Path)) {
            address.push(*kind, parameter.value.clone());
        }
        address
    }

    pub fn push(&mut self, kind: usize, value: Value) {
        self.parts.push(Part { kind, key: hash((self.key(), kind, text_of(&value))), value });
    }

    pub fn key(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.key)
    }

    pub fn values(&self) -> Vec<Value> {
        self.parts.iter().map(|part| part.value.clone()).collect()
    }

    pub fn first(&self, count: usize) -> Self {
        Self { parts: self.parts.iter().take(count).cloned().collect() }
    }

    pub fn starts_with(&self, start: &Self) -> bool {
        start.parts.is_empty() || self.parts.get(start.parts.len() - 1).is_some_and(|part| part.key == start.key())
    }

    /// High when two addresses share parents, low when they name different things of one kind.
    pub fn affinity(&self, other: &Self) -> f64 {
        let shared = self.parts.iter().zip(&other.parts).take_while(|(a, b)| a.key == b.key).count();
        let differ =
            matches!((self.parts.get(shared), other.parts.get(shared)), (Some(a), Some(b)) if a.kind == b.kind);
        [1.0, 6.0, 36.0, 216.0, 1296.0][shared.min(4)] * if differ { 0.02 } else { 1.0 }
    }
}

pub struct Thing {
    pub address: Address,
    pub interaction: u64,
    worked: Operations,
    /// Those that refused it before they had ever worked. Another thing of its kind may be what they need.
    pub refused_by: Operations,
    /// The 404s in a row from operations that have worked before.
    pub misses: u8,
    /// Until then it may still be being made, and a 404 says nothing.
    pub due: f64,
}

impl Thing {
    pub fn merit(&self) -> u32 {
        self.worked.0.iter().map(|bits| bits.count_ones()).sum()
    }

    pub fn discredit(&mut self) {
        self.worked = Operations::default();
    }

    pub fn has_worked_with(&self, operation: usize) -> bool {
        self.worked.has(operation)
    }
}

/// A bit for each operation, folded to fit.
#[derive(Clone, Copy, Default)]
pub struct Operations([u128; 4]);

impl Operations {
    pub fn add(&mut self, operation: usize) {
        self.0[operation / 128 % 4] |= 1 << (operation % 128);
    }

    pub fn has(&self, operation: usize) -> bool {
        self.0[operation / 128 % 4] & 1 << (operation % 128) != 0
    }
}

pub struct Things {
    by_kind: Vec<Vec<Thing>>,
    ever: Vec<u64>,
    /// Addresses that are gone, with the interaction that showed it.
    gone: Recent<u64>,
    /// Identifiers that this run made, with the interaction that made each.
    pub own: Recent<u64>,
    /// Identifiers that ordinary requests must leave alone.
    pub shunned: Recent<()>,
    /// The way in which each untried address was guessed.
    pub guesses: Recent<u64>,
    /// Tries and successes of each way of guessing.
    pub ways: foldhash::HashMap<u64, (f64, f64)>,
}

impl Things {
    pub fn new(kinds: usize) -> Self {
        let (gone, own, shunned, guesses, ways) = Default::default();
        Self { by_kind: (0..kinds).map(|_| vec![]).collect(), ever: vec![0; kinds], gone, own, shunned, guesses, ways }
    }

    /// The oldest first.
    pub fn of(&self, kind: usize) -> &[Thing] {
        &self.by_kind[kind]
    }

    /// Grows quickly with the first things of a kind, then ever more slowly.
    pub fn news(&self, kind: usize) -> u64 {
        (self.ever[kind] * 2 + 1).ilog2().into()
    }

    pub fn find(&mut self, part: &Part) -> Option<&mut Thing> {
        self.by_kind[part.kind].iter_mut().find(|thing| thing.address.key() == part.key)
    }

    /// Returns whether the thing is new.
    pub fn add(
        &mut self,
        address: &Address,
        count: usize,
        interaction: u64,
        operation: Option<usize>,
        due: f64,
    ) -> bool {
        let part = &address.parts[count - 1];
        if let Some(known) = self.find(part) {
            operation.into_iter().for_each(|operation| known.worked.add(operation));
            known.misses = 0;
            return false;
        }
        if operation.is_some() {
            self.gone.remove(part.key);
        } else if self.is_gone(&address.parts[..count], interaction) {
            return false;
        }
        let things = &mut self.by_kind[part.kind];
        if things.len() == MOST_OF_A_KIND {
            let mut merits: Vec<u32> = things.iter().map(Thing::merit).collect();
            let (_, bar, _) = merits.select_nth_unstable(MOST_OF_A_KIND - KEPT_FOR_MERIT - 1);
            things.remove(things.iter().position(|thing| thing.merit() <= *bar).unwrap_or(0));
        }
        let (mut worked, refused_by) = <(Operations, Operations)>::default();
        operation.into_iter().for_each(|operation| worked.add(operation));
        things.push(Thing { address: address.first(count), interaction, worked, refused_by, misses: 0, due });
        self.ever[part.kind] += 1;
        true
    }

    /// Whether the address, or a parent, went after the given interaction was sent. Ids may be used again.
    pub fn is_gone(&self, parts: &[Part], seen_in: u64) -> bool {
        parts.iter().any(|part| self.gone.get(part.key).is_some_and(|when| *when > seen_in))
    }

    /// Forgets the things of a kind that lie under an address.
    pub fn remove_under(&mut self, kind: usize, address: &Address, interaction: u64) {
        for thing in self.by_kind[kind].extract_if(.., |thing| thing.address.starts_with(address)) {
            self.gone.insert(thing.address.key(), interaction);
        }
    }

    pub fn mark_gone(&mut self, address: &Address, interaction: u64) {
        self.gone.insert(address.key(), interaction);
    }
}

/// Text is distinctive enough alone; a number means something only beside its noun.
pub fn identifier_keys<'a>(nouns: &'a [String], value: &'a Value) -> impl Iterator<Item = u64> + 'a {
    let text = text_of(value);
    let alone = (text.len() > 4 && text.parse::<f64>().is_err()).then(|| hash(("", &text)));
    alone.into_iter().chain(nouns.iter().map(move |noun| hash((noun.as_str(), &text))))
}
