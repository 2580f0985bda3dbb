use std::path::Path;

use restest_plugin_api::Interaction;
use rusqlite::{Connection, OpenFlags};

pub struct Stored(Connection);

impl Stored {
    pub fn open(path: &Path) -> Result<Self, String> {
        let unreadable = |error: rusqlite::Error| format!("can't be read: {error}");
        // Writable where the file is, so that SQLite can recover the log of a run that was killed.
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(unreadable)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(unreadable)? {
            crate::LAYOUT => Ok(Self(connection)),
            ..crate::LAYOUT => Err("is not a store that restest wrote".into()),
            newer => Err(format!(
                "has layout {newer}, and this restest reads up to layout {}; upgrade restest",
                crate::LAYOUT
            )),
        }
    }

    /// Named JSON texts about the run.
    pub fn facts(&self) -> Result<Vec<(String, String)>, String> {
        let read = || {
            self.0
                .prepare("SELECT name, value FROM run")?
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<Result<_, _>>()
        };
        read().map_err(|error: rusqlite::Error| format!("is damaged: {error}"))
    }

    /// Gives each interaction in the order it was sent, or else finished.
    pub fn each(&self, as_sent: bool, mut take: impl FnMut(Interaction)) -> Result<(), String> {
        let mut read = || -> Result<(), Box<dyn std::error::Error>> {
            // Sorting the rows themselves would take as much temporary space as the store.
            let order = if as_sent { "id" } else { "position" };
            let mut positions = self.0.prepare(&format!("SELECT position FROM interactions ORDER BY {order}"))?;
            let mut fetch = self.0.prepare("SELECT json FROM interactions WHERE position = ?")?;
            for position in positions.query_map([], |row| row.get::<_, i64>(0))? {
                let json: String = fetch.query_row([position?], |row| row.get(0))?;
                let mut reader = serde_json::Deserializer::from_str(&json);
                reader.disable_recursion_limit();
                take(serde::Deserialize::deserialize(&mut reader)?);
            }
            Ok(())
        };
        read().map_err(|error| format!("is damaged: {error}"))
    }
}
