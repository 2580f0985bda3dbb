//! Schemas as a graph, in one dialect, and what can be asked of them.

mod combinations;
mod decimal;
mod export;
pub mod formats;
mod pattern;
mod types;
mod validate;

use std::ops::Index;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use serde_json::Value;

pub use decimal::{Bound, Decimal, same};
pub use pattern::Pattern;
pub use types::Side;
pub use types::Types;
pub use validate::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SchemaId(u32);

#[derive(Default)]
pub struct Schemas {
    all: Vec<Schema>,
    patterns: HashMap<String, Option<Arc<Pattern>>>,
}

#[derive(Default)]
pub struct Schema {
    /// Where it is written: a file, unless it is the root one, then `#` and a JSON Pointer.
    pub at: String,
    pub types: Types,
    /// Null is allowed, whatever else the schema says.
    pub nullable: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub format: Option<Box<str>>,
    pub description: Option<Box<str>>,
    /// `enum` or `const`.
    pub choices: Option<Vec<Value>>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    pub length: Span,
    pub pattern: Option<Arc<Pattern>>,
    pub items: Option<SchemaId>,
    pub item_count: Span,
    pub unique_items: bool,
    pub properties: Vec<(String, SchemaId)>,
    pub required: Vec<String>,
    pub additional: Option<SchemaId>,
    /// It says `true` of additional or unevaluated members.
    pub(crate) welcomes_any: bool,
    /// A `$ref` with siblings is here too.
    pub all_of: Vec<SchemaId>,
    pub(crate) rare: Option<Box<Rare>>,
}

/// The keywords that most schemas lack, kept apart so that a large document stays small.
pub struct Rare {
    pub any_of: Vec<SchemaId>,
    pub one_of: Vec<SchemaId>,
    pub not: Option<SchemaId>,
    pub condition: Option<SchemaId>,
    pub then: Option<SchemaId>,
    pub otherwise: Option<SchemaId>,
    pub discriminator: Option<Discriminator>,
    pub default: Option<Value>,
    pub examples: Vec<Value>,
    pub multiple_of: Option<Decimal>,
    pub prefix_items: Vec<SchemaId>,
    pub contains: Option<SchemaId>,
    pub contains_count: Span,
    pub member_count: Span,
    pub pattern_properties: Vec<(Arc<Pattern>, SchemaId)>,
    pub property_names: Option<SchemaId>,
    pub unevaluated: Option<SchemaId>,
    pub unevaluated_items: Option<SchemaId>,
    /// Where one of its parts forbids undeclared members, those that another part declares are allowed.
    pub is_closed_as_one: bool,
    /// It has `contentEncoding: base64`.
    pub is_base64: bool,
    pub dependent_required: Vec<(String, Vec<String>)>,
    pub dependent_schemas: Vec<(String, SchemaId)>,
    pub content_media_type: Option<String>,
    pub xml: Option<Xml>,
}

impl Default for Rare {
    fn default() -> Self {
        Self {
            any_of: vec![],
            one_of: vec![],
            not: None,
            condition: None,
            then: None,
            otherwise: None,
            discriminator: None,
            default: None,
            examples: vec![],
            multiple_of: None,
            prefix_items: vec![],
            contains: None,
            contains_count: Span { least: 1, most: usize::MAX },
            member_count: Span::default(),
            pattern_properties: vec![],
            property_names: None,
            unevaluated: None,
            unevaluated_items: None,
            is_closed_as_one: false,
            is_base64: false,
            dependent_required: vec![],
            dependent_schemas: vec![],
            content_media_type: None,
            xml: None,
        }
    }
}

pub struct Discriminator {
    pub property: String,
    pub mapping: Vec<(String, SchemaId)>,
}

impl Discriminator {
    /// The schema that a value's tag names.
    pub fn target(&self, value: &Value) -> Option<SchemaId> {
        let tag = value.get(&self.property).and_then(restest_text::scalar_text)?;
        self.mapping.iter().find(|(known, _)| *known == tag).map(|(_, target)| *target)
    }
}

#[derive(Clone, Default)]
pub struct Xml {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub prefix: Option<String>,
    pub attribute: bool,
    pub wrapped: bool,
    pub text: bool,
}

/// Inclusive limits on a length or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub least: usize,
    pub most: usize,
}

impl Default for Span {
    fn default() -> Self {
        Self { least: 0, most: usize::MAX }
    }
}

impl Span {
    pub fn and(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    pub fn holds(self, count: usize) -> bool {
        (self.least..=self.most).contains(&count)
    }

    /// The count in the span that is closest to `wanted`.
    pub fn nearest(self, wanted: usize) -> usize {
        wanted.min(self.most).max(self.least)
    }
}

impl Schema {
    pub(crate) fn of(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    pub(crate) fn file() -> Self {
        Self { format: Some("binary".into()), ..Self::of(Types::STRING) }
    }

    pub fn rare(&self) -> &Rare {
        static NONE: LazyLock<Rare> = LazyLock::new(Rare::default);
        self.rare.as_deref().unwrap_or_else(|| &NONE)
    }

    pub(crate) fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    pub(crate) fn require(&mut self, name: String) {
        if !self.required.contains(&name) {
            self.required.push(name);
        }
    }

    pub fn property(&self, name: &str) -> Option<SchemaId> {
        self.properties.iter().find(|(known, _)| known == name).map(|(_, id)| *id)
    }

    /// The schemas that this one alone puts on a member.
    pub fn member_schemas(&self, name: &str) -> impl Iterator<Item = SchemaId> {
        let matching = self.rare().pattern_properties.iter().filter(|(pattern, _)| pattern.allows(name));
        let mut stated = self.property(name).into_iter().chain(matching.map(|(_, id)| *id)).peekable();
        let additional = self.additional.filter(|_| stated.peek().is_none());
        stated.chain(additional)
    }

    /// Its key under `components/schemas` or `definitions`, or the name of the file that it fills.
    pub fn name(&self) -> Option<&str> {
        let (file, pointer) = self.at.split_once('#')?;
        match pointer.rsplit_once('/') {
            Some(("/components/schemas" | "/definitions" | "/$defs" | "", name)) => Some(name),
            Some(_) => None,
            None => file.rsplit('/').next()?.split('.').next(),
        }
    }
}

impl Index<SchemaId> for Schemas {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.all[id.0 as usize]
    }
}

impl Schemas {
    pub(crate) fn add(&mut self, schema: Schema) -> SchemaId {
        self.all.push(schema);
        SchemaId(self.all.len() as u32 - 1)
    }

    pub fn all(&self) -> &[Schema] {
        &self.all
    }

    pub(crate) fn get_mut(&mut self, id: SchemaId) -> &mut Schema {
        &mut self.all[id.0 as usize]
    }

    pub(crate) fn pattern(&mut self, source: &str) -> Option<Arc<Pattern>> {
        self.patterns.entry(source.into()).or_insert_with(|| Pattern::new(source).map(Arc::new)).clone()
    }

    /// A schema and all that it is combined with: by `allOf`, and with `alternatives` by any other keyword too.
    pub fn parts(&self, id: SchemaId, alternatives: bool) -> Vec<SchemaId> {
        const MOST_PARTS: usize = 512;
        let (mut parts, mut next) = (vec![id], 0);
        while let Some(part) = parts.get(next).filter(|_| parts.len() < MOST_PARTS) {
            let (schema, rare) = (&self[*part], self[*part].rare());
            let others = rare.any_of.iter().chain(&rare.one_of).chain(&rare.then).chain(&rare.otherwise);
            for id in schema.all_of.iter().chain(others.filter(|_| alternatives)) {
                if !parts.contains(id) {
                    parts.push(*id);
                }
            }
            next += 1;
        }
        parts
    }

    /// The first answer from a schema or from one that it is combined with.
    pub fn find<'a, T>(&'a self, id: SchemaId, ask: impl Fn(&'a Schema) -> Option<T>) -> Option<T> {
        let schema = &self[id];
        ask(schema).or_else(|| match schema.all_of.is_empty() && schema.rare.is_none() {
            true => None,
            false => self.parts(id, true).into_iter().skip(1).find_map(|part| ask(&self[part])),
        })
    }

    pub fn property(&self, id: SchemaId, name: &str) -> Option<SchemaId> {
        self.find(id, |schema| schema.property(name))
    }

    /// The schema of a member, declared by name or not.
    pub fn member(&self, id: SchemaId, name: &str) -> Option<SchemaId> {
        self.property(id, name).or_else(|| self.find(id, |schema| schema.member_schemas(name).next()))
    }

    /// Whether `child` is `parent`, or takes it in through `allOf`.
    pub fn extends(&self, child: SchemaId, parent: SchemaId) -> bool {
        child == parent || self.parts(child, false).contains(&parent)
    }

    /// The schemas that extend this one, and that its discriminator can name.
    pub fn children(&self, id: SchemaId) -> Vec<SchemaId> {
        let mapping = self[id].rare().discriminator.iter().flat_map(|discriminator| &discriminator.mapping);
        mapping.map(|(_, to)| *to).filter(|to| self.extends(*to, id)).collect()
    }

    /// Whether one of these schemas is closed as one, and has a part that declares the member.
    pub fn is_inherited_member(&self, ids: &[SchemaId], name: &str) -> bool {
        let wholes = ids.iter().filter(|id| self[**id].rare().is_closed_as_one);
        wholes.flat_map(|id| self.parts(*id, false)).any(|part| self[part].property(name).is_some())
    }

    pub fn items(&self, id: SchemaId) -> Option<SchemaId> {
        self.find(id, |schema| schema.items)
    }

    /// Whether the schema is marked as belonging only to the other side of the exchange.
    pub fn is_absent_from(&self, id: SchemaId, side: Side) -> bool {
        let marked = |schema: &Schema| if side == Side::Reply { schema.write_only } else { schema.read_only };
        marked(&self[id]) || (!self[id].all_of.is_empty() && self.parts(id, false).iter().any(|p| marked(&self[*p])))
    }

    /// Whether values of this schema stand for a file's bytes.
    pub fn is_file(&self, id: SchemaId) -> bool {
        let is_file = |schema: &Schema| match schema.format.as_deref() {
            Some(format) => matches!(format, "binary" | "file"),
            None => schema.rare().content_media_type.is_some(),
        };
        self.find(id, |schema| is_file(schema).then_some(())).is_some()
    }
}
