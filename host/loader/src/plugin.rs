//! A loaded plugin, whatever its form.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use restest_plugin_api::protocol::{Initialize, Manifest, VERSION};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::child::CommandLine;
use crate::component::Sandboxed;
use crate::inline::{Inline, Instance};
use crate::library::Native;
use crate::pack::{as_component, packed};
use crate::program::Program;
use crate::standing::{Failure, Standing, State};

const MOST_FILE_BYTES: u64 = 256 << 20;
const ROLES: [&str; 6] = ["source", "operator", "oracle", "check", "signer", "login"];
const MOST_CHECKS_OR_USERS: usize = 100;

/// A plugin as the user named it.
#[derive(Clone, Debug)]
pub enum Given {
    File(PathBuf),
    Command(CommandLine),
}

/// What every plugin of a run shares.
#[derive(Clone)]
pub struct Host {
    pub runtime: Handle,
    /// Where compiled components are kept.
    pub cache: Option<PathBuf>,
    pub allow_native: bool,
    /// Environment variables that no program may see.
    pub withheld: Vec<OsString>,
    /// Takes credentials out of what comes from the document, whose examples may hold the user's own key.
    pub hide: Arc<dyn Fn(&mut Value) + Send + Sync>,
    /// Once set, nothing waits for a plugin any more.
    pub out_of_time: Arc<AtomicBool>,
}

pub(crate) enum Link {
    Inline(Inline),
    Program(Program),
}

pub struct Plugin {
    pub manifest: Manifest,
    /// `component`, `library` or `program`.
    pub form: &'static str,
    pub(crate) link: Link,
    pub(crate) host: Host,
    /// Calls to `suggest` that a program has yet to answer.
    pub(crate) unanswered: AtomicUsize,
    standing: Standing,
}

impl Given {
    /// `folder` is its working folder; an empty one is restest's own.
    pub fn command(line: &str, folder: &Path) -> Result<Self, String> {
        shlex::split(line)
            .filter(|words| !words.is_empty())
            .map(|words| Self::Command(CommandLine { words, folder: folder.into() }))
            .ok_or_else(|| "the command is empty, or has a quote that isn't closed".into())
    }

    /// What `--plugin-config` calls it: the stem of its file, or of a command's last word that names a file.
    pub fn stem(&self) -> String {
        let path = match self {
            Self::File(path) => path,
            Self::Command(CommandLine { words, folder }) => words
                .iter()
                .rev()
                .map(Path::new)
                .find(|path| folder.join(path).is_file())
                .unwrap_or_else(|| Path::new(words.last().map_or("", String::as_str))),
        };
        path.file_stem().unwrap_or_default().to_string_lossy().into()
    }
}

impl std::fmt::Display for Given {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Command(command) => f.write_str(&command.words.join(" ")),
        }
    }
}

impl Plugin {
    /// Loads and initialises. Call it from outside the runtime.
    pub fn load(given: &Given, mut initialize: Initialize, host: &Host) -> Result<Arc<Self>, String> {
        let standing = Standing::default();
        initialize.protocol = VERSION;
        let params = |initialize: &Initialize| serde_json::to_string(initialize).unwrap_or_default();
        let mut packed_name = None;
        let (form, started) = match given {
            Given::Command(command) => {
                // On a worker, because a child is ended when the thread that started it ends.
                let start = host.runtime.spawn(Program::start(
                    command.clone(),
                    host.withheld.clone(),
                    params(&initialize),
                    standing.clone(),
                ));
                let started = host.runtime.block_on(start).map_err(|error| error.to_string())?;
                ("program", started.map(|(program, manifest)| (Link::Program(program), manifest)))
            }
            Given::File(path) => {
                let (form, instance) = open(path, host, &standing, &mut initialize, &mut packed_name)?;
                (
                    form,
                    Inline::start(instance, params(&initialize), standing.clone())
                        .map(|(inline, manifest)| (Link::Inline(inline), manifest)),
                )
            }
        };
        let (link, mut manifest): (Link, Manifest) =
            started.map_err(|failure| standing.with_log(&format!("it failed to initialize: {}", failure.reason())))?;
        manifest.name = packed_name.unwrap_or(manifest.name);
        let plugin = Self { manifest, form, link, host: host.clone(), unanswered: AtomicUsize::new(0), standing };
        check(&plugin.manifest).inspect_err(|_| plugin.stop())?;
        Ok(Arc::new(plugin))
    }

    pub fn provides(&self, role: &str) -> bool {
        self.manifest.provides.iter().any(|provided| provided == role)
    }

    pub fn listens(&self) -> bool {
        self.manifest.listens.iter().flatten().any(|kind| kind == "interaction")
    }

    /// Whether its answers follow from the seed alone.
    pub fn is_repeatable(&self) -> bool {
        !self.provides("source")
            || (matches!(self.link, Link::Inline(_)) && !self.listens() && !self.provides("oracle"))
    }

    pub(crate) fn cares_about(&self, operation: &str) -> bool {
        self.manifest.operations.as_ref().is_none_or(|names| names.iter().any(|name| name == operation))
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.host.out_of_time.load(Ordering::Relaxed)
    }

    /// Whether a program has been asked for values that it has yet to give.
    pub fn is_busy(&self) -> bool {
        self.unanswered.load(Ordering::Relaxed) > 0 && self.state() != State::Disabled
    }

    pub fn state(&self) -> State {
        self.standing.state()
    }

    /// Why it last broke, and the end of its log.
    pub fn trouble(&self) -> Option<String> {
        self.standing.trouble()
    }

    /// One call, waited for whatever the form.
    pub fn call<T: DeserializeOwned + Send + 'static>(
        self: &Arc<Self>,
        method: &'static str,
        params: String,
    ) -> Result<T, Failure> {
        match &self.link {
            Link::Inline(inline) => inline.call(method, &params),
            Link::Program(_) => self
                .host
                .runtime
                .block_on(self.host.runtime.spawn(self.clone().call_program(method, params)))
                .map_err(|error| Failure::Broken(error.to_string()))?,
        }
    }

    pub(crate) async fn call_program<T: DeserializeOwned>(
        self: Arc<Self>,
        method: &'static str,
        params: String,
    ) -> Result<T, Failure> {
        match &self.link {
            Link::Program(program) => program.call(method, &params).await,
            Link::Inline(_) => Err(Failure::Broken("it is not a program".into())),
        }
    }

    pub fn stop(&self) {
        match &self.link {
            Link::Inline(inline) => inline.last_call("shutdown", "{}"),
            Link::Program(program) => self.host.runtime.block_on(program.stop()),
        }
    }
}

fn open(
    path: &Path,
    host: &Host,
    standing: &Standing,
    initialize: &mut Initialize,
    name: &mut Option<String>,
) -> Result<(&'static str, Box<dyn Instance>), String> {
    let unreadable = |error: std::io::Error| format!("it can't be read: {error}");
    if std::fs::metadata(path).map_err(unreadable)?.len() > MOST_FILE_BYTES {
        return Err("it is larger than the limit of 256 MiB".into());
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if bytes.starts_with(b"\0asm") => {}
        Some("so" | "dylib" | "dll") if host.allow_native => {
            return Ok(("library", Box::new(Native::open(path, standing.clone())?)));
        }
        Some("so" | "dylib" | "dll") => {
            return Err("a native library has no sandbox and can crash restest; add --allow-native to load it".into());
        }
        _ => return Err("it is neither WebAssembly nor a native library; give a program with --plugin-cmd".into()),
    }
    let component = as_component(bytes)?;
    if let Some(packed) = packed(&component)? {
        *name = Some(packed.name);
        if initialize.config.is_null() {
            initialize.config = packed.config;
        }
    }
    let seed = initialize.seed.parse().unwrap_or_default();
    Ok((
        "component",
        Box::new(Sandboxed::compile(
            &component,
            host.cache.as_deref(),
            host.runtime.clone(),
            seed,
            standing.clone(),
            host.out_of_time.clone(),
        )?),
    ))
}

fn check(manifest: &Manifest) -> Result<(), String> {
    let Manifest { protocol, name, provides, .. } = manifest;
    if *protocol != VERSION {
        return Err(format!("it speaks protocol {protocol}, and this restest speaks protocol {VERSION}"));
    }
    let (checks, users) =
        (manifest.checks.as_deref().unwrap_or_default(), manifest.users.as_deref().unwrap_or_default());
    let is_a_name = |name: &&String| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    if let Some(name) = [name].into_iter().chain(checks).chain(users).find(|name| !is_a_name(name)) {
        return Err(format!("its name, {name:?}, must be 1 to 64 letters, digits, dots, hyphens and underscores"));
    }
    if checks.len().max(users.len()) > MOST_CHECKS_OR_USERS {
        return Err(format!("it may have {MOST_CHECKS_OR_USERS} checks, and as many users"));
    }
    if let Some(name) = checks.iter().find(|name| checks.iter().filter(|other| other == name).count() > 1) {
        return Err(format!("two of its checks are called `{name}`"));
    }
    if checks.is_empty() && provides.iter().any(|role| role == "check") {
        return Err("it provides `check`, and names none in `checks`".into());
    }
    match provides.iter().find(|role| !ROLES.contains(&role.as_str())) {
        Some(role) => Err(format!("it provides {role:?}, which is none of {}", ROLES.join(", "))),
        None => Ok(()),
    }
}
