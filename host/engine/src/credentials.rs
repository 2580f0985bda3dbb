//! What `--auth`, `-H` and an auth file gave, and which of it goes with each operation.

use std::collections::HashSet;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use restest_document::{Api, Operation, SchemeKind, SecurityScheme};
use restest_plugin_api::Location;

use crate::credential::{Credential, for_a_scheme, is_identifying, is_plain_header, is_plain_value};
use crate::{Login, Provider, Secrets, User, csrf};

#[derive(Clone)]
pub struct Credentials {
    all: Vec<Credential>,
    /// The run's own, then any others. There is always one, if only with no name and nothing of its own.
    pub(crate) users: Vec<User>,
    /// From `-H`, less the secret ones.
    pub headers: Vec<(String, String)>,
    /// The password in `--proxy`, which a proxy's error page may echo.
    pub of_the_proxy: Vec<String>,
    /// No operation says which scheme it needs, so all of them get everything.
    everywhere: bool,
    /// The names and listed values in the document. A password such as `admin` may be one of them.
    public_words: Arc<HashSet<String>>,
}

impl Default for Credentials {
    fn default() -> Self {
        Self {
            all: vec![],
            users: vec![User::default()],
            headers: vec![],
            of_the_proxy: vec![],
            everywhere: true,
            public_words: Arc::default(),
        }
    }
}

fn public_words(api: &Api) -> HashSet<String> {
    let mut words = HashSet::new();
    for operation in &api.operations {
        words.extend(operation.name.split('/').skip(1).map(String::from));
        words.extend(operation.parameters.iter().map(|parameter| parameter.name.clone()));
    }
    for schema in api.schemas.all() {
        words.extend(schema.properties.iter().map(|(name, _)| name.clone()));
        words.extend(schema.choices.iter().flatten().filter_map(|choice| choice.as_str().map(String::from)));
    }
    words
}

impl Credentials {
    /// Without a document, keys that need one of its schemes are passed over. No message quotes a secret.
    pub fn parse(keys: &[String], headers: &[String], api: Option<&Api>) -> Result<Self, String> {
        let schemes = api.map_or(&[][..], |api| &api.security_schemes);
        let everywhere = api.is_none_or(|api| api.operations.iter().all(|operation| operation.security.is_empty()));
        let mut credentials =
            Self { everywhere, public_words: api.map(public_words).unwrap_or_default().into(), ..Self::default() };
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
            let is_identity = schemes.iter().any(is_key)
                || ["authorization", "proxy-authorization", "cookie"].contains(&name.as_str());
            if !is_identity && (is_plain_header(name.as_str()) || is_plain_value(value)) {
                credentials.headers.push((name.to_string(), value.into()));
            } else {
                let stays = !is_identity && !is_identifying(name.as_str());
                credentials
                    .add(Credential { stays, ..Credential::header(name.as_str(), name.as_str(), value).check()? });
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
        let obtained =
            self.users.iter().filter_map(|user| user.login.as_ref()).filter(|login| login.provider.is_none()).map(
                |login| match &login.token {
                    Some(token) if token.location == Location::Header => (token.location, token.name.to_lowercase()),
                    Some(token) => (token.location, token.name.clone()),
                    None => (Location::Header, "cookie".into()),
                },
            );
        let given = self.of_everyone().map(|credential| (credential.used.location, credential.used.name));
        let mut places: Vec<(Location, String)> = headers.chain(given).chain(obtained).collect();
        if places.iter().any(|(location, name)| *location == Location::Cookie || name == "cookie") {
            places.extend(csrf::HEADERS.map(|name| (Location::Header, name.into())));
        }
        places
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
    pub fn get_token_from(&mut self, url: &str, api: &Api) -> Result<(), String> {
        let schemes = &api.security_schemes;
        let takes_tokens = |credential: &Credential| {
            let scheme = schemes.iter().find(|scheme| credential.scheme.as_ref() == Some(&scheme.name));
            scheme.is_some() && credential.used.prefix.eq_ignore_ascii_case("bearer ")
        };
        let client = self.all.iter().rposition(takes_tokens).map(|position| self.all.remove(position));
        let advice = "it needs `--auth SCHEME=ID:SECRET`, for an OAuth 2 or bearer scheme of the document";
        let Credential { secret, scheme, .. } = client.ok_or(advice)?;
        let asked = api.operations.iter().flat_map(|operation| &operation.scopes);
        let scopes = asked.filter(|(of, _)| Some(of) == scheme.as_ref()).map(|(_, scope)| scope.as_str());
        let scopes = Vec::from_iter(std::collections::BTreeSet::from_iter(scopes));
        self.log_in_as_client(url, scheme, &secret, &scopes).ok_or(advice.into())
    }

    pub fn log_in_as_client(&mut self, url: &str, scheme: Option<String>, key: &str, scopes: &[&str]) -> Option<()> {
        let (id, secret) = key.split_once(':')?;
        self.users[0].login = Some(Login::client_credentials(url, scheme, id, secret, scopes));
        Some(())
    }

    /// Has something else log in each of these users, in place of the run's one nameless user.
    pub fn log_in_with(&mut self, users: Vec<(Option<String>, Provider)>) -> Result<(), &'static str> {
        if self.logs_in() || self.users[0].name.is_some() {
            return Err(
                "a run has one way to log in; give only one of --auth-file, --token-url, --auth-cmd and a login plugin",
            );
        }
        let user = |(name, provider)| User {
            name,
            login: Some(Login { calls: vec![], token: None, provider: Some(provider) }),
            ..User::default()
        };
        self.users = users.into_iter().map(user).collect();
        Ok(())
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

    /// The run's own first. One that no auth file names is called `user`. Empty if there are no credentials.
    pub fn user_names(&self) -> Vec<String> {
        let users = self.users.iter().filter(|_| !self.is_empty() || self.users.len() > 1);
        users.map(|user| user.name.clone().unwrap_or_else(|| "user".into())).collect()
    }

    pub fn user_count(&self) -> usize {
        self.users.len()
    }

    pub fn logs_in(&self) -> bool {
        self.users[0].login.is_some()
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
        let mut secrets = vec![];
        let mut add = |label: &str, parts: Vec<String>| {
            secrets.extend(parts.into_iter().enumerate().map(|(position, part)| (format!("{label}.{position}"), part)));
        };
        for credential in self.of_everyone() {
            add(&credential.used.variable, credential.secrets());
        }
        for (position, user) in self.users.iter().enumerate() {
            add(&format!("LOGIN{position}"), user.names_and_secrets().1);
        }
        add("PROXY", self.of_the_proxy.clone());
        let names = self.names();
        Secrets::new(secrets, |text| self.public_words.contains(text) || names.iter().any(|name| name == text))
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
        // Cookies copied from a browser need their CSRF token repeated too.
        for cookie in
            applying.clone().iter().filter(|one| one.used.location == Location::Cookie || one.used.name == "cookie")
        {
            let pairs = if cookie.used.name == "cookie" {
                cookie.secret.clone()
            } else {
                format!("{}={}", cookie.used.name, cookie.secret)
            };
            let label =
                cookie.used.variable.trim_start_matches("RESTEST_KEY_").strip_suffix("COOKIE").unwrap_or_default();
            let mut repeated = csrf::repeated(label, &pairs, None);
            repeated.retain(|header| applying.iter().all(|given| given.used.name != header.used.name));
            applying.extend(repeated);
        }
        // With nothing else given, such a header may be the credential after all.
        if applying.iter().all(|credential| credential.stays) && !self.logs_in() {
            applying.iter_mut().for_each(|credential| credential.stays = false);
        }
        applying
    }
}
