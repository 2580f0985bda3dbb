//! The messages of plugin protocol 1, which components, programs and libraries all speak.
//!
//! Members may be added within a version, so readers ignore those that they don't know.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{Action, Case, Edit, Finding, Intent, Interaction, Location, Question, is_default};

pub const VERSION: u32 = 1;

macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $item
    )*};
}

messages! {
    /// The parameters of `initialize`.
    pub struct Initialize {
        pub protocol: u32,
        /// The run's seed, as text because it may exceed 2^53.
        pub seed: String,
        /// The parsed `--plugin-config` file, else null.
        #[serde(default)]
        pub config: Value,
        pub api: ApiOutline,
    }

    pub struct ApiOutline {
        pub title: String,
        pub operations: Vec<String>,
    }

    /// The result of `initialize`.
    pub struct Manifest {
        pub protocol: u32,
        pub name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub version: Option<String>,
        /// Any of `source`, `operator`, `oracle`, `check`, `signer` and `login`.
        pub provides: Vec<String>,
        /// The names of its checks.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub checks: Option<Vec<String>>,
        /// Those that it logs in, the run's own first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub users: Option<Vec<String>>,
        /// `interaction`, to be sent `event` notifications.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub listens: Option<Vec<String>>,
        /// The only operations to be told about.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub operations: Option<Vec<String>>,
    }

    /// The parameters of `suggest`.
    pub struct Suggest {
        pub question: Asked,
        /// How many values the host would like.
        pub count: usize,
        /// A number below 2^53 for the plugin's own choices.
        pub random: u64,
    }

    /// A question as it travels.
    pub struct Asked {
        pub operation: String,
        pub place: String,
        pub pointer: String,
        pub name: String,
        #[serde(rename = "in")]
        pub location: Location,
        pub required: bool,
        pub schema: Value,
        pub description: Option<String>,
    }

    /// The result of `suggest`.
    #[serde(default)]
    pub struct Suggestions {
        pub values: Vec<Value>,
        /// Values that belong together, by place.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub rows: Option<Vec<BTreeMap<String, Value>>>,
        /// Each value may be sent only once.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub once: Option<bool>,
    }

    /// The parameters of `mutate`.
    pub struct Mutate {
        pub case: Case,
        pub random: u64,
    }

    /// The result of `mutate`.
    pub struct Changes {
        pub changes: Vec<ProposedChange>,
    }

    /// Has either `value` or `remove: true`.
    pub struct ProposedChange {
        pub place: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub pointer: Option<String>,
        #[serde(default, deserialize_with = "null_is_a_value", skip_serializing_if = "Option::is_none")]
        pub value: Option<Value>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub remove: bool,
        pub intent: Intent,
        #[serde(default)]
        pub description: String,
    }

    /// The parameters of `judge`.
    pub struct Judge {
        pub interaction: Interaction,
    }

    /// The result of `judge`.
    pub struct Findings {
        pub findings: Vec<Finding>,
    }

    /// The parameters of `event`. Ignore a `kind` that you don't know.
    pub struct Notification {
        pub kind: String,
        #[serde(default)]
        pub interaction: Option<Interaction>,
    }
}

fn null_is_a_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Asked {
    pub fn question(&self) -> Question<'_> {
        let whole = Question::new(&self.operation, self.location, &self.name, &self.schema);
        let description = self.description.as_deref();
        Question { place: &self.place, pointer: &self.pointer, required: self.required, description, ..whole }
    }
}

impl From<&Question<'_>> for Asked {
    fn from(question: &Question<'_>) -> Self {
        Self {
            operation: question.operation.into(),
            place: question.place.into(),
            pointer: question.pointer.into(),
            name: question.name.into(),
            location: question.location,
            required: question.required,
            schema: question.schema.json().clone(),
            description: question.description.map(Into::into),
        }
    }
}

impl ProposedChange {
    /// `None` for an action that the protocol can't carry.
    pub fn from_edit(edit: Edit) -> Option<Self> {
        let (value, remove) = match edit.action {
            Action::Set(value) => (Some(value), false),
            Action::Remove => (None, true),
            _ => return None,
        };
        let Edit { place, pointer, intent, description, .. } = edit;
        Some(Self { place, pointer, value, remove, intent, description })
    }

    /// `None` when it neither sets nor removes.
    pub fn into_edit(self) -> Option<Edit> {
        let action = if self.remove { Action::Remove } else { Action::Set(self.value?) };
        Some(Edit { pointer: self.pointer, ..Edit::new(self.place, action, self.intent, self.description) })
    }
}
