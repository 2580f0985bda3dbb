//! Text that is found nowhere else, put into a thing so that it can be told in any reply.

use restest_document::schema::{SchemaId, Types};
use restest_model::{Meaning, Model};
use restest_plugin_api::{Interaction, Location, Value};
use restest_text::secrets::is_password_name;
use restest_text::{key, steps};
use restest_wire::place::{Place, name_of, spots};

use crate::call::{Call, Pin, Pinned};

/// A marker has at least this many characters.
pub const MARKER_LENGTH: usize = 12;
const MOST_MARKERS: usize = 2;
/// Members that take any text, those that lists show first. Any other may have a form that the document doesn't state.
const PROSE: [&str; 17] = [
    "title",
    "name",
    "subject",
    "label",
    "summary",
    "description",
    "text",
    "body",
    "content",
    "message",
    "note",
    "comment",
    "memo",
    "template",
    "detail",
    "bio",
    "caption",
];

pub fn schema_at(model: &Model, operation: usize, place: &str) -> Option<SchemaId> {
    Place::parse(&model.api, &model.api.operations[operation], place).ok()?.schema()
}

/// What a step sent at a place, and its runtime expression.
pub fn sent_at<'a>(model: &Model, step: &'a Interaction, place: &str) -> Option<(&'a Value, String)> {
    let parsed = Place::parse(&model.api, model.api.operation(&step.case.operation)?, place).ok()?;
    let root = match parsed.root.location {
        Location::Body => "body".into(),
        location => format!("{}.{}", location.as_str(), parsed.root.name),
    };
    Some((parsed.get(&step.case)?, format!("$request.{root}#{}", parsed.pointer())))
}

/// Whether the document lets a place have any text of this length.
pub fn takes_free_text(model: &Model, operation: usize, place: &str, length: usize) -> bool {
    let schemas = &model.api.schemas;
    let is_text = |id: SchemaId| {
        let has_a_form = schemas.find(id, |schema| schema.format.as_ref()).is_some();
        let is_typed = schemas.parts(id, true).iter().any(|part| schemas[*part].types != Types::ANY);
        is_typed && !has_a_form && schemas.accepts(id, &format!("{}7", "q".repeat(length - 1)).into())
    };
    let is_its_own = matches!(model.meaning(operation, place), Meaning::Plain | Meaning::Key);
    is_its_own && !is_password_name(name_of(place)) && schema_at(model, operation, place).is_some_and(is_text)
}

/// The places in a body that take any text, the likeliest first.
pub fn text_places(model: &Model, operation: usize) -> Vec<String> {
    let rank = |(place, is_required): &(String, bool)| {
        let name = key(name_of(place));
        let by_name = PROSE.iter().position(|word| name.ends_with(word));
        // An optional object may need more than this one member.
        let can_be_set =
            place.starts_with("body.") && !place.contains("[]") && (*is_required || place.matches('.').count() == 1);
        let rank = by_name.or(is_required.then_some(PROSE.len()));
        rank.filter(|_| can_be_set && takes_free_text(model, operation, place, MARKER_LENGTH))
            .map(|rank| (rank, place.clone()))
    };
    let mut ranked: Vec<(usize, String)> = model.scalar_places(operation).iter().filter_map(rank).collect();
    ranked.sort();
    // One with a name that says nothing is a last resort.
    let count = ranked.iter().filter(|(rank, _)| *rank < PROSE.len()).count().max(1);
    ranked.into_iter().take(count).map(|(_, place)| place).collect()
}

/// Markers for the likeliest places of a call, less those that it has pinned.
pub fn marker_pins(model: &Model, call: &Call) -> Vec<Pin> {
    let likeliest = text_places(model, call.operation).into_iter().take(MOST_MARKERS);
    let open = likeliest.filter(|place| call.pins.iter().all(|pin| pin.place != *place));
    open.map(|place| Pin::new(place, Pinned::Marker)).collect()
}

#[derive(Clone)]
pub struct Marker {
    pub text: String,
    /// The step that sent it, and its runtime expression there.
    pub step: u64,
    pub from: String,
    pub member: String,
}

/// The made-up text of a write that can serve as markers.
pub fn markers_of(model: &Model, write: &Interaction) -> Vec<Marker> {
    let Some(operation) = model.api.position(&write.case.operation) else { return vec![] };
    let places = text_places(model, operation);
    let mut markers = vec![];
    for spot in spots(&model.api.operations[operation], &write.case) {
        let is_made_up = write.case.origins.get(&spot.place).is_some_and(|origin| &*origin.source == "random");
        let text =
            spot.value.as_str().filter(|text| text.len() >= MARKER_LENGTH && text.chars().all(is_the_same_anywhere));
        if let Some(text) =
            text.filter(|_| is_made_up && places.contains(&spot.place) && spot.root.location == Location::Body)
        {
            let (from, member) =
                (format!("$request.body#{}", spot.pointer), steps(&spot.pointer).last().unwrap_or_default());
            markers.push(Marker { text: text.into(), step: write.id, from, member });
        }
    }
    markers
}

/// No format escapes it.
fn is_the_same_anywhere(c: char) -> bool {
    c.is_ascii_alphanumeric() || " ._-@".contains(c)
}

impl Marker {
    pub fn is_in_reply_to(&self, step: &Interaction) -> bool {
        let text = step.response.as_ref().map(|reply| reply.body.lossy_text().to_lowercase());
        text.is_some_and(|text| text.contains(&self.text.to_lowercase()))
    }

    /// A reply may echo what its request had.
    pub fn was_sent_in(&self, step: &Interaction) -> bool {
        let values =
            step.case.parameters.iter().map(|one| &one.value).chain(step.case.body.as_ref().map(|body| &body.value));
        values.map(Value::to_string).any(|sent| sent.contains(&self.text))
    }
}

/// Whether any object inside a value passes a test.
pub fn has_object(value: &Value, test: &dyn Fn(&serde_json::Map<String, Value>) -> bool) -> bool {
    match value {
        Value::Object(members) => test(members) || members.values().any(|member| has_object(member, test)),
        Value::Array(items) => items.iter().any(|item| has_object(item, test)),
        _ => false,
    }
}
