//! What the user has allowed, and which operations are left out without it.

use restest_model::{Effect, Model};

#[derive(Clone, Debug, Default)]
pub struct Consent {
    /// Anything on the API may be changed.
    pub disposable: bool,
    /// The operations that `--include` names exactly.
    pub named: Vec<usize>,
}

impl Consent {
    pub fn covers(&self, operation: usize) -> bool {
        self.disposable || self.named.contains(&operation)
    }

    /// Why no request to an operation could keep to what the run made, if none could.
    pub fn left_out(&self, model: &Model, operation: usize) -> Option<&'static str> {
        let about = &model.operations[operation];
        let may_own_its_path = about.chain.iter().any(|kind| !model.makers(*kind).is_empty());
        if self.covers(operation) || may_own_its_path {
            return None;
        }
        match model.effects[operation] {
            Effect::Reads => None,
            Effect::Computes | Effect::Creates { .. } if about.chain.is_empty() => None,
            Effect::Creates { .. } if model.is_clear_creation(operation) => None,
            _ if !model.selectors(operation).is_empty() => None,
            _ if about.chain.is_empty() => {
                Some("it may change what was there, and names nothing that a run could make")
            }
            _ => Some("it changes what its path names, and no operation in this run makes that"),
        }
    }
}
