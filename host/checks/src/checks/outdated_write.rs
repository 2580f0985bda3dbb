use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Severity};

use crate::call::Caller;
use crate::check::{About, Check, Target, Timing};
use crate::editable::{Editable, condition, etag, family_of, read_of, updates};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::subject::{LACKING, decided, is_gone};
use crate::things::Workshop;

static PRECONDITION_IGNORED: FaultKind = FaultKind {
    name: "precondition-ignored",
    code: 935,
    severity: Severity::Error,
    holds: 1,
    meaning: "A write with an outdated `If-Match` is applied. It is only a warning if the document doesn't declare the \
        header.",
    harm: Harm::Data,
    matters: "Of two users who edit one thing, one loses their change and isn't told.",
    advice: "Compare `If-Match` with the current `ETag` in the same statement as the write, and answer 412.",
};
static ABOUT: About = About {
    name: "outdatedWrite",
    steps: "Read its `ETag`; update it; update or delete it with that `ETag` in `If-Match`",
    kinds: &[&PRECONDITION_IGNORED],
    timing: Timing::Sweep,
};

pub struct OutdatedWrite;

#[async_trait(?Send)]
impl Check for OutdatedWrite {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let writes = updates(model, |family| {
            let deletion = family.delete.filter(|delete| model.header_place(*delete, "If-Match").is_some());
            vec![family.patch, family.replace, family.update().and(deletion)]
        });
        writes.into_iter().map(Target::at).collect()
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        read_of(on, model)
    }

    fn is_called_for(&self, on: &Target, model: &Model, read: &Interaction) -> Result<(), Untried> {
        let is_declared = model.header_place(on.operation, "If-Match").is_some();
        // Frameworks add weak tags by themselves, and `If-Match` is not meant for those.
        match etag(read) {
            None if is_declared => Err(Untried::because("its read gives no ETag")),
            Some(tag) if is_declared || !tag.starts_with("W/") => Ok(()),
            _ => Err(Untried::NOTHING_TO_TRY),
        }
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let family = family_of(model, on.operation).ok_or(LACKING)?;
        let deletes = family.delete == Some(on.operation);
        let update = if deletes { family.update().ok_or(LACKING)? } else { on.operation };
        let is_declared = model.header_place(on.operation, "If-Match").is_some();
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        let thing = workshop.make_cheaply(family.creation, vec![]).await?;
        let editable = Editable::new(lab, &workshop, thing.clone(), update).await?;
        let old = editable.latest();
        self.is_called_for(&on, model, &old)?;
        let mut edits = vec![editable.edit(None).await?];
        if etag(&editable.latest()) == etag(&old) {
            // It may be made from a time in whole seconds.
            lab.wait(SECONDS_TO_SETTLE).await;
            edits.push(editable.edit(None).await?);
        }
        if etag(&editable.latest()) == etag(&old) {
            return Err(Untried::because("its ETag stays the same when it changes"));
        }
        let call = match thing.call(model, "DELETE", "delete").filter(|_| deletes) {
            Some(deletion) => deletion.pinned([condition(model, on.operation, "If-Match", &old)]),
            None => editable.editing(Some(&old)).await?,
        };
        let write = lab.send_bare(call).await?;
        decided(&write)?;
        let is_applied = match write.accepted() {
            false if matches!(write.status(), Some(409 | 412 | 428)) => false,
            false => return Err(Untried::step_failed(&write)),
            true if deletes => is_gone(&*lab.send(editable.reading()?).await?),
            true => editable.read_after(&write).await?.is_some(),
        };
        let finding = is_applied.then(|| {
            let message = "its `If-Match` was an ETag from before the last update, and the write was applied";
            let refused = Expectation::Status { within: vec![(409, 409), (412, 412)] };
            let reads = edits.iter().flat_map(|edit| &edit.case.bindings).map(|binding| binding.step);
            let mut finding =
                PRECONDITION_IGNORED.finding(message, "").after([old.id]).after(reads).expecting([refused]);
            if !is_declared {
                finding.severity = Severity::Warning;
            }
            finding
        });
        lab.rule(&PRECONDITION_IGNORED, &write, finding);
        Ok(())
    }
}
