//! Whether a creation makes something new each time. Sending an accepted one again shows it: a second thing, or a
//! refusal, means that none of the places in it is the key of an upsert or a get-or-create.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashSet;
use restest_model::{identity_in, mentions_a_duplicate};
use restest_plugin_api::Interaction;

const MOST_TWINS: u32 = 24;
/// An operation that has refused this many of the run's own values, and accepted none, may need what was there.
const STUCK_AFTER: u32 = 12;

#[derive(Default)]
pub struct Record {
    pub is_proven: bool,
    /// It answered a repeated request with the same thing.
    pub reuses: bool,
    pub proven_places: HashSet<String>,
    /// Places whose schema allows too few values for one to be taken as new.
    pub narrow_places: HashSet<String>,
    /// The accepted creation whose twin is awaited, with its places that could be a key.
    pub awaited: Option<(Arc<Interaction>, Vec<String>)>,
    /// The creations whose twins weren't refused, and so may have had their effect twice.
    pub doubled: Vec<u64>,
    /// What the awaited creation's thing goes by.
    pub awaited_names: Vec<String>,
    /// A write has named that thing since. If it is gone or renamed, even an upsert makes a second one.
    pub is_disturbed: Cell<bool>,
    /// Creations whose things are the run's if the operation proves to make new ones.
    pub pending: Vec<Arc<Interaction>>,
    /// For a PUT: it has answered other than 201, so its 201 means something.
    pub tells_new_from_old: bool,
    /// The refusals before its first acceptance.
    pub refusals: u32,
    pub was_accepted: bool,
    /// How many of its things have been read at another address, to see whether that is theirs.
    pub reads_to_tie: u32,
    asked_places: HashSet<String>,
    twins: u32,
    disturbed_twins: u32,
}

impl Record {
    pub fn is_stuck(&self) -> bool {
        self.refusals >= STUCK_AFTER
    }

    pub fn count(&mut self, interaction: &Interaction) {
        self.was_accepted |= interaction.accepted();
        if !self.was_accepted && interaction.case.change.is_none() {
            self.refusals += 1;
        }
    }

    /// Returns whether this creation should be sent again.
    pub fn wants_twin(&mut self, creation: &Arc<Interaction>, places: Vec<String>) -> bool {
        let is_news = self.twins == 0 || places.iter().any(|place| !self.asked_places.contains(place));
        // A repeat that has its `id` says nothing of one that lacks it.
        let is_worth_another = !self.is_proven && self.twins - self.disturbed_twins < 4;
        if self.awaited.is_some() || self.twins >= MOST_TWINS || !(is_news || is_worth_another) {
            return false;
        }
        self.twins += 1;

        self.asked_places.extend(places.iter().cloned());
        self.awaited = Some((creation.clone(), places));
        true
    }

    /// A twin that `has_references` may be refused only because one of them has gone.
    pub fn hear_twin(&mut self, nouns: &[String], twin: &Interaction, has_references: bool, may_reuse: bool) {
        let Some((first, places)) = self.awaited.take() else { return };
        self.doubled.extend((!matches!(twin.status(), Some(400..=499))).then_some(first.id));
        let identities = identity_in(nouns, &first).zip(identity_in(nouns, twin));
        let is_new_each_time = match (twin.status(), identities) {
            (Some(200..=299), Some((one, other))) if one.value == other.value => {
                self.reuses = true;
                false
            }
            (Some(200..=299), _) if may_reuse => false,
            (Some(200..=299), _) if self.is_disturbed.get() => {
                self.asked_places.retain(|place| !places.contains(place));
                self.disturbed_twins += 1;
                false
            }
            (Some(200..=299), identities) => identities.is_some(),
            (Some(400 | 422), _) => !has_references || mentions_a_duplicate(twin),
            // A unique key that nothing checks for gives a 500.
            (status, _) => matches!(status, Some(409 | 412 | 500)),
        };
        if is_new_each_time {
            self.is_proven = true;
            self.proven_places.extend(places);
        }
    }
}
