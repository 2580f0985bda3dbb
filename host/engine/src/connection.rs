//! The TLS and proxy options, which mean what they do in curl.

use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{ClientBuilder, Proxy};
use rustls::pki_types::CertificateDer;
use rustls::sign::CertifiedKey;

use crate::tls;

/// Proxy variables would otherwise catch loopback too, and the client's own `NO_PROXY=*` misses IP addresses.
fn is_direct(url: &url::Url) -> bool {
    let exempt = ["no_proxy", "NO_PROXY"].into_iter().find_map(|name| std::env::var(name).ok());
    restest_wire::is_loopback(url) || exempt.is_some_and(|hosts| hosts.split(',').any(|host| host.trim() == "*"))
}

#[derive(Clone, Default)]
pub struct Connection {
    /// When given, they take the place of the system's.
    roots: Vec<CertificateDer<'static>>,
    identity: Option<Arc<CertifiedKey>>,
    pub insecure: bool,
    proxy: Option<Proxy>,
}

impl Connection {
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), &'static str> {
        self.roots = tls::certificates(pem);
        self.roots.first().map(drop).ok_or("it holds no certificate; give a PEM file, with `BEGIN CERTIFICATE`")
    }

    /// `pem` holds a certificate and its key.
    pub fn present(&mut self, pem: &[u8]) -> Result<(), &'static str> {
        self.identity = Some(tls::identity(pem)?.into());
        Ok(())
    }

    pub fn go_through(&mut self, proxy: &str) -> Result<(), &'static str> {
        let is_http = proxy.split_once("://").is_none_or(|(scheme, _)| ["http", "https"].contains(&scheme));
        let proxy = Proxy::all(proxy).ok().filter(|_| is_http);
        self.proxy = Some(proxy.ok_or("write an HTTP proxy's address, such as http://localhost:3128")?);
        Ok(())
    }

    fn has_proxy_for(&self, url: &url::Url) -> bool {
        let is_intercepted = |uri| Matcher::from_system().intercept(&uri).is_some();
        self.proxy.is_some() || (!is_direct(url) && url.as_str().parse().is_ok_and(is_intercepted))
    }

    pub(crate) fn apply(&self, mut builder: ClientBuilder, url: &url::Url) -> Result<ClientBuilder, String> {
        builder = match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            None if is_direct(url) => builder.no_proxy(),
            None => builder,
        };
        // Reading the system's certificates takes time, and fails in a container that has none.
        if url.scheme() == "http" && !self.has_proxy_for(url) {
            return Ok(builder.tls_certs_only([]));
        }
        let config = tls::config(&self.roots, self.identity.as_ref(), self.insecure);
        Ok(builder.tls_backend_preconfigured(config.map_err(|error| format!("TLS can't be set up: {error}"))?))
    }
}
