//! Reads the OpenAPI document from a file, a URL or standard input, and keeps its text.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use restest_document::Api;
use restest_document::text::{Parsed, Problem, RepeatedKeys};
use restest_engine::Secrets;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::exit::Refusal;
use crate::files;
use crate::options::Access;
use crate::process::Process;
use crate::settings::Settings;

/// How long a service that answers 503 is given to start, if the budget is longer.
const TO_BOOT: Duration = Duration::from_secs(30);

/// A document's files as they were read, so that it can be read again without them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sources {
    pub root: String,
    /// The text of each, by its URL.
    pub files: BTreeMap<String, String>,
}

pub struct Document {
    pub api: Arc<Api>,
    pub fetched_from: Option<Url>,
    pub sources: Sources,
}

impl Sources {
    pub fn read(&self) -> Result<Arc<Api>, Refusal> {
        let text = |url: &str| {
            self.files.get(url).map(|text| text.clone().into_bytes()).ok_or_else(|| "it was not recorded".to_owned())
        };
        let root = Parsed::new("the recorded document", text(&self.root)?, RepeatedKeys::LastWins)?;
        Ok(restest_document::read(root, Url::parse(&self.root)?, &mut |url| text(url.as_str()))?.into())
    }

    /// The root's path from the working folder, if it is beneath that, and else its URL.
    pub fn name(&self) -> String {
        let path =
            Url::parse(&self.root).ok().and_then(|url| url.to_file_path().ok().filter(|_| url.scheme() == "file"));
        let relative =
            path.and_then(|path| Some(path.strip_prefix(std::env::current_dir().ok()?).ok()?.to_str()?.into()));
        relative.unwrap_or_else(|| self.root.clone())
    }

    /// A fetched document's address may hold a key, and so may its examples.
    pub fn without(&self, secrets: &Secrets) -> Self {
        let hidden = |(url, text): (&String, &String)| (secrets.hide(url).into(), secrets.hide(text).into());
        Self { root: secrets.hide(&self.root).into(), files: self.files.iter().map(hidden).collect() }
    }
}

impl Document {
    pub fn read(
        named: &str,
        access: &Access,
        settings: &Settings,
        budget: Duration,
        process: &Process,
    ) -> Result<Self, Refusal> {
        let fetched_from = Url::parse(named).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let file_url = |path: &str| {
            std::path::absolute(path)
                .ok()
                .and_then(|path| Url::from_file_path(path).ok())
                .ok_or("the document's name is empty")
        };
        let url = fetched_from.clone().map_or_else(|| file_url(named), Ok)?;
        // Credentials go only to the API's own origin.
        let trusted = access
            .url
            .as_deref()
            .map(crate::address::parse)
            .transpose()?
            .or(fetched_from.clone())
            .map(|url| url.origin());
        let base = access.url.clone().or(trusted.as_ref().map(url::Origin::ascii_serialization)).unwrap_or_default();
        let transport = access.transport(settings)?;
        let (tries, deadline) = (access.for_fetching()?, process.began + budget.min(TO_BOOT));
        let mut sources = Sources { root: without_query(&url), files: BTreeMap::new() };
        let mut fetch = |wanted: &Url| {
            let bytes = match wanted.scheme() {
                _ if named == "-" && *wanted == url => {
                    files::bounded(std::io::stdin()).map_err(|error| error.to_string())?
                }
                "file" => files::read(&wanted.to_file_path().map_err(|()| "it is not a path on this machine")?)?,
                "http" | "https" => {
                    let credentials = if trusted == Some(wanted.origin()) { &tries[..] } else { &[] };
                    let fetching =
                        restest_engine::fetch(wanted, credentials, base.trim_end_matches('/'), &transport, deadline);
                    process.handle.block_on(fetching).map_err(|why| format!("it can't be fetched: {why}"))?
                }
                other => return Err(format!("`{other}:` addresses can't be read")),
            };
            sources.files.extend(std::str::from_utf8(&bytes).map(|text| (without_query(wanted), text.to_owned())));
            Ok(bytes)
        };
        let name = if named == "-" {
            "standard input".into()
        } else {
            fetched_from.as_ref().map_or_else(|| named.into(), without_query)
        };
        let root =
            Parsed::new(&name, fetch(&url).map_err(|why| Problem::new(&name, None, why))?, RepeatedKeys::LastWins)?;
        let api = restest_document::read(root, url.clone(), &mut fetch)?.into();
        Ok(Self { api, fetched_from, sources })
    }
}

/// Also without any login.
fn without_query(url: &Url) -> String {
    let mut bare = url.clone();
    bare.set_query(None);
    let _ = bare.set_password(None).and(bare.set_username(""));
    bare.into()
}
