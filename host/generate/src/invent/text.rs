use restest_document::schema::{Span, formats};
use restest_plugin_api::Random;

use super::Limits;
use super::formats::{implied_format, sample};

const MOST_CHARACTERS: usize = 1 << 20;
const TRIES: usize = 40;

pub(super) fn invent(limits: &Limits, name: &str, random: &mut dyn Random) -> Option<String> {
    let length = limits.length;
    if length.least > length.most || length.least > MOST_CHARACTERS {
        return None;
    }
    let format = limits.format.as_deref();
    let is_meant = |text: &String| length.holds(text.chars().count()) && limits.patterns.iter().all(|p| p.allows(text));
    let has_format = |text: &String| format.and_then(|format| formats::holds(format, text)) != Some(false);
    let mut lacking_format = None;
    for attempt in 0..TRIES {
        let styled = match format {
            Some(format) if limits.patterns.is_empty() || attempt % 4 == 0 => sample(format, length, random),
            None if attempt == 0 && random.chance(0.9) => implied_format(name).and_then(|f| sample(f, length, random)),
            _ => None,
        };
        let candidate = styled.or_else(|| match limits.patterns.get(attempt % limits.patterns.len().max(1)) {
            // A server often allows less than its pattern says, and a plain word is what it most likely allows.
            Some(pattern) if attempt % 8 != 7 && (attempt > 0 || random.chance(0.4)) => {
                pattern.invent(length, attempt, random)
            }
            _ => Some(word(length.nearest(6 + random.below(6)), random)),
        });
        match candidate.filter(is_meant) {
            Some(text) if has_format(&text) => return Some(text),
            text => lacking_format = lacking_format.or(text),
        }
    }
    // Where the format can't be met beside the pattern or length, those are what a server enforces.
    lacking_format.or_else(|| Some(word(length.nearest(8), random)).filter(is_meant))
}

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
