use std::sync::Arc;
use std::time::{Duration, Instant};

use restest_campaign::{Campaign, Limits};
use restest_document::Skipped;
use restest_engine::Engine;
use restest_generate::plan::Kind;
use restest_judge::Judge;
use restest_plugin_api::Listener;
use restest_report::{Cleanup, ShardSummary, Tally, plural};
use restest_store::Store;
use restest_wire::Base;

use super::USUAL_BUDGET;
use crate::address;
use crate::console;
use crate::exit::{Exit, Refusal};
use crate::inputs::{Inputs, plan_file};
use crate::live::Live;
use crate::options::RunOptions;
use crate::outputs::STORE;
use crate::process::Process;
use crate::publish::{Publisher, complete};
use crate::record::Record;
use crate::settings::Settings;
use crate::verdict::explain;

const NOTICES_SHOWN: usize = 20;

pub fn run(document: &str, options: &RunOptions, process: &Process) -> Result<Exit, Refusal> {
    if options.print_campaign || options.print_settings {
        return print_only(options);
    }
    let budget = options.budget.unwrap_or(USUAL_BUDGET);
    let locate = |document: &crate::document::Document| {
        address::resolve(options.access.url.as_deref(), &document.api, document.fetched_from.as_ref())
    };
    let (mut inputs, base) = Inputs::read(document, &options.access, &options.generation, budget, process, locate)?;
    let (api, began, tested) =
        (inputs.document.api.clone(), process.began + inputs.uncounted, inputs.generator.testable.clone());
    let transport = options.access.transport(&inputs.settings)?;
    let engine = Arc::new(Engine::new(api.clone(), &base, &inputs.allowed, &inputs.credentials, transport, began)?);
    let (mut publisher, record) = (Publisher::new(&options.reports)?, record(&inputs, options, &base, budget, began));
    if inputs.emptiness().is_none() {
        inputs.generator.protect(crate::access::log_in(&engine, process)?);
    }
    if options.cleanup {
        inputs.generator.track_leftovers(&inputs.allowed);
    }
    process.signals.defer();
    publisher.folder.clear();
    publisher.start_har(&record)?;
    let unstorable = |why| format!("{} can't be written: {why}", options.reports.out.join(STORE).display());
    let mut store = options
        .store
        .then(|| Store::create(&options.reports.out.join(STORE), &record.facts()))
        .transpose()
        .map_err(unstorable)?;
    announce(&inputs, &base, budget);

    let mut judge = Judge::new(api.clone(), inputs.plugins.oracles(), inputs.settings.levels(&inputs.plan));
    let mut tally = tally(&inputs, budget);
    let outcome = inputs.emptiness().is_none().then(|| {
        inputs.plugins.fill(&inputs.generator, inputs.seed, budget / 4);
        let mut live = Live::new(began, budget, tested.len(), publisher.known.clone());
        let mut listeners: Vec<&mut (dyn Listener + Send)> = vec![&mut tally, &mut live];
        listeners.extend(store.as_mut().map(|store| store as &mut (dyn Listener + Send)));
        listeners.extend(publisher.har.as_mut().map(|har| har as &mut (dyn Listener + Send)));
        let campaign = Campaign {
            api: api.clone(),
            base: base.clone(),
            plan: &inputs.plan,
            seed: inputs.seed,
            limits: limits(options, &inputs.settings, budget),
            engine: engine.clone(),
            runtime: process.handle.clone(),
            interrupted: &process.signals.interrupted,
            out_of_time: &process.out_of_time,
        };
        campaign.run(&mut inputs.generator, &mut judge, &mut listeners)
    });

    let untested_by_series = untested_by_series(&inputs, &tally);
    let cleanup =
        inputs.generator.leftovers().map(|(left, unmatched)| Cleanup { deleted: tally.deleted, left, unmatched });
    let mut report = tally.into_report(&tested, !inputs.credentials.is_empty());
    report.shard = options.generation.shard.map(|shard| ShardSummary { index: shard.index, count: shard.count });
    (report.cleanup, report.settings) = (cleanup, inputs.settings.listed());
    (report.skipped, report.notices, report.untested_by_series) =
        (inputs.skipped.clone(), inputs.all_notices(), untested_by_series);
    report.repeats_from_seed =
        !inputs.plan.has_memory() && inputs.plugins.all.iter().all(|plugin| plugin.is_repeatable());
    (report.plugins, report.ending) = (
        inputs.plugins.summaries(&inputs.secrets),
        inputs.emptiness().filter(|_| !inputs.has_empty_shard()).map(Into::into),
    );
    let mut exit = process.signals.exit();
    report.cut_short = exit != Exit::Clean;
    if let Some(outcome) = outcome {
        (report.elapsed_seconds, report.idle_share, report.totals.abandoned_cases) =
            (outcome.elapsed_seconds, outcome.idle_share, outcome.abandoned_cases);
        if let Some((ended, why)) = outcome.ending.and_then(|ending| explain(ending, &base, &inputs, &engine)) {
            (exit, report.ending) = (exit.max(ended), Some(why));
        }
    }
    complete(&mut report, judge, &record, &api);
    if let Some(Err(why)) = store.map(Store::finish) {
        console::error(&unstorable(why));
        exit = exit.max(Exit::Broken);
    }
    Ok(publisher.publish(&mut report, Some(&record), exit))
}

fn print_only(options: &RunOptions) -> Result<Exit, Refusal> {
    if options.print_campaign {
        console::print(&plan_file(options.generation.campaign.as_deref())?.0.text);
    }
    if options.print_settings {
        console::print(&Settings::read(&options.generation.settings, &[])?.to_yaml());
    }
    Ok(Exit::Clean)
}

fn record(inputs: &Inputs, options: &RunOptions, base: &Base, budget: Duration, began: Instant) -> Record {
    Record {
        started_at: jiff::Timestamp::now()
            .checked_sub(began.elapsed())
            .map(|at| format!("{at:.3}"))
            .unwrap_or_default(),
        curl_options: options.access.curl_options(),
        document: inputs.document.sources.without(&inputs.secrets),
        plan: inputs.plan_text.clone(),
        seed: inputs.seed.to_string(),
        origin: base.origin.clone(),
        base_path: base.path.clone(),
        replaces_paths: base.replaces_paths,
        headers: inputs.credentials.headers.clone(),
        budget_seconds: budget.as_secs_f64(),
        operations: inputs
            .generator
            .callable()
            .iter()
            .map(|position| inputs.document.api.operations[*position].name.to_string())
            .collect(),
        settings: inputs.settings.listed(),
    }
}

fn announce(inputs: &Inputs, base: &Base, budget: Duration) {
    let api = &inputs.document.api;
    let operations = plural(inputs.generator.testable.len(), "operation");
    console::line(&format!("Testing {} at {}: {operations}, {budget:?}, seed {}", api.title, base.url(), inputs.seed));
    inputs.notices.iter().take(NOTICES_SHOWN).for_each(|notice| console::note(notice));
    if !api.notices.is_empty() || !inputs.skipped.is_empty() {
        let counts = [
            (inputs.skipped.len(), "operation", "skipped"),
            (api.notices.len(), "part", "of the document mended or dropped"),
        ];
        let said = counts
            .iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, what)| format!("{} {what}", plural(*count, noun)));
        console::note(&format!("{}; `restest check` says why", said.collect::<Vec<_>>().join(", ")));
    }
}

fn tally(inputs: &Inputs, budget: Duration) -> Tally {
    let strategies: Vec<String> = inputs.plan.strategies.iter().map(|strategy| strategy.name.clone()).collect();
    let plugins = inputs.plugins.providing("source").map(|plugin| format!("plugin:{}", plugin.manifest.name));
    let sources: Vec<String> =
        inputs.dictionary_names.iter().map(|name| format!("dictionary:{name}")).chain(plugins).collect();
    Tally::new(inputs.document.api.clone(), budget.as_secs_f64(), &strategies, &sources)
}

fn limits(options: &RunOptions, settings: &Settings, budget: Duration) -> Limits {
    let set = |name| Some(settings.whole(name)).filter(|number| *number > 0);
    let by_setting = set("engine.mostRequestsPerMinute").map(|count| Duration::from_secs_f64(60.0 / count as f64));
    Limits {
        budget,
        most_requests: options.max_requests.or(set("schedule.stopAfterRequests")),
        most_in_flight: settings.whole("engine.maxConcurrency") as usize,
        interval: options.rate.or(by_setting).unwrap_or_default(),
        opening_lap: settings.is_on("schedule.openingLap"),
    }
}

fn untested_by_series(inputs: &Inputs, tally: &Tally) -> Vec<Skipped> {
    let (generator, operations) = (&inputs.generator, &inputs.document.api.operations);
    let mut untested = vec![];
    for &creation in generator
        .testable
        .iter()
        .filter(|_| inputs.plan.strategies.iter().any(|strategy| strategy.kind == Kind::Sequences))
    {
        for subject in
            generator.series_subjects(creation).into_iter().filter(|subject| !tally.was_in_a_series(*subject))
        {
            let reason = format!("no series got a subject for it from {}", operations[creation].name);
            untested.push(Skipped { operation: operations[subject].name.to_string(), reason });
        }
    }
    untested
}
