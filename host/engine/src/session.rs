//! One user's credentials as they stand, renewed when they age or are refused.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use restest_document::Api;

use crate::credential::Credential;
use crate::secrets::Secrets;
use crate::{Credentials, Transport, User};

/// A token is renewed this far into its life.
const RENEW_AFTER: f64 = 0.8;
const BETWEEN_FAILED_LOGINS: Duration = Duration::from_secs(2);
const MOST_RESENDS: usize = 3;

/// The credentials between two logins.
pub(crate) struct Grant {
    /// Those of each operation.
    pub credentials: Vec<Vec<Credential>>,
    renew_at: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Untried,
    LetIn,
    /// It answered 401 to a new token too, so its 401s say nothing about the token.
    Refused,
}

struct State {
    grant: Arc<Grant>,
    standings: Vec<Standing>,
    has_worked: bool,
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

fn grant(api: &Api, credentials: &Credentials, renew_at: Option<Instant>) -> Arc<Grant> {
    let credentials = api.operations.iter().map(|operation| credentials.for_operation(Some(operation))).collect();
    Arc::new(Grant { credentials, renew_at })
}

impl Session {
    pub fn new(api: &Api, credentials: &Credentials, position: usize) -> Self {
        let (given, standings) = (credentials.of_user(position), vec![Standing::Untried; api.operations.len()]);
        Self {
            user: credentials.users[position].clone(),
            label: credentials.label(position),
            state: State { grant: grant(api, &given, None), standings, has_worked: false, failure: None }.into(),
            logging_in: Default::default(),
            given,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the names that the token gives the user.
    pub async fn log_in(&self, site: &Site) -> Result<Vec<String>, String> {
        let Some(login) = &self.user.login else { return Ok(vec![]) };
        let began = Instant::now();
        let outcome = login.perform(&self.label, &site.base, &site.transport, &site.secrets).await;
        self.state().failure = outcome.as_ref().err().map(|why| (Instant::now(), why.clone()));
        let (obtained, mut credentials) = (outcome?, self.given.clone());
        site.secrets.add_obtained(obtained.secrets);
        credentials.add(obtained.credential);
        let renew_at = obtained.lasts.and_then(|lasts| began.checked_add(lasts.mul_f64(RENEW_AFTER)));
        self.state().grant = grant(&site.api, &credentials, renew_at);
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
        if is_due {
            // A failure is kept, and told if the run is locked out.
            let _ = Box::pin(self.log_in(site)).await;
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
        status: u16,
        used: &Arc<Grant>,
        resends: usize,
        site: &Site,
    ) -> Option<Arc<Grant>> {
        self.user.login.as_ref()?;
        let (may_log_in, latest) = {
            let state = &mut *self.state();
            let standing = &mut state.standings[operation];
            match (status, *standing) {
                (401, Standing::Untried) if resends > 0 => *standing = Standing::Refused,
                (401, _) if resends == MOST_RESENDS => *standing = Standing::Refused,
                (401, _) | (300.., Standing::Refused) => {}
                _ => (*standing, state.has_worked) = (Standing::LetIn, true),
            }
            (state.has_worked && *standing != Standing::Refused, state.grant.clone())
        };
        if status != 401 || resends == MOST_RESENDS {
            return None;
        }
        let next = if may_log_in { self.replace(used, site).await } else { latest };
        (!Arc::ptr_eq(&next, used)).then_some(next)
    }
}
