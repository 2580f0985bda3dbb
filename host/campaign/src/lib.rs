//! The scheduler, the run loop, the labs and the event stream. Internal to restest; it touches no file and no
//! terminal, and knows no check or kind by name.
//!
//! The calling thread owns generation. Requests run on a tokio runtime, and judging on a thread of its own.

mod casting;
mod cost;
mod dispatch;
mod experience;
mod flights;
mod gate;
mod health;
mod inquiries;
mod judging;
mod lab;
mod lap;
mod leases;
mod leftovers;
mod lockout;
mod message;
mod prospects;
mod recheck;
mod replay;
mod rounds;
mod run;
mod scheduler;
mod script;
mod specimens;
mod sweep;

pub use experience::HeadStart;
pub use health::Ending;
pub use recheck::Rechecker;
pub use replay::Replayer;
pub use rounds::Coverage;
pub use run::{Campaign, Limits, Summary};
