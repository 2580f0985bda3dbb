//! A plugin as a check, a signer and a login.

use std::sync::Arc;
use std::time::Duration;

use restest_checks::{Check, Relayed};
use restest_engine::{Provided, Provider, Secrets, Signer};
use restest_loader::Plugin;
use restest_plugin_api::acting::{CheckSoFar, Grant, LogIn, Sign};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn call<T: DeserializeOwned + Send + 'static>(
    plugin: &Arc<Plugin>,
    method: &'static str,
    params: &impl Serialize,
) -> Result<T, String> {
    let params = serde_json::to_string(params).map_err(|error| error.to_string())?;
    plugin.call(method, params).map_err(|failure| format!("`{}`: {}", plugin.manifest.name, failure.reason()))
}

pub fn checks(plugin: &Arc<Plugin>, secrets: &Secrets) -> Vec<&'static dyn Check> {
    let (own, secrets) = (plugin.clone(), secrets.clone());
    let ask = Arc::new(move |so_far: &CheckSoFar| {
        // Read in two steps, so that one check's slip doesn't disable the whole plugin.
        let turn = call(&own, "check", so_far)
            .and_then(|answer| serde_json::from_value(answer).map_err(|why| format!("its answer has {why}")));
        turn.map_err(|why| secrets.hide(&why).into_owned())
    });
    let check =
        |name: &String| Relayed::leaked(&plugin.manifest.name, name, &restest_judge::PLUGIN, ask.clone()) as &dyn Check;
    plugin.manifest.checks.iter().flatten().map(check).collect()
}

pub fn signer(plugin: &Arc<Plugin>) -> Signer {
    let plugin = plugin.clone();
    Arc::new(move |request: &Sign| call(&plugin, "sign", request))
}

pub fn logins(plugin: &Arc<Plugin>) -> Vec<(Option<String>, Provider)> {
    let login = |user: Option<String>| {
        let (plugin, mut asked) = (plugin.clone(), LogIn::default());
        asked.user.clone_from(&user);
        let ask = move || {
            // Read in two steps, since a parser's complaint would quote the secret.
            let answer: serde_json::Value = call(&plugin, "login", &asked)?;
            let unfit = |_| {
                format!(
                    "`{}` must answer with `headers`, `cookies` or `query`, each a map of text",
                    plugin.manifest.name
                )
            };
            let grant: Grant = serde_json::from_value(answer).map_err(unfit)?;
            let places = [("header", grant.headers), ("cookie", grant.cookies), ("query", grant.query)];
            let keys = places.into_iter().flat_map(|(place, values)| {
                values.into_iter().map(move |(name, value)| format!("{place}:{name}={value}"))
            });
            Ok(Provided {
                keys: keys.collect(),
                lasts: grant.lifetime_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            })
        };
        (user, Provider { ask: Arc::new(ask), schemes: vec![] })
    };
    match plugin.manifest.users.as_deref() {
        None | Some([]) => vec![login(None)],
        Some(users) => users.iter().cloned().map(Some).map(login).collect(),
    }
}
