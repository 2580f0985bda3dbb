//! Values that an API hands out or asks for: in reply headers, in refusals and in prose.

use crate::support::*;

fn unreached(ran: &Ran) -> Vec<String> {
    let report = ran.report();
    let blocked = list(&report["operations"]).iter().filter(|one| !one["blocker"].is_null());
    blocked.map(|one| format!("{}: {}", text(&one["operation"]), one["blocker"])).collect()
}

fn titled() -> Value {
    json!({"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}})
}

fn by_id() -> Value {
    json!([required("path", "id", json!({"type": "integer"}))])
}

#[test]
fn a_condition_is_the_things_latest_tag_whether_or_not_it_is_declared() {
    for is_declared in [true, false] {
        let condition =
            Value::from_iter(is_declared.then(|| required("header", "If-Match", json!({"type": "string"}))));
        let mut put = posting(titled());
        put["parameters"] = condition.clone();
        let item = json!({"parameters": by_id(), "get": taking(json!([])), "put": put, "delete": taking(condition)});
        let scratch = Scratch::with(json!({"/notes": {"post": posting(titled())}, "/notes/{id}": item}));
        let mut versions: Vec<Option<u32>> = vec![];
        let mock = Mock::start(move |seen| {
            versions.extend((seen.method == "POST").then_some(Some(0)));
            let id =
                if seen.method == "POST" { Ok(versions.len() - 1) } else { seen.path()["/notes/".len()..].parse() };
            let Some((id, version)) = id.ok().and_then(|id| Some((id, (*versions.get(id)?)?))) else {
                return Reply::status(404);
            };
            match (seen.method.as_str(), seen.header("if-match")) {
                ("PUT" | "DELETE", None) => return Reply::status(428),
                ("PUT" | "DELETE", Some(tag)) if tag != format!("\"{id}.{version}\"") => return Reply::status(412),
                ("PUT", _) => versions[id] = Some(version + 1),
                ("DELETE", _) => versions[id] = None,
                _ => {}
            }
            Reply::json(200, json!({"id": id})).with("etag", &format!("\"{id}.{}\"", versions[id].unwrap_or(0)))
        });
        let ran = scratch.run(&mock, 600, "");
        assert_eq!(unreached(&ran), [""; 0]);
        let replies = named(&ran.report()["operations"], "operation", "PUT /notes/{id}")["replies"].clone();
        assert!(replies["200"].as_u64() > replies["412"].as_u64(), "{replies}");
    }
}

#[test]
fn a_header_is_offered_to_the_parameter_of_its_name() {
    let text = json!({"type": "string"});
    let wanted = json!([required("header", "X-Upload-Ticket", text.clone()), required("query", "cursor", text)]);
    let scratch = Scratch::with(json!({"/start": {"get": taking(json!([]))}, "/go": {"get": taking(wanted)}}));
    let mock = Mock::start(|seen| match seen.path() {
        "/start" => Reply::status(200).with("upload-ticket", "t-91").with("x-next-cursor", "c-17"),
        _ => Reply::status(if seen.header("x-upload-ticket") == Some("t-91") && seen.target == "/go?cursor=c-17" {
            200
        } else {
            400
        }),
    });
    assert_eq!(unreached(&scratch.run(&mock, 100, "")), [""; 0]);
}

#[test]
fn a_member_that_only_the_refusal_names_is_sent() {
    let refusals = [
        json!({"message": "\"role\" is required"}),
        json!({"role": ["This field is required."]}),
        json!({"detail": [{"loc": ["body", "role"], "msg": "Field required"}]}),
        json!({"message": "body must have required property 'role'"}),
        json!({"message": ["role should not be empty"]}),
    ];
    for refusal in refusals {
        let said = refusal.to_string();
        let mock = Mock::start(move |seen| match seen.json()["role"].clone() {
            Value::Null => Reply::json(400, refusal.clone()),
            role if role == "guest" => Reply::status(201),
            _ => Reply::json(400, json!({"message": "\"role\" must be one of [guest]"})),
        });
        assert_eq!(
            unreached(&Scratch::with(json!({"/x": {"post": posting(titled())}})).run(&mock, 150, "")),
            [""; 0],
            "{said}"
        );
    }
}

#[test]
fn the_members_of_an_enumeration_that_a_refusal_names_are_preferred() {
    let mut states: Vec<String> = (0..200).map(|number| format!("halted{number}")).collect();
    states.extend(["in_progress".into(), "queued".into()]);
    let job = json!({"type": "object", "required": ["phase"], "properties": {"phase": {"enum": states}}});
    let accepted_share = |refusal: &'static str| {
        let mock = Mock::start(move |seen| match seen.json()["phase"].as_str() {
            Some("in_progress" | "queued") => Reply::status(201),
            _ => Reply::json(422, json!({"detail": refusal})),
        });
        let scratch = Scratch::with(json!({"/jobs": {"post": posting(job.clone())}}));
        let report = scratch.run(&mock, 300, "--set engine.maxConcurrency=1").report();
        let nominal = named(&report["strategies"], "name", "nominal");
        nominal["accepted"].as_f64().unwrap() / nominal["requests"].as_f64().unwrap()
    };
    assert!(accepted_share("A job must start as Queued or in progress.") > 0.4);
    assert!(accepted_share("A job can't start like that.") < 0.2);
}

#[test]
fn a_json_patch_names_the_things_own_members_and_a_relative_location_finds_it() {
    let step =
        json!({"type": "object", "properties": {"op": {"type": "string"}, "path": {"type": "string"}, "value": {}}});
    let patch = json!({"requestBody": {"content": {"application/json-patch+json": {"schema": {"type": "array", "items": step}}}}, "responses": {"default": {"description": ""}}});
    let id = json!([required("path", "id", json!({"type": "string"}))]);
    let scratch = Scratch::with(
        json!({"/shelves": {"post": posting(titled())}, "/shelves/{id}": {"parameters": id, "patch": patch}}),
    );
    let mock = Mock::start(|seen| match (seen.path(), &seen.json()[0]) {
        ("/shelves", _) => Reply::status(201).with("location", "shelves/k83f2"),
        ("/shelves/k83f2", step)
            if step["op"] == "replace" && step["path"] == "/title" && step["value"].is_string() =>
        {
            Reply::status(204)
        }
        _ => Reply::status(400),
    });
    assert_eq!(unreached(&scratch.run(&mock, 100, "")), [""; 0]);
}

#[test]
fn a_file_is_of_the_type_that_a_description_or_a_refusal_names() {
    for (description, refusal, signature) in
        [("The contract, as a PDF", "no", "%PDF"), ("", "Upload a valid image.", "PNG\r\n")]
    {
        let file = json!({"type": "string", "format": "binary", "description": description});
        let form = json!({"schema": {"type": "object", "required": ["scan"], "properties": {"scan": file}}});
        let upload = json!({"requestBody": {"content": {"multipart/form-data": form}}, "responses": {"default": {"description": ""}}});
        let mock = Mock::start(move |seen| match String::from_utf8_lossy(&seen.body).contains(signature) {
            true => Reply::status(201),
            false => Reply::json(400, json!({"scan": [refusal]})),
        });
        assert_eq!(
            unreached(&Scratch::with(json!({"/x": {"post": upload}})).run(&mock, 100, "")),
            [""; 0],
            "{signature}"
        );
    }
}

#[test]
fn a_file_that_is_documented_as_an_address_and_a_parameter_that_is_not_documented_are_sent_when_asked_for() {
    let photo = json!({"schema": {"type": "object", "required": ["image"], "properties": {"image": {"type": "string", "format": "uri"}}}});
    let content =
        json!({"application/json": photo, "application/x-www-form-urlencoded": photo, "multipart/form-data": photo});
    let upload =
        json!({"requestBody": {"required": true, "content": content}, "responses": {"default": {"description": ""}}});
    let mock = Mock::start(|seen| match seen.path() {
        "/photos" if String::from_utf8_lossy(&seen.body).contains("PNG\r\n") => Reply::status(201),
        "/photos" => Reply::json(400, json!({"image": ["The submitted data was not a file."]})),
        _ if seen.target.contains("right=") => Reply::status(200),
        _ => Reply::json(400, json!("Please pass a name in the 'right' parameter")),
    });
    let scratch = Scratch::with(json!({"/photos": {"post": upload}, "/allowed": {"get": taking(json!([]))}}));
    assert_eq!(unreached(&scratch.run(&mock, 60, "")), [""; 0]);
}

#[test]
fn references_that_must_agree_are_taken_from_one_thing() {
    let number = json!({"type": "integer"});
    let job = json!({"type": "object", "required": ["projectId", "pipelineId"], "properties": {"projectId": number, "pipelineId": number}});
    let scratch = Scratch::with(
        json!({"/pipelines": {"get": taking(json!([]))}, "/projects": {"get": taking(json!([]))}, "/jobs": {"post": posting(job)}}),
    );
    let mock = Mock::start(|seen| match (seen.path(), seen.json()) {
        ("/projects", _) => Reply::json(200, (1..=6).map(|id| json!({"id": id})).collect()),
        ("/pipelines", _) => Reply::json(200, json!([{"id": 811, "project": 4177}])),
        (_, sent) => Reply::status(if sent["pipelineId"] == 811 && sent["projectId"] == 4177 { 201 } else { 404 }),
    });
    assert_eq!(unreached(&scratch.run(&mock, 100, "")), [""; 0]);
}

#[test]
fn a_long_list_is_checked_and_its_ids_are_used() {
    let rows =
        json!({"type": "array", "items": {"properties": {"id": {"type": "integer"}, "size": {"type": "integer"}}}});
    let listing = json!({"responses": {"200": {"description": "", "content": {"application/vnd.upstream+json": {"schema": rows}}}}});
    let scratch = Scratch::with(json!({"/logs": {"get": listing}, "/logs/{id}": {"get": taking(by_id())}}));
    let body = Value::from_iter((0..150_000).map(|row| json!({"id": 73_000_000 + row, "size": "large"}))).to_string();
    let mock = Mock::start(move |seen| match seen.path() {
        "/logs" => Reply::bytes(200, "application/vnd.upstream+json", body.clone()),
        path => Reply::status(if path.starts_with("/logs/73") && path.len() == 14 { 200 } else { 404 }),
    });
    let ran = scratch.run(&mock, 20, "");
    assert_eq!((unreached(&ran), ran.findings()), (vec![], vec!["reply-off-schema GET /logs".into()]));
}

#[test]
fn each_blocker_fits_its_evidence_and_its_advice_helps() {
    let get = || json!({"get": taking(json!([]))});
    let scratch =
        Scratch::with(json!({"/ok": get(), "/gone": get(), "/admin": get(), "/safes/{id}": {"get": taking(by_id())}}));
    let mock = Mock::start(|seen| match seen.path() {
        "/ok" | "/safes/48151623" => Reply::status(200),
        "/gone" => Reply::status(405),
        _ => Reply::status(403),
    });
    let report = scratch.run(&mock, 60, "-H 'x-key: abcdef'").report();
    let advice =
        |name: &str| text(&named(&report["operations"], "operation", name)["blocker"]["suggestion"]).to_owned();
    assert!(advice("GET /admin").contains("more rights"));
    let values = advice("GET /safes/{id}").replace("VALUE", "48151623").replace('\n', "\n  ");
    scratch.write("d.yaml", format!("version: 1\nname: d\nkeyedBy: operationAndParameter\nvalues:\n  {values}"));
    let again = scratch.run(&mock, 60, &format!("-H 'x-key: abcdef' --dictionary d.yaml {}", advice("GET /gone")));
    assert!(matches!(&unreached(&again)[..], [only] if only.starts_with("GET /admin")));
}
