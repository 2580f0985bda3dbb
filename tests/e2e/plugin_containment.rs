//! A plugin can't take the run down, get out of its sandbox, or see a credential.

use crate::support::*;

fn messages() -> Scratch {
    let text = json!({"type": "string", "description": "Try the key CANARY-1234", "default": "CANARY-1234"});
    Scratch::with(
        json!({"/messages": {"post": posting(json!({"type": "object", "required": ["subject", "to"], "properties": {"subject": text, "to": text}}))}}),
    )
}

/// It refuses whatever breaks the document, so that no built-in oracle has anything to say.
fn correct() -> Mock {
    Mock::start(|seen| {
        let is_whole = ["subject", "to"].iter().all(|name| seen.json()[name].is_string());
        Reply::status(if is_whole && seen.header("content-type") == Some("application/json") { 200 } else { 400 })
    })
}

fn program(vice: &str, role: &str) -> String {
    format!("--plugin-cmd 'python3 {} {vice} {role}'", repository().join("tests/plugins/misbehave.py").display())
}

fn assert_no_child_is_left(scratch: &Scratch) {
    for pid in std::fs::read_to_string(scratch.path("pids")).unwrap().split_whitespace() {
        let state = scratch.shell(&format!("ps -o stat= -p {pid} || true")).out;
        assert!(state.is_empty() || state.starts_with('Z'), "{pid} is still there: {state}");
    }
}

#[test]
fn a_component_that_breaks_is_restarted_three_times_then_disabled() {
    for (vice, said) in
        [("loop", "ran past the limit"), ("trap", "the fixture trips"), ("memory", "256 MiB"), ("flood", "8 MiB")]
    {
        let (scratch, mock) = (messages(), correct());
        let ran = scratch
            .write("c.yaml", format!("vice: {vice}"))
            .run(&mock, 50, &format!("--plugin {} --plugin-config c.yaml", wasm("fixture")))
            .expect(0);
        assert_eq!((&ran.report()["plugins"][0]["state"], mock.seen().len()), (&json!("disabled"), 50), "{vice}");
        assert!(ran.out.contains(said) || (vice == "flood" && ran.out.contains("ran past")), "{vice}: {}", ran.out);
    }
}

#[test]
fn a_component_gets_no_files_network_environment_or_clock_and_cannot_sleep() {
    let (scratch, mock) = (messages(), correct());
    let source = repository().join("tests/plugins/prying.py");
    scratch.shell(&format!("python3 -m restest_plugin build {} -o prying.wasm", source.display())).expect(0);
    let config =
        json!({"port": mock.url.rsplit(':').next().unwrap().parse::<u16>().unwrap(), "file": scratch.path("api.json")});
    let subject = |plugin: &str| {
        text(&bodies(&scratch.sample(&format!("--plan plan.yaml --plugin-config c.json {plugin}")))[0]["subject"])
            .to_owned()
    };
    scratch.write("c.json", config.to_string()).write("plan.yaml", MEMORYLESS);
    assert_eq!((subject("--plugin prying.wasm").as_str(), mock.seen().len()), ("got:", 0));
    // The same code as a program gets everything, so the attempts themselves are sound.
    assert_eq!(
        subject(&format!("--plugin-cmd 'python3 {}'", source.display())),
        "got:read,write,list,network,environment,clock"
    );
    let ran = scratch
        .write("c.json", r#"{"sleep": 3600}"#)
        .run(&mock, 20, "--plugin prying.wasm --plugin-config c.json")
        .expect(0);
    assert!(
        ran.report()["plugins"][0]["state"] == "disabled" && ran.out.contains("waited past the limit"),
        "{}",
        ran.out
    );
}

#[test]
fn unused_imports_and_refused_growth_cost_a_component_nothing() {
    let scratch = messages();
    let component = wat::parse_file(repository().join("tests/plugins/older-wasi.wat")).unwrap();
    scratch.write("older.wasm", component).write("plan.yaml", MEMORYLESS);
    assert_eq!(bodies(&scratch.sample("--plan plan.yaml --plugin older.wasm"))[0]["subject"], "from-older-wasi");
}

#[test]
fn a_program_that_breaks_is_disabled_and_only_unjudged_replies_change_the_exit_code() {
    for (vice, said) in [("exit", "its last words"), ("flood", "flooded"), ("nonsense", "not what the protocol asks")] {
        let (scratch, mock) = (messages(), correct());
        let ran = scratch.run(&mock, 50, &program(vice, "oracle")).expect(4);
        assert_eq!(
            (&ran.report()["plugins"][0]["state"], &ran.report()["unchecked"][0]["count"]),
            (&json!("disabled"), &json!(50))
        );
        assert!(ran.out.contains(said), "{vice}: {}", ran.out);
        assert_eq!(
            std::fs::read_to_string(scratch.path("pids")).unwrap().lines().count(),
            4,
            "one start and three restarts"
        );
        scratch.run(&mock, 50, &program(vice, "source")).expect(0);
        assert_no_child_is_left(&scratch);
    }
}

#[test]
fn a_restarted_program_is_sent_its_unanswered_calls_again() {
    let report = messages().run(&correct(), 50, &program("exit-once", "oracle")).expect(0).report();
    assert_eq!((&report["plugins"][0]["state"], &report["unchecked"]), (&json!("restarted"), &json!([])));
}

#[test]
fn an_error_reply_is_silence_and_from_judge_an_unjudged_reply() {
    let (scratch, mock) = (messages(), correct());
    assert_eq!(scratch.run(&mock, 20, &program("refuse", "source")).expect(0).report()["plugins"][0]["state"], "ok");
    assert_eq!(
        scratch.run(&mock, 20, &program("refuse", "oracle")).expect(4).report()["unchecked"],
        json!([{"reason": "not today", "count": 20, "plugin": "unruly"}])
    );
}

#[test]
fn stray_lines_and_answers_out_of_order_are_no_trouble() {
    let scratch = messages();
    // With nothing accepted there are no mutants, so every request asks the sources.
    let ran = scratch.run(&Mock::start(|_| Reply::status(400)), 20, &program("untidy", "source")).expect(3);
    assert_eq!(ran.report()["plugins"][0]["state"], "ok");
    assert!(named(&ran.report()["sources"], "name", "plugin:unruly")["values"].as_u64().unwrap() > 0);
}

#[test]
fn a_program_that_hangs_holds_up_no_request_and_is_restarted() {
    let (scratch, mock) = (messages(), correct());
    let ran = scratch
        .restest(&format!("run api.json --url {} --budget 34s --rate 20/s {}", mock.url, program("hang", "source")))
        .expect(0);
    assert!(
        ran.report()["plugins"][0]["state"] == "restarted"
            && ran.out.contains("answered nothing for 30s")
            && mock.seen().len() > 50,
        "{}",
        ran.out
    );
    scratch.run(&mock, 5, &program("hang", "oracle")).expect(4);
    assert_no_child_is_left(&scratch);
}

#[test]
fn no_credential_reaches_a_plugin() {
    let (scratch, mock) = (messages(), Mock::start(|seen| Reply::json(200, json!({"echo": seen.header("x-key")}))));
    let environment = "RESTEST_AUTH=header:X-Key=CANARY-1234 RESTEST_KEY_X=CANARY-5678 COPY=CANARY-1234 KEPT=harmless";
    scratch.shell(&format!(
        "{environment} restest run api.json --url {} --max-requests 100 {}",
        mock.url,
        program("spy", "source,operator,oracle")
    ));
    let spied = std::fs::read_to_string(scratch.path("spied")).unwrap();
    assert!(
        ["suggest", "mutate", "judge", "event", "shutdown", "harmless"].iter().all(|word| spied.contains(word))
            && !spied.contains("CANARY")
    );
    assert_eq!(mock.seen()[0].header("x-key"), Some("CANARY-1234"));
}

#[test]
fn a_plugin_that_cannot_start_ends_the_run_before_it_starts() {
    let (scratch, mock, fixture) = (messages(), correct(), wasm("fixture"));
    scratch.write("c.yaml", "vice: refuse").write("junk.wasm", b"\0asm\x0d\0\x01\0junk").write("script.py", "");
    let wrong = [
        (format!("--plugin {fixture} --plugin-config c.yaml"), "the fixture won't start"),
        (format!("--plugin {fixture} --plugin {fixture}"), "two plugins are called `fixture`"),
        (format!("--plugin {fixture} --plugin-config other=c.yaml"), "one of: fixture"),
        (format!("--plugin {}", built(&format!("libfixture{}", std::env::consts::DLL_SUFFIX))), "--allow-native"),
        ("--plugin junk.wasm".into(), "not a usable component"),
        ("--plugin script.py".into(), "--plugin-cmd"),
        ("--plugin none.wasm".into(), "can't be read"),
        ("--plugin-cmd 'no-such-program; touch pwned'".into(), "can't be started"),
        ("--plugin-cmd 'python3 script.py'".into(), "it ended"),
        (program("future", "source"), "protocol 2"),
    ];
    for (arguments, words) in wrong {
        scratch.run(&mock, 1, &arguments).refused(&[words]);
    }
    assert!(mock.seen().is_empty() && !scratch.path("pwned").exists());
    assert_no_child_is_left(&scratch);
}

#[test]
fn half_a_component_is_refused_by_name() {
    let whole = std::fs::read(wasm("fixture")).unwrap();
    let scratch = messages();
    scratch.write("half.wasm", &whole[..whole.len() / 2]);
    scratch.run(&correct(), 1, "--plugin half.wasm").refused(&["half.wasm"]);
}
