//! A router and its document may disagree about a path's last slash. A redirect that changes only that names the
//! same operation, so it is followed, and later requests go there at once.

use std::sync::atomic::{AtomicBool, Ordering};

use restest_document::{Api, Operation};
use restest_plugin_api::{Request, Response};
use url::Url;

/// For each operation, whether the router wants the other spelling.
pub(crate) struct Slashes(Vec<AtomicBool>);

fn toggle(request: &mut Request) {
    let end = request.url.find('?').unwrap_or(request.url.len());
    match request.url[..end].ends_with('/') {
        true => _ = request.url.remove(end - 1),
        false => request.url.insert(end, '/'),
    }
}

fn is_as_written(operation: &Operation, request: &Request) -> bool {
    request.path().ends_with('/') == (operation.template.trimmed().len() < operation.template.segments.len())
}

impl Slashes {
    pub fn new(operations: usize) -> Self {
        Self((0..operations).map(|_| AtomicBool::new(false)).collect())
    }

    pub fn respell(&self, api: &Api, operation: usize, request: &mut Request) {
        if self.0[operation].load(Ordering::Relaxed) && is_as_written(&api.operations[operation], request) {
            toggle(request);
        }
    }

    /// Whether the reply was such a redirect. If so, the request now has the other spelling.
    pub fn follow(&self, api: &Api, position: usize, request: &mut Request, reply: &Response) -> bool {
        let operation = &api.operations[position];
        // After a write, a 302 may only mean that it is done.
        if !(matches!(reply.status, 301 | 307 | 308) || (reply.status == 302 && operation.is_safe())) {
            return false;
        }
        // Behind a proxy the API may not know its own origin, so only the path is compared, and the origin is kept.
        let Ok(from) = Url::parse(&request.url) else { return false };
        let Some(Ok(to)) = reply.header("location").map(|location| from.join(location)) else { return false };
        let decoded = |url: &Url| percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
        let (from, to) = (decoded(&from), decoded(&to));
        let is_its_twin = |other: &Operation| {
            let (mine, theirs) = (&operation.template, &other.template);
            other.method == operation.method
                && other.name != operation.name
                && mine.starts_with(theirs)
                && theirs.starts_with(mine)
        };
        let follows = (format!("{from}/") == to || (format!("{to}/") == from && !to.is_empty()))
            && is_as_written(operation, request)
            && !api.operations.iter().any(is_its_twin);
        if follows {
            self.0[position].store(true, Ordering::Relaxed);
            toggle(request);
        }
        follows
    }
}
