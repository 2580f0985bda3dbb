//! Gets a read to show a new thing to its own maker, which may take a search word or another page.

use std::rc::Rc;
use std::sync::Arc;

use restest_model::Model;
use restest_plugin_api::{Interaction, Value};
use restest_text::key;
use restest_wire::place::name_of;

use crate::call::{Call, Pin, Pinned};
use crate::lab::{Lab, Untried};
use crate::markers::{MARKER_LENGTH, schema_at, takes_free_text};
use crate::things::Thing;

const SEARCH_WORDS: [&str; 9] = ["q", "query", "search", "term", "keyword", "text", "filter", "s", "searchterm"];
const PAGE_SIZES: [&str; 7] = ["limit", "perpage", "pagesize", "size", "take", "maxresult", "top"];
const OFFSETS: [&str; 3] = ["offset", "skip", "start"];
const TOTALS: [&str; 5] = ["count", "total", "totalcount", "totalelement", "totalitem"];
const MOST_SEARCHES: usize = 4;

fn searches(model: &Model, operation: usize, things: &[Rc<Thing>]) -> Vec<Pin> {
    let mut pins = vec![];
    for (place, _) in model.scalar_places(operation) {
        let name = key(name_of(&place));
        for thing in things.iter().filter(|_| takes_free_text(model, operation, &place, MARKER_LENGTH)) {
            let named_alike = thing.markers.iter().find(|marker| name.starts_with(&key(&marker.member)));
            let marker = named_alike.or(thing.markers.first().filter(|_| SEARCH_WORDS.contains(&name.as_str())));
            pins.extend(marker.map(|marker| Pin::new(&place, Pinned::From(marker.step, marker.from.clone()))));
        }
    }
    pins.truncate(MOST_SEARCHES);
    pins
}

/// A larger page, and the last one.
fn other_pages(model: &Model, operation: usize, first: &Interaction) -> Vec<Pin> {
    let named = |names: &[&str]| {
        model
            .scalar_places(operation)
            .into_iter()
            .map(|(place, _)| place)
            .find(|place| names.contains(&&*key(name_of(place))))
    };
    let largest = named(&PAGE_SIZES).and_then(|place| {
        let schema = schema_at(model, operation, &place)?;
        let size = [200, 100, 50].into_iter().find(|size| model.api.schemas.accepts(schema, &(*size).into()))?;
        Some(Pin::new(place, Pinned::Literal(size.into())))
    });
    let members = first.json().and_then(Value::as_object).into_iter().flatten();
    let total = members.filter(|(name, _)| TOTALS.contains(&&*key(name))).find_map(|(_, total)| total.as_u64());
    let last = named(&OFFSETS)
        .zip(total)
        .map(|(place, total)| Pin::new(place, Pinned::Literal(total.saturating_sub(8).into())));
    last.into_iter().chain(largest).collect()
}

/// The first form of `read` whose reply shows one of the things, with what it added; else the plain one.
pub async fn find_in_list(
    lab: &dyn Lab,
    read: Call,
    things: &[Rc<Thing>],
) -> Result<(Arc<Interaction>, Option<Pin>), Untried> {
    let model = lab.model();
    let shows_one = |step: &Interaction| step.accepted() && things.iter().any(|thing| thing.shown_in(step).is_some());
    let plain = lab.send(read.clone()).await?;
    if shows_one(&plain) {
        return Ok((plain, None));
    }
    for pin in [searches(model, read.operation, things), other_pages(model, read.operation, &plain)].concat() {
        let varied = lab.send(read.clone().pinned([pin.clone()])).await?;
        if shows_one(&varied) {
            return Ok((varied, Some(pin)));
        }
    }
    Ok((plain, None))
}
