//! Validates against the graph itself, so nothing is compiled per place, and `readOnly` and `writeOnly` can
//! depend on the side of the exchange.

use serde_json::{Map, Value};

use super::{Decimal, Schema, SchemaId, Schemas, Side, Span, formats, same};
use restest_text::{push_step, shortened};

const MOST_DEPTH: usize = 400;
/// Alternatives within alternatives can take exponential time; past this many steps a value is let through.
const MOST_STEPS: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The steps from the offending value out to the root.
    trail: Vec<String>,
    pub keyword: &'static str,
    pub schema: SchemaId,
    /// The member that is missing or not allowed.
    pub member: Option<String>,
}

impl Violation {
    /// The JSON Pointer of the offending value.
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();
        self.trail.iter().rev().for_each(|step| push_step(&mut pointer, step));
        pointer
    }

    /// What is wrong, in words. `root` is the value that was validated.
    pub fn describe(&self, schemas: &Schemas, root: &Value) -> String {
        let pointer = self.pointer();
        let found = shortened(&root.pointer(&pointer).unwrap_or(root).to_string(), 60);
        let subject = if pointer.is_empty() { "the value" } else { &pointer };
        match (self.keyword, &self.member) {
            ("required" | "dependentRequired", Some(member)) => format!("{subject} lacks the required `{member}`"),
            (_, Some(member)) => format!("{subject} has the undeclared member `{member}`"),
            ("type", _) => {
                let names: Vec<_> = schemas[self.schema].types.each().map(|(name, _)| name).collect();
                format!("{subject} is {found}, not of type {}", names.join(" or "))
            }
            (keyword, _) => format!("{subject} is {found}, which breaks `{keyword}`"),
        }
    }
}

pub(super) type Outcome = Result<(), Box<Violation>>;

impl Schemas {
    /// The first thing wrong with a value.
    pub fn validate(&self, id: SchemaId, value: &Value, side: Side) -> Result<(), Box<Violation>> {
        Validator::new(self, side).value(id, value)
    }

    pub fn accepts(&self, id: SchemaId, value: &Value) -> bool {
        self.validate(id, value, Side::Request).is_ok()
    }

    /// Up to `most` things wrong with a value, one for each schema and keyword.
    pub fn violations(&self, id: SchemaId, value: &Value, side: Side, most: usize) -> Vec<Violation> {
        let mut validator = Validator::new(self, side);
        while validator.excused.len() < most
            && let Err(violation) = validator.value(id, value)
        {
            validator.excused.push(*violation);
        }
        validator.excused
    }
}

pub(super) struct Validator<'a> {
    pub schemas: &'a Schemas,
    side: Side,
    formats_count: bool,
    /// A required member may be absent if it belongs only to the other side of the exchange.
    excuses_absence: bool,
    steps: usize,
    /// The schemas being applied, outermost first; from `first_here` on, to the value at hand.
    applying: Vec<SchemaId>,
    first_here: usize,
    /// Violations already listed.
    excused: Vec<Violation>,
}

impl<'a> Validator<'a> {
    fn new(schemas: &'a Schemas, side: Side) -> Self {
        let formats_count = side == Side::Request;
        Self {
            schemas,
            side,
            formats_count,
            excuses_absence: true,
            steps: 0,
            applying: vec![],
            first_here: 0,
            excused: vec![],
        }
    }

    pub(super) fn applying_here(&self) -> &[SchemaId] {
        &self.applying[self.first_here..]
    }

    pub(super) fn demand(&self, holds: bool, schema: SchemaId, keyword: &'static str, member: Option<&str>) -> Outcome {
        // Undeclared names are data, often keys of a map, so one of them stands for all.
        let is_same = |v: &Violation| {
            v.schema == schema && v.keyword == keyword && (keyword != "required" || v.member.as_deref() == member)
        };
        match holds || self.steps > MOST_STEPS || self.excused.iter().any(is_same) {
            true => Ok(()),
            false => Err(Box::new(Violation { trail: vec![], keyword, schema, member: member.map(Into::into) })),
        }
    }

    fn within(&self, span: Span, count: usize, id: SchemaId, least: &'static str, most: &'static str) -> Outcome {
        self.demand(count >= span.least, id, least, None)?;
        self.demand(count <= span.most, id, most, None)
    }

    pub(super) fn inner(&mut self, id: SchemaId, value: &Value, step: &dyn ToString) -> Outcome {
        let outer = std::mem::replace(&mut self.first_here, self.applying.len());
        let outcome = self.value(id, value);
        self.first_here = outer;
        outcome.map_err(|mut violation| {
            violation.trail.push(step.to_string());
            violation
        })
    }

    /// Asks a question whose answer must not depend on what has been listed already.
    fn strictly<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let excused = std::mem::take(&mut self.excused);
        let answer = ask(self);
        self.excused = excused;
        answer
    }

    pub(super) fn fits(&mut self, id: SchemaId, value: &Value) -> bool {
        self.strictly(|validator| validator.value(id, value).is_ok())
    }

    /// Whether a part of the value at hand fits.
    pub(super) fn holds_inside(&mut self, id: SchemaId, part: &Value) -> bool {
        self.strictly(|validator| validator.inner(id, part, &"").is_ok())
    }

    /// For where fitting counts against a value, so that overlooking a format or an absence would be no kindness.
    pub(super) fn fits_exactly(&mut self, id: SchemaId, value: &Value, excuses_absence: bool) -> bool {
        let before = (self.formats_count, self.excuses_absence);
        (self.formats_count, self.excuses_absence) = (true, excuses_absence);
        let fits = self.fits(id, value);
        (self.formats_count, self.excuses_absence) = before;
        fits
    }

    pub(super) fn value(&mut self, id: SchemaId, value: &Value) -> Outcome {
        // The child takes the parent in, and a closed parent would refuse the child's members.
        let id = self.child_named(id, value).unwrap_or(id);
        self.steps += 1;
        let schema = &self.schemas[id];
        let circular = self.applying[self.first_here..].contains(&id);
        if circular
            || self.steps > MOST_STEPS
            || self.applying.len() > MOST_DEPTH
            || (schema.nullable && value.is_null())
        {
            return Ok(());
        }
        self.applying.push(id);
        let outcome = self.keywords(id, schema, value);
        self.applying.pop();
        outcome
    }

    fn keywords(&mut self, id: SchemaId, schema: &'a Schema, value: &Value) -> Outcome {
        if !schema.types.allows(value) {
            return self.demand(false, id, "type", None);
        }
        if let Some(choices) = &schema.choices {
            self.demand(choices.iter().any(|choice| same(choice, value)), id, "enum", None)?;
        }
        match value {
            Value::Number(number) => self.number(id, schema, Decimal::of(number))?,
            Value::String(text) => self.text(id, schema, text)?,
            Value::Array(items) => self.array(id, schema, items)?,
            Value::Object(members) => self.object(id, schema, members, value)?,
            _ => {}
        }
        schema.all_of.iter().try_for_each(|part| self.value(*part, value))?;
        if schema.rare.is_some() { self.combinations(id, schema, value) } else { Ok(()) }
    }

    fn number(&self, id: SchemaId, schema: &Schema, number: Decimal) -> Outcome {
        self.demand(schema.lower.is_none_or(|bound| bound.is_below(number)), id, "minimum", None)?;
        self.demand(schema.upper.is_none_or(|bound| bound.is_above(number)), id, "maximum", None)?;
        let step = schema.rare().multiple_of;
        self.demand(step.is_none_or(|step| number.is_multiple_of(step)), id, "multipleOf", None)?;
        let width = schema.format.as_deref().filter(|_| self.formats_count).and_then(formats::width);
        self.demand(width.is_none_or(|(least, most)| (least..=most).contains(&number)), id, "format", None)
    }

    fn text(&self, id: SchemaId, schema: &Schema, text: &str) -> Outcome {
        if schema.length != Span::default() {
            self.within(schema.length, text.chars().count(), id, "minLength", "maxLength")?;
        }
        self.demand(schema.pattern.as_ref().is_none_or(|pattern| pattern.allows(text)), id, "pattern", None)?;
        let format = schema.format.as_deref().filter(|_| self.formats_count);
        self.demand(format.and_then(|format| formats::holds(format, text)) != Some(false), id, "format", None)
    }

    fn array(&mut self, id: SchemaId, schema: &'a Schema, items: &[Value]) -> Outcome {
        const MOST_COMPARED: usize = 500;
        self.within(schema.item_count, items.len(), id, "minItems", "maxItems")?;
        let rare = schema.rare();
        for (position, item) in items.iter().enumerate() {
            if let Some(element) = rare.prefix_items.get(position).copied().or(schema.items) {
                self.inner(element, item, &position)?;
            }
            let repeats =
                schema.unique_items && position < MOST_COMPARED && items[..position].iter().any(|x| same(x, item));
            self.demand(!repeats, id, "uniqueItems", None)?;
        }
        let Some(wanted) = rare.contains else { return Ok(()) };
        let count = items.iter().filter(|item| self.holds_inside(wanted, item)).count();
        self.within(rare.contains_count, count, id, "contains", "maxContains")
    }

    fn object(&mut self, id: SchemaId, schema: &'a Schema, members: &Map<String, Value>, whole: &Value) -> Outcome {
        let (schemas, rare) = (self.schemas, schema.rare());
        for name in schema.required.iter().filter(|name| !members.contains_key(*name)) {
            self.demand(self.excuses_absence && self.may_be_absent(name), id, "required", Some(name))?;
        }
        self.within(rare.member_count, members.len(), id, "minProperties", "maxProperties")?;
        for (name, member) in members {
            for applying in schema.member_schemas(name) {
                let is_inherited =
                    || schema.additional == Some(applying) && schemas.is_inherited_member(self.applying_here(), name);
                match schemas[applying].types {
                    super::Types::NONE if is_inherited() => {}
                    super::Types::NONE => self.demand(false, id, "additionalProperties", Some(name))?,
                    _ => self.inner(applying, member, name)?,
                }
            }
            if let Some(names) = rare.property_names {
                let allowed = self.holds_inside(names, &Value::from(name.as_str()));
                self.demand(allowed, id, "propertyNames", Some(name))?;
            }
        }
        for (_, needs) in rare.dependent_required.iter().filter(|(name, _)| members.contains_key(name)) {
            for name in needs {
                self.demand(members.contains_key(name), id, "dependentRequired", Some(name))?;
            }
        }
        let mut dependents = rare.dependent_schemas.iter().filter(|(name, _)| members.contains_key(name));
        dependents.try_for_each(|(_, dependent)| self.value(*dependent, whole))
    }

    /// The mark may be on a property of any schema that this one is combined with.
    fn may_be_absent(&self, name: &str) -> bool {
        let parts = self.applying[self.first_here..].iter().flat_map(|id| self.schemas.parts(*id, false));
        parts.filter_map(|part| self.schemas[part].property(name)).any(|p| self.schemas.is_absent_from(p, self.side))
    }
}
