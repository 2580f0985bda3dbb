//! `restest.yaml`. Its members become options that go before the user's own, so both are read by one parser.

pub mod edit;
mod members;
pub mod schema;
pub mod template;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use restest_report::Setting;
use restest_text::{Entry, Parsed, Problem};

use crate::acceptance::Acceptance;
use crate::access_rules::AccessRules;
use crate::exit::Refusal;
use crate::options::Cli;
use crate::settings::Settings;
use members::{Translator, known_members, text_of};

pub const FILE: &str = "restest.yaml";
const VERSION: u64 = 1;
const USUAL_OUT: &str = "restest-out";

/// What a project file says that isn't an option of the command in hand. The default stands for no file.
#[derive(Default)]
pub struct Project {
    pub file: Option<PathBuf>,
    /// Empty for the working folder.
    pub folder: PathBuf,
    document: Option<String>,
    out: Option<PathBuf>,
    /// How many of the plugin commands are the file's. They come first.
    pub plugin_commands: usize,
    /// Whether `--auth-cmd` is the file's.
    pub has_auth_command: bool,
    pub settings: Vec<Setting>,
    pub accepted: Vec<Acceptance>,
    pub access: AccessRules,
}

impl Project {
    pub fn out(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| self.folder.join(USUAL_OUT))
    }

    /// The document that the command line names, or else the file's.
    pub fn document(&self, named: Option<String>) -> Result<String, Refusal> {
        let advice = || match &self.file {
            Some(file) => format!("{} names no document; add a line such as `document: openapi.yaml`", file.display()),
            None => {
                format!("no document was named, and there is no {FILE} here; name one, or run `restest init DOCUMENT`")
            }
        };
        Ok(named.or_else(|| self.document.clone()).ok_or_else(advice)?)
    }

    /// The folder of an earlier run that the command line names, or else the file's.
    pub fn earlier_run(&self, named: Option<PathBuf>) -> Result<PathBuf, Refusal> {
        let advice = || format!("no folder was named, and there is no {FILE} here; name the --out folder of a run");
        Ok(named.or_else(|| self.file.is_some().then(|| self.out())).ok_or_else(advice)?)
    }

    /// Also returns the options that it has for `command`, less those that the user has `given`.
    fn read(path: &Path, command: &clap::Command, given: &ArgMatches) -> Result<(Self, Vec<OsString>), Problem> {
        let file: Parsed = crate::files::parsed(path)?;
        let root = Entry::root(&file);
        let member = |name: &str| root.get(name).filter(|entry| !entry.value.is_null());
        if let Some(version) = member("version").filter(|version| version.whole() != Some(VERSION)) {
            let shown = version.shown();
            return Err(version.problem(format!("this restest reads version {VERSION}, not `{shown}`; upgrade it")));
        }
        let known = known_members();
        for (name, entry) in root.members("a project file is a map, with lines such as `document: openapi.yaml`")? {
            if !known.iter().any(|known| known == name) {
                let near = restest_text::nearest(name, known.iter().map(String::as_str)).unwrap_or_default();
                return Err(
                    entry.problem(format!("`{name}` is not a member of a project file; did you mean `{near}`?"))
                );
            }
        }
        let folder: PathBuf = path.parent().map(Into::into).unwrap_or_default();
        let mut translator = Translator {
            command,
            given,
            folder: &folder,
            options: vec![],
            plugin_commands: 0,
            has_auth_command: false,
        };
        translator.add_all(&root)?;
        let Translator { options, plugin_commands, has_auth_command, .. } = translator;

        // A variable need be set only where its member is used.
        let lacks = |id: &str| command.get_arguments().any(|arg| arg.get_id() == id) && !given.contains_id(id);
        let text =
            |name: &str, is_used: bool| member(name).filter(|_| is_used).map(|one| text_of(name, &one)).transpose();
        let beside = |named: String| match named.contains("://") || named == "-" {
            true => named,
            false => folder.join(named).to_string_lossy().into(),
        };
        let settings = member("settings").filter(|settings| settings.value.is_object() && lacks("settings"));
        let project = Self {
            file: Some(path.into()),
            document: text("document", lacks("document"))?.map(beside),
            out: text("out", ["out", "dir", "dirs"].into_iter().any(lacks))?.map(|out| folder.join(out)),
            settings: settings.map_or(Ok(vec![]), |settings| Settings::in_a_project(&settings))?,
            accepted: member("accept").map_or(Ok(vec![]), |list| Acceptance::read_all(&list))?,
            access: member("access").map_or(Ok(AccessRules::default()), |access| AccessRules::read(&access))?,
            plugin_commands,
            has_auth_command,
            folder,
        };
        Ok((project, options))
    }
}

/// The file that a command line asks for, by name or by naming no document or folder.
fn wanted_file(command: &clap::Command, given: &ArgMatches) -> Option<PathBuf> {
    let has = |id: &&str| command.get_arguments().any(|arg| arg.get_id() == id);
    let names_its_input = ["document", "dir", "dirs"].into_iter().filter(has).any(|id| given.contains_id(id));
    let named = has(&"project").then(|| given.get_one::<PathBuf>("project"))?;
    named.cloned().or_else(|| (!names_its_input && Path::new(FILE).exists()).then(|| FILE.into()))
}

/// Ends the process if the command line is wrong, or asks for help.
pub fn read_command_line() -> Result<(Cli, Project), Refusal> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut cli = Cli::command();
    cli.build();
    let matches = Cli::command().get_matches_from(&words);
    let asked = matches.subcommand().and_then(|(name, given)| Some((cli.find_subcommand(name)?, given)));
    let Some((path, (command, given))) = asked.and_then(|(command, given)| wanted_file(command, given)).zip(asked)
    else {
        return Ok((Cli::from_arg_matches(&matches)?, Project::default()));
    };
    let (project, options) = Project::read(&path, command, given)?;
    let after_its_name = words.iter().skip(1).position(|word| word == command.get_name()).unwrap_or(0) + 2;
    words.splice(after_its_name..after_its_name, options);
    Ok((Cli::parse_from(words), project))
}
