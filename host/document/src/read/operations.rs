use foldhash::HashSet;

use super::{Reader, server};
use crate::node::Node;
use crate::{Operation, Piece, Skipped, Template};
use restest_text::{child, scalar_text};

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
const MOST_SEGMENTS: usize = 128;

impl<'a> Reader<'a> {
    pub(super) fn operations(&mut self) -> Vec<Operation> {
        let mut operations = vec![];
        let mut names = HashSet::default();
        let paths = self.root.get("paths").and_then(|paths| self.follow(paths, "every path"));
        for (path, written) in paths.map(|paths| paths.entries()).unwrap_or_default() {
            if path.starts_with("x-") {
                continue;
            }
            let item = match self.files.follow(written.clone()) {
                Ok(item) => item,
                Err(reason) => {
                    self.skipped.push(Skipped { operation: format!("* {path}"), reason });
                    continue;
                }
            };
            // Operations may stand beside a path item's `$ref`.
            let beside = if written.text("$ref").is_some() { written.entries() } else { vec![] };
            let mut methods: Vec<_> = beside.into_iter().chain(item.entries()).collect();
            methods.retain(|(key, _)| METHODS.contains(&key.to_ascii_lowercase().as_str()));
            methods.extend(item.members("additionalOperations"));
            let items = if written.text("$ref").is_some() { vec![item, written] } else { vec![item] };
            for (key, node) in methods {
                let name = format!("{} {path}", method_of(key));
                if names.insert(name.clone()) {
                    match self.operation(key, path, &items, node) {
                        Ok(operation) => operations.push(operation),
                        Err(reason) => self.skipped.push(Skipped { operation: name, reason }),
                    }
                }
            }
        }
        operations
    }

    /// `items` are the path item, and then what stands beside its `$ref`.
    fn operation(&mut self, key: &str, path: &str, items: &[Node<'a>], node: Node<'a>) -> Result<Operation, String> {
        let node = self.files.follow(node)?;
        if !node.value.is_object() {
            return Err("it is not an object".into());
        }
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err("its method is not one that HTTP allows".into());
        }
        let mut template = Template::parse(path)?;
        if template.segments.len() > MOST_SEGMENTS {
            return Err(format!("its path has more than the limit of {MOST_SEGMENTS} segments"));
        }
        let declared = self.declared_parameters(items, &node);
        // Express writes a gap as `:id`.
        for segment in &mut template.segments {
            if let [Piece::Text(text)] = segment.as_slice()
                && let Some(gap) =
                    declared.iter().find(|one| one.location == "path" && text.strip_prefix(':') == Some(&one.name))
            {
                *segment = vec![Piece::Gap(gap.name.clone())];
            }
        }
        let mut body = self.body(&node, &declared)?;
        let method = method_of(key);
        // HTTP gives these bodies no meaning, so one is sent only where the document insists.
        if matches!(method.as_str(), "GET" | "HEAD" | "TRACE") {
            body = body.filter(|body| body.required);
        }
        self.with_rules.extend(node.get(crate::rules::KEYWORD).map(|_| (format!("{method} {path}"), node.clone())));
        let replies = self.replies(&node);
        let description = ["summary", "description"].map(|key| node.text(key).unwrap_or_default()).join("\n");
        Ok(Operation {
            name: format!("{method} {path}").into(),
            id: node.value.get("operationId").and_then(scalar_text),
            method,
            base_path: server(&node).or_else(|| items.iter().rev().find_map(server)).map(|url| base_path(&url)),
            tags: node.texts("tags"),
            description: description.trim().into(),
            parameters: self.parameters(&node, &declared, &template, body.is_some()),
            template,
            body,
            accept: self.accept(&node, &declared, &replies),
            replies,
            security: self.security(&node),
            rules: Default::default(),
            scopes: self.scopes_needed(&node),
            pointer: child(&child("/paths", path), key),
        })
    }
}

fn base_path(url: &str) -> String {
    let path = match url.split_once("//") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => url.trim_start_matches('.'),
    };
    match path.trim_matches('/') {
        "" => String::new(),
        path => format!("/{path}"),
    }
}

/// A method under `additionalOperations` is sent as it is written.
fn method_of(key: &str) -> String {
    if METHODS.contains(&key.to_ascii_lowercase().as_str()) { key.to_ascii_uppercase() } else { key.into() }
}
