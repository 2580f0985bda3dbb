//! The checks that try each of their targets once, as soon as its operation has worked, and then again as it pays.

use std::collections::VecDeque;

use restest_checks::{Check, Target, Timing, Untried};
use restest_document::Skipped;
use restest_model::Model;
use restest_plugin_api::Interaction;

use crate::cost::Cost;
use crate::rounds::Coverage;

/// For each lane: the share of the run that it may have, and how many attempts at once. The first three are those of
/// `TIMINGS`.
const LANES: [(f64, usize); 4] = [(0.6, 6), (0.18, 8), (0.1, 2), (0.02, 2)];
/// While operations are still being reached, all lanes but the first get only this much of their shares: a check is
/// worth less than an operation. That lasts until as many requests as this have reached none.
const WHILE_REACHING: f64 = 0.25;
const REQUESTS_WITH_NO_NEW_OPERATION: f64 = 400.0;
/// An attempt under way may overdraw its lane by this much before its next step has to wait.
const OVERDRAFT: f64 = 1.3;
const TIMINGS: [Timing; 3] = [Timing::FirstSweep, Timing::Sweep, Timing::Deep];
/// The lane of the targets that have had their early turns.
const LATER: usize = 3;
/// A target is tried again once the run has sent this many times the requests. More rows and values are there by then.
const GROWTH: f64 = 2.5;
const GROWTH_WHERE_IT_PAYS: f64 = 1.3;

/// A target that waits is shown this many of its operation's first replies, and then one in as many.
const REPLIES_TO_LOOK_AT: u32 = 16;
const NO_TURN: Untried = Untried::because("the run ended before its turn did; a longer one would try it");

struct Item {
    check: &'static dyn Check,
    target: Target,
    /// Its position among its check's targets.
    ordinal: usize,
    tries: u32,
    /// `None` once it has been tried.
    why_not: Option<Untried>,
    has_found: bool,
    /// Of its latest attempt.
    lane: usize,
    /// In the later lane, the number of requests at which it may start.
    due_at: f64,
}

#[derive(Default)]
struct Lane {
    /// Positions among the items, the next one first.
    ready: VecDeque<usize>,
    running: usize,
    cost: Cost,
    allowance: Cost,
}

impl Lane {
    /// Of its allowance.
    fn spent(&self) -> f64 {
        self.cost.share_of(self.allowance)
    }
}

pub struct Sweep {
    items: Vec<Item>,
    /// For each operation, how often it has worked, and the positions of the items that wait for that.
    dormant: Vec<(u32, Vec<usize>)>,
    lanes: [Lane; 4],
    total: Cost,
    /// The number of requests when an operation last worked for the first time, and how many have yet to.
    reached_at: f64,
    unreached: usize,
    names: Vec<&'static str>,
}

impl Sweep {
    pub fn new(checks: &[&'static dyn Check], model: &Model, testable: &[usize]) -> Self {
        let (items, lanes, total, reached_at, names) = Default::default();
        let dormant = vec![(0, vec![]); model.operations.len()];
        let mut sweep = Self { items, dormant, lanes, total, reached_at, unreached: testable.len(), names };
        for &check in checks {
            let Some(lane) = TIMINGS.iter().position(|timing| *timing == check.about().timing) else { continue };
            sweep.names.push(check.about().name);
            let targets = check
                .targets(model)
                .into_iter()
                .filter(|target| check.starts_at_once() || testable.contains(&target.operation));
            for (ordinal, target) in targets.enumerate() {
                let (position, waits_for) = (sweep.items.len(), check.waits_for(&target, model));
                let why_not = Some(Untried::because("an operation that it needs accepted nothing"));
                let (tries, has_found, due_at) = Default::default();
                sweep.items.push(Item { check, target, ordinal, tries, why_not, has_found, lane, due_at });
                if check.starts_at_once() {
                    (sweep.items[position].lane, sweep.items[position].why_not) = (0, Some(NO_TURN));
                    sweep.queue(position);
                } else {
                    sweep.dormant[waits_for].1.push(position);
                }
            }
        }
        sweep
    }

    fn queue(&mut self, position: usize) {
        // Between users, each operation's plainest target comes before any other's less likely ones. The other checks
        // take turns, so that a short run has tried some of each.
        let rank = |item: &Item| match item.lane {
            LATER => (item.due_at as u64, 0),
            0 => (item.tries.into(), usize::from(item.target.place.is_some())),
            _ => (item.tries.into(), item.ordinal),
        };
        let own = &self.items[position];
        let ready = &mut self.lanes[own.lane].ready;
        ready.insert(ready.partition_point(|other| rank(&self.items[*other]) <= rank(own)), position);
    }

    /// `accepted` is an ordinary request to the operation.
    pub fn wake(&mut self, model: &Model, operation: usize, accepted: &Interaction) {
        let (acceptances, dormant) = &mut self.dormant[operation];
        *acceptances += 1;
        if *acceptances == 1 {
            self.reached_at = self.total.requests;
            self.unreached = self.unreached.saturating_sub(1);
        }
        if *acceptances > REPLIES_TO_LOOK_AT && !acceptances.is_multiple_of(REPLIES_TO_LOOK_AT) {
            return;
        }
        for position in std::mem::take(dormant) {
            let item = &mut self.items[position];
            match item.check.is_called_for(&item.target, model, accepted) {
                Ok(()) => {
                    item.why_not = Some(NO_TURN);
                    self.queue(position);
                }
                Err(why) => {
                    item.why_not = Some(why);
                    self.dormant[operation].1.push(position);
                }
            }
        }
    }

    /// `item` is the number of the attempt that sent it, if one of these did.
    pub fn hear(&mut self, interaction: &Interaction, item: Option<usize>) {
        self.total.add(interaction);
        let is_reaching = self.unreached > 0 && self.total.requests < self.reached_at + REQUESTS_WITH_NO_NEW_OPERATION;
        for (position, (lane, (share, _))) in self.lanes.iter_mut().zip(LANES).enumerate() {
            let part = if is_reaching && position > 0 { WHILE_REACHING } else { 1.0 };
            lane.allowance.add_part(interaction, share * part);
        }
        if let Some(position) = item {
            self.lanes[self.items[position].lane].cost.add(interaction);
        }
    }

    /// The next attempt that there is room for, and the number to report its outcome under.
    pub fn next(&mut self) -> Option<(usize, &'static dyn Check, Target)> {
        let may_start = |(lane, (_, most)): &(&mut Lane, (f64, usize))| {
            let is_due = lane.ready.front().is_some_and(|first| self.items[*first].due_at <= self.total.requests);
            is_due && lane.running < *most && lane.spent() < 1.0
        };
        let (lane, _) = self.lanes.iter_mut().zip(LANES).find(may_start)?;
        let position = lane.ready.pop_front()?;
        lane.running += 1;
        let item = &mut self.items[position];
        item.tries += 1;
        Some((position, item.check, item.target.clone()))
    }

    /// Whether an attempt's next step must wait for its lane. A long attempt would otherwise take a slow API for itself.
    pub fn is_overdrawn(&self, position: usize) -> bool {
        let lane = self.items[position].lane;
        lane > 0 && self.lanes[lane].spent() > OVERDRAFT
    }

    pub fn note_a_finding(&mut self, position: usize) {
        self.items[position].has_found = true;
    }

    pub fn note(&mut self, position: usize, outcome: Result<(), Untried>) {
        let name = self.items[position].check.about().name;
        let pays = self.items.iter().any(|item| item.has_found && item.check.about().name == name);
        let item = &mut self.items[position];
        self.lanes[item.lane].running -= 1;
        if outcome == Err(Untried::DOUBLED) {
            item.tries -= 1;
            return self.queue(position);
        }
        if item.why_not.is_some() {
            item.why_not = outcome.err().filter(|_| !item.has_found);
        }
        let has_tries_left = item.why_not.as_ref().is_some_and(|why| item.tries < why.tries());
        let is_pointless = item.why_not.as_ref().is_some_and(Untried::is_beside_the_point);
        if item.check.about().timing == Timing::FirstSweep || item.why_not == Some(Untried::DISTURBED) && has_tries_left
        {
            if has_tries_left {
                self.queue(position);
            }
        } else if has_tries_left || !is_pointless {
            item.lane = LATER;
            item.due_at = self.total.requests * if pays || has_tries_left { GROWTH_WHERE_IT_PAYS } else { GROWTH };
            self.queue(position);
        }
    }

    /// Whether every target whose operation has worked has had a turn.
    pub fn has_been_round(&self) -> bool {
        let is_done = |lane: &Lane| lane.running == 0 && lane.ready.iter().all(|at| self.items[*at].tries > 0);
        self.lanes[..LATER].iter().all(is_done)
    }

    pub fn coverage(&self, model: &Model) -> Vec<Coverage> {
        let of = |name: &&'static str| {
            let applies = |item: &&Item| !item.why_not.as_ref().is_some_and(Untried::is_beside_the_point);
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
        self.names.iter().map(of).collect()
    }
}
