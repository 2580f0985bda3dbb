//! From a project file's members to options. Each long option of `run` is a member, so neither list is kept by hand.

use std::any::TypeId;
use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory};
use restest_plan::Pattern;
use restest_text::{Entry, Problem, nearest, scalar_text};

use crate::address::Address;
use crate::options::Cli;
use crate::variables::expanded;

/// Each option that is a member, with its name in camel case.
pub fn option_members() -> Vec<(String, Arg)> {
    let mut cli = Cli::command();
    cli.build();
    let named = |arg: &Arg| {
        let mut parts = arg.get_long().filter(|long| !["project", "help"].contains(long))?.split('-');
        let first = parts.next()?.to_owned();
        Some((parts.fold(first, |name, part| name + &part[..1].to_uppercase() + &part[1..]), arg.clone()))
    };
    cli.find_subcommand("run").into_iter().flat_map(|run| run.get_arguments()).filter_map(named).collect()
}

pub fn known_members() -> Vec<String> {
    let options = option_members().into_iter().map(|(name, _)| name);
    ["version", "document", "accept", "access"].map(String::from).into_iter().chain(options).collect()
}

/// A member's one value, with its variables filled in.
pub fn text_of(name: &str, entry: &Entry<'_>) -> Result<String, Problem> {
    let advice = match entry.value.is_array() {
        true => format!("`{name}` takes one value, not a list"),
        false => format!("`{name}` takes text; if that holds `: ` or starts with a brace, put it in quotes"),
    };
    let written = scalar_text(entry.value).ok_or_else(|| entry.problem(advice))?;
    expanded(&written, |_, value| value).map_err(|why| entry.problem(why))
}

pub struct Translator<'a> {
    pub command: &'a clap::Command,
    /// The user's own options.
    pub given: &'a ArgMatches,
    pub folder: &'a Path,
    pub options: Vec<OsString>,
    pub plugin_commands: usize,
    pub has_auth_command: bool,
}

impl Translator<'_> {
    fn is_given(&self, arg: &Arg) -> bool {
        self.given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
    }

    /// The options that can't go with this one, whichever of the two says so.
    fn rivals<'s>(&'s self, arg: &'s Arg) -> impl Iterator<Item = &'s Arg> {
        let excludes = |a: &Arg, b: &Arg| self.command.get_arg_conflicts_with(a).contains(&b);
        self.command.get_arguments().filter(move |other| excludes(arg, other) || excludes(other, arg))
    }

    pub fn add_all(&mut self, root: &Entry<'_>) -> Result<(), Problem> {
        let mut used: Vec<(String, &Arg)> = vec![];
        for (name, of_run) in option_members() {
            let Some(entry) = root.get(&name).filter(|entry| !entry.value.is_null()) else { continue };
            let Some(arg) = self.command.get_arguments().find(|arg| arg.get_long() == of_run.get_long()) else {
                continue;
            };
            let repeats = matches!(arg.get_action(), ArgAction::Append);
            let is_beaten = (self.is_given(arg) && !repeats) || self.rivals(arg).any(|rival| self.is_given(rival));
            if is_beaten || (name == "settings" && entry.value.is_object()) {
                continue;
            }
            let count = self.options.len();
            for value in if repeats { entry.one_or_more() } else { vec![entry.clone()] } {
                self.add(&name, arg, &value)?;
            }
            if self.options.len() > count {
                if let Some((other, _)) = used.iter().find(|(_, other)| self.rivals(arg).any(|rival| rival == *other)) {
                    return Err(entry.problem(format!("`{name}` can't go with `{other}`; remove one")));
                }
                used.push((name, arg));
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, arg: &Arg, entry: &Entry<'_>) -> Result<(), Problem> {
        let text = text_of(name, entry)?;
        let mut option = OsString::from(format!("--{}", arg.get_long().unwrap_or_default()));
        // `${VAR:-}` leaves a member out.
        if text.is_empty() {
            return Ok(());
        } else if !arg.get_action().takes_values() {
            let times = match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => 1,
                "false" | "no" | "off" | "0" => 0,
                "2" if matches!(arg.get_action(), ArgAction::Count) => 2,
                _ => return Err(entry.problem(format!("`{name}` can't be `{}`; write true or false", entry.shown()))),
            };
            self.options.extend(vec![option; times]);
            return Ok(());
        }
        option.push("=");
        match text.split_once('=') {
            Some((plugin, file)) if name == "pluginConfig" => {
                option.push(format!("{plugin}="));
                option.push(self.folder.join(file));
            }
            _ if name == "pluginConfig" || arg.get_value_parser().type_id() == TypeId::of::<PathBuf>() => {
                option.push(self.folder.join(&text));
            }
            _ => option.push(&text),
        }
        check(name, arg, &option, &text).map_err(|why| entry.problem(format!("`{name}` can't be used: {why}")))?;
        self.plugin_commands += usize::from(name == "pluginCmd");
        self.has_auth_command |= name == "authCmd";
        self.options.push(option);
        Ok(())
    }
}

/// Finds what is wrong with a value while its line is still known.
fn check(name: &str, arg: &Arg, option: &OsString, text: &str) -> Result<(), String> {
    match name {
        "url" | "against" => Address::parse(&format!("{name}:"), text).map(drop).map_err(|refusal| refusal.0),
        "include" | "exclude" => Pattern::new(text).map(drop),
        _ => Cli::command()
            .try_get_matches_from(["restest".as_ref(), "run".as_ref(), option.as_os_str()])
            .map(drop)
            .map_err(|error| {
                let choices = arg.get_possible_values();
                let near = nearest(text, choices.iter().map(|choice| choice.get_name()));
                let guess = near.map(|near| format!("`{text}` is not a choice; did you mean `{near}`?"));
                guess.or_else(|| error.source().map(ToString::to_string)).unwrap_or_else(|| error.kind().to_string())
            }),
    }
}
