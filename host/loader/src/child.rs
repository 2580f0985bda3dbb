//! A plugin's process, and JSON-RPC over its pipes.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashSet;
use jsonrpsee::core::client::{Client, ClientBuilder, ReceivedMessage, TransportReceiverT, TransportSenderT};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::Instant;

use crate::standing::{MOST_ANSWER_BYTES, Standing, lock};

/// More stray output than this since the last answer is a flood.
const MOST_STRAY_LINES: usize = 10_000;
const MOST_STRAY_BYTES: usize = 4 * MOST_ANSWER_BYTES;
const TO_EXIT: Duration = Duration::from_millis(500);

struct Traffic {
    unanswered: HashSet<u64>,
    last_answer: Instant,
    /// Why its output ended.
    end: Option<String>,
}

pub(crate) struct Child {
    pub client: Client,
    process: tokio::sync::Mutex<tokio::process::Child>,
    group: Option<u32>,
    input: Arc<tokio::sync::Mutex<Option<ChildStdin>>>,
    traffic: Arc<Mutex<Traffic>>,
}

#[derive(Clone, Debug)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub folder: PathBuf,
}

impl Child {
    /// The variables in `withheld` are taken out of its environment.
    pub fn spawn(line: &CommandLine, withheld: &[std::ffi::OsString], standing: &Standing) -> io::Result<Self> {
        let (program, arguments) = line.words.split_first().ok_or(io::ErrorKind::NotFound)?;
        // Which folder a relative program is looked for in differs between platforms.
        let has_a_folder = Path::new(program).components().count() > 1;
        let program = if has_a_folder { std::path::absolute(line.folder.join(program))? } else { program.into() };
        let mut command = Command::new(program);
        if !line.folder.as_os_str().is_empty() {
            command.current_dir(&line.folder);
        }
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        withheld.iter().for_each(|name| _ = command.env_remove(name));
        group::isolate(&mut command);
        let mut process = command.spawn()?;
        let (output, mut errors) = process.stdout.take().zip(process.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let log = standing.clone();
        tokio::spawn(async move {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = errors.read(&mut buffer).await {
                log.log(&buffer[..count]);
                // A plugin that floods its log slows itself, not the run.
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        });
        let traffic =
            Arc::new(Mutex::new(Traffic { unanswered: HashSet::default(), last_answer: Instant::now(), end: None }));
        let input = Arc::new(tokio::sync::Mutex::new(process.stdin.take()));
        let receiver = Output { lines: BufReader::new(output), traffic: traffic.clone(), standing: standing.clone() };
        // The supervisor has its own rule for a hang, so the client's timeout is set out of the way.
        let builder = ClientBuilder::new().request_timeout(Duration::from_secs(86_400)).max_concurrent_requests(4096);
        let client = builder.build_with_tokio(Input { pipe: input.clone(), traffic: traffic.clone() }, receiver);
        Ok(Self { client, group: process.id(), process: process.into(), input, traffic })
    }

    pub fn last_answer(&self) -> Instant {
        lock(&self.traffic).last_answer
    }

    /// Why the connection ended.
    pub async fn epitaph(&self) -> String {
        if let Some(end) = lock(&self.traffic).end.clone() {
            return end;
        }
        let status = tokio::time::timeout(TO_EXIT, async { self.process.lock().await.wait().await }).await;
        // Its last words on standard error may still be on their way.
        tokio::time::sleep(Duration::from_millis(20)).await;
        status
            .ok()
            .and_then(Result::ok)
            .map_or_else(|| "it closed its output".into(), |status| format!("it ended, with {status}"))
    }

    /// Sends a last message, closes its input and gives it a moment to go by itself.
    pub async fn close(&self, farewell: &str) {
        let leave = async {
            if let Some(mut pipe) = self.input.lock().await.take() {
                let _ = pipe.write_all(farewell.as_bytes()).await;
            }
            self.process.lock().await.wait().await
        };
        let _ = tokio::time::timeout(TO_EXIT, leave).await;
        self.kill().await;
    }

    /// Ends it and all that it started.
    pub async fn kill(&self) {
        self.group.into_iter().for_each(group::kill);
        let _ = self.process.lock().await.kill().await;
    }
}

struct Input {
    pipe: Arc<tokio::sync::Mutex<Option<ChildStdin>>>,
    traffic: Arc<Mutex<Traffic>>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
    method: Option<serde::de::IgnoredAny>,
}

impl TransportSenderT for Input {
    type Error = io::Error;

    async fn send(&mut self, mut message: String) -> io::Result<()> {
        lock(&self.traffic)
            .unanswered
            .extend(serde_json::from_str::<Envelope<'_>>(&message).ok().and_then(|envelope| envelope.id));
        message.push('\n');
        self.pipe.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(message.as_bytes()).await
    }
}

struct Output {
    lines: BufReader<ChildStdout>,
    traffic: Arc<Mutex<Traffic>>,
    standing: Standing,
}

impl Output {
    /// The line as a well-formed response, if it answers a call. Anything else would end the client for good.
    fn response(&self, line: &[u8]) -> Option<String> {
        let Envelope { id, result, error, method } =
            serde_json::from_slice(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line)).ok()?;
        let mut traffic = lock(&self.traffic);
        // A line with a method is a call that the program printed.
        let id =
            id.filter(|id| method.is_none() && line.trim_ascii().ends_with(b"}") && traffic.unanswered.remove(id))?;
        traffic.last_answer = Instant::now();
        Some(match error {
            Some(error) => {
                let message = error.get("message").unwrap_or(&error);
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": message.as_str().map_or_else(|| message.to_string(), Into::into)}}).to_string()
            }
            None => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, result.map_or("null", RawValue::get)),
        })
    }
}

impl TransportReceiverT for Output {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        let mut stray_bytes = 0;
        for _ in 0..MOST_STRAY_LINES {
            let mut line = vec![];
            match (&mut self.lines).take(MOST_ANSWER_BYTES as u64).read_until(b'\n', &mut line).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                length if length == MOST_ANSWER_BYTES || stray_bytes > MOST_STRAY_BYTES => break,
                length => stray_bytes += length,
            }
            match self.response(&line) {
                Some(response) => return Ok(ReceivedMessage::Text(response)),
                None => self.standing.log(&line),
            }
        }
        lock(&self.traffic).end = Some("it flooded its standard output".into());
        Err(io::ErrorKind::InvalidData.into())
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod group {
    /// A group of its own keeps Ctrl-C from reaching it first, and lets its own children be ended with it.
    pub fn isolate(command: &mut tokio::process::Command) {
        command.process_group(0);
        // SAFETY: prctl is safe to call between fork and exec. It covers a host that is itself killed.
        #[cfg(target_os = "linux")]
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
    }

    pub fn kill(group: u32) {
        // SAFETY: a plain system call, on a group that this process made.
        unsafe { libc::killpg(group as libc::pid_t, libc::SIGKILL) };
    }
}

#[cfg(not(unix))]
mod group {
    pub fn isolate(_: &mut tokio::process::Command) {}

    pub fn kill(_: u32) {}
}
