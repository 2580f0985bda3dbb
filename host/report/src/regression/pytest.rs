//! `test_restest.py`. Text from outside goes only into string literals and comments.

use std::fmt::Write as _;
use std::io::{self, Write};

use restest_plugin_api::{CredentialUse, Expectation, Value};

use super::holes::{Piece, Source, Spelling};
use super::scenario::{Scenario, base_path, comment, credential_variables, literal, tests};
use super::script::{Script, Step, name_of, path_to};
use crate::model::Report;

const HELPERS: &str = include_str!("../../templates/regression.py");

fn string(text: &str) -> String {
    let quote = if text.contains('"') { '\'' } else { '"' };
    let mut written = String::from(quote);
    for c in text.chars() {
        let _ = match c {
            _ if c == quote || c == '\\' => write!(written, "\\{c}"),
            ' '..='~' => write!(written, "{c}"),
            '\0'..='\u{ffff}' => write!(written, "\\u{:04x}", u32::from(c)),
            _ => write!(written, "\\U{:08x}", u32::from(c)),
        };
    }
    written + &quote.to_string()
}

/// An expression for text with holes.
fn filled(script: &Script<'_>, text: &str, spelling: Spelling) -> String {
    let part = |piece| match piece {
        Piece::Text(text) => string(text),
        Piece::Hole(variable) => {
            let function = match script.spelling(variable, spelling) {
                Spelling::Plain => "str",
                Spelling::InUrl => "in_url",
                Spelling::InJson => "in_json",
                Spelling::Path => "path_of",
            };
            format!("{function}({})", name_of(variable, Spelling::Plain))
        }
    };
    script.holes.pieces(text).into_iter().map(part).reduce(|a, b| format!("{a} + {b}")).unwrap_or_else(|| string(""))
}

/// An expression for a JSON value with holes.
fn value(script: &Script<'_>, value: &Value) -> String {
    match value.as_str().map(|text| script.holes.pieces(text)).as_deref() {
        Some([Piece::Hole(variable)]) => name_of(*variable, Spelling::Plain),
        _ => format!("json.loads({})", filled(script, &script.holes.json(value), Spelling::InJson)),
    }
}

fn at(path: &[Value]) -> String {
    let steps = path.iter().map(|step| format!(", {}", step.as_str().map_or_else(|| step.to_string(), string)));
    format!("at(reply{})", steps.collect::<String>())
}

fn assignment(variable: usize, source: &Source) -> String {
    let value = match source {
        Source::Fresh { alphabet, length } => format!("fresh({}, {length})", string(alphabet)),
        Source::Body { path, .. } => at(path),
        Source::NextLink { .. } => r#"reply.links["next"]["url"]"#.into(),
        Source::Header { name, segment: None, .. } => format!("reply.headers[{}]", string(name)),
        Source::Header { name, segment: Some(segment), .. } => {
            format!("segment(reply.headers[{}], {segment})", string(name))
        }
    };
    format!("    {} = {value}\n", name_of(variable, Spelling::Plain))
}

fn credential(used: &CredentialUse) -> String {
    let place = if used.basic { "basic" } else { used.location.as_str() };
    format!("({})", [place, &used.name, &used.prefix, &used.variable].map(string).join(", "))
}

fn sending(scenario: &Scenario<'_>, step: &Step<'_>) -> String {
    let (script, request) = (&scenario.script, &step.request);
    let (address, is_under_base) = scenario.address(step);
    let start = if is_under_base { "base()" } else { "origin()" };
    let header =
        |(name, value): &(String, String)| format!("{}: {}", string(name), filled(script, value, Spelling::Plain));
    let mut arguments = vec![
        string(&request.method),
        format!("{start} + {}", filled(script, address, step.url_spelling)),
        format!("{{{}}}", Vec::from_iter(request.headers.iter().map(header)).join(", ")),
    ];
    match request.body.as_ref().map(|body| (&body.text, &body.base64)) {
        Some((Some(text), _)) => arguments.push(format!("body={}", filled(script, text, step.body_spelling))),
        Some((None, Some(bytes))) => arguments.push(format!("body=base64.b64decode({})", string(bytes))),
        _ => {}
    }
    if !request.credentials.is_empty() {
        arguments
            .push(format!("credentials=[{}]", Vec::from_iter(request.credentials.iter().map(credential)).join(", ")));
    }
    let pause = step.pause_seconds;
    let pause = pause.map(|seconds| format!("    time.sleep({seconds})\n")).unwrap_or_default();
    format!("{pause}    reply = send(\n        {},\n    )\n", arguments.join(",\n        "))
}

fn has_status(within: &[(u16, u16)]) -> String {
    format!("has_status(reply{})", String::from_iter(within.iter().map(|(from, to)| format!(", ({from}, {to})"))))
}

fn assertion(script: &Script<'_>, expectation: &Expectation) -> Option<String> {
    let found = |pointer: &str| at(&path_to(pointer, script.fault.steps.last().and_then(|last| last.json())));
    let text = |operand| Some(filled(script, &script.holes.text(literal(operand)?), Spelling::Plain));
    let condition = match expectation {
        Expectation::Status { within } => has_status(within),
        Expectation::Header { name } => format!("{} in reply.headers", string(name)),
        Expectation::HeaderStarts { name, with } => {
            format!("reply.headers.get({}, \"\").lower().startswith({})", string(name), string(&with.to_lowercase()))
        }
        Expectation::Present { pointer } => format!("{} is not ABSENT", found(pointer)),
        Expectation::Type { pointer, name } => format!("has_type({}, {})", found(pointer), string(name)),
        Expectation::Equals { pointer, value: operand } => {
            format!("{} == {}", found(pointer), value(script, literal(operand)?))
        }
        Expectation::Absent { pointer } => format!("{} is ABSENT", found(pointer)),
        Expectation::Bounded { rows, pointer, limit, is_least } => {
            let names = String::from_iter(restest_text::steps(pointer).map(|name| format!(", {}", string(&name))));
            let comparison = if *is_least { ">=" } else { "<=" };
            format!("all(number {comparison} {limit} for number in numbers({}{names}))", found(rows))
        }
        Expectation::Lacks { text: lacked } => format!("{} not in reply.text", text(lacked)?),
        Expectation::Holds { text: held, after: None } => format!("{} in reply.text", text(held)?),
        Expectation::Holds { text: held, after: Some(first) } => {
            format!("{} in reply.text.partition({})[2]", text(held)?, text(first)?)
        }
        _ => return None,
    };
    Some(format!("    assert {condition}, shown(reply)\n"))
}

pub fn test(scenario: &Scenario<'_>) -> Option<String> {
    let script = &scenario.script;
    let name = format!("{}_{}", scenario.cause.kind, scenario.cause.id);
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let mut code = format!("def test_{name}() -> None:\n{}", comment(&scenario.heading(), "    "));
    code.extend(script.variables_from(None).map(|(variable, source)| assignment(variable, source)));
    for (position, step) in script.steps.iter().enumerate() {
        code += &sending(scenario, step);
        if let Some(within) = scenario.setup_statuses(position).filter(|_| position + 1 < script.steps.len()) {
            code += &format!("    assert {}, f\"setting up failed: {{shown(reply)}}\"\n", has_status(within));
        }
        code.extend(script.variables_from(Some(position)).map(|(variable, source)| assignment(variable, source)));
    }
    for expectation in &scenario.expect {
        code += &assertion(script, expectation)?;
    }
    Some(code)
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = tests(report, test);
    let credentials = String::from_iter(credential_variables(report).iter().map(|name| format!(" {name}=...")));
    let command = format!("Run: RESTEST_URL={}{credentials} pytest test_restest.py", report.api.base_url);
    let helpers = HELPERS.replacen("BASE_PATH = \"\"", &format!("BASE_PATH = {}", string(base_path(report))), 1);
    write!(out, "{}\n{helpers}", tests.preface(report, &[command]))?;
    tests.written.iter().try_for_each(|code| write!(out, "\n\n{code}"))
}
