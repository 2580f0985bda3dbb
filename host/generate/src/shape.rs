//! A schema as the alternatives that it allows, each with all its constraints merged.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use restest_document::Api;
use restest_document::schema::{Bound, Schema, SchemaId, Schemas, Side, Span, Types, same};
use restest_plugin_api::{PlaceSchema, Question, Value};

use crate::invent::Limits;

const MOST_SHAPES: usize = 128;
const MOST_PARTS: usize = 256;

/// All that may stand at one place.
pub struct Field {
    pub ids: Rc<[SchemaId]>,
    /// Empty when the schemas contradict each other.
    pub shapes: Vec<Shape>,
}

/// One type, and one branch of each `oneOf`, `anyOf` and `if`.
pub struct Shape {
    api: Arc<Api>,
    whole: Rc<[SchemaId]>,
    pub parts: Vec<SchemaId>,
    pub limits: Limits,
    /// The document states no type; this one is a guess.
    pub untyped: bool,
    /// Meeting the merged constraints isn't enough: a value must be validated against the whole field.
    pub needs_validating: bool,
    pub choices: Option<Vec<Value>>,
    pub examples: Vec<Value>,
    pub default: Option<Value>,
    pub description: Option<Box<str>>,
    pub item_count: Span,
    pub unique_items: bool,
    pub members: Vec<Member>,
    pub member_count: Span,
    items: OnceCell<Weak<Field>>,
    json: OnceCell<Value>,
}

pub struct Member {
    pub name: String,
    pub required: bool,
    /// Sending it would also satisfy another branch, or a `not`.
    pub avoided: bool,
    /// The value that a discriminator needs here.
    pub tag: Option<Value>,
    ids: Vec<SchemaId>,
    field: OnceCell<Weak<Field>>,
}

impl Shape {
    /// The shape that a question is about. Every question that the host asks has one.
    pub fn of<'a>(question: &Question<'a>) -> Option<&'a Self> {
        (question.schema as &dyn std::any::Any).downcast_ref()
    }

    pub fn kind(&self) -> Types {
        self.limits.kind
    }

    pub fn is_container(&self) -> bool {
        matches!(self.kind(), Types::OBJECT | Types::ARRAY)
    }

    /// Whether the whole field allows the value, in this alternative or another.
    pub fn accepts(&self, value: &Value) -> bool {
        self.whole.iter().all(|id| self.api.schemas.accepts(*id, value))
    }

    pub fn required_by(&self, schema: SchemaId) -> &[String] {
        &self.api.schemas[schema].required
    }

    pub fn schemas(&self) -> impl Iterator<Item = &Schema> + Clone {
        self.parts.iter().map(|id| &self.api.schemas[*id])
    }
}

impl PlaceSchema for Shape {
    fn json(&self) -> &Value {
        self.json.get_or_init(|| {
            if self.is_container() {
                return self.api.schemas.export(&self.whole);
            }
            let mut keywords = self.api.schemas.scalar_keywords(&self.parts);
            let name = self.kind().each().next().filter(|_| !self.untyped);
            keywords.extend(name.map(|(name, _)| ("type".into(), name.into())));
            keywords.into()
        })
    }
}

impl Field {
    /// Whether the document has an enumeration here that lacks the value.
    pub fn enumerates_without(&self, value: &Value) -> bool {
        let lacks = |shape: &Shape| match &shape.choices {
            Some(choices) => !choices.iter().any(|choice| same(choice, value)),
            None => shape.kind() == Types::NULL && !value.is_null(),
        };
        self.shapes.iter().all(lacks) && self.shapes.iter().any(|shape| shape.choices.is_some())
    }

    /// The alternative that a value belongs to.
    pub fn shape_of(&self, value: &Value) -> Option<&Shape> {
        let mut typed = self.shapes.iter().filter(|shape| shape.kind().allows(value));
        let fits = |shape: &&Shape| shape.parts.iter().all(|id| shape.api.schemas.accepts(*id, value));
        let first = typed.clone().next();
        if self.shapes.len() == 1 { first } else { typed.find(fits).or(first) }
    }
}

/// Works fields out when they are first needed, so a huge document costs only what is used of it.
pub struct Shapes {
    pub api: Arc<Api>,
    fields: RefCell<HashMap<Vec<SchemaId>, Rc<Field>>>,
    roots: RefCell<HashMap<(usize, usize), Rc<Field>>>,
}

impl Shapes {
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, fields: RefCell::default(), roots: RefCell::default() }
    }

    pub fn field(&self, ids: &[SchemaId]) -> Rc<Field> {
        if let Some(known) = self.fields.borrow().get(ids) {
            return known.clone();
        }
        let field = Rc::new(self.expand(ids, &[]));
        self.fields.borrow_mut().insert(ids.into(), field.clone());
        field
    }

    /// The field of an operation's parameter, by its position.
    pub fn parameter(&self, operation: usize, position: usize) -> Rc<Field> {
        let parameter = &self.api.operations[operation].parameters[position];
        self.root((operation, position), parameter.schema, &parameter.examples)
    }

    /// The field of an operation's body, by the position of its media type.
    pub fn body(&self, operation: usize, position: usize) -> Option<Rc<Field>> {
        let media = self.api.operations[operation].body.as_ref()?.media.get(position)?;
        Some(self.root((operation, usize::MAX - position), media.schema, &media.examples))
    }

    fn root(&self, key: (usize, usize), schema: SchemaId, examples: &[Value]) -> Rc<Field> {
        let make =
            || if examples.is_empty() { self.field(&[schema]) } else { Rc::new(self.expand(&[schema], examples)) };
        self.roots.borrow_mut().entry(key).or_insert_with(make).clone()
    }

    fn cached(&self, cell: &OnceCell<Weak<Field>>, ids: impl Fn() -> Vec<SchemaId>) -> Rc<Field> {
        cell.get_or_init(|| Rc::downgrade(&self.field(&ids()))).upgrade().unwrap_or_else(|| self.field(&ids()))
    }

    pub fn member(&self, member: &Member) -> Rc<Field> {
        self.cached(&member.field, || member.ids.clone())
    }

    /// The field of a member that the schema doesn't name.
    pub fn extra_member(&self, shape: &Shape, name: &str) -> Rc<Field> {
        self.field(&member_ids(shape.schemas(), name))
    }

    pub fn element(&self, shape: &Shape, position: usize) -> Rc<Field> {
        let is_special = |schema: &Schema| !schema.rare().prefix_items.is_empty() || schema.rare().contains.is_some();
        if !shape.schemas().any(is_special) {
            return self.cached(&shape.items, || shape.schemas().filter_map(|schema| schema.items).collect());
        }
        let ids = shape.schemas().flat_map(|schema| {
            let rare = schema.rare();
            let contained = rare.contains.filter(|_| position < rare.contains_count.least);
            rare.prefix_items.get(position).copied().or(schema.items).into_iter().chain(contained)
        });
        self.field(&ids.collect::<Vec<_>>())
    }

    fn expand(&self, ids: &[SchemaId], examples: &[Value]) -> Field {
        let (ids, mut shapes) = (Rc::<[SchemaId]>::from(ids), vec![]);
        let mut seen = IndexSet::new();
        let (mut turn, mut turns) = (0, 1);
        while turn < turns && shapes.len() < MOST_SHAPES {
            let branch = Branch::take(&self.api.schemas, &ids, turn);
            let combinations = branch.forks.iter().fold(1_usize, |all, fork| all.saturating_mul(*fork));
            turns = turns
                .max(if branch.forks.len() > 1 { combinations.saturating_mul(4) } else { combinations })
                .min(2 * MOST_SHAPES);
            turn += 1;
            if seen.insert(branch.parts.clone()) {
                shapes.extend(self.shapes(&ids, &branch, examples));
            }
        }
        Field { ids, shapes }
    }

    fn shapes(&self, whole: &Rc<[SchemaId]>, branch: &Branch, examples: &[Value]) -> Vec<Shape> {
        let schemas = &self.api.schemas;
        let all = branch.parts.iter().map(|id| &schemas[*id]);
        let accepts = |value: &Value| whole.iter().chain(&branch.taken).all(|id| schemas.accepts(*id, value));
        let stated = all.clone().fold(Types::ANY, |types, schema| types.and(schema.types));
        let listed = all.clone().find_map(|schema| schema.choices.as_ref());
        // An enumeration that the schema's other keywords rule out is still the best guide to what works.
        let choices = listed.map(|listed| match listed.iter().any(accepts) {
            true => listed.iter().filter(|choice| accepts(choice)).cloned().collect(),
            false => listed.clone(),
        });
        let examples: Vec<&Value> =
            examples.iter().chain(all.clone().flat_map(|schema| &schema.rare().examples)).collect();
        let types = match &choices {
            Some(choices) => {
                choices.iter().fold(Types::NONE, |types: Types, choice: &Value| types.or(Types::of(choice)))
            }
            None if stated == Types::ANY => implied_types(all.clone(), examples.first().copied()),
            None => stated,
        };
        let shape = |kind: Types| {
            let as_sent = |value: &Value| Some(sendable_part(schemas, &branch.parts, kind.coerce(value.clone())));
            let usable = |value: &Value| as_sent(value).filter(|value| kind.allows(value) && accepts(value));
            let mut item_count = all.clone().fold(Span::default(), |span, schema| span.and(schema.item_count));
            for rare in all.clone().map(Schema::rare).filter(|rare| rare.contains.is_some()) {
                item_count.least = item_count.least.max(rare.contains_count.least);
            }
            Shape {
                api: self.api.clone(),
                whole: whole.clone(),
                parts: branch.parts.clone(),
                limits: limits(kind, all.clone()),
                untyped: stated == Types::ANY && choices.is_none(),
                needs_validating: all.clone().any(needs_validating),
                choices: choices
                    .as_ref()
                    .map(|all: &Vec<Value>| all.iter().filter(|c| kind.allows(c)).cloned().collect()),
                examples: examples.iter().copied().filter_map(usable).collect(),
                default: all.clone().filter_map(|schema| schema.rare().default.as_ref()).find_map(usable),
                description: all.clone().find_map(|schema| schema.description.clone()),
                item_count,
                unique_items: all.clone().any(|schema| schema.unique_items),
                members: if kind == Types::OBJECT { members(schemas, branch) } else { vec![] },
                member_count: all.clone().fold(Span::default(), |span, schema| span.and(schema.rare().member_count)),
                items: OnceCell::new(),
                json: OnceCell::new(),
            }
        };
        types.each().map(|(_, kind)| shape(kind)).collect()
    }
}

/// The schemas that apply once a branch has been taken at every fork.
struct Branch {
    parts: Vec<SchemaId>,
    /// How many ways each fork had.
    forks: Vec<usize>,
    /// The branches of a `oneOf` that were not taken.
    rivals: Vec<SchemaId>,
    /// The branches that were.
    taken: Vec<SchemaId>,
}

impl Branch {
    fn take(schemas: &Schemas, ids: &[SchemaId], turn: usize) -> Self {
        let mut branch = Self { parts: ids.to_vec(), forks: vec![], rivals: vec![], taken: vec![] };
        let mut next = 0;
        while let Some(ref id) = branch.parts.get(next).copied().filter(|_| next < MOST_PARTS) {
            let (schema, rare) = (&schemas[*id], schemas[*id].rare());
            let mut more = schema.all_of.clone();
            // A parent stands for each of its children, unless it lists its alternatives itself.
            let children =
                if rare.one_of.is_empty() && rare.any_of.is_empty() { schemas.children(*id) } else { vec![] };
            let is_chosen = |part: &SchemaId| part != id && schemas.extends(*part, *id);
            if !children.is_empty() && !branch.parts.iter().any(is_chosen) {
                let child = children[branch.fork(children.len(), turn)];
                more.push(child);
                branch.taken.push(child);
            }
            for (ways, exclusive) in [(&rare.any_of, false), (&rare.one_of, true)] {
                // A child that extends its parent is already the parent's branch.
                if !ways.is_empty() && !ways.iter().any(|way| branch.parts.contains(way)) {
                    let mut usable: Vec<SchemaId> =
                        ways.iter().copied().filter(|way| !branch.asks_only_the_unsendable(schemas, *way)).collect();
                    if usable.is_empty() {
                        usable.clone_from(ways);
                    }
                    let way = usable[branch.fork(usable.len(), turn)];
                    more.push(way);
                    branch.taken.push(way);
                    branch.rivals.extend(ways.iter().filter(|other| exclusive && **other != way));
                }
            }
            match rare.condition {
                Some(condition) if branch.fork(2, turn) == 0 => more.extend([condition].into_iter().chain(rare.then)),
                Some(_) => more.extend(rare.otherwise),
                None => {}
            }
            for id in more {
                if !branch.parts.contains(&id) {
                    branch.parts.push(id);
                }
            }
            next += 1;
        }
        branch
    }

    /// Whether all that a way does is require members that are read-only.
    fn asks_only_the_unsendable(&self, schemas: &Schemas, way: SchemaId) -> bool {
        let is_read_only = |name: &String| {
            let mut declared = self.parts.iter().filter_map(|part| schemas[*part].property(name));
            declared.any(|member| schemas.is_absent_from(member, Side::Request))
        };
        let way = &schemas[way];
        !way.required.is_empty()
            && way.properties.is_empty()
            && way.all_of.is_empty()
            && way.required.iter().all(is_read_only)
    }

    /// The first fork goes through its ways in turn; later ones are scattered, so that none is always the same.
    fn fork(&mut self, ways: usize, turn: usize) -> usize {
        let scattered = ((turn as u64) << 8 | self.forks.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let scattered = (scattered ^ scattered >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40;
        self.forks.push(ways);
        (if self.forks.len() == 1 { turn } else { scattered as usize }) % ways
    }
}

fn needs_validating(schema: &Schema) -> bool {
    let rare = schema.rare();
    !rare.one_of.is_empty()
        || !rare.dependent_schemas.is_empty()
        || [rare.not, rare.condition, rare.contains, rare.unevaluated, rare.unevaluated_items, rare.property_names]
            .iter()
            .any(Option::is_some)
}

fn implied_types<'a>(mut all: impl Iterator<Item = &'a Schema>, example: Option<&Value>) -> Types {
    let implied = all.find_map(|s| match s.format.as_deref() {
        _ if !s.properties.is_empty() || !s.required.is_empty() || s.additional.is_some() => Some(Types::OBJECT),
        _ if s.items.is_some() || s.item_count != Span::default() => Some(Types::ARRAY),
        Some("int32" | "int64") => Some(Types::INTEGER),
        _ if s.lower.is_some() || s.upper.is_some() || s.rare().multiple_of.is_some() => Some(Types::NUMBER),
        format if format.is_some() || s.pattern.is_some() || s.length != Span::default() => Some(Types::STRING),
        _ => None,
    });
    let anything = Types::OBJECT.or(Types::STRING).or(Types::INTEGER).or(Types::BOOLEAN).or(Types::ARRAY);
    implied.or(example.map(Types::of)).unwrap_or(anything)
}

fn limits<'a>(kind: Types, all: impl Iterator<Item = &'a Schema> + Clone) -> Limits {
    Limits {
        kind,
        format: all.clone().find_map(|schema| schema.format.clone()),
        lower: all.clone().filter_map(|schema| schema.lower).reduce(Bound::tighter_lower),
        upper: all.clone().filter_map(|schema| schema.upper).reduce(Bound::tighter_upper),
        steps: all.clone().filter_map(|schema| schema.rare().multiple_of).collect(),
        length: all.clone().fold(Span::default(), |span, schema| span.and(schema.length)),
        patterns: all.filter_map(|schema| schema.pattern.clone()).map(Into::into).collect(),
    }
}

fn member_ids<'a>(all: impl Iterator<Item = &'a Schema>, name: &str) -> Vec<SchemaId> {
    all.flat_map(|schema| schema.member_schemas(name)).collect()
}

fn members(schemas: &Schemas, branch: &Branch) -> Vec<Member> {
    let all = branch.parts.iter().map(|id| &schemas[*id]);
    let mut names: IndexMap<&str, bool> =
        all.clone().flat_map(|s| &s.properties).map(|(name, _)| (name.as_str(), false)).collect();
    names.extend(all.clone().flat_map(|schema| &schema.required).map(|name| (name.as_str(), true)));
    for needed in all.clone().flat_map(|schema| &schema.rare().dependent_required).flat_map(|(_, needs)| needs) {
        names.entry(needed).or_insert(false);
    }
    let unwanted = branch.rivals.iter().copied().chain(all.clone().filter_map(|schema| schema.rare().not));
    let avoided: foldhash::HashSet<&str> = unwanted.flat_map(|id| &schemas[id].required).map(String::as_str).collect();
    let member = |(name, required): (&str, bool)| {
        let mut ids = member_ids(all.clone(), name);
        if schemas.is_inherited_member(&branch.parts, name) {
            ids.retain(|id| schemas[*id].types != Types::NONE || all.clone().all(|part| part.additional != Some(*id)));
        }
        let forbidden = !required && ids.iter().any(|id| schemas[*id].types == Types::NONE);
        if forbidden || ids.iter().any(|id| schemas.is_absent_from(*id, Side::Request)) {
            return None;
        }
        let tag = tag(schemas, branch, name).filter(|tag| ids.iter().all(|id| schemas.accepts(*id, tag)));
        let (required, avoided) = (required || tag.is_some(), avoided.contains(name));
        Some(Member { name: name.into(), required, avoided, tag, ids, field: OnceCell::new() })
    };
    for discriminator in all.clone().filter_map(|schema| schema.rare().discriminator.as_ref()) {
        names.entry(&discriminator.property).or_insert(false);
    }
    names.into_iter().filter_map(member).collect()
}

/// The discriminator's value for the branch taken, or for the child that extends the discriminating parent.
fn tag(schemas: &Schemas, branch: &Branch, property: &str) -> Option<Value> {
    let mut discriminators = branch.parts.iter().filter_map(|id| schemas[*id].rare().discriminator.as_ref());
    let discriminator = discriminators.find(|discriminator| discriminator.property == property)?;
    let mut candidates = branch.taken.iter().chain(&branch.parts);
    let mapped = |id: &SchemaId| discriminator.mapping.iter().find(|(_, to)| to == id).map(|(tag, _)| tag.as_str());
    let mapped = candidates.clone().find_map(mapped);
    mapped.or_else(|| candidates.find_map(|id| schemas[*id].name())).map(Into::into)
}

/// An example less its `readOnly` members.
fn sendable_part(schemas: &Schemas, ids: &[SchemaId], mut value: Value) -> Value {
    match &mut value {
        Value::Object(members) => members.retain(|name, member| {
            let inner: Vec<_> = ids.iter().filter_map(|id| schemas.member(*id, name)).collect();
            *member = sendable_part(schemas, &inner, member.take());
            !inner.iter().any(|id| schemas.is_absent_from(*id, Side::Request))
        }),
        Value::Array(items) => {
            let inner: Vec<_> = ids.iter().filter_map(|id| schemas.items(*id)).collect();
            items.iter_mut().for_each(|item| *item = sendable_part(schemas, &inner, item.take()));
        }
        _ => {}
    }
    value
}
