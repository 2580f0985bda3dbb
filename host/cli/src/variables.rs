//! `${VAR}` and `${VAR:-default}` in a user's file.

/// The text with each variable filled in from the environment. `spell` is given the text so far and a value, and
/// returns the value as it must be written there.
pub fn expanded(written: &str, spell: impl Fn(&str, String) -> String) -> Result<String, String> {
    let (mut text, mut rest) = (String::new(), written);
    while let Some((before, (inside, after))) = rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?))) {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let value = match (std::env::var(name), default) {
            _ if !is_name => format!("${{{inside}}}"),
            (Ok(value), default) if !value.is_empty() || default.is_none() => value,
            (_, Some(default)) => default.into(),
            (_, None) => return Err(unset(name)),
        };
        text += before;
        text += &spell(&text, value);
        rest = after;
    }
    Ok(text + rest)
}

fn unset(name: &str) -> String {
    let names: Vec<String> = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
    let near = restest_text::close_to(name, names.iter().map(String::as_str));
    let hint = near.map(|near| format!(" (did you mean {near}?)")).unwrap_or_default();
    format!("the variable {name} is not set{hint}; set it, or give a default: ${{{name}:-VALUE}}")
}
