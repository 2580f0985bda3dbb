//! The files of one document, and the references between them.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use restest_text::{MOST_BYTES, Parsed, RepeatedKeys, child};

const MOST_FILES: usize = 10_000;
const MOST_HOPS: usize = 32;

/// Reads a file or an address, or says why it can't.
pub type Fetch<'a> = dyn FnMut(&Url) -> Result<Vec<u8>, String> + 'a;

pub(crate) struct File {
    url: Url,
    pub parsed: Parsed,
    /// Pointers to the schemas that have an `$anchor` (written `#name`) or an `$id`.
    anchors: HashMap<String, String>,
}

pub(crate) struct Files {
    pub all: Vec<File>,
    by_url: HashMap<Url, Result<usize, String>>,
}

/// A value, and where it stands.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub file: usize,
    pub pointer: String,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    fn below(&self, key: &str, value: &'a Value) -> Self {
        Self { file: self.file, pointer: child(&self.pointer, key), value }
    }

    /// A member that is present and not null.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.below(key, value))
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    /// A boolean, even one written in quotes.
    pub fn flag(&self, key: &str) -> Option<bool> {
        let value = self.value.get(key)?;
        value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
    }

    pub fn members(&self, key: &str) -> Vec<(&'a str, Self)> {
        self.get(key).map(|map| map.entries()).unwrap_or_default()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), self.below(key, value)))
            .collect()
    }

    pub fn elements(&self, key: &str) -> Vec<Self> {
        let Some(list) = self.get(key) else { return vec![] };
        let items = list.value.as_array().into_iter().flatten();
        items.enumerate().map(|(position, value)| list.below(&position.to_string(), value)).collect()
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        match self.value.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(restest_text::scalar_text).collect(),
            Some(Value::String(one)) => vec![one.clone()],
            _ => vec![],
        }
    }
}

impl Files {
    /// Reads every file that the root refers to. One that can't be read matters only where it is used.
    pub fn gather(root: Parsed, url: Url, fetch: &mut Fetch<'_>) -> Self {
        let mut bytes_left = MOST_BYTES.saturating_sub(root.text.len());
        let mut files = Self { all: vec![], by_url: HashMap::default() };
        let mut wanted = files.add(url, root);
        while let Some(url) = wanted.pop() {
            if files.by_url.contains_key(&url) {
                continue;
            }
            match files.load(&url, fetch, &mut bytes_left) {
                Ok(parsed) => wanted.extend(files.add(url, parsed)),
                Err(reason) => _ = files.by_url.insert(url, Err(reason)),
            }
        }
        files
    }

    fn load(&self, url: &Url, fetch: &mut Fetch<'_>, bytes_left: &mut usize) -> Result<Parsed, String> {
        let root = &self.all[0].url;
        if root.scheme() != "file" && url.origin() != root.origin() {
            return Err("a fetched document may refer only to its own origin".into());
        }
        if self.by_url.len() >= MOST_FILES {
            return Err(format!("the document has more than the limit of {MOST_FILES} files"));
        }
        let bytes = fetch(url)?;
        *bytes_left = bytes_left.checked_sub(bytes.len()).ok_or("together the files pass the limit of 64 MiB")?;
        let name = root.make_relative(url).unwrap_or_else(|| url.to_string());
        Parsed::new(&percent_decode_str(&name).decode_utf8_lossy(), bytes, RepeatedKeys::LastWins)
            .map_err(|problem| problem.to_string())
    }

    fn add(&mut self, url: Url, parsed: Parsed) -> Vec<Url> {
        let (mut references, mut anchors) = (vec![], HashMap::default());
        survey(&parsed.value, &mut vec![], &mut references, &mut anchors);
        references.retain(|reference| !anchors.contains_key(*reference));
        let wanted = references.into_iter().filter_map(|reference| url.join(reference).ok()).collect();
        self.by_url.insert(url.clone(), Ok(self.all.len()));
        self.all.push(File { url, parsed, anchors });
        wanted
    }

    pub fn root(&self) -> Node<'_> {
        Node { file: 0, pointer: String::new(), value: &self.all[0].parsed.value }
    }

    /// What a reference written in `from` points at.
    pub fn resolve(&self, from: usize, reference: &str) -> Result<Node<'_>, String> {
        let broken = |why: &str| format!("`$ref: {reference}` {why}");
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let (file, base) = match self.all[from].anchors.get(address) {
            _ if address.is_empty() => (from, ""),
            Some(identified) => (from, identified.as_str()),
            None => match self.all[from].url.join(address).ok().and_then(|url| self.by_url.get(&url)) {
                Some(Ok(file)) => (*file, ""),
                Some(Err(reason)) => return Err(broken(&format!("can't be read: {reason}"))),
                None => return Err(broken("is not an address")),
            },
        };
        let File { parsed, anchors, .. } = &self.all[file];
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        [format!("{base}{decoded}"), format!("{base}{fragment}")]
            .into_iter()
            .chain(anchors.get(&format!("#{fragment}")).cloned())
            .find_map(|pointer| Some(Node { file, value: parsed.value.pointer(&pointer)?, pointer }))
            .ok_or_else(|| broken("points at nothing"))
    }

    /// The node itself, or what its chain of references ends at.
    pub fn follow<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..MOST_HOPS {
            match node.text("$ref") {
                Some(reference) => node = self.resolve(node.file, reference)?,
                None => return Ok(node),
            }
        }
        Err("its references go round in a circle".into())
    }
}

enum Step<'a> {
    Key(&'a str),
    Position(usize),
}

fn survey<'a>(
    value: &'a Value,
    trail: &mut Vec<Step<'a>>,
    references: &mut Vec<&'a str>,
    anchors: &mut HashMap<String, String>,
) {
    let pointer = |trail: &[Step<'_>]| {
        trail.iter().fold(String::new(), |pointer, step| match step {
            Step::Key(key) => child(&pointer, key),
            Step::Position(position) => format!("{pointer}/{position}"),
        })
    };
    for (key, member) in value.as_object().into_iter().flatten() {
        match (key.as_str(), member) {
            ("$ref", Value::String(reference)) => {
                references.extend(reference.split('#').next().filter(|a| !a.is_empty()))
            }
            ("$anchor" | "$dynamicAnchor", Value::String(name)) => {
                _ = anchors.insert(format!("#{name}"), pointer(trail))
            }
            ("$id", Value::String(id)) => _ = anchors.insert(id.clone(), pointer(trail)),
            (_, Value::Object(_) | Value::Array(_)) => {
                trail.push(Step::Key(key));
                survey(member, trail, references, anchors);
                trail.pop();
            }
            _ => {}
        }
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        trail.push(Step::Position(position));
        survey(item, trail, references, anchors);
        trail.pop();
    }
}
