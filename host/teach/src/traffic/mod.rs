//! Recorded requests, matched to operations. No credential that they hold is kept.

mod exchange;
mod har;
mod links;
mod matching;
mod postman;
mod recorded;
mod secrets;

use std::collections::BTreeSet;
use std::io::BufRead;

use foldhash::HashMap;
use restest_document::Api;
use restest_text::Problem;

use exchange::Exchange;
pub use recorded::{Link, Recorded};

pub const MOST_RECORDING_BYTES: u64 = 512 << 20;
const MOST_FOR_AN_OPERATION: usize = 32;
const MOST_UNMATCHED: usize = 1_000;
const UNMATCHED_SHOWN: usize = 12;

#[derive(Default)]
pub struct Traffic {
    /// By the position of their operation.
    pub requests: HashMap<usize, Vec<Recorded>>,
    /// Every credential seen so far. One may turn up in a request that was read before it.
    secrets: secrets::Secrets,
}

struct Reading<'a> {
    api: &'a Api,
    traffic: &'a mut Traffic,
    matcher: matching::Matcher,
    given: links::Given,
    unmatched: BTreeSet<String>,
    matched: usize,
    refused: usize,
    unreadable: usize,
}

impl Traffic {
    /// Adds a HAR file or a Postman collection, one request at a time. Returns notices about what it couldn't use.
    pub fn read(&mut self, name: &str, file: impl BufRead, api: &Api) -> Result<Vec<String>, Problem> {
        let (matcher, given, unmatched, matched, refused, unreadable) = Default::default();
        let mut reading = Reading { api, traffic: self, matcher, given, unmatched, matched, refused, unreadable };
        let collection = har::read(file, &mut |exchange| reading.hear(exchange));
        if let Some(collection) = collection.map_err(|(line, why)| Problem::new(name, line, why))? {
            postman::read(&collection, &mut |exchange| reading.hear(exchange));
        }
        let Reading { unmatched, matched, refused, unreadable, .. } = reading;
        let shown = self.secrets.purge(&mut self.requests, unmatched.into_iter().collect());
        let mut notices = vec![];
        if !shown.is_empty() {
            let more = shown
                .len()
                .checked_sub(UNMATCHED_SHOWN)
                .filter(|more| *more > 0)
                .map(|more| format!(", and {more} more"));
            let listed = shown[..shown.len().min(UNMATCHED_SHOWN)].join(", ");
            notices.push(format!("no operation matches {listed}{}", more.unwrap_or_default()));
        }
        notices.extend(
            (unreadable > 0).then(|| format!("{unreadable} of its entries have no method or address that can be read")),
        );
        notices.extend(
            (matched == 0 && refused > 0).then(|| "the API refused each of its requests, so none is used".into()),
        );
        notices.extend((matched + refused == 0).then(|| "none of its requests is to this API".into()));
        Ok(notices.into_iter().map(|notice: String| Problem::new(name, None, notice).to_string()).collect())
    }
}

impl Reading<'_> {
    fn hear(&mut self, exchange: Option<Exchange>) {
        let Some((url, exchange)) = exchange.and_then(|exchange| Some((matching::address(&exchange.url)?, exchange)))
        else {
            self.unreadable += 1;
            return;
        };
        self.traffic.secrets.hear(self.api, &exchange, &url);
        let Some((operation, mut case)) = self.matcher.case_of(self.api, &exchange, &url) else {
            if !matching::is_for_the_browser(&exchange, &url) && self.unmatched.len() < MOST_UNMATCHED {
                self.unmatched.insert(format!("{} {}", exchange.method, matching::outline(url.path())));
            }
            return;
        };
        if exchange.status >= Some(400) {
            self.refused += 1;
            return;
        }
        self.matched += 1;
        let links = self.given.links_in(self.api, operation, &case);
        self.given.hear(self.api, operation, &case, &exchange);
        let is_whole = self.traffic.secrets.take_out_by_name(self.api, &mut case);
        let known = self.traffic.requests.entry(operation).or_default();
        let is_the_same = |other: &Recorded| other.case.parameters == case.parameters && other.case.body == case.body;
        if known.len() < MOST_FOR_AN_OPERATION && !known.iter().any(is_the_same) {
            known.push(Recorded { case, links, is_whole });
        }
    }
}
