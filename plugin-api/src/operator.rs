use serde_json::Value;

use crate::{Case, Credentials, Intent, Location, Random};

/// Proposes single changes to a case that the API accepted. The host makes one mutant of each.
pub trait Operator {
    /// `None` means "not yet": the host asks about the same case again later.
    fn mutate(&mut self, case: &Case, random: &mut dyn Random) -> Option<Vec<Edit>>;
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edit {
    /// Written as in a dictionary: `limit`, `body.pets[].name`.
    pub place: String,
    /// The exact JSON Pointer inside that parameter or body. Without it, `[]` means the first element.
    pub pointer: Option<String>,
    pub action: Action,
    pub intent: Intent,
    pub description: String,
    /// The change is only another spelling of an allowed value.
    pub harmless: bool,
    /// For a value on a limit, the value one step inside it.
    pub inside: Option<Value>,
}

impl Edit {
    pub fn new(place: impl Into<String>, action: Action, intent: Intent, description: impl Into<String>) -> Self {
        let (place, description) = (place.into(), description.into());
        Self { place, pointer: None, action, intent, description, harmless: false, inside: None }
    }
}

/// Protocol 1 carries `Set` and `Remove`; the rest are for built-in operators.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action {
    Set(Value),
    Remove,
    /// Send the parameter somewhere else.
    Move(Location),
    /// Send this text as the body.
    Raw(String),
    /// Send the same body under this `Content-Type`.
    Label(String),
    Credentials(Credentials),
}
