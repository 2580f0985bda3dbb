use async_trait::async_trait;
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Severity};

use crate::call::{Caller, Fill};
use crate::check::{About, Check, Target, creations};
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};
use crate::subject::{LACKING, Subject, decided, is_gone};

static OTHER_USERS_OBJECT: FaultKind = FaultKind {
    name: "other-users-object",
    code: 925,
    severity: Severity::Warning,
    holds: 1,
    meaning: "Another user gets the same reply as the one who created a thing, or changes or deletes it.",
    harm: Harm::Access,
    matters: "If the thing is private, one user has another's data.",
    advice: "Check the caller against the thing's owner. Where users share things, switch this kind off.",
};
static ABOUT: About = About {
    name: "otherUser",
    steps: "Another user reads, changes and deletes it, and the first reads after each",
    kinds: &[&OTHER_USERS_OBJECT],
    turns: 1,
    needs_other_user: true,
};

/// A 2xx alone proves nothing, since each user may have ids of their own, so the owner reads after every write.
pub struct OtherUser;

fn rule(lab: &dyn Lab, intrusion: &Interaction, what: Option<(String, Vec<Expectation>)>) {
    let user = intrusion.user.as_deref().unwrap_or("a second user");
    let finding = |(what, fixed)| {
        OTHER_USERS_OBJECT.finding(format!("one user created the thing, and `{user}` {what}"), "").expecting(fixed)
    };
    if decided(intrusion).is_ok() {
        lab.rule(&OTHER_USERS_OBJECT, intrusion, what.filter(|_| intrusion.accepted()).map(finding));
    }
}

#[async_trait(?Send)]
impl Check for OtherUser {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.read.is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let other = lab.pick(lab.other_users()).ok_or(Untried::because("it needs two users; give --auth-file"))?;
        let other = Caller::Named(other);
        let subject = Subject::create(lab, on, Fill::Least).await?;
        let read = subject.family.read.ok_or(LACKING)?;
        let is_public = !lab.model().api.operations[read].requires_credentials()
            && lab.send(subject.reading("anonymous-read")?.by(Caller::Anonymous)).await?.accepted();
        let first = subject.read().await?;
        let before = subject.read().await?;
        let baseline = Baseline::of(&first, &before);
        if !is_public {
            let theirs = lab.send(subject.reading("other-read")?.by(other.clone())).await?;
            let is_same = theirs.accepted() && baseline.is_same(&before, &theirs)?;
            rule(lab, &theirs, is_same.then(|| ("read it".into(), vec![Expectation::denied()])));
        }
        if let Some(update) = subject.family.update() {
            let write = lab.send(subject.update(update, "other-update", Fill::Generous).by(other.clone())).await?;
            let change = baseline.change(&before, &*subject.read().await?, &[&subject.creation, &write])?;
            rule(lab, &write, change.map(|what| (format!("changed {}", what.words), what.undone)));
        }
        if subject.family.delete.is_some() {
            let deletion = lab.send(subject.deletion("other-delete")?.by(other)).await?;
            let after = subject.look().await?;
            decided(&after)?;
            rule(lab, &deletion, is_gone(&after).then(|| ("deleted it".into(), vec![Expectation::accepted()])));
        }
        Ok(())
    }
}
