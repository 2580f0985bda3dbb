//! Everything that the user gave, read and checked before anything is sent.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use restest_document::text::Parsed;
use restest_document::{Api, Skipped};
use restest_engine::{Credentials, Secrets};
use restest_generate::plan::{Pattern, Plan};
use restest_generate::{Dictionary, Generator, Identity, Setup};

use crate::document::Document;
use crate::exit::Refusal;
use crate::files;
use crate::options::{Access, Generation};
use crate::plugins::Plugins;
use crate::process::Process;
use crate::settings::Settings;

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
    /// The operations that the filters let through, whichever shard has them.
    pub allowed: Vec<usize>,
    pub skipped: Vec<Skipped>,
    /// About the plan, the dictionaries and the plugins. The document has its own.
    pub notices: Vec<String>,
    /// The time that loading plugins took, which the budget doesn't count.
    pub uncounted: Duration,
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
        let seed = given.seed.map_or_else(|| crate::process::entropy().map(|number| number >> 32), Ok)?;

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
            allowed: allowed.clone(),
            switched_off,
            overridden: credentials.overridden(),
            identity: settings
                .is_on("schedule.protectIdentity")
                .then(|| Identity { names: credentials.names(), has_credentials: !credentials.is_empty() }),
            has_other_user: credentials.has_other_user(),
            shard: given.shard,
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
                allowed,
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

    pub fn has_empty_shard(&self) -> bool {
        self.generator.testable.is_empty() && self.allowed.len() > self.generator.skipped.len()
    }

    /// Why there is nothing to test.
    pub fn emptiness(&self) -> Option<&'static str> {
        self.generator.testable.is_empty().then_some(match (self.document.api.operations.len(), self.skipped.len()) {
            (0, 0) => "the document has no operations under `paths`",
            _ if self.has_empty_shard() => "this shard has no operation; the others have them all",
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
                let is_method = api.operations.iter().any(|operation| operation.method.eq_ignore_ascii_case(text));
                let advice = if is_method { "write a method in capitals" } else { "`restest check` lists them" };
                let message = format!("{flag} '{text}' matches no operation; {advice}");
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
