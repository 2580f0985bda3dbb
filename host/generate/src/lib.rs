//! Where requests come from: sources, invention, memory, learning and operators.
//!
//! Internal to restest. It knows neither findings, the clock, the engine nor the store.

mod build;
mod filler;
mod foresee;
mod freshen;
mod generator;
mod invent;
mod learn;
mod memory;
mod mutate;
mod operators;
mod parts;
mod rng;
mod rules;
mod shape;
mod shard;
mod sources;

pub use build::{Abandoned, Repair};
pub use filler::Filler;
pub use generator::{Extensions, Generator, Setup};
pub use invent::word;
pub use memory::{Identity, Outlook};
pub use operators::operator_names;
pub use parts::Extent;
pub use rng::{Lane, Stream};
pub use shard::Shard;
