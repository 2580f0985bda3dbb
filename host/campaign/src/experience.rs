//! What one run hands on to the next.

use std::sync::Arc;

use restest_model::Inquiry;
use restest_plugin_api::{Case, Interaction};

const MOST_REFUSALS_PER_OPERATION: usize = 12;
const MOST_REFUSAL_BYTES: usize = 8 << 10;

/// What earlier runs learned.
#[derive(Default)]
pub struct HeadStart {
    /// For each operation that worked, steps that made it work.
    pub recipes: Vec<Vec<Arc<Interaction>>>,
    pub refusals: Vec<Arc<Interaction>>,
    pub findings: Vec<Inquiry>,
    /// Requests that showed a fault in some state that isn't known. They are sent about one thing after another.
    pub lookalikes: Vec<Case>,
}

/// The refusals that taught something.
#[derive(Default)]
pub struct Teachings(pub Vec<Arc<Interaction>>);

impl Teachings {
    pub fn add(&mut self, refusal: &Arc<Interaction>) {
        let sizes = [refusal.request.body.as_ref(), refusal.response.as_ref().map(|reply| &reply.body)];
        let is_small = sizes.into_iter().flatten().all(|body| body.len() < MOST_REFUSAL_BYTES);
        let its_operations = self.0.iter().filter(|known| known.case.operation == refusal.case.operation);
        if is_small && its_operations.count() < MOST_REFUSALS_PER_OPERATION {
            self.0.push(refusal.clone());
        }
    }
}
