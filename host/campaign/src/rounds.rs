//! Whose turn it is among the checks of each operation, and how far each check has got.

use std::collections::VecDeque;

use restest_checks::{Check, Target, Timing, Untried};
use restest_document::Skipped;
use restest_model::Model;

/// How one check fared over a run.
pub struct Coverage {
    pub name: &'static str,
    pub applies: usize,
    /// The targets at which it never came to a verdict, each with why.
    pub untried: Vec<Skipped>,
}

struct Tally {
    check: &'static dyn Check,
    target: Target,
    /// `None` once it has been tried.
    why_not: Option<Untried>,
    has_had_a_turn: bool,
}

pub struct Rounds {
    checks: Vec<&'static dyn Check>,
    tallies: Vec<Tally>,
    /// For each operation, positions in `tallies`, the next one first.
    turns: Vec<VecDeque<usize>>,
}

impl Rounds {
    pub fn new(checks: &[&'static dyn Check], model: &Model, testable: &[usize]) -> Self {
        let mut tallies = vec![];
        let mut turns = vec![];
        let mut own = vec![];
        for &check in checks {
            let Timing::Rounds(count) = check.about().timing else { continue };
            own.push(check);
            for target in check.targets(model).into_iter().filter(|target| testable.contains(&target.operation)) {
                turns.extend((0..count).map(|turn| (turn, tallies.len(), target.operation)));
                let why_not = Some(Untried::because("it had no turn, or its operation accepted nothing"));
                tallies.push(Tally { check, target, why_not, has_had_a_turn: false });
            }
        }
        // Each check has its first turn before any has its second.
        turns.sort_unstable();
        let mut by_operation = vec![VecDeque::new(); model.operations.len()];
        for (_, position, operation) in turns {
            by_operation[operation].push_back(position);
        }
        Self { checks: own, tallies, turns: by_operation }
    }

    /// The number of turns in an operation's round.
    pub fn length(&self, operation: usize) -> usize {
        self.turns[operation].len()
    }

    /// The next attempt at an operation, and the number to report its outcome under.
    pub fn next(&mut self, operation: usize) -> Option<(usize, &'static dyn Check, Target)> {
        let position = *self.turns[operation].front()?;
        self.turns[operation].rotate_left(1);
        self.tallies[position].has_had_a_turn = true;
        Some((position, self.tallies[position].check, self.tallies[position].target.clone()))
    }

    pub fn note(&mut self, position: usize, outcome: Result<(), Untried>) {
        let why_not = &mut self.tallies[position].why_not;
        if why_not.is_some() {
            *why_not = outcome.err();
        }
    }

    /// Of the checks at operations that have worked, the share that have had a turn.
    pub fn share_with_a_turn(&self, has_worked: &[bool]) -> Option<f64> {
        let possible = self.tallies.iter().filter(|tally| has_worked[tally.target.operation]);
        let count = possible.clone().count();
        (count > 0).then(|| possible.filter(|tally| tally.has_had_a_turn).count() as f64 / count as f64)
    }

    pub fn coverage(&self, model: &Model) -> Vec<Coverage> {
        let of = |check: &&'static dyn Check| {
            let name = check.about().name;
            let own = self.tallies.iter().filter(|tally| tally.check.about().name == name);
            let untried = own.clone().filter_map(|tally| {
                let operation = model.api.operations[tally.target.operation].name.to_string();
                Some(Skipped { operation, reason: tally.why_not.as_ref()?.0.to_string() })
            });
            Coverage { name, applies: own.count(), untried: untried.collect() }
        };
        self.checks.iter().map(of).collect()
    }
}
