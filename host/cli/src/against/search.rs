//! Some findings need a state that their steps don't make. So their operations get a short run of their own on the
//! base build, where the same state is likely to come about.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use restest_campaign::Replayer;
use restest_checks::Timing;
use restest_document::Api;
use restest_engine::Engine;
use restest_judge::may_be_the_same;
use restest_model::FaultKind;
use restest_plugin_api::{Event, Interaction, Listener};
use restest_report::{Fault, plural};

use crate::causes::{evidence, is_a_passing_crash, lasting_id};
use crate::compile::reported;
use crate::console;
use crate::kept_steps::Learned;
use crate::process::Signals;
use crate::wiring::Wiring;

const LEAST_SECONDS: f64 = 5.0;
const MOST_SECONDS: f64 = 60.0;

/// Ends the search when all that it is for has been found, or a signal comes.
struct Lookout<'a> {
    wanted: HashSet<&'a str>,
    signals: &'a Signals,
    stop: &'a AtomicU8,
}

impl Listener for Lookout<'_> {
    fn hear(&mut self, event: &Event) {
        if let Event::Finding { id, .. } = event {
            self.wanted.remove(id.as_str());
        }
        self.stop
            .store(self.signals.count.load(Ordering::Relaxed).max(self.wanted.is_empty().into()), Ordering::Relaxed);
    }
}

fn is_the_same(api: &Api, there: &Fault, here: &Fault) -> bool {
    // A message that tells is evidence even if it came only once.
    let is_evidence = !is_a_passing_crash(there) || there.needs.is_none();
    let is_alike = there.id == here.id
        || lasting_id(there) == lasting_id(here)
        || may_be_the_same(api, evidence(there), evidence(here));
    is_evidence && there.operation == here.operation && is_alike
}

/// Returns the ids of the `wanted` findings that the base build has too.
pub fn search(
    wiring: &Wiring<'_>,
    engine: &Arc<Engine>,
    replayer: &mut Replayer<'_>,
    wanted: &[Fault],
    learned: &Learned,
    budget_seconds: f64,
) -> Vec<String> {
    let api = &wiring.model.api;
    let seconds = (budget_seconds / 2.0).clamp(LEAST_SECONDS, MOST_SECONDS);
    console::line(&format!("Looking there for {} for up to {seconds:.0} s", plural(wanted.len(), "finding")));
    let generator = &mut replayer.generator;
    let is_wanted = |step: &Arc<Interaction>| wanted.iter().any(|fault| fault.operation == *step.case.operation);
    let recipes = learned.recipes.iter().filter(|steps| steps.last().is_some_and(is_wanted));
    let steps = wanted.iter().map(|fault| &fault.steps).chain(recipes).flatten();
    // A list may fail only for certain rows.
    let fillers = wanted.iter().filter_map(|fault| api.position(&fault.operation.replacen("GET ", "POST ", 1)));
    generator.focus_on(&Vec::from_iter(steps.filter_map(|step| api.position(&step.case.operation)).chain(fillers)));
    if generator.testable.is_empty() {
        return vec![];
    }
    let callable = generator.callable();
    let mut head_start = learned.head_start(&wiring.model);
    head_start.recipes.retain(|steps| {
        steps.last().and_then(|last| api.position(&last.case.operation)).is_some_and(|one| callable.contains(&one))
    });

    head_start.lookalikes = wanted.iter().filter_map(|fault| Some(fault.steps.last()?.case.clone())).collect();

    let stop = &AtomicU8::new(0);
    let mut campaign = wiring.campaign(&replayer.base, engine, head_start);
    campaign.limits.budget = Duration::from_secs_f64(engine.now() + seconds);
    campaign.limits.may_end_early = false;
    let is_wanted = |kind: &&FaultKind| wanted.iter().any(|fault| fault.kind == kind.name);
    let triggers = || wanted.iter().flat_map(|fault| &fault.triggers);
    campaign.checks.retain(|check| {
        let about = check.about();
        let has_led_to_one = triggers().any(|trigger| trigger.starts_with(&format!("{}, step", about.name)));
        matches!(about.timing, Timing::Rounds(_)) || about.kinds.iter().any(is_wanted) || has_led_to_one
    });
    campaign.interruptions = stop;
    campaign.seed = replayer.seed;
    let mut lookout = Lookout {
        wanted: wanted.iter().map(|fault| fault.id.as_str()).collect(),
        signals: &wiring.process.signals,
        stop,
    };
    let mut judge = wiring.judge();
    campaign.run(generator, wiring.plugins.listeners(), &mut judge, &mut [&mut lookout]);

    let there: Vec<Fault> = judge.finish().0.into_iter().map(|fault| reported(fault, &[])).collect();
    let is_there = |here: &&Fault| there.iter().any(|there| is_the_same(api, there, here));
    wanted.iter().filter(is_there).map(|fault| fault.id.clone()).collect()
}
