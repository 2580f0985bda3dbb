use restest_report::Report;

use crate::exit::{Exit, Refusal};
use crate::options::Merge;
use crate::outputs::{Folder, RECORD};
use crate::publish::Publisher;
use crate::record::Record;
use crate::settings::Settings;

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

pub fn merge(given: &Merge) -> Result<Exit, Refusal> {
    let folders: Vec<Folder> = given.dirs.iter().map(|dir| Folder::holding(dir)).collect();
    let reports = folders.iter().map(Folder::read_report).collect::<Result<Vec<_>, _>>()?;
    check_whole(given, &reports)?;
    // Whether there are errors is worked out again, under the baselines given now.
    let endings = reports.iter().map(|report| Exit::of_code(report.exit_code)).filter(|exit| *exit != Exit::Errors);
    let ended = endings.max().unwrap_or(Exit::Clean);
    let mut report = reports.into_iter().reduce(restest_report::merge).unwrap_or_default();
    (report.shard, report.settings) = (None, Settings::read(&given.settings, &report.settings)?.listed());
    let mut record = folders.iter().find_map(|folder| folder.read::<Record>(RECORD).ok());
    if let Some(record) = &mut record {
        record.operations = report.operations.iter().map(|operation| operation.operation.clone()).collect();
    }
    Ok(Publisher::new(&given.reports)?.publish(&mut report, record.as_ref(), ended))
}
