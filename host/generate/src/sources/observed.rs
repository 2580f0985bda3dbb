use restest_plugin_api::{Location, Question, Random, Suggestion, ValueProvider};

use crate::memory::SharedMemory;
use crate::shape::Shape;

/// What this run saw the API return or accept.
pub struct Observed(pub SharedMemory);

impl ValueProvider for Observed {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let shape = Shape::of(question)?;
        let mut memory = self.0.borrow_mut();
        let operation = memory.api.position(question.operation)?;
        match question.location {
            // What was seen goes into the places inside.
            _ if shape.is_container() => (!shape.untyped && memory.has_heard()).then(Suggestion::piecewise),
            Location::Path if question.pointer.is_empty() => memory.address(operation, question, random),
            Location::Header | Location::Query
                if let Some(mut given) = memory.headers.handed_out(operation, question.name, question.chosen) =>
            {
                given.value = shape.kind().coerce(given.value);
                Some(given)
            }
            _ => memory.reference(operation, question, shape, random),
        }
    }
}
