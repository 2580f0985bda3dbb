//! A thing of a check's own whose text can be changed, in a way that its read then shows.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_document::schema::Types;
use restest_model::{EXPERIMENT, Family, Meaning, Model, is_envelope};
use restest_plugin_api::Interaction;
use restest_text::key;
use restest_wire::place::name_of;

use crate::call::{Basis, Call, Pin, Pinned};
use crate::check::Target;
use crate::lab::{Lab, SECONDS_TO_SETTLE, Scope, Untried};
use crate::markers::{sent_at, text_places};
use crate::subject::LACKING;
use crate::things::{Thing, Workshop};

pub const ETAG: &str = "$response.header.etag";
const NO_TEXT: Untried = Untried::because("its update has no member that takes any text");

pub struct Editable<'a> {
    lab: &'a dyn Lab,
    workshop: &'a Workshop<'a>,
    pub thing: Rc<Thing>,
    pub update: usize,
    /// Where the update takes the text.
    pub place: String,
    latest: RefCell<Arc<Interaction>>,
}

/// The places of an update that take any text and don't rename the thing, the likeliest first.
pub fn editable_places(model: &Model, update: usize) -> Vec<String> {
    let gap = model.operations[update].chain.last().map(|kind| key(&model.gap(*kind).name)).unwrap_or_default();
    let mut places = text_places(model, update);
    places.retain(|place| !gap.ends_with(&key(name_of(place))));
    places.sort_by_key(|place| model.meaning(update, place) == Meaning::Key);
    // A document store keeps any member.
    let schemas = &model.api.schemas;
    if let Some(body) = model.api.operations[update].body.as_ref().map(|body| body.media[0].schema) {
        let members: Vec<_> =
            schemas.parts(body, true).into_iter().flat_map(|part| &schemas[part].properties).collect();
        let is_the_thing = |(name, id): &&&(String, _)| is_envelope(&key(name)) && model.may_be(*id, Types::OBJECT);
        places.extend(members.iter().find(is_the_thing).map(|(name, _)| format!("body.{name}.note")));
        places.extend((members.is_empty() && model.may_be(body, Types::OBJECT)).then(|| "body.note".into()));
    }
    places
}

/// The families whose things can be read, each with its update that `is_wanted`.
pub fn updates(model: &Model, is_wanted: impl Fn(&Family) -> Vec<Option<usize>>) -> Vec<usize> {
    let families = model.allowed().filter_map(|operation| model.wide_family(operation));
    let mut all: Vec<usize> =
        families.filter(|one| one.read.is_some()).flat_map(|one| is_wanted(&one)).flatten().collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// The read of the thing that an operation is about.
pub fn read_of(on: &Target, model: &Model) -> usize {
    family_of(model, on.operation).and_then(|family| family.read).unwrap_or(on.operation)
}

/// The family that an operation at a thing's own address belongs to.
pub fn family_of(model: &Model, operation: usize) -> Option<Family> {
    let makers = model.makers(*model.operations[operation].chain.last()?).iter();
    let mut families = makers.filter_map(|maker| model.wide_family(maker.operation));
    families.find(|family| [family.read, family.patch, family.replace, family.delete].contains(&Some(operation)))
}

pub fn etag(read: &Interaction) -> Option<&str> {
    read.response.as_ref()?.header("etag")
}

/// A header with the `ETag` of a read, whether or not the operation declares it.
pub fn condition(model: &Model, operation: usize, header: &str, read: &Interaction) -> Pin {
    let place = model.header_place(operation, header).map_or_else(|| format!("header:{header}"), String::from);
    Pin { place, pointer: Some(String::new()), value: Pinned::From(read.id, ETAG.into()) }
}

impl<'a> Editable<'a> {
    /// Reads the thing, and keeps other requests off it.
    pub async fn new(
        lab: &'a dyn Lab,
        workshop: &'a Workshop<'a>,
        thing: Rc<Thing>,
        update: usize,
    ) -> Result<Self, Untried> {
        let place = editable_places(lab.model(), update).into_iter().next().ok_or(NO_TEXT)?;
        let mut read = thing.look(lab).await.ok_or(LACKING)??;
        if read.status() == Some(404) {
            lab.wait(SECONDS_TO_SETTLE).await;
            read = thing.look(lab).await.ok_or(LACKING)??;
        }
        if !read.is_done() {
            return Err(Untried::step_failed(&read));
        }
        lab.reserve(Scope::Paths(vec![read.request.path().into()])).await;
        Ok(Self { lab, workshop, thing, update, place, latest: read.into() })
    }

    pub fn latest(&self) -> Arc<Interaction> {
        self.latest.borrow().clone()
    }

    /// The same read as before.
    pub fn reading(&self) -> Result<Call, Untried> {
        let read = self.lab.model().api.position(&self.latest().case.operation).ok_or(LACKING)?;
        Ok(Call::new(read, EXPERIMENT, Basis::Again(self.latest())))
    }

    pub async fn read(&self) -> Result<Arc<Interaction>, Untried> {
        let read = self.lab.need(self.reading()?).await?;
        self.latest.replace(read.clone());
        Ok(read)
    }

    /// The update with `change`, and with the latest `ETag` if it declares `If-Match`.
    pub async fn updating(&self, change: Pin) -> Result<Call, Untried> {
        let model = self.lab.model();
        let path = self.thing.path_pins(model, self.update, model.operations[self.update].chain.len() - 1)?;
        let mut call = self.workshop.call(self.update, "update", path).await?.pinned([change]);
        if model.header_place(self.update, "If-Match").is_some() && etag(&self.latest()).is_some() {
            call.pins.push(condition(model, self.update, "If-Match", &self.latest()));
        }
        Ok(Call { keeps_identity: true, ..call })
    }

    /// An update with new text. With `read`, it is on the condition that the thing is still as it was then.
    pub async fn editing(&self, read: Option<&Interaction>) -> Result<Call, Untried> {
        let call = self.updating(Pin::new(&self.place, Pinned::Marker)).await?;
        Ok(call.pinned(read.map(|read| condition(self.lab.model(), self.update, "If-Match", read))))
    }

    /// The text that an edit sent, and its runtime expression.
    pub fn text_of<'s>(&self, edit: &'s Interaction) -> Option<(&'s str, String)> {
        let (value, from) = sent_at(self.lab.model(), edit, &self.place)?;
        Some((value.as_str()?, from))
    }

    /// The first read that shows an edit, waiting for one if need be.
    pub async fn read_after(&self, edit: &Interaction) -> Result<Option<Arc<Interaction>>, Untried> {
        let text = self.text_of(edit).ok_or(NO_TEXT)?.0.to_lowercase();
        let shows_it = |read: &Arc<Interaction>| {
            read.response.as_ref().is_some_and(|reply| reply.body.lossy_text().to_lowercase().contains(&text))
        };
        let read = self.read().await?;
        if shows_it(&read) {
            return Ok(Some(read));
        }
        self.lab.wait(SECONDS_TO_SETTLE).await;
        Ok(Some(self.read().await?).filter(shows_it))
    }

    /// Changes the text. Returns the write, once a read has shown it.
    pub async fn edit(&self, on_condition: Option<&Interaction>) -> Result<Arc<Interaction>, Untried> {
        let edit = self.lab.send_bare(self.editing(on_condition).await?).await?;
        if !edit.accepted() {
            return Err(Untried::step_failed(&edit));
        }
        self.read_after(&edit).await?.ok_or(Untried::because("its read doesn't show what an update changed"))?;
        Ok(edit)
    }
}
