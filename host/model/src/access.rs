//! Who calls the API in a run, and what the project's rules say that each may do.

use restest_plugin_api::Severity;

use crate::faults::{FaultKind, Harm};

/// The name of the caller who has no credentials.
pub const ANONYMOUS: &str = "anonymous";

/// An oracle and a check both find it.
pub static AUTH_NOT_ENFORCED: FaultKind = FaultKind {
    name: "auth-not-enforced",
    code: 311,
    severity: Severity::Error,
    holds: 1,
    meaning: "A request with no credentials or wrong ones was accepted where the document requires them, or got or \
        changed a thing that the API refuses it elsewhere.",
    harm: Harm::Access,
    matters: "Anyone can call it.",
    advice: "Put the operation behind the same guard as the others, or mark it public.",
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct User {
    pub name: String,
    pub roles: Vec<String>,
    pub tenant: Option<String>,
}

/// Who may reach another user's things through an operation.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sharing {
    /// Those of the same tenant.
    #[default]
    ByTenant,
    Everyone,
    /// These roles and users, whatever their tenant.
    Only(Vec<String>),
}

/// What the rules come to for one operation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    /// Roles and users. `anonymous` opens it to all.
    pub allow: Option<Vec<String>>,
    pub sharing: Sharing,
}

/// What the rules make of one user reaching another's thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    Meant,
    /// With why.
    Forbidden(&'static str),
    Colleagues,
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The run's own first. Empty if the run has no credentials.
    pub users: Vec<User>,
    /// One for each operation, or none at all.
    pub rules: Vec<Rule>,
}

impl Policy {
    pub fn has_several_users(&self) -> bool {
        self.users.len() > 1
    }

    /// The run's own user.
    pub fn own_name(&self) -> &str {
        self.users.first().map_or(ANONYMOUS, |user| &user.name)
    }

    fn user(&self, name: &str) -> Option<&User> {
        self.users.iter().find(|user| user.name == name)
    }

    fn is_among(&self, name: &str, listed: &[String]) -> bool {
        let roles = self.user(name).map_or(&[][..], |user| &user.roles);
        listed.iter().any(|one| one == name || one == ANONYMOUS || roles.contains(one))
    }

    /// `None` where no rule says.
    pub fn allows(&self, operation: usize, name: &str) -> Option<bool> {
        Some(self.is_among(name, self.rules.get(operation)?.allow.as_ref()?))
    }

    pub fn crossing(&self, operation: usize, name: &str, owner: &str) -> Crossing {
        let tenant = |name| self.user(name).and_then(|user| user.tenant.as_ref());
        match (self.rules.get(operation).map(|rule| &rule.sharing), tenant(name).zip(tenant(owner))) {
            (Some(Sharing::Everyone), _) => Crossing::Meant,
            (Some(Sharing::Only(listed)), _) if self.is_among(name, listed) => Crossing::Meant,
            (Some(Sharing::Only(_)), _) => Crossing::Forbidden("the rules don't share it with them"),
            _ if self.allows(operation, ANONYMOUS) == Some(true) => Crossing::Meant,
            (_, Some((theirs, owners))) if theirs == owners => Crossing::Colleagues,
            (_, Some(_)) => Crossing::Forbidden("they are of another tenant"),
            (_, None) => Crossing::Unknown,
        }
    }

    /// The users whose things `name` may try: the run's own, or for that user the others, those of other tenants first.
    pub fn counterparts(&self, name: &str) -> Vec<&str> {
        let Some((own, others)) = self.users.split_first() else { return vec![] };
        let mut users: Vec<&User> = if name == own.name { others.iter().collect() } else { vec![own] };
        users.sort_by_key(|user| user.tenant.is_none() || user.tenant == own.tenant);
        users.into_iter().map(|user| user.name.as_str()).collect()
    }
}

/// What came of one user's try at one operation.
#[derive(Clone, Debug)]
pub struct Cell {
    pub operation: usize,
    pub user: String,
    /// It was about another user's thing, and not the user's own.
    pub is_anothers: bool,
    pub is_allowed: bool,
    /// The id of the finding that it led to.
    pub finding: Option<String>,
}
