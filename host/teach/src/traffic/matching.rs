//! Which operation a recorded request is to, whatever host and prefix it was recorded on, and its values as a case.

use foldhash::HashSet;
use restest_document::schema::{SchemaId, Types};
use restest_document::{Api, Layout, MediaKind, Operation, Param, Piece, Style};
use restest_plugin_api::{Body, Case, Location, Parameter};
use restest_wire::reread::from_text;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::exchange::{Exchange, Payload};

const MOST_BODY_BYTES: usize = 64 << 10;
const MOST_PREFIX_SEGMENTS: usize = 8;
const MOST_PREFIXES: usize = 64;
const ASSETS: [&str; 16] = [
    "html", "js", "mjs", "css", "map", "png", "jpg", "jpeg", "gif", "svg", "webp", "ico", "woff", "woff2", "ttf",
    "wasm",
];

pub(super) fn address(written: &str) -> Option<Url> {
    Url::parse(written).ok()
}

/// Pages, their scripts and pictures, and preflights: nobody expects these to be operations.
pub(super) fn is_for_the_browser(exchange: &Exchange, url: &Url) -> bool {
    let label = exchange.reply_headers.iter().find(|(name, _)| name == "content-type").map_or("", |(_, label)| label);
    let is_asset = ["text/html", "text/css", "javascript", "image/", "font/"].iter().any(|kind| label.contains(kind))
        || url.path().rsplit_once('.').is_some_and(|(_, extension)| ASSETS.contains(&extension));
    exchange.method == "OPTIONS" || !url.scheme().starts_with("http") || (exchange.method == "GET" && is_asset)
}

/// A path with no id or token in it, fit to be shown.
pub(super) fn outline(path: &str) -> String {
    let is_word = |segment: &str| {
        let is_version = segment.len() <= 3 && segment.starts_with('v');
        is_version
            || (segment.len() <= 24 && segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte)))
    };
    Vec::from_iter(path.split('/').take(12).map(|segment| if is_word(segment) { segment } else { "*" })).join("/")
}

#[derive(Default)]
pub(super) struct Matcher {
    /// The hosts and prefixes that the API has been seen under.
    prefixes: HashSet<String>,
}

impl Matcher {
    fn route(&mut self, api: &Api, exchange: &Exchange, url: &Url) -> Option<(usize, Vec<String>)> {
        let path = url.path().trim_end_matches('/');
        let mut fitting = vec![];
        for start in path.match_indices('/').map(|(start, _)| start).chain([path.len()]).take(MOST_PREFIX_SEGMENTS) {
            for rest in [path[start..].to_owned(), format!("{}/", &path[start..])] {
                let mut routed = api
                    .route(&rest)
                    .iter()
                    .filter(|one| api.operations[**one].method.eq_ignore_ascii_case(&exchange.method));
                let found = routed.find_map(|one| Some((*one, api.operations[*one].template.capture(&rest)?)));
                fitting.extend(
                    found.map(|found| {
                        (format!("{}{}", url.host_str().unwrap_or_default(), &path[..start]), start, found)
                    }),
                );
            }
        }
        let fixed_segments = |operation: usize| {
            api.operations[operation]
                .template
                .segments
                .iter()
                .filter(|segment| matches!(segment[..], [Piece::Text(_)]))
                .count()
        };
        // A template of gaps alone fits the end of any path, so it counts only under a prefix that is known.
        fitting.retain(|(prefix, start, (operation, _))| {
            fixed_segments(*operation) > 0
                || self.prefixes.contains(prefix)
                || (*start == 0 && !is_for_the_browser(exchange, url))
        });
        let (prefix, _, found) =
            fitting.into_iter().rev().max_by_key(|(.., (operation, _))| fixed_segments(*operation))?;
        if self.prefixes.len() < MOST_PREFIXES {
            self.prefixes.insert(prefix);
        }
        Some(found)
    }

    pub fn case_of(&mut self, api: &Api, exchange: &Exchange, url: &Url) -> Option<(usize, Case)> {
        let (position, gaps) = self.route(api, exchange, url)?;
        let operation = &api.operations[position];
        let query: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        let mut case = Case::new(operation.name.clone(), "traffic");
        for declared in &operation.parameters {
            let value = match declared.location {
                Location::Path => {
                    let text = operation.template.gaps().zip(&gaps).find(|(gap, _)| *gap == declared.name);
                    text.map(|(_, text)| from_text(&api.schemas, declared.schema, text, declared.layout))
                }
                Location::Query => parameter(api, declared, &declared.name, &query),
                Location::Header => parameter(api, declared, &declared.name.to_lowercase(), &exchange.headers),
                Location::Cookie | Location::Body => None,
            };
            case.parameters.extend(value.map(|value| Parameter::new(declared.location, &declared.name, value)));
        }
        case.body = body(api, operation, exchange);
        Some((position, case))
    }
}

fn parameter(api: &Api, declared: &Param, name: &str, pairs: &[(String, String)]) -> Option<Value> {
    if declared.layout.style == Style::DeepObject {
        let inner = |(key, text): &(String, String)| {
            Some((key.strip_prefix(name)?.strip_prefix('[')?.strip_suffix(']')?.to_owned(), text.clone()))
        };
        let members: Vec<_> = pairs.iter().filter_map(inner).collect();
        return (!members.is_empty()).then(|| object(api, declared.schema, &members));
    }
    field(api, Some(declared.schema), declared.layout, name, pairs)
}

fn field(api: &Api, schema: Option<SchemaId>, layout: Layout, name: &str, pairs: &[(String, String)]) -> Option<Value> {
    let read = |schema: Option<SchemaId>, text: &str| {
        schema.map_or_else(|| text.into(), |id| from_text(&api.schemas, id, text, layout))
    };
    let texts: Vec<&str> = pairs.iter().filter(|(key, _)| key == name).map(|(_, text)| text.as_str()).collect();
    match texts[..] {
        [] => None,
        [first, ..] if texts.len() == 1 || schema.is_some_and(|id| !api.schemas[id].types.has(Types::ARRAY)) => {
            Some(read(schema, first))
        }
        _ => Some(texts.iter().map(|text| read(schema.and_then(|id| api.schemas.items(id)), text)).collect()),
    }
}

fn object(api: &Api, schema: SchemaId, pairs: &[(String, String)]) -> Value {
    const MOST_FIELDS: usize = 500;
    let pairs = &pairs[..pairs.len().min(MOST_FIELDS)];
    let member = |(name, _): &(String, String)| {
        Some((name.clone(), field(api, api.schemas.member(schema, name), Layout::FORM, name, pairs)?))
    };
    pairs.iter().filter_map(member).collect()
}

fn body(api: &Api, operation: &Operation, exchange: &Exchange) -> Option<Body> {
    let all = &operation.body.as_ref()?.media;
    let label = exchange.headers.iter().find(|(name, _)| name == "content-type").map(|(_, label)| MediaKind::of(label));
    let media = all.iter().find(|media| Some(MediaKind::of(&media.media_type)) == label).or(all.first())?;
    let value = match (exchange.body.as_ref()?, MediaKind::of(&media.media_type)) {
        (Payload::Text(text), _) if text.len() > MOST_BODY_BYTES => return None,
        (Payload::Fields(fields), _) => object(api, media.schema, fields),
        (Payload::Text(text), MediaKind::Json) => serde_json::from_str(text).ok()?,
        (Payload::Text(text), MediaKind::Form) => {
            object(api, media.schema, &Vec::from_iter(form_urlencoded::parse(text.as_bytes()).into_owned()))
        }
        (Payload::Text(text), MediaKind::Text) => text.as_str().into(),
        _ => return None,
    };
    Some(Body::new(&media.media_type, value))
}
