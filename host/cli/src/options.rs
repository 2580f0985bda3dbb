//! The command line, as typed.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use restest_generate::Shard;
use restest_report::FORMATS;

use crate::spelling::{Budget, budget, date, finding_id, http_url, interval, seed, shard};

const EXIT_CODES: &str = "Exit codes:
  0  no new error (there may be warnings, and known errors)
  1  at least one error that isn't known
  2  a wrong command line or an unusable file; nothing but a login was sent
  3  nothing was tested, or too little
  4  restest failed, a report couldn't be written, or a plugin failed to judge, check or sign
  5  the API refused the credentials, or stopped answering
  130, 143  SIGINT, SIGTERM; the report has what was found";

/// Tests a REST API from its OpenAPI document, and reports each fault once.
#[derive(Parser)]
#[command(
    name = "restest",
    version,
    after_help = "Start with `restest demo`, then `restest run openapi.yaml --url http://localhost:8080`."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Say what is going on, on standard error. Twice for every request
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Logging")]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Test an API for a time budget. It adds data, and changes and deletes only what it added
    #[command(after_help = EXIT_CODES)]
    Run(Run),
    /// Write a restest.yaml for a document, so that `restest run` needs no options
    Init(Init),
    /// Print a cause, a finding or a kind in full, with its steps as commands
    Explain(Explain),
    /// Add findings or causes to restest.yaml as accepted, with a reason
    Accept(Accept),
    /// Test the built-in sample API for a few seconds
    Demo(Demo),
    /// Say which operations can be tested, and what is wrong with the files given. Sends nothing
    Check(Check),
    /// Print the requests that would be sent, as lines of JSON. Sends nothing
    Sample(Sample),
    /// Send an earlier run's findings again, and say which are still there
    Replay(Replay),
    /// Judge a stored run again, with today's oracles and any plugins. Sends nothing
    Recheck(Recheck),
    /// Join the reports of shards, and exit as one run would
    Merge(Merge),
    /// Write, examine and pack plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print the JSON Schema of a file format
    Schema {
        #[arg(value_enum)]
        format: FileFormat,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write a page for each command into this folder instead
        dir: Option<PathBuf>,
    },
    /// Print the version
    Version,
}

#[derive(Args)]
pub struct ProjectFile {
    /// The project file [default: ./restest.yaml, if no document or folder is named]
    #[arg(long, value_name = "FILE")]
    pub project: Option<PathBuf>,
}

#[derive(Args)]
pub struct Init {
    /// The OpenAPI document: a file or a URL
    pub document: String,
    /// Where the API is
    #[arg(long, value_name = "BASE")]
    pub url: Option<String>,
}

#[derive(Args)]
pub struct Explain {
    /// The id of a cause or a finding of the last run, or the name of a kind
    #[arg(value_name = "ID|KIND")]
    pub subject: String,
    /// The --out folder of the run [default: restest-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub file: ProjectFile,
}

#[derive(Args)]
pub struct Accept {
    /// The ids of causes or findings
    #[arg(required = true, value_name = "ID", value_parser = finding_id)]
    pub ids: Vec<String>,
    /// Why they needn't fail the run. Every report shows it
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// The last day on which they are accepted, such as 2027-03-01
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub until: Option<jiff::civil::Date>,
    /// The --out folder of the run that found them [default: restest-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub file: ProjectFile,
}

#[derive(Args)]
pub struct Run {
    /// The OpenAPI document: a file, a URL, or - for standard input [default: the project file's]
    pub document: Option<String>,
    #[command(flatten)]
    pub file: ProjectFile,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Args, Default)]
pub struct RunOptions {
    /// How long to test: 500ms, 30s, 5m, 2h, or auto for until little is left to find [default: 60s; 6s for the demo]
    #[arg(long, value_name = "TIME", value_parser = budget, allow_hyphen_values = true)]
    pub budget: Option<Budget>,
    /// A running copy of the base build. Each new error is tried there, and is known if it shows. This writes there
    #[arg(long, value_name = "URL")]
    pub against: Option<String>,
    /// Keep what runs learn in this folder, and start from it
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// Stop after exactly this many requests, if the budget lasts that long
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_requests: Option<u64>,
    /// Never send faster than this: 20/s, 300/m
    #[arg(long, value_name = "N/s|N/m", value_parser = interval)]
    pub rate: Option<Duration>,
    /// At the end, delete what the run created
    #[arg(long)]
    pub cleanup: bool,
    /// Keep every interaction in run.sqlite, for `recheck` and `replay --all`
    #[arg(long)]
    pub store: bool,
    /// Print the plan and stop
    #[arg(long, alias = "print-campaign")]
    pub print_plan: bool,
    /// Print the settings and stop
    #[arg(long)]
    pub print_settings: bool,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub reports: Reports,
    #[command(flatten)]
    pub generation: Generation,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Where the reports go [default: restest-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// More formats, separated by commas. report.html and report.json are always written
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = PossibleValuesParser::new(FORMATS.map(|f| PossibleValue::new(f.name).hide(f.is_always_written))))]
    pub report: Vec<String>,
    /// An earlier report.json. Findings whose cause it has are listed as known, and don't fail the run
    #[arg(long, value_name = "REPORT")]
    pub baseline: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Merge {
    /// The --out folder of each shard [default: the folders inside the project's]
    #[arg(value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    #[command(flatten)]
    pub file: ProjectFile,
    #[command(flatten)]
    pub reports: Reports,
    #[command(flatten)]
    pub settings: SettingsOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FileFormat {
    Project,
    Plan,
    Dictionary,
    Settings,
    Report,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Reaching the API")]
pub struct Access {
    /// Where the API is. Without a path it keeps the document's base path
    #[arg(long, value_name = "BASE")]
    pub url: Option<String>,
    /// A credential: KEY, SCHEME=KEY, header:NAME=V, query:NAME=V or cookie:NAME=V. Adds to $RESTEST_AUTH
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    pub auth: Vec<String>,
    /// A header to send with every request
    #[arg(short = 'H', long = "header", value_name = "'Name: value'")]
    pub headers: Vec<String>,
    /// Users and their logins, in the Web Fuzzing Commons auth format
    #[arg(long, value_name = "FILE")]
    pub auth_file: Option<PathBuf>,
    /// Run this to log in, and take each line that it prints as --auth would
    #[arg(long, value_name = "CMD", conflicts_with_all = ["auth_file", "token_url"])]
    pub auth_cmd: Option<String>,
    /// Get an OAuth 2 token here, for the client given as --auth SCHEME=ID:SECRET
    #[arg(long, value_name = "URL", value_parser = http_url, conflicts_with = "auth_file")]
    pub token_url: Option<url::Url>,
    /// Trust only the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    pub cacert: Option<PathBuf>,
    /// A client certificate, in PEM
    #[arg(long, value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// Its key, unless the certificate's file holds it
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Don't verify the server's certificate
    #[arg(short = 'k', long)]
    pub insecure: bool,
    /// Go through this HTTP proxy
    #[arg(long, value_name = "URL")]
    pub proxy: Option<String>,
    /// The demo's users, for when no file names any.
    #[arg(skip)]
    pub built_in_users: Vec<restest_engine::User>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "What to send")]
pub struct Generation {
    /// Fixes every random choice [default: drawn, and printed]
    #[arg(long, value_name = "N", value_parser = seed, allow_negative_numbers = true)]
    pub seed: Option<u64>,
    /// The plan: strategies, their sources, and which operations to call
    #[arg(long, alias = "campaign", value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// A file of your own values, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub dictionary: Vec<PathBuf>,
    /// Requests that worked: a HAR file, or a Postman collection
    #[arg(long, value_name = "FILE")]
    pub traffic: Vec<PathBuf>,
    /// Arazzo workflows to run, and to hold the API to
    #[arg(long, value_name = "FILE")]
    pub workflow: Vec<PathBuf>,
    /// An OpenAPI Overlay that corrects the document
    #[arg(long, value_name = "FILE")]
    pub overlay: Vec<PathBuf>,
    /// Only these operations: an id, tag:NAME or 'METHOD /path', with * for any text
    #[arg(long, value_name = "PATTERN")]
    pub include: Vec<String>,
    /// Never these operations
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Anything on this API may be changed or deleted, not only what the run made
    #[arg(long)]
    pub disposable: bool,
    /// Only part I of N of the operations, counting from 1; join the reports with `restest merge`
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub plugins: Plugins,
    #[command(flatten)]
    pub settings: SettingsOptions,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Plugins")]
pub struct Plugins {
    /// A WebAssembly component, or a native library
    #[arg(long, value_name = "FILE")]
    pub plugin: Vec<PathBuf>,
    /// A program that speaks the plugin protocol. No shell runs it
    #[arg(long, value_name = "CMD")]
    pub plugin_cmd: Vec<String>,
    /// YAML or JSON for the plugin whose file has the stem NAME. With one plugin, NAME= may be left out
    #[arg(long, value_name = "NAME=FILE")]
    pub plugin_config: Vec<String>,
    /// Let --plugin load a native library, which has no sandbox
    #[arg(long)]
    pub allow_native: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Settings")]
pub struct SettingsOptions {
    /// A YAML file of settings
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// One setting; beats the environment and the file
    #[arg(long, value_name = "GROUP.KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Demo {
    /// Only serve the sample API, until interrupted
    #[arg(long)]
    pub serve: bool,
    /// Use its twin, which has no faults
    #[arg(long)]
    pub correct: bool,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub port: u16,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Args)]
pub struct Check {
    /// The OpenAPI document: a file, a URL, or - for standard input [default: the project file's]
    pub document: Option<String>,
    #[command(flatten)]
    pub file: ProjectFile,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub generation: Generation,
}

#[derive(Args)]
pub struct Sample {
    /// The OpenAPI document: a file, a URL, or - for standard input [default: the project file's]
    pub document: Option<String>,
    #[command(flatten)]
    pub file: ProjectFile,
    /// How many requests for each operation
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub count: u64,
    /// The plan's strategy to use [default: its first nominal one]
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<String>,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub generation: Generation,
}

#[derive(Args)]
pub struct Replay {
    /// The --out folder of the earlier run [default: the project's]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub file: ProjectFile,
    /// Only this finding, or the findings of this cause
    #[arg(long, value_name = "ID", conflicts_with = "all")]
    pub finding: Option<String>,
    /// Send a whole stored run again, in order
    #[arg(long)]
    pub all: bool,
    /// Anything on this API may be changed or deleted, not only what the replay made
    #[arg(long)]
    pub disposable: bool,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub plugins: Plugins,
    #[command(flatten)]
    pub settings: SettingsOptions,
}

#[derive(Args)]
pub struct Recheck {
    /// The --out folder of a run made with --store [default: the project's]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub file: ProjectFile,
    #[command(flatten)]
    pub reports: Reports,
    #[command(flatten)]
    pub plugins: Plugins,
    #[command(flatten)]
    pub settings: SettingsOptions,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Write a plugin that works at once
    New {
        #[arg(long, value_enum)]
        lang: Language,
        /// A new or empty folder; the plugin takes its name
        dir: PathBuf,
    },
    /// Print what a plugin provides
    Inspect(OnePlugin),
    /// Check a plugin against the protocol, and show its answers for a document
    Test {
        #[command(flatten)]
        plugin: OnePlugin,
        /// The OpenAPI document to ask about [default: the demo's]
        #[arg(long)]
        document: Option<String>,
    },
    /// Put a config inside a component, and name it after the output file
    Pack {
        /// The .wasm file
        component: PathBuf,
        /// YAML or JSON
        config: PathBuf,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Print the JSON Schema of the protocol's messages
    Schema,
}

#[derive(Args)]
pub struct OnePlugin {
    /// A component or a library; for a program, use --plugin-cmd
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub plugins: Plugins,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Js,
}
