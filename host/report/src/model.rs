//! `report.json`. Members may be added; none is ever removed or changed within a format.

use std::collections::BTreeMap;
use std::sync::Arc;

use restest_document::Skipped;
use restest_plugin_api::{Expectation, Interaction, Need, Severity};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::access::Access;
use crate::states::Lifecycle;

pub const FORMAT: u32 = 1;
/// The kind of finding that comes before all others.
const SERVER_STOPPED: &str = "server-stopped";

macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}

records! {
    pub struct Report {
        pub format: u32,
        pub tool: Tool,
        pub api: ApiSummary,
        pub seed: String,
        /// Whether the seed alone gives the same ordinary cases again.
        pub repeats_from_seed: bool,
        /// When the run began, in RFC 3339.
        pub started_at: String,
        pub budget_seconds: f64,
        pub elapsed_seconds: f64,
        pub idle_share: f64,
        pub exit_code: u8,
        pub cut_short: bool,
        /// Why the run ended early, or tested nothing.
        pub ending: Option<String>,
        pub shard: Option<ShardSummary>,
        pub cleanup: Option<Cleanup>,
        pub totals: Totals,
        pub search: Search,
        /// The findings, joined where one fix would cure them. The worst come first.
        pub causes: Vec<Cause>,
        pub findings: Vec<Fault>,
        pub operations: Vec<OperationSummary>,
        /// Who may do what. It takes two users.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub access: Option<Access>,
        pub skipped: Vec<Skipped>,
        /// Operations that weren't called, since they could only change what the run didn't make.
        pub left_out: Vec<Skipped>,
        pub checks: Vec<CheckSummary>,
        /// The states that things were brought into.
        pub states: Vec<Lifecycle>,
        /// What each kind among the findings means.
        pub kinds: Vec<KindSummary>,
        /// Operations that no series could test.
        pub untested_by_series: Vec<Skipped>,
        pub strategies: Vec<StrategySummary>,
        pub sources: Vec<SourceSummary>,
        pub plugins: Vec<PluginSummary>,
        pub unchecked: Vec<Unchecked>,
        pub unconfirmed: Vec<Fault>,
        pub phases: Vec<Phase>,
        pub timeline: Vec<Slice>,
        pub settings: Vec<Setting>,
        pub notices: Vec<String>,
    }

    pub struct Cause {
        pub id: String,
        pub kind: String,
        pub severity: Severity,
        pub title: String,
        /// Their ids, the clearest first. Each finding is in exactly one cause.
        pub findings: Vec<String>,
        /// All of its findings are known.
        pub known: bool,
    }

    /// How far the search got.
    pub struct Search {
        /// The share, from 0 to 1, of the changes to accepted requests that were tried.
        pub changes_tried: Option<f64>,
        /// The share of the checks that came to a verdict, of all that apply.
        pub checks_tried: Option<f64>,
        /// When a fault was last reported for the first time.
        pub last_finding_seconds: Option<f64>,
        /// That was in the last quarter of the testing.
        pub findings_still_arriving: bool,
    }

    /// A finding.
    pub struct Fault {
        pub id: String,
        pub kind: String,
        pub code: u16,
        pub severity: Severity,
        pub operation: String,
        pub message: String,
        /// What tells it from others of its kind at its operation. The id is a hash of the three.
        pub signature: String,
        pub count: u64,
        /// Null if it wasn't tried again.
        pub confirmed: Option<bool>,
        /// True if its steps showed it on things that they had just made; false if it leans on data that was there
        /// already; null if that wasn't tried.
        pub stands_alone: Option<bool>,
        /// It has been accepted, or is in a baseline or on the base build, and doesn't fail the run.
        pub known: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub known_from: Option<KnownFrom>,
        /// Why it was accepted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub reason: Option<String>,
        /// What else the gate has to say of it, such as why it counts though it was accepted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub remark: Option<String>,
        /// For a crash whose reply doesn't say why: what sets it off. Empty if that wasn't found.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub needs: Option<Vec<Need>>,
        /// What is true of the last step's reply once the fault is fixed.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub expect: Vec<Expectation>,
        /// Its acceptance has run out, so nothing makes it known.
        #[serde(skip)]
        pub is_overdue: bool,
        /// The earlier writes that may have set a crash up. Only the run itself has them.
        #[serde(skip)]
        pub background: Vec<Arc<Interaction>>,
        /// Where its operation starts in the document.
        pub line: Option<usize>,
        /// Some of the different things that led to it.
        pub triggers: Vec<String>,
        /// The last one shows it.
        pub steps: Vec<Arc<Interaction>>,
        pub curl: String,
        /// When the server ended: the requests that may have done it, the likeliest first.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub suspects: Vec<Suspect>,
    }

    pub struct Suspect {
        pub steps: Vec<Arc<Interaction>>,
        pub curl: String,
    }

    /// Replies that couldn't be checked, for one reason.
    pub struct Unchecked {
        pub reason: String,
        pub count: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub plugin: Option<String>,
    }

    /// How one check fared.
    pub struct CheckSummary {
        pub name: String,
        /// The number of operations that it could start from.
        pub applies: u64,
        /// Those at which it never came to a verdict, and why.
        pub untried: Vec<Skipped>,
    }

    pub struct KindSummary {
        pub kind: String,
        pub meaning: String,
        /// Why it matters.
        pub matters: String,
        pub advice: String,
    }

    pub struct Tool {
        pub name: String,
        pub version: String,
    }

    pub struct ApiSummary {
        pub title: String,
        pub base_url: String,
        /// The document's path or URL.
        pub document: String,
    }

    pub struct ShardSummary {
        /// From 1.
        pub index: usize,
        pub count: usize,
    }

    /// What `--cleanup` came to.
    pub struct Cleanup {
        pub deleted: u64,
        /// Things whose deletion was refused, or that there was no time for.
        pub left: u64,
        /// Things answered with 201 that no DELETE could be matched to.
        pub unmatched: u64,
    }

    pub struct Totals {
        pub requests: u64,
        pub operations: u64,
        pub operations_reached: u64,
        /// Those with credentials.
        pub users: u64,
        /// These are not among `operations`.
        pub operations_left_out: u64,
        pub errors: u64,
        pub warnings: u64,
        /// Findings that are known. `errors` and `warnings` leave them out.
        pub known: u64,
        /// Replies that were 401 or 403, to requests that had the user's credentials.
        pub denied: u64,
        pub unanswered: u64,
        /// Requests still in flight when the run ended.
        pub abandoned_requests: u64,
        /// Cases given up before they were sent.
        pub abandoned_cases: u64,
    }

    pub struct OperationSummary {
        pub operation: String,
        pub requests: u64,
        /// By status.
        pub replies: BTreeMap<String, u64>,
        pub first_success_seconds: Option<f64>,
        pub blocker: Option<Blocker>,
    }

    /// What kept an operation from ever answering 2xx.
    pub struct Blocker {
        /// The commonest refusal.
        pub status: Option<u16>,
        pub message: String,
        pub cause: String,
        /// A flag, or lines for a dictionary's `values`.
        pub suggestion: Option<String>,
    }

    pub struct StrategySummary {
        pub name: String,
        pub requests: u64,
        pub accepted: u64,
    }

    pub struct SourceSummary {
        pub name: String,
        pub values: u64,
        /// Of those, the ones in accepted requests.
        pub accepted: u64,
    }

    pub struct PluginSummary {
        pub name: String,
        pub version: Option<String>,
        /// `ok`, `restarted` or `disabled`.
        pub state: String,
        /// It signed each request, which a curl or an exported test doesn't.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub signs: bool,
        /// What went wrong last, and the end of its log.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub trouble: Option<String>,
    }

    pub struct Phase {
        pub name: String,
        pub start_seconds: f64,
    }

    /// One slice of the budget: the requests finished in it, and the totals by its end.
    pub struct Slice {
        pub end_seconds: f64,
        pub requests: u64,
        pub operations_reached: u64,
        pub findings: u64,
    }

    pub struct Setting {
        pub name: String,
        pub value: Value,
        /// `default`, `file`, `environment` or `flag`.
        pub from: String,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KnownFrom {
    Accepted,
    Baseline,
    /// The base build that `--against` names.
    Base,
}

impl Report {
    pub fn was_signed(&self) -> bool {
        self.plugins.iter().any(|plugin| plugin.signs)
    }
}

impl CheckSummary {
    pub fn tried(&self) -> u64 {
        self.applies.saturating_sub(self.untried.len() as u64)
    }
}

impl Fault {
    pub fn mark_known(&mut self, from: KnownFrom) {
        (self.known, self.known_from, self.remark) = (true, Some(from), None);
    }

    /// Less its steps, and what this run's gate made of it.
    pub fn for_another_run(&self) -> Self {
        let (id, kind, operation) = (self.id.clone(), self.kind.clone(), self.operation.clone());
        let Self { severity, confirmed, stands_alone, .. } = *self;
        Self { id, kind, operation, severity, confirmed, stands_alone, needs: self.needs.clone(), ..Self::default() }
    }

    /// Why it is known, or what else the gate made of it.
    pub fn gate_note(&self) -> Option<String> {
        match (&self.reason, self.known_from) {
            _ if !self.known => self.remark.clone(),
            (Some(reason), _) => Some(format!("accepted: {reason}")),
            (None, Some(KnownFrom::Base)) => Some("it is on the base build too".into()),
            (None, _) => Some("it is in the baseline".into()),
        }
    }

    /// The less, the better it serves as an example.
    pub fn flaws(&self) -> impl Ord + use<> {
        (self.confirmed != Some(true), self.stands_alone != Some(true), self.steps.len(), self.curl.len())
    }

    pub fn ends_the_server(&self) -> bool {
        self.kind == SERVER_STOPPED
    }

    /// The end of the server first, then errors, then by kind and operation.
    pub fn in_report_order(a: &Self, b: &Self) -> std::cmp::Ordering {
        let rank = |fault: &Self| (!fault.ends_the_server(), fault.severity, fault.code);
        (rank(a), &a.kind, &a.operation, &a.id).cmp(&(rank(b), &b.kind, &b.operation, &b.id))
    }
}

impl Report {
    pub fn kind(&self, name: &str) -> KindSummary {
        self.kinds.iter().find(|known| known.kind == name).cloned().unwrap_or_default()
    }

    /// A cause's findings, the clearest first.
    pub fn findings_of<'a>(&'a self, cause: &'a Cause) -> impl Iterator<Item = &'a Fault> {
        cause.findings.iter().filter_map(|id| self.findings.iter().find(|fault| fault.id == *id))
    }

    /// The status and message that blocked the most operations, and how many.
    pub fn commonest_refusal(&self) -> Option<(&Blocker, usize)> {
        let asked = self.operations.iter().filter(|operation| operation.requests > 0);
        let blockers: Vec<&Blocker> = asked.filter_map(|operation| operation.blocker.as_ref()).collect();
        let alike = |one: &Blocker| blockers.iter().filter(|other| other.status == one.status).count();
        blockers.iter().rev().map(|blocker| (*blocker, alike(blocker))).max_by_key(|(_, count)| *count)
    }
    pub fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| &setting.value)
    }

    /// Whether a finding makes the run exit 1.
    pub fn is_failed_by(&self, finding: &Fault) -> bool {
        let fails_on_warnings = || self.setting("checks.failOnWarnings") == Some(&Value::Bool(true));
        !finding.known && (finding.severity == Severity::Error || fails_on_warnings())
    }

    /// Counts the findings into the totals.
    pub fn count_findings(&mut self) {
        let count = |test: fn(&Fault) -> bool| self.findings.iter().filter(|finding| test(finding)).count() as u64;
        self.totals.errors = count(|finding| !finding.known && finding.severity == Severity::Error);
        self.totals.warnings = count(|finding| !finding.known && finding.severity == Severity::Warning);
        self.totals.known = count(|finding| finding.known);
    }
}
