//! Listeners that count, and what is written from their counts. Internal to restest.

mod access;
mod blockers;
mod explanation;
mod formats;
mod merge;
mod model;
mod regression;
mod states;
mod summary;
mod tally;
mod text;
mod wording;

pub use access::{Access, AccessCell, AccessRow, AccessUser, Permission};
pub use explanation::{explain_cause, explain_finding, explain_kind};
pub use formats::{FORMATS, Format, HAR, Har};
pub use merge::merge;
pub use model::*;
pub use regression::left_out_of_tests;
pub use states::lifecycles;
pub use summary::{finding_line, summary};
pub use tally::Tally;
pub use text::{plain, plural, quoted};
