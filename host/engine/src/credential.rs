//! One credential: where it goes in a request, and which of its parts are secret.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderName, HeaderValue};
use restest_document::{SchemeKind, SecurityScheme};
use restest_plugin_api::{CredentialUse, Location};
use restest_text::nearest;

#[derive(Clone)]
pub(crate) struct Credential {
    pub used: CredentialUse,
    pub secret: String,
    /// `None` for one that goes with every request.
    pub scheme: Option<String>,
    /// It may be a secret, but it doesn't say who is calling, so it goes even with a request that has no credentials.
    pub stays: bool,
}

/// Headers that say nothing of who is calling. Hiding their values would garble every reply.
pub(crate) fn is_plain_header(name: &str) -> bool {
    let name = name.to_lowercase();
    const PLAIN: [&str; 12] = [
        "user-agent",
        "origin",
        "referer",
        "host",
        "x-requested-with",
        "cache-control",
        "pragma",
        "prefer",
        "connection",
        "x-forwarded-proto",
        "x-forwarded-host",
        "x-forwarded-for",
    ];
    let is_about_form = name.starts_with("accept") || name.starts_with("content-");
    let is_a_choice = ["version", "language", "locale", "timezone"].iter().any(|ending| name.ends_with(ending));
    is_about_form || is_a_choice || PLAIN.contains(&&*name)
}

/// Whether a header's name says that it tells who is calling.
pub(crate) fn is_identifying(name: &str) -> bool {
    ["auth", "token", "key", "secret", "pass", "session", "cookie", "sig", "cred", "jwt", "user"]
        .iter()
        .any(|word| name.contains(word))
}

/// A switch or a small number can't be a secret, and hiding it would garble every reply.
pub(crate) fn is_plain_value(value: &str) -> bool {
    value.len() < 3 || ["true", "false", "yes", "off"].contains(&&*value.to_lowercase())
}

impl Credential {
    pub fn header(name: &str, label: &str, secret: &str) -> Self {
        Self::new(Location::Header, name, "", label, secret)
    }

    /// The `user:password` in it, if it is one for HTTP basic.
    pub fn basic_login(&self) -> Option<String> {
        let decoded = || String::from_utf8(STANDARD.decode(self.bare_token()?).ok()?).ok();
        self.used.basic.then(|| self.secret.clone()).or_else(decoded).filter(|login| login.contains(':'))
    }

    /// What follows a word such as `Bearer`, where the user wrote that too.
    pub fn bare_token(&self) -> Option<&str> {
        self.secret.split_once(' ').filter(|_| self.used.name.ends_with("authorization")).map(|(_, token)| token.trim())
    }

    /// The secret, and each part of it that is one too.
    pub fn secrets(&self) -> Vec<String> {
        let login = self.basic_login();
        let password = login.as_ref().and_then(|login| login.split_once(':')).map(|(_, password)| password);
        let pairs = self.secret.split(';').filter(|_| self.used.name == "cookie");
        // Short cookies, such as `lang=en`, are preferences that travel beside the session.
        let cookies = pairs.filter_map(|pair| Some(pair.split_once('=')?.1.trim())).filter(|value| value.len() >= 6);
        let parts = [Some(self.secret.as_str()), self.bare_token(), login.as_deref(), password];
        parts.into_iter().flatten().chain(cookies).map(String::from).collect()
    }

    pub fn new(location: Location, name: &str, prefix: &str, label: &str, secret: &str) -> Self {
        let mut used = CredentialUse::default();
        let label: String =
            label.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect();
        used.name = if location == Location::Header { name.to_ascii_lowercase() } else { name.into() };
        (used.location, used.prefix, used.variable) = (location, prefix.into(), format!("RESTEST_KEY_{label}"));
        Self { used, secret: secret.into(), scheme: None, stays: false }
    }

    pub fn for_scheme(scheme: &SecurityScheme, key: &str) -> Result<Self, String> {
        let authorization = |word: &str| {
            let prefix = format!("{word} ");
            let bare = key
                .get(..prefix.len())
                .filter(|start| start.eq_ignore_ascii_case(&prefix))
                .map_or(key, |_| &key[prefix.len()..]);
            Self::new(Location::Header, "authorization", &prefix, &scheme.name, bare)
        };
        let mut credential = match &scheme.kind {
            SchemeKind::Key { location, name } => Self::new(*location, name, "", &scheme.name, key),
            SchemeKind::Basic if !key.contains(':') => {
                return Err(format!("the scheme `{}` is HTTP basic; give `user:password`", scheme.name));
            }
            SchemeKind::Basic => authorization("Basic"),
            // Each of these answers a challenge. Sent as it is, the key would be a password in clear.
            SchemeKind::Http(word)
                if ["digest", "ntlm", "mutual"].contains(&&*word.to_lowercase())
                    || word.to_lowercase().starts_with("scram") =>
            {
                return Err(format!(
                    "the scheme `{}` is HTTP {word}, which restest doesn't speak; use another scheme, or a proxy that logs in",
                    scheme.name
                ));
            }
            SchemeKind::Http(word) => authorization(word),
            SchemeKind::OAuth => authorization("Bearer"),
            SchemeKind::Other => {
                return Err(format!("the scheme `{}` takes no key; use `--auth header:NAME=VALUE`", scheme.name));
            }
        };
        (credential.used.basic, credential.scheme) = (scheme.kind == SchemeKind::Basic, Some(scheme.name.clone()));
        Ok(credential)
    }

    /// `header:NAME=VALUE` and its kin; `None` for any other form.
    pub fn placed(given: &str) -> Option<Result<Self, String>> {
        let (word, rest) = given.split_once(':')?;
        let location = [Location::Header, Location::Query, Location::Cookie]
            .into_iter()
            .find(|location| location.as_str() == word)?;
        let parts = rest.split_once('=').filter(|(name, _)| !name.is_empty());
        Some(
            parts
                .map(|(name, key)| Self::new(location, name, "", name, key))
                .ok_or_else(|| format!("write `--auth {word}:NAME=VALUE`")),
        )
    }

    /// What goes on the wire.
    pub fn value(&self, wrong: bool) -> String {
        let secret = if wrong { self.wrong_secret() } else { self.secret.clone() };
        format!("{}{}", self.used.prefix, if self.used.basic { STANDARD.encode(secret) } else { secret })
    }

    /// Has nothing of the real one but its opening word, such as `Bearer`.
    pub fn wrong_secret(&self) -> String {
        match self.secret.split_once(' ') {
            _ if self.used.basic => "restest-nobody:restest-wrong".into(),
            _ if self.used.name == "cookie" => "restest=wrong".into(),
            Some((word, _)) if self.used.name == "authorization" => format!("{word} cmVzdGVzdDp3cm9uZw=="),
            _ => "restest-wrong-key".into(),
        }
    }

    pub fn check(self) -> Result<Self, String> {
        let CredentialUse { name, location, .. } = &self.used;
        let is_sendable = match location {
            Location::Query => true,
            _ => HeaderName::from_bytes(name.as_bytes()).is_ok() && HeaderValue::from_str(&self.value(false)).is_ok(),
        };
        match (self.secret.is_empty(), is_sendable) {
            (true, _) => Err(format!("the credential for `{name}` is empty; is its variable set?")),
            (_, false) => Err(format!(
                "the credential for `{name}` has a character that a header can't hold, such as a line break"
            )),
            _ => Ok(self),
        }
    }
}

pub(crate) fn for_a_scheme(given: &str, schemes: &[SecurityScheme]) -> Result<Credential, String> {
    // A key may hold `=` itself, so it is split only after a scheme's name.
    let named = schemes.iter().find_map(|scheme| Some((scheme, given.strip_prefix(&scheme.name)?.strip_prefix('=')?)));
    let names = || schemes.iter().map(|scheme| scheme.name.as_str());
    let miscased =
        names().find(|name| given.split_once('=').is_some_and(|(typed, _)| typed.eq_ignore_ascii_case(name)));
    if let (None, Some(name)) = (named, miscased) {
        return Err(format!("a scheme's name keeps its case; write `--auth {name}=KEY`"));
    }
    match (named, schemes) {
        (Some((scheme, key)), _) => Credential::for_scheme(scheme, key),
        (None, [only]) => Credential::for_scheme(only, given),
        (None, []) => {
            Err("the document declares no security scheme; say where the key goes: `--auth header:NAME=VALUE`".into())
        }
        (None, _) => {
            let near = nearest(given.split('=').next().unwrap_or_default(), names()).unwrap_or_default();
            Err(format!(
                "the document has several security schemes ({}); name one, as in `--auth {near}=KEY`",
                names().collect::<Vec<_>>().join(", ")
            ))
        }
    }
}
