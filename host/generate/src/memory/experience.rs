//! How requests have fared, place by place. This is what `adapt: true` goes by.

use std::sync::Arc;

use foldhash::HashMap;
use restest_plugin_api::Interaction;

use crate::parts::Wish;

const MOST_PLACES: usize = 1_000;

#[derive(Clone, Copy, Default)]
struct Score {
    sent: f64,
    accepted: f64,
}

impl Score {
    fn add(&mut self, accepted: bool) {
        self.sent += 1.0;
        self.accepted += f64::from(u8::from(accepted));
    }

    /// Its acceptance rate against `usual`, which also stands in while there is little to go on.
    fn against(self, usual: Self) -> f64 {
        if usual.accepted == 0.0 {
            return 1.0;
        }
        let rate = usual.accepted / usual.sent;
        ((self.accepted + rate) / (self.sent + 1.0) / rate).powi(2).clamp(0.02, 8.0)
    }
}

#[derive(Default)]
pub struct PlaceRecord {
    present: Score,
    by_source: Vec<(Arc<str>, Score)>,
    /// So that a container is counted once however much is inside it.
    last_counted: u64,
}

impl PlaceRecord {
    /// What to multiply the weight of these sources by.
    pub fn favour<'a>(&self, sources: impl Iterator<Item = &'a str> + Clone) -> f64 {
        let (mut theirs, mut all) = (Score::default(), Score::default());
        for (name, score) in &self.by_source {
            all = Score { sent: all.sent + score.sent, accepted: all.accepted + score.accepted };
            if sources.clone().any(|source| source == &**name) {
                theirs = Score { sent: theirs.sent + score.sent, accepted: theirs.accepted + score.accepted };
            }
        }
        // While nothing works, what has been tried least gets its turn.
        if all.accepted == 0.0 { 1.0 / (1.0 + theirs.sent / 2.0) } else { theirs.against(all) }
    }
}

#[derive(Default)]
struct OperationRecord {
    all: Score,
    places: HashMap<String, PlaceRecord>,
}

pub struct Experience(Vec<OperationRecord>);

impl Experience {
    pub fn new(operations: usize) -> Self {
        Self((0..operations).map(|_| OperationRecord::default()).collect())
    }

    pub fn acceptances(&self, operation: usize) -> u64 {
        self.0[operation].all.accepted as u64
    }

    pub fn is_reached(&self, operation: usize) -> bool {
        self.acceptances(operation) > 0
    }

    /// How often the operation has refused, if it has never accepted.
    pub fn fruitless_tries(&self, operation: usize) -> u64 {
        if self.is_reached(operation) { 0 } else { self.0[operation].all.sent as u64 }
    }

    pub fn place(&self, operation: usize, place: &str) -> Option<&PlaceRecord> {
        self.0[operation].places.get(place)
    }

    /// Whether a request has been accepted without this place.
    pub fn is_spare(&self, operation: usize, place: &str) -> bool {
        self.0[operation].all.accepted > self.place(operation, place).map_or(0.0, |record| record.present.accepted)
    }

    pub fn wish(&self, operation: usize, place: &str) -> Option<Wish> {
        let (all, with) = (self.0[operation].all, self.place(operation, place)?.present);
        if all.accepted == 0.0 {
            return None;
        }
        let holder =
            place.rfind('.').and_then(|end| self.place(operation, &place[..end])).map_or(all, |record| record.present);
        // Every acceptance had it, and requests without it were refused: required in all but name.
        let seems_required = with.accepted > 0.0 && with.accepted == holder.accepted && holder.sent > with.sent;
        Some(if seems_required { Wish::Chance(0.85) } else { Wish::Weight(with.against(holder).min(2.0)) })
    }

    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let (record, accepted) = (&mut self.0[operation], interaction.accepted());
        let path = || interaction.case.parameters.iter().filter(|p| p.location == restest_plugin_api::Location::Path);
        let invented =
            |name: &str| interaction.case.origins.get(name).is_some_and(|origin| origin.interaction.is_none());
        // A made-up address that isn't found says nothing about the rest of the request.
        let only_address = interaction.status() == Some(404) && path().any(|p| invented(&p.name));
        if !only_address {
            record.all.add(accepted);
        }
        for (place, origin) in &interaction.case.origins {
            if only_address && path().all(|p| p.name != *place) {
                continue;
            }
            let ends = place.match_indices(['.', '[']).map(|(end, _)| end).chain([place.len()]);
            for holder in ends.map(|end| &place[..end]) {
                if !record.places.contains_key(holder) && record.places.len() < MOST_PLACES {
                    record.places.insert(holder.into(), PlaceRecord::default());
                }
                let Some(known) = record.places.get_mut(holder) else { continue };
                if std::mem::replace(&mut known.last_counted, interaction.id) != interaction.id {
                    known.present.add(accepted);
                }
                if holder.len() == place.len() {
                    let position =
                        known.by_source.iter().position(|(name, _)| *name == origin.source).unwrap_or_else(|| {
                            known.by_source.push((origin.source.clone(), Score::default()));
                            known.by_source.len() - 1
                        });
                    known.by_source[position].1.add(accepted);
                }
            }
        }
    }
}
