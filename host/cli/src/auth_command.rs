//! `--auth-cmd`: a command that prints credentials, each on a line, as `--auth` takes them.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use restest_document::SecurityScheme;
use restest_engine::{Provided, Provider};
use tokio::io::AsyncReadExt;
use tokio::runtime::Handle;

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct AuthCommand {
    words: Vec<String>,
    folder: PathBuf,
}

impl AuthCommand {
    pub fn new(line: &str, folder: &Path) -> Result<Self, &'static str> {
        let words = shlex::split(line).filter(|words| !words.is_empty());
        let words = words.ok_or("--auth-cmd is empty, or has a quote that isn't closed")?;
        Ok(Self { words, folder: Path::new(".").join(folder) })
    }

    pub fn provider(self, schemes: Vec<SecurityScheme>) -> Provider {
        let ask = move || {
            let printed = Handle::current().block_on(async { tokio::time::timeout(PATIENCE, self.run()).await });
            let printed = printed.map_err(|_| format!("didn't end within {PATIENCE:?}")).flatten();
            let printed = printed.map_err(|why| format!("--auth-cmd `{}` {why}", self.words[0]))?;
            let lines = printed.lines().map(|line| line.trim_matches([' ', '\t', '\u{feff}']));
            Ok(Provided { keys: lines.filter(|line| !line.is_empty()).map(String::from).collect(), lasts: None })
        };
        Provider { ask: Arc::new(ask), schemes }
    }

    /// Its standard error stays the user's, since it may ask for something or say what went wrong.
    async fn run(&self) -> Result<String, String> {
        let unstarted = |error| format!("can't be started: {error}");
        let mut program = PathBuf::from(&self.words[0]);
        if program.components().count() > 1 {
            program = std::path::absolute(self.folder.join(program)).map_err(unstarted)?;
        }
        let mut command = tokio::process::Command::new(program);
        command.args(&self.words[1..]).current_dir(&self.folder);
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(unstarted)?;
        let (mut output, mut printed) = (child.stdout.take().ok_or("has no output")?.take(MOST_BYTES), String::new());
        output.read_to_string(&mut printed).await.map_err(|_| "printed something that isn't UTF-8 text")?;
        if printed.len() as u64 == MOST_BYTES {
            return Err("printed more than the limit of 64 KiB".into());
        }
        let status = child.wait().await.map_err(|error| error.to_string())?;
        if status.success() { Ok(printed) } else { Err(format!("failed ({status})")) }
    }
}
