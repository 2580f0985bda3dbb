//! Whatever sends requests and judges the replies: the checks, and the confirming, shrinking and replaying of
//! findings. Internal to restest. All of it works through a [`Lab`], and knows no generator, engine or ledger.

mod access;
pub mod again;
mod call;
mod check;
mod checks;
mod compare;
mod contrast;
mod copies;
mod covering;
mod editable;
mod lab;
mod lists;
mod markers;
mod relayed;
mod subject;
mod things;
mod workflow;

pub use call::{Basis, Call, Caller, Fill, Pin, Pinned};
pub use check::{About, Check, Target, Timing};
pub use checks::{CHECKS, add_check, check_named, fault_kinds};
pub use lab::{Lab, Reply, Scope, Untried};
pub use relayed::{PLUGIN_FAILED, Relayed, vet};
