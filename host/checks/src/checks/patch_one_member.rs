use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use restest_document::schema::Types;
use restest_model::lists::member_of;
use restest_model::states::names_an_approval;
use restest_model::{FaultKind, Harm, Model, is_managed, is_reference_name, unwrapped};
use restest_plugin_api::{Expectation, Interaction, Operand, Severity, Value};
use restest_text::{key, shortened};
use restest_wire::place::name_of;
use restest_wire::text_of;

use crate::call::{Caller, Fill, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::compare::Baseline;
use crate::editable::{Editable, editable_places, family_of, updates};
use crate::lab::{Lab, Untried};
use crate::subject::LACKING;
use crate::things::{Thing, Workshop};

static PATCH_WIPES: FaultKind = FaultKind {
    name: "patch-wipes",
    code: 119,
    severity: Severity::Error,
    holds: 1,
    meaning: "A PATCH resets members that it didn't send and that don't follow from what it sent.",
    harm: Harm::Data,
    matters: "Changing one thing silently destroys what a user had saved in another.",
    advice: "Apply only the members that the request has, and not their defaults.",
};
static ABOUT: About = About {
    name: "patchOneMember",
    steps: "Create with every member; PATCH one, then another, with a read after each. If any was reset, the same on a copy",
    kinds: &[&PATCH_WIPES],
    timing: Timing::Sweep,
};

/// An edit may rightly send a thing back to one of these.
const FIRST_STATES: [&str; 5] = ["draft", "pending", "review", "unreviewed", "edited"];
const NOTHING_TO_LOSE: Untried = Untried::because("no member that was written, and that the PATCH lacks, reads back");

pub struct PatchOneMember;

/// A member that the creation wrote, and that has another value after the PATCH.
struct Reset {
    name: String,
    /// In the reads.
    pointer: String,
    before: Value,
    after: Value,
}

struct Outcome {
    /// What the PATCH was meant to send.
    place: String,
    before: Arc<Interaction>,
    patch: Arc<Interaction>,
    after: Arc<Interaction>,
    resets: Vec<Reset>,
}

fn members(step: &Interaction) -> impl Iterator<Item = (&String, &Value)> {
    step.case.body.iter().flat_map(|body| unwrapped(&body.value).as_object()).flatten()
}

/// Values that a reset can be told from: no switch or choice has its default.
fn unusual_values(model: &Model, maker: usize) -> Vec<Pin> {
    let unusual = |member: restest_model::Input| {
        let mut choices = model.choices(member.schema);
        if model.may_be(member.schema, Types::BOOLEAN) {
            choices = vec![false.into(), true.into()];
        }
        let value = choices.into_iter().rfind(|choice| model.default_of(member.schema) != Some(choice))?;
        model.default_of(member.schema).or(value.is_boolean().then_some(&value))?;
        Some(Pin::literal(member.place, value))
    };
    model.own_members(maker).into_iter().filter_map(unusual).collect()
}

async fn patch(editable: &Editable<'_>, lab: &dyn Lab, change: Pin) -> Result<Outcome, Untried> {
    let first = editable.latest();
    let before = editable.read().await?;
    let baseline = Baseline::of(&first, &before);
    let is_an_edit = change.value == Pinned::Marker && change.place == editable.place;
    let place = change.place.clone();
    let patch = lab.send_bare(editable.updating(change).await?).await?;
    if !patch.is_done() {
        return Err(Untried::step_failed(&patch));
    }
    let after = if is_an_edit { editable.read_after(&patch).await? } else { Some(editable.read().await?) };
    let after = after.ok_or(Untried::because("its read doesn't show what the PATCH changed"))?;
    let (was, is) = before.json().zip(after.json()).ok_or(Untried::because("the thing doesn't read as JSON"))?;
    let mut resets = vec![];
    let mut has_something_to_lose = false;
    for (name, _) in members(&editable.thing.creation) {
        let is_the_servers = (is_managed(name) && !is_reference_name(name)) || baseline.changes_by_itself(name);
        let is_sent = members(&patch).any(|(sent, _)| sent == name);
        let Some((pointer, old)) = member_of(was, &key(name)).filter(|(_, old)| !old.is_null()) else { continue };
        if is_the_servers || is_sent || names_an_approval(name) {
            continue;
        }
        has_something_to_lose = true;
        let now = is.pointer(&pointer).unwrap_or(&Value::Null);
        if now != old && !FIRST_STATES.contains(&text_of(now).to_lowercase().as_str()) {
            resets.push(Reset { name: name.clone(), pointer, before: old.clone(), after: now.clone() });
        }
    }
    if has_something_to_lose { Ok(Outcome { place, before, patch, after, resets }) } else { Err(NOTHING_TO_LOSE) }
}

/// A member sent with the value that it has.
fn as_it_is(editable: &Editable<'_>, place: &str) -> Option<Pin> {
    let read = editable.latest();
    let (pointer, value) = member_of(read.json()?, &key(name_of(place)))?;
    let is_plain = value.is_string() || value.is_number() || value.is_boolean();
    is_plain.then(|| Pin::new(place, Pinned::From(read.id, format!("$response.body#{pointer}"))))
}

/// Each member but the one that takes the text, as it is.
fn other_members(model: &Model, editable: &Editable<'_>) -> Vec<Pin> {
    let places = model.own_members(editable.update).into_iter().map(|member| member.place);
    let others = places.filter(|place| *place != editable.place && !is_managed(name_of(place)));
    others.filter_map(|place| as_it_is(editable, &place)).collect()
}

/// A PATCH that differs from the `first`. After one of the text, that may be the text as it is.
fn another_change(model: &Model, editable: &Editable<'_>, first: &Outcome) -> Option<Pin> {
    let is_reset = |place: &str| first.resets.iter().any(|reset| reset.name == name_of(place));
    // Sending the only member that was reset would leave nothing to see.
    let is_telling = |pin: &Pin| pin.place != first.place && (!is_reset(&pin.place) || first.resets.len() > 1);
    let other = other_members(model, editable).into_iter().find(is_telling);
    other.or_else(|| as_it_is(editable, &editable.place).filter(|_| first.place == editable.place))
}

async fn full_thing(workshop: &Workshop<'_>, model: &Model, maker: usize) -> Result<Rc<Thing>, Untried> {
    match workshop.make_filled(maker, &[Fill::Full, Fill::Full], unusual_values(model, maker)).await {
        Ok(thing) if members(&thing.creation).count() > 1 => Ok(thing),
        _ => workshop.make_filled(maker, &[Fill::Full, Fill::Generous], vec![]).await,
    }
}

#[async_trait(?Send)]
impl Check for PatchOneMember {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let patches = updates(model, |family| vec![family.patch]).into_iter();
        patches.filter(|patch| !editable_places(model, *patch).is_empty()).map(Target::at).collect()
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        family_of(model, on.operation).map_or(on.operation, |family| family.creation)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        let thing = full_thing(&workshop, model, family_of(model, on.operation).ok_or(LACKING)?.creation).await?;
        let editable = Editable::new(lab, &workshop, thing.clone(), on.operation).await?;
        let mut first = patch(&editable, lab, Pin::new(&editable.place, Pinned::Marker)).await?;
        // The text itself can be lost only to a PATCH of something else.
        if first.resets.is_empty()
            && let Some(other) = other_members(model, &editable).into_iter().next()
            && let Ok(outcome) = patch(&editable, lab, other).await
        {
            first = outcome;
        }
        if first.resets.is_empty() {
            lab.rule(&PATCH_WIPES, &first.patch, []);
            return Ok(());
        }
        // What follows from a member doesn't follow from another, or from a value that stays as it was.
        let copy = workshop.make_like(&thing, vec![]).await?;
        let editable = Editable::new(lab, &workshop, copy.clone(), on.operation).await?;
        let second = patch(&editable, lab, another_change(model, &editable, &first).ok_or(NOTHING_TO_LOSE)?).await?;
        let is_in_both =
            |reset: &&Reset| first.resets.iter().any(|one| one.name == reset.name && one.after == reset.after);
        let wiped: Vec<&Reset> = second.resets.iter().filter(is_in_both).collect();
        let finding = wiped.first().map(|reset| {
            let sent = Vec::from_iter(members(&second.patch).map(|(name, _)| format!("`{name}`"))).join(", ");
            let [before, after] = [&reset.before, &reset.after].map(|value| shortened(&value.to_string(), 40));
            let more = if wiped.len() > 1 { format!(", and {} more", wiped.len() - 1) } else { String::new() };
            let message = format!("a PATCH of only {sent} reset `{}` from {before} to {after}{more}", reset.name);
            let value = Operand::Earlier { step: second.before.id, from: format!("$response.body#{}", reset.pointer) };
            let bound = [&first, &second].into_iter().flat_map(|one| &one.patch.case.bindings).map(|one| one.step);
            let finding = PATCH_WIPES.finding(message, "").after([copy.creation.id, second.before.id, second.after.id]);
            finding.after(bound).expecting([Expectation::Equals { pointer: reset.pointer.clone(), value }])
        });
        lab.rule(&PATCH_WIPES, &second.patch, finding);
        Ok(())
    }
}
