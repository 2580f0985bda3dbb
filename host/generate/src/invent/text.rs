use restest_document::schema::formats;
use restest_plugin_api::Random;

use super::Limits;
use super::formats::{implied_format, sample};
use super::words::word;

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
