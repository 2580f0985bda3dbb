//! Whether an API that accepted a bad value plainly ignored it: it answers as it does with no value there.

use restest_model::Inquiry;
use restest_plugin_api::{Case, Content, Credentials, Intent, Interaction, Location, Response, Value};
use restest_wire::place::Root;

use super::prober::as_a_probe;
use super::stage::{Stage, Unbound};
use crate::call::Call;
use crate::compare::Baseline;
use crate::lab::{Lab, Untried};

/// Other requests may change a list between two reads of it.
const TRIES: usize = 2;

/// The inquiry with its change marked as harmless, if that is what it turns out to be.
pub async fn as_ignored(lab: &dyn Lab, inquiry: &Inquiry) -> Option<Inquiry> {
    let mutant = inquiry.steps.last()?;
    let case = &mutant.case;
    let change =
        case.change.as_ref().filter(|change| !change.harmless && change.keyword.as_deref() != Some("format"))?;
    let is_a_bad_value = case.intent == Intent::RefusalExpected && case.credentials == Credentials::Given;
    // Only the oracle of inputs rests a finding on the request that a mutant was made from.
    let has_control = inquiry.steps.iter().any(|step| Some(step.id) == change.of);
    if !is_a_bad_value || !has_control || !mutant.accepted() {
        return None;
    }
    let operation = lab.model().api.operation(&case.operation)?;
    let root = Root::of(operation, &change.place).filter(|root| root.location != Location::Path)?;
    let mut without = as_a_probe(case);
    root.remove(&mut without, &change.pointer)?;
    let is_ignored = match root.location {
        _ if operation.is_safe() => reads_the_same(lab, &as_a_probe(case), &without).await,
        Location::Body if !change.pointer.is_empty() => stores_the_same(lab, mutant, &without, &change.pointer).await,
        _ => return None,
    };
    is_ignored.ok().filter(|is_ignored| *is_ignored)?;
    let mut harmless = Interaction::clone(mutant);
    harmless.case.change.as_mut()?.harmless = true;
    let mut inquiry = inquiry.clone();
    *inquiry.steps.last_mut()? = harmless.into();
    Some(inquiry)
}

async fn send(lab: &dyn Lab, case: &Case, unbound: Unbound) -> Result<std::sync::Arc<Interaction>, Untried> {
    let call = Stage::new(lab, unbound).prepare(case, vec![]).await?.call;
    lab.need(Call { is_shrunk: true, ..call }).await
}

/// Those of the page, and not of its rows.
fn drop_queries_of_links(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with("http") || text.starts_with(['/', '?']) => {
            text.truncate(text.find('?').unwrap_or(text.len()));
        }
        Value::Object(members) => members.values_mut().for_each(drop_queries_of_links),
        _ => {}
    }
}

fn has_rows(value: &Value) -> bool {
    value.is_array() || value.as_object().is_some_and(|members| members.values().any(has_rows))
}

/// A list's link to its next page repeats whatever was asked, ignored or not, so its query is left out.
async fn read(lab: &dyn Lab, case: &Case) -> Result<Interaction, Untried> {
    let mut read = Interaction::clone(&*send(lab, case, Unbound::Keep).await?);
    if let Some((mut body, status)) = read.json().filter(|body| has_rows(body)).cloned().zip(read.status()) {
        drop_queries_of_links(&mut body);
        read.response = Some(Response::new(status, vec![], Content::new(body.to_string())));
    }
    Ok(read)
}

async fn reads_the_same(lab: &dyn Lab, with: &Case, without: &Case) -> Result<bool, Untried> {
    let mut before = read(lab, without).await?;
    for _ in 0..TRIES {
        let bad = read(lab, with).await?;
        if bad.json().is_none() || bad.json() == before.json() {
            return Ok(bad.json().is_some());
        }
        let after = read(lab, without).await?;
        let baseline = Baseline::of(&before, &after);
        if bad.json() == after.json() {
            return Ok(true);
        } else if baseline.keeps_its_shape() {
            return baseline.is_same(&before, &bad);
        }
        before = after;
    }
    Ok(false)
}

/// A member that the reply doesn't show may have been stored all the same.
async fn stores_the_same(lab: &dyn Lab, mutant: &Interaction, without: &Case, pointer: &str) -> Result<bool, Untried> {
    let sent = mutant.case.body.as_ref().and_then(|body| body.value.pointer(pointer));
    let shown = |write: &Interaction| {
        let reply = write.json()?;
        reply.pointer(pointer).or(restest_model::unwrapped(reply).pointer(pointer)).cloned()
    };
    let Some(stored) = shown(mutant).filter(|stored| Some(stored) != sent) else { return Ok(false) };
    // On the same thing, leaving the member out would only keep what the bad value did.
    Ok(shown(&*send(lab, without, Unbound::Make).await?) == Some(stored))
}
