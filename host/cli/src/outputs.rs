//! The files of a run's folder.

use std::path::{Path, PathBuf};

use restest_judge::Judge;
use restest_plugin_api::Severity;
use restest_report::{Report, Setting, Tool, summary, write_whole};
use restest_store::{Store, Stored};
use restest_wire::Base;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::console;
use crate::exit::{Exit, Refusal};
use crate::inputs::Sources;
use crate::settings::Settings;

pub const REPORT: &str = "report.json";
pub const STORE: &str = "run.sqlite";
/// What `replay` needs beside the report, for a run without a store.
pub const RECORD: &str = "replay.json";

/// What a run was given, credentials aside.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub document: Sources,
    pub plan: String,
    pub seed: String,
    pub origin: String,
    pub base_path: String,
    pub replaces_paths: bool,
    /// Those given with `-H` that are not secret.
    pub headers: Vec<(String, String)>,
    pub budget_seconds: f64,
    /// The operations that it was allowed to call.
    pub operations: Vec<String>,
    pub settings: Vec<Setting>,
}

impl Record {
    pub fn base(&self) -> Base {
        Base { origin: self.origin.clone(), path: self.base_path.clone(), replaces_paths: self.replaces_paths }
    }

    /// One row of the store's `run` table for each member.
    pub fn facts(&self) -> Vec<(String, String)> {
        let members = serde_json::to_value(self)
            .ok()
            .and_then(|value| serde_json::from_value::<serde_json::Map<_, _>>(value).ok());
        members.into_iter().flatten().map(|(name, value)| (name, value.to_string())).collect()
    }

    pub fn from_store(store: &Stored) -> Result<Self, String> {
        let members: Vec<String> = store
            .facts()?
            .into_iter()
            .map(|(name, value)| format!("{}:{value}", serde_json::Value::from(name)))
            .collect();
        serde_json::from_str(&format!("{{{}}}", members.join(","))).map_err(|error| format!("is damaged: {error}"))
    }
}

pub struct Folder(pub PathBuf);

impl Folder {
    /// Finds out now, not after the budget, whether the reports can be written.
    pub fn prepare(path: &Path) -> Result<Self, Refusal> {
        let probe = path.join(format!(".restest-{}", std::process::id()));
        let tried = std::fs::create_dir_all(path).and_then(|()| std::fs::write(&probe, "probe"));
        let _ = std::fs::remove_file(&probe);
        tried.map_err(|error| format!("--out {} can't be written: {error}; choose another folder", path.display()))?;
        Ok(Self(path.into()))
    }

    /// Removes what an earlier run left, so that nothing in the folder can be taken for this run's.
    pub fn clear(&self) {
        let _ = Store::remove(&self.0.join(STORE));
        [REPORT, RECORD].iter().for_each(|name| _ = std::fs::remove_file(self.0.join(name)));
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T, Refusal> {
        let path = self.0.join(name);
        let text = std::fs::read_to_string(&path)
            .map_err(|error| format!("{}: {error}; give the --out folder of an earlier run", path.display()))?;
        let mut reader = serde_json::Deserializer::from_str(&text);
        reader.disable_recursion_limit();
        Ok(T::deserialize(&mut reader).map_err(|error| format!("{} is damaged: {error}", path.display()))?)
    }

    pub fn open_store(&self) -> Result<(Stored, Record), Refusal> {
        let path = self.0.join(STORE);
        if !path.is_file() {
            return Err(format!("{} has no {STORE}; make one with `restest run --store`", self.0.display()).into());
        }
        let opened = Stored::open(&path).and_then(|store| Ok((Record::from_store(&store)?, store)));
        Ok(opened.map(|(record, store)| (store, record)).map_err(|why| format!("{} {why}", path.display()))?)
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<String, Exit> {
        let path = self.0.join(name);
        let written = write_whole(&path, |file| Ok(serde_json::to_writer_pretty(file, value)?));
        written.map(|()| path.display().to_string()).map_err(|error| {
            console::error(&format!("{} can't be written: {error}", path.display()));
            Exit::Broken
        })
    }

    /// Writes the reports and prints the summary, which comes even if the disk is full.
    pub fn publish(&self, report: &mut Report, record: &Record, mut exit: Exit) -> Exit {
        if !report.findings.is_empty() {
            exit = exit.max(self.write(RECORD, record).err().unwrap_or(exit));
        }
        report.exit_code = exit.code();
        let written = self.write(REPORT, report);
        console::print(&summary(report, written.as_deref().ok()));
        report.ending.iter().for_each(|ending| console::error(ending));
        exit.max(written.err().unwrap_or(exit))
    }
}

/// Adds what was judged to a report of counts, and says what it means for the exit code.
pub fn conclude(report: &mut Report, judge: Judge, record: &Record, title: &str, settings: &Settings) -> Exit {
    report.tool = Tool { name: "restest".into(), version: env!("CARGO_PKG_VERSION").into() };
    (report.api.title, report.api.base_url, report.seed) = (title.into(), record.base().url(), record.seed.clone());
    (report.findings, report.unconfirmed, report.unchecked) = judge.finish();
    report.settings = settings.listed();
    let totals = &mut report.totals;
    totals.errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error).count() as u64;
    totals.warnings = report.findings.len() as u64 - totals.errors;
    let fails = totals.errors > 0 || (totals.warnings > 0 && settings.is_on("checks.failOnWarnings"));
    let least = settings.whole("checks.leastReachedPercent");
    let reached_too_little = totals.operations_reached * 100 < least * totals.operations;
    if reached_too_little {
        report.ending.get_or_insert(format!(
            "{} of {} operations were reached, less than checks.leastReachedPercent ({least}%)",
            totals.operations_reached, totals.operations
        ));
    }
    let tested_nothing = totals.requests == totals.unanswered || reached_too_little;
    let left_unjudged = report.unchecked.iter().any(|unchecked| unchecked.plugin.is_some());
    Exit::Errors.when(fails).max(Exit::NothingTested.when(tested_nothing)).max(Exit::Broken.when(left_unjudged))
}
