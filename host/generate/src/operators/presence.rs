//! Changes to whether a place is there, and whether it holds anything.

use restest_document::schema::Types;
use restest_plugin_api::{Action, Edit, Intent, Location, Random, Value, json};
use restest_text::child;

use super::Site;

pub fn drop_required(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    if !site.required
        || site.value.is_none()
        || site.location == Location::Path
        || site.is_whole_body()
        || site.place.ends_with("[]")
    {
        return vec![];
    }
    let mut edit = site.edit(Action::Remove, Intent::RefusalExpected, "required and left out");
    // The document itself says what its absence means.
    edit.harmless = site.shape.default.is_some() || site.shape.accepts(&Value::Null) && !site.shape.untyped;
    vec![edit]
}

pub fn wrong_location(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    let elsewhere = match site.location {
        _ if !site.required || !site.pointer.is_empty() || site.shape.default.is_some() => return vec![],
        Location::Query => Location::Header,
        Location::Header | Location::Cookie => Location::Query,
        Location::Path | Location::Body => return vec![],
    };
    vec![site.edit(Action::Move(elsewhere), Intent::RefusalExpected, format!("sent in the {}", elsewhere.as_str()))]
}

pub fn send_null(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    if site.textual || site.is_whole_body() {
        return vec![];
    }
    let allowed = site
        .shape
        .accepts(&Value::Null)
        .then(|| site.edit(Action::Set(Value::Null), Intent::Unknown, "null, which is allowed"));
    vec![allowed.unwrap_or_else(|| site.spelling(Value::Null, "null", !site.required || site.shape.default.is_some()))]
}

fn empty(site: &Site<'_>) -> Option<Value> {
    match site.shape.kind() {
        Types::STRING => Some(json!("")),
        Types::ARRAY => Some(json!([])),
        Types::OBJECT => Some(json!({})),
        _ => site.textual.then(|| json!("")),
    }
    .filter(|empty| site.value != Some(empty))
}

pub fn send_empty(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    // Many servers read an empty optional value as an absent one.
    let harmless =
        !site.required && (site.textual || site.shape.choices.is_some() || !site.shape.limits.patterns.is_empty());
    // An empty object lacks its required members, which `dropRequired` tries one by one.
    let is_covered = site.shape.members.iter().any(|member| member.required);
    Vec::from_iter(empty(site).filter(|_| !is_covered).map(|empty| site.spelling(empty, "empty", harmless)))
}

pub fn empty_where_allowed(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    Vec::from_iter(empty(site).map(|empty| site.edit(Action::Set(empty), Intent::Unknown, "empty, which is allowed")))
}

pub fn break_a_dependency(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    let Some(members) = site.value.and_then(Value::as_object) else { return vec![] };
    let mut edits = vec![];
    for schema in site.shape.schemas() {
        let rare = schema.rare();
        let listed = rare.dependent_required.iter().map(|(name, needs)| (name, needs.as_slice()));
        let by_schema = rare.dependent_schemas.iter().map(|(name, id)| (name, site.shape.required_by(*id)));
        for (name, needs) in listed.chain(by_schema).filter(|(name, _)| members.contains_key(*name)) {
            for needed in needs.iter().filter(|needed| members.contains_key(*needed)) {
                let mut edit =
                    site.edit(Action::Remove, Intent::RefusalExpected, format!("needed by `{name}` and left out"));
                (edit.place, edit.pointer) = (format!("{}.{needed}", site.place), Some(child(site.pointer, needed)));
                edits.push(edit);
            }
        }
    }
    edits
}
