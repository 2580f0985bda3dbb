use std::sync::Arc;

use restest_judge::Judge;
use restest_plugin_api::{Event, Interaction, Listener};
use restest_report::{Report, Tally};

use crate::exit::{Exit, Refusal};
use crate::options::Recheck;
use crate::outputs::{Folder, REPORT, STORE};
use crate::plugins::Plugins;
use crate::process::Process;
use crate::publish::{Publisher, complete};
use crate::record::Recorded;
use crate::settings::Settings;

const BATCH: usize = 256;

pub fn recheck(given: &Recheck, process: &Process) -> Result<Exit, Refusal> {
    let earlier = Folder::holding(&given.dir);
    let (store, record) = earlier.open_store()?;
    let Recorded { api, plan, seed, allowed } = Recorded::read(&record)?;
    let settings = Settings::read(&given.settings, &record.settings)?;
    let plugins = Plugins::load(&given.plugins, &api, seed, &Default::default(), process)?;
    let mut publisher = Publisher::new(&given.reports)?;
    publisher.start_har(&record)?;

    let mut judge = Judge::new(api.clone(), plugins.oracles(), settings.levels(&plan));
    let mut tally = Tally::new(api.clone(), record.budget_seconds, &[], &[]);
    let (mut listeners, mut batch) = (plugins.extensions().listeners, Vec::<Arc<Interaction>>::new());
    let (mut elapsed, mut has_credentials) = (0.0, false);
    let mut take = |batch: &mut Vec<Arc<Interaction>>| {
        for interaction in batch.iter() {
            (elapsed, has_credentials) =
                (interaction.done_at, has_credentials || !interaction.request.credentials.is_empty());
            let event = Event::Interaction(interaction.clone());
            tally.hear(&event);
            publisher.har.iter_mut().for_each(|har| har.hear(&event));
            listeners.iter_mut().for_each(|listener| listener.hear(&event));
        }
        judge
            .judge(&std::mem::take(batch))
            .iter()
            .flat_map(|outcome| &outcome.news)
            .for_each(|event| tally.hear(event));
    };
    let each = |interaction: Interaction| {
        batch.push(interaction.into());
        if batch.len() == BATCH {
            take(&mut batch);
        }
    };
    store.each(false, each).map_err(|why| format!("{} {why}", given.dir.join(STORE).display()))?;
    take(&mut batch);

    let mut report = tally.into_report(&allowed, has_credentials);
    (report.elapsed_seconds, report.skipped, report.plugins) =
        (elapsed, api.skipped.clone(), plugins.summaries(&Default::default()));
    // What only the run itself could know. A run that was killed left no report.
    if let Ok(run) = earlier.read::<Report>(REPORT) {
        (report.idle_share, report.phases, report.skipped, report.notices) =
            (run.idle_share, run.phases, run.skipped, run.notices);
        (report.repeats_from_seed, report.cut_short, report.untested_by_series) =
            (run.repeats_from_seed, run.cut_short, run.untested_by_series);
        (report.shard, report.cleanup) = (run.shard, run.cleanup);
    }
    report.settings = settings.listed();
    complete(&mut report, judge, &record, &api);
    Ok(publisher.publish(&mut report, Some(&record), Exit::Clean))
}
