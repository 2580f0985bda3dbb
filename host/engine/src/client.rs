use std::error::Error;
use std::time::Duration;

use reqwest::ClientBuilder;
use url::{Host, Url};

use crate::direct::Direct;

/// hyper's own limit is 100, and a reply with more would be taken for no reply.
pub(crate) const MOST_HEADERS: usize = 1000;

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

/// What carries requests to one origin.
pub(crate) enum Client {
    Direct(Box<Direct>),
    General(reqwest::Client),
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
    /// `reuses` says whether a connection may carry more than one request.
    pub(crate) fn client(&self, origin: &Url, reuses: bool) -> Result<Client, String> {
        if let Some(direct) = Direct::to(origin, self, reuses) {
            return Ok(Client::Direct(direct.into()));
        }
        let most_idle = if reuses { usize::MAX } else { 0 };
        self.general_client(origin, |builder| builder.pool_max_idle_per_host(most_idle)).map(Client::General)
    }

    pub(crate) fn general_client(
        &self,
        url: &Url,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<reqwest::Client, String> {
        let builder = reqwest::Client::builder()
            .user_agent(&self.user_agent)
            .connect_timeout(self.connect_timeout)
            // RFC 9112, 5.2: a client must unfold a header that runs over several lines.
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_max_headers(MOST_HEADERS)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        adjust(self.connection.apply(builder, url))
            .build()
            .map_err(|error| format!("the HTTP client can't be set up: {}", root_cause(&error)))
    }
}

/// The innermost error says what happened; the outer ones repeat the URL, which may hold a secret.
pub(crate) fn root_cause(error: &dyn Error) -> String {
    let mut cause = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
