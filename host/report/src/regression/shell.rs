//! A finding's steps as commands for a POSIX shell, with curl and jq.

use restest_plugin_api::{Content, Value};
use restest_wire::{curl, quoted};

use super::holes::{Piece, Source, Spelling};
use super::script::{Script, Step, name_of};
use crate::model::Fault;
use crate::text::plain;

const REPLY: &str = r#"printf '%s\n' "$reply" | tr -d '\r'"#;

fn assignments(script: &Script<'_>, variable: usize, source: &Source) -> Vec<String> {
    let value = match source {
        Source::Fresh { alphabet, length } => format!("LC_ALL=C tr -dc {alphabet} </dev/urandom | head -c {length}"),
        Source::Body { path, .. } => {
            let filter = format!("getpath({})", Value::from(path.clone()));
            format!("{REPLY} | sed '1,/^$/d' | jq -r {}", quoted(&filter))
        }
        Source::NextLink { .. } => {
            format!(r#"{REPLY} | sed '/^$/q' | sed -n 's/^[Ll]ink:.*<\([^>]*\)>[^<]*rel="\{{0,1\}}next.*/\1/p'"#)
        }
        Source::Header { name, segment, .. } => {
            let header = format!("{REPLY} | sed '/^$/q' | grep -i {} | cut -d' ' -f2-", quoted(&format!("^{name}:")));
            let pick = |segment| format!(" | sed 's/[?#].*//; s,/*$,,' | awk -F/ '{{print $(NF-{segment})}}'");
            header + &segment.map(pick).unwrap_or_default()
        }
    };
    let name = name_of(variable, Spelling::Plain);
    let mut lines = vec![format!("{name}=$({value})")];
    for spelling in script.spellings_of(variable) {
        let filter = match (spelling, source) {
            // A segment of an address is encoded already.
            (Spelling::InUrl, Source::Header { segment: Some(_), .. }) => "$v",
            (Spelling::InUrl, _) => "$v | @uri",
            (Spelling::InJson, _) => "$v | tojson[1:-1]",
            _ => r#"$v | sub("^https?://[^/]+"; "")"#,
        };
        lines.push(format!("{}=$(jq -rn --arg v \"${name}\" '{filter}')", name_of(variable, spelling)));
    }
    lines
}

fn command(script: &Script<'_>, step: &Step<'_>, curl_options: &[String]) -> String {
    // One variable may be spelt in two ways in one request, so each use gets a hole of its own.
    let mut names = vec![];
    let mut numbered = |text: &str, spelling: Spelling| -> String {
        let mut part = |piece| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Hole(variable) => {
                names.push(name_of(variable, script.spelling(variable, spelling)));
                script.holes.word(names.len() - 1)
            }
        };
        script.holes.pieces(text).into_iter().map(&mut part).collect()
    };
    let mut request = step.request.clone();
    request.url = format!("{}{}", step.origin, numbered(&request.url, step.url_spelling));
    for (_, value) in &mut request.headers {
        *value = numbered(value, Spelling::Plain);
    }
    if let Some(text) = request.body.as_ref().and_then(|body| body.text.as_deref()) {
        request.body = Some(Content::new(numbered(text, step.body_spelling)));
    }
    // Every hole is between single quotes.
    let line = curl(&request, curl_options);
    let part = |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Hole(number) => format!("'\"${}\"'", names[number]),
    };
    script.holes.pieces(&line).into_iter().map(part).collect()
}

pub fn commands(fault: &Fault, curl_options: &[String]) -> String {
    let script = &Script::of(fault);
    let variables =
        |step| script.variables_from(step).flat_map(|(variable, source)| assignments(script, variable, source));
    let mut lines: Vec<String> = variables(None).collect();
    for (position, step) in script.steps.iter().enumerate() {
        let pause = step.pause_seconds;
        lines.extend(pause.map(|seconds| format!("sleep {seconds}")));
        let command = command(script, step, curl_options);
        lines.push(if position + 1 == script.steps.len() { command } else { format!("reply=$({command})") });
        lines.extend(variables(Some(position)));
    }
    lines.iter().map(|line| plain(line) + "\n").collect()
}
