//! The one set of rules for what an identifier is.

use restest_plugin_api::{HIDDEN, Value};
use restest_text::{key, words};

const MOST_TEXT_BYTES: usize = 16_384;
/// A server makes these up. The other identifiers are names, which a client may choose.
const OPAQUE: [&str; 5] = ["id", "uuid", "guid", "uid", "pk"];
const NAMES: [&str; 7] = ["name", "slug", "key", "code", "number", "index", "identifier"];
/// These tell one thing from another, though paths seldom go by them.
const NATURAL_KEYS: [&str; 12] =
    ["email", "username", "title", "login", "handle", "sku", "isbn", "label", "alias", "hostname", "path", "symbol"];
/// Members that wrap the thing that a reply or a body is about.
const WRAPPERS: [&str; 10] =
    ["data", "item", "result", "content", "value", "record", "entry", "payload", "response", "object"];

/// Whether a word says that a value identifies something, without saying what.
pub fn is_identifier(word: &str) -> bool {
    OPAQUE.contains(&word) || NAMES.contains(&word)
}

pub(crate) fn is_opaque(word: &str) -> bool {
    OPAQUE.contains(&word)
}

/// Whether a name ends in `id` or the like: `id`, `petId`, `tag_ids`, but not `paid`.
pub fn is_id_name(name: &str) -> bool {
    let ending = name.trim_end_matches(['[', ']']).trim_end_matches(['s', 'S']);
    // Most names fail this quick test, which spares splitting them.
    ending.ends_with(['d', 'D', 'k', 'K']) && words(name).last().is_some_and(|word| is_opaque(word))
}

/// Whether a name is that of another thing's id: `petId`, but not `id`.
pub fn is_reference_name(name: &str) -> bool {
    is_id_name(name) && words(name).len() > 1
}

/// Whether two things of a kind can be expected to differ in a member whose name ends in this word.
pub fn is_natural_key(word: &str) -> bool {
    is_identifier(word) || NATURAL_KEYS.contains(&word)
}

/// How likely a field is to be what a path or another body calls a record about `noun` by.
pub fn identifier_weight(name: &str, noun: &str) -> f64 {
    match name {
        "" | "id" | "name" | "number" | "login" | "username" | "slug" => 3.0,
        "path" | "sha" | "ref" | "title" | "handle" | "symbol" => 1.0,
        _ if is_identifier(name) => 2.0,
        _ if !noun.is_empty() && name.strip_prefix(noun).is_some_and(|rest| rest.is_empty() || is_identifier(rest)) => {
            4.0
        }
        _ if !noun.is_empty() && name.ends_with("name") => 0.3,
        _ => 0.0,
    }
}

/// Whether a value could be sent on in another request.
pub fn is_usable(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && text.len() <= MOST_TEXT_BYTES && !text.contains(HIDDEN),
        other => other.is_number(),
    }
}

/// The name of the member that holds the thing, in an envelope such as `{"data": {…}}`.
pub fn envelope(value: &Value) -> Option<&str> {
    let members = value.as_object()?;
    let identifies = |name: &str| ["id", "uuid", "name"].contains(&key(name).as_str());
    if members.iter().any(|(name, member)| is_usable(member) && identifies(name)) {
        return None;
    }
    let mut objects = members.iter().filter(|(_, member)| member.is_object()).map(|(name, _)| name.as_str());
    objects.find(|name| members.len() == 1 || WRAPPERS.contains(&key(name).as_str()))
}

/// The object inside an envelope, or the value itself.
pub fn unwrapped(value: &Value) -> &Value {
    envelope(value).map_or(value, |name| &value[name])
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::json;

    use super::*;

    #[test]
    fn ids_and_references_are_told_by_their_last_word() {
        let table = [
            ("id", true, false),
            ("IDs", true, false),
            ("petId", true, true),
            ("tag_ids[]", true, true),
            ("book_pk", true, true),
            ("paid", false, false),
            ("valid", false, false),
            ("book", false, false),
        ];
        for (name, is_id, is_reference) in table {
            assert_eq!((is_id_name(name), is_reference_name(name)), (is_id, is_reference), "{name}");
        }
    }

    #[test]
    fn an_envelope_is_opened_unless_it_has_an_identifier_of_its_own() {
        assert_eq!(unwrapped(&json!({"data": {"id": 1}, "meta": {}}))["id"], 1);
        assert_eq!(unwrapped(&json!({"pet": {"id": 1}}))["id"], 1);
        assert_eq!(unwrapped(&json!({"id": 2, "data": {"id": 1}}))["id"], 2);
    }
}
