//! The messages of the parts that act: a check that sends its own requests, a signer, and a login.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Content, Finding, Interaction};

macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, rename_all = "camelCase")]
        #[non_exhaustive]
        $item
    )*};
}

messages! {
    /// The parameters of `check`. It is called again after each turn, so a plugin need keep nothing in between.
    pub struct CheckSoFar {
        pub name: String,
        /// What came of each call so far, in the order that they were asked for.
        pub steps: Vec<Interaction>,
    }

    /// The result of `check`. With no `calls` the attempt is over, and with nothing else the rule held.
    pub struct CheckTurn {
        /// They are sent at once.
        pub calls: Vec<CheckCall>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub finding: Option<Finding>,
        /// Why the attempt says nothing, either way.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub untried: Option<String>,
    }

    #[derive(PartialEq)]
    pub struct CheckCall {
        /// An `operationId`, or `METHOD /path`.
        pub operation: String,
        /// By place. restest fills the others.
        pub values: BTreeMap<String, Value>,
        /// A user's name, or `anonymous`. Without it, the run's own.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub user: Option<String>,
        /// The check goes on whatever the reply is, so an exported test does too.
        pub may_fail: bool,
    }

    /// The parameters of `sign`: a request as it will be sent, less its credentials.
    pub struct Sign {
        pub method: String,
        pub url: String,
        pub headers: Vec<(String, String)>,
        pub body: Option<Content>,
        pub user: Option<String>,
        /// It goes with no credentials, or with wrong ones, on purpose.
        pub anonymous: bool,
        /// Seconds since 1970.
        pub time: f64,
    }

    /// The result of `sign`. Each replaces any of its name.
    pub struct Signature {
        pub headers: BTreeMap<String, String>,
        pub query: BTreeMap<String, String>,
    }

    /// The parameters of `login`.
    pub struct LogIn {
        /// One of the manifest's `users`, if it has any.
        pub user: Option<String>,
    }

    /// The result of `login`. Every value is a secret.
    pub struct Grant {
        pub headers: BTreeMap<String, String>,
        pub cookies: BTreeMap<String, String>,
        pub query: BTreeMap<String, String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub lifetime_seconds: Option<f64>,
    }
}

/// Has the last word on each request. An error ends the run.
pub trait Signer {
    fn sign(&mut self, request: &Sign) -> Result<Signature, String>;
}

/// Gets a user's credentials, at the start and whenever they lapse.
pub trait Login {
    fn log_in(&mut self, asked: &LogIn) -> Result<Grant, String>;

    /// The run's own first. With none, there is one user with no name.
    fn users(&self) -> Vec<String> {
        vec![]
    }
}
