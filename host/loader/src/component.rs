//! A WebAssembly component on wasmtime: compiled once and cached, with limits on time and memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use wasmtime::component::{Component, InstancePre, Linker, TypedFunc};
use wasmtime::{Cache, CacheConfig, Config, Engine, Store, UpdateDeadline, bail};

use crate::inline::Instance;
use crate::sandbox::Sandbox;
use crate::standing::{Failure, Standing};
use crate::stubs::stub_what_is_lacking;

const TICK: Duration = Duration::from_millis(50);
const MOST_PER_CALL: Duration = Duration::from_secs(1);
const MOST_TO_INITIALIZE: Duration = Duration::from_secs(10);

type Call = TypedFunc<(String, String), (Result<String, String>,)>;

pub(crate) struct Sandboxed {
    prepared: InstancePre<Sandbox>,
    running: Option<(Store<Sandbox>, Call)>,
    runtime: Handle,
    seed: u64,
    standing: Standing,
    out_of_time: Arc<AtomicBool>,
}

fn engine(cache: Option<&Path>) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).cranelift_nan_canonicalization(true).wasm_backtrace_max_frames(None);
    // Without a cache that can be written, a component is only slower to load.
    config.cache(cache.and_then(|directory| Cache::new(CacheConfig::new().with_directory(directory).clone()).ok()));
    let engine = Engine::new(&config)?;
    let weak = engine.weak();
    std::thread::spawn(move || {
        while weak.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            std::thread::sleep(TICK);
        }
    });
    Ok(engine)
}

impl Sandboxed {
    pub fn compile(
        bytes: &[u8],
        cache: Option<&Path>,
        runtime: Handle,
        seed: u64,
        standing: Standing,
        out_of_time: Arc<AtomicBool>,
    ) -> Result<Self, String> {
        let prepare = || {
            let engine = engine(cache)?;
            let component = Component::new(&engine, bytes)?;
            let mut linker = Linker::<Sandbox>::new(&engine);
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
            linker.root().func_wrap("log", |store, (message,): (String,)| {
                store.data().standing.log_line(message.as_bytes());
                Ok(())
            })?;
            stub_what_is_lacking(&mut linker, &component)?;
            linker.instantiate_pre(&component)
        };
        let prepared = prepare().map_err(|error| format!("it is not a usable component: {error:#}"))?;
        Ok(Self { prepared, running: None, runtime, seed, standing, out_of_time })
    }
}

/// Epochs stop code that loops; the timeout stops code that sleeps.
fn within<T>(runtime: &Handle, limit: Duration, work: impl Future<Output = wasmtime::Result<T>>) -> Result<T, Failure> {
    match runtime.block_on(async { tokio::time::timeout(limit + TICK, work).await }) {
        Ok(outcome) => outcome.map_err(|error| Failure::Broken(error.root_cause().to_string())),
        Err(_) => Err(Failure::Broken(format!("it waited past the limit of {limit:?} for a call"))),
    }
}

fn set_deadline(store: &mut Store<Sandbox>, limit: Duration, out_of_time: Option<Arc<AtomicBool>>) {
    let began = Instant::now();
    store.set_epoch_deadline(2);
    store.epoch_deadline_callback(move |_| {
        if began.elapsed() > limit || out_of_time.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            bail!("it ran past the limit of {limit:?} for a call");
        }
        Ok(UpdateDeadline::Continue(1))
    });
}

impl Instance for Sandboxed {
    fn reset(&mut self) -> Result<(), Failure> {
        // An instance is unusable after a trap, and its memory must go before the next takes its own.
        self.running = None;
        let mut store = Store::new(self.prepared.engine(), Sandbox::new(self.seed, self.standing.clone()));
        store.limiter(|sandbox| sandbox);
        set_deadline(&mut store, MOST_TO_INITIALIZE, None);
        let instance = within(&self.runtime, MOST_TO_INITIALIZE, self.prepared.instantiate_async(&mut store))?;
        let lacking = |_| {
            Failure::Broken(
                "it doesn't export `call: func(method: string, params: string) -> result<string, string>`".into(),
            )
        };
        let call = instance.get_typed_func(&mut store, "call").map_err(lacking)?;
        self.running = Some((store, call));
        Ok(())
    }

    fn call(&mut self, method: &str, params: &str) -> Result<String, Failure> {
        let (store, call) = self.running.as_mut().ok_or_else(|| Failure::Broken("it is not running".into()))?;
        let limit = if method == "initialize" { MOST_TO_INITIALIZE } else { MOST_PER_CALL };
        set_deadline(store, limit, Some(self.out_of_time.clone()));
        within(&self.runtime, limit, call.call_async(store, (method.into(), params.into())))?
            .0
            .map_err(Failure::Refused)
    }
}
