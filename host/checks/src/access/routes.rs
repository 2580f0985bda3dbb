//! The ways in which a request can come by another user's thing.

use restest_model::{Effect, Meaning, Model};
use restest_text::words;

use crate::markers::text_places;
use crate::things::{makeable_gap, makers_of_kind};

const MOST_REFERENCES: usize = 4;
const MOST_KINDS_TO_SEARCH_FOR: usize = 4;
/// Words of a path that gathers things of several kinds.
const GATHERING: [&str; 16] = [
    "search",
    "export",
    "report",
    "feed",
    "activity",
    "download",
    "dump",
    "backup",
    "recent",
    "query",
    "timeline",
    "audit",
    "dashboard",
    "overview",
    "lookup",
    "autocomplete",
];

/// Each has the operations that make the other's thing.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// The path is the other's, up to the gap at this position.
    Path(Vec<usize>, usize),
    /// Only the gap at this position is the other's. The parents before it are the caller's own.
    BeneathOwn(Vec<usize>, usize),
    /// A place in the query or the body names it.
    Reference(Vec<usize>, String),
    /// A list, a search or an export. One thing is made by each of these.
    Listing(Vec<usize>),
}

/// The operations that make what a list, a search or an export may show.
pub fn listed(model: &Model, operation: usize) -> Vec<usize> {
    let is_marked = |maker: &usize| !text_places(model, *maker).is_empty();
    if let Some(maker) = model.makers_of_rows(operation).into_iter().find(is_marked) {
        return vec![maker];
    }
    let path = words(&model.api.operations[operation].name);
    let nouns = path.iter().flat_map(|word| model.makers_of_noun(word));
    let at_the_top = model.allowed().filter(|maker| {
        let about = &model.operations[*maker];
        matches!(model.effects[*maker], Effect::Creates { .. }) && about.chain.is_empty() && !about.members.is_empty()
    });
    let mut all: Vec<usize> = at_the_top.filter(is_marked).collect();
    // Those that have the most about them are the likeliest to be what the API is for.
    all.sort_by_key(|maker| {
        std::cmp::Reverse(model.made_by(*maker).map(|(kind, _)| model.kinds[kind].dependants).max())
    });
    let named = nouns.filter(is_marked).take(1).collect::<Vec<_>>();
    match path.iter().any(|word| GATHERING.contains(&word.as_str())) {
        true if named.is_empty() => all.into_iter().take(MOST_KINDS_TO_SEARCH_FOR).collect(),
        true => named,
        false => vec![],
    }
}

/// Each with the place that tells it from the operation's other routes.
pub fn routes(model: &Model, operation: usize) -> Vec<(Option<String>, Route)> {
    let chain = &model.operations[operation].chain;
    let mut routes = vec![];
    // A PUT that makes its own thing may also overwrite another's.
    let own_name = model.may_put_new(operation).then(|| chain.len() - 1);
    if let Some(position) = own_name.or_else(|| makeable_gap(model, operation)) {
        let makers = makers_of_kind(model, chain[position]);
        routes.push((None, Route::Path(makers.clone(), position)));
        if chain[..position].iter().any(|kind| !model.makers(*kind).is_empty()) && own_name.is_none() {
            let gap = model.api.operations[operation].parameters[position].place.clone();
            routes.push((Some(gap), Route::BeneathOwn(makers, position)));
        }
    } else if model.effects[operation] == Effect::Reads {
        routes.extend(
            Some(listed(model, operation))
                .filter(|makers| !makers.is_empty())
                .map(|makers| (None, Route::Listing(makers))),
        );
    }
    let names_a_new_thing = model.effects[operation].makes() || !chain.is_empty();
    let mut places = model.scalar_places(operation);
    places.retain(|(place, is_required)| *is_required || place.matches('.').count() <= 1);
    places.sort_by_key(|(_, is_required)| !is_required);
    let reference = |(place, _): (String, bool)| match model.meaning(operation, &place) {
        Meaning::Reference(makers) if !makers.is_empty() => {
            Some((Some(place.clone()), Route::Reference(makers, place)))
        }
        Meaning::OwnId(makers) if !makers.is_empty() && !names_a_new_thing => {
            Some((Some(place.clone()), Route::Reference(makers, place)))
        }
        _ => None,
    };
    routes.extend(places.into_iter().filter_map(reference).take(MOST_REFERENCES));
    routes
}
