//! Where the API is. A run writes and deletes, and a document's first server is often production.

use restest_document::Api;
use restest_wire::{Base, is_loopback};
use url::Url;

use crate::exit::Refusal;

/// What `--url` or `--against` gave.
pub struct Address {
    pub url: Url,
    /// A path, even `/`, replaces the document's base path.
    has_path: bool,
}

impl Address {
    /// `flag` is the option that gave it.
    pub fn parse(flag: &str, typed: &str) -> Result<Self, Refusal> {
        let has_path = typed.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        Ok(Self { url: parse(flag, typed)?, has_path })
    }

    /// Without a path of its own, it keeps that of `usual`.
    pub fn over(&self, usual: Base) -> Base {
        let base = Base::new(&self.url, true);
        if self.has_path { base } else { Base { origin: base.origin, ..usual } }
    }
}

fn parse(flag: &str, typed: &str) -> Result<Url, Refusal> {
    let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    match url {
        _ if typed.contains('@')
            && url.as_ref().is_none_or(|url| !url.username().is_empty() || url.password().is_some()) =>
        {
            Err(format!("{flag} can't hold credentials; give them with --auth").into())
        }
        Some(url) if url.query().is_some() || url.fragment().is_some() => {
            Err(format!("{flag} can't have a query; for a key, use `--auth query:NAME=VALUE`").into())
        }
        Some(url) => Ok(url),
        None if !typed.contains("://") => {
            Err(format!("{flag} {typed} has no scheme; write {flag} http://{typed}").into())
        }
        None => {
            Err(format!("{flag} {typed} is not an http or https address; write one such as http://localhost:8080")
                .into())
        }
    }
}

/// The document's own server. A relative one is taken from where the document was fetched, or else from `fallback`.
fn server(api: &Api, fetched_from: Option<&Url>, fallback: &Url) -> Option<Url> {
    let written = api.server.as_deref().unwrap_or("/");
    let first = written.split('/').next().unwrap_or_default();
    // `api.example.com/v1` is a relative path by the letter, but never by intent.
    let lacks_scheme = !written.contains("://")
        && !first.starts_with('.')
        && (first.contains(':') || first.matches('.').count() > 1 || first == "localhost" || first.ends_with(".com"));
    if lacks_scheme {
        Url::parse(&format!("http://{written}")).ok()
    } else {
        fetched_from.unwrap_or(fallback).join(written).ok()
    }
}

fn base_path(api: &Api, fetched_from: Option<&Url>) -> Base {
    let anywhere = Url::parse("http://relative.invalid/").expect("a fixed address");
    // A host that is only a placeholder, such as `<your site>`, still has its path.
    let path_alone = || anywhere.join(api.server.as_deref()?.split_once("://")?.1.split_once('/')?.1).ok();
    let url = server(api, fetched_from, &anywhere).or_else(path_alone);
    Base { origin: String::new(), ..url.map(|url| Base::new(&url, false)).unwrap_or_default() }
}

pub fn resolve(given: Option<&Address>, api: &Api, fetched_from: Option<&Url>) -> Result<Base, Refusal> {
    if let Some(address) = given {
        return Ok(address.over(base_path(api, fetched_from)));
    }
    let nowhere = Url::parse("none:/").expect("a fixed address");
    match server(api, fetched_from, &nowhere).filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) if is_loopback(&url) || fetched_from.is_some_and(|from| from.origin() == url.origin()) => {
            Ok(Base::new(&url, false))
        }
        Some(url) => {
            let address = Base::new(&url, false).url();
            Err(format!("the document's server is {address}, which may be production, and a run creates and deletes data\nto test it all the same, add --url {address}\nto test a local copy, add --url http://localhost:PORT").into())
        }
        None => Err("the document doesn't say where the API is; add --url, as in --url http://localhost:8080".into()),
    }
}
