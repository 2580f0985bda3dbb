use restest_campaign::Rechecker;
use restest_plugin_api::{Event, Listener};
use restest_report::{Report, Tally};
use restest_store::Stored;

use crate::compile::complete;
use crate::config::Config;
use crate::earlier::{Folder, REPORT, STORE};
use crate::exit::{Exit, Refusal};
use crate::options::{Generation, Recheck, RunOptions};
use crate::process::Process;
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

pub fn recheck(given: Recheck, process: &Process) -> Result<Exit, Refusal> {
    let earlier = Folder::holding(&given.dir);
    let (store, record) = earlier.open_store()?;
    let generation = Generation { plugins: given.plugins, settings: given.settings, ..Default::default() };
    let mut config =
        Config::new(RunOptions { reports: given.reports, generation, ..Default::default() }, &record.settings)?;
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
    // What only the run itself could know. A run that was killed left no report.
    if let Ok(run) = earlier.read::<Report>(REPORT) {
        let Report {
            idle_share,
            phases,
            skipped,
            left_out,
            checks,
            notices,
            repeats_from_seed,
            cut_short,
            untested_by_series,
            shard,
            cleanup,
            ..
        } = run;
        report = Report {
            idle_share,
            phases,
            skipped,
            left_out,
            checks,
            notices,
            repeats_from_seed,
            cut_short,
            untested_by_series,
            shard,
            cleanup,
            ..report
        };
        report.totals.operations_left_out = report.left_out.len() as u64;
    }
    Ok(publisher.publish(&mut report, Some(&record), Exit::Clean))
}
