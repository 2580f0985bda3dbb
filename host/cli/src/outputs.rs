//! The files of a run's folder.

use std::path::{Path, PathBuf};

use restest_report::{FORMAT, FORMATS, Report, Setting};
use restest_store::{Store, Stored};
use restest_wire::Base;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::document::Sources;
use crate::exit::Refusal;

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
    /// The TLS and proxy options, as a curl has them.
    pub curl_options: Vec<String>,
    pub started_at: String,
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
    /// An earlier run's folder, named by itself or by a file in it.
    pub fn holding(path: &Path) -> Self {
        Self(path.parent().filter(|_| path.is_file()).unwrap_or(path).into())
    }

    /// Finds out now, not after the budget, whether the reports can be written.
    pub fn prepare(path: &Path) -> Result<Self, Refusal> {
        let probe = path.join(format!(".restest-{}", std::process::id()));
        let tried = std::fs::create_dir_all(path).and_then(|()| std::fs::write(&probe, [0; 64 << 10]));
        let _ = std::fs::remove_file(&probe);
        tried.map_err(|error| format!("--out {} can't be written: {error}; choose another folder", path.display()))?;
        Ok(Self(path.into()))
    }

    /// Removes what an earlier run left, so that nothing in the folder can be taken for this run's.
    pub fn clear(&self) {
        let _ = Store::remove(&self.0.join(STORE));
        self.clear_reports();
    }

    pub fn clear_reports(&self) {
        let names = FORMATS.iter().map(|format| format.file).chain([RECORD]);
        names.for_each(|name| _ = std::fs::remove_file(self.0.join(name)));
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T, Refusal> {
        let path = self.0.join(name);
        let text = std::fs::read_to_string(&path)
            .map_err(|error| format!("{}: {error}; give the --out folder of an earlier run", path.display()))?;
        let mut reader = serde_json::Deserializer::from_str(&text);
        reader.disable_recursion_limit();
        Ok(T::deserialize(&mut reader).map_err(|error| format!("{} is damaged: {error}", path.display()))?)
    }

    pub fn read_report(&self) -> Result<Report, Refusal> {
        let (report, path): (Report, _) = (self.read(REPORT)?, self.0.join(REPORT));
        match report.format {
            FORMAT => Ok(report),
            0 => Err(format!("{} is not a report that restest wrote", path.display()).into()),
            newer => Err(format!(
                "{} has format {newer}, and this restest reads format {FORMAT}; upgrade restest",
                path.display()
            )
            .into()),
        }
    }

    pub fn open_store(&self) -> Result<(Stored, Record), Refusal> {
        let path = self.0.join(STORE);
        if !path.is_file() {
            return Err(format!("{} has no {STORE}; make one with `restest run --store`", self.0.display()).into());
        }
        let opened = Stored::open(&path).and_then(|store| Ok((Record::from_store(&store)?, store)));
        Ok(opened.map(|(record, store)| (store, record)).map_err(|why| format!("{} {why}", path.display()))?)
    }
}
