//! Keeps a recording's credentials out of what is learned from it: by where they stand, by name, and by value.

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use restest_document::{Api, SchemeKind};
use restest_plugin_api::Case;
use restest_text::{scalar_text, words};
use serde_json::Value;
use url::Url;

use super::exchange::{Exchange, UNKNOWN};
use super::recorded::Recorded;

/// Shorter ones, such as a language in a cookie, are settings that travel beside the credentials.
const SHORTEST: usize = 6;
/// A secret is looked for by this much of its start.
const MARK_BYTES: usize = 48;
/// Past this many, values that could be tokens are all taken out.
const MOST: usize = 200_000;

#[derive(Default)]
pub(super) struct Secrets(HashSet<String>);

pub(super) fn is_secret_name(name: &str) -> bool {
    const WORDS: [&str; 21] = [
        "token",
        "secret",
        "password",
        "passwd",
        "pwd",
        "passphrase",
        "jwt",
        "credential",
        "authorization",
        "auth",
        "apikey",
        "signature",
        "sig",
        "cookie",
        "csrf",
        "xsrf",
        "csrftoken",
        "otp",
        "bearer",
        "sessionid",
        "sid",
    ];
    const PAIRS: [[&str; 2]; 7] = [
        ["api", "key"],
        ["access", "key"],
        ["private", "key"],
        ["subscription", "key"],
        ["session", "key"],
        ["session", "id"],
        ["x", "session"],
    ];
    let words = words(name);
    words.iter().any(|word| WORDS.contains(&word.as_str()) || word.ends_with("token"))
        || words.windows(2).any(|pair| PAIRS.iter().any(|known| pair == known))
}

fn is_credential(api: &Api, name: &str) -> bool {
    let is_its_key =
        |kind: &SchemeKind| matches!(kind, SchemeKind::Key { name: key, .. } if key.eq_ignore_ascii_case(name));
    is_secret_name(name) || api.security_schemes.iter().any(|scheme| is_its_key(&scheme.kind))
}

/// Takes out each member and element that `is_secret`, given its name. Returns whether none was.
fn scrub(value: &mut Value, is_secret: &mut dyn FnMut(&str, &Value) -> bool) -> bool {
    let mut is_whole = true;
    let mut keeps = |name: &str, inner: &mut Value| {
        let is_kept = !is_secret(name, inner);
        is_whole &= is_kept && scrub(inner, is_secret);
        is_kept
    };
    match value {
        Value::Object(members) => members.retain(|name, member| keeps(name, member)),
        Value::Array(items) => items.retain_mut(|item| keeps("", item)),
        _ => {}
    }
    is_whole
}

fn scrub_case(case: &mut Case, is_secret: &mut dyn FnMut(&str, &Value) -> bool) -> bool {
    case.parameters.retain_mut(|one| !is_secret(&one.name, &one.value) && scrub(&mut one.value, is_secret));
    case.body.take_if(|body| is_secret("", &body.value));
    case.body.as_mut().is_none_or(|body| scrub(&mut body.value, is_secret))
}

impl Secrets {
    fn add(&mut self, text: &str) {
        // `Bearer abc` may turn up elsewhere as `abc`.
        let token = text.rsplit(' ').next().unwrap_or_default().trim_matches('"');
        for spelling in [token, &percent_encoding::percent_decode_str(token).decode_utf8_lossy()] {
            if spelling.len() >= SHORTEST && self.0.len() < MOST {
                self.0.insert(spelling[..spelling.floor_char_boundary(MARK_BYTES)].into());
            }
        }
    }

    fn add_named(&mut self, api: &Api, name: &str, value: &Value) {
        match value {
            Value::String(text) if text.len() >= SHORTEST && is_credential(api, name) => self.add(text),
            Value::Object(members) => members.iter().for_each(|(name, member)| self.add_named(api, name, member)),
            Value::Array(items) => items.iter().for_each(|item| self.add_named(api, name, item)),
            _ => {}
        }
    }

    pub fn hear(&mut self, api: &Api, exchange: &Exchange, url: &Url) {
        for (name, value) in exchange.headers.iter().chain(&exchange.reply_headers) {
            match name.as_str() {
                "cookie" => {
                    value.split(';').filter_map(|pair| pair.split_once('=')).for_each(|(_, value)| self.add(value))
                }
                "set-cookie" => {
                    let pairs = value.lines().filter_map(|line| line.split(';').next()?.split_once('='));
                    pairs.for_each(|(_, value)| self.add(value));
                }
                _ if is_credential(api, name) => self.add(value),
                _ => {}
            }
        }
        url.query_pairs().filter(|(name, _)| is_credential(api, name)).for_each(|(_, value)| self.add(&value));
        exchange.credentials.iter().map(String::as_str).chain(url.password()).for_each(|text| self.add(text));
        exchange.reply.iter().for_each(|reply| self.add_named(api, "", reply));
    }

    /// Returns whether the body is still whole.
    pub fn take_out_by_name(&mut self, api: &Api, case: &mut Case) -> bool {
        scrub_case(case, &mut |name, value| {
            let is_secret = !value.is_boolean() && is_credential(api, name);
            if is_secret {
                self.add_named(api, name, value);
            }
            is_secret
        })
    }

    /// Takes out every value that holds a secret. Returns those of the `texts` that hold none.
    pub fn purge(&self, requests: &mut HashMap<usize, Vec<Recorded>>, mut texts: Vec<String>) -> Vec<String> {
        // `eyJ` starts a JSON Web Token.
        let finder = AhoCorasick::new(self.0.iter().map(String::as_str).chain([UNKNOWN, ".eyJ"])).ok();
        let may_be_unlisted = |text: &str| self.0.len() >= MOST && text.len() >= SHORTEST;
        let holds_one =
            |text: &str| may_be_unlisted(text) || finder.as_ref().is_none_or(|finder| finder.is_match(text));
        for recorded in requests.values_mut().flatten() {
            recorded.is_whole &= scrub_case(&mut recorded.case, &mut |name, value| {
                holds_one(name) || scalar_text(value).is_some_and(|text| holds_one(&text))
            });
        }
        texts.retain(|text| !holds_one(text));
        texts
    }
}
