//! The run's secrets, and hiding them. Hiding is done on copies, so it never alters what is sent.

mod finder;
mod issued;
mod outward;
mod stored;
mod unescape;

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use restest_plugin_api::{HIDDEN, Value};

use finder::{Finder, Secret, Sort};

/// Hiding anything shorter would garble every reply.
const SHORTEST: usize = 3;
/// A secret shorter than this that is one plain word or number, such as `test`, may turn up by chance.
const LONGEST_WORD: usize = 11;

/// Which secrets to hide.
#[derive(Clone, Copy)]
enum Within {
    /// Anything that is shown, written or told to a plugin.
    Output,
    /// A reply as memory sees it. Later requests may use what the API issues, but never the user's own secrets.
    /// A plain word counts as one only in a reply that speaks of secrets.
    Memory { has_words: bool },
    /// A request. A plain word in it came from the document or from chance, and hiding it would only give it away.
    Request,
}

impl Within {
    fn hides(self, secret: &Secret) -> bool {
        match (self, secret.sort) {
            (Self::Output, _) | (_, Sort::Given) => true,
            (Self::Memory { has_words }, Sort::Word) => {
                has_words && !secret.text.bytes().all(|byte| byte.is_ascii_digit())
            }
            (Self::Request, Sort::Issued) => true,
            _ => false,
        }
    }
}

/// A shared handle: every clone learns of the secrets that logins and replies add.
#[derive(Clone, Default)]
pub struct Secrets {
    finder: Arc<RwLock<Finder>>,
    labels: RandomState,
    sent: Arc<stored::Sent>,
}

fn is_word(text: &str) -> bool {
    let is_letters =
        text.bytes().enumerate().all(|(at, c)| c.is_ascii_lowercase() || at == 0 && c.is_ascii_uppercase());
    text.len() <= LONGEST_WORD && (is_letters || text.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Secrets {
    /// Each secret comes with a label that is the same in every run. `is_public` tells those that are also names in
    /// the document, or of a user.
    pub fn new(given: Vec<(String, String)>, is_public: impl Fn(&str) -> bool) -> Self {
        let secrets = Self::default();
        for (label, text) in given {
            let sort = if is_public(&text) { Sort::Public } else { Sort::Given };
            secrets.add(label, text, sort);
        }
        secrets
    }

    fn add(&self, label: String, text: String, sort: Sort) {
        let is_word = is_word(&text);
        let sort = if is_word && sort == Sort::Given { Sort::Word } else { sort };
        if text.len() >= SHORTEST && !self.finder().has(&text) {
            self.finder.write().unwrap_or_else(PoisonError::into_inner).add(Secret { label, text, sort, is_word });
        }
    }

    /// The label says nothing of the secret, and means nothing to another run.
    fn add_unnamed(&self, text: String, sort: Sort) {
        self.add(format!("{:08x}", self.labels.hash_one(&text) as u32), text, sort);
    }

    pub(crate) fn add_obtained(&self, texts: Vec<String>) {
        for text in texts {
            self.add_unnamed(text, Sort::Given);
        }
    }

    fn finder(&self) -> RwLockReadGuard<'_, Finder> {
        self.finder.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.finder().find(bytes, |_| true).is_empty()
    }

    /// `None` if there was nothing to hide. With `labels`, a secret that stands there unencoded can be put back.
    fn hidden(&self, bytes: &[u8], within: Within, labels: bool) -> Option<Vec<u8>> {
        let found = self.finder().find(bytes, |secret| within.hides(secret));
        if found.is_empty() {
            return None;
        }
        let mut shown = Vec::with_capacity(bytes.len());
        let mut done = 0;
        for (range, secret) in found {
            shown.extend(&bytes[done..range.start]);
            shown.extend(HIDDEN.bytes());
            if labels && bytes[range.clone()] == *secret.text.as_bytes() {
                shown.extend(format!("({})", secret.label).bytes());
            }
            done = range.end;
        }
        shown.extend(&bytes[done..]);
        Some(shown)
    }

    fn hidden_text(&self, text: &str, within: Within, labels: bool) -> Option<String> {
        self.hidden(text.as_bytes(), within, labels).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hidden_text(text, Within::Output, false).map_or(text.into(), Into::into)
    }

    /// For text that requests are made from, such as the document. It keeps its meaning.
    pub fn hide_in_input<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hidden_text(text, Within::Request, false).map_or(text.into(), Into::into)
    }

    /// Hides secrets in the values of a request, in a way that `restore` undoes. Returns whether there were any.
    pub fn hide_in(&self, value: &mut Value) -> bool {
        let mut is_changed = false;
        each_text(value, &mut |text| {
            if let Some(hidden) = self.hidden_text(text, Within::Request, true) {
                *text = hidden;
                is_changed = true;
            }
        });
        is_changed
    }

    /// Puts secrets back in the values of a request. Returns false if one is not known to this run.
    pub fn restore(&self, value: &mut Value) -> bool {
        let mut is_whole = true;
        each_text(value, &mut |text| {
            if !text.contains(HIDDEN) {
                return;
            }
            let mut parts = text.split(HIDDEN);
            let mut restored = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let labelled = part.strip_prefix('(').and_then(|part| part.split_once(')'));
                match labelled.and_then(|(label, rest)| Some((self.finder().labelled(label)?, rest))) {
                    Some((secret, rest)) => restored.extend([&secret.text, rest]),
                    None => is_whole = false,
                }
            }
            *text = restored;
        });
        is_whole
    }
}

fn each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(members) => members.values_mut().for_each(|member| each_text(member, visit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::json;

    use super::*;

    fn secrets(texts: &[&str]) -> Secrets {
        Secrets::new(texts.iter().map(|text| ("KEY".into(), (*text).into())).collect(), |text| text == "admin")
    }

    #[test]
    fn a_secret_is_hidden_whatever_the_escaping() {
        let secrets = secrets(&["k+/é=\"9 %41"]);
        let table = [
            "k+/é=\"9 %41",
            r#"k\u002B\/\u00e9=\"9 %41"#,
            r#"k\\u002b/\\u00E9=\\\"9 %41"#,
            "k&#43;&#x2F;&#233;&equals;&quot;9 %41",
            "k%2B%2f%C3%A9%3D%229+%2541",
            "k%252B%252F%25C3%25A9%253D%25229%2520%252541",
            r"k+/\xc3\xa9=\x229 %41",
            r"k+/\u{e9}=\u0026quot;9 %41",
            "aysvw6k9IjkgJTQx",
            "6b2b2fc3a93d223920253431",
        ];
        for echo in table {
            assert_eq!(secrets.hide(&format!("a <{echo}> b")), "a <[hidden]> b", "{echo}");
        }
        assert_eq!(secrets.hide("k+/e=\"9 %41 \\u12 &#x; %4"), "k+/e=\"9 %41 \\u12 &#x; %4");
    }

    #[test]
    fn a_plain_word_is_hidden_only_whole_and_never_in_a_request() {
        let secrets = secrets(&["test", "admin"]);
        assert_eq!(secrets.hide("/latest test%20admin"), "/latest [hidden]%20[hidden]");
        assert_eq!(secrets.hide_in_input("/test?role=admin"), "/test?role=admin");
    }

    #[test]
    fn what_is_hidden_in_a_request_can_be_put_back_by_a_run_that_has_the_secret() {
        let sent = json!({"a": ["x s3cret-key y"]});
        let mut value = sent.clone();
        assert!(secrets(&["s3cret-key"]).hide_in(&mut value));
        assert_eq!(value, json!({"a": ["x [hidden](KEY) y"]}));
        assert!(!Secrets::default().restore(&mut value.clone()));
        assert!(secrets(&["s3cret-key"]).restore(&mut value));
        assert_eq!(value, sent);
    }
}
