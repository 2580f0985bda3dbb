use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Expectation, Interaction};

/// Looks at every interaction, in the order they finished, and says what is wrong with it.
pub trait Oracle {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged>;

    /// One answer per interaction. An oracle in another process overrides this to pipeline its calls.
    fn judge_all(&mut self, interactions: &[Arc<Interaction>]) -> Vec<Result<Vec<Finding>, Unjudged>> {
        interactions.iter().map(|interaction| self.judge(interaction)).collect()
    }
}

/// Why an oracle could not check a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unjudged(pub String);

/// Something wrong with one interaction. Those with the same kind, operation and cause are reported as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    pub kind: String,
    pub severity: Severity,
    pub message: String,
    /// Tells this fault from others of its kind. Without it, the message less its numbers and ids does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The ids of recent interactions that the finding rests on. They become its earlier steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<u64>,
    /// The operation at fault, when it is not the one that showed the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// What is true of the last reply once the fault is fixed. Without any, it can't be exported as a test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expect: Vec<Expectation>,
}

impl Finding {
    pub fn new(kind: impl Into<String>, severity: Severity, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), severity, message: message.into(), ..Self::default() }
    }

    #[must_use]
    pub fn because(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    #[must_use]
    pub fn after(mut self, related: impl IntoIterator<Item = u64>) -> Self {
        self.related.extend(related);
        self
    }

    #[must_use]
    pub fn expecting(mut self, expectations: impl IntoIterator<Item = Expectation>) -> Self {
        self.expect.extend(expectations);
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The API failed at its job.
    #[default]
    Error,
    /// A disagreement in which the document may be the one at fault.
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// Hears what happens in a run, to fill an index or write a report.
pub trait Listener {
    fn hear(&mut self, event: &Event);
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    Interaction(Arc<Interaction>),
    /// A stretch of the run with one purpose begins, `at` seconds in.
    Phase {
        name: String,
        at: f64,
    },
    /// A fault is reported for the first time.
    Finding {
        id: String,
        finding: Finding,
        at: f64,
    },
}
