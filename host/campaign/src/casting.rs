//! Turns a check's call into a case: fills what it leaves open, and puts in what it pins.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_checks::{Basis, Call, Caller, Fill, Pin, Pinned, Untried};
use restest_document::schema::Types;
use restest_engine::{Engine, Secrets};
use restest_generate::{Extent, Filler, Generator, Stream};
use restest_model::{Effect, Model, address_from, evaluate};
use restest_ownership::SharedOwnership;
use restest_plugin_api::{Binding, Body, Case, Credentials, Interaction, Location, Origin, Value};
use restest_text::child;
use restest_wire::place::{Place, Root, after, spots};
use restest_wire::text_of;

use crate::message::Landed;

const LACKS_A_VALUE: Untried = Untried::because("an earlier step no longer gives a value that it needs");

fn frame_of(call: &Call) -> Option<&Body> {
    call.pins.iter().find_map(|pin| if let Pinned::Frame(body) = &pin.value { Some(body) } else { None })
}

/// What every attempt of a run shares.
pub struct Bench {
    pub model: Arc<Model>,
    pub ownership: SharedOwnership,
    secrets: Secrets,
}

impl Bench {
    pub fn new(generator: &Generator, engine: &Engine) -> Rc<Self> {
        Rc::new(Self {
            model: generator.model.clone(),
            ownership: generator.ownership().clone(),
            secrets: engine.secrets().clone(),
        })
    }
}

pub struct Caster {
    pub bench: Rc<Bench>,
    pub filler: Filler,
    pub stream: RefCell<Stream>,
    /// The attempt's steps so far.
    pub sent: RefCell<Vec<Landed>>,
}

impl Caster {
    fn earlier(&self, id: u64) -> Option<Arc<Interaction>> {
        self.sent.borrow().iter().rfind(|landed| landed.whole.id == id).map(|landed| landed.whole.clone())
    }

    pub fn fill(&self, operation: usize, fill: &Fill, path: &[(Value, Origin)]) -> Result<Case, Untried> {
        let random = &mut *self.stream.borrow_mut();
        let extent = match fill {
            Fill::Proven => {
                return self.filler.proven(operation).ok_or(Untried::because("it has accepted nothing yet"));
            }
            Fill::Plain | Fill::With(_) => Extent::Likeliest,
            Fill::Least => Extent::Least,
            Fill::Full => Extent::Full,
            Fill::Usual => Extent::Usual,
            Fill::Generous | Fill::Broken => Extent::Generous,
        };
        let mut case = self.filler.draft(operation, extent, path, random).map_err(|why| Untried(why.0.into()))?;
        if let Fill::With(position) = fill {
            self.filler.add_option(operation, &mut case, *position, random);
        }
        Ok(case)
    }

    /// The case of an earlier step, with its made-up values bound to that step.
    fn again(&self, operation: usize, step: &Interaction) -> Case {
        let mut case = self.earlier(step.id).map_or_else(|| step.case.clone(), |whole| whole.case.clone());
        let is_made_up = |place: &str| step.case.origins.get(place).is_some_and(|origin| &*origin.source == "random");
        for spot in spots(&self.bench.model.api.operations[operation], &step.case) {
            if spot.value.is_string() && is_made_up(&spot.place) && spot.root.location == Location::Body {
                let from = format!("$request.body#{}", spot.pointer);
                case.bindings.push(Binding::new(spot.place, spot.pointer, step.id, from));
            }
        }
        case
    }

    fn value_of(&self, operation: usize, pin: &Pin) -> Result<Option<(Value, Origin)>, Untried> {
        Ok(match &pin.value {
            Pinned::Literal(value) => Some((value.clone(), Origin::new("check", None))),
            Pinned::From(step, from) => {
                let value = self.earlier(*step).and_then(|step| evaluate(from, &step)).ok_or(LACKS_A_VALUE)?;
                Some((value, Origin::new("observed", Some(*step))))
            }
            Pinned::MarkerThen(text) => {
                let marker = self.filler.marker(operation, &pin.place, &mut *self.stream.borrow_mut());
                let value = Value::from(format!("{}{text}", marker.as_ref().map(text_of).unwrap_or_default()));
                if marker.is_some() {
                    self.bench.ownership.borrow_mut().vouch_for(&value);
                }
                Some((value, Origin::new("check", None)))
            }
            Pinned::MarkerFrom(letter) => {
                let marker = self.filler.marker(operation, &pin.place, &mut *self.stream.borrow_mut());
                // The digit keeps the letter apart from what an exported test makes anew.
                let value =
                    marker.and_then(|marker| Some(Value::from(format!("{letter}7{}", marker.as_str()?.get(2..)?))));
                let value = value.filter(|value| self.bench.ownership.borrow_mut().vouch_for(value));
                value.map(|value| (value, Origin::new("random", None)))
            }
            Pinned::Drawn | Pinned::Absent | Pinned::Frame(_) => None,
            Pinned::Marker => {
                let marker = self.filler.marker(operation, &pin.place, &mut *self.stream.borrow_mut());
                // A PUT at a huge number would push the API's own numbering up there.
                let puts = self.bench.model.effects[operation] == Effect::Puts;
                marker.filter(|value| value.is_string() || !puts).map(|value| (value, Origin::new("random", None)))
            }
        })
    }

    fn set(&self, operation: usize, case: &mut Case, pin: &Pin, value: Value, origin: Origin) -> Option<()> {
        let api = &self.bench.model.api;
        let declared = &api.operations[operation];
        let mut pointer = String::new();
        if pin.place.is_empty() {
            case.address = Some(address_from(value.as_str()?, &*self.earlier(origin.interaction?)?)?);
        } else {
            let place = Place::parse(api, declared, &pin.place).ok();
            let root = Root::of(declared, &pin.place)?;
            pointer = pin.pointer.clone().or_else(|| place.as_ref().map(Place::pointer))?;
            let present = root.get(case).and_then(|whole| whole.pointer(&pointer));
            let stated = place.as_ref().and_then(Place::schema).map(|schema| api.schemas[schema].types);
            let value = match present.filter(|value| !value.is_null()).map(Types::of).or(stated).unwrap_or(Types::ANY) {
                Types::STRING if value.is_number() => text_of(&value).into(),
                types => types.coerce(value),
            };
            let is_set = root.set(case, &pointer, value.clone()) || place.is_some_and(|place| place.set(case, value));
            is_set.then_some(())?;
            case.origins.insert(pin.place.clone(), origin);
        }
        case.bindings.retain(|known| (&known.place, &known.pointer) != (&pin.place, &pointer));
        if let Pinned::From(step, from) = &pin.value {
            case.bindings.push(Binding::new(&pin.place, pointer, *step, from));
        }
        Some(())
    }

    /// Takes out the optional parts that a call doesn't want, and adds those that it wants with any value.
    fn choose_parts(&self, call: &Call, case: &mut Case) {
        let places = |wanted: Pinned| {
            Vec::from_iter(call.pins.iter().filter(|pin| pin.value == wanted).map(|pin| pin.place.as_str()))
        };
        if call.is_bare {
            self.filler.strip(call.operation, case);
        }
        for place in places(Pinned::Absent) {
            self.filler.leave_out(call.operation, case, place);
        }
        if let Some(frame) = frame_of(call) {
            case.origins.retain(|place, _| after(place, "body").is_none());
            case.origins.insert("body".into(), Origin::new(restest_model::WORKFLOW, None));
            case.bindings.retain(|binding| after(&binding.place, "body").is_none());
            case.body = Some(frame.clone());
        }
        self.filler.add_values(call.operation, case, &places(Pinned::Drawn), &mut *self.stream.borrow_mut());
    }

    /// The case that a call stands for, and the places that must stay as they are.
    pub fn build(&self, call: &Call) -> Result<(Case, Vec<String>), Untried> {
        let operation = call.operation;
        let declared = &self.bench.model.api.operations[operation];
        let mut pinned = vec![];
        let mut unmarked = vec![];
        for pin in
            call.pins.iter().filter(|pin| !matches!(pin.value, Pinned::Drawn | Pinned::Absent | Pinned::Frame(_)))
        {
            match self.value_of(operation, pin)? {
                Some((value, origin)) if call.counts_steps && origin.interaction.is_some() => {
                    pinned.push((pin, value, Origin::new(restest_model::RULE, origin.interaction)));
                }
                Some((value, origin)) => pinned.push((pin, value, origin)),
                None => unmarked.push(pin.place.clone()),
            }
        }
        let mut case = match &call.basis {
            Basis::New(fill) => {
                let in_path = declared.parameters.iter().take_while(|gap| gap.location == Location::Path);
                let given = in_path.map_while(|gap| pinned.iter().find(|(pin, ..)| pin.place == gap.place));
                let path: Vec<_> = given.map(|(_, value, origin)| (value.clone(), origin.clone())).collect();
                self.fill(operation, fill, &path).or_else(|why| match fill {
                    Fill::Proven => self.fill(operation, &Fill::Plain, &path),
                    _ => Err(why),
                })?
            }
            Basis::Again(step) => self.again(operation, step),
            Basis::Renewed(case) | Basis::Exactly(case) => Case::clone(case),
            Basis::AsTheFirst => return Err(Untried::because("it is sent with no other call")),
        };
        // An operation whose members are all optional may have been accepted with no body.
        let sets_a_member = call.pins.iter().any(|pin| pin.place.starts_with("body.") && pin.value != Pinned::Absent);
        if let Some(body) = declared.body.as_ref().filter(|_| sets_a_member && case.body.is_none()) {
            case.body = Some(Body::new(&*body.media[0].media_type, Value::Object(Default::default())));
        }
        self.choose_parts(call, &mut case);
        case.origins.extend(unmarked.into_iter().map(|place| (place, Origin::new("random", None))));
        let mut kept: Vec<String> = pinned.iter().map(|(pin, ..)| pin.place.clone()).collect();
        kept.extend(case.change.as_ref().map(|change| change.place.clone()).filter(|place| place != "body"));
        if let Some(frame) = frame_of(call) {
            let mut written = Case::default();
            written.body = Some(frame.clone());
            let is_a_value = |value: &Value| !value.is_null() && !value.is_object() && !value.is_array();
            kept.extend(
                spots(declared, &written).into_iter().filter(|spot| is_a_value(spot.value)).map(|spot| spot.place),
            );
        }
        if matches!(call.basis, Basis::Renewed(_) | Basis::New(Fill::Proven)) {
            self.filler.renew(operation, &mut case, &kept, &mut *self.stream.borrow_mut());
        }
        for (pin, value, origin) in pinned {
            self.set(operation, &mut case, pin, value, origin).ok_or(LACKS_A_VALUE)?;
        }
        if call.keeps_identity {
            let of_the_gap =
                case.bindings.iter().rfind(|one| case.parameter(Location::Path, &one.place).is_some()).cloned();
            for member in self.filler.keep_identity(operation, &mut case, &kept) {
                let like =
                    |gap: &Binding| Binding::new(format!("body.{member}"), child("", &member), gap.step, &gap.from);
                case.bindings.extend(of_the_gap.as_ref().map(like));
            }
        }
        let mut values =
            case.parameters.iter_mut().map(|p| &mut p.value).chain(case.body.as_mut().map(|body| &mut body.value));
        if !values.all(|value| self.bench.secrets.restore(value)) {
            return Err(Untried::because("it holds a secret that wasn't kept"));
        }
        match &call.caller {
            Caller::Usual => {}
            Caller::Own => (case.credentials, case.user) = (Credentials::Given, None),
            Caller::Anonymous => (case.credentials, case.user) = (Credentials::None, None),
            Caller::Named(name) => {
                case.credentials = Credentials::OtherUser;
                case.user = Some(name.clone());
            }
        }
        Ok((case, kept))
    }
}
