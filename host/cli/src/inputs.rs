//! Everything that the user gave, read and checked before anything is sent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use restest_document::text::{Parsed, Problem, RepeatedKeys};
use restest_document::{Api, Skipped};
use restest_engine::{Credentials, Secrets};
use restest_generate::plan::{Pattern, Plan};
use restest_generate::{Dictionary, Generator, Setup};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::exit::Refusal;
use crate::files;
use crate::options::{Access, Generation};
use crate::plugins::Plugins;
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

pub struct Inputs {
    pub document: Document,
    pub plan: Plan,
    pub plan_text: String,
    pub settings: Settings,
    pub seed: u64,
    pub credentials: Credentials,
    pub secrets: Secrets,
    pub generator: Generator,
    pub plugins: Plugins,
    pub dictionary_names: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// About the plan, the dictionaries and the plugins. The document has its own.
    pub notices: Vec<String>,
    /// The time that loading plugins took, which the budget doesn't count.
    pub uncounted: Duration,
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

    pub fn credentials(&self, api: Option<&Api>) -> Result<Credentials, Refusal> {
        Ok(Credentials::parse(&self.keys(), &self.headers, api).map_err(|why| format!("--auth or -H: {why}"))?)
    }

    /// What to try on a document that needs credentials. Its schemes can't be known yet, so a bare key is tried
    /// in each usual way.
    fn for_fetching(&self) -> Result<Vec<Credentials>, Refusal> {
        // Without --url the document's host may not be the API's, so it gets nothing until it asks.
        let mut tries = Vec::from_iter(self.url.is_none().then(Credentials::default));
        tries.push(self.credentials(None)?);
        for key in self
            .keys()
            .iter()
            .filter(|key| !["header:", "query:", "cookie:"].iter().any(|start| key.starts_with(start)))
        {
            let bare = key.split_once('=').map(|(_, bare)| bare).filter(|bare| !bare.trim_matches('=').is_empty());
            tries.extend(
                bare.into_iter().chain([key.as_str()]).flat_map(|key| Credentials::guesses(key, &self.headers)),
            );
        }
        Ok(tries)
    }
}

impl Sources {
    pub fn read(&self) -> Result<Arc<Api>, Refusal> {
        let text = |url: &str| {
            self.files.get(url).map(|text| text.clone().into_bytes()).ok_or_else(|| "it was not recorded".to_owned())
        };
        let root = Parsed::new("the recorded document", text(&self.root)?, RepeatedKeys::LastWins)?;
        Ok(restest_document::read(root, Url::parse(&self.root)?, &mut |url| text(url.as_str()))?.into())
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
                    let transport = settings.transport();
                    let fetching = restest_engine::fetch(wanted, credentials, &transport, deadline);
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

pub fn plan_file(path: Option<&Path>) -> Result<(Parsed, Plan), Refusal> {
    let file = path.map_or_else(|| Ok(Plan::default_file()), files::parsed)?;
    let plan = Plan::read(&file, &restest_judge::kind_names())?;
    Ok((file, plan))
}

impl Inputs {
    /// `check_document` may refuse before plugins are started.
    pub fn read<T>(
        named: &str,
        access: &Access,
        given: &Generation,
        budget: Duration,
        process: &Process,
        check_document: impl FnOnce(&Document) -> Result<T, Refusal>,
    ) -> Result<(Self, T), Refusal> {
        let settings = Settings::read(&given.settings, &[])?;
        let (plan_file, plan) = plan_file(given.campaign.as_deref())?;
        let document = Document::read(named, access, &settings, budget, process)?;
        let checked = check_document(&document)?;
        let api = &document.api;
        let credentials = access.credentials(Some(api))?;
        let secrets = credentials.secrets();
        let mut notices = plan.operations.check(api, &plan_file)?;
        notices.extend(plan.unmatched_checks(api));
        let allowed = allowed(api, &plan, given, &mut notices)?;
        let dictionaries = dictionaries(&given.dictionary, api, &mut notices);
        let seed = given.seed.map_or_else(|| rand::TryRng::try_next_u32(&mut rand::rngs::SysRng).map(u64::from), Ok)?;

        let loading = Instant::now();
        let plugins = Plugins::load(&given.plugins, api, seed, &secrets, process)?;
        let uncounted = loading.elapsed();
        let dictionary_names: Vec<String> = dictionaries.iter().map(|dictionary| dictionary.name.clone()).collect();
        let source_names: Vec<&str> = plugins.providing("source").map(|plugin| plugin.manifest.name.as_str()).collect();
        notices.extend(plan.notices(&dictionary_names.iter().map(String::as_str).collect::<Vec<_>>(), &source_names));
        notices.extend(plugins.notices(api));

        let switched_off = settings.switched_off("operators").chain(settings.switched_off("series")).collect();
        let generator = Generator::new(Setup {
            api: api.clone(),
            plan: &plan,
            seed,
            dictionaries,
            extensions: plugins.extensions(),
            allowed,
            switched_off,
            overridden: credentials.overridden(),
        });
        let skipped = [&api.skipped[..], &generator.skipped].concat();
        notices.iter_mut().for_each(|notice| *notice = secrets.hide(notice).into());
        let plan_text = plan_file.text;
        Ok((
            Self {
                document,
                plan,
                plan_text,
                settings,
                seed,
                credentials,
                secrets,
                generator,
                plugins,
                dictionary_names,
                skipped,
                notices,
                uncounted,
            },
            checked,
        ))
    }

    pub fn all_notices(&self) -> Vec<String> {
        [&self.notices[..], &self.document.api.notices].concat()
    }

    /// Why there is nothing to test.
    pub fn emptiness(&self) -> Option<&'static str> {
        self.generator.testable.is_empty().then_some(match (self.document.api.operations.len(), self.skipped.len()) {
            (0, 0) => "the document has no operations under `paths`",
            (_, 0) => "the plan's filter, --include and --exclude leave no operation",
            _ => "no operation can be tested; `restest check` says why",
        })
    }
}

fn allowed(api: &Api, plan: &Plan, given: &Generation, notices: &mut Vec<String>) -> Result<Vec<usize>, Refusal> {
    let mut patterns = |flag: &str, written: &[String]| -> Result<Vec<Pattern>, Refusal> {
        let one = |text: &String| {
            let pattern = Pattern::new(text).map_err(|why| format!("{flag}: {why}"))?;
            if !api.operations.iter().any(|operation| pattern.matches(operation)) {
                let message = format!("{flag} '{text}' matches no operation; `restest check` lists them");
                // A misspelt exclusion would let through what it was meant to stop.
                if flag == "--exclude" && !pattern.is_only_a_method() {
                    return Err(message.into());
                }
                notices.push(message);
            }
            Ok(pattern)
        };
        written.iter().map(one).collect()
    };
    let (included, excluded) = (patterns("--include", &given.include)?, patterns("--exclude", &given.exclude)?);
    let is_allowed = |position: &usize| {
        let operation = &api.operations[*position];
        let is_in = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(operation));
        plan.operations.allows(operation) && (included.is_empty() || is_in(&included)) && !is_in(&excluded)
    };
    Ok((0..api.operations.len()).filter(is_allowed).collect())
}

/// An unreadable dictionary costs only its own values.
fn dictionaries(paths: &[PathBuf], api: &Api, notices: &mut Vec<String>) -> Vec<Dictionary> {
    let mut dictionaries = vec![];
    for path in paths {
        let is_data = |path: &PathBuf| {
            path.extension().is_some_and(|e| ["yaml", "yml", "json"].iter().any(|known| e.eq_ignore_ascii_case(known)))
                && path.is_file()
        };
        let mut inside: Vec<PathBuf> = std::fs::read_dir(path).map_or_else(
            |_| vec![path.clone()],
            |entries| entries.flatten().map(|entry| entry.path()).filter(is_data).collect(),
        );
        inside.sort();
        if inside.is_empty() {
            notices.push(format!("dictionary folder {} has no .yaml, .yml or .json file", path.display()));
        }
        for file in inside {
            match files::parsed(&file).and_then(|file| Dictionary::read(&file, api)) {
                Ok((dictionary, unusable)) => {
                    dictionaries.push(dictionary);
                    notices.extend(unusable.into_iter().map(|notice| format!("dictionary {notice}")));
                }
                Err(problem) => notices.push(format!("dictionary {problem} (none of its values are used)")),
            }
        }
    }
    dictionaries
}
