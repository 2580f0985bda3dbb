use crate::support::*;

fn clinic(values: &str) -> Scratch {
    let pet = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    let owner = json!({"type": "object", "required": ["city", "zip", "pets"], "example": {"city": "Stated", "zip": "1", "pets": [{"name": "Stated"}]}, "properties": {
        "id": {"type": "integer", "readOnly": true}, "city": {"type": "string"}, "zip": {"type": "string"}, "size": {"enum": ["s", "m"]},
        "a.b": {"type": "number"}, "pets": {"type": "array", "minItems": 1, "items": pet}}});
    let mut get = taking(json!([
        required("path", "id", json!({"type": "string"})),
        required("query", "id", json!({"type": "integer"}))
    ]));
    get["operationId"] = json!("getOwner");
    let scratch = Scratch::with(json!({"/owners": {"post": posting(owner)}, "/owners/{id}": {"get": get}}));
    scratch
        .write("d/clinic.yaml", format!("version: 1\nname: clinic\nkeyedBy: operationAndParameter\nvalues:\n{values}"));
    let plan = |sources| {
        format!(
            "{{version: 2, strategies: [{{name: a, kind: nominal, share: 1, sources: [{sources}, {{source: random}}]}}]}}"
        )
    };
    scratch
        .write("first.yaml", plan("{dictionary: clinic}"))
        .write("after-example.yaml", plan("{source: example}, {dictionary: clinic}"));
    scratch
}

#[test]
fn values_go_to_their_places_as_they_were_written() {
    let scratch = clinic(
        "  getOwner:\n    path:id: ['', '..', 007]\n    query:id: [123456789012345678901234567890]\n  POST /owners:\n    body.city: [NO]\n    body.zip: [75001]\n    body.pets[].name: [2024-01-01]\n    body.a.b: [0.10000000000000000001]\n",
    );
    for plan in ["first", "after-example"] {
        let samples = scratch.sample(&format!("--dictionary d --plan {plan}.yaml --count 20"));
        let (posts, gets) = samples.split_at(20);
        assert!(
            bodies(posts).iter().all(|body| body["city"] == "NO"
                && body["zip"] == "75001"
                && list(&body["pets"]).iter().all(|pet| pet["name"] == "2024-01-01")),
            "{plan}"
        );
        assert!(
            posts.iter().any(|post| text(&post["request"]["body"]["text"]).contains(r#""a.b":0.10000000000000000001"#))
        );
        assert!(gets.iter().all(|get| get["request"]["url"] == "/owners/007?id=123456789012345678901234567890"
            && get["case"]["intent"] == "acceptable"));
        assert_eq!(gets[0]["case"]["origins"]["query:id"], json!({"source": "dictionary:clinic"}));
    }
}

#[test]
fn a_whole_body_wins_over_its_pieces() {
    let samples = clinic("  POST /owners:\n    body: [{city: Whole}]\n    body.city: [Piece]\n")
        .sample("--dictionary d --plan first.yaml --include POST");
    assert_eq!(bodies(&samples), [&json!({"city": "Whole"})]);
}

#[test]
fn what_can_never_be_used_is_named_and_costs_nothing_else() {
    let scratch = clinic(
        "  getOwnr: {id: [1]}\n  POST /owners:\n    body.cty: [x]\n    body.id: [1]\n    body.size: [xl]\n    body.city: [Lyon]\n",
    );
    scratch.write("d/notes.txt", "not a dictionary");
    let mock = Mock::ok();
    let ran = scratch.run(&mock, 2, "--dictionary d --disposable").expect(0);
    let notices = ran.report()["notices"].to_string();
    for words in ["clinic.yaml:5", "`getOwner`", "`body.city`", "readOnly", "enumeration"] {
        assert!(notices.contains(words) && ran.err.contains(words), "{words} in {notices}");
    }
    assert_eq!((mock.seen()[0].json()["city"].clone(), list(&ran.report()["notices"]).len()), (json!("Lyon"), 4));
    assert!(ran.out.contains("dictionary:clinic: 1 value sent, 1 in accepted requests"), "{}", ran.out);
}

#[test]
fn a_dictionary_that_cannot_be_read_stops_the_run() {
    let (scratch, mock) = (clinic("  getOwner: {id: [1]}\n"), Mock::ok());
    scratch.run(&mock, 2, "--dictionary none.yaml").refused(&["none.yaml"]);
    scratch.write("d/broken.json", "{").run(&mock, 2, "--dictionary d").refused(&["broken.json:1"]);
    assert!(mock.seen().is_empty());
}
