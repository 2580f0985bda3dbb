//! Sends a request and returns an interaction: credentials, limits, pacing, and the one gate on where requests go.
//!
//! Internal to restest. It doesn't know why a request was built.

mod client;
mod credentials;
mod fetch;
mod pacing;
mod secrets;
mod send;

pub use client::{Transport, is_loopback};
pub use credentials::Credentials;
pub use fetch::fetch;
pub use pacing::{Throttle, retry_after};
pub use secrets::Secrets;
pub use send::Engine;
