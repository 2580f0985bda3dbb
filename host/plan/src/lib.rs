//! The files in which users say what to send: plans and dictionaries. Internal to restest; it builds no values.

mod dictionary;
mod filter;
mod plan;
mod read;
mod schema;
mod sources;

pub use dictionary::Dictionary;
pub use filter::{Filter, Pattern};
pub use plan::{DEFAULT_PLAN, Kind, Level, Plan, Strategy};
pub use schema::{dictionary_schema, plan_schema};
pub use sources::{Ask, Source};
