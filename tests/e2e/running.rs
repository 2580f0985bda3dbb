//! The run as a whole: its limits, its order, its endings.

use crate::support::*;

fn shop() -> Scratch {
    let (id, body) = (
        json!([required("path", "petId", json!({"type": "integer"}))]),
        json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "age": {"type": "integer"}}}),
    );
    let mut toys = posting(body.clone());
    toys["parameters"] = id.clone();
    Scratch::with(
        json!({"/pets/{petId}/toys": {"post": toys.clone()}, "/pets/{petId}": {"delete": taking(id.clone()), "put": toys, "get": taking(id)}, "/pets": {"post": posting(body), "get": taking(json!([]))}}),
    )
}

#[test]
fn the_opening_lap_goes_in_order_and_uses_what_it_made() {
    let mock = Mock::start(|seen| {
        if seen.method == "POST" && seen.path() == "/pets" {
            Reply::json(201, json!({"data": {"id": 7041, "owner": {"id": 5}}}))
        } else {
            Reply::status(200)
        }
    });
    let ran = shop().run(&mock, 6, "--disposable").expect(0);
    let sent: Vec<String> = mock.seen().iter().map(|seen| format!("{} {}", seen.method, seen.target)).collect();
    assert_eq!(
        sent,
        ["GET /pets", "POST /pets", "POST /pets/7041/toys", "GET /pets/7041", "PUT /pets/7041", "DELETE /pets/7041"]
    );
    assert_eq!(mock.seen()[1].json().as_object().unwrap().len(), 1, "required parts only");
    assert!(!ran.out.contains('\u{1b}'), "no colour in a pipe");
}

#[test]
fn a_memoryless_plan_repeats_from_its_seed_at_any_concurrency() {
    let cases = |seed: u32, concurrency: u32| {
        let scratch = shop();
        scratch.write("plan.yaml", MEMORYLESS);
        let mock = Mock::ok();
        let ran = scratch.restest(&format!("run api.json --url {} --disposable --plan plan.yaml --store --max-requests 200 --seed {seed} --set engine.maxConcurrency={concurrency}", mock.url)).expect(0);
        assert_eq!(ran.report()["repeatsFromSeed"], true);
        ran.interactions().into_iter().map(|interaction| interaction["case"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(cases(5, 1), cases(5, 16));
    assert_ne!(cases(5, 1), cases(6, 1));
}

#[test]
fn filters_bind_every_request() {
    let (scratch, mock) = (shop(), Mock::start(|_| Reply::json(200, json!({"id": 3}))));
    let ran = scratch.run(&mock, 500, "--exclude DELETE --exclude 'POST /pets/*'");
    assert!(mock.seen().iter().all(|seen| seen.method != "DELETE" && !seen.target.ends_with("/toys")));
    assert_eq!((mock.seen().len(), &ran.report()["totals"]["operations"]), (500, &json!(4)));
    scratch.run(&mock, 1, "--exclude deletPet").refused(&["matches no operation"]);
    scratch.run(&mock, 1, "--include tag:none").expect(3);
}

#[test]
fn a_signal_ends_the_run_with_a_whole_report() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let (scratch, mock) =
            (shop(), Mock::start(|seen| Reply::status(500).after(if seen.method == "PUT" { 60_000 } else { 0 })));
        let run = scratch
            .command(&built("restest"))
            .args(["run", "api.json", "--disposable", "--budget", "5m", "--url", &mock.url])
            .spawn()
            .unwrap();
        mock.wait_for(50);
        scratch.shell(&format!("kill -{signal} {}", run.id())).expect(0);
        let report = scratch.finish(run.wait_with_output().unwrap()).expect(code).report();
        assert_eq!(
            (&report["cutShort"], &report["exitCode"], &report["totals"]["errors"]),
            (&json!(true), &json!(code), &json!(5))
        );
    }
}

#[test]
fn each_way_of_ending_has_its_exit_code() {
    let scratch = shop();
    let refusing = scratch.run(&Mock::start(|_| Reply::status(401)), 1000, "--disposable").expect(5);
    assert!(refusing.err.contains("--auth") && refusing.report()["totals"]["requests"] == 6, "{}", refusing.err);

    let gone = Mock::ok();
    gone.stop();
    let silent = scratch.run(&gone, 1000, "").expect(3);
    assert!(silent.err.contains("no reply came from") && silent.err.matches("error:").count() == 1, "{}", silent.err);

    let dying = Mock::start(|_| Reply::status(400));
    let run = scratch
        .command(&built("restest"))
        .args(["run", "api.json", "--budget", "5m", "--url", &dying.url])
        .spawn()
        .unwrap();
    dying.wait_for(30);
    dying.stop();
    let ended = scratch.finish(run.wait_with_output().unwrap()).expect(5);
    assert!(ended.err.contains("stopped answering"), "{}", ended.err);
    assert!(ended.findings().iter().all(|one| one.starts_with("server-stopped")), "{:?}", ended.findings());

    let warned = Mock::start(|seen| Reply::status(if seen.target == "/0" { 200 } else { 501 }));
    let scratch = reads(3);
    scratch.run(&warned, 10, "").expect(0);
    scratch.run(&warned, 10, "--set checks.failOnWarnings=true").expect(1);
    scratch.run(&warned, 10, "--set checks.leastReachedPercent=50").expect(3);
}

#[test]
fn a_hang_is_a_finding_and_does_not_starve_the_rest() {
    let scratch = Scratch::with(json!({"/hang": {"get": taking(json!([]))}, "/fine": {"get": taking(json!([]))}}));
    let mock = Mock::start(|seen| Reply::status(200).after(if seen.path() == "/hang" { 60_000 } else { 1 }));
    assert_eq!(
        scratch
            .restest(&format!("run api.json --url {} --budget 6s --set engine.readTimeout=2s", mock.url))
            .expect(1)
            .findings(),
        ["no-reply GET /hang"]
    );
}

#[test]
fn an_operation_told_to_wait_is_left_alone() {
    let scratch = Scratch::with(json!({"/busy": {"get": taking(json!([]))}, "/fine": {"get": taking(json!([]))}}));
    let mock = Mock::start(|seen| {
        if seen.path() == "/busy" { Reply::status(429).with("retry-after", "3600") } else { Reply::status(200) }
    });
    assert_eq!(scratch.run(&mock, 200, "--set engine.maxConcurrency=1").expect(0).findings(), [""; 0]);
    assert_eq!(mock.seen().iter().filter(|seen| seen.path() == "/busy").count(), 1);
}

#[test]
fn a_wrong_command_line_gets_one_clear_message() {
    let (scratch, mock) = (shop(), Mock::ok());
    scratch.write("settings.yaml", "engine:\n  maxConcurency: 4\n").write("file", "");
    let wrong = [
        ("--budget soon", "30s"),
        ("--budget 0", "above zero"),
        ("--rate 5", "20/s"),
        ("--bugdet 5", "--budget"),
        ("--set engine.maxConcurrency=0", "1 to 1024"),
        ("--set nothing", "no value"),
        (
            "--settings settings.yaml",
            "settings.yaml:2: `engine.maxConcurency` is not a setting; did you mean `engine.maxConcurrency`",
        ),
        ("--plan none.yaml", "none.yaml: there is no such file"),
        ("--out file/x", "can't be written"),
        ("-H nocolon", "Name: value"),
        ("--auth key", "no security scheme"),
    ];
    for (arguments, words) in wrong {
        scratch.run(&mock, 1, arguments).refused(&[words]);
    }
    assert!(mock.seen().is_empty() && !scratch.path("restest-out").exists());
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let scratch = Scratch::new();
    scratch.write("s.yaml", "\u{feff}engine:\r\n  maxConcurrency: 2\r\n  readTimeout: 5\r\n  userAgent: mine\r\n");
    let environment = "RESTEST_ENGINE_MAX_CONCURRENCY=3 RESTEST_ENGINE_READ_TIMEOUT=PT7S RESTEST_OTHER=x";
    let printed = scratch
        .shell(&format!("{environment} restest run --print-settings --settings s.yaml --set engine.maxConcurrency=4"))
        .expect(0)
        .out;
    assert!(
        ["maxConcurrency: 4", "readTimeout: \"PT7S\"", "userAgent: \"mine\""].iter().all(|line| printed.contains(line)),
        "{printed}"
    );
    scratch.write("again.yaml", &printed).restest("run --print-settings --settings again.yaml").expect(0);
    assert_eq!(scratch.restest("version").out, format!("restest {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    assert_eq!(
        shop().shell("restest sample api.json --seed 1 --count 100000 | head -n 1 >/dev/null").expect(0).err,
        ""
    );
}
