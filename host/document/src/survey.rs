//! What one file refers to, and the names that it gives to its own parts.

use foldhash::HashMap;
use restest_text::child;
use serde_json::Value;
use url::Url;

/// The file itself, or a schema with an `$id`. References inside it are read from its address.
pub(crate) struct Resource {
    pub pointer: String,
    pub url: Url,
    /// The pointer of each `$anchor` and `$dynamicAnchor`, by its name.
    pub anchors: HashMap<String, String>,
    pub dynamic_anchors: Vec<(String, String)>,
}

pub(crate) struct Survey<'a> {
    /// The file's own comes first.
    pub resources: Vec<Resource>,
    /// Each address that is referred to, with the position of the resource that it is written in.
    pub references: Vec<(usize, &'a str)>,
    trail: Vec<Step<'a>>,
    /// How many examples, defaults and enumerations lie around the value at hand. Their `$id`s are only data.
    data_depth: usize,
}

enum Step<'a> {
    Key(&'a str),
    Position(usize),
}

impl<'a> Survey<'a> {
    pub fn of(root: &'a Value, url: &Url) -> Self {
        let mut survey = Self { resources: vec![], references: vec![], trail: vec![], data_depth: 0 };
        let own = ["$self", "$id"].into_iter().find_map(|key| url.join(root.get(key)?.as_str()?).ok());
        survey.open(own.unwrap_or_else(|| url.clone()));
        survey.visit(root, 0);
        survey
    }

    fn pointer(&self) -> String {
        self.trail.iter().fold(String::new(), |pointer, step| match step {
            Step::Key(key) => child(&pointer, key),
            Step::Position(position) => format!("{pointer}/{position}"),
        })
    }

    fn open(&mut self, mut url: Url) -> usize {
        url.set_fragment(None);
        let (anchors, dynamic_anchors) = Default::default();
        self.resources.push(Resource { pointer: self.pointer(), url, anchors, dynamic_anchors });
        self.resources.len() - 1
    }

    fn visit(&mut self, value: &'a Value, mut resource: usize) {
        match value.get("$id").and_then(Value::as_str).filter(|_| !self.trail.is_empty() && self.data_depth == 0) {
            // Drafts before 2019 write an anchor this way.
            Some(id) if id.starts_with('#') => self.anchor(resource, &id[1..]),
            Some(id) => resource = self.resources[resource].url.join(id).map_or(resource, |url| self.open(url)),
            None => {}
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            match (key.as_str(), member) {
                ("$ref" | "$dynamicRef", Value::String(reference)) => self.refer(resource, reference),
                ("$anchor" | "$dynamicAnchor", Value::String(_)) if self.data_depth > 0 => {}
                ("$anchor", Value::String(name)) => self.anchor(resource, name),
                ("$dynamicAnchor", Value::String(name)) => {
                    self.anchor(resource, name);
                    let pointer = self.pointer();
                    self.resources[resource].dynamic_anchors.push((name.clone(), pointer));
                }
                (_, Value::Object(_) | Value::Array(_)) => {
                    let is_a_name =
                        matches!(self.trail.last(), Some(Step::Key("properties" | "$defs" | "schemas" | "responses")));
                    let is_data =
                        !is_a_name && ["enum", "const", "default", "example", "examples"].contains(&key.as_str());
                    self.trail.push(Step::Key(key));
                    self.data_depth += usize::from(is_data);
                    self.visit(member, resource);
                    self.data_depth -= usize::from(is_data);
                    self.trail.pop();
                }
                _ => {}
            }
        }
        let mapping = value.get("discriminator").and_then(|discriminator| discriminator.get("mapping")?.as_object());
        let targets = mapping.into_iter().flatten().filter_map(|(_, target)| target.as_str());
        targets.filter(|target| target.contains('/')).for_each(|target| self.refer(resource, target));
        for (position, item) in value.as_array().into_iter().flatten().enumerate() {
            self.trail.push(Step::Position(position));
            self.visit(item, resource);
            self.trail.pop();
        }
    }

    fn anchor(&mut self, resource: usize, name: &str) {
        let pointer = self.pointer();
        self.resources[resource].anchors.insert(name.into(), pointer);
    }

    fn refer(&mut self, resource: usize, reference: &'a str) {
        let address = reference.split('#').next().filter(|address| !address.is_empty());
        self.references.extend(address.map(|address| (resource, address)));
    }
}
