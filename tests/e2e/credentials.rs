use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

fn secured() -> Scratch {
    let schemes = json!({"token": {"type": "http", "scheme": "bearer"}, "login": {"type": "http", "scheme": "basic"},
        "key": {"type": "apiKey", "in": "query", "name": "api_key"}, "session": {"type": "apiKey", "in": "cookie", "name": "sid"}});
    let paths = schemes
        .as_object()
        .unwrap()
        .keys()
        .map(|name| (format!("/{name}"), json!({"get": {"security": [{name: []}]}})));
    let mut api = document(paths.collect());
    api["components"] = json!({ "securitySchemes": schemes });
    Scratch::with_document(&api)
}

#[test]
fn each_scheme_gets_its_key_in_its_own_way() {
    let (scratch, mock) = (secured(), Mock::ok());
    let flags =
        "--auth login=ann:pass=word --auth 'key=a b' --auth session=abc --auth header:X-All=every -H 'X-Plain: hello'";
    scratch
        .shell(&format!("RESTEST_AUTH=token=t0k== restest run api.json --url {} --max-requests 4 {flags}", mock.url))
        .expect(0);
    let seen = mock.seen();
    let at = |path| seen.iter().find(|seen| seen.path() == path).unwrap();
    assert_eq!(at("/token").header("authorization"), Some("Bearer t0k=="));
    assert_eq!(at("/login").header("authorization").unwrap(), format!("Basic {}", STANDARD.encode("ann:pass=word")));
    assert_eq!((at("/key").target.as_str(), at("/key").header("authorization")), ("/key?api_key=a+b", None));
    assert_eq!(at("/session").header("cookie"), Some("sid=abc"));
    assert!(seen.iter().all(|seen| seen.header("x-all") == Some("every") && seen.header("x-plain") == Some("hello")));
    scratch.run(&mock, 1, "--auth bare").refused(&["several security schemes"]);
    scratch.run(&mock, 1, "--auth login=nopassword").refused(&["user:password"]);
    scratch.run(&mock, 1, "--auth token=").refused(&["is empty"]);
}

#[test]
fn no_secret_is_shown_or_written_however_it_is_echoed() {
    const SECRET: &str = "CANARY/one+two\"three";
    let mock = Mock::start(|seen| {
        let encoded: Vec<String> =
            ["", "a", "ab"].iter().map(|before| STANDARD.encode(format!("{before}{SECRET}!"))).collect();
        Reply::json(500, json!({"message": format!("{SECRET} {} {:?}", seen.target, seen.header("authorization")), "encoded": encoded})).with("x-echo", SECRET)
    });
    let scratch = secured();
    let flags = format!(
        "--store --auth 'token={SECRET}' --auth 'login=ann:{SECRET}' --auth 'key={SECRET}' -H 'Cookie: other={SECRET}'"
    );
    let everything = scratch.run(&mock, 60, &flags).expect(1).everything();
    let in_base64 = ["", "a", "ab"].map(|before| STANDARD.encode(format!("{before}{SECRET}"))[4..16].to_owned());
    for form in in_base64.iter().map(String::as_str).chain(["CANARY"]) {
        assert!(!everything.contains(form), "{form}");
    }
    assert!(everything.contains("$RESTEST_KEY_TOKEN") && everything.contains("[hidden]"));
}
