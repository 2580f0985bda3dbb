//! JSON or YAML text into a value, within limits, and names into words. Internal to restest; it knows no OpenAPI.

mod entry;
mod limits;
mod lines;
mod parsed;
mod pointer;
pub mod secrets;
mod shown;
mod words;
mod yaml;

pub use entry::Entry;
pub use limits::{MOST_BYTES, MOST_DEPTH, MOST_VALUES, RepeatedKeys};
pub use lines::lines_of;
pub use parsed::{Parsed, Problem};
pub use pointer::{child, push_step, steps};
pub use shown::{close_to, nearest, scalar_text, shortened};
pub use words::{is_plural, key, words};
