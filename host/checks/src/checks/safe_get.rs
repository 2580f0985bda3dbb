use async_trait::async_trait;
use restest_model::{Effect, FaultKind, Harm, Model};
use restest_plugin_api::Severity;

use crate::call::{Call, Fill};
use crate::check::{About, Check, Target, Timing, creations};
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, Subject};

const MOST_OF_EACH: usize = 4;

static READ_CHANGES_STATE: FaultKind = FaultKind {
    name: "read-changes-state",
    code: 923,
    severity: Severity::Warning,
    holds: 2,
    meaning: "Reading a thing changed it.",
    harm: Harm::Data,
    matters: "Caches and crawlers repeat reads freely.",
    advice: "Move the change to a POST.",
};
static ABOUT: About = About {
    name: "safeGet",
    steps: "Read it with optional parameters, and what is beneath it, with a plain read after each",
    kinds: &[&READ_CHANGES_STATE],
    timing: Timing::Rounds(1),
};

pub struct SafeGet;

/// A run of up to `MOST_OF_EACH`, starting anywhere.
fn some_of(lab: &dyn Lab, mut calls: Vec<Call>) -> Vec<Call> {
    let start = lab.draw(calls.len());
    calls.rotate_left(start);
    calls.truncate(MOST_OF_EACH);
    calls
}

#[async_trait(?Send)]
impl Check for SafeGet {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let has_options = |read: usize| model.api.operations[read].parameters.iter().any(|p| !p.required);
        creations(model, |family| family.read.is_some_and(|read| has_options(read) || !family.reads_beneath.is_empty()))
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        let read = subject.family.read.ok_or(LACKING)?;
        // One optional parameter at a time, so that a change can be put down to it.
        let parameters = lab.model().api.operations[read].parameters.iter().enumerate();
        let options =
            parameters.filter(|(_, p)| !p.required).map(|(at, _)| subject.call(read, "probe", Fill::With(at)));
        let beneath = subject.family.reads_beneath.iter().filter(|one| lab.model().effects[**one] == Effect::Reads);
        let beneath = beneath.map(|operation| subject.call(*operation, "probe", Fill::Least));
        // With few options each gets several values.
        let options = some_of(lab, options.collect()).into_iter().cycle().take(MOST_OF_EACH);
        let probes: Vec<Call> = options.chain(some_of(lab, beneath.collect())).collect();

        let first = subject.read().await?;
        let mut before = subject.read().await?;
        let baseline = Baseline::of(&first, &before);
        for probe in probes {
            let probe = lab.send(probe).await?;
            let after = subject.read().await?;
            let change = baseline.change(&before, &after, &[&subject.creation])?;
            if change.is_some() || probe.accepted() {
                let finding = change.map(|what| {
                    READ_CHANGES_STATE.finding(format!("reading changed {}", what.words), "").expecting(what.undone)
                });
                lab.rule(&READ_CHANGES_STATE, &probe, finding);
            }
            before = after;
        }
        Ok(())
    }
}
