use restest_campaign::Rechecker;
use restest_plugin_api::{Event, Listener};
use restest_report::{Fault, KnownFrom, Report, Tally};
use restest_store::Stored;

use crate::compile::complete;
use crate::config::Config;
use crate::earlier::{Folder, REPORT, STORE};
use crate::exit::{Exit, Refusal};
use crate::options::{Generation, Recheck, RunOptions};
use crate::process::Process;
use crate::project::Project;
use crate::publish::Publisher;
use crate::record::Record;
use crate::wiring::Wiring;

/// Judges a store's interactions, and tells `listener` of them too.
pub fn judge_store(
    wiring: &Wiring<'_>,
    store: &Stored,
    record: &Record,
    listener: &mut dyn FnMut(&Event),
) -> Result<Report, String> {
    let api = &wiring.model.api;
    let mut judge = wiring.judge();
    let mut tally = Tally::new(api.clone(), record.budget_seconds, &[], &[]);
    let mut elapsed = 0.0;
    let mut has_credentials = false;
    let mut tell = |event: &Event| {
        if let Event::Interaction(interaction) = event {
            elapsed = interaction.done_at;
            has_credentials |= !interaction.request.credentials.is_empty();
        }
        tally.hear(event);
        listener(event);
    };
    let mut rechecker = Rechecker::new(wiring.model.clone(), &mut judge, &mut tell);
    store.each(false, |interaction| rechecker.hear(interaction.into()))?;
    rechecker.flush();
    drop(rechecker);
    let tested: Vec<usize> = record.operations.iter().filter_map(|name| api.position(name)).collect();
    let mut report = tally.into_report(&tested, has_credentials);
    report.elapsed_seconds = elapsed;
    complete(&mut report, judge, record, api);
    Ok(report)
}

/// Takes over what only the run itself could know.
fn keep_from_the_run(report: &mut Report, run: Report) {
    report.totals.operations_left_out = run.left_out.len() as u64;
    report.idle_share = run.idle_share;
    report.phases = run.phases;
    report.skipped = run.skipped;
    report.left_out = run.left_out;
    report.checks = run.checks;
    report.access = run.access;
    report.search.changes_tried = run.search.changes_tried;
    report.search.checks_tried = run.search.checks_tried;
    report.notices = run.notices;
    report.repeats_from_seed = run.repeats_from_seed;
    report.cut_short = run.cut_short;
    report.untested_by_series = run.untested_by_series;
    report.shard = run.shard;
    report.cleanup = run.cleanup;
    let is_on_the_base = |fault: &&Fault| fault.known_from == Some(KnownFrom::Base);
    let on_the_base: Vec<&str> = run.findings.iter().filter(is_on_the_base).map(|fault| fault.id.as_str()).collect();
    for fault in report.findings.iter_mut().filter(|fault| on_the_base.contains(&fault.id.as_str())) {
        fault.mark_known(KnownFrom::Base);
    }
}

pub fn recheck(given: Recheck, project: &Project, process: &Process) -> Result<Exit, Refusal> {
    let earlier = Folder::holding(&project.earlier_run(given.dir)?);
    let (store, record) = earlier.open_store()?;
    let generation = Generation { plugins: given.plugins, settings: given.settings, ..Default::default() };
    let mut config = Config::new(
        RunOptions { reports: given.reports, generation, ..Default::default() },
        &record.settings,
        project,
    )?;
    config.access.forget_keys();
    let wiring = Wiring::recorded(&config, &record, process)?;
    let mut publisher = Publisher::new(&config, false)?;
    publisher.start_recording(&record)?;
    let mut plugins = wiring.plugins.listeners();
    let mut listener = |event: &Event| {
        publisher.har.iter_mut().for_each(|har| har.hear(event));
        plugins.iter_mut().for_each(|plugin| plugin.hear(event));
    };
    let judged = judge_store(&wiring, &store, &record, &mut listener);
    let mut report = judged.map_err(|why| format!("{} {why}", earlier.0.join(STORE).display()))?;
    report.skipped.clone_from(&wiring.model.api.skipped);
    report.plugins = wiring.plugins.summaries(&wiring.secrets);
    report.settings.clone_from(&config.settings.listed);
    // A run that was killed left no report.
    if let Ok(run) = earlier.read::<Report>(REPORT) {
        keep_from_the_run(&mut report, run);
    }
    publisher.gate.apply(&mut report, Some(&wiring.model.api));
    Ok(publisher.publish(&mut report, Some(&record), Exit::Clean))
}
