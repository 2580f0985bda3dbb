use std::borrow::Cow;
use std::sync::OnceLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Case, Location, Need, is_default};

/// Stands wherever a credential was.
pub const HIDDEN: &str = "[hidden]";

/// One request, and what came of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Interaction {
    pub id: u64,
    pub case: Case,
    pub request: Request,
    pub user: Option<String>,
    pub purpose: Purpose,
    /// Seconds since the run began.
    pub sent_at: f64,
    pub done_at: f64,
    pub response: Option<Response>,
    /// Why there is no response.
    pub failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_kind: Option<FailureKind>,
    /// Set on the request that puts a finding to the test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

impl Interaction {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// Whether the answer was a 2xx other than 202, which only promises.
    pub fn is_done(&self) -> bool {
        self.accepted() && self.status() != Some(202)
    }

    /// A copy that is cheap to keep, however large the reply was.
    #[must_use]
    pub fn without_response(&self) -> Self {
        let (case, request, user) = (self.case.clone(), self.request.clone(), self.user.clone());
        Self { case, request, user, response: None, failure: self.failure.clone(), trial: self.trial.clone(), ..*self }
    }

    /// Whether the answer was a 2xx.
    pub fn accepted(&self) -> bool {
        matches!(self.status(), Some(200..=299))
    }

    /// The reply's body, if it is whole and is JSON.
    pub fn json(&self) -> Option<&Value> {
        self.response.as_ref()?.json()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Purpose {
    #[default]
    Test,
    Series,
    Confirm,
    Shrink,
    Cleanup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FailureKind {
    /// No connection could be made.
    Unreachable,
    /// The reply did not come in time.
    Timeout,
    /// The connection broke, or what came was not HTTP.
    Lost,
    /// The run ended first.
    Abandoned,
    /// restest would not send it.
    Unsent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Trial {
    /// The id of the finding.
    pub finding: String,
    /// The ids of the interactions that were sent to prepare for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<u64>,
    /// Those steps made everything that it depends on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alone: bool,
    /// It is one of several guesses at what the finding depends on, so it can confirm but not refute.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guess: bool,
    /// For a crash whose reply doesn't say why: all that shrinking couldn't take away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Vec<Need>>,
}

impl Trial {
    pub fn of(finding: impl Into<String>) -> Self {
        Self { finding: finding.into(), ..Self::default() }
    }
}

/// What was sent. Without a base address, `url` starts at the path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Content>,
    /// The credentials that went with it. They are in neither `url` nor `headers`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<CredentialUse>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The URL's path, still percent-encoded.
    pub fn path(&self) -> &str {
        let address = self.url.split_once('?').map_or(self.url.as_str(), |(address, _)| address);
        match address.split_once("://") {
            Some((_, rest)) => rest.find('/').map_or("/", |start| &rest[start..]),
            None => address,
        }
    }
}

/// Where a credential went, and the environment variable that stands for it in a curl command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct CredentialUse {
    #[serde(rename = "in")]
    pub location: Location,
    pub name: String,
    /// Text before the secret, such as `Bearer `.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    pub variable: String,
    /// The secret is `user:password`, sent in base64.
    #[serde(skip_serializing_if = "is_default")]
    pub basic: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Content,
    #[serde(skip)]
    parsed: OnceLock<Option<Value>>,
}

impl Response {
    pub fn new(status: u16, headers: Vec<(String, String)>, mut body: Content) -> Self {
        body.truncated.get_or_insert(false);
        Self { status, headers, body, parsed: OnceLock::new() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The body, if it is whole and is JSON. It is parsed once. One that nests 128 deep isn't, nor a long one of
    /// almost nothing but tiny values, which would take fifty times its size in memory.
    pub fn json(&self) -> Option<&Value> {
        let parse = || {
            let text = self.body.text.as_deref().filter(|_| !self.body.is_truncated())?;
            let values = || text.bytes().filter(|byte| b",[{".contains(byte)).count();
            if text.len() > 100_000 && values() > (text.len() / 8).clamp(50_000, 1_000_000) {
                return None;
            }
            serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
        };
        self.parsed.get_or_init(parse).as_ref()
    }
}

/// Bytes: `text` when they are UTF-8, else `base64`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Content {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// On replies: whether only the beginning was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
}

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        match String::from_utf8(bytes.into()) {
            Ok(text) => Self { text: Some(text), ..Self::default() },
            Err(error) => Self { base64: Some(STANDARD.encode(error.as_bytes())), ..Self::default() },
        }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match (&self.text, &self.base64) {
            (None, Some(encoded)) => Cow::Owned(STANDARD.decode(encoded).unwrap_or_default()),
            (text, _) => Cow::Borrowed(text.as_deref().unwrap_or_default().as_bytes()),
        }
    }

    /// The text, with a replacement character for whatever is not UTF-8.
    pub fn lossy_text(&self) -> Cow<'_, str> {
        match &self.text {
            Some(text) => Cow::Borrowed(text),
            None => Cow::Owned(String::from_utf8_lossy(&self.bytes()).into_owned()),
        }
    }

    /// The size as stored.
    pub fn len(&self) -> usize {
        self.text.as_ref().or(self.base64.as_ref()).map_or(0, String::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_truncated(&self) -> bool {
        self.truncated == Some(true)
    }
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}
