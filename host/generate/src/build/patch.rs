//! JSON Patch (RFC 6902). Its schema says only that paths are text, so they come from the thing's own members.

use restest_document::schema::Types;
use restest_document::{MediaKind, Operation, essence};
use restest_plugin_api::{Origin, Value, json};
use restest_text::child;

use super::Draft;
use crate::parts::Extent;
use crate::shape::{Field, Shape};

const PATCH: &str = "application/json-patch+json";

impl Draft<'_> {
    /// A patch that sets one member, if the body is a patch and another operation describes the thing.
    pub(super) fn json_patch(&mut self, media_type: &str, field: &Field) -> Option<Value> {
        let shapes = &self.builder.shapes;
        let list = field
            .shapes
            .iter()
            .find(|shape| shape.kind() == Types::ARRAY)
            .filter(|_| self.operation.method == "PATCH")?;
        let is_a_step =
            |step: &Shape| ["op", "path"].iter().all(|name| step.members.iter().any(|one| one.name == *name));
        let is_patch = essence(media_type) == PATCH || shapes.element(list, 0).shapes.iter().any(is_a_step);
        // Some are left to the plain sources, which know the document's examples and the user's lists.
        if !is_patch
            || self.order.recipe.awkward.is_some()
            || (self.order.extent == Extent::Usual && self.random.chance(0.2))
        {
            return None;
        }
        let thing = shapes.field(&[self.schema_of_the_thing()?]);
        let members = &thing.shapes.iter().find(|shape| !shape.members.is_empty())?.members;
        let member = self.random.pick(members)?;
        let mark = self.origins.len();
        self.place.push_str("[].value");
        let value = self.fill(&shapes.member(member), &member.name, false, 2);
        self.place.truncate("body".len());
        let op = if self.random.chance(0.7) { "replace" } else { "add" };
        let patch = json!([{"op": op, "path": child("", &member.name), "value": value?}]);
        if !list.accepts(&patch) {
            self.origins.truncate(mark);
            return None;
        }
        self.origins.push(("body[].path".into(), Origin::new("learned", None), false));
        Some(patch)
    }

    /// From the PUT of the same path, the POST of its collection, or else its GET's reply.
    fn schema_of_the_thing(&self) -> Option<restest_document::schema::SchemaId> {
        let own = &self.operation.template;
        let related = |method: &'static str, fewer: usize| {
            self.builder.api.operations.iter().find(move |other| {
                other.method == method
                    && own.starts_with(&other.template)
                    && other.template.trimmed().len() + fewer == own.trimmed().len()
            })
        };
        let body = |other: &Operation| {
            let mut media = other.body.iter().flat_map(|body| &body.media);
            media.find(|one| MediaKind::of(&one.media_type) == MediaKind::Json).map(|one| one.schema)
        };
        let written = related("PUT", 0).and_then(body).or_else(|| related("POST", 1).and_then(body));
        written.or_else(|| related("GET", 0)?.reply(200)?.json_schema())
    }
}
