//! A case to bytes, and bytes back to values. Internal to restest; it does no I/O.

mod body;
mod curl;
mod files;
mod path;
pub mod place;
mod request;
pub mod reread;
mod style;
mod xml;

pub use curl::{curl, quoted};
pub use files::{file_as_text, sample_file};
pub use path::{Unsendable, path_of};
pub use request::{Base, encode, is_loopback, sendable};
pub use style::text_of;
