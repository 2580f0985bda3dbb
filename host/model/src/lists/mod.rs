//! What the names, descriptions and schemas of a list's inputs suggest that they do. A check has to show it.

mod filters;
mod listing;
mod rows;
mod sorting;

pub use filters::{Comparison, Filter};
pub use listing::{Counting, Listing, Position, Size};
pub use rows::{has_more, member_of, next_address, next_token, row_id, rows_pointer};
pub use sorting::{Direction, Order, Sorting};
