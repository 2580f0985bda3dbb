//! One table behind a list, a creation and an item's read, PATCH and DELETE. A test supplies the list.

use std::collections::{BTreeMap, HashMap};

use super::*;

pub struct Query(HashMap<String, String>);

impl Query {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.text(name)?.parse().ok().filter(|number| *number < 1 << 30)
    }
}

pub fn cut(rows: &[Value], start: usize, size: usize) -> Vec<Value> {
    rows.iter().skip(start).take(size).cloned().collect()
}

pub fn ok(body: impl Into<Value>) -> Reply {
    Reply::json(200, body.into())
}

pub fn query(name: &str, schema: Value) -> Value {
    json!({"in": "query", "name": name, "schema": schema})
}

pub fn whole(least: u32) -> Value {
    json!({"type": "integer", "minimum": least, "maximum": 10_000})
}

pub fn scratch(parameters: Value) -> Scratch {
    let members = json!({
        "name": {"type": "string"},
        "price": {"type": "integer", "minimum": 1, "maximum": 500},
        "colour": {"type": "string", "enum": ["red", "green", "blue"]},
        "archived": {"type": "boolean"},
        "currency": {"type": "string", "enum": ["EUR", "USD"]},
    });
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    Scratch::with(json!({
        "/things": {
            "get": taking(parameters),
            "post": posting(json!({"type": "object", "required": ["name"], "properties": members})),
        },
        "/things/{id}": {
            "parameters": id,
            "get": taking(json!([])),
            "patch": posting(json!({"type": "object", "properties": members})),
            "delete": taking(json!([])),
        },
    }))
}

/// `patch` applies a body to a row.
pub fn start(
    mut listing: impl FnMut(&[Value], &Query) -> Reply + Send + 'static,
    patch: fn(&mut Value, &Value),
) -> Mock {
    let (mut rows, mut made) = (BTreeMap::<u64, Value>::new(), 0);
    Mock::start(move |seen| {
        let id = seen.path().strip_prefix("/things/").map(|id| id.parse().unwrap_or(0));
        let mut body = seen.json();
        match (seen.method.as_str(), id) {
            ("GET", None) => {
                let pairs = url::form_urlencoded::parse(seen.target.split_once('?').unwrap_or_default().1.as_bytes());
                listing(&Vec::from_iter(rows.values().cloned()), &Query(pairs.into_owned().collect()))
            }
            ("POST", None) if body["name"].is_string() => {
                made += 1;
                body["id"] = made.into();
                rows.insert(made, body.clone());
                Reply::json(201, body)
            }
            (_, None) => Reply::status(400),
            (_, Some(id)) if !rows.contains_key(&id) => Reply::status(404),
            ("DELETE", Some(id)) => rows.remove(&id).map_or(Reply::status(404), |_| Reply::status(204)),
            (method, Some(id)) => {
                if method == "PATCH" && body.is_object() {
                    patch(rows.get_mut(&id).unwrap(), &body);
                }
                ok(rows[&id].clone())
            }
        }
    })
}

pub fn merge(row: &mut Value, body: &Value) {
    row.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
}

/// With no mutants, so that a lenient mock gives no findings of its own.
pub fn run(scratch: &Scratch, mock: &Mock, more: &str) -> Ran {
    let plan = "version: 2\nstrategies:
  - {name: plain, kind: nominal, share: 9, sources: &all [{source: enum}, {weighted: {observed: 50, random: 50}}]}
  - {name: sequences, kind: sequences, share: 1, sources: *all}\n";
    scratch.write("plan.yaml", plan);
    scratch.restest(&format!("run api.json --url {} --seed 1 --plan plan.yaml --budget auto {more}", mock.url))
}

/// Why a check was untried, or "tried".
pub fn coverage(ran: &Ran, check: &str) -> String {
    let report = ran.report();
    let summary = list(&report["checks"]).iter().find(|one| one["name"] == check);
    summary
        .map_or("beside the point", |one| list(&one["untried"]).first().map_or("tried", |why| text(&why["reason"])))
        .into()
}
