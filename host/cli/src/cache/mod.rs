//! `--cache`: what runs learned, in a file for each operation, so that a damaged file costs only its own part.

mod entry;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use restest_campaign::HeadStart;
use restest_model::{Model, finding_id};
use restest_plugin_api::Interaction;
use restest_report::{Report, plural};

use crate::files;
use entry::{Entry, FORMAT, Learned};

pub struct Cache {
    folder: PathBuf,
    model: Arc<Model>,
}

/// The operations whose part was left out, by why.
type Losses<'a> = BTreeMap<&'static str, Vec<&'a str>>;

impl Cache {
    pub fn new(folder: &Path, model: Arc<Model>) -> Self {
        Self { folder: folder.into(), model }
    }

    fn file(&self, operation: &str) -> PathBuf {
        self.folder.join(format!("restest-{}.json", finding_id("cache", &self.model.api.title, operation)))
    }

    /// An operation that has no file has an empty entry.
    fn read(&self, operation: &str) -> Result<Entry, &'static str> {
        let (path, title) = (self.file(operation), &self.model.api.title);
        if !path.exists() {
            return Ok(Entry::empty(title, operation));
        }
        let bytes = files::read(&path).map_err(|_| "can't be read")?;
        match serde_json::from_slice::<Entry>(&bytes) {
            Ok(entry) if entry.format != FORMAT => Err("was written by another version of restest"),
            Ok(entry) if entry.api != *title || entry.operation != operation => Err("is about something else"),
            Ok(entry) => Ok(entry),
            Err(_) => Err("is damaged"),
        }
    }

    /// What it has for these operations, and notices about the parts that can't be used.
    pub fn load(&self, operations: &[usize]) -> (HeadStart, Vec<String>) {
        let (mut head_start, mut losses) = (HeadStart::default(), Losses::new());
        let mut has_an_entry = false;
        for name in operations.iter().map(|operation| &*self.model.api.operations[*operation].name) {
            has_an_entry |= self.file(name).exists();
            match self.read(name) {
                Ok(mut entry) => {
                    if entry.drop_outdated(&self.model.api) {
                        losses.entry("no longer fits the document").or_default().push(name);
                    }
                    entry.add_to(&mut head_start);
                }
                Err(why) => losses.entry(why).or_default().push(name),
            }
        }
        let folder = self.folder.display();
        let notice = |(why, names): (&str, Vec<&str>)| {
            let count = plural(names.len(), "operation");
            format!("cache {folder}: what it has for {count}, such as {}, {why}; that is learned anew", names[0])
        };
        let mut notices: Vec<String> = losses.into_iter().map(notice).collect();
        if !has_an_entry && std::fs::read_dir(&self.folder).is_ok_and(|mut files| files.next().is_some()) {
            notices.push(format!("cache {folder}: it has nothing for this API, so this run starts afresh"));
        }
        (head_start, notices)
    }

    /// Adds what a run learned to what is there now, which another run may have added to. Returns a notice if it fails.
    pub fn save(
        &self,
        report: &Report,
        recipes: &[Vec<Arc<Interaction>>],
        refusals: &[Arc<Interaction>],
    ) -> Option<String> {
        let save = |name: &str| {
            let is_its = |step: &Arc<Interaction>| *step.case.operation == *name;
            let learned = Learned {
                recipe: recipes.iter().find(|steps| steps.last().is_some_and(is_its)),
                refusals: refusals.iter().filter(|refusal| is_its(refusal)).collect(),
                findings: report.findings.iter().filter(|fault| fault.operation == name).collect(),
                is_whole: !report.cut_short && report.ending.is_none(),
            };
            let mut entry = self.read(name).unwrap_or_else(|_| Entry::empty(&self.model.api.title, name));
            entry.drop_outdated(&self.model.api);
            entry.absorb(learned, &self.model);
            if entry.is_empty() && !self.file(name).exists() {
                return Ok(());
            }
            files::replace(&self.file(name), &serde_json::to_vec(&entry)?)
        };
        let saved = std::fs::create_dir_all(&self.folder).and_then(|()| {
            let outcomes: Vec<_> = report.operations.iter().map(|operation| save(&operation.operation)).collect();
            outcomes.into_iter().collect::<std::io::Result<()>>()
        });
        saved.err().map(|error| format!("cache {}: it can't be written: {error}", self.folder.display()))
    }
}
