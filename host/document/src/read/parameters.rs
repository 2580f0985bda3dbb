use restest_plugin_api::Location;

use super::{Reader, Version};
use crate::node::Node;
use crate::schema::{Schema, SchemaId, Types};
use crate::{Layout, Param, Style, Template};
use restest_text::scalar_text;

/// OpenAPI has readers ignore the first three as parameters; the HTTP client owns the rest.
const RESERVED_HEADERS: [&str; 10] = [
    "accept",
    "content-type",
    "authorization",
    "content-length",
    "transfer-encoding",
    "host",
    "connection",
    "accept-encoding",
    "content-encoding",
    "expect",
];

pub(super) struct Declared<'a> {
    pub name: String,
    /// The `in` member, in lower case.
    pub location: String,
    pub node: Node<'a>,
}

/// Whether a path parameter of this name is meant for a gap. Some routers overlook case.
fn fills(name: &str, gap: &str) -> bool {
    let bare =
        |name: &str| name.split([':', '=']).next().unwrap_or_default().trim_matches(['+', '*', '?']).to_lowercase();
    bare(name) == bare(gap)
}

impl<'a> Reader<'a> {
    /// The path's parameters and the operation's, the latter winning.
    pub(super) fn declared_parameters(&mut self, items: &[Node<'a>], operation: &Node<'a>) -> Vec<Declared<'a>> {
        let mut declared = indexmap::IndexMap::new();
        for node in items.iter().chain([operation]).flat_map(|holder| holder.elements("parameters")) {
            let Some(node) = self.follow(node, "the parameter") else { continue };
            let location = node.text("in").unwrap_or_default().to_ascii_lowercase();
            let name = node.value.get("name").and_then(scalar_text).unwrap_or_default();
            if location.is_empty() || (name.is_empty() && location != "body") {
                self.note(&node, "a parameter needs `name` and `in`; it is left out");
                continue;
            }
            let key = if location == "header" { name.to_ascii_lowercase() } else { name.clone() };
            declared.insert((location.clone(), key), Declared { name, location, node });
        }
        declared.into_values().collect()
    }

    pub(super) fn parameters(
        &mut self,
        operation: &Node<'a>,
        declared: &[Declared<'a>],
        template: &Template,
        has_body: bool,
    ) -> Vec<Param> {
        let mut parameters: Vec<Param> = vec![];
        for gap in template.gaps() {
            if parameters.iter().any(|known| known.name == gap) {
                continue;
            }
            let in_path = || declared.iter().filter(|one| one.location == "path");
            let found = in_path().find(|one| one.name == gap).or_else(|| in_path().find(|one| fills(&one.name, gap)));
            let mut parameter = match found {
                Some(found) => self.parameter(gap, Location::Path, &found.node),
                None => self.undeclared(gap, operation),
            };
            let in_template = template.patterns.iter().find(|(name, _)| name == gap).map(|(_, source)| source.as_str());
            if let Some(pattern) = in_template.and_then(|source| self.schemas.pattern(source)) {
                let narrowed = Schema { pattern: Some(pattern), all_of: vec![parameter.schema], ..Schema::default() };
                parameter.schema = self.made_up_schema(operation, narrowed);
            }
            // A value such as `shelves/1/books/2` is several segments of the path.
            let stated = found.and_then(|one| one.node.text("pattern").or(one.node.get("schema")?.text("pattern")));
            parameter.layout.allow_reserved |= in_template.or(stated).is_some_and(|source| source.contains("/[^/]"));
            parameters.push(parameter);
        }
        for Declared { name, location, node } in declared {
            let is_token = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte));
            let location = match location.as_str() {
                "body" | "formdata" => continue,
                "path" if template.gaps().any(|gap| fills(name, gap)) => continue,
                "header" if RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str()) => continue,
                "query" | "querystring" => Ok(Location::Query),
                "header" | "cookie" if !is_token => Err("has a name that HTTP doesn't allow"),
                "header" => Ok(Location::Header),
                "cookie" => Ok(Location::Cookie),
                "path" => Err("is not in the path"),
                _ => Err("has an unknown `in`"),
            };
            match location {
                Ok(location) => parameters.push(self.parameter(name, location, node)),
                Err(why) => self.note(node, format!("the parameter `{name}` {why}; it is left out")),
            }
        }
        let mut uses = foldhash::HashMap::<String, usize>::default();
        for name in parameters.iter().map(|p| p.name.as_str()).chain(has_body.then_some("body")) {
            *uses.entry(name.into()).or_default() += 1;
        }
        for parameter in parameters.iter_mut().filter(|p| uses[&p.name] > 1) {
            parameter.place = format!("{}:{}", parameter.location.as_str(), parameter.name);
        }
        parameters
    }

    fn undeclared(&mut self, gap: &str, operation: &Node<'a>) -> Param {
        self.note(operation, format!("the path parameter `{gap}` is not declared; it is taken to be text"));
        Param {
            name: gap.into(),
            place: gap.into(),
            location: Location::Path,
            required: true,
            schema: self.made_up_schema(operation, Schema::of(Types::STRING)),
            layout: Layout::SIMPLE,
            media_type: None,
            encodings: vec![],
            may_be_empty: false,
            description: None,
            examples: vec![],
        }
    }

    fn parameter(&mut self, name: &str, location: Location, node: &Node<'a>) -> Param {
        let content = node.members("content").into_iter().next();
        let mut examples = self.examples(node);
        if let Some((_, media)) = &content {
            examples.extend(self.examples(media));
        }
        Param {
            name: name.into(),
            place: name.into(),
            location,
            required: location == Location::Path || node.flag("required") == Some(true),
            schema: self.parameter_schema(content.as_ref().map_or(node, |(_, media)| media)),
            layout: self.layout(node, location),
            encodings: content.as_ref().map(|(_, media)| self.encodings(media)).unwrap_or_default(),
            may_be_empty: node.flag("allowEmptyValue") == Some(true),
            media_type: content.map(|(media_type, _)| media_type.into()),
            description: node.text("description").map(Into::into),
            examples,
        }
    }

    /// Swagger 2 writes the keywords on the parameter itself, and so do careless OpenAPI 3 documents.
    pub(super) fn parameter_schema(&mut self, node: &Node<'a>) -> SchemaId {
        match node.get("schema") {
            Some(schema) => self.schema(schema),
            None if node.get("type").or(node.get("enum")).is_some() => self.schema(node.clone()),
            None => self.made_up_schema(node, Schema::default()),
        }
    }

    pub(super) fn layout(&mut self, node: &Node<'a>, location: Location) -> Layout {
        let usual = if matches!(location, Location::Path | Location::Header) { Style::Simple } else { Style::Form };
        let format = node.text("collectionFormat");
        let style = match node.text("style").or(format) {
            _ if node.text("in") == Some("querystring") => Style::WholeQuery,
            Some("label") if location == Location::Path => Style::Label,
            Some("matrix") if location == Location::Path => Style::Matrix,
            Some("spaceDelimited" | "ssv") => Style::Delimited(' '),
            Some("pipeDelimited" | "pipes") => Style::Delimited('|'),
            Some("tsv") => Style::Delimited('\t'),
            Some("deepObject") if usual == Style::Form => Style::DeepObject,
            None | Some("simple" | "form" | "cookie" | "csv" | "multi") => usual,
            Some(other) => {
                self.note(node, format!("the style `{other}` doesn't apply here; the default is used"));
                usual
            }
        };
        let explodes = match (self.version, format) {
            (_, Some(format)) => format == "multi",
            (Version::Swagger2, None) => false,
            _ => style == Style::Form,
        };
        let allow_reserved = node.flag("allowReserved") == Some(true) || node.text("style") == Some("cookie");
        Layout { style, explode: node.flag("explode").unwrap_or(explodes), allow_reserved }
    }
}
