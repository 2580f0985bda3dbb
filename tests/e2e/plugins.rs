//! Plugins at work, in every form.

use crate::support::*;

fn forms() -> [String; 4] {
    let library = built(&format!("libfixture{}", std::env::consts::DLL_SUFFIX));
    // Built once for protocol 1 and kept, so that no later release stops loading it.
    let released = repository().join("tests/plugins/protocol-1.wasm");
    [
        format!("--plugin {}", wasm("fixture")),
        format!("--plugin-cmd {}", built("fixture-program")),
        format!("--plugin {library} --allow-native"),
        format!("--plugin {}", released.display()),
    ]
}

#[test]
fn one_conformance_suite_passes_on_all_three_forms() {
    for form in forms() {
        let scratch = Scratch::new();
        assert!(scratch.restest(&format!("plugin inspect {form}")).expect(0).out.contains("source, operator, oracle"));
        let tested = scratch.restest(&format!("plugin test {form}")).expect(0).out;
        assert!(
            ["ok    suggest", "ok    mutate", "ok    judge", "fixture-"].iter().all(|words| tested.contains(words)),
            "{tested}"
        );
        let ran = scratch
            .restest(&format!(
                "demo --correct --include '* /messages*' --include getInventory --seed 1 --max-requests 1000 {form}"
            ))
            .expect(0);
        assert_eq!(ran.findings(), ["fixture/echo POST /messages", "invalid-accepted POST /messages"], "{form}");
    }
}

#[test]
fn the_conformance_suite_fails_a_plugin_that_deserves_it() {
    let program = repository().join("tests/plugins/misbehave.py");
    for vice in ["nonsense", "refuse"] {
        assert!(
            Scratch::new()
                .restest(&format!("plugin test --plugin-cmd 'python3 {} {vice} oracle'", program.display()))
                .expect(1)
                .out
                .contains("FAIL  judge")
        );
    }
}

#[test]
fn a_component_repeats_from_the_seed() {
    let values = |seed: u32| {
        let scratch = Scratch::new();
        let flags = format!("--plan plan.yaml --plugin {} --seed {seed} --max-requests 300 --store", wasm("names"));
        let ran = scratch.write("plan.yaml", MEMORYLESS).restest(&format!("demo --correct {flags}")).expect(0);
        assert_eq!(ran.report()["repeatsFromSeed"], true);
        let is_named = |case: &Value| case["origins"].to_string().contains("plugin:names");
        ran.interactions()
            .into_iter()
            .filter(|one| one["purpose"] == "test")
            .map(|one| one["case"].clone())
            .filter(is_named)
            .take(30)
            .collect::<Vec<_>>()
    };
    let first = values(1);
    assert!(first.len() == 30 && first == values(1) && first != values(2));
}

#[test]
fn the_shipped_oracle_and_operator_are_silent_on_the_correct_twin() {
    let plugins = repository().join("plugins");
    let flags = format!(
        "--plugin-cmd 'python3 {0}/gift-cards/oracle.py' --plugin-cmd 'node {0}/ranges/ranges.mjs'",
        plugins.display()
    );
    let only = "--include 'POST /gift-cards*' --include createReservation --seed 1 --max-requests 3000 --budget 5m";
    let scratch = Scratch::new();
    assert_eq!(scratch.restest(&format!("demo --correct {only} {flags}")).expect(0).findings(), [""; 0]);
    let found = scratch
        .restest(&format!("demo {only} {flags} --set faults.http-semantics=off --set faults.lenient-input=off"))
        .findings();
    assert_eq!(
        found,
        ["gift-cards/overspent POST /gift-cards/{cardId}/charges", "invalid-accepted POST /reservations"]
    );
    for (variant, verdict) in
        [(restest_demo::Variant::Faulty, "2 still there"), (restest_demo::Variant::Correct, "2 fixed")]
    {
        let server = restest_demo::serve(variant, 0).unwrap();
        let replayed =
            scratch.restest(&format!("replay restest-out --url {} --auth {} {flags}", server.url(), restest_demo::KEY));
        assert!(replayed.out.contains(verdict), "{}", replayed.out);
    }
}

#[test]
fn a_value_marked_once_is_sent_once() {
    let script = "import itertools\nfrom restest_plugin import Plugin\nplugin = Plugin('tickets', once=True)\nnumbers = itertools.count()\nplugin.source(lambda question: (f'ticket-{n}' for n in numbers))\nplugin.run()";
    let (scratch, mock) = (
        Scratch::with(json!({"/x": {"get": taking(json!([required("query", "t", json!({"type": "string"}))]))}})),
        Mock::ok(),
    );
    scratch
        .write("t.py", script)
        .write("plan.yaml", MEMORYLESS)
        .run(&mock, 500, "--plan plan.yaml --plugin-cmd 'python3 t.py'")
        .expect(0);
    let tickets: Vec<String> =
        mock.seen().into_iter().map(|seen| seen.target).filter(|target| target.contains("ticket-")).collect();
    assert!(
        tickets.len() >= 32 && tickets.iter().collect::<std::collections::HashSet<_>>().len() == tickets.len(),
        "{tickets:?}"
    );
}

#[test]
fn a_new_plugin_works_at_once() {
    let scratch = Scratch::new();
    let cargo = format!(
        "cargo build --quiet --offline --target-dir {0}/scaffold && restest plugin test --plugin-cmd {0}/scaffold/debug/program",
        built("")
    );
    for (language, test) in [
        ("python", "PYTHONPATH= restest plugin test --plugin-cmd 'python3 plugin.py'"),
        ("js", "restest plugin test --plugin-cmd 'node plugin.mjs'"),
        ("rust", &cargo),
    ] {
        let tested = scratch
            .shell(&format!("restest plugin new --lang {language} my-{language}; cd my-{language}; {test}"))
            .expect(0)
            .out;
        assert!(
            [&format!("`my_{language}`"), "Lyon", "in capitals", "All checks passed"]
                .iter()
                .all(|words| tested.contains(words)),
            "{tested}"
        );
    }
    scratch.restest("plugin new --lang js my-js").refused(&["not empty"]);
}

#[test]
fn each_scaffold_builds_into_a_component_that_finds_a_fault_in_the_demo() {
    let scratch = Scratch::new();
    // In place of `npm install`, which would need the network.
    scratch.shell(&format!("ln -s {}/node_modules .", repository().display())).expect(0);
    for language in ["python", "js", "rust"] {
        scratch.restest(&format!("plugin new --lang {language} {language}")).expect(0);
        let readme = scratch.read(&format!("{language}/README.md"));
        let commands =
            readme.split_once("component:\n\n").unwrap().1.lines().map_while(|line| line.strip_prefix("    "));
        let is_setup = |line: &&str| ["pip ", "npm ", "rustup "].iter().any(|start| line.starts_with(start));
        let script = Vec::from_iter(commands.filter(|line| !is_setup(line))).join(" && ");
        let script = script.replace("restest demo", "restest demo --seed 1 --max-requests 600 --budget 5m");
        let shared = format!("{}/scaffold", built(""));
        let offline =
            format!("export PYTHONPATH= CARGO_NET_OFFLINE=true CARGO_TARGET_DIR={shared}; ln -s {shared} target");
        let ran = scratch.shell(&format!("cd {language}; {offline}; {script}")).expect(0);
        let report = scratch.json(&format!("{language}/restest-out/report.json"));
        let finding = named(&report["findings"], "kind", &format!("{language}/urgency-is-kept"));
        assert!(script.contains(".wasm") && finding["confirmed"] == true, "{}", ran.out);
    }
}

#[test]
fn packing_refuses_a_config_that_the_plugin_would() {
    let scratch = Scratch::new();
    scratch
        .write("lists.yaml", "name: {iban: [x]}")
        .restest(&format!("plugin pack {} lists.yaml -o bank.wasm", wasm("domain")))
        .refused(&["lists.yaml", "`names`"]);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn the_published_schema_is_current_and_holds_for_real_messages() {
    let scratch =
        Scratch::with(json!({"/x": {"get": taking(json!([required("query", "q", json!({"type": "string"}))]))}}));
    let printed = scratch.restest("plugin schema").expect(0).out;
    assert_eq!(
        printed,
        std::fs::read_to_string(repository().join("plugin-api/protocol-1.schema.json")).unwrap(),
        "regenerate it with `restest plugin schema`"
    );
    let program = repository().join("tests/plugins/misbehave.py");
    let spy = format!("--plugin-cmd 'python3 {} spy source,operator,oracle,check,signer,login'", program.display());
    scratch
        .run(&Mock::start(|_| Reply::status(200)), 400, &format!("{spy} --set faults.invalid-accepted=false"))
        .expect(0);
    let (schema, spied): (Value, _) =
        (serde_json::from_str(&printed).unwrap(), std::fs::read_to_string(scratch.path("spied")).unwrap());
    for (method, parts) in schema["x-methods"].as_object().unwrap() {
        let validator =
            jsonschema::draft202012::new(&json!({"$ref": parts["params"]["$ref"], "$defs": schema["$defs"]})).unwrap();
        let calls: Vec<Value> = spied
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|call: &Value| call["method"] == *method)
            .collect();
        assert!(!calls.is_empty() && calls.iter().all(|call| validator.is_valid(&call["params"])), "{method}");
    }
}
