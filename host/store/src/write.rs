use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use restest_plugin_api::{Event, Interaction, Listener};
use rusqlite::{Connection, ErrorCode, params};

const BETWEEN_COMMITS: Duration = Duration::from_millis(250);
/// With this many waiting, the listener wakes the writer, and waits for it if it is behind.
const BATCH: usize = 512;

type Waiting = Arc<Mutex<Vec<Arc<Interaction>>>>;

/// A listener that writes in batches, on a thread of its own.
pub struct Store {
    waiting: Waiting,
    wake: SyncSender<()>,
    writer: JoinHandle<rusqlite::Result<Connection>>,
}

impl Store {
    /// Replaces any store at `path`. `facts` are named JSON texts about the run.
    pub fn create(path: &Path, facts: &[(String, String)]) -> Result<Self, String> {
        Self::remove(path).map_err(|error| error.to_string())?;
        let connection = open(path, facts).map_err(|error| error.to_string())?;
        let (waiting, (wake, woken)) = (Waiting::default(), sync_channel(0));
        let shared = waiting.clone();
        let writer = std::thread::Builder::new().name("store".into()).spawn(move || write(connection, &shared, &woken));
        Ok(Self { waiting, wake, writer: writer.map_err(|error| error.to_string())? })
    }

    /// Removes a store, with the files that SQLite keeps beside it.
    pub fn remove(path: &Path) -> std::io::Result<()> {
        ["", "-wal", "-shm"].iter().try_for_each(|suffix| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            std::fs::remove_file(name)
                .or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
        })
    }

    /// Writes what is left, and leaves one file.
    pub fn finish(self) -> Result<(), String> {
        drop(self.wake);
        let connection = self.writer.join().map_err(|_| "its writer stopped")?;
        connection.and_then(|connection| fold_in_the_log(&connection)).map_err(|error| error.to_string())
    }
}

/// While someone else has the store open, the log's file stays, and nothing is lost by that.
fn fold_in_the_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    match connection.pragma_update(None, "journal_mode", "DELETE") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(()),
        outcome => outcome,
    }
}

impl Listener for Store {
    fn hear(&mut self, event: &Event) {
        let Event::Interaction(interaction) = event else { return };
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.push(interaction.clone());
        let is_full = waiting.len() >= BATCH
            || interaction.response.as_ref().is_some_and(|response| response.body.len() > 64 << 10);
        drop(waiting);
        // A writer that has failed says why at the end; until then nothing must pile up.
        if is_full && self.wake.send(()).is_err() {
            self.waiting.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }
}

fn open(path: &Path, facts: &[(String, String)]) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // With a write-ahead log, what was committed survives a kill without waiting for the disk.
    connection
        .execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; BEGIN;")?;
    connection.execute_batch(crate::TABLES)?;
    connection.pragma_update(None, "user_version", crate::LAYOUT)?;
    for (name, value) in facts {
        connection.execute("INSERT INTO run VALUES (?, ?)", params![name, value])?;
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}

fn write(mut connection: Connection, waiting: &Waiting, woken: &Receiver<()>) -> rusqlite::Result<Connection> {
    let mut json = vec![];
    loop {
        let is_last = woken.recv_timeout(BETWEEN_COMMITS) == Err(RecvTimeoutError::Disconnected);
        let batch = std::mem::take(&mut *waiting.lock().unwrap_or_else(PoisonError::into_inner));
        let transaction = connection.transaction()?;
        let mut insert = transaction.prepare_cached(
            "INSERT INTO interactions (id, operation, status, json) VALUES (?, ?, ?, CAST(? AS TEXT))",
        )?;
        for interaction in batch {
            json.clear();
            serde_json::to_writer(&mut json, &interaction)
                .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
            insert.execute(params![interaction.id as i64, &*interaction.case.operation, interaction.status(), json])?;
        }
        drop(insert);
        transaction.commit()?;
        if is_last {
            return Ok(connection);
        }
    }
}
