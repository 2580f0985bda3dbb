//! What a recording holds, whatever its format.

use serde_json::Value;

/// Stands for a variable that has no value here. What holds it is left to the other sources.
pub(super) const UNKNOWN: &str = "~unknown~variable~";

/// It hears `None` for an entry that can't be read.
pub(super) type Hear<'a> = dyn FnMut(Option<Exchange>) + 'a;

/// One request and its reply, from either format.
#[derive(Default)]
pub(super) struct Exchange {
    pub method: String,
    pub url: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Option<Payload>,
    /// Credentials that stand apart from the headers.
    pub credentials: Vec<String>,
    pub status: Option<u16>,
    pub reply_headers: Vec<(String, String)>,
    pub reply: Option<Value>,
}

pub(super) enum Payload {
    Text(String),
    Fields(Vec<(String, String)>),
}
