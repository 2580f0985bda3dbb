//! What belongs to the whole process: the runtime, the clock and the signals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Instant;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::exit::{Exit, Refusal};

pub struct Process {
    runtime: Option<Runtime>,
    pub handle: Handle,
    pub began: Instant,
    pub signals: Arc<Signals>,
    pub out_of_time: Arc<AtomicBool>,
}

#[derive(Default)]
pub struct Signals {
    /// How many have come.
    pub count: AtomicU8,
    number: AtomicU8,
    /// Until this is set there is nothing to save, and a signal ends the process at once.
    deferred: AtomicBool,
}

impl Process {
    pub fn start() -> Result<Self, Refusal> {
        let began = Instant::now();
        // A few workers saturate any API. With only one, a local API ends up sharing its core.
        let workers = (std::thread::available_parallelism().map_or(1, usize::from) / 4).clamp(2, 4);
        let runtime =
            Builder::new_multi_thread().worker_threads(workers).thread_stack_size(8 << 20).enable_all().build()?;
        let signals = Arc::<Signals>::default();
        runtime.block_on(listen(&signals))?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            began,
            signals,
            out_of_time: Arc::default(),
        })
    }
}

impl Drop for Process {
    /// A name lookup that hangs must not hold up the exit.
    fn drop(&mut self) {
        self.runtime
            .take()
            .into_iter()
            .for_each(|runtime| runtime.shutdown_timeout(std::time::Duration::from_millis(200)));
    }
}

impl Signals {
    pub fn defer(&self) {
        self.deferred.store(true, Ordering::Relaxed);
    }

    pub fn exit(&self) -> Exit {
        Exit::Signalled(self.number.load(Ordering::Relaxed)).when(self.count.load(Ordering::Acquire) > 0)
    }

    fn receive(&self, number: u8) {
        if !self.deferred.load(Ordering::Relaxed) {
            std::process::exit(Exit::Signalled(number).code().into());
        }
        self.number.store(number, Ordering::Relaxed);
        self.count.store(self.count.load(Ordering::Relaxed).saturating_add(1), Ordering::Release);
    }
}

#[cfg(unix)]
async fn listen(signals: &Arc<Signals>) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut stream, signals) = (signal(kind)?, signals.clone());
        tokio::spawn(async move {
            while stream.recv().await.is_some() {
                signals.receive(kind.as_raw_value() as u8);
            }
        });
    }
    Ok(())
}

#[cfg(not(unix))]
async fn listen(signals: &Arc<Signals>) -> std::io::Result<()> {
    let signals = signals.clone();
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            signals.receive(2);
        }
    });
    Ok(())
}

/// A number that no other run has.
pub fn entropy() -> Result<u64, Refusal> {
    Ok(rand::TryRng::try_next_u64(&mut rand::rngs::SysRng)?)
}
