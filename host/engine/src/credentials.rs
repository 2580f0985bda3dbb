//! What `--auth` and `-H` gave, and which of it goes with each operation.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderName, HeaderValue};
use restest_document::text::nearest;
use restest_document::{Api, Operation, SchemeKind, SecurityScheme};
use restest_plugin_api::{CredentialUse, Location};

use crate::Secrets;

#[derive(Clone)]
pub(crate) struct Credential {
    pub used: CredentialUse,
    pub secret: String,
    /// `None` for one that goes with every request.
    scheme: Option<String>,
}

#[derive(Clone, Default)]
pub struct Credentials {
    all: Vec<Credential>,
    /// From `-H`, less the secret ones.
    pub headers: Vec<(String, String)>,
    /// No operation says which scheme it needs, so all of them get everything.
    everywhere: bool,
    /// The fixed segments of the document's paths. Hiding a password such as `admin` would garble every address.
    path_words: Vec<String>,
}

impl Credential {
    fn new(location: Location, name: &str, prefix: &str, label: &str, secret: &str) -> Self {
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

    fn check(self) -> Result<Self, String> {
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
        let is_given = |word: &&str| word.len() > 2 && keys.iter().chain(headers).any(|given| given.contains(word));
        let path_words = paths.filter(is_given).map(String::from).collect();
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
                true => {
                    credentials.add(Credential::new(Location::Header, name.as_str(), "", name.as_str(), value).check()?)
                }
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
    fn add(&mut self, credential: Credential) {
        let key = |c: &Credential| (c.used.location, c.used.name.clone(), c.scheme.clone());
        self.all.retain(|known| key(known) != key(&credential));
        self.all.push(credential);
    }

    /// The parameters that these take the place of, whatever a case says.
    pub fn overridden(&self) -> Vec<(Location, String)> {
        // The client puts its own `User-Agent` in place of one that is left out.
        let names = self.headers.iter().map(|(name, _)| name.as_str()).chain(["user-agent"]);
        let headers = names.map(|name| (Location::Header, name.into()));
        headers
            .chain(self.all.iter().map(|credential| (credential.used.location, credential.used.name.clone())))
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = vec![];
        for Credential { used, secret, .. } in &self.all {
            secrets.push(secret.clone());
            let token =
                secret.split_once(' ').filter(|_| used.name.ends_with("authorization")).map(|(_, token)| token.trim());
            let decoded = token.and_then(|token| String::from_utf8(STANDARD.decode(token).ok()?).ok());
            for login in decoded.iter().chain(used.basic.then_some(secret)) {
                secrets.extend(
                    login.split_once(':').into_iter().flat_map(|(_, password)| [login.clone(), password.into()]),
                );
            }
            let cookies = secret
                .split(';')
                .filter(|_| used.name == "cookie")
                .filter_map(|pair| Some(pair.split_once('=')?.1.trim()));
            // Short cookies, such as `lang=en`, are preferences that travel beside the session.
            secrets.extend(token.into_iter().chain(cookies.filter(|value| value.len() >= 6)).map(String::from));
        }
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
