//! Tells an operation's bare crashes apart. Their replies all read the same, so each is either explained by a trigger
//! that has been proved, or stays open until an inquiry has found its own.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use restest_model::finding_id;
use restest_model::needs::{is_in_the_request, is_met, marks_of, need_at, suspected, trigger_words};
use restest_plugin_api::{Interaction, Need, Quality};
use restest_wire::place::spots;

use crate::history::abridged;
use crate::past::Past;

const MOST_EXAMPLES: usize = 32;
const MOST_FAILING_PATHS: usize = 256;
/// How many crashes of one operation may wait at once. A mutant's is quick to settle.
const MOST_WAITING: usize = 16;
const MOST_WAITING_MUTANTS: usize = 64;
const MOST_OPENED: usize = 400;
const MOST_PUT_ASIDE: usize = 64;
const MOST_KEPT_REPLY_BYTES: usize = 1 << 10;
/// Looking through the earlier writes is slow, so it is done only this often for an operation.
const MOST_LOOKS_BACK: usize = 200;
/// A request that only looks like one whose trigger is known gets an inquiry of its own this many times, and after that
/// at ever longer intervals.
const SECOND_LOOKS: u32 = 12;

pub enum Reading {
    Explained(Vec<Need>),
    /// With the id that it has for now.
    Open(String),
    /// Too many are open already.
    Unread,
}

struct Proved {
    status: Option<u16>,
    needs: Vec<Need>,
    /// Forms of `needs` that have been seen to crash.
    examples: Vec<Vec<Need>>,
}

struct Open {
    id: String,
    looks: u64,
    crash: Arc<Interaction>,
    is_waiting: bool,
    /// Others have been filed under it by their looks, so its inquiry may have been about any of them.
    has_lookalikes: bool,
}

#[derive(Default)]
struct Crashes {
    proved: Vec<Proved>,
    open: Vec<Open>,
    /// Paths whose thing crashes any request, each with its position in `proved`.
    failing_paths: HashMap<String, usize>,
    /// By a request's looks: what one like it turned out to be, and how many have been taken for that since.
    likenesses: HashMap<u64, (usize, u32)>,
    /// Crashes that got no inquiry of their own, since one like them waited or there was no room. They may be new bugs.
    put_aside: Vec<Arc<Interaction>>,
    opened: usize,
    looks_back: usize,
}

#[derive(Default)]
pub struct Triggers {
    by_operation: HashMap<Arc<str>, Crashes>,
    /// Those that were put aside, and that the trigger found since doesn't explain. They are to be filed again.
    pub unexplained: Vec<Arc<Interaction>>,
}

/// Whether a crash has one of a trigger's needs, as far as the request and the run's past can show.
fn has(need: &Need, past: &Past, operation: usize, crash: &Interaction) -> bool {
    let declared = &past.model.api.operations[operation];
    let case = &crash.case;
    let there = || spots(declared, case).into_iter().filter(|spot| spot.place == need.place);
    match need.quality {
        Quality::Repeated => there().any(|spot| past.has_stored(operation, &need.place, spot.value)),
        Quality::NamesNothing => {
            let was_seen = case.origins.get(&need.place).is_some_and(|origin| origin.interaction.is_some());
            there().any(|spot| !was_seen || need.example.as_ref() == Some(spot.value))
        }
        _ => is_met(need, declared, case),
    }
}

impl Crashes {
    fn explanation(&self, past: &Past, operation: usize, crash: &Interaction) -> Option<usize> {
        let explains = |proved: &Proved| {
            let is_like = |example: &Vec<Need>| example.iter().all(|need| has(need, past, operation, crash));
            let always_fails = proved.needs.is_empty() && !past.history.has_accepted(&crash.case.operation);
            proved.status == crash.status() && (always_fails || proved.examples.iter().any(is_like))
        };
        let by_path = || self.failing_paths.get(crash.request.path()).copied();
        let by_path = || by_path().filter(|position| self.proved[*position].status == crash.status());
        self.proved.iter().position(explains).or_else(by_path)
    }

    /// A hash that is the same for requests that are likely to have the same trigger.
    fn looks(&mut self, past: &Past, operation: usize, crash: &Interaction) -> u64 {
        let api = &past.model.api;
        let declared = &api.operations[operation];
        let mut signs = suspected(api, &crash.case);
        if crash.case.change.is_none() && signs.is_empty() {
            let all = spots(declared, &crash.case).into_iter();
            signs.extend(all.map(|spot| need_at(api, declared, &spot.place, spot.value)));
            if declared.template.gaps().count() > 0 && self.looks_back < MOST_LOOKS_BACK {
                self.looks_back += 1;
                signs.extend(marks_of(&past.model, &past.writes_before(crash).writes));
            }
        }
        foldhash::quality::FixedState::default().hash_one((crash.status(), trigger_words(&signs)))
    }

    fn has_room_for(&self, crash: &Interaction) -> bool {
        let is_mutant = crash.case.change.is_some();
        let alike = self.open.iter().filter(|open| open.is_waiting && open.crash.case.change.is_some() == is_mutant);
        self.opened < MOST_OPENED && alike.count() < if is_mutant { MOST_WAITING_MUTANTS } else { MOST_WAITING }
    }

    fn put_aside(&mut self, crash: &Interaction) {
        if self.put_aside.len() < MOST_PUT_ASIDE {
            self.put_aside.push(abridged(crash, MOST_KEPT_REPLY_BYTES).into());
        }
    }

    fn add_example(&mut self, position: usize, example: Vec<Need>) {
        let examples = &mut self.proved[position].examples;
        if examples.len() < MOST_EXAMPLES && !examples.contains(&example) {
            examples.push(example);
        }
    }
}

/// The needs, with the values that a crash had before they were simplified.
fn as_first_seen(needs: &[Need], past: &Past, operation: usize, crash: &Interaction) -> Vec<Need> {
    let api = &past.model.api;
    let declared = &api.operations[operation];
    let all = spots(declared, &crash.case);
    let first_seen = |need: &Need| {
        let mut there = all.iter().filter(|spot| spot.place == need.place);
        let is_a_value = !matches!(need.quality, Quality::Malformed | Quality::Labelled) && need.example.is_some();
        match (there.next(), there.next()) {
            // A need with no example would be met by any value at all.
            (Some(only), None) if is_a_value => Some(need_at(api, declared, &only.place, only.value))
                .filter(|seen| seen.example.is_some())
                .unwrap_or(need.clone()),
            _ => need.clone(),
        }
    };
    needs.iter().map(first_seen).collect()
}

impl Triggers {
    pub fn read(&mut self, past: &Past, crash: &Arc<Interaction>) -> Reading {
        let Some(operation) = past.model.api.position(&crash.case.operation) else { return Reading::Explained(vec![]) };
        let crashes = self.by_operation.entry(crash.case.operation.clone()).or_default();
        if let Some(position) = crashes.explanation(past, operation, crash) {
            return Reading::Explained(crashes.proved[position].needs.clone());
        }
        let looks = crashes.looks(past, operation, crash);
        if let Some(open) = crashes.open.iter_mut().find(|open| open.looks == looks) {
            open.has_lookalikes = true;
            let id = open.id.clone();
            crashes.put_aside(crash);
            return Reading::Open(id);
        }
        if let Some((position, sightings)) = crashes.likenesses.get_mut(&looks) {
            *sightings += 1;
            if *sightings > SECOND_LOOKS && !sightings.is_power_of_two() {
                return Reading::Explained(crashes.proved[*position].needs.clone());
            }
        }
        if !crashes.has_room_for(crash) {
            crashes.put_aside(crash);
            return Reading::Unread;
        }
        let id = finding_id("open", &crash.case.operation, &crash.id.to_string());
        crashes.opened += 1;
        let crash = abridged(crash, MOST_KEPT_REPLY_BYTES).into();
        crashes.open.push(Open { id: id.clone(), looks, crash, is_waiting: true, has_lookalikes: false });
        Reading::Open(id)
    }

    /// Notes that `trial` crashed with these needs. Returns the ids of the open crashes that this settles.
    pub fn prove(&mut self, past: &Past, trial: &Interaction, finding: &str, needs: &[Need]) -> Vec<String> {
        let Some(operation) = past.model.api.position(&trial.case.operation) else { return vec![] };
        let crashes = self.by_operation.entry(trial.case.operation.clone()).or_default();
        let words = trigger_words(needs);
        let is_it = |proved: &Proved| proved.status == trial.status() && trigger_words(&proved.needs) == words;
        let position = crashes.proved.iter().position(is_it).unwrap_or_else(|| {
            crashes.proved.push(Proved { status: trial.status(), needs: needs.into(), examples: vec![] });
            crashes.proved.len() - 1
        });
        let own = crashes.open.iter().position(|open| open.id == finding).map(|at| crashes.open.remove(at));
        if is_in_the_request(needs) {
            crashes.add_example(position, needs.into());
        }
        if let Some(own) = &own {
            crashes.likenesses.entry(own.looks).or_insert((position, 0)).0 = position;
            if is_in_the_request(needs) && own.has_lookalikes {
                crashes.put_aside.push(own.crash.clone());
            } else if is_in_the_request(needs) {
                crashes.add_example(position, as_first_seen(needs, past, operation, &own.crash));
            } else if crashes.failing_paths.len() < MOST_FAILING_PATHS {
                crashes.failing_paths.insert(own.crash.request.path().into(), position);
            }
        }
        let others = std::mem::take(&mut crashes.open);
        let is_settled = |open: &Open| crashes.explanation(past, operation, &open.crash) == Some(position);
        let (settled, open): (Vec<Open>, Vec<Open>) = others.into_iter().partition(is_settled);
        crashes.open = open;
        if is_in_the_request(needs) {
            let put_aside = std::mem::take(&mut crashes.put_aside).into_iter();
            self.unexplained.extend(put_aside.filter(|crash| crashes.explanation(past, operation, crash).is_none()));
        }
        own.into_iter().chain(settled).map(|open| open.id).collect()
    }

    /// What explains a crash, now that more is known: the write that it collided with may have been in flight.
    pub fn in_hindsight(&self, past: &Past, crash: &Interaction) -> Option<Vec<Need>> {
        let crashes = self.by_operation.get(&crash.case.operation)?;
        let position = crashes.explanation(past, past.model.api.position(&crash.case.operation)?, crash)?;
        Some(crashes.proved[position].needs.clone())
    }

    /// An open crash didn't show again, and so makes room for another.
    pub fn stop_waiting(&mut self, operation: &str, id: &str) {
        let open = self.by_operation.get_mut(operation).into_iter().flat_map(|crashes| &mut crashes.open);
        for open in open.filter(|open| open.id == id) {
            open.is_waiting = false;
        }
    }

    pub fn hear(&mut self, interaction: &Interaction) {
        if interaction.accepted()
            && let Some(crashes) = self.by_operation.get_mut(&interaction.case.operation)
        {
            crashes.failing_paths.remove(interaction.request.path());
        }
    }

    /// How many triggers an operation is known to have.
    pub fn count(&self, operation: &str) -> usize {
        self.by_operation.get(operation).map_or(0, |crashes| crashes.proved.len())
    }
}
