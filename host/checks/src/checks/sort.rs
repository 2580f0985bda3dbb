use std::cell::Cell;
use std::cmp::Ordering;
use std::rc::Rc;

use async_trait::async_trait;
use restest_model::lists::{Direction, Order, Sorting, member_of};
use restest_model::{FaultKind, Harm, Model, unwrapped};
use restest_plugin_api::{Expectation, Finding, Interaction, Operand, Severity, Value};
use restest_text::shortened;
use restest_wire::text_of;

use crate::call::{Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::contrast::{plain_order, rising_values};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::lists::{End, List, Page, Walk, has_or_can_get_rows, list_targets};
use crate::things::Thing;

static SORT_BROKEN: FaultKind = FaultKind {
    name: "sort-broken",
    code: 933,
    severity: Severity::Error,
    holds: 1,
    meaning: "Things made to differ plainly come back out of order, under any usual collation; or both directions give one \
        order.",
    harm: Harm::Other,
    matters: "The first page is taken for the newest, the cheapest or the largest, and isn't.",
    advice: "Sort in the query, by the member's own type, before the page is cut.",
};
static ABOUT: About = About {
    name: "sort",
    steps: "Make three things out of order; ask for them by each member, in both directions",
    kinds: &[&SORT_BROKEN],
    timing: Timing::Sweep,
};

const MOST_MEMBERS: usize = 4;
const MOST_PAGES: usize = 3;
/// For each member, which of its three values each thing gets. None is in order, and no two are alike.
const SHUFFLES: [[usize; 3]; 3] = [[1, 2, 0], [2, 0, 1], [0, 2, 1]];
/// Rows that the check didn't make are in disorder only if this many go each way, and a quarter of all: a list may keep
/// a few at the top, or fall into groups.
const LEAST_DISORDER: usize = 3;
/// Things made within a second may tie.
const SECONDS_TO_DIFFER: f64 = 2.0;
const UNSHOWN: Untried = Untried::because("no rows that differ plainly were seen, or it wasn't shown to sort by them");

pub struct Sort;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trend {
    Going(Direction),
    Mixed,
    Unknown,
}

/// `are_own` says that the values were made to differ, so that any disorder counts.
fn trend(values: &[&Value], are_own: bool) -> Trend {
    let orders: Vec<Ordering> = values.windows(2).filter_map(|pair| plain_order(pair[0], pair[1])).collect();
    let rises = orders.iter().filter(|order| order.is_lt()).count();
    let against = rises.min(orders.len() - rises);
    match against {
        _ if orders.len() < if are_own { 1 } else { 2 * LEAST_DISORDER } => Trend::Unknown,
        0 => Trend::Going(if rises > 0 { Direction::Rising } else { Direction::Falling }),
        _ if are_own || (against >= LEAST_DISORDER && 4 * against >= orders.len()) => Trend::Mixed,
        _ => Trend::Unknown,
    }
}

fn pins_of(order: &Order) -> Vec<Pin> {
    order.values.iter().map(|(place, value)| Pin::literal(place, value.clone())).collect()
}

fn words_for(order: &Order) -> String {
    Vec::from_iter(order.values.iter().map(|(place, value)| format!("`{place}={}`", text_of(value)))).join(" and ")
}

/// The list in one order.
struct Sorted {
    walk: Walk,
    /// The check's own things as they came, each with its value.
    own: Vec<(Rc<Thing>, Value)>,
    trend: Trend,
}

struct Sorter<'a> {
    list: List<'a>,
    has_waited: Cell<bool>,
}

impl Sorter<'_> {
    async fn add_things(&self, sortings: &[Sorting]) -> Result<(), Untried> {
        let model = self.list.lab.model();
        let Some(maker) = self.list.listing.maker else { return Ok(()) };
        let members = model.own_members(maker);
        let settable = |sorting: &Sorting| {
            let member = members.iter().find(|member| Some(member.words.concat()) == sorting.member)?;
            Some((member.place.clone(), rising_values(model, maker, member)?))
        };
        let mut values: Vec<(String, [Pinned; 3])> = sortings.iter().filter_map(settable).collect();
        for position in 0..3 {
            let pin = |((place, values), shuffle): (&(String, [Pinned; 3]), &[usize; 3])| {
                Pin::new(place, values[shuffle[position]].clone())
            };
            let pins = |values: &[(String, [Pinned; 3])]| values.iter().zip(SHUFFLES.iter().cycle()).map(pin).collect();
            // The members may have rules between them.
            while let Err(why) = self.list.add(pins(&values)).await {
                if values.pop().is_none() {
                    return if position == 0 { Ok(()) } else { Err(why) };
                }
            }
        }
        Ok(())
    }

    fn value_in<'v>(row: &'v Value, member: &str) -> Option<&'v Value> {
        member_of(row, member).or_else(|| member_of(row, &format!("{member}at"))).map(|(_, value)| value)
    }

    async fn sorted(&self, pins: &[Pin], member: &str) -> Result<Sorted, Untried> {
        let things = self.list.things.borrow().clone();
        let walk = self.list.look_within(&things, self.list.largest(), pins, MOST_PAGES).await?;
        let mut own: Vec<(Rc<Thing>, Value)> = vec![];
        for row in walk.rows() {
            let is_new = |thing: &&Rc<Thing>| own.iter().all(|(seen, _)| !Rc::ptr_eq(seen, thing));
            let thing = things.iter().filter(is_new).find(|thing| self.list.is_row_of(row, thing));
            own.extend(thing.cloned().zip(Self::value_in(row, member).cloned()));
        }
        let of_own = trend(&Vec::from_iter(own.iter().map(|(_, value)| value)), true);
        let is_enough = own.len() == 3 && of_own != Trend::Unknown;
        let all = Vec::from_iter(walk.pages[0].rows().iter().filter_map(|row| Self::value_in(row, member)));
        let trend = if is_enough { of_own } else { trend(&all, false) };
        Ok(Sorted { walk, own, trend })
    }

    fn keys(&self, page: &Page) -> Vec<String> {
        page.rows().iter().map(|row| self.list.key_of(row)).collect()
    }

    /// Whether a guessed value is treated otherwise than `nonsense` is.
    async fn is_recognised(&self, order: &Order, sorted: &Sorted, nonsense: &str) -> Result<bool, Untried> {
        let mut pins = [pins_of(order), self.list.size_pin(self.list.largest())].concat();
        pins[0].value = Pinned::Literal(nonsense.into());
        let control = self.list.ask(pins.clone(), true).await?;
        let is_steady = self.keys(&control) == self.keys(&self.list.ask(pins, true).await?);
        let differs = self.keys(&control) != self.keys(&sorted.walk.pages[0]);
        Ok(!control.step.accepted() || (is_steady && differs))
    }

    /// `wanted` is the direction that the rows should have had, if that is known.
    fn finding(&self, message: String, sorted: &Sorted, wanted: Option<Direction>) -> Finding {
        let seen = sorted.own.iter().map(|(_, value)| shortened(&value.to_string(), 30));
        let seen = if sorted.own.len() == 3 { format!(": {}", Vec::from_iter(seen).join(", ")) } else { String::new() };
        let finding = SORT_BROKEN.finding(message + &seen, "").after(self.list.creations());
        let wrong = wanted.map(|wanted| if wanted == Direction::Rising { Ordering::Greater } else { Ordering::Less });
        let marker = |thing: &Thing| {
            thing.markers.first().map(|marker| Operand::Earlier { step: marker.step, from: marker.from.clone() })
        };
        let swapped =
            sorted.own.windows(2).find(|pair| wrong.is_some() && plain_order(&pair[0].1, &pair[1].1) == wrong);
        let in_order = swapped.filter(|_| sorted.walk.pages.len() == 1).and_then(|pair| {
            let (second, first) = marker(&pair[0].0).zip(marker(&pair[1].0))?;
            let listed = Expectation::Holds { text: first.clone(), after: None };
            Some([listed, Expectation::Holds { text: second, after: Some(first) }])
        });
        finding.after(sorted.walk.ids()).expecting(in_order.into_iter().flatten())
    }

    /// What is wrong with one order by itself.
    fn flaw(&self, order: &Order, sorted: &Sorted, usual: Direction) -> Option<Finding> {
        let what = match (sorted.trend, order.direction) {
            (Trend::Mixed, _) => "out of order",
            (Trend::Going(seen), Some(stated)) if seen != stated => "the wrong way round",
            _ => return None,
        };
        let message = format!("with {}, things come back {what}", words_for(order));
        Some(self.finding(message, sorted, order.direction.or(Some(usual))))
    }

    /// Whether a small page has other rows than the start of a large one, as it has if it is cut before it is sorted.
    async fn starts_elsewhere(&self, pins: &[Pin], member: &str) -> Result<Option<(Page, Page)>, Untried> {
        let list = &self.list;
        let Some(size) = list.listing.size.as_ref().filter(|size| size.is_sure) else { return Ok(None) };
        let large = list.page([pins, &list.size_pin(list.largest())].concat()).await?;
        let small = list.page([pins, &list.size_pin(Some(size.near(2)))].concat()).await?;
        let bare = |row: &Value| {
            let text = text_of(Self::value_in(row, member).unwrap_or(&Value::Null)).to_lowercase();
            text.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        };
        let differs = small.rows().iter().zip(large.rows()).any(|(one, other)| bare(one) != bare(other));
        Ok(differs.then_some((large, small)))
    }

    async fn sorts_only_the_page(&self, order: &Order, member: &str) -> Result<Option<Finding>, Untried> {
        let pins = pins_of(order);
        let Some((large, _)) = self.starts_elsewhere(&pins, member).await? else { return Ok(None) };
        if self.starts_elsewhere(&[], member).await?.is_some() {
            return Ok(None);
        }
        let again = self.starts_elsewhere(&pins, member).await?.filter(|(now, _)| now.rows() == large.rows());
        Ok(again.map(|(large, small)| {
            let message = format!("with {}, a small page doesn't start as a large one does", words_for(order));
            SORT_BROKEN.finding(message, "").after(self.list.creations()).after([large.step.id, small.step.id])
        }))
    }

    async fn by_member(&self, sorting: &Sorting, member: &str) -> Result<Option<Finding>, Untried> {
        let mut forward = self.sorted(&pins_of(&sorting.forward), member).await?;
        let lacks_own = forward.walk.end == End::Reached && forward.own.len() < self.list.things.borrow().len();
        // They may be on their way into an index.
        if lacks_own && !self.has_waited.replace(true) {
            self.list.let_go().await;
            self.list.lab.wait(SECONDS_TO_SETTLE).await;
            self.list.hold_still().await;
            forward = self.sorted(&pins_of(&sorting.forward), member).await?;
        }
        if forward.trend == Trend::Unknown
            || !(sorting.forward.is_documented
                || self.is_recognised(&sorting.forward, &forward, "nosuchmember").await?)
        {
            return Err(UNSHOWN);
        }
        let Trend::Going(direction) = forward.trend else {
            return Ok(self.flaw(&sorting.forward, &forward, Direction::Rising));
        };
        if let Some(finding) = self.flaw(&sorting.forward, &forward, direction) {
            return Ok(Some(finding));
        }
        let opposite = if direction == Direction::Rising { Direction::Falling } else { Direction::Rising };
        if let Some(order) = sorting.backward.iter().find(|order| order.is_documented) {
            let backward = self.sorted(&pins_of(order), member).await?;
            if backward.trend == forward.trend {
                let message = format!("{} gives the same order as {}", words_for(order), words_for(&sorting.forward));
                return Ok(Some(self.finding(message, &backward, Some(opposite))));
            } else if let Some(finding) = self.flaw(order, &backward, opposite) {
                return Ok(Some(finding));
            }
        } else if let Some(guess) = sorting.backward.first()
            && let Ok(backward) = self.sorted(&pins_of(guess), member).await
            && backward.trend == forward.trend
            && self.is_recognised(guess, &backward, &text_of(&guess.values[0].1).replace('-', "~")).await?
        {
            // Frameworks take `-name` without a word in the document. This one knows the minus from other marks.
            let message = format!("{} gives the same order as {}", words_for(guess), words_for(&sorting.forward));
            return Ok(Some(self.finding(message, &backward, Some(opposite))));
        }
        self.sorts_only_the_page(&sorting.forward, member).await
    }

    /// For an input that gives a direction, but not what it is of.
    async fn by_direction(&self, sorting: &Sorting) -> Result<Option<Finding>, Untried> {
        let backward = sorting.backward.first().ok_or(UNSHOWN)?;
        let mut pages = vec![];
        for has_waited in [false, true] {
            if has_waited {
                self.list.let_go().await;
                self.list.lab.wait(SECONDS_TO_DIFFER).await;
                self.list.add(vec![]).await?;
                self.list.hold_still().await;
            }
            pages = vec![self.list.page(pins_of(&sorting.forward)).await?, self.list.page(pins_of(backward)).await?];
            if pages[0].rows().len() < 3 {
                return Err(UNSHOWN);
            } else if self.keys(&pages[0]) != self.keys(&pages[1]) {
                return Ok(None);
            }
        }
        let message = format!("{} gives the same order as {}", words_for(backward), words_for(&sorting.forward));
        Ok(Some(
            SORT_BROKEN.finding(message, "").after(self.list.creations()).after(pages.iter().map(|page| page.step.id)),
        ))
    }
}

#[async_trait(?Send)]
impl Check for Sort {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        list_targets(model, |listing| !model.sortings(listing).is_empty())
    }

    fn is_called_for(&self, on: &Target, model: &Model, reply: &Interaction) -> Result<(), Untried> {
        has_or_can_get_rows(on, model, reply)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let sorter = Sorter { list: List::new(lab, on.operation)?, has_waited: Cell::new(false) };
        let mut sortings = model.sortings(&sorter.list.listing);
        // An enumeration may be sorted by rank, and not by its names.
        let members = sorter.list.listing.maker.map(|maker| model.own_members(maker)).unwrap_or_default();
        let listed = members.iter().filter(|member| !model.choices(member.schema).is_empty());
        let listed: Vec<String> = listed.map(|member| member.words.concat()).collect();
        let is_ranked = |member: &String| listed.contains(member) || restest_model::states::names_a_state(member);
        sortings.retain(|sorting| !sorting.member.as_ref().is_some_and(is_ranked));
        sorter.add_things(&sortings[..sortings.len().min(MOST_MEMBERS)]).await?;
        let plain = sorter.list.open().await?;
        // The first rows may all lack an optional member that the check's own things have.
        let things = sorter.list.things.borrow().clone();
        let rows = || plain.rows().iter().chain(things.iter().filter_map(|thing| thing.creation.json().map(unwrapped)));
        let is_in_rows = |member: &String| rows().any(|row| Sorter::value_in(row, member).is_some());
        sortings.retain(|sorting| plain.rows().is_empty() || sorting.member.as_ref().is_none_or(is_in_rows));
        sorter.list.hold_still().await;
        let mut outcome = Err(UNSHOWN);
        for sorting in sortings.iter().take(MOST_MEMBERS) {
            let tried = match &sorting.member {
                Some(member) => sorter.by_member(sorting, member).await,
                None => sorter.by_direction(sorting).await,
            };
            if let Ok(Some(finding)) = tried {
                lab.rule(&SORT_BROKEN, &plain.step, [finding]);
                return Ok(());
            }
            outcome = outcome.or(tried.map(drop));
        }
        outcome?;
        lab.rule(&SORT_BROKEN, &plain.step, []);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_others_are_in_disorder_only_if_many_are() {
        let table: [(&[i64], bool, Trend); 6] = [
            (&[1, 2, 3], true, Trend::Going(Direction::Rising)),
            (&[2, 3, 1], true, Trend::Mixed),
            (&[4, 4, 4], true, Trend::Unknown),
            (&[9, 1, 2, 3, 4, 5, 6, 7, 8], false, Trend::Unknown),
            (&[9, 8, 7, 7, 6, 5, 4, 3], false, Trend::Going(Direction::Falling)),
            (&[5, 1, 7, 2, 9, 3, 8, 4], false, Trend::Mixed),
        ];
        for (numbers, are_own, expected) in table {
            let values: Vec<Value> = numbers.iter().map(|number| (*number).into()).collect();
            assert_eq!(trend(&Vec::from_iter(&values), are_own), expected, "{numbers:?}");
        }
    }
}
