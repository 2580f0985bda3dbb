//! Listeners that count, and what is written from their counts. Internal to restest.

mod blockers;
mod formats;
mod merge;
mod model;
mod summary;
mod tally;
mod text;

pub use formats::{FORMATS, Format, HAR, Har};
pub use merge::merge;
pub use model::*;
pub use summary::{finding_line, summary};
pub use tally::Tally;
pub use text::{plain, plural};
