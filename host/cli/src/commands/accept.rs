use restest_report::{Report, plural};
use restest_text::{Parsed, RepeatedKeys};
use serde_json::json;

use crate::earlier::{Folder, REPORT};
use crate::exit::{Exit, Refusal};
use crate::options::Accept;
use crate::project::edit::{NewEntry, with_entries};
use crate::project::{FILE, Project};
use crate::{console, files};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What an id of a report stands for, in a line.
fn about(report: &Report, id: &str) -> Option<String> {
    let cause = report.causes.iter().find(|cause| cause.id == id);
    let finding = || report.findings.iter().find(|fault| fault.id == id);
    let line = cause.map(|cause| format!("{}: {}", cause.kind, cause.title));
    line.or_else(|| finding().map(|fault| format!("{} at {}", fault.kind, fault.operation)))
}

pub fn accept(given: Accept, project: &Project) -> Result<Exit, Refusal> {
    let lacking =
        || format!("there is no {FILE} here; make one with `restest init DOCUMENT`, or name one with --project");
    let path = project.file.as_ref().ok_or_else(lacking)?;
    let (name, reason) = (path.display().to_string(), given.reason.trim());
    if reason.is_empty() {
        return Err("--reason is empty; say why these needn't fail the run".into());
    } else if let Some(until) = given.until.filter(|until| *until < jiff::Zoned::now().date()) {
        return Err(format!("--until {until} has passed; give a later day").into());
    }
    // The ids may come from a run in CI, so the last run here needn't have them.
    let folder = Folder(given.out.unwrap_or_else(|| project.out()));
    let report = folder.read_report().ok();
    let mut entries: Vec<NewEntry> = vec![];
    for id in &given.ids {
        let mut value = json!({"id": id, "reason": reason});
        if let Some(until) = given.until {
            value["until"] = until.to_string().into();
        }
        let is_there =
            project.accepted.iter().any(|old| (old.name(), &*old.reason, old.until) == (id, reason, given.until));
        let about = report.as_ref().and_then(|report| about(report, id));
        if report.is_some() && about.is_none() {
            console::note(&format!("{} has no cause or finding {id}; check the id", folder.0.join(REPORT).display()));
        }
        if !is_there && entries.iter().all(|entry| entry.value != value) {
            entries.push(NewEntry { value, about: about.map(|line| restest_text::shortened(&line, 110)) });
        }
    }
    if entries.is_empty() {
        console::line(&format!("{name} has that already."));
        return Ok(Exit::Clean);
    }
    let bytes = files::read(path).map_err(|why| format!("{name}: {why}"))?;
    let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    let unplaced = || format!("no place was found in {name} for another entry; write `accept` as a plain list");
    let text = with_entries(&Parsed::new(&name, bytes, RepeatedKeys::Refuse)?, &entries).ok_or_else(unplaced)?;
    files::replace(path, [mark, &text].concat().as_bytes())
        .map_err(|error| format!("{name} can't be written: {error}"))?;
    console::line(&format!("Added {} to `accept` in {name}.", plural(entries.len(), "entry")));
    Ok(Exit::Clean)
}
