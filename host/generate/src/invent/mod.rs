//! Builds a scalar that satisfies all of its limits at once.

mod formats;
mod limits;
mod number;
mod pattern;
mod text;
mod words;

use restest_document::schema::{Decimal, Span, Types};
use restest_plugin_api::{Random, Value};

pub use limits::Limits;
pub use pattern::Matcher;
pub use words::word;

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
}
