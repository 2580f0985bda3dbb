//! What an operation may do to the things that are there, going by its method, its path and its words. In doubt, the
//! more harmful reading wins.

use restest_document::schema::Types;
use restest_document::{Api, Operation, Piece, Statuses};
use restest_text::{is_plural, words};

use crate::kinds::{About, success_schema};
use crate::vocabulary::{ADDING, BULK, CHANGING, COMPUTING, DESTROYING, JOBS, MAKERS, QUERIES, SYSTEM, says};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// It works out a reply from its input, and may note something about what that names.
    Computes,
    /// A POST that adds to a collection. With `may_overwrite`, the document hints that it is an upsert.
    Creates {
        may_overwrite: bool,
    },
    /// It writes at an address that the client chooses, whether or not something is there.
    Puts,
    /// A PUT or PATCH of what its path or its ids name. Other ids in it only refer to things.
    Updates,
    /// A deletion or an action, which may change whatever it names.
    Acts,
}

impl Effect {
    pub fn makes(self) -> bool {
        matches!(self, Self::Creates { .. } | Self::Puts)
    }
}

/// The fixed segments after the last gap.
pub(crate) fn tail(operation: &Operation) -> Vec<&str> {
    let fixed = operation.template.trimmed().iter().rev().map_while(|segment| match &segment[..] {
        [Piece::Text(text)] => Some(text.as_str()),
        _ => None,
    });
    let mut tail: Vec<&str> = fixed.collect();
    tail.reverse();
    tail
}

pub(crate) fn declares(operation: &Operation, status: u16) -> bool {
    operation.replies.iter().any(|reply| reply.statuses == Statuses::Exactly(status))
}

/// The word that its id and its summary each begin with.
fn leading_verbs(operation: &Operation) -> Vec<String> {
    // NestJS writes `NotesController_create`.
    let id = operation.id.as_deref().map(|id| id.rsplit("Controller_").next().unwrap_or(id));
    let texts = id.into_iter().chain(operation.description.lines().next());
    texts.filter_map(|text| words(text).into_iter().find(|word| !BULK.contains(&word.as_str()))).collect()
}

fn hints_at_upsert(operation: &Operation) -> bool {
    const PHRASES: [&str; 9] = [
        "upsert",
        "or update",
        "or replace",
        "or create",
        "or overwrite",
        "if it exist",
        "already exist it",
        "will be updated",
        "is updated",
    ];
    let said =
        words(&format!("{} {} {}", operation.name, operation.id.as_deref().unwrap_or(""), operation.description));
    let said = said.join(" ");
    PHRASES.iter().any(|phrase| said.contains(phrase))
        || leading_verbs(operation).iter().any(|verb| verb == "save" || CHANGING.contains(&verb.as_str()))
        || (declares(operation, 200) && declares(operation, 201))
}

/// Whether its address is one object, such as the settings, going by the other methods there.
fn is_singleton(api: &Api, operation: &Operation) -> bool {
    let holds_a_list = |schema| {
        let parts = api.schemas.parts(schema, true);
        let mut members = parts.iter().flat_map(|part| &api.schemas[*part].properties);
        members.any(|(_, member)| api.schemas.items(*member).is_some())
    };
    let is_plain_object = |schema| {
        let has_members = api.schemas.parts(schema, true).iter().any(|id| !api.schemas[*id].properties.is_empty());
        has_members && api.schemas[schema].types != Types::ARRAY && !holds_a_list(schema)
    };
    let is_collection = tail(operation).last().is_some_and(|last| is_plural(last));
    let mut beside = api.operations.iter().filter(|other| other.template == operation.template);
    beside.any(|other| match other.method.as_str() {
        "GET" => success_schema(other).map_or(!is_collection, is_plain_object),
        "PUT" | "PATCH" => !is_collection,
        _ => false,
    })
}

fn takes_more_than_switches(api: &Api, operation: &Operation) -> bool {
    let Some(body) = &operation.body else { return false };
    let parts = api.schemas.parts(body.media[0].schema, true);
    let members: Vec<_> = parts.iter().flat_map(|part| &api.schemas[*part].properties).collect();
    members.is_empty() || members.iter().any(|(_, member)| api.schemas[*member].types != Types::BOOLEAN)
}

/// A POST whose path doesn't end in a gap.
fn of_post(api: &Api, operation: &Operation, about: &About) -> Effect {
    let tail = tail(operation);
    let last = tail.last().copied().unwrap_or_default();
    let verbs = leading_verbs(operation);
    let leads_with = |list: &[&str]| verbs.iter().any(|verb| list.contains(&verb.as_str()));
    let creates = Effect::Creates { may_overwrite: hints_at_upsert(operation) };
    if tail.iter().any(|segment| says(segment, &DESTROYING)) || leads_with(&DESTROYING) {
        return Effect::Acts;
    }
    let is_verb = !is_plural(last) || words(last).len() > 1 && CHANGING.contains(&words(last)[0].as_str());
    let is_job = is_plural(last) && words(last).last().is_some_and(|word| JOBS.contains(&word.as_str()));
    let changes = is_verb && says(last, &CHANGING);
    if !about.members.is_empty() && !is_job && !changes {
        return creates;
    }
    if says(last, &JOBS) || says(last, &SYSTEM) || changes {
        return Effect::Acts;
    }
    let says_it_adds = leads_with(&MAKERS) || leads_with(&ADDING) || says(last, &MAKERS) || says(last, &ADDING);
    let only_asks = !is_plural(last) && says(last, &QUERIES) && !says(last, &["all", "latest"]);
    if only_asks && !says_it_adds && !leads_with(&CHANGING) {
        return Effect::Reads;
    }
    if !is_plural(last) && says(last, &COMPUTING) && !says_it_adds {
        return Effect::Computes;
    }
    let is_under_settings = tail.iter().any(|segment| says(segment, &SYSTEM));
    if (leads_with(&CHANGING) && !says_it_adds) || is_singleton(api, operation) || says(last, &["all"]) {
        return Effect::Acts;
    }
    let takes_a_list = operation.body.as_ref().is_some_and(|body| api.schemas.items(body.media[0].schema).is_some());
    let is_creation = if says(last, &BULK) {
        says_it_adds || (takes_a_list && (declares(operation, 201) || hints_at_upsert(operation)))
    } else if is_plural(last) {
        says_it_adds || declares(operation, 201) || !is_under_settings
    } else {
        // After a collection or a thing, a word that isn't known is likelier a verb than not.
        let stands_alone = about.chain.is_empty() && !tail.iter().any(|segment| is_plural(segment)) && tail.len() < 3;
        let is_plain = stands_alone && !is_under_settings && !tail.contains(&"admin") && !tail.contains(&"sys");
        says_it_adds || says(last, &["upsert"]) || (is_plain && takes_more_than_switches(api, operation))
    };
    if is_creation { creates } else { Effect::Acts }
}

pub(crate) fn effect_of(api: &Api, operation: &Operation, about: &About) -> Effect {
    let ends_in_gap = operation.template.ends_in_gap();
    let mut fixed = operation.template.trimmed().iter().rev().filter_map(|segment| match &segment[..] {
        [Piece::Text(text)] => Some(text.as_str()),
        _ => None,
    });
    let last_fixed = fixed.next().unwrap_or_default();
    let is_verb = |list: &[&str]| !is_plural(last_fixed) && says(last_fixed, list);
    match operation.method.as_str() {
        _ if operation.is_safe() => {
            let opens_with_harm = words(last_fixed).first().is_some_and(|word| DESTROYING.contains(&word.as_str()));
            if opens_with_harm && !is_plural(last_fixed) { Effect::Acts } else { Effect::Reads }
        }
        "POST" if !ends_in_gap => of_post(api, operation, about),
        "POST" | "PUT" | "PATCH" if is_verb(&DESTROYING) || is_verb(&CHANGING) && !is_verb(&["update", "edit"]) => {
            Effect::Acts
        }
        "POST" | "PUT" if ends_in_gap => Effect::Puts,
        "PUT" | "PATCH" => Effect::Updates,
        _ => Effect::Acts,
    }
}

/// Whether the document says that an operation makes something new.
pub(crate) fn is_said_to_create(operation: &Operation) -> bool {
    let said = words(&format!("{} {}", operation.id.as_deref().unwrap_or(""), operation.description));
    declares(operation, 201) || said.iter().take(16).any(|word| ["create", "upsert"].contains(&word.as_str()))
}
