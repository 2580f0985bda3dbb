use restest_plugin_api::{Question, Random, Suggestion, ValueProvider};

use crate::learn::Hint;
use crate::memory::SharedMemory;
use crate::shape::Shape;

/// What the API's refusals and the document's descriptions taught.
pub struct Learned(pub SharedMemory);

impl ValueProvider for Learned {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let shape = Shape::of(question).filter(|shape| !shape.is_container())?;
        let memory = &mut *self.0.borrow_mut();
        let operation = memory.api.position(question.operation)?;
        let hints = memory.lessons.hints(&memory.api, operation, question);
        // Hints may contradict each other, and some are misread. One leads, the latest likeliest; the plan's
        // `adapt` and further refusals sort out the rest.
        let leading = &hints[random.weighted((1..=hints.len()).map(|age| age as f64))?];
        let mut limits = shape.limits.clone();
        match leading {
            Hint::OneOf(values) => return random.pick(values).map(|v| Suggestion::new(shape.kind().coerce(v.clone()))),
            Hint::File(media_type) => return Some(Suggestion::new(restest_wire::file_as_text(media_type))),
            Hint::Names { noun, is_by_name } => {
                return memory.named_thing(operation, question, (noun, *is_by_name), shape, random);
            }
            _ => hints.iter().chain([leading]).for_each(|hint| hint.tighten(&mut limits)),
        }
        limits.invent(question.name, random).map(Suggestion::new)
    }
}
