use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Severity};

use crate::call::Fill;
use crate::check::{About, Check, Target, Timing, creations};
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};
use crate::subject::{Subject, decided};

static DELETED_STILL_THERE: FaultKind = FaultKind {
    name: "deleted-still-there",
    code: 113,
    severity: Severity::Error,
    holds: 2,
    meaning: "After a finished DELETE the thing reads as before. A soft-deleted one, which has changed, doesn't count.",
    harm: Harm::Data,
    matters: "What a user was told is gone can still be read.",
    advice: "Commit the deletion, and drop the thing from any cache.",
};
static ABOUT: About = About {
    name: "readAfterDelete",
    steps: "Read, delete, read it and something beneath it",
    kinds: &[&DELETED_STILL_THERE],
    timing: Timing::Rounds(1),
};

pub struct ReadAfterDelete;

#[async_trait(?Send)]
impl Check for ReadAfterDelete {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.read.is_some() && family.delete.is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        let first = subject.read().await?;
        let before = subject.read().await?;
        let deletion = lab.need(subject.deletion("delete")?).await?;
        let after = subject.look().await?;
        decided(&after)?;
        // Here any other change counts, a time too: `deletedAt` is how a soft deletion shows.
        let is_as_before =
            after.status() == before.status() && Baseline::of(&first, &before).is_same(&before, &after)?;
        let status = deletion.status().unwrap_or_default();
        let message = format!("answered {status}, but {} still returns the thing unchanged", after.case.operation);
        let gone = Expectation::Status { within: vec![(404, 404), (410, 410)] };
        let finding = is_as_before.then(|| DELETED_STILL_THERE.finding(message, "").expecting([gone]));
        lab.rule(&DELETED_STILL_THERE, &deletion, finding);
        // The oracles judge this one.
        if let Some(beneath) = lab.pick(&subject.family.reads_beneath) {
            lab.send(subject.call(beneath, "probe", Fill::Least)).await?;
        }
        Ok(())
    }
}
