//! The run's randomness. The generator and the derivation of streams are a compatibility surface.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use restest_plugin_api::Random;

/// What a stream is for. Each purpose has its own, so that one can't shift another's draws.
#[derive(Clone, Copy)]
pub enum Lane {
    Ordinary = 0,
    Check = 1,
    Probe = 3,
}

pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    pub fn new(seed: u64, lane: Lane, number: u64) -> Self {
        let base = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
        Self(Xoshiro256PlusPlus::seed_from_u64(base ^ ((lane as u64) << 56) ^ number))
    }
}

impl Random for Stream {
    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}
