//! Before a crash or a race fails a gate, its steps are sent once more with nothing else going on. One that needed the
//! run's own load comes and goes on any build.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use restest_campaign::Replayer;
use restest_checks::again::Verdict;
use restest_judge::is_a_server_error;
use restest_model::{Inquiry, Pass};
use restest_plugin_api::{HIDDEN, Interaction, Severity};
use restest_report::{Fault, Report};

use crate::compile::inquiry;
use crate::process::Process;
use crate::wiring::Wiring;

/// A fault may need a random name to be of some form, or lose a race.
const TRIES: usize = 3;

/// The verdict of each try, up to the first that shows the fault.
pub fn verdicts(replayer: &mut Replayer<'_>, fault: &Fault, process: &Process) -> Vec<Verdict> {
    let recall = Inquiry { pass: Pass::Recall, background: fault.background.clone(), ..inquiry(fault) };
    let mut verdicts = vec![];
    while verdicts.len() < TRIES && verdicts.last() != Some(&Verdict::StillThere) {
        verdicts.push(match process.signals.count.load(Ordering::Relaxed) {
            0 => replayer.finding(recall.clone(), &fault.signature),
            _ => Verdict::Unknown("a signal stopped the run first".into()),
        });
    }
    // A secret that one server issued means nothing to another. With any text in its place, only a sighting counts.
    if matches!(verdicts.last(), Some(Verdict::Unknown(_)))
        && let Some(steps) = without_secrets(&fault.steps)
        && replayer.finding(Inquiry { steps, ..recall }, &fault.signature) == Verdict::StillThere
    {
        verdicts.push(Verdict::StillThere);
    }
    verdicts
}

/// `None` if they hold none.
fn without_secrets(steps: &[Arc<Interaction>]) -> Option<Vec<Arc<Interaction>>> {
    let text = serde_json::to_string(steps).ok()?;
    let labelled = format!("{HIDDEN}(");
    serde_json::from_str(&text.replace(&labelled, "secret(")).ok().filter(|_| text.contains(&labelled))
}

pub fn at_new_crashes(report: &mut Report, mut replayer: Replayer<'_>, wiring: &Wiring<'_>) {
    let is_due = |fault: &&mut Fault| {
        let is_new = !fault.known && fault.severity == Severity::Error;
        is_new && (is_a_server_error(&fault.kind) || fault.kind == "race") && fault.stands_alone == Some(true)
    };
    for fault in report.findings.iter_mut().filter(is_due) {
        if verdicts(&mut replayer, fault, wiring.process).iter().all(|verdict| *verdict == Verdict::Fixed) {
            (fault.severity, fault.confirmed) = (Severity::Warning, Some(false));
            fault.remark = Some("it didn't repeat once the API was idle, so it may come from load".into());
        }
    }
    if wiring.config.cleanup && replayer.sent > 0 {
        replayer.clean_up();
    }
}
