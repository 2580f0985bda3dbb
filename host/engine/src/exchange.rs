//! Reads a reply, within bounds whatever the server sends.

use std::error::Error;
use std::time::Duration;

use reqwest::Client;
use restest_plugin_api::{Content, FailureKind, Response};
use tokio::time::{Instant, timeout_at};

use crate::client::root_cause;
use crate::{Secrets, Transport};

/// A stream has no end to wait for, so this much of it is taken as the reply.
const STREAM_SAMPLE: Duration = Duration::from_millis(500);

pub(crate) type Failure = (FailureKind, String);

fn failure(error: reqwest::Error) -> Failure {
    (if error.is_connect() { FailureKind::Unreachable } else { FailureKind::Lost }, root_cause(&error))
}

fn is_from_the_connection(error: &reqwest::Error) -> bool {
    let mut causes = std::iter::successors(Some::<&(dyn Error + 'static)>(error), |cause| (*cause).source());
    error.is_timeout() || causes.any(|cause| cause.is::<hyper::Error>())
}

fn is_stream(content_type: &str) -> bool {
    let words = ["stream", "ndjson", "jsonl", "json-seq", "x-mixed-replace"];
    !content_type.contains("octet-stream") && words.iter().any(|word| content_type.contains(word))
}

/// `secrets` is asked once the reply is in, since a login may have added one meanwhile.
pub(crate) async fn exchange(
    client: &Client,
    request: reqwest::Request,
    transport: &Transport,
    secrets: impl Fn() -> Secrets,
) -> Result<Response, Failure> {
    let mut reply = client.execute(request).await.map_err(failure)?;
    let content_type = reply.headers().get(reqwest::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let sample_ends =
        content_type.is_some_and(is_stream).then(|| Instant::now() + STREAM_SAMPLE.min(transport.read_timeout / 2));
    let (mut bytes, most) = (vec![], transport.most_body_bytes);
    let truncated = loop {
        let chunk = match sample_ends {
            Some(end) => timeout_at(end, reply.chunk()).await.ok(),
            None => Some(reply.chunk().await),
        };
        match chunk {
            Some(Ok(Some(chunk))) => bytes.extend_from_slice(&chunk[..chunk.len().min(most + 1 - bytes.len())]),
            Some(Ok(None)) => break false,
            Some(Err(error)) if is_from_the_connection(&error) => return Err(failure(error)),
            // The reply came, but doesn't decompress; or its sample is over.
            Some(Err(_)) | None => break true,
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
    let headers = reply.headers().iter().map(|(name, value)| (name.as_str().into(), shown(value.as_bytes())));
    Ok(Response::new(reply.status().as_u16(), headers.collect(), body))
}
