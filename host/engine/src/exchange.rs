//! Reads a reply, within bounds whatever the server sends.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body;
use restest_plugin_api::{Content, FailureKind, Response};
use tokio::time::{Instant, timeout_at};
use tower::BoxError;

use crate::client::{Client, root_cause};
use crate::{Secrets, Transport};

/// A stream has no end to wait for, so this much of it is taken as the reply.
const STREAM_SAMPLE: Duration = Duration::from_millis(500);

pub(crate) type Failure = (FailureKind, String);

pub(crate) fn unsent(why: &str) -> Failure {
    (FailureKind::Unsent, why.into())
}

pub(crate) fn unwritable() -> Failure {
    unsent("it can't be written as HTTP")
}

pub(crate) fn lost(error: &dyn Error) -> Failure {
    (FailureKind::Lost, root_cause(error))
}

fn failure(error: reqwest::Error) -> Failure {
    match error {
        _ if error.is_builder() => unwritable(),
        _ if error.is_connect() => (FailureKind::Unreachable, root_cause(&error)),
        _ => lost(&error),
    }
}

fn is_from_the_connection(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |cause| (*cause).source())
        .any(|cause| cause.is::<hyper::Error>() || cause.downcast_ref().is_some_and(reqwest::Error::is_timeout))
}

fn is_stream(content_type: &str) -> bool {
    let words = ["stream", "ndjson", "jsonl", "json-seq", "x-mixed-replace"];
    content_type != "application/json"
        && !content_type.contains("octet-stream")
        && words.iter().any(|word| content_type.contains(word))
}

/// `secrets` is asked once the reply is in, since a login may have added one meanwhile.
pub(crate) async fn exchange(
    client: &Client,
    request: reqwest::Request,
    transport: &Transport,
    secrets: impl Fn() -> Secrets,
) -> Result<Response, Failure> {
    match client {
        Client::Direct(direct) => read(direct.execute(request).await?, transport, secrets).await,
        Client::General(general) => {
            let reply: hyper::Response<reqwest::Body> = general.execute(request).await.map_err(failure)?.into();
            read(reply, transport, secrets).await
        }
    }
}

async fn read(
    reply: hyper::Response<impl Body<Data = Bytes, Error: Into<BoxError>>>,
    transport: &Transport,
    secrets: impl Fn() -> Secrets,
) -> Result<Response, Failure> {
    let (head, body) = reply.into_parts();
    let mut body = std::pin::pin!(body.map_err(Into::into));
    let content_type = head.headers.get(reqwest::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let sample_ends =
        content_type.is_some_and(is_stream).then(|| Instant::now() + STREAM_SAMPLE.min(transport.read_timeout / 2));
    let (mut bytes, most) = (vec![], transport.most_body_bytes);
    let truncated = loop {
        let frame = match sample_ends {
            Some(end) => timeout_at(end, body.frame()).await.ok(),
            None => Some(body.frame().await),
        };
        match frame {
            Some(Some(Ok(frame))) => {
                let chunk = frame.into_data().unwrap_or_default();
                bytes.extend_from_slice(&chunk[..chunk.len().min(most + 1 - bytes.len())]);
            }
            Some(None) => break false,
            Some(Some(Err(error))) if is_from_the_connection(&*error) => return Err(lost(&*error)),
            // The reply came, but doesn't decompress; or its sample is over.
            Some(Some(Err(_))) | None => break true,
        }
        if bytes.len() > most {
            break true;
        }
    };
    let secrets = secrets();
    let mut bytes = secrets.hide_bytes(bytes);
    if truncated {
        bytes.truncate(bytes.len().min(most).saturating_sub(secrets.longest()));
        // Text stays text when the cut falls inside a character.
        if let Some(error) = std::str::from_utf8(&bytes).err().filter(|error| error.error_len().is_none()) {
            bytes.truncate(error.valid_up_to());
        }
    }
    bytes.shrink_to_fit();
    let mut body = Content::new(bytes);
    body.truncated = Some(truncated);
    let shown = |bytes: &[u8]| secrets.hide(&String::from_utf8_lossy(bytes)).into_owned();
    let headers = head.headers.iter().map(|(name, value)| (name.as_str().into(), shown(value.as_bytes())));
    Ok(Response::new(head.status.as_u16(), headers.collect(), body))
}
