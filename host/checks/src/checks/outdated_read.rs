use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Severity};

use crate::call::Caller;
use crate::check::{About, Check, Target, Timing};
use crate::editable::{Editable, condition, etag, family_of, updates};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::subject::{LACKING, decided};
use crate::things::Workshop;

static STALE_VALIDATOR: FaultKind = FaultKind {
    name: "stale-validator",
    code: 936,
    severity: Severity::Error,
    holds: 1,
    meaning: "A read with the old `ETag` in `If-None-Match` gets 304 after the thing has changed.",
    harm: Harm::Data,
    matters: "Browsers and caches go on showing what the thing was.",
    advice: "Make the `ETag` from the whole reply, or from a version that every write raises.",
};
static ABOUT: About = About {
    name: "outdatedRead",
    steps: "Read its `ETag`; update it; read it with that `ETag` in `If-None-Match`",
    kinds: &[&STALE_VALIDATOR],
    timing: Timing::Sweep,
};

pub struct OutdatedRead;

#[async_trait(?Send)]
impl Check for OutdatedRead {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        updates(model, |family| vec![family.update().and(family.read)]).into_iter().map(Target::at).collect()
    }

    fn is_called_for(&self, _: &Target, _: &Model, read: &Interaction) -> Result<(), Untried> {
        etag(read).map(drop).ok_or(Untried::NOTHING_TO_TRY)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let family = family_of(model, on.operation).ok_or(LACKING)?;
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        let thing = workshop.make_cheaply(family.creation, vec![]).await?;
        let editable = Editable::new(lab, &workshop, thing, family.update().ok_or(LACKING)?).await?;
        let old = editable.latest();
        self.is_called_for(&on, model, &old)?;
        let edit = editable.edit(None).await?;
        let conditional = editable.reading()?.pinned([condition(model, on.operation, "If-None-Match", &old)]);
        let mut read = lab.send(conditional.clone()).await?;
        if read.status() == Some(304) {
            lab.wait(SECONDS_TO_SETTLE).await;
            read = lab.send(conditional).await?;
        }
        let is_stale = read.status() == Some(304);
        if is_stale {
            editable.read_after(&edit).await?.ok_or(Untried::DISTURBED)?;
        } else {
            decided(&read)?;
        }
        let finding = is_stale.then(|| {
            let message = format!("answered 304 to the ETag from before {} changed the thing", edit.case.operation);
            let reads = edit.case.bindings.iter().map(|binding| binding.step).chain([old.id, read.id]);
            STALE_VALIDATOR.finding(message, "").after(reads).expecting([Expectation::accepted()])
        });
        lab.rule(&STALE_VALIDATOR, &read, finding);
        Ok(())
    }
}
