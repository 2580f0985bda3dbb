//! How the API is reached: the credential, login, TLS and proxy options, read and checked.

use std::path::Path;

use restest_document::Api;
use restest_engine::{Connection, Credentials, User};
use restest_wire::quoted;
use url::Url;

use crate::auth_command::AuthCommand;
use crate::exit::Refusal;
use crate::process::entropy;
use crate::{auth_file, files, options};

pub struct Access {
    keys: Vec<String>,
    headers: Vec<String>,
    users: Vec<User>,
    token_url: Option<Url>,
    /// The proxy's password, alone and with its user.
    proxy_secrets: Vec<String>,
    /// The TLS and proxy options, for curl.
    pub curl_options: Vec<String>,
    command: Option<AuthCommand>,
}

fn pem(flag: &str, path: &Path) -> Result<Vec<u8>, String> {
    files::read(path).map_err(|why| format!("{flag} {}: {why}", path.display()))
}

pub fn connection(given: &options::Access) -> Result<Connection, Refusal> {
    let mut connection = Connection::default();
    connection.insecure = given.insecure;
    if let Some(path) = &given.cacert {
        connection.trust(&pem("--cacert", path)?).map_err(|why| format!("--cacert {}: {why}", path.display()))?;
    }
    if given.key.is_some() && given.cert.is_none() {
        return Err("--key needs the certificate that it is for; add --cert".into());
    }
    if let Some(path) = &given.cert {
        let key = given.key.as_ref().map(|key| pem("--key", key)).transpose()?.unwrap_or_default();
        let both = [pem("--cert", path)?, key].join(&b'\n');
        connection.present(&both).map_err(|why| format!("--cert {}: {why}", path.display()))?;
    }
    if let Some(proxy) = &given.proxy {
        connection.go_through(proxy).map_err(|why| format!("--proxy: {why}"))?;
    }
    Ok(connection)
}

fn curl_options(given: &options::Access) -> Vec<String> {
    let mut words = vec![];
    for (flag, path) in [("--cacert", &given.cacert), ("--cert", &given.cert), ("--key", &given.key)] {
        words.extend(path.as_deref().and_then(Path::to_str).map(|path| format!("{flag} {}", quoted(path))));
    }
    if given.insecure {
        words.push("--insecure".into());
    }
    match &given.proxy {
        Some(proxy) if proxy.contains('@') => words.push("--proxy \"$RESTEST_KEY_PROXY\"".into()),
        Some(proxy) => words.push(format!("--proxy {}", quoted(proxy))),
        None => {}
    }
    words
}

impl Access {
    /// `--auth-cmd` runs in `folder`.
    pub fn new(given: options::Access, folder: &Path) -> Result<Self, Refusal> {
        let from_environment = std::env::var("RESTEST_AUTH").ok().filter(|key| !key.is_empty());
        let proxy_login = given.proxy.as_deref().and_then(|proxy| proxy.rsplit_once('@')?.0.rsplit("://").next());
        let proxy_password = proxy_login.and_then(|login| login.split_once(':')).map(|(_, password)| password);
        Ok(Self {
            curl_options: curl_options(&given),
            command: given.auth_cmd.as_deref().map(|line| AuthCommand::new(line, folder)).transpose()?,
            proxy_secrets: proxy_password
                .into_iter()
                .chain(proxy_password.and(proxy_login))
                .map(String::from)
                .collect(),
            users: match &given.auth_file {
                Some(path) => auth_file::read(path, entropy()?)?,
                None => given.built_in_users,
            },
            keys: from_environment.into_iter().chain(given.auth).collect(),
            headers: given.headers,
            token_url: given.token_url,
        })
    }

    /// For a command that sends nothing, so that `RESTEST_AUTH` needn't fit its document.
    pub fn forget_keys(&mut self) {
        self.keys.clear();
    }

    pub fn credentials(&self, api: Option<&Api>) -> Result<Credentials, Refusal> {
        let mut credentials =
            Credentials::parse(&self.keys, &self.headers, api).map_err(|why| format!("--auth or -H: {why}"))?;
        credentials.of_the_proxy.clone_from(&self.proxy_secrets);
        if !self.users.is_empty() {
            credentials.set_users(self.users.clone()).map_err(|why| format!("--auth-file: {why}"))?;
        }
        if let Some(command) = self.command.clone() {
            // Before the document is read, a bare key is taken for a bearer token.
            let bearer = || {
                vec![restest_document::SecurityScheme {
                    name: "bearer".into(),
                    kind: restest_document::SchemeKind::OAuth,
                }]
            };
            let schemes = api
                .map(|api| api.security_schemes.clone())
                .filter(|schemes| !schemes.is_empty())
                .unwrap_or_else(bearer);
            credentials.log_in_with(vec![(None, command.provider(schemes))])?;
        }
        if let Some((url, api)) = self.token_url.as_ref().zip(api) {
            credentials.get_token_from(url.as_str(), api).map_err(|why| format!("--token-url: {why}"))?;
        }
        Ok(credentials)
    }

    /// What to try on a document that needs credentials. Its schemes can't be known yet, so a bare key is tried
    /// in each usual way.
    pub fn for_fetching(&self, has_url: bool) -> Result<Vec<Credentials>, Refusal> {
        // Without --url the document's host may not be the API's, so it gets nothing until it asks.
        let mut tries = Vec::from_iter((!has_url).then(Credentials::default));
        let given = self.credentials(None)?;
        tries.push(given.clone());
        let is_placed = |key: &str| ["header:", "query:", "cookie:"].iter().any(|start| key.starts_with(start));
        for key in self.keys.iter().filter(|key| !is_placed(key)) {
            let bare = key.split_once('=').map(|(_, bare)| bare).filter(|bare| !bare.trim_matches('=').is_empty());
            match &self.token_url {
                // A client's secret is for the token's issuer alone.
                Some(url) => {
                    let mut client = given.clone();
                    tries
                        .extend(client.log_in_as_client(url.as_str(), None, bare.unwrap_or(key), &[]).map(|()| client));
                }
                None => {
                    let spellings = bare.into_iter().chain([key.as_str()]);
                    tries.extend(spellings.flat_map(|key| Credentials::guesses(key, &self.headers)));
                }
            }
        }
        Ok(tries)
    }
}
