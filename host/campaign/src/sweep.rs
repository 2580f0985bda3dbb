//! The checks that try each of their targets once, as soon as its operation has worked.

use std::collections::VecDeque;

use restest_checks::{Check, Target, Timing, Untried};
use restest_document::Skipped;
use restest_model::Model;
use restest_plugin_api::Interaction;

use crate::rounds::Coverage;

const MOST_AT_ONCE: usize = 6;
/// For the first sweep and for the other, the share of the requests that it may have.
const SHARES: [f64; 2] = [0.6, 0.08];

struct Item {
    check: &'static dyn Check,
    target: Target,
    tries: u32,
    /// `None` once it has been tried.
    why_not: Option<Untried>,
}

pub struct Sweep {
    items: Vec<Item>,
    /// For each operation, the positions of the items that wait for it to work.
    dormant: Vec<Vec<usize>>,
    /// For each of the two sweeps, the items that may start.
    ready: [VecDeque<usize>; 2],
    running: usize,
    /// Requests of each of the two sweeps, and of the whole run.
    requests: ([f64; 2], f64),
    /// The names of the checks of each.
    names: [Vec<&'static str>; 2],
}

fn lane(check: &dyn Check) -> Option<usize> {
    [Timing::FirstSweep, Timing::Sweep].iter().position(|timing| *timing == check.about().timing)
}

impl Sweep {
    pub fn new(checks: &[&'static dyn Check], model: &Model, testable: &[usize]) -> Self {
        let (ready, requests, names) = Default::default();
        let mut sweep =
            Self { items: vec![], dormant: vec![vec![]; model.operations.len()], ready, running: 0, requests, names };
        for (check, lane) in checks.iter().filter_map(|check| Some((*check, lane(*check)?))) {
            sweep.names[lane].push(check.about().name);
            for target in check.targets(model).into_iter().filter(|target| testable.contains(&target.operation)) {
                sweep.dormant[target.operation].push(sweep.items.len());
                let why_not = Some(Untried::because("it had no turn, or its operation accepted nothing"));
                sweep.items.push(Item { check, target, tries: 0, why_not });
            }
        }
        sweep
    }

    fn queue(&mut self, position: usize) {
        let Item { check, target, tries, .. } = &self.items[position];
        let Some(lane) = lane(*check) else { return };
        // Each operation's plainest target comes before any other's less likely ones, and those before second tries.
        let rank = |item: &Item| (item.tries, item.target.place.is_some());
        let own = (*tries, target.place.is_some());
        let at = self.ready[lane].partition_point(|other| rank(&self.items[*other]) <= own);
        self.ready[lane].insert(at, position);
    }

    pub fn wake(&mut self, operation: usize) {
        for position in std::mem::take(&mut self.dormant[operation]) {
            self.queue(position);
        }
    }

    pub fn hear(&mut self, interaction: &Interaction) {
        self.requests.1 += 1.0;
        let check =
            interaction.case.series.as_ref().filter(|_| interaction.trial.is_none()).map(|mark| mark.kind.as_str());
        if let Some(lane) = self.names.iter().position(|names| check.is_some_and(|check| names.contains(&check))) {
            self.requests.0[lane] += 1.0;
        }
    }

    /// The next attempt that there is room for, and the number to report its outcome under.
    pub fn next(&mut self) -> Option<(usize, &'static dyn Check, Target)> {
        let has_room =
            |lane: &usize| !self.ready[*lane].is_empty() && self.requests.0[*lane] < SHARES[*lane] * self.requests.1;
        let lane = (0..SHARES.len()).find(has_room).filter(|_| self.running < MOST_AT_ONCE)?;
        let position = self.ready[lane].pop_front()?;
        self.running += 1;
        let item = &mut self.items[position];
        item.tries += 1;
        Some((position, item.check, item.target.clone()))
    }

    pub fn note(&mut self, position: usize, outcome: Result<(), Untried>) {
        self.running -= 1;
        let item = &mut self.items[position];
        item.why_not = outcome.err();
        if item.why_not.as_ref().is_some_and(|why| item.tries < why.tries()) {
            self.queue(position);
        }
    }

    /// Whether every target whose operation has worked has had a turn.
    pub fn has_been_round(&self) -> bool {
        self.ready.iter().flatten().all(|position| self.items[*position].tries > 0)
    }

    pub fn coverage(&self, model: &Model) -> Vec<Coverage> {
        let of = |name: &&'static str| {
            // A user who may create no such thing has no case to try.
            let applies = |item: &&Item| item.why_not != Some(Untried::NOT_ALLOWED_TO_MAKE);
            let own = self.items.iter().filter(|item| item.check.about().name == *name).filter(applies);
            let untried = own.clone().filter_map(|item| {
                let aim = item.target.aim(model);
                let whom = aim.user.map(|user| format!("as {user}, ")).unwrap_or_default();
                let place = aim.place.map(|place| format!("at `{place}`, ")).unwrap_or_default();
                Some(Skipped {
                    operation: aim.operation.to_string(),
                    reason: format!("{whom}{place}{}", item.why_not.as_ref()?.0),
                })
            });
            Coverage { name, applies: own.count(), untried: untried.collect() }
        };
        self.names.iter().flatten().map(of).collect()
    }
}
