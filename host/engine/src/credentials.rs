//! What `--auth`, `-H` and an auth file gave, and which of it goes with each operation.

use std::collections::HashSet;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderName, HeaderValue};
use restest_document::text::nearest;
use restest_document::{Api, Operation, SchemeKind, SecurityScheme};
use restest_plugin_api::{CredentialUse, HIDDEN, Location, Response};

use crate::{Login, Secrets, User};

#[derive(Clone)]
pub(crate) struct Credential {
    pub used: CredentialUse,
    pub secret: String,
    /// `None` for one that goes with every request.
    pub scheme: Option<String>,
}

#[derive(Clone)]
pub struct Credentials {
    all: Vec<Credential>,
    /// The run's own, then any others. There is always one, if only with no name and nothing of its own.
    pub(crate) users: Vec<User>,
    /// From `-H`, less the secret ones.
    pub headers: Vec<(String, String)>,
    /// No operation says which scheme it needs, so all of them get everything.
    everywhere: bool,
    /// The fixed segments of the document's paths. Hiding a password such as `admin` would garble every address.
    path_words: Arc<HashSet<String>>,
}

impl Default for Credentials {
    fn default() -> Self {
        Self {
            all: vec![],
            users: vec![User::default()],
            headers: vec![],
            everywhere: true,
            path_words: Arc::default(),
        }
    }
}

/// Headers that say nothing of who is calling. Hiding their values would garble every reply.
pub(crate) fn is_plain_header(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("accept")
        || ["content-type", "user-agent", "origin", "referer", "x-requested-with"].contains(&&*name)
}

impl Credential {
    pub fn header(name: &str, label: &str, secret: &str) -> Self {
        Self::new(Location::Header, name, "", label, secret)
    }

    /// The `user:password` in it, if it is one for HTTP basic.
    fn basic_login(&self) -> Option<String> {
        let decoded = || String::from_utf8(STANDARD.decode(self.bare_token()?).ok()?).ok();
        self.used.basic.then(|| self.secret.clone()).or_else(decoded).filter(|login| login.contains(':'))
    }

    /// What follows a word such as `Bearer`, where the user wrote that too.
    fn bare_token(&self) -> Option<&str> {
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
        Self { used, secret: secret.into(), scheme: None }
    }

    fn for_scheme(scheme: &SecurityScheme, key: &str) -> Result<Self, String> {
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
    fn placed(given: &str) -> Option<Result<Self, String>> {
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

    /// A server may answer a session cookie with a new one that is just as good.
    pub fn hide_reissued(&self, response: &mut Response) {
        let is_ours = |name: &str| match self.used.location {
            Location::Cookie => name == self.used.name,
            _ => {
                self.used.name == "cookie"
                    && self.secret.split(';').any(|pair| pair.trim().split('=').next() == Some(name))
            }
        };
        for (_, cookie) in response.headers.iter_mut().filter(|(name, _)| name == "set-cookie") {
            if let Some((name, _)) = cookie.split_once('=').filter(|(name, _)| is_ours(name)) {
                *cookie = format!("{name}={HIDDEN}");
            }
        }
    }

    /// What goes on the wire.
    pub fn value(&self, wrong: bool) -> String {
        let secret = if wrong { self.wrong_secret() } else { self.secret.clone() };
        format!("{}{}", self.used.prefix, if self.used.basic { STANDARD.encode(secret) } else { secret })
    }

    /// Has nothing of the real one but its opening word, such as `Bearer`.
    fn wrong_secret(&self) -> String {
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

impl Credentials {
    /// Without a document, keys that need one of its schemes are passed over. No message quotes a secret.
    pub fn parse(keys: &[String], headers: &[String], api: Option<&Api>) -> Result<Self, String> {
        let schemes = api.map_or(&[][..], |api| &api.security_schemes);
        let everywhere = api.is_none_or(|api| api.operations.iter().all(|operation| operation.security.is_empty()));
        let paths = api.iter().flat_map(|api| &api.operations).flat_map(|operation| operation.name.split('/').skip(1));
        let path_words = Arc::new(paths.map(String::from).collect());
        let mut credentials = Self { everywhere, path_words, ..Self::default() };
        for given in keys {
            let credential = match Credential::placed(given) {
                Some(placed) => placed?,
                None if api.is_none() => continue,
                None => for_a_scheme(given, schemes)?,
            };
            credentials.add(credential.check()?);
        }
        for given in headers {
            let (name, value) = match given.split_once(':') {
                Some((name, value)) => (name, value.trim()),
                None => (given.strip_suffix(';').ok_or("a header has no colon; write `-H 'Name: value'`")?, ""),
            };
            let name = HeaderName::from_bytes(name.trim().as_bytes())
                .map_err(|_| "a header's name isn't one that HTTP allows; write `-H 'Name: value'`")?;
            HeaderValue::from_bytes(value.as_bytes())
                .map_err(|_| format!("the header `{name}` has a line break or a control character"))?;
            let is_key = |scheme: &SecurityScheme| matches!(&scheme.kind, SchemeKind::Key { location: Location::Header, name: key } if name == key.to_lowercase().as_str());
            match ["authorization", "proxy-authorization", "cookie"].contains(&name.as_str())
                || schemes.iter().any(is_key)
            {
                true => credentials.add(Credential::header(name.as_str(), name.as_str(), value).check()?),
                false => credentials.headers.push((name.to_string(), value.into())),
            }
        }
        Ok(credentials)
    }

    /// The usual ways to send a key, for fetching a document whose schemes can't be known yet.
    pub fn guesses(key: &str, headers: &[String]) -> Vec<Self> {
        let header = SchemeKind::Key { location: Location::Header, name: "x-api-key".into() };
        let guess = |kind| {
            let mut credentials = Self::parse(&[], headers, None).ok()?;
            credentials.add(
                Credential::for_scheme(&SecurityScheme { name: String::new(), kind }, key)
                    .and_then(Credential::check)
                    .ok()?,
            );
            Some(credentials)
        };
        [SchemeKind::Basic, SchemeKind::OAuth, header].into_iter().filter_map(guess).collect()
    }

    /// A later credential for the same place and scheme wins.
    pub(crate) fn add(&mut self, credential: Credential) {
        let key = |c: &Credential| (c.used.location, c.used.name.clone(), c.scheme.clone());
        self.all.retain(|known| key(known) != key(&credential));
        self.all.push(credential);
    }

    /// The parameters that these take the place of, whatever a case says.
    pub fn overridden(&self) -> Vec<(Location, String)> {
        // The client puts its own `User-Agent` in place of one that is left out.
        let names = self.headers.iter().map(|(name, _)| name.as_str()).chain(["user-agent"]);
        let headers = names.map(|name| (Location::Header, name.into()));
        let obtained = self.users.iter().filter_map(|user| user.login.as_ref()).map(|login| match &login.token {
            Some(token) if token.location == Location::Header => (token.location, token.name.to_lowercase()),
            Some(token) => (token.location, token.name.clone()),
            None => (Location::Header, "cookie".into()),
        });
        let given = self.of_everyone().map(|credential| (credential.used.location, credential.used.name));
        headers.chain(given).chain(obtained).collect()
    }

    /// Replaces the run's one nameless user. What `--auth` and `-H` gave goes with each, unless it has its own.
    pub fn set_users(&mut self, mut users: Vec<User>) -> Result<(), String> {
        for user in &mut users {
            for (name, value) in user.headers.extract_if(.., |(name, _)| is_plain_header(name)) {
                if !self.headers.iter().any(|(known, _)| known.eq_ignore_ascii_case(&name)) {
                    self.headers.push((name.to_lowercase(), value));
                }
            }
            user.headers
                .iter()
                .try_for_each(|(name, value)| Credential::header(name, name, value).check().map(drop))?;
        }
        self.users = users;
        Ok(())
    }

    /// Takes the key of an OAuth scheme as a client's `ID:SECRET`, to be exchanged for a token.
    pub fn get_token_from(&mut self, url: &str, schemes: &[SecurityScheme]) -> Result<(), String> {
        let takes_tokens = |credential: &Credential| {
            let scheme = schemes.iter().find(|scheme| credential.scheme.as_ref() == Some(&scheme.name));
            scheme.is_some() && credential.used.prefix.eq_ignore_ascii_case("bearer ")
        };
        let client = self.all.iter().rposition(takes_tokens).map(|position| self.all.remove(position));
        let advice = "it needs `--auth SCHEME=ID:SECRET`, for an OAuth 2 or bearer scheme of the document";
        let Credential { secret, scheme, .. } = client.ok_or(advice)?;
        self.log_in_as_client(url, scheme, &secret).ok_or(advice.into())
    }

    pub fn log_in_as_client(&mut self, url: &str, scheme: Option<String>, key: &str) -> Option<()> {
        let (id, secret) = key.split_once(':')?;
        self.users[0].login = Some(Login::client_credentials(url, scheme, id, secret));
        Some(())
    }

    /// What starts the names of a user's variables in a curl. The run's own user needs nothing.
    pub(crate) fn label(&self, user: usize) -> String {
        self.users[user].name.as_ref().filter(|_| user > 0).map(|name| format!("{name}_")).unwrap_or_default()
    }

    /// All that a user has before logging in.
    pub(crate) fn of_user(&self, user: usize) -> Self {
        let mut theirs = self.clone();
        for (name, value) in &self.users[user].headers {
            theirs.add(Credential::header(name, &format!("{}{name}", self.label(user)), value));
        }
        theirs
    }

    fn of_everyone(&self) -> impl Iterator<Item = Credential> {
        (0..self.users.len()).flat_map(|user| self.of_user(user).all)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.users[0].headers.is_empty() && !self.logs_in()
    }

    pub fn logs_in(&self) -> bool {
        self.users[0].login.is_some()
    }

    pub fn has_other_user(&self) -> bool {
        self.users.len() > 1
    }

    /// The names that the users go by, as far as their credentials show them.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.users.iter().flat_map(|user| user.names_and_secrets().0).collect();
        for credential in self.of_everyone() {
            names.extend(credential.basic_login().and_then(|login| Some(login.split_once(':')?.0.to_owned())));
            names.extend(crate::login::names_in_token(&credential.secret));
        }
        names
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets: Vec<String> = self.of_everyone().flat_map(|credential| credential.secrets()).collect();
        secrets.extend(self.users.iter().flat_map(|user| user.names_and_secrets().1));
        secrets.retain(|secret| !self.path_words.contains(secret));
        Secrets::new(&secrets)
    }

    /// Those that go with every request, and those of the operation's first alternative that was given in full.
    pub(crate) fn for_operation(&self, operation: Option<&Operation>) -> Vec<Credential> {
        let is_given = |name: &String| self.all.iter().any(|credential| credential.scheme.as_ref() == Some(name));
        let alternatives = || operation.iter().flat_map(|operation| &operation.security);
        let chosen = alternatives()
            .find(|names| !names.is_empty() && names.iter().all(is_given))
            .or_else(|| alternatives().find(|names| names.iter().any(is_given)));
        let applies = |c: &&Credential| {
            c.scheme.as_ref().is_none_or(|scheme| self.everywhere || chosen.is_some_and(|names| names.contains(scheme)))
        };
        let mut applying: Vec<Credential> = vec![];
        for credential in self.all.iter().rev().filter(applies) {
            if applying.iter().all(|other| {
                (other.used.location, &other.used.name) != (credential.used.location, &credential.used.name)
            }) {
                applying.insert(0, credential.clone());
            }
        }
        applying
    }
}

fn for_a_scheme(given: &str, schemes: &[SecurityScheme]) -> Result<Credential, String> {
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
