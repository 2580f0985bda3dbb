//! Builds a case by asking a strategy's sources about each place.

mod ask;
mod compose;
mod fresh;
mod patch;
mod safety;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use restest_document::schema::{Types, same};
use restest_document::{Api, MediaKind, Operation};
use restest_plugin_api::{Body, Case, Intent, Location, Origin, Parameter, Random, Value};
use restest_wire::place::{Place, spots};

use restest_ownership::SharedOwnership;

use crate::invent::Limits;
use crate::memory::SharedMemory;
use crate::parts::{Extent, Wish, choose};
use crate::shape::{Field, Shape, Shapes};
use crate::sources::Recipe;

/// Places per case, counting those that are tried again.
const MOST_PLACES: usize = 30_000;
const MOST_DEPTH: usize = 32;
const TRIES: usize = 6;

/// Why no case came of an attempt.
#[derive(Clone, Debug, PartialEq)]
pub struct Abandoned(pub String);

pub struct Builder {
    pub api: Arc<Api>,
    pub shapes: Shapes,
    pub memory: SharedMemory,
    pub ownership: SharedOwnership,
    fresh_limits: FreshLimits,
}

/// What to build.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub operation: usize,
    pub recipe: &'a Recipe,
    pub extent: Extent,
    /// Values for the first gaps of the path.
    pub path: &'a [(Value, Origin)],
}

/// A case being built.
struct Draft<'a> {
    builder: &'a Builder,
    order: Order<'a>,
    operation: &'a Operation,
    random: &'a mut dyn Random,
    may_borrow: bool,
    /// The address names something real even though the rest is awkward.
    real_address: bool,
    parameters: Vec<Parameter>,
    /// With whether the value came from something that knows the API.
    origins: Vec<(String, Origin, bool)>,
    /// The places of drawn rows.
    rows: Vec<(String, Value, Origin)>,
    /// A list needs an element unlike those it has, so no alternative is rare.
    needs_variety: bool,
    places_left: usize,
    /// The innermost required place that nothing could fill.
    unfilled: Option<String>,
    location: Location,
    /// Whether this location can only carry text, so that null has no spelling.
    textual: bool,
    description: Option<&'a str>,
    place: String,
    pointer: String,
}

impl Builder {
    pub fn new(api: Arc<Api>, memory: SharedMemory, ownership: SharedOwnership) -> Self {
        Self { shapes: Shapes::new(api.clone()), api, memory, ownership, fresh_limits: Default::default() }
    }

    /// A case that may be sent.
    pub fn build(&self, order: Order<'_>, random: &mut dyn Random) -> Result<Case, Abandoned> {
        self.build_with(order, Some(Repair { kept: &[], only_names: false }), random)
    }

    /// A case that may yet name what the run didn't make.
    pub fn draft(&self, order: Order<'_>, random: &mut dyn Random) -> Result<Case, Abandoned> {
        self.build_with(order, None, random)
    }

    fn start<'a>(&'a self, order: Order<'a>, attempt: usize, random: &'a mut dyn Random) -> Draft<'a> {
        Draft {
            builder: self,
            order,
            operation: &self.api.operations[order.operation],
            may_borrow: attempt < TRIES / 2,
            real_address: order.recipe.awkward.is_some() && random.chance(0.75),
            random,
            parameters: vec![],
            origins: vec![],
            rows: vec![],
            needs_variety: false,
            places_left: MOST_PLACES,
            unfilled: None,
            location: Location::Body,
            textual: false,
            description: None,
            place: String::new(),
            pointer: String::new(),
        }
    }

    fn build_with(
        &self,
        order: Order<'_>,
        repair: Option<Repair<'_>>,
        random: &mut dyn Random,
    ) -> Result<Case, Abandoned> {
        let operation = &self.api.operations[order.operation];
        let mut reason = "";
        for attempt in 0..TRIES {
            let mut case = self.start(order, attempt, random).case()?;
            if order.recipe.learns {
                self.memory.borrow().lessons.repair(&self.api, order.operation, &mut case);
            }
            let full = |random: &mut dyn Random| {
                self.start(Order { extent: Extent::Full, ..order }, attempt, random).case().ok()
            };
            if order.recipe.awkward.is_none()
                && !crate::rules::meet(&self.shapes, order.operation, &mut case, full, random)
            {
                reason = "no values were found that meet its `x-dependencies`";
                continue;
            }
            if let Some(Err(why)) = repair.map(|repair| self.make_safe(order.operation, &mut case, repair, random)) {
                reason = why;
                continue;
            }
            let unsendable = restest_wire::path_of(&self.api, operation, &case).err().map(|why| why.0);
            match unsendable.or_else(|| self.memory.borrow().objection(order.operation, &case, !order.path.is_empty()))
            {
                Some(why) => reason = why,
                None => return Ok(case),
            }
        }
        Err(Abandoned(reason.into()))
    }
}

impl Draft<'_> {
    fn case(mut self) -> Result<Case, Abandoned> {
        let (operation, index) = (self.operation, self.order.operation);
        let wish = |p: &restest_document::Param| match p.location {
            _ if p.required => Wish::Chance(1.0),
            Location::Query => self.wish(&p.place, 1.0),
            // An invented `If-Match` or version header spoils a request more often than not.
            _ => self.wish(&p.place, 0.15),
        };
        let wishes: Vec<Wish> = operation.parameters.iter().map(wish).collect();
        let mut chosen = choose(&wishes, self.order.extent, 1, self.random);
        self.part_rivals(&mut chosen, |position| {
            Some(&operation.parameters[position]).filter(|p| !p.required).map(|p| p.place.clone())
        });
        for (position, declared) in operation.parameters.iter().enumerate().filter(|(position, _)| chosen[*position]) {
            self.start(declared.location, &declared.place, declared.media_type.is_none());
            self.description = declared.description.as_deref();
            let value = match self.order.path.get(position) {
                Some((value, origin)) => Some(self.record(value.clone(), origin.clone(), false)),
                None => {
                    self.fill(&self.builder.shapes.parameter(index, position), &declared.name, declared.required, 1)
                }
            };
            match value {
                Some(value) => self.parameters.push(Parameter::new(declared.location, &declared.name, value)),
                None if declared.required => return Err(self.abandon()),
                None => {}
            }
        }
        for name in self.undeclared_in("") {
            self.start(Location::Query, &name, true);
            let value = self.fill(&self.builder.shapes.field(&[]), &name, false, 1);
            self.parameters.extend(value.map(|value| Parameter::new(Location::Query, &name, value)));
        }
        let mut case = Case::new(operation.name.clone(), self.order.recipe.name.clone());
        case.body = self.body()?;
        case.parameters = std::mem::take(&mut self.parameters);
        let knows_the_api = self.origins.iter().all(|(.., stated)| *stated);
        case.intent = match self.order.recipe.awkward {
            Some(_) => Intent::Pushing,
            None if knows_the_api => Intent::Acceptable,
            None => Intent::Unknown,
        };
        // The first element of a list speaks for it.
        case.origins = self.origins.drain(..).rev().map(|(place, origin, _)| (place, origin)).collect();
        self.complete_rows(&mut case);
        Ok(case)
    }

    fn start(&mut self, location: Location, place: &str, textual: bool) {
        (self.location, self.textual, self.description, self.unfilled) = (location, textual, None, None);
        place.clone_into(&mut self.place);
    }

    fn abandon(&mut self) -> Abandoned {
        let place = self.unfilled.take().unwrap_or_else(|| self.place.clone());
        Abandoned(match self.places_left == 0 || place.matches(['.', '[']).count() >= MOST_DEPTH - 1 {
            true => format!("`{}` has no finite value: its schema requires itself", self.place),
            false => format!("no value could be found for the required `{place}`"),
        })
    }

    fn body(&mut self) -> Result<Option<Body>, Abandoned> {
        let Some(declared) = &self.operation.body else { return Ok(None) };
        let is_usual = self.order.extent == Extent::Usual;
        if !declared.required && is_usual && self.random.chance(0.05) {
            return Ok(None);
        }
        let other = is_usual && declared.media.len() > 1 && self.random.chance(0.2);
        let multipart = declared.media.iter().position(|one| MediaKind::of(&one.media_type) == MediaKind::Multipart);
        let for_a_file =
            multipart.filter(|_| self.builder.memory.borrow().lessons.was_asked_for_a_file(self.order.operation));
        let first = if other { self.random.below(declared.media.len()) } else { for_a_file.unwrap_or(0) };
        for position in (first..declared.media.len()).chain(0..first) {
            let media_type = &declared.media[position].media_type;
            self.start(Location::Body, "body", MediaKind::of(media_type) != MediaKind::Json);
            let field = self.builder.shapes.body(self.order.operation, position);
            if let Some(patch) = field.as_ref().and_then(|field| self.json_patch(media_type, field)) {
                return Ok(Some(Body::new(media_type, patch)));
            }
            if let Some(value) = field.and_then(|field| self.fill(&field, "body", declared.required, 0)) {
                return Ok(Some(Body::new(media_type, value)));
            }
        }
        if declared.required { Err(self.abandon()) } else { Ok(None) }
    }

    /// A value for the place at hand, or `None` when every source is silent.
    fn fill(&mut self, field: &Field, name: &str, required: bool, depth: usize) -> Option<Value> {
        if let Some((_, value, origin)) = self.rows.iter().find(|(place, ..)| *place == self.place)
            && self.fits(field, value)
        {
            return Some(self.record(value.clone(), origin.clone(), false));
        }
        let (marks, extent) = ((self.origins.len(), self.rows.len()), self.order.extent);
        let mut closest = None;
        let mut tries = field.shapes.len().min(TRIES);
        let mut attempt = 0;
        while attempt < tries && depth < MOST_DEPTH && self.places_left > 0 {
            self.places_left -= 1;
            let shape = self.shape(field, depth, attempt)?;
            attempt += 1;
            let Some(value) = self.answer(field, shape, name, required, depth) else {
                self.origins.truncate(marks.0);
                continue;
            };
            let is_users = self.origins.last().is_some_and(|(place, _, stated)| *stated && *place == self.place);
            if !shape.needs_validating || is_users || self.order.recipe.awkward.is_some() || shape.accepts(&value) {
                self.order.extent = extent;
                return Some(value);
            }
            // Branches that overlap are told apart by their optional parts.
            tries = 2 * TRIES;
            self.order.extent = if attempt % 2 == 1 { Extent::Generous } else { extent };
            closest = Some((value, self.origins.split_off(marks.0)));
            self.rows.truncate(marks.1);
        }
        self.order.extent = extent;
        // A `oneOf` that nothing satisfies is the document's mistake, and the server may well take one branch.
        let Some((value, origins)) = closest.filter(|_| required) else {
            self.unfilled = required.then(|| self.unfilled.take().unwrap_or_else(|| self.place.clone()));
            return None;
        };
        self.origins.extend(origins);
        Some(value)
    }

    fn shape<'f>(&mut self, field: &'f Field, depth: usize, attempt: usize) -> Option<&'f Shape> {
        if let [only] = field.shapes.as_slice() {
            return Some(only);
        }
        let (likeliest, textual) = (self.order.extent == Extent::Likeliest && attempt == 0, self.textual);
        let needs_variety = std::mem::take(&mut self.needs_variety);
        let weight = |shape: &Shape| match shape.kind() {
            Types::NULL if depth > 8 || attempt > 2 || (needs_variety && !textual) => 1.0,
            Types::NULL if textual || likeliest || depth == 0 => 1e-9,
            Types::NULL => 0.04,
            _ if shape.is_container() && depth > 8 => 0.05,
            Types::OBJECT if shape.untyped && depth == 0 => 1.0,
            Types::STRING if shape.untyped && depth > 0 => 1.0,
            _ if shape.untyped && (likeliest || textual) => 1e-9,
            _ if shape.untyped => 0.15,
            _ => 1.0,
        };
        self.random.weighted(field.shapes.iter().map(weight)).map(|position| &field.shapes[position])
    }

    fn fits(&self, field: &Field, value: &Value) -> bool {
        restest_wire::sendable(self.location, value)
            && field.ids.iter().all(|id| self.builder.api.schemas.accepts(*id, value))
    }

    fn record(&mut self, value: Value, origin: Origin, stated: bool) -> Value {
        self.origins.push((self.place.clone(), origin, stated));
        value
    }

    /// A row fills every place that it names, also those that were filled earlier or left out.
    fn complete_rows(&self, case: &mut Case) {
        let api = &self.builder.api;
        for (written, value, origin) in &self.rows {
            if case.origins.get(written).is_some_and(|known| known == origin) && &*origin.source == "observed" {
                continue;
            }
            let Ok(place) = Place::parse(api, self.operation, written) else { continue };
            let fits = restest_wire::sendable(place.root.location, value)
                && place.schema().is_none_or(|id| api.schemas.accepts(id, value));
            if fits && (place.get(case).is_some_and(|present| same(present, value)) || place.set(case, value.clone())) {
                case.origins.insert(place.to_string(), origin.clone());
                case.intent = if case.intent == Intent::Pushing { Intent::Pushing } else { Intent::Unknown };
            }
        }
    }

    /// Puts the dictionaries' entries for the pieces of a place into a whole value that came from elsewhere.
    fn overlay(&mut self, value: Value) -> Value {
        let lists: &[Rc<restest_plan::Dictionary>] = &self.order.recipe.lists;
        let Some(body) = self.operation.body.as_ref().filter(|_| self.place == "body" && !lists.is_empty()) else {
            return value;
        };
        let mut whole = Case::default();
        whole.body = Some(Body::new(&body.media[0].media_type, value));
        // The first list given wins, so it goes on last.
        for list in lists.iter().rev() {
            for (written, place, values) in
                list.within(&self.operation.name, "body").filter(|(_, place, _)| !place.steps.is_empty())
            {
                let present: Vec<String> = spots(self.operation, &whole)
                    .into_iter()
                    .filter(|s| s.place == written)
                    .map(|s| s.pointer)
                    .collect();
                let mut draw = || self.random.pick(values).cloned().unwrap_or_default();
                let mut applied = present.is_empty() && place.steps.len() == 1 && place.set(&mut whole, draw());
                for pointer in present {
                    applied |= place.root.set(&mut whole, &pointer, draw());
                }
                if applied {
                    self.origins.retain(|(place, ..)| place != written);
                    self.origins.push((written.into(), Origin::new(format!("dictionary:{}", list.name), None), true));
                }
            }
        }
        whole.body.map(|body| body.value).unwrap_or_default()
    }
}

/// For each operation and place, the limits that give such text, if any do.
type FreshLimits = RefCell<HashMap<(usize, String), Option<Limits>>>;

/// How far mending may go.
#[derive(Clone, Copy)]
pub struct Repair<'a> {
    /// Places that are the point of the request.
    pub kept: &'a [String],
    /// The request must stay about the same things, so it can only be given new names.
    pub only_names: bool,
}
