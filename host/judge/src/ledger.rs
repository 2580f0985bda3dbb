//! One entry per cause: how often it was seen, whether it held when tried again, and its best example.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use restest_model::messages::masked;
use restest_model::{FaultKind, Inquiry, Standing, finding_id};
use restest_plugin_api::{Finding, Interaction, Purpose};
use restest_text::shortened;

use crate::background::Picked;
use crate::causes::Causes;
use crate::fault::{Fault, trigger};
use crate::history::{History, abridged};
use crate::kinds::{HTTP_SEMANTICS, NO_REPLY, OTHER_SERVER_ERROR, SERVER_ERROR};

const MOST_TRIGGERS: usize = 5;
const MOST_INQUIRIES: u64 = 64;
const MOST_PER_KIND_AND_OPERATION: usize = 100;
const MOST_MESSAGE_CHARACTERS: usize = 400;
const MOST_KEPT_REPLY_BYTES: usize = 16 << 10;

struct Entry {
    fault: Fault,
    holds: u32,
    held: u32,
    is_a_checks: bool,
    /// For a hang of an operation that has worked before: when it was waited for.
    stall: Option<(f64, f64)>,
    /// As it was at the first sighting.
    background: Option<Picked>,
}

impl Entry {
    fn is_reported(&self) -> bool {
        self.holds == 0 || self.fault.confirmed == Some(true)
    }
}

/// A fault, as one interaction showed it.
pub struct Sighting<'a> {
    pub kind: &'static FaultKind,
    pub finding: &'a Finding,
    pub interaction: &'a Arc<Interaction>,
    /// For a check's finding, the steps of its attempt.
    pub attempt: Option<&'a [Arc<Interaction>]>,
}

/// What one sighting led to.
#[derive(Default)]
pub struct Filed {
    pub id: String,
    pub inquiry: Option<Inquiry>,
    pub is_news: bool,
}

#[derive(Default)]
pub struct Ledger {
    entries: IndexMap<String, Entry>,
    causes: Causes,
    counts: HashMap<(String, String), usize>,
    /// The id of each entry by a quicker hash than its own, since one fault may come ten thousand times a second.
    ids: HashMap<u64, String>,
    /// Ids that turned out to hold a word that varies, and what they became.
    renamed: HashMap<String, String>,
}

fn is_by_message(kind: &str) -> bool {
    kind == SERVER_ERROR.name || kind == OTHER_SERVER_ERROR.name
}

impl Ledger {
    /// The id that a finding has now.
    pub fn current<'a>(&'a self, id: &'a str) -> &'a str {
        self.renamed.get(id).map_or(id, String::as_str)
    }

    /// Makes a saved finding's id stand for whatever its example is filed under now.
    pub fn alias(&mut self, saved: &str, now: &str, saved_cause: &str) {
        let cause = self.entries.get(now).map(|entry| entry.fault.cause.clone()).unwrap_or_default();
        self.renamed.insert(saved.into(), now.into());
        if !saved_cause.is_empty() && self.causes.compare(&cause, saved_cause) {
            self.steady_ids();
        }
    }

    fn steady_ids(&mut self) {
        for (old, mut entry) in std::mem::take(&mut self.entries) {
            let fault = &mut entry.fault;
            if let Some(cause) = self.causes.steadied(&fault.cause).filter(|_| is_by_message(&fault.kind)) {
                fault.id = finding_id(&fault.kind, &fault.operation, &cause);
                fault.cause = cause;
                self.renamed.values_mut().filter(|to| **to == old).for_each(|to| to.clone_from(&fault.id));
                self.renamed.insert(old, fault.id.clone());
            }
            match self.entries.get_mut(&entry.fault.id) {
                Some(same) => {
                    if entry.fault.confirmed > same.fault.confirmed {
                        std::mem::swap(same, &mut entry);
                    }
                    same.fault.count += entry.fault.count;
                }
                None => _ = self.entries.insert(entry.fault.id.clone(), entry),
            }
        }
    }

    fn identify(&mut self, finding: &Finding, operation: &str, interaction: &Interaction) -> (String, String) {
        let mut cause = finding.cause.clone().unwrap_or_else(|| masked(&finding.message, &interaction.case));
        if is_by_message(&finding.kind) {
            let is_lesson;
            (cause, is_lesson) = self.causes.of(&cause, interaction);
            if is_lesson {
                self.steady_ids();
            }
        }
        let scope = if finding.kind == HTTP_SEMANTICS.name { "" } else { operation };
        let quick = foldhash::quality::FixedState::default().hash_one((&finding.kind, scope, &cause));
        let id = self.ids.get(&quick).cloned().unwrap_or_else(|| finding_id(&finding.kind, scope, &cause));
        if self.entries.contains_key(&id) {
            self.ids.entry(quick).or_insert_with(|| id.clone());
            return (id, cause);
        }
        // An oracle that gives every reply a cause of its own must not fill the memory.
        let count = self.counts.entry((finding.kind.clone(), operation.into())).or_default();
        *count += 1;
        if *count > MOST_PER_KIND_AND_OPERATION {
            cause = "other causes".into();
            return (finding_id(&finding.kind, operation, &cause), cause);
        }
        (id, cause)
    }

    /// `background` picks the writes that may have set a crash up.
    pub fn file(&mut self, sighting: &Sighting<'_>, history: &History, background: impl Fn() -> Picked) -> Filed {
        let Sighting { kind, finding, interaction, attempt } = *sighting;
        let operation = finding.operation.as_deref().unwrap_or(&interaction.case.operation);
        let (id, cause) = self.identify(finding, operation, interaction);
        // A hang has already cost a whole timeout, and needs no second one to be believed.
        let is_hang = kind.name == NO_REPLY.name && cause == "timeout";
        let holds = if is_hang { 0 } else { kind.holds };
        let is_rerun = matches!(interaction.purpose, Purpose::Confirm | Purpose::Shrink);
        let trial = interaction.trial.as_ref().filter(|trial| self.current(&trial.finding) == id);
        if is_rerun && trial.is_none() && holds > 0 {
            return Filed { id, ..Filed::default() };
        }
        let has_worked = history.has_accepted(&interaction.case.operation);
        let was_reported = self.entries.get(&id).is_some_and(Entry::is_reported);
        let entry = self.entries.entry(id.clone()).or_insert_with(|| Entry {
            fault: Fault {
                id: id.clone(),
                kind: finding.kind.clone(),
                code: if kind.name == HTTP_SEMANTICS.name { cause.parse().unwrap_or(kind.code) } else { kind.code },
                severity: finding.severity,
                cause,
                ..Fault::default()
            },
            holds,
            held: 0,
            is_a_checks: attempt.is_some(),
            stall: (is_hang && has_worked).then_some((interaction.sent_at, interaction.done_at)),
            background: (is_by_message(&finding.kind) || kind.name == NO_REPLY.name).then(&background),
        });
        let fault = &mut entry.fault;
        fault.count += 1;
        if fault.triggers.len() < MOST_TRIGGERS && !is_rerun && !fault.triggers.contains(&trigger(interaction)) {
            fault.triggers.push(trigger(interaction));
        }
        let confirms = trial.is_some() && interaction.purpose == Purpose::Confirm;
        let is_smaller = fault.steps.last().is_none_or(|shown| size(interaction) < size(shown));
        let may_be_better =
            if trial.is_some() { confirms || is_smaller } else { is_smaller && fault.standing == Standing::Unproved };
        if may_be_better {
            let (steps, standing) = steps_of(sighting, trial.is_some(), history, MOST_KEPT_REPLY_BYTES);
            if standing == Standing::Alone || fault.standing != Standing::Alone {
                fault.steps = steps;
                fault.standing = standing;
                fault.message = shortened(&finding.message, MOST_MESSAGE_CHARACTERS);
                fault.operation = operation.into();
            }
        }
        if confirms {
            entry.held += 1;
            if entry.held >= entry.holds {
                fault.confirmed = Some(true);
            }
        }
        // If the first try fails, a later example gets one, at ever longer intervals.
        let is_unsettled =
            fault.confirmed != Some(true) || (fault.standing != Standing::Alone && fault.count <= 8 && !is_rerun);
        let is_due = trial.is_none() && is_unsettled && fault.count.is_power_of_two() && fault.count <= MOST_INQUIRIES;
        let change = interaction.case.change.as_ref();
        // A later example is about another thing, with writes of its own. A list's are those before it first failed.
        if is_due && fault.count > 1 && entry.background.is_some() && operation.contains('{') {
            entry.background = Some(background());
        }
        let picked = entry.background.as_ref();
        let inquiry = is_due.then(|| Inquiry {
            id: id.clone(),
            kind: fault.kind.clone(),
            operation: operation.into(),
            severity: fault.severity,
            steps: steps_of(sighting, false, history, 2 * MOST_KEPT_REPLY_BYTES).0,
            shrinks: !is_hang && change.map_or(finding.related.is_empty(), |change| change.inside.is_none()),
            background: picked.map(|picked| picked.writes.clone()).unwrap_or_default(),
            is_background_whole: picked.is_some_and(|picked| picked.is_whole),
            holds,
            has_worked,
            ..Inquiry::default()
        });
        Filed { is_news: !was_reported && entry.is_reported(), id, inquiry }
    }

    /// A trial came back without its finding. `ruled` is the kind and operation of a check's ruling, if it is one.
    pub fn refute(&mut self, id: &str, trial: &Interaction, ruled: Option<(&str, &str)>) {
        let id = self.current(id).to_owned();
        let Some(entry) = self.entries.get_mut(&id).filter(|entry| entry.fault.confirmed != Some(true)) else { return };
        let fault = &mut entry.fault;
        let before = fault.steps.last().and_then(|last| last.status());
        let speaks_of_it = match ruled {
            Some(ruled) => ruled == (&fault.kind, &fault.operation),
            // A thing that has gone since, or a session that has ended, says nothing about the finding.
            None => {
                !entry.is_a_checks && (trial.status() == before || !matches!(trial.status(), Some(401 | 404 | 410)))
            }
        };
        if speaks_of_it {
            entry.held = 0;
            fault.confirmed = Some(false);
        }
    }

    /// Drops what rests only on requests that were lost when the server ended.
    pub fn excuse(&mut self, lost: &[u64]) {
        let is_excused = |fault: &Fault| fault.steps.last().is_some_and(|last| lost.contains(&last.id));
        self.entries.retain(|_, entry| entry.fault.confirmed == Some(true) || !is_excused(&entry.fault));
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

    /// The findings, and the comparisons that were never put to the test.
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
        (reported, unconfirmed)
    }
}

/// A trial says which steps prepared it. For any other sighting they are a guess.
fn steps_of(
    sighting: &Sighting<'_>,
    is_trial: bool,
    history: &History,
    most_bytes: usize,
) -> (Vec<Arc<Interaction>>, Standing) {
    let last = sighting.interaction;
    let trial = last.trial.as_ref().filter(|_| is_trial);
    let (mut earlier, is_whole) =
        history.find(trial.map_or(&sighting.finding.related, |trial| &trial.after), &last.case.operation);
    earlier.extend(sighting.attempt.into_iter().flatten().filter(|step| step.id != last.id).cloned());
    let (steps, standing) = match trial {
        Some(trial) if trial.alone && is_whole => {
            earlier.sort_by_key(|step| step.id);
            earlier.push(last.clone());
            (earlier, Standing::Alone)
        }
        Some(_) => (history.steps(last, &earlier), Standing::Leaning),
        None => (history.steps(last, &earlier), Standing::Unproved),
    };
    (steps.iter().map(|step| abridged(step, most_bytes).into()).collect(), standing)
}

fn size(interaction: &Interaction) -> usize {
    let request = &interaction.request;
    request.url.len()
        + request.headers.iter().map(|(_, value)| value.len() + 8).sum::<usize>()
        + request.body.as_ref().map_or(0, |body| body.len())
}
