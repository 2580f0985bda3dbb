//! The recent interactions that a finding's earlier steps may be, within a bounded size.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use restest_model::is_id_name;
use restest_plugin_api::{Content, Intent, Interaction, Purpose, Response};

use crate::weight::{has_heavy_reply, weight};

const HALF_BYTES: usize = 4 << 20;
const CONTROLS_PER_OPERATION: usize = 4;
/// Generation draws on the latest few dozen of a kind, so a small API has no use for a full shelf.
const HALF_PER_OPERATION: usize = 100;
/// Enough to outlast the requests that are built ahead between two steps of a series.
const SMALLEST_HALF: usize = 512;
const MOST_CONTROL_BYTES: usize = 128 << 10;
const MOST_REPLY_BYTES: usize = 32 << 10;

const MOST_PARENTS: usize = 6;

/// Forgets what was least recently used, half at a time.
#[derive(Default)]
struct Shelf {
    newer: HashMap<u64, Arc<Interaction>>,
    older: HashMap<u64, Arc<Interaction>>,
    bytes: usize,
    most_in_half: Option<usize>,
}

impl Shelf {
    fn put(&mut self, interaction: Arc<Interaction>) {
        if self.bytes > HALF_BYTES || self.most_in_half.is_some_and(|most| self.newer.len() >= most) {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            self.bytes = 0;
        }
        self.bytes += weight(&interaction);
        self.newer.insert(interaction.id, interaction);
    }

    fn get(&self, id: u64) -> Option<&Arc<Interaction>> {
        self.newer.get(&id).or_else(|| self.older.get(&id))
    }
}

#[derive(Default)]
pub struct History {
    /// A plugin's finding may rest on any recent interaction.
    keeps_all: bool,
    recent: Shelf,
    /// These are kept longer, since a thing may first be used long after it was made.
    created: Shelf,
    /// Those that later requests have drawn on, and the steps of series.
    used: Shelf,

    /// Each operation's latest acceptances, since a rare one may be mutated long after.
    accepted: HashMap<Arc<str>, VecDeque<Arc<Interaction>>>,
}

impl History {
    pub fn new(operations: usize, keeps_all: bool) -> Self {
        let most_in_half = (!keeps_all).then_some(SMALLEST_HALF.max(HALF_PER_OPERATION * operations));
        let shelf = || Shelf { most_in_half, ..Shelf::default() };
        Self { keeps_all, recent: shelf(), used: shelf(), ..Self::default() }
    }

    pub fn add(&mut self, interaction: &Arc<Interaction>) {
        let case = &interaction.case;
        let control = case.change.as_ref().and_then(|change| change.of);
        for id in sources(interaction).chain(control).chain(case.after.iter().copied()) {
            if let Some(source) = self.get(id, &case.operation).filter(|_| !self.used.newer.contains_key(&id)).cloned()
            {
                self.used.put(source);
            }
        }
        if interaction.accepted()
            && interaction.purpose == Purpose::Test
            && case.change.is_none()
            && weight(interaction) < MOST_CONTROL_BYTES
        {
            let latest = self.accepted.entry(case.operation.clone()).or_default();
            latest.truncate(CONTROLS_PER_OPERATION - 1);
            latest.push_front(interaction.clone());
        }

        // A built-in oracle rests only on series, controls and creations. Freeing the rest at once keeps the heap warm.
        let may_be_a_step = case.series.is_some()
            || interaction.purpose != Purpose::Test
            || interaction.status() == Some(201)
            || (interaction.accepted() && case.change.is_none() && case.intent != Intent::Pushing);
        if self.keeps_all || may_be_a_step {
            let shelf = match (interaction.purpose, interaction.status()) {
                (_, Some(201)) => &mut self.created,
                (Purpose::Test, _) => &mut self.recent,
                _ => &mut self.used,
            };
            let is_long = interaction.response.as_ref().is_some_and(|response| response.body.len() > MOST_REPLY_BYTES);
            let is_heavy = is_long || has_heavy_reply(interaction);
            shelf.put(if is_heavy { abridged(interaction, MOST_REPLY_BYTES).into() } else { interaction.clone() });
        }
    }

    pub fn has_accepted(&self, operation: &str) -> bool {
        self.accepted.contains_key(operation)
    }

    fn get(&self, id: u64, operation: &str) -> Option<&Arc<Interaction>> {
        self.used
            .get(id)
            .or_else(|| self.recent.get(id))
            .or_else(|| self.created.get(id))
            .or_else(|| self.accepted.get(operation).into_iter().flatten().find(|known| known.id == id))
    }

    /// The interactions with these ids, and whether all of them are still known.
    pub fn find(&self, ids: &[u64], operation: &str) -> (Vec<Arc<Interaction>>, bool) {
        let found: Vec<_> = ids.iter().filter_map(|id| self.get(*id, operation)).cloned().collect();
        let is_whole = found.len() == ids.len();
        (found, is_whole)
    }

    /// An interaction, after those that it rests on and the writes that made what any of them refer to.
    pub fn steps(&self, last: &Arc<Interaction>, earlier: &[Arc<Interaction>]) -> Vec<Arc<Interaction>> {
        let known = |id: u64| self.get(id, &last.case.operation).filter(|found| found.id != last.id);
        let earlier = earlier.iter().filter(|step| step.id != last.id);
        let mut steps: BTreeMap<u64, Arc<Interaction>> = earlier.map(|step| (step.id, step.clone())).collect();
        let mut wanted: VecDeque<u64> = steps.values().chain([last]).flat_map(|step| sources(step)).collect();
        let most = steps.len() + MOST_PARENTS;
        while let Some(id) = wanted.pop_front().filter(|_| steps.len() < most) {
            let is_write = |step: &&Arc<Interaction>| {
                matches!(step.case.method(), "POST" | "PUT") && !step.json().is_some_and(|json| json.is_array())
            };
            if let Some(write) = known(id).filter(is_write).filter(|_| !steps.contains_key(&id)) {
                wanted.extend(sources(write));
                // As a parent it is only a creation, whatever it was first sent for.
                let mut parent = Interaction::clone(write);
                parent.case.series = None;
                parent.case.intent = Intent::Unknown;
                // A change stays, so that renewing its names leaves it alone.
                if let Some(change) = &mut parent.case.change {
                    change.of = None;
                    change.inside = None;
                }
                steps.insert(id, parent.into());
            }
        }
        steps.into_values().chain([last.clone()]).collect()
    }
}

/// The interactions that a case took identifiers from. A borrowed title or colour needs no earlier step.
fn sources(interaction: &Interaction) -> impl Iterator<Item = u64> {
    let case = &interaction.case;
    let is_identifier = |place: &str| {
        is_id_name(place.rsplit('.').next().unwrap_or_default())
            || case.parameter(restest_plugin_api::Location::Path, place).is_some()
    };
    let seen_in =
        case.origins.iter().filter_map(move |(place, origin)| origin.interaction.filter(|_| is_identifier(place)));
    seen_in.chain(case.bindings.iter().map(|binding| binding.step))
}

/// A copy to keep for long: only the beginning of a long reply, and none of it parsed.
pub fn abridged(interaction: &Interaction, most_bytes: usize) -> Interaction {
    let shorter = |response: &Response| {
        let mut body = match &response.body.text {
            _ if response.body.len() <= most_bytes => response.body.clone(),
            Some(text) => Content::new(&text[..text.floor_char_boundary(most_bytes)]),
            None => Content::new(&response.body.bytes()[..most_bytes / 2]),
        };
        body.truncated = Some(response.body.is_truncated() || response.body.len() > most_bytes);
        Response::new(response.status, response.headers.clone(), body)
    };
    let mut copy = interaction.without_response();
    copy.response = interaction.response.as_ref().map(shorter);
    copy
}
