//! What a place outside the path means for the things that a request touches.

use restest_document::schema::{SchemaId, Side, Types};
use restest_plugin_api::Location;
use restest_text::words;
use restest_wire::place::{Place, Step};

use crate::effects::{Effect, tail};
use crate::identifiers::{is_identifier, is_natural_key, is_opaque};
use crate::kinds::Role;
use crate::model::Model;
use crate::vocabulary::{BULK, CLIENT_CHOSEN, COUNTERPARTS, JOBS, WHOLESALE, WIDENING, is_envelope, says};

const MOST_DEPTH: usize = 4;
const MOST_PLACES: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// The id of the thing that the request is about. These operations make such things.
    OwnId(Vec<usize>),
    /// A name that may tell that thing from others, so that an upsert may go by it.
    Key,
    /// It names another thing, which these operations make, if any do.
    Reference(Vec<usize>),
    /// Switched on, it widens the request to everything.
    Widening,
    /// It makes the server take the request for another method.
    Method,
    Plain,
}

impl Model {
    fn is_own_noun(&self, operation: usize, noun: &str) -> bool {
        let about = &self.operations[operation];
        let is_its = |own: &String| own == noun || own.ends_with(noun);
        match self.effects[operation] {
            Effect::Creates { .. } => about.nouns.iter().any(|own| own == noun),
            _ if self.api.operations[operation].template.ends_in_gap() => about.nouns.iter().any(is_its),
            _ => self.subject_noun(operation).as_ref().is_some_and(is_its),
        }
    }

    /// For an action, the last thing in its path: `note` in `/notes/bulk-delete` and in `/notes/{id}/merge`.
    fn subject_noun(&self, operation: usize) -> Option<String> {
        let segments = tail(&self.api.operations[operation]);
        let candidates = segments.iter().rev().flat_map(|segment| {
            let parts = words(segment);
            [parts.concat()].into_iter().chain(parts.into_iter().rev())
        });
        let mut collections = candidates.filter(|noun| self.is_collection(noun));
        let last_gap = || self.kinds[*self.operations[operation].chain.last()?].nouns.first().cloned();
        collections.next().or_else(last_gap)
    }

    /// Whether the API has a table of such things, and the word is not merely the end of some path.
    fn is_collection(&self, noun: &str) -> bool {
        self.kinds.iter().any(|kind| kind.nouns.iter().any(|own| own == noun)) || !self.makers_of_noun(noun).is_empty()
    }

    fn own_makers(&self, operation: usize) -> Vec<usize> {
        let about = &self.operations[operation];
        let ends_in_gap = self.api.operations[operation].template.ends_in_gap();
        match (self.effects[operation], about.chain.last()) {
            (Effect::Creates { .. }, _) => {
                let mut makers = about.nouns.first().map_or_else(Vec::new, |noun| self.makers_of_noun(noun));
                makers.retain(|maker| self.operations[*maker].chain == about.chain);
                makers.push(operation);
                makers
            }
            (_, Some(&kind)) if ends_in_gap => self.makers(kind).iter().map(|maker| maker.operation).collect(),
            _ => self.subject_noun(operation).map_or_else(Vec::new, |noun| self.makers_beside(operation, &noun)),
        }
    }

    /// The makers of `noun` that share the most parents with an operation.
    fn makers_beside(&self, operation: usize, noun: &str) -> Vec<usize> {
        let chain = &self.operations[operation].chain;
        let is_beside = |maker: &usize| {
            let about = &self.operations[*maker];
            let creates = matches!(self.effects[*maker], Effect::Creates { .. });
            creates
                && !about.chain.is_empty()
                && chain.starts_with(&about.chain)
                && about.nouns.iter().any(|own| own == noun)
        };
        let beside: Vec<usize> = self.allowed().filter(is_beside).collect();
        if beside.is_empty() { self.makers_of_noun(noun) } else { beside }
    }

    /// `parent_task_run` may be a `parenttaskrun`, a `taskrun` or a `run`.
    fn referred(&self, operation: usize, stem: &[String]) -> Option<Vec<usize>> {
        let mut nouns = (0..stem.len()).map(|start| stem[start..].concat());
        if let Some(noun) = nouns.find(|noun| self.is_collection(noun)) {
            return Some(self.makers_beside(operation, &noun));
        }
        let last = stem.last()?;
        if crate::leads::PEOPLE.contains(&last.as_str()) && self.is_collection("user") {
            return Some(self.makers_of_noun("user"));
        }
        None
    }

    /// `place` is written as in a dictionary.
    pub fn meaning(&self, operation: usize, place: &str) -> Meaning {
        let Ok(parsed) = Place::parse(&self.api, &self.api.operations[operation], place) else { return Meaning::Plain };
        let members = parsed.steps.iter().filter_map(|step| match step {
            Step::Member(name) => Some(name.as_str()),
            Step::Elements => None,
        });
        let in_body = parsed.root.location == Location::Body;
        let mut names: Vec<&str> = (!in_body).then_some(parsed.root.name.as_str()).into_iter().chain(members).collect();
        let is_element = parsed.steps.last() == Some(&Step::Elements);
        let Some(name) = names.pop() else {
            let lists_ids = is_element && !matches!(self.effects[operation], Effect::Creates { .. });
            return if lists_ids { Meaning::OwnId(self.own_makers(operation)) } else { Meaning::Plain };
        };
        let mut parts = words(name);
        if parsed.root.location == Location::Header && parts.first().is_some_and(|first| first == "x") {
            parts.remove(0);
        }
        if name == "_method" || parts.concat().ends_with("methodoverride") || parts.concat() == "httpmethod" && !in_body
        {
            return Meaning::Method;
        }
        let is_wrapper = |holder: &&str| {
            let holder = words(holder).concat();
            is_envelope(&holder)
                || ["filter", "where", "update", "change"].contains(&&*holder)
                || self.is_own_noun(operation, &holder)
        };
        let holder = names.iter().copied().rfind(|holder| !is_wrapper(holder));
        let is_integer = parsed.schema().is_some_and(|id| self.may_be(id, Types::INTEGER));
        let is_listed = parsed.schema().is_some_and(|id| self.api.schemas.find(id, |s| s.choices.as_ref()).is_some());
        let is_switch = parsed.schema().is_some_and(|id| self.api.schemas[id].types == Types::BOOLEAN);
        if is_switch {
            let widens = parts.iter().any(|word| WIDENING.contains(&word.as_str()));
            return if widens { Meaning::Widening } else { Meaning::Plain };
        }
        let is_counterpart = !is_listed && (is_element && is_integer || COUNTERPARTS.contains(&&*parts.concat()));
        let acts = self.effects[operation] == Effect::Acts;
        match (self.named_meaning(operation, &parts, holder), is_listed) {
            (Meaning::Plain, _) if acts && is_counterpart => Meaning::Reference(self.own_makers(operation)),
            (Meaning::Plain, _) if is_counterpart && is_integer && parts.concat() == "parent" => {
                Meaning::Reference(self.own_makers(operation))
            }
            (Meaning::Reference(_), true) => Meaning::Plain,
            (meaning, _) => meaning,
        }
    }

    /// Whether the document gives a schema one of these types in so many words.
    pub fn may_be(&self, schema: SchemaId, types: Types) -> bool {
        let stated =
            |id: &SchemaId| self.api.schemas[*id].types != Types::ANY && self.api.schemas[*id].types.has(types);
        self.api.schemas.parts(schema, true).iter().any(stated)
    }

    /// `holder` is the object that the member is in, unless that is the request's own subject.
    fn named_meaning(&self, operation: usize, parts: &[String], holder: Option<&str>) -> Meaning {
        let Some((last, stem)) = parts.split_last() else { return Meaning::Plain };
        let is_own_stem = stem.is_empty() || self.is_own_noun(operation, &stem.concat());
        let is_chosen = stem.first().is_some_and(|first| CLIENT_CHOSEN.contains(&first.as_str()));
        match holder {
            Some(holder) if stem.is_empty() && is_opaque(last) => {
                Meaning::Reference(self.referred(operation, &words(holder)).unwrap_or_default())
            }
            None if is_own_stem && is_opaque(last) => Meaning::OwnId(self.own_makers(operation)),
            None if is_natural_key(last) && (is_own_stem || is_chosen) => Meaning::Key,
            _ if is_opaque(last) && !is_chosen => {
                let is_counterpart = stem.iter().all(|word| COUNTERPARTS.contains(&word.as_str()));
                let by_subject = || is_counterpart.then(|| self.own_makers(operation));
                Meaning::Reference(self.referred(operation, stem).or_else(by_subject).unwrap_or_default())
            }
            _ if is_identifier(last) => self.referred(operation, stem).map_or(Meaning::Plain, Meaning::Reference),
            None if self.effects[operation] == Effect::Acts && self.is_own_noun(operation, &parts.concat()) => {
                Meaning::OwnId(self.own_makers(operation))
            }
            _ => self.referred(operation, parts).map_or(Meaning::Plain, Meaning::Reference),
        }
    }

    /// An operation's scalar places outside its path, each with whether every request must have it.
    pub fn scalar_places(&self, operation: usize) -> Vec<(String, bool)> {
        let declared = &self.api.operations[operation];
        let schemas = &self.api.schemas;
        let parameters = declared.parameters.iter().filter(|p| p.location != Location::Path);
        let mut open: Vec<_> = parameters.map(|p| (p.place.clone(), p.schema, p.required, 0)).collect();
        open.extend(declared.body.iter().map(|body| ("body".into(), body.media[0].schema, true, 0)));
        let mut places = vec![];
        let mut next = 0;
        while let Some((place, schema, required, depth)) = open.get(next).cloned() {
            next += 1;
            let parts = schemas.parts(schema, true);
            let members: Vec<_> = parts.iter().flat_map(|part| &schemas[*part].properties).collect();
            if depth > MOST_DEPTH || open.len() > MOST_PLACES {
                continue;
            } else if let Some(items) = schemas.items(schema) {
                open.push((format!("{place}[]"), items, required, depth + 1));
            } else if members.is_empty() {
                places.push((place.clone(), required));
            }
            for (name, member) in members.into_iter().filter(|(_, id)| !schemas.is_absent_from(*id, Side::Request)) {
                let is_required = required && parts.iter().any(|part| schemas[*part].required.contains(name));
                open.push((format!("{place}.{name}"), *member, is_required, depth + 1));
            }
        }
        places
    }

    /// The places by which a write says which things of a collection it is about, when its path doesn't.
    pub fn selectors(&self, operation: usize) -> Vec<String> {
        let declared = &self.api.operations[operation];
        let chain = &self.operations[operation].chain;
        let segments = tail(declared);
        let touches_the_rest =
            |segment: &&str| [&WHOLESALE[..], &WIDENING, &JOBS].iter().any(|list| says(segment, list));
        let makers = self.own_makers(operation);
        let is_beneath = |maker: &usize| self.operations[*maker].chain == *chain;
        if !matches!(self.effects[operation], Effect::Updates | Effect::Acts)
            || segments.is_empty()
            || segments.iter().any(touches_the_rest)
            || makers.is_empty()
            || !(chain.is_empty() || makers.iter().any(is_beneath))
        {
            return vec![];
        }
        let may_replace_all = declared.method == "PUT" && !segments.iter().any(|segment| says(segment, &BULK));
        let selects = |(place, is_required): &(String, bool)| match self.meaning(operation, place) {
            _ if may_replace_all && place.contains("[]") => false,
            // A filter that the server reads in another spelling would select everything.
            Meaning::OwnId(_) => *is_required || place.starts_with("body"),
            Meaning::Key => *is_required && self.effects[operation] == Effect::Acts && !place.contains("[]"),
            _ => false,
        };
        let places: Vec<String> =
            self.scalar_places(operation).into_iter().filter(selects).map(|(place, _)| place).collect();
        // Beside an id, or in anything but a deletion, a name is likelier a new value than a way to choose.
        let is_id = |place: &String| self.meaning(operation, place) != Meaning::Key;
        let by_name = self.operations[operation].role == Role::Delete && !places.iter().any(is_id);
        places.into_iter().filter(|place| by_name || is_id(place)).collect()
    }

    /// The creations that can refer to what `maker` makes, each with the place that does. A path's gap has none.
    pub fn referrers(&self, maker: usize) -> Vec<(usize, Option<String>)> {
        let kinds: Vec<usize> = self.made_by(maker).map(|(kind, _)| kind).collect();
        let mut referrers = vec![];
        for creation in self.allowed().filter(|one| matches!(self.effects[*one], Effect::Creates { .. })) {
            if self.operations[creation].chain.last().is_some_and(|parent| kinds.contains(parent)) {
                referrers.push((creation, None));
            }
            for (place, _) in self.scalar_places(creation) {
                if matches!(self.meaning(creation, &place), Meaning::Reference(makers) if makers.contains(&maker)) {
                    referrers.push((creation, Some(place)));
                }
            }
        }
        referrers
    }
}
