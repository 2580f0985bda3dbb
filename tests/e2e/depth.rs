//! Crashes that need a state or a pair of inputs, behind replies that don't say why.

use std::collections::HashSet;

use crate::support::*;

const STAGES: [&str; 7] = ["new", "sorted", "weighed", "labelled", "loaded", "shipped", "signed"];
const ACTIONS: [&str; 6] = ["triage", "weigh", "label", "stow", "ship", "sign"];

fn parcels() -> Scratch {
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    let named = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    let mut paths = json!({
        "/parcels": {"post": posting(named.clone())},
        "/parcels/{id}": {"get": taking(id.clone()), "delete": taking(id.clone())},
        "/parcels/{id}/items": {"parameters": id, "post": posting(named)},
        "/parcels/{id}/invoice": {"get": taking(id.clone())},
    });
    for action in ACTIONS {
        paths[format!("/parcels/{{id}}/{action}")] = json!({"post": taking(id.clone())});
    }
    Scratch::with(paths)
}

/// Weighing takes an item. A wrong action loses the parcel, so no run gets far by chance.
fn depot(crashes: bool) -> Mock {
    let mut parcels: Vec<Option<(usize, bool)>> = vec![];
    Mock::start(move |seen| {
        let path: Vec<&str> = seen.path().split('/').skip(2).collect();
        let is_named = seen.json()["name"].is_string() && seen.header("content-type") == Some("application/json");
        if path.is_empty() {
            parcels.push(is_named.then_some((0, false)));
            return if is_named { Reply::json(201, json!({"id": parcels.len() - 1})) } else { Reply::status(400) };
        }
        let slot = path[0].parse::<usize>().ok().and_then(|id| parcels.get_mut(id));
        let Some(slot @ Some(_)) = slot else { return Reply::status(404) };
        let (stage, has_items) = slot.as_mut().unwrap();
        match (seen.method.as_str(), path.get(1).copied()) {
            ("DELETE", _) => *slot = None,
            (_, None) => {
                return Reply::json(200, json!({"id": path[0].parse::<u64>().unwrap(), "status": STAGES[*stage]}));
            }
            (_, Some("invoice")) if crashes && *stage == 6 => {
                return Reply::bytes(500, "text/plain", "Internal Server Error");
            }
            (_, Some("invoice")) => {}
            (_, Some("items")) if is_named && *stage == 0 => *has_items = true,
            (_, action) if action == ACTIONS.get(*stage).copied() && (*stage != 1 || *has_items) => *stage += 1,
            _ => return Reply::status(409),
        }
        Reply::status(204)
    })
}

#[test]
fn a_crash_six_actions_deep_is_found_and_replays_on_an_empty_api() {
    let scratch = parcels();
    let mock = depot(true);
    let ran = scratch.restest(&format!("run api.json --url {} --seed 1 --budget auto", mock.url)).expect(1);
    let report = ran.report();
    let states = list(&report["states"][0]["states"]);
    assert_eq!(Vec::from_iter(states.iter().map(|state| text(&state["name"]))), STAGES);
    for state in states {
        assert_eq!(list(&state["tried"]).len(), 10, "every operation is tried in {}", state["name"]);
    }
    assert!(scratch.read("restest-out/report.html").contains("→ signed"));
    let findings = ran.findings();
    assert!(
        !findings.is_empty() && findings.iter().all(|one| one == "server-error GET /parcels/{id}/invoice"),
        "{findings:?}"
    );
    let (faulty, fixed) = (depot(true), depot(false));
    assert!(scratch.restest(&format!("replay restest-out --url {}", faulty.url)).expect(1).out.contains("still there"));
    assert!(scratch.restest(&format!("replay restest-out --url {}", fixed.url)).expect(0).out.contains("fixed"));
}

#[test]
fn every_pair_of_options_is_in_an_accepted_request_unless_the_api_refuses_it() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let mut members: serde_json::Map<_, _> =
        names.iter().map(|name| (name.to_string(), json!({"type": "integer"}))).collect();
    members.insert("way".into(), json!({"type": "string", "enum": ["air", "rail", "road", "sea"]}));
    members.insert("cold".into(), json!({"type": "boolean"}));
    let scratch =
        Scratch::with(json!({"/quotes": {"post": posting(json!({"type": "object", "properties": members}))}}));
    let is_refused = |body: &Value| body.get("a").is_some() && body.get("b").is_some();
    let mock = Mock::start(move |seen| Reply::status(if is_refused(&seen.json()) { 422 } else { 201 }));
    let interactions = scratch.run(&mock, 2000, "--store").interactions();
    let of_the_check =
        interactions.iter().filter(|one| one["case"]["series"]["kind"] == "pairs" && one["response"]["status"] == 201);
    let mut pairs = HashSet::new();
    for step in of_the_check {
        let level = |name: &String| match &step["case"]["body"]["value"][name] {
            Value::Number(_) => format!("{name} given"),
            other => format!("{name} {other}"),
        };
        for first in members.keys() {
            pairs.extend(members.keys().filter(|second| *second > first).map(|second| (level(first), level(second))));
        }
    }
    // Twelve inputs of two levels, one of five and one of three; less `a` with `b`.
    assert_eq!(pairs.len(), 66 * 4 + 12 * 2 * (5 + 3) + 5 * 3 - 1);
}
