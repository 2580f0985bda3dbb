//! Places, as dictionaries write them: a parameter's name or `body`, then `.property` and `[]` steps.

use restest_document::schema::{SchemaId, Types};
use restest_document::{Api, Operation};
use restest_plugin_api::{Case, Location, Origin, Parameter, Value};
use restest_text::{nearest, push_step, steps};

/// A parameter, or the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub location: Location,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Member(String),
    Elements,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    /// The root as it is written in a place.
    pub label: String,
    pub steps: Vec<Step>,
    /// The schema of the root, then of each step for as long as the document has one.
    pub schemas: Vec<SchemaId>,
}

impl Place {
    /// Reads a place of an operation. Declared names may hold dots and brackets, so the longest one that fits wins.
    pub fn parse(api: &Api, operation: &Operation, text: &str) -> Result<Self, String> {
        let mut roots: Vec<(String, &str, Root, SchemaId)> = vec![];
        for media in operation.body.iter().flat_map(|body| &body.media) {
            roots.push(("body".into(), "body", Root::body(), media.schema));
        }
        for p in &operation.parameters {
            for written in [p.name.clone(), format!("{}:{}", p.location.as_str(), p.name)] {
                roots.push((written, &p.place, Root { location: p.location, name: p.name.clone() }, p.schema));
            }
        }
        roots.sort_by_key(|(written, ..)| std::cmp::Reverse(written.len()));
        let mut first_error = None;
        for (written, label, root, schema) in &roots {
            let Some(rest) = after(text, written) else { continue };
            let mut place = Self { root: root.clone(), label: (*label).into(), steps: vec![], schemas: vec![*schema] };
            match place.descend(api, rest) {
                Ok(()) => return Ok(place),
                Err(why) => _ = first_error.get_or_insert(why),
            }
        }
        Err(first_error.unwrap_or_else(|| match nearest(text, roots.iter().map(|(_, label, ..)| *label)) {
            Some(near) => format!("the operation has no such place; the nearest is `{near}`"),
            None => "the operation has no such place: it takes no parameters and no body".into(),
        }))
    }

    fn descend(&mut self, api: &Api, mut rest: &str) -> Result<(), String> {
        while !rest.is_empty() {
            let schema = self.schema();
            let parts = schema.map(|id| api.schemas.parts(id, true)).unwrap_or_default();
            let may_be = |types| schema.is_none_or(|id| api.schemas[id].types.has(types));
            let declared = parts.iter().flat_map(|id| &api.schemas[*id].properties);
            if let Some(after) = rest.strip_prefix("[]") {
                if !may_be(Types::ARRAY) {
                    return Err(format!("there is no such place: `{self}` is not a list"));
                }
                self.schemas.extend(schema.and_then(|id| api.schemas.items(id)));
                self.steps.push(Step::Elements);
                rest = after;
                continue;
            }
            let named = rest.strip_prefix('.').ok_or("there is no such place: a step is `.property` or `[]`")?;
            let fitting = declared.clone().filter(|(name, _)| after(named, name).is_some());
            let name = match fitting.map(|(name, _)| name).max_by_key(|name| name.len()) {
                Some(name) => name.as_str(),
                None => named.split(['.', '[']).next().unwrap_or_default(),
            };
            let member = schema.and_then(|id| api.schemas.member(id, name));
            let member = member.filter(|id| api.schemas[*id].types != Types::NONE);
            match nearest(name, declared.map(|(name, _)| name.as_str())).filter(|_| member.is_none()) {
                Some(near) => return Err(format!("there is no such place; the nearest is `{self}.{near}`")),
                None if name.is_empty() || !may_be(Types::OBJECT) => {
                    return Err(format!("there is no such place: `{self}` has no such property"));
                }
                None => {}
            }
            self.schemas.extend(member);
            self.steps.push(Step::Member(name.into()));
            rest = &named[name.len()..];
        }
        Ok(())
    }

    /// The schema at the place itself.
    pub fn schema(&self) -> Option<SchemaId> {
        self.schemas.get(self.steps.len()).copied()
    }

    /// The JSON Pointer inside the root, taking the first element of each list.
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();
        for step in &self.steps {
            push_step(&mut pointer, if let Step::Member(name) = step { name } else { "0" });
        }
        pointer
    }

    pub fn get<'a>(&self, case: &'a Case) -> Option<&'a Value> {
        self.root.get(case)?.pointer(&self.pointer())
    }

    /// Sets the value, making the objects and lists that lead to it.
    pub fn set(&self, case: &mut Case, value: Value) -> bool {
        let Some(mut here) = self.root.get_or_add(case) else { return false };
        for step in &self.steps {
            if here.is_null() {
                *here = if *step == Step::Elements { Value::Array(vec![]) } else { Value::Object(Default::default()) };
            }
            here = match (step, here) {
                (Step::Member(name), Value::Object(members)) => members.entry(name).or_insert(Value::Null),
                (Step::Elements, Value::Array(items)) => {
                    items.resize(items.len().max(1), Value::Null);
                    &mut items[0]
                }
                _ => return false,
            };
        }
        *here = value;
        true
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.label)?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Member(name) => write!(f, ".{name}"),
            Step::Elements => f.write_str("[]"),
        })
    }
}

/// What follows `start`, if `start` is a whole number of steps.
pub fn after<'a>(place: &'a str, start: &str) -> Option<&'a str> {
    place.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('.') || rest.starts_with("[]"))
}

/// The name at the end of a place.
pub fn name_of(place: &str) -> &str {
    place.rsplit(['.', ':']).next().unwrap_or_default()
}

/// Where the value at a place came from, or else the value that holds it.
pub fn origin_of<'a>(case: &'a Case, place: &str) -> Option<&'a Origin> {
    case.origins.iter().rev().find(|(known, _)| after(place, known).is_some()).map(|(_, origin)| origin)
}

impl Root {
    pub fn body() -> Self {
        Self { location: Location::Body, name: "body".into() }
    }

    /// The parameter or body of an operation that a place lies in. `header:NAME` is a header that it needn't declare.
    pub fn of(operation: &Operation, place: &str) -> Option<Self> {
        let fitting = operation.parameters.iter().filter(|p| after(place, &p.place).is_some());
        match fitting.max_by_key(|p| p.place.len()) {
            Some(p) => Some(Self { location: p.location, name: p.name.clone() }),
            None => match place.strip_prefix("header:") {
                Some(name) => Some(Self { location: Location::Header, name: name.into() }),
                None => after(place, "body").map(|_| Self::body()),
            },
        }
    }

    fn position(&self, case: &Case) -> Option<usize> {
        case.parameters.iter().position(|p| p.location == self.location && p.name == self.name)
    }

    pub fn get<'a>(&self, case: &'a Case) -> Option<&'a Value> {
        match self.location {
            Location::Body => case.body.as_ref().map(|body| &body.value),
            location => case.parameter(location, &self.name),
        }
    }

    fn get_or_add<'a>(&self, case: &'a mut Case) -> Option<&'a mut Value> {
        if self.location == Location::Body {
            return case.body.as_mut().map(|body| &mut body.value);
        }
        let position = self.position(case).unwrap_or_else(|| {
            case.parameters.push(Parameter::new(self.location, &self.name, Value::Null));
            case.parameters.len() - 1
        });
        Some(&mut case.parameters[position].value)
    }

    /// Sets the value at a JSON Pointer whose parent is there.
    pub fn set(&self, case: &mut Case, pointer: &str, value: Value) -> bool {
        if !pointer.is_empty() && self.get(case).is_none() {
            return false;
        }
        let Some(root) = self.get_or_add(case) else { return false };
        if let Some(present) = root.pointer_mut(pointer) {
            *present = value;
            return true;
        }
        match split_last(root, pointer) {
            Some((Value::Object(members), name)) => _ = members.insert(name, value),
            Some((Value::Array(items), position)) if position == items.len().to_string() => items.push(value),
            _ => return false,
        }
        true
    }

    pub fn remove(&self, case: &mut Case, pointer: &str) -> Option<Value> {
        match (pointer, self.location) {
            ("", Location::Body) => case.body.take().map(|body| body.value),
            ("", _) => self.position(case).map(|position| case.parameters.remove(position).value),
            _ => match self.get(case).is_some().then(|| split_last(self.get_or_add(case)?, pointer))?? {
                (Value::Object(members), name) => members.shift_remove(&name),
                (Value::Array(items), position) => {
                    position.parse().ok().filter(|position| *position < items.len()).map(|at| items.remove(at))
                }
                _ => None,
            },
        }
    }
}

fn split_last<'a>(root: &'a mut Value, pointer: &str) -> Option<(&'a mut Value, String)> {
    let (parent, last) = pointer.split_at(pointer.rfind('/')?);
    Some((root.pointer_mut(parent)?, steps(last).next()?))
}

/// One value somewhere in a case.
pub struct Spot<'a> {
    pub root: Root,
    pub place: String,
    pub pointer: String,
    pub value: &'a Value,
}

/// Every value in a case, each container before what it holds.
pub fn spots<'a>(operation: &Operation, case: &'a Case) -> Vec<Spot<'a>> {
    fn add<'a>(spots: &mut Vec<Spot<'a>>, root: &Root, place: String, pointer: String, value: &'a Value) {
        spots.push(Spot { root: root.clone(), place: place.clone(), pointer: pointer.clone(), value });
        for (name, member) in value.as_object().into_iter().flatten() {
            add(spots, root, format!("{place}.{name}"), restest_text::child(&pointer, name), member);
        }
        for (position, item) in value.as_array().into_iter().flatten().enumerate() {
            add(spots, root, format!("{place}[]"), format!("{pointer}/{position}"), item);
        }
    }
    let mut spots = vec![];
    for p in &case.parameters {
        let label = operation.parameter(p.location, &p.name).map_or(&p.name, |declared| &declared.place);
        add(&mut spots, &Root { location: p.location, name: p.name.clone() }, label.clone(), String::new(), &p.value);
    }
    if let Some(body) = &case.body {
        add(&mut spots, &Root::body(), "body".into(), String::new(), &body.value);
    }
    spots
}
