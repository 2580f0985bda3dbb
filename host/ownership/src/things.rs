//! The things that the run has made and not deleted.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use restest_plugin_api::{Credentials, Interaction, Purpose, Value};
use restest_wire::text_of;

use crate::bounded::{Recent, hash};

const MOST_KEPT: usize = 100_000;
/// Of each kind and each maker, this many are offered to requests that need one.
const MOST_OFFERED: usize = 24;

/// The kind and text of each value in a path, so that a thing's children sort straight after it.
pub type Key = Vec<(usize, String)>;

pub fn key(chain: &[usize], path: &[Value]) -> Key {
    chain.iter().zip(path).map(|(kind, value)| (*kind, text_of(value).into())).collect()
}

/// One of the paths to a thing.
pub struct Address {
    pub kind: usize,
    pub path: Vec<Value>,
    pub key: Key,
}

pub struct Thing {
    pub maker: usize,
    /// What bodies refer to it by.
    pub identity: Option<Value>,
    pub addresses: Vec<Address>,
    pub credentials: Credentials,
    pub user: Option<String>,
    /// A check made it for itself, so it isn't offered to other requests.
    pub is_private: bool,
}

impl Thing {
    pub fn new(maker: usize, creation: &Interaction) -> Self {
        let case = &creation.case;
        let is_anothers = case.credentials == Credentials::OtherUser;
        Self {
            maker,
            identity: None,
            addresses: vec![],
            credentials: if is_anothers { case.credentials } else { Credentials::Given },
            user: case.user.clone(),
            is_private: creation.purpose != Purpose::Test || is_anothers,
        }
    }
}

/// A thing to delete at the end.
#[derive(Clone)]
pub struct Leftover {
    pub deleter: usize,
    pub path: Vec<Value>,
    pub made_in: u64,
    pub credentials: Credentials,
    pub user: Option<String>,
}

/// A moment of the run. A slow run may take long between two requests, so its age is told in both ways.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub seconds: f64,
    pub interaction: u64,
}

impl Moment {
    /// Whether what was seen of an address then can be taken to hold: someone else may create a thing there.
    pub fn is_recent(self, now: Self) -> bool {
        now.seconds < self.seconds + 3.0 || now.interaction < self.interaction + 20
    }
}

#[derive(Default)]
pub struct Things {
    /// By the interaction that made each.
    pub all: BTreeMap<u64, Thing>,
    at: BTreeMap<Key, u64>,
    /// By maker and identity.
    ids: HashMap<u64, u64>,
    latest_of_kind: HashMap<usize, VecDeque<u64>>,
    latest_of_maker: HashMap<usize, VecDeque<u64>>,
    deleted: Recent<Moment>,
}

fn offer(latest: &mut VecDeque<u64>, made_in: u64) {
    latest.truncate(MOST_OFFERED - 1);
    latest.push_front(made_in);
}

impl Things {
    /// Returns whether there was room for it.
    pub fn add(&mut self, made_in: u64, thing: Thing, may_forget: bool) -> bool {
        if self.all.len() >= if may_forget { MOST_KEPT / 10 } else { MOST_KEPT } {
            match self.all.keys().nth(MOST_KEPT / 100).copied() {
                // The very first things stay, since the most has been built on them.
                Some(old) if may_forget => _ = self.remove(old),
                _ => return false,
            }
        }
        for address in &thing.addresses {
            // An address that is used again names a new thing.
            if let Some(earlier) = self.at.get(&address.key).copied() {
                self.remove(earlier);
            }
            self.at.insert(address.key.clone(), made_in);
            if !thing.is_private {
                offer(self.latest_of_kind.entry(address.kind).or_default(), made_in);
            }
        }
        if let Some(identity) = &thing.identity {
            self.ids.insert(hash((thing.maker, text_of(identity))), made_in);
        }
        if !thing.is_private {
            offer(self.latest_of_maker.entry(thing.maker).or_default(), made_in);
        }
        self.all.insert(made_in, thing);
        true
    }

    fn remove(&mut self, made_in: u64) -> Option<Thing> {
        let thing = self.all.remove(&made_in)?;
        for address in &thing.addresses {
            self.at.remove(&address.key);
        }
        if let Some(identity) = &thing.identity {
            self.ids.remove(&hash((thing.maker, text_of(identity))));
        }
        Some(thing)
    }

    /// Forgets the thing at an address, and all that is beneath it.
    pub fn delete(&mut self, key: &Key, now: Moment) {
        let within = self.at.range(key.clone()..).take_while(|(known, _)| known.starts_with(key));
        for made_in in within.map(|(_, made_in)| *made_in).collect::<Vec<_>>() {
            self.delete_made_in(made_in, now);
        }
    }

    pub fn delete_made_in(&mut self, made_in: u64, now: Moment) {
        for address in self.remove(made_in).into_iter().flat_map(|thing| thing.addresses) {
            self.deleted.insert(hash(&address.key), now);
        }
    }

    pub fn made_in(&self, key: &[(usize, String)]) -> Option<u64> {
        self.at.get(key).copied()
    }

    /// Whether the run made the thing at an address, even if it has just deleted it.
    pub fn has(&self, key: &[(usize, String)], now: Moment) -> bool {
        self.at.contains_key(key) || self.deleted.get(hash(key)).is_some_and(|when| when.is_recent(now))
    }

    pub fn with_id(&self, makers: impl IntoIterator<Item = usize>, id: &Value) -> Option<u64> {
        let text = text_of(id);
        makers.into_iter().find_map(|maker| self.ids.get(&hash((maker, &text))).copied())
    }

    fn offered<'a>(&'a self, latest: Option<&'a VecDeque<u64>>) -> impl Iterator<Item = (u64, &'a Thing)> {
        latest.into_iter().flatten().filter_map(|made_in| Some((*made_in, self.all.get(made_in)?)))
    }

    pub fn of_kind(&self, kind: usize) -> impl Iterator<Item = (u64, &Address)> {
        let things = self.offered(self.latest_of_kind.get(&kind));
        things.filter_map(move |(made_in, thing)| Some((made_in, thing.addresses.iter().find(|one| one.kind == kind)?)))
    }

    pub fn of_maker(&self, maker: usize) -> impl Iterator<Item = (u64, &Thing)> {
        self.offered(self.latest_of_maker.get(&maker))
    }
}
