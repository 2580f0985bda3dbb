//! Inheritance: the children that a discriminator can name, and closed parts that are meant as one object.

use super::{Children, Reader};
use crate::node::Node;
use crate::schema::{Discriminator, SchemaId, Types};

const MOST_CHILDREN: usize = 500;

impl<'a> Reader<'a> {
    fn children(&self) -> Children<'a> {
        let mut children = Children::default();
        let sections = ["#/components/schemas", "#/definitions"];
        let sections = sections.into_iter().filter_map(|section| self.files.resolve(&self.root, section).ok());
        for section in sections.filter_map(|section| self.files.follow(section).ok()) {
            for (_, named) in section.entries() {
                let is_alias = named.value.as_object().is_some_and(|keywords| keywords.len() == 1);
                let child = self.files.follow(named.clone()).ok().filter(|_| is_alias).unwrap_or(named);
                for part in child.elements("allOf").into_iter().chain([child.clone()]) {
                    if let Some(Ok(parent)) = part.text("$ref").map(|_| self.files.follow(part.clone())) {
                        children.entry(std::ptr::from_ref(parent.value)).or_default().push(child.clone());
                    }
                }
            }
        }
        children
    }

    fn descendants(&mut self, parent: &Node<'a>) -> Vec<Node<'a>> {
        let children = self.children.take().unwrap_or_else(|| self.children());
        let (mut found, mut next) = (vec![parent.clone()], 0);
        while let Some(one) = found.get(next).filter(|_| found.len() < MOST_CHILDREN) {
            for child in children.get(&std::ptr::from_ref(one.value)).into_iter().flatten() {
                if found.iter().all(|known| !std::ptr::eq(known.value, child.value)) {
                    found.push(child.clone());
                }
            }
            next += 1;
        }
        self.children = Some(children);
        found.split_off(1)
    }

    /// Its mapping is made whole: a branch or a child that it leaves out goes by its own name.
    pub(super) fn discriminator(&mut self, holder: &Node<'a>) -> Option<Discriminator> {
        let node = holder.get("discriminator")?;
        let property = node.value.as_str().or(node.text("propertyName"))?.into();
        let mut mapping: Vec<(String, SchemaId)> = vec![];
        for (tag, target) in node.members("mapping") {
            let Some(target) = target.value.as_str() else { continue };
            let by_name = self.files.resolve(&self.root, &format!("#/components/schemas/{target}"));
            if let Ok(target) = by_name.or_else(|_| self.files.resolve(&node, target)) {
                mapping.push((tag.into(), self.schema(target)));
            }
        }
        let branches = holder.elements("oneOf").into_iter().chain(holder.elements("anyOf"));
        let branches = branches.filter_map(|branch| self.files.resolve(&branch, branch.text("$ref")?).ok());
        let mut members: Vec<Node<'a>> = branches.collect();
        members.extend(self.descendants(holder));
        for member in members {
            let stated = member.text("x-discriminator-value").or(member.text("x-ms-discriminator-value"));
            let tag = stated.map(String::from).or_else(|| restest_text::steps(&member.pointer).last());
            let id = self.schema(member);
            let is_new = |tag: &String| mapping.iter().all(|(known, to)| known != tag && *to != id);
            if let Some(tag) = tag.filter(is_new) {
                mapping.push((tag, id));
            }
        }
        Some(Discriminator { property, mapping })
    }

    /// Generators close each class with `additionalProperties: false`, so that by the letter a child's members are
    /// forbidden by its parent, and the parent's by the child.
    pub(super) fn mend_closed_parts(&mut self, id: SchemaId, node: &Node<'a>) {
        let parts: Vec<_> = self.schemas.parts(id, false).into_iter().map(|part| &self.schemas[part]).collect();
        let closed =
            parts.iter().filter(|part| part.additional.is_some_and(|rest| self.schemas[rest].types == Types::NONE));
        let declared = || parts.iter().flat_map(|part| &part.properties).map(|(name, _)| name);
        let forbids_a_member = closed.into_iter().any(|part| declared().any(|name| part.property(name).is_none()));
        if forbids_a_member {
            self.schemas.get_mut(id).rare_mut().is_closed_as_one = true;
            if node.get("allOf").is_some() {
                self.note(
                    node,
                    "a part of `allOf` forbids another's members; the parts are taken as one closed object",
                );
            }
        }
    }
}
