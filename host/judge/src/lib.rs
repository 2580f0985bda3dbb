//! The passive oracles, and the ledger of findings. Internal to restest; it does no I/O, and knows no check by name.
//!
//! All that it concludes follows from the interactions and the rulings, so a stored run gives the same findings again.

mod background;
mod causes;
mod fault;
mod history;
mod judge;
mod kinds;
mod ledger;
mod oracles;
mod outages;
mod weight;

pub use fault::Fault;
pub use judge::{Judge, Level, Outcome, PluginOracle, Unchecked};
pub use kinds::{KINDS, PLUGIN, SERVER_STOPPED};
pub use weight::{to_read_once, weight};
