//! Finds which request ends the server, by sending each suspect alone and then knocking.

use std::sync::Arc;

use restest_model::Inquiry;
use restest_plugin_api::{FailureKind, Interaction, Trial};

use super::infer::with_bindings;
use super::stage::{Stage, Unbound};
use crate::call::{Basis, Call, Fill};
use crate::lab::{Lab, Scope, Untried};

/// A process may answer, and end a moment later.
const SECONDS_TO_END: f64 = 0.3;

/// A read that needs nothing, to see whether the server is there.
fn knock(lab: &dyn Lab, otherwise: &Arc<Interaction>, operation: usize) -> Call {
    let model = lab.model();
    let is_plain = |one: &usize| {
        *one != operation && model.api.operations[*one].is_safe() && model.operations[*one].chain.is_empty()
    };
    match model.allowed().find(is_plain) {
        Some(read) => Call::new(read, "", Basis::New(Fill::Plain)),
        None => Call::new(operation, "", Basis::Again(otherwise.clone())),
    }
}

/// Returns the last step's repetition, and whether the server was gone after it.
pub async fn ends_the_server(
    lab: &dyn Lab,
    id: &str,
    steps: &[Arc<Interaction>],
) -> Result<(Arc<Interaction>, bool), Untried> {
    let steps = with_bindings(lab.model(), steps);
    let (last, earlier) = steps.split_last().ok_or(Untried::because("it has no steps"))?;
    let mut stage = Stage::new(lab, Unbound::Make);
    for step in earlier {
        stage.repeat(step).await?;
    }
    // A new name might be just what the server can bear.
    stage.renews = false;
    let prepared = stage.prepare(&last.case, vec![]).await?;
    let operation = prepared.call.operation;
    let mut trial = Trial::of(id);
    trial.after = stage.needed_by(&prepared.call.pins);
    trial.alone = !prepared.leans;
    let sent = lab.attempt(Call { trial: Some(trial), ..prepared.call }).await?.interaction;
    if sent.failure_kind == Some(FailureKind::Unreachable) {
        return Err(Untried::because("the API can't be reached"));
    }
    lab.wait(SECONDS_TO_END).await;
    let after = lab.attempt(knock(lab, &sent, operation)).await?.interaction;
    Ok((sent, after.response.is_none()))
}

pub async fn narrow(lab: &dyn Lab, inquiry: &Inquiry) -> Result<(), Untried> {
    lab.reserve(Scope::Everything).await;
    for steps in &inquiry.suspects {
        if ends_the_server(lab, &inquiry.id, steps).await.is_ok_and(|(_, is_gone)| is_gone) {
            break;
        }
    }
    Ok(())
}
