//! OpenAPI's runtime expressions, which links and bindings use to name a value of an interaction.

use percent_encoding::percent_decode_str;
use restest_plugin_api::{Interaction, Value};

pub fn evaluate(expression: &str, interaction: &Interaction) -> Option<Value> {
    let case = &interaction.case;
    let (source, fragment) = expression.split_once('#').unwrap_or((expression, ""));
    match source.splitn(3, '.').collect::<Vec<_>>()[..] {
        ["$response", "body"] => interaction.json()?.pointer(fragment).cloned(),
        ["$request", "body"] => case.body.as_ref()?.value.pointer(fragment).cloned(),
        ["$response", "header", name] => {
            let text = interaction.response.as_ref()?.header(name)?;
            if fragment.is_empty() {
                return Some(text.into());
            } else if fragment == "next" {
                return next_link(text).map(Value::from);
            }
            let path = text.split(['?', '#']).next()?.trim_end_matches('/');
            let segment = path.rsplit('/').nth(fragment.parse().ok()?)?;
            Some(percent_decode_str(segment).decode_utf8_lossy().into())
        }
        ["$request", location, name] => {
            let parameter = case.parameters.iter().find(|p| p.location.as_str() == location && p.name == name)?;
            parameter.value.pointer(fragment).cloned()
        }
        _ => None,
    }
}

/// The target of the `next` relation in a `Link` header (RFC 8288).
fn next_link(header: &str) -> Option<&str> {
    let is_next = |parameter: &str| {
        let (name, value) = parameter.split_once('=').unwrap_or_default();
        let mut relations = value.split([' ', '"', ',']);
        name.trim().eq_ignore_ascii_case("rel") && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
    };
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target)
}

/// The path and query to send for an address that a reply gave. An API behind a proxy may not know its own origin, so
/// another will do if the path is the request's own.
pub fn address_from(url: &str, interaction: &Interaction) -> Option<String> {
    let own_path = interaction.request.path();
    if url.starts_with('?') {
        return Some(format!("{own_path}{url}"));
    }
    let elsewhere = || {
        let rest = &url[url.match_indices('/').nth(2)?.0..];
        (rest.split('?').next() == Some(own_path)).then_some(rest)
    };
    relative_path(url, interaction).or_else(|| same_origin_path(url, interaction).or_else(elsewhere).map(String::from))
}

/// The path and query of an address such as `7` or `../notes/7`, read from the request's own (RFC 3986, 5.2).
fn relative_path(url: &str, interaction: &Interaction) -> Option<String> {
    if url.is_empty() || url.starts_with('/') || url.split('/').next()?.contains(':') {
        return None;
    }
    let own = url::Url::parse(&interaction.request.url).ok()?;
    let joined = own.join(url).ok().filter(|joined| joined.origin() == own.origin())?;
    Some(joined[url::Position::BeforePath..url::Position::AfterQuery].into())
}

/// The path and query of an address in a reply, unless it is on another origin.
pub fn same_origin_path<'a>(url: &'a str, interaction: &Interaction) -> Option<&'a str> {
    if url.starts_with('/') && !url.starts_with("//") {
        return Some(url);
    }
    let sent = &interaction.request.url;
    let origin = &sent[..sent.match_indices('/').nth(2)?.0];
    url.strip_prefix(origin).filter(|path| path.starts_with('/'))
}

/// The path and query of a reply's `Location`, unless it is on another origin.
pub fn location_path(interaction: &Interaction) -> Option<String> {
    let response = interaction.response.as_ref()?;
    let url = response.header("location").or(response.header("operation-location"))?;
    relative_path(url, interaction).or_else(|| same_origin_path(url, interaction).map(String::from))
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::{Body, Content, Location, Parameter, Response, json};

    use super::*;

    #[test]
    fn an_expression_names_one_value() {
        let mut step = Interaction::default();
        step.case.parameters.push(Parameter::new(Location::Path, "pet.id", json!(7)));
        step.case.body = Some(Body::new("application/json", json!({"tags": ["a"]})));
        let headers = vec![("location".into(), "http://x.test/pets/7/toys/a%20b/?new".into())];
        step.response = Some(Response::new(201, headers, Content::new(r#"{"data": {"id": 9}}"#)));
        let table = [
            ("$response.body#/data/id", Some(json!(9))),
            ("$request.body#/tags/0", Some(json!("a"))),
            ("$request.path.pet.id", Some(json!(7))),
            ("$response.header.Location#0", Some(json!("a b"))),
            ("$response.header.location#2", Some(json!("7"))),
            ("$response.body#/id", None),
            ("$method", None),
        ];
        for (expression, value) in table {
            assert_eq!(evaluate(expression, &step), value, "{expression}");
        }
    }
}
