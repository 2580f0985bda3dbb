//! OpenAPI Overlay 1.0 and 1.1: corrections to a document, made before it is read.

use restest_text::{Entry, MOST_BYTES, Parsed, Problem, scalar_text, steps};
use serde_json::Value;
use serde_json_path::JsonPath;

const MOST_QUERY_BYTES: usize = 1_000;
const MOST_QUERY_DEPTH: usize = 8;
const MOST_POINTER_STEPS: usize = 100;

/// Applies each action in turn. Returns a notice for each that matches nothing or can't be applied.
pub fn apply_overlay(overlay: &Parsed, document: &mut Value) -> Result<Vec<String>, Problem> {
    let root = Entry::root(overlay);
    let version = root.get("overlay").ok_or_else(|| root.problem("has no `overlay` member; write `overlay: 1.1.0`"))?;
    if scalar_text(version.value).is_none_or(|number| number.split('.').next() != Some("1")) {
        return Err(version.problem(format!("version {} can't be read; use Overlay 1.0 or 1.1", version.shown())));
    }
    let advice = "an overlay needs `actions`, a list";
    let actions = root.get("actions").ok_or_else(|| root.problem(advice))?.elements(advice)?;
    let mut bytes_left = MOST_BYTES;
    let notice =
        |action: &Entry<'_>| Some(action.problem(apply(action.value, document, &mut bytes_left).err()?).to_string());
    Ok(actions.iter().filter_map(notice).collect())
}

/// RFC 9535. The parser's time grows steeply with nesting, so that is limited first.
pub(crate) fn json_path(written: &str) -> Result<JsonPath, String> {
    let depths = written.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([".contains(&byte))).saturating_sub(usize::from(b")]".contains(&byte)));
        Some(*depth)
    });
    if written.len() > MOST_QUERY_BYTES || depths.max() > Some(MOST_QUERY_DEPTH) {
        return Err(format!("a JSONPath may have {MOST_QUERY_BYTES} characters, and brackets {MOST_QUERY_DEPTH} deep"));
    }
    JsonPath::parse(written.trim()).map_err(|error| {
        format!("`{written}` is not an RFC 9535 JSONPath ({error}); a name with `/` or `-` goes in brackets, as in $.paths['/pets']")
    })
}

fn pointers(written: &str, document: &Value) -> Result<Vec<String>, String> {
    let found = json_path(written)?.query_located(document).dedup();
    Ok(found.locations().map(|location| location.to_json_pointer()).collect())
}

fn apply(action: &Value, document: &mut Value, bytes_left: &mut usize) -> Result<(), String> {
    let target = action["target"].as_str().ok_or("an action needs a `target`, such as $.paths['/pets'].get")?;
    let mut targets = pointers(target, document)?;
    if targets.is_empty() {
        return Err(format!("`{target}` matches nothing in the document"));
    }
    if action["remove"] == true {
        // Later elements go first, so that the positions of earlier ones still hold.
        targets.sort_by_cached_key(|pointer| steps(pointer).map(|step| (step.len(), step)).collect::<Vec<_>>());
        return targets.iter().rev().try_for_each(|pointer| remove(document, pointer));
    }
    let update = match (action.get("update"), action["copy"].as_str()) {
        (Some(update), _) => update.clone(),
        (None, Some(source)) => match &pointers(source, document)?[..] {
            [only] => document.pointer(only).cloned().unwrap_or_default(),
            found => return Err(format!("`copy` must match one value, and `{source}` matches {}", found.len())),
        },
        (None, None) => return Err("an action needs `update`, `copy` or `remove: true`".into()),
    };
    let growth = update.to_string().len().saturating_mul(targets.len());
    *bytes_left = bytes_left.checked_sub(growth).ok_or("the overlay adds more than the limit of 64 MiB")?;
    if targets.iter().any(|pointer| steps(pointer).count() + depth_of(&update) > MOST_POINTER_STEPS) {
        return Err(format!("the result would be nested deeper than the limit of {MOST_POINTER_STEPS}"));
    }
    let mut outcome = Ok(());
    for pointer in &targets {
        match document.pointer_mut(pointer) {
            Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
            Some(found) => outcome = outcome.and(merge(found, &update, pointer)),
            None => {}
        }
    }
    outcome
}

fn depth_of(value: &Value) -> usize {
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|members| members.values()));
    inner.map(|one| 1 + depth_of(one)).max().unwrap_or(0)
}

fn remove(document: &mut Value, pointer: &str) -> Result<(), String> {
    let (parent, _) = pointer.rsplit_once('/').ok_or("the whole document can't be removed")?;
    let last = steps(pointer).last().unwrap_or_default();
    match (document.pointer_mut(parent), last.parse::<usize>()) {
        (Some(Value::Object(members)), _) => _ = members.shift_remove(&last),
        (Some(Value::Array(items)), Ok(position)) if position < items.len() => _ = items.remove(position),
        _ => {}
    }
    Ok(())
}

/// What doesn't fit is left out, and the rest is merged all the same.
fn merge(target: &mut Value, update: &Value, at: &str) -> Result<(), String> {
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    match (target, update) {
        (Value::Object(members), Value::Object(updates)) => {
            let mut outcome = Ok(());
            for (name, update) in updates {
                outcome = outcome.and(merge(
                    members.entry(name).or_insert(Value::Null),
                    update,
                    &restest_text::child(at, name),
                ));
            }
            return outcome;
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (target, _) if target.is_null() || (is_scalar(target) && is_scalar(update)) => *target = update.clone(),
        // In YAML, `components:` with nothing under it.
        (_, Value::Null) => {}
        _ => return Err(format!("the update is of another type than #{at}, which is left as it was")),
    }
    Ok(())
}
