use async_trait::async_trait;
use restest_model::Model;

use crate::call::{Basis, Call, Fill};
use crate::check::{About, Check, Target, Timing, creations};
use crate::lab::{Lab, Untried};

static ABOUT: About =
    About { name: "createTwice", steps: "The same creation again", kinds: &[], timing: Timing::Rounds(1) };

/// The second creation may rightly succeed or be refused. It is sent for the oracles to judge.
pub struct CreateTwice;

#[async_trait(?Send)]
impl Check for CreateTwice {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        creations(model, |_| true)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let first = lab.need(Call::new(on.operation, "create", Basis::New(Fill::Least))).await?;
        lab.send(Call::new(on.operation, "create", Basis::Again(first))).await?;
        Ok(())
    }
}
