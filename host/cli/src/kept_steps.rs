//! Steps for another run to follow: with where each value came from, and without the replies that held the old ids.

use std::sync::Arc;

use restest_campaign::HeadStart;
use restest_checks::again::with_bindings;
use restest_document::Api;
use restest_model::Model;
use restest_plugin_api::{Content, Intent, Interaction, Response};
use restest_wire::place::Root;
use restest_wire::reread::broken_keyword;

/// No run sends this many requests, so an old step is never taken for one of its own.
const FIRST_OLD_ID: u64 = 1 << 48;

/// Whether the document allows every value of a request.
fn is_valid(api: &Api, step: &Interaction) -> bool {
    api.operation(&step.case.operation).is_some_and(|operation| {
        let roots = operation.parameters.iter().filter_map(|parameter| Root::of(operation, &parameter.place));
        roots.chain([Root::body()]).all(|root| broken_keyword(api, operation, &step.case, &root).is_none())
    })
}

/// Whether a kept step still means what it did: one that was valid is valid, and one that broke a rule breaks one.
pub fn fits(api: &Api, step: &Interaction) -> bool {
    let Some(operation) = api.operation(&step.case.operation) else { return false };
    match &step.case.change {
        Some(change) => {
            let is_judged_by_schema = change.keyword.as_deref().is_some_and(|keyword| keyword != "content")
                && step.case.body.as_ref().is_none_or(|body| body.raw.is_none());
            let was_at_a_limit = change.inside.is_some();
            Root::of(operation, &change.place).is_none_or(|root| {
                let breaks = broken_keyword(api, operation, &step.case, &root).is_some();
                if is_judged_by_schema { breaks } else { !was_at_a_limit }
            })
        }
        None => step.case.intent != Intent::Acceptable || is_valid(api, step),
    }
}

/// The last reply is what a finding or a refusal is about, so it may be kept.
pub fn for_keeping(model: &Model, steps: &[Arc<Interaction>], keeps_last_reply: bool) -> Vec<Arc<Interaction>> {
    let mut kept = with_bindings(model, steps);
    for (position, step) in kept.iter_mut().enumerate() {
        let is_valid = is_valid(&model.api, step);
        let step = Arc::make_mut(step);
        step.trial = None;
        // The intent records whether the document allowed it then.
        if step.case.change.is_none() && step.case.intent != Intent::Pushing {
            step.case.intent = if is_valid { Intent::Acceptable } else { Intent::Unknown };
        }
        if !keeps_last_reply || position + 1 < steps.len() {
            step.response = step.status().map(|status| Response::new(status, vec![], Content::default()));
        }
    }
    kept
}

pub fn renumbered(steps: &[Arc<Interaction>]) -> Vec<Arc<Interaction>> {
    let renumber = |step: &Arc<Interaction>| {
        let mut step = Interaction::clone(step);
        let case = &mut step.case;
        let origins = case.origins.values_mut().filter_map(|origin| origin.interaction.as_mut());
        let bindings = case.bindings.iter_mut().map(|binding| &mut binding.step);
        let control = case.change.as_mut().and_then(|change| change.of.as_mut());
        for id in origins.chain(bindings).chain(control).chain([&mut step.id]) {
            *id |= FIRST_OLD_ID;
        }
        Arc::new(step)
    };
    steps.iter().map(renumber).collect()
}

/// What a run found out about making its operations work.
pub struct Learned {
    pub recipes: Vec<Vec<Arc<Interaction>>>,
    pub refusals: Vec<Arc<Interaction>>,
}

impl Learned {
    pub fn head_start(&self, model: &Model) -> HeadStart {
        let recipes = self.recipes.iter().map(|steps| renumbered(&for_keeping(model, steps, false))).collect();
        HeadStart { recipes, refusals: self.refusals.clone(), ..HeadStart::default() }
    }
}
