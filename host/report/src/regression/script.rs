//! A finding's steps with holes for new names, and for the values that come from earlier replies.

use std::sync::Arc;

use foldhash::HashMap;
use restest_model::LIST;
use restest_model::evaluate;
use restest_plugin_api::{Case, Content, Interaction, Location, Quality, Request, Value};
use restest_text::{child, steps};

use super::fresh::{names_a_new_thing, renewed};
use super::holes::{Holes, Piece, Source, Spelling};
use super::splice::{Swap, body_spelling, splice};
use crate::model::Fault;

/// A shorter name may be inside other text by chance.
const DISTINCTIVE: usize = 12;

/// A check waits only if its rows are late. A test can't look first, so it always does.
const SECONDS_FOR_NEW_ROWS: u32 = 2;

pub struct Step<'a> {
    pub saved: &'a Interaction,
    /// With holes. Its `url` starts at the path.
    pub request: Request,
    pub origin: &'a str,
    pub url_spelling: Spelling,
    pub body_spelling: Spelling,
    /// To wait before it is sent.
    pub pause_seconds: Option<u32>,
    /// The saved step, with holes in its case.
    holed: Interaction,
}

pub struct Script<'a> {
    pub fault: &'a Fault,
    pub steps: Vec<Step<'a>>,
    pub holes: Holes,
    /// A value from an earlier step couldn't be found in a request's bytes, and is as it was in the run.
    pub has_stale_values: bool,
    /// What took the place of each old name.
    renamed: HashMap<String, Value>,
}

/// One scalar of a request.
struct Slot {
    location: Location,
    /// Which parameter it is in; `None` for the body.
    parameter: Option<usize>,
    place: String,
    pointer: String,
    value: Value,
}

fn slots(case: &Case) -> Vec<Slot> {
    fn add(all: &mut Vec<Slot>, root: (Location, Option<usize>), place: String, pointer: String, value: &Value) {
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    add(all, root, format!("{place}.{name}"), child(&pointer, name), member);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    add(all, root, format!("{place}[]"), format!("{pointer}/{index}"), item);
                }
            }
            Value::String(_) | Value::Number(_) => {
                all.push(Slot { location: root.0, parameter: root.1, place, pointer, value: value.clone() });
            }
            _ => {}
        }
    }
    let mut all = vec![];
    for (position, one) in case.parameters.iter().enumerate().filter(|_| case.address.is_none()) {
        add(&mut all, (one.location, Some(position)), one.name.clone(), String::new(), &one.value);
    }
    if let Some(body) = case.body.as_ref().filter(|body| body.raw.is_none()) {
        add(&mut all, (Location::Body, None), "body".into(), String::new(), &body.value);
    }
    all
}

/// A pointer as members and indexes. The reply tells which a number is.
pub fn path_to(pointer: &str, mut reply: Option<&Value>) -> Vec<Value> {
    let mut path = vec![];
    for name in steps(pointer) {
        let index = name.parse::<usize>().ok().filter(|_| !reply.is_some_and(Value::is_object));
        reply = reply.and_then(|holder| index.map_or_else(|| holder.get(&*name), |index| holder.get(index)));
        path.push(index.map_or_else(|| Value::from(&*name), Value::from));
    }
    path
}

impl<'a> Script<'a> {
    pub fn of(fault: &'a Fault) -> Self {
        let texts = serde_json::to_string(&(&fault.steps, &fault.expect)).unwrap_or_default();
        let holes = Holes::new(&texts);
        let mut script = Self { fault, steps: vec![], holes, has_stale_values: false, renamed: HashMap::default() };
        for saved in &fault.steps {
            let step = script.step(saved);
            script.steps.push(step);
        }
        script
    }

    /// What a runtime expression stands for in an earlier step. `old` is what it was in the run, if that is known.
    pub fn earlier(&mut self, id: u64, from: &str, old: Option<&Value>) -> Option<Value> {
        let step = self.steps.iter().position(|step| step.saved.id == id)?;
        let (source, fragment) = from.split_once('#').unwrap_or((from, ""));
        let source = match source.strip_prefix("$response.header.") {
            Some(_) if fragment == "next" => Source::NextLink { step },
            Some(name) => Source::Header { step, name: name.into(), segment: fragment.parse().ok() },
            None if source == "$response.body" => {
                Source::Body { step, path: path_to(fragment, self.steps[step].saved.json()) }
            }
            None => {
                let sent = evaluate(from, &self.steps[step].holed)?;
                return Some(old.map_or_else(|| sent.clone(), |old| self.holes.like(old, &self.holes.text(&sent))));
            }
        };
        let hole = self.holes.add(source);
        Some(old.map_or_else(|| hole.as_str().into(), |old| self.holes.like(old, &hole)))
    }

    fn value_for(&mut self, saved: &Interaction, slot: &Slot) -> Option<Value> {
        let mut bindings = saved.case.bindings.iter();
        let with_location = format!("{}:{}", slot.location.as_str(), slot.place);
        let is_its_place = |place: &String| *place == slot.place || *place == with_location;
        if let Some(binding) = bindings.find(|one| is_its_place(&one.place) && one.pointer == slot.pointer) {
            return self.earlier(binding.step, &binding.from, Some(&slot.value));
        }
        let mut needs = self.fault.needs.iter().flatten();
        let can_vary = |quality| matches!(quality, Quality::Given | Quality::Repeated | Quality::Long);
        if needs.any(|need| need.place == slot.place && !can_vary(need.quality)) {
            return None;
        }
        let old = slot.value.to_string();
        if !self.renamed.contains_key(&old) && names_a_new_thing(&saved.case, slot.location, &slot.place) {
            self.renamed.extend(renewed(&slot.value, &mut self.holes).map(|new| (old.clone(), new)));
        }
        self.renamed.get(&old).cloned().or_else(|| self.with_new_names(&slot.value))
    }

    /// Text that has an old name inside it, with what took that name's place.
    pub fn with_new_names(&self, value: &Value) -> Option<Value> {
        let text = value.as_str()?;
        let replaced = |(old, new): (&String, &Value)| {
            let old = old
                .strip_prefix('"')?
                .strip_suffix('"')
                .filter(|old| old.len() >= DISTINCTIVE && text.contains(old))?;
            Some((old.len(), text.replace(old, new.as_str()?)))
        };
        self.renamed.iter().filter_map(replaced).max().map(|(_, text)| text.into())
    }

    fn step(&mut self, saved: &'a Arc<Interaction>) -> Step<'a> {
        let url = &saved.request.url;
        let origin = &url[..url.match_indices('/').nth(2).map_or(url.len(), |(path, _)| path)];
        let (mut request, mut holed) = (saved.request.clone(), saved.without_response());
        request.url = url[origin.len()..].into();
        for slot in slots(&saved.case) {
            let Some(new) = self.value_for(saved, &slot) else { continue };
            let (root, name) = match slot.parameter {
                Some(position) => {
                    (Some(&mut holed.case.parameters[position].value), &saved.case.parameters[position].name)
                }
                None => (holed.case.body.as_mut().map(|body| &mut body.value), &slot.place),
            };
            let swap = Swap { location: slot.location, name: name.clone(), old: slot.value, new };
            let is_spliced = splice(&mut request, saved, &swap, &self.holes).is_some();
            self.has_stale_values |= !is_spliced && saved.case.bindings.iter().any(|one| one.place == slot.place);
            if let Some(value) = root.and_then(|root| root.pointer_mut(&slot.pointer)).filter(|_| is_spliced) {
                *value = swap.new;
            }
        }
        let body_spelling = body_spelling(saved);
        if let Some(body) = holed.case.body.as_ref().filter(|_| body_spelling == Spelling::InJson) {
            request.body = Some(Content::new(self.holes.json(&body.value)));
        }
        let mut url_spelling = Spelling::InUrl;
        let address = saved.case.bindings.iter().find(|binding| binding.place.is_empty());
        if let Some(hole) = address.and_then(|binding| self.earlier(binding.step, &binding.from, None)) {
            (request.url, url_spelling) = (self.holes.text(&hole), Spelling::Path);
        }
        let pause_seconds = saved.case.series.as_ref().and_then(|mark| match mark.pause_seconds {
            0 => (mark.role == LIST && !self.steps.is_empty()).then_some(SECONDS_FOR_NEW_ROWS),
            seconds => Some(seconds),
        });
        Step { saved, request, origin, url_spelling, body_spelling, pause_seconds, holed }
    }

    /// The variables that a step's reply gives, or with `None` the fresh ones.
    pub fn variables_from(&self, step: Option<usize>) -> impl Iterator<Item = (usize, &Source)> {
        self.holes.sources.iter().enumerate().filter(move |(_, source)| source.step() == step)
    }

    /// A fresh value is of letters and digits, which are the same everywhere.
    pub fn spelling(&self, variable: usize, of_its_place: Spelling) -> Spelling {
        if self.holes.sources[variable].step().is_none() { Spelling::Plain } else { of_its_place }
    }

    /// The spellings other than the plain one in which the steps use a variable.
    pub fn spellings_of(&self, variable: usize) -> Vec<Spelling> {
        let mut spellings = indexmap::IndexSet::new();
        for step in &self.steps {
            let body = step.request.body.as_ref().and_then(|body| body.text.as_deref()).unwrap_or_default();
            for (text, spelling) in [(&*step.request.url, step.url_spelling), (body, step.body_spelling)] {
                if self.holes.pieces(text).iter().any(|piece| matches!(piece, Piece::Hole(one) if *one == variable)) {
                    spellings.insert(self.spelling(variable, spelling));
                }
            }
        }
        spellings.into_iter().filter(|spelling| *spelling != Spelling::Plain).collect()
    }
}

/// A variable's name in a language that needs one for each spelling.
pub fn name_of(variable: usize, spelling: Spelling) -> String {
    let suffix = match spelling {
        Spelling::Plain => "",
        Spelling::InUrl => "_in_url",
        Spelling::InJson => "_in_json",
        Spelling::Path => "_path",
    };
    format!("value{}{suffix}", variable + 1)
}
