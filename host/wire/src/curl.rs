//! A request as a command for a POSIX shell that sends the same bytes.

use std::fmt::Write as _;

use restest_plugin_api::{CredentialUse, Location, Request};

use crate::style::Escape;

/// Linux refuses a single argument of 128 KiB; `printf` is built into the shell and has no such limit.
const MOST_ARGUMENT_BYTES: usize = 100_000;

/// `options` are more words for curl, already quoted.
pub fn curl(request: &Request, options: &[String]) -> String {
    let mut words = vec!["curl".to_owned(), "-sS".into(), "-i".into(), "-g".into()];
    words.extend_from_slice(options);
    // restest goes straight to loopback, whatever the proxy variables say.
    let is_local = url::Url::parse(&request.url).is_ok_and(|url| crate::request::is_loopback(&url));
    if is_local && !options.iter().any(|option| option.starts_with("--proxy")) {
        words.push("--noproxy '*'".into());
    }
    match request.method.as_str() {
        "GET" if request.body.is_none() => {}
        "HEAD" => words.push("--head".into()),
        method => words.extend(["-X".into(), quoted(method)]),
    }
    words.push(quoted(&request.url));
    let secrets = |location| request.credentials.iter().filter(move |used| used.location == location);
    for used in secrets(Location::Query) {
        let name = format!("{}=", Escape::Url.apply(&used.name));
        words.extend(["--url-query".into(), with_secret(&name, used)]);
    }
    let mut cookies: Vec<String> = vec![];
    for (name, value) in &request.headers {
        match (name.as_str(), value.as_str()) {
            ("cookie", _) => cookies.push(quoted(value)),
            // curl's way to send a header with no value.
            (_, "") => words.extend(["-H".into(), quoted(&format!("{name};"))]),
            _ => words.extend(["-H".into(), quoted(&format!("{name}: {value}"))]),
        }
    }
    cookies.extend(secrets(Location::Cookie).map(|used| with_secret(&format!("{}=", used.name), used)));
    for used in secrets(Location::Header) {
        match used.name.as_str() {
            _ if used.basic => words.extend(["-u".into(), format!("\"${}\"", used.variable)]),
            "cookie" => cookies.push(with_secret("", used)),
            name => words.extend(["-H".into(), with_secret(&format!("{name}: "), used)]),
        }
    }
    if !cookies.is_empty() {
        words.extend(["-H".into(), format!("'cookie: '{}", cookies.join("'; '")).replace("''", "")]);
    }
    if request.body.is_none() && matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        words.push("-H 'content-length: 0'".into());
    }
    let Some(body) = &request.body else { return words.join(" ") };
    match body.text.as_deref().filter(|text| text.len() < MOST_ARGUMENT_BYTES && !text.contains(is_unprintable)) {
        Some(text) => format!("{} --data-raw {}", words.join(" "), quoted(text)),
        None => format!("printf '{}' | {} --data-binary @-", printf_format(&body.bytes()), words.join(" ")),
    }
}

/// Control characters, and those that reorder or break a line on a terminal.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// One word for a POSIX shell.
pub fn quoted(text: &str) -> String {
    match !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_uppercase()) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r#"'"'"'"#)),
    }
}

fn with_secret(before: &str, used: &CredentialUse) -> String {
    format!("{}\"${}\"", quoted(&format!("{before}{}", used.prefix)), used.variable)
}

fn printf_format(bytes: &[u8]) -> String {
    let mut format = String::new();
    for (position, &byte) in bytes.iter().enumerate() {
        match byte {
            b'%' => format.push_str("%%"),
            // A leading hyphen would be read as an option.
            b' '..=b'~' if !b"'\\".contains(&byte) && (position, byte) != (0, b'-') => format.push(byte.into()),
            _ => _ = write!(format, "\\{byte:03o}"),
        }
    }
    format
}
