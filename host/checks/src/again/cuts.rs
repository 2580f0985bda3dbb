//! The ways to make a case smaller.

use restest_document::{Api, Operation};
use restest_model::is_natural_key;
use restest_plugin_api::{Case, Intent, Location, Value};
use restest_text::words;
use restest_wire::place::{Place, Root, Step, after, spots};
use restest_wire::reread::broken_keyword;

const LONG_TEXT: usize = 16;

/// One way to make a case smaller: remove the value at a pointer, or put a simpler one there.
#[derive(Clone, PartialEq)]
pub struct Cut {
    pub root: Root,
    pub place: String,
    pointer: String,
    simpler: Option<Value>,
}

/// Makes a cut, unless it would change whether the document allows the request.
pub fn make_cut(api: &Api, operation: &Operation, case: &mut Case, cut: &Cut) -> bool {
    let mut smaller = case.clone();
    let is_made = match &cut.simpler {
        Some(value) => cut.root.set(&mut smaller, &cut.pointer, value.clone()),
        None => cut.root.remove(&mut smaller, &cut.pointer).is_some(),
    };
    let before = broken_keyword(api, operation, case, &cut.root);
    let now = broken_keyword(api, operation, &smaller, &cut.root);
    let may_mend = case.intent == Intent::Pushing && now != Some("required");
    if !is_made || (now != before && !may_mend) {
        return false;
    }
    let is_left = |place: &str| after(place, &cut.place).is_none();
    smaller.bindings.retain(|binding| is_left(&binding.place));
    if cut.simpler.is_none() {
        smaller.origins.retain(|place, _| is_left(place));
    }
    *case = smaller;
    true
}

pub fn cuts(api: &Api, operation: &Operation, case: &Case) -> Vec<Cut> {
    let changed = case.change.as_ref().map(|change| change.place.as_str());
    let is_raw = case.body.as_ref().is_some_and(|body| body.raw.is_some());
    let mut cuts = vec![];
    for spot in spots(operation, case) {
        // The changed place stays as it is, and so does whatever holds it.
        let touches_change = changed.is_some_and(|changed| {
            after(changed, &spot.place).is_some() || (after(&spot.place, changed).is_some() && changed != "body")
        });
        let is_whole_change = changed == Some("body")
            && case.change.as_ref().is_some_and(|change| change.keyword.as_deref() != Some("content"));
        if touches_change
            || spot.root.location == Location::Path
            || (spot.root.location == Location::Body && (is_raw || is_whole_change))
        {
            continue;
        }
        // What identifies something stays, and so does a name that is made anew each time.
        let origin = case.origins.get(&spot.place);
        let is_new_name = origin.is_some_and(|origin| &*origin.source == "random")
            && words(&spot.place).last().is_some_and(|word| is_natural_key(word));
        let is_identifier = is_new_name
            || origin.is_some_and(|origin| origin.interaction.is_some())
            || case.bindings.iter().any(|binding| after(&binding.place, &spot.place).is_some());
        let is_whole_body = spot.root.location == Location::Body && spot.pointer.is_empty();
        let simpler = match spot.value {
            Value::Array(items) if items.len() > 1 && !is_identifier => {
                vec![items[..items.len() / 2].into(), items[items.len() / 2..].into()]
            }
            Value::String(text) if !is_identifier && text.chars().count() > LONG_TEXT => {
                vec!["a".into(), text.chars().take(text.chars().count() / 2).collect::<String>().into()]
            }
            Value::String(text) if !is_identifier && !text.chars().all(char::is_alphanumeric) => vec!["a".into()],
            Value::Number(number) if !is_identifier && number.as_str().len() > 4 => vec![1.into()],
            _ => vec![],
        };
        let is_required = operation
            .parameter(spot.root.location, &spot.root.name)
            .is_some_and(|p| p.required && spot.pointer.is_empty());
        let removable = !is_whole_body
            && !is_required
            && !spot.place.ends_with("[]")
            && !is_required_member(api, operation, &spot.place);
        let cut = |simpler| Cut {
            root: spot.root.clone(),
            place: spot.place.clone(),
            pointer: spot.pointer.clone(),
            simpler,
        };
        cuts.extend(removable.then_some(None).into_iter().chain(simpler.into_iter().map(Some)).map(cut));
    }
    cuts
}

/// Validation alone can't tell: it reports one keyword, and a mutant already breaks one.
fn is_required_member(api: &Api, operation: &Operation, place: &str) -> bool {
    let Ok(place) = Place::parse(api, operation, place) else { return false };
    let (Some(Step::Member(name)), Some(holder)) =
        (place.steps.last(), place.schemas.get(place.steps.len().wrapping_sub(1)))
    else {
        return false;
    };
    api.schemas.parts(*holder, true).iter().any(|part| api.schemas[*part].required.contains(name))
}
