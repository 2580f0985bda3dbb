//! The `--out` folder. Only what restest wrote is ever moved or removed there, and only once there is a result to take
//! its place. The run before is kept in `previous`.

use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use restest_plugin_api::{Event, Listener};
use restest_report::FORMATS;
use restest_store::Store;

use crate::earlier::{Folder, RECORD, STORE};
use crate::exit::Refusal;

pub const PREVIOUS: &str = "previous";
/// Where a run with no result puts its report, when that would otherwise replace one that has.
pub const FAILED: &str = "failed";
const RECORD_MARK: &str = r#"{"document":{"root":"#;
const STORE_MARK: &str = "-- the order in which they finished";
const STORE_SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];
const BYTES_TO_RECOGNISE: u64 = 64 << 10;
/// A store starts once its run is seen to get somewhere, or else after this many interactions.
const MOST_HELD_BACK: usize = 2_000;

fn holds(path: &Path, mark: &str) -> bool {
    let mut start = vec![];
    let read = std::fs::File::open(path).and_then(|file| file.take(BYTES_TO_RECOGNISE).read_to_end(&mut start));
    read.is_ok() && (start.is_empty() || String::from_utf8_lossy(&start).contains(mark))
}

/// The name of each file that restest may write, and what tells it from another tool's.
fn marks() -> impl Iterator<Item = (&'static str, &'static str)> {
    FORMATS.iter().map(|format| (format.file, format.mark)).chain([(RECORD, RECORD_MARK), (STORE, STORE_MARK)])
}

/// The files in a folder that restest wrote.
fn own_files(folder: &Path, with_store: bool) -> Vec<String> {
    let mut names = vec![];
    for (name, mark) in marks().filter(|(name, _)| *name != STORE) {
        names.extend(holds(&folder.join(name), mark).then(|| name.to_owned()));
    }
    let store_files = STORE_SUFFIXES.map(|suffix| format!("{STORE}{suffix}"));
    // The tables of a run that was killed may be only in the log.
    if with_store && store_files[..2].iter().any(|name| holds(&folder.join(name), STORE_MARK)) {
        names.extend(store_files.into_iter().filter(|name| folder.join(name).exists()));
    }
    names
}

fn remove_own(folder: &Path, with_store: bool) -> io::Result<()> {
    own_files(folder, with_store).iter().try_for_each(|name| std::fs::remove_file(folder.join(name)))
}

#[derive(Clone)]
pub struct Results {
    pub folder: PathBuf,
}

impl Results {
    /// Finds out now, not after the budget, whether these files can be written.
    pub fn prepare(folder: &Path, files: &[&str]) -> Result<Self, Refusal> {
        let probe = folder.join(format!(".restest-{}", std::process::id()));
        let tried = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&probe, [0; 64 << 10]));
        std::fs::remove_file(&probe).ok();
        tried
            .map_err(|error| format!("--out {} can't be written: {error}; choose another folder", folder.display()))?;
        for inside in [folder.into(), folder.join(PREVIOUS), folder.join(FAILED)] {
            let own = own_files(&inside, true);
            if let Some(name) = files.iter().find(|name| inside.join(name).exists() && !own.contains(&name.to_string()))
            {
                let path = inside.join(name);
                return Err(format!(
                    "{} was not written by restest, and would be replaced; move it, or choose another --out",
                    path.display()
                )
                .into());
            }
        }
        Ok(Self { folder: folder.into() })
    }

    /// Whether the folder has the result of a run that reached or found something.
    pub fn has_a_result(&self) -> bool {
        match Folder(self.folder.clone()).read_report() {
            Ok(report) => report.totals.operations_reached > 0 || !report.findings.is_empty(),
            Err(_) => !own_files(&self.folder, true).is_empty(),
        }
    }

    /// Moves the earlier run to `previous`, or removes it if it had no result.
    pub fn make_room(&self, with_store: bool) -> io::Result<()> {
        let previous = self.folder.join(PREVIOUS);
        let own = own_files(&self.folder, with_store);
        if self.has_a_result() && !own.is_empty() {
            std::fs::create_dir_all(&previous)?;
            remove_own(&previous, with_store)?;
            for name in own.iter().filter(|name| !previous.join(name).exists()) {
                std::fs::rename(self.folder.join(name), previous.join(name))?;
            }
        }
        remove_own(&self.folder, with_store)?;
        remove_own(&self.folder.join(FAILED), true)?;
        // It stays if anything else is in it.
        std::fs::remove_dir(self.folder.join(FAILED)).ok();
        Ok(())
    }

    pub fn for_a_failed_run(&self) -> io::Result<Self> {
        let folder = self.folder.join(FAILED);
        std::fs::create_dir_all(&folder)?;
        remove_own(&folder, true)?;
        Ok(Self { folder })
    }

    /// A file is written under this name and then renamed, so that it is whole or absent.
    pub fn partial(&self, name: &str) -> PathBuf {
        self.folder.join(format!(".{name}.{}.partial", std::process::id()))
    }

    pub fn write_partial(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let written = std::fs::File::create(self.partial(name)).and_then(|file| {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            writer.flush()
        });
        written.inspect_err(|_| _ = std::fs::remove_file(self.partial(name)))
    }
}

/// A store that doesn't take an earlier run's place until its own run is seen to get somewhere.
pub struct LateStore {
    results: Results,
    facts: Vec<(String, String)>,
    held_back: Vec<Event>,
    store: Option<Result<Store, String>>,
}

impl LateStore {
    pub fn new(results: Results, facts: Vec<(String, String)>) -> Self {
        let mut late = Self { results, facts, held_back: vec![], store: None };
        if !late.results.has_a_result() {
            late.start(None);
        }
        late
    }

    /// It has made room in the folder, if so.
    pub fn has_started(&self) -> bool {
        self.store.is_some()
    }

    /// In the folder `instead`, if that is given.
    fn start(&mut self, instead: Option<&Path>) {
        let room = if instead.is_none() { self.results.make_room(true) } else { Ok(()) };
        let path = instead.unwrap_or(&self.results.folder).join(STORE);
        let mut store = room.map_err(|error| error.to_string()).and_then(|()| Store::create(&path, &self.facts));
        for event in self.held_back.drain(..) {
            store.iter_mut().for_each(|store| store.hear(&event));
        }
        self.store = Some(store);
    }

    pub fn finish(mut self, instead: Option<&Path>) -> Result<(), String> {
        if !self.has_started() {
            self.start(instead);
        }
        self.store.map_or(Ok(()), |store| store?.finish())
    }
}

impl Listener for LateStore {
    fn hear(&mut self, event: &Event) {
        match (&mut self.store, event) {
            (Some(Ok(store)), _) => store.hear(event),
            (None, Event::Interaction(interaction)) => {
                let is_full = self.held_back.len() >= MOST_HELD_BACK;
                if !is_full || interaction.response.is_some() {
                    self.held_back.push(event.clone());
                }
                if interaction.accepted()
                    || interaction.status() == Some(500)
                    || (is_full && interaction.response.is_some())
                {
                    self.start(None);
                }
            }
            _ => {}
        }
    }
}
