//! A secret is on no screen, in no file and in no message to a plugin, and hiding it changes no request.

use std::io::Write;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use crate::support::*;

const SECRET: &str = "Kq7CANARY+Zp/x9Wm&4Tt";
const EVERY_REPORT: &str = "--store --report junit,sarif,har,wfc -vv";

fn spy() -> String {
    let script = repository().join("tests/plugins/misbehave.py");
    format!("--plugin-cmd 'python3 {} spy oracle'", script.display())
}

fn escaped(secret: &str) -> Vec<String> {
    let each_sign = |write: fn(u32) -> String| -> String {
        secret.chars().map(|c| if c.is_ascii_alphanumeric() { c.into() } else { write(c.into()) }).collect()
    };
    vec![
        secret.into(),
        secret.replace('/', "\\/"),
        secret.replace('&', "&amp;"),
        each_sign(|code| format!("\\u{code:04X}")),
        each_sign(|code| format!("\\\\u{code:04x}")),
        each_sign(|code| format!("&#x{code:X};")),
        each_sign(|code| format!("&#{code};")),
        each_sign(|code| format!("%{code:02x}")),
        each_sign(|code| format!("%25{code:02X}")),
        STANDARD.encode(secret),
        URL_SAFE_NO_PAD.encode(format!("ann:{secret}")),
    ]
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn however_it_is_given_and_echoed_it_gets_nowhere() {
    let mock = Mock::start(|seen| {
        let echo = format!(r#"{{"message": "bad key {}"}}"#, escaped(SECRET).join(" "));
        match seen.path() {
            "/0" => Reply::bytes(500, "application/json", echo).with("x-echo", &escaped(SECRET).join(" ")),
            "/1" => Reply::bytes(500, "text/html", echo),
            _ => Reply::bytes(500, "application/json", gzipped(&echo)).with("content-encoding", "gzip"),
        }
    });
    let users = json!({"auth": [{"name": "ann", "fixedHeaders": [{"name": "X-Own", "value": SECRET}]}]});
    let ways = [
        format!("-H 'X-Token: {SECRET}'"),
        format!("-H 'Private-Token: {SECRET}'"),
        format!("-H 'X-Whatever: {SECRET}'"),
        format!("-H 'Authorization: Bearer {SECRET}'"),
        format!("-H 'Cookie: sid={SECRET}'"),
        format!("--auth 'header:X-Key={SECRET}'"),
        format!("--auth 'query:key={SECRET}'"),
        format!("--auth 'cookie:sid={SECRET}'"),
        "--auth-file users.json".into(),
    ];
    for way in ways {
        let scratch = reads(3);
        scratch.write("users.json", users.to_string());
        let ran = scratch.run(&mock, 9, &format!("{way} {EVERY_REPORT} {}", spy())).expect(1);
        let everything = ran.everything() + &scratch.read("spied");
        assert!(scratch.read("spied").contains("bad key"), "the plugin was told nothing");
        for form in ["CANARY", "x9Wm", &STANDARD.encode(SECRET)[4..20], &escaped(SECRET)[10][8..24]] {
            assert!(!everything.contains(form), "{way}: {form}");
        }
    }
}

#[test]
fn a_header_that_is_plainly_no_secret_is_shown() {
    let mock = Mock::start(|_| Reply::status(500));
    let ran = reads(1).run(&mock, 2, "-H 'Accept: text/csv' -H 'X-Api-Version: 2024-06-01'").expect(1);
    assert!(ran.out.contains("text/csv") && ran.out.contains("2024-06-01"), "{}", ran.out);
}

#[test]
fn a_token_that_the_api_issues_is_hidden_and_still_used() {
    const ISSUED: &str = "CANARYd41d8cd98f00b204e9800998";
    let mock = Mock::start(|seen| match seen.path() {
        "/sessions" => {
            Reply::json(201, json!({"access_token": ISSUED})).with("set-cookie", "sid=CANARY-9f8e7d; HttpOnly")
        }
        _ if seen.json()["access_token"] == ISSUED => Reply::json(200, json!({"checked": ISSUED})),
        _ => Reply::status(422),
    });
    let member =
        |name: &str| posting(json!({"type": "object", "required": [name], "properties": {name: {"type": "string"}}}));
    let scratch =
        Scratch::with(json!({"/sessions": {"post": member("name")}, "/validate": {"post": member("access_token")}}));
    let ran = scratch.run(&mock, 60, &format!("{EVERY_REPORT} {}", spy()));
    assert!(!(ran.everything() + &scratch.read("spied")).contains("CANARY"));
    assert_eq!(ran.report()["totals"]["operationsReached"], 2);
}

#[test]
fn a_key_that_equals_a_path_segment_is_hidden_in_an_echo() {
    let mock = Mock::start(|seen| {
        Reply::json(500, json!({"message": format!("key {} expired", seen.header("x-key").unwrap())}))
    });
    let ran =
        Scratch::with(json!({"/widgets": {"get": taking(json!([]))}})).run(&mock, 3, "--auth header:X-Key=widgets");
    assert!(ran.out.contains("key [hidden] expired") && ran.out.contains("GET /widgets"), "{}", ran.out);
}

#[test]
fn a_common_word_as_a_password_changes_nothing_that_is_sent_or_replayed() {
    let role = required("query", "role", json!({"type": "string"}));
    let mut api = document(json!({"/roles": {"get": taking(json!([]))}, "/latest": {"get": taking(json!([role]))}}));
    api["components"] = json!({"securitySchemes": {"login": {"type": "http", "scheme": "basic"}}});
    api["security"] = json!([{"login": []}]);
    for password in ["admin", "test"] {
        let mock = Mock::start(|seen| match seen.target.as_str() {
            _ if seen.header("authorization").is_none() => Reply::status(403),
            "/roles" => Reply::json(200, json!([{"role": "admin"}])),
            "/latest?role=admin" => Reply::status(500),
            _ => Reply::status(404),
        });
        let scratch = Scratch::with_document(&api);
        let flags = format!("--auth ann:{password}");
        let ran = scratch.run(&mock, 100, &format!("{flags} --store --set faults.auth-not-enforced=off")).expect(1);
        assert_eq!(ran.findings(), ["server-error GET /latest"]);
        assert!(!ran.everything().contains("/la[hidden]"));
        assert!(scratch.restest(&format!("replay restest-out {flags}")).expect(1).out.starts_with("still there"));
        scratch.restest(&format!("replay restest-out --all {flags}"));
        assert!(mock.seen().iter().all(|seen| !seen.target.contains("hidden")), "{password}");
    }
}

#[test]
fn a_digest_password_is_never_sent() {
    let mut api = document(json!({"/x": {"get": {"security": [{"login": []}]}}}));
    api["components"] = json!({"securitySchemes": {"login": {"type": "http", "scheme": "digest"}}});
    let mock = Mock::ok();
    Scratch::with_document(&api).run(&mock, 3, "--auth ann:CANARY").refused(&["igest"]);
    assert!(mock.seen().is_empty());
}
