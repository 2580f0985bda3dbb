use restest_plugin_api::{Question, Random, Suggestion, ValueProvider};

use crate::shape::Shape;

/// The source `random`.
pub struct Invented;

impl ValueProvider for Invented {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let shape = Shape::of(question)?;
        match &shape.choices {
            Some(choices) => random.pick(choices).cloned().map(Suggestion::new),
            None if shape.is_container() => Some(Suggestion::piecewise()),
            None => shape.limits.invent(question.name, random).map(Suggestion::new),
        }
    }
}
