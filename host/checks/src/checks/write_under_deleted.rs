use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Severity};

use crate::call::Fill;
use crate::check::{About, Check, Target, Timing, creations};
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, Subject, decided, is_gone};

static WRITE_UNDER_DELETED: FaultKind = FaultKind {
    name: "write-under-deleted",
    code: 922,
    severity: Severity::Warning,
    holds: 2,
    meaning: "A write to or beneath a deleted thing was accepted.",
    harm: Harm::Data,
    matters: "It leaves data that belongs to nothing.",
    advice: "Look the thing up before writing, and answer 404.",
};
static ABOUT: About = About {
    name: "writeUnderDeleted",
    steps: "Delete, see that it is gone, then add or change things under it",
    kinds: &[&WRITE_UNDER_DELETED],
    timing: Timing::Rounds(2),
};

const MOST_WRITES: usize = 4;

pub struct WriteUnderDeleted;

#[async_trait(?Send)]
impl Check for WriteUnderDeleted {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| {
            let has_a_write = family.patch.is_some() || !family.writes_beneath.is_empty();
            family.read.is_some() && family.delete.is_some() && has_a_write
        })
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        // PUT to the subject's own address is left out: it may rightly create it again.
        let mut writes: Vec<usize> =
            subject.family.writes_beneath.iter().copied().chain(subject.family.patch).collect();
        let first = lab.draw(writes.len());
        writes.rotate_left(first);
        subject.read().await?;
        lab.need(subject.deletion("delete")?).await?;
        let gone = subject.look().await?;
        if !is_gone(&gone) {
            return Err(Untried::because("the thing can still be read after its deletion"));
        }
        let mut outcome = Err(LACKING);
        for operation in writes.into_iter().take(MOST_WRITES) {
            let write = match lab.send(subject.call(operation, "write", Fill::Least)).await {
                Ok(write) => write,
                Err(why) => return outcome.or(Err(why)),
            };
            outcome = outcome.or(judge(lab, &write, &gone));
            // It may have brought the thing back.
            if write.accepted() {
                break;
            }
        }
        outcome
    }
}

fn judge(lab: &dyn Lab, write: &Interaction, gone: &Interaction) -> Result<(), Untried> {
    decided(write)?;
    // RFC 5789 lets a PATCH create its target.
    let creates_again =
        write.status() == Some(201) && write.request.method == "PATCH" && write.request.path() == gone.request.path();
    let message = format!("answered {} for a thing that was deleted", write.status().unwrap_or_default());
    let finding = (write.accepted() && !creates_again)
        .then(|| WRITE_UNDER_DELETED.finding(message, "").expecting([Expectation::refused()]));
    lab.rule(&WRITE_UNDER_DELETED, write, finding);
    Ok(())
}
