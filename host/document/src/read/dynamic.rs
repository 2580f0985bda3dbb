//! `$dynamicRef`. A generic schema is read once for each way of filling it in, so the graph holds only plain references.

use super::Reader;
use crate::node::Node;

/// Past this many, further dynamic anchors are read as plain ones.
const MOST_SCOPES: usize = 2_000;

impl<'a> Reader<'a> {
    /// The position of the scope that holds inside a schema.
    pub(super) fn scope_within(&mut self, node: &Node<'a>) -> usize {
        if !self.files.has_dynamic_anchors || self.scopes.len() >= MOST_SCOPES {
            return self.scope;
        }
        let resource = self.files.resource_of(node);
        // Schemas with no `$id` all share the document's resource, so there each one brings only its own anchors.
        let is_shared = node.file == 0 && resource.pointer.is_empty();
        let is_own = |pointer: &str| {
            let beneath = pointer.strip_prefix(&node.pointer);
            beneath.is_some_and(|rest| rest.is_empty() || rest.starts_with("/$defs/"))
        };
        let mut scope = self.scopes[self.scope].clone();
        for (name, pointer) in &resource.dynamic_anchors {
            if (!is_shared || is_own(pointer)) && scope.iter().all(|(known, ..)| known != name) {
                scope.push((name.clone(), node.file, pointer.clone()));
            }
        }
        self.scopes.insert_full(scope).0
    }

    pub(super) fn dynamic_target(&self, node: &Node<'a>, reference: &str) -> Result<Node<'a>, String> {
        let plain = self.files.resolve(node, reference)?;
        let name =
            reference.split_once('#').map(|(_, name)| name).filter(|name| plain.text("$dynamicAnchor") == Some(name));
        let bound = self.scopes[self.scope].iter().find(|(known, ..)| Some(known.as_str()) == name);
        Ok(bound.and_then(|(_, file, pointer)| self.files.at(*file, pointer)).unwrap_or(plain))
    }
}
