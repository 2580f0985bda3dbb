use std::error::Error;
use std::time::Duration;

use reqwest::ClientBuilder;
use url::Url;

use crate::connection::Connection;

/// hyper's own limit is 100, and a reply with more would be taken for no reply.
const MOST_HEADERS: usize = 1000;
/// A firewall forgets a quiet connection without a word, and the next request on it would seem to hang.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// How connections are made and how much is read.
#[derive(Clone)]
pub struct Transport {
    pub connect_timeout: Duration,
    /// For the whole reply.
    pub read_timeout: Duration,
    pub most_body_bytes: usize,
    pub user_agent: String,
    pub connection: Connection,
}

impl Transport {
    pub(crate) fn client(
        &self,
        url: &Url,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<reqwest::Client, String> {
        let builder = reqwest::Client::builder()
            .user_agent(&self.user_agent)
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(LONGEST_IDLE)
            // RFC 9112, 5.2: a client must unfold a header that runs over several lines.
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_max_headers(MOST_HEADERS)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        adjust(self.connection.apply(builder, url)?)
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
