//! Logging in, staying in, and keeping the run's own user safe.

use crate::support::*;

const USERS: &str = "
auth:
  - {name: ann, loginEndpointAuth: {payloadUserPwd: {username: ann, password: '${PASSWORD}'}}}
authTemplate:
  loginEndpointAuth:
    endpoint: /login
    verb: POST
    contentType: application/json
    payloadUserPwd: {usernameField: user, passwordField: pass}
    token: {extractFrom: body, extractSelector: /data/token, sendIn: header, sendName: Authorization, sendTemplate: 'Bearer {token}'}
";

fn secured(mut paths: Value) -> Scratch {
    paths["/a"] = json!({"get": {"responses": {"200": {"description": ""}}}});
    paths["/b"] = paths["/a"].clone();
    let mut api = document(paths);
    api["components"] = json!({"securitySchemes": {"oauth": {"type": "oauth2", "flows": {}}}});
    api["security"] = json!([{"oauth": []}]);
    let scratch = Scratch::with_document(&api);
    scratch.write("users.yaml", USERS);
    scratch
}

fn as_ann(scratch: &Scratch, mock: &Mock, password: &str, more: &str) -> Ran {
    let run = format!("run api.json --url {} --seed 1 --auth-file users.yaml {more}", mock.url);
    scratch.shell(&format!("PASSWORD='{password}' restest {run}"))
}

fn refusal() -> Reply {
    Reply::status(401).with("www-authenticate", "Bearer")
}

/// Each token serves this many requests, and every reply echoes the one before it.
fn expiring(uses: u32, logins: u32) -> Mock {
    let (mut token, mut left) = (0, 0);
    Mock::start(move |seen| match seen.path() {
        "/login" if seen.json() == json!({"user": "ann", "pass": "CANARY\"pw"}) && token < logins => {
            (token, left) = (token + 1, uses);
            Reply::json(200, json!({"data": {"token": format!("CANARY-{token}-t")}}))
        }
        "/login" => Reply::json(403, json!({"wrong": seen.json()})),
        "/never" => refusal(),
        _ if left > 0 && seen.header("authorization") == Some(&format!("Bearer CANARY-{token}-t")) => {
            left -= 1;
            Reply::json(200, json!({"before": format!("CANARY-{}-t", (token - 1).max(1))}))
        }
        _ => refusal(),
    })
}

#[test]
fn an_expired_token_is_replaced_once_for_all_and_its_refusals_are_never_seen() {
    let (scratch, mock) = (secured(json!({"/never": {"get": taking(json!([]))}})), expiring(100, 99));
    let ran =
        as_ann(&scratch, &mock, "CANARY\"pw", "--max-requests 1000 --store --report har,junit,sarif,wfc").expect(0);
    assert!(ran.findings().is_empty() && !ran.everything().contains("CANARY"));
    let as_user: Vec<Value> = ran
        .interactions()
        .into_iter()
        .filter(|i| i["user"] == "ann" && i["case"]["operation"] != "GET /never")
        .collect();
    assert!(as_user.len() > 300 && as_user.iter().all(|i| i["response"]["status"] == 200));
    // One for each hundred, and a few to learn that `/never` refuses even a new token: its first requests overlap.
    let logins = mock.seen().iter().filter(|seen| seen.path() == "/login").count();
    assert!(logins <= as_user.len().div_ceil(100) + 4, "{logins} logins for {} requests", as_user.len());
}

#[test]
fn a_broken_login_is_a_set_up_error() {
    let (scratch, mock) = (secured(json!({})), expiring(1, 1));
    let ran = as_ann(&scratch, &mock, "CANARY-wrong", "");
    assert!(!ran.err.contains("CANARY"));
    ran.refused(&["logging in failed for `ann`", "/login answered 403"]);
    scratch.run(&mock, 1, "--auth-file users.yaml").refused(&["users.yaml:3", "PASSWORD is not set"]);
    let mistakes = [
        ("/data/token", "/token", "no `/token` in its body"),
        ("/data/token", "data.token", "write `/data/token`"),
        ("sendName", "sendname", "did you mean `sendName`"),
        ("    verb: POST\n", "", "`verb` is missing"),
        ("Bearer {token}", "Bearer", "needs `{token}`"),
    ];
    for (right, wrong, advice) in mistakes {
        as_ann(scratch.write("users.yaml", USERS.replace(right, wrong)), &mock, "CANARY\"pw", "").refused(&[advice]);
    }
    assert!(mock.seen().iter().all(|seen| seen.path() == "/login"));
}

#[test]
fn a_run_that_never_gets_in_is_no_pass() {
    for status in [403, 404] {
        let ran = secured(json!({})).run(&Mock::start(move |_| Reply::status(status)), 20, "--auth x").expect(3);
        assert!(ran.err.contains("no operation was reached"));
    }
}

#[test]
fn when_logging_in_again_fails_the_run_stops_and_says_why() {
    let ran = as_ann(&secured(json!({})), &expiring(50, 1), "CANARY\"pw", "--budget 5m").expect(5);
    assert!(ran.err.contains("logging in again failed") && ran.findings().is_empty(), "{}", ran.err);
}

#[test]
fn a_clients_token_comes_from_its_own_origin_and_is_renewed_before_it_expires() {
    let mut issued = 0;
    let issuer = Mock::start(move |seen| match seen.header("authorization") {
        Some("Basic YXBwOkNBTkFSWSUyQg==") if seen.body == b"grant_type=client_credentials" => {
            issued += 1;
            Reply::json(200, json!({"access_token": format!("CANARY-{issued}"), "expires_in": 1}))
        }
        _ => refusal(),
    });
    let api = Mock::start(|seen| {
        if seen.header("authorization").is_some_and(|sent| sent.starts_with("Bearer CANARY-")) {
            Reply::status(200)
        } else {
            refusal()
        }
    });
    let scratch = secured(json!({}));
    let ran = scratch
        .run(&api, 30, &format!("--rate 20/s --store --token-url {} --auth oauth=app:CANARY+", issuer.url))
        .expect(0);
    assert!(api.seen().iter().any(|seen| seen.header("authorization") == Some("Bearer CANARY-2")));
    assert!(!ran.everything().contains("CANARY"));
    scratch.run(&api, 1, &format!("--token-url {}", issuer.url)).refused(&["SCHEME=ID:SECRET"]);
}

#[test]
fn a_user_can_be_created_and_logged_in_by_cookie() {
    let mut made = String::new();
    let mock = Mock::start(move |seen| match seen.path() {
        "/v1/join" => {
            made = text(&seen.json()["name"]).into();
            Reply::status(201)
        }
        "/v1/in" if seen.body == format!("name={made}").as_bytes() && made.starts_with("u_") => {
            Reply::status(302).with("set-cookie", "sid=CANARY1; HttpOnly").with("set-cookie", "lang=en")
        }
        _ if seen.header("cookie") == Some("sid=CANARY1; lang=en") => Reply::status(200),
        _ => refusal(),
    });
    let sign_up = json!({"endpoint": "/join", "verb": "POST", "contentType": "application/json", "payloadRaw": "{\"name\": \"{$n}\"}",
        "generators": [{"placeHolder": "{$n}", "prefix": "u_", "maxLength": 10}]});
    let login = json!({"endpoint": "/in", "verb": "POST", "contentType": "application/x-www-form-urlencoded", "payloadRaw": "name={$n}", "expectCookies": true});
    let scratch = secured(json!({}));
    scratch.write(
        "u.json",
        json!({"auth": [{"name": "new", "createUsers": sign_up, "loginEndpointAuth": login}]}).to_string(),
    );
    let ran =
        scratch.restest(&format!("run api.json --url {}/v1 --auth-file u.json --max-requests 2", mock.url)).expect(0);
    assert_eq!(ran.report()["totals"]["operationsReached"], 2);
}

fn people() -> Scratch {
    let name = json!([required("path", "name", json!({"type": "string"}))]);
    let changes =
        posting(json!({"type": "object", "properties": {"password": {"type": "string"}, "bio": {"type": "string"}}}));
    secured(json!({
        "/me": {"get": taking(json!([])), "patch": changes, "delete": taking(json!([]))},
        "/logout": {"get": taking(json!([]))},
        "/carts/current": {"delete": taking(json!([]))},
        "/validate-password": {"post": changes},
        "/users": {"get": taking(json!([]))},
        "/users/{name}": {"parameters": name, "patch": changes, "delete": taking(json!([]))},
        "/users/{name}/suspend": {"parameters": name, "post": taking(json!([]))},
    }))
}

#[test]
fn the_runs_own_user_is_kept_out_of_what_would_lock_it_out() {
    let harm = |more: &str| {
        let mock = Mock::start(|seen| match seen.path() {
            "/me" => Reply::json(200, json!({"username": "annie"})),
            _ => Reply::json(200, json!([{"name": "annie"}, {"name": "bobby"}])),
        });
        let ran = people().run(&mock, 600, &format!("--auth key --disposable {more}"));
        let is_harm = |seen: &Seen| {
            let is_own = ["/me", "/users/annie"].contains(&seen.path());
            ["/logout", "/users/annie/suspend"].contains(&seen.path())
                || (is_own && (seen.method == "DELETE" || seen.json().get("password").is_some()))
        };
        let seen = mock.seen();
        assert!(
            seen.iter().any(|seen| seen.path() == "/users/bobby/suspend")
                && seen.iter().any(|seen| seen.method == "PATCH" && seen.path() == "/me")
        );
        (seen.iter().filter(|seen| is_harm(seen)).count(), ran.report()["skipped"].to_string())
    };
    let (count, skipped) = harm("");
    assert!(
        count == 0 && skipped.contains("GET /logout") && skipped.matches("protectIdentity").count() == 2,
        "{count} {skipped}"
    );
    assert!(harm("--set schedule.protectIdentity=false").0 > 0);
}

#[test]
fn a_run_that_is_locked_out_all_the_same_names_the_request() {
    let mut is_out = false;
    let mock = Mock::start(move |seen| {
        let reply = if is_out { refusal() } else { Reply::status(200) };
        is_out |= seen.path() == "/reshuffle";
        reply
    });
    let ran = secured(json!({"/reshuffle": {"post": taking(json!([]))}}))
        .run(&mock, 5000, "--auth key --disposable")
        .expect(5);
    assert!(ran.err.contains(&format!("POST {}/reshuffle", mock.url)) && ran.findings().is_empty(), "{}", ran.err);
}

#[test]
fn a_second_users_writes_are_found_and_ids_of_their_own_are_not() {
    let findings = |is_shared: bool| {
        let (mut notes, mut last) = (std::collections::HashMap::<(String, String), Value>::new(), 0);
        let mock = Mock::start(move |seen| {
            let owner = if is_shared { "" } else { seen.header("x-key").unwrap_or_default() };
            let key = |path: &str| (owner.to_owned(), path.to_owned());
            match seen.method.as_str() {
                _ if seen.header("x-key").is_none() => refusal(),
                "POST" | "PUT" if !seen.json()["text"].is_string() => Reply::status(400),
                "POST" => {
                    last += 1;
                    notes.insert(key(&format!("/notes/{last}")), seen.json());
                    Reply::json(201, json!({"id": last}))
                }
                "PUT" => Reply::status(notes.insert(key(seen.path()), seen.json()).map_or(201, |_| 200)),
                "DELETE" => Reply::status(notes.remove(&key(seen.path())).map_or(204, |_| 204)),
                _ => notes.get(&key(seen.path())).map_or(Reply::status(404), |note| Reply::json(200, note.clone())),
            }
        });
        let note = posting(json!({"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}));
        let id = json!([required("path", "id", json!({"type": "integer"}))]);
        let scratch = Scratch::with(
            json!({"/notes": {"post": note}, "/notes/{id}": {"parameters": id, "get": taking(json!([])), "put": note, "delete": taking(json!([]))}}),
        );
        scratch.write("u.yaml", "auth:\n- {name: a, fixedHeaders: [{name: X-Key, value: first-key}]}\n- {name: b, fixedHeaders: [{name: X-Key, value: second-key}]}");
        let mut found = scratch.run(&mock, 3000, "--auth-file u.yaml").findings();
        found.retain(|finding| finding.starts_with("other-users-object"));
        found
    };
    assert_eq!(findings(true), ["other-users-object GET /notes/{id}"]);
    assert_eq!(findings(false), [""; 0]);
}

#[test]
fn a_reissued_session_cookie_is_a_secret_too() {
    let mock = Mock::start(|_| {
        Reply::status(500).with("set-cookie", "sid=CANARY-next; Path=/").with("set-cookie", "theme=dark")
    });
    let everything = secured(json!({})).run(&mock, 4, "--auth cookie:sid=first-one").expect(1).everything();
    assert!(!everything.contains("CANARY") && everything.contains("sid=[hidden]; Path=/"));
}

#[test]
fn a_client_certificate_that_is_enough_is_no_missing_check() {
    let mut api = document(
        json!({"/a": {"get": {"security": [{"cert": []}, {"key": []}]}}, "/b": {"get": {"security": [{"key": []}]}}}),
    );
    api["components"] =
        json!({"securitySchemes": {"cert": {"type": "mutualTLS"}, "key": {"type": "http", "scheme": "bearer"}}});
    let scratch = Scratch::with_document(&api);
    assert_eq!(scratch.run(&Mock::ok(), 200, "--auth key=token").findings(), ["auth-not-enforced GET /b"]);
    scratch.run(&Mock::ok(), 1, "--auth Key=token").refused(&["--auth key=KEY"]);
}

#[test]
fn every_further_user_gets_a_turn_at_the_first_ones_things() {
    let user =
        |name: &str| json!({"name": name, "fixedHeaders": [{"name": "X-Key", "value": format!("{name}-K3y-71")}]});
    let note = posting(json!({"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}));
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    let scratch = Scratch::with(json!({"/notes": {"post": note}, "/notes/{id}": {"get": taking(id)}}));
    scratch.write("users.json", json!({"auth": [user("ann"), user("bob"), user("cyd"), user("dee")]}).to_string());
    for (prying, findings) in [("dee-K3y-71", 1), ("nobody", 0)] {
        let mut notes = vec![];
        let mock = Mock::start(move |seen| {
            if seen.method == "POST" && seen.json()["text"].is_string() {
                notes.push(json!({"id": notes.len(), "text": seen.json()["text"], "by": seen.header("x-key").map(|key| &key[..3])}));
                return Reply::json(201, notes[notes.len() - 1].clone());
            }
            let note = seen.path().strip_prefix("/notes/").and_then(|id| notes.get(id.parse::<usize>().ok()?));
            let may_read =
                |note: &&Value| seen.header("x-key").is_some_and(|key| key == prying || note["by"] == key[..3]);
            note.filter(may_read).map_or(Reply::status(404), |note| Reply::json(200, note.clone()))
        });
        let report = scratch.run(&mock, 3000, "--auth-file users.json").report();
        let found: Vec<_> =
            list(&report["findings"]).iter().filter(|one| one["kind"] == "other-users-object").collect();
        assert_eq!(found.len(), findings, "{prying}");
        let row = named(&report["access"]["operations"], "operation", "GET /notes/{id}");
        let others = ["bob", "cyd", "dee"].map(|user| named(&row["users"], "user", user)["others"].clone());
        assert_eq!(others, ["refused", "refused", if findings > 0 { "allowed" } else { "refused" }]);
    }
}
