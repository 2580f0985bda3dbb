//! Any OpenAPI version in; one [`Api`], its validators and diagnostics out. Internal to restest.
//!
//! This crate does no I/O: it is handed a way to read.

mod files;
mod model;
mod node;
mod read;
mod route;
pub mod rules;
pub mod schema;
mod survey;

pub use files::Fetch;
pub use model::*;
pub use read::read;
pub use route::{Piece, Template};
