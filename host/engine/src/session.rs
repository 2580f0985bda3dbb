//! One user's credentials as they stand, renewed when they age or are refused.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use restest_document::{Api, Operation};
use restest_plugin_api::Response;

use crate::credential::Credential;
use crate::jar::Jar;
use crate::login::Proof;
use crate::secrets::Secrets;
use crate::standing::{Advice, MOST_RESENDS, Standings, turns_away};
use crate::{Credentials, Transport, User};

/// A token is renewed this far into its life.
const RENEW_AFTER: f64 = 0.8;
const BETWEEN_FAILED_LOGINS: Duration = Duration::from_secs(2);

/// The credentials between two logins.
pub(crate) struct Grant {
    /// Those of each operation.
    credentials: Vec<Vec<Credential>>,
    jar: Option<Mutex<Jar>>,
    renew_at: Option<Instant>,
}

struct State {
    grant: Arc<Grant>,
    standings: Standings,
    failure: Option<(Instant, String)>,
}

/// What every session needs in order to log in.
pub(crate) struct Site {
    pub api: Arc<Api>,
    pub base: String,
    pub transport: Transport,
    pub secrets: Secrets,
}

pub(crate) struct Session {
    pub user: User,
    label: String,
    given: Credentials,
    state: Mutex<State>,
    logging_in: tokio::sync::Mutex<()>,
}

impl Grant {
    fn new(api: &Api, credentials: &Credentials, jar: Option<Jar>, renew_at: Option<Instant>) -> Arc<Self> {
        let credentials = api.operations.iter().map(|operation| credentials.for_operation(Some(operation))).collect();
        Arc::new(Self { credentials, jar: jar.map(Mutex::new), renew_at })
    }

    pub fn has_cookies(&self) -> bool {
        self.jar.is_some()
    }

    fn jar(&self) -> Option<MutexGuard<'_, Jar>> {
        self.jar.as_ref().map(|jar| jar.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Whether the cookies that it sets would be those of someone else's session.
fn may_change_user(operation: &Operation) -> bool {
    let name = format!("{} {}", operation.name, operation.id.as_deref().unwrap_or_default())
        .to_lowercase()
        .replace(['-', '_'], "");
    let words =
        ["login", "logon", "signin", "signup", "regist", "auth", "session", "impersonat", "sudo", "user", "account"];
    words.iter().any(|word| name.contains(word)) && (!operation.is_safe() || name.contains("impersonat"))
}

impl Session {
    pub fn new(api: &Api, credentials: &Credentials, position: usize) -> Self {
        let given = credentials.of_user(position);
        Self {
            user: credentials.users[position].clone(),
            label: credentials.label(position),
            state: State { grant: Grant::new(api, &given, None, None), standings: Standings::new(api), failure: None }
                .into(),
            logging_in: Default::default(),
            given,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What goes with a request to `path`.
    pub fn credentials<'a>(&self, grant: &'a Grant, operation: usize, path: &str) -> Cow<'a, [Credential]> {
        let given = &grant.credentials[operation];
        let Some(kept) = grant.jar().map(|jar| jar.credentials(&self.label, path)) else { return given.into() };
        let others = given.iter().filter(|one| kept.iter().all(|other| other.used.name != one.used.name));
        others.chain(&kept).cloned().collect()
    }

    /// Returns the names that the token gives the user.
    pub async fn log_in(&self, site: &Site) -> Result<Vec<String>, String> {
        let Some(login) = &self.user.login else { return Ok(vec![]) };
        let began = Instant::now();
        let outcome = login.perform(&self.label, &site.base, &site.transport, &site.secrets).await;
        self.state().failure = outcome.as_ref().err().map(|why| (Instant::now(), why.clone()));
        let (obtained, mut credentials, mut jar) = (outcome?, self.given.clone(), None);
        site.secrets.add_obtained(obtained.secrets);
        match obtained.proof {
            Proof::Keys(keys) => keys.into_iter().for_each(|key| credentials.add(key)),
            Proof::Cookies(cookies) => jar = Some(cookies),
        }
        let renew_at = obtained.lasts.and_then(|lasts| began.checked_add(lasts.mul_f64(RENEW_AFTER)));
        self.state().grant = Grant::new(&site.api, &credentials, jar, renew_at);
        Ok(obtained.names)
    }

    /// Why the latest login failed, if it did.
    pub fn failure(&self) -> Option<String> {
        self.state().failure.as_ref().map(|(_, why)| why.clone())
    }

    /// The first request to find a grant stale logs in; the rest wait for it.
    async fn replace(&self, stale: &Arc<Grant>, site: &Site) -> Arc<Grant> {
        let _turn = self.logging_in.lock().await;
        let is_due = {
            let state = self.state();
            let failed_lately = state.failure.as_ref().is_some_and(|(at, _)| at.elapsed() < BETWEEN_FAILED_LOGINS);
            Arc::ptr_eq(&state.grant, stale) && !failed_lately
        };
        // A failure is kept, and told if the run is locked out.
        if is_due && Box::pin(self.log_in(site)).await.is_ok() {
            self.state().standings.note_login();
        }
        self.state().grant.clone()
    }

    pub async fn current(&self, site: &Site) -> Arc<Grant> {
        let grant = self.state().grant.clone();
        if grant.renew_at.is_some_and(|at| at <= Instant::now()) { self.replace(&grant, site).await } else { grant }
    }

    /// Notes an operation's answer. Returns a newer grant if the request should be sent again with it.
    pub async fn hear(
        &self,
        operation: usize,
        reply: &Response,
        used: &Arc<Grant>,
        resends: usize,
        site: &Site,
    ) -> Option<Arc<Grant>> {
        self.user.login.as_ref()?;
        if reply.header("set-cookie").is_some() && !may_change_user(&site.api.operations[operation]) {
            used.jar().into_iter().for_each(|mut jar| jar.hear(reply, true));
        }
        // A login that is under way, or just done, may be the cure, or may have ended the session that was used.
        if turns_away(reply) && resends < MOST_RESENDS {
            drop(self.logging_in.lock().await);
            let latest = self.state().grant.clone();
            if !Arc::ptr_eq(&latest, used) {
                return Some(latest);
            }
        }
        let advice = self.state().standings.hear(operation, reply, resends);
        let next = match advice {
            Advice::Accept => return None,
            Advice::LogIn => self.replace(used, site).await,
            Advice::TryNewer => self.state().grant.clone(),
        };
        (!Arc::ptr_eq(&next, used)).then_some(next)
    }
}
