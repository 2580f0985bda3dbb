use restest_report::plural;
use serde_json::json;

use super::USUAL_BUDGET;
use crate::console;
use crate::exit::{Exit, Refusal};
use crate::inputs::Inputs;
use crate::options::Check;
use crate::process::Process;

pub fn check(given: &Check, process: &Process) -> Result<Exit, Refusal> {
    let (inputs, ()) =
        Inputs::read(&given.document, &given.access, &given.generation, USUAL_BUDGET, process, |_| Ok(()))?;
    let api = &inputs.document.api;
    let operations: Vec<&str> =
        inputs.generator.testable.iter().map(|position| &*api.operations[*position].name).collect();
    let (skipped, notices) = (&inputs.skipped, inputs.all_notices());
    if given.json {
        console::print(&format!("{:#}\n", json!({"operations": operations, "skipped": skipped, "notices": notices})));
    } else {
        operations.iter().for_each(|operation| _ = console::line(&format!("ok       {operation}")));
        skipped.iter().for_each(|one| _ = console::line(&format!("skipped  {}: {}", one.operation, one.reason)));
        notices.iter().for_each(|notice| _ = console::line(&format!("note     {notice}")));
        let counts = (plural(operations.len(), "operation"), skipped.len(), plural(notices.len(), "notice"));
        console::line(&format!("{}: {} can be tested, {} skipped, {}", api.title, counts.0, counts.1, counts.2));
    }
    inputs.emptiness().into_iter().for_each(console::error);
    Ok(Exit::NothingTested.when(operations.is_empty()))
}
