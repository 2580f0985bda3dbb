//! Tells the causes of an operation's 5xx apart by their messages' words, and joins those that differ by accident.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};
use restest_model::messages::{MOST_WORDS, echoes};
use restest_plugin_api::Interaction;

const MOST_PER_OPERATION: usize = 24;
const MOST_REQUESTS: usize = 4_096;
const MOST_TEMPLATES: usize = 64;
const MOST_VARYING: usize = 2;

type Words = Vec<String>;

/// The words of a message that stay the same, when some others are drawn anew each time.
struct Template {
    fixed: Words,
    varying: usize,
}

impl Template {
    /// What two messages to one request have in common, if that is nearly all.
    fn of(a: &[String], b: &[String]) -> Option<Self> {
        let fixed: Words = a.iter().filter(|word| b.contains(word)).cloned().collect();
        let varying = a.len().max(b.len()) - fixed.len();
        // The status is the first word.
        let is_mostly_fixed = fixed.len() > varying && (1..=MOST_VARYING).contains(&varying);
        is_mostly_fixed.then_some(Self { fixed, varying })
    }

    fn fits(&self, words: &[String]) -> bool {
        let mut rest = words.iter();
        words.len() <= self.fixed.len() + self.varying && self.fixed.iter().all(|word| rest.any(|other| other == word))
    }
}

#[derive(Default)]
pub struct Wordings {
    /// By operation: each cause, and the words that its first request had sent.
    known: HashMap<String, Vec<(Words, HashSet<String>)>>,
    by_request: HashMap<u64, Words>,
    templates: Vec<Template>,
}

fn split(cause: &str) -> Words {
    cause.split_whitespace().map(String::from).collect()
}

fn joined(words: &[String]) -> String {
    // A bare status has always been followed by a space, and ids depend on it.
    format!("{} {}", words.first().map_or("", String::as_str), words.get(1..).unwrap_or_default().join(" "))
}

impl Wordings {
    /// Notes that two causes came of the same request. Returns whether that shows which words vary.
    pub fn compare(&mut self, a: &str, b: &str) -> bool {
        self.learn(&split(a), &split(b))
    }

    fn learn(&mut self, a: &[String], b: &[String]) -> bool {
        let is_known = self.templates.iter().any(|template| template.fits(a) && template.fits(b));
        let template = Template::of(a, b).filter(|_| !is_known && a.first() == b.first());
        let had = self.templates.len();
        self.templates.extend(template.filter(|_| had < MOST_TEMPLATES));
        self.templates.len() > had
    }

    /// A cause less the words that are known to vary.
    pub fn steadied(&self, cause: &str) -> Option<String> {
        let words = split(cause);
        self.templates.iter().find(|template| template.fits(&words)).map(|template| joined(&template.fixed))
    }

    /// The cause to file a sighting under, and whether it has shown that some words vary.
    pub fn of(&mut self, cause: &str, interaction: &Interaction) -> (String, bool) {
        let (words, request) = (split(cause), &interaction.request);
        let sent = (&request.method, &request.url, &request.headers, request.body.as_ref().map(|body| &body.text));
        let sent = foldhash::quality::FixedState::default().hash_one(sent);
        let mut is_lesson = false;
        match self.by_request.get(&sent).cloned() {
            Some(earlier) => is_lesson = earlier != words && self.learn(&earlier, &words),
            None if self.by_request.len() < MOST_REQUESTS => _ = self.by_request.insert(sent, words.clone()),
            None => {}
        }
        let steadied = self.steadied(cause);
        (steadied.unwrap_or_else(|| self.nearest(words, interaction)), is_lesson)
    }

    /// A word of the message may also have been sent, and so masked; two messages that differ only by that are one.
    fn nearest(&mut self, words: Words, interaction: &Interaction) -> String {
        let key = format!("{} {}", words.first().map_or("", String::as_str), interaction.case.operation);
        let all = self.known.entry(key).or_default();
        if all.iter().any(|(known, _)| *known == words) {
            return joined(&words);
        }
        let echoed = echoes(&interaction.case);
        let is_same = |(known, known_echoed): &&(Words, HashSet<String>)| {
            let theirs: Vec<_> = known.iter().filter(|word| !echoed.contains(*word)).collect();
            let mine: Vec<_> = words.iter().filter(|word| !known_echoed.contains(*word)).collect();
            let is_cut_short = known.len().max(words.len()) > MOST_WORDS && theirs.len().min(mine.len()) > 8;
            theirs == mine || (is_cut_short && theirs.iter().zip(&mine).all(|(a, b)| a == b))
        };
        // Stored text escapes the masks. It shows as many messages that differ in one spot.
        let differs_in_one_spot = |(known, _): &&(Words, HashSet<String>)| {
            let start = known.iter().zip(&words).take_while(|(a, b)| a == b).count();
            let end = known[start..].iter().rev().zip(words[start..].iter().rev()).take_while(|(a, b)| a == b).count();
            let differing = known.len().max(words.len()) - (start + end);
            start + end > 3 && differing <= MOST_VARYING && (known.len() != words.len() || all.len() >= 2)
        };
        let last_resort = all.last().filter(|_| all.len() >= MOST_PER_OPERATION);
        if let Some((known, _)) =
            all.iter().find(is_same).or_else(|| all.iter().find(differs_in_one_spot)).or(last_resort)
        {
            return joined(known);
        }
        all.push((words.clone(), echoed));
        joined(&words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn causes_of(sightings: &[(&str, &str)]) -> Vec<String> {
        let mut causes = Wordings::default();
        let file = |(url, cause): &(&str, &str)| {
            let mut interaction = Interaction::default();
            interaction.request.url = (*url).into();
            causes.of(cause, &interaction).0
        };
        sightings.iter().map(file).collect()
    }

    #[test]
    fn two_sendings_of_one_request_show_which_words_vary() {
        let found = causes_of(&[("/a", "500 failed ref qtz"), ("/a", "500 failed ref wkl"), ("/b", "500 failed ref")]);
        assert_eq!(found, ["500 failed ref qtz", "500 failed ref", "500 failed ref"]);
    }

    #[test]
    fn different_requests_with_different_words_stay_apart() {
        let sightings = [("/a", "500 column name is null"), ("/b", "500 column title is null"), ("/c", "500 ")];
        assert_eq!(causes_of(&sightings), sightings.map(|(_, cause)| cause));
    }
}
