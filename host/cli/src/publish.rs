//! From what a run counted and judged to its reports and its summary.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use restest_document::Api;
use restest_document::text::lines_of;
use restest_judge::Judge;
use restest_report::{FORMATS, HAR, Har, Report, Tool, summary};

use crate::exit::{Exit, Refusal};
use crate::options::Reports;
use crate::outputs::{Folder, RECORD, REPORT, write_whole};
use crate::record::Record;
use crate::verdict::verdict;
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
