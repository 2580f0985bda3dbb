use restest_report::plural;
use serde_json::json;

use crate::config::Config;
use crate::console;
use crate::document::Document;
use crate::exit::{Exit, Refusal};
use crate::options::{Check, RunOptions};
use crate::process::Process;
use crate::project::Project;
use crate::wiring::Wiring;

pub fn check(given: Check, project: &Project, process: &Process) -> Result<Exit, Refusal> {
    let config = &Config::new(
        RunOptions { access: given.access, generation: given.generation, ..Default::default() },
        &[],
        project,
    )?;
    let Document { api, notices, .. } = Document::read(&project.document(given.document)?, config, process)?;
    let mut wiring = Wiring::new(config, api.clone(), process)?;
    wiring.notices.extend(notices);
    let (generator, _) = wiring.generator(false)?;
    let operations: Vec<&str> = generator.testable.iter().map(|position| &*api.operations[*position].name).collect();
    let (skipped, left_out, notices) = (wiring.skipped(&generator), &generator.left_out, wiring.shown_notices(true));
    let workflows: Vec<&str> = wiring.model.workflows.iter().map(|workflow| workflow.id.as_str()).collect();
    if given.json {
        let facts = json!({"operations": operations, "skipped": skipped, "leftOut": left_out, "workflows": workflows, "notices": notices});
        console::print(&format!("{facts:#}\n"));
    } else {
        let mut lines: Vec<String> = operations.iter().map(|operation| format!("ok       {operation}")).collect();
        lines.extend(workflows.iter().map(|id| format!("ok       workflow {id}")));
        lines.extend(left_out.iter().map(|one| format!("left out {}: {}", one.operation, one.reason)));
        lines.extend(skipped.iter().map(|one| format!("skipped  {}: {}", one.operation, one.reason)));
        lines.extend(notices.iter().map(|notice| format!("note     {notice}")));
        let (testable, noted) = (plural(operations.len(), "operation"), plural(notices.len(), "notice"));
        lines.push(format!("{}: {testable} can be tested, {} skipped, {noted}", api.title, skipped.len()));
        if !left_out.is_empty() {
            let count = plural(left_out.len(), "operation");
            lines.push(format!("{count} left out. If anything on this API may be changed, add --disposable."));
        }
        for line in lines {
            console::line(&line);
        }
    }
    if let Some(why) = wiring.emptiness(&generator) {
        console::error(why);
    }
    Ok(Exit::NothingTested.when(operations.is_empty()))
}
