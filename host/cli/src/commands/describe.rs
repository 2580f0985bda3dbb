//! The commands that describe restest to other tools: schemas, completions and man pages.

use std::path::Path;

use clap::CommandFactory;

use crate::console;
use crate::exit::{Exit, Refusal};
use crate::options::{Cli, FileFormat};

pub fn schema(format: FileFormat) -> Exit {
    console::print(&match format {
        FileFormat::Project => format!("{:#}\n", crate::project::schema::schema()),
        FileFormat::Plan => format!("{:#}\n", restest_plan::plan_schema(&crate::kinds::names())),
        FileFormat::Dictionary => format!("{:#}\n", restest_plan::dictionary_schema()),
        FileFormat::Settings => format!("{:#}\n", crate::settings::schema()),
        FileFormat::Report => format!("{:#}\n", schemars::schema_for!(restest_report::Report).as_value()),
    });
    Exit::Clean
}

pub fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "restest", &mut script);
    console::print(&String::from_utf8_lossy(&script));
    Exit::Clean
}

pub fn man(dir: Option<&Path>) -> Result<Exit, Refusal> {
    if let Some(dir) = dir {
        let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir));
        written.map_err(|error| format!("{} can't be written: {error}; choose another folder", dir.display()))?;
    } else {
        let mut page = vec![];
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        console::print(&String::from_utf8_lossy(&page));
    }
    Ok(Exit::Clean)
}
