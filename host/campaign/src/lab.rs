//! The live lab: turns a check's calls into cases, for the run loop or a replay to send.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use restest_checks::{Basis, Call, Caller, Fill, Lab, Pin, Pinned, Reply, Scope, Untried};
use restest_document::schema::Types;
use restest_engine::{Engine, Secrets};
use restest_generate::{Extent, Filler, Generator, Repair, Stream};
use restest_model::{Effect, Model, Ruling, access, evaluate, same_origin_path};
use restest_ownership::SharedOwnership;
use restest_plugin_api::{
    Aim, Binding, Body, Case, Credentials, Intent, Interaction, Location, Origin, Purpose, Random, SeriesStep, Value,
};
use restest_text::child;
use restest_wire::place::{Place, Root, spots};
use restest_wire::text_of;

use crate::gate::Step;
use crate::message::Landed;
use crate::script::{Note, Port, Wish};

/// A probe may have to follow another before a thing is known to be the run's.
const TIMES_TO_SETTLE: usize = 3;
const LACKS_A_VALUE: Untried = Untried::because("an earlier step no longer gives a value that it needs");

/// What every attempt of a run shares.
pub struct Bench {
    model: Arc<Model>,
    ownership: SharedOwnership,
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

/// One attempt of a check, or one inquiry into a finding.
pub struct Attempt {
    pub id: u64,
    /// The name that its steps are marked with.
    pub check: &'static str,
    pub aim: Option<Aim>,
    pub purpose: Purpose,
    pub filler: Filler,
    pub stream: Stream,
}

pub struct LiveLab {
    bench: Rc<Bench>,
    port: Port,
    id: u64,
    check: &'static str,
    aim: Option<Aim>,
    purpose: Purpose,
    filler: Filler,
    stream: RefCell<Stream>,
    sent: RefCell<Vec<Landed>>,
    /// The steps of the check's present run, which an inquiry may make several of.
    marked: RefCell<Vec<Arc<Interaction>>>,
    runs: Cell<u64>,
    paused_for: Cell<f64>,
}

impl LiveLab {
    pub fn new(bench: Rc<Bench>, attempt: Attempt, port: Port) -> Self {
        let Attempt { id, check, aim, purpose, filler, stream } = attempt;
        let (sent, marked, runs, paused_for) = Default::default();
        Self { bench, port, id, check, aim, purpose, filler, stream: stream.into(), sent, marked, runs, paused_for }
    }

    fn earlier(&self, id: u64) -> Option<Arc<Interaction>> {
        self.sent.borrow().iter().rfind(|landed| landed.whole.id == id).map(|landed| landed.whole.clone())
    }

    fn fill(&self, operation: usize, fill: &Fill, path: &[(Value, Origin)]) -> Result<Case, Untried> {
        let random = &mut *self.stream.borrow_mut();
        let extent = match fill {
            Fill::Proven => {
                return self.filler.proven(operation).ok_or(Untried::because("it has accepted nothing yet"));
            }
            Fill::Plain | Fill::With(_) => Extent::Likeliest,
            Fill::Least => Extent::Least,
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
            case.address = Some(same_origin_path(value.as_str()?, &*self.earlier(origin.interaction?)?)?.into());
        } else {
            let place = Place::parse(api, declared, &pin.place).ok();
            let root = Root::of(declared, &pin.place)?;
            pointer = pin.pointer.clone().or_else(|| place.as_ref().map(Place::pointer))?;
            let present = root.get(case).and_then(|whole| whole.pointer(&pointer));
            let stated = place.as_ref().and_then(Place::schema).map(|schema| api.schemas[schema].types);
            let value = match present.map(Types::of).or(stated).unwrap_or(Types::ANY) {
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

    /// The case that a call stands for, and the places that must stay as they are.
    fn build(&self, call: &Call) -> Result<(Case, Vec<String>), Untried> {
        let operation = call.operation;
        let declared = &self.bench.model.api.operations[operation];
        let mut pinned = vec![];
        let mut unmarked = vec![];
        for pin in &call.pins {
            match self.value_of(operation, pin)? {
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
        };
        // An operation whose members are all optional may have been accepted with no body.
        let sets_a_member = pinned.iter().any(|(pin, ..)| pin.place.starts_with("body."));
        if let Some(body) = declared.body.as_ref().filter(|_| sets_a_member && case.body.is_none()) {
            case.body = Some(Body::new(&*body.media[0].media_type, Value::Object(Default::default())));
        }
        case.origins.extend(unmarked.into_iter().map(|place| (place, Origin::new("random", None))));
        let mut kept: Vec<String> = pinned.iter().map(|(pin, ..)| pin.place.clone()).collect();
        kept.extend(case.change.as_ref().map(|change| change.place.clone()).filter(|place| place != "body"));
        if matches!(call.basis, Basis::Renewed(_) | Basis::New(Fill::Proven)) {
            self.filler.renew(operation, &mut case, &kept, &mut *self.stream.borrow_mut());
        }
        for (pin, value, origin) in pinned {
            self.set(operation, &mut case, pin, value, origin).ok_or(LACKS_A_VALUE)?;
        }
        if call.keeps_identity {
            let of_the_gap =
                case.bindings.iter().rfind(|one| case.parameter(Location::Path, &one.place).is_some()).cloned();
            for member in self.filler.keep_identity(operation, &mut case) {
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

    async fn step(&self, call: &Call) -> Result<Step, Untried> {
        let (mut case, kept) = self.build(call)?;
        let repair = Repair { kept: &kept, only_names: !matches!(call.basis, Basis::New(_)) };
        for settled in 0.. {
            let mended = self.filler.make_safe(call.operation, &mut case, repair, &mut *self.stream.borrow_mut());
            let Err(reason) = mended else { break };
            if settled == TIMES_TO_SETTLE || !self.bench.ownership.borrow().is_asking() {
                let advice = if reason.contains("--") { "" } else { "; --disposable allows that" };
                return Err(Untried(format!("{reason}{advice}").into()));
            }
            self.port.ask(Wish::Settle).await?;
        }
        if matches!(call.basis, Basis::New(Fill::Broken)) {
            let broken = self.filler.broken(call.operation, case, &mut *self.stream.borrow_mut());
            case = broken.ok_or(Untried::because("its update has no value that can be broken"))?;
        }
        if call.is_probe {
            case.intent = Intent::Pushing;
        }
        case.series = self.mark(call);
        let purpose = if call.is_shrunk { Purpose::Shrink } else { self.purpose };
        Ok(Step { case, purpose, trial: call.trial.clone() })
    }

    fn mark(&self, call: &Call) -> Option<SeriesStep> {
        if call.role.is_empty() {
            return None;
        }
        let mut marked = self.marked.borrow_mut();
        if call.starts_again && !marked.is_empty() {
            marked.clear();
            self.runs.set(self.runs.get() + 1);
        }
        let mut mark = SeriesStep::default();
        mark.kind = self.check.into();
        mark.id = self.id + (self.runs.get() << 40);
        mark.step = marked.len() as u32 + 1;
        mark.role = call.role.into();
        mark.aim.clone_from(&self.aim);
        mark.pause_seconds = self.paused_for.take() as u32;
        Some(mark)
    }
}

#[async_trait(?Send)]
impl Lab for LiveLab {
    fn model(&self) -> &Model {
        &self.bench.model
    }

    fn note_access(&self, cell: access::Cell) {
        self.port.note(Note::Access(cell));
    }

    async fn send_all(&self, calls: Vec<Call>) -> Result<Vec<Reply>, Untried> {
        let mut steps = vec![];
        for (position, call) in calls.iter().enumerate() {
            let mut step = self.step(call).await?;
            if let Some(mark) = &mut step.case.series {
                mark.step += position as u32;
            }
            steps.push(step);
        }
        let mut answers = self.port.ask(Wish::Send(steps)).await?;
        // The run holds the repeat back for as long as the API asked.
        if let [only] = &answers[..]
            && only.landed.whole.status() == Some(429)
            && only.landed.whole.case.series.is_none()
        {
            let Interaction { case, purpose, trial, .. } = &*only.landed.whole;
            answers = self
                .port
                .ask(Wish::Send(vec![Step { case: case.clone(), purpose: *purpose, trial: trial.clone() }]))
                .await?;
        }
        let mut replies = vec![];
        for answer in answers {
            let shown = answer.landed.shown.clone();
            self.marked.borrow_mut().extend(shown.case.series.is_some().then(|| shown.clone()));
            self.sent.borrow_mut().push(answer.landed);
            replies.push(Reply { interaction: shown, findings: answer.findings });
        }
        Ok(replies)
    }

    fn draft(&self, operation: usize, fill: Fill) -> Result<Case, Untried> {
        self.fill(operation, &fill, &[])
    }

    async fn reserve(&self, scope: Scope) {
        let since = self.marked.borrow().first().map_or(f64::INFINITY, |first| first.sent_at);
        let is_everything = scope == Scope::Everything;
        self.port.note(Note::Reserve(scope, since));
        if is_everything {
            self.port.ask(Wish::Settle).await.ok();
        }
    }

    async fn wait(&self, seconds: f64) {
        self.paused_for.set(seconds);
        self.port.ask(Wish::Wait(seconds)).await.ok();
    }

    fn draw(&self, below: usize) -> usize {
        let random: &mut dyn Random = &mut *self.stream.borrow_mut();
        random.below(below)
    }

    fn tell(&self, ruling: Ruling) {
        self.port.note(Note::Ruling(ruling, self.marked.borrow().clone()));
    }
}
