//! Takes from an accepted interaction all that later requests can use: its body, the reply, `Location` and `links`.

use std::rc::Rc;

use restest_document::Operation;
use restest_document::schema::SchemaId;
use restest_plugin_api::{Interaction, Location, Value};

use super::Memory;
use super::records::Record;
use super::things::{Address, identifier_keys};
use restest_model::Role;
use restest_model::is_identifier;
use restest_model::leads::area_pool;
use restest_model::{
    add_new, base_of, identifier_weight, is_envelope, is_usable, location_path, same_origin_path, schema_noun,
    success_schema, unwrapped,
};
use restest_text::key;

const MOST_DEPTH: usize = 5;
const MOST_RECORDS: usize = 60;
const MOST_ELEMENTS: usize = 6;
const MOST_FIELDS: usize = 120;

/// How long something accepted with a 202 may take to appear.
const SECONDS_TO_APPEAR: f64 = 15.0;

struct Harvest<'a> {
    interaction: &'a Interaction,
    scope: Rc<Address>,
    /// What the request's path had before the operation's own.
    base: &'a str,
    records_left: usize,
    /// Set until the object that a creation made has been found.
    made: Option<Vec<(String, Value)>>,
}

impl Memory {
    pub(super) fn harvest(&mut self, operation: usize, interaction: &Interaction) {
        let api = self.api.clone();
        let (declared, about) = (&api.operations[operation], &self.model.operations[operation]);
        let (nouns, status) = (about.nouns.clone(), interaction.status());
        let creates = about.role == Role::Create || status == Some(201);
        let address = Address::of(&about.chain, &interaction.case.parameters);
        if self.is_shunned(&address) {
            return;
        }
        let due = if status == Some(202) { self.now + SECONDS_TO_APPEAR } else { 0.0 };
        for count in 1..=address.parts.len() {
            // The interaction to remember is the one that made the thing, where that is known.
            let origin = interaction.case.origins.get(&declared.parameters[count - 1].place);
            self.add_thing(
                &address,
                count,
                origin.and_then(|origin| origin.interaction).unwrap_or(interaction.id),
                Some(operation),
                due,
            );
        }
        // After the first hundred, most replies of one operation only repeat what is known.
        if !creates && self.experience.acceptances(operation) > 100 && !interaction.id.is_multiple_of(8) {
            return;
        }
        let mut sent = vec![];
        if let Some(body) = interaction.case.body.as_ref().filter(|_| !declared.is_safe()) {
            scalars(unwrapped(&body.value), &mut sent);
        }
        if creates {
            self.claim(declared, interaction, &address, &sent);
        }
        let base = base_of(declared, interaction);
        let made = creates.then(|| sent.clone());
        let mut harvest = Harvest { interaction, scope: Rc::new(address), base, records_left: MOST_RECORDS, made };
        if let Some(path) = location_path(interaction) {
            self.follow_address(&path, &harvest, creates && status != Some(200), due);
        }
        self.follow_links(declared, interaction, creates && status != Some(200));
        if let Some(reply) = interaction.json() {
            self.walk(reply, success_schema(declared), &nouns, 0, &mut harvest);
        }
        // With no object in the reply, the request is all there is to know the thing by.
        if !sent.is_empty() && (harvest.made.is_some() || !creates) {
            self.keep(sent, if creates { nouns.as_slice() } else { &[] }, &mut harvest);
        }
    }

    fn add_thing(&mut self, address: &Address, count: usize, interaction: u64, operation: Option<usize>, due: f64) {
        if !self.things.add(address, count, interaction, operation, due) {
            return;
        }
        // Other paths may name the same thing, so it becomes a record too.
        let (part, kind) = (&address.parts[count - 1], &self.model.kinds[address.parts[count - 1].kind]);
        let named =
            |part: &super::things::Part| Some((self.model.kinds[part.kind].names.first()?.clone(), part.value.clone()));
        let parents = address.parts[..count - 1].iter().filter_map(named).filter(|(name, _)| !is_identifier(name));
        let own = kind
            .names
            .iter()
            .map(|name| (name.clone(), part.value.clone()))
            .chain([(String::new(), part.value.clone())]);
        let record = Rc::new(Record::new(own.chain(parents).collect(), Rc::new(address.first(count - 1)), interaction));
        let by_name = kind
            .names
            .iter()
            .map(|name| if is_identifier(name) { area_pool(&kind.area, name) } else { format!(".{name}") });
        for pool in kind.nouns.iter().cloned().chain(by_name) {
            self.records.add(&pool, &record);
        }
    }

    fn follow_address(&mut self, path: &str, harvest: &Harvest<'_>, is_own: bool, due: f64) {
        let api = self.api.clone();
        let path = path.split(['?', '#']).next().unwrap_or_default();
        let path = path.strip_prefix(harvest.base).unwrap_or(path);
        let Some(target) = api.route(path).first().copied() else { return };
        let Some(texts) = api.operations[target].template.capture(path) else { return };
        self.add_address(target, texts.into_iter().map(Value::from), harvest.interaction.id, is_own, due);
    }

    fn add_address(
        &mut self,
        target: usize,
        values: impl Iterator<Item = Value>,
        interaction: u64,
        is_own: bool,
        due: f64,
    ) {
        let mut address = Address::default();
        for ((kind, parameter), value) in
            self.model.operations[target].chain.iter().zip(&self.api.operations[target].parameters).zip(values)
        {
            address.push(*kind, self.api.schemas[parameter.schema].types.coerce(value));
        }
        if self.is_shunned(&address) {
            return;
        }
        (1..=address.parts.len()).for_each(|count| self.add_thing(&address, count, interaction, None, due));
        if let Some(last) = address.parts.last().filter(|_| is_own) {
            identifier_keys(&self.model.kinds[last.kind].nouns, &last.value)
                .for_each(|key| self.things.own.insert(key, interaction));
        }
    }
    fn follow_links(&mut self, operation: &Operation, interaction: &Interaction, is_own: bool) {
        let api = self.api.clone();
        for link in
            interaction.status().and_then(|status| operation.reply(status)).into_iter().flat_map(|reply| &reply.links)
        {
            let Some(target) = api.operations.iter().position(|other| other.is_called(&link.target)) else { continue };
            let given = |name: &str| {
                link.parameters.iter().find(|(key, _)| key.rsplit('.').next() == Some(name) || key == name)
            };
            let value = |name: &str| given(name).and_then(|(_, expression)| evaluate(expression, interaction));
            let (path, others): (Vec<_>, Vec<_>) =
                api.operations[target].parameters.iter().partition(|p| p.location == Location::Path);
            let values = path
                .iter()
                .map_while(|p| value(&p.name).or_else(|| interaction.case.parameter(Location::Path, &p.name).cloned()));
            self.add_address(target, values, interaction.id, is_own, 0.0);
            for (name, value) in others.iter().filter_map(|p| Some((key(&p.name), value(&p.name)?))) {
                self.records.add(
                    &format!(".{name}"),
                    &Rc::new(Record::new(vec![(name, value)], Rc::default(), interaction.id)),
                );
            }
        }
    }

    fn walk(
        &mut self,
        value: &Value,
        schema: Option<SchemaId>,
        nouns: &[String],
        depth: usize,
        harvest: &mut Harvest<'_>,
    ) {
        if depth > MOST_DEPTH || harvest.records_left == 0 {
            return;
        }
        let api = self.api.clone();
        match value {
            Value::Array(items) => {
                // Nothing in a list is the thing that was just made, unless that is all there is.
                let made = if items.len() == 1 && depth == 0 { None } else { harvest.made.take() };
                let skipped = items.len().saturating_sub(MOST_ELEMENTS);
                let ends = items.iter().take(MOST_ELEMENTS / 2).chain(items.iter().skip(MOST_ELEMENTS / 2 + skipped));
                ends.for_each(|item| {
                    self.walk(item, schema.and_then(|id| api.schemas.items(id)), nouns, depth + 1, harvest)
                });
                harvest.made = harvest.made.take().or(made);
            }
            Value::Object(members) => {
                let mut own_nouns = nouns.to_vec();
                add_new(&mut own_nouns, schema.and_then(|id| schema_noun(&api, id)));
                let is_wrapper = self.keep_object(value, &own_nouns, harvest);
                for (name, member) in
                    members.iter().filter(|(_, member)| member.is_object() || member.is_array()).take(MOST_FIELDS)
                {
                    let mut inner = vec![key(name)];
                    let is_envelope = is_envelope(&inner[0]);
                    if is_envelope || (is_wrapper && depth == 0) {
                        inner.retain(|_| !is_envelope);
                        add_new(&mut inner, nouns.iter().cloned());
                    }
                    self.walk(member, schema.and_then(|id| api.schemas.member(id, name)), &inner, depth + 1, harvest);
                }
            }
            scalar if is_usable(scalar) => self.keep(vec![(String::new(), scalar.clone())], nouns, harvest),
            _ => {}
        }
    }

    /// Returns whether the object only wraps others: nothing in it identifies it.
    fn keep_object(&mut self, object: &Value, nouns: &[String], harvest: &mut Harvest<'_>) -> bool {
        let mut fields = vec![];
        scalars(object, &mut fields);
        let identifies =
            |name: &String| nouns.iter().any(|noun| identifier_weight(name, noun) >= 2.0) && name != "code";
        let is_wrapper = !fields.iter().any(|(name, _)| identifies(name));
        let made = if is_wrapper { None } else { harvest.made.take() };
        let due = if harvest.interaction.status() == Some(202) { self.now + SECONDS_TO_APPEAR } else { 0.0 };
        for (name, value) in &fields {
            if let Some(path) = value
                .as_str()
                .filter(|_| ["url", "href", "self", "uri", "link"].contains(&name.as_str()))
                .and_then(|url| same_origin_path(url, harvest.interaction))
            {
                self.follow_address(path, harvest, false, due);
            }
            if made.is_some() && identifies(name) && self.is_new(nouns, value, harvest.interaction) {
                identifier_keys(nouns, value).for_each(|key| self.things.own.insert(key, harvest.interaction.id));
            }
        }
        let unechoed: Vec<_> =
            made.into_iter().flatten().filter(|(name, _)| fields.iter().all(|(known, _)| known != name)).collect();
        fields.extend(unechoed);
        self.keep(fields, if is_wrapper { &[] } else { nouns }, harvest);
        is_wrapper
    }

    fn keep(&mut self, fields: Vec<(String, Value)>, nouns: &[String], harvest: &mut Harvest<'_>) {
        if fields.is_empty() {
            return;
        }
        harvest.records_left = harvest.records_left.saturating_sub(1);
        let record = Rc::new(Record::new(fields, harvest.scope.clone(), harvest.interaction.id));
        nouns.iter().for_each(|noun| self.records.add(noun, &record));
        let mut pool = String::new();
        for (name, _) in record.fields.iter().filter(|(name, _)| !name.is_empty() && !is_identifier(name)) {
            pool.clear();
            pool.extend([".", name]);
            self.records.add(&pool, &record);
        }
    }

    pub(super) fn shun_subject(&mut self, operation: usize, interaction: &Interaction) {
        let mut fields = vec![];
        interaction.json().into_iter().for_each(|reply| scalars(unwrapped(reply), &mut fields));
        fields.extend(
            location_path(interaction)
                .and_then(|path| path.rsplit('/').next().map(|last| (String::new(), last.into()))),
        );
        let about = &self.model.operations[operation];
        let mut nouns = about.nouns.clone();
        about.members.iter().for_each(|kind| add_new(&mut nouns, self.model.kinds[*kind].nouns.iter().cloned()));
        // A number may also be the identifier of a like thing under another parent, so there only text is shunned.
        let is_distinctive = |value: &Value| about.chain.is_empty() || value.is_string();
        for (_, value) in fields.iter().filter(|(name, value)| {
            nouns.iter().any(|noun| identifier_weight(name, noun) >= 2.0) && is_distinctive(value)
        }) {
            let is_known = self.records.called(&nouns, &restest_wire::text_of(value)).next().is_some();
            identifier_keys(&nouns, value).filter(|_| !is_known).for_each(|key| self.things.shunned.insert(key, ()));
        }
    }
}

/// An object's scalars, and the identifiers of the objects in it: `owner: {login}` gives `owner` and `ownerlogin`.
fn scalars(object: &Value, fields: &mut Vec<(String, Value)>) {
    for (name, member) in object.as_object().into_iter().flatten().take(MOST_FIELDS) {
        if is_usable(member) {
            fields.push((key(name), member.clone()));
        }
        let Some(inner) = member.as_object() else { continue };
        let name = key(name);
        for (inner_name, value) in
            inner.iter().take(MOST_FIELDS).filter(|(_, value)| is_usable(value) && !is_envelope(&name))
        {
            let inner_name = key(inner_name);
            if identifier_weight(&inner_name, "") >= 2.0 {
                fields.extend([(format!("{name}{inner_name}"), value.clone()), (name.clone(), value.clone())]);
            }
        }
    }
}

/// A link's runtime expression, or its constant.
fn evaluate(expression: &Value, interaction: &Interaction) -> Option<Value> {
    let Some(text) = expression.as_str().map(|text| text.trim_matches(['{', '}'])).filter(|text| text.starts_with('$'))
    else {
        return Some(expression.clone());
    };
    restest_model::evaluate(text, interaction).filter(is_usable)
}
