//! One finding in the ledger: how often it was seen, whether it held when tried again, and its best example.

use std::sync::Arc;

use restest_model::{FaultKind, Standing};
use restest_plugin_api::{Finding, Interaction, Purpose};
use restest_text::shortened;

use crate::background::Picked;
use crate::fault::{Fault, trigger};
use crate::history::{History, abridged};

const MOST_TRIGGERS: usize = 5;
const MOST_INQUIRIES: u64 = 64;
/// One that is confirmed but doesn't stand alone gets another try with each of these first examples.
const MOST_TO_STAND_ALONE: u64 = 8;
const MOST_MESSAGE_CHARACTERS: usize = 400;
pub const MOST_KEPT_REPLY_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Entry {
    pub fault: Fault,
    pub holds: u32,
    pub held: u32,
    pub is_a_checks: bool,
    /// A bare crash whose trigger isn't known yet. Its id is only for now.
    pub is_open: bool,
    /// It was sent again on new things, and didn't show there.
    pub has_been_missed: bool,
    /// For a hang of an operation that has worked before: when it was waited for.
    pub stall: Option<(f64, f64)>,
    /// As it was at the first sighting.
    pub background: Option<Picked>,
}

/// A fault, as one interaction showed it.
pub struct Sighting<'a> {
    pub kind: &'static FaultKind,
    pub finding: &'a Finding,
    pub interaction: &'a Arc<Interaction>,
    /// For a check's finding, the steps of its attempt.
    pub attempt: Option<&'a [Arc<Interaction>]>,
}

impl Sighting<'_> {
    pub fn operation(&self) -> &str {
        self.finding.operation.as_deref().unwrap_or(&self.interaction.case.operation)
    }

    pub fn is_rerun(&self) -> bool {
        matches!(self.interaction.purpose, Purpose::Confirm | Purpose::Shrink)
    }

    /// A trial says which steps prepared it. For any other sighting they are a guess.
    pub fn steps(&self, is_trial: bool, history: &History, most_bytes: usize) -> (Vec<Arc<Interaction>>, Standing) {
        let last = self.interaction;
        let trial = last.trial.as_ref().filter(|_| is_trial);
        let guessed = || [&self.finding.related[..], &last.case.after].concat();
        let ids = trial.map_or_else(guessed, |trial| trial.after.clone());
        let (mut earlier, is_whole) = history.find(&ids, &last.case.operation);
        earlier.extend(self.attempt.into_iter().flatten().filter(|step| step.id != last.id).cloned());
        let (steps, standing) = match trial {
            Some(trial) if trial.alone && is_whole => {
                earlier.sort_by_key(|step| step.id);
                earlier.push(last.clone());
                (earlier, Standing::Alone)
            }
            Some(_) => (history.steps(last, &earlier), Standing::Leaning),
            None => (history.steps(last, &earlier), Standing::Unproved),
        };
        (steps.iter().map(|step| abridged(step, most_bytes).into()).collect(), standing)
    }
}

impl Entry {
    pub fn is_reported(&self) -> bool {
        !self.is_open && (self.holds == 0 || self.fault.confirmed == Some(true))
    }

    /// Counts a sighting, and takes it as the example if it is a better one. `is_trial` says that it was sent to test
    /// this finding.
    pub fn add(&mut self, sighting: &Sighting<'_>, is_trial: bool, history: &History) {
        let Sighting { finding, interaction, .. } = *sighting;
        let fault = &mut self.fault;
        fault.count += 1;
        if fault.triggers.len() < MOST_TRIGGERS
            && !sighting.is_rerun()
            && !fault.triggers.contains(&trigger(interaction))
        {
            fault.triggers.push(trigger(interaction));
        }
        let confirms = is_trial && interaction.purpose == Purpose::Confirm;
        let is_smaller = fault.steps.last().is_none_or(|shown| size(interaction) < size(shown));
        let may_be_better =
            if is_trial { confirms || is_smaller } else { is_smaller && fault.standing == Standing::Unproved };
        if may_be_better {
            let (steps, standing) = sighting.steps(is_trial, history, MOST_KEPT_REPLY_BYTES);
            if standing == Standing::Alone || fault.standing != Standing::Alone {
                fault.steps = steps;
                fault.standing = standing;
                fault.message = shortened(&finding.message, MOST_MESSAGE_CHARACTERS);
                fault.operation = sighting.operation().into();
                fault.expect.clone_from(&finding.expect);
            }
        }
        if confirms {
            self.held += 1;
            if self.held >= self.holds {
                fault.confirmed = Some(true);
            }
        }
    }

    /// If the first try fails, a later example gets one, at ever longer intervals.
    pub fn is_due(&self, sighting: &Sighting<'_>) -> bool {
        let fault = &self.fault;
        let may_stand_alone =
            fault.standing != Standing::Alone && fault.count <= MOST_TO_STAND_ALONE && !sighting.is_rerun();
        let is_unsettled = self.is_open || fault.confirmed != Some(true) || may_stand_alone;
        is_unsettled && fault.count.is_power_of_two() && fault.count <= MOST_INQUIRIES
    }

    /// Takes over the sightings of another entry, which has turned out to be the same finding.
    pub fn absorb(&mut self, other: Self) {
        self.fault.count += other.fault.count;
        for trigger in other.fault.triggers {
            if self.fault.triggers.len() < MOST_TRIGGERS && !self.fault.triggers.contains(&trigger) {
                self.fault.triggers.push(trigger);
            }
        }
    }

    pub fn into_fault(self) -> Fault {
        let Picked { writes, is_whole } = self.background.unwrap_or_default();
        Fault { background: writes, is_background_whole: is_whole, ..self.fault }
    }
}

fn size(interaction: &Interaction) -> usize {
    let request = &interaction.request;
    request.url.len()
        + request.headers.iter().map(|(_, value)| value.len() + 8).sum::<usize>()
        + request.body.as_ref().map_or(0, |body| body.len())
}
