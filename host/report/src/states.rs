//! The states that things were brought into, and the operations tried in each.

use indexmap::IndexMap;
use restest_document::Api;
use restest_model::states::Visit;
use serde::{Deserialize, Serialize};

/// The states of one kind of thing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    /// The operation that makes such things.
    pub made_by: String,
    pub member: String,
    /// In the order that they were reached.
    pub states: Vec<State>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub name: String,
    pub tried: Vec<TriedInState>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TriedInState {
    pub operation: String,
    pub accepted: bool,
    /// The other states that it led to.
    pub leads_to: Vec<String>,
}

/// Only for things whose state was seen to change.
pub fn lifecycles(api: &Api, visits: &[Visit]) -> Vec<Lifecycle> {
    type States<'a> = IndexMap<&'a String, IndexMap<usize, TriedInState>>;
    let mut all: IndexMap<(usize, &String), States<'_>> = IndexMap::new();
    let name = |operation: usize| api.operations[operation].name.to_string();
    for visit in visits {
        let states = all.entry((visit.maker, &visit.member)).or_default();
        let tried = states.entry(&visit.state).or_default().entry(visit.operation).or_default();
        tried.operation = name(visit.operation);
        tried.accepted |= visit.is_accepted;
        if let Some(next) = visit.leads_to.as_ref().filter(|next| !tried.leads_to.contains(next)) {
            tried.leads_to.push(next.clone());
            states.entry(next).or_default();
        }
    }
    all.retain(|_, states| states.len() > 1);
    let lifecycle = |((maker, member), states): ((usize, &String), States<'_>)| {
        let states = states.into_iter().map(|(name, mut tried)| {
            tried.sort_keys();
            State { name: name.clone(), tried: tried.into_values().collect() }
        });
        Lifecycle { made_by: name(maker), member: member.clone(), states: states.collect() }
    };
    all.into_iter().map(lifecycle).collect()
}

impl State {
    pub fn refused(&self) -> Vec<&str> {
        self.tried.iter().filter(|one| !one.accepted).map(|one| one.operation.as_str()).collect()
    }
}
