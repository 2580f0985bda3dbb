//! The questions that building an operation's requests will ask, without building any.

use restest_document::schema::Types;
use restest_plugin_api::{Location, Question};
use restest_text::child;

use crate::shape::{Field, Shapes};

const MOST_DEPTH: usize = 4;
const MOST_QUESTIONS: usize = 100;

struct Walk<'a> {
    shapes: &'a Shapes,
    /// Whether to ask about the places that every request has, or about the others.
    wanted: bool,
    left: usize,
    ask: &'a mut dyn FnMut(&Question<'_>),
}

pub fn foresee(shapes: &Shapes, position: usize, required: bool, ask: &mut dyn FnMut(&Question<'_>)) {
    let operation = &shapes.api.operations[position];
    let mut walk = Walk { shapes, wanted: required, left: MOST_QUESTIONS, ask };
    let blank = restest_plugin_api::Value::Null;
    for (index, parameter) in operation.parameters.iter().enumerate() {
        let mut question = Question::new(&operation.name, parameter.location, &parameter.name, &blank);
        (question.place, question.required) = (&parameter.place, parameter.required);
        question.description = parameter.description.as_deref();
        walk.place(&shapes.parameter(position, index), question, parameter.required, 0);
    }
    if let Some((field, body)) = shapes.body(position, 0).zip(operation.body.as_ref()) {
        let mut question = Question::new(&operation.name, Location::Body, "body", &blank);
        question.required = body.required;
        walk.place(&field, question, true, 0);
    }
}

impl Walk<'_> {
    fn place(&mut self, field: &Field, outline: Question<'_>, always_there: bool, depth: usize) {
        let Some(shape) = field.shapes.iter().find(|shape| shape.kind() != Types::NULL) else { return };
        if self.left == 0 || depth > MOST_DEPTH || shape.choices.is_some() || (self.wanted && !always_there) {
            return;
        }
        let mut question = outline;
        (question.schema, question.description) = (shape, outline.description.or(shape.description.as_deref()));
        if always_there == self.wanted {
            self.left -= 1;
            (self.ask)(&question);
        }
        for member in &shape.members {
            let (place, pointer) = (format!("{}.{}", outline.place, member.name), child(outline.pointer, &member.name));
            let mut inner = outline;
            (inner.place, inner.pointer, inner.name, inner.required, inner.description) =
                (&place, &pointer, &member.name, member.required, None);
            self.place(&self.shapes.member(member), inner, always_there && member.required, depth + 1);
        }
        if shape.kind() == Types::ARRAY {
            let (place, pointer) = (format!("{}[]", outline.place), child(outline.pointer, "0"));
            let mut inner = outline;
            (inner.place, inner.pointer, inner.required) = (&place, &pointer, shape.item_count.least > 0);
            self.place(&self.shapes.element(shape, 0), inner, always_there, depth + 1);
        }
    }
}
