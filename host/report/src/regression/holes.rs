//! Text with holes for values that are known only when a test runs.
//!
//! A hole is written into the text as a word of letters and digits, which no encoding changes.

use restest_plugin_api::Value;
use restest_wire::text_of;

/// Where a variable's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Fresh {
        alphabet: &'static str,
        length: usize,
    },
    /// The JSON of a step's reply, by the members and indexes that lead to the value.
    Body {
        step: usize,
        path: Vec<Value>,
    },
    /// A header of a step's reply, or one segment of the path in it, counted from the end.
    Header {
        step: usize,
        name: String,
        segment: Option<usize>,
    },
    /// The `next` address in the `Link` header of a step's reply.
    NextLink {
        step: usize,
    },
}

impl Source {
    pub fn step(&self) -> Option<usize> {
        match self {
            Self::Fresh { .. } => None,
            Self::Body { step, .. } | Self::Header { step, .. } | Self::NextLink { step } => Some(*step),
        }
    }
}

/// How a value is written where its hole is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spelling {
    Plain,
    InUrl,
    /// Between the quotes of a JSON string.
    InJson,
    /// An address, less its origin.
    Path,
}

pub enum Piece<'a> {
    Text(&'a str),
    /// With the variable's number.
    Hole(usize),
}

pub struct Holes {
    /// A word that the steps don't hold.
    mark: String,
    /// Each variable's, by its number.
    pub sources: Vec<Source>,
}

impl Holes {
    /// `texts` is all the text of the steps.
    pub fn new(texts: &str) -> Self {
        let mark = (0..).map(|number| format!("Zq{number}Hole")).find(|mark| !texts.contains(mark.as_str()));
        Self { mark: mark.unwrap_or_default(), sources: vec![] }
    }

    pub fn word(&self, variable: usize) -> String {
        format!("{0}{variable}{0}", self.mark)
    }

    /// The word for a variable. Only fresh values are never shared.
    pub fn add(&mut self, source: Source) -> String {
        let known = self.sources.iter().position(|known| *known == source && source.step().is_some());
        if known.is_none() {
            self.sources.push(source);
        }
        self.word(known.unwrap_or(self.sources.len() - 1))
    }

    pub fn pieces<'a>(&self, text: &'a str) -> Vec<Piece<'a>> {
        let piece = |(position, part): (usize, &'a str)| match part.parse() {
            Ok(variable) if position % 2 == 1 => Some(Piece::Hole(variable)),
            _ => (!part.is_empty()).then_some(Piece::Text(part)),
        };
        text.split(self.mark.as_str()).enumerate().filter_map(piece).collect()
    }

    /// Text with holes in place of `old`. It stays a number in JSON if `old` was one.
    pub fn like(&self, old: &Value, text: &str) -> Value {
        if old.is_string() { text.into() } else { format!("{}{text}", self.unquoted()).into() }
    }

    /// Starts a string that loses its quotes in JSON.
    fn unquoted(&self) -> String {
        format!("\u{1}{}", self.mark.to_lowercase())
    }

    pub fn text(&self, value: &Value) -> String {
        text_of(value).replace(&self.unquoted(), "")
    }

    pub fn json(&self, value: &Value) -> String {
        let opening = Value::from(self.unquoted()).to_string();
        let written = value.to_string();
        let mut parts = written.split(opening.trim_end_matches('"'));
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |json, part| json + &part.replacen('"', "", 1))
    }
}
