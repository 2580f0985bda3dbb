use std::io::Write;
use std::path::Path;

use crate::config::Config;
use crate::document::Document;
use crate::exit::{Exit, Refusal};
use crate::options::{Access, Init, RunOptions};
use crate::process::Process;
use crate::project::template::template;
use crate::project::{FILE, Project};
use crate::{address, console};

pub fn init(given: Init, process: &Process) -> Result<Exit, Refusal> {
    let taken = || format!("{FILE} is there already, and was left as it is; edit it, or move it away first");
    let has_a_secret = url::Url::parse(&given.document).is_ok_and(|url| url.password().is_some());
    if Path::new(FILE).exists() {
        return Err(taken().into());
    } else if given.document == "-" {
        return Err("a project file can't name standard input; save the document, and name that file".into());
    } else if has_a_secret {
        return Err(
            "the document's address holds a password, which doesn't belong in a project file; leave it out".into()
        );
    }
    let access = Access { url: given.url.clone(), ..Access::default() };
    let config = Config::new(RunOptions { access, ..RunOptions::default() }, &[], &Project::default())?;
    let Document { api, fetched_from, .. } = Document::read(&given.document, &config, process)?;
    // The document's own server is taken only where a run would take it, since it may be production.
    let url = given.url.or_else(|| Some(address::resolve(None, &api, fetched_from.as_ref()).ok()?.url()));
    let text = template(&given.document, url.as_deref(), &api);
    std::fs::File::create_new(FILE).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
        if error.kind() == std::io::ErrorKind::AlreadyExists {
            taken()
        } else {
            format!("{FILE} can't be written: {error}")
        }
    })?;
    let in_use = text.lines().filter(|line| line.starts_with("  - "));
    let mut steps: Vec<String> =
        in_use.filter_map(|line| Some(format!("set {}", line.split_once("${")?.1.split_once('}')?.0))).collect();
    steps.extend(url.is_none().then(|| "put the API's address in it".into()));
    steps.push("run `restest run`".into());
    console::line(&format!("Wrote {FILE}. Next: {}.", steps.join(", then ")));
    Ok(Exit::Clean)
}
