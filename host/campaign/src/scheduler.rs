//! Says what goes next: the opening lap, then a strategy drawn by share and an operation for it.

use std::collections::VecDeque;

use restest_generate::{Generator, Lane, Stream};
use restest_plan::{Kind, Plan};
use restest_plugin_api::{Case, Interaction, Purpose, Random};

use crate::flights::Flights;
use crate::lap::{Stage, stages};
use crate::prospects::Prospects;
use crate::rounds::Rounds;

/// How long a stage of the lap waits for the one before.
const STAGE_WAIT_SECONDS: f64 = 1.0;
/// Draws in a row that may come to nothing before the loop gets its turn again.
const MOST_DRAWS: usize = 32;
const KINDS: [Kind; 4] = [Kind::Nominal, Kind::Fuzzing, Kind::Mutation, Kind::Sequences];

pub enum Turn {
    Send(Box<Case>),
    /// The next check of an operation, with a strategy's sources.
    Check {
        strategy: usize,
        operation: usize,
    },
    Phase(&'static str),
    Wait,
}

pub struct Scheduler {
    seed: u64,
    /// The share, kind and `adapt` of each strategy.
    strategies: Vec<(f64, Kind, bool)>,
    likeliest: usize,
    remembers: bool,
    lap: VecDeque<Stage>,
    phase: &'static str,
    stage_done_at: Option<f64>,
    /// The number of the next ordinary case, which picks its random stream.
    number: u64,
    prospects: Prospects,
    has_checks: Vec<bool>,
    /// For each kind, the running totals of the operations' weights.
    totals: [Vec<f64>; 4],
    refresh_at: u64,
    /// Steps of series that have been sent without being drawn. They count toward their strategy's share.
    series_debt: u64,
    pub abandoned: u64,
    pub last_abandonment: Option<String>,
    /// For each operation that a case was given up for, the latest reason.
    pub withheld: foldhash::HashMap<usize, String>,
}

impl Scheduler {
    pub fn new(generator: &Generator, rounds: &Rounds, plan: &Plan, seed: u64, opening_lap: bool) -> Self {
        let lengths = (0..generator.model.operations.len()).map(|operation| rounds.length(operation));
        Self {
            has_checks: lengths.clone().map(|length| length > 0).collect(),
            withheld: Default::default(),
            seed,
            strategies: plan.strategies.iter().map(|s| (s.share as f64, s.kind, s.adapt)).collect(),
            likeliest: plan.likeliest_strategy(),
            remembers: plan.has_memory(),
            lap: if opening_lap { stages(generator) } else { VecDeque::new() },
            phase: "",
            stage_done_at: None,
            number: 0,
            prospects: Prospects::new(lengths),
            totals: Default::default(),
            refresh_at: 0,
            series_debt: 0,
            abandoned: 0,
            last_abandonment: None,
        }
    }

    pub fn is_in_lap(&self) -> bool {
        !self.lap.is_empty()
    }

    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        self.prospects.hear(operation, interaction);
        self.series_debt += u64::from(
            interaction.purpose == Purpose::Series
                && interaction.case.series.as_ref().is_some_and(|step| step.step > 1 && step.aim.is_none()),
        );
    }

    pub fn next(&mut self, generator: &mut Generator, flights: &Flights, now: f64) -> Turn {
        for _ in 0..MOST_DRAWS {
            let phase = self.lap.front().map_or("testing", |stage| stage.name);
            if std::mem::replace(&mut self.phase, phase) != phase {
                return Turn::Phase(phase);
            }
            let (operation, built) = match self.lap.front_mut().map(|stage| stage.operations.pop_front()) {
                Some(Some(operation)) => {
                    self.prospects.drawn(operation, Kind::Nominal);
                    (operation, generator.likeliest(operation, &mut self.stream()))
                }
                Some(None)
                    if flights.recent(now) > 0 && now < *self.stage_done_at.get_or_insert(now) + STAGE_WAIT_SECONDS =>
                {
                    return Turn::Wait;
                }
                Some(None) => {
                    self.stage_done_at = None;
                    self.lap.pop_front();
                    continue;
                }
                None => {
                    let stream = &mut self.stream();
                    let Some((strategy, operation)) = self.draw(generator, flights, now, stream) else { continue };
                    if self.strategies[strategy].1 == Kind::Sequences && self.has_checks[operation] {
                        return Turn::Check { strategy, operation };
                    }
                    (operation, generator.next(strategy, operation, stream))
                }
            };
            match built {
                Ok(case) => return Turn::Send(case.into()),
                Err(reason) => self.abandon(Some(operation), reason.0),
            }
        }
        Turn::Wait
    }

    pub fn abandon(&mut self, operation: Option<usize>, reason: String) {
        self.abandoned += 1;
        self.withheld.extend(operation.map(|operation| (operation, reason.clone())));
        self.last_abandonment = Some(reason);
    }

    fn stream(&mut self) -> Stream {
        self.number += 1;
        Stream::new(self.seed, Lane::Ordinary, self.number - 1)
    }

    fn draw(
        &mut self,
        generator: &Generator,
        flights: &Flights,
        now: f64,
        random: &mut dyn Random,
    ) -> Option<(usize, usize)> {
        let strategy = random.weighted(self.strategies.iter().map(|(share, ..)| *share))?;
        let (_, mut kind, adapt) = self.strategies[strategy];
        if kind == Kind::Sequences && self.series_debt > 0 {
            self.series_debt -= 1;
            return None;
        }
        let position = match adapt {
            false => random.below(generator.testable.len()),
            true => {
                self.refresh(generator);
                if self.totals[kind as usize].last().is_none_or(|total| *total <= 0.0) {
                    kind = Kind::Nominal;
                }
                let totals = &self.totals[kind as usize];
                let point = random.fraction() * totals.last()?;
                totals.partition_point(|total| *total <= point).min(totals.len() - 1)
            }
        };
        let operation = *generator.testable.iter().chain(&generator.suppliers).nth(position)?;
        // Without memory the cases must not depend on timing, so only a real stall holds an operation back.
        if flights.holds_back(operation, now, self.remembers) {
            return None;
        }
        self.prospects.drawn(operation, kind);
        Some((if position < generator.testable.len() { strategy } else { self.likeliest }, operation))
    }

    /// Weighing costs time in proportion to the document, so it is done every few draws, and less often later on.
    fn refresh(&mut self, generator: &Generator) {
        if self.number < self.refresh_at {
            return;
        }
        self.refresh_at = self.number + (self.number / 200).clamp(4, 64).max(generator.testable.len() as u64 / 32);
        self.prospects.refresh(generator);
        for kind in KINDS {
            let own = generator.testable.iter().map(|operation| self.prospects.weight(generator, *operation, kind));
            let others =
                generator.suppliers.iter().map(|other| self.prospects.supplier_weight(generator, *other, kind));
            let running = own.chain(others).scan(0.0, |total, weight| {
                *total += weight;
                Some(*total)
            });
            self.totals[kind as usize] = running.collect();
        }
    }
}
