//! What oracles, checks and the ledger say to each other about faults.

use std::sync::Arc;

use restest_plugin_api::{FailureKind, Finding, Interaction, Need, Severity};
use sha2::{Digest, Sha256};

/// The role of a check's step that has all its values from the check and from earlier steps. When the check runs
/// again it is built anew, and a finding keeps it only if it is among the finding's `related`.
pub const EXPERIMENT: &str = "experiment";
/// The role of a check's first read of a list, once it has added its rows.
pub const LIST: &str = "list";

/// What a fault costs, the worst first. Reports go by this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Outage,
    Access,
    Data,
    Crash,
    Other,
}

/// A kind of fault. Its setting, its place in the schemas and its row in the docs follow from this.
pub struct FaultKind {
    pub name: &'static str,
    /// The Web Fuzzing Commons number; those from 900 are ours.
    pub code: u16,
    pub severity: Severity,
    /// For a kind that rests on a comparison, how many times it must show again before it is reported.
    pub holds: u32,
    /// What happened, in a sentence.
    pub meaning: &'static str,
    pub harm: Harm,
    /// Why it matters, in a sentence.
    pub matters: &'static str,
    /// The usual fix, in a sentence.
    pub advice: &'static str,
}

impl FaultKind {
    pub fn finding(&self, message: impl Into<String>, cause: impl Into<String>) -> Finding {
        Finding::new(self.name, self.severity, message).because(cause)
    }
}

pub fn finding_id(kind: &str, operation: &str, cause: &str) -> String {
    Sha256::digest([kind, operation, cause].join("\n"))[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A check has put one rule to the test at one operation. With no findings, the rule held.
#[derive(Clone)]
pub struct Ruling {
    pub kind: &'static FaultKind,
    pub operation: Arc<str>,
    pub findings: Vec<Finding>,
}

impl Ruling {
    pub fn shows(&self, id: &str) -> bool {
        let id_of = |one: &Finding| finding_id(self.kind.name, &self.operation, one.cause.as_deref().unwrap_or(""));
        self.findings.iter().any(|finding| id_of(finding) == id)
    }
}

/// Whether a finding's steps make all that it depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// They showed it on things that they had just made.
    Alone,
    /// It showed only with data that was there already.
    Leaning,
    #[default]
    Unproved,
}

/// How much of an inquiry is done in one go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pass {
    #[default]
    Whole,
    /// Many are waiting, so it is only shown again, on the things that it was about.
    Quick,
    /// After a quick pass: the search for steps that stand alone.
    Second,
    /// A crash whose reply doesn't say why: the search for what in its request sets it off.
    Isolate,
    /// A finding from another run or another server. Its own steps are sent, and no other setup is guessed.
    Recall,
}

/// A finding to put to the test.
#[derive(Clone, Default)]
pub struct Inquiry {
    pub id: String,
    pub kind: String,
    pub operation: String,
    pub severity: Severity,
    /// The last one shows the fault.
    pub steps: Vec<Arc<Interaction>>,
    pub standing: Standing,
    /// How many times it must show again to be reported; 0 if it is reported anyway.
    pub holds: u32,
    pub shrinks: bool,
    pub pass: Pass,
    /// The earlier writes that may have set it up, the oldest first.
    pub background: Vec<Arc<Interaction>>,
    /// For a read of no one thing: it had worked, and `background` has every write since that bears on it.
    pub is_background_whole: bool,
    /// Its operation has accepted some request.
    pub has_worked: bool,
    /// When the server ended: the requests that may have done it, the likeliest first, each as its steps.
    pub suspects: Vec<Vec<Arc<Interaction>>>,
    /// For a crash whose reply doesn't say why: what sets it off, once that is known.
    pub needs: Option<Vec<Need>>,
    /// Its operation has such a crash of another trigger too, which a setup may run into.
    pub has_rivals: bool,
    /// The places of the last step whose values an earlier write has had accepted.
    pub repeats: Vec<String>,
}

/// Whether a request was given up on while it waited for its reply.
pub fn is_hang(interaction: &Interaction) -> bool {
    matches!(interaction.failure_kind, Some(FailureKind::Timeout | FailureKind::Abandoned))
}

/// The name of the check that runs the user's workflows, and of the source of the values that they state.
pub const WORKFLOW: &str = "workflow";
/// The source of a value that a workflow or a plugin's check takes from one of its own steps.
pub const RULE: &str = "rule";
