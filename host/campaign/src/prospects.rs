//! For strategies with `adapt`: where the next request may still bring something new.

use restest_generate::{Generator, Outlook};
use restest_model::Role;
use restest_plan::Kind;
use restest_plugin_api::{Intent, Interaction, Purpose};

// Weights count only against each other, within one kind of strategy. They were tuned on real servers.

/// Deleting takes away what other operations need, and more so a thing that many hang from.
const DELETION: f64 = 0.3;
const DELETION_OF_A_PARENT: f64 = 0.05;
/// An operation that has crashed is likely to have more faults.
const HAS_BROKEN: f64 = 1.5;
const UNREACHED: f64 = 8.0;
/// An unreached operation that makes what others lack opens them too.
const UNREACHED_AND_NEEDED: f64 = 3.0;
const SCARCE_SUPPLY: f64 = 6.0;
/// Once reached, writes still bring new states, and reads little.
const REACHED_WRITE: f64 = 0.25;
const REACHED_READ: f64 = 0.06;
/// Until each check has had its turn at an operation.
const FIRST_ROUND: f64 = 4.0;
const SUPPLIER_WITH_ENOUGH: f64 = 0.1;

#[derive(Clone, Default)]
struct Record {
    outlook: Outlook,
    /// Requests that were meant to work.
    tries: f64,
    tries_since_news: f64,
    tries_while_needed: f64,
    fuzzed: f64,
    series: f64,
    /// The number of turns in its round of checks.
    round: f64,
    accepted: bool,
    broke: bool,
    seconds: f64,
}

pub struct Prospects {
    records: Vec<Record>,
    usual_seconds: f64,
}

impl Prospects {
    /// `rounds` has the number of turns in each operation's round of checks.
    pub fn new(rounds: impl Iterator<Item = usize>) -> Self {
        let records = rounds.map(|round| Record { round: round as f64, ..Record::default() });
        Self { records: records.collect(), usual_seconds: 0.0 }
    }

    pub fn drawn(&mut self, operation: usize, kind: Kind) {
        let record = &mut self.records[operation];
        match kind {
            Kind::Nominal => {
                record.tries += 1.0;
                record.tries_since_news += 1.0;
                record.tries_while_needed += 1.0;
            }
            Kind::Fuzzing => record.fuzzed += 1.0,
            Kind::Sequences => record.series += 1.0,
            Kind::Mutation => {}
        }
    }

    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let (record, seconds) = (&mut self.records[operation], interaction.done_at - interaction.sent_at);
        record.accepted |= interaction.accepted()
            && interaction.purpose == Purpose::Test
            && interaction.case.intent != Intent::Pushing;
        record.broke |= interaction.status().is_some_and(|status| status >= 500);
        record.seconds += (seconds - record.seconds) * if record.seconds == 0.0 { 1.0 } else { 0.3 };
        self.usual_seconds += (seconds.min(4.0 * self.usual_seconds + 0.001) - self.usual_seconds) * 0.02;
    }

    pub fn refresh(&mut self, generator: &Generator) {
        for &operation in generator.testable.iter().chain(&generator.suppliers) {
            let (record, outlook) = (&mut self.records[operation], generator.outlook(operation));
            if outlook.news > record.outlook.news || outlook.readiness > record.outlook.readiness {
                record.tries_since_news = 0.0;
            }
            if !outlook.needed {
                record.tries_while_needed = 0.0;
            }
            record.outlook = outlook;
        }
    }

    /// Another shard's operation is called only for what it makes.
    pub fn supplier_weight(&self, generator: &Generator, operation: usize, kind: Kind) -> f64 {
        let record = &self.records[operation];
        let urgency = if !record.accepted || record.outlook.needed { 1.0 } else { SUPPLIER_WITH_ENOUGH };
        if kind == Kind::Nominal { urgency * self.weight(generator, operation, kind) } else { 0.0 }
    }

    pub fn weight(&self, generator: &Generator, operation: usize, kind: Kind) -> f64 {
        let record = &self.records[operation];
        let (outlook, role) = (record.outlook, generator.role(operation));
        let restraint = match role {
            Role::Delete if outlook.destructive => DELETION_OF_A_PARENT,
            Role::Delete => DELETION,
            _ => 1.0,
        };
        let breaks = if record.broke { HAS_BROKEN } else { 1.0 };
        let promise = match kind {
            Kind::Nominal if !record.accepted => {
                let patience = (1.0 + record.tries_since_news / 3.0).powf(-1.5) + 0.01;
                let need = if outlook.needed { UNREACHED_AND_NEEDED } else { 1.0 };
                UNREACHED * outlook.readiness * patience * need / (1.0 + record.tries / 100.0)
            }
            Kind::Nominal => {
                let supply =
                    if outlook.needed { SCARCE_SUPPLY * (1.0 + record.tries_while_needed / 2.0).powi(-2) } else { 0.0 };
                let variety = if matches!(role, Role::Create | Role::Update) { REACHED_WRITE } else { REACHED_READ }
                    * (1.0 + 2.0 / (1.0 + record.tries / 3.0));
                (supply + variety * restraint) * outlook.readiness
            }
            Kind::Mutation => generator
                .mutation_rounds(operation)
                .map_or(0.0, |rounds| breaks * restraint * outlook.variety / f64::from(1 + 4 * rounds.min(8))),
            Kind::Fuzzing => {
                outlook.readiness * restraint * breaks * outlook.variety * if record.accepted { 1.0 } else { 0.5 }
                    / (1.0 + record.fuzzed / 20.0).sqrt()
            }
            Kind::Sequences if record.accepted => {
                record.round * if record.series < record.round { FIRST_ROUND } else { 1.0 } * outlook.readiness
            }
            Kind::Sequences => 0.0,
        };
        // The budget is time, so a slow operation must promise more.
        promise
            / (record.seconds / (self.usual_seconds + 0.001)).clamp(1.0, 1000.0).powf(if record.accepted {
                0.9
            } else {
                0.5
            })
    }
}
