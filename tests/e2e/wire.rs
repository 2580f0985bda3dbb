//! What goes on the wire.

use base64::Engine as _;

use crate::support::*;

fn request_for(path: &str, operation: Value) -> Value {
    Scratch::with(json!({path: {"post": operation}})).sample("")[0]["request"].clone()
}

fn body_for(media_type: &str, media: Value) -> Value {
    request_for("/x", json!({"requestBody": {"required": true, "content": {media_type: media}}}))
}

fn bytes(request: &Value) -> Vec<u8> {
    let body = &request["body"];
    body["text"]
        .as_str()
        .map_or_else(|| base64::engine::general_purpose::STANDARD.decode(text(&body["base64"])).unwrap(), Into::into)
}

#[test]
fn parameters_follow_the_style_table() {
    let values = [json!("a b"), json!(["a,b", "c"]), json!({"R": 1, "G": 2})];
    let table = [
        ("path", "simple", false, ["a%20b", "a%2Cb,c", "R,1,G,2"]),
        ("path", "simple", true, ["a%20b", "a%2Cb,c", "R=1,G=2"]),
        ("path", "label", false, [".a%20b", ".a%2Cb,c", ".R,1,G,2"]),
        ("path", "label", true, [".a%20b", ".a%2Cb.c", ".R=1.G=2"]),
        ("path", "matrix", false, [";p=a%20b", ";p=a%2Cb,c", ";p=R,1,G,2"]),
        ("path", "matrix", true, [";p=a%20b", ";p=a%2Cb;p=c", ";R=1;G=2"]),
        ("query", "form", false, ["p=a%20b", "p=a%2Cb,c", "p=R,1,G,2"]),
        ("query", "form", true, ["p=a%20b", "p=a%2Cb&p=c", "R=1&G=2"]),
        ("query", "spaceDelimited", false, ["p=a%20b", "p=a%2Cb%20c", "p=R%201%20G%202"]),
        ("query", "pipeDelimited", false, ["p=a%20b", "p=a%2Cb%7Cc", "p=R%7C1%7CG%7C2"]),
        ("query", "deepObject", true, ["p=a%20b", "p%5B0%5D=a%2Cb&p%5B1%5D=c", "p%5BR%5D=1&p%5BG%5D=2"]),
        ("header", "simple", false, ["a b", "a,b,c", "R,1,G,2"]),
        ("header", "simple", true, ["a b", "a,b,c", "R=1,G=2"]),
        ("cookie", "form", false, ["p=a%20b", "p=a%2Cb,c", "p=R,1,G,2"]),
        ("cookie", "form", true, ["p=a%20b", "p=a%2Cb; p=c", "R=1; G=2"]),
    ];
    for (location, style, explode, expected) in table {
        for (value, expected) in values.iter().zip(expected) {
            let parameter = json!({"in": location, "name": "p", "required": true, "style": style, "explode": explode, "schema": {"enum": [value]}});
            let request = request_for(if location == "path" { "/x/{p}" } else { "/x" }, taking(json!([parameter])));
            let sent = if ["path", "query"].contains(&location) {
                &text(&request["url"])[3..]
            } else {
                text(&request["headers"][1][1])
            };
            assert_eq!(sent, expected, "{location} {style} {explode}");
        }
    }
}

#[test]
fn content_is_encoded_once_and_a_fragment_is_not_sent() {
    let json = json!({"in": "query", "name": "f", "required": true, "content": {"application/json": {"schema": {"enum": [{"a": "b"}]}}}});
    let reserved =
        json!({"in": "query", "name": "r", "required": true, "allowReserved": true, "schema": {"enum": ["a/b?c&d"]}});
    assert_eq!(
        request_for("/x?fixed#Action", taking(json!([json, reserved])))["url"],
        "/x?fixed&f=%7B%22a%22%3A%22b%22%7D&r=a/b?c%26d"
    );
}

#[test]
fn no_path_value_is_empty_or_leads_elsewhere() {
    let id = required("path", "id", json!({"enum": ["", ".", "..", "../x", "search", "a/toys", "a/b c"]}));
    let scratch = Scratch::with(
        json!({"/pets/{id}": {"delete": taking(json!([id]))}, "/pets/search": {"get": {}}, "/pets/{id}/toys": {"get": {}}}),
    );
    let samples = scratch.sample("--include DELETE --count 30");
    assert!(
        !samples.is_empty() && samples.iter().all(|sample| sample["request"]["url"] == "/pets/a%2Fb%20c"),
        "{samples:?}"
    );
}

#[test]
fn a_partly_fixed_segment_is_not_hidden_by_a_looser_one() {
    let scratch = Scratch::with(json!({"/{id}.{format}": {"get": {}}, "/nearest.{format}": {"get": {}}}));
    assert_eq!(scratch.check("api.json")["skipped"], json!([]));
}

#[test]
fn headers_and_cookies_hold_only_what_http_allows() {
    let free = |location| required(location, "p", json!({"type": "string", "example": "line\nbreak é"}));
    let scratch = Scratch::with(json!({"/x": {"get": taking(json!([free("header"), free("cookie")]))}}));
    for sample in [scratch.sample("--count 100"), scratch.sample("--count 200 --strategy fuzzing")].concat() {
        assert!(
            list(&sample["request"]["headers"])
                .iter()
                .all(|header| text(&header[1]).bytes().all(|byte| (b' '..=b'~').contains(&byte))),
            "{sample}"
        );
    }
}

#[test]
fn swagger_2_has_forms_collection_formats_and_consumes() {
    let listed = |name: &str, format: &str, location: &str| json!({"in": location, "name": name, "required": true, "type": "array", "collectionFormat": format, "enum": [["a", "b"]]});
    let file = json!({"in": "formData", "name": "file", "type": "file", "required": true});
    let paths = json!({
        "/form": {"post": {"parameters": [listed("c", "csv", "query"), listed("t", "tsv", "query"), listed("m", "multi", "formData"), listed("p", "pipes", "formData")]}},
        "/upload": {"post": {"parameters": [file]}},
        "/body": {"post": {"consumes": ["application/vnd.pet+json"], "produces": ["text/csv"], "parameters": [{"in": "body", "name": "b", "required": true, "schema": {"enum": [1]}}], "responses": {"200": {"schema": {}}}}}});
    let samples = Scratch::with_document(&json!({"swagger": "2.0", "paths": paths})).sample("");
    let [form, upload, body] = [0, 1, 2].map(|position| &samples[position]["request"]);
    assert_eq!((text(&form["url"]), text(&form["body"]["text"])), ("/form?c=a,b&t=a%09b", "m=a&m=b&p=a%7Cb"));
    assert!(
        text(&upload["headers"][1][1]).starts_with("multipart/form-data; boundary=")
            && text(&upload["body"]["text"]).contains("name=\"file\"; filename=")
    );
    assert_eq!(
        body["headers"],
        json!([["accept", "text/csv, */*;q=0.1"], ["content-type", "application/vnd.pet+json"]])
    );
}

#[test]
fn a_multipart_body_is_read_by_pythons_parser_with_a_real_file_in_it() {
    let schema = json!({"type": "object", "required": ["scan", "meta", "tags"], "properties": {"scan": {"type": "string", "format": "binary"}, "meta": {"enum": [{"a": 1}]}, "tags": {"enum": [["x", "y"]]}}});
    let request = body_for(
        "multipart/form-data",
        json!({"schema": schema, "encoding": {"scan": {"contentType": "image/tiff, image/png"}}}),
    );
    let scratch = Scratch::new();
    scratch.write(
        "message",
        [format!("Content-Type: {}\r\n\r\n", text(&request["headers"][1][1])).into_bytes(), bytes(&request)].concat(),
    );
    let script = "import email\nfor p in email.message_from_bytes(open('message', 'rb').read()).get_payload(): print(p.get_filename(), p.get_content_type(), p.get_payload(decode=True)[:7])";
    let parts = scratch.write("read.py", script).shell("python3 read.py").expect(0).out;
    assert_eq!(
        parts,
        "sample.png image/png b'\\x89PNG\\r\\n\\x1a'\nNone application/json b'{\"a\":1}'\nNone text/plain b'x'\nNone text/plain b'y'\n"
    );
}

#[test]
fn xml_follows_its_keywords() {
    let tags = |xml: Value| json!({"type": "array", "xml": xml, "items": {"type": "string", "xml": {"name": "tag"}}});
    let schema = json!({"type": "object", "xml": {"name": "pet", "prefix": "p", "namespace": "urn:pets"}, "enum": [{"id": 1, "name": "<&>", "tags": ["a", "b"], "more": ["c"]}],
        "properties": {"id": {"type": "integer", "xml": {"attribute": true}}, "name": {"type": "string"}, "tags": tags(json!({"wrapped": true})), "more": tags(json!({}))}});
    let expected = r#"<?xml version="1.0" encoding="UTF-8"?><p:pet xmlns:p="urn:pets" id="1"><name>&lt;&amp;&gt;</name><tags><tag>a</tag><tag>b</tag></tags><tag>c</tag></p:pet>"#;
    assert_eq!(body_for("application/xml", json!({ "schema": schema }))["body"]["text"], expected);
}

#[test]
fn other_bodies_are_sent_as_their_type_says() {
    assert_eq!(body_for("text/plain", json!({"schema": {"enum": ["a \"b\""]}}))["body"]["text"], "a \"b\"");
    assert_eq!(body_for("application/merge-patch+json", json!({"schema": {"enum": ["a"]}}))["body"]["text"], "\"a\"");
    assert_eq!(
        body_for("application/x-www-form-urlencoded", json!({"schema": {"enum": [{"a": "b&c", "d": [1, 2]}]}}))["body"]
            ["text"],
        "a=b%26c&d=1&d=2"
    );
    assert!(bytes(&body_for("application/pdf", json!({}))).starts_with(b"%PDF-"));
    assert_eq!(
        bytes(&body_for("application/octet-stream", json!({"schema": {"enum": ["data:;base64,AP8="]}}))),
        [0, 255]
    );
}

#[test]
fn a_compressed_reply_is_read_and_an_empty_post_has_a_length() {
    let scratch = Scratch::with(
        json!({"/x": {"post": {"responses": {"200": {"content": {"application/json": {"schema": {"type": "integer"}}}}}}}}),
    );
    scratch.shell("printf '\"text\"' | gzip > reply.gz").expect(0);
    let compressed = std::fs::read(scratch.path("reply.gz")).unwrap();
    let mock = Mock::start(move |_| {
        Reply::bytes(200, "application/json", compressed.clone()).with("content-encoding", "gzip")
    });
    assert!(text(&scratch.run(&mock, 1, "--disposable").report()["findings"][0]["message"]).contains("is \"text\""));
    assert_eq!(mock.seen()[0].header("content-length"), Some("0"));
}
