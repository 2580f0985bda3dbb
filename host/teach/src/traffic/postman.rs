//! Postman collections, 2.0 and 2.1. Variables that the collection defines are filled in; its scripts are not run.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::{Captures, Regex};
use restest_text::scalar_text;
use serde_json::Value;

use super::exchange::{Exchange, Hear, Payload, UNKNOWN};
use super::secrets::is_secret_name;

const MOST_FILLED_BYTES: usize = 1 << 20;

#[derive(Clone, Default)]
struct Variables(HashMap<String, String>);

fn enabled(list: &Value) -> impl Iterator<Item = (&str, String)> {
    let entries = list.as_array().into_iter().flatten().filter(|one| one["disabled"] != true);
    entries.filter_map(|one| Some((one["key"].as_str()?, scalar_text(&one["value"])?)))
}

impl Variables {
    fn filled(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{([^{}]+)\}\}").expect("a fixed pattern"));
        let mut bytes_left = MOST_FILLED_BYTES;
        let mut value = |found: &Captures<'_>| {
            let known = self.0.get(found[1].trim()).filter(|value| !value.is_empty() && value.len() <= bytes_left);
            bytes_left -= known.map_or(0, String::len);
            known.map_or(UNKNOWN, String::as_str)
        };
        // A variable may be written in terms of another.
        (0..3).fold(text.to_owned(), |text, _| VARIABLE.replace_all(&text, |found: &Captures<'_>| value(found)).into())
    }

    fn pairs(&self, list: &Value) -> Vec<(String, String)> {
        enabled(list).map(|(name, value)| (self.filled(name), self.filled(&value))).collect()
    }

    fn headers(&self, list: &Value) -> Vec<(String, String)> {
        self.pairs(list).into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect()
    }

    fn url(&self, url: &Value) -> Option<String> {
        let from_parts = || {
            let path = url["path"].as_array()?.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/");
            let query =
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(self.pairs(&url["query"])).finish();
            Some(format!("/{path}?{query}"))
        };
        let written = self.filled(&url.as_str().or(url["raw"].as_str()).map(String::from).or_else(from_parts)?);
        let (address, query) = written.split_once('?').unwrap_or((&written, ""));
        let gaps: HashMap<String, String> = self.pairs(&url["variable"]).into_iter().collect();
        let fill = |segment: &'_ str| match segment.strip_prefix(':') {
            Some(name) => gaps.get(name).filter(|value| !value.is_empty()).map_or(UNKNOWN, String::as_str).to_owned(),
            None => segment.to_owned(),
        };
        // The first segment is the host, or a variable for it.
        let path = address.split_once("://").map_or(address, |(_, rest)| rest).split('/').skip(1).map(fill);
        Some(format!("http://recorded.invalid/{}?{query}", Vec::from_iter(path).join("/")))
    }

    fn body(&self, body: &Value) -> Option<Payload> {
        match body["mode"].as_str()? {
            "raw" => {
                let text = self.filled(body["raw"].as_str()?);
                // A number's variable stands outside quotes.
                static BARE: LazyLock<Regex> = LazyLock::new(|| {
                    Regex::new(&format!(r"([:,\[]\s*){UNKNOWN}(\s*[,\]}}])")).expect("a fixed pattern")
                });
                Some(Payload::Text(BARE.replace_all(&text, format!("$1\"{UNKNOWN}\"$2")).into()))
            }
            mode @ ("urlencoded" | "formdata") => Some(Payload::Fields(self.pairs(&body[mode]))),
            _ => None,
        }
    }
}

pub(super) fn read(collection: &Value, hear: &mut Hear<'_>) {
    folder(collection, &Variables::default(), &[], hear);
}

fn credentials(auth: &Value, variables: &Variables) -> Vec<String> {
    let settings = auth.as_object().into_iter().flat_map(|members| members.values()).flat_map(enabled);
    let secret = settings.filter(|(name, _)| is_secret_name(name) || *name == "value");
    secret.map(|(_, value)| variables.filled(&value)).collect()
}

fn folder(item: &Value, outer: &Variables, inherited: &[String], hear: &mut Hear<'_>) {
    let mut variables = std::borrow::Cow::Borrowed(outer);
    let mut secrets = inherited.to_vec();
    for (name, value) in enabled(&item["variable"]) {
        secrets.extend(is_secret_name(name).then(|| value.clone()));
        variables.to_mut().0.insert(name.into(), value);
    }
    secrets.extend(credentials(&item["auth"], &variables));
    if let Some(request) = item.get("request") {
        secrets.extend(credentials(&request["auth"], &variables));
        // A saved example shows what the reply holds, and so which later values come from it.
        let mut examples = item["response"].as_array().into_iter().flatten();
        let example = examples.find(|one| one["code"].as_u64().is_some_and(|status| status < 300));
        let exchange = |url| Exchange {
            method: request["method"].as_str().unwrap_or("GET").to_uppercase(),
            url,
            headers: variables.headers(&request["header"]),
            body: variables.body(&request["body"]),
            credentials: secrets.clone(),
            status: None,
            reply_headers: example.map(|example| variables.headers(&example["header"])).unwrap_or_default(),
            reply: example.and_then(|example| serde_json::from_str(example["body"].as_str()?).ok()),
        };
        hear(variables.url(request.get("url").unwrap_or(request)).map(exchange));
    }
    item["item"].as_array().into_iter().flatten().for_each(|inner| folder(inner, &variables, &secrets, hear));
}
