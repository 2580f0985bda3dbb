//! Walks a document of any version into the model. It drops the smallest part that can't be used, and says so.

mod accept;
mod bodies;
mod dynamic;
mod families;
mod operations;
mod parameters;
mod replies;
mod rules;
mod schemas;
mod security;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::Value;
use url::Url;

use crate::files::{Fetch, Files};
use crate::node::Node;
use crate::route::Router;
use crate::schema::{Schema, SchemaId, Schemas};
use crate::{Api, Skipped};
use restest_text::{Parsed, Problem, lines_of, scalar_text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    Swagger2,
    V30,
    V31,
}

/// The dynamic anchors in force: name, file and pointer. The outermost of a name wins.
type Scope = Vec<(String, usize, String)>;
/// The named schemas that extend each schema, by its address.
type Children<'a> = HashMap<*const Value, Vec<Node<'a>>>;

struct Reader<'a> {
    files: &'a Files,
    root: Node<'a>,
    version: Version,
    schemas: Schemas,
    /// By the address of the value and its scope, so that a schema is read once however it is reached.
    known_schemas: HashMap<(*const Value, usize), SchemaId>,
    unread_schemas: Vec<(SchemaId, Node<'a>, usize)>,
    scopes: IndexSet<Scope>,
    /// The position of the scope of the schema being read.
    scope: usize,
    children: Option<Children<'a>>,
    /// The addresses of schemas that say nothing, in a place where that means a file.
    untyped_files: HashSet<*const Value>,
    /// File, pointer and message.
    notices: IndexSet<(usize, String, String)>,
    skipped: Vec<Skipped>,
    /// The operations that have `x-dependencies`, by name.
    with_rules: HashMap<String, Node<'a>>,
}

/// Reads the document in `root`, which came from `url`. `fetch` reads the other files that it refers to.
pub fn read(root: Parsed, url: Url, fetch: &mut Fetch<'_>) -> Result<Api, Problem> {
    let version = version(&root)?;
    let files = Files::gather(root, url, fetch);
    let mut reader = Reader {
        files: &files,
        root: files.root(),
        version,
        schemas: Schemas::default(),
        known_schemas: HashMap::default(),
        unread_schemas: vec![],
        scopes: IndexSet::from([vec![]]),
        scope: 0,
        children: None,
        untyped_files: HashSet::default(),
        notices: IndexSet::new(),
        skipped: vec![],
        with_rules: HashMap::default(),
    };
    let security_schemes = reader.security_schemes();
    let mut operations = reader.operations();
    reader.finish_schemas();
    for operation in &mut operations {
        if let Some(node) = reader.with_rules.remove(&*operation.name) {
            operation.rules = reader.rules(operation, &node);
        }
    }

    let mut router = Router::default();
    for (position, operation) in operations.iter().enumerate() {
        router.add(&operation.template.segments, position);
    }
    Ok(Api {
        title: reader.root.value.pointer("/info/title").and_then(scalar_text).unwrap_or_else(|| "API".into()),
        server: if version == Version::Swagger2 { swagger_server(&reader.root) } else { server(&reader.root) },
        by_name: operations.iter().enumerate().map(|(position, o)| (o.name.clone(), position)).collect(),
        operations,
        notices: reader.located_notices(),
        skipped: reader.skipped,
        schemas: reader.schemas,
        security_schemes,
        router,
    })
}

fn version(root: &Parsed) -> Result<Version, Problem> {
    let stated = ["openapi", "swagger"].into_iter().find_map(|key| Some((key, scalar_text(root.value.get(key)?)?)));
    let Some((key, number)) = stated else {
        let what = match &root.value {
            Value::Null => "is empty",
            Value::String(text) if text.starts_with('<') => "is HTML or XML, perhaps a documentation page",
            _ => "has no `openapi` or `swagger` member",
        };
        return Err(Problem::new(&root.name, None, format!("{what}; give an OpenAPI document, in JSON or YAML")));
    };
    let mut parts = number.trim().split('.');
    match (parts.next(), parts.next()) {
        (Some("2"), _) => Ok(Version::Swagger2),
        (Some("3"), None | Some("0")) => Ok(Version::V30),
        (Some("3"), _) => Ok(Version::V31),
        _ => {
            let message = format!("version {number} can't be read; use Swagger 2.0 or OpenAPI 3.0, 3.1 or 3.2");
            Err(root.problem(&format!("/{key}"), message))
        }
    }
}

fn server(holder: &Node<'_>) -> Option<String> {
    let server = holder.elements("servers").into_iter().next()?;
    let mut url = server.text("url")?.trim().to_owned();
    for (name, variable) in server.members("variables") {
        let value = variable.value.get("default").or(variable.value.pointer("/enum/0")).and_then(scalar_text);
        url = url.replace(&format!("{{{name}}}"), &value.unwrap_or_default());
    }
    Some(url)
}

fn swagger_server(root: &Node<'_>) -> Option<String> {
    let path = format!("/{}", root.text("basePath").unwrap_or_default().trim_start_matches('/'));
    let Some(host) = root.text("host").filter(|host| !host.is_empty()) else { return Some(path) };
    Some(format!("{}://{host}{path}", root.texts("schemes").first().map_or("http", String::as_str)))
}

impl<'a> Reader<'a> {
    fn note(&mut self, node: &Node<'_>, message: impl Into<String>) {
        self.notices.insert((node.file, node.pointer.clone(), message.into()));
    }

    /// Follows references, or notes that this part is dropped.
    fn follow(&mut self, node: Node<'a>, what: &str) -> Option<Node<'a>> {
        self.files.follow(node.clone()).map_err(|why| self.note(&node, format!("{why}; {what} is left out"))).ok()
    }

    fn made_up_schema(&mut self, node: &Node<'_>, schema: Schema) -> SchemaId {
        self.schemas.add(Schema { at: self.address(node), ..schema })
    }

    fn address(&self, node: &Node<'_>) -> String {
        let file = if node.file == 0 { "" } else { &self.files.all[node.file].parsed.name };
        format!("{file}#{}", node.pointer)
    }

    fn located_notices(&self) -> Vec<String> {
        let mut located = vec![];
        for (position, file) in self.files.all.iter().enumerate() {
            let notices: Vec<_> = self.notices.iter().filter(|(file, ..)| *file == position).collect();
            if notices.is_empty() {
                continue;
            }
            let pointers: Vec<&str> = notices.iter().map(|(_, pointer, _)| pointer.as_str()).collect();
            for ((_, pointer, message), line) in notices.iter().zip(lines_of(&file.parsed.text, &pointers)) {
                located.push(Problem::new(&file.parsed.name, line, format!("{message} (at #{pointer})")).to_string());
            }
        }
        located
    }

    /// The values of `example` and `examples` on a parameter or media type.
    fn examples(&mut self, holder: &Node<'a>) -> Vec<Value> {
        let mut values: Vec<Value> =
            ["example", "x-example"].iter().filter_map(|key| holder.get(key)).map(|node| node.value.clone()).collect();
        for (_, example) in holder.members("examples") {
            let Ok(example) = self.files.follow(example) else { continue };
            values.extend(example.get("dataValue").or(example.get("value")).map(|node| node.value.clone()));
        }
        values
    }
}
