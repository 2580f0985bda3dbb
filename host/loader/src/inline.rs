//! Supervises a plugin that runs in this process, as a component or a library.

use std::sync::Mutex;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::standing::{Failure, Standing, decode, lock};

pub(crate) trait Instance: Send {
    /// Throws away all state, for a new start.
    fn reset(&mut self) -> Result<(), Failure>;

    fn call(&mut self, method: &str, params: &str) -> Result<String, Failure>;
}

pub(crate) struct Inline {
    /// With whether it has been initialised since it last broke.
    instance: Mutex<(Box<dyn Instance>, bool)>,
    initialize: String,
    standing: Standing,
}

impl Inline {
    pub fn start<T: DeserializeOwned>(
        mut instance: Box<dyn Instance>,
        initialize: String,
        standing: Standing,
    ) -> Result<(Self, T), Failure> {
        let manifest = begin(instance.as_mut(), &initialize)?;
        Ok((Self { instance: Mutex::new((instance, true)), initialize, standing }, manifest))
    }

    pub fn call<T: DeserializeOwned>(&self, method: &str, params: &str) -> Result<T, Failure> {
        self.supervised(|instance| decode(method, &instance.call(method, params)?))
    }

    /// Whatever comes back is ignored.
    pub fn notify(&self, method: &str, params: &str) {
        let _ = self.supervised(|instance| instance.call(method, params));
    }

    /// One call, with no restart after it.
    pub fn last_call(&self, method: &str, params: &str) {
        if let (instance, true) = &mut *lock(&self.instance) {
            let _ = instance.call(method, params);
        }
    }

    fn supervised<T>(&self, call: impl Fn(&mut dyn Instance) -> Result<T, Failure>) -> Result<T, Failure> {
        let (instance, is_up) = &mut *lock(&self.instance);
        loop {
            self.standing.check()?;
            let restarted = match is_up {
                true => Ok(IgnoredAny),
                false => {
                    begin(instance.as_mut(), &self.initialize).map_err(|failure| Failure::Broken(failure.reason()))
                }
            };
            let outcome = restarted.and_then(|_| call(instance.as_mut()));
            *is_up = !matches!(outcome, Err(Failure::Broken(_)));
            match outcome {
                Err(Failure::Broken(reason)) => self.standing.broke(&reason),
                outcome => return outcome,
            }
        }
    }
}

fn begin<T: DeserializeOwned>(instance: &mut dyn Instance, initialize: &str) -> Result<T, Failure> {
    instance.reset()?;
    decode("initialize", &instance.call("initialize", initialize)?)
}
