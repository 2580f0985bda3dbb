//! The project file that `restest init` writes.

use restest_document::{Api, SchemeKind, SecurityScheme};
use restest_report::{plain, quoted};

/// Text as YAML reads it back, without quotes where it needs none.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "$./".contains(c))
        && text.contains(['.', '/', '$'])
        && !text.ends_with(':')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "$./:_-={}".contains(c));
    if is_plain { text.into() } else { quoted(text) }
}

/// The variable that is to hold a scheme's secret, and what the secret is.
fn secret_for(scheme: &SecurityScheme) -> Option<(&'static str, String)> {
    Some(match &scheme.kind {
        SchemeKind::Key { location, name } => ("API_KEY", format!("the key for the {} `{name}`", location.as_str())),
        SchemeKind::Basic => ("API_LOGIN", "USER:PASSWORD, for basic authentication".into()),
        SchemeKind::Http(word) => ("API_TOKEN", format!("the token, without the word {word}")),
        SchemeKind::OAuth => ("API_TOKEN", "an OAuth 2 access token".into()),
        SchemeKind::Other => return None,
    })
}

fn credentials(api: &Api) -> Vec<String> {
    // A name with other characters could be read as a variable, or as a part of the secret.
    let is_simple = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || " ._-".contains(c));
    let ways = api.operations.iter().filter_map(|operation| operation.security.first()).filter(|way| !way.is_empty());
    let ways: Vec<&Vec<String>> = ways.collect();
    let usual = ways.iter().rev().max_by_key(|way| ways.iter().filter(|other| other == way).count());
    let mut entries: Vec<(bool, String)> = vec![];
    let mut variables: Vec<String> = vec![];
    for scheme in api.security_schemes.iter().filter(|scheme| is_simple(&scheme.name)) {
        let Some((stem, what)) = secret_for(scheme) else { continue };
        let taken = variables.iter().filter(|known| known.starts_with(stem)).count();
        let variable = if taken == 0 { stem.into() } else { format!("{stem}_{}", taken + 1) };
        let entry = format!("- {}  # {}", scalar(&format!("{}=${{{variable}}}", scheme.name)), plain(&what));
        entries.push((usual.is_some_and(|way| way.contains(&scheme.name)), entry));
        variables.push(variable);
    }
    let has = |kind: SchemeKind| api.security_schemes.iter().any(|scheme| scheme.kind == kind);
    let mut lines = vec![];
    if entries.is_empty() {
        lines.push("# The document names no credentials. If the API wants some:".into());
        lines.push("# header: \"Authorization: Bearer ${API_TOKEN}\"".into());
    } else {
        lines.extend(["# Secrets come from the environment.", "auth:"].map(String::from));
        entries.sort_by_key(|(is_usual, _)| !is_usual);
        lines.extend(entries.iter().map(|(is_usual, entry)| format!("  {}{entry}", if *is_usual { "" } else { "# " })));
    }
    if has(SchemeKind::OAuth) {
        lines.push(
            "# tokenUrl: ${TOKEN_URL}  # gets the token itself; then the secret above is CLIENT_ID:CLIENT_SECRET"
                .into(),
        );
    }
    if has(SchemeKind::Other) {
        lines.push("# cert: client.pem  # a client certificate, for mutual TLS".into());
    }
    lines.push(
        "# authFile: users.yaml  # users who log in; with two, it checks that one can't reach the other's data".into(),
    );
    lines
}

/// `url` is `None` if the API's address isn't known.
pub fn template(document: &str, url: Option<&str>, api: &Api) -> String {
    let address = scalar(&format!("${{API_URL:-{}}}", url.unwrap_or("http://localhost:8080")));
    let note = if url.is_some() { "" } else { "  # change this to where a test copy of the API runs" };
    let mut lines = vec![
        "# `restest run` reads this file. Each of its options can be a member, in camel case.".to_owned(),
        format!("version: {}", super::VERSION),
        format!("document: {}", scalar(document)),
        format!("url: {address}{note}"),
        "budget: 30s  # or `auto`, for until little is left to find".into(),
        String::new(),
    ];
    lines.extend(credentials(api));
    lines.extend(
        [
            "",
            "# disposable: true  # anything on this API may be changed or deleted, so more can be tested",
            "# exclude: [POST /admin/reset]",
            "",
            "# Findings that don't fail the run. `restest accept ID --reason TEXT` adds one.",
            "accept:",
        ]
        .map(String::from),
    );
    lines.join("\n") + "\n"
}
