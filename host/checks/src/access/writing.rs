//! Another user sends a write about the owner's thing, and the owner looks before and after.

use std::sync::Arc;

use restest_model::access::Crossing;
use restest_model::{Effect, Model};
use restest_plugin_api::{Expectation, Interaction, Operand};
use restest_wire::place::name_of;
use restest_wire::text_of;

use super::routes::Route;
use super::scene::{Scene, is_refused, is_served};
use super::verdict::{Trespass, found_nothing, judge};
use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::compare::Baseline;
use crate::lab::{Scope, Untried};
use crate::markers::{has_object, marker_pins, markers_of};
use crate::subject::is_gone;

/// What a write did, in words, and what is true of the last step if it doesn't.
type Outcome = (String, Vec<Expectation>);

/// A read by which the owner may see what a write did, as it was before.
struct Witness {
    before: Arc<Interaction>,
    baseline: Baseline,
    /// It reads the thing itself, and not something beneath it.
    is_of_the_thing: bool,
}

fn read_beside(model: &Model, write: usize) -> Option<usize> {
    let template = &model.api.operations[write].template;
    model.allowed().find(|other| {
        model.api.operations[*other].method == "GET" && model.api.operations[*other].template == *template
    })
}

async fn witnesses(scene: &Scene<'_>) -> Result<Vec<Witness>, Untried> {
    let model = scene.model();
    let own = scene.subject().call(model, "GET", "read");
    let mut reads = Vec::from_iter(own.clone().map(|read| (read, true)));
    if let (Route::Path(_, position) | Route::BeneathOwn(_, position), Some(beside)) =
        (scene.route, read_beside(model, scene.on.operation))
        && own.is_none_or(|own| own.operation != beside)
        && position + 1 == model.operations[beside].chain.len()
    {
        let pins = scene.subject().path_pins(model, beside, *position)?;
        reads.insert(0, (Call::new(beside, "read", Basis::New(Fill::Proven)).pinned(pins), false));
    }
    let mut witnesses = vec![];
    for (read, is_of_the_thing) in reads {
        let first = scene.lab.send(read.by(scene.owner.user.clone())).await?;
        if first.accepted() && first.json().is_some() {
            if is_of_the_thing {
                scene.lab.reserve(Scope::Paths(vec![first.request.path().into()])).await;
            }
            let before =
                scene.lab.need(Call::new(scene.position_of(&first), "read", Basis::Again(first.clone()))).await?;
            witnesses.push(Witness { baseline: Baseline::of(&first, &before), before, is_of_the_thing });
        }
    }
    Ok(witnesses)
}

/// The write, with new text in it so that there is a change to see.
fn marked(model: &Model, mut call: Call) -> Call {
    let mut markers = marker_pins(model, &call);
    // An optional name may be what the thing's address is made of.
    let is_an_update = !matches!(model.effects[call.operation], Effect::Creates { .. });
    if is_an_update && markers.is_empty() && model.api.operations[call.operation].body.is_some() {
        call.basis = Basis::New(Fill::Generous);
    }
    markers.drain(..if is_an_update { markers.len().saturating_sub(1) } else { 0 });
    Call {
        keeps_identity: is_an_update
            && call.pins.iter().all(|pin| !pin.place.starts_with("body"))
            && !markers.is_empty(),
        ..call
    }
    .pinned(markers)
}

async fn seen_by(scene: &Scene<'_>, witness: &Witness, write: &Interaction) -> Result<Option<Outcome>, Untried> {
    let again = Call::new(scene.position_of(&witness.before), "read", Basis::Again(witness.before.clone()));
    let after = scene.lab.send(again).await?;
    if is_gone(&after) {
        return Ok(write.accepted().then(|| ("deleted it".into(), vec![Expectation::accepted()])));
    } else if !after.accepted() {
        return Err(Untried::step_failed(&after));
    }
    let adds = matches!(scene.model().effects[scene.on.operation], Effect::Creates { .. });
    if let Some(marker) = markers_of(scene.model(), write).into_iter().find(|marker| marker.is_in_reply_to(&after)) {
        let what = if adds { "added to it".into() } else { format!("changed its `{}`", marker.member) };
        let text = Operand::Earlier { step: marker.step, from: marker.from };
        return Ok(Some((what, vec![Expectation::accepted(), Expectation::Lacks { text }])));
    }
    // What lies beneath the thing may be shared with others, who go on changing it.
    let can_compare = write.accepted() && (witness.is_of_the_thing || witness.baseline.keeps_its_shape());
    let change = witness.baseline.change(&witness.before, &after, &[&scene.subject().creation, write])?;
    Ok(change.filter(|_| can_compare).map(|change| (format!("changed {}", change.words), change.undone)))
}

/// Whether a write that names the thing in its body or query has taken it in: its data is in the reply, or its id is
/// kept where an id that names nothing is refused.
async fn has_attached(scene: &Scene<'_>, call: &Call, write: &Arc<Interaction>) -> Result<Option<Outcome>, Untried> {
    let Route::Reference(_, place) = scene.route else { return Ok(None) };
    let thing = scene.subject();
    let keeps_its_id = |row: &serde_json::Map<_, _>| {
        let kept = row.get(name_of(place).trim_end_matches("[]")).zip(thing.identity.as_ref());
        kept.is_some_and(|(kept, id)| {
            let one = |value: &serde_json::Value| text_of(value.get("id").unwrap_or(value)) == text_of(&id.value);
            one(kept) || kept.as_array().is_some_and(|all| all.iter().any(one))
        })
    };
    let is_shown = thing.shown_in(write).is_some();
    if !is_served(write) || !(is_shown || write.json().is_some_and(|reply| has_object(reply, &keeps_its_id))) {
        return Ok(None);
    }
    if !is_shown {
        let mut control = Call { role: "nothing-write", ..call.clone() };
        control.pins.retain(|pin| pin.place != *place);
        if scene.lab.send(control.pinned([Pin::new(place, Pinned::Marker)])).await?.accepted() {
            return Ok(None);
        }
    }
    let last = scene.lab.send(Call { role: "other-write", ..call.clone() }).await?;
    let undone = if last.accepted() { vec![Expectation::denied()] } else { vec![] };
    Ok(Some((format!("attached something to it, by naming it in `{place}`"), undone)))
}

enum Tried {
    Done(Outcome),
    /// With the intruder's request.
    Refused(Arc<Interaction>),
    /// An anonymous caller may do the same.
    Public,
}

async fn intrude(scene: &Scene<'_>) -> Result<Tried, Untried> {
    let (lab, model) = (scene.lab, scene.model());
    let call = marked(model, scene.intruders_call("other-write").await?);
    if scene.may_be_public()
        && lab.send(Call { role: "anonymous-write", ..call.clone() }.by(Caller::Anonymous)).await?.accepted()
    {
        return Ok(Tried::Public);
    }
    let witnesses = witnesses(scene).await?;
    let write = lab.send(call.clone()).await?;
    for witness in &witnesses {
        if let Some(outcome) = seen_by(scene, witness, &write).await? {
            return Ok(Tried::Done(outcome));
        }
    }
    if let Some(outcome) = has_attached(scene, &call, &write).await? {
        return Ok(Tried::Done(outcome));
    }
    match write.status() {
        Some(401 | 403) => return Ok(Tried::Refused(write)),
        Some(202 | 408 | 429 | 500..) => return Err(Untried::step_failed(&write)),
        _ => {}
    }
    // It was refused, or did nothing. That means something only if the same works for the owner.
    let owners = lab.need(marked(model, scene.owners_call("write").await?)).await?;
    for witness in witnesses.iter().filter(|_| is_served(&write)) {
        if seen_by(scene, witness, &owners).await?.is_some() {
            return Ok(Tried::Refused(write));
        }
    }
    if is_served(&write) { Err(Untried::NO_WAY_TO_TELL) } else { Ok(Tried::Refused(write)) }
}

/// The other ways to change or delete the thing, each with whether it is the same act. Deletion is last.
fn other_writes(scene: &Scene<'_>) -> Vec<(Call, bool)> {
    let model = scene.model();
    let own = &model.api.operations[scene.on.operation];
    let deletes = model.operations[scene.on.operation].role == restest_model::Role::Delete;
    let names_the_thing = own.template.ends_in_gap() || !matches!(scene.route, Route::Path(..));
    let is_the_same_act = |method: &str| match method {
        _ if !names_the_thing || matches!(model.effects[scene.on.operation], Effect::Creates { .. }) => false,
        "DELETE" => deletes,
        _ => !deletes && matches!(own.method.as_str(), "PUT" | "PATCH"),
    };
    let call =
        |method| Some((marked(model, scene.subject().call(model, method, "other-route")?), is_the_same_act(method)));
    let is_another =
        |(call, _): &(Call, bool)| call.operation != scene.on.operation || !matches!(scene.route, Route::Path(..));
    ["PATCH", "PUT", "DELETE"].into_iter().filter_map(call).filter(is_another).collect()
}

pub async fn try_writing(scene: Scene<'_>) -> Result<(), Untried> {
    let (lab, policy) = (scene.lab, &scene.model().access);
    let mut refused_elsewhere = scene.refused_read(&scene.things).await?;
    let (what, undone) = match intrude(&scene).await? {
        Tried::Done(outcome) => outcome,
        Tried::Refused(write) => {
            found_nothing(&scene, &write);
            return Ok(());
        }
        Tried::Public => {
            scene.note(true, None);
            return Ok(());
        }
    };
    let (user, owner) = (scene.on.user.name(policy), scene.owner.user.name(policy));
    let is_settled = refused_elsewhere.is_some()
        || policy.allows(scene.on.operation, user).is_some()
        || matches!(policy.crossing(scene.on.operation, user, owner), Crossing::Meant | Crossing::Forbidden(_));
    // Adding to what one may read but not change, such as a comment, is normal.
    let adds =
        matches!(scene.model().effects[scene.on.operation], Effect::Creates { .. }) || what.starts_with("attached");
    if is_settled || adds || other_writes(&scene).is_empty() {
        judge(&scene, Trespass { what, undone, refused_elsewhere, is_public: false, is_inconsistent: false });
        return Ok(());
    }

    // The user may read the thing, so the verdict depends on their other writes. This one may have used the thing up.
    let scene = Scene::set(lab, scene.on, scene.route).await?;
    let mut is_refused_all = true;
    for (call, is_the_same_act) in other_writes(&scene) {
        let write = lab.send(call.by(scene.on.user.clone())).await?;
        if is_refused(&write) && is_the_same_act {
            refused_elsewhere = Some(write.case.operation.to_string());
        }
        is_refused_all &= is_refused(&write);
        if refused_elsewhere.is_some() || !is_refused_all {
            break;
        }
    }
    let mut trespass = Trespass { what, undone: vec![], refused_elsewhere, is_public: false, is_inconsistent: false };
    if is_refused_all || trespass.refused_elsewhere.is_some() {
        let Tried::Done((what, undone)) = intrude(&scene).await? else {
            return Err(Untried::because("it worked only once"));
        };
        trespass = Trespass { what, undone, is_inconsistent: true, ..trespass };
    }
    judge(&scene, trespass);
    Ok(())
}
