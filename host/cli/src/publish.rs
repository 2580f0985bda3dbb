//! From a finished report to its files and its summary.

use std::fs::File;
use std::io::{self, BufWriter};

use restest_report::{FORMATS, Format, HAR, Har, KindSummary, Report, left_out_of_tests, plural, summary};
use restest_store::Store;

use crate::causes::causes_of;
use crate::config::Config;
use crate::console;
use crate::earlier::{RECORD, STORE};
use crate::exit::{Exit, Refusal};
use crate::gate::Gate;
use crate::record::Record;
use crate::results::{LateStore, Results};
use crate::verdict::verdict;

pub struct Publisher<'a> {
    config: &'a Config,
    results: Results,
    formats: Vec<&'static Format>,
    pub gate: Gate<'a>,
    /// The archive of every interaction, while it is being written.
    pub har: Option<Har<BufWriter<File>>>,
    pub store: Option<LateStore>,
    /// A new run takes an earlier one's place whole. A recheck or a merge leaves its store.
    replaces_store: bool,
    /// What couldn't be written, and why.
    failures: Vec<(&'static str, String)>,
}

impl<'a> Publisher<'a> {
    pub fn new(config: &'a Config, is_a_new_run: bool) -> Result<Self, Refusal> {
        let output = &config.output;
        let is_wanted =
            |format: &&Format| format.is_always_written || output.formats.iter().any(|name| name == format.name);
        let formats: Vec<&Format> = FORMATS.iter().filter(is_wanted).collect();
        let files: Vec<&str> =
            formats.iter().map(|format| format.file).chain([RECORD]).chain(output.store.then_some(STORE)).collect();
        Ok(Self {
            gate: Gate::new(config)?,
            results: Results::prepare(&output.folder, &files)?,
            har: None,
            store: None,
            replaces_store: is_a_new_run,
            failures: vec![],
            config,
            formats,
        })
    }

    /// Starts the archive and the store, if they were asked for.
    pub fn start_recording(&mut self, record: &Record) -> Result<(), Refusal> {
        if self.formats.iter().any(|format| format.name == HAR.name) {
            let path = self.results.partial(HAR.file);
            let file = File::create(&path).map_err(|error| format!("{} can't be written: {error}", path.display()))?;
            self.har = Some(Har::new(BufWriter::new(file), &record.started_at));
        }
        if self.config.output.store {
            self.store = Some(LateStore::new(self.results.clone(), record.facts()));
        }
        Ok(())
    }

    /// Whether a report says so little that the one in the folder must stay.
    fn must_step_aside(&self, report: &Report) -> bool {
        let has_no_result = report.totals.operations_reached == 0 && report.findings.is_empty();
        let got_no_reply = report.totals.requests == report.totals.unanswered;
        let is_an_empty_shard = report.shard.is_some() && report.totals.operations == 0;
        has_no_result
            && !is_an_empty_shard
            && (got_no_reply || self.gate.baseline.is_in(&self.results.folder))
            && !self.store.as_ref().is_some_and(LateStore::has_started)
            && self.results.has_a_result()
    }

    /// Writes one file under its partial name. A full disk costs the store and the archive before it costs a report.
    fn write(&mut self, name: &'static str, write: impl Fn(&mut dyn io::Write) -> io::Result<()>) -> bool {
        let mut outcome = self.results.write_partial(name, &write);
        let is_full = |outcome: &io::Result<()>| {
            outcome
                .as_ref()
                .is_err_and(|error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
        };
        let store = self.results.folder.join(STORE);
        if is_full(&outcome) && self.config.output.store && store.exists() && Store::remove(&store).is_ok() {
            self.fail(STORE, "the disk is full, and it was removed to make room for the report");
            outcome = self.results.write_partial(name, &write);
        }
        if is_full(&outcome) && std::fs::remove_file(self.results.partial(HAR.file)).is_ok() {
            self.fail(HAR.file, "the disk is full, and it was removed to make room for the report");
            outcome = self.results.write_partial(name, &write);
        }
        outcome.map_err(|error| self.fail(name, error)).is_ok()
    }

    fn fail(&mut self, name: &'static str, why: impl ToString) {
        self.failures.retain(|(other, _)| *other != name);
        self.failures.push((name, why.to_string()));
    }

    fn has_failed(&self, name: &str) -> bool {
        self.failures.iter().any(|(other, _)| *other == name)
    }

    /// Adds what follows from the findings.
    fn sum_up(&self, report: &mut Report) {
        report.count_findings();
        report.causes = causes_of(&report.findings);
        report.kinds = explained_kinds(report);
        report.notices.retain(|notice| !notice.starts_with("--report "));
        for Format { name, file, .. } in &self.formats {
            if let count @ 1.. = left_out_of_tests(report, name) {
                let causes = plural(count, "cause");
                report.notices.push(format!("--report {name} left out {causes}; the top of {file} says why"));
            }
        }
    }

    /// Writes the reports and prints the summary, which comes even if the disk is full. The gate has had its say.
    pub fn publish(mut self, report: &mut Report, record: Option<&Record>, ended: Exit) -> Exit {
        self.sum_up(report);
        let exit = ended.max(verdict(report, &self.config.settings));
        let aside = self.must_step_aside(report).then(|| self.results.for_a_failed_run());
        let target =
            aside.as_ref().map_or(&self.results, |aside| aside.as_ref().unwrap_or(&self.results)).folder.clone();
        let has_made_room = aside.is_some() || self.store.is_some();
        if let Some(Err(why)) = self.store.take().map(|store| store.finish(aside.is_some().then_some(&target))) {
            self.fail(STORE, why);
        }
        let has_archive = self.har.is_some();
        if let Some(Err(error)) = self.har.take().map(Har::finish) {
            std::fs::remove_file(self.results.partial(HAR.file)).ok();
            self.fail(HAR.file, error);
        }
        let mut names = vec![];
        if let Some(record) = record.filter(|_| !report.findings.is_empty()) {
            self.write(RECORD, |file| Ok(serde_json::to_writer(file, record)?));
            names.push(RECORD);
        }
        self.formats.retain(|format| format.has_content_for(report));
        for format in self.formats.clone() {
            report.exit_code = exit.max(Exit::Broken.when(!self.failures.is_empty())).code();
            if format.name != HAR.name || !has_archive {
                self.write(format.file, |file| (format.write)(report, file));
            }
            names.push(format.file);
        }
        names.retain(|name| !self.has_failed(name));
        // The earlier run goes only now that there is something to put in its place.
        let room = match aside {
            Some(aside) => aside.map(drop),
            None if has_made_room || names.is_empty() => Ok(()),
            None => self.results.make_room(self.replaces_store),
        };
        let mut written = vec![];
        for name in names {
            let partial = self.results.partial(name);
            match room
                .as_ref()
                .map_err(ToString::to_string)
                .and_then(|()| std::fs::rename(&partial, target.join(name)).map_err(|error| error.to_string()))
            {
                Ok(()) if name == RECORD => {}
                Ok(()) if written.is_empty() => written.push(target.join(name).display().to_string()),
                Ok(()) => written.push(name.into()),
                Err(why) => {
                    std::fs::remove_file(&partial).ok();
                    self.fail(name, why);
                }
            }
        }
        console::print(&summary(report, &written));
        if target != self.results.folder {
            console::note(&format!(
                "this run has no result, so {} still holds the run before it",
                self.results.folder.display()
            ));
        }
        if let Some(ending) = &report.ending {
            console::error(ending);
        }
        for (name, why) in &self.failures {
            let path = target.join(name);
            console::error(&format!(
                "{} can't be written: {why}; free some space, or choose another --out",
                path.display()
            ));
        }
        exit.max(Exit::Broken.when(!self.failures.is_empty()))
    }
}

fn explained_kinds(report: &Report) -> Vec<KindSummary> {
    let mut names: Vec<&str> = report.findings.iter().map(|fault| fault.kind.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(crate::kinds::explained).collect()
}
