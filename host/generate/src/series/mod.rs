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
    /// How often it runs in a round. One whose outcome depends on what is drawn needs more tries.
    pub turns: usize,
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

/// The positions in `SERIES` of one round. Each series has its first turn before any has its second.
pub fn round(runs: impl Fn(&Series) -> bool) -> Vec<usize> {
    let running = SERIES.iter().enumerate().filter(|(_, series)| runs(series));
    let mut turns: Vec<(usize, usize)> =
        running.flat_map(|(position, series)| (0..series.turns).map(move |turn| (turn, position))).collect();
    turns.sort_unstable();
    turns.into_iter().map(|(_, position)| position).collect()
}

pub fn series_names() -> impl Iterator<Item = &'static str> {
    SERIES.iter().map(|series| series.name)
}
