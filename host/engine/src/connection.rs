//! The TLS and proxy options, which mean what they do in curl.

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, ClientBuilder, Identity, Proxy};

pub fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[derive(Clone, Default)]
pub struct Connection {
    /// When given, they take the place of the system's.
    roots: Option<Vec<Certificate>>,
    identity: Option<Identity>,
    pub insecure: bool,
    proxy: Option<Proxy>,
}

impl Connection {
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), &'static str> {
        let roots = Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty());
        self.roots = Some(roots.ok_or("it holds no certificate; give a PEM file, with `BEGIN CERTIFICATE`")?);
        Ok(())
    }

    /// `pem` holds a certificate and its key.
    pub fn present(&mut self, pem: &[u8]) -> Result<(), &'static str> {
        let advice = "a PEM certificate and its unencrypted PEM key are needed; if they are two files, add --key";
        self.identity = Some(Identity::from_pem(pem).map_err(|_| advice)?);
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
        self.proxy.is_some() || (!is_loopback(url) && url.as_str().parse().is_ok_and(is_intercepted))
    }

    pub(crate) fn apply(&self, mut builder: ClientBuilder, url: &url::Url) -> ClientBuilder {
        builder = match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            // Proxy variables would otherwise catch loopback too.
            None if is_loopback(url) => builder.no_proxy(),
            None => builder,
        };
        builder = match &self.roots {
            Some(roots) => builder.tls_certs_only(roots.clone()),
            // Reading the system's certificates takes time, and fails in a container that has none.
            None if url.scheme() == "http" && !self.has_proxy_for(url) => builder.tls_certs_only([]),
            None => builder,
        };
        self.identity
            .iter()
            .cloned()
            .fold(builder, ClientBuilder::identity)
            .tls_danger_accept_invalid_certs(self.insecure)
    }
}
