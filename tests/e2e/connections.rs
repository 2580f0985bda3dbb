//! The TLS and proxy options.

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
        let curl = format!("no_proxy=127.0.0.1 {}", text(&report["findings"][0]["curl"]));
        assert!(scratch.shell(&curl).out.contains("500 client was let in"), "{curl}");
    }
    run("--cacert api.json").refused(&["--cacert api.json", "PEM"]);
    run("--cert client.pem").refused(&["add --key"]);
    run("--cert none.pem").refused(&["no such file"]);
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
