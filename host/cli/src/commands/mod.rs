mod accept;
mod check;
mod demo;
mod describe;
mod explain;
mod init;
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
use crate::project::Project;

pub fn execute(command: Command, project: &Project) -> Result<Exit, Refusal> {
    let process = &Process::start()?;
    match command {
        Command::Run(given) => run::run(given.document, given.options, project, process),
        Command::Init(given) => init::init(given, process),
        Command::Explain(given) => explain::explain(given, project),
        Command::Accept(given) => accept::accept(given, project),
        Command::Demo(given) => demo::demo(given, process),
        Command::Check(given) => check::check(given, project, process),
        Command::Sample(given) => sample::sample(given, project, process),
        Command::Replay(given) => replay::replay(given, project, process),
        Command::Recheck(given) => recheck::recheck(given, project, process),
        Command::Plugin(given) => plugin::execute(given, process),
        Command::Merge(given) => merge::merge(given, project),
        Command::Schema { format } => Ok(describe::schema(format)),
        Command::Completions { shell } => Ok(describe::completions(shell)),
        Command::Man { dir } => describe::man(dir.as_deref()),
        Command::Version => {
            console::line(concat!("restest ", env!("CARGO_PKG_VERSION")));
            Ok(Exit::Clean)
        }
    }
}
