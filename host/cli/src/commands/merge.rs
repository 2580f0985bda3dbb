use std::path::PathBuf;

use restest_report::Report;

use crate::config::Config;
use crate::earlier::{Folder, RECORD};
use crate::exit::{Exit, Refusal};
use crate::options::{Generation, Merge, RunOptions};
use crate::project::Project;
use crate::publish::Publisher;
use crate::record::Record;
use crate::results::{FAILED, PREVIOUS};

/// A missing shard would make a clean result false.
fn check_whole(given: &Merge, reports: &[Report]) -> Result<(), String> {
    let split = |report: &Report| (report.api.title.clone(), report.shard.as_ref().map(|shard| shard.count));
    let index = |report: &Report| report.shard.as_ref().map(|shard| shard.index);
    for (position, (report, dir)) in reports.iter().zip(&given.dirs).enumerate() {
        if split(report) != split(&reports[0]) {
            let (first, dir) = (given.dirs[0].display(), dir.display());
            return Err(format!(
                "{first} and {dir} differ in their API or their number of shards; merge the shards of one run"
            ));
        }
        if let Some(own) =
            index(report).filter(|_| reports[..position].iter().any(|other| index(other) == index(report)))
        {
            return Err(format!("{} is shard {own} again; give each shard once", dir.display()));
        }
    }
    let count = split(&reports[0]).1.unwrap_or(0);
    match (1..=count).find(|wanted| reports.iter().all(|report| index(report) != Some(*wanted))) {
        Some(missing) => Err(format!("shard {missing}/{count} is missing; add its --out folder")),
        None => Ok(()),
    }
}

/// The folders inside the project's own that hold a shard's report.
fn shards_of(project: &Project) -> Result<Vec<PathBuf>, Refusal> {
    let out = project.earlier_run(None)?;
    let is_a_shards =
        |folder: &PathBuf| Folder(folder.clone()).read_report().is_ok_and(|report| report.shard.is_some());
    let is_restests_own = |folder: &PathBuf| [PREVIOUS, FAILED].iter().any(|name| folder.ends_with(name));
    let inside = std::fs::read_dir(&out).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut shards: Vec<PathBuf> = inside.filter(|folder| !is_restests_own(folder) && is_a_shards(folder)).collect();
    shards.sort();
    if shards.is_empty() {
        return Err(format!("no folder in {} holds a shard's report; name each shard's folder", out.display()).into());
    }
    Ok(shards)
}

pub fn merge(mut given: Merge, project: &Project) -> Result<Exit, Refusal> {
    if given.dirs.is_empty() {
        given.dirs = shards_of(project)?;
    }
    let folders: Vec<Folder> = given.dirs.iter().map(|dir| Folder::holding(dir)).collect();
    let reports = folders.iter().map(Folder::read_report).collect::<Result<Vec<_>, _>>()?;
    check_whole(&given, &reports)?;
    // Whether there are errors is worked out again, under the baselines given now.
    let endings = reports.iter().map(|report| Exit::of_code(report.exit_code)).filter(|exit| *exit != Exit::Errors);
    let ended = endings.max().unwrap_or(Exit::Clean);
    let mut report = reports.into_iter().reduce(restest_report::merge).unwrap_or_default();
    let generation = Generation { settings: given.settings, ..Default::default() };
    let config = Config::new(
        RunOptions { reports: given.reports, generation, ..Default::default() },
        &report.settings,
        project,
    )?;
    report.shard = None;
    report.settings.clone_from(&config.settings.listed);
    let mut record = folders.iter().find_map(|folder| folder.read::<Record>(RECORD).ok());
    if let Some(record) = &mut record {
        record.operations = report.operations.iter().map(|operation| operation.operation.clone()).collect();
    }
    let publisher = Publisher::new(&config, false)?;
    let api = record.as_ref().and_then(|record| record.document.read().ok());
    publisher.gate.apply(&mut report, api.as_deref());
    Ok(publisher.publish(&mut report, record.as_ref(), ended))
}
