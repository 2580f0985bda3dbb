//! Connections: their reuse, TLS and proxies.

use crate::support::*;

fn one_read() -> Scratch {
    Scratch::with(json!({"/x": {"get": taking(json!([]))}}))
}

#[test]
fn tls_needs_trust_and_a_client_certificate_and_so_does_the_curl() {
    let scratch = one_read();
    let server = scratch.serve("tls.py", &[]);
    let run = |flags: &str| scratch.restest(&format!("run api.json --url {} --max-requests 3 {flags}", server.url));
    const CLIENT: &str = "--cert client.pem --key client.key";
    assert!(run(CLIENT).expect(3).err.contains("--cacert"));
    run("--cacert ca.pem").expect(3);
    run(&format!("--cacert client.pem {CLIENT}")).expect(3);
    scratch.shell("cat client.key client.pem > both.pem").expect(0);
    for flags in [format!("--cacert ca.pem {CLIENT}"), "--insecure --cert both.pem".into()] {
        let report = run(&flags).expect(1).report();
        let curl = format!("https_proxy=http://127.0.0.1:1 {}", text(&report["findings"][0]["curl"]));
        assert!(scratch.shell(&curl).out.contains("500 client was let in"), "{curl}");
    }
    run("--cacert api.json").refused(&["--cacert api.json", "PEM"]);
    run("--cert client.pem").refused(&["add --key"]);
    run("--cert none.pem").refused(&["no such file"]);
}

#[test]
fn certificates_and_endings_that_curl_takes_are_taken() {
    let scratch = one_read();
    let server = scratch.serve("tls.py", &["plain"]);
    let run = |url: &str, flags: &str| scratch.restest(&format!("run api.json --url {url} --max-requests 3 {flags}"));
    let by_name = server.url.replace("127.0.0.1", "localhost");
    let report = run(&by_name, "--cacert localhost.pem --cert old.pem --key client.key").expect(0).report();
    assert_eq!(report["operations"][0]["replies"], json!({"200": 3}));
    run(&server.url, "--cacert localhost.pem --cert old.pem --key client.key").expect(3);
    run(&by_name, "--cacert ca.pem --cert old.pem --key client.key").expect(3);
    run(&by_name, "--cert client.pem --key server.key").refused(&["--cert client.pem", "not this certificate's"]);
}

#[test]
fn a_wait_of_nothing_is_still_a_wait() {
    for asked in ["0", "Thu, 01 Jan 2015 00:00:00 GMT"] {
        let mock = Mock::start(move |_| Reply::status(429).with("retry-after", asked));
        let sent = one_read().run(&mock, 2, "--store --set engine.maxConcurrency=1").interactions();
        assert!(sent[1]["sentAt"].as_f64().unwrap() >= sent[0]["doneAt"].as_f64().unwrap() + 1.0, "{sent:?}");
    }
}

#[test]
fn a_proxy_gets_the_requests_and_its_password_stays_secret() {
    let (scratch, api, proxy) = (one_read(), Mock::ok(), Mock::start(|_| Reply::status(500)));
    let ran = scratch.run(&api, 3, &format!("--proxy {}", proxy.url.replace("//", "//ann:CANARY@"))).expect(1);
    assert!(api.seen().is_empty() && !ran.everything().contains("CANARY"));
    let seen = &proxy.seen()[0];
    assert_eq!(
        (&seen.target, seen.header("proxy-authorization")),
        (&format!("{}/x", api.url), Some("Basic YW5uOkNBTkFSWQ=="))
    );
    scratch.run(&api, 1, "--proxy ftp://localhost").refused(&["HTTP proxy"]);
}

#[test]
fn a_request_and_its_reply_read_the_same_with_a_proxy_and_without() {
    let mock = Mock::start(|_| {
        let crowded = (0..200).fold(Reply::status(200), |reply, number| reply.with(&format!("x-{number}"), "1"));
        crowded.with("x-folded", "first\r\n second")
    });
    let scratch = Scratch::with(json!({"/x": {"post": posting(json!({"enum": [1]}))}}));
    for flags in ["--store".into(), format!("--store --proxy {}", mock.url)] {
        let headers = &scratch.run(&mock, 1, &flags).expect(0).interactions()[0]["response"]["headers"];
        let [name, value] = [0, 1].map(|part| text(&headers[201][part]));
        assert_eq!((name, Vec::from_iter(value.split_whitespace())), ("x-folded", vec!["first", "second"]));
    }
    let mut seen = mock.seen();
    seen.iter_mut().for_each(|request| request.headers.sort());
    assert_eq!((&seen[0].headers, &seen[0].body), (&seen[1].headers, &seen[1].body));
    assert_eq!((seen[0].target.as_str(), seen[0].header("host")), ("/x", mock.url.strip_prefix("http://")));
}

#[test]
fn a_connection_is_used_again_unless_the_server_closes_it() {
    for (connection, opened) in [("keep-alive", 1..=5), ("close", 50..=50)] {
        let mock = Mock::start(move |_| Reply::status(200).with("connection", connection));
        let report = one_read().run(&mock, 50, "--set engine.maxConcurrency=1").expect(0).report();
        assert_eq!(report["operations"][0]["replies"], json!({"200": 50}));
        let connections = std::collections::BTreeSet::from_iter(mock.seen().iter().map(|seen| seen.connection));
        assert!(opened.contains(&connections.len()), "{connection}: {connections:?}");
    }
}
