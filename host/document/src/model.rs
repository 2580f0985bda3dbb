//! One model for every OpenAPI version.

use std::sync::Arc;

use foldhash::HashMap;
use restest_plugin_api::Location;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Template;
use crate::route::Router;
use crate::schema::{SchemaId, Schemas};

pub struct Api {
    pub title: String,
    /// The first server, with its variables at their defaults. It may be relative.
    pub server: Option<String>,
    pub operations: Vec<Operation>,
    pub skipped: Vec<Skipped>,
    /// The parts that were dropped or mended, each with its place.
    pub notices: Vec<String>,
    pub schemas: Schemas,
    pub security_schemes: Vec<SecurityScheme>,
    pub(crate) by_name: HashMap<Arc<str>, usize>,
    pub(crate) router: Router,
}

impl Api {
    /// The position of `METHOD /path` in `operations`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.position(name).map(|position| &self.operations[position])
    }

    /// The operations, of any method, whose path fits this one best. The path is percent-encoded and has no base.
    pub fn route(&self, path: &str) -> &[usize] {
        self.router.find(path)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Skipped {
    pub operation: String,
    pub reason: String,
}

pub struct Operation {
    /// `METHOD /path`, with the path as the document has it.
    pub name: Arc<str>,
    pub id: Option<String>,
    pub method: String,
    pub template: Template,
    /// The base path of a server named on the operation or its path.
    pub base_path: Option<String>,
    pub tags: Vec<String>,
    pub description: String,
    /// Path parameters first, in the path's order.
    pub parameters: Vec<Param>,
    pub body: Option<RequestBody>,
    pub rules: crate::rules::Rules,
    pub replies: Vec<Reply>,
    /// Alternatives, each the names of the schemes that it needs together.
    pub security: Vec<Vec<String>>,
    /// Each OAuth scope that it asks for, after the name of its scheme.
    pub scopes: Vec<(String, String)>,
    /// The `Accept` header that asks for a declared reply.
    pub accept: Option<String>,
    /// Its JSON Pointer in the root file.
    pub pointer: String,
}

impl Operation {
    /// Whether a user's `operationId` or `METHOD /path` names this operation.
    pub fn is_called(&self, name: &str) -> bool {
        self.id.as_deref() == Some(name) || names_match(&self.name, name)
    }

    pub fn parameter(&self, location: Location, name: &str) -> Option<&Param> {
        self.parameters.iter().find(|p| p.location == location && p.name == name)
    }

    pub fn media(&self, media_type: &str) -> Option<&Media> {
        self.body.as_ref()?.media.iter().find(|media| media.media_type == media_type)
    }

    /// The exact entry for a status, else its range, else the default.
    pub fn reply(&self, status: u16) -> Option<&Reply> {
        [Statuses::Exactly(status), Statuses::Class(status / 100), Statuses::Default]
            .iter()
            .find_map(|statuses| self.replies.iter().find(|reply| reply.statuses == *statuses))
    }

    pub fn requires_credentials(&self) -> bool {
        !self.security.is_empty() && self.security.iter().all(|schemes| !schemes.is_empty())
    }

    pub fn is_safe(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY")
    }
}

/// Whether two spellings of `METHOD /path` agree. The method may be in any case.
pub fn names_match(name: &str, typed: &str) -> bool {
    match (name.split_once(' '), typed.trim().split_once(char::is_whitespace)) {
        (Some((method, path)), Some((typed_method, typed_path))) => {
            method.eq_ignore_ascii_case(typed_method) && path == typed_path.trim_start()
        }
        _ => false,
    }
}

pub struct Param {
    pub name: String,
    /// The name in a place: `query:id` when another parameter or the body has the same one.
    pub place: String,
    pub location: Location,
    pub required: bool,
    pub schema: SchemaId,
    pub layout: Layout,
    /// For a parameter with `content`, the media type that its value is written in.
    pub media_type: Option<String>,
    /// How the members of a whole query are written.
    pub encodings: Vec<Encoding>,
    /// `allowEmptyValue`.
    pub may_be_empty: bool,
    pub description: Option<String>,
    pub examples: Vec<Value>,
}

/// How a list or an object becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub style: Style,
    pub explode: bool,
    /// Only what would end the value is escaped. OpenAPI 3.2's `style: cookie` says this too.
    pub allow_reserved: bool,
}

impl Layout {
    pub const FORM: Self = Self { style: Style::Form, explode: true, allow_reserved: false };
    pub const SIMPLE: Self = Self { style: Style::Simple, explode: false, allow_reserved: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    /// Space, pipe or tab.
    Delimited(char),
    DeepObject,
    /// OpenAPI 3.2's `in: querystring`: the value is the whole query.
    WholeQuery,
}

pub struct RequestBody {
    pub required: bool,
    /// The likeliest to work comes first.
    pub media: Vec<Media>,
}

pub struct Media {
    pub media_type: String,
    /// The document gave a range, such as `*/*`, and this is only one of its types.
    pub is_any_type: bool,
    pub schema: SchemaId,
    pub examples: Vec<Value>,
    pub encodings: Vec<Encoding>,
}

/// How one property of a form is sent.
pub struct Encoding {
    pub property: String,
    pub content_types: Vec<String>,
    /// Those of its part, in a multipart body.
    pub headers: Vec<(String, String)>,
    pub layout: Option<Layout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MediaKind {
    Json,
    Form,
    Multipart,
    Xml,
    /// JSON values, one to a line.
    JsonLines,
    Yaml,
    Text,
    Binary,
}

impl MediaKind {
    pub fn of(media_type: &str) -> Self {
        if media_type == "application/json" {
            return Self::Json;
        }
        let essence = essence(media_type);
        let (family, subtype) = essence.split_once('/').unwrap_or(("", &essence));
        match (family, subtype.rsplit('+').next().unwrap_or_default()) {
            (_, "json" | "x-json") => Self::Json,
            (_, "x-www-form-urlencoded") => Self::Form,
            ("multipart", _) => Self::Multipart,
            ("image", _) => Self::Binary,
            (_, "xml") => Self::Xml,
            (_, "x-ndjson" | "ndjson" | "jsonl" | "x-jsonlines" | "json-seq") => Self::JsonLines,
            (_, "yaml" | "x-yaml") => Self::Yaml,
            (_, subtype) if subtype.starts_with("x-") && subtype.contains("-json-") => Self::Json,
            ("text", _) => Self::Text,
            _ => Self::Binary,
        }
    }
}

/// A media type without its parameters, in lower case.
pub fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// A media type's parameters, less those that don't tell one representation from another.
fn parameters_of(media_type: &str) -> Vec<(String, String)> {
    let pairs = media_type.split(';').skip(1).filter_map(|pair| pair.split_once('='));
    let pairs = pairs.map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim().to_owned()));
    pairs.filter(|(name, _)| name != "charset" && name != "q").collect()
}

pub struct Reply {
    pub statuses: Statuses,
    pub content: Vec<ReplyContent>,
    pub headers: Vec<ReplyHeader>,
    pub links: Vec<Link>,
}

impl Reply {
    /// The most specific entry that covers a media type.
    pub fn content_for(&self, media_type: &str) -> Option<&ReplyContent> {
        let sent = essence(media_type);
        let likeness = |content: &&ReplyContent| {
            let given = if content.parameters.is_empty() { vec![] } else { parameters_of(media_type) };
            let is_given = |(name, value): &&(String, String)| {
                given.iter().any(|one| one.0 == *name && one.1.trim_matches('"') == value.trim_matches('"'))
            };
            let shared = content.parameters.iter().filter(is_given).count();
            (shared == content.parameters.len(), shared)
        };
        let exact = self.content.iter().rev().filter(|content| content.essence == sent).max_by_key(likeness);
        exact.or_else(|| {
            let covers = |range: &str| range.split_once('*').is_some_and(|(start, _)| sent.starts_with(start));
            self.content.iter().filter(|content| covers(&content.essence)).max_by_key(|content| content.essence.len())
        })
    }

    pub fn json_schema(&self) -> Option<SchemaId> {
        let is_json = |range: &str| range == "*/*" || MediaKind::of(range) == MediaKind::Json;
        self.content.iter().filter(|content| is_json(&content.essence)).find_map(|content| content.schema)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statuses {
    Exactly(u16),
    /// 4 for `4XX`.
    Class(u16),
    Default,
}

pub struct ReplyContent {
    pub essence: String,
    parameters: Vec<(String, String)>,
    pub schema: Option<SchemaId>,
}

impl ReplyContent {
    pub(crate) fn new(media_type: &str, schema: Option<SchemaId>) -> Self {
        Self { essence: essence(media_type), parameters: parameters_of(media_type), schema }
    }

    pub fn media_type(&self) -> String {
        self.parameters.iter().fold(self.essence.clone(), |written, (name, value)| format!("{written}; {name}={value}"))
    }
}

pub struct ReplyHeader {
    pub name: String,
    pub required: bool,
    pub schema: SchemaId,
}

pub struct Link {
    /// An `operationId`, or `METHOD /path`.
    pub target: String,
    /// A parameter's name, and a runtime expression or a constant.
    pub parameters: Vec<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecurityScheme {
    pub name: String,
    pub kind: SchemeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SchemeKind {
    Key {
        location: Location,
        name: String,
    },
    Basic,
    /// An `Authorization` header that starts with this word.
    Http(String),
    OAuth,
    /// Mutual TLS, or something unknown.
    Other,
}
