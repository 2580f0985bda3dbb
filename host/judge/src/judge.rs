use std::sync::Arc;

use indexmap::IndexMap;
use restest_document::Api;
use restest_plugin_api::{Event, FailureKind, Finding, Interaction, Oracle, Purpose, Severity, Unjudged};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::ledger::{Fault, Ledger, Suspicion};
use crate::weight::{has_heavy_reply, to_read_once};

const MOST_REASONS: usize = 50;

pub type PluginOracle = (String, Box<dyn Oracle + Send>);

/// The severity that the user gave a kind. A later one wins.
#[derive(Clone, Debug)]
pub struct Level {
    pub kind: String,
    /// `None` switches it off.
    pub severity: Option<Severity>,
    /// `operationId`s or `METHOD /path`; `None` for all.
    pub only: Option<Vec<String>>,
}

/// Replies that couldn't be checked, for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Unchecked {
    pub reason: String,
    pub count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

/// What came of judging one interaction.
#[derive(Default)]
pub struct Outcome {
    /// The ids of the findings that it shows.
    pub findings: Vec<String>,
    pub suspicions: Vec<Suspicion>,
    /// An event for each fault that is now reported for the first time.
    pub news: Vec<Event>,
}

pub struct Judge {
    api: Arc<Api>,
    /// With the plugin's name, if it is one.
    oracles: Vec<(Option<String>, Box<dyn Oracle + Send>)>,
    levels: Vec<Level>,
    history: History,
    ledger: Ledger,
    unchecked: IndexMap<(Option<String>, String), u64>,
}

impl Judge {
    pub fn new(api: Arc<Api>, plugins: Vec<PluginOracle>, levels: Vec<Level>) -> Self {
        let history = History::new(api.operations.len(), !plugins.is_empty());
        let own = crate::oracles::built_in(&api).into_iter().map(|oracle| (None, oracle));
        let oracles = own.chain(plugins.into_iter().map(|(name, oracle)| (Some(name), oracle))).collect();
        Self { api, oracles, levels, history, ledger: Ledger::default(), unchecked: IndexMap::new() }
    }

    /// Judges interactions that finished in this order.
    pub fn judge(&mut self, batch: &[Arc<Interaction>]) -> Vec<Outcome> {
        // One heavy reply is parsed at a time.
        let groups = batch.chunk_by(|a, b| !has_heavy_reply(a) && !has_heavy_reply(b));
        groups.flat_map(|group| self.judge_together(&Vec::from_iter(group.iter().map(to_read_once)))).collect()
    }

    fn judge_together(&mut self, batch: &[Arc<Interaction>]) -> Vec<Outcome> {
        let mut seen: Vec<Vec<Finding>> = vec![vec![]; batch.len()];
        for (plugin, oracle) in &mut self.oracles {
            for (answer, seen) in oracle.judge_all(batch).into_iter().zip(&mut seen) {
                match (answer, plugin.as_ref()) {
                    (Ok(findings), None) => seen.extend(findings),
                    (Ok(findings), Some(name)) => {
                        seen.extend(findings.into_iter().map(|finding| filed_under(name, finding)))
                    }
                    (Err(Unjudged(reason)), plugin) => {
                        let reason = if self.unchecked.len() < MOST_REASONS { reason } else { "other reasons".into() };
                        *self.unchecked.entry((plugin.cloned(), reason)).or_default() += 1;
                    }
                }
            }
        }
        batch.iter().zip(seen).map(|(interaction, findings)| self.file(interaction, findings)).collect()
    }

    fn file(&mut self, interaction: &Arc<Interaction>, findings: Vec<Finding>) -> Outcome {
        self.history.add(interaction);
        let mut outcome = Outcome::default();
        for mut finding in findings {
            finding.operation = finding.operation.filter(|name| self.api.position(name).is_some());
            let Some(severity) =
                self.level(&finding, finding.operation.as_deref().unwrap_or(&interaction.case.operation))
            else {
                continue;
            };
            finding.severity = severity;
            let filed = self.ledger.file(&finding, interaction, &self.history);
            if filed.is_news {
                finding.operation.get_or_insert_with(|| interaction.case.operation.to_string());
                outcome.news.push(Event::Finding { id: filed.id.clone(), finding, at: interaction.done_at });
            }
            outcome.suspicions.extend(filed.suspicion);
            outcome.findings.push(filed.id);
        }
        // The API was not there to be asked, which says nothing about the finding.
        let was_cut_off = matches!(
            interaction.failure_kind,
            Some(FailureKind::Abandoned | FailureKind::Unreachable | FailureKind::Unsent)
        ) || matches!(interaction.status(), Some(429 | 503));
        if let Some(trial) =
            interaction.trial.as_ref().filter(|_| interaction.purpose == Purpose::Confirm && !was_cut_off)
            && !outcome.findings.contains(&trial.finding)
        {
            self.ledger.refute(&trial.finding);
        }
        outcome
    }

    fn level(&self, finding: &Finding, operation: &str) -> Option<Severity> {
        let names_it = |names: &Vec<String>| {
            self.api.operation(operation).is_some_and(|o| names.iter().any(|name| o.is_called(name)))
        };
        let applying =
            self.levels.iter().rfind(|level| level.kind == finding.kind && level.only.as_ref().is_none_or(names_it));
        applying.map_or(Some(finding.severity), |level| level.severity)
    }

    /// The findings, the unconfirmed comparisons, and the replies that couldn't be checked.
    pub fn finish(self) -> (Vec<Fault>, Vec<Fault>, Vec<Unchecked>) {
        let (findings, unconfirmed) = self.ledger.into_faults();
        (
            findings,
            unconfirmed,
            self.unchecked.into_iter().map(|((plugin, reason), count)| Unchecked { reason, count, plugin }).collect(),
        )
    }
}

fn filed_under(plugin: &str, mut finding: Finding) -> Finding {
    finding.kind = format!("{plugin}/{}", finding.kind);
    finding
}
