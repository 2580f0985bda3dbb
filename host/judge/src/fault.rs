//! A finding as the ledger holds it.

use std::sync::Arc;

use restest_model::Standing;
use restest_model::needs::trigger_words;
use restest_plugin_api::{Expectation, Interaction, Need, Severity};

/// Stands between a bare crash's wording and its trigger.
const WHEN: &str = " | ";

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
    /// For a crash whose reply doesn't say why: what sets it off. Empty if that wasn't found.
    pub needs: Option<Vec<Need>>,
    pub expect: Vec<Expectation>,
    /// The earlier writes that may have set a crash up, and whether they are all that could have.
    pub background: Vec<Arc<Interaction>>,
    pub is_background_whole: bool,
}

pub(crate) fn signature(wording: &str, needs: &[Need]) -> String {
    if needs.is_empty() { wording.into() } else { format!("{wording}{WHEN}{}", trigger_words(needs)) }
}

/// A crash's signature less its trigger.
pub fn wording_of(signature: &str) -> &str {
    signature.split(WHEN).next().unwrap_or_default()
}

pub(crate) fn trigger(interaction: &Interaction) -> String {
    match (&interaction.case.change, &interaction.case.series) {
        (Some(change), _) => format!("{} at {}: {}", change.operator, change.place, change.description),
        (_, Some(step)) => format!("{}, step {}", step.kind, step.step),
        _ => format!("a request of the strategy {}", interaction.case.strategy),
    }
}
