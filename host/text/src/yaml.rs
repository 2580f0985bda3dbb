//! YAML 1.2 events into a JSON value. Working from events keeps every digit of a number, and lets an alias be
//! refused before it is copied.

use foldhash::HashMap;
use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Number, Value};

use crate::limits::{Fault, MOST_DEPTH, MOST_VALUES, RepeatedKeys};

/// What anchors and aliases may copy in all, counting [`VALUE_BYTES`] a value and its text.
const MOST_COPIED_BYTES: usize = 96 << 20;
const VALUE_BYTES: usize = 96;

pub(super) fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.flow_nesting_limit = MOST_DEPTH + 2;
    options.block_nesting_limit = MOST_DEPTH + 2;
    Parser::new_from_str_with_options(text, options)
}

#[derive(Clone)]
struct Node {
    value: Value,
    bytes: usize,
    depth: usize,
}

struct Open {
    node: Node,
    anchor: usize,
    key: Option<String>,
    merges: Vec<Value>,
}

struct Builder {
    repeated: RepeatedKeys,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    copied: usize,
    root: Option<Value>,
    line: Option<usize>,
}

pub(super) fn parse(text: &str, repeated: RepeatedKeys) -> Result<Value, Fault> {
    let mut builder =
        Builder { repeated, open: vec![], anchors: HashMap::default(), copied: 0, root: None, line: None };
    let mut values = 0;
    for event in events(text) {
        let (event, span) = event.map_err(|error| {
            let (line, cause) = (Some(error.marker().line()), error.info());
            match cause.contains("recursion limit") || cause.contains("nesting") {
                true => Fault::too_deep(line),
                false => Fault { line, message: format!("is not valid YAML: {cause}"), refused: false },
            }
        })?;
        builder.line = Some(span.start.line());
        values += usize::from(!builder.wants_key());
        if values > MOST_VALUES {
            return Err(Fault::too_many());
        }
        builder.take(event)?;
    }
    Ok(builder.root.unwrap_or_default())
}

impl Builder {
    fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.node.value.is_object() && open.key.is_none())
    }

    fn take(&mut self, event: Event<'_>) -> Result<(), Fault> {
        match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let quoted = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let bytes = VALUE_BYTES + text.len();
                let value = if quoted || self.wants_key() { Value::String(text.into()) } else { plain(&text) };
                self.finish(Node { value, bytes, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Value::Array(vec![]), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(Value::Object(Map::new()), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(mut open) = self.open.pop() else { return Ok(()) };
                if let Value::Object(members) = &mut open.node.value {
                    open.merges.into_iter().for_each(|merged| merge(members, merged));
                }
                self.finish(open.node, open.anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(&Node { bytes, depth, .. }) = self.anchors.get(&anchor_id) else {
                    return Err(Fault::refused(self.line, "has an alias inside its own anchor; use $ref instead"));
                };
                if self.open.len() + depth > MOST_DEPTH {
                    return Err(Fault::too_deep(self.line));
                }
                self.count_copy(bytes)?;
                self.finish(self.anchors[&anchor_id].clone(), 0)
            }
            _ => Ok(()),
        }
    }

    fn count_copy(&mut self, bytes: usize) -> Result<(), Fault> {
        self.copied += bytes;
        match self.copied > MOST_COPIED_BYTES {
            true => Err(Fault::refused(self.line, "has aliases that expand past the limit of 96 MiB")),
            false => Ok(()),
        }
    }

    fn start(&mut self, value: Value, anchor: usize) -> Result<(), Fault> {
        if self.open.len() == MOST_DEPTH {
            return Err(Fault::too_deep(self.line));
        }
        self.open.push(Open { node: Node { value, bytes: VALUE_BYTES, depth: 1 }, anchor, key: None, merges: vec![] });
        Ok(())
    }

    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), Fault> {
        if anchor != 0 {
            self.count_copy(node.bytes)?;
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            return match (&self.root, node.value) {
                (_, Value::Null) => Ok(()),
                (Some(_), _) => Err(Fault::refused(self.line, "holds a second YAML document; keep one to a file")),
                (None, value) => {
                    self.root = Some(value);
                    Ok(())
                }
            };
        };
        parent.node.bytes += node.bytes;
        parent.node.depth = parent.node.depth.max(node.depth + 1);
        match (&mut parent.node.value, parent.key.take()) {
            (Value::Array(items), _) => items.push(node.value),
            (_, Some(key)) if key == "<<" && (node.value.is_object() || node.value.is_array()) => {
                parent.merges.push(node.value);
            }
            (Value::Object(members), Some(key)) => _ = members.insert(key, node.value),
            (members, _) => {
                let key = super::scalar_text(&node.value).unwrap_or_else(|| node.value.to_string());
                if self.repeated == RepeatedKeys::Refuse && members.get(&key).is_some() {
                    return Err(Fault::refused(self.line, format!("the key `{key}` is written twice; keep one")));
                }
                parent.key = Some(key);
            }
        }
        Ok(())
    }
}

fn merge(members: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Array(several) => several.into_iter().for_each(|one| merge(members, one)),
        Value::Object(more) => more.into_iter().for_each(|(key, value)| _ = members.entry(key).or_insert(value)),
        _ => {}
    }
}

fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => number(text).map_or_else(|| Value::String(text.into()), Value::Number),
    }
}

/// `007`, `.inf` and `1_000` stay text: as numbers they would lose something.
fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
    }
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text.strip_prefix('+').unwrap_or(text)), |t| ("-", t));
    let zero = if unsigned.starts_with('.') && unsigned.len() > 1 { "0" } else { "" };
    format!("{sign}{zero}{}", unsigned.strip_suffix('.').unwrap_or(unsigned)).parse().ok()
}
