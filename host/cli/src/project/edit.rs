//! Adds entries to a project file's `accept`, and leaves every other byte as it is.
//!
//! No YAML library keeps comments and layout. So the text is put in at each place where it may belong, and the first
//! result that reads back as the old file with the entries added is taken.

use restest_report::{plain, quoted};
use restest_text::{Parsed, RepeatedKeys, lines_of};
use serde_json::Value;

/// How many lines or brackets after the last entry's start are tried.
const MOST_PLACES: usize = 200;

pub struct NewEntry {
    /// A map of texts.
    pub value: Value,
    /// What it is about, for a comment above it.
    pub about: Option<String>,
}

impl NewEntry {
    fn written(&self, is_json: bool) -> String {
        let member = |(name, text): (&String, &Value)| {
            format!(
                "{}: {}",
                if is_json { quoted(name) } else { name.clone() },
                quoted(text.as_str().unwrap_or_default())
            )
        };
        format!("{{{}}}", Vec::from_iter(self.value.as_object().into_iter().flatten().map(member)).join(", "))
    }
}

struct Editor<'a> {
    text: &'a str,
    entries: &'a [NewEntry],
    newline: &'static str,
    is_json: bool,
}

impl Editor<'_> {
    /// Where the line of the value at a pointer starts.
    fn line_start(&self, pointer: &str) -> usize {
        let line = lines_of(self.text, &[pointer])[0].unwrap_or(1);
        self.text.split_inclusive('\n').take(line - 1).map(str::len).sum()
    }

    fn with(&self, at: usize, inserted: &str) -> String {
        [&self.text[..at], inserted, &self.text[at..]].concat()
    }

    /// With whole lines at the start of a line, or at the end of a file that may lack its last line break.
    fn with_lines(&self, at: usize, lines: &str) -> String {
        let is_at_a_start = at == 0 || self.text[..at].ends_with('\n');
        self.with(at, &format!("{}{lines}", if is_at_a_start { "" } else { self.newline }))
    }

    fn block(&self, indent: &str) -> String {
        let lines = |entry: &NewEntry| {
            let comment = entry.about.as_ref().map(|about| format!("{indent}# {}{}", plain(about), self.newline));
            format!("{}{indent}- {}{}", comment.unwrap_or_default(), entry.written(false), self.newline)
        };
        self.entries.iter().map(lines).collect()
    }

    fn flow(&self) -> String {
        Vec::from_iter(self.entries.iter().map(|entry| entry.written(self.is_json))).join(", ")
    }

    /// With text before each closing bracket from a place on, right after whatever that follows.
    fn before_each(&self, bracket: char, from: usize, inserted: &str) -> Vec<String> {
        let places = self.text[from..].match_indices(bracket).take(MOST_PLACES).map(|(at, _)| from + at);
        let places = places.flat_map(|at| [self.text[..at].trim_end().len(), at]);
        places.flat_map(|at| [self.with(at, &format!(", {inserted}")), self.with(at, inserted)]).collect()
    }

    fn with_a_new_list(&self) -> Vec<String> {
        let first = self.text.lines().find(|line| line.contains(':') && !line.trim_start().starts_with('#'));
        let indent = first.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        let list = format!("{indent}accept:{}{}", self.newline, self.block(&format!("{indent}  ")));
        let ends = [Some(self.text.len()), self.text.rfind("\n...").map(|marker| marker + 1)];
        let in_braces =
            self.before_each('}', self.text.rfind('}').unwrap_or(0), &format!("\"accept\": [{}]", self.flow()));
        ends.into_iter().flatten().map(|end| self.with_lines(end, &list)).chain(in_braces).collect()
    }

    /// `count` is how many entries the list has.
    fn with_a_longer_list(&self, count: usize) -> Vec<String> {
        let key = self.line_start("/accept");
        let last = if count == 0 { key } else { self.line_start(&format!("/accept/{}", count - 1)) };
        let dashed = self.text[key..].lines().find(|line| count > 0 && line.trim_start().starts_with('-'));
        let key_indent = &self.text[key..][..self.text[key..].len() - self.text[key..].trim_start_matches(' ').len()];
        let indent =
            dashed.map_or(format!("{key_indent}  "), |line| line[..line.len() - line.trim_start().len()].into());
        let line_ends = self.text[last..].split_inclusive('\n').take(MOST_PLACES).scan(last, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let mut candidates: Vec<String> = line_ends.map(|end| self.with_lines(end, &self.block(&indent))).collect();
        candidates.extend(self.before_each(']', last, &self.flow()));
        for nothing in ["null", "~"] {
            let replaced = self.text[key..].replacen(nothing, &format!("[{}]", self.flow()), 1);
            candidates.push([&self.text[..key], &replaced].concat());
        }
        candidates
    }
}

/// The file's text with the entries added, if a place can be found for them.
pub fn with_entries(file: &Parsed, entries: &[NewEntry]) -> Option<String> {
    let text = &file.text;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let editor = Editor { text, entries, newline, is_json: text.trim_start().starts_with('{') };
    let old = file.value.get("accept").map(|list| list.as_array().cloned().unwrap_or_default());
    let mut wanted = file.value.clone();
    let all = old.iter().flatten().chain(entries.iter().map(|entry| &entry.value));
    wanted.as_object_mut()?.insert("accept".into(), all.cloned().collect());
    let candidates = old.map_or_else(|| editor.with_a_new_list(), |old| editor.with_a_longer_list(old.len()));
    let reads_back = |candidate: &String| {
        Parsed::new(&file.name, candidate.clone().into(), RepeatedKeys::Refuse).is_ok_and(|new| new.value == wanted)
    };
    candidates.into_iter().find(reads_back)
}
