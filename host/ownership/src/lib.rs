//! A run changes and deletes only what it made. This crate keeps track of what that is, and holds each request to it.
//! Internal to restest. It builds no values and sends nothing: it objects, and asks for the requests that it needs.

mod bounded;
mod claims;
mod consent;
mod objection;
mod ownership;
mod paths;
mod places;
mod proofs;
mod sightings;
mod things;

pub use bounded::{Recent, hash};
pub use consent::Consent;
pub use objection::{Need, Objection};
pub use ownership::{Ownership, SharedOwnership};
pub use things::Leftover;
