//! Password hashes and private keys in replies, and the run's own made-up secrets, which are none of the API's.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;
use restest_plugin_api::Interaction;
use restest_text::secrets::{HASH_START, KEY_START, each_password};

const MOST_KEPT: usize = 50_000;
const MOST_IN_A_TEXT: usize = 200;

static HASH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?-u)(?:{HASH_START})((?:[\w.+/=$,:-]|\\/){{30,}})")).expect("a fixed pattern")
});
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{KEY_START}([^-]{{60,}})-----END")).expect("a fixed pattern"));

/// The secret parts of each hash and key in a text. A key's lines are apart, since they may be joined in many ways.
pub fn secret_parts(text: &str) -> Vec<&str> {
    let part = |found: regex::Captures<'_>| found.get(1).map(|part| part.range());
    let mut parts: Vec<&str> = HASH.captures_iter(text).filter_map(part).map(|range| &text[range]).collect();
    for key in KEY.captures_iter(text).filter_map(part) {
        let lines = text[key].split_whitespace().flat_map(|line| line.split(r"\n")).flat_map(|line| line.split(r"\r"));
        parts.extend(lines.filter(|line| line.len() >= 16));
    }
    parts.truncate(MOST_IN_A_TEXT);
    parts
}

/// Whether text that follows a secret's name is the start of a hash or a key, whose secret part is hidden by itself.
pub fn is_a_start(text: &str) -> bool {
    text == "-----BEGIN" || HASH.is_match(text)
}

/// What requests have held that a reply would otherwise be taken to give away.
#[derive(Default)]
pub struct Sent(Mutex<HashSet<String>>);

impl Sent {
    pub fn note(&self, interaction: &Interaction) {
        let Some(body) = interaction.case.body.as_ref() else { return };
        let text = interaction.request.body.as_ref().and_then(|body| body.text.as_deref());
        let mut texts = text.map(secret_parts).unwrap_or_default();
        each_password(&body.value, &mut |password| texts.extend((password.len() < 200).then_some(password)));
        if !texts.is_empty() {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if all.len() > MOST_KEPT {
                all.clear();
            }
            all.extend(texts.into_iter().map(String::from));
        }
    }

    pub fn has(&self, text: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(text)
    }
}
