//! What a run keeps of its inputs, for `replay` and `recheck`.

use restest_plan::Plan;
use restest_text::{Parsed, RepeatedKeys};

use restest_report::Setting;
use restest_store::Stored;
use restest_wire::Base;
use serde::{Deserialize, Serialize};

use crate::document::Sources;
use crate::exit::Refusal;

/// What a run was given, credentials aside.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub document: Sources,
    pub plan: String,
    /// The text of each Arazzo file.
    pub workflows: Vec<String>,
    pub seed: String,
    pub origin: String,
    pub base_path: String,
    pub replaces_paths: bool,
    /// Those given with `-H` that are not secret.
    pub headers: Vec<(String, String)>,
    /// The TLS and proxy options, as a curl has them.
    pub curl_options: Vec<String>,
    pub started_at: String,
    pub budget_seconds: f64,
    /// The operations that it tested.
    pub operations: Vec<String>,
    /// The others that its filters let through.
    pub other_operations: Vec<String>,
    /// It changed only what it made.
    pub was_careful: bool,
    pub settings: Vec<Setting>,
    /// Their names, its own first.
    pub users: Vec<String>,
    /// The project's `access`.
    pub access: serde_json::Value,
}

impl Record {
    pub fn base(&self) -> Base {
        Base { origin: self.origin.clone(), path: self.base_path.clone(), replaces_paths: self.replaces_paths }
    }

    pub fn read_plan(&self) -> Result<Plan, Refusal> {
        let file = Parsed::new("the recorded plan", self.plan.clone().into(), RepeatedKeys::Refuse)?;
        Ok(Plan::read(&file, &crate::kinds::names())?)
    }

    /// One row of the store's `run` table for each member.
    pub fn facts(&self) -> Vec<(String, String)> {
        let members = serde_json::to_value(self)
            .ok()
            .and_then(|value| serde_json::from_value::<serde_json::Map<_, _>>(value).ok());
        members.into_iter().flatten().map(|(name, value)| (name, value.to_string())).collect()
    }

    pub fn from_store(store: &Stored) -> Result<Self, String> {
        let members: Vec<String> = store
            .facts()?
            .into_iter()
            .map(|(name, value)| format!("{}:{value}", serde_json::Value::from(name)))
            .collect();
        serde_json::from_str(&format!("{{{}}}", members.join(","))).map_err(|error| format!("is damaged: {error}"))
    }
}
