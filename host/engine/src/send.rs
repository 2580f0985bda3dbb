use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use restest_document::Api;
use restest_plugin_api::{Credentials as Sent, FailureKind, Interaction, Request, Response};
use restest_wire::Base;
use tokio::sync::watch;
use url::Url;

use crate::credential::Credential;
use crate::exchange::{Failure, exchange, unsent, unwritable};
use crate::long_replies::LongReplies;
use crate::request::{add_in_the_open, build, remove_carrier};
use crate::secrets::Secrets;
use crate::session::{Session, Site};
use crate::signing::{Signer, Signing};
use crate::slash::Slashes;
use crate::visit::Visit;
use crate::{Credentials, Transport, csrf};
use reqwest::Client;

const SECONDS_TO_HANG_UP: f64 = 0.05;

pub struct Engine {
    site: Site,
    client: Client,
    /// Opens a connection for each request. Some servers hang up after a 5xx without saying so, and the next request
    /// on that connection is then lost through no fault of its own.
    unpooled: Client,
    origin: Url,
    /// Whether each operation may be called.
    gate: Vec<bool>,
    headers: Vec<(String, String)>,
    /// The run's own user, then any other.
    sessions: Vec<Session>,
    signing: Signing,
    slashes: Slashes,
    long_replies: LongReplies,
    began: Instant,
    activity: Mutex<Activity>,
    abandon: watch::Sender<()>,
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
    /// Requests go only to `base`'s origin, and only for the `allowed` operations. Times count from `began`.
    pub fn new(
        api: Arc<Api>,
        base: &Base,
        allowed: &[usize],
        credentials: &Credentials,
        secrets: Secrets,
        transport: Transport,
        began: Instant,
    ) -> Result<Self, String> {
        let origin = Url::parse(&base.origin).map_err(|error| format!("{} is no address: {error}", base.origin))?;
        let mut gate = vec![false; api.operations.len()];
        allowed.iter().for_each(|position| gate[*position] = true);
        Ok(Self {
            client: transport.client(&origin, |builder| builder)?,
            unpooled: transport.client(&origin, |builder| builder.pool_max_idle_per_host(0))?,
            headers: credentials.headers.clone(),
            sessions: (0..credentials.users.len()).map(|user| Session::new(&api, credentials, user)).collect(),
            signing: Signing::default(),
            slashes: Slashes::new(api.operations.len()),
            long_replies: LongReplies::default(),
            site: Site { api, base: base.url(), transport, secrets },
            activity: Mutex::default(),
            abandon: watch::Sender::new(()),
            origin,
            gate,
            began,
        })
    }

    /// Signs up and logs in each user that needs it. Returns the names that their tokens give them.
    pub async fn log_in(&self) -> Result<Vec<String>, String> {
        let (site, mut names) = (&self.site, vec![]);
        for session in &self.sessions {
            let who = session.user.name.as_ref().map(|name| format!(" for `{name}`")).unwrap_or_default();
            if let Some(call) = &session.user.sign_up {
                let mut visit = Visit {
                    base: &site.base,
                    transport: &site.transport,
                    secrets: &site.secrets,
                    jar: Default::default(),
                };
                visit.send(call).await.map_err(|why| format!("signing up failed{who}: {why}"))?;
            }
            names.extend(session.log_in(site).await.map_err(|why| format!("logging in failed{who}: {why}"))?);
        }
        Ok(names)
    }

    #[must_use]
    pub fn signed_by(mut self, signers: Vec<Signer>) -> Self {
        self.signing.signers = signers;
        self
    }

    pub fn signing_failure(&self) -> Option<String> {
        self.signing.failure.get().map(|why| self.site.secrets.hide(why).into())
    }

    pub fn secrets(&self) -> &Secrets {
        &self.site.secrets
    }

    /// Why the latest login failed, if it did.
    pub fn login_failure(&self) -> Option<String> {
        self.sessions.first()?.failure()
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
        self.abandon.send_replace(());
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

    /// Sends the interaction's request, and fills in what came of it. That may hold tokens that the API issued, for
    /// later requests to use; if so, a copy with no secret in it is returned.
    pub async fn send(&self, interaction: &mut Interaction) -> Option<Interaction> {
        interaction.sent_at = self.mark(true);
        let (follows_an_error, hangs_up) = {
            let activity = self.activity();
            let is_recent = |at: f64| interaction.sent_at < at + SECONDS_TO_HANG_UP;
            (activity.last_server_error.is_some_and(is_recent), activity.hangs_up)
        };
        let is_evidence = interaction.trial.is_some();
        let client = if is_evidence || (follows_an_error && hangs_up) { &self.unpooled } else { &self.client };
        let (mut abandon, limit) = (self.abandon.subscribe(), self.site.transport.read_timeout);
        let outcome = tokio::select! {
            biased;
            outcome = self.deliver(client, interaction) => outcome,
            () = tokio::time::sleep(limit) => Err((FailureKind::Timeout, format!("no whole reply within {limit:?}"))),
            _ = abandon.changed() => Err((FailureKind::Abandoned, "the run ended first".into())),
        };
        interaction.done_at = self.mark(false);
        match outcome {
            Ok(response) => interaction.response = Some(response),
            Err((kind, why)) => {
                interaction.failure = Some(why);
                interaction.failure_kind = Some(kind);
            }
        }
        match (interaction.status(), interaction.failure_kind) {
            (Some(500..), _) => self.activity().last_server_error = Some(interaction.done_at),
            (_, Some(FailureKind::Lost)) if follows_an_error && !is_evidence => self.activity().hangs_up = true,
            _ => {}
        }
        let shown = self.site.secrets.screen(interaction);
        let Interaction { id, request, purpose, failure, .. } = shown.as_ref().unwrap_or(interaction);
        tracing::trace!(id, ?purpose, status = interaction.status(), failure, "{} {}", request.method, request.url);
        shown
    }

    /// A refusal that a new login cures is never seen outside, and nor is a redirect to the other slash.
    async fn deliver(&self, client: &Client, interaction: &mut Interaction) -> Result<Response, Failure> {
        let (site, wanted) = (&self.site, interaction.case.credentials);
        let operation = self.admit(interaction).map_err(unsent)?;
        let session = match (wanted, &interaction.case.user) {
            (Sent::OtherUser, Some(name)) => self.sessions.iter().find(|one| one.user.name.as_ref() == Some(name)),
            (Sent::OtherUser, None) => self.sessions.get(1),
            _ => self.sessions.first(),
        };
        let session =
            session.ok_or_else(|| unsent("it needs a user that --auth-file or the login plugin doesn't have"))?;
        let is_as_user = !matches!(wanted, Sent::None | Sent::Wrong);
        interaction.user = session.user.name.clone().filter(|_| is_as_user);
        let (mut grant, mut resends) = (session.current(site).await, 0);
        self.slashes.respell(&site.api, operation, &mut interaction.request);
        let unprepared = (!is_as_user).then(|| interaction.request.clone());
        loop {
            let credentials = session.credentials(&grant, operation, interaction.request.path());
            let mut request = self.prepare(interaction, &credentials)?;
            let signed = self
                .signing
                .sign(interaction, is_as_user, &mut request)
                .await
                .map_err(|()| unsent("the signer failed"))?;
            // Which parameters a login or a signer fills isn't known until it has.
            let filled = credentials.iter().filter(|_| is_as_user).map(|one| &one.used.name).chain(&signed);
            let changed =
                interaction.case.change.as_ref().map(|change| change.place.rsplit(':').next().unwrap_or_default());
            if changed.is_some_and(|changed| filled.into_iter().any(|name| name.eq_ignore_ascii_case(changed))) {
                return Err(unsent("a credential or a signature takes the place of what was changed"));
            }
            let response = exchange(client, request, &site.transport, || self.long_replies.admit(operation)).await?;
            if self.slashes.follow(&site.api, operation, &mut interaction.request, &response) {
                // Wrong credentials are written into the request, and must not be added twice.
                if let Some(unprepared) = &unprepared {
                    interaction.request.clone_from(unprepared);
                    self.slashes.respell(&site.api, operation, &mut interaction.request);
                }
                continue;
            }
            // A session's cookies may all have expired.
            if !is_as_user || (interaction.request.credentials.is_empty() && !grant.has_cookies()) {
                return Ok(response);
            }
            match session.hear(operation, &response, &grant, resends, site).await {
                Some(newer) => (grant, resends) = (newer, resends + 1),
                None => return Ok(response),
            }
        }
    }

    /// The position of the request's operation, if it may be called.
    fn admit(&self, Interaction { case, request, .. }: &Interaction) -> Result<usize, &'static str> {
        let api = &self.site.api;
        let position = api.position(&case.operation).ok_or("the document has no such operation")?;
        if !self.gate[position] || request.method != api.operations[position].method {
            return Err("the operation is excluded from this run");
        }
        if case.address.is_some() && self.leads_to_excluded(request) {
            return Err("its address belongs to an operation that is excluded from this run");
        }
        Ok(position)
    }

    /// Any leading part of the path may be the base.
    fn leads_to_excluded(&self, request: &Request) -> bool {
        let (api, path) = (&self.site.api, request.path());
        let mut routed = path.match_indices('/').flat_map(|(start, _)| api.route(&path[start..]));
        routed.any(|position| !self.gate[*position] && api.operations[*position].method == request.method)
    }

    fn prepare(&self, interaction: &mut Interaction, credentials: &[Credential]) -> Result<reqwest::Request, Failure> {
        let Interaction { case, request, .. } = interaction;
        request.headers.retain(|(name, _)| self.headers.iter().all(|(given, _)| given != name));
        request.headers.extend(self.headers.iter().cloned());
        // A parameter that carries a credential would otherwise be sent twice, or stand in for one left out.
        credentials.iter().for_each(|credential| remove_carrier(request, credential));
        let kept: Vec<Credential>;
        let credentials = if matches!(case.credentials, Sent::None | Sent::Wrong) {
            for credential in credentials.iter().filter(|one| !one.stays && case.credentials == Sent::Wrong) {
                add_in_the_open(request, credential);
            }
            kept = credentials.iter().filter(|credential| credential.stays).cloned().collect();
            &kept
        } else {
            credentials
        };
        // Over TLS, Django takes a CSRF token only from a page of its own.
        let has_token = credentials.iter().any(|one| csrf::HEADERS.contains(&one.used.name.as_str()));
        if has_token && self.origin.scheme() == "https" && request.header("referer").is_none() {
            request.headers.push(("referer".into(), self.origin.to_string()));
        }
        request.credentials = credentials.iter().map(|credential| credential.used.clone()).collect();
        // Joining spares parsing the host again. A path that starts with two slashes would be read as a host.
        let own = &self.origin;
        let path = request
            .url
            .strip_prefix(own.as_str().trim_end_matches('/'))
            .filter(|path| path.starts_with('/') && !path.starts_with("//"));
        let url = path.map_or_else(|| Url::parse(&request.url), |path| own.join(path)).ok();
        let is_own = |to: &Url| (to.scheme(), to.host_str(), to.port()) == (own.scheme(), own.host_str(), own.port());
        let url = url.filter(is_own).ok_or_else(|| unsent("its address is on another origin"))?;
        build(request, url, credentials).ok_or_else(unwritable)
    }
}
