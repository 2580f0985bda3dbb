//! Who the run is, and which requests could lock it out.

use restest_document::{Api, Operation};
use restest_model::lockout::{NAMING, Risk, SELF, VITAL, risk};
use restest_plugin_api::{Case, Interaction, Location, Value};
use restest_text::scalar_text;

use restest_text::{key, words};

const MOST_NAMES: usize = 32;

/// What the user's credentials say about who the run is.
#[derive(Clone, Default)]
pub struct Identity {
    pub names: Vec<String>,
    /// With none, an operation on the caller has nothing to take away.
    pub has_credentials: bool,
}

pub struct Guard {
    identity: Identity,
    risks: Vec<Risk>,
}

fn any_member(value: &Value, depth: usize, test: &dyn Fn(&str, &Value) -> bool) -> bool {
    let members = value.as_object().into_iter().flatten();
    depth < 3 && members.into_iter().any(|(name, member)| test(name, member) || any_member(member, depth + 1, test))
}

impl Guard {
    /// Without an identity, nothing is guarded.
    pub fn new(api: &Api, identity: Option<Identity>) -> Self {
        let risks = identity.iter().flat_map(|_| &api.operations).map(risk).collect();
        Self { identity: identity.unwrap_or_default(), risks }
    }

    pub fn add_names(&mut self, names: impl IntoIterator<Item = String>) {
        let known = &mut self.identity.names;
        restest_model::add_new(known, names.into_iter().take(MOST_NAMES.saturating_sub(known.len())));
    }

    /// Learns from a read of the caller's own record.
    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let is_own_record = self.risks.get(operation).is_some_and(|risk| risk.is_self && risk.edits);
        if let Some(reply) = interaction.json().filter(|_| is_own_record && interaction.case.method() == "GET") {
            let members = restest_model::unwrapped(reply).as_object().into_iter().flatten();
            let naming = members.filter(|(name, _)| NAMING.contains(&&*key(name)));
            self.add_names(naming.filter_map(|(_, value)| scalar_text(value)).collect::<Vec<_>>());
        }
    }

    pub fn could_lock_out(&self, operation: usize, declared: &Operation, case: &Case) -> bool {
        let Some(risk) = self.risks.get(operation).filter(|risk| risk.signs_out || !declared.is_safe()) else {
            return false;
        };
        let Identity { names, has_credentials } = &self.identity;
        if names.is_empty() && !has_credentials {
            return false;
        }
        let is_ours = |value: &Value| {
            scalar_text(value).is_some_and(|text| names.iter().any(|name| name.eq_ignore_ascii_case(&text)))
        };
        let in_body = |test: &dyn Fn(&str, &Value) -> bool| {
            case.body.as_ref().is_some_and(|body| any_member(&body.value, 0, test))
        };
        let has_password = || in_body(&|name, _| name.contains("assword") || name.contains("asswd"));
        let mut path = case.parameters.iter().filter(|p| p.location == Location::Path);
        let named = risk.person.and_then(|position| path.nth(position)).map(|parameter| &parameter.value);
        let is_about_us =
            named.is_some_and(|value| is_ours(value) || value.as_str().is_some_and(|v| SELF.contains(&v)));
        if is_about_us || (risk.is_self && *has_credentials) {
            let is_vital =
                |name: &str, _: &Value| words(name).last().is_some_and(|word| VITAL.contains(&word.as_str()));
            if risk.locks || (risk.edits && (has_password() || in_body(&is_vital))) {
                return true;
            }
        }
        // A reset for our own name, or wrong logins until the account is locked.
        named.is_none() && has_password() && in_body(&|_, value| value.is_string() && is_ours(value))
    }
}
