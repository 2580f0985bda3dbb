//! All that a schema asks of one scalar.

use restest_document::schema::{Bound, Decimal, Span, Types};

use super::pattern::Matcher;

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
    /// The distance between neighbouring values, where there is one.
    pub fn step(&self) -> Option<Decimal> {
        let mut steps = self.steps.iter().copied().chain((self.kind == Types::INTEGER).then_some(Decimal::ONE));
        let first = steps.next()?;
        steps.try_fold(first, Decimal::common_multiple)
    }
}
