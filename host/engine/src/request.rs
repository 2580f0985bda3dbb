//! A request and its credentials, as the HTTP client takes them.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, COOKIE, HeaderMap, HeaderName, HeaderValue};
use restest_plugin_api::{Location, Request};
use url::Url;

use crate::credential::Credential;

pub(crate) fn remove_carrier(request: &mut Request, credential: &Credential) {
    let name = credential.used.name.as_str();
    let without = |list: &str, separator: &str| {
        list.split(separator).filter(|pair| pair.split('=').next() != Some(name)).collect::<Vec<_>>().join(separator)
    };
    match (credential.used.location, request.url.split_once('?')) {
        (Location::Header, _) if name != "cookie" => request.headers.retain(|(header, _)| header != name),
        (Location::Query, Some((address, query))) => {
            request.url = format!("{address}?{}", without(query, "&")).trim_end_matches('?').into()
        }
        (Location::Cookie, _) => request.headers.retain_mut(|(header, value)| {
            if header == "cookie" {
                *value = without(value, "; ");
            }
            header != "cookie" || !value.is_empty()
        }),
        _ => {}
    }
}

/// A wrong credential is no secret, so it is written into the request like any other value.
pub(crate) fn add_in_the_open(request: &mut Request, credential: &Credential) {
    let (name, value) = (&credential.used.name, credential.value(true));
    match credential.used.location {
        Location::Query => {
            request.url = format!("{}{}{name}={value}", request.url, if request.url.contains('?') { '&' } else { '?' })
        }
        Location::Cookie => request.headers.push(("cookie".into(), format!("{name}={value}"))),
        _ => request.headers.push((name.clone(), value)),
    }
}

/// `url` is the request's, parsed.
pub(crate) fn build(request: &Request, mut url: Url, credentials: &[Credential]) -> Option<reqwest::Request> {
    let mut headers = HeaderMap::with_capacity(request.headers.len() + 4);
    let mut cookies = vec![];
    let mut add = |name: &str, value: &str| {
        match name {
            "cookie" => cookies.push(value.to_owned()),
            _ => {
                _ = headers.append(
                    HeaderName::from_bytes(name.as_bytes()).ok()?,
                    HeaderValue::from_bytes(value.as_bytes()).ok()?,
                )
            }
        }
        Some(())
    };
    request.headers.iter().try_for_each(|(name, value)| add(name, value))?;
    for credential in credentials {
        let (name, value) = (&credential.used.name, credential.value(false));
        match credential.used.location {
            Location::Query => _ = url.query_pairs_mut().append_pair(name, &value),
            Location::Cookie => add("cookie", &format!("{name}={value}"))?,
            _ => add(name, &value)?,
        }
    }
    if let Some(password) = url.password().filter(|_| !headers.contains_key(AUTHORIZATION)) {
        let login: Vec<u8> = percent_decode_str(&format!("{}:{password}", url.username())).collect();
        headers.insert(AUTHORIZATION, format!("Basic {}", STANDARD.encode(login)).try_into().ok()?);
    }
    if !cookies.is_empty() {
        headers.insert(COOKIE, HeaderValue::from_bytes(cookies.join("; ").as_bytes()).ok()?);
    }
    let mut prepared = reqwest::Request::new(Method::from_bytes(request.method.as_bytes()).ok()?, url);
    match request.body.as_ref().filter(|body| !body.is_empty()) {
        Some(body) => *prepared.body_mut() = Some(body.bytes().into_owned().into()),
        // Without it, some servers answer 411.
        None if request.body.is_some() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") => {
            _ = headers.insert(CONTENT_LENGTH, 0.into())
        }
        None => {}
    }
    *prepared.headers_mut() = headers;
    Some(prepared)
}
