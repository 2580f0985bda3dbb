//! Sends steps again with the same values, but with new names and about new things.

use std::sync::Arc;

use foldhash::HashMap;
use restest_model::{EXPERIMENT, Meaning, Model};
use restest_plugin_api::{Interaction, Location};
use restest_wire::place::spots;

use crate::call::{Basis, Call, Pin, Pinned};
use crate::lab::{Lab, Untried};
use crate::markers::markers_of;

/// What hasn't been copied stays the same thing, so a copy can have the parents of its original.
#[derive(Default)]
pub struct Copies {
    /// The id of each original's copy.
    ids: HashMap<u64, u64>,
}

impl Copies {
    pub fn note(&mut self, original: &Interaction, copy: &Interaction) {
        self.ids.insert(original.id, copy.id);
    }

    pub fn call(&self, model: &Model, original: &Interaction) -> Result<Call, Untried> {
        let operation = model.api.position(&original.case.operation);
        let operation = operation.ok_or(Untried::because("the document lacks its operation"))?;
        let mut case = original.case.clone();
        let bindings = std::mem::take(&mut case.bindings).into_iter();
        let mut pins: Vec<Pin> = bindings
            .map(|binding| Pin::like(&binding, *self.ids.get(&binding.step).unwrap_or(&binding.step)))
            .collect();
        let markers = markers_of(model, original);
        for spot in spots(&model.api.operations[operation], &original.case) {
            let Some(text) = spot.value.as_str().filter(|_| spot.root.location != Location::Path) else { continue };
            let is_an_amount = text.parse::<f64>().is_ok() && model.meaning(operation, &spot.place) == Meaning::Plain;
            let value = match markers.iter().any(|marker| marker.text == text) {
                _ if pins.iter().any(|pin| pin.place == spot.place) => continue,
                true => Pinned::Marker,
                // Renewing would take it for a name.
                false if is_an_amount => Pinned::Literal(spot.value.clone()),
                false => continue,
            };
            pins.push(Pin { place: spot.place, pointer: Some(spot.pointer), value });
        }
        Ok(Call::new(operation, EXPERIMENT, Basis::Renewed(case.into())).pinned(pins))
    }

    /// The copy must be accepted.
    pub async fn send(&mut self, lab: &dyn Lab, original: &Interaction) -> Result<Arc<Interaction>, Untried> {
        let copy = lab.send(self.call(lab.model(), original)?).await?;
        if !copy.accepted() {
            return Err(Untried::step_failed(&copy));
        }
        self.note(original, &copy);
        Ok(copy)
    }
}
