//! Sends a finding's steps again, with fresh identifiers where they create things. Confirming, shrinking and
//! `replay` all stand on this.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use restest_plugin_api::{Case, Credentials, FailureKind, Intent, Interaction, Location, Purpose, Value};
use restest_wire::place::{Root, spots};
use restest_wire::text_of;

use crate::build::Builder;
use crate::freshen::{freshen, is_conflict};
use crate::memory::location_path;
use crate::rng::Stream;
use crate::script::{Answer, Port, Step};
use crate::words::key;

const MOST_PAIRS: usize = 200;

/// A finding to put to the test.
#[derive(Clone)]
pub struct Inquiry {
    pub finding: String,
    /// The last one shows the fault.
    pub steps: Vec<Arc<Interaction>>,
    /// How many times in a row it must show again.
    pub holds: u32,
    pub shrink: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    StillThere,
    Fixed,
    Unknown(String),
}

/// The key of a name, and the value that it had and now has.
type Renewed = (String, Value, Value);

pub struct Rerun {
    pub builder: Rc<Builder>,
    pub port: Port,
    pub stream: Stream,
    pub inquiry: Inquiry,
    /// Unused series ids start here.
    pub next_series: u64,
    /// By the id of an original step: the id of its repetition, and each of its values that came out differently.
    pub repeated: HashMap<u64, (u64, Vec<Renewed>)>,
    pub location: Option<String>,
}

impl Rerun {
    pub async fn confirm_and_shrink(mut self) {
        let mut last = None;
        for _ in 0..self.inquiry.holds {
            match self.once(Purpose::Confirm).await {
                (Verdict::StillThere, answer) => last = answer,
                _ => return,
            }
        }
        if let Some(answer) = last.filter(|_| self.inquiry.shrink) {
            self.shrink(answer.interaction.case.clone()).await;
        }
    }

    pub async fn once(&mut self, purpose: Purpose) -> (Verdict, Option<Answer>) {
        let Some(last) = self.inquiry.steps.last().cloned() else {
            return (Verdict::Unknown("it has no steps".into()), None);
        };
        if let Err(why) = self.prepare(purpose).await {
            return (Verdict::Unknown(why), None);
        }
        let Some(answer) = self.repeat(&last, purpose, true).await else {
            return (Verdict::Unknown("its request can't be sent".into()), None);
        };
        let (before, now) = (last.status(), answer.interaction.status());
        let in_series = last.case.series.is_some();
        let verdict = match now {
            _ if answer.findings.contains(&self.inquiry.finding) => Verdict::StillThere,
            None if before.is_none() && answer.interaction.failure_kind == last.failure_kind => Verdict::StillThere,
            None if answer.interaction.failure_kind == Some(FailureKind::Unreachable) => {
                Verdict::Unknown("the API can't be reached".into())
            }
            None => Verdict::Unknown("there was no reply".into()),
            Some(403)
                if before != now
                    && last.case.credentials == Credentials::Given
                    && last.case.operation.contains('{') =>
            {
                Verdict::Unknown(
                    "it now answers 403: the credentials were refused, or the thing is no longer there".into(),
                )
            }
            Some(401 | 403) if before != now && last.case.credentials == Credentials::Given => {
                Verdict::Unknown("the credentials were refused".into())
            }
            Some(404 | 410) if before != now && !in_series && had_a_subject(&last.case) && self.repeated.len() == 1 => {
                Verdict::Unknown("the thing that it was about is no longer there".into())
            }
            Some(status @ (404 | 405)) if before != now && (status == 405 || !last.case.operation.contains('{')) => {
                Verdict::Unknown(format!("the operation now answers {status}; is the address right?"))
            }
            Some(status @ (429 | 500..)) if before != now || status >= 500 => {
                Verdict::Unknown(format!("it now fails differently, with {status}"))
            }
            Some(_)
                if before != now
                    && is_conflict(&answer.interaction)
                    && last.case.intent != Intent::RefusalExpected
                    && !in_series =>
            {
                Verdict::Unknown("it conflicts with something that is there".into())
            }
            Some(_) => Verdict::Fixed,
        };
        (verdict, Some(answer))
    }

    /// Sends every step but the last, and any control that the last needs.
    pub async fn prepare(&mut self, purpose: Purpose) -> Result<(), String> {
        self.repeated.clear();
        self.next_series += 1;
        let steps = self.inquiry.steps.clone();
        let Some((last, earlier)) = steps.split_last() else { return Ok(()) };
        let change = last.case.change.as_ref();
        for step in earlier {
            let is_control = change.is_some_and(|change| change.of == Some(step.id));
            let is_needed = step.case.series.is_some() || is_control;
            let answer = match change.filter(|change| is_control && change.inside.is_some()) {
                Some(_) => self.send_inside(last, step.id, purpose).await,
                None => self.repeat(step, purpose, false).await,
            };
            // A parent that can't be made again may still be there from before.
            let class = |interaction: &Interaction| interaction.status().map(|status| status / 100);
            match answer {
                Some(answer) if class(&answer.interaction) == class(step) => {}
                // Turning the other user away is the fix, and the last step will show it.
                Some(answer)
                    if step.case.credentials == Credentials::OtherUser && answer.interaction.status() != Some(401) => {}
                Some(answer) if answer.interaction.failure_kind == Some(FailureKind::Unreachable) => {
                    return Err("the API can't be reached".into());
                }
                _ if !is_needed => _ = self.repeated.remove(&step.id),
                Some(answer)
                    if step.case.series.is_some() && class(step) == Some(4) && answer.interaction.accepted() => {}
                _ => return Err(format!("the step {} no longer works", step.case.operation)),
            }
        }
        Ok(())
    }

    /// The control of a value on a limit: the same request with the value one step inside.
    async fn send_inside(&mut self, mutant: &Interaction, stands_for: u64, purpose: Purpose) -> Option<Answer> {
        let mut control = mutant.clone();
        let change = control.case.change.as_mut()?;
        let (place, pointer, inside) = (change.place.clone(), change.pointer.clone(), change.inside.take()?);
        (change.description, change.of, control.id) = ("one step inside the limit".into(), None, stands_for);
        Root::of(self.builder.api.operation(&mutant.case.operation)?, &place)?.set(&mut control.case, &pointer, inside);
        let answer = self.repeat(&control, purpose, false).await?;
        // Then the limit is not what is refused. As a trial, the control tells the judge so.
        if matches!(answer.interaction.status(), Some(400 | 422)) {
            self.repeat(&control, purpose, true).await;
        }
        Some(answer)
    }

    async fn repeat(&mut self, original: &Interaction, purpose: Purpose, is_last: bool) -> Option<Answer> {
        let case = self.adapted(&original.case);
        let (answer, mut pairs) = self.send(case, purpose, is_last, !is_conflict(original)).await?;
        let again = &answer.interaction;
        if let Some((old, new)) = original.json().zip(again.json()) {
            differences(old, new, &mut pairs);
        }
        let sent = original.case.parameters.iter().zip(&again.case.parameters);
        pairs.extend(
            sent.filter(|(old, new)| old.value != new.value)
                .map(|(old, new)| (key(&old.name), old.value.clone(), new.value.clone())),
        );
        let last_segment =
            |interaction| location_path(interaction).and_then(|path| path.rsplit('/').next()).map(Value::from);
        pairs.extend(last_segment(original).zip(last_segment(again)).map(|(old, new)| ("id".into(), old, new)));
        self.location = location_path(again).map(Into::into).or(self.location.take());
        self.repeated.insert(original.id, (again.id, pairs));
        Some(answer)
    }

    /// Sends a case; if it conflicts with what is there, sends it again with fresh names, and returns what they replaced.
    pub async fn send(
        &mut self,
        mut case: Case,
        purpose: Purpose,
        is_last: bool,
        may_freshen: bool,
    ) -> Option<(Answer, Vec<Renewed>)> {
        let builder = self.builder.clone();
        let operation = builder.api.operation(&case.operation)?;
        let trial = is_last.then(|| self.inquiry.finding.clone());
        let kept = case.change.as_ref().map(|change| change.place.clone()).filter(|place| place != "body");
        // A series needs a subject of its own, and a repeated name might give it the old one.
        let opens_series = case.series.as_ref().is_some_and(|step| step.step == 1);
        let mut changes = vec![];
        if !opens_series {
            let answer = self.deliver(&case, purpose, &trial).await?;
            if !may_freshen
                || operation.is_safe()
                || !is_conflict(&answer.interaction)
                || answer.findings.contains(&self.inquiry.finding)
            {
                return Some((answer, changes));
            }
        }
        let freshened = freshen(&builder.shapes, operation, &mut case, kept.as_deref(), &mut self.stream);
        if let Some(change) = &mut case.change {
            change.freshened = freshened.iter().map(|(place, ..)| place.clone()).collect();
        }
        changes.extend(freshened.into_iter().map(|(place, old, new)| (last_name(&place), old, new)));
        Some((self.deliver(&case, purpose, &trial).await?, changes))
    }

    /// Tries again after a 429; the run holds the request back for as long as the API asked.
    async fn deliver(&self, case: &Case, purpose: Purpose, trial: &Option<String>) -> Option<Answer> {
        let step = || Step { case: case.clone(), purpose, trial: trial.clone() };
        match self.port.send(step()).await? {
            answer if answer.interaction.status() == Some(429) => self.port.send(step()).await,
            answer => Some(answer),
        }
    }

    /// A case with the identifiers that it took from earlier steps replaced by those of their repetitions.
    pub fn adapted(&self, original: &Case) -> Case {
        let mut case = original.clone();
        let operation = self.builder.api.operation(&original.operation);
        let creation = self
            .inquiry
            .steps
            .iter()
            .find(|step| step.case.series.as_ref().is_some_and(|s| s.step == 1))
            .map(|step| step.id);
        for spot in operation.map(|operation| spots(operation, original)).unwrap_or_default() {
            // A later step of a series may repeat what the creation was sent, such as the subject's name.
            let in_series = original.series.as_ref().is_some_and(|step| step.step > 1)
                && spot.value.as_str().is_some_and(|text| text.len() > 4);
            let source = original
                .origins
                .get(&spot.place)
                .and_then(|origin| origin.interaction)
                .or(creation.filter(|_| in_series));
            let Some((_, pairs)) = source.and_then(|id| self.repeated.get(&id)) else { continue };
            // A book and its author may have had the same number.
            let (wanted, alike) =
                (last_name(&spot.place), pairs.iter().filter(|(_, old, _)| text_of(old) == text_of(spot.value)));
            if let Some((.., new)) = alike.min_by_key(|(name, ..)| (*name != wanted, name != "id")) {
                let new = if spot.value.is_string() {
                    text_of(new).into()
                } else {
                    restest_document::schema::Types::of(spot.value).coerce(new.clone())
                };
                spot.root.set(&mut case, &spot.pointer, new);
            }
        }
        let renumber = |id: &mut Option<u64>| *id = id.map(|old| self.repeated.get(&old).map_or(old, |(new, _)| *new));
        case.origins.values_mut().for_each(|origin| renumber(&mut origin.interaction));
        case.change.iter_mut().for_each(|change| renumber(&mut change.of));
        case.series.iter_mut().for_each(|step| step.id = self.next_series);
        case.address = case.address.and(self.location.clone());
        case
    }
}

/// Whether its path named something real: a thing that was seen, or that of the accepted request it was made from.
fn had_a_subject(case: &Case) -> bool {
    let is_real = |name: &String| {
        case.change.as_ref().is_some_and(|change| change.place != *name)
            || case.origins.get(name).is_some_and(|origin| origin.interaction.is_some())
    };
    case.parameters.iter().any(|p| p.location == Location::Path && is_real(&p.name))
}

fn last_name(place: &str) -> String {
    key(place.rsplit('.').next().unwrap_or_default())
}

/// The ids in two replies, and the other scalars that differ, those nearest the top first.
fn differences(old: &Value, new: &Value, pairs: &mut Vec<Renewed>) {
    let mut level = vec![("", old, new)];
    while !level.is_empty() && pairs.len() < MOST_PAIRS {
        let mut next = vec![];
        for (name, old, new) in level {
            match (old, new) {
                (Value::Object(old), Value::Object(new)) => {
                    next.extend(old.iter().filter_map(|(name, old)| Some((name.as_str(), old, new.get(name)?))))
                }
                (Value::Array(old), Value::Array(new)) => {
                    next.extend(old.first().zip(new.first()).map(|(old, new)| (name, old, new)))
                }
                _ if (old != new || name == "id") && !new.is_null() => {
                    pairs.push((key(name), old.clone(), new.clone()))
                }
                _ => {}
            }
        }
        level = next;
    }
}
