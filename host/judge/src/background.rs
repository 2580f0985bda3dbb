//! The recent writes, from which to pick those that may have set a crash up.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use restest_model::{Meaning, Model, identity_in};
use restest_plugin_api::{Credentials, Interaction, Location, Value};
use restest_wire::place::spots;
use restest_wire::text_of;

use crate::history::abridged;
use crate::weight::weight;

const MOST_BYTES: usize = 3 << 20;
const MOST_REPLY_BYTES: usize = 8 << 10;
const MOST_PICKED: usize = 8;

/// The writes, the oldest first, and whether they are all that bear on a read since it last worked.
#[derive(Clone, Default)]
pub struct Picked {
    pub writes: Vec<Arc<Interaction>>,
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Background {
    /// Each with its operation and weight.
    writes: VecDeque<(usize, usize, Arc<Interaction>)>,
    bytes: usize,
    /// When the latest write that has been forgotten finished.
    forgotten_until: f64,
    /// When each read was last accepted with the parameter at a position, or with none.
    worked_at: HashMap<(usize, Option<usize>), f64>,
}

/// The things that a request names, each as the operations that make such things and its id.
fn named(
    model: &Model,
    operation: usize,
    step: &Interaction,
    is_wanted: impl Fn(&Value) -> bool,
) -> Vec<(Vec<usize>, String)> {
    let mut kinds = model.operations[operation].chain.iter();
    let mut things = vec![];
    for spot in spots(&model.api.operations[operation], &step.case) {
        let kind = if spot.root.location == Location::Path && spot.pointer.is_empty() { kinds.next() } else { None };
        if !(spot.value.is_string() || spot.value.is_number()) || !is_wanted(spot.value) {
            continue;
        }
        let makers = match kind.ok_or_else(|| model.meaning(operation, &spot.place)) {
            Ok(kind) => model.makers(*kind).iter().map(|maker| maker.operation).collect(),
            Err(Meaning::Reference(makers) | Meaning::OwnId(makers)) => makers,
            Err(_) => continue,
        };
        things.push((makers, text_of(spot.value).into()));
    }
    things
}

/// The positions of the parameters that a read was sent with, or `None` if it had none.
fn ways_of<'a>(model: &'a Model, operation: usize, read: &'a Interaction) -> impl Iterator<Item = Option<usize>> + 'a {
    let declared = model.api.operations[operation].parameters.iter().enumerate();
    let sent = declared.filter(|(_, one)| read.case.parameter(one.location, &one.name).is_some());
    sent.map(|(position, _)| Some(position)).chain(read.case.parameters.is_empty().then_some(None))
}

impl Background {
    pub fn add(&mut self, model: &Model, operation: usize, interaction: &Arc<Interaction>) {
        if model.api.operations[operation].is_safe() {
            if interaction.accepted() && model.operations[operation].chain.is_empty() {
                let ways = ways_of(model, operation, interaction);
                self.worked_at.extend(ways.map(|way| ((operation, way), interaction.sent_at)));
            }
            return;
        }
        // A write that crashed may have been saved first.
        let may_be_saved = interaction.accepted() || interaction.status() == Some(500);
        if !may_be_saved || matches!(interaction.case.credentials, Credentials::None | Credentials::Wrong) {
            return;
        }
        let is_long = interaction.response.as_ref().is_some_and(|response| response.body.len() > MOST_REPLY_BYTES);
        let write = if is_long { abridged(interaction, MOST_REPLY_BYTES).into() } else { interaction.clone() };
        let bytes = weight(&write);
        self.bytes += bytes;
        self.writes.push_back((operation, bytes, write));
        while self.bytes > MOST_BYTES
            && let Some((_, bytes, oldest)) = self.writes.pop_front()
        {
            self.bytes -= bytes;
            self.forgotten_until = oldest.done_at;
        }
    }

    pub fn pick(&self, model: &Model, crash: &Interaction) -> Picked {
        let Some(operation) = model.api.position(&crash.case.operation) else { return Picked::default() };
        let earlier =
            self.writes.iter().rev().filter(|(.., write)| write.sent_at < crash.done_at && write.id != crash.id);
        let things = named(model, operation, crash, |_| true);
        let reads_no_one_thing =
            model.api.operations[operation].is_safe() && model.operations[operation].chain.is_empty();
        let mut is_whole = false;
        let picked: Vec<&Arc<Interaction>> = if reads_no_one_thing && things.is_empty() {
            let times = ways_of(model, operation, crash).map(|way| self.worked_at.get(&(operation, way)).copied());
            let Some(times) = times.collect::<Option<Vec<f64>>>() else { return Picked::default() };
            let since = times.into_iter().fold(crash.done_at, f64::min);
            let makers = model.makers_of_rows(operation);
            let is_about_its_rows = |other: usize| {
                let mut its_makers = model.operations[other].chain.iter().flat_map(|kind| model.makers(*kind));
                makers.is_empty()
                    || makers.contains(&other)
                    || its_makers.any(|maker| makers.contains(&maker.operation))
            };
            let window = earlier.filter(|(other, _, write)| write.done_at > since && is_about_its_rows(*other));
            let window: Vec<_> = window.map(|(.., write)| write).collect();
            is_whole = since > self.forgotten_until && window.len() <= 2 * MOST_PICKED;
            window.into_iter().take(2 * MOST_PICKED).collect()
        } else {
            let is_one_of_them = |makers: &[usize], id: &str| {
                things
                    .iter()
                    .any(|(theirs, their_id)| their_id == id && theirs.iter().any(|maker| makers.contains(maker)))
            };
            let bears_on_it = |(other, _, write): &&(usize, usize, Arc<Interaction>)| {
                let made =
                    identity_in(&model.operations[*other].nouns, write).filter(|_| model.effects[*other].makes());
                let is_wanted = |value: &Value| things.iter().any(|(_, id)| *id == text_of(value));
                made.is_some_and(|made| is_one_of_them(&[*other], &text_of(&made.value)))
                    || named(model, *other, write, is_wanted).iter().any(|(makers, id)| is_one_of_them(makers, id))
            };
            let accepted = earlier.filter(|(.., write)| write.accepted() && !things.is_empty());
            accepted.filter(bears_on_it).map(|(.., write)| write).take(MOST_PICKED).collect()
        };
        Picked { writes: picked.into_iter().rev().cloned().collect(), is_whole }
    }
}
