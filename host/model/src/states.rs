//! Which member of a thing is its state, and what a check tells the run about states.

use restest_plugin_api::Value;
use restest_text::words;

use crate::effects::Effect;
use crate::identifiers::{envelope, unwrapped};
use crate::inputs::Input;
use crate::kinds::{Role, success_schema};
use crate::model::Model;
use crate::vocabulary::says;

const STATES: [&str; 6] = ["status", "state", "stage", "phase", "lifecycle", "step"];
const MOVES: [&str; 6] = ["action", "event", "transition", "command", "decision", "to"];
const DEAD_ENDS: [&str; 9] = ["cancel", "reject", "close", "archive", "void", "abort", "decline", "expire", "revoke"];
const MOST_ACTIONS: usize = 8;
/// Whether a thing is listed may depend on these too.
const EXPOSURES: [&str; 5] = ["visibility", "privacy", "access", "scope", "type"];
/// Any change to a thing may rightly take these back.
const APPROVALS: [&str; 7] = ["approved", "verified", "confirmed", "reviewed", "signed", "published", "validated"];

/// Whether a name is `status`, `orderState` or `state_type`, but not `status_message`.
pub fn names_a_state(name: &str) -> bool {
    let mut parts = words(name);
    parts.pop_if(|last| ["type", "name", "code"].contains(&last.as_str()));
    parts.last().is_some_and(|last| STATES.contains(&last.as_str()))
}

/// Whether a member may decide if a list shows its thing.
pub fn may_hide_its_thing(name: &str) -> bool {
    names_a_state(name) || words(name).last().is_some_and(|last| EXPOSURES.contains(&last.as_str()))
}

pub fn names_an_approval(name: &str) -> bool {
    words(name).iter().any(|word| APPROVALS.contains(&word.as_str()))
}

/// One operation, tried on a thing in one state.
#[derive(Clone, Debug)]
pub struct Visit {
    /// The operation that makes such things.
    pub maker: usize,
    pub member: String,
    pub state: String,
    pub operation: usize,
    pub is_accepted: bool,
    pub leads_to: Option<String>,
}

/// A thing that has been brought into a state, for ordinary requests to find there.
#[derive(Clone, Debug)]
pub struct Specimen {
    pub kind: usize,
    pub state: String,
    /// The values of its path, and that path as it is sent.
    pub address: Vec<Value>,
    pub path: String,
    pub made_in: u64,
    /// The steps that brought it there.
    pub after: Vec<u64>,
    /// The operations that would take it out of its state.
    pub changers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub enum StateNote {
    Visit(Visit),
    Specimen(Specimen),
}

impl Model {
    /// The values that the document lists for a member of what a read gives.
    pub fn listed_values(&self, read: usize, reply: &Value, member: &str) -> Vec<Value> {
        let schemas = &self.api.schemas;
        let whole = success_schema(&self.api.operations[read]);
        let thing = whole.and_then(|id| envelope(reply).map_or(Some(id), |name| schemas.member(id, name)));
        thing.and_then(|id| schemas.member(id, member)).map(|id| self.choices(id)).unwrap_or_default()
    }

    /// The name of the member that is the likeliest to be the state of the thing in a read's reply.
    pub fn state_member(&self, maker: usize, read: usize, reply: &Value) -> Option<String> {
        let settable = self.own_members(maker);
        let rank = |name: &String| {
            let is_listed = self.listed_values(read, reply, name).len() > 1;
            let is_settable = settable.iter().any(|member| member.words == words(name));
            (names_a_state(name) || (is_listed && !is_settable)).then_some((!names_a_state(name), !is_listed))
        };
        let members = unwrapped(reply).as_object()?.iter().filter(|(_, value)| value.is_string());
        members.filter_map(|(name, _)| Some((rank(name)?, name))).min().map(|(_, name)| name.clone())
    }

    /// Whether an operation does something to its subject. `POST /tasks/{id}/submit` does, though its word may add.
    pub fn is_an_action(&self, operation: usize) -> bool {
        let is_beneath = !self.operations[operation].chain.is_empty();
        let is_a_verb = !self.api.operations[operation].name.trim_end_matches('/').ends_with('s');
        match self.effects[operation] {
            Effect::Creates { .. } => is_beneath && is_a_verb && !self.is_clear_creation(operation),
            effect => effect == Effect::Acts,
        }
    }

    /// The actions on a kind of thing that may move it on, those that are likely to be a dead end last.
    pub fn actions_on(&self, kind: usize) -> Vec<usize> {
        let may_move_it = |one: &usize| self.is_an_action(*one) && self.operations[*one].role != Role::Delete;
        let mut actions: Vec<usize> = self.users(kind).iter().copied().filter(may_move_it).collect();
        actions.sort_by_key(|action| says(&self.api.operations[*action].name, &DEAD_ENDS));
        actions.truncate(MOST_ACTIONS);
        actions
    }

    /// The input by which an operation is told which state to go to, or which way.
    pub fn move_input(&self, operation: usize, state: &str) -> Option<Input> {
        let is_it = |input: &Input| {
            let choices = self.choices(input.schema);
            let is_named = names_a_state(&input.words.join(" ")) || input.is_named(&MOVES);
            !choices.is_empty() && (is_named || choices.contains(&state.into()))
        };
        self.inputs(operation).into_iter().find(is_it)
    }
}
