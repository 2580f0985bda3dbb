//! Sending a finding again: to confirm it, to find what it depends on, to shrink it, and to replay it.

mod confirm;
mod cuts;
mod differences;
mod fatal;
mod guided;
mod ignored;
mod infer;
mod isolate;
mod prober;
mod props;
mod recipe;
mod replay;
mod setups;
mod shrink;
mod simplify;
mod stage;
mod state;

pub use confirm::confirm;
pub use guided::{aim_of, check_of};
pub use infer::with_bindings;
pub use recipe::follow;
pub use replay::{Verdict, replay};
