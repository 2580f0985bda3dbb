use restest_document::{Api, Layout, Operation, Style};
use restest_plugin_api::{Case, Content, Location, Request, Value};
use url::Url;

use crate::path::Unsendable;
use crate::path::{path_of, stays_in_place};
use crate::style::{Escape, carried, join_pairs, pairs, single, text_of};

const MOST_URL_BYTES: usize = 32_000;

/// Where the API is. The default has no origin, and gives URLs that start at the path.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Base {
    pub origin: String,
    /// Empty, or starting with a slash and not ending in one.
    pub path: String,
    /// The user typed the path, so it replaces the document's for every operation.
    pub replaces_paths: bool,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Base {
    pub fn new(url: &Url, replaces_paths: bool) -> Self {
        Self {
            origin: url.origin().ascii_serialization(),
            path: url.path().trim_end_matches('/').into(),
            replaces_paths,
        }
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.origin, self.path)
    }

    fn path_for<'a>(&'a self, operation: &'a Operation) -> &'a str {
        operation.base_path.as_deref().filter(|_| !self.replaces_paths).unwrap_or(&self.path)
    }
}

/// Whether a scalar, or each scalar inside a value, can be sent at a location.
pub fn sendable(location: Location, value: &Value) -> bool {
    match (location, value) {
        (Location::Body | Location::Query, _) => true,
        (Location::Path, Value::Array(items)) if items.is_empty() => false,
        (Location::Path, Value::Object(members)) if members.is_empty() => false,
        (_, Value::Array(items)) => items.iter().all(|item| sendable(location, item)),
        (_, Value::Object(members)) => members.values().all(|member| sendable(location, member)),
        (Location::Path, scalar) => stays_in_place(&text_of(scalar)),
        (Location::Header | Location::Cookie, scalar) => is_header_text(&text_of(scalar)),
    }
}

/// Space at either end would be trimmed on the way, and the server would see another value.
fn is_header_text(text: &str) -> bool {
    text.trim() == text && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

pub fn encode(api: &Api, base: &Base, case: &Case) -> Result<Request, Unsendable> {
    let operation = api.operation(&case.operation).ok_or(Unsendable("the document has no such operation"))?;
    let mut request = Request::default();
    request.method.clone_from(&operation.method);
    request.headers.push(("accept".into(), operation.accept.as_deref().unwrap_or("*/*").into()));

    let (mut query, mut cookies) = (vec![], vec![]);
    let mut fixed_query = operation.template.query.as_deref().map(|fixed| Escape::Fixed.apply(fixed).into_owned());
    for parameter in &case.parameters {
        let declared = operation.parameter(parameter.location, &parameter.name);
        let (name, value) = (parameter.name.as_str(), carried(declared, &parameter.value));
        let layout = |usual| declared.map_or(usual, |declared| declared.layout);
        match parameter.location {
            Location::Query if layout(Layout::FORM).style == Style::WholeQuery && !value.is_object() => {
                fixed_query = Some(Escape::Url.apply(&text_of(&value)).into());
            }
            Location::Query
                if let (Some(declared), Value::Object(members)) = (declared, &*value)
                    && !declared.encodings.is_empty() =>
            {
                query.extend(crate::body::form_fields(&declared.encodings, members));
            }
            Location::Query => pairs(name, &value, layout(Layout::FORM), Escape::Url, &mut query),
            Location::Cookie => pairs(name, &value, layout(Layout::FORM), Escape::Cookie, &mut cookies),
            Location::Header => {
                let text = single(name, &value, layout(Layout::SIMPLE), Escape::Nothing);
                let is_tabbed = layout(Layout::SIMPLE).style == Style::Delimited('\t');
                let is_token =
                    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte));
                if !text.split(|c| is_tabbed && c == '\t').all(is_header_text) || !is_token {
                    return Err(Unsendable("a header holds a character that HTTP doesn't allow"));
                }
                request.headers.push((name.to_ascii_lowercase(), text));
            }
            Location::Path | Location::Body => {}
        }
    }
    if !cookies.is_empty() {
        let mut header = String::new();
        join_pairs(&cookies, "; ", &mut header);
        request.headers.push(("cookie".into(), header));
    }

    request.url = match &case.address {
        Some(address) if address.starts_with('/') => [&base.origin, address.as_str()].concat(),
        Some(_) => return Err(Unsendable("an address must start at its path")),
        None => [&base.origin, base.path_for(operation), &path_of(api, operation, case)?].concat(),
    };
    if case.address.is_none() {
        add_query(&mut request.url, fixed_query.as_deref(), &query);
    }
    if request.url.len() > MOST_URL_BYTES {
        return Err(Unsendable("the URL is too long"));
    }
    if let Some(body) = &case.body {
        let (content_type, bytes) = crate::body::encode(api, operation.media(&body.media_type), body);
        request.headers.push(("content-type".into(), body.labelled.clone().unwrap_or(content_type)));
        request.body = Some(Content::new(bytes));
    }
    Ok(request)
}

fn add_query(url: &mut String, fixed: Option<&str>, query: &[(String, String)]) {
    let is_replaced = |pair: &str| query.iter().any(|(name, _)| Some(name.as_str()) == pair.split('=').next());
    let mut separator = '?';
    for pair in fixed.into_iter().flat_map(|fixed| fixed.split('&')).filter(|pair| !is_replaced(pair)) {
        url.push(std::mem::replace(&mut separator, '&'));
        url.push_str(pair);
    }
    if !query.is_empty() {
        url.push(separator);
        join_pairs(query, "&", url);
    }
}
