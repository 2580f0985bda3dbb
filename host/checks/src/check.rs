//! The one abstraction for a rule that sends its own requests.

use async_trait::async_trait;
use restest_model::{Family, FaultKind, Model};

use restest_plugin_api::{Aim, Interaction};

use crate::call::Caller;
use crate::lab::{Lab, Untried};

pub struct About {
    /// Its switch is the setting `series.NAME`.
    pub name: &'static str,
    /// What it does, for the docs.
    pub steps: &'static str,
    pub kinds: &'static [&'static FaultKind],
    pub timing: Timing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It has this many turns in each round of an operation's checks. One whose outcome depends on what is drawn needs
    /// several.
    Rounds(usize),
    /// Each target once, before anything else, as soon as its operation has worked.
    FirstSweep,
    /// Each target once, early. After that it is tried again now and then, the more often the more it has found.
    Sweep,
    /// The same, with a share of its own, since an attempt takes many requests.
    Deep,
}

/// Where a check applies.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub operation: usize,
    /// Written as in a dictionary.
    pub place: Option<String>,
    pub user: Caller,
}

impl Target {
    pub fn at(operation: usize) -> Self {
        Self { operation, place: None, user: Caller::Own }
    }

    /// The target of the attempt that a step is the first of.
    pub fn of(first: &Interaction, model: &Model) -> Option<Self> {
        let Some(aim) = first.case.series.as_ref().and_then(|mark| mark.aim.as_ref()) else {
            return model.api.position(&first.case.operation).map(Self::at);
        };
        let user = aim.user.as_deref().map_or(Caller::Own, |name| Caller::called(name, &model.access));
        Some(Self { operation: model.api.position(&aim.operation)?, place: aim.place.clone(), user })
    }

    /// As the steps of an attempt record it.
    pub fn aim(&self, model: &Model) -> Aim {
        let mut aim = Aim::default();
        aim.operation = model.api.operations[self.operation].name.clone();
        aim.place.clone_from(&self.place);
        aim.user = (self.user != Caller::Own).then(|| self.user.name(&model.access).into());
        aim
    }
}

#[async_trait(?Send)]
pub trait Check: Sync {
    fn about(&self) -> &'static About;

    fn targets(&self, model: &Model) -> Vec<Target>;

    /// In a sweep, the operation that must have worked before a target is tried.
    fn waits_for(&self, on: &Target, _: &Model) -> usize {
        on.operation
    }

    /// Whether it waits for nothing, since it may be the only way to make its operations work.
    fn starts_at_once(&self) -> bool {
        false
    }

    /// Whether an accepted reply of that operation shows an attempt to be worth its requests. If not, a later one may.
    fn is_called_for(&self, _: &Target, _: &Model, _: &Interaction) -> Result<(), Untried> {
        Ok(())
    }

    /// One attempt. It tells the lab of each rule that it puts to the test. `Untried` neither confirms nor refutes.
    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried>;
}

/// The creations whose families have what a check needs.
pub(crate) fn creations(model: &Model, has_what_it_needs: impl Fn(&Family) -> bool) -> Vec<Target> {
    let families = model.allowed().filter_map(|operation| model.family(operation));
    families.filter(has_what_it_needs).map(|family| Target::at(family.creation)).collect()
}
