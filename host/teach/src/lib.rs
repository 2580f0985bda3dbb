//! Reads what a team has already written down about its API: recorded traffic, workflows and overlays.
//!
//! Internal to restest. It sends nothing, and opens no file.

mod overlay;
pub mod traffic;
pub mod workflow;

pub use overlay::apply_overlay;
