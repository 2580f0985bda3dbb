//! Reads the folder of an earlier run.

use std::path::{Path, PathBuf};

use restest_report::{FORMAT, Report};
use restest_store::Stored;
use serde::de::DeserializeOwned;

use crate::exit::Refusal;
use crate::record::Record;

pub const REPORT: &str = "report.json";
pub const STORE: &str = "run.sqlite";
/// What `replay` needs beside the report, for a run without a store.
pub const RECORD: &str = "replay.json";

pub struct Folder(pub PathBuf);

impl Folder {
    /// An earlier run's folder, named by itself or by a file in it.
    pub fn holding(path: &Path) -> Self {
        Self(path.parent().filter(|_| path.is_file()).unwrap_or(path).into())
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
