//! Puts holes into the bytes of a saved request, and leaves all else as it was sent.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use restest_plugin_api::{Content, Interaction, Location, Request, Value};
use restest_wire::text_of;

use super::holes::{Holes, Spelling};

const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Shorter text may be in a body by chance.
const DISTINCTIVE: usize = 5;

/// One value of a request, and what takes its place.
pub struct Swap {
    pub location: Location,
    /// The parameter's name, or for a body the place.
    pub name: String,
    pub old: Value,
    pub new: Value,
}

pub fn in_url(text: &str) -> String {
    utf8_percent_encode(text, IN_A_URL).to_string()
}

/// How a value is written in a request's body.
pub fn body_spelling(step: &Interaction) -> Spelling {
    let Some(body) = step.case.body.as_ref().filter(|body| body.raw.is_none()) else { return Spelling::Plain };
    let sent = step.request.body.as_ref().and_then(|sent| sent.text.as_deref());
    if sent == Some(&body.value.to_string()) {
        Spelling::InJson
    } else if body.media_type.contains("x-www-form-urlencoded") {
        Spelling::InUrl
    } else {
        Spelling::Plain
    }
}

/// A percent-encoded part, with `new` in place of `old` if it holds that.
fn swapped_part(part: &str, old: &str, new: &str) -> Option<String> {
    if percent_decode_str(part).decode_utf8_lossy() == old {
        return Some(in_url(new));
    }
    part.contains(&in_url(old)).then(|| part.replacen(&in_url(old), &in_url(new), 1))
}

fn in_path(url: &str, operation: &str, name: &str, old: &str, new: &str) -> Option<String> {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let template = operation.split(['?', '#']).next()?;
    let from_the_end = template.rsplit('/').position(|segment| segment.contains(&format!("{{{name}}}")))?;
    let mut segments: Vec<String> = address.split('/').map(String::from).collect();
    let position = segments.len().checked_sub(from_the_end + 1)?;
    segments[position] = swapped_part(&segments[position], old, new)?;
    Some(segments.join("/") + query)
}

/// For a query or a form.
fn in_pairs(pairs: &str, name: &str, old: &str, new: &str) -> Option<String> {
    let mut all: Vec<String> = pairs.split('&').map(String::from).collect();
    let swapped = |pair: &String| {
        let (key, value) = pair.split_once('=')?;
        let is_named = percent_decode_str(key).decode_utf8_lossy().split(['[', ']', '.']).any(|part| part == name);
        Some(format!("{key}={}", swapped_part(value, old, new).filter(|_| is_named || key == in_url(name))?))
    };
    let (position, pair) = all.iter().enumerate().find_map(|(position, pair)| Some((position, swapped(pair)?)))?;
    all[position] = pair;
    Some(all.join("&"))
}

/// For multipart, XML and plain text.
fn in_other_body(body: &str, old: &str, new: &str) -> Option<String> {
    for (before, after) in [("\r\n\r\n", "\r\n"), (">", "<"), ("\"", "\"")] {
        let framed = format!("{before}{old}{after}");
        if body.matches(&framed).count() == 1 {
            return Some(body.replace(&framed, &format!("{before}{new}{after}")));
        }
    }
    (old.len() >= DISTINCTIVE && body.contains(old)).then(|| body.replace(old, new))
}

/// `None` if the value can't be found in the request. A JSON body is left to the caller, who writes it anew.
pub fn splice(request: &mut Request, step: &Interaction, swap: &Swap, holes: &Holes) -> Option<()> {
    let (old, new) = (&*text_of(&swap.old), &holes.text(&swap.new));
    match swap.location {
        Location::Path => request.url = in_path(&request.url, &step.case.operation, &swap.name, old, new)?,
        Location::Query => {
            let (address, query) = request.url.split_once('?')?;
            request.url = format!("{address}?{}", in_pairs(query, &swap.name, old, new)?);
        }
        Location::Header | Location::Cookie => {
            let name = if swap.location == Location::Cookie { "cookie" } else { &swap.name };
            let is_it =
                |(known, value): &&mut (String, String)| known.eq_ignore_ascii_case(name) && value.contains(old);
            let (_, value) = request.headers.iter_mut().find(is_it)?;
            *value = value.replacen(old, new, 1);
        }
        Location::Body => {
            let body = request.body.as_ref()?.text.as_deref()?;
            let member = swap.name.rsplit('.').next()?.trim_end_matches("[]");
            request.body = Some(Content::new(match body_spelling(step) {
                Spelling::InJson => return Some(()),
                Spelling::InUrl => in_pairs(body, member, old, new)?,
                _ => in_other_body(body, old, new)?,
            }));
        }
    }
    Some(())
}
