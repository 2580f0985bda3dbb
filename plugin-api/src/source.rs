use std::any::Any;

use serde_json::Value;

use crate::{Location, Parameter};

/// A source of values. Asked about one place, it suggests a value or says nothing, at once.
pub trait ValueProvider {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion>;
}

/// One place of one request that needs a value.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Question<'a> {
    /// `METHOD /path`.
    pub operation: &'a str,
    /// Written as in a dictionary: `limit`, `body.pets[].name`.
    pub place: &'a str,
    /// The exact JSON Pointer inside that parameter or body.
    pub pointer: &'a str,
    /// The last property or parameter name.
    pub name: &'a str,
    pub location: Location,
    pub required: bool,
    pub schema: &'a dyn PlaceSchema,
    pub description: Option<&'a str>,
    /// The parameters that this request has so far. Only built-in sources are told.
    pub chosen: &'a [Parameter],
}

impl<'a> Question<'a> {
    /// A question about a whole, required parameter or body.
    pub fn new(operation: &'a str, location: Location, name: &'a str, schema: &'a dyn PlaceSchema) -> Self {
        let (place, pointer, description, chosen) = (name, "", None, &[]);
        Self { operation, place, pointer, name, location, required: true, schema, description, chosen }
    }
}

/// The schema of a place. The host keeps it compiled, and writes it out only when asked.
pub trait PlaceSchema: Any {
    /// Self-contained JSON Schema (2020-12).
    fn json(&self) -> &Value;
}

impl PlaceSchema for Value {
    fn json(&self) -> &Value {
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Suggestion {
    pub value: Value,
    /// Values for other places of the same request that belong with this one.
    pub row: Vec<(String, Value)>,
    /// The interaction in which the value was seen.
    pub interaction: Option<u64>,
    /// There is no value: the object or array is to be built by asking about each place inside it.
    pub piecewise: bool,
}

impl Suggestion {
    pub fn new(value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub fn piecewise() -> Self {
        Self { piecewise: true, ..Self::default() }
    }

    #[must_use]
    pub fn seen_in(mut self, interaction: u64) -> Self {
        self.interaction = Some(interaction);
        self
    }

    #[must_use]
    pub fn with_row(mut self, row: Vec<(String, Value)>) -> Self {
        self.row = row;
        self
    }
}

/// Randomness that belongs to the run. Draw from nothing else, and the seed repeats your choices.
pub trait Random {
    fn next_u64(&mut self) -> u64;
}

impl dyn Random + '_ {
    /// A number from 0 to `bound - 1`; 0 when `bound` is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.fraction() < probability
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// The position of one weight, drawn in proportion; `None` when none is above zero.
    pub fn weighted(&mut self, weights: impl Iterator<Item = f64> + Clone) -> Option<usize> {
        let mut left = self.fraction() * weights.clone().sum::<f64>();
        let mut last = None;
        for (position, weight) in weights.enumerate().filter(|(_, weight)| *weight > 0.0) {
            last = Some(position);
            left -= weight;
            if left < 0.0 {
                break;
            }
        }
        last
    }
}
