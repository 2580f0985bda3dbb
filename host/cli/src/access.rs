//! How the API is reached: the credential, login, TLS and proxy options, read and checked.

use std::path::Path;

use restest_document::Api;
use restest_engine::{Connection, Credentials, Engine, Transport, User};
use restest_wire::quoted;

use crate::exit::Refusal;
use crate::options::Access;
use crate::process::{Process, entropy};
use crate::settings::Settings;
use crate::{auth_file, files};

fn pem(flag: &str, path: &Path) -> Result<Vec<u8>, String> {
    files::read(path).map_err(|why| format!("{flag} {}: {why}", path.display()))
}

impl Access {
    fn keys(&self) -> Vec<String> {
        std::env::var("RESTEST_AUTH")
            .ok()
            .filter(|key| !key.is_empty())
            .into_iter()
            .chain(self.auth.iter().cloned())
            .collect()
    }

    fn users(&self) -> Result<Vec<User>, Refusal> {
        let Some(path) = &self.auth_file else { return Ok(self.built_in_users.clone()) };
        Ok(auth_file::read(path, entropy()?)?)
    }

    pub fn credentials(&self, api: Option<&Api>) -> Result<Credentials, Refusal> {
        let mut credentials =
            Credentials::parse(&self.keys(), &self.headers, api).map_err(|why| format!("--auth or -H: {why}"))?;
        if let Some(users) = Some(self.users()?).filter(|users| !users.is_empty()) {
            credentials.set_users(users).map_err(|why| format!("--auth-file: {why}"))?;
        }
        if let Some((url, api)) = self.token_url.as_ref().zip(api) {
            credentials
                .get_token_from(url.as_str(), &api.security_schemes)
                .map_err(|why| format!("--token-url: {why}"))?;
        }
        Ok(credentials)
    }

    /// What to try on a document that needs credentials. Its schemes can't be known yet, so a bare key is tried
    /// in each usual way.
    pub fn for_fetching(&self) -> Result<Vec<Credentials>, Refusal> {
        // Without --url the document's host may not be the API's, so it gets nothing until it asks.
        let mut tries = Vec::from_iter(self.url.is_none().then(Credentials::default));
        let given = self.credentials(None)?;
        tries.push(given.clone());
        for key in self
            .keys()
            .iter()
            .filter(|key| !["header:", "query:", "cookie:"].iter().any(|start| key.starts_with(start)))
        {
            let bare = key.split_once('=').map(|(_, bare)| bare).filter(|bare| !bare.trim_matches('=').is_empty());
            match &self.token_url {
                // A client's secret is for the token's issuer alone.
                Some(url) => {
                    let mut client = given.clone();
                    tries.extend(client.log_in_as_client(url.as_str(), None, bare.unwrap_or(key)).map(|()| client));
                }
                None => tries.extend(
                    bare.into_iter().chain([key.as_str()]).flat_map(|key| Credentials::guesses(key, &self.headers)),
                ),
            }
        }
        Ok(tries)
    }

    pub fn transport(&self, settings: &Settings) -> Result<Transport, Refusal> {
        let mut connection = Connection::default();
        connection.insecure = self.insecure;
        if let Some(path) = &self.cacert {
            connection.trust(&pem("--cacert", path)?).map_err(|why| format!("--cacert {}: {why}", path.display()))?;
        }
        if let Some(path) = &self.cert {
            let key = self.key.as_ref().map(|key| pem("--key", key)).transpose()?.unwrap_or_default();
            let both = [pem("--cert", path)?, key].join(&b'\n');
            connection.present(&both).map_err(|why| format!("--cert {}: {why}", path.display()))?;
        }
        if let Some(proxy) = &self.proxy {
            connection.go_through(proxy).map_err(|why| format!("--proxy: {why}"))?;
        }
        Ok(settings.transport(connection))
    }

    /// The same TLS and proxy options, for curl.
    pub fn curl_options(&self) -> Vec<String> {
        let files = [("--cacert", &self.cacert), ("--cert", &self.cert), ("--key", &self.key)];
        let files =
            files.into_iter().filter_map(|(flag, path)| Some(format!("{flag} {}", quoted(path.as_ref()?.to_str()?))));
        let proxy = self
            .proxy
            .as_ref()
            .map(|proxy| if proxy.contains('@') { "\"$RESTEST_KEY_PROXY\"".into() } else { quoted(proxy) });
        files
            .chain(self.insecure.then(|| "--insecure".into()))
            .chain(proxy.map(|proxy| format!("--proxy {proxy}")))
            .collect()
    }
}

/// Returns the names that the users' tokens give them.
pub fn log_in(engine: &Engine, process: &Process) -> Result<Vec<String>, Refusal> {
    let advice = |why| format!("{why}\ncheck the login's address and credentials; nothing was tested");
    Ok(process.handle.block_on(engine.log_in()).map_err(advice)?)
}
