use async_trait::async_trait;
use restest_model::Model;

use crate::call::Fill;
use crate::check::{About, Check, Target, Timing, creations};
use crate::lab::{Lab, Untried};
use crate::subject::Subject;

static ABOUT: About = About { name: "deleteTwice", steps: "Delete, delete", kinds: &[], timing: Timing::Rounds(1) };

/// The second deletion may rightly succeed or be refused. It is sent for the oracles to judge.
pub struct DeleteTwice;

#[async_trait(?Send)]
impl Check for DeleteTwice {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |family| family.delete.is_some())
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let subject = Subject::create(lab, on, Fill::Least).await?;
        lab.need(subject.deletion("delete")?).await?;
        lab.send(subject.deletion("delete")?).await?;
        Ok(())
    }
}
