//! restest's own list of awkward values, by type. Nothing in it is destructive or names a real host.

use std::sync::LazyLock;

use restest_document::schema::Types;
use restest_plugin_api::{Question, Random, Suggestion, Value, ValueProvider, json};

use crate::shape::Shape;

const TEXT: &[&str] = &[
    "",
    " ",
    "\t",
    " padded ",
    "a\nb",
    "a\r\nb",
    "\0",
    "a\0b",
    "\u{7f}\u{1b}",
    "'",
    "\"",
    "\\",
    "a'b\"c",
    "%",
    "%s%n",
    "%00",
    "%zz",
    "*",
    "?",
    "[",
    "(",
    "{",
    "{}",
    "[]",
    "{{a}}",
    "${a}",
    "<a>",
    "&;",
    "a,b",
    "a:b",
    ":",
    "a/b",
    "/",
    "a//b",
    "a..b",
    ".",
    "-",
    "-a",
    "_",
    "@",
    "#",
    "a b",
    "=",
    "null",
    "true",
    "NaN",
    "0",
    "-1",
    "1.5",
    "1e999",
    "99999999999999999999",
    "ß",
    "İı",
    "日本語",
    "🙂",
    "e\u{301}",
    "\u{202e}ba",
    "\u{feff}",
    "\u{ffff}",
    "AAAA",
    "====",
];
const MOMENTS: &[&str] = &[
    "0000-00-00T00:00:00Z",
    "0001-01-01T00:00:00Z",
    "0001-01-01T00:00:00+23:59",
    "1969-12-31T23:59:59Z",
    "2016-12-31T23:59:60Z",
    "2023-02-29T00:00:00Z",
    "2024-02-29T12:00:00",
    "2038-01-19T03:14:08Z",
    "9999-12-31T23:59:59Z",
    "9999-12-31T23:59:59-23:59",
];
const ADDRESSES: &[&str] =
    &["http://", "http://[", "https://example.com:99999/", "//example.com", "a@", "@example.com"];
const WHOLE: &str = "[0, -1, -2, 255, 256, 65536, 2147483647, 2147483648, -2147483648, -2147483649, 4294967296,
    9007199254740993, 9223372036854775807, 9223372036854775808, -9223372036854775808, 18446744073709551616,
    1000000000000000000000000000000]";
const FRACTIONAL: &str = "[-0.0, 0.1, -0.5, 1e-320, 3.5e38, 1e308, -1e308, 0.30000000000000004]";

pub struct Awkward;

impl ValueProvider for Awkward {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let shape = Shape::of(question)?;
        if shape.is_container() && (question.pointer.is_empty() || random.chance(0.8)) {
            return Some(Suggestion::piecewise());
        }
        let mut values = std::iter::repeat_with(|| awkward_value(shape, random)).take(8);
        values.find(|value| restest_wire::sendable(question.location, value)).map(Suggestion::new)
    }
}

/// An awkward value of the shape's own type.
pub fn awkward_value(shape: &Shape, random: &mut dyn Random) -> Value {
    static NUMBERS: LazyLock<[Vec<Value>; 2]> =
        LazyLock::new(|| [WHOLE, FRACTIONAL].map(|list| serde_json::from_str(list).expect("a fixed list")));
    let nested = |wrap: fn(Value) -> Value| (0..40).fold(json!(1), |inner, _| wrap(inner));
    let choices = match shape.kind() {
        Types::STRING => return awkward_text(shape.limits.format.as_deref(), random).into(),
        Types::BOOLEAN => return random.chance(0.5).into(),
        Types::NUMBER if random.chance(0.5) => &NUMBERS[1],
        Types::NUMBER | Types::INTEGER => &NUMBERS[0],
        Types::ARRAY => &vec![
            json!([]),
            json!([null]),
            json!([""]),
            json!(["a", "", "a"]),
            json!([[]]),
            json!([{}]),
            nested(|v| json!([v])),
        ],
        Types::OBJECT => &vec![
            json!({}),
            json!({"": ""}),
            json!({"a": null}),
            json!({"a.b": {"\0": []}}),
            nested(|v| json!({"a": v})),
        ],
        _ => return Value::Null,
    };
    random.pick(choices).cloned().unwrap_or_default()
}

fn awkward_text(format: Option<&str>, random: &mut dyn Random) -> String {
    let (list, most_bytes) = match format {
        Some("date-time") if random.chance(0.7) => (MOMENTS, usize::MAX),
        Some("date") if random.chance(0.7) => (MOMENTS, "0000-00-00".len()),
        Some("uri" | "url" | "email") if random.chance(0.5) => (ADDRESSES, usize::MAX),
        _ if random.chance(0.06) => return "a1".repeat([128, 150, 600][random.below(3)]),
        _ => (TEXT, usize::MAX),
    };
    let text = random.pick(list).copied().unwrap_or_default();
    text.get(..most_bytes).unwrap_or(text).into()
}
