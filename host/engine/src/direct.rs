//! Plain HTTP with no proxy, straight on hyper's connections. reqwest's layers above them, for redirects, retries and
//! a pool of many hosts, cost more than the exchange itself.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hyper::Uri;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{HOST, HeaderValue, USER_AGENT};
use hyper_util::client::legacy::connect::HttpConnector;
use reqwest::Body;
use restest_plugin_api::FailureKind;
use tower::{ServiceExt, service_fn};
use tower_http::decompression::{Decompression, DecompressionBody};
use url::{Position, Url};

use crate::Transport;
use crate::client::{MOST_HEADERS, root_cause};
use crate::exchange::{Failure, lost, unwritable};

/// A firewall forgets a quiet connection without a word, and the next request on it would seem to hang.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// The latest used last, each with when. One isn't ready until its reply has been read to the end.
type Open = Vec<(SendRequest<Body>, Instant)>;

pub(crate) struct Direct {
    connector: HttpConnector,
    origin: Uri,
    host: HeaderValue,
    user_agent: HeaderValue,
    open: Option<Mutex<Open>>,
}

impl Direct {
    /// `None` if reaching `origin` takes TLS or a proxy.
    pub fn to(origin: &Url, transport: &Transport, reuses: bool) -> Option<Self> {
        let uri = origin.as_str().parse().ok().filter(|_| origin.scheme() == "http")?;
        if transport.connection.has_proxy_for(origin) {
            return None;
        }
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_keepalive(Some(LONGEST_IDLE / 2));
        connector.set_connect_timeout(Some(transport.connect_timeout));
        Some(Self {
            connector,
            origin: uri,
            host: origin[Position::BeforeHost..Position::AfterPort].parse().ok()?,
            user_agent: transport.user_agent.parse().ok()?,
            open: reuses.then(Mutex::default),
        })
    }

    /// Of the request's URL, only the path and query are used.
    pub async fn execute(
        &self,
        mut prepared: reqwest::Request,
    ) -> Result<hyper::Response<DecompressionBody<Incoming>>, Failure> {
        let mut request = hyper::Request::new(prepared.body_mut().take().unwrap_or_default());
        *request.method_mut() = prepared.method().clone();
        *request.uri_mut() =
            prepared.url()[Position::BeforePath..Position::AfterQuery].parse().or(Err(unwritable()))?;
        *request.headers_mut() = std::mem::take(prepared.headers_mut());
        request.headers_mut().entry(HOST).or_insert_with(|| self.host.clone());
        request.headers_mut().entry(USER_AGENT).or_insert_with(|| self.user_agent.clone());
        Decompression::new(service_fn(|request| self.send(request))).oneshot(request).await
    }

    async fn send(&self, mut request: hyper::Request<Body>) -> Result<hyper::Response<Incoming>, Failure> {
        loop {
            let (mut connection, is_new) = match self.take_ready(Instant::now()) {
                Some(connection) => (connection, false),
                None => (Box::pin(self.connect()).await?, true),
            };
            match connection.try_send_request(request).await {
                Ok(reply) => {
                    if let Some(mut open) = self.open() {
                        open.push((connection, Instant::now()));
                    }
                    return Ok(reply);
                }
                // The request comes back only if the connection closed before any of it was written.
                Err(mut error) => {
                    request = error.take_message().filter(|_| !is_new).ok_or_else(|| lost(error.error()))?
                }
            }
        }
    }

    fn open(&self) -> Option<MutexGuard<'_, Open>> {
        Some(self.open.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn take_ready(&self, now: Instant) -> Option<SendRequest<Body>> {
        let mut open = self.open()?;
        open.retain(|(connection, used)| !connection.is_closed() && now < *used + LONGEST_IDLE);
        let position = open.iter().rposition(|(connection, _)| connection.is_ready())?;
        Some(open.remove(position).0)
    }

    async fn connect(&self) -> Result<SendRequest<Body>, Failure> {
        let stream = self.connector.clone().oneshot(self.origin.clone()).await;
        let stream = stream.map_err(|error| (FailureKind::Unreachable, root_cause(&error)))?;
        let mut builder = Builder::new();
        builder.allow_obsolete_multiline_headers_in_responses(true).max_headers(MOST_HEADERS).writev(false);
        let (sender, connection) = builder.handshake(stream).await.map_err(|error| lost(&error))?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_connection_that_has_long_been_idle_is_not_used() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let direct = Direct {
            connector: HttpConnector::new(),
            origin: format!("http://{}", listener.local_addr().unwrap()).parse().unwrap(),
            host: HeaderValue::from_static(""),
            user_agent: HeaderValue::from_static(""),
            open: Some(Mutex::default()),
        };
        for (idle, is_used) in [(LONGEST_IDLE / 2, true), (LONGEST_IDLE, false)] {
            let (mut connection, used) = (direct.connect().await.unwrap(), Instant::now());
            connection.ready().await.unwrap();
            direct.open().unwrap().push((connection, used));
            assert_eq!(direct.take_ready(used + idle).is_some(), is_used);
        }
    }
}
