use restest_campaign::Replayer;
use restest_engine::Engine;
use restest_generate::{Generator, Setup, Verdict};
use restest_judge::{Fault, Judge};
use restest_plugin_api::{Credentials, Severity};
use restest_report::plural;
use restest_store::Stored;
use restest_wire::Base;

use crate::exit::{Exit, Refusal};
use crate::options::Replay;
use crate::outputs::{Folder, RECORD, REPORT, STORE};
use crate::plugins::Plugins;
use crate::process::Process;
use crate::record::{Record, Recorded};
use crate::settings::Settings;
use crate::{address, console};

pub fn replay(given: &Replay, process: &Process) -> Result<Exit, Refusal> {
    let folder = Folder::holding(&given.dir);
    let has = |name| folder.0.join(name).is_file();
    let report = (has(REPORT) || !has(STORE)).then(|| folder.read_report()).transpose()?;
    if report.as_ref().is_some_and(|report| report.findings.is_empty()) && !given.all && given.finding.is_none() {
        console::line("That run had no findings.");
        return Ok(Exit::Clean);
    }
    let (store, record): (Option<Stored>, Record) =
        match given.all || (has(STORE) && !(has(RECORD) && report.is_some())) {
            true => folder.open_store().map(|(store, record)| (Some(store), record))?,
            false => (None, folder.read(RECORD)?),
        };
    let Recorded { api, plan, seed, allowed } = Recorded::read(&record)?;
    let settings = Settings::read(&given.settings, &record.settings)?;
    let base = locate(given, &record)?;
    let mut credentials = given.access.credentials(Some(&api))?;
    let given_now = credentials.overridden();
    credentials
        .headers
        .extend(record.headers.iter().filter(|(name, _)| given_now.iter().all(|(_, now)| now != name)).cloned());
    let plugins = Plugins::load(&given.plugins, &api, seed, &credentials.secrets(), process)?;
    let engine =
        Engine::new(api.clone(), &base, &allowed, &credentials, given.access.transport(&settings)?, process.began)?;
    crate::access::log_in(&engine, process)?;
    let judge = Judge::new(api.clone(), plugins.oracles(), settings.levels(&plan));
    let mut replayer = Replayer {
        api: api.clone(),
        base,
        engine: &engine,
        runtime: process.handle.clone(),
        judge,
        sent: 0,
        answered: 0,
    };
    let findings = match (report, &store) {
        (Some(report), _) => report.findings,
        // A run that was killed left no report, so its findings are worked out again.
        (None, store) => {
            let mut judge = Judge::new(api.clone(), vec![], settings.levels(&plan));
            store
                .iter()
                .try_for_each(|store| store.each(false, |interaction| _ = judge.judge(&[interaction.into()])))?;
            judge.finish().0
        }
    };
    if let Some(store) = store.filter(|_| given.all) {
        return everything(&store, replayer, &findings);
    }
    let wanted: Vec<&Fault> =
        findings.iter().filter(|fault| given.finding.as_ref().is_none_or(|id| *id == fault.id)).collect();
    if let (Some(id), true) = (&given.finding, wanted.is_empty()) {
        return Err(format!("that run has no finding {id}; the ids are in {}", folder.0.join(REPORT).display()).into());
    }
    // Fresh identifiers must differ from those of any earlier replay too.
    let seed = crate::process::entropy()?;
    let mut generator = Generator::new(Setup::bare(api, &plan, seed, vec![]));
    let verdict = |fault: &Fault| {
        let plugin = fault.kind.split_once('/').map(|(plugin, _)| plugin);
        let lacks = |name: &&str| plugins.providing("oracle").all(|plugin| plugin.manifest.name != *name);
        match (plugin.filter(lacks), fault.steps.iter().flat_map(|step| &step.request.credentials).next()) {
            (Some(plugin), _) => Verdict::Unknown(format!("it needs the plugin `{plugin}`")),
            (_, Some(_))
                if credentials.is_empty() && fault.steps.iter().any(|step| needs_credentials(&replayer, step)) =>
            {
                Verdict::Unknown("it needs credentials; give --auth, -H or --auth-file".into())
            }
            _ if !credentials.has_other_user()
                && fault.steps.iter().any(|step| step.case.credentials == Credentials::OtherUser) =>
            {
                Verdict::Unknown("it needs two users; give --auth-file".into())
            }
            _ => replayer.finding(&mut generator, fault),
        }
    };
    let exit = tell(wanted.into_iter(), verdict);
    Ok(if exit == Exit::Clean { Exit::NothingTested.when(replayer.sent > 0 && replayer.answered == 0) } else { exit })
}

/// Credentials that went with every request may not have been needed, but where the document asks for them they were.
fn needs_credentials(replayer: &Replayer<'_>, step: &restest_plugin_api::Interaction) -> bool {
    !step.request.credentials.is_empty()
        && replayer.api.operation(&step.case.operation).is_some_and(|operation| operation.requires_credentials())
}

fn locate(given: &Replay, record: &Record) -> Result<Base, Refusal> {
    let Some(typed) = &given.access.url else { return Ok(record.base()) };
    let url = address::parse(typed)?;
    let base = Base::new(&url, true);
    Ok(if address::has_path(typed) { base } else { Base { origin: base.origin, ..record.base() } })
}

fn tell<'a>(faults: impl Iterator<Item = &'a Fault>, mut verdict: impl FnMut(&Fault) -> Verdict) -> Exit {
    let (mut counts, mut exit) = ([0; 3], Exit::Clean);
    for fault in faults {
        let (position, word, why) = match verdict(fault) {
            Verdict::StillThere => (0, "still there", String::new()),
            Verdict::Fixed => (1, "fixed", String::new()),
            Verdict::Unknown(why) => (2, "unknown", format!(" ({why})")),
        };
        counts[position] += 1;
        exit = exit.max(Exit::Errors.when(position == 0 && fault.severity == Severity::Error));
        console::line(&format!("{word:<11}  {} {} {}{why}", fault.id, fault.kind, fault.operation));
    }
    let said: Vec<String> = counts
        .iter()
        .zip(["still there", "fixed", "unknown"])
        .filter(|(count, _)| **count > 0)
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    console::line(&format!("{}: {}", plural(counts.iter().sum::<u64>(), "finding"), said.join(", ")));
    if counts[2] > 0 {
        console::note("an unknown finding may still be there, and the exit code doesn't count it");
    }
    exit
}

fn everything(store: &Stored, mut replayer: Replayer<'_>, findings: &[Fault]) -> Result<Exit, Refusal> {
    let (mut shown, mut alike, mut let_in) = (std::collections::HashSet::new(), 0_u64, false);
    store.each(true, |stored| {
        let Some(answer) = replayer.again(&stored) else { return };

        alike += u64::from(answer.interaction.status() == stored.status());
        let_in |= answer.interaction.accepted();
        shown.extend(answer.findings);
    })?;
    console::line(&format!("Sent {} again; {alike} got the same status as before.", plural(replayer.sent, "request")));
    let verdict = |fault: &Fault| match shown.contains(&fault.id) {
        true => Verdict::StillThere,
        // The old requests name the old identifiers, so a fault's absence proves less than it does without --all.
        false
            if let_in
                && fault.steps.len() == 1
                && !fault.kind.contains('/')
                && fault.steps[0].request.credentials.is_empty() =>
        {
            Verdict::Fixed
        }
        false => Verdict::Unknown("it didn't show; replay it without --all to be sure".into()),
    };
    Ok(tell(findings.iter(), verdict).max(Exit::NothingTested.when(replayer.answered == 0)))
}
