use std::collections::HashSet;

use restest_campaign::{Rechecker, Replayer};
use restest_checks::again::Verdict;
use restest_plugin_api::{Credentials, Interaction, Severity};
use restest_report::{Fault, plural};
use restest_store::Stored;

use super::recheck::judge_store;
use crate::causes::causes_of;
use crate::compile::inquiry;
use crate::config::Config;
use crate::console;
use crate::earlier::{Folder, RECORD, REPORT, STORE};
use crate::exit::{Exit, Refusal};
use crate::options::{Generation, Replay, RunOptions};
use crate::process::Process;
use crate::project::Project;
use crate::record::Record;
use crate::wiring::Wiring;

pub fn replay(given: Replay, project: &Project, process: &Process) -> Result<Exit, Refusal> {
    let folder = Folder::holding(&project.earlier_run(given.dir)?);
    let has = |name| folder.0.join(name).is_file();
    // A run that was killed left a store and no report.
    let report = (has(REPORT) || !has(STORE)).then(|| folder.read_report()).transpose()?;
    if report.as_ref().is_some_and(|report| report.findings.is_empty()) && !given.all && given.finding.is_none() {
        console::line("That run had no findings.");
        return Ok(Exit::Clean);
    }
    let needs_store = given.all || (has(STORE) && !(has(RECORD) && report.is_some()));
    let (store, record): (Option<Stored>, Record) = match needs_store {
        true => folder.open_store().map(|(store, record)| (Some(store), record))?,
        false => (None, folder.read(RECORD)?),
    };
    let generation = Generation {
        plugins: given.plugins,
        settings: given.settings,
        disposable: given.disposable,
        ..Default::default()
    };
    let config =
        &Config::new(RunOptions { access: given.access, generation, ..Default::default() }, &record.settings, project)?;
    let mut wiring = Wiring::recorded(config, &record, process)?;
    let lacks_signer =
        report.as_ref().is_some_and(|report| report.was_signed()) && wiring.plugins.providing("signer").count() == 0;
    let findings = match (report, &store) {
        (Some(report), _) => report.findings,
        (None, Some(store)) => judge_store(&wiring, store, &record, &mut |_| {})?.findings,
        (None, None) => vec![],
    };
    let cause = causes_of(&findings).into_iter().find(|cause| Some(&cause.id) == given.finding.as_ref());
    let ids = cause.map(|cause| cause.findings).or_else(|| given.finding.clone().map(|id| vec![id]));
    let mut wanted: Vec<&Fault> =
        findings.iter().filter(|fault| ids.as_ref().is_none_or(|ids| ids.contains(&fault.id))).collect();
    if let Some(id) = given.finding.as_ref().filter(|_| wanted.is_empty()) {
        return Err(format!("that run has no finding {id}; the ids are in {}", folder.0.join(REPORT).display()).into());
    }
    let base = config.address.as_ref().map_or_else(|| record.base(), |address| address.over(record.base()));
    let engine = wiring.engine(&base)?;
    let mut replayer = wiring.replayer(&base, &engine)?;
    wiring.log_in(&engine, &mut replayer.generator)?;
    if let Some(store) = store.filter(|_| given.all) {
        return everything(&wiring, &store, &record, replayer, &findings);
    }
    // Nothing can be tried after a request that ends the server.
    wanted.sort_by_key(|fault| fault.ends_the_server());
    let verdict = |fault: &Fault| {
        if let Some(lack) = what_is_lacking(&wiring, fault).or(lacks_signer.then(|| "it needs the run's signer".into()))
        {
            return Verdict::Unknown(lack);
        }
        match replayer.finding(inquiry(fault), &fault.signature) {
            Verdict::Fixed if fault.confirmed == Some(false) => {
                Verdict::Unknown("it didn't repeat during the run either".into())
            }
            verdict => verdict,
        }
    };
    let exit = tell(wanted, verdict);
    if let Some(why) = engine.signing_failure() {
        console::error(&format!("the signer failed: {why}"));
        return Ok(Exit::Broken);
    }
    Ok(exit.max(Exit::NothingTested.when(replayer.sent > 0 && replayer.answered == 0 && exit == Exit::Clean)))
}

/// What a finding's steps need that this replay wasn't given.
fn what_is_lacking(wiring: &Wiring<'_>, fault: &Fault) -> Option<String> {
    if let Some((plugin, _)) = fault.kind.split_once('/')
        && wiring
            .plugins
            .providing("oracle")
            .chain(wiring.plugins.providing("check"))
            .all(|given| given.manifest.name != plugin)
    {
        return Some(format!("it needs the plugin `{plugin}`"));
    }
    // Credentials that went with every request may not have been needed, but where the document asks for them they were.
    let needs_credentials = |step: &Interaction| {
        let operation = wiring.model.api.operation(&step.case.operation);
        !step.request.credentials.is_empty() && operation.is_some_and(|operation| operation.requires_credentials())
    };
    if wiring.credentials.is_empty() && fault.steps.iter().any(|step| needs_credentials(step)) {
        return Some("it needs credentials; give --auth, -H, --auth-file or --project".into());
    }
    let is_anothers = fault.steps.iter().any(|step| step.case.credentials == Credentials::OtherUser);
    (is_anothers && wiring.credentials.user_count() < 2).then(|| "it needs two users; give --auth-file".into())
}

fn tell(faults: Vec<&Fault>, mut verdict: impl FnMut(&Fault) -> Verdict) -> Exit {
    const WORDS: [&str; 3] = ["still there", "fixed", "unknown"];
    let mut counts = [0_u64; 3];
    let mut errors = [0_u64; 3];
    for fault in faults {
        let (position, why) = match verdict(fault) {
            Verdict::StillThere => (0, String::new()),
            Verdict::Fixed => (1, String::new()),
            Verdict::Unknown(why) => (2, format!(" ({why})")),
        };
        counts[position] += 1;
        errors[position] += u64::from(fault.severity == Severity::Error);
        console::line(&format!("{:<11}  {} {} {}{why}", WORDS[position], fault.id, fault.kind, fault.operation));
    }
    let said = counts.iter().zip(WORDS).filter(|(count, _)| **count > 0).map(|(count, word)| format!("{count} {word}"));
    console::line(&format!(
        "{}: {}",
        plural(counts.iter().sum::<u64>(), "finding"),
        said.collect::<Vec<_>>().join(", ")
    ));
    let [still_there, _, unknown] = errors;
    if unknown > 0 {
        let advice = "see to the reason in brackets and replay again, or make a new run";
        console::note(&format!("{} may still be there; {advice}", plural(unknown, "error")));
    }
    if still_there > 0 { Exit::Errors } else { Exit::NothingTested.when(unknown > 0) }
}

fn everything(
    wiring: &Wiring<'_>,
    store: &Stored,
    record: &Record,
    mut replayer: Replayer<'_>,
    findings: &[Fault],
) -> Result<Exit, Refusal> {
    let mut judge = wiring.judge();
    let mut ignore = |_: &_| {};
    let mut rechecker = Rechecker::new(wiring.model.clone(), &mut judge, &mut ignore);
    let (mut alike, mut held_back) = (0_u64, 0_u64);
    let mut worked = HashSet::new();
    store.each(true, |stored| match replayer.again(&stored, record.was_careful) {
        Ok(again) => {
            alike += u64::from(again.status() == stored.status());
            worked.extend(again.accepted().then(|| again.case.operation.clone()));
            rechecker.hear(again);
        }
        Err(_) => held_back += 1,
    })?;
    rechecker.flush();
    drop(rechecker);
    let (reported, unconfirmed, _) = judge.finish();
    let shown: HashSet<String> = reported.into_iter().chain(unconfirmed).map(|fault| fault.id).collect();
    console::line(&format!("Sent {} again; {alike} got the same status as before.", plural(replayer.sent, "request")));
    if held_back > 0 {
        let count = plural(held_back, "request");
        console::note(&format!("{count} could have changed what this replay didn't make; --disposable sends them too"));
    }
    let verdict = |fault: &Fault| {
        // The old requests name the old identifiers, so a fault's absence proves less than it does without --all.
        let needs_nothing = matches!(&fault.steps[..], [only] if only.request.credentials.is_empty() && !only.case.operation.contains('{'));
        let is_proof = needs_nothing
            && held_back == 0
            && fault.stands_alone != Some(false)
            && what_is_lacking(wiring, fault).is_none();
        if shown.contains(&fault.id) {
            Verdict::StillThere
        } else if is_proof && worked.contains(fault.operation.as_str()) {
            Verdict::Fixed
        } else {
            Verdict::Unknown("it didn't show; replay it without --all to be sure".into())
        }
    };
    Ok(tell(findings.iter().collect(), verdict).max(Exit::NothingTested.when(replayer.answered == 0)))
}
