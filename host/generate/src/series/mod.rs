//! Series: fixed steps about a thing that the series itself creates. The oracles for them read each step's role.

mod deletions;
mod family;
mod reads;
mod session;
mod users;
mod writes;

use std::pin::Pin;

pub use family::Family;
pub use session::Session;

use crate::parts::Extent;

type Steps = for<'a> fn(&'a mut Session) -> Pin<Box<dyn Future<Output = Option<()>> + 'a>>;

pub struct Series {
    pub name: &'static str,
    /// Whether the API has the operations that it needs.
    pub applies: fn(&Family) -> bool,
    /// How much of the optional its creation sends.
    pub extent: Extent,
    /// What follows the creation. It ends early, with `None`, when a step that it needs fails.
    pub steps: Steps,
}

pub const SERIES: [Series; 9] = [
    reads::READ_BACK,
    reads::SAFE_GET,
    deletions::READ_AFTER_DELETE,
    deletions::DELETE_TWICE,
    deletions::WRITE_UNDER_DELETED,
    writes::PUT_TWICE,
    writes::CREATE_TWICE,
    writes::REFUSED_WRITE,
    users::OTHER_USER,
];

pub fn series_names() -> impl Iterator<Item = &'static str> {
    SERIES.iter().map(|series| series.name)
}
