//! Builds a scalar that satisfies all of its limits at once.

mod formats;
mod number;
mod pattern;
mod text;

use restest_document::schema::{Bound, Decimal, Span, Types};
use restest_plugin_api::{Random, Value};

pub use pattern::Matcher;
pub use text::word;

#[derive(Clone, Default)]
pub struct Limits {
    /// One type.
    pub kind: Types,
    pub format: Option<Box<str>>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// Each `multipleOf`.
    pub steps: Vec<Decimal>,
    pub length: Span,
    pub patterns: Vec<Matcher>,
}

impl Limits {
    /// `None` when no value was found. `name` lets text look like what the place is for.
    pub fn invent(&self, name: &str, random: &mut dyn Random) -> Option<Value> {
        match self.kind {
            Types::NULL => Some(Value::Null),
            Types::BOOLEAN => Some(random.chance(0.5).into()),
            Types::INTEGER | Types::NUMBER => number::invent(self, random).map(Decimal::to_value),
            Types::STRING => text::invent(self, name, random).map(Value::String),
            _ => None,
        }
    }

    /// Text of exactly this many characters that meets the other limits.
    pub fn text_of_length(&self, length: usize, random: &mut dyn Random) -> Option<String> {
        text::invent(&Self { length: Span { least: length, most: length }, ..self.clone() }, "", random)
    }

    /// The distance between neighbouring values, where there is one.
    pub fn step(&self) -> Option<Decimal> {
        let mut steps = self.steps.iter().copied().chain((self.kind == Types::INTEGER).then_some(Decimal::ONE));
        let first = steps.next()?;
        steps.try_fold(first, Decimal::common_multiple)
    }
}
