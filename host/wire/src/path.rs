//! Fills a path's gaps, and refuses any value that would lead somewhere else.

use percent_encoding::percent_decode_str;
use restest_document::{Api, Layout, Operation, Piece};
use restest_plugin_api::{Case, Location};

use crate::style::{Escape, carried, single};

/// The percent-encoded path of a case, without the base.
pub fn path_of(api: &Api, operation: &Operation, case: &Case) -> Result<String, Unsendable> {
    let mut path = String::with_capacity(operation.name.len() + 32);
    for segment in &operation.template.segments {
        path.push('/');
        let start = path.len();
        for piece in segment {
            match piece {
                Piece::Text(text) => path.push_str(&Escape::Fixed.apply(text)),
                Piece::Gap(name) => {
                    let value = case.parameter(Location::Path, name).ok_or(Unsendable("a path value is missing"))?;
                    let declared = operation.parameter(Location::Path, name);
                    let layout = declared.map_or(Layout::SIMPLE, |declared| declared.layout);
                    let escape = if layout.allow_reserved { Escape::ReservedInPath } else { Escape::Url };
                    let text = single(name, &carried(declared, value), layout, escape);
                    if text.is_empty() {
                        return Err(Unsendable("a path value is empty"));
                    }
                    path.push_str(&text);
                }
            }
        }
        if !segment.is_empty() && !stays_in_place(&percent_decode_str(&path[start..]).decode_utf8_lossy()) {
            return Err(Unsendable("a path segment would be tidied away"));
        }
    }
    let leads_elsewhere = |path: &str| {
        let found = api.route(path);
        !found.is_empty() && found.iter().all(|other| api.operations[*other].name != operation.name)
    };
    // Some servers and proxies decode a slash before they route.
    if leads_elsewhere(&path) || (path.contains("%2F") && leads_elsewhere(&path.replace("%2F", "/"))) {
        return Err(Unsendable("the path would lead to another operation"));
    }
    Ok(path)
}

/// Whether no client or server will drop the segment, or climb with it: `DELETE /u/1/p/..` deletes the parent.
pub(crate) fn stays_in_place(decoded: &str) -> bool {
    decoded.split(['/', '\\']).all(|part| !matches!(part.trim(), "" | "." | ".."))
}

/// Why a case can't go on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsendable(pub &'static str);
