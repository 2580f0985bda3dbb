//! `run.sqlite`: every interaction of a run, for looking back. Internal to restest.

mod read;
mod write;

pub use read::Stored;
pub use write::Store;

/// `PRAGMA user_version`. Raise it only with a migration from each earlier layout.
const LAYOUT: i64 = 1;

const TABLES: &str = "
    CREATE TABLE run (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE interactions (
        position INTEGER PRIMARY KEY, -- the order in which they finished
        id INTEGER NOT NULL,          -- the order in which they were sent
        operation TEXT NOT NULL,
        status INTEGER,
        json TEXT NOT NULL
    );";
