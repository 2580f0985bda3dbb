//! Users, and the requests that get them a token or a cookie.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use restest_plugin_api::{Location, Response, Value};
use restest_text::scalar_text;
use url::form_urlencoded;

use restest_document::SecurityScheme;

use crate::credential::{Credential, for_a_scheme};
use crate::jar::Jar;
use crate::visit::{Call, Visit};
use crate::{Secrets, Transport};

/// Members of a login's payload that say who logs in, and those that say how. Any other is a secret.
const WHO: [&str; 6] = ["user", "login", "mail", "name", "client_id", "account"];
const HOW: [&str; 6] = ["grant_type", "scope", "audience", "remember", "realm", "resource"];

#[derive(Clone, PartialEq, Default)]
pub struct User {
    pub name: Option<String>,
    /// Sent with every request.
    pub headers: Vec<(String, String)>,
    /// Makes the user, before its first login.
    pub sign_up: Option<Call>,
    pub login: Option<Login>,
}

#[derive(Clone, PartialEq)]
pub struct Login {
    /// Ways to ask, tried in turn until one is accepted.
    pub calls: Vec<Call>,
    /// Without one, the reply's cookies are the credential.
    pub token: Option<Token>,
    /// It takes the place of the calls.
    pub provider: Option<Provider>,
}

/// What a plugin or a command gave.
pub struct Provided {
    /// Each as `--auth` takes it.
    pub keys: Vec<String>,
    pub lasts: Option<Duration>,
}

/// A login that something else carries out.
#[derive(Clone)]
pub struct Provider {
    /// It may block.
    pub ask: Arc<dyn Fn() -> Result<Provided, String> + Send + Sync>,
    pub schemes: Vec<SecurityScheme>,
}

impl PartialEq for Provider {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.ask, &other.ask)
    }
}

impl Provider {
    async fn obtain(&self, label: &str, secrets: &Secrets) -> Result<Obtained, String> {
        let ask = self.ask.clone();
        let provided = tokio::task::spawn_blocking(move || ask()).await.map_err(|error| error.to_string())?;
        let Provided { keys, lasts } = provided.map_err(|why| secrets.hide(&why).into_owned())?;
        let read = |key: &String| Credential::placed(key).unwrap_or_else(|| for_a_scheme(key, &self.schemes))?.check();
        let mut credentials: Vec<Credential> = keys.iter().map(read).collect::<Result<_, _>>()?;
        for credential in &mut credentials {
            credential.used.variable = credential.used.variable.replacen(
                "KEY_",
                &format!("KEY_{}", label.to_uppercase().replace(['-', '.'], "_")),
                1,
            );
        }
        let tokens = || credentials.iter().map(|one| one.bare_token().unwrap_or(&one.secret));
        let lasts =
            lasts.or_else(|| tokens().filter_map(|token| Duration::try_from_secs_f64(lifetime(token)?).ok()).min());
        let (names, secrets) =
            (tokens().flat_map(names_in_token).collect(), credentials.iter().flat_map(Credential::secrets).collect());
        if credentials.is_empty() {
            return Err("it gave no credential".into());
        }
        Ok(Obtained { proof: Proof::Keys(credentials), secrets, names, lasts: lasts.filter(|lasts| !lasts.is_zero()) })
    }
}

#[derive(Clone, PartialEq)]
pub struct Token {
    pub is_in_body: bool,
    /// A JSON Pointer, or a header's name.
    pub selector: String,
    pub location: Location,
    pub name: String,
    /// What is sent, with `{token}` for the token.
    pub template: String,
    /// The security scheme that it serves; `None` for every request.
    pub scheme: Option<String>,
}

pub(crate) enum Proof {
    Keys(Vec<Credential>),
    Cookies(Jar),
}

/// What a login gave.
pub(crate) struct Obtained {
    pub proof: Proof,
    pub secrets: Vec<String>,
    /// Who the token says that it belongs to.
    pub names: Vec<String>,
    pub lasts: Option<Duration>,
}

impl User {
    /// The names that it goes by, and its secrets, as far as its login shows them.
    pub(crate) fn names_and_secrets(&self) -> (Vec<String>, Vec<String>) {
        let (mut names, mut secrets) = (vec![], vec![]);
        for call in self.login.iter().flat_map(|login| &login.calls) {
            let body = call.body.as_deref().unwrap_or_default();
            let mut members = vec![];
            match serde_json::from_str(body) {
                Ok(json) => texts("", &json, &mut members),
                Err(_) if body.contains('=') => members.extend(form_urlencoded::parse(body.as_bytes()).into_owned()),
                Err(_) => secrets.push(body.into()),
            }
            let query = call.address.split_once('?').map_or("", |(_, query)| query);
            members.extend(form_urlencoded::parse(query.as_bytes()).into_owned());
            for (name, value) in members {
                let says = |words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
                match says(&["pass", "pwd", "secret", "token", "key"]) {
                    false if says(&WHO) => names.push(value),
                    false if says(&HOW) => {}
                    _ => secrets.push(value),
                }
            }
            let carriers = call.headers.iter().filter(|(name, _)| !crate::credential::is_plain_header(name));
            secrets.extend(carriers.flat_map(|(name, value)| Credential::header(name, name, value).secrets()));
        }
        (names, secrets)
    }
}

fn texts(name: &str, value: &Value, found: &mut Vec<(String, String)>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(name, member)| texts(name, member, found)),
        Value::String(_) | Value::Number(_) => found.extend(scalar_text(value).map(|text| (name.into(), text))),
        _ => {}
    }
}

impl Login {
    /// RFC 6749, 4.4. Servers must take the client's secret in a header (2.3.1), but some take it only in the body.
    pub(crate) fn client_credentials(
        url: &str,
        scheme: Option<String>,
        id: &str,
        secret: &str,
        scopes: &[&str],
    ) -> Self {
        let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let (id, secret) = (escaped(id), escaped(secret));
        let call = |basic: Option<String>, more: &str| {
            let plain = [("content-type", "application/x-www-form-urlencoded"), ("accept", "application/json")];
            let headers = plain.map(|(name, value)| (name.into(), value.into())).into_iter();
            Call {
                method: "POST".into(),
                address: url.into(),
                headers: headers.chain(basic.map(|basic| ("authorization".into(), basic))).collect(),
                body: Some(format!("grant_type=client_credentials{more}")),
            }
        };
        let basic = format!("Basic {}", STANDARD.encode(format!("{id}:{secret}")));
        let token = Token {
            is_in_body: true,
            selector: "/access_token".into(),
            location: Location::Header,
            name: "authorization".into(),
            template: "Bearer {token}".into(),
            scheme,
        };
        // A client that may not have every scope is asked again with none, and gets its usual ones.
        let scope = (!scopes.is_empty()).then(|| format!("&scope={}", escaped(&scopes.join(" "))));
        let in_body = format!("&client_id={id}&client_secret={secret}");
        let both_ways = |scope: String| [call(Some(basic.clone()), &scope), call(None, &(scope + &in_body))];
        let calls = scope.into_iter().chain([String::new()]).flat_map(both_ways).collect();
        Self { calls, token: Some(token), provider: None }
    }

    /// `label` starts the name of the credential's variable in a curl.
    pub(crate) async fn perform(
        &self,
        label: &str,
        base: &str,
        transport: &Transport,
        secrets: &Secrets,
    ) -> Result<Obtained, String> {
        if let Some(provider) = &self.provider {
            return provider.obtain(label, secrets).await;
        }
        let mut first_refusal = None;
        for call in &self.calls {
            let mut visit = Visit { base, transport, secrets, jar: Jar::default() };
            match visit.send(call).await {
                Ok(reply) => {
                    let explained = |why| format!("{} answered {}, but {why}", call.shown(base), reply.status);
                    return self.read(label, &reply, visit.jar).map_err(explained);
                }
                Err(why) => _ = first_refusal.get_or_insert(why),
            }
        }
        Err(first_refusal.unwrap_or_default())
    }

    fn read(&self, label: &str, reply: &Response, jar: Jar) -> Result<Obtained, String> {
        let Some(Token { is_in_body, selector, location, name, template, scheme }) = &self.token else {
            if !jar.has_a_session() {
                return Err("set no cookie for a session; check the name and the password".into());
            }
            return Ok(Obtained { secrets: jar.secrets(), proof: Proof::Cookies(jar), names: vec![], lasts: None });
        };
        let token = match (is_in_body, reply.json()) {
            (false, _) => reply.header(selector).map(String::from),
            (true, Some(json)) => json.pointer(selector).and_then(scalar_text),
            (true, None) => reply.body.text.as_deref().filter(|_| selector.is_empty()).map(|text| text.trim().into()),
        };
        let part = if *is_in_body { "body" } else { "headers" };
        let token = token.filter(|token| !token.is_empty()).ok_or(format!("there is no `{selector}` in its {part}"))?;
        let (prefix, suffix) = template.split_once("{token}").unwrap_or_default();
        let label = format!("{label}{}", scheme.as_ref().unwrap_or(name));
        let mut credential = Credential::new(*location, name, prefix, &label, &[&token, suffix].concat()).check()?;
        credential.scheme.clone_from(scheme);

        let member = |name| reply.json()?.get(name).and_then(scalar_text);
        let stated = member("expires_in").or_else(|| member("expiresIn")).and_then(|seconds| seconds.parse().ok());
        let claimed = || lifetime(&token);
        let lasts = stated.or_else(claimed).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let mut secrets = credential.secrets();
        secrets.extend(["refresh_token", "refreshToken", "id_token"].into_iter().filter_map(member));
        let names = names_in_token(&token);
        secrets.push(token);
        Ok(Obtained {
            proof: Proof::Keys(vec![credential]),
            secrets,
            names,
            lasts: lasts.filter(|lasts| !lasts.is_zero()),
        })
    }
}

fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// In seconds, if it is a JSON Web Token that says.
fn lifetime(token: &str) -> Option<f64> {
    let claims = claims(token)?;
    Some(claims["exp"].as_f64()? - claims["iat"].as_f64()?)
}

/// Who a JSON Web Token says that it belongs to.
pub(crate) fn names_in_token(token: &str) -> Vec<String> {
    let claims = claims(token).unwrap_or_default();
    ["sub", "email", "preferred_username", "username"].iter().filter_map(|name| scalar_text(&claims[name])).collect()
}
