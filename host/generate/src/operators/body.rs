//! Changes to a body as a whole.

use restest_document::schema::Types;
use restest_document::{MediaKind, Operation, essence};
use restest_plugin_api::{Action, Body, Case, Edit, Intent, Random, Value, json};

use super::Site;

fn json_body(case: &Case) -> Option<&Body> {
    case.body.as_ref().filter(|body| MediaKind::of(&body.media_type) == MediaKind::Json)
}

fn violation(action: Action, description: &str, harmless: bool) -> Edit {
    let mut edit = Edit::new("body", action, Intent::RefusalExpected, description);
    edit.harmless = harmless;
    edit
}

pub fn wrong_root(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    if !site.is_whole_body() || site.textual {
        return vec![];
    }
    let is_list = site.shape.kind() == Types::ARRAY;
    let other = if is_list { json!({"a": 1}) } else { json!([1]) };
    // Null is a spelling of "no body", and of an empty one.
    let null_is_harmless = !site.required || site.shape.accepts(&json!({})) || site.shape.accepts(&json!([]));
    vec![
        site.spelling(other, if is_list { "an object for a list" } else { "a list for the body" }, is_list),
        site.violation("abc", "text for the body"),
        site.spelling(Value::Null, "null for the body", null_is_harmless),
    ]
}

pub fn empty_body(operation: &Operation, case: &Case) -> Vec<Edit> {
    let is_required = operation.body.as_ref().is_some_and(|body| body.required);
    Vec::from_iter(
        json_body(case)
            .filter(|_| is_required)
            .map(|_| violation(Action::Raw(String::new()), "required and empty", false)),
    )
}

/// Whether the document gave a range such as `*/*`, so that the body needn't be of the type that it was sent as.
fn takes_any_type(operation: &Operation) -> bool {
    operation
        .body
        .iter()
        .flat_map(|body| &body.media)
        .any(|media| media.is_any_type && !media.media_type.ends_with("json"))
}

pub fn not_json(operation: &Operation, case: &Case) -> Vec<Edit> {
    if takes_any_type(operation) {
        return vec![];
    }
    // A text body labelled as JSON is often meant to be sent bare.
    let body = json_body(case).filter(|body| body.value.is_object() || body.value.is_array());
    let cut_short = |body: &Body| {
        let mut text = body.value.to_string();
        text.pop();
        violation(Action::Raw(text), "not JSON: its last character is missing", false)
    };
    Vec::from_iter(body.map(cut_short))
}

pub fn wrong_content_type(operation: &Operation, case: &Case) -> Vec<Edit> {
    let declared = || operation.body.iter().flat_map(|body| &body.media).map(|media| essence(&media.media_type));
    let label = ["text/plain", "application/xml", "application/json"]
        .into_iter()
        .find(|label| declared().all(|known| known != *label));
    let Some(body) = &case.body else { return vec![] };
    let is_a_range = operation.body.iter().flat_map(|body| &body.media).any(|media| media.is_any_type);
    let wrong = label
        .filter(|_| !is_a_range)
        .map(|label| violation(Action::Label(label.into()), &format!("labelled {label}"), true));
    // These send the body to a parser that fails in ways of its own: for want of a boundary, or of the charset.
    let awkward = ["multipart/form-data".into(), format!("{}; charset=unknown", essence(&body.media_type))];
    let awkward = awkward.map(|label: String| {
        Edit::new("body", Action::Label(label.clone()), Intent::Unknown, format!("labelled {label}"))
    });
    wrong.into_iter().chain(awkward).collect()
}
