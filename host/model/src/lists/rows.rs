//! Where a reply has its rows, and what it says of the page after.

use restest_plugin_api::{Interaction, Value};
use restest_text::{child, key};

use crate::expression::evaluate;
use crate::identifiers::is_usable;
use crate::vocabulary::is_envelope;

const MOST_DEPTH: usize = 3;
/// Lists that come beside the rows.
const ASIDES: [&str; 9] = ["error", "warning", "link", "included", "facet", "sort", "filter", "message", "aggregation"];
const ROW_IDS: [&str; 10] = ["id", "uuid", "pk", "uid", "guid", "sha", "slug", "key", "code", "name"];
/// The surest first.
const NEXT_TOKENS: [&str; 11] = [
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextmarker",
    "endcursor",
    "continuationtoken",
    "next",
    "nextpage",
    "after",
    "continue",
    "cursor",
];
const NEXT_ADDRESSES: [&str; 7] =
    ["next", "nexthref", "nextlink", "nexturl", "nextpage", "nextpageurl", "odatanextlink"];
const HAS_MORE: [&str; 4] = ["hamore", "hanext", "hanextpage", "more"];

/// Every member outside a reply's lists, the outermost first, each with its pointer and the key of its name.
fn members(reply: &Value) -> Vec<(String, String, &Value)> {
    let mut all = vec![];
    let mut level = vec![(String::new(), reply)];
    for _ in 0..MOST_DEPTH {
        let mut next = vec![];
        for (pointer, holder) in level {
            for (name, value) in holder.as_object().into_iter().flatten() {
                all.push((child(&pointer, name), key(name), value));
                next.push((child(&pointer, name), value));
            }
        }
        level = next;
    }
    all
}

/// The JSON Pointer of the rows, in a reply about `nouns`. `None` if it is no list, or if that isn't clear.
pub fn rows_pointer(reply: &Value, nouns: &[String]) -> Option<String> {
    if reply.is_array() {
        return Some(String::new());
    }
    let mut lists = members(reply);
    lists.retain(|(_, name, value)| value.is_array() && (nouns.contains(name) || !ASIDES.contains(&name.as_str())));
    let named = lists.iter().find(|(_, name, _)| nouns.contains(name) || is_envelope(name));
    let only = lists.first().filter(|_| lists.len() == 1 && reply.get("id").is_none());
    named.or(only).map(|(pointer, ..)| pointer.clone())
}

/// A row's member whose name has this key, and its pointer in the row.
pub fn member_of<'a>(row: &'a Value, wanted: &str) -> Option<(String, &'a Value)> {
    let own = |holder: &'a Value, at: &str| {
        let (name, value) = holder.as_object()?.iter().find(|(name, _)| key(name) == wanted)?;
        Some((child(at, name), value))
    };
    let mut envelopes = row.as_object()?.iter().filter(|(name, _)| is_envelope(&key(name)));
    own(row, "").or_else(|| envelopes.find_map(|(name, inner)| own(inner, &child("", name))))
}

/// What tells a row from the others, and its pointer in the row.
pub fn row_id<'a>(row: &'a Value, nouns: &[String]) -> Option<(String, &'a Value)> {
    if is_usable(row) {
        return Some((String::new(), row));
    }
    let by_noun = nouns.iter().map(|noun| format!("{noun}id"));
    let mut names = ["id".to_owned()].into_iter().chain(by_noun).chain(ROW_IDS.map(String::from));
    names.find_map(|name| member_of(row, &name).filter(|(_, value)| is_usable(value)))
}

fn is_an_address(value: &Value) -> bool {
    value.as_str().is_some_and(|text| ["http://", "https://", "/", "?"].iter().any(|start| text.starts_with(start)))
}

/// The runtime expressions at which a page has a value under one of `names`.
fn named_in(page: &Interaction, names: &[&str]) -> Vec<(String, Value)> {
    let mut all: Vec<(String, String)> = vec![];
    for (pointer, name, value) in page.json().map(members).unwrap_or_default() {
        let pointer = if value.get("href").is_some() { child(&pointer, "href") } else { pointer };
        all.push((name, format!("$response.body#{pointer}")));
    }
    for (name, _) in page.response.iter().flat_map(|reply| &reply.headers) {
        all.push((key(name.strip_prefix("x-").unwrap_or(name)), format!("$response.header.{name}")));
    }
    let of_a_name = |wanted: &&str| Vec::from_iter(all.iter().filter(|(name, _)| name == wanted));
    let valued = |(_, from): &(String, String)| Some((from.clone(), evaluate(from, page).filter(is_usable)?));
    names.iter().flat_map(of_a_name).filter_map(valued).collect()
}

/// The runtime expression for the address of the next page.
pub fn next_address(page: &Interaction) -> Option<String> {
    const IN_A_LINK: &str = "$response.header.link#next";
    let named = || named_in(page, &NEXT_ADDRESSES).into_iter().find(|(_, value)| is_an_address(value));
    evaluate(IN_A_LINK, page).map(|_| IN_A_LINK.into()).or_else(|| Some(named()?.0))
}

/// The runtime expression for the cursor of the next page.
pub fn next_token(page: &Interaction) -> Option<String> {
    // A reply may say again which cursor it was asked for.
    let was_sent = |value: &Value| page.case.parameters.iter().any(|sent| sent.value == *value);
    let is_an_echo = |from: &str, value: &Value| was_sent(value) && !from.to_lowercase().contains("next");
    let mut all = named_in(page, &NEXT_TOKENS).into_iter();
    all.find(|(from, value)| !is_an_address(value) && !is_an_echo(from, value)).map(|(from, _)| from)
}

/// Whether a page says in so many words that there is another, or that there isn't.
pub fn has_more(page: &Interaction) -> Option<bool> {
    let all = members(page.json()?);
    all.into_iter().find_map(|(_, name, value)| value.as_bool().filter(|_| HAS_MORE.contains(&name.as_str())))
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::{Content, Response, json};

    use super::*;

    #[test]
    fn rows_are_found_in_any_envelope() {
        let table = [
            (json!([]), Some("")),
            (json!({"errors": [], "results": []}), Some("/results")),
            (json!({"facets": [{}], "_embedded": {"books": []}}), Some("/_embedded/books")),
            (json!({"data": {"keys": ["a"]}}), Some("/data/keys")),
            (json!({"found": [], "total": 0}), Some("/found")),
            (json!({"id": 1, "tags": []}), None),
            (json!({"added": [], "removed": []}), None),
        ];
        for (reply, expected) in table {
            assert_eq!(rows_pointer(&reply, &["book".into()]).as_deref(), expected, "{reply}");
        }
    }

    #[test]
    fn the_next_page_is_an_address_or_a_token() {
        let link = r#"</a?page=1>; rel="prev", </a?page=3>; rel="next""#;
        let table = [
            (json!({"next": "http://x.test/a?page=2"}), "", Some("$response.body#/next"), None),
            (json!({"_links": {"next": {"href": "/a"}}}), "", Some("$response.body#/_links/next/href"), None),
            (json!({"meta": {"nextCursor": "abc"}}), "", None, Some("$response.body#/meta/nextCursor")),
            (json!({"next": null, "items": [{"cursor": "a"}]}), "", None, None),
            (json!([]), link, Some("$response.header.link#next"), None),
        ];
        for (reply, link, address, token) in table {
            let mut page = Interaction::default();
            page.response =
                Some(Response::new(200, vec![("link".into(), link.into())], Content::new(reply.to_string())));
            assert_eq!((next_address(&page).as_deref(), next_token(&page).as_deref()), (address, token), "{reply}");
        }
    }

    #[test]
    fn a_page_may_say_that_it_is_the_last() {
        for name in ["has_more", "hasNextPage", "hasNext"] {
            let mut page = Interaction::default();
            page.response = Some(Response::new(200, vec![], Content::new(json!({"meta": {name: false}}).to_string())));
            assert_eq!(has_more(&page), Some(false), "{name}");
        }
    }
}
