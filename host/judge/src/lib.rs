//! The passive oracles, and the ledger of findings. Internal to restest; it does no I/O, and knows no check by name.
//!
//! All that it concludes follows from the interactions and the rulings, so a stored run gives the same findings again.

mod background;
mod causes;
mod closing;
mod entry;
mod fault;
mod history;
mod judge;
mod kinds;
mod ledger;
mod oracles;
mod outages;
mod past;
mod triggers;
mod weight;
mod wordings;

pub use causes::{Evidence, Lead, may_be_the_same};
pub use fault::{Fault, wording_of};
pub use judge::{Judge, Level, Outcome, PluginOracle, Unchecked};
pub use kinds::{KINDS, PLUGIN, SERVER_STOPPED, is_a_server_error};
pub use weight::{to_read_once, weight};
