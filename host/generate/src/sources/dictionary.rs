use std::rc::Rc;

use restest_plugin_api::{Question, Random, Suggestion, ValueProvider};

use crate::shape::Shape;
use restest_plan::Dictionary;

/// One of the user's dictionaries.
pub struct Listed(pub Rc<Dictionary>);

impl ValueProvider for Listed {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        if let Some(values) = self.0.values(question.operation, question.place) {
            return random.pick(values).cloned().map(Suggestion::new);
        }
        let has_pieces =
            Shape::of(question)?.is_container() && self.0.within(question.operation, question.place).next().is_some();
        has_pieces.then(Suggestion::piecewise)
    }
}
