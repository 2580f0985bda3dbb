//! Reads a reply, within bounds whatever the server sends.

use std::time::Duration;

use reqwest::Client;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use restest_plugin_api::{Content, FailureKind, Response};
use tokio::time::{Instant, timeout_at};

use crate::client::{Transport, root_cause};

/// A stream has no end to wait for, so this much of it is taken as the reply.
const STREAM_SAMPLE: Duration = Duration::from_millis(500);

pub(crate) type Failure = (FailureKind, String);

pub(crate) fn unsent(why: &str) -> Failure {
    (FailureKind::Unsent, why.into())
}

pub(crate) fn unwritable() -> Failure {
    unsent("it can't be written as HTTP")
}

fn failure(error: reqwest::Error) -> Failure {
    match error {
        _ if error.is_builder() => unwritable(),
        _ if error.is_connect() => (FailureKind::Unreachable, root_cause(&error)),
        _ => (FailureKind::Lost, root_cause(&error)),
    }
}

/// Text stays text when a cut falls inside a character.
pub(crate) fn end_at_a_character(bytes: &mut Vec<u8>) {
    if let Some(error) = std::str::from_utf8(bytes).err().filter(|error| error.error_len().is_none()) {
        bytes.truncate(error.valid_up_to());
    }
}

fn is_stream(content_type: &str) -> bool {
    let words = ["stream", "ndjson", "jsonl", "json-seq", "x-mixed-replace"];
    content_type != "application/json"
        && !content_type.contains("octet-stream")
        && words.iter().any(|word| content_type.contains(word))
}

pub(crate) async fn exchange(
    client: &Client,
    mut request: reqwest::Request,
    transport: &Transport,
) -> Result<Response, Failure> {
    request.headers_mut().entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(crate::coding::ACCEPTED));
    let mut reply = client.execute(request).await.map_err(failure)?;
    let mut headers = std::mem::take(reply.headers_mut());
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let sample_ends =
        content_type.is_some_and(is_stream).then(|| Instant::now() + STREAM_SAMPLE.min(transport.read_timeout / 2));
    let (mut bytes, most) = (vec![], transport.most_body_bytes);
    let mut truncated = loop {
        let chunk = match sample_ends {
            Some(end) => timeout_at(end, reply.chunk()).await.ok(),
            None => Some(reply.chunk().await),
        };
        match chunk.transpose().map_err(failure)? {
            Some(Some(chunk)) => bytes.extend_from_slice(&chunk[..chunk.len().min(most + 1 - bytes.len())]),
            Some(None) => break false,
            // Its sample is over.
            None => break true,
        }
        if bytes.len() > most {
            break true;
        }
    };

    if let Some(codings) = headers.remove(CONTENT_ENCODING) {
        headers.remove(CONTENT_LENGTH);
        let is_whole;
        (bytes, is_whole) = crate::coding::decode(&String::from_utf8_lossy(codings.as_bytes()), bytes, most);
        truncated |= !is_whole;
    }
    if truncated {
        bytes.truncate(most);
        end_at_a_character(&mut bytes);
    }
    bytes.shrink_to_fit();
    let mut body = Content::new(bytes);
    body.truncated = Some(truncated);
    let headers =
        headers.iter().map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).into()));
    Ok(Response::new(reply.status().as_u16(), headers.collect(), body))
}
