//! Another user sends a read that gives the owner the thing.

use std::rc::Rc;

use restest_plugin_api::{Expectation, Interaction, Operand, Value};
use restest_wire::text_of;

use super::routes::Route;
use super::scene::{Scene, is_served};
use super::sightings::find_in_list;
use super::verdict::{Trespass, found_nothing, judge};
use crate::call::{Basis, Call, Caller};
use crate::lab::Untried;
use crate::markers::has_object;
use crate::things::Thing;

/// A reply with fewer members than this could be anyone's.
const TELLING_MEMBERS: usize = 3;
const LEFT_THE_PAGE: Untried = Untried::because("newer rows kept pushing the thing off the page");

/// With no marker to go by: whether a reply is the owner's very reply, and that is about the thing.
fn is_the_owners(thing: &Thing, owners: &Interaction, theirs: &Interaction) -> bool {
    let (Some(id), Some(owners), Some(theirs)) = (&thing.identity, owners.json(), theirs.json()) else { return false };
    let is_about_it = |row: &serde_json::Map<String, Value>| {
        let is_its_id =
            |(name, value): (&String, &Value)| restest_model::is_id_name(name) && text_of(value) == text_of(&id.value);
        row.len() >= TELLING_MEMBERS && row.iter().any(is_its_id)
    };
    // A count of views goes up with each read.
    let steady =
        |reply: &Value| Some(Vec::from_iter(reply.as_object()?.values().filter(|value| !value.is_number()).cloned()));
    let has_text = steady(owners).is_some_and(|values| !values.is_empty());
    has_object(owners, &is_about_it)
        && has_object(theirs, &is_about_it)
        && (owners == theirs || has_text && steady(owners) == steady(theirs))
}

pub async fn try_reading(mut scene: Scene<'_>) -> Result<(), Untried> {
    scene.add_a_row().await;
    match compare_reads(&scene).await {
        // The second look finds it by a search or on another page.
        Err(why) if why == LEFT_THE_PAGE => compare_reads(&scene).await,
        outcome => outcome,
    }
}

async fn compare_reads(scene: &Scene<'_>) -> Result<(), Untried> {
    let lab = scene.lab;
    let sought = if scene.things.len() > 1 && !matches!(scene.route, Route::Listing(_)) {
        &scene.things[1..]
    } else {
        &scene.things
    };
    let (owners, addition) = find_in_list(lab, scene.owners_call("read").await?, sought).await?;
    if !owners.accepted() {
        return Err(Untried::step_failed(&owners));
    }
    let shown: Vec<Rc<Thing>> =
        scene.things.iter().filter(|thing| thing.shown_in(&owners).is_some()).cloned().collect();
    let is_told_by_its_id = shown.is_empty() && is_the_owners(scene.subject(), &owners, &owners);
    let can_tell = is_told_by_its_id || !shown.is_empty();

    // What decides the verdict comes first, so that the last step is the one that shows the fault.
    let evidence = if shown.is_empty() { &scene.things[..1] } else { &shown };
    let refused_elsewhere = if can_tell { scene.refused_read(evidence).await? } else { None };
    let as_the_owner_did = |role| Call::new(scene.on.operation, role, Basis::Again(owners.clone()));
    let reached = |step: &Interaction| {
        let marker = shown.iter().find_map(|thing| thing.shown_in(step)).filter(|_| step.accepted()).cloned();
        (marker.is_some() || (is_told_by_its_id && is_the_owners(scene.subject(), &owners, step))).then_some(marker)
    };
    let is_public = can_tell
        && scene.may_be_public()
        && reached(&*lab.send(as_the_owner_did("anonymous-read").by(Caller::Anonymous)).await?).is_some();
    let names_own_things = matches!(scene.route, Route::BeneathOwn(..))
        || (matches!(scene.route, Route::Reference(..))
            && !scene.model().operations[scene.on.operation].chain.is_empty());
    let call = match names_own_things {
        true => scene.intruders_call("other-read").await?.pinned(addition),
        false => as_the_owner_did("other-read").by(scene.on.user.clone()),
    };
    let theirs = lab.send(call).await?;

    let Some(marker) = reached(&theirs) else {
        if matches!(theirs.status(), Some(408 | 429 | 500..)) {
            return Err(Untried::step_failed(&theirs));
        } else if !can_tell && is_served(&theirs) {
            return Err(Untried::NO_WAY_TO_TELL);
        }
        // That they weren't shown it means something only if its owner still is.
        if is_served(&theirs) && !shown.is_empty() {
            let control = lab.send(as_the_owner_did("control").by(scene.owner.user.clone())).await?;
            if reached(&control).is_none() {
                return Err(LEFT_THE_PAGE);
            }
        }
        found_nothing(scene, &theirs);
        return Ok(());
    };
    let undone = match marker {
        // The reply may echo the search word, but not under the name that the thing has it by.
        Some(marker) if marker.was_sent_in(&theirs) => {
            let reply = theirs.response.as_ref().map(|reply| reply.body.lossy_text()).unwrap_or_default();
            let spellings = [":", ": "].map(|colon| format!("\"{}\"{colon}\"{}\"", marker.member, marker.text));
            let has_another_name = theirs.case.parameters.iter().all(|one| one.name != marker.member);
            let row = spellings.into_iter().find(|spelling| has_another_name && reply.contains(spelling));
            let gone = |row: String| {
                vec![
                    Expectation::Status { within: vec![(200, 428)] },
                    Expectation::Lacks { text: Operand::Literal { value: row.into() } },
                ]
            };
            row.map(gone).unwrap_or_default()
        }
        Some(marker) => {
            let text = Operand::Earlier { step: marker.step, from: marker.from };
            vec![Expectation::Status { within: vec![(200, 428)] }, Expectation::Lacks { text }]
        }
        None => vec![Expectation::denied()],
    };
    let what = match scene.route {
        Route::Path(..) => "read it".into(),
        Route::BeneathOwn(..) => "read it, beneath a parent of their own".into(),
        Route::Reference(_, place) => format!("read it, by naming it in `{place}`"),
        Route::Listing(_) => "got it in the reply".into(),
    };
    judge(scene, Trespass { what, undone, refused_elsewhere, is_public, is_inconsistent: false });
    Ok(())
}
