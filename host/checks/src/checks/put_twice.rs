use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::Severity;

use crate::call::{Basis, Call, Fill};
use crate::check::{About, Check, Target, Timing, creations};
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, Subject};

static PUT_NOT_IDEMPOTENT: FaultKind = FaultKind {
    name: "put-not-idempotent",
    code: 118,
    severity: Severity::Warning,
    holds: 2,
    meaning: "The same PUT again changed the thing.",
    harm: Harm::Data,
    matters: "Clients and proxies retry a PUT freely.",
    advice: "Replace what is stored, rather than add to it.",
};
static ABOUT: About = About {
    name: "putTwice",
    steps: "Replace, read, the same replacement, read",
    kinds: &[&PUT_NOT_IDEMPOTENT],
    timing: Timing::Rounds(1),
};

pub struct PutTwice;

#[async_trait(?Send)]
impl Check for PutTwice {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.read.is_some() && family.replace.is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        let replace = subject.family.replace.ok_or(LACKING)?;
        // Any one member may be the one that is added to.
        let mut write = lab.send(subject.update(replace, "update", Fill::Full)).await?;
        if !write.is_done() {
            write = lab.need(subject.update(replace, "update", Fill::Generous)).await?;
        }
        let first = subject.read().await?;
        let before = subject.read().await?;
        let again = lab.need(Call::new(replace, "update", Basis::Again(write))).await?;
        let after = subject.read().await?;
        let change = Baseline::of(&first, &before).change(&before, &after, &[&subject.creation, &again])?;
        let finding = change.map(|what| {
            PUT_NOT_IDEMPOTENT.finding(format!("the same PUT again changed {}", what.words), "").expecting(what.undone)
        });
        lab.rule(&PUT_NOT_IDEMPOTENT, &again, finding);
        Ok(())
    }
}
