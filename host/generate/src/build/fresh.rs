//! Values drawn from so many that nothing can have had them before.

use foldhash::HashSet;
use restest_document::schema::{Span, Types};
use restest_plugin_api::{Random, Value};
use restest_wire::place::Place;

use super::Builder;
use crate::invent::Limits;
use crate::rng::{Lane, Stream};

const LEAST_BITS: f64 = 28.0;
const DRAWS: usize = 8;
/// Numbers from here to twice as much still fit in 32 bits, and few tables get that far.
const SPARE_NUMBERS: usize = 1_050_000_000;

/// A low guess at the randomness in a place's values, from the characters that vary between some of them.
fn bits(draws: &[String]) -> f64 {
    if draws.iter().collect::<HashSet<_>>().len() < DRAWS {
        return 0.0;
    }
    let shortest = draws.iter().map(String::len).min().unwrap_or(0);
    let at = |position: usize| {
        let seen: HashSet<u8> = draws.iter().map(|draw| draw.as_bytes()[position].to_ascii_lowercase()).collect();
        match seen.len() {
            ..3 => 0.0,
            _ if seen.iter().all(u8::is_ascii_digit) => 3.3,
            _ => 4.0,
        }
    };
    (0..shortest).map(at).sum()
}

/// The limits, with a greater least length where that gives enough randomness.
fn widened(limits: &Limits, name: &str) -> Option<Limits> {
    let mut random = Stream::new(0, Lane::Probe, 0);
    let with_least = |least| {
        let length = Span { least: limits.length.nearest(least), most: limits.length.most };
        Limits { length, ..limits.clone() }
    };
    [12, 24, 32, 0].into_iter().map(with_least).find(|longer| {
        let draw = |_| longer.invent(name, &mut random).and_then(|value| value.as_str().map(String::from));
        bits(&(0..DRAWS).filter_map(draw).collect::<Vec<_>>()) >= LEAST_BITS
    })
}

impl Builder {
    /// `None` where the schema allows too few values. Only with `numbers` may the value be one.
    pub fn fresh_value(&self, operation: usize, place: &str, numbers: bool, random: &mut dyn Random) -> Option<Value> {
        let parsed = Place::parse(&self.api, &self.api.operations[operation], place).ok()?;
        let field = self.shapes.field(Vec::from_iter(parsed.schema()).as_slice());
        let name = place.rsplit('.').next().unwrap_or_default().trim_end_matches("[]");
        let is_fixed = |format: &str| ["date", "time", "binary", "byte"].iter().any(|word| format.contains(word));
        let mut open = field.shapes.iter().filter(|shape| shape.choices.is_none());
        let text = open
            .clone()
            .find(|shape| shape.kind() == Types::STRING && !shape.limits.format.as_deref().is_some_and(is_fixed));
        for _ in 0..DRAWS {
            let (shape, value) = match text {
                Some(shape) => {
                    let mut known = self.fresh_limits.borrow_mut();
                    let limits = known.entry((operation, place.into())).or_insert_with(|| widened(&shape.limits, name));
                    (shape, limits.as_ref()?.invent(name, random)?)
                }
                None => {
                    let is_number = |kind| numbers && matches!(kind, Types::INTEGER | Types::NUMBER);
                    (open.find(|shape| is_number(shape.kind()))?, (SPARE_NUMBERS + random.below(SPARE_NUMBERS)).into())
                }
            };
            let fits = shape.accepts(&value) && restest_wire::sendable(parsed.root.location, &value);
            if fits && self.ownership.borrow_mut().vouch_for(&value) {
                return Some(value);
            }
        }
        None
    }
}
