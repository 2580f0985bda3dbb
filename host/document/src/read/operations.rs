use foldhash::HashSet;

use super::{Reader, server};
use crate::files::Node;
use crate::{MediaKind, Operation, Reply, Skipped, Statuses, Template};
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
            for (method, node) in methods {
                let name = format!("{} {path}", method.to_ascii_uppercase());
                if names.insert(name.clone()) {
                    match self.operation(method, path, &item, node) {
                        Ok(operation) => operations.push(operation),
                        Err(reason) => self.skipped.push(Skipped { operation: name, reason }),
                    }
                }
            }
        }
        operations
    }

    fn operation(&mut self, key: &str, path: &str, item: &Node<'a>, node: Node<'a>) -> Result<Operation, String> {
        let node = self.files.follow(node)?;
        if !node.value.is_object() {
            return Err("it is not an object".into());
        }
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err("its method is not one that HTTP allows".into());
        }
        let template = Template::parse(path)?;
        if template.segments.len() > MOST_SEGMENTS {
            return Err(format!("its path has more than the limit of {MOST_SEGMENTS} segments"));
        }
        let declared = self.declared_parameters(item, &node);
        let mut body = self.body(&node, &declared)?;
        let method = key.to_ascii_uppercase();
        // HTTP gives these bodies no meaning, so one is sent only where the document insists.
        if matches!(method.as_str(), "GET" | "HEAD" | "TRACE") {
            body = body.filter(|body| body.required);
        }
        let replies = self.replies(&node);
        let description = ["summary", "description"].map(|key| node.text(key).unwrap_or_default()).join("\n");
        Ok(Operation {
            name: format!("{method} {path}").into(),
            id: node.value.get("operationId").and_then(scalar_text),
            method,
            base_path: server(&node).or_else(|| server(item)).map(|url| base_path(&url)),
            tags: node.texts("tags"),
            description: description.trim().into(),
            parameters: self.parameters(&node, &declared, &template, body.is_some()),
            template,
            body,
            accept: accept(&replies),
            replies,
            security: self.security(&node),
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

fn accept(replies: &[Reply]) -> Option<String> {
    let is_success = |reply: &&Reply| matches!(reply.statuses, Statuses::Exactly(200..=299) | Statuses::Class(2));
    let mut types: Vec<&str> = vec![];
    for content in replies.iter().filter(is_success).chain(replies).flat_map(|reply| &reply.content) {
        if !types.contains(&content.essence.as_str()) {
            types.push(&content.essence);
        }
    }
    // JSON can be checked and learned from, so the rest are second best.
    let prefers_json = types.iter().any(|essence| MediaKind::of(essence) == MediaKind::Json);
    let weighted = types.iter().map(|essence| match prefers_json && MediaKind::of(essence) != MediaKind::Json {
        true => format!("{essence};q=0.9"),
        false => (*essence).to_owned(),
    });
    (!types.is_empty()).then(|| weighted.collect::<Vec<_>>().join(", "))
}
