//! Finds what it is about one value that a crash needs, by trying plainer ones. One bug then has one name, whichever
//! awkward value first ran into it.

use restest_model::needs::{is_special, need_at, number_in};
use restest_model::{Effect, Inquiry, Meaning};
use restest_plugin_api::{Case, Location, Need, Quality, Value};
use restest_wire::place::Place;
use restest_wire::text_of;

use super::differences::Difference;
use super::prober::Prober;
use crate::call::{Fill, Pin, Pinned};
use crate::lab::Untried;

const MOST_CHOICES: usize = 3;
const MOST_CHARACTERS: usize = 3;
const LETTERS_IN_A_WORD: usize = 8;
/// The largest numbers of `Quality::Large` and, near enough, of `Quality::Past32Bits`.
const RUNGS: [i64; 2] = [i32::MAX as i64, (1 << 53) + 1];

/// One value of the smallest case.
pub struct Simplifier<'a> {
    pub prober: &'a Prober<'a>,
    pub inquiry: &'a Inquiry,
    pub case: &'a mut Case,
    pub at: &'a Difference,
}

impl Simplifier<'_> {
    fn need_for(&self, value: &Value) -> Need {
        need_at(&self.prober.lab.model().api, self.prober.declared(), &self.at.place, value)
    }

    fn with_quality(&self, quality: Quality) -> Need {
        Need::new(&self.at.place, quality, self.at.value_in(self.case).cloned())
    }

    fn pin(&self, value: Pinned) -> Vec<Pin> {
        vec![Pin { place: self.at.place.clone(), pointer: Some(self.at.pointer.clone()), value }]
    }

    /// Keeps the value if it crashes too.
    async fn will_do(&mut self, value: Value) -> Result<bool, Untried> {
        let mut plainer = self.case.clone();
        self.at.root.set(&mut plainer, &self.at.pointer, value);
        let crashes = self.prober.crashes(&plainer, vec![]).await?;
        if crashes {
            *self.case = plainer;
        }
        Ok(crashes)
    }

    /// The same, but the case stays as it is.
    async fn also_crashes(&self, value: Value) -> Result<bool, Untried> {
        let mut other = self.case.clone();
        self.at.root.set(&mut other, &self.at.pointer, value);
        self.prober.crashes(&other, vec![]).await
    }

    fn word(&self) -> String {
        (0..LETTERS_IN_A_WORD).map(|_| char::from(b'a' + self.prober.lab.draw(26) as u8)).collect()
    }

    fn is_a_reference(&self) -> bool {
        let meaning = self.prober.lab.model().meaning(self.prober.operation, &self.at.place);
        self.at.root.location == Location::Path || matches!(meaning, Meaning::Reference(_))
    }

    pub async fn need(mut self) -> Result<Need, Untried> {
        let Some(value) = self.at.value_in(self.case).cloned() else {
            return Ok(Need::new(&self.at.place, Quality::Absent, None));
        };
        let need = self.need_for(&value);
        let is_scalar = value.is_string() || value.is_number();
        if is_scalar && self.is_a_reference() && self.names_nothing().await? {
            return Ok(self.with_quality(Quality::NamesNothing));
        }
        let working = self.at.value_in(&self.prober.working).cloned();
        if working.is_none() && self.any_will_do(&value).await? {
            return Ok(Need::new(&self.at.place, Quality::Given, None));
        }
        match need.quality {
            Quality::WrongType | Quality::Null | Quality::Exactly => Ok(need),
            // No item of it could be taken out.
            Quality::Given if value.as_array().is_some_and(|items| items.len() > 1) => {
                Ok(Need::new(&self.at.place, Quality::Long, value.as_array().map(|items| items.len().into())))
            }
            Quality::Given if !is_scalar => Ok(self.with_quality(Quality::Particular)),
            _ if !is_scalar => Ok(need),
            _ if value.is_number() => self.of_a_number(&value, working).await,
            _ => self.of_text(&value, need, working).await,
        }
    }

    async fn names_nothing(&mut self) -> Result<bool, Untried> {
        let reply = self.prober.probe(self.case, self.pin(Pinned::Marker)).await?;
        let marker = reply.filter(|reply| self.prober.is_the_crash(reply));
        let marker = marker.and_then(|reply| self.at.value_in(&reply.case).cloned());
        let is_another = marker.is_some() && marker.as_ref() != self.at.value_in(self.case);
        if let Some(marker) = marker.filter(|_| is_another) {
            self.at.root.set(self.case, &self.at.pointer, marker);
        }
        Ok(is_another)
    }

    /// Values that a place might have in place of this one, the plainest first.
    fn others(&self, value: &Value) -> Vec<Value> {
        let lab = self.prober.lab;
        let api = &lab.model().api;
        let schema = Place::parse(api, self.prober.declared(), &self.at.place).ok().and_then(|place| place.schema());
        let drafts = (0..MOST_CHOICES).filter_map(|_| lab.draft(self.prober.operation, Fill::Generous).ok());
        let ordinary = drafts.filter_map(|draft| self.at.value_in(&draft).cloned());
        let all: Vec<Value> = match (schema.and_then(|id| api.schemas.find(id, |one| one.choices.as_ref())), value) {
            (Some(choices), _) => choices.clone(),
            (None, Value::Bool(flag)) => vec![(!flag).into()],
            (None, Value::Number(_)) => [1.into(), 2.into()].into_iter().chain(ordinary).collect(),
            (None, Value::String(_)) => [self.word().into()].into_iter().chain(ordinary).collect(),
            (None, _) => ordinary.collect(),
        };
        let mut others = vec![];
        for other in all {
            if other != *value && !others.contains(&other) && others.len() < MOST_CHOICES {
                others.push(other);
            }
        }
        others
    }

    /// Whether the place only has to be there. One other value that crashes isn't enough: it may have a bug of its own.
    async fn any_will_do(&mut self, value: &Value) -> Result<bool, Untried> {
        let others = self.others(value);
        let mut plainest = None;
        for other in &others {
            let mut variant = self.case.clone();
            self.at.root.set(&mut variant, &self.at.pointer, other.clone());
            match self.prober.probe(&variant, vec![]).await? {
                Some(reply) if self.prober.is_the_crash(&reply) => plainest = plainest.or(Some(variant)),
                Some(reply) if reply.accepted() => return Ok(false),
                // A value that is refused never got as far as the bug.
                _ => {}
            }
        }
        let Some(plainest) = plainest else {
            return Ok(others.is_empty() && self.need_for(value).quality == Quality::Given);
        };
        *self.case = plainest;
        Ok(true)
    }

    async fn of_a_number(&mut self, value: &Value, working: Option<Value>) -> Result<Need, Untried> {
        let number = number_in(value).unwrap_or_default();
        let rungs = if number < 0.0 { vec![0, -1, i32::MIN.into(), -RUNGS[1]] } else { RUNGS.into() };
        for rung in rungs.into_iter().filter(|rung| (rung.abs() as f64) < number.abs()) {
            if self.will_do(rung.into()).await? {
                return Ok(self.need_for(&rung.into()));
            }
        }
        let need = self.need_for(value);
        if need.quality != Quality::Given {
            return Ok(need);
        } else if self.is_a_reference() {
            return Ok(self.with_quality(Quality::Particular));
        } else if self.collides(working.clone()).await? {
            return Ok(self.with_quality(Quality::Repeated));
        }
        if let Some(whole) = value.as_i64() {
            let mut is_alone = true;
            for neighbour in [whole + 1, whole + 2, whole - 1] {
                is_alone = is_alone && !self.also_crashes(neighbour.into()).await?;
            }
            if is_alone {
                return Ok(self.with_quality(Quality::Exactly));
            }
        }
        // The bug is likely to be a threshold between the two.
        let is_above = working.as_ref().and_then(number_in).is_none_or(|working| number > working);
        Ok(self.with_quality(if is_above { Quality::Large } else { Quality::Particular }))
    }

    async fn of_text(&mut self, value: &Value, need: Need, working: Option<Value>) -> Result<Need, Untried> {
        let text = text_of(value);
        let mut specials: Vec<char> = text.chars().filter(|one| is_special(*one)).collect();
        // Control characters first, NUL before the others.
        specials.sort_unstable_by_key(|one| (!one.is_control(), *one));
        specials.dedup();
        let has_specials = matches!(
            need.quality,
            Quality::Nul | Quality::Control | Quality::NonAscii | Quality::Punctuation | Quality::Invalid
        );
        for special in
            specials.into_iter().take(MOST_CHARACTERS).filter(|_| has_specials || need.quality == Quality::Empty)
        {
            let variant = Value::from(format!("{}{special}z", self.word()));
            if self.will_do(variant.clone()).await? {
                // Where any made-up text crashes, the character has nothing to do with it.
                if working.is_some() && self.will_do(self.word().into()).await? {
                    return Ok(self.with_quality(Quality::Invalid));
                }
                let need = self.need_for(&variant);
                let other = Value::from(format!("{}{}z", self.word(), if special == '!' { '~' } else { '!' }));
                let is_this_mark = need.quality == Quality::Punctuation && !self.also_crashes(other).await?;
                return Ok(if is_this_mark { self.with_quality(Quality::Character) } else { need });
            }
        }
        let was_stored = self.inquiry.repeats.contains(&self.at.place);
        let model = self.prober.lab.model();
        let is_repeated = match model.effects[self.prober.operation] {
            Effect::Reads | Effect::Computes => false,
            // Blank text has no fresh variant, so it may be a bug of its own beside that of duplicates.
            Effect::Creates { .. } => {
                (was_stored || need.quality != Quality::Empty) && self.collides(working.clone()).await?
            }
            _ => {
                let is_a_key = model.meaning(self.prober.operation, &self.at.place) == Meaning::Key;
                is_a_key && (was_stored || self.works_when_varied(&text).await?)
            }
        };
        if is_repeated {
            return Ok(self.with_quality(Quality::Repeated));
        } else if need.quality != Quality::Extreme && working.is_some() && self.will_do(self.word().into()).await? {
            return Ok(self.with_quality(Quality::Invalid));
        }
        let is_ordinary = need.quality == Quality::Given;
        Ok(if is_ordinary { self.with_quality(Quality::Particular) } else { need })
    }

    /// Whether text of the very same shape is accepted, so that only another thing's having it can be the trouble.
    async fn works_when_varied(&self, text: &str) -> Result<bool, Untried> {
        let other = |c: char| match c {
            'a'..='z' => char::from(b'a' + self.prober.lab.draw(26) as u8),
            '0'..='9' => char::from(b'1' + self.prober.lab.draw(9) as u8),
            _ => c,
        };
        let varied: String = text.chars().map(other).collect();
        if varied == text {
            return Ok(false);
        }
        let reply = self.prober.probe(self.case, self.pin(Pinned::Literal(varied.into()))).await?;
        Ok(reply.is_some_and(|reply| reply.accepted()))
    }

    /// Whether a value that has just been accepted here crashes when it is sent again.
    async fn collides(&self, working: Option<Value>) -> Result<bool, Untried> {
        if !self.prober.lab.model().effects[self.prober.operation].makes() {
            return Ok(false);
        }
        let accepted = match working {
            Some(value) => Some(value),
            None => {
                let first = self.prober.probe(self.case, self.pin(Pinned::Marker)).await?;
                first.filter(|first| first.accepted()).and_then(|first| self.at.value_in(&first.case).cloned())
            }
        };
        match accepted {
            Some(value) => self.prober.crashes(self.case, self.pin(Pinned::Literal(value))).await,
            None => Ok(false),
        }
    }
}
