//! Hides credentials wherever they come back: as they are, or escaped for JSON, HTML or a URL, or in base64.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError, RwLock};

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

/// Secrets from logins that are hidden in every form. Earlier ones are hidden as they are, up to the second number.
const LATEST_OBTAINED: usize = 64;
const MOST_OBTAINED: usize = 20_000;

#[derive(Clone, Default)]
pub struct Secrets(Vec<AhoCorasick>);

/// The secrets that were given, and those that logins add.
pub(crate) struct SharedSecrets {
    given: Secrets,
    /// The obtained ones, how many of those count as earlier, and their finder.
    obtained: Mutex<(Vec<String>, usize, Secrets)>,
    all: RwLock<Secrets>,
}

impl SharedSecrets {
    pub fn new(given: Secrets) -> Self {
        Self { all: given.clone().into(), obtained: Mutex::default(), given }
    }

    pub fn now(&self) -> Secrets {
        self.all.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn add(&self, secrets: Vec<String>) {
        let (obtained, earlier, earlier_finder) = &mut *self.obtained.lock().unwrap_or_else(PoisonError::into_inner);
        for secret in secrets.into_iter().filter(|secret| secret.len() >= SHORTEST) {
            if !obtained[*earlier..].contains(&secret) {
                obtained.push(secret);
            }
        }
        if obtained.len() - *earlier > 2 * LATEST_OBTAINED {
            obtained.drain(..obtained.len().saturating_sub(MOST_OBTAINED));
            *earlier = obtained.len() - LATEST_OBTAINED;
            *earlier_finder = Secrets::exactly(&obtained[..*earlier]);
        }
        let finders = [Secrets::new(&obtained[*earlier..]).0, earlier_finder.0.clone(), self.given.0.clone()];
        *self.all.write().unwrap_or_else(PoisonError::into_inner) = Secrets(finders.concat());
    }
}

impl Secrets {
    pub fn new(secrets: &[String]) -> Self {
        let long_enough = secrets.iter().filter(|secret| secret.len() >= SHORTEST);
        Self::exactly(&long_enough.flat_map(|secret| forms(secret)).collect::<Vec<_>>())
    }

    fn exactly(texts: &[String]) -> Self {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts);
        Self(finder.into_iter().filter(|_| !texts.is_empty()).collect())
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|finder| finder.is_match(bytes))
    }

    /// How many bytes at the end of a cut-off text could be the start of a secret.
    pub(crate) fn longest(&self) -> usize {
        self.0.iter().map(AhoCorasick::max_pattern_len).max().unwrap_or(0)
    }

    pub fn hide_bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for finder in &self.0 {
            if finder.is_match(&bytes) {
                let shown = std::mem::take(&mut bytes);
                finder.replace_all_with_bytes(&shown, &mut bytes, |_, _, out| {
                    out.extend(HIDDEN.bytes());
                    true
                });
            }
        }
        bytes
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
