//! The kinds of things that an API has, inferred from its paths, names and reply schemas.

use foldhash::{HashMap, HashSet};
use restest_document::schema::{SchemaId, Types};
use restest_document::{Api, Operation, Param, Piece, Statuses};
use restest_plugin_api::Location;

use restest_text::{key, words};

use crate::identifiers::is_identifier;
use crate::leads::{self, Lead};
use crate::vocabulary::{MAKERS, QUERIES, add_new};

/// What an operation does, in the order of the opening lap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    List,
    Create,
    Read,
    Update,
    Delete,
}

/// What one gap of a path stands for, given the gaps before it.
#[derive(Default)]
pub struct Kind {
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// An operation that has the gap, and the gap's position among its parameters.
    pub gap: (usize, usize),
    /// The gap straight after it finishes the name, as in `/repos/{owner}/{repo}`.
    pub is_namespace: bool,
    /// The keys of the names that paths give the gap.
    pub names: Vec<String>,
    pub nouns: Vec<String>,
    pub leads: Vec<Lead>,
    /// How many operations have it in their path.
    pub dependants: usize,
    /// The first word of the path, which tells `name` in one part of an API from `name` in another.
    pub area: String,
}

pub struct About {
    pub role: Role,
    /// The kind of each path parameter.
    pub chain: Vec<usize>,
    /// What its replies are about.
    pub nouns: Vec<String>,
    /// A PUT or POST to an address that ends in a gap: the client may choose the name.
    pub names_its_subject: bool,
    pub makes: Vec<usize>,
    pub removes: Vec<usize>,
    /// The kinds whose gap comes straight after this operation's path.
    pub members: Vec<usize>,
    pub variety: f64,
}

/// Kinds by their parent and the text before their gap, then by what sort of identifier the gap is.
type ByPrefix = HashMap<(Option<usize>, String), Vec<(String, usize)>>;

pub(crate) struct Survey {
    pub kinds: Vec<Kind>,
    pub operations: Vec<About>,
    pub nouns: HashSet<String>,
    /// Those of things that have a parent, whose numbers may start again under each.
    pub nested: HashSet<String>,
}

impl Survey {
    pub fn new(api: &Api) -> Self {
        let mut model =
            Self { kinds: vec![], operations: vec![], nouns: HashSet::default(), nested: HashSet::default() };
        let mut by_prefix: ByPrefix = HashMap::default();
        let tails: Vec<String> =
            api.operations.iter().map(|operation| model.add(api, operation, &mut by_prefix)).collect();
        model.nouns.extend(model.kinds.iter().flat_map(|kind| kind.nouns.clone()));
        model
            .nouns
            .extend(model.operations.iter().filter(|o| o.role == Role::Create).flat_map(|o| o.nouns.first().cloned()));

        let children = model.kinds.iter().flat_map(|kind| &kind.children);
        model.nested = children.flat_map(|child| model.kinds[*child].nouns.clone()).collect();
        let mut by_noun: HashMap<String, Vec<usize>> = HashMap::default();
        for (position, kind) in model.kinds.iter().enumerate() {
            kind.nouns.iter().for_each(|noun| by_noun.entry(noun.clone()).or_default().push(position));
        }
        for ((about, operation), tail) in model.operations.iter_mut().zip(&api.operations).zip(tails) {
            let last = about.chain.last().copied();
            let below = by_prefix.get(&(last, format!("{}/", tail.trim_end_matches('/'))));
            about.members = below.into_iter().flatten().map(|(_, kind)| *kind).collect();
            let own = last.filter(|_| operation.template.ends_in_gap());
            match about.role {
                Role::Delete => about.removes = own.map_or_else(|| about.members.clone(), |own| vec![own]),
                Role::Create => {
                    let alike = about.nouns.iter().filter_map(|noun| by_noun.get(noun)).flatten().take(8);
                    about.makes = own.iter().chain(&about.members).chain(alike).copied().collect();
                }
                _ => {}
            }
        }
        for (about, operation) in model.operations.iter().zip(&api.operations) {
            for (kind, parameter) in about.chain.iter().zip(&operation.parameters) {
                let described = leads::described(parameter.description.as_deref(), &|noun| model.nouns.contains(noun));
                let Kind { names, nouns, area, leads, .. } = &mut model.kinds[*kind];
                add_new(names, [key(&parameter.name)]);
                leads::extend_for_gap(leads, &parameter.name, nouns, &described, area);
            }
        }
        model
    }

    /// Returns the text after the last gap.
    fn add(&mut self, api: &Api, operation: &Operation, by_prefix: &mut ByPrefix) -> String {
        let segments = operation.template.trimmed();
        let fixed = |segment: &[Piece]| if let [Piece::Text(text)] = segment { Some(text.clone()) } else { None };
        let area = segments.iter().filter_map(|segment| fixed(segment)).next().unwrap_or_default();
        let (mut chain, mut prefix, mut seen) = (Vec::<usize>::new(), String::new(), Vec::<String>::new());
        let mut gaps = operation.parameters.iter().take_while(|p| p.location == Location::Path).peekable();
        for (position, segment) in segments.iter().enumerate() {
            prefix.push('/');
            seen.extend(fixed(segment));
            for piece in segment {
                let parameter = match piece {
                    Piece::Text(text) => {
                        prefix.push_str(text);
                        continue;
                    }
                    Piece::Gap(name) => gaps.next_if(|next| next.name == *name),
                };
                let Some(parameter) = parameter else { continue };
                let (parent, sort) = (chain.last().copied(), sort_of(api, parameter));
                let siblings = by_prefix.entry((parent, std::mem::take(&mut prefix))).or_default();
                let kind =
                    siblings.iter().find(|(known, _)| *known == sort).map(|(_, kind)| *kind).unwrap_or_else(|| {
                        siblings.push((sort, self.kinds.len()));
                        self.new_kind(parent, &area, chain.len())
                    });
                // In `/repos/{owner}/{repo}`, the collection's name belongs to the last gap of the run.
                let more_gaps =
                    segments.get(position + 1).is_some_and(|next| matches!(next.first(), Some(Piece::Gap(_))));
                let collection = if more_gaps && !words(&parameter.name).iter().all(|w| is_identifier(w)) {
                    vec![]
                } else {
                    subject_nouns(&seen)
                };
                let own = words(&parameter.name).into_iter().filter(|word| !is_identifier(word)).collect::<String>();
                let kind_nouns = &mut self.kinds[kind].nouns;
                add_new(kind_nouns, collection.into_iter().take(1).chain([own.trim_end_matches("name").to_owned()]));
                self.kinds[kind].dependants += 1;
                self.kinds[kind].is_namespace |= more_gaps && !crate::identifiers::is_id_name(&parameter.name);
                chain.push(kind);
            }
        }
        let replied = reply_noun(api, operation);
        let own = chain.last().filter(|_| operation.template.ends_in_gap());
        if let Some(own) = own.filter(|_| operation.method == "GET") {
            add_new(&mut self.kinds[*own].nouns, replied.clone());
        }
        let role = role(operation, seen.last().map(String::as_str).unwrap_or_default());
        let mut nouns = own.map_or_else(|| subject_nouns(&seen), |own| self.kinds[*own].nouns.clone());
        add_new(&mut nouns, replied);
        let names_its_subject = own.is_some() && role == Role::Create;
        let members = operation.body.as_ref().map_or(0, |body| {
            api.schemas
                .parts(body.media[0].schema, true)
                .iter()
                .map(|part| api.schemas[*part].properties.len() + 1)
                .sum()
        });
        let inputs = operation.parameters.iter().filter(|p| p.location == Location::Query).count() + 2 * members;
        let variety = ((inputs as f64 + 0.5 * chain.len().min(1) as f64 + 0.05) / 4.0).sqrt().min(3.0);
        self.operations.push(About {
            variety,
            role,
            chain,
            nouns,
            names_its_subject,
            makes: vec![],
            removes: vec![],
            members: vec![],
        });
        prefix
    }

    fn new_kind(&mut self, parent: Option<usize>, area: &str, depth: usize) -> usize {
        let position = self.kinds.len();
        if let Some(parent) = parent {
            self.kinds[parent].children.push(position);
        }
        self.kinds.push(Kind { parent, gap: (self.operations.len(), depth), area: area.into(), ..Kind::default() });
        position
    }
}

/// `/things/{id}` and `/things/{thing_id}/parts` name one kind; `/things/{key}/latest` names another.
fn sort_of(api: &Api, parameter: &Param) -> String {
    match words(&parameter.name).pop().filter(|word| is_identifier(word)) {
        Some(word) if word == "pk" => "id".into(),
        Some(word) => word,
        None => (api.schemas[parameter.schema].types == Types::INTEGER).to_string(),
    }
}

/// What the fixed segments of a path are about, likeliest first.
fn subject_nouns(segments: &[String]) -> Vec<String> {
    let is_filler = |word: &String| {
        is_identifier(word) || word == "by" || QUERIES.contains(&word.as_str()) || MAKERS.contains(&word.as_str())
    };
    let noun = |segment: &String| {
        let mut parts = words(segment.split('.').next().unwrap_or_default());
        // `keys` is a collection; `key` before a gap only says which identifier follows.
        if segment.ends_with('s') && parts.len() == 1 {
            return parts.pop();
        }
        let start = parts
            .iter()
            .take_while(|word| MAKERS.contains(&word.as_str()) || ["get", "list", "find"].contains(&word.as_str()))
            .count();
        let parts = parts[start..].split(|word| word == "by").next()?;
        (!parts.iter().all(is_filler)).then(|| parts.concat())
    };
    segments.iter().rev().find_map(noun).into_iter().collect()
}

/// A schema's name, less the words that only say it is a reply.
pub fn schema_noun(api: &Api, schema: SchemaId) -> Option<String> {
    const FILLER: [&str; 14] = [
        "response", "dto", "model", "read", "out", "resource", "detail", "summary", "result", "view", "full", "simple",
        "list", "schema",
    ];
    let name = api.schemas.find(schema, |schema| schema.name())?.rsplit('.').next()?;
    Some(words(name).into_iter().filter(|word| !FILLER.contains(&word.as_str())).collect::<String>())
        .filter(|noun| !noun.is_empty())
}

pub fn success_schema(operation: &Operation) -> Option<SchemaId> {
    let successes =
        operation.replies.iter().filter(|r| matches!(r.statuses, Statuses::Exactly(200..=299) | Statuses::Class(2)));
    successes.filter_map(restest_document::Reply::json_schema).next()
}

fn reply_noun(api: &Api, operation: &Operation) -> Option<String> {
    let schema = success_schema(operation)?;
    schema_noun(api, api.schemas.items(schema).unwrap_or(schema))
}

fn role(operation: &Operation, last_segment: &str) -> Role {
    let has_gaps = operation.template.gaps().next().is_some();
    let last = if operation.template.ends_in_gap() { vec![] } else { words(last_segment) };
    // `/lists` and `/filters` are collections.
    let asks = QUERIES.contains(&last_segment.to_lowercase().trim_start_matches('_')) && !last.is_empty();
    match operation.method.as_str() {
        "DELETE" => Role::Delete,
        _ if operation.is_safe() && !has_gaps => Role::List,
        _ if operation.is_safe() || asks => Role::Read,
        _ if last.iter().any(|word| ["delete", "destroy", "remove", "purge"].contains(&word.as_str())) => Role::Delete,
        "POST" => Role::Create,
        "PUT"
            if operation.template.ends_in_gap()
                && operation.reply(201).is_some_and(|r| r.statuses == Statuses::Exactly(201)) =>
        {
            Role::Create
        }
        "PUT" if operation.template.ends_in_gap() && operation.body.is_none() => Role::Create,
        _ => Role::Update,
    }
}
