//! Made-up words.

use restest_document::schema::Span;
use restest_plugin_api::Random;

/// Lower-case letters with a digit among them. Most name rules allow that, and the digit lets an echo of the word be
/// masked in an error message, even by a later request.
pub fn word(length: usize, random: &mut dyn Random) -> String {
    let mut bits = 0;
    let letter = |position: usize| {
        if position.is_multiple_of(10) {
            bits = random.next_u64();
        }
        let alphabet: &[u8] = match position {
            _ if position + 1 == length && length > 1 => b"0123456789",
            _ if position % 3 == 1 => b"aeiou",
            _ => b"bcdfghjklmnpqrstvwxz",
        };
        let drawn = alphabet[(bits % alphabet.len() as u64) as usize];
        bits /= alphabet.len() as u64;
        char::from(drawn)
    };
    (0..length).map(letter).collect()
}

/// A word between a fixed start and end, so that the whole fits the span.
pub(super) fn between(start: &str, end: &str, length: Span, random: &mut dyn Random) -> String {
    let fixed = start.len() + end.len();
    format!("{start}{}{end}", word(length.nearest(fixed + 8).saturating_sub(fixed).max(1), random))
}
