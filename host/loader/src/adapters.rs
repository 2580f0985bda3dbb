//! A plugin as an operator, an oracle and a listener.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use restest_plugin_api::protocol::{Changes, Findings, ProposedChange};
use restest_plugin_api::{Case, Edit, Event, Finding, Interaction, Listener, Operator, Oracle, Random, Unjudged, json};
use tokio::sync::mpsc;

use crate::plugin::Link;
use crate::standing::lock;
use crate::{Failure, Plugin};

const MOST_CHANGES: usize = 200;
const MOST_FINDINGS: usize = 20;
const MOST_TEXT: usize = 1_000;
/// A program that falls this far behind on events misses some; building a request can't wait for it.
const MOST_WAITING_EVENTS: usize = 4_096;
const OUT_OF_TIME: &str = "the run ended before the plugin answered";

impl Plugin {
    pub fn operator(self: &Arc<Self>) -> Box<dyn Operator> {
        Box::new(PluginOperator { plugin: self.clone(), answers: Arc::default() })
    }

    pub fn oracle(self: &Arc<Self>) -> Box<dyn Oracle + Send> {
        Box::new(PluginOracle(self.clone()))
    }

    pub fn listener(self: &Arc<Self>) -> Box<dyn Listener> {
        let (queue, mut waiting) = mpsc::channel::<Arc<Interaction>>(MOST_WAITING_EVENTS);
        let plugin = self.clone();
        self.host.runtime.spawn(async move {
            while let (Link::Program(program), Some(interaction)) = (&plugin.link, waiting.recv().await) {
                program.notify("event", &event(&interaction)).await;
            }
        });
        Box::new(PluginListener { plugin: self.clone(), queue })
    }
}

fn serialized(interaction: &Interaction) -> String {
    serde_json::to_string(interaction).unwrap_or_default()
}

fn event(interaction: &Interaction) -> String {
    format!(r#"{{"kind":"interaction","interaction":{}}}"#, serialized(interaction))
}

fn shortened(text: &mut String) {
    text.truncate(text.floor_char_boundary(MOST_TEXT));
}

struct PluginListener {
    plugin: Arc<Plugin>,
    queue: mpsc::Sender<Arc<Interaction>>,
}

impl Listener for PluginListener {
    fn hear(&mut self, heard: &Event) {
        let Event::Interaction(interaction) = heard else { return };
        match &self.plugin.link {
            _ if !self.plugin.cares_about(&interaction.case.operation) => {}
            Link::Inline(inline) => inline.notify("event", &event(interaction)),
            Link::Program(_) => _ = self.queue.try_send(interaction.clone()),
        }
    }
}

/// By operation: a program's answer, or `None` while it is awaited.
type Answers = HashMap<Arc<str>, Option<Vec<Edit>>>;

struct PluginOperator {
    plugin: Arc<Plugin>,
    answers: Arc<Mutex<Answers>>,
}

fn edits(answer: Result<Changes, Failure>) -> Vec<Edit> {
    let mut edits: Vec<Edit> = answer
        .unwrap_or_default()
        .changes
        .into_iter()
        .take(MOST_CHANGES)
        .filter_map(ProposedChange::into_edit)
        .collect();
    edits.iter_mut().for_each(|edit| shortened(&mut edit.description));
    edits
}

impl Operator for PluginOperator {
    fn mutate(&mut self, case: &Case, random: &mut dyn Random) -> Option<Vec<Edit>> {
        if !self.plugin.cares_about(&case.operation) {
            return Some(vec![]);
        }
        let mut params = || {
            let mut case = json!(case);
            (self.plugin.host.hide)(&mut case);
            json!({"case": case, "random": random.next_u64() >> 11}).to_string()
        };
        if let Link::Inline(inline) = &self.plugin.link {
            return Some(edits(inline.call("mutate", &params())));
        }
        let mut answers = lock(&self.answers);
        match answers.get(&case.operation) {
            Some(Some(_)) => return answers.remove(&case.operation).flatten(),
            Some(None) => return None,
            None => answers.insert(case.operation.clone(), None),
        };
        let (call, answers, operation) =
            (self.plugin.clone().call_program("mutate", params()), self.answers.clone(), case.operation.clone());
        self.plugin.host.runtime.spawn(async move {
            let edits = edits(call.await);
            lock(&answers).insert(operation, Some(edits));
        });
        None
    }
}

struct PluginOracle(Arc<Plugin>);

type Verdict = Result<Vec<Finding>, Unjudged>;

fn verdict(answer: Result<Findings, Failure>) -> Verdict {
    let mut findings = answer.map_err(|failure| Unjudged(failure.reason().chars().take(200).collect()))?.findings;
    findings.truncate(MOST_FINDINGS);
    for finding in &mut findings {
        finding.kind.truncate(finding.kind.floor_char_boundary(64));
        finding.related.truncate(MOST_CHANGES);
        shortened(&mut finding.message);
    }
    Ok(findings)
}

impl PluginOracle {
    /// `None` for an interaction that the plugin doesn't want.
    fn params(&self, interaction: &Interaction) -> Option<String> {
        self.0
            .cares_about(&interaction.case.operation)
            .then(|| format!(r#"{{"interaction":{}}}"#, serialized(interaction)))
    }
}

impl Oracle for PluginOracle {
    fn judge(&mut self, interaction: &Interaction) -> Verdict {
        match self.params(interaction) {
            None => Ok(vec![]),
            Some(_) if self.0.is_out_of_time() => Err(Unjudged(OUT_OF_TIME.into())),
            Some(params) => verdict(self.0.call("judge", params)),
        }
    }

    fn judge_all(&mut self, interactions: &[Arc<Interaction>]) -> Vec<Verdict> {
        if matches!(self.0.link, Link::Inline(_)) || self.0.is_out_of_time() {
            return interactions.iter().map(|interaction| self.judge(interaction)).collect();
        }
        let wanted: Vec<Option<String>> = interactions.iter().map(|interaction| self.params(interaction)).collect();
        let is_wanted: Vec<bool> = wanted.iter().map(Option::is_some).collect();
        let plugin = self.0.clone();
        // On a worker, because a restart ties the new child to the thread that makes it.
        let pipelined = self.0.host.runtime.spawn(async move {
            let call = |params| tokio::task::unconstrained(plugin.clone().call_program("judge", params));
            let (mut calls, mut verdicts) =
                (wanted.into_iter().flatten().map(call).collect::<FuturesOrdered<_>>(), vec![]);
            while !calls.is_empty() && !plugin.is_out_of_time() {
                verdicts.extend(
                    tokio::time::timeout(Duration::from_millis(50), calls.next()).await.ok().flatten().map(verdict),
                );
            }
            verdicts
        });
        let mut verdicts = self.0.host.runtime.block_on(pipelined).unwrap_or_default().into_iter();
        let next = |is_wanted| {
            if is_wanted { verdicts.next().unwrap_or_else(|| Err(Unjudged(OUT_OF_TIME.into()))) } else { Ok(vec![]) }
        };
        is_wanted.into_iter().map(next).collect()
    }
}
