//! Loads the plugins that the user gave, and hands each part of them to whoever needs it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use restest_document::Api;
use restest_engine::Secrets;
use restest_generate::{Extensions, Generator, Lane, Stream};
use restest_judge::PluginOracle;
use restest_loader::{Given, Host, Plugin, Source, State};
use restest_plugin_api::protocol::Initialize;
use restest_plugin_api::{Listener, Value};
use restest_report::PluginSummary;

use crate::exit::Refusal;
use crate::process::Process;
use crate::project::Project;
use crate::{console, options};

/// How long the opening lap waits for programs to have values ready.
const HEAD_START: Duration = Duration::from_secs(2);

/// The plugins that the user named, each with its config.
pub struct Wanted {
    pub given: Vec<(Given, Value)>,
    allow_native: bool,
}

impl Wanted {
    pub fn new(options: &options::Plugins, project: &Project) -> Result<Self, Refusal> {
        let mut given: Vec<Given> = options.plugin.iter().cloned().map(Given::File).collect();
        for (position, line) in options.plugin_cmd.iter().enumerate() {
            let folder = if position < project.plugin_commands { &project.folder } else { Path::new("") };
            given.push(Given::command(line, folder).map_err(|why| format!("--plugin-cmd {line}: {why}"))?);
        }
        let configs = configs(options, &given)?;
        Ok(Self { given: given.into_iter().zip(configs).collect(), allow_native: options.allow_native })
    }
}

/// Stops them all when dropped.
#[derive(Default)]
pub struct Plugins {
    pub all: Vec<Arc<Plugin>>,
    pub checks: Vec<&'static dyn restest_checks::Check>,
    sources: Vec<(Arc<Plugin>, Source)>,
}

fn cache_folder() -> Option<PathBuf> {
    let set = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(
        set("XDG_CACHE_HOME")
            .or_else(|| set("LOCALAPPDATA"))
            .or_else(|| Some(set("HOME")?.join(".cache")))?
            .join("restest/components"),
    )
}

fn configs(options: &options::Plugins, given: &[Given]) -> Result<Vec<Value>, Refusal> {
    let (stems, mut configs) = (given.iter().map(Given::stem).collect::<Vec<_>>(), vec![Value::Null; given.len()]);
    for written in &options.plugin_config {
        let named =
            written.split_once('=').and_then(|(name, file)| Some((stems.iter().position(|stem| stem == name)?, file)));
        let (position, file) = match named {
            Some(named) => named,
            None if given.is_empty() => {
                return Err("--plugin-config needs a plugin; give one with --plugin or --plugin-cmd".into());
            }
            None if given.len() == 1 && (!written.contains('=') || std::path::Path::new(written).exists()) => {
                (0, written.as_str())
            }
            None => {
                return Err(format!(
                    "--plugin-config {written} names no plugin; write NAME=FILE, where NAME is one of: {}",
                    stems.join(", ")
                )
                .into());
            }
        };
        configs[position] = crate::files::parsed(file.as_ref())?.value;
    }
    Ok(configs)
}

impl Plugins {
    pub fn load(wanted: &Wanted, api: &Api, seed: u64, secrets: &Secrets, process: &Process) -> Result<Self, Refusal> {
        let is_secret = |name: &str, value: &[u8]| {
            name == "RESTEST_AUTH"
                || name.starts_with("RESTEST_KEY_")
                || (!["PATH", "HOME"].contains(&name) && secrets.is_in(value))
        };
        let withheld = std::env::vars_os()
            .filter(|(name, value)| is_secret(&name.to_string_lossy(), value.as_encoded_bytes()))
            .map(|(name, _)| name)
            .collect();
        let hidden = secrets.clone();
        let host = Host {
            hide: Arc::new(move |value| _ = hidden.hide_in(value)),
            runtime: process.handle.clone(),
            cache: cache_folder(),
            allow_native: wanted.allow_native,
            withheld,
            out_of_time: process.out_of_time.clone(),
        };
        let mut plugins = Self::default();
        for (one, config) in &wanted.given {
            let mut initialize = Initialize::default();
            initialize.seed = seed.to_string();
            initialize.config = config.clone();
            initialize.api.title.clone_from(&api.title);
            initialize.api.operations = api.operations.iter().map(|operation| operation.name.to_string()).collect();
            let plugin = with_patience(one, || Plugin::load(one, initialize, &host))
                .map_err(|why| format!("the plugin {one} can't be used: {}", secrets.hide(&why)))?;
            let is_taken = plugins.all.iter().any(|other| other.manifest.name == plugin.manifest.name);
            plugins.all.push(plugin.clone());
            if is_taken {
                return Err(format!(
                    "two plugins are called `{}`; give only one, or rename one with `restest plugin pack`",
                    plugin.manifest.name
                )
                .into());
            }
        }
        plugins.sources = plugins.providing("source").map(|plugin| (plugin.clone(), plugin.source())).collect();
        plugins.checks =
            plugins.providing("check").flat_map(|plugin| crate::plugin_roles::checks(plugin, secrets)).collect();
        plugins.checks.iter().for_each(|check| restest_checks::add_check(*check));
        Ok(plugins)
    }

    pub fn providing<'a>(&'a self, role: &'a str) -> impl Iterator<Item = &'a Arc<Plugin>> {
        self.all.iter().filter(move |plugin| plugin.provides(role))
    }

    pub fn notices(&self, api: &Api) -> Vec<String> {
        let unknown = |plugin: &Arc<Plugin>| {
            let wanted = plugin.manifest.operations.as_ref()?;
            let is_idle = wanted.iter().all(|name| api.position(name).is_none());
            is_idle.then(|| {
                format!("the plugin `{}` wants only operations that this document doesn't have", plugin.manifest.name)
            })
        };
        let idle = self.all.iter().filter(|plugin| plugin.manifest.provides.is_empty() && !plugin.listens());
        let idle = idle.map(|plugin| format!("the plugin `{}` provides nothing", plugin.manifest.name));
        self.all.iter().filter_map(unknown).chain(idle).collect()
    }

    pub fn extensions(&self) -> Extensions {
        Extensions {
            sources: self
                .sources
                .iter()
                .map(|(plugin, source)| (plugin.manifest.name.clone(), Box::new(source.clone()) as _))
                .collect(),
            operators: self
                .providing("operator")
                .map(|plugin| (format!("plugin:{}", plugin.manifest.name), plugin.operator()))
                .collect(),
        }
    }

    pub fn listeners(&self) -> Vec<Box<dyn Listener>> {
        self.all.iter().filter(|plugin| plugin.listens()).map(Plugin::listener).collect()
    }

    pub fn oracles(&self) -> Vec<PluginOracle> {
        self.providing("oracle").map(|plugin| (plugin.manifest.name.clone(), plugin.oracle())).collect()
    }

    /// Asks programs for values ahead of need, and gives them a moment to answer.
    pub fn fill(&self, generator: &Generator, seed: u64, at_most: Duration) {
        let programs: Vec<_> = self.sources.iter().filter(|(plugin, _)| plugin.form == "program").collect();
        let (deadline, mut stream) = (Instant::now() + HEAD_START.min(at_most), Stream::new(seed, Lane::Probe, 0));
        if !programs.is_empty() {
            generator.foresee(|question| programs.iter().for_each(|(_, source)| source.foresee(question, &mut stream)));
        }
        while programs.iter().any(|(plugin, _)| plugin.is_busy()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn summaries(&self, secrets: &Secrets) -> Vec<PluginSummary> {
        let summary = |plugin: &Arc<Plugin>| PluginSummary {
            name: plugin.manifest.name.clone(),
            version: plugin.manifest.version.clone(),
            state: match plugin.state() {
                State::Ok => "ok",
                State::Restarted => "restarted",
                State::Disabled => "disabled",
            }
            .into(),
            signs: plugin.provides("signer"),
            trouble: plugin.trouble().map(|trouble| secrets.hide(&trouble).into()),
        };
        self.all.iter().map(summary).collect()
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        std::thread::scope(|scope| self.all.iter().for_each(|plugin| _ = scope.spawn(|| plugin.stop())));
    }
}

/// Says what is going on if loading takes long, as compiling a large component for the first time does.
fn with_patience<T>(given: &Given, load: impl FnOnce() -> T) -> T {
    let (done, waiting) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if waiting.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
                console::note(&match given {
                    Given::File(_) => {
                        format!("compiling {given}; the result is cached, so only this first load is slow")
                    }
                    Given::Command(_) => format!("waiting for `{given}` to answer `initialize`"),
                });
            }
        });
        let loaded = load();
        drop(done);
        loaded
    })
}
