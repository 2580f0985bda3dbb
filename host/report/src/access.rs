//! Who may do what, as `report.json` has it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[default]
    Untried,
    Refused,
    /// By any route.
    Allowed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessCell {
    pub user: String,
    /// On the user's own things, or on none.
    pub own: Permission,
    /// On another user's things.
    pub others: Permission,
    /// Whether the rules allow the user the operation, if they say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<bool>,
    /// The id of a finding that it led to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessRow {
    pub operation: String,
    /// In the order of `users`.
    pub users: Vec<AccessCell>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessUser {
    pub name: String,
    pub roles: Vec<String>,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Access {
    /// The run's own first, and `anonymous` last.
    pub users: Vec<AccessUser>,
    pub operations: Vec<AccessRow>,
}

impl Permission {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Untried => "untried",
            Self::Refused => "refused",
            Self::Allowed => "allowed",
        }
    }
}

impl AccessCell {
    pub fn is_tried(&self) -> bool {
        self.own.max(self.others) != Permission::Untried
    }
}

impl Access {
    /// How many operations were tried as every user.
    pub fn swept(&self) -> usize {
        self.operations.iter().filter(|row| row.users.iter().all(AccessCell::is_tried)).count()
    }

    /// The users who were given nothing that an anonymous caller is refused, as happens with wrong credentials.
    pub fn no_better_than_anonymous(&self) -> Vec<&str> {
        let is_allowed = |cell: &AccessCell| cell.own.max(cell.others) == Permission::Allowed;
        let is_guarded = |row: &&AccessRow| row.users.last().is_some_and(|cell| cell.is_tried() && !is_allowed(cell));
        let is_shut_out = |name: &&str| {
            let mut cells =
                self.operations.iter().filter(is_guarded).flat_map(|row| &row.users).filter(|cell| cell.user == *name);
            cells.clone().any(AccessCell::is_tried) && !cells.any(is_allowed)
        };
        self.users.iter().rev().skip(1).rev().map(|user| user.name.as_str()).filter(is_shut_out).collect()
    }

    /// The rows that read the same, by the first of each.
    pub fn alike<K: std::hash::Hash + Eq>(&self, key: impl Fn(&AccessRow) -> K) -> IndexMap<K, Vec<&AccessRow>> {
        let mut groups: IndexMap<K, Vec<&AccessRow>> = IndexMap::new();
        for row in &self.operations {
            groups.entry(key(row)).or_default().push(row);
        }
        groups
    }
}
