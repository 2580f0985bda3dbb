//! Flags, the environment and the files that they name, as one typed and checked value. Nothing past this point sees
//! the command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use restest_engine::Transport;
use restest_generate::Shard;
use restest_plan::Plan;
use restest_report::Setting;
use restest_text::Parsed;

use crate::acceptance::Acceptance;
use crate::access::Access;
use crate::access_rules::AccessRules;
use crate::address::Address;
use crate::exit::Refusal;
use crate::files;
use crate::options::RunOptions;
use crate::plugins::Wanted;
use crate::project::Project;
use crate::selection::Selection;
use crate::settings::Settings;
use crate::spelling::Budget;

const USUAL_BUDGET: Duration = Duration::from_secs(60);

const LONGEST_AUTOMATIC_BUDGET: Duration = Duration::from_secs(600);

pub struct Output {
    pub folder: PathBuf,
    /// The names of the formats beside those that are always written.
    pub formats: Vec<String>,
    pub baselines: Vec<PathBuf>,
    pub store: bool,
}

pub struct Config {
    pub address: Option<Address>,
    pub access: Access,
    pub transport: Transport,
    /// For an automatic one, the most that it may come to.
    pub budget: Duration,
    pub is_budget_automatic: bool,
    pub against: Option<Address>,
    pub cache: Option<PathBuf>,
    pub accepted: Vec<Acceptance>,
    pub access_rules: AccessRules,
    pub most_requests: Option<u64>,
    /// The least time between two requests.
    pub interval: Duration,
    pub seed: u64,
    pub plan: Plan,
    pub plan_file: Parsed,
    pub dictionaries: Vec<Parsed>,
    /// These can be large, so each is read once the document is known.
    pub traffic: Vec<PathBuf>,
    pub workflows: Vec<Parsed>,
    pub overlays: Vec<Parsed>,
    pub selection: Selection,
    pub shard: Option<Shard>,
    pub cleanup: bool,
    pub plugins: Wanted,
    pub output: Output,
    pub settings: Settings,
}

impl Config {
    /// A command that lacks some of `run`'s options leaves them at their defaults. `recorded` are the settings of an
    /// earlier run.
    pub fn new(options: RunOptions, recorded: &[Setting], project: &Project) -> Result<Self, Refusal> {
        let RunOptions { generation, reports, access, .. } = options;
        let settings = Settings::read(
            &[recorded, &project.settings].concat(),
            generation.settings.settings.as_deref(),
            &generation.settings.set,
        )?;
        let plan_file = generation.plan.as_deref().map_or_else(|| Ok(Plan::default_file()), files::parsed)?;
        let by_setting = settings.most_per_minute.get().map(|count| Duration::from_secs_f64(60.0 / count as f64));
        Ok(Self {
            address: access.url.as_deref().map(|url| Address::parse("--url", url)).transpose()?,
            against: options.against.as_deref().map(|url| Address::parse("--against", url)).transpose()?,
            cache: options.cache,
            accepted: project.accepted.clone(),
            access_rules: project.access.clone(),
            transport: Transport {
                connection: crate::access::connection(&access)?,
                connect_timeout: settings.connect_timeout,
                read_timeout: settings.read_timeout,
                most_body_bytes: settings.most_reply_bytes.0,
                user_agent: settings.user_agent.clone(),
            },
            access: Access::new(access, if project.has_auth_command { &project.folder } else { Path::new("") })?,
            budget: match options.budget {
                Some(Budget::Fixed(budget)) => budget,
                Some(Budget::Automatic) => LONGEST_AUTOMATIC_BUDGET,
                None => USUAL_BUDGET,
            },
            is_budget_automatic: options.budget == Some(Budget::Automatic),
            most_requests: options.max_requests.or(settings.most_requests.get()),
            interval: options.rate.or(by_setting).unwrap_or_default(),
            // Short enough to type.
            seed: generation.seed.map_or_else(|| crate::process::entropy().map(|number| number >> 32), Ok)?,
            plan: Plan::read(&plan_file, &crate::kinds::names())?,
            plan_file,
            dictionaries: dictionary_files(&generation.dictionary)?,
            traffic: generation.traffic,
            workflows: crate::teaching::parsed("--workflow", &generation.workflow)?,
            overlays: crate::teaching::parsed("--overlay", &generation.overlay)?,
            selection: Selection::new(generation.include, generation.exclude, generation.disposable)?,
            shard: generation.shard,
            cleanup: options.cleanup,
            plugins: Wanted::new(&generation.plugins, project)?,
            output: Output {
                folder: reports.out.unwrap_or_else(|| project.out()),
                formats: reports.report,
                baselines: reports.baseline,
                store: options.store,
            },
            settings,
        })
    }

    /// Whether only what is new, against a baseline or the base build, fails the run.
    pub fn compares(&self) -> bool {
        self.against.is_some() || !self.output.baselines.is_empty()
    }
}

fn dictionary_files(paths: &[PathBuf]) -> Result<Vec<Parsed>, Refusal> {
    let is_data = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        path.is_file() && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    let mut parsed = vec![];
    for path in paths {
        let mut inside: Vec<PathBuf> = match std::fs::read_dir(path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(is_data).collect(),
            Err(_) => vec![path.clone()],
        };
        if inside.is_empty() {
            return Err(format!(
                "--dictionary {} has no .yaml, .yml or .json file; add one, or leave it out",
                path.display()
            )
            .into());
        }
        inside.sort();
        for file in inside {
            parsed.push(files::parsed(&file).map_err(|problem| format!("--dictionary {problem}"))?);
        }
    }
    Ok(parsed)
}
