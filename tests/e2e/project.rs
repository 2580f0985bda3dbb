//! `restest.yaml`, and the commands that write it.

use crate::support::*;

fn failing() -> Mock {
    Mock::start(|seen| Reply::status(if seen.path() == "/0" { 500 } else { 200 }))
}

fn project(server: &Mock, more: &str) -> Scratch {
    let scratch = reads(4);
    scratch
        .write("restest.yaml", format!("version: 1\ndocument: api.json\nurl: {}\nmaxRequests: 80\n{more}", server.url));
    scratch
}

#[test]
fn members_are_options_and_an_option_beats_or_adds_to_its_member() {
    let server = failing();
    let members = "seed: ${SEED:-7}\nexclude: GET /0\nreport: [junit]\nstore: true\nheader: ['X-A: 1']\nagainst: ${BASE:-}\n\
        settings: {engine: {userAgent: 'team/${SEED:-0}'}}\n";
    let scratch = project(&server, members);
    assert_eq!(scratch.restest("run").expect(0).report()["seed"], "7");
    assert!(
        server.seen().iter().all(|seen| seen.header("x-a") == Some("1") && seen.header("user-agent") == Some("team/0"))
    );
    assert_eq!(scratch.shell("SEED=8 restest run").expect(0).report()["seed"], "8");
    let report =
        scratch.restest("-v run --seed 9 --exclude 'GET /1' --report sarif --max-requests 30").expect(0).report();
    assert_eq!(
        [&report["seed"], &report["totals"]["operations"], &report["totals"]["requests"]],
        [&json!("9"), &json!(2), &json!(30)]
    );
    assert!(scratch.path("restest-out/junit.xml").exists() && scratch.path("restest-out/report.sarif").exists());
    assert_eq!(list(&scratch.check("")["operations"]).len(), 3);
    assert_eq!(scratch.restest("sample").expect(0).out.lines().count(), 3);
    scratch.restest("recheck").expect(0);
    scratch.restest("replay").expect(0);
    // With a document named, no file is read.
    scratch.run(&server, 80, "").expect(1);
    scratch.run(&server, 80, "--project restest.yaml").expect(0);
    Scratch::new().restest("run").refused(&["no document", "restest init"]);
    Scratch::new().restest("replay").refused(&["no folder"]);
}

#[test]
fn paths_and_a_plugins_folder_are_relative_to_the_file() {
    let (scratch, server) = (Scratch::new(), failing());
    scratch.write("team/api.json", reads(4).read("api.json")).write("team/quiet.yaml", "faults: {server-error: false}");
    scratch.restest("plugin new --lang python team/rules").expect(0);
    let members = format!("document: api.json\nurl: {}\nmaxRequests: 60\nsettings: quiet.yaml\n", server.url);
    scratch.write("team/token", "header:X-Key=from-a-command");
    scratch
        .write("team/restest.yaml", members + "pluginCmd: python3 rules/plugin.py\nauthCmd: cat token\ncache: kept\n");
    scratch.restest("run --project team/restest.yaml").expect(0);
    assert_eq!(server.seen()[0].header("x-key"), Some("from-a-command"));
    assert_eq!(scratch.json("team/restest-out/report.json")["plugins"][0]["state"], "ok");
    assert!(scratch.path("team/kept").is_dir() && !scratch.path("restest-out").exists());
}

#[test]
fn merge_finds_the_shards_inside_the_projects_folder() {
    let server = failing();
    let scratch = project(&server, "out: results\n");
    scratch.restest("merge").refused(&["no folder in results"]);
    for shard in 1..=2 {
        scratch.restest(&format!("run --shard {shard}/2 --out results/{shard}"));
    }
    scratch.restest("merge").expect(1);
    assert_eq!(scratch.json("results/report.json")["totals"]["operations"], 4);
}

#[test]
fn a_wrong_file_gets_its_line_and_the_nearest_name() {
    let server = Mock::ok();
    let table: [(&str, &[&str]); 13] = [
        ("budgte: 3s", &[":5", "did you mean `budget`"]),
        ("auth-file: x", &[":5", "did you mean `authFile`"]),
        ("budget: soon", &[":5", "30s"]),
        ("budget: [1s]", &[":5", "one value"]),
        ("disposable: maybe", &[":5", "true or false"]),
        ("report:\n  - junit\n  - markdwon", &[":7", "did you mean `markdown`"]),
        ("auth: ${PATJ}", &[":5", "PATJ is not set", "did you mean PATH"]),
        ("against: localhost:1", &[":5", "http"]),
        ("settings:\n  checks:\n    failOnWarning: true", &[":7", "checks.failOnWarnings"]),
        ("accept:\n  - {id: 0dc55e577177}", &[":6", "reason"]),
        ("accept:\n  - {kind: server-eror, reason: x}", &[":6", "did you mean `server-error`"]),
        ("accept:\n  - {id: 0dc55e577177, reason: x, until: 03/01/2027}", &[":6", "2027-03-01"]),
        ("authFile: a\ntokenUrl: http://localhost/", &[":6", "can't go with"]),
    ];
    for (more, words) in table {
        project(&server, more).restest("run").refused(&[words, &["restest.yaml"]].concat());
    }
    assert_eq!(server.seen(), []);
    // A variable need be set only where its member is used.
    project(&server, "budget: ${NOT_SET}").restest("run --budget 5s").expect(0);
}

#[test]
fn an_accepted_finding_is_known_with_its_reason_until_its_date() {
    let server = failing();
    let report = project(&server, "").restest("run").expect(1).report();
    let (cause, finding) = (text(&report["causes"][0]["id"]), text(&report["findings"][0]["id"]));
    let table = [
        (format!("id: '{cause}'"), 0),
        (format!("id: '{finding}', until: 2999/1/31"), 0),
        ("kind: server-error".into(), 0),
        ("kind: server-error, operations: ['GET /0*']".into(), 0),
        ("kind: server-error, operations: ['GET /1']".into(), 1),
        ("kind: no-reply".into(), 1),
        ("id: 000000000000".into(), 1),
    ];
    for (entry, code) in table {
        let scratch = project(&server, &format!("accept: [{{{entry}, reason: on the backlog}}]"));
        let ran = scratch.restest("run --report junit,sarif,markdown,wfc,pytest").expect(code);
        let files = ["report.json", "report.html", "junit.xml", "summary.md", "wfc-report.json", "test_restest.py"];
        for shown in files.map(|file| scratch.read(&format!("restest-out/{file}"))).into_iter().chain([ran.out]) {
            assert_eq!(shown.contains("on the backlog"), code == 0, "{entry}: {shown}");
        }
        assert_eq!(scratch.json("restest-out/report.sarif")["runs"][0]["results"] == json!([]), code == 0, "{entry}");
    }
    let scratch = project(&server, &format!("accept: [{{id: '{cause}', reason: soon, until: 2020-01-01}}]"));
    scratch.write("old.json", report.to_string());
    let base = failing();
    for more in ["", "--baseline old.json", &format!("--against {}", base.url)] {
        let out = scratch.restest(&format!("run {more}")).expect(1).out;
        assert!(out.contains("accepted until 2020-01-01"), "{out}");
    }
}

#[test]
fn accept_keeps_every_other_byte() {
    let entry = r#"{id: "123456e78901", reason: "a \"b\": #c"}"#;
    let old = "{id: '0dc55e577177', reason: x}";
    // `@` is where the entry goes.
    let layouts = [
        "# top\ndocument: api.json   # why\n".to_owned() + "@accept:\n  - E\n@",
        "document: api.json@\naccept:\n  - E\n@".into(),
        "accept:  # none yet\n@  - E\n@\n# next\ndocument: api.json\n".into(),
        format!("accept:\n- {old}  # old\n@- E\n@# about the budget\nbudget: 1s\n"),
        "accept:\n    -   id: '0dc55e577177'\n        reason: |\n          long\n          text\n@    - E\n@\nbudget: 1s\n".into(),
        format!("accept: [{old}@, E@]  # [flow]\nexclude: []\n"),
        "accept: [@E@]\n".into(),
        format!("\u{feff}document: api.json\r\naccept:\r\n  - {old}\r\n@  - E\r\n@"),
        "---\ndocument: api.json\n@accept:\n  - E\n@...\n".into(),
    ];
    for layout in layouts {
        let parts: Vec<&str> = layout.split('@').collect();
        let scratch = Scratch::new();
        scratch.write("restest.yaml", [parts[0], parts[2]].concat());
        for _ in 0..2 {
            scratch.restest(r#"accept 123456E78901 --reason 'a "b": #c'"#).expect(0);
            assert_eq!(scratch.read("restest.yaml"), [parts[0], &parts[1].replace('E', entry), parts[2]].concat());
        }
    }
    let scratch = Scratch::new();
    scratch.restest("accept 123456e78901 --reason x").refused(&["restest init"]);
    scratch
        .write("p.json", "{\n\t\"version\": 1\n}\n")
        .restest("accept 123456e78901 --reason x --project p.json")
        .expect(0);
    assert_eq!(scratch.json("p.json")["accept"], json!([{"id": "123456e78901", "reason": "x"}]));
    scratch.restest("accept 123456e78901 --reason ' ' --project p.json").refused(&["--reason"]);
    scratch.restest("accept 123456e78901 --reason x --until 2020-01-01 --project p.json").refused(&["has passed"]);
}

#[test]
fn init_fits_the_documents_schemes_and_leads_to_a_green_run() {
    let mut api = reads(4).json("api.json");
    api["components"] = json!({"securitySchemes": {
        "login": {"type": "http", "scheme": "basic"},
        "key": {"type": "apiKey", "in": "header", "name": "X-Key\nurl: http://elsewhere"},
        "bearer": {"type": "http", "scheme": "bearer"},
    }});
    api["security"] = json!([{"bearer": []}]);
    let server = Mock::start(|seen| match seen.header("authorization") {
        Some("Bearer t0ken-t0ken") => Reply::status(if seen.path() == "/0" { 500 } else { 200 }),
        _ => Reply::status(401),
    });
    let scratch = Scratch::with_document(&api);
    assert!(scratch.restest(&format!("init api.json --url {}", server.url)).expect(0).out.contains("set API_TOKEN"));
    let written = scratch.read("restest.yaml");
    scratch.restest("init api.json").refused(&["there already"]);
    assert_eq!(scratch.read("restest.yaml"), written);
    scratch.restest("run").refused(&["API_TOKEN is not set"]);
    let run = || scratch.shell("API_TOKEN=t0ken-t0ken restest run --max-requests 100");
    let cause = text(&run().expect(1).report()["causes"][0]["id"]).to_owned();
    scratch.restest(&format!("accept {cause} --reason later --until 2999-01-01")).expect(0);
    assert!(scratch.read("restest.yaml").starts_with(&written));
    run().expect(0);
    let validate = "import json, jsonschema, yaml; \
        jsonschema.validate(yaml.safe_load(open(\"restest.yaml\")), json.load(open(\"schema.json\")))";
    scratch.shell(&format!("restest schema project > schema.json; python3 -c '{validate}'")).expect(0);

    api["servers"] = json!([{"url": "https://api.example.com"}]);
    let scratch = Scratch::with_document(&api);
    scratch.restest("init api.json").expect(0);
    assert!(!scratch.read("restest.yaml").contains("example.com"), "it may be production");
}
