//! Marked things that one user makes for one attempt, each with the parents and the other things that it needs.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_model::lists::member_of;
use restest_model::{EXPERIMENT, Located, Meaning, Model, base_of, identity_in, is_id_name, is_identifier};
use restest_plugin_api::{Case, Interaction, Location, Parameter};
use restest_text::words;
use restest_wire::place::name_of;
use restest_wire::text_of;

use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::copies::Copies;
use crate::lab::{Lab, Untried};
use crate::markers::{Marker, has_object, marker_pins, markers_of};

const MOST_DEPTH: usize = 4;
const MOST_MAKERS: usize = 2;
pub const NO_MAKER: Untried = Untried::because("no operation makes the thing that it needs");

pub struct Thing {
    pub creation: Arc<Interaction>,
    pub maker: usize,
    pub markers: Vec<Marker>,
    pub identity: Option<Located>,
    /// The thing in its path, if that was made too.
    pub parent: Option<Rc<Thing>>,
}

/// The makers of a kind, those that need least first.
pub fn makers_of_kind(model: &Model, kind: usize) -> Vec<usize> {
    let mut makers = model.makers(kind).to_vec();
    makers.sort_by_key(|maker| (!maker.is_direct, model.operations[maker.operation].chain.len()));
    makers.into_iter().map(|maker| maker.operation).collect()
}

/// The position in an operation's path of the innermost thing that can be made, other than by the operation itself.
pub fn makeable_gap(model: &Model, operation: usize) -> Option<usize> {
    let can_be_made = |kind: &usize| model.makers(*kind).iter().any(|maker| maker.operation != operation);
    let chain = &model.operations[operation].chain;
    let own_name =
        chain.last().is_some_and(|kind| model.makers(*kind).iter().all(|maker| maker.operation == operation));
    chain[..chain.len() - usize::from(own_name)].iter().rposition(can_be_made)
}

impl Thing {
    /// Pins for the gaps of an operation's path, up to this thing's own at `position`.
    pub fn path_pins(&self, model: &Model, operation: usize, position: usize) -> Result<Vec<Pin>, Untried> {
        let address = model.address_in(model.operations[operation].chain[position], &self.creation);
        let address = address.ok_or(Untried::because("the creation's reply doesn't say where the thing is"))?;
        let gaps = model.api.operations[operation].parameters.iter().zip(address);
        Ok(gaps.map(|(gap, part)| Pin::new(&gap.place, Pinned::From(self.creation.id, part.from))).collect())
    }

    /// Pins for those gaps of an operation's path that the thing's creation had too.
    pub fn parent_pins(&self, model: &Model, operation: usize) -> Vec<Pin> {
        let gaps = |one: usize| model.api.operations[one].parameters.iter().zip(&model.operations[one].chain);
        let shared = gaps(operation).zip(gaps(self.maker)).take_while(|((_, kind), (_, own))| kind == own);
        let from = |name: &str| Pinned::From(self.creation.id, format!("$request.path.{name}"));
        shared.map(|((gap, _), (own, _))| Pin::new(&gap.place, from(&own.name))).collect()
    }

    pub fn reference(&self, place: &str) -> Result<Pin, Untried> {
        // `couponCode` takes the coupon's code, and not its id.
        let name = words(name_of(place)).pop().filter(|last| is_identifier(last) && !is_id_name(last));
        if let Some((pointer, _)) = name.and_then(|name| member_of(self.creation.json()?, &name)) {
            return Ok(Pin::new(place, Pinned::From(self.creation.id, format!("$response.body#{pointer}"))));
        }
        let identity = self.identity.as_ref().ok_or(Untried::because("the creation's reply has no id"))?;
        Ok(Pin::new(place, Pinned::From(self.creation.id, identity.from.clone())))
    }

    /// The kind by which paths name it: the one that can be read, if any can.
    pub fn kind(&self, model: &Model) -> Option<usize> {
        let kinds =
            model.made_by(self.maker).map(|(kind, maker)| (model.item(kind, "GET").is_none(), !maker.is_direct, kind));
        kinds.min().map(|(.., kind)| kind)
    }

    /// A request to its own address.
    pub fn call(&self, model: &Model, method: &str, role: &'static str) -> Option<Call> {
        let operation = model.item(self.kind(model)?, method)?;
        let pins = self.path_pins(model, operation, model.operations[operation].chain.len() - 1).ok()?;
        Some(Call::new(operation, role, Basis::New(Fill::Proven)).pinned(pins))
    }

    /// The marker by which a reply shows the thing. One that the request had counts only beside the thing's id.
    pub fn shown_in(&self, step: &Interaction) -> Option<&Marker> {
        let is_in_its_row = |marker: &Marker| {
            let id = self.identity.as_ref().map(|identity| text_of(&identity.value)).filter(|id| *id != marker.text);
            let is_its_row = |row: &serde_json::Map<_, _>| {
                let has = |wanted: &str| row.values().any(|value| text_of(value) == wanted);
                has(&marker.text) && row.contains_key(&marker.member) && id.as_ref().is_some_and(|id| has(id))
            };
            step.json().is_some_and(|reply| has_object(reply, &is_its_row))
        };
        let shown = self.markers.iter().filter(|marker| marker.is_in_reply_to(step));
        shown
            .clone()
            .find(|marker| !marker.was_sent_in(step))
            .or_else(|| shown.clone().find(|marker| is_in_its_row(marker)))
    }

    /// Its own path, as it is sent.
    pub fn path(&self, model: &Model) -> Option<String> {
        let kind = self.kind(model)?;
        let item =
            &model.api.operations[["GET", "DELETE", "PATCH", "PUT"].iter().find_map(|one| model.item(kind, one))?];
        let mut case = Case::new(item.name.clone(), "");
        for (gap, part) in item.parameters.iter().zip(model.address_in(kind, &self.creation)?) {
            case.parameters.push(Parameter::new(Location::Path, &gap.name, part.value));
        }
        let base = base_of(&model.api.operations[self.maker], &self.creation);
        Some(format!("{base}{}", restest_wire::path_of(&model.api, item, &case).ok()?))
    }

    /// Reads it plainly, whatever the answer. `None` if no operation does.
    pub async fn look(&self, lab: &dyn Lab) -> Option<Result<Arc<Interaction>, Untried>> {
        Some(lab.send_bare(self.call(lab.model(), "GET", EXPERIMENT)?).await)
    }

    /// Itself, then the things in its path.
    pub fn and_parents(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> {
        std::iter::successors(Some(self.clone()), |thing| thing.parent.clone())
    }
}

/// One user's things.
pub struct Workshop<'a> {
    lab: &'a dyn Lab,
    pub user: Caller,
    role: &'static str,

    made: RefCell<Vec<Rc<Thing>>>,
}

impl<'a> Workshop<'a> {
    /// Its creations have this `role`.
    pub fn new(lab: &'a dyn Lab, user: Caller, role: &'static str) -> Self {
        Self { lab, user, role, made: RefCell::default() }
    }

    /// The earliest first.
    pub fn things(&self) -> Vec<Rc<Thing>> {
        self.made.borrow().clone()
    }

    /// A new thing, under the parents of an earlier one if that works. Parents are often the slowest to make.
    pub async fn make_cheaply(&self, maker: usize, pins: Vec<Pin>) -> Result<Rc<Thing>, Untried> {
        let model = self.lab.model();
        let refers = |(place, is_required): &(String, bool)| {
            let is_there = *is_required || pins.iter().any(|pin| pin.place == *place);
            is_there && matches!(model.meaning(maker, place), Meaning::Reference(makers) if !makers.is_empty())
        };
        // What it refers to may have to be under the same parents.
        if makeable_gap(model, maker).is_some() && !model.scalar_places(maker).iter().any(refers) {
            let call = Call::new(maker, self.role, Basis::New(Fill::Proven)).by(self.user.clone());
            if let Ok(thing) = self.create(call.pinned(pins.clone()), None).await {
                return Ok(thing);
            }
        }
        self.make(maker, pins).await
    }

    /// A new thing, filled in the first of these ways that is accepted, or else as one that has been.
    pub async fn make_filled(&self, maker: usize, fills: &[Fill], pins: Vec<Pin>) -> Result<Rc<Thing>, Untried> {
        for fill in fills {
            let (call, parent) = self.call_at(maker, self.role, pins.clone(), 1).await?;
            if let Ok(thing) = self.create(Call { basis: Basis::New(fill.clone()), ..call }, parent).await {
                return Ok(thing);
            }
        }
        self.make(maker, pins).await
    }

    /// Another thing with the same values and parents, and new names. `pins` beat those.
    pub async fn make_like(&self, original: &Thing, pins: Vec<Pin>) -> Result<Rc<Thing>, Untried> {
        let mut call = Copies::default().call(self.lab.model(), &original.creation)?;
        call.pins.retain(|own| pins.iter().all(|pin| pin.place != own.place));
        let creation = self.lab.send(call.pinned(pins)).await?;
        self.keep(original.maker, creation, original.parent.clone())
    }

    /// The thing that one of `makers` has made here, or else a new one.
    pub async fn one_of(&self, makers: &[usize]) -> Result<Rc<Thing>, Untried> {
        self.one_at(makers, 0).await
    }

    async fn one_at(&self, makers: &[usize], depth: usize) -> Result<Rc<Thing>, Untried> {
        let known = self.made.borrow().iter().rfind(|thing| makers.contains(&thing.maker)).cloned();
        let mut outcome = known.ok_or(NO_MAKER);
        for &maker in makers.iter().take(MOST_MAKERS).filter(|_| depth <= MOST_DEPTH) {
            if outcome.is_err() {
                outcome = Box::pin(self.make_at(maker, vec![], depth)).await;
            }
        }
        outcome
    }

    /// A new thing. `pins` beat its markers and its references.
    pub async fn make(&self, maker: usize, pins: Vec<Pin>) -> Result<Rc<Thing>, Untried> {
        self.make_at(maker, pins, 0).await
    }

    async fn make_at(&self, maker: usize, pins: Vec<Pin>, depth: usize) -> Result<Rc<Thing>, Untried> {
        let (call, parent) = self.call_at(maker, self.role, pins, depth + 1).await?;
        self.create(call, parent).await
    }

    async fn create(&self, mut call: Call, parent: Option<Rc<Thing>>) -> Result<Rc<Thing>, Untried> {
        let (model, maker) = (self.lab.model(), call.operation);
        if model.may_put_new(maker) {
            let name = &model.api.operations[maker].parameters[model.operations[maker].chain.len() - 1].place;
            call.pins.retain(|pin| pin.place != *name);
            call.pins.push(Pin::new(name, Pinned::Marker));
        }
        let markers = marker_pins(model, &call);
        let is_marked = !markers.is_empty();
        let mut creation = self.lab.send(call.clone().pinned(markers)).await?;
        // The text may have a form that the document doesn't state.
        if is_marked && matches!(creation.status(), Some(400 | 409 | 422 | 500)) {
            creation = self.lab.send(call).await?;
        }
        self.keep(maker, creation, parent)
    }

    pub fn keep(
        &self,
        maker: usize,
        creation: Arc<Interaction>,
        parent: Option<Rc<Thing>>,
    ) -> Result<Rc<Thing>, Untried> {
        let model = self.lab.model();
        if matches!(creation.status(), Some(401 | 403)) {
            return Err(Untried::NOT_ALLOWED_TO_MAKE);
        } else if !creation.accepted() {
            return Err(Untried::step_failed(&creation));
        }
        let maker = model.api.position(&creation.case.operation).unwrap_or(maker);
        let identity = identity_in(&model.operations[maker].nouns, &creation);
        let thing = Rc::new(Thing { markers: markers_of(model, &creation), identity, creation, maker, parent });
        self.made.borrow_mut().push(thing.clone());
        Ok(thing)
    }

    /// Deletes what has been made here, the latest first, as far as that works.
    pub async fn tidy_up(&self) {
        for thing in self.made.take().iter().rev() {
            if let Some(deletion) = thing.call(self.lab.model(), "DELETE", "") {
                self.lab.send(deletion.by(self.user.clone())).await.ok();
            }
        }
    }

    /// The user's request to an operation, about things made here wherever `pins` don't say otherwise.
    pub async fn call(&self, operation: usize, role: &'static str, pins: Vec<Pin>) -> Result<Call, Untried> {
        Ok(self.call_at(operation, role, pins, 0).await?.0)
    }

    /// The same, with the thing in its path.
    pub async fn call_about(&self, operation: usize, role: &'static str) -> Result<(Call, Option<Rc<Thing>>), Untried> {
        self.call_at(operation, role, vec![], 0).await
    }

    async fn call_at(
        &self,
        operation: usize,
        role: &'static str,
        mut pins: Vec<Pin>,
        depth: usize,
    ) -> Result<(Call, Option<Rc<Thing>>), Untried> {
        let model = self.lab.model();
        let (gaps, chain) = (&model.api.operations[operation].parameters, &model.operations[operation].chain);
        let is_pinned = |pins: &[Pin], place: &str| pins.iter().any(|pin| pin.place == place);
        let first_pinned = (0..chain.len()).find(|position| is_pinned(&pins, &gaps[*position].place));
        let can_be_made = |position: &usize| !model.makers(chain[*position]).is_empty();
        let position = first_pinned.map_or_else(|| makeable_gap(model, operation), |end| (0..end).rfind(can_be_made));
        let mut subject = None;
        if let Some(position) = position {
            let mut makers = makers_of_kind(model, chain[position]);
            makers.retain(|maker| *maker != operation);
            let thing = self.one_at(&makers, depth).await?;
            pins.extend(thing.path_pins(model, operation, position)?);
            subject = Some(thing);
        }
        for (place, _) in model.scalar_places(operation).into_iter().filter(|(_, is_required)| *is_required) {
            if let Meaning::Reference(makers) = model.meaning(operation, &place)
                && !is_pinned(&pins, &place)
                && !makers.contains(&operation)
            {
                // One that this user can't make may be there for all to use.
                let referred = self.one_at(&makers, depth).await;
                pins.extend(referred.and_then(|thing| thing.reference(&place)).ok());
            }
        }
        // What an accepted request named may be gone by now.
        let is_all_made = gaps.iter().take(chain.len()).all(|gap| is_pinned(&pins, &gap.place));
        let fill = if is_all_made || model.may_put_new(operation) { Fill::Proven } else { Fill::Plain };
        Ok((Call::new(operation, role, Basis::New(fill)).by(self.user.clone()).pinned(pins), subject))
    }
}
