use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model, location_path};
use restest_plugin_api::{Expectation, HIDDEN, Interaction, Operand, Severity};

use crate::call::{Fill, Pin, Pinned};
use crate::check::{About, Check, Target, Timing, creations};
use crate::compare::{Difference, not_read_back, pointer_of};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::subject::{Subject, decided};

static CREATED_NOT_FOUND: FaultKind = FaultKind {
    name: "created-not-found",
    code: 122,
    severity: Severity::Error,
    holds: 1,
    meaning: "A thing that was just created is not found, even two seconds later.",
    harm: Harm::Data,
    matters: "A user was told that it was saved.",
    advice: "Commit the creation before answering, or answer 202.",
};
static WRITE_NOT_READ_BACK: FaultKind = FaultKind {
    name: "write-not-read-back",
    code: 924,
    severity: Severity::Warning,
    holds: 2,
    meaning: "A written value came back different; space, letter case and the spelling of a number or instant aside.",
    harm: Harm::Data,
    matters: "A user was told that the value was saved.",
    advice: "Store the value or refuse it, or mark the member `readOnly`.",
};
static BROKEN_LOCATION: FaultKind = FaultKind {
    name: "broken-location",
    code: 120,
    severity: Severity::Warning,
    holds: 1,
    meaning: "A 201's `Location` gives 404, though the thing reads by its id.",
    harm: Harm::Other,
    matters: "A client that follows it finds nothing.",
    advice: "Build the header from the route that reads the thing.",
};
static ABOUT: About = About {
    name: "readBack",
    steps: "Read it, by its id and at its `Location`; update it; read it again",
    kinds: &[&CREATED_NOT_FOUND, &WRITE_NOT_READ_BACK, &BROKEN_LOCATION],
    timing: Timing::Rounds(6),
};

pub struct ReadBack;

#[async_trait(?Send)]
impl Check for ReadBack {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.read.is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let fill = lab.pick(&[Fill::Least, Fill::Usual, Fill::Generous]).unwrap_or(Fill::Usual);
        let subject = Subject::create(lab, on, fill).await?;
        let creation = &subject.creation;
        let mut read = subject.look().await?;
        if read.status() == Some(404) && subject.is_sure {
            lab.wait(SECONDS_TO_SETTLE).await;
            read = lab.send(subject.reading("reread")?).await?;
            if read.status() == Some(404) {
                let message =
                    format!("what it created is not found by {}, even two seconds later", read.case.operation);
                let finding = CREATED_NOT_FOUND.finding(message, "").expecting([Expectation::accepted()]);
                lab.rule(&CREATED_NOT_FOUND, creation, [finding]);
                return Ok(());
            }
        }
        if !read.accepted() {
            return Err(Untried::step_failed(&read));
        }
        lab.rule(&CREATED_NOT_FOUND, creation, []);
        compare(lab, creation, &read);
        match follow_location(lab, &subject, &read).await {
            Err(untried) if untried != Untried::NOT_SAVED => return Err(untried),
            _ => {}
        }
        let Some(update) = subject.family.update() else { return Ok(()) };
        let write = lab.need(subject.update(update, "update", Fill::Generous)).await?;
        compare(lab, &write, &*subject.read().await?);
        Ok(())
    }
}

fn compare(lab: &dyn Lab, write: &Interaction, read: &Interaction) {
    let finding = |Difference { place, before, after, .. }| {
        let pointer = place.strip_prefix("body.").and_then(pointer_of);
        let pointer = pointer.filter(|pointer| read.json().is_some_and(|reply| reply.pointer(pointer).is_some()));
        let as_written = pointer.map(|pointer| {
            let value = Operand::Earlier { step: write.id, from: format!("$request.body#{pointer}") };
            Expectation::Equals { pointer, value }
        });
        let message = format!("`{place}` was written as {before} and reads back as {after}");
        WRITE_NOT_READ_BACK.finding(message, place).expecting(as_written)
    };
    if read.json().is_some() {
        lab.rule(&WRITE_NOT_READ_BACK, write, not_read_back(&lab.model().api, write, read).into_iter().map(finding));
    }
}

async fn follow_location(lab: &dyn Lab, subject: &Subject<'_>, read: &Interaction) -> Result<(), Untried> {
    let creation = &subject.creation;
    let address = location_path(creation).filter(|_| creation.status() == Some(201));
    if address.as_ref().is_some_and(|address| address.contains(HIDDEN)) {
        return Ok(());
    }
    let mut is_broken = false;
    if address.is_some_and(|address| address != read.request.path()) {
        let pin = Pin::new("", Pinned::From(creation.id, "$response.header.location".into()));
        let located = lab.send(subject.reading("location")?.pinned([pin])).await?;
        decided(&located)?;
        is_broken = located.status() == Some(404);
    }
    let message = "its Location header gives 404, though the thing reads by its id";
    let finding = is_broken.then(|| BROKEN_LOCATION.finding(message, "").expecting([Expectation::accepted()]));
    lab.rule(&BROKEN_LOCATION, creation, finding);
    Ok(())
}
