//! What several formats write alike.

use std::io::{self, Write};

use restest_plugin_api::Interaction;

use crate::model::Fault;
use crate::text::plain;

pub fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    Ok(serde_json::to_writer_pretty(out, value)?)
}

pub fn outcome(step: &Interaction) -> String {
    step.status().map_or_else(|| "no reply".into(), |status| status.to_string())
}

/// A finding in a few lines of plain text.
pub fn account(fault: &Fault) -> String {
    let mut lines = vec![format!("{}: {} (id {}, seen {}×)", fault.kind, fault.message, fault.id, fault.count)];
    lines.extend(fault.gate_note());
    for step in fault.steps.split_last().map_or(&[][..], |(_, earlier)| earlier) {
        lines.push(format!("after {} {} ({})", step.request.method, step.request.url, outcome(step)));
    }
    lines.push(fault.curl.clone());
    lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}
