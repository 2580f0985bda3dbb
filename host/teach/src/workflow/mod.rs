//! Workflows, from Arazzo 1.0 and 1.1. The check that runs them is in `restest-checks`.

mod condition;
mod expression;
mod read;

use restest_plugin_api::Location;
use serde_json::Value;

pub use condition::{Condition, Criterion, Operand};
pub use expression::{Expression, Written};
pub use read::read_workflows;

pub struct Workflow {
    pub id: String,
    /// The inputs that its schema gives a value. The run's sources fill the others.
    pub stated_inputs: Vec<(String, Value)>,
    pub depends_on: Vec<String>,
    pub steps: Vec<Step>,
    pub outputs: Vec<(String, Written)>,
}

pub struct Step {
    pub id: String,
    /// What its requests are marked with, so that a replay finds them.
    pub role: &'static str,
    pub target: Target,
    pub parameters: Vec<Parameter>,
    pub body: Option<Payload>,
    pub criteria: Vec<Criterion>,
    pub on_success: Vec<Action>,
    pub on_failure: Vec<Action>,
    pub outputs: Vec<(String, Written)>,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Operation(usize),
    Workflow(String),
}

#[derive(Clone)]
pub struct Parameter {
    /// As in a dictionary, or the name of a workflow's input.
    pub place: String,
    pub location: Option<Location>,
    pub value: Written,
}

pub struct Payload {
    pub media_type: String,
    /// With null wherever a part goes. Without one, the sources build the rest.
    pub frame: Option<Value>,
    /// Each with its JSON Pointer.
    pub parts: Vec<(String, Written)>,
}

#[derive(Clone)]
pub struct Action {
    pub name: String,
    pub kind: ActionKind,
    pub step: Option<String>,
    pub workflow: Option<String>,
    pub criteria: Vec<Criterion>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ActionKind {
    End,
    Goto,
    Retry { after_seconds: f64, limit: u64 },
}
