//! Drops and simplifies parts of a request for as long as the same fault shows.

use restest_document::{Api, Operation};
use restest_plugin_api::{Case, Location, Purpose, Value};
use restest_wire::place::{Place, Root, Step, after, spots};
use restest_wire::reread::broken_keyword;

use crate::rerun::Rerun;

const MOST_REQUESTS: usize = 24;
const LONG_TEXT: usize = 16;

/// One way to make a case smaller: remove the value at a pointer, or put a simpler one there.
#[derive(Clone, PartialEq)]
struct Cut {
    root: Root,
    place: String,
    pointer: String,
    simpler: Option<Value>,
}

impl Rerun {
    pub(crate) async fn shrink(&mut self, mut smallest: Case) {
        let builder = self.builder.clone();
        let Some(operation) = builder.api.operation(&smallest.operation) else { return };
        let mut failed: Vec<Cut> = vec![];
        // Half of the cuts at once, then fewer after each miss: most parts of a request have nothing to do with its fault.
        let mut batch = usize::MAX;
        for _ in 0..MOST_REQUESTS {
            let mut candidate = smallest.clone();
            let mut made: Vec<Cut> = vec![];
            for cut in cuts(&builder.api, operation, &smallest).into_iter().filter(|cut| !failed.contains(cut)) {
                let overlaps =
                    made.iter().any(|other| other.root == cut.root && after(&cut.place, &other.place).is_some());
                if made.len() < batch && !overlaps && self.cut(operation, &mut candidate, &cut) {
                    made.push(cut);
                }
            }
            if made.is_empty() {
                return;
            }
            // A deletion that went through has used up its subject.
            if operation.method == "DELETE" && self.inquiry.steps.len() > 1 {
                let Some(original) =
                    self.inquiry.steps.last().cloned().filter(|_| operation.template.gaps().count() > 0)
                else {
                    return;
                };
                if self.prepare(Purpose::Shrink).await.is_err() {
                    return;
                }
                let fresh = self.adapted(&original.case);
                candidate
                    .parameters
                    .iter_mut()
                    .zip(fresh.parameters)
                    .filter(|(p, _)| p.location == Location::Path)
                    .for_each(|(p, new)| *p = new);
                candidate.origins.extend(fresh.origins.into_iter().filter(|(_, origin)| origin.interaction.is_some()));
            }
            let Some((answer, _)) = self.send(candidate, Purpose::Shrink, true, true).await else { return };
            match (answer.findings.contains(&self.inquiry.finding), made.len()) {
                (true, _) => smallest = answer.interaction.case.clone(),
                (false, 1) => {
                    failed.append(&mut made);
                    batch = usize::MAX;
                }
                (false, count) => batch = count / 2,
            }
        }
    }

    /// Makes a cut, unless it would change whether the document allows the request.
    fn cut(&self, operation: &Operation, case: &mut Case, cut: &Cut) -> bool {
        let mut smaller = case.clone();
        let made = match &cut.simpler {
            Some(value) => cut.root.set(&mut smaller, &cut.pointer, value.clone()),
            None => cut.root.remove(&mut smaller, &cut.pointer).is_some(),
        };
        let broken = |case: &Case| broken_keyword(&self.builder.api, operation, case, &cut.root);
        let is_pushing = case.intent == restest_plugin_api::Intent::Pushing;
        let (before, now) = (broken(case), broken(&smaller));
        if !made || (now != before && !(is_pushing && now != Some("required"))) {
            return false;
        }
        if cut.simpler.is_none() {
            smaller.origins.retain(|place, _| after(place, &cut.place).is_none());
        }
        *case = smaller;
        true
    }
}

fn cuts(api: &Api, operation: &Operation, case: &Case) -> Vec<Cut> {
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
        let is_identifier = case.origins.get(&spot.place).is_some_and(|origin| origin.interaction.is_some());
        let is_whole_body = spot.root.location == Location::Body && spot.pointer.is_empty();
        let simpler = match spot.value {
            Value::Array(items) if items.len() > 1 => {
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
