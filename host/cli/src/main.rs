//! The `restest` binary: options into one validated configuration, wiring, and exit codes.

mod access;
mod address;
mod auth_file;
mod commands;
mod console;
mod document;
mod exit;
mod files;
mod inputs;
mod live;
mod options;
mod outputs;
mod plugins;
mod process;
mod publish;
mod record;
mod settings;
mod verdict;

use std::process::ExitCode;

use clap::Parser;

use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Values may nest 256 deep, and several walks over them are recursive.
const STACK_BYTES: usize = 64 << 20;

fn main() -> ExitCode {
    let command = options::Cli::parse().command;
    let work = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| commands::execute(command));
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
