//! The places of an accepted case that can be changed: those it has, and the optional ones beside them.

use std::rc::Rc;

use restest_document::MediaKind;
use restest_document::schema::Types;
use restest_plugin_api::{Action, Case, Edit, Intent, Location, Value};
use restest_text::child;

use crate::build::Builder;
use crate::shape::{Field, Shape};

const MOST_DEPTH: usize = 8;
const MOST_SITES: usize = 150;

pub struct Survey {
    pub builder: Rc<Builder>,
}

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub place: &'a str,
    pub pointer: &'a str,
    pub location: Location,
    pub required: bool,
    /// Only text can be sent here.
    pub textual: bool,
    /// `None` for an optional place that the case leaves out.
    pub value: Option<&'a Value>,
    pub shape: &'a Shape,
}

impl Site<'_> {
    pub fn is_whole_body(&self) -> bool {
        self.location == Location::Body && self.pointer.is_empty()
    }

    pub fn edit(&self, action: Action, intent: Intent, description: impl Into<String>) -> Edit {
        let mut edit = Edit::new(self.place, action, intent, description);
        edit.pointer = Some(self.pointer.into());
        edit
    }

    /// A change that the API should refuse.
    pub fn violation(&self, value: impl Into<Value>, description: impl Into<String>) -> Edit {
        self.edit(Action::Set(value.into()), Intent::RefusalExpected, description)
    }

    /// A violation that is only another spelling, if `harmless`.
    pub fn spelling(&self, value: impl Into<Value>, description: &str, harmless: bool) -> Edit {
        let mut edit = self.violation(value, description);
        edit.harmless = harmless;
        edit
    }
}

impl Survey {
    pub fn visit(&self, case: &Case, visit: &mut dyn FnMut(&Site<'_>)) {
        let (api, shapes) = (&self.builder.api, &self.builder.shapes);
        let Some(index) = api.position(&case.operation) else { return };
        let operation = &api.operations[index];
        let mut walk = Walk { survey: self, visit, sites_left: MOST_SITES, location: Location::Body, textual: false };
        for (position, p) in operation.parameters.iter().enumerate() {
            (walk.location, walk.textual) = (p.location, p.media_type.is_none());
            walk.place(
                &shapes.parameter(index, position),
                &p.place,
                "",
                p.required,
                case.parameter(p.location, &p.name),
                0,
            );
        }
        let Some((declared, body)) = operation.body.as_ref().zip(case.body.as_ref()) else { return };
        let position = declared.media.iter().position(|media| media.media_type == body.media_type);
        if let Some(field) = position.and_then(|position| shapes.body(index, position)) {
            (walk.location, walk.textual, walk.sites_left) =
                (Location::Body, MediaKind::of(&body.media_type) != MediaKind::Json, MOST_SITES);
            walk.place(&field, "body", "", declared.required, Some(&body.value), 0);
        }
    }
}

struct Walk<'a> {
    survey: &'a Survey,
    visit: &'a mut dyn FnMut(&Site<'_>),
    sites_left: usize,
    location: Location,
    textual: bool,
}

impl Walk<'_> {
    fn place(
        &mut self,
        field: &Field,
        place: &str,
        pointer: &str,
        required: bool,
        value: Option<&Value>,
        depth: usize,
    ) {
        let fitting = value.filter(|value| !value.is_null()).and_then(|value| field.shape_of(value));
        let Some(shape) = fitting.or_else(|| field.shapes.iter().find(|shape| shape.kind() != Types::NULL)) else {
            return;
        };
        if self.sites_left == 0 || depth > MOST_DEPTH {
            return;
        }
        self.sites_left -= 1;
        (self.visit)(&Site { place, pointer, location: self.location, required, textual: self.textual, value, shape });
        let shapes = &self.survey.builder.shapes;
        match value {
            Some(Value::Object(members)) => {
                for member in &shape.members {
                    let (place, pointer) = (format!("{place}.{}", member.name), child(pointer, &member.name));
                    self.place(
                        &shapes.member(member),
                        &place,
                        &pointer,
                        member.required,
                        members.get(&member.name),
                        depth + 1,
                    );
                }
            }
            Some(Value::Array(items)) if !items.is_empty() => {
                self.place(
                    &shapes.element(shape, 0),
                    &format!("{place}[]"),
                    &child(pointer, "0"),
                    true,
                    items.first(),
                    depth + 1,
                );
            }
            _ => {}
        }
    }
}
