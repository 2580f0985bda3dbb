//! Puts the parts together, in one way for every command.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use restest_campaign::{Campaign, HeadStart, Limits, Replayer};
use restest_checks::CHECKS;
use restest_document::{Api, Skipped};
use restest_engine::{Credentials, Engine, Secrets};
use restest_generate::{Generator, Identity, Setup};
use restest_judge::{Judge, Level};
use restest_model::Model;
use restest_ownership::Ownership;
use restest_plan::{Dictionary, Kind, Plan, Source};
use restest_plugin_api::Severity;
use restest_teach::workflow::read_workflows;
use restest_wire::Base;

use crate::access_rules::AccessRules;
use crate::config::Config;
use crate::exit::Refusal;
use crate::plugin_roles;
use crate::plugins::Plugins;
use crate::process::{Process, entropy};
use crate::record::Record;
use crate::teaching;

pub struct Wiring<'a> {
    pub config: &'a Config,
    pub process: &'a Process,
    pub model: Arc<Model>,
    pub plan: Plan,
    pub credentials: Credentials,
    pub secrets: Secrets,
    pub plugins: Plugins,
    /// About the plan, the dictionaries and the plugins. The document has its own.
    pub notices: Vec<String>,
    /// When the run began, less the time that loading plugins took, which the budget doesn't count.
    pub began: Instant,
}

/// The credentials and the plugins, which come together since a plugin may bring the users.
struct Callers {
    credentials: Credentials,
    secrets: Secrets,
    plugins: Plugins,
    loading: Duration,
}

impl Callers {
    fn new(config: &Config, api: &Api, seed: u64, process: &Process) -> Result<Self, Refusal> {
        let mut credentials = config.access.credentials(Some(api))?;
        let (secrets, loading) = (credentials.secrets(), Instant::now());
        let plugins = Plugins::load(&config.plugins, api, seed, &secrets, process)?;
        for plugin in plugins.providing("login") {
            credentials.log_in_with(plugin_roles::logins(plugin))?;
        }
        Ok(Self { credentials, secrets, plugins, loading: loading.elapsed() })
    }
}

impl<'a> Wiring<'a> {
    /// For a new run.
    pub fn new(config: &'a Config, api: Arc<Api>, process: &'a Process) -> Result<Self, Refusal> {
        let plan = &config.plan;
        let callers = Callers::new(config, &api, config.seed, process)?;
        let mut notices = plan.operations.check(&api, &config.plan_file)?;
        notices.extend(plan.unmatched_checks(&api));
        let allowed = config.selection.allowed(&api, &plan.operations, &mut notices)?;
        let (mut model, users) = (Model::new(api, &allowed), callers.credentials.user_names());
        config.access_rules.check(&model.api, &users)?;
        model.access = config.access_rules.policy(&model.api, &users);
        let (workflows, unusable) =
            read_workflows(&config.workflows, &model.api).map_err(|problem| format!("--workflow {problem}"))?;
        notices.extend(unusable.into_iter().map(|notice| format!("workflow {notice}")));
        if !(workflows.is_empty() && callers.plugins.checks.is_empty())
            && plan.strategies.iter().all(|strategy| strategy.kind != Kind::Sequences)
        {
            notices.push(
                "the plan never runs a workflow or a plugin's check; give it a strategy with `kind: sequences`".into(),
            );
        }
        model.workflows = workflows;
        let mut wiring = Self::of(config, model, plan.clone(), callers, process);
        wiring.notices.splice(..0, notices);
        Ok(wiring)
    }

    /// For looking at an earlier run again. It has that run's document, plan, operations and plain headers.
    pub fn recorded(config: &'a Config, record: &Record, process: &'a Process) -> Result<Self, Refusal> {
        let api = record.document.read()?;
        let mut callers = Callers::new(config, &api, record.seed.parse().unwrap_or_default(), process)?;
        let credentials = &mut callers.credentials;
        let given_now = credentials.overridden();
        let kept = record.headers.iter().filter(|(name, _)| given_now.iter().all(|(_, now)| now != name));
        credentials.headers.extend(kept.cloned());
        let named = record.operations.iter().chain(&record.other_operations);
        let allowed: Vec<usize> = named.filter_map(|name| api.position(name)).collect();
        let mut model = Model::new(api, &allowed);
        model.workflows =
            read_workflows(&teaching::recorded("the recorded workflow", &record.workflows)?, &model.api)?.0;
        let recorded = AccessRules::of_text("the recorded access rules", &record.access.to_string())?;
        let rules = if config.access_rules.source.is_null() { &recorded } else { &config.access_rules };
        let is_as_then = credentials.user_count() < 2 && !record.users.is_empty();
        model.access =
            rules.policy(&model.api, &if is_as_then { record.users.clone() } else { credentials.user_names() });
        Ok(Self::of(config, model, record.read_plan()?, callers, process))
    }

    fn of(config: &'a Config, model: Model, plan: Plan, callers: Callers, process: &'a Process) -> Self {
        let Callers { credentials, secrets, plugins, loading } = callers;
        let (began, notices) = (process.began + loading, plugins.notices(&model.api));
        Self { config, process, model: model.into(), plan, credentials, secrets, plugins, notices, began }
    }

    /// Also returns the names of the dictionaries. A generator that only replays takes nothing from plugins.
    pub fn generator(&mut self, only_replays: bool) -> Result<(Generator, Vec<String>), Refusal> {
        let Self { config, model, credentials, .. } = &*self;
        let mut notices = vec![];
        let mut dictionaries = vec![];
        for file in &config.dictionaries {
            let (dictionary, unusable) =
                Dictionary::read(file, &model.api).map_err(|problem| format!("--dictionary {problem}"))?;
            notices.extend(unusable.into_iter().map(|notice| format!("dictionary {notice}")));
            dictionaries.push(dictionary);
        }
        let names: Vec<String> = dictionaries.iter().map(|dictionary| dictionary.name.clone()).collect();
        let sources: Vec<&str> = self.plugins.providing("source").map(|plugin| plugin.manifest.name.as_str()).collect();
        notices.extend(self.plan.notices(&names.iter().map(String::as_str).collect::<Vec<_>>(), &sources));
        let reading = Instant::now();
        let traffic = teaching::traffic(if only_replays { &[] } else { &config.traffic }, &model.api, &mut notices)?;
        let reading = reading.elapsed();
        if !traffic.requests.is_empty() && self.plan.sources().all(|source| *source != Source::Traffic) {
            notices.push("the plan never asks `traffic`; add `- source: traffic` to a strategy".into());
        }
        let ownership = Ownership::new(model.clone(), config.selection.consent(&model.api), config.cleanup);
        let identity = Identity { names: credentials.names(), has_credentials: !credentials.is_empty() };
        let generator = Generator::new(Setup {
            model: model.clone(),
            ownership: Rc::new(ownership.into()),
            // A replay makes things with all that restest knows, whatever the run's plan was.
            plan: if only_replays { &config.plan } else { &self.plan },
            dictionaries,
            traffic: traffic.into(),
            extensions: if only_replays { Default::default() } else { self.plugins.extensions() },
            switched_off: config.settings.operators_off(),
            overridden: credentials.overridden(),
            identity: config.settings.protect_identity.then_some(identity),
            shard: config.shard,
        });
        self.notices.extend(notices);
        self.began += reading;
        Ok((generator, names))
    }

    pub fn judge(&self) -> Judge {
        let by_plan = self.plan.checks.iter().map(|one| Level {
            kind: one.kind.clone(),
            severity: one.level,
            only: one.only.clone(),
        });
        let by_setting =
            self.config.settings.kinds_off().into_iter().map(|kind| Level { kind, severity: None, only: None });
        Judge::new(self.model.clone(), self.plugins.oracles(), by_plan.chain(by_setting).collect())
    }

    pub fn engine(&self, base: &Base) -> Result<Engine, Refusal> {
        let allowed: Vec<usize> = self.model.allowed().collect();
        let (api, transport) = (self.model.api.clone(), self.config.transport.clone());
        Ok(Engine::new(api, base, &allowed, &self.credentials, self.secrets.clone(), transport, self.began)?
            .signed_by(self.plugins.providing("signer").map(plugin_roles::signer).collect()))
    }

    /// It makes things with all that restest knows, and has made none yet.
    pub fn replayer<'e>(&mut self, base: &Base, engine: &'e Engine) -> Result<Replayer<'e>, Refusal> {
        let (generator, _) = self.generator(true)?;
        Ok(self.replayer_with(generator, base, engine))
    }

    pub fn replayer_with<'e>(&self, generator: Generator, base: &Base, engine: &'e Engine) -> Replayer<'e> {
        let (runtime, seed) = (self.process.handle.clone(), entropy().unwrap_or(!self.config.seed));
        let mut replayer = Replayer::new(base.clone(), engine, runtime, generator, self.judge(), seed);
        replayer.interval = self.config.interval;
        replayer
    }

    pub fn campaign(&self, base: &Base, engine: &Arc<Engine>, head_start: HeadStart) -> Campaign<'_> {
        let Self { config, process, .. } = *self;
        let has_checks = self.plan.strategies.iter().any(|strategy| strategy.kind == Kind::Sequences);
        let checks_off = config.settings.checks_off();
        let is_on = |name: &str| has_checks && !checks_off.iter().any(|off| off == name);
        let least_that_fails = if config.settings.fail_on_warnings { Severity::Warning } else { Severity::Error };
        let limits = Limits {
            budget: config.budget,
            may_end_early: config.is_budget_automatic,
            settles: config.compares().then_some(least_that_fails),
            most_requests: config.most_requests,
            most_in_flight: config.settings.most_in_flight.0 as usize,
            interval: config.interval,
            opening_lap: config.settings.opening_lap,
        };
        Campaign {
            base: base.clone(),
            plan: &self.plan,
            checks: CHECKS
                .iter()
                .chain(&self.plugins.checks)
                .copied()
                .filter(|check| is_on(check.about().name))
                .collect(),
            seed: config.seed,
            limits,
            head_start,
            engine: engine.clone(),
            runtime: process.handle.clone(),
            interruptions: &process.signals.count,
            out_of_time: &process.out_of_time,
        }
    }

    /// Logs each user in, and tells the generator the names that their tokens give them.
    pub fn log_in(&self, engine: &Engine, generator: &mut Generator) -> Result<(), Refusal> {
        let advice = |why| format!("{why}\ncheck the login's address and credentials; nothing was tested");
        generator.protect(self.process.handle.block_on(engine.log_in()).map_err(advice)?);
        Ok(())
    }

    /// Its own and, with `of_the_document`, the document's.
    pub fn shown_notices(&self, of_the_document: bool) -> Vec<String> {
        let theirs = self.model.api.notices.iter().filter(|_| of_the_document);
        self.notices.iter().chain(theirs).map(|notice| self.secrets.hide_in_input(notice).into()).collect()
    }

    pub fn skipped(&self, generator: &Generator) -> Vec<Skipped> {
        [&self.model.api.skipped[..], &generator.skipped].concat()
    }

    /// How long plugins are given to have values ready.
    pub fn fill(&self, generator: &Generator, at_most: Duration) {
        self.plugins.fill(generator, self.config.seed, at_most);
    }

    pub fn has_empty_shard(&self, generator: &Generator) -> bool {
        generator.testable.is_empty()
            && self.model.allowed().count() > generator.skipped.len() + generator.left_out.len()
    }

    /// Why there is nothing to test, if there is nothing.
    pub fn emptiness(&self, generator: &Generator) -> Option<&'static str> {
        if !generator.testable.is_empty() {
            return None;
        }
        Some(match (self.model.api.operations.len(), self.skipped(generator).len()) {
            (0, 0) => "the document has no operations under `paths`",
            _ if self.has_empty_shard(generator) => "this shard has no operation; the others have them all",
            _ if !generator.left_out.is_empty() => {
                "every operation could only change what the run didn't make; if anything on this API may be changed, add --disposable"
            }
            (_, 0) => "the plan's filter, --include and --exclude leave no operation",
            _ => "no operation can be tested; `restest check` says why",
        })
    }
}
