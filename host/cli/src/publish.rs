//! From what a run counted and judged to its exit code, its reports and its summary.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use restest_document::Api;
use restest_document::text::lines_of;
use restest_judge::Judge;
use restest_plugin_api::Value;
use restest_report::{FORMATS, HAR, Har, Report, Tool, summary, write_whole};

use crate::exit::{Exit, Refusal};
use crate::options::Reports;
use crate::outputs::{Folder, RECORD, REPORT, Record};
use crate::{console, files};

pub struct Publisher {
    pub folder: Folder,
    formats: Vec<String>,
    /// The ids of the findings in the baselines.
    pub known: HashSet<String>,
    /// The archive of every interaction, while it is being written.
    pub har: Option<Har<BufWriter<File>>>,
}

fn baseline(path: &Path) -> Result<Vec<String>, Refusal> {
    let file = files::parsed(&if path.is_dir() { path.join(REPORT) } else { path.into() })
        .map_err(|problem| format!("--baseline {problem}"))?;
    let ids = file.value["findings"]
        .as_array()
        .and_then(|all| all.iter().map(|one| one["id"].as_str().map(String::from)).collect());
    ids.ok_or_else(|| {
        format!("--baseline {} has no `findings` with ids; give the {REPORT} of an earlier run", file.name).into()
    })
}

/// Adds what was judged, and what the run was given, to a report of counts.
pub fn complete(report: &mut Report, judge: Judge, record: &Record, api: &Api) {
    report.tool = Tool { name: "restest".into(), version: env!("CARGO_PKG_VERSION").into() };
    (report.api.title, report.api.base_url, report.api.document) =
        (api.title.clone(), record.base().url(), record.document.name());
    (report.seed, report.started_at) = (record.seed.clone(), record.started_at.clone());
    (report.findings, report.unconfirmed, report.unchecked) = judge.finish();
    for fault in report.findings.iter_mut().chain(&mut report.unconfirmed) {
        fault.curl.extend(fault.steps.last().map(|last| restest_wire::curl(&last.request, &record.curl_options)));
    }
    if let Some(text) = record.document.files.get(&record.document.root).filter(|_| !report.findings.is_empty()) {
        let pointers: Vec<&str> =
            report.findings.iter().map(|fault| api.operation(&fault.operation).map_or("", |o| &o.pointer)).collect();
        let lines = lines_of(text.trim_start_matches('\u{feff}'), &pointers);
        report.findings.iter_mut().zip(lines).for_each(|(fault, line)| fault.line = line);
    }
}

/// Why too little was reached for the run to pass. A shard leaves that to `merge`.
fn shortfall(report: &Report) -> Option<String> {
    let (reached, operations) = (report.totals.operations_reached, report.totals.operations);
    let least = report.setting("checks.leastReachedPercent").and_then(Value::as_u64).unwrap_or(0);
    // Any other refusal is about the request's content, so the operation was at least tried.
    let replies = || report.operations.iter().flat_map(|operation| &operation.replies);
    let is_turned_away =
        |status: &str| status.starts_with('3') || ["401", "403", "404", "405", "407", "429"].contains(&status);
    let turned_away: u64 = replies().filter(|(status, _)| is_turned_away(status)).map(|(_, count)| count).sum();
    let never_got_in =
        reached == 0 && report.totals.errors == 0 && turned_away * 2 > replies().map(|(_, count)| count).sum();
    // A few public operations answer whatever the key is.
    let refusing =
        report.operations.iter().filter(|one| one.blocker.as_ref().is_some_and(|blocker| blocker.status == Some(401)));
    let lacks_access = report.totals.errors == 0 && refusing.count() as u64 * 3 > operations * 2;
    match () { () if report.shard.is_some() => None,
        () if reached * 100 < least * operations => Some(format!(
            "{reached} of {operations} operations were reached, less than checks.leastReachedPercent ({least}%)"
        )),
        () if never_got_in => {
            Some("no operation was reached; check the base path in --url, the credentials and any rate limit".into())
        }
        () if lacks_access => Some("over two thirds of the operations answered only 401; check the credentials, or --include those that they are for".into()),
 () => None, }
}

fn verdict(report: &mut Report) -> Exit {
    let fails = report.findings.iter().any(|finding| report.is_failed_by(finding));
    let (shortfall, totals) = (shortfall(report), &report.totals);
    let is_empty_shard = report.shard.is_some() && totals.operations == 0 && report.ending.is_none();
    let tested_too_little = shortfall.is_some() || (totals.requests == totals.unanswered && !is_empty_shard);
    let left_unjudged = report.unchecked.iter().any(|unchecked| unchecked.plugin.is_some());
    report.ending = report.ending.take().or(shortfall);
    Exit::Errors.when(fails).max(Exit::NothingTested.when(tested_too_little)).max(Exit::Broken.when(left_unjudged))
}

impl Publisher {
    /// The baselines are read first: one may be the very report that this run replaces.
    pub fn new(given: &Reports) -> Result<Self, Refusal> {
        let known = given.baseline.iter().map(|path| baseline(path)).collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Self {
            folder: Folder::prepare(&given.out)?,
            formats: given.report.clone(),
            known: known.into_iter().collect(),
            har: None,
        })
    }

    fn partial_har(&self) -> PathBuf {
        self.folder.0.join(HAR.file).with_extension("har.partial")
    }

    /// Starts the archive, if one was asked for.
    pub fn start_har(&mut self, record: &Record) -> Result<(), Refusal> {
        if self.formats.iter().any(|name| name == HAR.name) {
            let file = File::create(self.partial_har())
                .map_err(|error| format!("{} can't be written: {error}", self.partial_har().display()))?;
            self.har = Some(Har::new(BufWriter::new(file), &record.started_at));
        }
        Ok(())
    }

    /// Writes the reports and prints the summary, which comes even if the disk is full.
    pub fn publish(mut self, report: &mut Report, record: Option<&Record>, ended: Exit) -> Exit {
        report.findings.iter_mut().for_each(|finding| finding.known |= self.known.contains(&finding.id));
        report.count_findings();
        let (mut exit, mut written, mut failures) = (ended.max(verdict(report)), vec![], vec![]);
        self.folder.clear_reports();
        if let Some(record) = record.filter(|_| !report.findings.is_empty()) {
            let path = self.folder.0.join(RECORD);
            failures.extend(
                write_whole(&path, |file| Ok(serde_json::to_writer(file, record)?)).err().map(|error| (path, error)),
            );
        }
        for format in FORMATS
            .iter()
            .filter(|format| format.is_always_written || self.formats.iter().any(|name| name == format.name))
        {
            let (path, partial) = (self.folder.0.join(format.file), self.partial_har());
            report.exit_code = exit.max(Exit::Broken.when(!failures.is_empty())).code();
            let outcome = match self.har.take_if(|_| format.name == HAR.name) {
                Some(har) => har
                    .finish()
                    .and_then(|()| std::fs::rename(&partial, &path))
                    .inspect_err(|_| _ = std::fs::remove_file(&partial)),
                None => write_whole(&path, |file| (format.write)(report, file)),
            };
            match outcome {
                Ok(()) => {
                    written.push(if written.is_empty() { path.display().to_string() } else { format.file.into() })
                }
                Err(error) => failures.push((path, error)),
            }
        }
        exit = exit.max(Exit::Broken.when(!failures.is_empty()));
        console::print(&summary(report, &written));
        report.ending.iter().for_each(|ending| console::error(ending));
        for (path, error) in failures {
            console::error(&format!(
                "{} can't be written: {error}; free some space, or choose another --out",
                path.display()
            ));
        }
        exit
    }
}
