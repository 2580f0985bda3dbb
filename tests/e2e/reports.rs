//! Each report, as its readers see it.

use crate::support::*;

const ALL: &str = "--report junit,sarif,har,wfc";

#[test]
fn the_demos_reports_open_in_real_readers_and_in_a_browser() {
    let (server, scratch) = (restest_demo::serve(restest_demo::Variant::Faulty, 0).unwrap(), Scratch::new());
    scratch.write("api/shop.json", restest_demo::DOCUMENT);
    let run = format!(
        "run api/shop.json --url {} --auth {} --seed 1 --max-requests 800 {ALL}",
        server.url(),
        restest_demo::KEY
    );
    scratch.restest(&run).expect(1);
    scratch.read_with("formats.py", "restest-out");
    scratch.read_with("page.py", "restest-out 'Blocker: it is not implemented'");
    scratch.restest("demo --max-requests 1").expect(0);
    assert!(!scratch.path("restest-out/junit.xml").exists(), "an earlier run's report was left");
}

#[test]
fn hostile_text_stays_text_and_no_credential_gets_out() {
    const HOSTILE: &str =
        "</pre></script><script>alert(1)</script><img src=x> ]]> \"'& \u{1b}[2J\u{7}\0\u{ffff}\u{202e}";
    let mock = Mock::start(|seen| {
        let echo = format!("{HOSTILE} {}", seen.header("x-key").unwrap());
        match seen.method.as_str() {
            "POST" => Reply::bytes(500, "text/plain", [b"a \xff\xed\xa0\x80 ", echo.as_bytes()].concat()),
            "PUT" => Reply::bytes(500, "application/json", r#"{"message": "lone \ud800"}"#),
            _ => Reply::json(400, json!({"message": echo})).with("x-note", "<b>\"'"),
        }
    });
    let plain = json!({"requestBody": {"required": true, "content": {"text/plain": {"schema": {"enum": [HOSTILE]}}}}});
    let mut api = document(json!({"/x": {"post": plain, "put": plain}, "/<i>&": {"get": taking(json!([]))}}));
    api["info"]["title"] = HOSTILE.into();
    let scratch = Scratch::new();
    scratch.write("api.json", format!("{api:#}"));
    let ran = scratch.run(&mock, 30, &format!("{ALL} --disposable --auth header:X-Key=CANARY-key")).expect(1);
    let everything = ran.everything();
    assert!(!everything.contains("CANARY") && !everything.contains(|c: char| c.is_control() && c != '\n'));
    scratch.read_with("formats.py", "restest-out");
    scratch.read_with("page.py", "restest-out '</script><script>alert(1)' '/<i>&'");
    let curl = named(&ran.report()["findings"], "operation", "POST /x")["curl"].clone();
    scratch.shell(&format!("RESTEST_KEY_X_KEY=k; {}", text(&curl))).expect(0);
    assert_eq!(mock.seen().last().unwrap().body, HOSTILE.as_bytes());
}
