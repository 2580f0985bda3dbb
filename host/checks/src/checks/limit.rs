use async_trait::async_trait;
use restest_model::lists::{Counting, member_of};
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Severity};

use crate::call::Pin;
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::lists::{List, Page, has_or_can_get_rows, list_targets};
use crate::subject::LACKING;

static LIMIT_IGNORED: FaultKind = FaultKind {
    name: "limit-ignored",
    code: 931,
    severity: Severity::Error,
    holds: 1,
    meaning: "More items come back than a valid limit asked for. Fewer is a server's right.",
    harm: Harm::Other,
    matters: "Replies grow with the data, and a client that pages gets the same rows again.",
    advice: "Pass the limit on to the query, or take it out of the document.",
};
static ABOUT: About = About {
    name: "limit",
    steps: "Add rows; ask for one, and for two",
    kinds: &[&LIMIT_IGNORED],
    timing: Timing::Sweep,
};

const OWN_ROWS: usize = 3;
const TOO_FEW: Untried = Untried::because("the list has too few rows for a limit to show");
const UNCLEAR: Untried = Untried::because("its input does something, but wasn't shown to limit the rows");

pub struct Limit;

/// Some APIs apply a limit only to a numbered page.
async fn first_page(list: &List<'_>, size: u64) -> Result<Page, Untried> {
    let mut pins = list.size_pin(Some(size));
    let number = list.listing.positions.iter().find(|one| one.counting == Counting::Pages);
    pins.extend(number.map(|number| Pin::literal(&number.input.place, number.first.unwrap_or(1))));
    let page = list.page(pins).await?;
    if page.rows().is_empty() && number.is_some() { list.page(list.size_pin(Some(size))).await } else { Ok(page) }
}

#[async_trait(?Send)]
impl Check for Limit {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        list_targets(model, |listing| listing.size.is_some())
    }

    fn is_called_for(&self, on: &Target, model: &Model, reply: &Interaction) -> Result<(), Untried> {
        has_or_can_get_rows(on, model, reply)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let list = List::new(lab, on.operation)?;
        let size = list.listing.size.clone().ok_or(LACKING)?;
        list.stock(OWN_ROWS).await;
        let plain = list.open().await?;
        list.hold_still().await;
        let least = size.near(1);
        let next = size.near(least + 1);
        let larger = first_page(&list, next).await?;
        let smaller = first_page(&list, least).await?;
        let [few, more] = [&smaller, &larger].map(|page| page.rows().len() as u64);
        if few <= least && more <= next {
            let is_shown = few > 0 && (more > few || plain.rows().len() as u64 > few);
            if !is_shown {
                return Err(if size.is_sure { TOO_FEW } else { Untried::NOTHING_TO_TRY });
            }
            lab.rule(&LIMIT_IGNORED, &plain.step, []);
            return Ok(());
        }
        let is_a_member = plain.rows().iter().any(|row| member_of(row, &size.input.words.concat()).is_some());
        let follows_it =
            next > least && more == few + (next - least) && smaller.rows()[..] == larger.rows()[..few as usize];
        let does_nothing = smaller.rows() == larger.rows() && size.is_sure;
        if is_a_member && !size.is_sure {
            return Err(Untried::NOTHING_TO_TRY);
        } else if !follows_it && !does_nothing {
            return Err(UNCLEAR);
        }
        // A server that raises a small limit to its least page keeps to any above that.
        if does_nothing
            && size.near(few + 1) == few + 1
            && first_page(&list, few + 1).await?.rows().len() as u64 == few + 1
        {
            lab.rule(&LIMIT_IGNORED, &plain.step, []);
            return Ok(());
        }
        let message = format!("`{}` was {least}, and {few} items came back", size.input.place);
        let mut finding = LIMIT_IGNORED.finding(message, "").after(list.creations()).after([smaller.step.id]);
        if list.things.borrow().len() as u64 > least {
            let past_it = format!("{}/{least}", smaller.pointer);
            finding = finding.expecting([Expectation::accepted(), Expectation::Absent { pointer: past_it }]);
        }
        lab.rule(&LIMIT_IGNORED, &plain.step, [finding]);
        Ok(())
    }
}
