//! The checks of logic, each on faults that the demo lacks, and on correct servers that look much like them.

use std::collections::HashMap;

use crate::support::store::{Query, coverage, cut, merge, ok, query, whole};
use crate::support::*;

type Listing = fn(&[Value], &Query) -> Reply;

/// So that a list stays short enough to be seen whole.
const SLOWLY: &str = "--rate 100/s";

/// Each row has a name, the list's parameters, the list, and the words of its one finding, or "" for a correct one.
fn assert_lists(check: &str, kind: &str, table: Vec<(&str, Value, Listing, &str)>) {
    std::thread::scope(|scope| {
        for (name, parameters, listing, words) in table {
            scope.spawn(move || {
                let ran = store::run(&store::scratch(parameters), &store::start(listing, merge), SLOWLY);
                let report = ran.report();
                let found: Vec<&Value> = list(&report["findings"]).iter().filter(|one| one["kind"] == kind).collect();
                match words {
                    "" => assert_eq!((ran.findings(), coverage(&ran, check).as_str()), (vec![], "tried"), "{name}"),
                    "unclear" => {
                        assert_eq!(ran.findings(), [""; 0], "{name}");
                        let why = coverage(&ran, check);
                        assert!(why != "tried" && !why.contains("its turn"), "{name}: {why}");
                    }
                    _ => {
                        assert_eq!(found.len(), 1, "{name}: {}\n{}", coverage(&ran, check), ran.out);
                        assert!(text(&found[0]["message"]).contains(words), "{name}: {}", found[0]["message"]);
                    }
                }
            });
        }
    });
}

fn size(asked: &Query) -> usize {
    asked.number("limit").unwrap_or(20)
}

fn with_link(rows: &[Value], asked: &Query, next: fn(usize, usize) -> String) -> Reply {
    let (from, size) = (asked.number("from").unwrap_or(0), size(asked));
    let page = ok(cut(rows, from, size));
    // Behind a proxy, a server may not know its own address.
    let link = format!("<http://inside.test/things?{}>; rel=\"next\"", next(from, size));
    if from + size < rows.len() { page.with("link", &link) } else { page }
}

#[test]
fn paging_is_judged_by_what_its_inputs_are_seen_to_do() {
    let by = |name: &str, least| json!([query("limit", whole(1)), query(name, whole(least))]);
    let by_text = |name: &str| json!([query("limit", whole(1)), query(name, json!({"type": "string"}))]);
    fn after(rows: &[Value], asked: &Query, slip: usize) -> Reply {
        let last = asked.number("starting_after").unwrap_or(0);
        let start = rows.partition_point(|row| row["id"].as_u64() <= Some(last as u64));
        ok(cut(rows, start + if last > 0 { slip } else { 0 }, size(asked)))
    }
    fn page(rows: &[Value], asked: &Query) -> Vec<Value> {
        cut(rows, asked.number("page").unwrap_or(1).saturating_sub(1) * size(asked), size(asked))
    }
    let table: Vec<(&str, Value, Listing, &str)> = vec![
        ("pages from 0", by("page", 0), |rows, q| ok(cut(rows, q.number("page").unwrap_or(0) * size(q), size(q))), ""),
        (
            "pages from 1, counted from 0",
            by("page", 1),
            |rows, q| ok(cut(rows, q.number("page").unwrap_or(0) * size(q), size(q))),
            "skips",
        ),
        ("the page is ignored", by("page", 1), |rows, q| ok(cut(rows, 0, size(q))), "skips"),
        (
            "a page past the end is the last again",
            by("page", 1),
            |rows, q| {
                let last = rows.len().saturating_sub(1) / size(q);
                ok(cut(rows, q.number("page").unwrap_or(1).saturating_sub(1).min(last) * size(q), size(q)))
            },
            "",
        ),
        (
            "a last page that isn't full is dropped",
            by("page", 1),
            |rows, q| {
                ok(Some(page(rows, q)).filter(|page| page.len() == size(q) || rows.len() < size(q)).unwrap_or_default())
            },
            "skips",
        ),
        ("always more", by("page", 1), |rows, q| ok(json!({"items": page(rows, q), "has_more": true})), "never ends"),
        ("after the last id", by_text("starting_after"), |rows, q| after(rows, q, 0), ""),
        ("after the last id, and one more", by_text("starting_after"), |rows, q| after(rows, q, 1), "skips"),
        (
            "a link",
            json!([query("limit", whole(1))]),
            |rows, q| with_link(rows, q, |from, size| format!("from={}&limit={size}", from + size)),
            "",
        ),
        (
            "a link that steps back",
            json!([query("limit", whole(1))]),
            |rows, q| with_link(rows, q, |from, size| format!("from={}&limit={size}", from + size.max(2) - 1)),
            "twice",
        ),
        (
            "`start` is a price",
            by("start", 0),
            |rows, q| {
                let dear = rows
                    .iter()
                    .filter(|row| row["price"].as_u64().unwrap_or(9) as usize >= q.number("start").unwrap_or(0));
                ok(Vec::from_iter(dear.take(size(q)).cloned()))
            },
            "unclear",
        ),
    ];
    assert_lists("paging", "paging-broken", table);
}

#[test]
fn a_limit_may_be_lowered_or_raised_to_a_least_page_but_not_overrun() {
    let one = |name: &str| json!([query(name, whole(1))]);
    let table: Vec<(&str, Value, Listing, &str)> = vec![
        ("one too many", one("limit"), |rows, q| ok(cut(rows, 0, size(q) + 1)), "was 1, and 2 items"),
        ("ignored", one("per_page"), |rows, _| ok(json!({"data": cut(rows, 0, 20)})), "`per_page` was 1"),
        ("never under three", one("limit"), |rows, q| ok(cut(rows, 0, size(q).max(3))), ""),
        ("`count` asks for something else", one("count"), |rows, _| ok(cut(rows, 0, 20)), "unclear"),
    ];
    assert_lists("limit", "limit-ignored", table);
}

#[test]
fn a_filter_is_blamed_only_if_it_can_mean_nothing_else() {
    fn those(rows: &[Value], keep: impl Fn(&Value) -> bool) -> Reply {
        ok(Vec::from_iter(rows.iter().filter(|row| keep(row)).cloned()))
    }
    let one = |name: &str, schema: Value| json!([query(name, schema)]);
    let (colours, any_text) = (json!({"type": "string", "enum": ["red", "green", "blue"]}), json!({"type": "string"}));
    let table: Vec<(&str, Value, Listing, &str)> = vec![
        (
            "works",
            one("colour", colours.clone()),
            |rows, q| those(rows, |row| q.text("colour").is_none_or(|c| row["colour"] == c)),
            "",
        ),
        ("ignored", one("colour", colours.clone()), |rows, _| ok(rows), "`colour` asked for"),
        (
            "misses one value",
            one("colour", colours),
            |rows, q| those(rows, |row| q.text("colour").is_none_or(|c| row["colour"] == c && c != "blue")),
            "didn't come back",
        ),
        ("a search is ignored", one("q", any_text.clone()), |rows, _| ok(rows), "`q` asked for"),
        (
            "a search looks elsewhere",
            one("q", any_text.clone()),
            |rows, q| those(rows, |_| q.text("q").is_none()),
            "unclear",
        ),
        ("an expression is ignored", one("$filter", any_text), |rows, _| ok(rows), "`$filter` asked for"),
        (
            "the wrong way round",
            one("max_price", whole(0)),
            |rows, q| {
                those(rows, |row| q.number("max_price").is_none_or(|most| row["price"].as_u64() >= Some(most as u64)))
            },
            "`max_price` asked for",
        ),
        (
            "a switch that adds the archived",
            one("archived", json!({"type": "boolean"})),
            |rows, q| those(rows, |row| q.text("archived") == Some("true") || row["archived"] != true),
            "unclear",
        ),
        (
            "a currency to show prices in",
            one("currency", json!({"type": "string", "enum": ["EUR", "USD"]})),
            |rows, _| ok(rows),
            "unclear",
        ),
    ];
    assert_lists("filter", "filter-ignored", table);
}

#[test]
fn a_sort_is_judged_on_what_every_collation_agrees_on() {
    fn sorted(rows: &[Value], asked: &Query) -> Vec<Value> {
        let mut rows = rows.to_vec();
        if let Some(order) = asked.text("sort").filter(|order| order.contains("name")) {
            rows.sort_by_key(|row| row["name"].to_string().to_uppercase());
            if order.ends_with("desc") {
                rows.reverse();
            }
        }
        rows
    }
    /// `reverses` is what `-name` does, if it is known at all.
    fn signed(rows: &[Value], asked: &Query, reverses: Option<bool>) -> Reply {
        match (asked.text("sort"), reverses) {
            (Some("-name"), Some(true)) => ok(Vec::from_iter(sorted(rows, asked).into_iter().rev())),
            (Some("-name"), Some(false)) | (Some("name"), _) => ok(sorted(rows, asked)),
            _ => ok(rows),
        }
    }
    let listed = json!([query("limit", whole(1)), query("sort", json!({"enum": ["name_asc", "name_desc"]}))]);
    let free = json!([query("sort", json!({"type": "string"}))]);
    let direction = json!([query("order", json!({"enum": ["asc", "desc"]}))]);
    let table: Vec<(&str, Value, Listing, &str)> = vec![
        ("works", listed.clone(), |rows, q| ok(cut(&sorted(rows, q), 0, size(q))), ""),
        ("ignored", listed.clone(), |rows, q| ok(cut(rows, 0, size(q))), "out of order"),
        (
            "swapped",
            listed.clone(),
            |rows, q| ok(Vec::from_iter(sorted(rows, q).into_iter().rev().take(size(q)))),
            "the wrong way round",
        ),
        ("after the page is cut", listed, |rows, q| ok(sorted(&cut(rows, 0, size(q)), q)), "a small page"),
        ("a minus that the document doesn't mention", free.clone(), |rows, q| signed(rows, q, Some(true)), ""),
        (
            "it takes the minus, and drops it",
            free.clone(),
            |rows, q| signed(rows, q, Some(false)),
            "`sort=-name` gives",
        ),
        ("it overlooks any mark", free.clone(), |rows, q| ok(sorted(rows, q)), ""),
        ("it knows the name, and no minus", free.clone(), |rows, q| signed(rows, q, None), ""),
        ("any text, and it knows no member that was tried", free, |rows, _| ok(rows), "unclear"),
        ("a direction is ignored", direction, |rows, _| ok(rows), "the same order"),
    ];
    assert_lists("sort", "sort-broken", table);
}

#[test]
fn a_list_may_lag_or_select_but_not_stay_behind() {
    let cached_for = |seconds: u64| {
        let mut cache: HashMap<Option<usize>, (std::time::Instant, Vec<Value>)> = HashMap::new();
        let listing = move |rows: &[Value], asked: &Query| {
            cache.retain(|_, (at, _)| at.elapsed().as_secs() < seconds);
            let key = asked.number("limit");
            ok(cache.entry(key).or_insert_with(|| (std::time::Instant::now(), cut(rows, 0, size(asked)))).1.clone())
        };
        store::run(&store::scratch(json!([query("limit", whole(1))])), &store::start(listing, merge), SLOWLY)
    };
    assert_eq!(cached_for(1).findings(), [""; 0]);
    let ran = cached_for(600);
    assert_eq!(ran.findings(), ["list-out-of-date GET /things"], "{}", coverage(&ran, "listKeepsUp"));
    let table: Vec<(&str, Value, Listing, &str)> = vec![(
        "only the first ten",
        json!([]),
        |_, _| ok(Vec::from_iter((9000..9010).map(|id| json!({"id": id})))),
        "unclear",
    )];
    assert_lists("listKeepsUp", "list-out-of-date", table);
}

#[test]
fn a_patch_may_change_what_follows_from_it() {
    let findings =
        |patch| store::run(&store::scratch(json!([])), &store::start(|rows, _| ok(rows), patch), SLOWLY).findings();
    let follows_the_name: fn(&mut Value, &Value) = |row, body| {
        if body.get("name").is_some_and(|name| *name != row["name"]) {
            row["colour"] = Value::Null;
        }
        merge(row, body);
    };
    let replaces: fn(&mut Value, &Value) = |row, body| {
        *row = json!({"id": row["id"], "name": row["name"]});
        merge(row, body);
    };
    // The name is the only text, and so what the check's first PATCH sends.
    let wipes_the_name: fn(&mut Value, &Value) = |row, body| {
        row["name"] = "".into();
        merge(row, body);
    };
    let name_follows_the_price: fn(&mut Value, &Value) = |row, body| {
        if body.get("price").is_some() {
            row["name"] = "priced".into();
        }
        merge(row, body);
    };
    let wipes = "patch-wipes PATCH /things/{id}".to_owned();
    assert!(!findings(follows_the_name).contains(&wipes) && !findings(name_follows_the_price).contains(&wipes));
    assert_eq!(findings(replaces), [&*wipes]);
    assert!(findings(wipes_the_name).contains(&wipes));
}

/// A note with a revision. `honours` says whether `If-Match` is compared, and `lag` how long a write takes to count.
fn versioned(weak: &'static str, honours: bool, lag: u64) -> Mock {
    versioned_for(usize::MAX, weak, honours, lag)
}

/// It loses only its first `races`.
fn versioned_for(races: usize, weak: &'static str, honours: bool, lag: u64) -> Mock {
    type StoredUntil = Option<(u32, std::time::Instant)>;
    let mut notes: Vec<(Value, u32, StoredUntil)> = vec![];
    let mut lost = std::collections::HashSet::new();
    Mock::start(move |seen| {
        if seen.method == "POST" {
            notes.push((json!({"id": notes.len(), "text": seen.json()["text"]}), 1, None));
            return Reply::json(201, notes.last().unwrap().0.clone());
        }
        let id = seen.path().rsplit('/').next().unwrap().parse::<usize>().ok();
        let Some((note, revision, before)) = id.and_then(|id| notes.get_mut(id)) else { return Reply::status(404) };
        if seen.method == "PUT" {
            let in_flight = before.filter(|(_, at)| at.elapsed().as_millis() < lag.into());
            let may_lose = |(stored, _): &(u32, _)| lost.len() < races || lost.contains(&(id, *stored));
            let stored = in_flight.filter(may_lose).map_or(*revision, |(stored, _)| stored);
            if honours && seen.header("if-match").is_some_and(|tag| tag != format!("\"{stored}\"")) {
                return Reply::status(412);
            }
            lost.extend((stored != *revision && seen.header("if-match").is_some()).then_some((id, stored)));
            *before = in_flight.or(Some((*revision, std::time::Instant::now())));
            *revision += 1;
            note["text"] = seen.json()["text"].clone();
        }
        let delay = if seen.method == "PUT" { lag + 2 } else { 0 };
        ok(note.clone()).with("etag", &format!("{weak}\"{revision}\"")).after(delay)
    })
}

#[test]
fn an_outdated_condition_is_an_error_if_declared_and_is_tried_at_once_too() {
    let run_with = |flags: &str, is_declared: bool, mock: Mock| {
        let note = json!({"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}});
        let mut put = posting(note.clone());
        put["parameters"] = json!(Vec::from_iter(
            is_declared.then(|| json!({"in": "header", "name": "If-Match", "schema": {"type": "string"}}))
        ));
        let id = json!([required("path", "id", json!({"type": "integer"}))]);
        let scratch = Scratch::with(
            json!({"/notes": {"post": posting(note)}, "/notes/{id}": {"parameters": id, "get": taking(json!([])), "put": put}}),
        );
        if flags.contains("--baseline") {
            store::run(&scratch, &versioned("", true, 0), "--max-requests 50 --out clean");
        }
        let report = store::run(&scratch, &mock, flags).report();
        let found =
            list(&report["findings"]).iter().map(|one| format!("{} {}", text(&one["kind"]), text(&one["severity"])));
        found.collect::<Vec<_>>()
    };
    let run = |is_declared, mock| run_with("--max-requests 1500", is_declared, mock);
    assert_eq!(run(true, versioned("", true, 0)), [""; 0]);
    assert_eq!(run(true, versioned("", false, 0)), ["precondition-ignored error"]);
    assert_eq!(run(false, versioned("", false, 0)), ["precondition-ignored warning"]);
    assert_eq!(run(false, versioned("W/", false, 0)), [""; 0]);
    assert_eq!(run(true, versioned("", true, 20)), ["race error"]);
    // A gate looks again when the run is over. The run itself needs two: one to see it, and one to confirm it.
    assert_eq!(run_with("--baseline clean", true, versioned("", true, 20)), ["race error"]);
    // If ordinary requests use one up, there is no finding at all.
    let found = run_with("--baseline clean", true, versioned_for(2, "", true, 20));
    assert!(found.iter().all(|finding| finding == "race warning"), "{found:?}");
}

#[test]
fn a_coupon_that_is_good_for_several_uses_is_no_race() {
    let run = |checks_late: bool| {
        let coupon = json!({"type": "object", "required": ["code", "uses"], "properties": {
            "code": {"type": "string"}, "uses": {"type": "integer", "minimum": 1, "maximum": 2},
        }});
        let spending =
            json!({"type": "object", "required": ["couponCode"], "properties": {"couponCode": {"type": "string"}}});
        let scratch =
            Scratch::with(json!({"/coupons": {"post": posting(coupon)}, "/redemptions": {"post": posting(spending)}}));
        scratch.write(
            "uses.yaml",
            "version: 1\nname: uses\nkeyedBy: operationAndParameter\nvalues: {POST /coupons: {body.uses: [1]}}",
        );
        let mut coupons: HashMap<String, (u64, Vec<std::time::Instant>)> = HashMap::new();
        let mut made = 0;
        let mock = Mock::start(move |seen| {
            let body = seen.json();
            made += 1;
            if seen.path() == "/coupons" {
                let uses = if checks_late { 1 } else { body["uses"].as_u64().unwrap_or(1) };
                coupons.insert(body["code"].to_string(), (uses, vec![]));
                return Reply::json(201, json!({"id": made, "code": body["code"]}));
            }
            let Some((uses, spent)) = coupons.get_mut(&body["couponCode"].to_string()) else {
                return Reply::status(422);
            };
            if spent.iter().filter(|at| !checks_late || at.elapsed().as_millis() >= 20).count() as u64 >= *uses {
                return Reply::status(409);
            }
            spent.push(std::time::Instant::now());
            Reply::json(201, json!({"id": made})).after(22)
        });
        store::run(&scratch, &mock, "--max-requests 1500").findings()
    };
    assert_eq!(run(false), [""; 0]);
    assert_eq!(run(true), ["race POST /redemptions"]);
}
