//! A finding as the ledger holds it.

use std::sync::Arc;

use restest_model::Standing;
use restest_plugin_api::{Interaction, Severity};

#[derive(Clone, Debug, Default)]
pub struct Fault {
    pub id: String,
    pub kind: String,
    pub code: u16,
    pub severity: Severity,
    pub operation: String,
    pub message: String,
    /// What tells it from others of its kind at its operation.
    pub cause: String,
    pub count: u64,
    /// `None` if it wasn't tried again.
    pub confirmed: Option<bool>,
    pub standing: Standing,
    /// Some of the different things that led to it.
    pub triggers: Vec<String>,
    /// The last one shows it.
    pub steps: Vec<Arc<Interaction>>,
    /// When the server ended: the requests that may have done it, the likeliest first, each as its steps.
    pub suspects: Vec<Vec<Arc<Interaction>>>,
}

pub(crate) fn trigger(interaction: &Interaction) -> String {
    match (&interaction.case.change, &interaction.case.series) {
        (Some(change), _) => format!("{} at {}: {}", change.operator, change.place, change.description),
        (_, Some(step)) => format!("{}, step {}", step.kind, step.step),
        _ => format!("a request of the strategy {}", interaction.case.strategy),
    }
}
