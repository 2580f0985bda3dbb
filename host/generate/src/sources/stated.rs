//! What the document states. They are three sources so that a value's origin says which statement it came from.

use restest_plugin_api::{Question, Random, Suggestion, ValueProvider};

use crate::shape::Shape;

pub struct Enumerated;
pub struct Example;
pub struct DefaultValue;

impl ValueProvider for Enumerated {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let choices = Shape::of(question)?.choices.as_ref()?;
        let start = random.below(choices.len());
        let mut in_turn = choices[start..].iter().chain(&choices[..start]);
        in_turn.find(|choice| restest_wire::sendable(question.location, choice)).cloned().map(Suggestion::new)
    }
}

impl ValueProvider for Example {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        random.pick(&Shape::of(question)?.examples).cloned().map(Suggestion::new)
    }
}

impl ValueProvider for DefaultValue {
    fn suggest(&mut self, question: &Question<'_>, _: &mut dyn Random) -> Option<Suggestion> {
        Shape::of(question)?.default.clone().map(Suggestion::new)
    }
}
