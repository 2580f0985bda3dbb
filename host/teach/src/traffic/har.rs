//! HAR 1.2. A recording can be far larger than what is kept of it, so its entries are read one at a time.

use std::fmt;
use std::io::BufRead;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::exchange::{Exchange, Hear, Payload};

const MOST_REPLY_BYTES: usize = 1 << 20;
const ADVICE: &str = "give a HAR file, or a Postman collection exported as version 2.1";

#[derive(Default)]
struct Found {
    is_har: bool,
    /// The members that a Postman collection has.
    collection: Map<String, Value>,
}

/// Walks from the root to `log.entries`.
struct Walker<'a, 'b> {
    hear: &'a mut Hear<'b>,
    found: &'a mut Found,
}

impl<'de> DeserializeSeed<'de> for Walker<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walker<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            match name.as_str() {
                "log" | "entries" | "collection" => {
                    self.found.is_har |= name == "entries";
                    members.next_value_seed(Walker { hear: self.hear, found: self.found })?;
                }
                "item" | "variable" | "auth" => _ = self.found.collection.insert(name, members.next_value()?),
                _ => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element::<Value>()? {
            (self.hear)(exchange(&entry));
        }
        Ok(())
    }
}

/// Returns the file's content if it is a Postman collection instead. An error has its line.
pub(super) fn read(mut file: impl BufRead, hear: &mut Hear<'_>) -> Result<Option<Value>, (Option<usize>, String)> {
    match file.fill_buf().map_err(|error| (None, format!("it can't be read: {error}")))? {
        [0xEF, 0xBB, 0xBF, ..] => file.consume(3),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return Err((None, "is not UTF-8 text; save it as UTF-8".into())),
        _ => {}
    }
    let mut found = Found::default();
    let walker = Walker { hear, found: &mut found };
    // The parser's own words may quote the file, which is full of credentials.
    walker.deserialize(&mut serde_json::Deserializer::from_reader(file)).map_err(|error| {
        let what = if error.is_eof() {
            "ends too soon; export it again".into()
        } else {
            format!("is not a recording in JSON; {ADVICE}")
        };
        (Some(error.line()), what)
    })?;
    match found.collection.contains_key("item") {
        _ if found.is_har => Ok(None),
        true => Ok(Some(found.collection.into())),
        false => Err((None, format!("has neither `log.entries` nor `item`; {ADVICE}"))),
    }
}

fn pairs(list: &Value) -> impl Iterator<Item = (String, String)> {
    let pair = |one: &Value| Some((one["name"].as_str()?.to_owned(), one["value"].as_str()?.to_owned()));
    list.as_array().into_iter().flatten().filter_map(pair)
}

fn headers(list: &Value) -> Vec<(String, String)> {
    pairs(list).map(|(name, value)| (name.to_lowercase(), value)).collect()
}

fn exchange(entry: &Value) -> Option<Exchange> {
    let (request, response) = (&entry["request"], &entry["response"]);
    let (sent, content) = (&request["postData"], &response["content"]);
    let label = sent["mimeType"].as_str().unwrap_or_default();
    let fields = Vec::from_iter(pairs(&sent["params"]));
    let body = match sent["text"].as_str().filter(|text| !text.is_empty()) {
        // Browsers differ on whether `params` are decoded, and a form's text says for sure.
        Some(text) if fields.is_empty() || !label.starts_with("multipart/") => Some(Payload::Text(text.into())),
        _ => (!fields.is_empty()).then_some(Payload::Fields(fields)),
    };
    let is_json = content["mimeType"].as_str().is_some_and(|label| label.contains("json"));
    let reply =
        content["text"].as_str().filter(|text| is_json && text.len() <= MOST_REPLY_BYTES).and_then(
            |text| match content["encoding"] == "base64" {
                true => serde_json::from_slice(&STANDARD.decode(text).ok()?).ok(),
                false => serde_json::from_str(text).ok(),
            },
        );
    let mut sent_headers = headers(&request["headers"]);
    sent_headers.extend((!label.is_empty()).then(|| ("content-type".into(), label.into())));
    Some(Exchange {
        method: request["method"].as_str()?.to_uppercase(),
        url: request["url"].as_str()?.into(),
        headers: sent_headers,
        body,
        credentials: pairs(&request["cookies"]).chain(pairs(&response["cookies"])).map(|(_, value)| value).collect(),
        status: response["status"].as_u64().and_then(|status| u16::try_from(status).ok()),
        reply_headers: headers(&response["headers"]),
        reply,
    })
}
