use std::sync::Arc;

use crate::closing::close;
use crate::entry::Sighting;
use crate::fault::Fault;
use crate::history::abridged;
use crate::kinds::{SERVER_STOPPED, kind_named};
use crate::ledger::Ledger;
use crate::outages::Outages;
use crate::past::Past;
use crate::weight::{has_heavy_reply, to_read_once};
use indexmap::IndexMap;
use restest_model::{EXPERIMENT, FaultKind, Inquiry, Model, Ruling};
use restest_plugin_api::{
    Event, FailureKind, Finding, Intent, Interaction, Oracle, Purpose, Severity, Trial, Unjudged,
};

const MOST_REASONS: usize = 50;
const MOST_RECIPE_REPLY_BYTES: usize = 8 << 10;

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
pub struct Unchecked {
    pub reason: String,
    pub count: u64,
    pub plugin: Option<String>,
}

/// What came of judging one interaction.
#[derive(Default)]
pub struct Outcome {
    /// The ids of the findings that it shows.
    pub findings: Vec<String>,
    pub inquiries: Vec<Inquiry>,
    /// The ids of inquiries that are no longer needed.
    pub settled: Vec<String>,
    /// An operation that has been shown to end the server.
    pub fatal: Option<Arc<str>>,
    /// An event for each fault that is now reported for the first time.
    pub news: Vec<Event>,
}

pub struct Judge {
    model: Arc<Model>,
    /// With the plugin's name, if it is one.
    oracles: Vec<(Option<String>, Box<dyn Oracle + Send>)>,
    levels: Vec<Level>,
    past: Past,
    /// For each operation that has accepted an ordinary request, the first one, after the steps that it rests on.
    recipes: IndexMap<Arc<str>, Vec<Arc<Interaction>>, foldhash::fast::RandomState>,
    outages: Outages,
    ledger: Ledger,
    unchecked: IndexMap<(Option<String>, String), u64>,
}

impl Judge {
    pub fn new(model: Arc<Model>, plugins: Vec<PluginOracle>, levels: Vec<Level>) -> Self {
        let api = &model.api;
        let past = Past::new(model.clone(), !plugins.is_empty());
        let own = crate::oracles::built_in(api).into_iter().map(|oracle| (None, oracle));
        let oracles = own.chain(plugins.into_iter().map(|(name, oracle)| (Some(name), oracle))).collect();
        let (recipes, outages, ledger) = Default::default();
        Self { model, oracles, levels, past, recipes, outages, ledger, unchecked: IndexMap::new() }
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
        self.past.history.add(interaction);
        self.ledger.triggers.hear(interaction);
        self.note_recipe(interaction);
        let news = self.outages.hear(interaction, &self.past.history);
        let mut outcome = Outcome { inquiries: Vec::from_iter(news.inquiry), fatal: news.fatal, ..Outcome::default() };
        if !news.excused.is_empty() {
            self.ledger.excuse(&news.excused);
        }
        for finding in findings {
            self.file_one(kind_named(&finding.kind), finding, interaction, None, &mut outcome);
        }
        self.file_unexplained_crashes(&mut outcome);
        self.past.add_write(interaction);
        // The API was not there to be asked, which says nothing about the finding.
        let was_cut_off = matches!(
            interaction.failure_kind,
            Some(FailureKind::Abandoned | FailureKind::Unreachable | FailureKind::Unsent)
        ) || matches!(interaction.status(), Some(429 | 503));
        if !was_cut_off {
            self.settle_trial(interaction, None, &mut outcome);
        }
        outcome
    }

    fn file_unexplained_crashes(&mut self, outcome: &mut Outcome) {
        let mut later = Outcome::default();
        for crash in std::mem::take(&mut self.ledger.triggers.unexplained) {
            for finding in crate::oracles::ServerErrors.judge(&crash).unwrap_or_default() {
                self.file_one(kind_named(&finding.kind), finding, &crash, None, &mut later);
            }
        }
        outcome.inquiries.extend(later.inquiries);
        outcome.news.extend(later.news);
    }

    fn note_recipe(&mut self, interaction: &Arc<Interaction>) {
        let case = &interaction.case;
        let is_ordinary =
            interaction.purpose == Purpose::Test && case.change.is_none() && case.intent != Intent::Pushing;
        if interaction.accepted() && is_ordinary && !self.recipes.contains_key(&case.operation) {
            let steps = self.past.history.steps(interaction, &[]);
            let kept = steps.iter().map(|step| abridged(step, MOST_RECIPE_REPLY_BYTES).into());
            self.recipes.insert(case.operation.clone(), kept.collect());
        }
    }

    /// For each operation that has worked, steps that made it work.
    pub fn recipes(&self) -> Vec<Vec<Arc<Interaction>>> {
        self.recipes.values().cloned().collect()
    }

    /// Files a check's ruling, which rests on the `steps` of its attempt.
    pub fn rule(&mut self, ruling: &Ruling, steps: &[Arc<Interaction>]) -> Outcome {
        let mut outcome = Outcome::default();
        let Some(last) = steps.last() else { return outcome };
        for mut finding in ruling.findings.iter().cloned() {
            finding.operation = Some(ruling.operation.to_string());
            let is_needed = |step: &&Arc<Interaction>| {
                finding.related.contains(&step.id)
                    || step.case.series.as_ref().is_none_or(|mark| mark.role != EXPERIMENT)
            };
            let needed: Vec<_> = steps.iter().filter(is_needed).cloned().collect();
            self.file_one(ruling.kind, finding, needed.last().unwrap_or(last), Some(&needed), &mut outcome);
        }
        self.settle_trial(last, Some((ruling.kind.name, &ruling.operation)), &mut outcome);
        outcome
    }

    /// Shows the judge a saved finding's example, so that it knows the fault though its words differ a little.
    pub fn expect(&mut self, saved: &Inquiry, cause: &str) {
        let Some(example) = saved.steps.last() else { return };
        let (id, kind) = (&saved.id, saved.kind.as_str());
        let mut example = Interaction::clone(example);
        let mut trial = Trial::of(id);
        trial.needs = Some(saved.needs.clone().unwrap_or_default());
        example.trial = Some(trial);
        example.case.series = None;
        example.purpose = Purpose::Test;
        let mut oracle = crate::oracles::ServerErrors;
        for finding in oracle.judge(&example).unwrap_or_default().into_iter().filter(|finding| finding.kind == kind) {
            let mut outcome = Outcome::default();
            self.file_one(kind_named(kind), finding, &example.clone().into(), None, &mut outcome);
            if let Some(now) = outcome.findings.first() {
                self.ledger.alias(id, now, cause);
            }
        }
    }

    fn file_one(
        &mut self,
        kind: &'static FaultKind,
        mut finding: Finding,
        interaction: &Arc<Interaction>,
        attempt: Option<&[Arc<Interaction>]>,
        outcome: &mut Outcome,
    ) {
        finding.operation = finding.operation.filter(|name| self.model.api.position(name).is_some());
        let operation = finding.operation.as_deref().unwrap_or(&interaction.case.operation);
        let Some(severity) = self.level(&finding.kind, finding.severity, operation) else { return };
        finding.severity = severity;
        let sighting = Sighting { kind, finding: &finding, interaction, attempt };
        let Some(filed) = self.ledger.file(&sighting, &self.past) else { return };
        if filed.is_news {
            finding.operation.get_or_insert_with(|| interaction.case.operation.to_string());
            outcome.news.push(Event::Finding { id: filed.id.clone(), finding, at: interaction.done_at });
        }
        outcome.inquiries.extend(filed.inquiry);
        outcome.settled.extend(filed.settled);
        outcome.findings.push(filed.id);
    }

    fn settle_trial(&mut self, interaction: &Interaction, ruled: Option<(&str, &str)>, outcome: &mut Outcome) {
        let Some(trial) = &interaction.trial else { return };
        let current = self.ledger.current(&trial.finding);
        if outcome.findings.iter().any(|id| id == current) {
            // Whoever sent the trial knows the finding by the id that it had then.
            outcome.findings.push(trial.finding.clone());
        } else if interaction.purpose == Purpose::Confirm && !trial.guess {
            self.ledger.refute(&trial.finding, interaction, ruled);
        } else if interaction.purpose == Purpose::Confirm && interaction.accepted() {
            self.ledger.note_miss(&trial.finding);
        }
    }

    fn level(&self, kind: &str, usual: Severity, operation: &str) -> Option<Severity> {
        let names_it = |names: &Vec<String>| {
            self.model.api.operation(operation).is_some_and(|o| names.iter().any(|name| o.is_called(name)))
        };
        let applying = self.levels.iter().rfind(|level| level.kind == kind && level.only.as_ref().is_none_or(names_it));
        applying.map_or(Some(usual), |level| level.severity)
    }

    /// The findings, the unconfirmed comparisons, and the replies that couldn't be checked.
    pub fn finish(mut self) -> (Vec<Fault>, Vec<Fault>, Vec<Unchecked>) {
        let (endings, suspected, excused) = std::mem::take(&mut self.outages).finish(&self.past.history);
        self.ledger.excuse(&excused);
        let levelled = |mut fault: Fault| {
            fault.severity = self.level(SERVER_STOPPED.name, SERVER_STOPPED.severity, &fault.operation)?;
            Some(fault)
        };
        let mut findings: Vec<Fault> = endings.into_iter().filter_map(levelled).collect();
        let mut unconfirmed: Vec<Fault> = suspected.into_iter().filter_map(levelled).collect();
        let (reported, untried) = close(self.ledger, &self.past);
        findings.extend(reported);
        unconfirmed.extend(untried);
        let unchecked = self.unchecked.into_iter().map(|((plugin, reason), count)| Unchecked { reason, count, plugin });
        (findings, unconfirmed, unchecked.collect())
    }
}

fn filed_under(plugin: &str, mut finding: Finding) -> Finding {
    finding.kind = format!("{plugin}/{}", finding.kind);
    finding
}
