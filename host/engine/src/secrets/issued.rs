//! Recognises the secrets that an API gives out: cookies, and tokens by their names and shapes.

use std::sync::LazyLock;

use regex::Regex;
use restest_plugin_api::{HIDDEN, Interaction, Response};

use super::stored::{is_a_start, secret_parts};

const SHORTEST: usize = 8;
const LONGEST: usize = 8 << 10;
const MOST_IN_A_REPLY: usize = 200;

/// How the name of a secret ends.
const NAMES: &str = "token|secret|secret[_-]?id|password|passwd|passphrase|jwt|credential|authorization|\
                     (?:api|access|private|secret|signing|auth)[_-]?key";
/// More names, in the reply of an operation that is about logins or keys.
const PLAIN_NAMES: &str =
    r"session|session[_-]?(?:id|key)|\bsid|\bkey|\bvalue|\bsha1|\braw|\bplaintext|\baccess|\brefresh|\bauth";

/// A value after such a name, in JSON, XML, a form or a query.
fn after_a_name(names: &str) -> Regex {
    Regex::new(&format!(
        r#"(?i-u)(?:{names})s?(?:\\?"\s*:\s*\[?\s*\\?"(?:bearer |token )?|=|>)((?:[!#-%'-;=?-\[\]-~]|\\[/u])+)"#
    ))
    .expect("a fixed pattern")
}

static NAMED: LazyLock<Regex> = LazyLock::new(|| after_a_name(NAMES));
static PLAINLY_NAMED: LazyLock<Regex> = LazyLock::new(|| after_a_name(PLAIN_NAMES));
static SECRET_HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?:{NAMES}|session|session-id)$")).expect("a fixed pattern"));
static ABOUT_ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)token|login|log-in|sign[_-]?(?:in|up)|auth\b|authenticate|credential|api[_-]?keys?|/keys\b|/session/?$|POST \S*/sessions/?$")
        .expect("a fixed pattern")
});
static WEB_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*").expect("a fixed pattern"));

/// A name or a setting is a word or two. A token has digits or capitals all through it, or is long.
fn looks_like_a_token(text: &str) -> bool {
    let is_mixed = text.contains(|c: char| c.is_ascii_digit()) || text.chars().skip(1).any(char::is_uppercase);
    let is_something_else = text.contains("://") || text.starts_with('/') && text.len() < 20 || text.contains(HIDDEN);
    (SHORTEST..=LONGEST).contains(&text.len()) && (is_mixed || text.len() >= 20) && !is_something_else
}

pub fn cookie_value(header: &str) -> Option<&str> {
    Some(header.split(';').next()?.split_once('=')?.1.trim().trim_matches('"'))
}

pub fn issued_in<'a>(interaction: &Interaction, response: &'a Response) -> Vec<&'a str> {
    let mut found: Vec<&str> = vec![];
    let named = |pattern: &'static Regex, text: &'a str| {
        // A place in a list is no secret, though it is often called a token.
        let is_for_paging = move |at: usize| {
            let before = text[text.floor_char_boundary(at.saturating_sub(14))..at].to_lowercase();
            ["page", "next", "cursor", "continuation"]
                .iter()
                .any(|word| before.trim_end_matches(['_', '-']).ends_with(word))
        };
        let hits = pattern.captures_iter(text).filter(move |hit| !is_for_paging(hit.get_match().start()));
        hits.filter_map(|hit| Some(hit.get(1)?.as_str())).take(MOST_IN_A_REPLY)
    };
    for (name, value) in &response.headers {
        match name.as_str() {
            "content-length" | "content-type" | "date" | "server" | "connection" => {}
            "set-cookie" => found.extend(cookie_value(value)),
            "location" => found.extend(named(&NAMED, value)),
            _ if SECRET_HEADER.is_match(name) && !name.contains("page") => found.extend(value.rsplit(' ').next()),
            _ => {}
        }
    }
    if let Some(text) = response.body.text.as_deref().filter(|text| text.len() >= SHORTEST) {
        found.extend(named(&NAMED, text).filter(|secret| !is_a_start(secret)));
        found.extend(secret_parts(text));
        found.extend(WEB_TOKEN.find_iter(text).map(|hit| hit.as_str()).take(MOST_IN_A_REPLY));
        if interaction.case.method() != "GET"
            && response.status < 300
            && ABOUT_ACCESS.is_match(&interaction.case.operation)
        {
            found.extend(named(&PLAINLY_NAMED, text));
            let bare = text.trim().trim_matches('"');
            found.extend((!bare.contains([' ', '"', '<', '{', '['])).then_some(bare));
        }
    }
    // What the run sent itself is no secret of the API's.
    let request = &interaction.request;
    let sent = request.body.as_ref().and_then(|body| body.text.as_deref()).unwrap_or_default();
    found.retain(|text| looks_like_a_token(text) && !sent.contains(text) && !request.url.contains(text));
    found
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::Content;

    use super::*;

    #[test]
    fn tokens_are_known_by_their_names_and_shapes() {
        let table: [(&str, &str, &[&str]); 9] = [
            ("GET /x", r#"{"access_token": "abc123def456", "token_type": "Bearer12"}"#, &["abc123def456"]),
            ("GET /x", r#"{"apiKey":"k\/9+aaaa==","next_page_token":"abc123def456"}"#, &[r"k\/9+aaaa=="]),
            ("GET /x", r#"{"url": "https://x.test/?a=1&token=abc123def456&b=2"}"#, &["abc123def456"]),
            ("GET /x", "<clientSecret>abc123def456</clientSecret>", &["abc123def456"]),
            ("GET /x", r#"{"a": "eyJhbGciOiJub25l.eyJzdWIiOiIxIn0.sig"}"#, &["eyJhbGciOiJub25l.eyJzdWIiOiIxIn0.sig"]),
            ("GET /x", r#"{"key": "abc123def456", "token": "required"}"#, &[]),
            ("POST /api-keys", r#"{"key": "abc123def456"}"#, &["abc123def456"]),
            ("POST /login", "abc123def456\n", &["abc123def456"]),
            ("POST /users", r#"{"password": "we-sent-this-1"}"#, &[]),
        ];
        for (operation, reply, expected) in table {
            let mut interaction = Interaction::default();
            interaction.case.operation = operation.into();
            interaction.request.body = Some(Content::new("we-sent-this-1"));
            assert_eq!(issued_in(&interaction, &Response::new(200, vec![], Content::new(reply))), expected, "{reply}");
        }
    }
}
