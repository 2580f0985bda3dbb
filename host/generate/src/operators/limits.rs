//! Values on, past and far past a limit.

use restest_document::schema::{Bound, Decimal, Span, Types, formats};
use restest_plugin_api::{Action, Edit, Intent, Location, Random, Value};

use super::Site;
use crate::invent::word;

/// Larger limits than these aren't tried: what refused the request would be a proxy's own limit.
const MOST_IN_A_BODY: usize = 70_000;
const MOST_IN_AN_ADDRESS: usize = 2_000;
const MOST_ELEMENTS: usize = 1_100;

/// A limit, as the value on it, the value one step inside and the value one step past.
struct Edge {
    keyword: &'static str,
    on: Option<Value>,
    inside: Option<Value>,
    past: Option<Value>,
}

fn edges(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edge> {
    let limits = &site.shape.limits;
    match site.shape.kind() {
        _ if site.shape.choices.is_some() => vec![],
        Types::INTEGER | Types::NUMBER => {
            let lower = limits.lower.and_then(|bound| number_edge(site, bound, "minimum", Decimal::negated));
            lower.into_iter().chain(limits.upper.and_then(|bound| number_edge(site, bound, "maximum", |n| n))).collect()
        }
        Types::STRING => count_edges(limits.length, ["minLength", "maxLength"], |length| text(site, length, random)),
        Types::ARRAY => count_edges(site.shape.item_count, ["minItems", "maxItems"], |count| list(site, count)),
        _ => vec![],
    }
}

/// `flip` turns a lower bound into an upper one and back.
fn number_edge(site: &Site<'_>, bound: Bound, keyword: &'static str, flip: fn(Decimal) -> Decimal) -> Option<Edge> {
    let (limit, step) = (flip(bound.limit), site.shape.limits.step());
    // Past 2^53 a server that reads numbers as doubles can't see one step.
    if limit.magnitude() > 14 {
        return None;
    }
    let unit = step.unwrap_or(Decimal::new(1, -2));
    let last = limit.floor_div(unit)? - i128::from(bound.exclusive && limit.is_multiple_of(unit));
    let at = |count: i128| unit.times(count).map(|number| flip(number).to_value());
    let on = if step.is_some() { at(last) } else { (!bound.exclusive).then(|| bound.limit.to_value()) };
    let past = if step.is_some() || bound.exclusive {
        at(last + 1)
    } else {
        limit.plus(Decimal::ONE).map(|n| flip(n).to_value())
    };
    Some(Edge { keyword, on, inside: at(last - 1), past })
}

fn count_edges(span: Span, keywords: [&'static str; 2], mut make: impl FnMut(usize) -> Option<Value>) -> Vec<Edge> {
    let mut edges = vec![];
    if span.least > 0 {
        edges.push(Edge {
            keyword: keywords[0],
            on: make(span.least),
            inside: make(span.least.saturating_add(1)),
            past: make(span.least - 1),
        });
    }
    if span.most < usize::MAX {
        edges.push(Edge {
            keyword: keywords[1],
            on: make(span.most),
            inside: span.most.checked_sub(1).and_then(&mut make),
            past: make(span.most + 1),
        });
    }
    edges
}

fn room(site: &Site<'_>) -> usize {
    if site.location == Location::Body { MOST_IN_A_BODY } else { MOST_IN_AN_ADDRESS }
}

fn text(site: &Site<'_>, length: usize, random: &mut dyn Random) -> Option<Value> {
    let limits = &site.shape.limits;
    (length <= room(site)).then(|| limits.text_of_length(length, random).unwrap_or_else(|| word(length, random)).into())
}

fn list(site: &Site<'_>, count: usize) -> Option<Value> {
    let items = site.value?.as_array().filter(|items| count <= MOST_ELEMENTS && (count == 0 || !items.is_empty()))?;
    let fits = items.first().is_none_or(|item| item.to_string().len() * count <= room(site));
    fits.then(|| items.iter().cycle().take(count).cloned().collect())
}

pub fn outside_a_bound(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    let edit = |edge: Edge| {
        let past = edge.past?;
        let is_absent = site.textual && !site.required && past == "";
        Some(site.spelling(past, &format!("one step past {}", edge.keyword), is_absent))
    };
    edges(site, random).into_iter().filter_map(edit).collect()
}

pub fn at_a_bound(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    // An identifier on a limit names nothing, and repeated elements may be refused as such.
    let comparable = site.location != Location::Path && site.shape.kind() != Types::ARRAY;
    let edit = |edge: Edge| {
        let mut edit = site.edit(Action::Set(edge.on?), Intent::Acceptable, format!("exactly on {}", edge.keyword));
        edit.inside = edge.inside.filter(|inside| comparable && site.shape.accepts(inside));
        Some(edit)
    };
    edges(site, random).into_iter().filter_map(edit).collect()
}

fn huge(site: &Site<'_>, random: &mut dyn Random) -> Option<Value> {
    match site.shape.kind() {
        _ if site.shape.choices.is_some() => None,
        Types::STRING => Some(word(8, random).repeat(room(site) / 8).into()),
        Types::ARRAY => list(site, MOST_ELEMENTS).or_else(|| list(site, 100)),
        _ => None,
    }
}

fn is_capped(site: &Site<'_>) -> bool {
    site.shape.limits.length.most < MOST_IN_A_BODY || site.shape.item_count.most < MOST_ELEMENTS
}

pub fn oversize(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    Vec::from_iter(
        is_capped(site)
            .then(|| huge(site, random))
            .flatten()
            .map(|value| site.violation(value, "far past its greatest size")),
    )
}

pub fn oversize_where_allowed(site: &Site<'_>, random: &mut dyn Random) -> Vec<Edit> {
    let value = (!is_capped(site)).then(|| huge(site, random)).flatten();
    Vec::from_iter(value.map(|value| site.edit(Action::Set(value), Intent::Unknown, "very large, which is allowed")))
}

pub fn beyond_its_width(site: &Site<'_>, _: &mut dyn Random) -> Vec<Edit> {
    let format = site
        .shape
        .limits
        .format
        .as_deref()
        .filter(|format| format.contains("int") && site.shape.kind() == Types::INTEGER);
    let Some((least, most)) = format.and_then(formats::width) else { return vec![] };
    let beyond = [(most.plus(Decimal::ONE), "above"), (least.plus(Decimal::ONE.negated()), "below")];
    beyond
        .into_iter()
        .filter_map(|(number, side)| {
            Some(site.violation(number?.to_value(), format!("just {side} what {} holds", format?)))
        })
        .collect()
}
