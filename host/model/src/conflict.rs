//! Replies that say that something like the request is there already.

use std::sync::LazyLock;

use regex::Regex;
use restest_plugin_api::Interaction;

pub fn mentions_a_duplicate(interaction: &Interaction) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)already|duplicate|unique|\btaken|in use").expect("a fixed pattern"));
    let text = interaction.response.as_ref().and_then(|response| response.body.text.as_deref());
    text.is_some_and(|text| WORDS.is_match(text))
}

/// Whether a request was refused for that reason.
pub fn is_conflict(interaction: &Interaction) -> bool {
    match interaction.status() {
        Some(409) => true,
        Some(400 | 403 | 412 | 422) => mentions_a_duplicate(interaction),
        _ => false,
    }
}
