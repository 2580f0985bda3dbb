//! Which of an operation's places a complaint is about.

use restest_document::schema::{SchemaId, Side};
use restest_document::{Api, Operation};
use restest_wire::place::Spot;

use super::complaints::Complaint;
use restest_text::{key, words};

const MOST_PLACES: usize = 400;
const MOST_DEPTH: usize = 4;
/// Words of any refusal, which name a place only when set off by quotes or punctuation, or beside "missing".
const COMMON: [&str; 22] = [
    "body", "value", "type", "field", "error", "message", "request", "input", "data", "format", "path", "state",
    "status", "to", "from", "in", "before", "after", "all", "required", "object", "string",
];

pub struct Named {
    pub place: String,
    /// The key of each name in the place.
    steps: Vec<String>,
}

/// The place that a complaint says is missing, where the document has none of that name.
pub fn undeclared(names: &[Named], operation: &Operation, complaint: &Complaint) -> Option<Named> {
    let located =
        complaint.locator.iter().flat_map(|locator| locator.split(['.', '/'])).filter(|step| !step.is_empty());
    let steps: Vec<&str> = located.collect();
    let is_a_name = |name: &&str| !["this", "field", "value"].contains(&name.to_lowercase().as_str());
    let name = super::hints::missing_name(&complaint.text).filter(is_a_name).or(steps.last().copied())?;
    let is_plain = name.len() <= 40
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let is_about_the_whole = [
        "body",
        "query",
        "header",
        "error",
        "nonfielderror",
        "detail",
        "field",
        "this",
        "authentication",
        "authorization",
        "token",
        "password",
        "permission",
        "login",
    ]
    .contains(&key(name).as_str());
    let is_elsewhere =
        steps.contains(&"header") || steps.contains(&"cookie") || complaint.text.to_lowercase().contains("header");
    if !is_plain
        || is_about_the_whole
        || is_elsewhere
        || names.iter().any(|named| named.steps.last() == Some(&key(name)))
    {
        return None;
    }
    let is_in_query = operation.body.is_none() || steps.contains(&"query") || complaint.text.contains("query");
    let place = if is_in_query { name.into() } else { format!("body.{name}") };
    Some(Named { place, steps: vec![key(name)] })
}

/// An operation's places, the outermost first.
pub fn named(api: &Api, operation: &Operation) -> Vec<Named> {
    let mut found: Vec<(Named, SchemaId)> = operation
        .parameters
        .iter()
        .map(|p| (Named { place: p.place.clone(), steps: vec![key(&p.name)] }, p.schema))
        .collect();
    found.extend(
        operation.body.iter().map(|body| (Named { place: "body".into(), steps: vec![] }, body.media[0].schema)),
    );
    let mut next = 0;
    while let Some((holder, schema)) = found.get(next).filter(|_| found.len() < MOST_PLACES) {
        next += 1;
        let (prefix, schema) = api
            .schemas
            .items(*schema)
            .map_or((holder.place.clone(), *schema), |items| (format!("{}[]", holder.place), items));
        let steps = holder.steps.clone();
        for (name, id) in api.schemas.parts(schema, true).iter().flat_map(|part| &api.schemas[*part].properties) {
            let place = format!("{prefix}.{name}");
            if steps.len() < MOST_DEPTH
                && !api.schemas.is_absent_from(*id, Side::Request)
                && found.iter().all(|(known, _)| known.place != place)
            {
                found.push((Named { place, steps: [&steps[..], &[key(name)]].concat() }, *id));
            }
        }
    }
    found.into_iter().map(|(named, _)| named).filter(|named| !named.steps.is_empty()).collect()
}

/// A parameter that can also be given in the body is often described only there.
pub fn described_in_body<'a>(api: &'a Api, operation: &Operation, parameter: &str) -> Option<&'a str> {
    let (parts, parameter) = (api.schemas.parts(operation.body.as_ref()?.media[0].schema, true), key(parameter));
    let members = parts.iter().flat_map(|part| &api.schemas[*part].properties);
    let mut namesakes = members.filter(|(name, _)| name.len() > 4 && parameter.ends_with(&key(name)));
    namesakes.find_map(|(_, schema)| api.schemas[*schema].description.as_deref())
}

/// The places that a complaint names, in the order that it names them.
pub fn mentioned(names: &[Named], sent: &[Spot<'_>], complaint: &Complaint) -> Vec<String> {
    let is_sent = |named: &Named| sent.iter().any(|spot| spot.place == named.place);
    let holder_is_sent = |named: &Named| {
        named
            .place
            .rfind('.')
            .is_none_or(|end| named.steps.len() == 1 || sent.iter().any(|spot| spot.place == named.place[..end]))
    };
    let mut places: Vec<String> = vec![];
    if let Some(locator) = &complaint.locator {
        let steps: Vec<String> =
            locator.split(['.', '/', '[', ']']).map(key).filter(|step| step.parse::<usize>().is_err()).collect();
        let within = |named: &&Named| {
            let mut rest = steps.iter();
            named.steps.iter().all(|step| rest.any(|other| other == step))
        };
        let by_last =
            || names.iter().filter(|named| holder_is_sent(named)).find(|named| named.steps.last() == steps.last());
        places.extend(
            names
                .iter()
                .rev()
                .filter(within)
                .max_by_key(|named| named.steps.len())
                .or_else(by_last)
                .map(|named| named.place.clone()),
        );
    }
    // A value that comes back in the message points at its place better than any word does.
    let is_echoed =
        |spot: &&Spot<'_>| spot.value.as_str().is_some_and(|text| text.len() > 4 && complaint.text.contains(text));
    let echoed: Vec<&Spot<'_>> = sent.iter().filter(is_echoed).collect();
    let parts = words(&complaint.text);
    let mut start = 0;
    while start < parts.len() {
        let longest = (start + 1..=parts.len().min(start + 5)).rev().find_map(|end| {
            let phrase = parts[start..end].concat();
            let called = names.iter().filter(|named| named.steps.last() == Some(&phrase) && holder_is_sent(named));
            let named = called.clone().find(|named| is_sent(named)).or(called.clone().next())?;
            (!COMMON.contains(&phrase.as_str()) || is_set_off(&complaint.text, &phrase)).then_some((end, named))
        });
        start = longest.map_or(start + 1, |(end, _)| end);
        places.extend(longest.map(|(_, named)| named.place.clone()).filter(|place| !places.contains(place)));
    }
    if let ([only], None) = (echoed.as_slice(), &complaint.locator) {
        let is_elsewhere = only.root.location != restest_plugin_api::Location::Path;
        if !places.contains(&only.place) && (is_elsewhere || places.is_empty()) {
            places.insert(0, only.place.clone());
        }
    }
    places
}

fn is_set_off(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    text.match_indices(word).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        before.ends_with(['\'', '"', '`', '['])
            || (before.is_empty() && after.starts_with([':', ' ']))
            || ["missing ", "no ", "invalid ", "unknown ", "unsupported "].iter().any(|lead| before.ends_with(lead))
    })
}
