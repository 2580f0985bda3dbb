//! Reads the OpenAPI document from a file, a URL or standard input, and keeps its text.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use restest_document::Api;
use restest_engine::Secrets;
use restest_text::{Parsed, Problem, RepeatedKeys};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::Config;
use crate::exit::Refusal;
use crate::process::Process;
use crate::{files, teaching};

/// How long a service that answers 503 is given to start, if the budget is longer.
const TO_BOOT: Duration = Duration::from_secs(30);

/// A document's files as they were read, so that it can be read again without them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sources {
    pub root: String,
    /// The text of each, by its URL.
    pub files: BTreeMap<String, String>,
    /// The text of each overlay that was applied to the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlays: Vec<String>,
}

pub struct Document {
    pub api: Arc<Api>,
    pub fetched_from: Option<Url>,
    pub sources: Sources,
    /// About the overlays.
    pub notices: Vec<String>,
}

impl Sources {
    pub fn read(&self) -> Result<Arc<Api>, Refusal> {
        let text = |url: &str| {
            self.files.get(url).map(|text| text.clone().into_bytes()).ok_or_else(|| "it was not recorded".to_owned())
        };
        let mut root = Parsed::new("the recorded document", text(&self.root)?, RepeatedKeys::LastWins)?;
        teaching::apply_overlays(&teaching::recorded("the recorded overlay", &self.overlays)?, &mut root)?;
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
        let hidden =
            |(url, text): (&String, &String)| (secrets.hide_in_input(url).into(), secrets.hide_in_input(text).into());
        Self {
            root: secrets.hide_in_input(&self.root).into(),
            files: self.files.iter().map(hidden).collect(),
            overlays: self.overlays.iter().map(|text| secrets.hide_in_input(text).into()).collect(),
        }
    }
}

impl Document {
    pub fn read(named: &str, config: &Config, process: &Process) -> Result<Self, Refusal> {
        let fetched_from = Url::parse(named).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let file_url = |path: &str| {
            std::path::absolute(path)
                .ok()
                .and_then(|path| Url::from_file_path(path).ok())
                .ok_or("the document's name is empty")
        };
        let url = fetched_from.clone().map_or_else(|| file_url(named), Ok)?;
        // Credentials go only to the API's own origin.
        let given = config.address.as_ref().map(|address| &address.url);
        let trusted = given.or(fetched_from.as_ref()).map(Url::origin);
        let base =
            given.map(Url::to_string).or(trusted.as_ref().map(url::Origin::ascii_serialization)).unwrap_or_default();
        let tries = config.access.for_fetching(given.is_some())?;
        let deadline = process.began + config.budget.min(TO_BOOT);
        let mut texts = BTreeMap::new();
        let mut fetch = |wanted: &Url, is_root: bool| {
            let mut answered = wanted.clone();
            let bytes = match wanted.scheme() {
                _ if named == "-" && *wanted == url => {
                    files::bounded(std::io::stdin()).map_err(|error| error.to_string())?
                }
                "file" => files::read(&wanted.to_file_path().map_err(|()| "it is not a path on this machine")?)?,
                "http" | "https" => {
                    let credentials = if trusted == Some(wanted.origin()) { &tries[..] } else { &[] };
                    let fetching = restest_engine::fetch(
                        wanted,
                        credentials,
                        base.trim_end_matches('/'),
                        &config.transport,
                        deadline,
                    );
                    let (bytes, last) =
                        process.handle.block_on(fetching).map_err(|why| format!("it can't be fetched: {why}"))?;
                    if is_root {
                        answered = last;
                    }
                    bytes
                }
                other => return Err(format!("`{other}:` addresses can't be read")),
            };
            texts.extend(std::str::from_utf8(&bytes).map(|text| (without_query(&answered), text.to_owned())));
            Ok((bytes, answered))
        };
        let name = if named == "-" {
            "standard input".into()
        } else {
            fetched_from.as_ref().map_or_else(|| named.into(), without_query)
        };
        // After a redirect, relative addresses are read from the last one (RFC 3986, 5.1.3).
        let (bytes, url) = fetch(&url, true).map_err(|why| Problem::new(&name, None, why))?;
        let mut root = Parsed::new(&name, bytes, RepeatedKeys::LastWins)?;
        let notices = teaching::apply_overlays(&config.overlays, &mut root)?;
        let api = restest_document::read(root, url.clone(), &mut |wanted| Ok(fetch(wanted, false)?.0))?.into();
        let sources = Sources {
            root: without_query(&url),
            files: texts,
            overlays: config.overlays.iter().map(|file| file.text.clone()).collect(),
        };
        Ok(Self { api, fetched_from: fetched_from.map(|_| url), sources, notices })
    }
}

/// Also without any login.
fn without_query(url: &Url) -> String {
    let mut bare = url.clone();
    bare.set_query(None);
    let _ = bare.set_password(None).and(bare.set_username(""));
    bare.into()
}
