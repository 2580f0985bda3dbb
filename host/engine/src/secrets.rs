//! Hides credentials wherever they come back: as they are, or escaped for JSON, HTML or a URL, or in base64.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use restest_plugin_api::{HIDDEN, Value};

/// Hiding anything shorter would garble every reply.
const SHORTEST: usize = 3;
const SHORTEST_ENCODED: usize = 6;
const STRICT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const AS_IN_PYTHON: &AsciiSet = &STRICT.remove(b'/');
const AS_IN_JAVASCRIPT: &AsciiSet = &STRICT.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');

#[derive(Clone, Default)]
pub struct Secrets(Option<AhoCorasick>);

impl Secrets {
    pub fn new(secrets: &[String]) -> Self {
        let forms: Vec<String> =
            secrets.iter().filter(|secret| secret.len() >= SHORTEST).flat_map(|secret| forms(secret)).collect();
        Self(
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(&forms)
                .ok()
                .filter(|_| !forms.is_empty()),
        )
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.as_ref().is_some_and(|finder| finder.is_match(bytes))
    }

    /// How many bytes at the end of a cut-off text could be the start of a secret.
    pub(crate) fn longest(&self) -> usize {
        self.0.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    pub fn hide_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some(finder) = self.0.as_ref().filter(|finder| finder.is_match(&bytes)) else { return bytes };
        let mut hidden = Vec::with_capacity(bytes.len());
        finder.replace_all_with_bytes(&bytes, &mut hidden, |_, _, out| {
            out.extend(HIDDEN.bytes());
            true
        });
        hidden
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.is_in(text.as_bytes()) {
            true => String::from_utf8_lossy(&self.hide_bytes(text.into())).into_owned().into(),
            false => text.into(),
        }
    }

    /// Returns whether anything was hidden.
    pub fn hide_in(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) if self.is_in(text.as_bytes()) => {
                *text = self.hide(text).into();
                true
            }
            Value::Array(items) => items.iter_mut().fold(false, |found, item| self.hide_in(item) | found),
            Value::Object(members) => members.values_mut().fold(false, |found, member| self.hide_in(member) | found),
            _ => false,
        }
    }
}

fn forms(secret: &str) -> Vec<String> {
    let quoted = Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let unicode_escaped = |is_escaped: fn(char) -> bool| -> String {
        let units = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        json.chars().map(|c| if is_escaped(c) { units(c) } else { c.to_string() }).collect()
    };
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let mut forms = vec![secret.into(), json.into(), json.replace('/', "\\/"), html];
    forms.extend([
        unicode_escaped(|c| !c.is_ascii()),
        unicode_escaped(|c| "<>&".contains(c)),
        unicode_escaped(|c| "<>&='+".contains(c)),
    ]);
    // An error message often quotes JSON, and is then put into JSON itself.
    forms.push(json.replace('\\', "\\\\").replace('"', "\\\""));
    for set in [STRICT, NON_ALPHANUMERIC, AS_IN_PYTHON, AS_IN_JAVASCRIPT] {
        let encoded = utf8_percent_encode(secret, set).to_string();
        let lower = encoded.split('%').enumerate().map(|(at, part)| {
            if at == 0 { part.into() } else { format!("%{}{}", part[..2].to_lowercase(), &part[2..]) }
        });
        forms.extend([lower.collect(), encoded.replace("%20", "+"), encoded.replace('%', "%25"), encoded]);
    }
    // Inside a longer base64 text, the secret may start at any of three offsets; its edge characters then vary.
    for (offset, skipped) in [(0, 0), (1, 2), (2, 3)] {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for encoded in [STANDARD_NO_PAD.encode(&shifted), URL_SAFE_NO_PAD.encode(&shifted)] {
            let inner = &encoded[skipped..shifted.len() * 4 / 3];
            forms.extend(
                [&encoded[skipped..], inner]
                    .into_iter()
                    .filter(|form| form.len() >= SHORTEST_ENCODED)
                    .map(String::from),
            );
        }
    }
    forms.sort();
    forms.dedup();
    forms
}
