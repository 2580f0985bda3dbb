//! The scheduler, the run loop and the event stream. Internal to restest; it touches no file and no terminal.
//!
//! The calling thread owns generation. Requests run on a tokio runtime, and judging on a thread of its own.

mod dispatch;
mod flights;
mod health;
mod inquiries;
mod judging;
mod lap;
mod lockout;
mod prospects;
mod replay;
mod run;
mod scheduler;

pub use health::Ending;
pub use replay::Replayer;
pub use run::{Campaign, Limits, Summary};
