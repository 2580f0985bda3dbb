//! The style table of OpenAPI 3.0.4: one parameter's value as text.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use restest_document::{Layout, MediaKind, Param, Style};
use restest_plugin_api::Value;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What `allowReserved` still escapes: characters that a URL can't hold, or that would end or alter the pair.
const UNSAFE_IN_QUERY: &AsciiSet = &NOT_IN_A_URL.add(b'&').add(b'+').add(b'%').add(b'\'').add(b'[').add(b']');
const UNSAFE_IN_PATH: &AsciiSet = &NOT_IN_A_URL.add(b'?').add(b'%').add(b'[').add(b']');
const ENDS_A_COOKIE: &AsciiSet = &CONTROLS.add(b';');
const NOT_IN_A_COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');
const NOT_IN_A_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escape {
    Url,
    Reserved,
    ReservedInPath,
    Cookie,
    BareCookie,
    /// Text that the document wrote as part of a URL.
    Fixed,
    Nothing,
}

impl Escape {
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        let set = match self {
            Self::Url => ALL_BUT_UNRESERVED,
            Self::Reserved => return keeping_escapes(text, UNSAFE_IN_QUERY).into(),
            Self::ReservedInPath => return keeping_escapes(text, UNSAFE_IN_PATH).into(),
            Self::BareCookie => ENDS_A_COOKIE,
            Self::Cookie => NOT_IN_A_COOKIE,
            Self::Fixed => NOT_IN_A_URL,
            Self::Nothing => return text.into(),
        };
        utf8_percent_encode(text, set).into()
    }

    fn value(self, value: &Value) -> String {
        self.apply(&text_of(value)).into()
    }
}

/// With `allowReserved`, what is escaped already stays as it is (RFC 6570, 3.2.3).
fn keeping_escapes(text: &str, set: &'static AsciiSet) -> String {
    let mut written = String::new();
    for (position, part) in text.split('%').enumerate() {
        let is_escape = part.get(..2).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        written.extend((position > 0).then_some(if is_escape { "%" } else { "%25" }));
        written.extend(utf8_percent_encode(part, set));
    }
    written
}

/// A value where only text can go. Null is empty; what has structure is JSON.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) => number.as_str().into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

/// A parameter with `content` is one string, whatever its value.
pub(crate) fn carried<'a>(parameter: Option<&Param>, value: &'a Value) -> Cow<'a, Value> {
    match parameter.and_then(|p| p.media_type.as_deref()).map(MediaKind::of) {
        Some(MediaKind::Json) => Cow::Owned(value.to_string().into()),
        _ => Cow::Borrowed(value),
    }
}

/// The escaped parts of a value. An object gives `key=value` parts when exploded, else keys and values in turn.
fn parts(value: &Value, explode: bool, escape: Escape) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().map(|item| escape.value(item)).collect(),
        Value::Object(members) if explode => {
            members.iter().map(|(key, member)| format!("{}={}", escape.apply(key), escape.value(member))).collect()
        }
        Value::Object(members) => members.iter().flat_map(|(k, v)| [escape.apply(k).into(), escape.value(v)]).collect(),
        scalar => vec![escape.value(scalar)],
    }
}

fn joined(value: &Value, layout: Layout, escape: Escape) -> String {
    let separator = match layout.style {
        Style::Delimited(separator) => escape.apply(separator.encode_utf8(&mut [0; 4])).into_owned(),
        _ => ",".into(),
    };
    parts(value, layout.explode, escape).join(&separator)
}

/// For a path or a header.
pub(crate) fn single(name: &str, value: &Value, layout: Layout, escape: Escape) -> String {
    let name = escape.apply(name);
    let each = |prefix: &str| parts(value, true, escape).iter().map(|part| format!("{prefix}{part}")).collect();
    match (layout.style, layout.explode, value) {
        (Style::Label, true, _) => each("."),
        (Style::Label, ..) => format!(".{}", joined(value, layout, escape)),
        (Style::Matrix, true, Value::Object(_)) => each(";"),
        (Style::Matrix, true, Value::Array(_)) => each(&format!(";{name}=")),
        (Style::Matrix, ..) if text_of(value).is_empty() => format!(";{name}"),
        (Style::Matrix, ..) => format!(";{name}={}", joined(value, layout, escape)),
        (.., Value::Array(_) | Value::Object(_)) => joined(value, layout, escape),
        _ => escape.value(value),
    }
}

/// For a query, a cookie or a form: escaped names and values.
pub(crate) fn pairs(name: &str, value: &Value, layout: Layout, escape: Escape, out: &mut Vec<(String, String)>) {
    let key = if escape == Escape::Reserved { Escape::Url } else { escape }.apply(name);
    let escape = match escape {
        Escape::Url if layout.allow_reserved => Escape::Reserved,
        Escape::Cookie if layout.allow_reserved => Escape::BareCookie,
        other => other,
    };
    match (layout.style, value) {
        (Style::DeepObject, Value::Object(members)) => {
            members.iter().for_each(|(inner, member)| pairs(&format!("{name}[{inner}]"), member, layout, escape, out));
        }
        (Style::DeepObject, Value::Array(items)) => {
            for (position, item) in items.iter().enumerate() {
                pairs(&format!("{name}[{position}]"), item, layout, escape, out);
            }
        }
        (style, Value::Object(members)) if layout.explode || style == Style::WholeQuery => {
            for (inner, member) in members {
                let layout = Layout {
                    style: if member.is_object() { Style::DeepObject } else { Style::Form },
                    explode: true,
                    ..layout
                };
                pairs(inner, member, layout, escape, out);
            }
        }
        (_, Value::Array(items)) if layout.explode => {
            out.extend(items.iter().map(|item| (key.to_string(), escape.value(item))));
        }
        (_, Value::Array(_) | Value::Object(_)) => {
            let escape = if escape == Escape::Reserved { Escape::Url } else { escape };
            out.push((key.into(), joined(value, layout, escape)));
        }
        _ => out.push((key.into(), escape.value(value))),
    }
}

pub(crate) fn join_pairs(pairs: &[(String, String)], separator: &str, out: &mut String) {
    for (position, (name, value)) in pairs.iter().enumerate() {
        out.extend([if position == 0 { "" } else { separator }, name, "=", value]);
    }
}
