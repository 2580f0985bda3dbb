//! Sends the steps that made an operation work in an earlier run, on new things.

use std::sync::Arc;

use restest_plugin_api::Interaction;

use super::stage::{Stage, Unbound};
use crate::lab::{Lab, Untried};

pub async fn follow(lab: &dyn Lab, steps: &[Arc<Interaction>]) -> Result<(), Untried> {
    let mut stage = Stage::new(lab, Unbound::Make);
    for step in steps {
        // What an earlier step fails to make may be made in another way.
        stage.repeat(step).await?;
    }
    Ok(())
}
