mod check;
mod demo;
mod describe;
mod merge;
mod plugin;
mod recheck;
mod replay;
mod run;
mod sample;

use crate::console;
use crate::exit::{Exit, Refusal};
use crate::options::Command;
use crate::process::Process;

pub fn execute(command: Command) -> Result<Exit, Refusal> {
    let process = &Process::start()?;
    match command {
        Command::Run(given) => run::run(&given.document.unwrap_or_default(), given.options, process),
        Command::Demo(given) => demo::demo(given, process),
        Command::Check(given) => check::check(given, process),
        Command::Sample(given) => sample::sample(given, process),
        Command::Replay(given) => replay::replay(given, process),
        Command::Recheck(given) => recheck::recheck(given, process),
        Command::Plugin(given) => plugin::execute(given, process),
        Command::Merge(given) => merge::merge(given),
        Command::Schema { format } => Ok(describe::schema(format)),
        Command::Completions { shell } => Ok(describe::completions(shell)),
        Command::Man { dir } => describe::man(dir.as_deref()),
        Command::Version => {
            console::line(concat!("restest ", env!("CARGO_PKG_VERSION")));
            Ok(Exit::Clean)
        }
    }
}
