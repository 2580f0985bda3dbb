//! The built-in oracles, and the grouping of what they see into findings. Internal to restest; it does no I/O.
//!
//! All that it concludes follows from the interactions alone, so a stored run judged again gives the same findings.

mod causes;
mod history;
mod judge;
mod kinds;
mod ledger;
mod oracles;
mod weight;

pub use causes::{masked, message_of};
pub use judge::{Judge, Level, Outcome, PluginOracle, Unchecked};
pub use kinds::{kind_names, meaning_of};
pub use ledger::{Fault, Suspicion};
pub use weight::{to_read_once, weight};
