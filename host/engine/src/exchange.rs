//! Reads a reply, within bounds whatever the server sends.

use std::time::Duration;

use reqwest::Client;
use reqwest::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, TRANSFER_ENCODING,
};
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
    let essence = restest_document::essence(content_type);
    let subtypes = ["event-stream", "x-mixed-replace", "stream+json", "raw-stream", "multiplexed-stream"];
    restest_document::MediaKind::of(&essence) == restest_document::MediaKind::JsonLines
        || subtypes.iter().any(|subtype| essence.ends_with(subtype))
        || content_type.replace(' ', "").contains(";stream=")
}

/// The next piece of a body. One with no stated length ends with its connection, whether or not TLS says goodbye.
pub(crate) async fn next_chunk(
    reply: &mut reqwest::Response,
    headers: &HeaderMap,
) -> reqwest::Result<Option<impl AsRef<[u8]> + use<>>> {
    let is_end = |error: &reqwest::Error| {
        let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        !headers.contains_key(CONTENT_LENGTH)
            && !headers.contains_key(TRANSFER_ENCODING)
            && causes.any(|cause| {
                cause.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == std::io::ErrorKind::UnexpectedEof)
            })
    };
    reply.chunk().await.or_else(|error| if is_end(&error) { Ok(None) } else { Err(error) })
}

/// `may_be_long` is asked at most once, when a JSON body passes the usual limit.
pub(crate) async fn exchange(
    client: &Client,
    mut request: reqwest::Request,
    transport: &Transport,
    may_be_long: impl Fn() -> bool,
) -> Result<Response, Failure> {
    request.headers_mut().entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(crate::coding::ACCEPTED));
    let mut reply = client.execute(request).await.map_err(failure)?;
    let mut headers = std::mem::take(reply.headers_mut());
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let sample_ends =
        content_type.is_some_and(is_stream).then(|| Instant::now() + STREAM_SAMPLE.min(transport.read_timeout / 2));
    let is_json =
        content_type.is_some_and(|label| restest_document::MediaKind::of(label) == restest_document::MediaKind::Json);
    let (mut bytes, usual) = (vec![], transport.most_body_bytes);
    let long_limit = std::sync::OnceLock::new();
    let limit_for = |length: usize| match length > usual && is_json {
        true => *long_limit
            .get_or_init(|| if may_be_long() { usual.saturating_mul(crate::long_replies::LONGER) } else { usual }),
        false => usual,
    };
    let mut truncated = loop {
        let chunk = match sample_ends {
            Some(end) => timeout_at(end, next_chunk(&mut reply, &headers)).await.ok(),
            None => Some(next_chunk(&mut reply, &headers).await),
        };
        match chunk.transpose().map_err(failure)? {
            Some(Some(chunk)) => bytes.extend_from_slice(chunk.as_ref()),
            Some(None) => break false,
            // Its sample is over.
            None => break true,
        }
        if bytes.len() > limit_for(bytes.len()) {
            break true;
        }
    };

    if let Some(codings) = headers.remove(CONTENT_ENCODING) {
        headers.remove(CONTENT_LENGTH);
        let decode = |most| crate::coding::decode(&String::from_utf8_lossy(codings.as_bytes()), bytes.clone(), most);
        let (mut decoded, mut is_whole) = decode(usual);
        if !is_whole && decoded.len() >= usual && limit_for(usual + 1) > usual {
            (decoded, is_whole) = decode(limit_for(usual + 1));
        }
        bytes = decoded;
        truncated |= !is_whole;
    }
    if truncated {
        bytes.truncate(usual);
        end_at_a_character(&mut bytes);
    }
    bytes.shrink_to_fit();
    let mut body = Content::new(bytes);
    body.truncated = Some(truncated);
    let headers =
        headers.iter().map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).into()));
    Ok(Response::new(reply.status().as_u16(), headers.collect(), body))
}
