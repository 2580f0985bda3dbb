use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::is_default;

/// What a request was meant to be, before it became bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Case {
    /// `METHOD /path`, with the path as the document has it.
    pub operation: Arc<str>,
    pub strategy: Arc<str>,
    pub intent: Intent,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// Where the value at each filled place came from.
    pub origins: BTreeMap<String, Origin>,
    pub change: Option<Change>,
    pub series: Option<SeriesStep>,
    #[serde(skip_serializing_if = "is_default")]
    pub credentials: Credentials,
    /// With `credentials: other-user`, which one. Without a name it is the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The values that were taken from earlier steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<Binding>,
    /// The ids of the interactions that brought the thing it is about into its state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<u64>,
    /// A path and query that the API gave out, sent in place of the operation's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Case {
    pub fn new(operation: impl Into<Arc<str>>, strategy: impl Into<Arc<str>>) -> Self {
        Self { operation: operation.into(), strategy: strategy.into(), ..Self::default() }
    }

    pub fn method(&self) -> &str {
        self.operation.split_once(' ').map_or("", |(method, _)| method)
    }

    pub fn parameter(&self, location: Location, name: &str) -> Option<&Value> {
        self.parameters.iter().find(|p| p.location == location && p.name == name).map(|p| &p.value)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    /// Every value came from something that knows the API.
    Acceptable,
    /// Something was invented or borrowed.
    #[default]
    Unknown,
    /// One thing was broken; `change` says what.
    RefusalExpected,
    /// Everything is awkward.
    Pushing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Path,
    #[default]
    Query,
    Header,
    Cookie,
    Body,
}

impl Location {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Body => "body",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Parameter {
    #[serde(rename = "in")]
    pub location: Location,
    pub name: String,
    pub value: Value,
}

impl Parameter {
    pub fn new(location: Location, name: impl Into<String>, value: Value) -> Self {
        Self { location, name: name.into(), value }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Body {
    pub media_type: String,
    pub value: Value,
    /// Text sent as it is, in place of the encoded value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    /// A `Content-Type` sent in place of the true one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labelled: Option<String>,
}

impl Body {
    pub fn new(media_type: impl Into<String>, value: Value) -> Self {
        Self { media_type: media_type.into(), value, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Origin {
    /// A source's word, `dictionary:NAME`, `plugin:NAME` or `awkward`.
    pub source: Arc<str>,
    /// The interaction that an observed value came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interaction: Option<u64>,
}

impl Origin {
    pub fn new(source: impl Into<Arc<str>>, interaction: Option<u64>) -> Self {
        Self { source: source.into(), interaction }
    }
}

/// A value that is whatever an earlier step had at some place, so that it follows that step when it is sent again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Binding {
    /// Where the value goes, written as in a dictionary. Empty for the case's `address`.
    pub place: String,
    /// The exact JSON Pointer inside that parameter or body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pointer: String,
    /// The id of the earlier interaction.
    pub step: u64,
    /// An OpenAPI runtime expression, such as `$response.body#/id`. After a header that holds an address, `#0` picks
    /// the last segment of its path, `#1` the one before, and so on. After `Link`, `#next` picks that relation.
    pub from: String,
}

impl Binding {
    pub fn new(place: impl Into<String>, pointer: impl Into<String>, step: u64, from: impl Into<String>) -> Self {
        Self { place: place.into(), pointer: pointer.into(), step, from: from.into() }
    }
}

/// The one thing that was changed in an accepted case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Change {
    pub operator: String,
    pub place: String,
    /// The accepted interaction that this case was made from.
    pub of: Option<u64>,
    /// The exact JSON Pointer inside the parameter or body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pointer: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The schema keyword that the bytes sent break.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyword: Option<String>,
    /// The change is only another spelling, such as `"5"` for 5.
    #[serde(skip_serializing_if = "is_default")]
    pub harmless: bool,
    /// For a value on a limit, the value one step inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inside: Option<Value>,
    /// Places given a new value because theirs must be unique, or names what the base deleted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub freshened: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SeriesStep {
    /// The name of the check.
    pub kind: String,
    /// The same for each step of one attempt.
    pub id: u64,
    /// Counted from 1.
    pub step: u32,
    /// What the step is for: `create`, `read`, `update`, `delete` and so on.
    pub role: String,
    /// How long the step waited after the one before.
    #[serde(skip_serializing_if = "is_default")]
    pub pause_seconds: u32,
    /// What the attempt is about, where its first step doesn't say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aim: Option<Aim>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Aim {
    pub operation: Arc<str>,
    /// Written as in a dictionary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// Who tries it: a user's name, or `anonymous`. Without one, the run's own user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// Which credentials a case is sent with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Credentials {
    #[default]
    Given,
    None,
    Wrong,
    OtherUser,
}
