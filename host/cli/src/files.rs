//! Reading what the user names, never past the size limit, and replacing it whole.

use std::io::Read;
use std::path::Path;

use restest_text::{MOST_BYTES, Parsed, Problem, RepeatedKeys};

/// One byte past the limit is enough for the parser to refuse it.
pub fn bounded(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![];
    reader.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn explained(error: std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => "there is no such file; check the path".into(),
        std::io::ErrorKind::IsADirectory => "it is a folder; name a file in it".into(),
        _ => format!("it can't be read: {error}"),
    }
}

pub fn open(path: &Path) -> Result<std::fs::File, String> {
    std::fs::File::open(path).map_err(explained)
}

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    bounded(open(path)?).map_err(explained)
}

/// A plan, a dictionary, a settings file or a plugin's config.
pub fn parsed(path: &Path) -> Result<Parsed, Problem> {
    let name = path.display().to_string();
    Parsed::new(&name, read(path).map_err(|why| Problem::new(&name, None, why))?, RepeatedKeys::Refuse)
}

/// Writes a file so that a reader sees the old one or the new one, whole.
pub fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // A link stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    // Runs in two containers may have the same process id.
    let partial = path.with_extension(format!("{:x}.partial", crate::process::entropy().unwrap_or_default()));
    let written = std::fs::write(&partial, bytes).and_then(|()| {
        if let Ok(old) = std::fs::metadata(&path) {
            std::fs::set_permissions(&partial, old.permissions())?;
        }
        std::fs::rename(&partial, &path)
    });
    written.inspect_err(|_| _ = std::fs::remove_file(&partial))
}
