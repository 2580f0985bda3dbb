//! A small API that keeps what it is sent. Every crash of it reads the same.

use std::collections::BTreeMap;

use super::*;

/// Says whether an order's body crashes its creation.
pub type Bug = fn(&Value) -> bool;

pub const NO_QUANTITY: Bug = |order| order["quantity"] == 0;
pub const EMPTY_NOTE: Bug = |order| order["note"] == "";
pub const BY_SEA: Bug = |order| order["delivery"] == "sea";

pub fn scratch() -> Scratch {
    let order = json!({"type": "object", "required": ["quantity"], "properties": {
        "quantity": {"type": "integer", "minimum": 0, "maximum": 99},
        "note": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "delivery": {"enum": ["air", "road", "sea"]},
    }});
    let named = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    let mut ordering = posting(order);
    ordering["parameters"] = json!([required("path", "shopId", json!({"type": "integer"}))]);
    Scratch::with(json!({
        "/shops": {"post": posting(named), "get": taking(json!([]))},
        "/shops/{shopId}/orders": {"post": ordering},
    }))
}

fn is_an_order(body: &Value) -> bool {
    body["quantity"].as_u64().is_some_and(|quantity| quantity <= 99)
        && body.get("note").is_none_or(Value::is_string)
        && body.get("tags").is_none_or(|tags| tags.as_array().is_some_and(|tags| tags.iter().all(Value::is_string)))
        && body.get("delivery").is_none_or(|way| ["air", "road", "sea"].iter().any(|known| way == known))
}

/// Its shops are numbered from `first_id`, so that another copy's ids name nothing here.
pub fn start(first_id: u64, bugs: &[Bug]) -> Mock {
    let bugs = bugs.to_vec();
    let mut shops: BTreeMap<u64, Value> = BTreeMap::new();
    Mock::start(move |seen| {
        let body = seen.json();
        let is_json = seen.header("content-type").is_some_and(|label| label.starts_with("application/json"));
        let shop = seen.path().split('/').nth(2).map(|id| id.parse().is_ok_and(|id| shops.contains_key(&id)));
        match (seen.method.as_str(), shop) {
            ("GET", None) => Reply::json(200, shops.values().rev().take(5).cloned().collect()),
            (_, Some(false)) => Reply::status(404),
            (_, None) if is_json && body["name"].is_string() => {
                let id = first_id + shops.len() as u64;
                shops.insert(id, json!({"id": id, "name": body["name"]}));
                Reply::json(201, shops[&id].clone())
            }
            (_, Some(true)) if is_json && is_an_order(&body) => match bugs.iter().any(|crashes| crashes(&body)) {
                true => Reply::bytes(500, "text/plain", "Internal Server Error"),
                false => Reply::json(201, body),
            },
            _ => Reply::status(400),
        }
    })
}

/// The titles of the causes that are errors, and known or not, in order of the alphabet.
pub fn errors(ran: &Ran, known: bool) -> Vec<String> {
    let report = ran.report();
    let causes = list(&report["causes"]).iter().filter(|cause| cause["severity"] == "error" && cause["known"] == known);
    let mut titles: Vec<String> = causes.map(|cause| text(&cause["title"]).into()).collect();
    titles.sort();
    titles
}
