//! Who the run is, and which requests could lock it out.

use restest_document::text::scalar_text;
use restest_document::{Api, Operation, Piece};
use restest_plugin_api::{Case, Interaction, Location, Value};

use crate::words::{key, words};

const PEOPLE: [&str; 9] = ["user", "account", "member", "person", "profile", "customer", "client", "identity", "admin"];
/// Segments that stand for the caller.
const SELF: [&str; 6] = ["me", "self", "current", "whoami", "userinfo", "myself"];
/// Words of a path that takes away a person's access.
const LOCKING: [&str; 14] = [
    "password",
    "passwd",
    "rename",
    "disable",
    "deactivate",
    "suspend",
    "lock",
    "ban",
    "revoke",
    "logout",
    "signout",
    "logoff",
    "delete",
    "rotate",
];
/// What a DELETE beneath a person must not remove wholesale.
const ACCESS: [&str; 6] = ["session", "token", "key", "apikey", "credential", "role"];
/// Members of a person that logging in depends on.
const VITAL: [&str; 9] = ["username", "login", "email", "active", "enabled", "disabled", "locked", "role", "blocked"];
const NAMING: [&str; 7] = ["id", "userid", "sub", "login", "username", "email", "uuid"];
const MOST_NAMES: usize = 32;

/// What the user's credentials say about who the run is.
#[derive(Clone, Default)]
pub struct Identity {
    pub names: Vec<String>,
    /// With none, an operation on the caller has nothing to take away.
    pub has_credentials: bool,
}

#[derive(Default)]
struct Risk {
    /// The path is the caller's own, as `/users/me` is.
    is_self: bool,
    /// It ends the caller's session, even if it is a GET.
    signs_out: bool,
    /// The position of the last gap, if it names a person.
    person: Option<usize>,
    /// Success locks that person out, whatever is sent.
    locks: bool,
    /// The path is the person itself, so its body may change how they log in.
    edits: bool,
}

pub struct Guard {
    identity: Identity,
    risks: Vec<Risk>,
}

fn risk(operation: &Operation) -> Risk {
    let segments = operation.template.trimmed();
    let text =
        |segment: &Vec<Piece>| if let [Piece::Text(text)] = &segment[..] { Some(text.to_lowercase()) } else { None };
    let is_one_of = |list: &[&str], text: &str| words(text).iter().any(|word| list.contains(&word.as_str()));
    // There is a current cart or job too.
    let is_about_people =
        segments.iter().filter_map(text).any(|text| is_one_of(&PEOPLE, &text) || key(&text) == "session");
    let stands_for_caller = |text: String| {
        (is_one_of(&SELF, &text) && (is_about_people || text != "current"))
            || ["user", "account", "profile"].contains(&&*text)
    };
    let last_gap = segments.iter().rposition(|segment| text(segment).is_none());
    let anchor = last_gap.or_else(|| segments.iter().rposition(|segment| text(segment).is_some_and(stands_for_caller)));
    let tail: Vec<String> = segments[anchor.map_or(0, |at| at + 1)..].iter().filter_map(text).collect();
    let says = |list: &[&str]| tail.last().is_some_and(|text| is_one_of(list, text) || list.contains(&&*key(text)));

    let holder = last_gap.and_then(|at| text(segments.get(at.checked_sub(1)?)?));
    let names_person = holder.is_some_and(|holder| is_one_of(&PEOPLE, &holder) && key(&holder) != "member")
        || operation.template.gaps().last().is_some_and(|gap| last_gap == Some(0) && is_one_of(&PEOPLE, gap));
    let is_deletion = operation.method == "DELETE";
    let is_itself = anchor.is_some() && tail.is_empty();
    let signs_out = says(&["logout", "signout", "logoff"]) || (is_deletion && says(&["session"]));
    let changes_password = says(&["password", "passwd"])
        && (says(&["change", "update", "set"]) || tail.last().is_some_and(|last| last == "password"));
    Risk {
        signs_out: signs_out && last_gap.is_none(),
        is_self: last_gap.is_none() && (anchor.is_some() || signs_out || changes_password),
        person: names_person.then(|| operation.template.gaps().count() - 1),
        locks: (says(&LOCKING) && (tail.len() == 1 || anchor.is_none()))
            || (is_deletion && (is_itself || says(&ACCESS))),
        // A POST to `/user` makes another.
        edits: is_itself && (last_gap.is_some() || operation.method != "POST"),
    }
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
        super::resources::add_new(known, names.into_iter().take(MOST_NAMES.saturating_sub(known.len())));
    }

    /// Learns from a read of the caller's own record.
    pub fn hear(&mut self, operation: usize, interaction: &Interaction) {
        let is_own_record = self.risks.get(operation).is_some_and(|risk| risk.is_self && risk.edits);
        if let Some(reply) = interaction.json().filter(|_| is_own_record && interaction.case.method() == "GET") {
            let members = super::harvest::unwrapped(reply).as_object().into_iter().flatten();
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
