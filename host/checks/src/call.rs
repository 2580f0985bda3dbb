//! A request as a check asks for it: an operation, a user, and only the values that matter to the check.

use std::sync::Arc;

use restest_model::access::{ANONYMOUS, Policy};
use restest_plugin_api::{Binding, Body, Case, Interaction, Trial, Value};

/// How the places that a call leaves open are filled.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// The request that is likeliest to work.
    Plain,
    /// Like one that has been accepted, with new names. Until one has, a call is filled as `Plain`.
    Proven,
    Least,
    Usual,
    Generous,
    /// With every optional part.
    Full,
    /// The plain request, and the optional parameter at this position.
    With(usize),
    /// Generous, with one value in the body that breaks the document.
    Broken,
}

#[derive(Clone)]
pub enum Basis {
    New(Fill),
    /// The same values as a step of this attempt.
    Again(Arc<Interaction>),
    /// A case from before, with new values for those that must be unique.
    Renewed(Box<Case>),
    /// A case from before, as it was.
    Exactly(Box<Case>),
    /// The very request of the first of the calls that it is sent with.
    AsTheFirst,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Caller {
    /// The run's own user or, for a case from before, whoever sent it then.
    #[default]
    Usual,
    /// The run's own user, whoever sent the case before.
    Own,
    Named(String),
    Anonymous,
}

impl Caller {
    pub fn called(name: &str, policy: &Policy) -> Self {
        match name {
            ANONYMOUS => Self::Anonymous,
            _ if name == policy.own_name() => Self::Own,
            _ => Self::Named(name.into()),
        }
    }

    pub fn name<'a>(&'a self, policy: &'a Policy) -> &'a str {
        match self {
            Self::Usual | Self::Own => policy.own_name(),
            Self::Named(name) => name,
            Self::Anonymous => ANONYMOUS,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pinned {
    Literal(Value),
    /// A value that nothing can have had before.
    Marker,
    /// Such a value, with this text after it.
    MarkerThen(String),
    /// Such a value that starts with this letter, and so has a known place in any order.
    MarkerFrom(char),
    /// Some ordinary value.
    Drawn,
    Absent,
    /// The whole body. Other pins go inside it.
    Frame(Body),
    /// What the step with this id has at a runtime expression.
    From(u64, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    /// Written as in a dictionary. Empty for the whole address.
    pub place: String,
    /// Inside that parameter or body. Without it, `[]` means the first element.
    pub pointer: Option<String>,
    pub value: Pinned,
}

impl Pin {
    pub fn new(place: impl Into<String>, value: Pinned) -> Self {
        Self { place: place.into(), pointer: None, value }
    }

    pub fn literal(place: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::new(place, Pinned::Literal(value.into()))
    }

    /// The same binding, to another step.
    pub fn like(binding: &Binding, step: u64) -> Self {
        let value = Pinned::From(step, binding.from.clone());
        Self { place: binding.place.clone(), pointer: Some(binding.pointer.clone()), value }
    }
}

#[derive(Clone)]
pub struct Call {
    pub operation: usize,
    /// What the step is for. An attempt that is repeated or rechecked finds its steps by this. A call with no role is
    /// no step of a check: it prepares one, or repeats an oracle's finding.
    pub role: &'static str,
    pub basis: Basis,
    pub caller: Caller,
    pub pins: Vec<Pin>,
    /// It updates a thing without giving it another identifier.
    pub keeps_identity: bool,
    /// It has no optional part that isn't pinned.
    pub is_bare: bool,
    /// The steps that brought its subject into its state.
    pub after: Vec<u64>,
    pub trial: Option<Trial>,
    /// It is only a smaller form of what has been confirmed.
    pub is_shrunk: bool,
    /// Its values are meant to be odd, so nothing is to be learned from them.
    pub is_probe: bool,
    /// It is the first step of another run of the check, in an inquiry that makes several.
    pub starts_again: bool,
    /// It belongs to a user's rule, which takes it that each earlier step was carried out once.
    pub counts_steps: bool,
}

impl Call {
    pub fn new(operation: usize, role: &'static str, basis: Basis) -> Self {
        let (caller, pins, trial, keeps_identity, is_shrunk, is_probe, starts_again) = Default::default();
        let (is_bare, after, counts_steps) = Default::default();
        Self {
            operation,
            role,
            basis,
            caller,
            pins,
            trial,
            keeps_identity,
            is_bare,
            after,
            is_shrunk,
            is_probe,
            starts_again,
            counts_steps,
        }
    }

    #[must_use]
    pub fn by(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    #[must_use]
    pub fn pinned(mut self, pins: impl IntoIterator<Item = Pin>) -> Self {
        self.pins.extend(pins);
        self
    }
}
