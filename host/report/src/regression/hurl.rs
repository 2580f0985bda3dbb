//! `findings.hurl`. Text from outside goes only into strings, with every character that Hurl would read escaped.

use std::fmt::Write as _;
use std::io::{self, Write};

use restest_plugin_api::{Expectation, Location, Value};

use super::holes::{Piece, Source, Spelling};
use super::scenario::{Scenario, base_path, comment, credential_variables, literal, tests};
use super::script::{Script, Step, name_of, path_to};
use crate::model::Report;

/// Hurl can work a value out only when it captures one, so each test starts with a request for that purpose.
const IDLE_REQUEST: &str = "HEAD {{RESTEST_URL}}\n";
const ORIGIN: &str = r"^https?:\/\/[^\/]+";

/// `ending` holds the characters that end the string.
fn escaped(text: &str, ending: &str) -> String {
    let mut written = String::new();
    for (position, c) in text.char_indices() {
        // Two braces open a variable, and one at the end may be followed by another.
        let may_open = c == '{' && matches!(text[position + 1..].chars().next(), None | Some('{'));
        let _ = match c {
            ' '..='~' if !may_open && c != '\\' && !ending.contains(c) => write!(written, "{c}"),
            _ => write!(written, "\\u{{{:x}}}", u32::from(c)),
        };
    }
    written
}

fn string(text: &str) -> String {
    format!("\"{}\"", escaped(text, "\""))
}

fn key(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.chars().map(|c| if plain(c) { c.into() } else { format!("\\u{{{:x}}}", u32::from(c)) }).collect()
}

fn json_path(path: &[Value]) -> String {
    format!("jsonpath {}", string(&format!("${}", segments(path))))
}

fn segments(path: &[Value]) -> String {
    let step = |step: &Value| match step.as_str() {
        Some(name) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') => {
            format!(".{name}")
        }
        _ => format!("[{step}]"),
    };
    path.iter().map(step).collect()
}

/// A regular expression for the statuses in some ranges.
fn statuses(within: &[(u16, u16)]) -> String {
    let mut choices = vec![];
    for &(from, to) in within {
        let mut status = from;
        while status <= to.min(999) {
            let size = [100, 10].into_iter().find(|size| status % size == 0 && status + size - 1 <= to).unwrap_or(1);
            choices.push(format!("{}{}", status / size, ".".repeat(size.ilog10() as usize)));
            status += size;
        }
    }
    format!("/^({})$/", choices.join("|"))
}

struct Writer<'a> {
    scenario: &'a Scenario<'a>,
    script: &'a Script<'a>,
}

impl Writer<'_> {
    /// All tests share one set of variables, and one that fails must not leave its values to the next.
    fn name(&self, variable: usize, spelling: Spelling) -> String {
        format!(
            "{}_{}",
            name_of(variable, spelling),
            self.scenario.cause.id.replace(|c: char| !c.is_ascii_hexdigit(), "")
        )
    }

    fn filled(&self, text: &str, spelling: Spelling, ending: &str) -> String {
        let part = |piece| match piece {
            Piece::Text(text) => escaped(text, ending),
            Piece::Hole(variable) => {
                format!("{{{{{}}}}}", self.name(variable, self.script.spelling(variable, spelling)))
            }
        };
        self.script.holes.pieces(text).into_iter().map(part).collect()
    }

    fn fresh_values(&self) -> String {
        let (mut options, mut captures) = (String::new(), String::new());
        for (variable, source) in self.script.variables_from(None) {
            let Source::Fresh { alphabet, length } = source else { continue };
            let name = self.name(variable, Spelling::Plain);
            let capitals = alphabet.chars().filter(char::is_ascii_uppercase);
            let capitals =
                String::from_iter(capitals.map(|c| format!(" replace \"{}\" \"{c}\"", c.to_ascii_lowercase())));
            options += &format!("variable: {name}=\"{}\"\n", "{{newUuid}}".repeat(4));
            captures += &format!(
                "{name}: variable \"{name}\"{capitals} replaceRegex /[^{alphabet}]/ \"\" regex /^(.{{{length}}})/\n"
            );
        }
        if options.is_empty() {
            options
        } else {
            format!("{IDLE_REQUEST}[Options]\n{options}HTTP *\n[Captures]\n{captures}\n")
        }
    }

    fn captures(&self, position: usize) -> String {
        let mut lines = String::new();
        for (variable, source) in self.script.variables_from(Some(position)) {
            let query = match source {
                Source::Body { path, .. } => json_path(path),
                Source::Header { name, segment: None, .. } => format!("header {}", string(name)),
                Source::Header { name, segment: Some(segment), .. } => format!(
                    r#"header {} replaceRegex /\/*([?#].*)?$/ "" split "/" nth -{} urlDecode"#,
                    string(name),
                    segment + 1
                ),
                Source::NextLink { .. } => r#"header "link" regex /<([^>]*)>[^<]*rel="?next/"#.into(),
                Source::Fresh { .. } => continue,
            };
            lines += &format!("{}: {query}\n", self.name(variable, Spelling::Plain));
            for spelling in self.script.spellings_of(variable) {
                let filters = match spelling {
                    Spelling::InUrl => r#"urlEncode replace "/" "%2F""#.into(),
                    Spelling::InJson => r#"replace "\\" "\\\\" replace "\"" "\\\"" replace "\n" "\\n""#.into(),
                    _ => format!(r#"replaceRegex /{ORIGIN}/ """#),
                };
                lines += &format!("{}: {query} toString {filters}\n", self.name(variable, spelling));
            }
        }
        if lines.is_empty() { lines } else { format!("[Captures]\n{lines}") }
    }

    fn request(&self, step: &Step<'_>) -> Option<String> {
        let request = &step.request;
        let (address, is_under_base) = self.scenario.address(step);
        let start = if is_under_base { "{{base}}" } else { "{{origin}}" };
        let mut headers: Vec<(&str, String)> =
            request.headers.iter().map(|(name, value)| (&**name, self.filled(value, Spelling::Plain, "#"))).collect();
        let (mut options, mut query) = (vec!["max-time: 30s".to_owned()], vec![]);
        for used in &request.credentials {
            let secret = format!("{}{{{{{}}}}}", escaped(&used.prefix, "#"), key(&used.variable));
            match used.location {
                _ if used.basic => options.push(format!("user: {{{{{}}}}}", key(&used.variable))),
                Location::Query => query.push(format!("{}: {secret}\n", key(&used.name))),
                Location::Cookie => headers.push(("cookie", format!("{}={secret}", escaped(&used.name, "#")))),
                _ => headers.push((&used.name, secret)),
            }
        }
        let cookies = Vec::from_iter(headers.extract_if(.., |(name, _)| *name == "cookie").map(|(_, value)| value));
        headers.extend((!cookies.is_empty()).then(|| ("cookie", cookies.join("; "))));
        let pause = step.pause_seconds;
        options.extend(pause.map(|seconds| format!("delay: {seconds}s")));

        let method = Some(&request.method).filter(|method| method.bytes().all(|byte| byte.is_ascii_uppercase()))?;
        let mut code = format!("{method} {start}{}\n", self.filled(address, step.url_spelling, "#"));
        code.extend(headers.iter().map(|(name, value)| format!("{}: {value}\n", key(name))));
        code += &format!("[Options]\n{}\n", options.join("\n"));
        if !query.is_empty() {
            code += &format!("[Query]\n{}", query.concat());
        }
        match request.body.as_ref().map(|body| (&body.text, &body.base64)) {
            Some((Some(text), _)) if !text.is_empty() => {
                code += &format!("`{}`\n", self.filled(text, step.body_spelling, "`"));
            }
            Some((None, Some(bytes))) => code += &format!("base64,{};\n", escaped(bytes, ";")),
            _ => {}
        }
        Some(code)
    }

    fn value(&self, value: &Value) -> Option<String> {
        let holes = &self.script.holes;
        match value {
            Value::Array(_) | Value::Object(_) => None,
            Value::String(text) => match &holes.pieces(text)[..] {
                [Piece::Hole(variable)] => Some(format!("{{{{{}}}}}", self.name(*variable, Spelling::Plain))),
                _ if holes.text(value) != *text => None,
                _ => Some(format!("\"{}\"", self.filled(text, Spelling::Plain, "\""))),
            },
            scalar => Some(scalar.to_string()).filter(|written| !value.is_number() || !written.contains(['e', 'E'])),
        }
    }

    fn assertion(&self, expectation: &Expectation) -> Option<String> {
        let reply = self.script.fault.steps.last().and_then(|last| last.json());
        let found = |pointer: &str| json_path(&path_to(pointer, reply));
        let text = |operand| Some(self.filled(&self.script.holes.text(literal(operand)?), Spelling::Plain, "\""));
        Some(match expectation {
            Expectation::Status { within } => format!("status toString matches {}\n", statuses(within)),
            Expectation::Header { name } => format!("header {} exists\n", string(name)),
            Expectation::HeaderStarts { name, with } => {
                format!("header {} startsWith {}\n", string(name), string(with))
            }
            Expectation::Present { pointer } => format!("{} exists\n", found(pointer)),
            Expectation::Type { pointer, name } => {
                let predicate = match name.as_str() {
                    "string" => "isString",
                    "number" => "isNumber",
                    "integer" => "isInteger",
                    "boolean" => "isBoolean",
                    "array" => "isList",
                    _ => "isObject",
                };
                format!("{} {predicate}\n", found(pointer))
            }
            Expectation::Equals { pointer, value } => {
                format!("{} == {}\n", found(pointer), self.value(literal(value)?)?)
            }
            Expectation::Absent { pointer } => format!("{} not exists\n", found(pointer)),
            Expectation::Bounded { rows, pointer, limit, is_least } => {
                let (rows, member) = (segments(&path_to(rows, reply)), segments(&path_to(pointer, None)));
                let beyond = format!("${rows}[?@{member} {} {limit}]", if *is_least { '<' } else { '>' });
                format!("jsonpath {} not exists\n", string(&beyond))
            }
            Expectation::Lacks { text: lacked } => format!("body not contains \"{}\"\n", text(lacked)?),
            Expectation::Holds { text: held, after: None } => format!("body contains \"{}\"\n", text(held)?),
            Expectation::Holds { text: held, after: Some(first) } => {
                format!("body split \"{}\" nth -1 contains \"{}\"\n", text(first)?, text(held)?)
            }
            _ => return None,
        })
    }
}

pub fn test(scenario: &Scenario<'_>) -> Option<String> {
    let script = &scenario.script;
    let writer = Writer { scenario, script };
    let mut code = comment(&scenario.heading(), "") + &writer.fresh_values();
    for (position, step) in script.steps.iter().enumerate() {
        code += &format!("{}HTTP *\n{}", writer.request(step)?, writer.captures(position));
        if position + 1 == script.steps.len() {
            code += "[Asserts]\n";
            for expectation in &scenario.expect {
                code += &writer.assertion(expectation)?;
            }
        } else if let Some(within) = scenario.setup_statuses(position) {
            code += &format!("[Asserts]\nstatus toString matches {}\n", statuses(within));
        }
        code += "\n";
    }
    Some(code)
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = tests(report, test);
    let secrets =
        String::from_iter(credential_variables(report).iter().map(|name| format!(" --secret {name}=\"${name}\"")));
    let options = "--test --continue-on-error --no-cookie-store";
    let command = format!("Run: hurl {options} --variable RESTEST_URL=\"$RESTEST_URL\"{secrets} findings.hurl");
    // An address without a path keeps the run's base path.
    let with_path = string(&format!("$0{}", base_path(report).replace('$', "$$")));
    write!(out, "{}\n{IDLE_REQUEST}HTTP *\n[Captures]\n", tests.preface(report, &[command]))?;
    writeln!(out, r#"origin: variable "RESTEST_URL" regex /({ORIGIN})/"#)?;
    writeln!(out, r#"base: variable "RESTEST_URL" replaceRegex /{ORIGIN}$/ {with_path} replaceRegex /\/+$/ """#)?;
    tests.written.iter().try_for_each(|code| write!(out, "\n{code}"))
}
