//! Reads a case as a server would read its bytes, and says whether it is then invalid.
//!
//! Outside JSON everything is text, so the number 5 is a good string and `"5"` a good number. Wherever servers
//! differ, the reading that makes the request valid is taken: a missed violation costs less than a false one.

use restest_document::schema::{SchemaId, Schemas, Side, Types};
use restest_document::{Api, Layout, MediaKind, Operation, Style};
use restest_plugin_api::{Case, Location, Value};

use crate::place::Root;
use crate::style::text_of;

/// The keyword that one parameter or the body breaks, as sent.
pub fn broken_keyword(api: &Api, operation: &Operation, case: &Case, root: &Root) -> Option<&'static str> {
    let schemas = &api.schemas;
    let broken = |schema, value: &Value| schemas.validate(schema, value, Side::Request).err().map(|v| v.keyword);
    if root.location == Location::Body {
        let Some(body) = &case.body else { return operation.body.as_ref()?.required.then_some("required") };
        let media = operation.media(&body.media_type)?;
        return match MediaKind::of(&body.media_type) {
            MediaKind::Json | MediaKind::JsonLines | MediaKind::Yaml => broken(media.schema, &body.value),
            MediaKind::Binary => None,
            MediaKind::Multipart => {
                let sent = crate::body::with_files_as_sent(api, media, &body.value);
                broken(media.schema, &reading(schemas, media.schema, &sent, Layout::FORM).unwrap_or_default())
            }
            _ => broken(media.schema, &reading(schemas, media.schema, &body.value, Layout::FORM).unwrap_or_default()),
        };
    }
    let declared = operation.parameter(root.location, &root.name)?;
    if declared.may_be_empty && root.get(case).is_some_and(|value| text_of(value).is_empty()) {
        return None;
    }
    let as_json = declared.media_type.as_deref().is_some_and(|media_type| MediaKind::of(media_type) == MediaKind::Json);
    let read = root.get(case).and_then(|value| match as_json {
        true => Some(value.clone()),
        false => reading(schemas, declared.schema, value, declared.layout),
    });
    match read {
        Some(value) => broken(declared.schema, &value),
        // An exploded object that requires nothing can't be told from one that was left out.
        None if spreads(declared.layout) && schemas.accepts(declared.schema, &Value::Object(Default::default())) => {
            None
        }
        None => declared.required.then_some("required"),
    }
}

/// What a header's or parameter's text most plausibly stands for.
pub fn from_text(schemas: &Schemas, schema: SchemaId, text: &str, layout: Layout) -> Value {
    let scalars = |text: &str| {
        let typed = match text.to_ascii_lowercase().as_str() {
            "true" => Some(Value::Bool(true)),
            "false" => Some(Value::Bool(false)),
            "" | "null" => Some(Value::Null),
            _ => serde_json::from_str(text).ok().filter(|parsed: &Value| !parsed.is_string()),
        };
        std::iter::once(Value::from(text)).chain(typed)
    };
    let mut readings: Vec<Value> = scalars(text).collect();
    if schemas[schema].types.has(Types::ARRAY) {
        let separator = if let Style::Delimited(separator) = layout.style { separator } else { ',' };
        let element = |part: &str| match schemas.items(schema) {
            Some(items) => best(schemas, items, scalars(part).collect()),
            None => part.into(),
        };
        readings.push(text.split(separator).filter(|_| !text.is_empty()).map(|part| element(part.trim())).collect());
        readings.push(Value::Array(vec![element(text)]));
    }
    best(schemas, schema, readings)
}

/// A valid reading, else one of the right type, else the first.
fn best(schemas: &Schemas, schema: SchemaId, readings: Vec<Value>) -> Value {
    let rank = |value: &Value| match schemas.validate(schema, value, Side::Request) {
        Ok(()) => 0,
        Err(violation) => 1 + u8::from(matches!(violation.keyword, "type" | "anyOf" | "oneOf")),
    };
    readings.into_iter().min_by_key(rank).unwrap_or_default()
}

/// Whether each element or member becomes a pair of its own.
fn spreads(layout: Layout) -> bool {
    matches!(layout.style, Style::DeepObject | Style::WholeQuery)
        || (layout.explode && matches!(layout.style, Style::Form | Style::Delimited(_)))
}

/// `None` when nothing at all is sent for the value.
fn reading(schemas: &Schemas, schema: SchemaId, value: &Value, layout: Layout) -> Option<Value> {
    let inner = |schema: Option<SchemaId>, value: &Value| match schema {
        Some(schema) => reading(schemas, schema, value, Layout::FORM),
        None => Some(value.clone()),
    };
    let readings = match value {
        Value::Array(items) if items.is_empty() && spreads(layout) => return None,
        Value::Object(members)
            if spreads(layout) && (members.is_empty() || !schemas[schema].types.has(Types::OBJECT)) =>
        {
            return schemas.accepts(schema, value).then(|| value.clone());
        }
        Value::Array(items) => {
            let joined = items.iter().map(text_of).collect::<Vec<_>>().join(",");
            let mut readings = vec![items.iter().filter_map(|item| inner(schemas.items(schema), item)).collect()];
            readings.push(from_text(schemas, schema, &joined, layout));
            // Given one name twice, a server that wants a single value takes either.
            if spreads(layout) && !schemas[schema].types.has(Types::ARRAY) {
                readings.extend(items.iter().map(|item| from_text(schemas, schema, &text_of(item), layout)));
            }
            readings
        }
        Value::Object(members) => {
            let read =
                members.iter().filter_map(|(key, v)| Some((key.clone(), inner(schemas.member(schema, key), v)?)));
            vec![read.collect(), value.to_string().into()]
        }
        scalar => return Some(from_text(schemas, schema, &text_of(scalar), layout)),
    };
    Some(best(schemas, schema, readings))
}
