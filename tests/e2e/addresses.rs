//! Where the document comes from, and where requests go.

use crate::support::*;

fn served_at(server: &str) -> Value {
    let mut api = document(json!({"/x": {"get": taking(json!([]))}}));
    api["servers"] = json!([{"url": server, "variables": {"v": {"default": 2}}}]);
    api
}

#[test]
fn a_url_keeps_the_base_path_unless_it_has_one() {
    let (scratch, mock) = (Scratch::with_document(&served_at("https://api.example.com/v{v}")), Mock::ok());
    for (path, expected) in [("", "/v2/x"), ("/", "/x"), ("/other/", "/other/x")] {
        scratch.restest(&format!("run api.json --max-requests 1 --url {}{path}", mock.url)).expect(0);
        assert_eq!(mock.seen().last().unwrap().target, expected);
    }
    scratch.restest("run api.json").refused(&["--url https://api.example.com/v2"]);
    scratch.restest("run api.json --url localhost:1").refused(&["--url http://localhost:1"]);
    Scratch::with_document(&served_at(&mock.url)).restest("run - --max-requests 1 < api.json").expect(0);
}

#[test]
fn the_most_specific_server_gives_the_path_but_never_the_origin() {
    let (mock, elsewhere) = (Mock::ok(), Mock::ok());
    let mut api = served_at("/root");
    let own =
        json!({"servers": [{"url": format!("{}/{{area}}", elsewhere.url), "variables": {"area": {"default": "own"}}}]});
    api["paths"]["/y"] = json!({"servers": [{"url": "/path"}], "get": {}, "put": own});
    Scratch::with_document(&api).run(&mock, 3, "--disposable").expect(0);
    let mut targets: Vec<String> = mock.seen().into_iter().map(|seen| seen.target).collect();
    targets.sort();
    assert_eq!((targets, elsewhere.seen().len()), (["/own/y", "/path/y", "/root/x"].map(String::from).into(), 0));
}

#[test]
fn a_document_is_fetched_with_credentials_while_its_service_boots() {
    let mut asked = 0;
    let mock = Mock::start(move |seen| {
        asked += 1;
        match seen.path() {
            _ if asked < 3 => Reply::status(503),
            _ if seen.header("x-key") != Some("sesame") => Reply::status(401),
            "/docs/api.json" => Reply::json(200, served_at("../v1")),
            _ => Reply::status(200),
        }
    });
    let scratch = Scratch::new();
    scratch.restest(&format!("run {}/docs/api.json --auth header:X-Key=sesame --max-requests 1", mock.url)).expect(0);
    assert_eq!(mock.seen().last().unwrap().target, "/v1/x");
    // The credentials are for the API, and here the document is on another origin.
    let api = Mock::ok();
    scratch
        .restest(&format!("run {}/docs/api.json --auth header:X-Key=sesame --url {}", mock.url, api.url))
        .refused(&["401"]);
}

#[test]
fn a_host_that_only_serves_the_document_gets_no_credential() {
    let api = Mock::ok();
    let published = served_at(&api.url);
    let host = Mock::start(move |_| Reply::json(200, published.clone()));
    Scratch::new()
        .restest(&format!("run {}/api.json -H 'Authorization: Bearer secret' --max-requests 1", host.url))
        .expect(0);
    assert_eq!([&host, &api].map(|mock| mock.seen()[0].header("authorization").is_some()), [false, true]);
}

#[test]
fn a_fetched_document_refers_to_no_other_origin_and_no_file() {
    let (elsewhere, scratch) = (Mock::start(|_| Reply::json(200, json!({"enum": ["leaked"]}))), Scratch::new());
    scratch.write("local.json", r#"{"enum": ["leaked"]}"#);
    let references = [format!("{}/s.json", elsewhere.url), format!("file://{}", scratch.path("local.json").display())];
    let api = document(
        references
            .iter()
            .enumerate()
            .map(|(n, reference)| (format!("/{n}"), json!({"post": posting(json!({"$ref": reference}))})))
            .collect(),
    );
    let mock = Mock::start(move |_| Reply::json(200, api.clone()));
    assert!(!scratch.restest(&format!("sample {}/api.json", mock.url)).expect(0).out.contains("leaked"));
    assert_eq!(
        scratch.check(&format!("{}/api.json", mock.url))["notices"].to_string().matches("its own origin").count(),
        2
    );
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn redirects_are_not_followed() {
    let elsewhere = Mock::ok();
    let location = elsewhere.url.clone();
    Scratch::with_document(&served_at("/"))
        .run(&Mock::start(move |_| Reply::status(307).with("location", &location)), 20, "")
        .expect(3);
    assert!(elsewhere.seen().is_empty());
}
