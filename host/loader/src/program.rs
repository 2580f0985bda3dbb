//! Supervises a plugin that is a program: starts it, notices when it breaks, and sends its unanswered calls again.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use jsonrpsee::core::client::{ClientT, Error};
use jsonrpsee::core::traits::ToRpcParams;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::child::{Child, CommandLine};
use crate::standing::{Failure, Standing, decode};

/// Calls may wait this long with no answer to any of them.
const PATIENCE: Duration = Duration::from_secs(30);

struct Params<'a>(&'a str);

impl ToRpcParams for Params<'_> {
    fn to_rpc_params(self) -> Result<Option<Box<RawValue>>, serde_json::Error> {
        RawValue::from_string(self.0.into()).map(Some)
    }
}

enum Life {
    Up(Arc<Child>),
    Down,
    Over,
}

pub(crate) struct Program {
    command: CommandLine,
    withheld: Vec<OsString>,
    initialize: String,
    standing: Standing,
    life: Mutex<Life>,
}

impl Program {
    pub async fn start<T: DeserializeOwned>(
        command: CommandLine,
        withheld: Vec<OsString>,
        initialize: String,
        standing: Standing,
    ) -> Result<(Self, T), Failure> {
        let program = Self { command, withheld, initialize, standing, life: Mutex::new(Life::Down) };
        let (child, manifest) = program.launch().await?;
        *program.life.lock().await = Life::Up(child);
        Ok((program, manifest))
    }

    async fn launch<T: DeserializeOwned>(&self) -> Result<(Arc<Child>, T), Failure> {
        let unstarted = |error| {
            Failure::Broken(format!(
                "`{}` can't be started: {error}",
                self.command.words.first().map_or("", String::as_str)
            ))
        };
        let child = Child::spawn(&self.command, &self.withheld, &self.standing).map_err(unstarted)?;
        let manifest = request(&child, "initialize", &self.initialize).await;
        if manifest.is_err() {
            child.kill().await;
        }
        Ok((child.into(), manifest?))
    }

    async fn running(&self) -> Result<Arc<Child>, Failure> {
        let mut life = self.life.lock().await;
        loop {
            self.standing.check()?;
            match &*life {
                Life::Up(child) => return Ok(child.clone()),
                Life::Over => return Err(Failure::Broken("the run is over".into())),
                Life::Down => match self.launch::<IgnoredAny>().await {
                    Ok((child, _)) => *life = Life::Up(child),
                    Err(failure) => self.standing.broke(&failure.reason()),
                },
            }
        }
    }

    /// Many calls see one breakdown; only the first counts it.
    async fn broke(&self, child: &Arc<Child>, reason: &str) {
        let mut life = self.life.lock().await;
        if matches!(&*life, Life::Up(current) if Arc::ptr_eq(current, child)) {
            *life = Life::Down;
            self.standing.broke(reason);
            child.kill().await;
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: &str) -> Result<T, Failure> {
        loop {
            let child = self.running().await?;
            match request(&child, method, params).await {
                Err(Failure::Broken(reason)) => self.broke(&child, &reason).await,
                outcome => return outcome,
            }
        }
    }

    pub async fn notify(&self, method: &str, params: &str) {
        let Ok(child) = self.running().await else { return };
        match tokio::time::timeout(PATIENCE, child.client.notification(method, Params(params))).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => self.broke(&child, &child.epitaph().await).await,
            Err(_) => self.broke(&child, "it stopped reading its input").await,
        }
    }

    pub async fn stop(&self) {
        // A restart that hangs holds the lock; its child goes with the runtime.
        let Ok(mut life) = tokio::time::timeout(Duration::from_millis(500), self.life.lock()).await else { return };
        if let Life::Up(child) = std::mem::replace(&mut *life, Life::Over) {
            child.close("{\"jsonrpc\":\"2.0\",\"method\":\"shutdown\",\"params\":{}}\n").await;
        }
    }
}

async fn request<T: DeserializeOwned>(child: &Child, method: &str, params: &str) -> Result<T, Failure> {
    let asked = Instant::now();
    let deadline = || asked.max(child.last_answer()) + PATIENCE;
    let hang = async {
        while Instant::now() < deadline() {
            tokio::time::sleep_until(deadline()).await;
        }
    };
    tokio::select! {
        answer = child.client.request::<Box<RawValue>, _>(method, Params(params)) => match answer {
            Ok(result) => decode(method, result.get()),
            Err(Error::Call(error)) => Err(Failure::Refused(error.message().into())),
            Err(_) => Err(Failure::Broken(child.epitaph().await)),
        },
        () = hang => Err(Failure::Broken(format!("it answered nothing for {PATIENCE:?}"))),
    }
}
