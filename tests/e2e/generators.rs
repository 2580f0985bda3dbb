//! Documents as frameworks write them: inheritance, generics, media types, path templates and files.

use std::collections::BTreeSet;

use crate::support::*;

fn refer(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn with_schemas(version: &str, operation: Value, schemas: Value) -> Scratch {
    Scratch::with_document(&json!({"openapi": version, "paths": {"/x": operation}, "components": {"schemas": schemas}}))
}

fn replying(schema: Value) -> Value {
    json!({"get": {"responses": {"200": {"description": "", "content": {"application/json": {"schema": schema}}}}}})
}

/// Whether a reply passes.
fn passes(scratch: &Scratch, reply: Value) -> bool {
    scratch.run(&Mock::start(move |_| Reply::json(200, reply.clone())), 2, "").findings().is_empty()
}

fn first_request(scratch: &Scratch) -> Seen {
    let mock = Mock::ok();
    scratch.run(&mock, 1, "--disposable");
    mock.seen().remove(0)
}

fn shapes(discriminator: Value, is_closed: bool) -> Value {
    let own = |name: &str| json!({"type": "object", "required": [name], "properties": {name: {"type": "integer"}}, "additionalProperties": !is_closed});
    json!({
        "Shape": {"type": "object", "required": ["kind"], "properties": {"kind": {"type": "string"}}, "discriminator": discriminator, "additionalProperties": !is_closed},
        "Disc": {"allOf": [refer("Shape"), own("radius")]},
        "Square": {"allOf": [refer("Shape"), own("side")]},
        "Cube": {"allOf": [refer("Square"), own("depth")]},
    })
}

#[test]
fn a_tag_chooses_the_child_wherever_the_discriminator_is_written() {
    let mapping = json!({"disc": "#/components/schemas/Disc", "square": "Square"});
    let discriminators = [
        (json!({"propertyName": "kind"}), "Disc", "Square"),
        (json!({"propertyName": "kind", "mapping": mapping}), "disc", "square"),
    ];
    for ((discriminator, disc, square), is_closed) in discriminators.into_iter().zip([true, false]) {
        for declared in [refer("Shape"), json!({"oneOf": [refer("Disc"), refer("Square"), refer("Cube")]})] {
            let family = shapes(discriminator.clone(), is_closed);
            let scratch = with_schemas("3.0.3", json!({"post": posting(declared.clone())}), family.clone());
            let outline = |body: &&Value| {
                format!(
                    "{} {}",
                    text(&body["kind"]),
                    Vec::from_iter(body.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>()).join(" ")
                )
            };
            let samples = scratch.sample("--count 40");
            let sent: BTreeSet<String> = bodies(&samples).iter().map(outline).collect();
            assert_eq!(
                sent,
                [format!("{disc} kind radius"), format!("{square} kind side"), "Cube depth kind side".into()].into()
            );

            let scratch = with_schemas("3.0.3", replying(declared), family);
            assert!(passes(&scratch, json!({"kind": "Cube", "side": 1, "depth": 2})));
            assert!(!passes(&scratch, json!({"kind": disc, "radius": "wide", "side": 1})));
            assert_eq!(passes(&scratch, json!({"kind": disc, "radius": 1, "side": 1})), !is_closed);
        }
    }
}

#[test]
fn closed_parts_are_one_object_with_a_notice_and_a_part_alone_stays_closed() {
    let closed = |name: &str| json!({"type": "object", "additionalProperties": false, "required": [name], "properties": {name: {"enum": [1]}}});
    let mut extending = closed("b");
    extending["allOf"] = json!([refer("Base")]);
    for child in [json!({"allOf": [refer("Base"), closed("b")]}), extending] {
        let scratch = with_schemas(
            "3.0.3",
            json!({"post": posting(refer("Child"))}),
            json!({"Base": closed("a"), "Child": child}),
        );
        assert_eq!(first_request(&scratch).json(), json!({"a": 1, "b": 1}));
        assert!(scratch.restest("check api.json").out.contains("one closed object"));
        let scratch = with_schemas(
            "3.0.3",
            replying(json!({"properties": {"base": refer("Base"), "child": refer("Child")}})),
            json!({"Base": closed("a"), "Child": child}),
        );
        assert!(passes(&scratch, json!({"child": {"a": 1, "b": 1}})));
        assert!(!passes(&scratch, json!({"base": {"a": 1, "b": 1}})));
    }
}

#[test]
fn a_generic_schema_is_judged_by_its_own_argument() {
    let page = json!({"properties": {"rows": {"items": {"$dynamicRef": "#row"}}}, "$defs": {"row": {"$dynamicAnchor": "row", "not": {}}}});
    let of = |kind: &str| json!({"$ref": "#/components/schemas/Page", "$defs": {"row": {"$dynamicAnchor": "row", "type": kind}}});
    let both = json!({"properties": {"words": refer("Words"), "counts": refer("Counts")}});
    let scratch =
        with_schemas("3.1.0", replying(both), json!({"Page": page, "Words": of("string"), "Counts": of("integer")}));
    assert!(passes(&scratch, json!({"words": {"rows": ["a"]}, "counts": {"rows": [1]}})));
    assert!(
        !passes(&scratch, json!({"words": {"rows": [1]}})) && !passes(&scratch, json!({"counts": {"rows": ["a"]}}))
    );
}

#[test]
fn the_excuse_for_an_absent_member_makes_no_branch_fit() {
    let members =
        json!({"id": {"type": "integer", "readOnly": true}, "name": {"type": "string"}, "pin": {"writeOnly": true}});
    let either = |other: &str| json!({"type": "object", "properties": members, "oneOf": [{"required": ["name"]}, {"required": [other]}]});
    let samples = with_schemas("3.0.3", json!({"post": posting(either("id"))}), json!({})).sample("--count 20");
    assert!(bodies(&samples).iter().all(|body| body["name"].is_string()));
    let unless =
        json!({"properties": members, "not": {"required": ["pin"]}, "if": {"required": ["pin"]}, "then": false});
    for schema in [either("pin"), unless] {
        assert!(passes(&with_schemas("3.1.0", replying(schema), json!({})), json!({"name": "a"})));
    }
}

#[test]
fn references_pass_through_references_ids_and_redirects() {
    let scratch = with_schemas("3.1.0", json!({"post": posting(refer("Part"))}), json!({"$ref": "parts/index.json"}));
    let part = json!({"$id": "https://parts.example/a/part", "type": "object", "required": ["size"], "properties": {"size": {"$ref": "size"}}});
    scratch.write(
        "parts/index.json",
        json!({"Part": part, "Size": {"$id": "https://parts.example/a/size", "const": 7}}).to_string(),
    );
    assert_eq!(first_request(&scratch).json(), json!({"size": 7}));

    let mut api = document(json!({"/x": {"post": posting(json!({"$ref": "part.json"}))}}));
    api["servers"] = json!([{"url": "api"}]);
    let mock = Mock::start(move |seen| match seen.path() {
        "/doc" => Reply::status(302).with("location", "/v2/doc"),
        "/v2/doc" => Reply::json(200, api.clone()),
        "/v2/part.json" => Reply::json(200, json!({"enum": [7]})),
        _ => Reply::status(200),
    });
    scratch.restest(&format!("run {}/doc --max-requests 1", mock.url)).expect(0);
    let last = mock.seen().pop().unwrap();
    assert_eq!((last.path(), last.json()), ("/v2/api/x", json!(7)));

    let mut api = document(json!({"/x": {"get": taking(json!([]))}}));
    api["servers"] = json!([{"url": "https://{site}/v1", "variables": {"site": {"default": "<your site>"}}}]);
    assert_eq!(first_request(&Scratch::with_document(&api)).path(), "/v1/x");
}

#[test]
fn accept_asks_for_the_success_as_it_is_declared() {
    let reply = |media_type: &str| json!({"description": "", "content": {media_type: {}}});
    let get = |operation: Value| json!({"/x": {"get": operation}});
    let swagger = |operation: Value| json!({"swagger": "2.0", "paths": get(operation)});
    let header = json!([{"in": "header", "name": "Accept", "type": "string", "enum": ["application/vnd.a.v3+json"]}]);
    let rows = [
        (
            document(get(json!({"responses": {"200": reply("application/json; version=2")}}))),
            "application/json; version=2",
        ),
        (
            document(get(json!({"responses": {"200": reply("text/csv"), "404": reply("application/json")}}))),
            "text/csv, */*;q=0.1",
        ),
        (
            swagger(json!({"produces": ["application/pdf"], "responses": {"200": {"description": ""}}})),
            "application/pdf, */*;q=0.1",
        ),
        (
            swagger(json!({"parameters": header, "responses": {"200": {"description": ""}}})),
            "application/vnd.a.v3+json",
        ),
    ];
    for (api, accept) in rows {
        assert_eq!(first_request(&Scratch::with_document(&api)).header("accept"), Some(accept));
    }
    let content = json!({"application/json; v=1": {"schema": {"type": "integer"}}, "application/json; v=2": {"schema": {"type": "string"}}});
    let scratch = Scratch::with(get(json!({"responses": {"200": {"description": "", "content": content}}})));
    for (body, findings) in [("\"a\"", 0), ("1", 1)] {
        let mock = Mock::start(move |_| Reply::bytes(200, "application/json;charset=utf-8;V=\"2\"", body));
        assert_eq!(scratch.run(&mock, 2, "").findings().len(), findings);
    }
}

#[test]
fn parameters_and_paths_go_as_each_router_and_version_writes_them() {
    let fixed = |location: &str, name: &str, value: Value, more: Value| {
        let mut parameter = required(location, name, json!({"enum": [value]}));
        parameter.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        parameter
    };
    let target = |path: &str, parameter: Value| {
        first_request(&Scratch::with(json!({path: {"get": taking(json!([parameter]))}}))).target
    };
    let any = |name: &str| required("path", name, json!({"type": "string"}));
    assert_eq!(target("/a/{id:x[7]{2}}", any("id")), "/a/x77");
    assert_eq!(target("/a/{Id:int}", fixed("path", "id", json!(3), json!({}))), "/a/3");
    assert_eq!(target("/a/:id", fixed("path", "id", json!(3), json!({}))), "/a/3");
    assert_eq!(
        target("/v1/{name=shelves/*}:get", fixed("path", "name", json!("shelves/3"), json!({}))),
        "/v1/shelves/3:get"
    );
    assert_eq!(
        target("/a/{p}", fixed("path", "p", json!("b/c%2Fd?%"), json!({"allowReserved": true}))),
        "/a/b/c%2Fd%3F%25"
    );
    assert_eq!(target("/a", fixed("query", "q", json!("b/%2F"), json!({"allowReserved": true}))), "/a?q=b/%2F");
    let form = json!({"schema": {"enum": [{"t": [1, 2]}]}, "encoding": {"t": {"style": "pipeDelimited"}}});
    assert_eq!(
        target(
            "/a",
            json!({"in": "querystring", "name": "q", "required": true, "content": {"application/x-www-form-urlencoded": form}})
        ),
        "/a?t=1%7C2"
    );

    let beside = [
        fixed("cookie", "c", json!("a%20b,c"), json!({"style": "cookie"})),
        fixed("header", "t", json!(["a", "b"]), json!({"collectionFormat": "tsv"})),
    ];
    let body = json!({"required": true, "content": {"application/json-seq": {"itemSchema": {"enum": [{"a": 1}]}}}});
    let item = json!({"additionalOperations": {"Purge": {"requestBody": body, "responses": {"default": {"description": ""}}}}});
    let paths = json!({"/x": {"$ref": "https://self.example/api#/components/pathItems/X", "parameters": beside}});
    let seen = first_request(&Scratch::with_document(
        &json!({"openapi": "3.2.0", "$self": "https://self.example/api", "paths": paths, "components": {"pathItems": {"X": item}}}),
    ));
    assert_eq!(
        (seen.method.as_str(), seen.header("cookie"), seen.header("t")),
        ("Purge", Some("c=a%20b,c"), Some("a\tb"))
    );
    assert_eq!(seen.body, b"\x1e{\"a\":1}\n");
}

fn uploading(media_type: &str, media: Value) -> Value {
    json!({"requestBody": {"required": true, "content": {media_type: media}}, "responses": {"default": {"description": ""}}})
}

#[test]
fn parts_are_files_and_carry_their_headers() {
    let schema = json!({"required": ["file", "coded"], "properties": {"file": {}, "coded": {"type": "string", "contentEncoding": "base64"}}});
    let encoding = json!({"file": {"headers": {"X-Part": {"schema": {"const": "one"}}}}});
    let operation = uploading("multipart/form-data", json!({"schema": schema, "encoding": encoding}));
    let body =
        String::from_utf8(first_request(&with_schemas("3.1.0", json!({"post": operation}), json!({}))).body).unwrap();
    assert!(body.contains("name=\"file\"; filename=") && body.contains("\r\nX-Part: one\r\n"), "{body}");
    assert!(body.contains("name=\"coded\"\r\nContent-Transfer-Encoding: base64\r\n"), "{body}");
}

#[test]
fn what_the_document_allows_is_never_called_invalid() {
    let file = json!({"type": "string", "format": "binary", "maxLength": 1000});
    let picture = json!({"schema": {"type": "object", "properties": {"picture": file}}});
    let flag =
        json!({"in": "query", "name": "flag", "allowEmptyValue": true, "schema": {"type": "string", "minLength": 1}});
    let bulk = json!({"type": "object", "properties": {"keys": {"enum": [[]]}, "data": {"type": "object", "properties": {"n": {"type": "integer", "maximum": 3}}}}, "required": ["keys"]});
    let scratch = Scratch::with(json!({
        "/pictures": {"post": uploading("multipart/form-data", picture)},
        "/blobs": {"post": uploading("*/*", json!({"schema": {"type": "string", "format": "binary"}}))},
        "/flags": {"get": taking(json!([flag]))},
        "/items": {"patch": posting(bulk)},
    }));
    let mock = Mock::start(|seen| match seen.path() {
        "/items" if seen.json()["keys"] == json!([]) => Reply::json(200, json!({"data": []})),
        "/items" => Reply::status(400),
        "/blobs" if seen.body.is_empty() => Reply::status(400),
        "/pictures" if seen.body.len() > 1100 || !seen.body.starts_with(b"--") => Reply::status(400),
        _ => Reply::status(200),
    });
    let findings = scratch.run(&mock, 1500, "--disposable").findings();
    assert!(findings.iter().all(|finding| finding.starts_with("lenient-input")), "{findings:?}");
    let blob = mock.seen().into_iter().find(|seen| seen.path() == "/blobs").unwrap();
    assert_eq!(blob.header("content-type"), Some("application/octet-stream"));
}

#[test]
fn a_file_is_not_compared_with_its_address() {
    let form = json!({"schema": {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}});
    let (upload, id) =
        (uploading("multipart/form-data", form), json!([required("path", "id", json!({"type": "integer"}))]));
    let scratch = Scratch::with(
        json!({"/files": {"post": upload}, "/files/{id}": {"parameters": id, "get": taking(json!([])), "put": upload}}),
    );
    let mut versions: Vec<u32> = vec![];
    let mock = Mock::start(move |seen| {
        if seen.method != "GET" && !String::from_utf8_lossy(&seen.body).contains("filename=") {
            return Reply::status(400);
        }
        versions.extend((seen.method == "POST").then_some(0));
        let id = if seen.method == "POST" { Ok(versions.len() - 1) } else { seen.path()["/files/".len()..].parse() };
        let Some((id, version)) = id.ok().and_then(|id| Some((id, versions.get_mut(id)?))) else {
            return Reply::status(404);
        };
        *version += u32::from(seen.method == "PUT");
        Reply::json(200, json!({"id": id, "file": format!("/media/sample_{version}.txt")}))
    });
    let findings = scratch.run(&mock, 600, "").findings();
    assert!(findings.iter().all(|finding| finding.starts_with("lenient-input")), "{findings:?}");
}
