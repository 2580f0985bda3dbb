//! One entry per cause: how often it was seen, whether it held when tried again, and its smallest example.

use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexMap;
use restest_document::text::shortened;
use restest_plugin_api::{Finding, Interaction, Purpose, Severity};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::history::{History, abridged};
use crate::kinds::{HTTP_SEMANTICS, Kind, NO_REPLY, OTHER_SERVER_ERROR};

const MOST_TRIGGERS: usize = 5;
const MOST_INQUIRIES: u64 = 64;
const MOST_PER_KIND_AND_OPERATION: usize = 100;
const MOST_MESSAGE_CHARACTERS: usize = 400;
const MOST_KEPT_REPLY_BYTES: usize = 16 << 10;

/// A finding as it is reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Fault {
    pub id: String,
    pub kind: String,
    pub code: u16,
    pub severity: Severity,
    pub operation: String,
    pub message: String,
    pub count: u64,
    /// `None` if it wasn't tried again.
    pub confirmed: Option<bool>,
    /// It is in a baseline, and doesn't fail the run.
    pub known: bool,
    /// Where its operation starts in the document.
    pub line: Option<usize>,
    /// Some of the different things that led to it.
    pub triggers: Vec<String>,
    pub steps: Vec<Arc<Interaction>>,
    pub curl: String,
}

impl Fault {
    /// Errors first, then by kind and operation.
    pub fn in_report_order(a: &Self, b: &Self) -> std::cmp::Ordering {
        (a.severity, a.code, &a.kind, &a.operation, &a.id).cmp(&(b.severity, b.code, &b.kind, &b.operation, &b.id))
    }
}

/// A finding that should be sent again.
pub struct Suspicion {
    pub id: String,
    pub severity: Severity,
    pub steps: Vec<Arc<Interaction>>,
    /// How many times it must show again to be reported; 0 if it is reported anyway.
    pub holds: u32,
    pub shrinks: bool,
}

struct Entry {
    fault: Fault,
    holds: u32,
    held: u32,
    /// For a hang of an operation that has worked before: when it was waited for.
    stall: Option<(f64, f64)>,
}

impl Entry {
    fn is_reported(&self) -> bool {
        self.holds == 0 || self.fault.confirmed == Some(true)
    }
}

/// What one sighting led to.
#[derive(Default)]
pub struct Filed {
    pub id: String,
    pub suspicion: Option<Suspicion>,
    pub is_news: bool,
}

#[derive(Default)]
pub struct Ledger {
    entries: IndexMap<String, Entry>,
    causes: foldhash::HashMap<(String, String), usize>,
    /// The id of each entry by a quicker hash than its own, since one fault may come ten thousand times a second.
    ids: foldhash::HashMap<u64, String>,
}

fn id_of(kind: &str, operation: &str, cause: &str) -> String {
    Sha256::digest([kind, operation, cause].join("\n"))[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Ledger {
    pub fn file(&mut self, finding: &Finding, interaction: &Arc<Interaction>, history: &History) -> Filed {
        let kind = Kind::named(&finding.kind);
        let operation = finding.operation.as_deref().unwrap_or(&interaction.case.operation);
        let cause = finding.cause.clone().unwrap_or_else(|| crate::masked(&finding.message, &interaction.case));
        let is_api_wide = kind.name == HTTP_SEMANTICS.name;
        let scope = if is_api_wide { "" } else { operation };
        let quick = foldhash::quality::FixedState::default().hash_one((&finding.kind, scope, &cause));
        let mut id = self.ids.get(&quick).cloned().unwrap_or_else(|| id_of(&finding.kind, scope, &cause));
        if self.entries.contains_key(&id) {
            self.ids.entry(quick).or_insert_with(|| id.clone());
        } else {
            // An oracle that gives every reply a cause of its own must not fill the memory.
            let causes = self.causes.entry((finding.kind.clone(), operation.into())).or_default();
            *causes += 1;
            if *causes > MOST_PER_KIND_AND_OPERATION {
                id = id_of(&finding.kind, operation, "other causes");
            }
        }
        // A hang has already cost a whole timeout, and needs no second one to be believed.
        let is_hang = kind.name == NO_REPLY.name && cause == "timeout";
        let holds = if is_hang { 0 } else { kind.holds };
        let is_rerun = matches!(interaction.purpose, Purpose::Confirm | Purpose::Shrink);
        let is_trial = interaction.trial.as_ref().is_some_and(|trial| trial.finding == id);
        if is_rerun && !is_trial && holds > 0 {
            return Filed { id, ..Filed::default() };
        }
        let steps = |most| {
            history.steps(interaction, &finding.related).iter().map(|step| abridged(step, most).into()).collect()
        };
        let was_reported = self.entries.get(&id).is_some_and(Entry::is_reported);
        let entry = self.entries.entry(id.clone()).or_insert_with(|| {
            let code = if is_api_wide { cause.parse().unwrap_or(kind.code) } else { kind.code };
            let (kind, operation) = (finding.kind.clone(), operation.into());
            Entry {
                fault: Fault { id: id.clone(), kind, code, severity: finding.severity, operation, ..Fault::default() },
                holds,
                held: 0,
                stall: (is_hang && history.has_accepted(&interaction.case.operation))
                    .then_some((interaction.sent_at, interaction.done_at)),
            }
        });
        let fault = &mut entry.fault;
        fault.count += 1;
        let trigger = || trigger(interaction);
        if fault.triggers.len() < MOST_TRIGGERS && !is_rerun && !fault.triggers.contains(&trigger()) {
            fault.triggers.push(trigger());
        }
        let is_smaller = || fault.steps.last().is_none_or(|shown| size(interaction) < size(shown));
        let confirms = is_trial && interaction.purpose == Purpose::Confirm;
        if confirms || ((is_trial || fault.confirmed != Some(true)) && is_smaller()) {
            fault.steps = steps(MOST_KEPT_REPLY_BYTES);
            fault.message = shortened(&finding.message, MOST_MESSAGE_CHARACTERS);
            fault.operation = operation.into();
        }
        if confirms {
            entry.held += 1;
            fault.confirmed = Some(true).filter(|_| entry.held >= entry.holds).or(fault.confirmed);
        }
        // If the first try fails, a later example gets one, at ever longer intervals.
        let is_due = !is_trial
            && fault.confirmed != Some(true)
            && fault.count.is_power_of_two()
            && fault.count <= MOST_INQUIRIES;
        let shrinks = kind.shrinks && !is_hang && (finding.related.is_empty() || interaction.case.change.is_some());
        let suspicion = is_due.then(|| Suspicion {
            id: id.clone(),
            severity: fault.severity,
            steps: steps(2 * MOST_KEPT_REPLY_BYTES),
            holds,
            shrinks,
        });
        Filed { is_news: !was_reported && entry.is_reported(), id, suspicion }
    }

    /// A confirmation came back without its finding.
    pub fn refute(&mut self, id: &str) {
        if let Some(entry) = self.entries.get_mut(id).filter(|entry| entry.fault.confirmed != Some(true)) {
            (entry.held, entry.fault.confirmed) = (0, Some(false));
        }
    }

    /// Operations that had worked and then hung together were waiting on one thing, and most are only its victims.
    /// Such a hang, like one that didn't repeat, must be confirmed.
    fn doubt_stalls(&mut self) {
        let stalls: Vec<(f64, f64)> = self.entries.values().filter_map(|entry| entry.stall).collect();
        for entry in self.entries.values_mut() {
            let is_shared =
                |(from, until): (f64, f64)| stalls.iter().filter(|other| other.0 < until && from < other.1).count() > 1;
            if entry.stall.is_some_and(|stall| is_shared(stall) || entry.fault.confirmed == Some(false)) {
                entry.holds = 1;
            }
        }
    }

    /// 503s that didn't repeat are one fault of the API under load, whichever operations they fell on.
    fn join_passing_outages(&mut self) {
        let is_passing = |entry: &Entry| {
            entry.fault.confirmed != Some(true)
                && entry.fault.kind == OTHER_SERVER_ERROR.name
                && entry.fault.steps.last().is_some_and(|last| last.status() == Some(503))
        };
        let Some(first) = self.entries.values().position(is_passing) else { return };
        let others: Vec<Entry> =
            self.entries.extract_if(first + 1.., |_, entry| is_passing(entry)).map(|(_, entry)| entry).collect();
        let fault = &mut self.entries[first].fault;
        fault.count += others.iter().map(|other| other.fault.count).sum::<u64>();
        if !others.is_empty() {
            fault.message += &format!(" (and now and then from {} more, perhaps from load)", others.len());
        }
    }

    /// The findings, errors first, and the comparisons that were never put to the test.
    pub fn into_faults(mut self) -> (Vec<Fault>, Vec<Fault>) {
        self.doubt_stalls();
        self.join_passing_outages();
        let (mut reported, mut unconfirmed) = (vec![], vec![]);
        for entry in self.entries.into_values() {
            match (entry.is_reported(), entry.fault.confirmed) {
                (true, _) => reported.push(entry.fault),
                (false, None) => unconfirmed.push(entry.fault),
                (false, Some(_)) => {}
            }
        }
        reported.sort_by(Fault::in_report_order);
        (reported, unconfirmed)
    }
}

fn size(interaction: &Interaction) -> usize {
    let request = &interaction.request;
    request.url.len()
        + request.headers.iter().map(|(_, value)| value.len() + 8).sum::<usize>()
        + request.body.as_ref().map_or(0, |body| body.len())
}

fn trigger(interaction: &Interaction) -> String {
    match (&interaction.case.change, &interaction.case.series) {
        (Some(change), _) => format!("{} at {}: {}", change.operator, change.place, change.description),
        (_, Some(step)) => format!("{}, step {}", step.kind, step.step),
        _ => format!("a request of the strategy {}", interaction.case.strategy),
    }
}
