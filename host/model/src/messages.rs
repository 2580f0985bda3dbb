//! From an error reply to its cause: the words that stay the same whatever was sent.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use restest_plugin_api::{Case, Interaction, Value};
use restest_text::shortened;

use crate::telling::{is_vague, telling};

pub const MOST_WORDS: usize = 14;
const MOST_READ: usize = 200_000;
/// Members of an error body that say when and where, not what.
const BOOKKEEPING: [&str; 12] =
    ["time", "date", "path", "instance", "url", "uri", "id", "input", "request", "trace", "stack", "method"];
const CALENDAR: &str = "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec gmt utc";

/// What a reply says went wrong, as one line of text.
pub fn message_of(interaction: &Interaction) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?is)<!--.*?-->|<(style|script)\b.*?</(style|script)>|<[^>]*>").expect("a fixed pattern")
    });
    let Some(response) = &interaction.response else { return interaction.failure.clone().unwrap_or_default() };
    let mut parts: Vec<&str> = vec![];
    let text = response.body.lossy_text();
    let text = match response.json() {
        Some(json) => {
            texts(json, &mut parts);
            parts.join(": ")
        }
        None if text.trim_start().starts_with('<') => MARKUP.replace_all(&shortened(&text, MOST_READ), " ").into(),
        None => text.into(),
    };
    // Python names the error on the last line of a trace; others do on the first.
    let mut lines = text.lines().filter(|line| !line.starts_with([' ', '\t']) && !line.trim().is_empty());
    let text =
        if text.contains("Traceback (most recent call last)") { lines.next_back().unwrap_or_default() } else { &text };
    let text = shortened(&text.split_whitespace().collect::<Vec<_>>().join(" "), MOST_READ);
    if response.status >= 500 && !text.is_empty() { telling(&text) } else { text }
}

/// Whether a reply is a 5xx that doesn't say what went wrong, so that only its trigger tells it from another.
pub fn is_bare_crash(interaction: &Interaction) -> bool {
    matches!(interaction.status(), Some(500 | 502..=599)) && is_vague(&message_of(interaction))
}

fn texts<'a>(value: &'a Value, parts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if !text.is_empty() && parts.len() < 8 && !parts.contains(&text.as_str()) => {
            parts.push(text)
        }
        Value::Array(items) => items.iter().take(2).for_each(|item| texts(item, parts)),
        Value::Object(members) => {
            let is_bookkeeping =
                |name: String| BOOKKEEPING.iter().any(|word| name.starts_with(word) || name.ends_with(word));
            members
                .iter()
                .filter(|(name, _)| !is_bookkeeping(name.to_lowercase()))
                .for_each(|(_, member)| texts(member, parts));
        }
        _ => {}
    }
}

fn letter_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty())
}

/// The words of every value that a case sent, and any names that it made up.
pub fn echoes(case: &Case) -> HashSet<String> {
    fn gather(value: &Value, words: &mut HashSet<String>) {
        match value {
            Value::String(text) => words.extend(letter_runs(text).take(200).map(str::to_ascii_lowercase)),
            Value::Array(items) => items.iter().take(20).for_each(|item| gather(item, words)),
            Value::Object(members) => members.values().for_each(|member| gather(member, words)),
            Value::Bool(flag) => _ = words.insert(flag.to_string()),
            _ => {}
        }
    }
    let mut words = HashSet::default();
    case.parameters
        .iter()
        .map(|p| &p.value)
        .chain(case.body.as_ref().map(|body| &body.value))
        .for_each(|value| gather(value, &mut words));
    words
}

/// A message's first words, less quotations, numbers, ids, times and the `echoed` words. A quoted name in code stays.
pub fn stable_words(message: &str, echoed: &HashSet<String>) -> Vec<String> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'\B|`[^`]*`|\[[^\]]*\]|\{[^}]*\}"#).expect("a fixed pattern")
    });
    let unquoted = QUOTED.replace_all(message, |found: &regex::Captures<'_>| {
        let inside = &found[0][1..found[0].len() - 1];
        let is_name = inside.len() <= 40 && inside.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        if is_name && !found[0].starts_with(['[', '{']) { format!(" {inside} ") } else { " ".into() }
    });
    let tokens = unquoted.split(|c: char| c.is_whitespace() || ":,;=()".contains(c));
    let is_plain =
        |token: &&str| token.len() <= 60 && token.chars().all(|c| c.is_ascii_alphabetic() || "_.-'!?".contains(c));
    let words = tokens.filter(is_plain).flat_map(letter_runs).map(str::to_ascii_lowercase);
    let is_hex = |word: &str| word.len() >= 6 && word.chars().all(|c| c.is_ascii_hexdigit());
    let is_stable = |word: &String| {
        word.len() > 1 && !echoed.contains(word) && !is_hex(word) && !CALENDAR.split(' ').any(|name| name == word)
    };
    words.filter(is_stable).take(MOST_WORDS).collect()
}

/// A message's words, to compare with those of a reply to quite another request. A word such as "entity" stays, though
/// the request had it inside `entity_7`.
pub fn common_words(message: &str, case: &Case) -> Vec<String> {
    fn gather<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => items.iter().take(20).for_each(|item| gather(item, texts)),
            Value::Object(members) => members.values().for_each(|member| gather(member, texts)),
            _ => {}
        }
    }
    let mut sent = vec![];
    for value in case.parameters.iter().map(|p| &p.value).chain(case.body.as_ref().map(|body| &body.value)) {
        gather(value, &mut sent);
    }
    let (names, phrases): (Vec<&str>, _) = sent.into_iter().partition(|text| text.chars().all(char::is_alphanumeric));
    let phrases = phrases.into_iter().filter(|phrase| letter_runs(phrase).next().is_some() && phrase.len() > 3);
    let message = phrases.fold(message.to_owned(), |message, phrase| message.replace(phrase, " "));
    let echoed = names.into_iter().flat_map(letter_runs).map(str::to_ascii_lowercase).collect();
    // A short word is often in a request by chance, so it would be there in one message and not in the next.
    stable_words(&message, &echoed).into_iter().filter(|word| word.len() > 2).collect()
}

/// The cause that a message has when nothing more is known.
pub fn masked(message: &str, case: &Case) -> String {
    stable_words(message, &echoes(case)).join(" ")
}
