//! Reads refusals for what to do differently: the place at fault, and what it should be.

mod choices;
mod complaints;
mod hints;
mod places;

use foldhash::HashMap;
use restest_document::schema::Decimal;
use restest_document::{Api, MediaKind, Operation};
use restest_plugin_api::{Case, Intent, Interaction, Location, Question, Value};
use restest_wire::place::{Place, Spot, after};

pub use hints::Hint;

use crate::parts::Wish;

const MOST_HINTS: usize = 5;
const MOST_RULES: usize = 16;
const MOST_PLACES: usize = 2_000;
/// Past this many refusals of one operation, only some are read.
const READ_IN_FULL: u64 = 200;

#[derive(Default)]
struct Lesson {
    names: Option<Vec<places::Named>>,
    /// What descriptions say, then what refusals did.
    hints: HashMap<String, Vec<Hint>>,
    taught: HashMap<String, Vec<Hint>>,
    /// For a place with an enumeration: the members that the latest refusal named in place of the one sent.
    preferred: HashMap<String, Vec<Value>>,
    missed: Vec<String>,
    /// Places that the API requires and the document lacks.
    undeclared: Vec<String>,
    /// How often a place that was sent has been named in a refusal.
    blamed: HashMap<String, u32>,
    rivals: Vec<Vec<String>>,
    /// The first must be less than the second.
    orders: Vec<(String, String)>,
    /// The media type that a 415 asked for.
    label: Option<String>,
    refusals: u64,
    news: u64,
}

impl Lesson {
    fn note_choices(&mut self, api: &Api, operation: &Operation, sent: &[Spot<'_>], complaint: &str) {
        let complaint = restest_text::words(complaint);
        for spot in sent {
            if self.preferred.len() < MOST_PLACES
                && let Some(named) = choices::named_instead(api, operation, spot, &complaint)
            {
                self.news += u64::from(self.preferred.insert(spot.place.clone(), named).is_none());
            }
        }
    }
}

pub struct Lessons(Vec<Lesson>);

impl Lessons {
    pub fn new(operations: usize) -> Self {
        Self((0..operations).map(|_| Lesson::default()).collect())
    }

    /// How many different things have been learned about an operation.
    pub fn news(&self, operation: usize) -> u64 {
        self.0[operation].news
    }

    pub fn rivals(&self, operation: usize) -> &[Vec<String>] {
        &self.0[operation].rivals
    }

    /// The names of such places inside `holder`, which is empty for the query.
    pub fn undeclared(&self, operation: usize, holder: &str) -> Vec<String> {
        let places = self.0[operation].undeclared.iter().map(|place| place.rsplit_once('.').unwrap_or(("", place)));
        places.filter(|(outer, _)| *outer == holder).map(|(_, name)| name.into()).collect()
    }

    /// The latest last.
    pub fn hints(&mut self, api: &Api, operation: usize, question: &Question<'_>) -> Vec<Hint> {
        let lesson = &mut self.0[operation];
        if !lesson.hints.contains_key(question.place) && lesson.hints.len() < MOST_PLACES {
            let mut described = hints::described(question.name, question.description.unwrap_or_default());
            if described.is_empty() && question.location != Location::Body {
                let namesake = places::described_in_body(api, &api.operations[operation], question.name);
                described = hints::described(question.name, namesake.unwrap_or_default());
            }
            if crate::shape::Shape::of(question).is_some_and(|shape| shape.limits.format.as_deref() == Some("binary")) {
                described = Vec::from_iter(hints::file_named(question.description.unwrap_or_default()));
            }
            lesson.hints.insert(question.place.into(), described);
        }
        let taught =
            lesson.taught.get(question.place).or_else(|| lesson.taught.get(question.place.strip_suffix("[]")?));
        lesson.hints.get(question.place).into_iter().chain(taught).flatten().cloned().collect()
    }

    pub fn preferred(&self, operation: usize, place: &str) -> Option<&[Value]> {
        self.0[operation].preferred.get(place).map(Vec::as_slice)
    }

    pub fn was_asked_for_a_file(&self, operation: usize) -> bool {
        self.0[operation].taught.values().flatten().any(|hint| matches!(hint, Hint::File(_)))
    }

    pub fn has_refused(&self, operation: usize) -> bool {
        self.0[operation].refusals > 0
    }

    /// `is_spare` says that a request has been accepted without the place.
    pub fn wish(&self, operation: usize, place: &str, is_spare: bool) -> Option<Wish> {
        let lesson = &self.0[operation];
        if lesson.missed.iter().any(|missed| after(missed, place).is_some()) {
            return Some(if is_spare { Wish::Weight(3.0) } else { Wish::Chance(0.9) });
        }
        lesson.blamed.get(place).map(|times| Wish::Weight(1.0 / f64::from(1 + times)))
    }

    /// Applies what has been learned about a request as a whole.
    pub fn repair(&self, api: &Api, operation: usize, case: &mut Case) {
        self.put_in_order(api, operation, case);
        if let Some((body, label)) = case.body.as_mut().zip(self.0[operation].label.as_ref()) {
            body.labelled = (MediaKind::of(label) == MediaKind::of(&body.media_type)).then(|| label.clone());
        }
    }

    /// Swaps two values that the API said must be the other way round.
    fn put_in_order(&self, api: &Api, operation: usize, case: &mut Case) {
        for (first, second) in &self.0[operation].orders {
            let parse = |place| Place::parse(api, &api.operations[operation], place).ok();
            let Some((first_place, second_place)) = parse(first).zip(parse(second)) else { continue };
            let Some((a, b)) = first_place.get(case).cloned().zip(second_place.get(case).cloned()) else { continue };
            let is_reversed = match (&a, &b) {
                (Value::Number(a), Value::Number(b)) => Decimal::of(a) > Decimal::of(b),
                (Value::String(a), Value::String(b)) => a > b,
                _ => false,
            };
            let fits = |place: &Place, value| place.schema().is_none_or(|id| api.schemas.accepts(id, value));
            if is_reversed && fits(&first_place, &b) && fits(&second_place, &a) {
                first_place.set(case, b);
                second_place.set(case, a);
                let origins = (case.origins.remove(first), case.origins.remove(second));
                case.origins.extend(
                    origins.1.map(|o| (first.clone(), o)).into_iter().chain(origins.0.map(|o| (second.clone(), o))),
                );
                case.intent = if case.intent == Intent::Acceptable { Intent::Unknown } else { case.intent };
            }
        }
    }

    pub fn hear(&mut self, api: &Api, operation: usize, interaction: &Interaction, knows: &dyn Fn(&str) -> bool) {
        let lesson = &mut self.0[operation];
        lesson.refusals += 1;
        if matches!(interaction.status(), Some(..=399 | 401 | 405))
            || (lesson.refusals > READ_IN_FULL && !lesson.refusals.is_multiple_of(32))
        {
            return;
        }
        let declared = &api.operations[operation];
        if let Some(label) = hints::wanted_media_type(interaction).filter(|label| lesson.label.as_ref() != Some(label))
        {
            lesson.news += u64::from(lesson.label.replace(label).is_none());
        }
        let mut names = lesson.names.take().unwrap_or_else(|| places::named(api, declared));
        let sent = restest_wire::place::spots(declared, &interaction.case);
        for complaint in complaints::of(interaction) {
            if matches!(interaction.status(), Some(400 | 422))
                && hints::says_missing(&complaint.text)
                && let Some(new) = places::undeclared(&names, declared, &complaint)
                && add_rule(&mut lesson.undeclared, new.place.clone()) == 1
            {
                lesson.news += 1;
                names.push(new);
            }
            if matches!(interaction.status(), Some(400 | 422)) {
                lesson.note_choices(api, declared, &sent, &complaint.text);
            }
            let named = places::mentioned(&names, &sent, &complaint);
            let is_sent = |place: &String| sent.iter().any(|spot| spot.place == *place);
            let relation = hints::relation(&complaint.text);
            match (relation, named.as_slice()) {
                (Some(hints::Relation::Exclusive), [_, _, ..]) => {
                    lesson.news += add_rule(&mut lesson.rivals, named.clone());
                    if !named.iter().any(is_sent) {
                        named.iter().for_each(|place| lesson.news += add_rule(&mut lesson.missed, place.clone()));
                    }
                    continue;
                }
                (Some(hints::Relation::Less), [a, b, ..]) => {
                    lesson.news += add_rule(&mut lesson.orders, (a.clone(), b.clone()))
                }
                (Some(hints::Relation::Greater), [a, b, ..]) => {
                    lesson.news += add_rule(&mut lesson.orders, (b.clone(), a.clone()))
                }
                _ => {}
            }
            let says_missing = hints::says_missing(&complaint.text);
            // A complaint about something that wasn't sent can only mean that it should have been.
            for place in named.iter().filter(|place| !is_sent(place)).take(if says_missing { 4 } else { 1 }) {
                if says_missing || !named.iter().any(is_sent) {
                    lesson.news += add_rule(&mut lesson.missed, place.clone());
                }
            }
            let in_path =
                |place: &&String| sent.iter().any(|spot| spot.place == **place && spot.root.location == Location::Path);
            let subject = named.iter().find(|place| is_sent(place)).or(named.first());
            let Some(subject) = subject.filter(|place| !in_path(place) || interaction.status() != Some(404)) else {
                continue;
            };
            if is_sent(subject) && !says_missing && lesson.blamed.len() < MOST_PLACES {
                *lesson.blamed.entry(subject.clone()).or_default() += 1;
            }
            let echo = sent
                .iter()
                .find(|spot| spot.place == *subject)
                .map(|spot| restest_wire::text_of(spot.value))
                .unwrap_or_default();
            for hint in hints::refused(&complaint, subject, &echo, knows) {
                let known = lesson.taught.entry(subject.clone()).or_default();
                if !known.contains(&hint) {
                    lesson.news += u64::from(known.len() < MOST_HINTS);
                    known.drain(..known.len().saturating_sub(MOST_HINTS - 1));
                    known.push(hint);
                }
            }
        }
        lesson.names = Some(names);
    }
}

/// Returns 1 if the rule is new.
fn add_rule<T: PartialEq>(rules: &mut Vec<T>, rule: T) -> u64 {
    let is_new = rules.len() < MOST_RULES && !rules.contains(&rule);
    rules.extend(is_new.then_some(rule));
    is_new.into()
}
