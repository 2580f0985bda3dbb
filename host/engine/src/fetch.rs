//! Fetches a document, or a file that it refers to.

use std::time::{Duration, Instant};

use reqwest::header::CONTENT_ENCODING;
use reqwest::redirect::Policy;
use restest_plugin_api::Request;
use restest_text::MOST_BYTES;
use url::Url;

use crate::client::root_cause;
use crate::login::Proof;
use crate::{Credentials, Transport};

const BETWEEN_TRIES: Duration = Duration::from_millis(250);
const MOST_REDIRECTS: usize = 5;

/// Tries each set of credentials until one isn't refused. A service that is still starting is asked
/// again until `deadline`. A login's path is taken from `base`. Gives the address that answered too.
pub async fn fetch(
    url: &Url,
    credentials: &[Credentials],
    base: &str,
    transport: &Transport,
    deadline: Instant,
) -> Result<(Vec<u8>, Url), String> {
    let origin = url.origin();
    let within_origin = Policy::custom(move |attempt| {
        match attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    });
    let client = transport.client(url, |builder| builder.redirect(within_origin).timeout(transport.read_timeout))?;
    let (none, mut untried) = (Credentials::default(), credentials.iter());
    let mut given = untried.next().unwrap_or(&none).of_user(0);
    loop {
        let mut request = Request::default();
        (request.method, request.url, request.headers) = ("GET".into(), url.to_string(), given.headers.clone());
        request.headers.push(("accept".into(), "application/json, application/yaml;q=0.9, */*;q=0.8".into()));
        request.headers.push(("accept-encoding".into(), crate::coding::ACCEPTED.into()));
        let prepared = crate::request::build(&request, url.clone(), &given.for_operation(None))
            .ok_or("the request can't be written as HTTP")?;
        let mut reply = client.execute(prepared).await.map_err(|error| root_cause(&error))?;
        let status = reply.status();
        match status.as_u16() {
            200..=299 => {
                let (mut bytes, headers) = (vec![], reply.headers().clone());
                while bytes.len() <= MOST_BYTES
                    && let Some(chunk) =
                        crate::exchange::next_chunk(&mut reply, &headers).await.map_err(|error| root_cause(&error))?
                {
                    bytes.extend_from_slice(chunk.as_ref());
                }
                let codings = headers.get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
                return Ok((
                    crate::coding::decode(codings.unwrap_or_default(), bytes, MOST_BYTES).0,
                    reply.url().clone(),
                ));
            }
            502..=504 if Instant::now() + BETWEEN_TRIES < deadline => tokio::time::sleep(BETWEEN_TRIES).await,
            401 | 403 => match given.users[0].login.clone() {
                Some(login) => {
                    let obtained = login.perform("", base, transport, &given.secrets()).await;
                    match obtained.map_err(|why| format!("logging in failed: {why}"))?.proof {
                        Proof::Keys(keys) => keys.into_iter().for_each(|key| given.add(key)),
                        Proof::Cookies(jar) => {
                            jar.credentials("", url.path()).into_iter().for_each(|one| given.add(one))
                        }
                    }
                    given.users[0].login = None;
                }
                None => {
                    let advice =
                        || format!("it answered {status}; give credentials with `-H` or `--auth header:NAME=VALUE`");
                    given = untried.next().ok_or_else(advice)?.of_user(0);
                }
            },
            300..=399 => {
                return Err(format!(
                    "it answered {status}, a redirect to another origin; give the document's own address"
                ));
            }
            _ => return Err(format!("it answered {status}")),
        }
    }
}
