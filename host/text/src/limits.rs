//! How much a file may hold, and why one is turned down.

pub const MOST_BYTES: usize = 64 << 20;

pub const MOST_DEPTH: usize = 256;

pub const MOST_VALUES: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RepeatedKeys {
    Refuse,
    /// Published OpenAPI documents repeat keys, and their other readers let the last one win.
    LastWins,
}

pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
    /// The text is well formed, but not allowed.
    pub refused: bool,
}

impl Fault {
    pub fn refused(line: Option<usize>, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), refused: true }
    }

    pub fn too_deep(line: Option<usize>) -> Self {
        Self::refused(line, format!("nests deeper than the limit of {MOST_DEPTH} levels"))
    }

    pub fn too_many() -> Self {
        Self::refused(None, format!("holds more than the limit of {MOST_VALUES} values"))
    }
}
