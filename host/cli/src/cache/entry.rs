//! What the cache has for one operation.

use std::sync::Arc;

use restest_campaign::HeadStart;
use restest_document::Api;
use restest_model::{Inquiry, Model, Pass};
use restest_plugin_api::Interaction;
use restest_report::Fault;
use serde::{Deserialize, Serialize};

use crate::causes::is_a_passing_crash;
use crate::compile::inquiry;
use crate::kept_steps::{fits, for_keeping, renumbered};

pub const FORMAT: u32 = 1;
const MOST_FINDINGS: usize = 24;
const MOST_REFUSALS: usize = 12;
/// A finding that this many runs in a row didn't see is taken to be fixed. Some may be of a branch that fixes it.
const MISSES_TO_FORGET: u32 = 5;

#[derive(Serialize, Deserialize)]
struct PastFinding {
    finding: Fault,
    misses: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub format: u32,
    /// The document's title.
    pub api: String,
    pub operation: String,
    /// Steps that made the operation work. The last is its own.
    recipe: Vec<Arc<Interaction>>,
    refusals: Vec<Arc<Interaction>>,
    findings: Vec<PastFinding>,
}

/// What one run learned about the operation.
pub struct Learned<'a> {
    pub recipe: Option<&'a Vec<Arc<Interaction>>>,
    pub refusals: Vec<&'a Arc<Interaction>>,
    pub findings: Vec<&'a Fault>,
    /// The run went to its end, so that a finding's absence means something.
    pub is_whole: bool,
}

impl Entry {
    pub fn empty(api: &str, operation: &str) -> Self {
        Self { format: FORMAT, api: api.into(), operation: operation.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.recipe.is_empty() && self.refusals.is_empty() && self.findings.is_empty()
    }

    /// Returns whether there was any part that the document no longer allows.
    pub fn drop_outdated(&mut self, api: &Api) -> bool {
        let size = |entry: &Self| entry.recipe.len() + entry.refusals.len() + entry.findings.len();
        let before = size(self);
        if !self.recipe.iter().all(|step| fits(api, step)) {
            self.recipe.clear();
        }
        self.refusals.retain(|refusal| fits(api, refusal));
        self.findings.retain(|past| past.finding.steps.iter().all(|step| fits(api, step)));
        size(self) < before
    }

    pub fn add_to(self, head_start: &mut HeadStart) {
        head_start.recipes.extend(Some(renumbered(&self.recipe)).filter(|steps| !steps.is_empty()));
        head_start.refusals.extend(self.refusals);
        for PastFinding { finding, .. } in self.findings {
            let (steps, holds) = (renumbered(&finding.steps), crate::kinds::named(&finding.kind).holds);
            head_start.findings.push(Inquiry { pass: Pass::Recall, steps, holds, ..inquiry(&finding) });
        }
    }

    pub fn absorb(&mut self, learned: Learned<'_>, model: &Model) {
        if let Some(recipe) = learned.recipe {
            self.recipe = for_keeping(model, recipe, false);
        }
        for refusal in learned.refusals {
            if self.refusals.iter().all(|known| known.request != refusal.request) {
                self.refusals.extend(for_keeping(model, std::slice::from_ref(refusal), true));
            }
        }
        self.refusals.drain(..self.refusals.len().saturating_sub(MOST_REFUSALS));

        for past in &mut self.findings {
            past.misses += u32::from(learned.is_whole);
        }
        // A run that began with a request that ends the server would test nothing.
        for fault in learned.findings.into_iter().filter(|fault| !fault.ends_the_server() && !is_a_passing_crash(fault))
        {
            let position = self.findings.iter().position(|past| past.finding.id == fault.id);
            let earlier = position.map(|position| self.findings.remove(position).finding);
            let now = Fault { steps: for_keeping(model, &fault.steps, true), ..fault.for_another_run() };
            let is_better = |earlier: &Fault| earlier.stands_alone == Some(true) && now.stands_alone != Some(true);
            self.findings.push(PastFinding { finding: earlier.filter(is_better).unwrap_or(now), misses: 0 });
        }
        self.findings.retain(|past| past.misses < MISSES_TO_FORGET);
        self.findings.sort_by_key(|past| (past.finding.severity, past.misses));
        self.findings.truncate(MOST_FINDINGS);
    }
}
