//! Goes through a list page by page, as a client would.

use std::rc::Rc;

use restest_model::lists::{Counting, Position, has_more, next_address, next_token, row_id};
use restest_plugin_api::Value;

use super::list::{List, Page};
use crate::call::{Pin, Pinned};
use crate::lab::Untried;
use crate::things::Thing;

/// A list that is longer than this many of its largest pages is never seen whole.
const MOST_PAGES: usize = 12;
/// After this many empty pages that each promise another, it never ends.
const MOST_EMPTY_PROMISES: usize = 3;

/// How the next page is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    /// By the number of rows that have come. Without `first`, the first page doesn't say where it starts.
    Rows {
        place: String,
        first: Option<u64>,
    },
    /// By the number of rows that were asked for, as where a server drops rows after it has cut the page.
    RowsAskedFor {
        place: String,
        first: Option<u64>,
    },
    Pages {
        place: String,
        first: Option<u64>,
    },
    Token {
        place: String,
    },
    LastId {
        place: String,
    },
    Address,
    /// There is only the one page.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Reached,
    /// The walk stopped first.
    Unseen,
    Never,
}

pub struct Walk {
    pub size: Option<u64>,
    /// Those that have rows, and the last.
    pub pages: Vec<Page>,
    pub end: End,
}

impl Walk {
    pub fn rows(&self) -> impl Iterator<Item = &Value> {
        self.pages.iter().flat_map(Page::rows)
    }

    pub fn full_pages(&self) -> impl Iterator<Item = &Page> {
        self.pages.iter().filter(|page| !page.rows().is_empty())
    }

    pub fn ids(&self) -> Vec<u64> {
        self.pages.iter().map(|page| page.step.id).collect()
    }
}

impl Way {
    /// What a position's name suggests, given a first page.
    pub fn by_name(position: &Position, first_page: &Page) -> Self {
        let (place, first) = (position.input.place.clone(), position.first);
        match position.counting {
            Counting::Rows => Self::Rows { place, first },
            Counting::Pages => Self::Pages { place, first },
            Counting::Cursor if position.is_sure || next_token(&first_page.step).is_some() => Self::Token { place },
            Counting::Cursor => Self::LastId { place },
        }
    }

    pub fn place(&self) -> Option<&str> {
        match self {
            Self::Rows { place, .. } | Self::RowsAskedFor { place, .. } | Self::Pages { place, .. } => Some(place),
            Self::Token { place } | Self::LastId { place } => Some(place),
            Self::Address | Self::None => None,
        }
    }

    fn start(&self) -> Option<Pin> {
        match self {
            Self::Rows { place, first } | Self::RowsAskedFor { place, first } | Self::Pages { place, first } => {
                Some(Pin::literal(place, (*first)?))
            }
            _ => None,
        }
    }

    /// What asks for the page after these. `None` if the last says that there is none.
    fn next(&self, pages: &[Page], size: Option<u64>, nouns: &[String]) -> Option<Pin> {
        let last = pages.last().filter(|last| has_more(&last.step) != Some(false))?;
        let taken = |place: &str, from| Pin::new(place, Pinned::From(last.step.id, from));
        let count = pages.len() as u64;
        let rows = pages.iter().map(|page| page.rows().len() as u64).sum::<u64>();
        Some(match self {
            Self::Rows { place, first } => Pin::literal(place, first.unwrap_or(0) + rows),
            Self::RowsAskedFor { place, first } => Pin::literal(place, first.unwrap_or(0) + count * size?),
            Self::Pages { place, first } => Pin::literal(place, first.unwrap_or(1) + count),
            Self::Token { place } => taken(place, next_token(&last.step)?),
            Self::LastId { place } => {
                let (pointer, _) = row_id(last.rows().last()?, nouns)?;
                taken(place, format!("$response.body#{}/{}{pointer}", last.pointer, last.rows().len() - 1))
            }
            Self::Address => taken("", next_address(&last.step)?),
            Self::None => return None,
        })
    }

    fn counts(&self) -> bool {
        matches!(self, Self::Rows { .. } | Self::RowsAskedFor { .. } | Self::Pages { .. })
    }
}

/// How to walk.
pub struct Route<'a> {
    pub way: &'a Way,
    pub size: Option<u64>,
    /// For every page.
    pub pins: &'a [Pin],
    pub most_pages: usize,
    /// How many empty pages in a row it takes to end a walk that counts.
    pub patience: usize,
}

impl List<'_> {
    /// `first` is the first page, if it has been read. The walk stops early once it `has_enough`.
    pub async fn walk(
        &self,
        route: Route<'_>,
        first: Option<Page>,
        has_enough: impl Fn(&[Page]) -> bool,
    ) -> Result<Walk, Untried> {
        let Route { way, size, pins, most_pages, patience } = route;
        let with = |position: Option<Pin>| [pins.to_vec(), self.size_pin(size), Vec::from_iter(position)].concat();
        let keys = |page: &Page| Vec::from_iter(page.rows().iter().map(|row| self.key_of(row)));
        let mut pages = vec![match first {
            Some(first) => first,
            None => self.page(with(way.start())).await?,
        }];
        let end = loop {
            let empty = pages.iter().rev().take_while(|page| page.rows().is_empty()).count();
            let promises_more =
                pages.last().is_some_and(|last| has_more(&last.step) == Some(true) || *way == Way::Address);
            let Some(position) = way.next(&pages, size, self.nouns()) else { break End::Reached };
            if empty >= MOST_EMPTY_PROMISES && promises_more {
                break End::Never;
            } else if !promises_more && empty >= if way.counts() { patience } else { 1 } {
                break End::Reached;
            } else if empty == 0 && (pages.len() >= most_pages || has_enough(&pages)) {
                break End::Unseen;
            }
            let page = self.ask(with(Some(position)), false).await?;
            // A number past the end may give the last page again, or 404.
            let is_the_last_again = empty == 0 && pages.last().is_some_and(|last| keys(last) == keys(&page));
            match page.step.status() {
                Some(404) if way.counts() => break End::Reached,
                _ if !page.step.is_done() => break End::Unseen,
                _ if is_the_last_again && way.counts() => break End::Reached,
                _ => pages.push(page),
            }
        };
        Ok(Walk { size, pages, end })
    }

    /// Walks in the likeliest way, until all of `things` have been seen.
    pub async fn look_for(&self, things: &[Rc<Thing>], size: Option<u64>, pins: &[Pin]) -> Result<Walk, Untried> {
        self.look_within(things, size, pins, MOST_PAGES).await
    }

    pub async fn look_within(
        &self,
        things: &[Rc<Thing>],
        size: Option<u64>,
        pins: &[Pin],
        most_pages: usize,
    ) -> Result<Walk, Untried> {
        let start = self.listing.positions.iter().find(|one| one.is_sure && one.counting != Counting::Cursor);
        let start = start.and_then(|one| Some(Pin::literal(&one.input.place, one.first?)));
        let first = self.page([pins.to_vec(), self.size_pin(size), Vec::from_iter(start)].concat()).await?;
        let named = self.listing.positions.iter().find(|one| one.is_sure || next_token(&first.step).is_some());
        let way = match named {
            _ if next_address(&first.step).is_some() && first.step.case.body.is_none() => Way::Address,
            Some(position) => Way::by_name(position, &first),
            None => Way::None,
        };
        let has_all = |pages: &[Page]| {
            let is_seen = |thing: &Rc<Thing>| pages.iter().flat_map(Page::rows).any(|row| self.is_row_of(row, thing));
            things.iter().all(is_seen)
        };
        self.walk(Route { way: &way, size, pins, most_pages, patience: 1 }, Some(first), has_all).await
    }
}
