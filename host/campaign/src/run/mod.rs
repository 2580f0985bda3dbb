//! A run: what it is given, and what it comes to.

mod cleanup;
mod ending_time;
mod finish;
mod knock;
mod state;
mod tasks;
mod testing;

pub use state::{Campaign, Limits, Summary};
