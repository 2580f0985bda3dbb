//! Components, programs and libraries, each adapted to the traits of `plugin-api`.
//!
//! Internal to restest, and its only home of wasmtime, jsonrpsee, libloading and `unsafe`. It knows nothing of what
//! is asked, or why.

mod adapters;
mod child;
mod component;
mod inline;
mod library;
mod pack;
mod plugin;
mod program;
mod sandbox;
mod source;
mod standing;
mod stubs;

pub use pack::pack;
pub use plugin::{Given, Host, Plugin};
pub use source::Source;
pub use standing::{Failure, State};
