use std::error::Error;
use std::time::Duration;

use reqwest::{Client, ClientBuilder};
use url::{Host, Url};

/// How connections are made and how much is read.
#[derive(Clone)]
pub struct Transport {
    pub connect_timeout: Duration,
    /// For the whole reply.
    pub read_timeout: Duration,
    pub most_body_bytes: usize,
    pub user_agent: String,
    pub connection: crate::Connection,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Transport {
    pub(crate) fn client(
        &self,
        url: &Url,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, String> {
        let builder = Client::builder()
            .user_agent(&self.user_agent)
            .connect_timeout(self.connect_timeout)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        adjust(self.connection.apply(builder, url))
            .build()
            .map_err(|error| format!("the HTTP client can't be set up: {}", root_cause(&error)))
    }
}

/// The innermost error says what happened; the outer ones repeat the URL, which may hold a secret.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let mut cause: &dyn Error = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
