//! Counts what the event stream tells it. Counts are exact.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use restest_document::Api;
use restest_plugin_api::{Credentials, Event, FailureKind, Interaction, Listener, Purpose};

use crate::blockers::{Evidence, Refusals};
use crate::model::{OperationSummary, Phase, Report, Search, Slice, SourceSummary, StrategySummary, Totals};

const SLICES: usize = 60;
/// Counts are kept this finely, since a run may end long before its budget.
const FINE_SLICES: usize = 100 * SLICES;

#[derive(Default)]
struct Count {
    requests: u64,
    replies: BTreeMap<u16, u64>,
    first_success: Option<f64>,
    in_series: bool,
    refusals: Refusals,
}

/// Sent, and accepted.
type Pairs = IndexMap<Arc<str>, (u64, u64), foldhash::fast::RandomState>;

pub struct Tally {
    api: Arc<Api>,
    budget_seconds: f64,
    totals: Totals,
    operations: Vec<Count>,
    strategies: Pairs,
    sources: Pairs,
    phases: Vec<Phase>,
    /// What each slice added.
    slices: Vec<Slice>,
    last_finding_at: Option<f64>,
    last_reply_at: f64,
    /// The other users who have been turned away, each with whether that was ever by a 403.
    other_users: BTreeMap<String, bool>,
    /// By `--cleanup`.
    pub deleted: u64,
}

fn count(pairs: &mut Pairs, name: &Arc<str>, accepted: bool) {
    let position = pairs.get_index_of(name).unwrap_or_else(|| pairs.insert_full(name.clone(), (0, 0)).0);
    pairs[position].0 += 1;
    pairs[position].1 += u64::from(accepted);
}

impl Tally {
    /// The named strategies and sources are listed even if nothing comes of them.
    pub fn new(api: Arc<Api>, budget_seconds: f64, strategies: &[String], sources: &[String]) -> Self {
        let listed = |names: &[String]| names.iter().map(|name| (name.as_str().into(), (0, 0))).collect();
        Self {
            operations: api.operations.iter().map(|_| Count::default()).collect(),
            strategies: listed(strategies),
            sources: listed(sources),
            totals: Totals::default(),
            phases: vec![],
            other_users: BTreeMap::new(),
            deleted: 0,
            slices: vec![Slice::default(); FINE_SLICES],
            last_finding_at: None,
            last_reply_at: 0.0,
            api,
            budget_seconds,
        }
    }

    fn slice(&mut self, at: f64) -> &mut Slice {
        let count = self.slices.len();
        &mut self.slices[((at / self.budget_seconds * count as f64) as usize).min(count - 1)]
    }

    /// Spreads the counts over `count` slices of a budget.
    fn reslice(&mut self, budget_seconds: f64, count: usize) {
        let width = self.budget_seconds / self.slices.len() as f64;
        let fine = std::mem::replace(&mut self.slices, vec![Slice::default(); count]);
        self.budget_seconds = budget_seconds;
        for (position, part) in fine.into_iter().enumerate() {
            let slice = self.slice((position as f64 + 0.5) * width);
            slice.requests += part.requests;
            slice.findings += part.findings;
        }
    }

    /// For an automatic budget, once it is known.
    pub fn end_budget_at(&mut self, seconds: f64) {
        self.reslice(seconds.max(0.001), FINE_SLICES);
    }

    fn interaction(&mut self, interaction: &Interaction) {
        let (case, accepted) = (&interaction.case, interaction.accepted());
        let Some(position) = self.api.position(&case.operation) else { return };
        self.totals.requests += 1;
        self.last_reply_at = interaction.done_at;
        self.totals.denied +=
            u64::from(matches!(interaction.status(), Some(401 | 403)) && case.credentials == Credentials::Given);
        if let Some(user) = case.user.as_ref().filter(|_| matches!(interaction.status(), Some(401 | 403))) {
            *self.other_users.entry(user.clone()).or_default() |= interaction.status() == Some(403);
        }
        self.totals.unanswered += u64::from(interaction.response.is_none());
        self.totals.abandoned_requests += u64::from(interaction.failure_kind == Some(FailureKind::Abandoned));
        self.slice(interaction.done_at).requests += 1;
        if matches!(interaction.purpose, Purpose::Test | Purpose::Series) {
            count(&mut self.strategies, &case.strategy, accepted);
            case.origins.values().for_each(|origin| count(&mut self.sources, &origin.source, accepted));
        }
        self.deleted += u64::from(interaction.purpose == Purpose::Cleanup && accepted);
        let operation = &mut self.operations[position];
        operation.requests += 1;
        operation.in_series |= case.series.is_some();
        interaction.status().into_iter().for_each(|status| *operation.replies.entry(status).or_default() += 1);
        match (operation.first_success, accepted && case.address.is_none()) {
            (None, true) => {
                (operation.first_success, operation.refusals) = (Some(interaction.done_at), Refusals::default());
            }
            (None, false) => operation.refusals.hear(interaction),
            _ => {}
        }
    }

    /// The other users whose every refusal was a 401.
    pub fn users_never_forbidden(&self) -> Vec<String> {
        self.other_users.iter().filter(|(_, was_forbidden)| !**was_forbidden).map(|(name, _)| name.clone()).collect()
    }

    /// Whether any series sent a request to the operation.
    pub fn was_in_a_series(&self, operation: usize) -> bool {
        self.operations[operation].in_series
    }

    /// A report that holds the counts for the `tested` operations, and nothing else yet.
    pub fn into_report(mut self, tested: &[usize], has_credentials: bool) -> Report {
        let others_work = self.operations.iter().any(|count| count.first_success.is_some());
        let evidence = Evidence { has_credentials, others_work };
        let summary = |&position: &usize| {
            let (count, operation) = (&self.operations[position], &self.api.operations[position]);
            OperationSummary {
                operation: operation.name.to_string(),
                requests: count.requests,
                replies: count.replies.iter().map(|(status, count)| (status.to_string(), *count)).collect(),
                first_success_seconds: count.first_success,
                blocker: count.first_success.is_none().then(|| count.refusals.blocker(&self.api, operation, evidence)),
            }
        };
        let operations: Vec<OperationSummary> = tested.iter().map(summary).collect();
        self.reslice(self.budget_seconds, SLICES);
        self.totals.operations = operations.len() as u64;
        self.totals.operations_reached =
            operations.iter().filter(|operation| operation.blocker.is_none()).count() as u64;
        for at in operations.iter().filter_map(|operation| operation.first_success_seconds) {
            self.slice(at).operations_reached += 1;
        }
        // A limit on requests may have ended it sooner.

        let tested_for = self.last_reply_at.min(self.budget_seconds);
        let (mut reached, mut findings) = (0, 0);
        for (position, slice) in self.slices.iter_mut().enumerate() {
            (reached, findings) = (reached + slice.operations_reached, findings + slice.findings);
            (slice.operations_reached, slice.findings) = (reached, findings);
            slice.end_seconds = self.budget_seconds * (position + 1) as f64 / SLICES as f64;
        }
        Report {
            format: crate::FORMAT,
            budget_seconds: self.budget_seconds,
            totals: self.totals,
            search: Search {
                last_finding_seconds: self.last_finding_at,
                findings_still_arriving: self.last_finding_at.is_some_and(|at| at > 0.75 * tested_for),
                ..Search::default()
            },
            operations,
            strategies: self
                .strategies
                .iter()
                .map(|(name, &(requests, accepted))| StrategySummary { name: name.to_string(), requests, accepted })
                .collect(),
            sources: self
                .sources
                .iter()
                .map(|(name, &(values, accepted))| SourceSummary { name: name.to_string(), values, accepted })
                .collect(),
            phases: self.phases,
            timeline: self.slices,
            ..Report::default()
        }
    }
}

impl Listener for Tally {
    fn hear(&mut self, event: &Event) {
        match event {
            Event::Interaction(interaction) => self.interaction(interaction),
            Event::Phase { name, at } => self.phases.push(Phase { name: name.clone(), start_seconds: *at }),
            Event::Finding { at, .. } => {
                self.slice(*at).findings += 1;
                self.last_finding_at = Some(*at);
            }
            _ => {}
        }
    }
}
