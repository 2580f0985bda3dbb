use std::cmp::Ordering;
use std::rc::Rc;

use async_trait::async_trait;
use restest_document::schema::Types;
use restest_model::lists::{Comparison, Filter, member_of};
use restest_model::{FaultKind, Harm, Input, Meaning, Model};
use restest_plugin_api::{Expectation, Finding, Operand, Severity, Value};
use restest_text::shortened;
use restest_wire::place::name_of;
use restest_wire::text_of;

use crate::call::{Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::compare::is_equivalent;
use crate::contrast::{plain_order, rising_values};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::lists::{End, List, Page, list_targets, maker_or_list};
use crate::markers::{sent_at, text_places};
use crate::subject::LACKING;
use crate::things::Thing;

static FILTER_IGNORED: FaultKind = FaultKind {
    name: "filter-ignored",
    code: 932,
    severity: Severity::Error,
    holds: 1,
    meaning: "Of two things that differ in the member that a filter names, both come back, or the matching one doesn't.",
    harm: Harm::Data,
    matters: "A client acts on rows that it didn't ask for, or misses one that it did.",
    advice: "Pass the value on to the query, false and zero too, or take the filter out of the document.",
};
static ABOUT: About = About {
    name: "filter",
    steps: "Make two things that differ in a member; ask for each by the filter that names it",
    kinds: &[&FILTER_IGNORED],
    timing: Timing::Sweep,
};

/// Values that stand for several.
const CATCH_ALLS: [&str; 5] = ["all", "any", "both", "none", "*"];
/// A switch so described may rightly give everything in one of its positions.
const OF_A_ONE_WAY_SWITCH: [&str; 8] = ["only", "include", "exclude", "limit", "also", "show", "hide", "true"];
/// A page of this many has rows to judge by, even before the check's own get into the list.
const LONG_LIST: usize = 20;
const NO_CONTRAST: Untried = Untried::because("no two values were found that both it and the member take");
const UNCLEAR: Untried = Untried::because("it wasn't shown to choose rows by that member");

pub struct Filters;

/// One value of the filter.
struct Question {
    pin: Pin,
    value: Value,
    /// Of the check's two things, the one that it should give, and the one that it shouldn't.
    wanted: Rc<Thing>,
    unwanted: Rc<Thing>,
}

struct Trial<'a> {
    list: List<'a>,
    filter: Filter,
    member: Input,
    maker: usize,
}

impl Trial<'_> {
    fn model(&self) -> &Model {
        self.list.lab.model()
    }

    fn is_a_range(&self) -> bool {
        matches!(self.filter.comparison, Comparison::AtLeast | Comparison::AtMost)
    }

    /// Two values for the member, and one between them if they have an order.
    async fn contrast(&self) -> Result<([Pinned; 2], Option<Pinned>), Untried> {
        let (model, member) = (self.model(), &self.member);
        let mut choices = model.choices(member.schema);
        if choices.is_empty() {
            choices = model.choices(self.filter.input.schema);
        }
        if model.may_be(member.schema, Types::BOOLEAN) {
            choices = vec![true.into(), false.into()];
        }
        if let Meaning::Reference(makers) = model.meaning(self.maker, &member.place) {
            let first = self.list.workshop.one_of(&makers).await?;
            let second = self.list.workshop.make_like(&first, vec![]).await?;
            return Ok(([first.reference(&member.place)?.value, second.reference(&member.place)?.value], None));
        } else if !choices.is_empty() {
            let fits = |value: &Value| model.takes(member, value) && model.takes(&self.filter.input, value);
            choices.retain(|value| fits(value) && !CATCH_ALLS.contains(&text_of(value).to_lowercase().as_str()));
            let [first, .., last] = &choices[..] else { return Err(NO_CONTRAST) };
            return Ok(([first, last].map(|value| Pinned::Literal(value.clone())), None));
        }
        Ok(match rising_values(model, self.maker, member) {
            Some([low, middle, high]) => ([low, high], Some(middle)),
            None => ([Pinned::Marker, Pinned::Marker], None),
        })
    }

    fn shown<'v>(&self, row: &'v Value) -> Option<(String, &'v Value)> {
        member_of(row, &self.member.words.concat()).filter(|(_, value)| !value.is_null())
    }

    fn holds(shown: &Value, value: &Value) -> bool {
        shown
            .as_array()
            .map_or_else(|| is_equivalent(value, shown), |all| all.iter().any(|one| is_equivalent(value, one)))
    }

    /// The value that a thing was given, unless the server is seen to have set another.
    fn value_of(&self, thing: &Thing) -> Result<(Value, String), Untried> {
        let (sent, from) = sent_at(self.model(), &thing.creation, &self.member.place).ok_or(NO_CONTRAST)?;
        match thing.creation.json().and_then(|reply| self.shown(reply)) {
            Some((_, shown)) if !Self::holds(shown, sent) => Err(Untried::because("the server sets the member itself")),
            _ => Ok((sent.clone(), from)),
        }
    }

    async fn questions(&self) -> Result<Vec<Question>, Untried> {
        let (values, middle) = self.contrast().await?;
        let mut things = vec![];
        for value in values {
            things.push(self.list.add(vec![Pin::new(&self.member.place, value)]).await?);
        }
        let (low, high) = (self.value_of(&things[0])?, self.value_of(&things[1])?);
        if is_equivalent(&low.0, &high.0) {
            return Err(NO_CONTRAST);
        }
        let place = &self.filter.input.place;
        let question = |value: &Value, pinned, wanted: usize| Question {
            pin: Pin::new(place, pinned),
            value: value.clone(),
            wanted: things[wanted].clone(),
            unwanted: things[1 - wanted].clone(),
        };
        if self.is_a_range() {
            let Some(Pinned::Literal(middle)) = middle else { return Err(NO_CONTRAST) };
            let wanted = usize::from(self.filter.comparison == Comparison::AtLeast);
            let fits = self.model().takes(&self.filter.input, &middle);
            return if fits {
                Ok(vec![question(&middle, Pinned::Literal(middle.clone()), wanted)])
            } else {
                Err(NO_CONTRAST)
            };
        }
        let by_value = |(position, (value, from)): (usize, (Value, String))| {
            let expression = || format!("{} eq '{}'", name_of(&self.member.place), text_of(&value).replace('\'', "''"));
            let pinned = match self.filter.comparison {
                Comparison::Expression => Pinned::Literal(expression().into()),
                _ => Pinned::From(things[position].creation.id, from),
            };
            question(&value, pinned, position)
        };
        Ok([low, high].into_iter().enumerate().map(by_value).collect())
    }

    /// Whether a row plainly isn't one that was asked for.
    fn is_stray(&self, row: &Value, question: &Question) -> bool {
        let Some((_, shown)) = self.shown(row) else { return self.list.is_row_of(row, &question.unwanted) };
        match self.filter.comparison {
            Comparison::AtLeast => plain_order(shown, &question.value) == Some(Ordering::Less),
            Comparison::AtMost => plain_order(shown, &question.value) == Some(Ordering::Greater),
            _ if shown.is_object() || shown.as_array().is_some_and(|all| all.iter().any(Value::is_object)) => false,
            _ => !Self::holds(shown, &question.value),
        }
    }

    async fn ask(&self, question: Option<&Question>) -> Result<Page, Untried> {
        let filter = Vec::from_iter(question.map(|question| question.pin.clone()));
        self.list.page([filter, self.list.size_pin(self.list.largest())].concat()).await
    }

    fn keys(&self, page: &Page) -> Vec<String> {
        page.rows().iter().map(|row| self.list.key_of(row)).collect()
    }

    fn has(&self, page: &Page, thing: &Thing) -> bool {
        page.rows().iter().any(|row| self.list.is_row_of(row, thing))
    }

    /// Whether `false` that gives everything can only be a slip, as it is where nothing says that it means "any".
    fn is_a_two_way_switch(&self) -> bool {
        let input = &self.filter.input;
        self.model().default_of(input.schema).is_none() && !input.says(&OF_A_ONE_WAY_SWITCH)
    }

    /// The plain list, and the answer to each question. They were read while the list held still.
    async fn answers(&self, questions: &[Question]) -> Result<(Page, Vec<Page>), Untried> {
        self.list.hold_still().await;
        for may_wait in [true, false] {
            let plain = self.ask(None).await?;
            let mut pages = vec![];
            for question in questions {
                pages.push(self.ask(Some(question)).await?);
            }
            let is_steady = self.keys(&plain) == self.keys(&self.ask(None).await?);
            let is_listed = |thing: &Rc<Thing>| pages.iter().chain([&plain]).any(|page| self.has(page, thing));
            let is_long = plain.rows().len() >= LONG_LIST;
            if is_steady && (!may_wait || is_long || self.list.things.borrow().iter().all(is_listed)) {
                return Ok((plain, pages));
            } else if may_wait {
                self.list.lab.wait(SECONDS_TO_SETTLE).await;
            }
        }
        Err(Untried::because("the list changes, or has no fixed order"))
    }

    async fn judge(&self, questions: &[Question]) -> Result<Option<Finding>, Untried> {
        let (plain, pages) = self.answers(questions).await?;
        let answers = || questions.iter().zip(&pages);
        let has_strays =
            |(question, page): &(&Question, &Page)| page.rows().iter().any(|row| self.is_stray(row, question));
        let works = |answer: &(&Question, &Page)| !has_strays(answer) && !answer.1.rows().is_empty();
        let Some((question, page)) = answers().find(has_strays) else {
            let is_shown = answers().any(|answer| works(&answer));
            return match answers().find(|(question, page)| !self.has(page, &question.wanted)) {
                _ if pages.iter().all(|page| self.keys(page) == self.keys(&plain)) => Err(UNCLEAR),
                Some((question, _)) if is_shown || self.is_a_range() => self.look_for_the_match(question).await,
                Some(_) => Err(UNCLEAR),
                None => Ok(None),
            };
        };
        let does_nothing = self.keys(page) == self.keys(&plain);
        let is_the_opposite =
            answers().all(|(one, page)| self.has(page, &one.unwanted) && !self.has(page, &one.wanted));
        let is_a_fault = if answers().all(|answer| has_strays(&answer)) {
            let is_the_same = pages.iter().all(|other| self.keys(other) == self.keys(page));
            self.filter.is_sure && ((does_nothing && is_the_same) || is_the_opposite)
        } else {
            let is_off = question.value == Value::Bool(false) && self.is_a_two_way_switch();
            does_nothing && is_off && answers().any(|answer| works(&answer))
        };
        if is_a_fault { Ok(self.strays(question, page)) } else { Err(UNCLEAR) }
    }

    fn marker_of(thing: &Thing) -> Option<Operand> {
        thing.markers.first().map(|marker| Operand::Earlier { step: marker.step, from: marker.from.clone() })
    }

    fn finding(&self, question: &Question, page: &Page, what: &str) -> Finding {
        let place = &self.filter.input.place;
        let message = format!("`{place}` asked for {}, and {what}", shortened(&question.value.to_string(), 40));
        FILTER_IGNORED.finding(message, place).after(self.list.creations()).after([page.step.id])
    }

    fn strays(&self, question: &Question, page: &Page) -> Option<Finding> {
        let stray = page.rows().iter().find(|row| self.is_stray(row, question))?;
        let what = match self.shown(stray) {
            Some((_, shown)) => {
                format!(
                    "a row whose `{}` is {} came back",
                    name_of(&self.member.place),
                    shortened(&shown.to_string(), 40)
                )
            }
            None => "the thing that has another value came back".into(),
        };
        let mut fixed = Vec::from_iter(Self::marker_of(&question.unwanted).map(|text| Expectation::Lacks { text }));
        // In a long list the other thing is on a later page.
        if let Some((pointer, shown)) = self.shown(&page.rows()[0])
            && Types::of(shown) == Types::of(&question.value)
            && self.filter.comparison == Comparison::Equals
            && let Pinned::From(step, from) = question.pin.value.clone()
        {
            let pointer = format!("{}/0{pointer}", page.pointer);
            fixed.push(Expectation::Equals { pointer, value: Operand::Earlier { step, from } });
        }
        if let Some((pointer, Value::Number(_))) = self.shown(stray)
            && let Some(limit) = question.value.as_number().filter(|_| self.is_a_range()).cloned()
        {
            let (rows, is_least) = (page.pointer.clone(), self.filter.comparison == Comparison::AtLeast);
            fixed.push(Expectation::Bounded { rows, pointer, limit, is_least });
        }
        Some(self.finding(question, page, &what).expecting(fixed))
    }

    /// The match may be on a later page, or on its way into an index.
    async fn look_for_the_match(&self, question: &Question) -> Result<Option<Finding>, Untried> {
        let (list, wanted) = (&self.list, std::slice::from_ref(&question.wanted));
        let filtered = async || list.look_within(wanted, list.largest(), std::slice::from_ref(&question.pin), 2).await;
        let is_settled = |walk: &crate::lists::Walk| walk.end != End::Reached || walk.full_pages().count() > 1;
        let first = filtered().await?;
        if is_settled(&first) || first.pages.iter().any(|page| self.has(page, &question.wanted)) {
            return Ok(None);
        }
        list.let_go().await;
        list.lab.wait(SECONDS_TO_SETTLE).await;
        let walk = filtered().await?;
        let page = &walk.pages[0];
        if is_settled(&walk) || self.has(page, &question.wanted) {
            return Ok(None);
        }
        let all = list.look_for(wanted, list.largest(), &[]).await?;
        let own = all.rows().find(|row| list.is_row_of(row, &question.wanted));
        let still_matches = own.is_some_and(|row| self.shown(row).is_some() && !self.is_stray(row, question));
        // A page that is cut short, with no way to the next, may hide it.
        let is_cut = page.rows().len() >= all.pages[0].rows().len();
        if !still_matches || is_cut || (self.is_a_range() && !self.filter.is_sure) {
            return Err(UNCLEAR);
        }
        let listed = Self::marker_of(&question.wanted).map(|text| Expectation::Holds { text, after: None });
        Ok(Some(self.finding(question, page, "the thing that matches didn't come back").expecting(listed)))
    }
}

#[async_trait(?Send)]
impl Check for Filters {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let of_a_list = |list: Target| {
            let filters = model.listing(list.operation).map(|listing| model.filters(&listing)).unwrap_or_default();
            filters.into_iter().map(move |filter| Target { place: Some(filter.input.place), ..list.clone() })
        };
        list_targets(model, |listing| listing.maker.is_some()).into_iter().flat_map(of_a_list).collect()
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        maker_or_list(on, model)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (model, list) = (lab.model(), List::new(lab, on.operation)?);
        let maker = list.listing.maker.ok_or(LACKING)?;
        let filter = model.filters(&list.listing).into_iter().find(|one| Some(&one.input.place) == on.place.as_ref());
        let filter = filter.ok_or(LACKING)?;
        let text = text_places(model, maker).into_iter().next();
        let of_text = || model.own_members(maker).into_iter().find(|member| Some(&member.place) == text.as_ref());
        let member = filter.member.clone().or_else(of_text).ok_or(NO_CONTRAST)?;
        let trial = Trial { list, filter, member, maker };
        let questions = trial.questions().await?;
        let plain = trial.list.open().await?;
        let finding = trial.judge(&questions).await?;
        lab.rule(&FILTER_IGNORED, &plain.step, finding);
        Ok(())
    }
}
