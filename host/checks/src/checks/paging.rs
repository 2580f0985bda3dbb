use async_trait::async_trait;
use restest_model::lists::{Counting, Position, next_address, row_id};
use restest_model::{FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Finding, Interaction, Operand, Severity};
use restest_text::shortened;

use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, SECONDS_TO_SETTLE, Untried};
use crate::lists::{End, List, Page, Route, Walk, Way, has_or_can_get_rows, list_targets};

static PAGING_BROKEN: FaultKind = FaultKind {
    name: "paging-broken",
    code: 930,
    severity: Severity::Error,
    holds: 1,
    meaning: "Walking a list, by offset, page, cursor or link, skips or repeats an item that another page size shows once, \
        or never ends.",
    harm: Harm::Data,
    matters: "A client that reads the whole list misses a row or counts one twice, and is told nothing.",
    advice: "Start each page right after the one before, and break ties in the order by id.",
};
static ABOUT: About = About {
    name: "paging",
    steps: "Add rows; walk the list in small pages and in large ones, in each way that it offers",
    kinds: &[&PAGING_BROKEN],
    timing: Timing::Sweep,
};

const OWN_ROWS: usize = 3;
/// Enough for three small pages.
const WANTED_ROWS: usize = 5;
/// Each a size and a number of pages. One wide page covers all the small ones.
const SMALL: (u64, usize) = (2, 4);
const WIDE: (u64, usize) = (9, 1);
/// The far end is looked at only if it is within this many of the largest pages.
const PAGES_TO_THE_END: usize = 5;
const UNSTEADY: Untried = Untried::because("the list changes, or has no fixed order");
const UNSHOWN: Untried = Untried::because("no second page came, so what its inputs do wasn't shown");

pub struct Paging;

/// One walk's rows, as their keys.
struct Keys<'a> {
    all: &'a [String],
    end: End,
}

#[derive(Debug, PartialEq)]
enum Flaw {
    Repeats(String),
    Skips(String),
    NeverEnds,
}

/// What is wrong with a walk, going by another.
fn flaw(walk: &Keys<'_>, other: &Keys<'_>) -> Option<Flaw> {
    let count = |keys: &Keys<'_>, key: &String| keys.all.iter().filter(|one| *one == key).count();
    let is_repeated = |(at, key): &(usize, &String)| {
        walk.all[..*at].contains(key) && count(other, key) == 1 && (other.end == End::Reached || other.all.len() > *at)
    };
    let shared = |a: &Keys<'_>, b: &Keys<'_>| Vec::from_iter(a.all.iter().filter(|key| b.all.contains(key)).cloned());
    // Where ties come in another order, a row that hasn't come may yet.
    let is_in_step = shared(walk, other) == shared(other, walk);
    let is_skipped = |(at, key): &(usize, &String)| {
        let is_passed = is_in_step && (*at == 0 || other.all[*at..].iter().any(|later| walk.all.contains(later)));
        count(other, key) == 1 && !walk.all.contains(key) && (walk.end == End::Reached || is_passed)
    };
    let repeated = walk.all.iter().enumerate().find(is_repeated).map(|(_, key)| Flaw::Repeats(key.clone()));
    let skipped = || other.all.iter().enumerate().find(is_skipped).map(|(_, key)| Flaw::Skips(key.clone()));
    repeated.or_else(skipped).or((walk.end == End::Never).then_some(Flaw::NeverEnds))
}

/// The same list, walked with two page sizes.
struct Comparison {
    small: Walk,
    wide: Walk,
    keys: [Vec<String>; 2],
}

impl Comparison {
    /// With the walk that has it, and the other.
    fn flaw(&self) -> Option<(Flaw, &Walk, &Walk)> {
        let (small, wide) =
            (Keys { all: &self.keys[0], end: self.small.end }, Keys { all: &self.keys[1], end: self.wide.end });
        let of_the_small = flaw(&small, &wide).map(|flaw| (flaw, &self.small, &self.wide));
        of_the_small.or_else(|| flaw(&wide, &small).map(|flaw| (flaw, &self.wide, &self.small)))
    }

    /// Whether the second page starts further on than the first, as a page does.
    fn moves_on(&self) -> bool {
        let first_page = self.small.pages[0].rows().len();
        let start = self.keys[0].get(first_page).filter(|_| first_page > 0);
        start.is_some_and(|start| *start != self.keys[0][0])
    }
}

struct Walker<'a> {
    list: List<'a>,
}

impl Walker<'_> {
    fn size_near(&self, wanted: u64) -> Option<u64> {
        self.list.listing.size.as_ref().map(|size| size.near(wanted))
    }

    async fn compare(&self, way: &Way, sizes: [(u64, usize); 2], patience: usize) -> Result<Comparison, Untried> {
        let [(small, small_pages), (wide, wide_pages)] = sizes.map(|(size, pages)| (self.size_near(size), pages));
        let route = |size, most_pages| Route { way, size, pins: &[], most_pages, patience };
        // A single page starts where the plain list does, whatever number the other walk starts from.
        let first = if wide_pages == 1 { Some(self.list.page(self.list.size_pin(wide)).await?) } else { None };
        let mut wide = self.list.walk(route(wide, wide_pages), first, |_| false).await?;
        // A first page with no cursor may be the last, or the API may give its cursors in some other way.
        if wide.pages.len() == 1 && !wide.pages[0].rows().is_empty() {
            wide.end = End::Unseen;
        }
        let small = self.list.walk(route(small, small_pages), None, |_| false).await?;
        let keys = [&small, &wide].map(|walk| walk.rows().map(|row| self.list.key_of(row)).collect());
        Ok(Comparison { small, wide, keys })
    }

    /// A comparison with no flaw, or one whose flaw stays while the list itself holds still.
    async fn steady(&self, way: &Way, sizes: [(u64, usize); 2]) -> Result<Comparison, Untried> {
        let mut before = self.compare(way, sizes, 1).await?;
        for has_waited in [false, true] {
            if before.flaw().is_none() {
                return Ok(before);
            } else if has_waited {
                self.list.lab.wait(SECONDS_TO_SETTLE).await;
                before = self.compare(way, sizes, 1).await?;
            }
            let again = self.compare(way, sizes, 3).await?;
            if again.flaw().is_none() || (before.flaw().is_some() && again.keys[1] == before.keys[1]) {
                return Ok(again);
            }
            before = again;
        }
        Err(UNSTEADY)
    }

    /// The name may mislead: an offset may count pages, and either may count from 0 or from 1.
    async fn other_reading(&self, position: &Position) -> Result<Option<Way>, Untried> {
        let firsts = position.first.map_or(vec![0, 1], |first| vec![first]);
        for first in firsts.into_iter().map(Some).filter(|_| position.counting != Counting::Cursor) {
            let place = || position.input.place.clone();
            let ways = [
                Way::Pages { place: place(), first },
                Way::Rows { place: place(), first },
                Way::RowsAskedFor { place: place(), first },
            ];
            for way in ways {
                let comparison = self.compare(&way, [SMALL, WIDE], 3).await;
                if comparison.is_ok_and(|one| one.flaw().is_none() && one.moves_on()) {
                    return Ok(Some(way));
                }
            }
        }
        Ok(None)
    }

    async fn try_way(&self, mut way: Way, position: Option<&Position>) -> Result<Option<Finding>, Untried> {
        let near = self.steady(&way, [SMALL, WIDE]).await?;
        if near.flaw().is_some() {
            let other = match position {
                Some(position) => self.other_reading(position).await?,
                None => None,
            };
            let has_a_cursor = near.small.pages.len() > 1 || !matches!(way, Way::Token { .. } | Way::LastId { .. });
            let is_sure =
                position.is_none_or(|one| one.is_sure || (one.counting == Counting::Cursor && near.moves_on()));
            match other {
                Some(other) => way = other,
                None if is_sure && has_a_cursor => return Ok(self.finding(&way, &near)),
                None => return Err(UNSHOWN),
            }
        } else if !near.moves_on() {
            return Err(UNSHOWN);
        }
        let Some(largest) = self.list.largest().filter(|_| near.small.end != End::Reached) else { return Ok(None) };
        let route = Route { way: &way, size: Some(largest), pins: &[], most_pages: PAGES_TO_THE_END, patience: 1 };
        let whole = self.list.walk(route, None, |_| false).await?;
        if whole.end == End::Unseen {
            return Ok(None);
        }
        // A size that leaves a part of a page at the end.
        let page = whole.pages[0].rows().len() as u64;
        let sizes = [(page * 2 / 3 + 1, 3 * PAGES_TO_THE_END), (largest, PAGES_TO_THE_END + 1)];
        Ok(self.finding(&way, &self.steady(&way, sizes).await?))
    }

    fn finding(&self, way: &Way, comparison: &Comparison) -> Option<Finding> {
        let (flaw, walk, other) = comparison.flaw()?;
        let by = way.place().map_or_else(|| "its next link".into(), |place| format!("`{place}`"));
        let sized = |walk: &Walk| walk.size.map_or_else(|| "pages".into(), |size| format!("pages of {size}"));
        let what = match &flaw {
            Flaw::Repeats(key) => format!("shows {} twice, which {} show once", shortened(key, 60), sized(other)),
            Flaw::Skips(key) => format!("skips {}, which {} show", shortened(key, 60), sized(other)),
            Flaw::NeverEnds => "never ends: each empty page promises another".into(),
        };
        let finding = PAGING_BROKEN.finding(format!("walked by {by} in {}, it {what}", sized(walk)), "");
        let finding = finding.after(self.list.creations()).after(comparison.wide.ids());
        Some(match self.first_departure(comparison) {
            Some((page, expectation)) => {
                let until_then = comparison.small.ids().into_iter().filter(|id| *id <= page.step.id);
                finding.after(until_then).expecting(expectation)
            }
            None => finding.after(comparison.small.ids()),
        })
    }

    /// The small page at which the walks part, and what it would hold. A test can count only on the rows that it makes.
    fn first_departure<'c>(&self, comparison: &'c Comparison) -> Option<(&'c Page, Option<Expectation>)> {
        let [small, wide] = &comparison.keys;
        let position = (0..wide.len()).find(|position| small.get(*position) != wide.get(*position))?;
        let mut start = 0;
        let holds_it = |page: &&Page| {
            start += page.rows().len();
            start > position || page.rows().is_empty()
        };
        let page = comparison.small.pages.iter().find(holds_it)?;
        let reference = &comparison.wide.pages[0];
        let id = reference.rows().get(position).and_then(|row| row_id(row, self.list.nouns()));
        let expectation = id.filter(|_| position < self.list.things.borrow().len()).map(|(id, _)| {
            let from = format!("$response.body#{}/{position}{id}", reference.pointer);
            let pointer = format!("{}/{}{id}", page.pointer, position + page.rows().len() - start);
            Expectation::Equals { pointer, value: Operand::Earlier { step: reference.step.id, from } }
        });
        Some((page, expectation))
    }
}

#[async_trait(?Send)]
impl Check for Paging {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        list_targets(model, |listing| listing.size.is_some() || !listing.positions.is_empty())
    }

    fn is_called_for(&self, on: &Target, model: &Model, reply: &Interaction) -> Result<(), Untried> {
        has_or_can_get_rows(on, model, reply)
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let walker = Walker { list: List::new(lab, on.operation)? };
        let list = &walker.list;
        list.stock(OWN_ROWS).await;
        let plain = list.open().await?;
        if (1..WANTED_ROWS).contains(&plain.rows().len()) && !list.things.borrow().is_empty() {
            list.stock(WANTED_ROWS - OWN_ROWS).await;
        }
        list.hold_still().await;
        let first = list.page(list.size_pin(walker.size_near(SMALL.0))).await?;
        // Some APIs apply a size only to a page that is asked for by its number.
        let from_the_start = |one: &Position| {
            let usual = u64::from(one.counting == Counting::Pages);
            Way::by_name(&Position { first: one.first.or(Some(usual)), ..one.clone() }, &first)
        };
        let mut ways: Vec<_> = list.listing.positions.iter().map(|one| (from_the_start(one), Some(one))).collect();
        if next_address(&first.step).is_some() && first.step.case.body.is_none() {
            ways.push((Way::Address, None));
        }
        let mut outcome = Err(Untried::NOTHING_TO_TRY);
        for (way, position) in ways {
            match walker.try_way(way, position).await {
                Ok(Some(finding)) => {
                    lab.rule(&PAGING_BROKEN, &first.step, [finding]);
                    return Ok(());
                }
                // An input that may be something else needn't be shown to page.
                Err(_) if position.is_some_and(|one| !one.is_sure) => {}
                Err(why) => outcome = Err(why),
                Ok(None) if outcome == Err(Untried::NOTHING_TO_TRY) => outcome = Ok(()),
                Ok(None) => {}
            }
        }
        outcome?;
        lab.rule(&PAGING_BROKEN, &first.step, []);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_is_flawed_only_where_the_other_shows_it() {
        let skips = |key: &str| Some(Flaw::Skips(key.into()));
        let table = [
            ("abcd", End::Unseen, "abcdef", None),
            ("abde", End::Unseen, "abcdef", skips("c")),
            ("cdef", End::Unseen, "abcdef", skips("a")),
            ("abcd", End::Reached, "abcde", skips("e")),
            ("abbc", End::Unseen, "abcdef", Some(Flaw::Repeats("b".into()))),
            // The list itself has the row twice, or ties come in another order.
            ("abbc", End::Unseen, "abbcde", None),
            ("adb", End::Unseen, "abcdef", None),
            ("abc", End::Never, "abc", Some(Flaw::NeverEnds)),
        ];
        for (walked, end, other, expected) in table {
            let [walked, other]: [Vec<String>; 2] =
                [walked, other].map(|keys| keys.chars().map(String::from).collect());
            let found = flaw(&Keys { all: &walked, end }, &Keys { all: &other, end: End::Unseen });
            assert_eq!(found, expected, "{walked:?}");
        }
    }
}
