//! Where requests come from: plans, dictionaries, sources, invention, memory, operators and series.
//!
//! Internal to restest. It knows neither the clock, the budget, the engine nor the store.

mod build;
mod dictionary;
mod entry;
mod foresee;
mod freshen;
mod generator;
mod invent;
mod learn;
mod leftovers;
mod memory;
mod mutate;
mod operators;
mod parts;
pub mod plan;
mod rerun;
mod rng;
mod script;
mod series;
mod shape;
mod shard;
mod shrink;
mod sources;
mod words;

pub use build::Abandoned;
pub use dictionary::Dictionary;
pub use entry::Entry;
pub use generator::{Extensions, Generator, Next, Setup};
pub use invent::word;
pub use memory::{Identity, Outlook, Role};
pub use operators::operator_names;
pub use rerun::{Inquiry, Verdict};
pub use rng::{Lane, Stream};
pub use script::{Answer, Script, Step};
pub use series::series_names;
pub use shard::Shard;
