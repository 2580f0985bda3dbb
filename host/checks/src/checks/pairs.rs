use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use restest_document::schema::{SchemaId, Side, Types, same};
use restest_model::{EXPERIMENT, Effect, Meaning, Model, is_envelope};
use restest_plugin_api::{Interaction, Location, Value};
use restest_text::key;

use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::covering::{Covering, Row};
use crate::lab::{Lab, Untried};
use crate::markers::sent_at;
use crate::things::{Thing, Workshop};

static ABOUT: About = About {
    name: "pairs",
    steps: "Valid requests, until each optional input, listed value and switch has been sent with and without each other",
    kinds: &[],
    timing: Timing::Deep,
};

const MOST_FACTORS: usize = 32;
const MOST_CHOICES: usize = 12;
const MOST_REQUESTS: usize = 240;

/// It judges nothing itself: its requests are for the oracles.
pub struct Pairs;

/// A place, and what may be there.
struct Factor {
    place: String,
    levels: Vec<Pinned>,
}

fn factor(model: &Model, operation: usize, place: String, schema: SchemaId, is_required: bool) -> Option<Factor> {
    let mut choices = model.choices(schema);
    if choices.is_empty() && model.may_be(schema, Types::BOOLEAN) {
        choices = vec![false.into(), true.into()];
    }
    let mut levels: Vec<Pinned> = choices.into_iter().take(MOST_CHOICES).map(Pinned::Literal).collect();
    if !is_required {
        levels.extend(levels.is_empty().then_some(Pinned::Drawn));
        levels.push(Pinned::Absent);
    }
    let is_harmless = !matches!(model.meaning(operation, &place), Meaning::Method | Meaning::OwnId(_));
    (levels.len() > 1 && is_harmless).then_some(Factor { place, levels })
}

/// The query, the headers that have listed values, and the members of the body and of what it must hold.
fn factors(model: &Model, operation: usize) -> Vec<Factor> {
    let (schemas, declared) = (&model.api.schemas, &model.api.operations[operation]);
    let parameters = declared.parameters.iter().filter(|one| match one.location {
        Location::Query => true,
        Location::Header => !model.choices(one.schema).is_empty(),
        _ => false,
    });
    let mut places: Vec<_> = parameters.map(|one| (one.place.clone(), one.schema, one.required)).collect();
    let mut holders = Vec::from_iter(declared.body.iter().map(|body| ("body".to_owned(), body.media[0].schema)));
    while let Some((holder, schema)) = holders.pop() {
        let parts = schemas.parts(schema, false);
        let members = parts.iter().flat_map(|part| &schemas[*part].properties);
        for (name, member) in members.filter(|(_, member)| !schemas.is_absent_from(*member, Side::Request)) {
            let is_required = parts.iter().any(|part| schemas[*part].required.contains(name));
            if holder == "body" && (is_required || is_envelope(&key(name))) && model.may_be(*member, Types::OBJECT) {
                holders.push((format!("body.{name}"), *member));
            } else if places.iter().all(|(known, ..)| *known != format!("{holder}.{name}")) {
                places.push((format!("{holder}.{name}"), *member, is_required));
            }
        }
    }
    let all =
        places.into_iter().filter_map(|(place, schema, required)| factor(model, operation, place, schema, required));
    all.take(MOST_FACTORS).collect()
}

struct Sender<'a> {
    lab: &'a dyn Lab,
    workshop: Workshop<'a>,
    operation: usize,
    factors: Vec<Factor>,
    /// With the pins that name its things.
    call: Call,
    subject: Option<Rc<Thing>>,
    /// For each factor, a drawn value that has been accepted.
    good: Vec<Option<Value>>,
    sent: usize,
}

impl Sender<'_> {
    /// `None` if the request has a value that no level stands for.
    fn row_of(&self, step: &Interaction) -> Option<Row> {
        let level = |factor: &Factor| {
            let sent = sent_at(self.lab.model(), step, &factor.place).map(|(value, _)| value);
            factor.levels.iter().position(|level| match (level, sent) {
                (Pinned::Literal(value), Some(sent)) => same(value, sent),
                (Pinned::Drawn, Some(_)) | (Pinned::Absent, None) => true,
                _ => false,
            })
        };
        self.factors.iter().map(level).collect()
    }

    /// The earlier requests may have used the subject up, or left it in a state that refuses all.
    async fn renew_subject(&mut self) -> Result<(), Untried> {
        if let Some(subject) = &self.subject {
            self.workshop.make_like(subject, vec![]).await?;
            (self.call, self.subject) = self.workshop.call_about(self.operation, EXPERIMENT).await?;
        }
        Ok(())
    }

    fn keep_values(&mut self, accepted: &Interaction) {
        let model = self.lab.model();
        for (factor, good) in self.factors.iter().zip(&mut self.good) {
            let is_made_up = accepted.case.origins.get(&factor.place).is_some_and(|origin| &*origin.source == "random");
            // A write's text may have to be unique.
            let may_repeat = |value: &Value| {
                let is_a_name = is_made_up || model.meaning(self.operation, &factor.place) == Meaning::Key;
                model.effects[self.operation] == Effect::Reads || !(value.is_string() && is_a_name)
            };
            let sent =
                sent_at(model, accepted, &factor.place).map(|(value, _)| value).filter(|value| may_repeat(value));
            *good = good.take().or(sent.cloned());
        }
    }

    /// `None` unless it is accepted. One that the safe default holds back counts as refused.
    async fn send(&mut self, row: &Row) -> Result<Option<Arc<Interaction>>, Untried> {
        self.sent += 1;
        let pin = |((factor, good), level): ((&Factor, &Option<Value>), &usize)| match (&factor.levels[*level], good) {
            (Pinned::Drawn, Some(good)) => Pin::literal(&factor.place, good.clone()),
            (level, _) => Pin::new(&factor.place, level.clone()),
        };
        let call = self.call.clone().pinned(self.factors.iter().zip(&self.good).zip(row).map(pin));
        let step = self.lab.send(call).await.ok();
        let is_gone = step.as_ref().is_some_and(|step| matches!(step.status(), Some(404 | 409 | 410 | 423)));
        let accepted = step.filter(|step| step.accepted());
        let effect = self.lab.model().effects[self.operation];
        if (accepted.is_some() && effect == Effect::Acts) || (is_gone && effect != Effect::Reads) {
            self.renew_subject().await?;
        }
        if let Some(accepted) = &accepted {
            self.keep_values(accepted);
        }
        Ok(accepted)
    }

    async fn try_row(&mut self, covering: &mut Covering, row: &Row) -> Result<bool, Untried> {
        let Some(accepted) = self.send(row).await? else { return Ok(false) };
        covering.cover(&self.row_of(&accepted).unwrap_or_else(|| row.clone()));
        Ok(true)
    }

    /// Undoes a refused row's changes for as long as it is refused, first many at a time, and notes what is left.
    async fn find_the_refused(&mut self, covering: &mut Covering, mut row: Row) -> Result<(), Untried> {
        let mut suspects = covering.changes(&row);
        let mut batch = suspects.len().div_ceil(2);
        while !suspects.is_empty() && self.sent < MOST_REQUESTS {
            batch = batch.min(suspects.len());
            let mut fewer = row.clone();
            for (factor, _) in &suspects[..batch] {
                fewer[*factor] = covering.base[*factor];
            }
            if fewer != covering.base && !self.try_row(covering, &fewer).await? {
                row = fewer;
            } else if batch > 1 {
                batch /= 2;
                continue;
            }
            suspects.drain(..batch);
            batch = suspects.len().div_ceil(2);
        }
        covering.refuse(&row);
        // A value that is refused by itself may need some other part beside it.
        if let [(alone, _)] = covering.changes(&row)[..] {
            for (position, factor) in self.factors.iter().enumerate().filter(|(position, _)| *position != alone) {
                row[position] = factor.levels.iter().position(|level| *level == Pinned::Drawn).unwrap_or(row[position]);
            }
            self.try_row(covering, &row).await?;
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Check for Pairs {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        model.allowed().filter(|operation| factors(model, *operation).len() > 1).map(Target::at).collect()
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (model, operation) = (lab.model(), on.operation);
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        let proven = Call::new(operation, EXPERIMENT, Basis::New(Fill::Proven));
        // A read has more to work on among the things that it has worked with than under a new, empty one.
        let on_what_is_there =
            if model.effects[operation] == Effect::Reads { lab.need(proven.clone()).await.ok() } else { None };
        let (mut call, subject) = match &on_what_is_there {
            Some(_) => (proven, None),
            None => workshop.call_about(operation, EXPERIMENT).await.unwrap_or((proven, None)),
        };
        let first = match on_what_is_there {
            Some(first) => first,
            None => lab.send(call.clone()).await?,
        };
        if !first.accepted() {
            return Err(Untried::step_failed(&first));
        } else if model.effects[operation] == Effect::Reads {
            call.basis = Basis::Again(first.clone());
        }
        let factors = factors(model, operation);
        let levels = factors.iter().map(|factor| factor.levels.len()).collect();
        let good = vec![None; factors.len()];
        let mut sender = Sender { lab, workshop, operation, factors, call, subject, good, sent: 0 };
        sender.keep_values(&first);
        if model.effects[operation] == Effect::Acts {
            sender.renew_subject().await?;
        }
        let base =
            sender.row_of(&first).ok_or(Untried::because("the request that works has a value that isn't listed"))?;
        let mut covering = Covering::new(levels, base);
        while let Some(row) = covering.next() {
            if sender.sent >= MOST_REQUESTS {
                return Err(Untried(
                    format!("{} pairs were left when its requests ran out", covering.open().count()).into(),
                ));
            } else if !sender.try_row(&mut covering, &row).await? {
                sender.find_the_refused(&mut covering, row).await?;
            }
        }
        Ok(())
    }
}
