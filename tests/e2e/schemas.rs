//! The published schemas agree with the readers; so do the presets, the completions and the man page.

use crate::support::*;

fn validator(format: &str) -> jsonschema::Validator {
    let printed = Scratch::new().restest(&format!("schema {format}")).expect(0).out;
    jsonschema::draft202012::new(&serde_json::from_str(&printed).unwrap()).unwrap()
}

/// The value with each of its parts in turn removed, replaced, or given an unknown member.
fn variations(value: &Value) -> Vec<Value> {
    let mut all = vec![json!(null), json!([]), json!(-1), json!("fuzzing")];
    match value {
        Value::Object(members) => {
            all.push(members.clone().into_iter().chain([("unknown".into(), json!(1))]).collect());
            for (name, member) in members {
                all.push(members.clone().into_iter().filter(|(other, _)| other != name).collect());
                all.extend(
                    variations(member)
                        .into_iter()
                        .map(|changed| members.clone().into_iter().chain([(name.clone(), changed)]).collect()),
                );
            }
        }
        Value::Array(items) => {
            for (position, item) in items.iter().enumerate() {
                all.extend(
                    variations(item)
                        .into_iter()
                        .map(|changed| [&items[..position], &[changed], &items[position + 1..]].concat().into()),
                );
            }
        }
        _ => {}
    }
    all
}

fn agrees(format: &str, flag: &str, good: Value) {
    let (schema, scratch) =
        (validator(format), Scratch::with(json!({"/x": {"get": taking(json!([required("query", "q", json!({}))]))}})));
    assert!(schema.is_valid(&good));
    for file in variations(&good).into_iter().chain([good]) {
        let ran = scratch.write("file.json", file.to_string()).restest(&format!("check api.json {flag} file.json"));
        // Sums and cross-references are beyond a schema.
        if !["sum to", "matches no operation", "is not a method"].iter().any(|words| ran.err.contains(words)) {
            let is_read = ran.code != 2 && !ran.out.contains("none of its values are used");
            assert_eq!(schema.is_valid(&file), is_read, "{file}\n{}{}", ran.err, ran.out);
        }
    }
}

#[test]
fn the_plan_schema_accepts_what_the_reader_does() {
    let sources = json!([{"source": "enum"}, {"dictionary": "d"}, {"plugin": "p"}, {"weighted": {"random": 40, "dictionary": {"d": 30}, "plugin": {"p": 30}}}]);
    let plan = json!({"version": 2, "strategies": [{"name": "a", "kind": "nominal", "share": 1, "adapt": true, "sources": sources}],
        "operations": {"methods": ["get"], "only": ["GET /x"], "except": []}, "checks": [{"kind": "server-error", "level": "off", "only": ["GET /x"]}]});
    agrees("plan", "--plan", plan);
    let settings = Scratch::new().restest("run --print-settings").out;
    for kind in settings.split_once("faults:\n").unwrap().1.lines().map(|line| line.trim().trim_end_matches(": true")) {
        assert!(Scratch::new().restest("schema plan").out.contains(&format!("\"{kind}\"")), "{kind}");
    }
}

#[test]
fn the_dictionary_and_settings_schemas_accept_what_their_readers_do() {
    let dictionary = json!({"version": 1, "name": "d", "description": "", "keyedBy": "operationAndParameter", "values": {"GET /x": {"q": [1]}}});
    agrees("dictionary", "--dictionary", dictionary);
    let engine =
        json!({"maxConcurrency": 2, "readTimeout": "5s", "maxRetainedResponseBytes": "2MiB", "userAgent": "mine"});
    agrees("settings", "--settings", json!({"engine": engine, "faults": {"no-reply": false}}));
}

#[test]
fn each_preset_runs_and_its_report_fits_the_schema() {
    let schema = validator("report");
    for preset in ["safe", "smoke", "hunt"] {
        let scratch = Scratch::new();
        let plan = repository().join(format!("plans/{preset}.yaml"));
        let report =
            scratch.restest(&format!("demo --seed 1 --max-requests 200 --plan {}", plan.display())).expect(0).report();
        schema.validate(&report).unwrap();
        assert_eq!(
            list(&report["operations"]).iter().all(|one| text(&one["operation"]).starts_with("GET")),
            preset == "safe"
        );
    }
    assert!(!schema.is_valid(&json!({"findings": [{"count": "many"}]})));
}

#[test]
fn completions_complete_and_each_command_has_a_man_page() {
    let scratch = Scratch::new();
    scratch.write("try.bash", "source <(restest completions bash); COMP_WORDS=(restest run --bas); COMP_CWORD=2; _restest restest --bas run; echo $COMPREPLY");
    assert_eq!(scratch.shell("bash try.bash").out, "--baseline\n");
    assert!(scratch.shell("restest man pages; cat pages/restest-run.1").expect(0).out.contains(r"\-\-budget"));
}
