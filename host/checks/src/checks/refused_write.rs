use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::Severity;

use crate::call::Fill;
use crate::check::{About, Check, Target, Timing, creations};
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, Subject, decided};

static REFUSED_WRITE_APPLIED: FaultKind = FaultKind {
    name: "refused-write-applied",
    code: 114,
    severity: Severity::Error,
    holds: 2,
    meaning: "An update that was answered 4xx changed the thing.",
    harm: Harm::Data,
    matters: "A user was told that nothing changed.",
    advice: "Validate all of the request before saving any of it, or roll back.",
};
static ABOUT: About = About {
    name: "refusedWrite",
    steps: "Read; update with one broken value and new ones elsewhere; read",
    kinds: &[&REFUSED_WRITE_APPLIED],
    timing: Timing::Rounds(2),
};

pub struct RefusedWrite;

#[async_trait(?Send)]
impl Check for RefusedWrite {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.read.is_some() && family.update().is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        let updates: Vec<usize> = subject.family.patch.into_iter().chain(subject.family.replace).collect();
        let operation = lab.pick(&updates).ok_or(LACKING)?;
        let first = subject.read().await?;
        let before = subject.read().await?;
        let write = lab.send(subject.update(operation, "update", Fill::Broken)).await?;
        decided(&write)?;
        if write.accepted() {
            return Err(Untried::because("the broken update was accepted"));
        }
        let after = subject.read().await?;
        let change = Baseline::of(&first, &before).change(&before, &after, &[&subject.creation, &write])?;
        let status = write.status().unwrap_or_default();
        let finding = change.map(|what| {
            REFUSED_WRITE_APPLIED
                .finding(format!("answered {status}, yet changed {}", what.words), "")
                .expecting(what.undone)
        });
        lab.rule(&REFUSED_WRITE_APPLIED, &write, finding);
        Ok(())
    }
}
