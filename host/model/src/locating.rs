//! Where a creation says that the thing it made is.

use restest_document::{Operation, Param};
use restest_plugin_api::{Interaction, Location, Value};
use restest_text::{child, key, words};
use restest_wire::text_of;

use crate::expression::{evaluate, location_path};
use crate::identifiers::{envelope, is_identifier, is_opaque, is_usable, unwrapped};
use crate::model::Model;

/// A value of a creation, and the runtime expression that names it.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub value: Value,
    pub from: String,
    /// It is the identifier beyond doubt, so that a 404 to it means something.
    pub is_sure: bool,
}

/// What a request's path has before the operation's own.
pub fn base_of<'a>(operation: &Operation, interaction: &'a Interaction) -> &'a str {
    // The router may have wanted the last slash otherwise than the document has it.
    let path = interaction.request.path().trim_end_matches('/');
    let Some(last) = operation.template.trimmed().len().checked_sub(1) else { return path };
    path.rmatch_indices('/').nth(last).map_or("", |(end, _)| &path[..end])
}

/// The member of a reply's subject whose name has this key.
fn member(creation: &Interaction, wanted: &str) -> Option<(Value, String)> {
    let reply = creation.json()?;
    let holder = envelope(reply).map_or_else(String::new, |name| child("", name));
    let (name, value) = unwrapped(reply).as_object()?.iter().find(|(name, _)| key(name) == wanted)?;
    Some((value.clone(), format!("$response.body#{}", child(&holder, name))))
}

/// What a body refers to the thing made by: its `id`, or else the end of its `Location`.
pub fn identity_in(nouns: &[String], creation: &Interaction) -> Option<Located> {
    let names = ["id", "uuid", "pk", "uid", "guid"].map(String::from).into_iter();
    let mut names = names.chain(nouns.iter().map(|noun| format!("{noun}id")));
    let stated = names.find_map(|name| member(creation, &name).filter(|(value, _)| is_usable(value)));
    let located = || {
        let from = "$response.header.location#0";
        Some((evaluate(from, creation).filter(is_usable)?, from.to_owned()))
    };
    let bare = || creation.json().filter(|reply| is_usable(reply)).map(|id| (id.clone(), "$response.body#".into()));
    let (value, from) = stated.or_else(located).or_else(bare)?;
    Some(Located { value, from, is_sure: true })
}

impl Model {
    fn fitted(&self, gap: &Param, (value, from): (Value, String), is_sure: bool) -> Option<Located> {
        let value = self.api.schemas[gap.schema].types.coerce(value);
        (is_usable(&value) && self.api.schemas.accepts(gap.schema, &value)).then_some(Located { value, from, is_sure })
    }

    /// The gap's segment in the reply's `Location`, if that leads to a thing of the kind.
    fn in_location(&self, kind: usize, position: usize, creation: &Interaction) -> Option<(Value, String)> {
        let base = base_of(self.api.operation(&creation.case.operation)?, creation);
        let location = location_path(creation)?;
        let path = location.split('?').next()?.strip_prefix(base)?;
        let is_item = |operation: &&usize| self.operations[**operation].chain.last() == Some(&kind);
        let template = &self.api.operations[*self.api.route(path).iter().find(is_item)?].template;
        let text = template.capture(path)?.into_iter().nth(position)?;
        let mut expressions = (0..template.segments.len()).map(|back| format!("$response.header.location#{back}"));
        let from = expressions.find(|from| evaluate(from, creation).is_some_and(|segment| segment == text))?;
        Some((text.into(), from))
    }

    fn own_identifier(&self, kind: usize, creation: &Interaction) -> Option<Located> {
        let gap = self.gap(kind);
        let parts = words(&gap.name);
        let last = parts.last()?;
        let named = |name: &str, is_sure| self.fitted(gap, member(creation, name)?, is_sure);
        // In `/memberships/{userId}` the membership's own `id` is not what the gap takes.
        let stem = parts[..parts.len() - 1].concat();
        let own_nouns = &self.operations[self.api.position(&creation.case.operation)?].nouns;
        let is_about_another = is_opaque(last)
            && self.knows(&stem)
            && !own_nouns.iter().any(|own| own.contains(&stem) || stem.contains(own));
        let stated = named(&parts.concat(), true);
        let located = || self.fitted(gap, self.in_location(kind, self.chain(kind).len() - 1, creation)?, true);
        if is_about_another {
            return stated.or_else(located);
        }
        let guesses: &[&str] = match last.as_str() {
            "index" | "number" => &["number", "index", "id"],
            word if is_opaque(word) => &["id", "uuid", "pk"],
            _ => &["name", "slug", "username", "key", "id"],
        };
        let guessed = |name: &&str| {
            named(name, false).filter(|found| found.value.is_string() || !["name", "slug", "username"].contains(name))
        };
        let sent = || {
            let body = &creation.case.body.as_ref()?.value;
            let holder = envelope(body).map_or_else(String::new, |name| child("", name));
            let is_it = |name: &str| key(name) == parts.concat() || (key(name) == *last && !is_opaque(last));
            let (name, value) = unwrapped(body).as_object()?.iter().find(|(name, _)| is_it(name))?;
            self.fitted(gap, (value.clone(), format!("$request.body#{}", child(&holder, name))), false)
        };
        let by_noun = || identity_in(own_nouns, creation).and_then(|id| self.fitted(gap, (id.value, id.from), false));
        stated
            .or_else(|| named(last, true).filter(|_| is_identifier(last)))
            .or_else(located)
            .or_else(|| guesses.iter().find_map(guessed))
            .or_else(sent)
            .or_else(|| if is_opaque(last) { by_noun() } else { None })
    }

    /// A parent that the creation's own path doesn't have, as its reply names it: `owner`, `owner: {login}`, `petId`.
    fn parent_in(&self, kind: usize, position: usize, creation: &Interaction) -> Option<Located> {
        let parent = self.chain(kind)[position];
        let gap = self.gap(parent);
        if let Some(found) = self.in_location(kind, position, creation) {
            return self.fitted(gap, found, true);
        }
        let by_noun = self.kinds[parent].nouns.iter().flat_map(|noun| [format!("{noun}id"), noun.clone()]);
        let own_name = Some(key(&gap.name)).filter(|name| !is_identifier(name));
        own_name.into_iter().chain(by_noun).find_map(|name| {
            let (value, from) = member(creation, &name)?;
            let inside = ["login", "username", "name", "slug", "id"].into_iter().filter_map(|inner| {
                let is_id = inner == "id";
                let found = value.get(inner).filter(|_| is_id || !crate::identifiers::is_id_name(&gap.name))?;
                Some((found.clone(), format!("{from}/{inner}")))
            });
            let mut candidates = inside.chain([(value.clone(), from.clone())]);
            candidates.find_map(|found| self.fitted(gap, found, false))
        })
    }

    /// The values of the whole path to the thing of this kind that a creation made.
    pub fn address_in(&self, kind: usize, creation: &Interaction) -> Option<Vec<Located>> {
        let made_by = self.api.position(&creation.case.operation)?;
        let sent: Vec<_> = creation.case.parameters.iter().filter(|p| p.location == Location::Path).collect();
        let chain = self.chain(kind);
        let mut address = vec![];
        for (position, part) in chain.iter().enumerate() {
            let in_request = sent.get(position).filter(|_| self.operations[made_by].chain.get(position) == Some(part));
            address.push(match in_request {
                Some(p) => Located { value: p.value.clone(), from: format!("$request.path.{}", p.name), is_sure: true },
                None if position + 1 == chain.len() => self.own_identifier(kind, creation)?,
                None => self.parent_in(kind, position, creation)?,
            });
        }
        Some(address)
    }

    /// The runtime expression for where an interaction has a value, preferring a member whose name ends like `place`.
    pub fn expression_for(&self, value: &Value, place: &str, earlier: &Interaction) -> Option<String> {
        const MOST_DEPTH: usize = 4;
        let text = text_of(value);
        let mut level: Vec<(String, &Value)> = vec![];
        level.extend(earlier.json().map(|reply| ("$response.body#".into(), reply)));
        level.extend(earlier.case.body.as_ref().map(|body| ("$request.body#".into(), &body.value)));
        let parameters = earlier.case.parameters.iter();
        level.extend(parameters.map(|p| (format!("$request.{}.{}", p.location.as_str(), p.name), &p.value)));
        let mut found: Vec<String> = vec![];
        for _ in 0..=MOST_DEPTH {
            let mut next = vec![];
            for (from, here) in level {
                match here {
                    Value::Object(members) => next.extend(members.iter().map(|(name, one)| (child(&from, name), one))),
                    Value::Array(items) => next.extend(items.first().map(|first| (child(&from, "0"), first))),
                    _ if text_of(here) == text => found.push(from),
                    _ => {}
                }
            }
            level = next;
        }
        let in_location = "$response.header.location#0";
        found.extend(evaluate(in_location, earlier).filter(|last| text_of(last) == text).map(|_| in_location.into()));
        let last_name = |text: &str| key(text.rsplit(['.', '/']).next().unwrap_or_default());
        // A book and its author may have the same number.
        found.into_iter().min_by_key(|from| (last_name(from) != last_name(place), last_name(from) != "id"))
    }
}
