//! The ways in which a request that crashes differs from one that works, each as a step towards the second.

use restest_document::Operation;
use restest_model::needs::is_odd;
use restest_plugin_api::{Case, Location, Value};
use restest_text::child;
use restest_wire::place::{Root, after, spots};

/// Deeper than this, a value is taken as a whole.
const MOST_DEPTH: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Toward {
    /// What the working request has there, if anything.
    Working(Option<Value>),
    /// One half of a list.
    Half(Vec<Value>),
}

#[derive(Clone, PartialEq)]
pub struct Difference {
    pub root: Root,
    pub place: String,
    pub pointer: String,
    pub toward: Toward,
}

impl Difference {
    pub fn value_in<'a>(&self, case: &'a Case) -> Option<&'a Value> {
        self.root.get(case)?.pointer(&self.pointer)
    }

    /// Whether the other lies at this one's place, or inside it.
    pub fn holds(&self, other: &Self) -> bool {
        let rest = other.pointer.strip_prefix(&self.pointer);
        self.root == other.root && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn undo(&self, case: &mut Case, working: &Case) {
        match &self.toward {
            Toward::Half(items) => {
                self.root.set(case, &self.pointer, items.clone().into());
                return;
            }
            Toward::Working(Some(_)) if self.root.location == Location::Body && case.body.is_none() => {
                case.body.clone_from(&working.body);
            }
            Toward::Working(Some(value)) => _ = self.root.set(case, &self.pointer, value.clone()),
            Toward::Working(None) => _ = self.root.remove(case, &self.pointer),
        }
        let is_inside = |place: &str| after(place, &self.place).is_some();
        case.origins.retain(|place, _| !is_inside(place));
        let theirs = working.origins.iter().filter(|(place, _)| is_inside(place));
        case.origins.extend(theirs.map(|(place, origin)| (place.clone(), origin.clone())));
    }
}

/// Each container comes before what it holds. A path's values count only if they were odd in the `first` crash: the
/// others name its subject.
pub fn differences(operation: &Operation, first: &Case, case: &Case, working: &Case) -> Vec<Difference> {
    let mut found = vec![];
    let roots = |case| spots(operation, case).into_iter().filter(|spot| spot.pointer.is_empty());
    for spot in roots(case).chain(roots(working).filter(|spot| spot.root.get(case).is_none())) {
        let is_subject = spot.root.location == Location::Path
            && !spot.root.get(first).is_some_and(|value| is_odd(first, &spot.place, value));
        if !is_subject {
            let here =
                Difference { root: spot.root, place: spot.place, pointer: spot.pointer, toward: Toward::Working(None) };
            compare(here, case, working, &mut found);
        }
    }
    found
}

fn compare(here: Difference, case: &Case, working: &Case, found: &mut Vec<Difference>) {
    let (mine, theirs) = (here.value_in(case), here.value_in(working));
    if mine == theirs || here.pointer.matches('/').count() > MOST_DEPTH {
        return;
    }
    let are_objects = mine.is_some_and(Value::is_object) && theirs.is_some_and(Value::is_object);
    let is_only_element = here.place.ends_with("[]") && theirs.is_none();
    if !are_objects && !is_only_element {
        found.push(Difference { toward: Toward::Working(theirs.cloned()), ..here.clone() });
    }
    let inside = |place: String, step: &str| Difference { place, pointer: child(&here.pointer, step), ..here.clone() };
    match mine {
        Some(Value::Object(members)) => {
            let lacking = theirs.and_then(Value::as_object).into_iter().flatten().map(|(name, _)| name);
            for name in members.keys().chain(lacking.filter(|name| !members.contains_key(*name))) {
                compare(inside(format!("{}.{name}", here.place), name), case, working, found);
            }
        }
        Some(Value::Array(items)) if items.len() == 1 => {
            compare(inside(format!("{}[]", here.place), "0"), case, working, found);
        }
        Some(Value::Array(items)) if items.len() > 1 => {
            let (first, second) = items.split_at(items.len() / 2);
            found.extend([first, second].map(|half| Difference { toward: Toward::Half(half.into()), ..here.clone() }));
        }
        _ => {}
    }
}
