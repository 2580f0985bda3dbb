//! The one abstraction for a rule that sends its own requests.

use async_trait::async_trait;
use restest_model::{Family, FaultKind, Model};

use crate::lab::{Lab, Untried};

pub struct About {
    /// Its switch is the setting `series.NAME`.
    pub name: &'static str,
    /// What it does, for the docs.
    pub steps: &'static str,
    pub kinds: &'static [&'static FaultKind],
    /// How often it runs in a round. One whose outcome depends on what is drawn needs more tries.
    pub turns: usize,
    pub needs_other_user: bool,
}

/// Where a check applies: the operation of its first step. So a finding's steps name their target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub operation: usize,
}

#[async_trait(?Send)]
pub trait Check: Sync {
    fn about(&self) -> &'static About;

    fn targets(&self, model: &Model) -> Vec<Target>;

    /// One attempt. It tells the lab of each rule that it puts to the test. `Untried` neither confirms nor refutes.
    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried>;
}

/// The creations whose families have what a check needs.
pub(crate) fn creations(model: &Model, has_what_it_needs: impl Fn(&Family) -> bool) -> Vec<Target> {
    let families = model.allowed().filter_map(|operation| model.family(operation));
    families.filter(has_what_it_needs).map(|family| Target { operation: family.creation }).collect()
}
