use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

/// A map that forgets: when the newer of its two halves is full, the older is dropped.
pub struct Recent<V> {
    newer: HashMap<u64, V>,
    older: HashMap<u64, V>,
}

const HALF: usize = 8192;

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { newer: HashMap::default(), older: HashMap::default() }
    }
}

impl<V> Recent<V> {
    pub fn insert(&mut self, key: u64, value: V) {
        if self.newer.len() >= HALF {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(key, value);
    }

    pub fn get(&self, key: u64) -> Option<&V> {
        self.newer.get(&key).or_else(|| self.older.get(&key))
    }

    pub fn remove(&mut self, key: u64) -> Option<V> {
        let older = self.older.remove(&key);
        self.newer.remove(&key).or(older)
    }
}

pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
