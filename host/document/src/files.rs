//! The files of one document, and the references between them.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::node::Node;
use crate::survey::{Resource, Survey};
use restest_text::{MOST_BYTES, Parsed, RepeatedKeys, steps};

const MOST_FILES: usize = 10_000;
const MOST_HOPS: usize = 32;

/// Reads a file or an address, or says why it can't.
pub type Fetch<'a> = dyn FnMut(&Url) -> Result<Vec<u8>, String> + 'a;

pub(crate) struct File {
    url: Url,
    pub parsed: Parsed,
    resources: Vec<Resource>,
    /// The position of each resource, by its pointer.
    by_pointer: HashMap<String, usize>,
}

pub(crate) struct Files {
    pub all: Vec<File>,
    pub has_dynamic_anchors: bool,
    by_url: HashMap<Url, Result<usize, String>>,
    /// The file and position of each resource, by the address that it gives itself.
    by_id: HashMap<Url, (usize, usize)>,
}

impl Files {
    /// Reads every file that the root refers to. One that can't be read matters only where it is used.
    pub fn gather(root: Parsed, url: Url, fetch: &mut Fetch<'_>) -> Self {
        let mut bytes_left = MOST_BYTES.saturating_sub(root.text.len());
        let mut files =
            Self { all: vec![], has_dynamic_anchors: false, by_url: HashMap::default(), by_id: HashMap::default() };
        let mut wanted = files.add(url, root);
        while let Some(url) = wanted.pop() {
            if files.by_url.contains_key(&url) || files.by_id.contains_key(&url) {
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
        let Survey { resources, references, .. } = Survey::of(&parsed.value, &url);
        // An `$id` under an unknown keyword names nothing, so of two alike, that of a named schema wins.
        let is_defined =
            |pointer: &str| pointer.rsplit('/').nth(1).is_none_or(|section| ["$defs", "schemas"].contains(&section));
        let mut in_order: Vec<_> = resources.iter().enumerate().collect();
        in_order.sort_by_key(|(_, resource)| !is_defined(&resource.pointer));
        for (position, resource) in in_order {
            self.by_id.entry(resource.url.clone()).or_insert((self.all.len(), position));
            self.has_dynamic_anchors |= !resource.dynamic_anchors.is_empty();
        }
        // An `$id` is a name, seldom a place to fetch from, so what no schema is named is looked for beside the file.
        let is_named = |within: usize, address: &str| {
            resources[within].url.join(address).is_ok_and(|id| self.by_id.contains_key(&id))
        };
        let unnamed = references.into_iter().filter(|(within, address)| !is_named(*within, address));
        let wanted = unnamed.filter_map(|(_, address)| url.join(address).ok()).collect();
        let by_pointer = resources.iter().enumerate().map(|(position, one)| (one.pointer.clone(), position)).collect();
        self.by_url.insert(url.clone(), Ok(self.all.len()));
        self.all.push(File { url, parsed, resources, by_pointer });
        wanted
    }

    pub fn root(&self) -> Node<'_> {
        Node { file: 0, pointer: String::new(), value: &self.all[0].parsed.value }
    }

    pub fn at(&self, file: usize, pointer: &str) -> Option<Node<'_>> {
        Some(Node { file, value: self.all[file].parsed.value.pointer(pointer)?, pointer: pointer.into() })
    }

    /// The innermost resource that holds a node.
    pub fn resource_of(&self, node: &Node<'_>) -> &Resource {
        let File { resources, by_pointer, .. } = &self.all[node.file];
        let outward = std::iter::successors(Some(node.pointer.as_str()), |pointer| Some(pointer.rsplit_once('/')?.0));
        let position = outward.take_while(|_| resources.len() > 1).find_map(|pointer| by_pointer.get(pointer));
        &resources[position.copied().unwrap_or(0)]
    }

    /// What a reference written at `from` points at.
    pub fn resolve(&self, from: &Node<'_>, reference: &str) -> Result<Node<'_>, String> {
        self.resolve_within(from, reference, &mut MOST_HOPS.clone())
    }

    fn resolve_within(&self, from: &Node<'_>, reference: &str, hops_left: &mut usize) -> Result<Node<'_>, String> {
        let broken = |why: &str| format!("`$ref: {reference}` {why}");
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let own = self.resource_of(from);
        let named = |base: &Url| self.by_id.get(&base.join(address).ok()?);
        let beside = &self.all[from.file].url;
        let (file, resource) = match address {
            "" => (from.file, own),
            _ => match (
                named(&own.url).or_else(|| named(beside)),
                beside.join(address).ok().and_then(|url| self.by_url.get(&url)),
            ) {
                (Some((file, position)), _) => (*file, &self.all[*file].resources[*position]),
                (None, Some(Ok(file))) => (*file, &self.all[*file].resources[0]),
                (None, Some(Err(reason))) => return Err(broken(&format!("can't be read: {reason}"))),
                (None, None) => return Err(broken("is not an address")),
            },
        };
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        // Documents give a schema an `$id` and go on writing `#/components/…` inside it.
        let found = [resource, &self.all[file].resources[0]].into_iter().find_map(|resource| {
            let mut pointers =
                [&decoded, fragment].into_iter().map(|fragment| format!("{}{fragment}", resource.pointer));
            match resource.anchors.get(fragment) {
                Some(pointer) => self.at(file, pointer),
                None => pointers.find_map(|pointer| self.at(file, &pointer)),
            }
        });
        let through_references = || self.walk(self.at(file, &resource.pointer)?, &decoded, hops_left);
        found.or_else(through_references).ok_or_else(|| broken("points at nothing"))
    }

    /// Follows a pointer, and any `$ref` that it passes through, as when a section of `components` is another file.
    fn walk<'a>(&'a self, mut node: Node<'a>, pointer: &str, hops_left: &mut usize) -> Option<Node<'a>> {
        for step in steps(pointer) {
            while node.value.get(&step).is_none() {
                *hops_left = hops_left.checked_sub(1)?;
                node = self.resolve_within(&node, node.text("$ref")?, hops_left).ok()?;
            }
            node = node.get(&step)?;
        }
        pointer.starts_with('/').then_some(node)
    }

    /// The node itself, or what its chain of references ends at.
    pub fn follow<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..MOST_HOPS {
            match node.text("$ref") {
                Some(reference) => node = self.resolve(&node, reference)?,
                None => return Ok(node),
            }
        }
        Err("its references go round in a circle".into())
    }
}
