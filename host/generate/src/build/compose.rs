//! Builds an object or a list by filling each place inside it.

use restest_document::schema::{Types, same};
use restest_plugin_api::{Location, Origin, Value};
use restest_text::push_step;
use serde_json::Map;

use super::Draft;
use crate::invent::{Matcher, word};
use crate::parts::{Extent, Wish, choose};
use crate::shape::{Field, Member, Shape};

const MOST_ELEMENTS: usize = 5_000;
const TRIES_FOR_UNIQUE: usize = 30;

impl Draft<'_> {
    pub(super) fn compose(&mut self, shape: &Shape, name: &str, depth: usize) -> Option<Value> {
        if shape.kind() == Types::ARRAY { self.list(shape, name, depth) } else { self.object(shape, depth) }
    }

    /// How much an optional place is wanted, going by the user's lists, the API's refusals and its acceptances.
    pub(super) fn wish(&self, place: &str, weight: f64) -> Wish {
        let (recipe, operation) = (self.order.recipe, self.order.operation);
        let is_listed = recipe.lists.iter().any(|list| list.within(&self.operation.name, place).next().is_some());
        let memory = self.builder.memory.borrow();
        let tried = if recipe.adapt { memory.experience.wish(operation, place) } else { None };
        let taught = if recipe.learns {
            memory.lessons.wish(operation, place, memory.experience.is_spare(operation, place))
        } else {
            None
        };
        match (tried, taught) {
            (Some(Wish::Chance(chance)), _) | (_, Some(Wish::Chance(chance))) => Wish::Chance(chance),
            (Some(Wish::Weight(factor)), _) | (_, Some(Wish::Weight(factor))) => {
                Wish::Weight(factor * if is_listed { 4.0 } else { weight })
            }
            (None, None) => Wish::Weight(if is_listed { 4.0 } else { weight }),
        }
    }

    /// Of two optional parts that the API said exclude each other, keeps one.
    pub(super) fn part_rivals(&mut self, chosen: &mut [bool], place_of: impl Fn(usize) -> Option<String>) {
        let memory = self.builder.memory.borrow();
        for rivals in memory.lessons.rivals(self.order.operation).iter().filter(|_| self.order.recipe.learns) {
            let is_rival = |position: &usize| {
                chosen[*position] && place_of(*position).is_some_and(|place| rivals.contains(&place))
            };
            let mut present: Vec<usize> = (0..chosen.len()).filter(is_rival).collect();
            self.random.shuffle(&mut present);
            present.into_iter().skip(1).for_each(|position| chosen[position] = false);
        }
    }

    fn inside(
        &mut self,
        step: Option<&str>,
        position: usize,
        fill: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let lengths = (self.place.len(), self.pointer.len());
        match step {
            Some(name) => {
                self.place.extend([".", name]);
                push_step(&mut self.pointer, name);
            }
            None => {
                self.place.push_str("[]");
                push_step(&mut self.pointer, &position.to_string());
            }
        }
        let value = fill(self);
        self.place.truncate(lengths.0);
        self.pointer.truncate(lengths.1);
        value
    }

    fn list(&mut self, shape: &Shape, name: &str, depth: usize) -> Option<Value> {
        let span = shape.item_count;
        if span.least > span.most.min(MOST_ELEMENTS) {
            return None;
        }
        let tuple = shape.schemas().map(|schema| schema.rare().prefix_items.len()).max().unwrap_or(0);
        // Outside JSON an empty list has no spelling.
        let fewest = usize::from(self.textual);
        let wanted = match self.order.extent {
            _ if depth > 5 => fewest,
            Extent::Usual => [fewest, 1, 1, 1, 1, 1, 1, 2, 2, 3][self.random.below(10)],
            _ => 1,
        };
        let mut items: Vec<Value> = vec![];
        while items.len() < span.nearest(wanted.max(tuple)) {
            let (field, needed) = (self.builder.shapes.element(shape, items.len()), items.len() < span.least);
            let extent = self.order.extent;
            let item = (0..if needed { TRIES_FOR_UNIQUE + items.len() * 4 } else { 2 }).find_map(|_| {
                let mark = self.origins.len();
                let item = self.inside(None, items.len(), |draft| draft.fill(&field, name, needed, depth + 1));
                if item.as_ref().is_some_and(|item| shape.unique_items && items.iter().any(|other| same(other, item))) {
                    self.origins.truncate(mark);
                    (self.order.extent, self.needs_variety) = (Extent::Usual, needed);
                    return None;
                }
                Some(item)
            });
            (self.order.extent, self.needs_variety) = (extent, false);
            match item.flatten() {
                Some(item) => items.push(item),
                None if needed || (items.is_empty() && self.location != Location::Body) => return None,
                None => break,
            }
        }
        Some(items.into())
    }

    fn object(&mut self, shape: &Shape, depth: usize) -> Option<Value> {
        let mut place = self.place.clone() + ".";
        let wish = |member: &Member| match () {
            () if member.required => Wish::Chance(1.0),
            () if member.avoided => Wish::Chance(0.0),
            () => {
                place.truncate(self.place.len() + 1);
                place.push_str(&member.name);
                self.wish(&place, 1.0)
            }
        };
        let wishes: Vec<Wish> = shape.members.iter().map(wish).collect();
        let mut chosen = choose(&wishes, self.order.extent, depth + 1, self.random);
        let here = self.place.clone();
        self.part_rivals(&mut chosen, |at| {
            Some(&shape.members[at]).filter(|m| !m.required).map(|m| format!("{here}.{}", m.name))
        });

        let span = shape.member_count;
        let fewest = span.least.max(usize::from(self.textual && self.location != Location::Body)).min(span.most);
        let mut members = Map::new();
        // Required members first, then the chosen, then any that are needed to make up the least number.
        for pass in 0..3 {
            for (member, chosen) in shape.members.iter().zip(&chosen) {
                let wanted = match pass {
                    0 => member.required,
                    1 => *chosen && members.len() < span.most,
                    _ => members.len() < fewest && !member.avoided,
                };
                if wanted
                    && !members.contains_key(&member.name)
                    && !self.add(shape, member, &mut members, depth)
                    && member.required
                {
                    return None;
                }
            }
        }
        let is_free_form = shape.members.is_empty() && depth < 5 && self.order.extent != Extent::Likeliest;
        let fewest = fewest.max(usize::from(is_free_form && self.random.chance(0.6))).min(span.most);
        for _ in 0..4 * fewest.saturating_sub(members.len()).min(MOST_ELEMENTS) {
            if members.len() < fewest {
                self.add_undeclared(shape, &mut members, depth);
            }
        }
        if members.len() > 1 {
            let mut in_order: Map<_, _> =
                shape.members.iter().filter_map(|member| members.remove_entry(&member.name)).collect();
            in_order.extend(members);
            members = in_order;
        }
        for name in self.undeclared_in(&here) {
            let anything = self.builder.shapes.field(&[]);
            let value = self.inside(Some(&name), 0, |draft| draft.fill(&anything, &name, false, depth + 1));
            members.extend(value.map(|value| (name, value)));
        }
        span.holds(members.len()).then(|| members.into())
    }

    /// The names that the API says it requires at a place, though the document lacks them. `""` is the query.
    pub(super) fn undeclared_in(&mut self, holder: &str) -> Vec<String> {
        let mut names = self.builder.memory.borrow().lessons.undeclared(self.order.operation, holder);
        // A refusal may have been misread, so now and then a name is left out.
        names.retain(|_| self.order.recipe.learns && self.random.chance(0.9));
        names
    }

    /// Adds a member, and those that it depends on.
    fn add(&mut self, shape: &Shape, member: &Member, members: &mut Map<String, Value>, depth: usize) -> bool {
        let (field, mark) = (self.builder.shapes.member(member), self.origins.len());
        let fill = |draft: &mut Self| match &member.tag {
            Some(tag) => Some(draft.record(tag.clone(), Origin::new("enum", None), true)),
            None => draft.fill(&field, &member.name, member.required, depth + 1),
        };
        let Some(value) = self.inside(Some(&member.name), 0, fill) else { return false };
        members.insert(member.name.clone(), value);
        let dependencies = shape.schemas().flat_map(|schema| &schema.rare().dependent_required);
        for needed in dependencies.filter(|(name, _)| *name == member.name).flat_map(|(_, needs)| needs) {
            let other = shape.members.iter().find(|other| other.name == *needed);
            if !members.contains_key(needed) && !other.is_some_and(|other| self.add(shape, other, members, depth)) {
                members.remove(&member.name);
                self.origins.truncate(mark);
                return false;
            }
        }
        true
    }

    fn add_undeclared(&mut self, shape: &Shape, members: &mut Map<String, Value>, depth: usize) {
        let shapes = &self.builder.shapes;
        let patterns: Vec<_> = shape.schemas().flat_map(|schema| &schema.rare().pattern_properties).collect();
        let names: Vec<_> = shape.schemas().filter_map(|schema| schema.rare().property_names).collect();
        let name =
            match (self.random.pick(&patterns), shapes.field(&names).shapes.iter().find(|s| s.kind() == Types::STRING))
            {
                (Some((pattern, _)), _) => Matcher::from(pattern.clone())
                    .invent(Default::default(), 0, self.random)
                    .filter(|n| pattern.allows(n)),
                (None, Some(Shape { choices: Some(choices), .. })) => {
                    self.random.pick(choices).and_then(Value::as_str).map(Into::into)
                }
                (None, Some(named)) if !names.is_empty() => {
                    named.limits.invent("", self.random).and_then(|n| n.as_str().map(Into::into))
                }
                // A few fixed names, so that places inside maps stay few and what is learned about them adds up.
                _ if members.is_empty() => Some("key1".into()),
                _ => Some(word(6, self.random)),
            };
        let Some(name) =
            name.filter(|name| !members.contains_key(name) && shape.members.iter().all(|m| m.name != *name))
        else {
            return;
        };
        if shape.schemas().any(|schema| schema.property(&name).is_some()) {
            return;
        }
        let field: std::rc::Rc<Field> = shapes.extra_member(shape, &name);
        if let Some(value) = self.inside(Some(&name), 0, |draft| draft.fill(&field, &name, false, depth + 1)) {
            members.insert(name, value);
        }
    }
}
