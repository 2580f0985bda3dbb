//! Believable people, addresses, phone numbers and the like, chosen by a place's name and format.

mod lists;
mod topics;

use restest_sdk::{Initialize, Plugin, Question, Random, Suggestion, ValueProvider};

use crate::topics::Topic;

const TRIES: usize = 8;

#[derive(Default)]
struct Names {
    /// The last place asked about, and what was made of it: values are asked for in batches.
    last: Option<(String, String, Option<Wanted>)>,
}

#[derive(Clone, Copy)]
struct Wanted {
    topic: Topic,
    shortest: usize,
    longest: usize,
}

fn wanted(question: &Question<'_>) -> Option<Wanted> {
    let schema = question.schema.json();
    if schema.get("type").is_some_and(|kind| kind != "string") || schema.get("enum").is_some() {
        return None;
    }
    let length = |keyword: &str| schema[keyword].as_u64().map(|length| length.min(10_000) as usize);
    let topic = Topic::of(question, schema["format"].as_str())?;
    Some(Wanted {
        topic,
        shortest: length("minLength").unwrap_or(0),
        longest: length("maxLength").unwrap_or(usize::MAX),
    })
}

impl ValueProvider for Names {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let is_same =
            |(operation, place, _): &(String, String, _)| operation == question.operation && place == question.place;
        let last = self
            .last
            .take()
            .filter(is_same)
            .unwrap_or_else(|| (question.operation.into(), question.place.into(), wanted(question)));
        let Wanted { topic, shortest, longest } = self.last.insert(last).2?;
        // restest drops a value that breaks a pattern, so only the length is fitted here.
        let mut candidates = (0..TRIES).map(|attempt| topic.value(attempt >= TRIES / 2, random));
        candidates.find(|text| (shortest..=longest).contains(&text.chars().count())).map(Suggestion::new)
    }
}

impl Plugin for Names {
    const NAME: &str = "names";
    const VERSION: Option<&str> = Some(env!("CARGO_PKG_VERSION"));

    fn start(_: &Initialize) -> Result<Self, String> {
        Ok(Self::default())
    }

    fn source(&mut self) -> Option<&mut dyn ValueProvider> {
        Some(self)
    }
}

restest_sdk::export!(Names);
