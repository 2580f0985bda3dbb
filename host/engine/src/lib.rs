//! Sends a request and returns an interaction: credentials, limits, pacing, and the one gate on where requests go.
//!
//! Internal to restest. It doesn't know why a request was built.

mod client;
mod coding;
mod connection;
mod credential;
mod credentials;
mod csrf;
mod exchange;
mod fetch;
mod jar;
mod login;
mod long_replies;
mod pacing;
mod request;
mod secrets;
mod send;
mod session;
mod signing;
mod slash;
mod standing;
mod tls;
mod visit;

pub use client::Transport;
pub use connection::Connection;
pub use credentials::Credentials;
pub use fetch::fetch;
pub use login::{Login, Provided, Provider, Token, User};
pub use pacing::{Throttle, retry_after};
pub use secrets::Secrets;
pub use send::Engine;
pub use signing::Signer;
pub use visit::Call;
