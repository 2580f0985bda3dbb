//! The other things that a fault may need to be there: rows, dependants, siblings, and things that have lost what
//! they refer to.

use std::sync::Arc;

use restest_model::{Effect, identity_in};
use restest_plugin_api::{Case, Interaction, Location};
use restest_wire::place::spots;

use super::stage::{Parents, Stage, Unbound};
use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::Untried;

const MOST_REFERRERS: usize = 4;
const MOST_ORPHANS: usize = 3;
const MOST_KINDS: usize = 8;

/// The step that made the thing that a request is about.
fn subject_of(stage: &Stage<'_>, request: Parents<'_>) -> Option<Arc<Interaction>> {
    let is_named = |step: &&Arc<Interaction>| {
        request.pins.iter().any(|pin| matches!(pin.value, Pinned::From(id, _) if id == step.id))
    };
    stage.sent.iter().rfind(is_named).cloned()
}

/// The calls that delete the things that a creation's body refers to.
fn deletions_of_referents(stage: &Stage<'_>, creation: &Interaction) -> Vec<Call> {
    let model = stage.lab.model();
    let deletion = |made: &Arc<Interaction>| {
        model.made_by(stage.position(&made.case).ok()?).find_map(|(kind, _)| {
            let operation = model.item(kind, "DELETE")?;
            let gaps = model.api.operations[operation].parameters.iter().zip(model.address_in(kind, made)?);
            let pins = gaps.map(|(gap, part)| Pin::new(&gap.place, Pinned::From(made.id, part.from)));
            Some(Call::new(operation, "", Basis::New(Fill::Least)).pinned(pins))
        })
    };
    let references = creation.case.bindings.iter().filter(|binding| binding.place.starts_with("body"));
    references.filter_map(|binding| deletion(stage.step(binding.step)?)).collect()
}

async fn orphan(stage: &mut Stage<'_>, creation: &Interaction, position: usize) -> Result<(), Untried> {
    let deletion = deletions_of_referents(stage, creation).into_iter().nth(position);
    let deleted = stage.lab.need(deletion.ok_or(Untried::because("it refers to nothing that can be deleted"))?).await?;
    stage.note(None, &deleted);
    stage.essential.extend([creation.id, deleted.id]);
    Ok(())
}

pub async fn orphan_subject(stage: &mut Stage<'_>, request: Parents<'_>, position: usize) -> Result<(), Untried> {
    let subject = subject_of(stage, request).ok_or(Untried::because("its subject could not be made"))?;
    orphan(stage, &subject, position).await
}

/// Rows for a list, each of which has lost one of the things that it refers to.
pub async fn add_orphans(stage: &mut Stage<'_>, list: Parents<'_>) {
    let lab = stage.lab;
    let Some(&maker) = lab.model().makers_of_rows(list.operation).first() else { return };
    for position in 0..MOST_ORPHANS {
        // Apart, so that no other row refers to what is deleted.
        let mut apart = Stage::new(lab, Unbound::Make);
        let Some(row) = apart.make(maker, Fill::Proven, list.pins_for(lab, maker)).await else { return };
        let is_the_last = position + 1 >= deletions_of_referents(&apart, &row).len();
        if orphan(&mut apart, &row, position).await.is_ok() {
            stage.sent.append(&mut apart.sent);
            stage.essential.append(&mut apart.essential);
        }
        if is_the_last {
            return;
        }
    }
}

/// One with only what is required, and one with much more: a fault may need a member to be absent, or to differ.
pub async fn add_rows(stage: &mut Stage<'_>, list: Parents<'_>) {
    let lab = stage.lab;
    let Some(&maker) = lab.model().makers_of_rows(list.operation).first() else { return };
    for fill in [Fill::Proven, Fill::Generous] {
        let pins = [list.pins_for(lab, maker), list.filters_for(lab, maker)].concat();
        let row = stage.make(maker, fill, pins).await;
        stage.essential.extend(row.map(|row| row.id));
    }
}

pub async fn add_dependants(stage: &mut Stage<'_>, request: Parents<'_>) {
    add_rows(stage, request).await;
    let lab = stage.lab;
    let model = lab.model();
    let Some(subject) = subject_of(stage, request) else { return };
    let Ok(maker) = stage.position(&subject.case) else { return };
    let identity = identity_in(&model.operations[maker].nouns, &subject);
    for (referrer, place) in model.referrers(maker).into_iter().take(MOST_REFERRERS) {
        let mut pins = request.pins_for(lab, referrer);
        let reference = place.zip(identity.as_ref());
        pins.extend(reference.map(|(place, id)| Pin::new(place, Pinned::From(subject.id, id.from.clone()))));
        let made = stage.make(referrer, Fill::Proven, pins).await;
        stage.essential.extend(made.map(|made| made.id));
    }
}

pub async fn add_one_of_everything(stage: &mut Stage<'_>) {
    let model = stage.lab.model();
    let is_at_the_top = |one: &usize| {
        let about = &model.operations[*one];
        matches!(model.effects[*one], Effect::Creates { .. }) && about.chain.is_empty() && !about.members.is_empty()
    };
    for maker in model.allowed().filter(is_at_the_top).take(MOST_KINDS) {
        let made = Stage::new(stage.lab, Unbound::Make).make(maker, Fill::Plain, vec![]).await;
        stage.sent.extend(made);
    }
}

/// Makes another thing of the subject's kind, and returns pins that give an update that thing's values.
pub async fn take_names_of_a_sibling(stage: &mut Stage<'_>, update: Parents<'_>) -> Result<Vec<Pin>, Untried> {
    const NO_SIBLING: Untried = Untried::because("no second thing of its kind could be made");
    let lab = stage.lab;
    let model = lab.model();
    let kind = *model.operations[update.operation].chain.last().ok_or(NO_SIBLING)?;
    let maker = model.makers(kind).first().ok_or(NO_SIBLING)?.operation;
    let sibling = stage.make(maker, Fill::Proven, update.pins_for(lab, maker)).await.ok_or(NO_SIBLING)?;
    let its = spots(&model.api.operations[maker], &sibling.case);
    let shares = |case: &Case| {
        let mine = spots(&model.api.operations[update.operation], case).into_iter();
        let scalars = mine
            .filter(|spot| spot.root.location == Location::Body && (spot.value.is_string() || spot.value.is_number()));
        let shared = scalars.filter(|spot| its.iter().any(|other| other.place == spot.place));
        let pin = |spot: restest_wire::place::Spot<'_>| {
            let value = Pinned::From(sibling.id, format!("$request.body#{}", spot.pointer));
            Pin { place: spot.place, pointer: Some(spot.pointer), value }
        };
        shared.map(pin).collect()
    };
    Ok(shares(update.saved))
}
