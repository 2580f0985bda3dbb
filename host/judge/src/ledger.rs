//! Files each sighting under its finding, and says which findings to put to the test.

use std::hash::BuildHasher;

use foldhash::HashMap;
use indexmap::IndexMap;
use restest_model::messages::{is_bare_crash, masked};
use restest_model::needs::{is_in_the_request, trigger_words};
use restest_model::{Inquiry, Pass, finding_id};
use restest_plugin_api::{Interaction, Need, Purpose};
use restest_wire::place::spots;

use crate::entry::{Entry, MOST_KEPT_REPLY_BYTES, Sighting};
use crate::fault::{Fault, signature, wording_of};
use crate::kinds::{HTTP_SEMANTICS, INVALID_ACCEPTED, LENIENT_INPUT, NO_REPLY, is_a_server_error};
use crate::past::Past;
use crate::triggers::{Reading, Triggers};
use crate::wordings::Wordings;

const MOST_PER_KIND_AND_OPERATION: usize = 100;

/// What one sighting led to.
#[derive(Default)]
pub struct Filed {
    pub id: String,
    pub inquiry: Option<Inquiry>,
    pub is_news: bool,
    /// The ids of open crashes that need no inquiry any more.
    pub settled: Vec<String>,
}

/// Which finding a sighting is of.
#[derive(Default)]
struct Identity {
    id: String,
    cause: String,
    needs: Option<Vec<Need>>,
    is_open: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub entries: IndexMap<String, Entry>,
    pub triggers: Triggers,
    wordings: Wordings,
    counts: HashMap<(String, String), usize>,
    /// The id of each entry by a quicker hash than its own, since one fault may come ten thousand times a second.
    ids: HashMap<u64, String>,
    /// Ids that turned out to be another finding's, and what they became.
    renamed: HashMap<String, String>,
}

impl Ledger {
    /// The id that a finding has now.
    pub fn current<'a>(&'a self, id: &'a str) -> &'a str {
        self.renamed.get(id).map_or(id, String::as_str)
    }

    fn rename(&mut self, old: String, new: &str) {
        for to in self.renamed.values_mut().filter(|to| **to == old) {
            new.clone_into(to);
        }
        self.renamed.insert(old, new.into());
    }

    /// Makes a saved finding's id stand for whatever its example is filed under now.
    pub fn alias(&mut self, saved: &str, now: &str, saved_cause: &str) {
        let cause = self.entries.get(now).map(|entry| entry.fault.cause.clone()).unwrap_or_default();
        self.renamed.insert(saved.into(), now.into());
        if !saved_cause.is_empty() && self.wordings.compare(wording_of(&cause), wording_of(saved_cause)) {
            self.steady_ids();
        }
    }

    /// Takes the words that have turned out to vary out of every id.
    fn steady_ids(&mut self) {
        for (old, mut entry) in std::mem::take(&mut self.entries) {
            let fault = &mut entry.fault;
            let steadied = self.wordings.steadied(wording_of(&fault.cause));
            if let Some(wording) = steadied.filter(|_| is_a_server_error(&fault.kind)) {
                fault.cause = signature(&wording, fault.needs.as_deref().unwrap_or_default());
                if !entry.is_open {
                    fault.id = finding_id(&fault.kind, &fault.operation, &fault.cause);
                    self.rename(old, &fault.id);
                }
            }
            self.enter(entry);
        }
    }

    /// Adds an entry, or joins it to the one that has its id.
    pub fn enter(&mut self, mut entry: Entry) {
        match self.entries.get_mut(&entry.fault.id) {
            Some(same) => {
                if entry.fault.confirmed > same.fault.confirmed {
                    std::mem::swap(same, &mut entry);
                }
                same.absorb(entry);
            }
            None => _ = self.entries.insert(entry.fault.id.clone(), entry),
        }
    }

    /// `None` for a sighting that says nothing.
    fn identify(&mut self, sighting: &Sighting<'_>, past: &Past) -> Option<Identity> {
        let Sighting { finding, interaction, .. } = *sighting;
        let mut cause = finding.cause.clone().unwrap_or_else(|| masked(&finding.message, &interaction.case));
        if is_a_server_error(&finding.kind) {
            let is_lesson;
            (cause, is_lesson) = self.wordings.of(&cause, interaction);
            if is_lesson {
                self.steady_ids();
            }
            if is_bare_crash(interaction) {
                return self.identify_bare_crash(sighting, cause, past);
            }
        }
        Some(self.by_cause(sighting, cause))
    }

    fn by_cause(&mut self, sighting: &Sighting<'_>, cause: String) -> Identity {
        let (kind, operation) = (&sighting.finding.kind, sighting.operation());
        let scope = if kind == HTTP_SEMANTICS.name { "" } else { operation };
        let quick = foldhash::quality::FixedState::default().hash_one((kind, scope, &cause));
        let id = self.ids.get(&quick).cloned().unwrap_or_else(|| finding_id(kind, scope, &cause));
        if self.entries.contains_key(self.current(&id)) {
            self.ids.entry(quick).or_insert_with(|| id.clone());
            return Identity { id: self.current(&id).into(), cause, ..Identity::default() };
        }
        // An oracle that gives every reply a cause of its own must not fill the memory.
        let count = self.counts.entry((kind.clone(), operation.into())).or_default();
        *count += 1;
        if *count > MOST_PER_KIND_AND_OPERATION {
            let cause = "other causes";
            return Identity { id: finding_id(kind, operation, cause), cause: cause.into(), ..Identity::default() };
        }
        Identity { id, cause, ..Identity::default() }
    }

    fn identify_bare_crash(&mut self, sighting: &Sighting<'_>, wording: String, past: &Past) -> Option<Identity> {
        let Sighting { finding, interaction, .. } = *sighting;
        let trial = interaction.trial.as_ref().filter(|_| interaction.case.series.is_none());
        let is_alike = |entry: &&Entry| {
            let fault = &entry.fault;
            fault.needs.is_some() && fault.kind == finding.kind && fault.operation == sighting.operation()
        };
        let tried = trial.and_then(|trial| self.entries.get(self.current(&trial.finding))).filter(is_alike);
        let is_by_wording = |id: &str| id == finding_id(&finding.kind, sighting.operation(), &wording);
        let needs = match (trial.and_then(|trial| trial.needs.clone()), tried) {
            (Some(needs), _) => needs,
            (None, Some(entry)) => return Some(Identity { id: entry.fault.id.clone(), ..Identity::default() }),
            (None, None) if trial.is_some_and(|trial| is_by_wording(&trial.finding)) => vec![],
            // The search for a trigger crashes on purpose.
            (None, None) if interaction.purpose == Purpose::Shrink => return None,
            (None, None) => match self.triggers.read(past, interaction) {
                Reading::Explained(needs) => needs,
                Reading::Open(id) => return Some(Identity { id, cause: wording, needs: Some(vec![]), is_open: true }),
                Reading::Unread => return None,
            },
        };
        let identity = self.by_cause(sighting, signature(&wording, &needs));
        Some(Identity { needs: Some(needs), ..identity })
    }

    /// Takes out the entries that a trial has shown to be the finding `id`. The one that it was sent for is first.
    fn take_settled(&mut self, sighting: &Sighting<'_>, identity: &Identity, past: &Past) -> Vec<Entry> {
        let Some(trial) = &sighting.interaction.trial else { return vec![] };
        let tried = self.current(&trial.finding).to_owned();
        // The same request is an invalid value accepted, until an experiment has shown that the value is ignored.
        let is_ignored = sighting.kind.name == LENIENT_INPUT.name
            && tried == finding_id(INVALID_ACCEPTED.name, sighting.operation(), &identity.cause);
        let ids = match trial.needs.as_ref().filter(|_| identity.needs.is_some()) {
            Some(needs) => self.triggers.prove(past, sighting.interaction, &tried, needs),
            None if is_ignored => vec![tried],
            None => vec![],
        };
        let mut entries = vec![];
        for id in ids {
            entries.extend(self.entries.shift_remove(&id));
            self.rename(id, &identity.id);
        }
        entries
    }

    pub fn file(&mut self, sighting: &Sighting<'_>, past: &Past) -> Option<Filed> {
        let Sighting { kind, finding, interaction, .. } = *sighting;
        let identity = self.identify(sighting, past)?;
        let settled = self.take_settled(sighting, &identity, past);
        let id = identity.id.clone();
        let is_trial = interaction.trial.as_ref().is_some_and(|trial| self.current(&trial.finding) == id);
        let was_reported = self.entries.get(&id).is_some_and(Entry::is_reported);
        let is_new = !self.entries.contains_key(&id);
        let is_hang = kind.name == NO_REPLY.name && identity.cause == "timeout";
        if sighting.is_rerun() && !is_trial && kind.holds > 0 && !is_hang {
            return Some(Filed { id, ..Filed::default() });
        }
        let rivals = self.triggers.count(sighting.operation());
        let entry = self.entries.entry(id.clone()).or_insert_with(|| new_entry(sighting, identity, is_hang, past));
        if entry.fault.kind == finding.kind {
            entry.add(sighting, is_trial, &past.history);
        } else {
            entry.fault.count += 1;
        }

        let mut filed = Filed { is_news: !was_reported && entry.is_reported(), ..Filed::default() };
        if let Some(first) = settled.first().filter(|first| is_new && first.is_open) {
            entry.background.clone_from(&first.background);
            if is_in_the_request(entry.fault.needs.as_deref().unwrap_or_default()) {
                filed.inquiry = Some(follow_up(inquiry(entry, sighting, rivals, past), &first.fault));
            }
        }
        for other in settled {
            filed.settled.push(other.fault.id.clone());
            entry.absorb(other);
        }
        if !is_trial && entry.fault.kind == finding.kind && entry.is_due(sighting) {
            // A later example is about another thing, with writes of its own. A list's are those before it first failed.
            if entry.fault.count > 1 && entry.background.is_some() && sighting.operation().contains('{') {
                entry.background = Some(past.writes_before(interaction));
            }
            let mut inquiry = inquiry(entry, sighting, rivals, past);
            inquiry.shrinks &= !is_hang;
            filed.inquiry = Some(inquiry);
        }
        Some(Filed { id, ..filed })
    }

    /// A trial came back without its finding. `ruled` is the kind and operation of a check's ruling, if it is one.
    pub fn refute(&mut self, id: &str, trial: &Interaction, ruled: Option<(&str, &str)>) {
        let id = self.current(id).to_owned();
        self.triggers.stop_waiting(&trial.case.operation, &id);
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

    /// A guess at what a finding depends on was carried out, and didn't show it.
    pub fn note_miss(&mut self, id: &str) {
        let id = self.current(id).to_owned();
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.has_been_missed = true;
        }
    }

    /// Drops what rests only on requests that were lost when the server ended.
    pub fn excuse(&mut self, lost: &[u64]) {
        let is_excused = |fault: &Fault| fault.steps.last().is_some_and(|last| lost.contains(&last.id));
        self.entries.retain(|_, entry| entry.fault.confirmed == Some(true) || !is_excused(&entry.fault));
    }
}

fn new_entry(sighting: &Sighting<'_>, identity: Identity, is_hang: bool, past: &Past) -> Entry {
    let Sighting { kind, finding, interaction, attempt } = *sighting;
    let Identity { id, cause, needs, is_open } = identity;
    let has_worked = past.history.has_accepted(&interaction.case.operation);
    let is_a_crash = is_a_server_error(&finding.kind) || kind.name == NO_REPLY.name;
    Entry {
        fault: Fault {
            id,
            kind: finding.kind.clone(),
            code: if kind.name == HTTP_SEMANTICS.name { cause.parse().unwrap_or(kind.code) } else { kind.code },
            severity: finding.severity,
            cause,
            needs,
            ..Fault::default()
        },
        // A hang has already cost a whole timeout, and needs no second one to be believed.
        holds: if is_hang { 0 } else { kind.holds },
        held: 0,
        is_a_checks: attempt.is_some(),
        is_open,
        has_been_missed: false,
        stall: (is_hang && has_worked).then_some((interaction.sent_at, interaction.done_at)),
        background: is_a_crash.then(|| past.writes_before(interaction)),
    }
}

/// `triggers` is how many its operation's bare crashes are known to have.
fn inquiry(entry: &Entry, sighting: &Sighting<'_>, triggers: usize, past: &Past) -> Inquiry {
    let Sighting { finding, interaction, .. } = *sighting;
    let fault = &entry.fault;
    let picked = entry.background.clone().unwrap_or_default();
    let change = interaction.case.change.as_ref();
    let needs = fault.needs.clone().filter(|_| !entry.is_open);
    let mut repeats = vec![];
    if let Some(operation) = past.model.api.position(sighting.operation()).filter(|_| entry.is_open) {
        let all = spots(&past.model.api.operations[operation], &interaction.case).into_iter();
        repeats.extend(all.filter(|spot| past.has_stored(operation, &spot.place, spot.value)).map(|spot| spot.place));
    }
    Inquiry {
        id: fault.id.clone(),
        kind: fault.kind.clone(),
        operation: sighting.operation().into(),
        severity: fault.severity,
        steps: sighting.steps(false, &past.history, 2 * MOST_KEPT_REPLY_BYTES).0,
        // Shrinking can't tell one bare crash from another.
        shrinks: needs.as_deref().is_none_or(|needs| trigger_words(needs).is_empty())
            && change.map_or(finding.related.is_empty(), |change| change.inside.is_none()),
        pass: if entry.is_open { Pass::Isolate } else { Pass::Whole },
        background: picked.writes,
        is_background_whole: picked.is_whole,
        holds: entry.holds,
        has_worked: past.history.has_accepted(&interaction.case.operation),
        has_rivals: fault.needs.is_some() && triggers > usize::from(!entry.is_open),
        needs,
        repeats,
        ..Inquiry::default()
    }
}

/// The search for steps that stand alone, for a trigger that was proved on the things of its `first` sighting.
fn follow_up(mut inquiry: Inquiry, first: &Fault) -> Inquiry {
    let Some((crash, earlier)) = first.steps.split_last() else { return inquiry };
    let control = crash.case.change.as_ref().and_then(|change| change.of);
    inquiry.steps.extend(earlier.iter().filter(|step| Some(step.id) != control).cloned());
    inquiry.steps.sort_by_key(|step| step.id);
    inquiry.steps.dedup_by_key(|step| step.id);
    Inquiry { pass: Pass::Second, ..inquiry }
}
