use std::collections::BTreeSet;
use std::rc::Rc;

use async_trait::async_trait;
use restest_model::lists::member_of;
use restest_model::states::may_hide_its_thing;
use restest_model::{FaultKind, Harm, Model, is_reference_name, unwrapped};
use restest_plugin_api::{Expectation, Finding, Interaction, Operand, Severity, Value};
use restest_text::{key, words};
use restest_wire::place::name_of;

use crate::check::{About, Check, Target, Timing};
use crate::compare::{instant, is_equivalent};
use crate::editable::{Editable, editable_places};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::lists::{End, List, Walk, list_targets, maker_or_list};
use crate::subject::is_gone;
use crate::things::Thing;

static LIST_OUT_OF_DATE: FaultKind = FaultKind {
    name: "list-out-of-date",
    code: 934,
    severity: Severity::Error,
    holds: 1,
    meaning: "Two seconds on, a whole list still lacks a new thing, shows a deleted one unchanged, or disagrees with the \
        thing's own read.",
    harm: Harm::Data,
    matters: "A user is shown things as they no longer are.",
    advice: "Refresh the list's cache or index on every creation, update and deletion.",
};
static ABOUT: About = About {
    name: "listKeepsUp",
    steps: "Create, update and delete a thing, and look for it in its list after each",
    kinds: &[&LIST_OUT_OF_DATE],
    timing: Timing::Sweep,
};

/// A list so described may rightly leave a new thing out.
const OF_A_SELECTION: [&str; 14] = [
    "only",
    "active",
    "published",
    "approved",
    "public",
    "my",
    "own",
    "current",
    "available",
    "upcoming",
    "pending",
    "open",
    "recent",
    "featured",
];
const NOT_WHOLE: Untried = Untried::because("the list is too long to be seen whole");
const MAY_BE_HIDDEN: Untried = Untried::because("the list wasn't shown to hold things such as the new one");

pub struct ListKeepsUp;

struct Watcher<'a> {
    list: List<'a>,
}

/// A server that cuts a list off does so at a round number.
fn may_be_cut_at(count: usize) -> bool {
    count > 0 && (count.is_multiple_of(5) || (count >= 16 && count.is_power_of_two()))
}

fn marker_of(thing: &Thing) -> Option<Operand> {
    thing.markers.first().map(|marker| Operand::Earlier { step: marker.step, from: marker.from.clone() })
}

impl Watcher<'_> {
    fn row<'w>(&self, walk: &'w Walk, thing: &Thing) -> Option<&'w Value> {
        walk.rows().find(|row| self.list.is_row_of(row, thing))
    }

    /// Looks for a thing, and again two seconds on if its row `is_behind`.
    async fn watch(&self, thing: &Rc<Thing>, is_behind: impl Fn(Option<&Value>) -> bool) -> Result<Walk, Untried> {
        let list = &self.list;
        let mut walk = list.look_for(std::slice::from_ref(thing), list.largest(), &[]).await?;
        if is_behind(self.row(&walk, thing)) {
            list.let_go().await;
            list.lab.wait(SECONDS_TO_SETTLE).await;
            list.hold_still().await;
            walk = list.look_for(std::slice::from_ref(thing), list.largest(), &[]).await?;
        }
        Ok(walk)
    }

    fn finding(&self, message: String, cause: &str, walk: &Walk, fixed: Option<Expectation>) -> Finding {
        let is_one_page = walk.full_pages().count() <= 1;
        let pages = if is_one_page { vec![walk.pages[0].step.id] } else { walk.ids() };
        let finding = LIST_OUT_OF_DATE.finding(message, cause).after(self.list.creations()).after(pages);
        finding.expecting(fixed.filter(|_| is_one_page))
    }

    /// Whether the walk has every row: pages of another size give the same, or there is no size and no round number.
    async fn is_whole(&self, walk: &Walk, thing: &Rc<Thing>) -> Result<bool, Untried> {
        let count = walk.pages[0].rows().len();
        if walk.end != End::Reached {
            return Ok(false);
        } else if walk.full_pages().count() <= 1 {
            return Ok(!may_be_cut_at(count) && walk.size.is_none_or(|size| (count as u64) < size));
        }
        let size = self.list.listing.size.as_ref().map(|size| size.near(count as u64 - 1));
        let other = self.list.look_for(std::slice::from_ref(thing), size, &[]).await?;
        let keys = |walk: &Walk| BTreeSet::from_iter(walk.rows().map(|row| self.list.key_of(row)));
        Ok(other.end == End::Reached && keys(&other) == keys(walk))
    }

    /// Whether nothing about a thing can keep it out: it has no state, or a row is in the very same.
    fn is_of_the_listed_sort(&self, thing: &Thing, read: &Interaction, walk: &Walk) -> bool {
        let model = self.list.lab.model();
        let Some(members) = read.json().and_then(|reply| unwrapped(reply).as_object()) else { return false };
        let sent = thing.creation.case.body.as_ref().map(|body| unwrapped(&body.value));
        let may_hide = |(name, value): &(&String, &Value)| {
            let was_sent = sent.is_some_and(|sent| sent.get(name).is_some());
            let is_unset_time = value.is_null() && words(name).last().is_some_and(|last| last == "at");
            let is_given = was_sent && (is_reference_name(name) || instant(value).is_some());
            value.is_boolean() || may_hide_its_thing(name) || is_unset_time || is_given
        };
        let state: Vec<_> = members.iter().filter(may_hide).collect();
        let is_a_peer = |row: &Value| {
            let has = |(name, value): &(&String, &Value)| member_of(row, &key(name)).is_some_and(|own| own.1 == *value);
            member_of(row, "id").is_some() && thing.identity.is_some() && state.iter().all(has)
        };
        let declared = &model.api.operations[self.list.listing.operation];
        let is_a_selection = words(&declared.description).iter().any(|word| OF_A_SELECTION.contains(&word.as_str()))
            || model.inputs(self.list.listing.operation).iter().any(|input| input.is_required);
        !is_a_selection && (walk.rows().any(is_a_peer) || (state.is_empty() && walk.rows().next().is_none()))
    }

    /// `twin` was made in the same way, before the list was first read.
    async fn lacks(&self, thing: &Rc<Thing>, twin: &Thing, walk: &Walk) -> Result<Finding, Untried> {
        let read = thing.look(self.list.lab).await.transpose()?.unwrap_or_else(|| thing.creation.clone());
        if !read.is_done() {
            return Err(Untried::step_failed(&read));
        } else if !self.is_whole(walk, thing).await? {
            return Err(NOT_WHOLE);
        } else if self.row(walk, twin).is_none() && !self.is_of_the_listed_sort(thing, &read, walk) {
            return Err(MAY_BE_HIDDEN);
        }
        let message =
            format!("two seconds after {} made a thing, the list still lacks it", thing.creation.case.operation);
        Ok(self.finding(message, "new", walk, marker_of(thing).map(|text| Expectation::Holds { text, after: None })))
    }

    async fn after_an_update(&self, thing: &Rc<Thing>, update: usize, row: &Value) -> Result<Option<Finding>, Untried> {
        let editable = Editable::new(self.list.lab, &self.list.workshop, thing.clone(), update).await?;
        self.list.guard_things().await;
        let name = name_of(&editable.place);
        let in_read = |read: &Interaction| Some(member_of(read.json()?, &key(name))?.1.clone());
        // A row may have a member of that name that is another view of it, or none.
        let Some(old) =
            in_read(&editable.latest()).filter(|old| member_of(row, &key(name)).is_some_and(|own| own.1 == old))
        else {
            return Ok(None);
        };
        let edit = editable.edit(None).await?;
        let is_behind =
            |row: Option<&Value>| row.and_then(|row| member_of(row, &key(name))).is_some_and(|own| *own.1 == old);
        let walk = self.watch(thing, is_behind).await?;
        let Some((text, from)) = editable.text_of(&edit).filter(|_| is_behind(self.row(&walk, thing))) else {
            return Ok(None);
        };
        if !in_read(&*editable.read().await?).is_some_and(|now| is_equivalent(&text.into(), &now)) {
            return Err(Untried::DISTURBED);
        }
        let message =
            format!("two seconds after {} changed `{name}`, the list still has the old value", edit.case.operation);
        let shown = Expectation::Holds { text: Operand::Earlier { step: edit.id, from }, after: None };
        let read_before = edit.case.bindings.iter().map(|binding| binding.step);
        Ok(Some(self.finding(message, "changed", &walk, Some(shown)).after(read_before)))
    }

    async fn after_a_deletion(&self, thing: &Rc<Thing>, row: &Value) -> Result<Option<Finding>, Untried> {
        let lab = self.list.lab;
        let Some(call) = thing.call(lab.model(), "DELETE", "delete") else { return Ok(None) };
        let deletion = lab.send_bare(call).await?;
        if !deletion.is_done() {
            return Err(Untried::step_failed(&deletion));
        }
        // A thing that still reads is archived, or is the fault of another kind.
        if thing.look(lab).await.transpose()?.is_some_and(|read| !is_gone(&read)) {
            return Ok(None);
        }
        let walk = self.watch(thing, |now| now == Some(row)).await?;
        let message =
            format!("two seconds after {}, the list still shows the thing unchanged", deletion.case.operation);
        let gone = marker_of(thing).map(|text| Expectation::Lacks { text });
        Ok((self.row(&walk, thing) == Some(row)).then(|| self.finding(message, "deleted", &walk, gone)))
    }

    async fn follow(&self) -> Result<Option<Finding>, Untried> {
        let (list, model) = (&self.list, self.list.lab.model());
        let twin = list.add(vec![]).await?;
        // If the list is cached, this is what fills the cache.
        let before = list.look_within(&[], list.largest(), &[], 1).await?;
        let thing = list.add(vec![]).await?;
        list.hold_still().await;
        let walk = self.watch(&thing, |row| row.is_none()).await?;
        let Some(row) = self.row(&walk, &thing) else {
            return Ok(Some(self.lacks(&thing, &twin, &walk).await?.after(before.ids())));
        };
        let Some(kind) = thing.kind(model) else { return Ok(None) };
        let updates = [model.item(kind, "PATCH"), model.item(kind, "PUT")].into_iter().flatten();
        let mut updates = updates.filter(|update| !editable_places(model, *update).is_empty());
        let mut updated = Ok(None);
        if let Some(update) = updates.next().filter(|_| model.item(kind, "GET").is_some()) {
            updated = self.after_an_update(&thing, update, row).await;
        }
        if let Ok(Some(finding)) = updated {
            return Ok(Some(finding.after(walk.ids())));
        }
        let latest = list.look_for(std::slice::from_ref(&twin), list.largest(), &[]).await?;
        let deleted = match self.row(&latest, &twin) {
            Some(row) => self.after_a_deletion(&twin, row).await?,
            None => return Err(Untried::DISTURBED),
        };
        deleted.map_or(updated, |finding| Ok(Some(finding.after(latest.ids()))))
    }
}

#[async_trait(?Send)]
impl Check for ListKeepsUp {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        list_targets(model, |listing| listing.is_of_its_maker)
    }

    fn waits_for(&self, on: &Target, model: &Model) -> usize {
        maker_or_list(on, model)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let watcher = Watcher { list: List::new(lab, on.operation)? };
        let finding = watcher.follow().await?;
        lab.rule(&LIST_OUT_OF_DATE, &watcher.list.open().await?.step, finding);
        Ok(())
    }
}
