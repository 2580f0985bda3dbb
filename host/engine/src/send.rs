use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_LENGTH, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method};
use restest_document::Api;
use restest_plugin_api::{Content, Credentials as Sent, FailureKind, Interaction, Location, Request, Response};
use tokio::sync::watch;
use url::{Origin, Url};

use crate::client::root_cause;
use crate::credentials::Credential;
use crate::{Credentials, Secrets, Transport};

/// A stream has no end to wait for, so this much of it is taken as the reply.
const STREAM_SAMPLE: Duration = Duration::from_millis(500);

const SECONDS_TO_HANG_UP: f64 = 0.05;

type Failure = (FailureKind, String);

pub struct Engine {
    api: Arc<Api>,
    client: Client,
    /// Opens a connection for each request. Some servers hang up after a 5xx without saying so, and the next request
    /// on that connection is then lost through no fault of its own.
    unpooled: Client,
    origin: Origin,
    transport: Transport,
    /// For each operation, its credentials; `None` if it may not be called.
    gate: Vec<Option<Vec<Credential>>>,
    headers: Vec<(String, String)>,
    secrets: Secrets,
    began: Instant,
    activity: Mutex<Activity>,
    abandon: watch::Sender<bool>,
}

#[derive(Default)]
struct Activity {
    in_flight: usize,
    busy_since: f64,
    busy: f64,
    last_server_error: Option<f64>,
    /// A request has been lost just after a 5xx.
    hangs_up: bool,
}

impl Engine {
    /// Requests go only to `url`'s origin, and only for the `allowed` operations. Times count from `began`.
    pub fn new(
        api: Arc<Api>,
        url: &Url,
        allowed: &[usize],
        credentials: &Credentials,
        transport: Transport,
        began: Instant,
    ) -> Result<Self, String> {
        let mut gate = vec![None; api.operations.len()];
        for &position in allowed {
            gate[position] = Some(credentials.for_operation(Some(&api.operations[position])));
        }
        Ok(Self {
            client: transport.client(url, |builder| builder)?,
            unpooled: transport.client(url, |builder| builder.pool_max_idle_per_host(0))?,
            origin: url.origin(),
            headers: credentials.headers.clone(),
            secrets: credentials.secrets(),
            activity: Mutex::default(),
            abandon: watch::Sender::new(false),
            api,
            transport,
            gate,
            began,
        })
    }

    /// Seconds since the run began, in whole microseconds so that they read back from JSON exactly.
    pub fn now(&self) -> f64 {
        self.began.elapsed().as_micros() as f64 / 1e6
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For how long at least one request has been in flight.
    pub fn busy_seconds(&self) -> f64 {
        let activity = self.activity();
        activity.busy + if activity.in_flight > 0 { self.now() - activity.busy_since } else { 0.0 }
    }

    /// Ends every request in flight.
    pub fn abandon(&self) {
        self.abandon.send_replace(true);
    }

    fn mark(&self, starting: bool) -> f64 {
        let (mut activity, now) = (self.activity(), self.now());
        activity.in_flight = if starting { activity.in_flight + 1 } else { activity.in_flight - 1 };
        match (starting, activity.in_flight) {
            (true, 1) => activity.busy_since = now,
            (false, 0) => activity.busy += now - activity.busy_since,
            _ => {}
        }
        now
    }

    /// Sends the interaction's request, and fills in what came of it. No secret is left in the result.
    pub async fn send(&self, mut interaction: Interaction) -> Interaction {
        interaction.sent_at = self.mark(true);
        let (follows_an_error, hangs_up) = {
            let activity = self.activity();
            (
                activity.last_server_error.is_some_and(|at| interaction.sent_at < at + SECONDS_TO_HANG_UP),
                activity.hangs_up,
            )
        };
        let is_evidence = interaction.trial.is_some();
        let client = if is_evidence || (follows_an_error && hangs_up) { &self.unpooled } else { &self.client };
        let mut abandon = self.abandon.subscribe();
        let outcome = match self.prepare(&mut interaction) {
            Ok(request) => tokio::select! {
                biased;
                outcome = self.exchange(client, request) => outcome,
                () = tokio::time::sleep(self.transport.read_timeout) => {
                    Err((FailureKind::Timeout, format!("no whole reply within {:?}", self.transport.read_timeout)))
                }
                _ = abandon.wait_for(|abandoned| *abandoned) => Err((FailureKind::Abandoned, "the run ended first".into())),
            },
            Err(why) => Err((FailureKind::Unsent, why.into())),
        };
        interaction.done_at = self.mark(false);
        match outcome {
            Ok(response) => interaction.response = Some(response),
            Err((kind, why)) => {
                (interaction.failure_kind, interaction.failure) = (Some(kind), Some(self.secrets.hide(&why).into()))
            }
        }
        match (interaction.status(), interaction.failure_kind) {
            (Some(500..), _) => self.activity().last_server_error = Some(interaction.done_at),
            (_, Some(FailureKind::Lost)) if follows_an_error && !is_evidence => self.activity().hangs_up = true,
            _ => {}
        }
        self.hide_in_request(&mut interaction);
        interaction
    }

    fn prepare(&self, interaction: &mut Interaction) -> Result<reqwest::Request, &'static str> {
        let Interaction { case, request, .. } = interaction;
        let position = self.api.position(&case.operation).ok_or("the document has no such operation")?;
        let credentials =
            self.gate[position].as_deref().filter(|_| request.method == self.api.operations[position].method);
        let credentials = credentials.ok_or("the operation is excluded from this run")?;
        if case.address.is_some() && self.leads_to_excluded(request) {
            return Err("its address belongs to an operation that is excluded from this run");
        }
        request.headers.retain(|(name, _)| self.headers.iter().all(|(given, _)| given != name));
        request.headers.extend(self.headers.iter().cloned());
        // A parameter that carries a credential would otherwise be sent twice, or stand in for one left out.
        credentials.iter().for_each(|credential| remove_carrier(request, credential));
        let credentials = match case.credentials {
            Sent::None => &[],
            Sent::Wrong => {
                credentials.iter().for_each(|credential| add_in_the_open(request, credential));
                &[][..]
            }
            _ => credentials,
        };
        request.credentials = credentials.iter().map(|credential| credential.used.clone()).collect();
        let prepared = build(request, credentials).ok_or("it can't be written as HTTP")?;
        if prepared.url().origin() == self.origin { Ok(prepared) } else { Err("its address is on another origin") }
    }

    /// Any leading part of the path may be the base.
    fn leads_to_excluded(&self, request: &Request) -> bool {
        let path = request.path();
        let mut routed = path.match_indices('/').flat_map(|(start, _)| self.api.route(&path[start..]));
        routed.any(|position| self.gate[*position].is_none() && self.api.operations[*position].method == request.method)
    }

    async fn exchange(&self, client: &Client, request: reqwest::Request) -> Result<Response, Failure> {
        let failure = |error: reqwest::Error| {
            (if error.is_connect() { FailureKind::Unreachable } else { FailureKind::Lost }, root_cause(&error))
        };
        let mut reply = client.execute(request).await.map_err(failure)?;
        let shown = |value: &HeaderValue| self.secrets.hide(&String::from_utf8_lossy(value.as_bytes())).into_owned();
        let headers: Vec<(String, String)> =
            reply.headers().iter().map(|(name, value)| (name.as_str().into(), shown(value))).collect();
        let is_stream = |(name, value): &(String, String)| {
            name == "content-type"
                && !value.contains("octet-stream")
                && ["stream", "ndjson", "jsonl", "json-seq", "x-mixed-replace"].iter().any(|word| value.contains(word))
        };
        let sample_ends = headers
            .iter()
            .any(is_stream)
            .then(|| tokio::time::Instant::now() + STREAM_SAMPLE.min(self.transport.read_timeout / 2));
        let (mut bytes, most) = (vec![], self.transport.most_body_bytes);
        let truncated = loop {
            let chunk = match sample_ends {
                Some(end) => tokio::time::timeout_at(end, reply.chunk()).await.ok(),
                None => Some(reply.chunk().await),
            };
            match chunk {
                Some(Ok(Some(chunk))) => {
                    bytes.extend_from_slice(&chunk[..chunk.len().min(most.saturating_add(1) - bytes.len())])
                }
                Some(Ok(None)) => break false,
                Some(Err(error)) => return Err(failure(error)),
                None => break true,
            }
            if bytes.len() > most {
                break true;
            }
        };
        let mut bytes = self.secrets.hide_bytes(bytes);
        if truncated {
            bytes.truncate(bytes.len().min(most).saturating_sub(self.secrets.longest()));
            // Text stays text when the cut falls inside a character.
            if let Some(error) = std::str::from_utf8(&bytes).err().filter(|error| error.error_len().is_none()) {
                bytes.truncate(error.valid_up_to());
            }
        }
        let mut body = Content::new(bytes);
        body.truncated = Some(truncated);
        Ok(Response::new(reply.status().as_u16(), headers, body))
    }

    /// A document's example or a dictionary may hold the very key that the user gave.
    fn hide_in_request(&self, interaction: &mut Interaction) {
        let Interaction { case, request, .. } = interaction;
        let values =
            case.parameters.iter_mut().map(|p| &mut p.value).chain(case.body.as_mut().map(|body| &mut body.value));
        if self.secrets.longest() == 0 || !values.fold(false, |found, value| self.secrets.hide_in(value) | found) {
            return;
        }
        let raw = case.body.as_mut().and_then(|body| body.raw.as_mut());
        for text in request.headers.iter_mut().map(|(_, value)| value).chain([&mut request.url]).chain(raw) {
            *text = self.secrets.hide(text).into();
        }
        request.body = request.body.take().map(|body| Content::new(self.secrets.hide_bytes(body.bytes().into())));
    }
}

fn remove_carrier(request: &mut Request, credential: &Credential) {
    let name = credential.used.name.as_str();
    let without = |list: &str, separator: &str| {
        list.split(separator).filter(|pair| pair.split('=').next() != Some(name)).collect::<Vec<_>>().join(separator)
    };
    match (credential.used.location, request.url.split_once('?')) {
        (Location::Header, _) if name != "cookie" => request.headers.retain(|(header, _)| header != name),
        (Location::Query, Some((address, query))) => {
            request.url = format!("{address}?{}", without(query, "&")).trim_end_matches('?').into()
        }
        (Location::Cookie, _) => request.headers.retain_mut(|(header, value)| {
            if header == "cookie" {
                *value = without(value, "; ");
            }
            header != "cookie" || !value.is_empty()
        }),
        _ => {}
    }
}

/// A wrong credential is no secret, so it is written into the request like any other value.
fn add_in_the_open(request: &mut Request, credential: &Credential) {
    let (name, value) = (&credential.used.name, credential.value(true));
    match credential.used.location {
        Location::Query => {
            request.url = format!("{}{}{name}={value}", request.url, if request.url.contains('?') { '&' } else { '?' })
        }
        Location::Cookie => request.headers.push(("cookie".into(), format!("{name}={value}"))),
        _ => request.headers.push((name.clone(), value)),
    }
}

pub(crate) fn build(request: &Request, credentials: &[Credential]) -> Option<reqwest::Request> {
    let mut url = Url::parse(&request.url).ok()?;
    let mut headers = HeaderMap::with_capacity(request.headers.len() + 4);
    let mut cookies = vec![];
    let mut add = |name: &str, value: &str| {
        match name {
            "cookie" => cookies.push(value.to_owned()),
            _ => {
                _ = headers.append(
                    HeaderName::from_bytes(name.as_bytes()).ok()?,
                    HeaderValue::from_bytes(value.as_bytes()).ok()?,
                )
            }
        }
        Some(())
    };
    request.headers.iter().try_for_each(|(name, value)| add(name, value))?;
    for credential in credentials {
        let (name, value) = (&credential.used.name, credential.value(false));
        match credential.used.location {
            Location::Query => _ = url.query_pairs_mut().append_pair(name, &value),
            Location::Cookie => add("cookie", &format!("{name}={value}"))?,
            _ => add(name, &value)?,
        }
    }
    if !cookies.is_empty() {
        headers.insert(COOKIE, HeaderValue::from_bytes(cookies.join("; ").as_bytes()).ok()?);
    }
    let mut prepared = reqwest::Request::new(Method::from_bytes(request.method.as_bytes()).ok()?, url);
    match request.body.as_ref().filter(|body| !body.is_empty()) {
        Some(body) => *prepared.body_mut() = Some(body.bytes().into_owned().into()),
        // Without it, some servers answer 411.
        None if request.body.is_some() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") => {
            _ = headers.insert(CONTENT_LENGTH, 0.into())
        }
        None => {}
    }
    *prepared.headers_mut() = headers;
    Some(prepared)
}
