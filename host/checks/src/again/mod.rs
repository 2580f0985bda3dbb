//! Sending a finding again: to confirm it, to find what it depends on, to shrink it, and to replay it.

mod confirm;
mod cuts;
mod fatal;
mod guided;
mod infer;
mod props;
mod replay;
mod setups;
mod shrink;
mod stage;

pub use confirm::confirm;
pub use guided::check_of;
pub use replay::{Verdict, replay};
