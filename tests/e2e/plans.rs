use crate::support::*;

fn pets() -> Scratch {
    let kind = json!({"in": "query", "name": "kind", "required": true, "schema": {"type": "string", "example": "stated", "default": "usual"}});
    let mut list = taking(json!([kind]));
    list["operationId"] = json!("listPets");
    Scratch::with(
        json!({"/pets": {"get": list, "post": posting(json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}))}}),
    )
}

fn with_sources(sources: &str) -> String {
    format!("version: 2\nstrategies:\n  - name: a\n    kind: nominal\n    share: 1\n    sources: {sources}\n")
}

#[test]
fn each_mistake_is_refused_with_its_line_and_its_fix() {
    let good = with_sources("[{source: random}]");
    let changed = |from: &str, to: &str| good.replace(from, to);
    let mistakes = [
        (changed("version: 2", "version: 1"), "plan.yaml:1", "--print-plan"),
        (changed("version: 2\n", ""), "plan.yaml", "version: 2"),
        (changed("strategies", "stratgies"), ":2", "did you mean `strategies`"),
        (changed("    kind: nominal\n", ""), ":3", "no `kind`"),
        (changed("nominal", "nomnal"), ":4", "did you mean `nominal`"),
        (changed("kind: nominal", "mutates: true"), ":4", "kind: mutation"),
        (changed("kind: nominal", "sends: series"), ":4", "kind: sequences"),
        (changed("share: 1", "share: 0"), ":5", "positive whole number"),
        (changed("share: 1", "share: 1.5"), ":5", "positive whole number"),
        (changed("share: 1", "share: 1\n    share: 2"), ":6", "written twice"),
        (changed("share: 1", "share: 1\n    adapt: yes"), ":6", "`true` or `false`"),
        (format!("{good}{}", &good[23..]), ":7", "two strategies"),
        (with_sources("[]"), ":6", "needs a list"),
        (with_sources("[{source: randon}]"), ":6", "did you mean `random`"),
        (with_sources("[{source: random, plugin: x}]"), ":6", "two ways"),
        (with_sources("[{}]"), ":6", "names no source"),
        (with_sources("[{source: random, weight: 5}]"), ":6", "belongs in a group"),
        (with_sources("[{dictionaries: given}]"), ":6", "version 1"),
        (with_sources("[{dictionaries: mine}]"), ":6", "dictionary: NAME"),
        (with_sources("[{source: dictionary}]"), ":6", "source: dictionaries"),
        (with_sources("[{source: fuzzing}]"), ":6", "kind: fuzzing"),
        (with_sources("[{dictionary: fuzzing}]"), ":6", "kind: fuzzing"),
        (with_sources("[{weighted: [{source: random}]}]"), ":6", "a map, not a list"),
        (with_sources("[{weighted: {random: 100}}]"), ":6", "at least two"),
        (with_sources("[{weighted: {random: 50, enum: 40}}]"), ":6", "sum to 90"),
        (with_sources("[{weighted: {random: 100, enum: 0}}]"), ":6", "1 to 100"),
        (with_sources("[{weighted: {random: 50, dictionary: 50}}]"), ":6", "dictionaries: WEIGHT"),
        (with_sources("[{weighted: {random: 50, dictionaries: {a: 50}}}]"), ":6", "dictionary: {NAME"),
        (format!("{good}operations: {{safeOnly: true}}"), ":7", "methods: [GET"),
        (format!("{good}operations:\n  except: [listPet]"), ":8", "nearest is `listPets`"),
        (format!("{good}checks: [{{kind: server-eror, level: off}}]"), ":7", "`server-error`"),
        (format!("{good}checks: [{{kind: server-error, level: no}}]"), ":7", "known level"),
        (r#"{"version": 2, "version": 2}"#.into(), ":1", "written twice"),
    ];
    let scratch = pets();
    for (plan, line, fix) in mistakes {
        scratch.write("plan.yaml", plan).restest("check api.json --plan plan.yaml").refused(&[line, fix]);
    }
}

#[test]
fn what_is_only_odd_is_only_noted() {
    let scratch = pets();
    scratch.write(
        "plan.yaml",
        with_sources("[{dictionary: absent}, {plugin: missing}, {source: random}, {source: example}]")
            + "operations: {only: [listPets, nothing], methods: [get]}",
    );
    scratch.write("d.yaml", "{version: 1, name: unasked, keyedBy: operationAndParameter, values: {}}");
    let checked = scratch.check("api.json --plan plan.yaml --dictionary d.yaml");
    assert_eq!((&checked["operations"], list(&checked["notices"]).len()), (&json!(["GET /pets"]), 5));
    for word in ["`absent`", "`missing`", "`unasked`", "`nothing`", "below `random`"] {
        assert!(checked["notices"].to_string().contains(word), "{word}");
    }
}

#[test]
fn weights_are_obeyed_and_the_order_of_keys_is_not_heard() {
    let sample = |sources: &str| {
        pets().write("plan.yaml", with_sources(sources)).sample("--plan plan.yaml --include listPets --count 1000")
    };
    let drawn = sample("[{weighted: {example: 60, observed: 20, default: 20}}]");
    let examples = drawn.iter().filter(|sample| sample["case"]["origins"]["kind"]["source"] == "example").count();
    assert!((700..800).contains(&examples), "a silent source passes its weight on: {examples}");
    assert!(drawn.iter().all(|sample| sample["case"]["intent"] == "acceptable"));
    assert_eq!(drawn, sample("[{weighted: {default: 20, observed: 20, example: 60}}]"));
    assert_eq!(sample("[{source: random}]")[0]["case"]["intent"], "unknown");
}

#[test]
fn a_required_place_that_no_source_fills_abandons_the_case() {
    let (scratch, mock) = (pets(), Mock::ok());
    let report = scratch
        .write("plan.yaml", with_sources("[{source: example}]"))
        .run(&mock, 30, "--plan plan.yaml")
        .expect(0)
        .report();
    assert!(
        mock.seen().iter().all(|seen| seen.target == "/pets?kind=stated")
            && report["totals"]["abandonedCases"].as_u64().unwrap() > 0
    );
}

#[test]
fn shares_count_against_each_other_and_fuzzing_is_all_awkward() {
    let (scratch, mock) = (pets(), Mock::ok());
    let ran = scratch.write("plan.yaml", MEMORYLESS).run(&mock, 1000, "--plan plan.yaml --store --disposable");
    let rough: Vec<Value> =
        ran.interactions().into_iter().filter(|interaction| interaction["case"]["strategy"] == "rough").collect();
    assert!((200..300).contains(&rough.len()), "{}", rough.len());
    assert!(rough.iter().all(|one| one["case"]["intent"] == "pushing"
        && one["case"]["origins"].as_object().unwrap().values().all(|origin| origin["source"] == "awkward")));
}

#[test]
fn the_default_plan_is_printed_as_it_is_kept() {
    let scratch = pets();
    let printed = scratch.restest("run --print-campaign").expect(0).out;
    assert_eq!(printed, std::fs::read_to_string(repository().join("plans/default.yaml")).unwrap());
    assert_eq!(scratch.write("plan.yaml", printed).check("api.json --plan plan.yaml")["notices"], json!([]));
}
