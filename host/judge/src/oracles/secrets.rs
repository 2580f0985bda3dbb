//! Passwords, password hashes and private keys in the replies to reads. The reply that issues a secret is no read.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use restest_plugin_api::{Expectation, Finding, HIDDEN, Interaction, Operand, Oracle, Unjudged, Value};
use restest_text::child;
use restest_text::secrets::{HASH_START, KEY_START, is_password_name};

use crate::kinds::SECRET_IN_REPLY;

const MOST_KEPT: usize = 20_000;
/// A shorter password may be some other text by chance.
const DISTINCTIVE: std::ops::Range<usize> = 8..200;

#[derive(Default)]
pub struct SecretsInReplies {
    /// Each password that the run has set, with its write and its pointer there.
    set: HashMap<String, (u64, String)>,
}

/// Calls `visit` with each text in a value, its pointer and the name of its member.
fn each_text(value: &Value, pointer: &mut Vec<String>, visit: &mut dyn FnMut(&str, &[String])) {
    let mut below = |step: String, value: &Value| {
        pointer.push(step);
        each_text(value, pointer, visit);
        pointer.pop();
    };
    match value {
        Value::Object(members) => members.iter().for_each(|(name, member)| below(name.clone(), member)),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(index.to_string(), item)),
        Value::String(text) => visit(text, pointer),
        _ => {}
    }
}

impl SecretsInReplies {
    fn note_passwords(&mut self, write: &Interaction) {
        let sent = write.request.body.as_ref().and_then(|body| body.text.as_deref()).unwrap_or_default();
        let Some(body) = write.case.body.as_ref().filter(|_| sent.contains("ass") || sent.contains("ASS")) else {
            return;
        };
        if self.set.len() > MOST_KEPT {
            self.set.clear();
        }
        each_text(&body.value, &mut vec![], &mut |text, steps| {
            let origin = write.case.origins.get(&format!("body.{}", steps.join(".")));
            // A value from the document or from a reply may be anywhere already, and so may one that it sent twice.
            let is_made_up =
                origin.is_some_and(|origin| &*origin.source == "random") && DISTINCTIVE.contains(&text.len());
            let is_a_password = steps.last().is_some_and(|name| is_password_name(name));
            if is_made_up && is_a_password {
                let pointer = steps.iter().fold(String::new(), |pointer, step| child(&pointer, step));
                self.set.insert(text.into(), (write.id, pointer));
            }
        });
        each_text(&body.value, &mut vec![], &mut |text, steps| {
            if !steps.iter().any(|name| name.to_lowercase().contains("pass")) {
                self.set.remove(text);
            }
        });
    }

    fn password_in(&self, read: &Interaction) -> Option<Finding> {
        let mut found = None;
        each_text(read.json().filter(|_| !self.set.is_empty())?, &mut vec![], &mut |text, steps| {
            if let Some((write, pointer)) = self.set.get(text).filter(|_| !read.request.url.contains(text)) {
                let name = steps.last().map_or("", String::as_str);
                let text = Operand::Earlier { step: *write, from: format!("$request.body#{pointer}") };
                let message = format!("`{name}` in its reply is a password that an earlier request set");
                found = Some(
                    SECRET_IN_REPLY
                        .finding(message, "password")
                        .after([*write])
                        .expecting([Expectation::Lacks { text }]),
                );
            }
        });
        found
    }
}

/// The engine has hidden the secret part of each, unless the run sent that itself.
fn stored_secrets_in(text: &str) -> Vec<Finding> {
    static SHAPES: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
        let hidden = |start: &str| Regex::new(&format!(r"({start})(?:\s|\\[rn])*\[hidden\]")).expect("a fixed pattern");
        [("password hash", hidden(HASH_START)), ("private key", hidden(KEY_START))]
    });
    let finding = |(what, shape): &(&str, Regex)| {
        let gone = Expectation::Lacks { text: Operand::Literal { value: shape.captures(text)?[1].into() } };
        Some(SECRET_IN_REPLY.finding(format!("its reply holds a {what}"), *what).expecting([gone]))
    };
    if text.contains(HIDDEN) { SHAPES.iter().filter_map(finding).collect() } else { vec![] }
}

impl Oracle for SecretsInReplies {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let Some(reply) = interaction.response.as_ref().filter(|_| interaction.accepted()) else { return Ok(vec![]) };
        if interaction.request.method != "GET" {
            self.note_passwords(interaction);
            return Ok(vec![]);
        }
        let mut findings = stored_secrets_in(reply.body.text.as_deref().unwrap_or_default());
        findings.extend(self.password_in(interaction));
        Ok(findings)
    }
}
