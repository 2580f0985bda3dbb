//! All that a component can see of the world: a log, a clock that only counts, and randomness from the seed.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio::io::AsyncWrite;
use wasmtime::{ResourceLimiter, bail};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, ResourceTable, WasiCtx, WasiCtxView, WasiView};

use crate::standing::Standing;

const MOST_MEMORY_BYTES: usize = 256 << 20;
const MOST_TABLE_ELEMENTS: usize = 1 << 20;
const MOST_HANDLES: usize = 10_000;

pub(crate) struct Sandbox {
    wasi: WasiCtx,
    handles: ResourceTable,
    /// Across all of its memories.
    memory_bytes: usize,
    table_elements: usize,
    pub standing: Standing,
}

impl Sandbox {
    pub fn new(seed: u64, standing: Standing) -> Self {
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.wall_clock(StoppedClock).monotonic_clock(CountingClock::default());
        wasi.secure_random(Xoshiro256PlusPlus::seed_from_u64(seed))
            .insecure_random(Xoshiro256PlusPlus::seed_from_u64(!seed));
        wasi.insecure_random_seed(seed.into()).max_random_size(1 << 20);
        wasi.stdout(Log(standing.clone())).stderr(Log(standing.clone()));
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MOST_HANDLES);
        Self { wasi: wasi.build(), handles, memory_bytes: 0, table_elements: 0, standing }
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl ResourceLimiter for Sandbox {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.memory_bytes = self.memory_bytes.saturating_add(desired - current);
        if self.memory_bytes > MOST_MEMORY_BYTES {
            bail!("it asked for more than the limit of 256 MiB of memory");
        }
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.table_elements.saturating_add(desired - current);
        let is_granted = total <= MOST_TABLE_ELEMENTS && maximum.is_none_or(|maximum| desired <= maximum);
        if is_granted {
            self.table_elements = total;
        }
        Ok(is_granted)
    }
}

/// Always the start of the year 2000.
struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::from_secs(946_684_800)
    }
}

/// A millisecond on at each look.
#[derive(Default)]
struct CountingClock(AtomicU64);

impl HostMonotonicClock for CountingClock {
    fn resolution(&self) -> u64 {
        1_000_000
    }

    fn now(&self) -> u64 {
        self.0.fetch_add(self.resolution(), Ordering::Relaxed)
    }
}

#[derive(Clone)]
struct Log(Standing);

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl AsyncWrite for Log {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<std::io::Result<usize>> {
        self.0.log(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
