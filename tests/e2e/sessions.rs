//! Logins that give a cookie: CSRF tokens, cookies that change, sessions that end, and routers that redirect.

use crate::support::*;

fn notes() -> Scratch {
    let note = json!({"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}});
    let scratch = Scratch::with(json!({
        "/notes": {"get": taking(json!([])), "post": posting(note)},
        "/audit": {"get": taking(json!([required("query", "year", json!({"type": "integer", "minimum": 0, "maximum": 9}))]))},
    }));
    let login = json!({"endpoint": "/login", "verb": "POST", "contentType": "application/x-www-form-urlencoded",
        "payloadRaw": "username=tester&password=CANARY-pw", "expectCookies": true});
    scratch.write(
        "auth.json",
        json!({"$schema": "auth.json", "auth": [{"name": "tester", "loginEndpointAuth": login}]}).to_string(),
    );
    scratch
}

/// For a run that must pass. These mocks check the session and no input, which a run may rightly report.
const LOGGED_IN: &str = "--auth-file auth.json --set faults.invalid-accepted=false";

fn cookie<'a>(seen: &'a Seen, name: &str) -> Option<&'a str> {
    seen.header("cookie")?.split("; ").find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn reached(ran: &Ran) -> Value {
    ran.report()["totals"]["operationsReached"].clone()
}

fn logins(mock: &Mock) -> usize {
    mock.seen().iter().filter(|seen| seen.path() == "/login").count()
}

#[test]
fn a_csrf_token_is_repeated_where_each_framework_wants_it_and_stays_secret() {
    let ways = [
        ("set-cookie", "csrftoken=CANARY-token; Path=/", "x-csrftoken", "CANARY-token"),
        ("set-cookie", "XSRF-TOKEN=CANARY-token%3D; Secure; Domain=shop.example", "x-xsrf-token", "CANARY-token="),
        ("set-cookie", "csrf_access_token=CANARY-token", "x-csrf-token", "CANARY-token"),
        ("x-csrf-token", "CANARY-token", "x-csrf-token", "CANARY-token"),
    ];
    for (given_in, given, wanted_in, wanted) in ways {
        let mock = Mock::start(move |seen| match seen.path() {
            "/login" => Reply::status(204).with("set-cookie", "sid=CANARY-session; HttpOnly").with(given_in, given),
            _ if cookie(seen, "sid").is_none() => Reply::status(403),
            _ if seen.method == "POST" && seen.header(wanted_in) != Some(wanted) => Reply::status(403),
            _ => Reply::json(200, json!({"echo": seen.header(wanted_in)})),
        });
        let ran = notes().run(&mock, 30, &format!("{LOGGED_IN} --store --report har")).expect(0);
        assert_eq!((reached(&ran), logins(&mock)), (json!(3), 1), "{given}");
        assert!(!ran.everything().contains("CANARY"), "{given}");
    }
    let mock =
        Mock::start(|seen| Reply::status(if seen.header("x-csrftoken") == Some("abcdefgh") { 200 } else { 403 }));
    assert_eq!(reached(&notes().run(&mock, 30, "-H 'Cookie: sid=12345678; csrftoken=abcdefgh'")), 3);
}

#[test]
fn a_login_form_gets_its_own_token_and_its_redirects_are_followed() {
    let form = |password: &'static str| {
        Mock::start(move |seen| {
            let body = String::from_utf8_lossy(&seen.body);
            let page =
                Reply::bytes(200, "text/html", r#"<input type="hidden" value="f+1" name="csrfmiddlewaretoken">"#);
            match (seen.method.as_str(), seen.path()) {
                ("POST", "/login") => Reply::status(307).with("location", "accounts/login/"),
                ("GET", "/accounts/login/") => page.with("set-cookie", "csrftoken=first-token"),
                (_, "/accounts/login/") if cookie(seen, "csrftoken").is_none() || !body.ends_with("token=f%2B1") => {
                    Reply::status(403)
                }
                (_, "/accounts/login/") if !body.contains(password) => page,
                (_, "/accounts/login/") => {
                    Reply::status(302).with("set-cookie", "sid=session-1").with("location", "/home")
                }
                (_, "/home") => Reply::status(200).with("set-cookie", "csrftoken=second-token"),
                _ => Reply::status(if seen.header("x-csrftoken") == Some("second-token") { 200 } else { 403 }),
            }
        })
    };
    assert_eq!(reached(&notes().run(&form("CANARY-pw"), 30, LOGGED_IN).expect(0)), 3);
    let wrong = notes().run(&form("another"), 30, "--auth-file auth.json");
    assert!(wrong.code > 1 && wrong.err.contains("check the name and the password"), "{}", wrong.err);

    let elsewhere = Mock::ok();
    let address = format!("{}/login", elsewhere.url);
    let mock = Mock::start(move |_| Reply::status(307).with("location", &address));
    assert!(notes().run(&mock, 5, "--auth-file auth.json").err.contains("redirects to") && elsewhere.seen().is_empty());
}

#[test]
fn cookies_change_expire_and_keep_to_their_paths() {
    let mut turn = 0;
    let mock = Mock::start(move |seen| {
        if seen.path() != "/login" && cookie(seen, "sid") != Some(&format!("session-{turn}")) {
            return Reply::status(400);
        }
        turn += 1;
        let reply = Reply::status(200).with("set-cookie", &format!("sid=session-{turn}; Path=/"));
        match seen.path() {
            "/login" => reply.with("set-cookie", "narrow=1; Path=/audit").with("set-cookie", "flash=1"),
            _ => reply.with("set-cookie", "flash=; Max-Age=0"),
        }
    });
    let ran = notes().run(&mock, 30, "--auth-file auth.json --set engine.maxConcurrency=1");
    assert_eq!(reached(&ran), 3);
    for seen in mock.seen().iter().skip(2).filter(|seen| cookie(seen, "sid").is_some()) {
        assert_eq!((cookie(seen, "narrow").is_some(), cookie(seen, "flash")), (seen.path() == "/audit", None));
    }
}

#[test]
fn a_session_that_ends_is_renewed_and_a_plain_403_brings_few_logins() {
    let api = |lasts: usize, refusal: fn() -> Reply| {
        let (mut session, mut uses) = (0, 0);
        Mock::start(move |seen| {
            if seen.path() == "/login" {
                (session, uses) = (session + 1, 0);
                return Reply::status(200).with("set-cookie", &format!("sid=session-{session}"));
            }
            uses += 1;
            match cookie(seen, "sid") == Some(&format!("session-{session}")) && uses <= lasts {
                false => refusal(),
                true if seen.path() == "/audit" && !seen.target.ends_with(['0', '2', '4', '6', '8']) => {
                    Reply::status(403)
                }
                true => Reply::status(200),
            }
        })
    };
    let refusals: [fn() -> Reply; 2] = [|| Reply::status(403), || Reply::status(302).with("location", "/login?next=/")];
    for refusal in refusals {
        let mock = api(100, refusal);
        let report = notes().run(&mock, 600, "--auth-file auth.json").report();
        let replies = &named(&report["operations"], "operation", "GET /notes")["replies"];
        // A request or two may be made with no credentials on purpose.
        assert!(
            replies["403"].as_u64().or(replies["302"].as_u64()).unwrap_or(0) <= 2 && replies["200"].as_u64() > Some(20),
            "{replies}"
        );
        assert!((6..=12).contains(&logins(&mock)), "{}", logins(&mock));
    }
    let lasting = api(usize::MAX, refusals[0]);
    notes().run(&lasting, 600, "--auth-file auth.json");
    assert!(logins(&lasting) <= 3, "{}", logins(&lasting));
}

#[test]
fn a_redirect_to_the_other_slash_is_the_same_operation_and_any_other_is_named() {
    let mock = Mock::start(|seen| match seen.path() {
        "/notes" => Reply::status(307).with("location", "http://inner.invalid/notes/"),
        "/notes/" if seen.json()["title"].is_object() => Reply::status(500),
        "/notes/" => Reply::status(200),
        _ => Reply::status(308).with("location", "/v2/audit?key=CANARY"),
    });
    let ran = notes().run(&mock, 200, "").expect(1);
    let report = ran.report();
    assert_eq!(
        named(&report["operations"], "operation", "GET /audit")["blocker"]["cause"],
        "it redirects to /v2/audit"
    );
    assert!(text(&named(&report["findings"], "kind", "server-error")["curl"]).contains("/notes/'"));
    assert!(mock.seen().iter().filter(|seen| seen.path() == "/notes").count() < 10);
    assert!(mock.seen().iter().all(|seen| !seen.path().starts_with("/v2")));

    let both = Scratch::with(json!({"/notes": {"get": taking(json!([]))}, "/notes/": {"get": taking(json!([]))}}));
    let before = mock.seen().len();
    both.run(&mock, 5, "--exclude 'GET /notes/'");
    assert!(mock.seen()[before..].iter().all(|seen| seen.path() == "/notes"), "an excluded operation was called");
}

#[test]
fn a_token_is_asked_for_the_documents_scopes_and_then_without() {
    let mut api = document(
        json!({"/x": {"get": {"security": [{"oauth": ["read", "a:b"]}], "responses": {"default": {"description": ""}}}}}),
    );
    api["components"] = json!({"securitySchemes": {"oauth": {"type": "oauth2", "flows": {}}}});
    for takes_scopes in [true, false] {
        let mock = Mock::start(move |seen| match seen.path() {
            "/token"
                if seen.body.ends_with(b"&scope=a%3Ab+read") == takes_scopes
                    && seen.header("authorization").is_some() =>
            {
                Reply::json(200, json!({"access_token": "token-123"}))
            }
            "/x" if seen.header("authorization") == Some("Bearer token-123") => Reply::status(200),
            _ => Reply::status(401),
        });
        let flags = format!("--auth oauth=id:secret --token-url {}/token", mock.url);
        assert_eq!(reached(&Scratch::with_document(&api).run(&mock, 3, &flags).expect(0)), 1);
    }
}
