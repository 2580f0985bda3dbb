//! Remembers the headers of replies, with the thing that each reply is about, for the parameters that ask for them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use restest_model::{Model, Role, identity_in};
use restest_plugin_api::{Case, Interaction, Location, Origin, Parameter, Suggestion};
use restest_text::key;
use restest_wire::text_of;

const MOST_REMEMBERED: usize = 4_096;
const MOST_NAMES: usize = 512;
const CONDITIONS: [(&str, &str); 2] = [("ifmatch", "etag"), ("ifunmodifiedsince", "lastmodified")];
/// These describe the reply itself, or are the client's to choose.
const NOT_HANDED_OUT: [&str; 12] = [
    "date",
    "server",
    "location",
    "link",
    "age",
    "allow",
    "vary",
    "expire",
    "requestid",
    "correlationid",
    "idempotencykey",
    "limit",
];

/// A kind of thing, and the text of its identifier. `None` stands for the API as a whole.
type About = Option<(usize, String)>;

pub struct Headers {
    model: Arc<Model>,
    /// The operations that have answered 428.
    conditional: HashSet<usize>,
    /// The names that parameters ask for.
    asked: HashSet<String>,
    /// Which of them each header of a reply answers to.
    names: HashMap<String, Option<String>>,
    /// The latest value, and the interaction that gave it.
    latest: IndexMap<(About, String), (String, u64)>,
}

/// `X-Next-Cursor` and `cursor` are one name, and `If-Match` asks for `ETag`.
fn bare(name: &str) -> String {
    let lower = name.to_lowercase();
    let name = key(lower.trim_start_matches("x-").trim_start_matches("next-"));
    CONDITIONS.iter().find(|(condition, _)| *condition == name).map_or(name, |(_, validator)| (*validator).into())
}

fn is_a_validator(name: &str) -> bool {
    CONDITIONS.iter().any(|(_, validator)| *validator == name)
}

impl Headers {
    pub fn new(model: Arc<Model>) -> Self {
        let parameters = model.api.operations.iter().flat_map(|operation| &operation.parameters);
        let mut asked: HashSet<String> =
            parameters.filter(|one| one.location != Location::Path).map(|one| bare(&one.name)).collect();
        asked.retain(|name| !NOT_HANDED_OUT.contains(&name.as_str()) && !name.starts_with("content"));
        Self { model, conditional: HashSet::default(), asked, names: HashMap::default(), latest: IndexMap::new() }
    }

    fn name_for(&mut self, header: &str) -> Option<String> {
        if !self.names.contains_key(header) && self.names.len() < MOST_NAMES {
            self.names.insert(header.into(), Some(bare(header)).filter(|name| self.asked.contains(name)));
        }
        self.names.get(header)?.clone()
    }

    fn thing_at(&self, operation: usize, parameters: &[Parameter]) -> About {
        let gap = parameters.iter().rfind(|one| one.location == Location::Path)?;
        Some((*self.model.operations[operation].chain.last()?, text_of(&gap.value).into()))
    }

    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let Some(reply) = &interaction.response else { return };
        if reply.status == 428 && self.conditional.insert(operation) && self.asked.insert("etag".into()) {
            self.names.clear();
        }
        for (header, value) in reply.headers.iter().filter(|_| interaction.accepted() || reply.status == 412) {
            let Some(name) = self.name_for(header) else { continue };
            let about = &self.model.operations[operation];
            let made = || Some((*about.makes.first()?, text_of(&identity_in(&about.nouns, interaction)?.value).into()));
            let at = self.thing_at(operation, &interaction.case.parameters);
            let thing = match about.role {
                Role::Create if !about.names_its_subject => made(),
                // A list's tag is not that of the thing that it lies under.
                _ if is_a_validator(&name)
                    && at.is_some()
                    && !self.model.api.operations[operation].template.ends_in_gap() =>
                {
                    continue;
                }
                _ => at,
            };
            for thing in [None].into_iter().filter(|_| !is_a_validator(&name)).chain([thing]) {
                self.latest.insert((thing, name.clone()), (value.clone(), interaction.id));
            }
        }
        if self.latest.len() > MOST_REMEMBERED {
            self.latest.drain(..MOST_REMEMBERED / 4);
        }
    }

    /// What a reply's header gave for a parameter of this name. `chosen` holds the path's values.
    pub fn handed_out(&self, operation: usize, name: &str, chosen: &[Parameter]) -> Option<Suggestion> {
        if self.latest.is_empty() {
            return None;
        }
        let (name, thing) = (bare(name), self.thing_at(operation, chosen));
        let of_the_api = || self.latest.get(&(None, name.clone())).filter(|_| !is_a_validator(&name));
        let (value, interaction) = self.latest.get(&(thing, name.clone())).or_else(of_the_api)?;
        Some(Suggestion::new(value.as_str()).seen_in(*interaction))
    }

    /// Brings a case's conditions up to date, as the thing may have changed since the case was first built.
    pub fn renew_conditions(&self, operation: usize, case: &mut Case, is_kept: impl Fn(&str) -> bool) {
        if self.latest.is_empty() {
            return;
        }
        let is_condition = |one: &Parameter| one.location == Location::Header && is_a_validator(&bare(&one.name));
        if self.conditional.contains(&operation) && !case.parameters.iter().any(is_condition) && !is_kept("If-Match") {
            case.parameters.push(Parameter::new(Location::Header, "If-Match", "*".into()));
        }
        for position in 0..case.parameters.len() {
            let name = case.parameters[position].name.clone();
            if is_condition(&case.parameters[position])
                && !is_kept(&name)
                && let Some(latest) = self.handed_out(operation, &name, &case.parameters)
            {
                case.parameters[position].value = latest.value;
                case.origins.insert(name, Origin::new("observed", latest.interaction));
            }
        }
    }
}
