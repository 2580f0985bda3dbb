//! Where the usual frameworks hand out a CSRF token, and where they want it repeated.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use restest_plugin_api::Response;

use crate::credential::Credential;

pub(crate) const HEADERS: [&str; 4] = ["x-csrftoken", "x-csrf-token", "x-xsrf-token", "x-xsrftoken"];

/// Whether a cookie, header, member or form field of this name holds such a token.
pub(crate) fn is_token_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["csrf", "xsrf", "authenticity_token", "requestverificationtoken"].iter().any(|word| name.contains(word))
        || name == "_token"
}

fn headers_for(cookie: &str) -> &'static [&'static str] {
    match cookie.to_ascii_lowercase().as_str() {
        "csrftoken" => &["x-csrftoken"],
        "_xsrf" => &["x-xsrftoken"],
        name if name.contains("xsrf") => &["x-xsrf-token"],
        name if name.contains("csrf") && !name.contains("refresh") => &["x-csrftoken", "x-csrf-token"],
        _ => &[],
    }
}

/// The headers that repeat a `Cookie` header's token. One that was `issued` apart from the cookies comes first.
pub(crate) fn repeated(label: &str, cookies: &str, issued: Option<&str>) -> Vec<Credential> {
    let mut tokens: Vec<(&str, String)> =
        issued.iter().flat_map(|token| HEADERS[..2].iter().map(|name| (*name, (*token).into()))).collect();
    for (name, value) in cookies.split(';').filter_map(|pair| pair.trim().split_once('=')) {
        let value = percent_decode_str(value.trim_matches('"')).decode_utf8_lossy();
        for header in headers_for(name) {
            if tokens.iter().all(|(known, _)| known != header) {
                tokens.push((header, value.to_string()));
            }
        }
    }
    let credential =
        |(name, token): (&str, String)| Credential::header(name, &format!("{label}{name}"), &token).check().ok();
    tokens.into_iter().filter_map(credential).collect()
}

/// The name and value of each token in a page's `<input>` or `<meta>` elements.
pub(crate) fn in_page(reply: &Response, element: &str) -> Vec<(String, String)> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)<(input|meta)\s[^>]*>").expect("a fixed pattern"));
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)\s(name|value|content)\s*=\s*["']([^"']*)["']"#).expect("a fixed pattern"));
    let token = |tag: &str| {
        let attribute = |is_name: bool| {
            let found = ATTRIBUTE.captures_iter(tag).find(|found| found[1].eq_ignore_ascii_case("name") == is_name);
            found.map(|found| found[2].to_owned())
        };
        // Beside the token, Rails and Spring say what it is called.
        let is_token = |name: &String| is_token_name(name) && !name.ends_with("param") && !name.ends_with("header");
        Some((attribute(true).filter(is_token)?, attribute(false)?))
    };
    let tags = TAG.captures_iter(reply.body.text.as_deref().unwrap_or_default());
    tags.filter(|tag| tag[1].eq_ignore_ascii_case(element)).filter_map(|tag| token(&tag[0])).collect()
}

/// A token that a reply gives outside its cookies: in a header, a member or a page's `<meta>`.
pub(crate) fn issued_in(reply: &Response) -> Option<String> {
    let in_header =
        reply.headers.iter().find(|(name, _)| HEADERS.contains(&name.as_str())).map(|(_, token)| token.clone());
    let members =
        || reply.json()?.as_object()?.iter().find(|(name, _)| is_token_name(name))?.1.as_str().map(String::from);
    in_header.or_else(members).or_else(|| in_page(reply, "meta").pop().map(|(_, token)| token))
}
