//! The vocabulary of restest, and the traits that its sources, operators and oracles implement.
//!
//! Built-in parts and plugins use the same types. Every structure may gain members, so build them with their
//! constructors or from `Default`.

pub mod acting;
mod case;
mod evidence;
mod finding;
mod interaction;
mod operator;
pub mod protocol;
mod source;

pub use case::{Aim, Binding, Body, Case, Change, Credentials, Intent, Location, Origin, Parameter, SeriesStep};
pub use evidence::{Expectation, Need, Operand, Quality};
pub use finding::{Event, Finding, Listener, Oracle, Severity, Unjudged};
pub use interaction::{Content, CredentialUse, FailureKind, HIDDEN, Interaction, Purpose, Request, Response, Trial};
pub use operator::{Action, Edit, Operator};
pub use serde_json::{Value, json};
pub use source::{PlaceSchema, Question, Random, Suggestion, ValueProvider};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
