use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use restest_campaign::Summary;
use restest_document::Skipped;
use restest_generate::Generator;
use restest_plan::Kind;
use restest_plugin_api::Listener;
use restest_report::{CheckSummary, Cleanup, Report, ShardSummary, Tally, plural};
use restest_wire::Base;

use crate::against::BaseCopy;
use crate::cache::Cache;
use crate::compile::complete;
use crate::config::Config;
use crate::document::Document;
use crate::exit::{Exit, Refusal};
use crate::grid::{grid, shut_out};
use crate::kept_steps::Learned;
use crate::live::Live;
use crate::options::RunOptions;
use crate::process::Process;
use crate::project::Project;
use crate::publish::Publisher;
use crate::record::Record;
use crate::second_look;
use crate::verdict::explain;
use crate::wiring::Wiring;
use crate::{address, console};

const NOTICES_SHOWN: usize = 20;

pub fn run(named: Option<String>, options: RunOptions, project: &Project, process: &Process) -> Result<Exit, Refusal> {
    let (print_plan, print_settings) = (options.print_plan, options.print_settings);
    let config = &Config::new(options, &[], project)?;
    if print_plan {
        console::print(&config.plan_file.text);
    }
    if print_settings {
        console::print(&config.settings.to_yaml());
    }
    if print_plan || print_settings {
        return Ok(Exit::Clean);
    }
    let document = Document::read(&project.document(named)?, config, process)?;
    let api = &document.api;
    let base = address::resolve(config.address.as_ref(), api, document.fetched_from.as_ref())?;
    let mut wiring = Wiring::new(config, api.clone(), process)?;
    wiring.notices.extend(document.notices.iter().cloned());
    let (mut generator, dictionaries) = wiring.generator(false)?;
    let mut publisher = Publisher::new(config, true)?;
    let preparing = Instant::now();
    let mut base_copy = BaseCopy::of(&wiring, &base)?;
    let mut base_build = base_copy.as_mut().map(BaseCopy::connect).transpose()?;
    let cache = config.cache.as_deref().map(|folder| Cache::new(folder, wiring.model.clone()));
    let (head_start, cache_notices) = cache.as_ref().map(|cache| cache.load(&generator.testable)).unwrap_or_default();
    wiring.began += preparing.elapsed();
    let engine = Arc::new(wiring.engine(&base)?);
    let emptiness = wiring.emptiness(&generator);
    if emptiness.is_none() {
        wiring.log_in(&engine, &mut generator)?;
    }
    let mut record = record(&wiring, &document, &generator, &base);
    process.signals.defer();
    publisher.start_recording(&record)?;
    announce(&wiring, &generator, &base);

    let mut judge = wiring.judge();
    let mut tally = tally(&wiring, &dictionaries);
    let mut summary = None;
    if emptiness.is_none() {
        wiring.fill(&generator, config.budget / 4);
        let is_gated = config.compares() || !config.accepted.is_empty();
        let mut live = Live::new(wiring.began, config.budget, generator.testable.len(), is_gated);
        let mut listeners: Vec<&mut (dyn Listener + Send)> = vec![&mut tally, &mut live];
        listeners.extend(publisher.store.as_mut().map(|store| store as &mut (dyn Listener + Send)));
        listeners.extend(publisher.har.as_mut().map(|har| har as &mut (dyn Listener + Send)));
        let campaign = wiring.campaign(&base, &engine, head_start);
        summary = Some(campaign.run(&mut generator, wiring.plugins.listeners(), &mut judge, &mut listeners));
    }
    if let Some(summary) = summary.as_ref().filter(|_| config.is_budget_automatic) {
        record.budget_seconds = summary.elapsed_seconds;
        tally.end_budget_at(summary.elapsed_seconds);
    }
    let teachings = summary.as_mut().map(|summary| std::mem::take(&mut summary.teachings)).unwrap_or_default();
    let tries = summary.as_mut().map(|summary| std::mem::take(&mut summary.access)).unwrap_or_default();
    let recipes = judge.recipes();

    let unrecognised = tally.users_never_forbidden();
    let mut report = counted(&wiring, &generator, tally);
    if !wiring.has_empty_shard(&generator) {
        report.ending = emptiness.map(Into::into);
    }
    let mut exit = process.signals.exit();
    report.cut_short = exit != Exit::Clean;
    if let Some(mut summary) = summary {
        if let Some((ended, why)) =
            summary.ending.take().and_then(|ending| explain(ending, &base, &wiring.credentials, &engine))
        {
            exit = exit.max(ended);
            report.ending = Some(why);
        }
        add_summary(&mut report, summary, &generator);
    }
    complete(&mut report, judge, &record, api);
    report.access = grid(&wiring.model, &report, &tries);
    if let Some(why) = shut_out(&report, &unrecognised) {
        exit = exit.max(Exit::NothingTested);
        report.ending.get_or_insert(why);
    }
    report.notices.extend(cache_notices);
    let unsaved = cache.and_then(|cache| cache.save(&report, &recipes, &teachings));
    report.notices.extend(unsaved);

    publisher.gate.apply(&mut report, Some(api));
    process.out_of_time.store(false, Ordering::Relaxed);
    let learned = Learned { recipes, refusals: teachings };
    if let Some(base_build) = &mut base_build {
        base_build.try_steps(&mut report, &learned);
    }
    if config.compares() && config.most_requests.is_none() && exit == Exit::Clean {
        let replayer = wiring.replayer_with(generator, &base, &engine);
        second_look::at_new_crashes(&mut report, replayer, &wiring);
    }
    if let Some(base_build) = base_build {
        exit = exit.max(base_build.finish(&mut report, &learned));
    }
    exit = exit.max(process.signals.exit());
    Ok(publisher.publish(&mut report, Some(&record), exit))
}

fn record(wiring: &Wiring<'_>, document: &Document, generator: &Generator, base: &Base) -> Record {
    let config = wiring.config;
    let name = |position: usize| document.api.operations[position].name.to_string();
    let callable = generator.callable();
    let started_at = jiff::Timestamp::now().checked_sub(wiring.began.elapsed());
    Record {
        started_at: started_at.map(|at| format!("{at:.3}")).unwrap_or_default(),
        curl_options: config.access.curl_options.clone(),
        document: document.sources.without(&wiring.secrets),
        plan: config.plan_file.text.clone(),
        workflows: config.workflows.iter().map(|file| wiring.secrets.hide_in_input(&file.text).into()).collect(),
        seed: config.seed.to_string(),
        origin: base.origin.clone(),
        base_path: base.path.clone(),
        replaces_paths: base.replaces_paths,
        headers: wiring.credentials.headers.clone(),
        budget_seconds: config.budget.as_secs_f64(),
        other_operations: wiring.model.allowed().filter(|position| !callable.contains(position)).map(name).collect(),
        operations: callable.into_iter().map(name).collect(),
        was_careful: !config.selection.disposable,
        settings: config.settings.listed.clone(),
        users: wiring.credentials.user_names(),
        access: config.access_rules.source.clone(),
    }
}

fn announce(wiring: &Wiring<'_>, generator: &Generator, base: &Base) {
    let (api, config) = (&wiring.model.api, wiring.config);
    let operations = plural(generator.testable.len(), "operation");
    let budget =
        if config.is_budget_automatic { "until little is left to find".into() } else { format!("{:?}", config.budget) };
    console::line(&format!("Testing {} at {}: {operations}, {budget}, seed {}", api.title, base.url(), config.seed));
    for notice in wiring.shown_notices(false).iter().take(NOTICES_SHOWN) {
        console::note(notice);
    }
    let counts = [
        (wiring.skipped(generator).len(), "operation", "skipped"),
        (generator.left_out.len(), "operation", "left out without --disposable"),
        (api.notices.len(), "part", "of the document mended or dropped"),
    ];
    let said = counts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, what)| format!("{} {what}", plural(*count, noun)));
    let said: Vec<String> = said.collect();
    if !said.is_empty() {
        console::note(&format!("{}; `restest check` says why", said.join(", ")));
    }
}

fn tally(wiring: &Wiring<'_>, dictionaries: &[String]) -> Tally {
    let strategies: Vec<String> = wiring.plan.strategies.iter().map(|strategy| strategy.name.clone()).collect();
    let plugins = wiring.plugins.providing("source").map(|plugin| format!("plugin:{}", plugin.manifest.name));
    let traffic = (!wiring.config.traffic.is_empty()).then(|| "traffic".into());
    let sources: Vec<String> =
        dictionaries.iter().map(|name| format!("dictionary:{name}")).chain(plugins).chain(traffic).collect();
    Tally::new(wiring.model.api.clone(), wiring.config.budget.as_secs_f64(), &strategies, &sources)
}

/// A report of the counts, and of what the run was given.
fn counted(wiring: &Wiring<'_>, generator: &Generator, tally: Tally) -> Report {
    let config = wiring.config;
    let untested_by_series = untested_by_series(wiring, generator, &tally);
    let deleted = tally.deleted;
    let mut report = tally.into_report(&generator.testable, !wiring.credentials.is_empty());
    report.untested_by_series = untested_by_series;
    report.shard = config.shard.map(|shard| ShardSummary { index: shard.index, count: shard.count });
    if config.cleanup {
        let (left, unmatched) = generator.ownership().borrow().leftovers();
        report.cleanup = Some(Cleanup { deleted, left: left.len() as u64, unmatched });
    }
    report.settings.clone_from(&config.settings.listed);
    report.skipped = wiring.skipped(generator);
    report.left_out.clone_from(&generator.left_out);
    report.totals.operations_left_out = generator.left_out.len() as u64;
    report.notices = wiring.shown_notices(true);
    report.plugins = wiring.plugins.summaries(&wiring.secrets);
    // What a write may name depends on what the API has answered.
    let ownership = generator.ownership().borrow();
    let is_steered =
        |operation: &usize| ownership.guards(*operation) && !wiring.model.api.operations[*operation].is_safe();
    report.repeats_from_seed = !wiring.plan.has_memory()
        && !config.cleanup
        && config.cache.is_none()
        && !generator.testable.iter().any(is_steered)
        && wiring.plugins.all.iter().all(|plugin| plugin.is_repeatable());
    report
}

fn add_summary(report: &mut Report, summary: Summary, generator: &Generator) {
    report.elapsed_seconds = summary.elapsed_seconds;
    report.idle_share = summary.idle_share;
    report.totals.abandoned_cases = summary.abandoned_cases;
    for check in summary.checks.into_iter().filter(|check| check.applies > 0) {
        report.checks.push(CheckSummary {
            name: check.name.into(),
            applies: check.applies as u64,
            untried: check.untried,
        });
    }
    let applying: u64 = report.checks.iter().map(|check| check.applies).sum();
    let untried: usize = report.checks.iter().map(|check| check.untried.len()).sum();
    report.search.checks_tried = (applying > 0).then(|| 1.0 - untried as f64 / applying as f64);
    report.search.changes_tried = summary.changes_tried;
    report.states = restest_report::lifecycles(&generator.model.api, &summary.visits);
    for (&position, operation) in generator.testable.iter().zip(&mut report.operations) {
        let is_guarded = generator.ownership().borrow().guards(position);
        if let Some((blocker, reason)) = operation.blocker.as_mut().zip(summary.withheld.get(&position))
            && is_guarded
            && (operation.requests == 0 || matches!(blocker.status, Some(404 | 410)))
        {
            blocker.cause = format!("requests to it were held back: {reason}");
            blocker.suggestion = Some("--disposable".into());
        }
    }
}

fn untested_by_series(wiring: &Wiring<'_>, generator: &Generator, tally: &Tally) -> Vec<Skipped> {
    if wiring.plan.strategies.iter().all(|strategy| strategy.kind != Kind::Sequences) {
        return vec![];
    }
    let operations = &wiring.model.api.operations;
    let mut untested = vec![];
    for family in generator.testable.iter().filter_map(|creation| wiring.model.family(*creation)) {
        let subjects = [family.read, family.replace, family.patch, family.delete].into_iter().flatten();
        for subject in subjects.filter(|subject| !tally.was_in_a_series(*subject)) {
            let reason = format!("no series got a subject for it from {}", operations[family.creation].name);
            untested.push(Skipped { operation: operations[subject].name.to_string(), reason });
        }
    }
    untested
}
