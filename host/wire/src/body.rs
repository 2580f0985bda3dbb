use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use restest_document::schema::SchemaId;
use restest_document::{Api, Encoding, Layout, Media, MediaKind, Style, essence};
use restest_plugin_api::{Body, Value};

use crate::files;
use crate::style::{Escape, join_pairs, pairs, text_of};

/// The `Content-Type` and the bytes.
pub(crate) fn encode(api: &Api, media: Option<&Media>, body: &Body) -> (String, Vec<u8>) {
    let (value, schema) = (&body.value, media.map(|media| media.schema));
    // RFC 7464 starts each value with a record separator.
    let start = if body.media_type.contains("json-seq") { "\x1e" } else { "" };
    let line = |value: &Value| format!("{start}{value}\n").into_bytes();
    let bytes = match (&body.raw, MediaKind::of(&body.media_type), value) {
        (Some(raw), ..) => raw.clone().into_bytes(),
        (_, MediaKind::JsonLines, Value::Array(items)) => items.iter().flat_map(line).collect(),
        (_, MediaKind::JsonLines, Value::Object(_)) => line(value),
        (_, MediaKind::Json, _) => serde_json::to_vec(value).unwrap_or_default(),
        (_, MediaKind::Multipart, _) => return multipart(api, media, body),
        (_, MediaKind::Form, Value::Object(members)) => {
            let mut text = String::new();
            join_pairs(&form_fields(media.map_or(&[], |media| &media.encodings), members), "&", &mut text);
            text.into_bytes()
        }
        (_, MediaKind::Xml, _) => crate::xml::document(&api.schemas, schema, value).into_bytes(),
        (_, MediaKind::Binary, Value::String(text)) => files::bytes(&body.media_type, text),
        _ => text_of(value).into_owned().into_bytes(),
    };
    (body.media_type.clone(), bytes)
}

pub(crate) fn form_fields(encodings: &[Encoding], members: &serde_json::Map<String, Value>) -> Vec<(String, String)> {
    let mut fields = vec![];
    for (name, member) in members {
        let encoding = encodings.iter().find(|encoding| encoding.property == *name);
        match encoding.and_then(|encoding| encoding.layout) {
            // With no style stated, what has structure is JSON.
            None if member.is_object() || is_json(encoding) => {
                pairs(name, &member.to_string().into(), Layout::FORM, Escape::Url, &mut fields);
            }
            layout => pairs(name, member, layout.unwrap_or(Layout::FORM), Escape::Url, &mut fields),
        }
    }
    fields
}

/// A multipart body with each file's text replaced by what is sent for it, a character for each byte.
pub(crate) fn with_files_as_sent(api: &Api, media: &Media, body: &Value) -> Value {
    let mut body = body.clone();
    for (name, member) in body.as_object_mut().into_iter().flatten() {
        let schema = api.schemas.member(media.schema, name);
        let (values, schema) = match member {
            Value::Array(items) => (items.as_mut_slice(), schema.and_then(|id| api.schemas.items(id))),
            one => (std::slice::from_mut(one), schema),
        };
        for value in values {
            let part = part(api, name, value, schema, encoding(Some(media), name));
            if part.file_name.is_some() {
                *value = part.bytes.into_iter().map(char::from).collect::<String>().into();
            }
        }
    }
    body
}

fn encoding<'a>(media: Option<&'a Media>, property: &str) -> Option<&'a Encoding> {
    media?.encodings.iter().find(|encoding| encoding.property == property)
}

fn is_json(encoding: Option<&Encoding>) -> bool {
    encoding.and_then(|e| e.content_types.first()).is_some_and(|first| MediaKind::of(first) == MediaKind::Json)
}

struct Part {
    name: String,
    file_name: Option<String>,
    content_type: Option<String>,
    headers: Vec<(String, String)>,
    bytes: Vec<u8>,
}

fn multipart(api: &Api, media: Option<&Media>, body: &Body) -> (String, Vec<u8>) {
    let mut parts = vec![];
    for (name, member) in body.value.as_object().into_iter().flatten() {
        let schema = media.and_then(|media| api.schemas.member(media.schema, name));
        let encoding = encoding(media, name);
        let layout = encoding.and_then(|encoding| encoding.layout);
        match (member, layout) {
            (Value::Array(items), _)
                if layout.is_none_or(|l| l.explode && l.style == Style::Form) && !is_json(encoding) =>
            {
                let schema = schema.and_then(|id| api.schemas.items(id));
                parts.extend(items.iter().map(|item| part(api, name, item, schema, encoding)));
            }
            (Value::Array(_) | Value::Object(_), Some(layout)) => {
                let mut fields = vec![];
                pairs(name, member, layout, Escape::Nothing, &mut fields);
                let schema = schema.and_then(|id| api.schemas.items(id));
                parts.extend(fields.into_iter().map(|(name, text)| part(api, &name, &text.into(), schema, None)));
            }
            _ => parts.push(part(api, name, member, schema, encoding)),
        }
    }
    if !body.value.is_object() {
        parts.push(part(api, "file", &body.value, media.map(|media| media.schema), None));
    }
    let mut boundary = String::from("restest-boundary");
    while parts.iter().any(|part| part.bytes.windows(boundary.len()).any(|window| window == boundary.as_bytes())) {
        boundary.push('x');
    }
    let mut bytes = vec![];
    for part in parts {
        let name = part.name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        head.extend(part.file_name.map(|file_name| format!("; filename=\"{file_name}\"")));
        head.extend(part.content_type.map(|content_type| format!("\r\nContent-Type: {content_type}")));
        head.extend(part.headers.iter().map(|(name, value)| format!("\r\n{name}: {value}")));
        bytes.extend([head.as_bytes(), b"\r\n\r\n", &part.bytes, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    (format!("{}; boundary={boundary}", essence(&body.media_type)), bytes)
}

fn part(api: &Api, name: &str, value: &Value, schema: Option<SchemaId>, encoding: Option<&Encoding>) -> Part {
    let stated = encoding.map(|encoding| encoding.content_types.as_slice()).unwrap_or_default();
    let in_schema = schema.and_then(|id| api.schemas.find(id, |schema| schema.rare().content_media_type.clone()));
    let declared = stated.iter().find(|one| files::is_known(one)).or(stated.first()).cloned().or(in_schema);
    let is_binary = declared.as_deref().is_some_and(|declared| MediaKind::of(declared) == MediaKind::Binary);
    let mut headers = encoding.map(|encoding| encoding.headers.clone()).unwrap_or_default();
    let is_base64 =
        schema.is_some_and(|id| api.schemas.find(id, |schema| schema.rare().is_base64.then_some(())).is_some());
    headers.extend(is_base64.then(|| ("Content-Transfer-Encoding".into(), "base64".into())));
    let text = text_of(value);
    if is_binary || files::data_url(&text).is_some() || schema.is_some_and(|id| api.schemas.is_file(id)) {
        let content_type = files::content_type(declared.as_deref(), name, &text);
        let file_name = Some(format!("sample.{}", files::extension(&content_type)));
        let bytes = files::bytes(&content_type, &text);
        let bytes = if is_base64 && bytes != text.as_bytes() { STANDARD.encode(bytes).into_bytes() } else { bytes };
        return Part { name: name.into(), file_name, content_type: Some(content_type), headers, bytes };
    }
    let structured = value.is_object() || value.is_array();
    let content_type =
        declared.filter(|one| !one.contains('*')).or_else(|| structured.then(|| "application/json".into()));
    let text = match content_type.as_deref().map(MediaKind::of) {
        Some(MediaKind::Json) => value.to_string(),
        Some(MediaKind::Xml) => crate::xml::document(&api.schemas, schema, value),
        _ => text_of(value).into_owned(),
    };
    Part { name: name.into(), file_name: None, content_type, headers, bytes: text.into_bytes() }
}
