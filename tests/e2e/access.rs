//! Who may do what: the rules, the grid, and `access.yaml` as a gate. The demo has a planted fault for each route.

use restest_demo::{Variant, serve};

use crate::demo::{seeds, write_project};
use crate::support::*;

/// Says whether a user may use a method on a note of `owner`'s.
type Guard = fn(user: &str, method: &str, owner: &str) -> bool;

const PRIVATE: Guard = |user, _, owner| user == owner;

fn notes(guard: Guard) -> Mock {
    let mut notes: Vec<Option<Value>> = vec![];
    Mock::start(move |seen| {
        let Some(user) = seen.header("x-key").and_then(|key| key.strip_suffix("-K3y-71")) else {
            return Reply::status(401);
        };
        let text = seen.json()["text"].clone();
        let Some(id) = seen.path().strip_prefix("/notes/") else {
            if !text.is_string() {
                return Reply::status(400);
            }
            notes.push(Some(json!({"id": notes.len() + 1, "text": text, "by": user})));
            return Reply::json(201, notes[notes.len() - 1].clone().unwrap());
        };
        let place = id.parse::<usize>().ok().and_then(|id| notes.get_mut(id.checked_sub(1)?));
        let Some(place) = place.filter(|place| place.is_some()) else { return Reply::status(404) };
        let note = place.as_mut().unwrap();
        match seen.method.as_str() {
            method if !guard(user, method, note["by"].as_str().unwrap()) => return Reply::status(403),
            "PUT" | "PATCH" if !text.is_string() => return Reply::status(400),
            "PUT" | "PATCH" => note["text"] = text,
            "DELETE" => return Reply::json(200, place.take().unwrap()),
            _ => {}
        }
        Reply::json(200, note.clone())
    })
}

fn project(access: &str) -> Scratch {
    let note = posting(json!({"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}));
    let (id, any) = (json!([required("path", "id", json!({"type": "integer"}))]), taking(json!([])));
    let item = json!({"parameters": id, "get": any, "put": note, "patch": note, "delete": any});
    let scratch = Scratch::with(json!({"/notes": {"post": note}, "/notes/{id}": item}));
    let user =
        |name: &str| json!({"name": name, "fixedHeaders": [{"name": "X-Key", "value": format!("{name}-K3y-71")}]});
    scratch.write("users.json", json!({"auth": [user("ann"), user("bob")]}).to_string());
    let only_access = "settings: {faults: {invalid-accepted: false, lenient-input: false, http-semantics: false}}";
    scratch.write("restest.yaml", format!("document: api.json\nauthFile: users.json\n{only_access}\n{access}"));
    scratch
}

fn run(scratch: &Scratch, guard: Guard) -> Ran {
    let server = notes(guard);
    scratch.restest(&format!("run --url {} --seed 1 --max-requests 900", server.url))
}

#[test]
fn a_crossing_is_an_error_a_warning_or_nothing_by_what_says_that_it_is_private() {
    const READERS: Guard = |user, method, owner| user == owner || method == "GET";
    let tenants = |bobs: &str| format!("access: {{users: {{ann: {{tenant: a}}, bob: {{tenant: {bobs}}}}}}}");
    let rule = |rule: &str| {
        format!("access: {{users: {{ann: {{tenant: a, role: boss}}, bob: {{tenant: b}}}}, rules: [{rule}]}}")
    };
    let table: [(String, Guard, &[&str]); 10] = [
        (String::new(), PRIVATE, &[]),
        (tenants("b"), PRIVATE, &[]),
        (String::new(), READERS, &["other-users-object GET /notes/{id}"]),
        (tenants("a"), READERS, &[]),
        (tenants("b"), READERS, &["other-users-data GET /notes/{id}"]),
        (rule("{operations: 'GET /*', shared: true}"), READERS, &[]),
        (
            String::new(),
            |user, method, owner| user == owner || method == "DELETE",
            &["other-users-data DELETE /notes/{id}"],
        ),
        (
            tenants("a"),
            |user, method, owner| user == owner || ["GET", "PATCH"].contains(&method),
            &["other-users-data PATCH /notes/{id}"],
        ),
        (
            tenants("a"),
            |user, method, owner| user == owner || ["GET", "DELETE"].contains(&method),
            &["inconsistent-access DELETE /notes/{id}"],
        ),
        (rule("{operations: 'DELETE /*', allow: boss}"), PRIVATE, &["role-not-enforced DELETE /notes/{id}"]),
    ];
    for (access, guard, expected) in table {
        let ran = run(&project(&access), guard);
        assert_eq!(ran.findings(), expected, "{access}\n{}", ran.out);
        assert!(ran.out.contains("Access: 5 of 5 reached operations"), "{}", ran.out);
    }
}

#[test]
fn a_thing_that_newer_rows_pushed_off_the_page_was_not_refused() {
    let bobs_permission = |is_private: bool| {
        let mut rows: Vec<Value> = vec![];
        let server = Mock::start(move |seen| {
            let Some(user) = seen.header("x-key") else { return Reply::status(401) };
            if seen.method == "POST" {
                rows.push(json!({"id": rows.len() + 1, "text": seen.json()["text"], "by": user[..3]}));
                return Reply::json(201, rows[rows.len() - 1].clone());
            } else if is_private {
                return Reply::json(
                    200,
                    rows.iter().rev().filter(|row| row["by"] == user[..3]).take(50).cloned().collect(),
                );
            }
            // Everyone's newest row, which a third party outdates after each read.
            let page = Value::from_iter(rows.last().cloned());
            rows.push(json!({"id": rows.len() + 1, "text": "news", "by": "eve"}));
            Reply::json(200, page)
        });
        let scratch = project("");
        let mut document = scratch.json("api.json");
        document["paths"] = json!({"/notes": {"get": taking(json!([])), "post": document["paths"]["/notes"]["post"]}});
        scratch.write("api.json", document.to_string());
        let report = scratch.restest(&format!("run --url {} --seed 1 --max-requests 300", server.url)).report();
        named(&report["access"]["operations"], "operation", "GET /notes")["users"][1]["others"].clone()
    };
    assert_eq!(bobs_permission(true), "refused");
    assert_ne!(bobs_permission(false), "refused");
}

#[test]
fn the_rules_that_a_run_writes_pass_the_same_api_and_fail_a_wider_one() {
    let scratch = project("");
    let report = run(&scratch, PRIVATE).expect(0).report();
    let row = named(&report["access"]["operations"], "operation", "PUT /notes/{id}");
    let cells =
        list(&row["users"]).iter().map(|cell| [&cell["user"], &cell["own"], &cell["others"]].map(text).join(" "));
    assert_eq!(Vec::from_iter(cells), ["ann allowed refused", "bob allowed refused", "anonymous refused refused"]);

    let scratch = project(&scratch.read("restest-out/access.yaml"));
    assert_eq!(run(&scratch, PRIVATE).expect(0).findings(), [""; 0]);
    let wider = run(&scratch, |user, method, owner| user == owner || method == "GET").expect(1);
    assert_eq!(wider.findings(), ["other-users-data GET /notes/{id}"; 2], "one for each user");
    // What is an error is never written down as allowed.
    run(&project(&scratch.read("restest-out/access.yaml")), |user, method, owner| user == owner || method == "GET")
        .expect(1);
}

#[test]
fn the_twin_gets_no_error_without_rules_or_with_those_that_it_is_seen_to_follow() {
    for seed in seeds() {
        let scratch = Scratch::new();
        write_project(&scratch);
        let run = |more: &str| {
            let twin = serve(Variant::Correct, 0).unwrap();
            scratch
                .restest(&format!("run {}/openapi.json --seed {seed} --max-requests 5000 {more}", twin.url()))
                .expect(0)
        };
        let findings = run("--auth-file users.json").findings();
        assert!(
            !findings.is_empty() && findings.iter().all(|one| one.starts_with("other-users-object")),
            "{findings:?}"
        );
        scratch.write("restest.yaml", format!("authFile: users.json\n{}", scratch.read("restest-out/access.yaml")));
        assert_eq!(run("--project restest.yaml").findings(), [""; 0]);
    }
}

#[test]
fn a_wrong_rule_gets_its_line_and_the_nearest_name() {
    let table: [(&str, &[&str]); 5] = [
        ("  users:\n    bobb: {role: a}", &[":6", "did you mean `bob`"]),
        ("  users:\n    bob: {rol: a}", &[":6", "did you mean `role`"]),
        (
            "  users: {bob: {role: admin}}\n  rules:\n    - {operations: 'GET /*', allow: [admn]}",
            &[":7", "did you mean `admin`"],
        ),
        ("  rules:\n    - {operations: 'GET /*'}", &[":6", "`allow` or `shared`"]),
        ("  rule: []", &[":5", "did you mean `rules`"]),
    ];
    for (access, words) in table {
        run(&project(&format!("access:\n{access}")), PRIVATE).refused(words);
    }
    run(&project("access: {rules: [{operations: 'GET /note', allow: ann}]}"), PRIVATE)
        .refused(&["matches no operation"]);
    let twins = project("");
    twins.write("users.json", twins.read("users.json").replace("bob-K3y", "ann-K3y"));
    run(&twins, PRIVATE).refused(&["the same credentials as `ann`"]);
}

#[test]
fn with_one_user_the_summary_says_what_a_second_would_add() {
    let server = notes(PRIVATE);
    let ran = project("").run(&server, 200, "-H 'X-Key: ann-K3y-71'");
    assert!(ran.out.contains("With one user") && ran.report().get("access").is_none(), "{}", ran.out);
    assert!(!reads(2).run(&Mock::ok(), 20, "").out.contains("With one user"));
}

#[test]
fn the_grid_has_a_row_for_each_pattern_and_leads_to_its_findings() {
    let scratch = project("");
    run(&scratch, |user, method, owner| user == owner || method == "DELETE").expect(1);
    // As if the API had four hundred operations.
    let mut report = scratch.json("restest-out/report.json");
    let rows = list(&report["access"]["operations"]).clone();
    let is_odd = |row: &&Value| text(&row["operation"]).starts_with("DELETE");
    let copies = (0..99).flat_map(|copy| rows.iter().filter(|row| !is_odd(row)).map(move |row| (copy, row)));
    let copies = copies
        .map(|(copy, row)| json!({"operation": format!("{}/{copy}", text(&row["operation"])), "users": row["users"]}));
    report["access"]["operations"] = rows.iter().cloned().chain(copies).collect();
    scratch.write("large/report.json", report.to_string()).restest("merge large").expect(1);
    scratch.read_with("grid.py", "restest-out");
}

#[test]
fn a_user_whose_credentials_do_not_work_is_no_pass() {
    let scratch = project("");
    scratch.write("users.json", scratch.read("users.json").replace("bob-K3y-71", "bob-expired-2"));
    let ran = run(&scratch, |_, _, _| true).expect(3);
    assert!(ran.err.contains("`bob` got 401"), "{}", ran.err);
}

#[test]
fn a_leak_is_not_taken_for_fixed_when_a_token_has_run_out() {
    let scratch = project("access: {users: {ann: {tenant: a}, bob: {tenant: b}}}");
    const LEAKY: Guard = |user, method, owner| user == owner || (user == "bob" && method != "DELETE");
    let server = notes(LEAKY);
    scratch.restest(&format!("run --url {} --seed 1 --max-requests 900 --report pytest", server.url)).expect(1);
    let pytest = |server: &Mock, bobs: &str| {
        let keys = format!("RESTEST_KEY_X_KEY=ann-K3y-71 RESTEST_KEY_BOB_X_KEY={bobs}");
        scratch.shell(&format!("RESTEST_URL={} {keys} pytest -q restest-out/test_restest.py", server.url)).out
    };
    assert!(pytest(&notes(PRIVATE), "bob-K3y-71").contains("3 passed"));
    assert!(pytest(&server, "stale").contains("3 failed"));
    scratch.write("users.json", scratch.read("users.json").replace("bob-K3y-71", "bob-expired-2"));
    assert!(scratch.restest("replay").expect(3).out.contains("3 unknown"));
}

#[test]
fn a_known_breach_of_a_rule_does_not_excuse_another_users() {
    let scratch = project("access: {rules: [{operations: 'GET /*', shared: []}]}");
    run(&scratch, |user, method, owner| user == owner || (user, method) == ("bob", "GET")).expect(1);
    scratch
        .write("restest.yaml", scratch.read("restest.yaml") + "\nbaseline: old.json")
        .write("old.json", scratch.read("restest-out/report.json"));
    run(&scratch, |user, method, owner| user == owner || (user, method) == ("bob", "GET")).expect(0);
    run(&scratch, |user, method, owner| user == owner || method == "GET").expect(1);
}
