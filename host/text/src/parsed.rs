//! A file's value, and problems that name their line.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::limits::{Fault, MOST_BYTES, MOST_DEPTH, MOST_VALUES, RepeatedKeys};
use crate::{lines_of, yaml};

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn new(file: &str, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { file: file.into(), line, message: message.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Problem {}

/// A parsed file that can say which line a value is on.
pub struct Parsed {
    pub name: String,
    pub text: String,
    pub value: Value,
}

impl Parsed {
    pub fn new(name: &str, bytes: Vec<u8>, repeated: RepeatedKeys) -> Result<Self, Problem> {
        if bytes.len() > MOST_BYTES {
            return Err(Problem::new(name, None, "is larger than the limit of 64 MiB"));
        }
        let mut text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
            Problem::new(name, Some(line), "is not UTF-8 text; save it as UTF-8")
        })?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let value = parse(&text, repeated).map_err(|fault| {
            // It looks like a space, so nobody finds it unaided.
            let hidden = text.lines().position(|line| line.contains(":\u{a0}")).filter(|_| !fault.refused);
            let hint = hidden.map(|line| format!("; line {} has a no-break space after its colon", line + 1));
            let line = fault.line.and_then(|line| text.lines().nth(line.checked_sub(1)?));
            let has_a_variable = line.is_some_and(|line| line.contains("${") && !fault.refused);
            let hint =
                hint.or_else(|| has_a_variable.then(|| "; inside brackets, put a value with `${` in quotes".into()));
            Problem::new(name, fault.line, fault.message + &hint.unwrap_or_default())
        })?;
        Ok(Self { name: name.into(), text, value })
    }

    /// A problem with the value at this JSON Pointer, or else with its nearest ancestor.
    pub fn problem(&self, pointer: &str, message: impl Into<String>) -> Problem {
        Problem::new(&self.name, lines_of(&self.text, &[pointer])[0], message)
    }
}

fn parse(text: &str, repeated: RepeatedKeys) -> Result<Value, Fault> {
    // A comment of these kinds is a mistake in JSON, not in YAML.
    if !["{", "[", "//", "/*"].iter().any(|start| text.trim_start().starts_with(start)) {
        return yaml::parse(text, repeated);
    }
    check_json_limits(text)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    match Value::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value)) {
        // The JSON reader passes over a repeated key in silence; the YAML one reads JSON too, and doesn't.
        Ok(value) if repeated == RepeatedKeys::Refuse => match yaml::parse(text, repeated) {
            Err(fault) if fault.refused => Err(fault),
            _ => Ok(value),
        },
        Ok(value) => Ok(value),
        Err(error) => yaml::parse(text, repeated).map_err(|fault| match fault.refused {
            true => fault,
            false => Fault { line: Some(error.line()), message: format!("is not valid JSON: {error}"), ..fault },
        }),
    }
}

/// Measures before anything is allocated.
fn check_json_limits(text: &str) -> Result<(), Fault> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b'{' | b'[' if depth == MOST_DEPTH => return Err(Fault::too_deep(None)),
            b'{' | b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
    }
    if values > MOST_VALUES { Err(Fault::too_many()) } else { Ok(()) }
}
