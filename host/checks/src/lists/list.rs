//! One list, and the things that a check adds to it.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use restest_model::lists::{Listing, member_of, row_id, rows_pointer};
use restest_model::{EXPERIMENT, LIST, Model};
use restest_plugin_api::{Interaction, Value};
use restest_text::key;
use restest_wire::text_of;

use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::check::Target;
use crate::lab::{Lab, Scope, Untried};
use crate::subject::LACKING;
use crate::things::{NO_MAKER, Thing, Workshop};

const USUAL_SIZE: u64 = 20;
const LEAST_ROWS: usize = 3;

#[derive(Clone)]
pub struct Page {
    pub step: Arc<Interaction>,
    /// Of the rows in the reply.
    pub pointer: String,
}

impl Page {
    pub fn rows(&self) -> &[Value] {
        let rows = self.step.json().filter(|_| self.step.accepted()).and_then(|reply| reply.pointer(&self.pointer));
        rows.and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

pub struct List<'a> {
    pub lab: &'a dyn Lab,
    pub listing: Listing,
    pub workshop: Workshop<'a>,
    pub things: RefCell<Vec<Rc<Thing>>>,
    /// The plain request, which every other is a variant of.
    first: OnceCell<Page>,
}

pub fn list_targets(model: &Model, is_wanted: impl Fn(&Listing) -> bool) -> Vec<Target> {
    model.listings().filter(is_wanted).map(|listing| Target::at(listing.operation)).collect()
}

/// What must have worked before a check can put rows in a list.
pub fn maker_or_list(on: &Target, model: &Model) -> usize {
    model.listing(on.operation).and_then(|listing| listing.maker).unwrap_or(on.operation)
}

/// Whether a list has rows enough to page or to sort, or can be given them.
pub fn has_or_can_get_rows(on: &Target, model: &Model, reply: &Interaction) -> Result<(), Untried> {
    let json = reply.json().ok_or(Untried::NOTHING_TO_TRY)?;
    let pointer = rows_pointer(json, &model.operations[on.operation].nouns).ok_or(Untried::NOTHING_TO_TRY)?;
    let has_rows = json.pointer(&pointer).and_then(Value::as_array).is_some_and(|rows| rows.len() >= LEAST_ROWS);
    let can_get_them = || model.listing(on.operation).is_some_and(|listing| listing.maker.is_some());
    if has_rows || can_get_them() { Ok(()) } else { Err(Untried::because("it has too few rows, and nothing adds any")) }
}

impl<'a> List<'a> {
    pub fn new(lab: &'a dyn Lab, operation: usize) -> Result<Self, Untried> {
        let listing = lab.model().listing(operation).ok_or(LACKING)?;
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        Ok(Self { lab, listing, workshop, things: RefCell::default(), first: OnceCell::new() })
    }

    pub fn nouns(&self) -> &[String] {
        &self.lab.model().operations[self.listing.operation].nouns
    }

    /// Makes a thing for the list. After the first, each is like that one but for `pins` and its names.
    pub async fn add(&self, pins: Vec<Pin>) -> Result<Rc<Thing>, Untried> {
        let first = self.things.borrow().first().cloned();
        let thing = match first {
            Some(first) => self.workshop.make_like(&first, pins).await?,
            None => self.workshop.make_cheaply(self.listing.maker.ok_or(NO_MAKER)?, pins).await?,
        };
        self.things.borrow_mut().push(thing.clone());
        self.guard_things().await;
        Ok(thing)
    }

    /// Keeps other requests off its things.
    pub async fn guard_things(&self) {
        let paths = self.things.borrow().iter().filter_map(|thing| thing.path(self.lab.model())).collect();
        self.lab.reserve(Scope::Paths(paths)).await;
    }

    /// Adds things as far as that works. The rows that are there may do.
    pub async fn stock(&self, count: usize) {
        for _ in 0..count {
            if self.add(vec![]).await.is_err() {
                return;
            }
        }
    }

    /// The ids of the steps that made its things.
    pub fn creations(&self) -> Vec<u64> {
        self.workshop.things().iter().map(|thing| thing.creation.id).collect()
    }

    /// Has the run leave things of this kind alone, until `let_go`.
    pub async fn hold_still(&self) {
        self.lab.reserve(Scope::Operations(self.lab.model().writes_to(&self.listing))).await;
    }

    pub async fn let_go(&self) {
        self.lab.reserve(Scope::Operations(vec![])).await;
    }

    /// Leaves out each input that pages, or gives it its plainest value if it is required.
    fn at_rest(&self) -> Vec<Pin> {
        let size = self.listing.size.iter().map(|size| (&size.input, size.near(USUAL_SIZE)));
        let positions = self.listing.positions.iter().map(|one| (&one.input, one.first.unwrap_or(0)));
        let value =
            |is_required, plainest: u64| if is_required { Pinned::Literal(plainest.into()) } else { Pinned::Absent };
        size.chain(positions)
            .map(|(input, plainest)| Pin::new(&input.place, value(input.is_required, plainest)))
            .collect()
    }

    /// The plain request. Call it once the things have been added.
    pub async fn open(&self) -> Result<&Page, Untried> {
        if let Some(first) = self.first.get() {
            return Ok(first);
        }
        let operation = self.listing.operation;
        let thing = self.things.borrow().first().cloned();
        let call = match thing {
            Some(thing) => self.workshop.call(operation, LIST, thing.parent_pins(self.lab.model(), operation)).await?,
            None => Call::new(operation, LIST, Basis::New(Fill::Proven)),
        };
        let step = self.lab.send_bare(call.pinned(self.at_rest())).await?;
        if !step.is_done() {
            return Err(Untried::step_failed(&step));
        }
        let reply = step.json().ok_or(Untried::because("the list doesn't read as JSON"))?;
        let pointer = rows_pointer(reply, self.nouns()).ok_or(Untried::NOTHING_TO_TRY)?;
        Ok(self.first.get_or_init(|| Page { step, pointer }))
    }

    /// The plain request with `pins`, whatever the answer.
    pub async fn ask(&self, pins: Vec<Pin>, is_probe: bool) -> Result<Page, Untried> {
        let first = self.open().await?;
        let call = Call::new(self.listing.operation, EXPERIMENT, Basis::Again(first.step.clone()));
        let step = self.lab.send(Call { is_probe, ..call.pinned(pins) }).await?;
        if step.accepted() && step.json().is_none() && step.status() != Some(204) {
            return Err(Untried::because("a page doesn't read as JSON"));
        }
        Ok(Page { step, pointer: first.pointer.clone() })
    }

    /// The same, and it must be answered.
    pub async fn page(&self, pins: Vec<Pin>) -> Result<Page, Untried> {
        let page = self.ask(pins, false).await?;
        if page.step.is_done() { Ok(page) } else { Err(Untried::step_failed(&page.step)) }
    }

    pub fn size_pin(&self, size: Option<u64>) -> Vec<Pin> {
        Vec::from_iter(self.listing.size.as_ref().zip(size).map(|(own, size)| Pin::literal(&own.input.place, size)))
    }

    /// The largest size, unless the input may be something else.
    pub fn largest(&self) -> Option<u64> {
        self.listing.size.as_ref().filter(|size| size.is_sure).map(|size| size.largest())
    }

    /// What tells a row from the others.
    pub fn key_of(&self, row: &Value) -> String {
        row_id(row, self.nouns()).map_or_else(|| row.to_string(), |(_, id)| text_of(id).into())
    }

    pub fn is_row_of(&self, row: &Value, thing: &Thing) -> bool {
        let model = self.lab.model();
        if let Some(identity) = &thing.identity
            && let Some((_, id)) = member_of(row, &key(identity.from.rsplit('/').next().unwrap_or_default()))
        {
            return text_of(id) == text_of(&identity.value);
        }
        let address = thing.kind(model).and_then(|kind| model.address_in(kind, &thing.creation)?.pop());
        let name = address.filter(|own| own.value.is_string()).map(|own| text_of(&own.value).to_lowercase());
        let is_its_name = |value: &Value| value.as_str().is_some_and(|text| Some(text.to_lowercase()) == name);
        let text = row.to_string().to_lowercase();
        is_its_name(row)
            || row.as_object().is_some_and(|members| members.values().any(is_its_name))
            || thing.markers.iter().any(|marker| text.contains(&marker.text.to_lowercase()))
    }
}
