//! What the checks of lists share: rows of their own, and ways to walk through the pages.

mod list;
mod walk;

pub use list::{List, Page, has_or_can_get_rows, list_targets, maker_or_list};
pub use walk::{End, Route, Walk, Way};
