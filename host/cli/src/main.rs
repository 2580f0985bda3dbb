//! The `restest` binary: options into one validated configuration, wiring, and exit codes.

mod acceptance;
mod access;
mod access_rules;
mod address;
mod against;
mod auth_command;
mod auth_file;
mod baseline;
mod cache;
mod causes;
mod commands;
mod compile;
mod config;
mod console;
mod document;
mod earlier;
mod exit;
mod files;
mod gate;
mod grid;
mod kept_steps;
mod kinds;
mod live;
mod options;
mod plugin_roles;
mod plugins;
mod process;
mod project;
mod publish;
mod record;
mod results;
mod second_look;
mod selection;
mod settings;
mod spelling;
mod teaching;
mod variables;
mod verdict;
mod wiring;

use std::process::ExitCode;

use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Values may nest 256 deep, and several walks over them are recursive.
const STACK_BYTES: usize = 64 << 20;

fn main() -> ExitCode {
    let work = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        let (options::Cli { command, verbose }, project) = project::read_command_line()?;
        console::start_log(verbose);
        commands::execute(command, &project)
    });
    let exit = match work.ok().and_then(|work| work.join().ok()) {
        Some(Ok(exit)) => exit,
        Some(Err(refusal)) => {
            console::error(&refusal.0);
            Exit::Unusable
        }
        None => {
            console::error("restest itself failed; please report the message above");
            Exit::Broken
        }
    };
    ExitCode::from(exit.code())
}
