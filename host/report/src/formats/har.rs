//! HAR 1.2, written as the run goes so that it costs no memory.

use std::io::{self, Write};

use jiff::{SignedDuration, Timestamp};
use restest_plugin_api::{Content, Event, Interaction, Listener};
use serde_json::{Value, json};

use crate::model::Report;

/// Browsers and most other readers hold the whole file as one string.
const MOST_BYTES: usize = 256 << 20;

pub struct Har<W> {
    out: W,
    began: Timestamp,
    bytes: usize,
    left_out: u64,
    outcome: io::Result<()>,
}

fn pairs<T: AsRef<str>>(pairs: impl Iterator<Item = (T, T)>) -> Value {
    pairs.map(|(name, value)| json!({"name": name.as_ref(), "value": value.as_ref()})).collect()
}

/// `marker` names the member that says the text is base64; HAR has one only for replies.
fn content(body: &Content, media_type: Option<&str>, marker: &str) -> Value {
    let text = body.text.as_deref().or(body.base64.as_deref()).unwrap_or_default();
    let mut content = json!({"mimeType": media_type.unwrap_or_default(), "text": text});
    if body.base64.is_some() {
        content[marker] = "base64".into();
    }
    content
}

fn entry(interaction: &Interaction, began: Timestamp) -> Value {
    let (request, none) = (&interaction.request, Default::default());
    let response = interaction.response.as_ref().unwrap_or(&none);
    let query = request.url.split_once('?').map_or("", |(_, query)| query);
    let since = SignedDuration::try_from_secs_f64(interaction.sent_at).unwrap_or_default();
    let milliseconds = ((interaction.done_at - interaction.sent_at) * 1e6).round() / 1e3;
    let mut entry = json!({
        "startedDateTime": format!("{:.3}", began.checked_add(since).unwrap_or(began)),
        "time": milliseconds,
        "request": {
            "method": request.method, "url": request.url, "httpVersion": "HTTP/1.1", "cookies": [],
            "headers": pairs(request.headers.iter().map(|(name, value)| (name, value))),
            "queryString": pairs(url::form_urlencoded::parse(query.as_bytes())),
            "headersSize": -1, "bodySize": request.body.as_ref().map_or(0, |body| body.bytes().len()),
        },
        "response": {
            "status": response.status, "statusText": "", "httpVersion": "HTTP/1.1", "cookies": [],
            "headers": pairs(response.headers.iter().map(|(name, value)| (name, value))),
            "content": content(&response.body, response.header("content-type"), "encoding"),
            "redirectURL": response.header("location").filter(|_| response.status / 100 == 3).unwrap_or_default(),
            "headersSize": -1, "bodySize": -1,
        },
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
        "comment": interaction.failure.as_deref().unwrap_or(&interaction.case.operation),
    });
    entry["response"]["content"]["size"] = response.body.bytes().len().into();
    if let Some(body) = &request.body {
        entry["request"]["postData"] = content(body, request.header("content-type"), "_encoding");
    }
    entry
}

impl<W: Write> Har<W> {
    /// `began` is in RFC 3339.
    pub fn new(mut out: W, began: &str) -> Self {
        let creator = json!({"name": "restest", "version": env!("CARGO_PKG_VERSION")});
        let outcome = write!(out, r#"{{"log":{{"version":"1.2","creator":{creator},"entries":["#);
        Self { out, began: began.parse().unwrap_or_default(), bytes: 0, left_out: 0, outcome }
    }

    fn add(&mut self, interaction: &Interaction) {
        if self.bytes >= MOST_BYTES || self.outcome.is_err() {
            return self.left_out += 1;
        }
        let text = format!("{}\n{}", if self.bytes == 0 { "" } else { "," }, entry(interaction, self.began));
        self.bytes += text.len();
        self.outcome = self.out.write_all(text.as_bytes());
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.outcome?;
        let comment = match self.left_out {
            0 => "Credentials are left out.".into(),
            count => format!("Credentials are left out, and so are {count} requests past {} MiB.", MOST_BYTES >> 20),
        };
        writeln!(self.out, "\n],\"comment\":{}}}}}", Value::from(comment))?;
        self.out.flush()
    }
}

impl<W: Write> Listener for Har<W> {
    fn hear(&mut self, event: &Event) {
        if let Event::Interaction(interaction) = event {
            self.add(interaction);
        }
    }
}

/// For a report that is all there is of a run: the steps of its findings.
pub fn of_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut har = Har::new(out, &report.started_at);
    report.findings.iter().flat_map(|fault| &fault.steps).for_each(|step| har.add(step));
    har.finish()
}
