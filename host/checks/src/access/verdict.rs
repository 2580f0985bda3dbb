//! What it means that one user has reached another's thing.

use restest_model::access::{AUTH_NOT_ENFORCED, Crossing, Sharing};
use restest_model::{FaultKind, Harm, Ruling, finding_id};
use restest_plugin_api::{Expectation, Finding, Interaction, Severity};

use super::routes::Route;
use super::scene::{Scene, may_be_unrecognised};
use crate::call::Caller;

pub static OTHER_USERS_DATA: FaultKind = FaultKind {
    name: "other-users-data",
    code: 926,
    severity: Severity::Error,
    holds: 1,
    meaning: "A user reads, lists, changes, deletes or attaches to another's thing, though they are of another tenant or \
        the API refuses them the thing by another route.",
    harm: Harm::Access,
    matters: "One customer has another's data.",
    advice: "Look the thing up among the caller's own, wherever its id comes from.",
};

pub static OTHER_USERS_OBJECT: FaultKind = FaultKind {
    name: "other-users-object",
    code: 925,
    severity: Severity::Warning,
    holds: 1,
    meaning: "A user reads or changes another's thing, and nothing says that it is private. It is one finding for each kind of thing.",
    harm: Harm::Access,
    matters: "If the thing is private, one user has another's data.",
    advice: "Check the caller against the thing's owner. If it is shared, say so in the project's `access`.",
};

pub static ROLE_NOT_ENFORCED: FaultKind = FaultKind {
    name: "role-not-enforced",
    code: 306,
    severity: Severity::Error,
    holds: 1,
    meaning: "An operation works for a user whom the rules don't allow.",
    harm: Harm::Access,
    matters: "A user has rights that nobody gave them.",
    advice: "Check the caller's role in this operation, or widen the rule.",
};

pub static INCONSISTENT_ACCESS: FaultKind = FaultKind {
    name: "inconsistent-access",
    code: 306,
    severity: Severity::Warning,
    holds: 1,
    meaning: "With no rule: a user who is refused every other write to a thing is let through one.",
    harm: Harm::Access,
    matters: "This one operation may have been left without its guard.",
    advice: "Guard it like the others, or allow it in the project's `access`.",
};

/// A user has reached another's thing.
pub struct Trespass {
    /// What they did, as in "read it".
    pub what: String,
    /// What is true of the last step once they can't.
    pub undone: Vec<Expectation>,
    /// An operation at which the API refuses them the thing.
    pub refused_elsewhere: Option<String>,
    /// An anonymous caller can do the same, which is that caller's finding if it is one.
    pub is_public: bool,
    /// They are refused every other write to it.
    pub is_inconsistent: bool,
}

/// Each user's is a finding of its own, so that one that is known can't excuse a permission that widens.
pub fn role_finding(user: &str) -> Finding {
    ROLE_NOT_ENFORCED.finding(format!("it works for `{user}`, whom the rules don't allow"), user)
}

/// The operation that stands for a kind of thing.
fn home(scene: &Scene<'_>) -> usize {
    let subject = scene.subject();
    subject.kind(scene.model()).and_then(|kind| scene.model().item(kind, "GET")).unwrap_or(subject.maker)
}

fn tell(scene: &Scene<'_>, kind: &'static FaultKind, finding: Option<Finding>) -> Option<String> {
    let operation = if kind.name == OTHER_USERS_OBJECT.name { home(scene) } else { scene.on.operation };
    let operation = scene.model().api.operations[operation].name.clone();
    let id = finding.as_ref().map(|one| finding_id(kind.name, &operation, one.cause.as_deref().unwrap_or_default()));
    scene.lab.tell(Ruling { kind, operation, findings: Vec::from_iter(finding) });
    id
}

fn tell_all_is_well(scene: &Scene<'_>) {
    for kind in [&OTHER_USERS_DATA, &OTHER_USERS_OBJECT, &ROLE_NOT_ENFORCED, &INCONSISTENT_ACCESS, &AUTH_NOT_ENFORCED] {
        tell(scene, kind, None);
    }
}

/// `attempt` is the intruder's request.
pub fn found_nothing(scene: &Scene<'_>, attempt: &Interaction) {
    if !may_be_unrecognised(attempt) {
        tell_all_is_well(scene);
    }
    scene.note(false, None);
}

fn finding_for(scene: &Scene<'_>, trespass: &Trespass) -> Option<(&'static FaultKind, Finding)> {
    let (policy, operation) = (&scene.model().access, scene.on.operation);
    let (user, owner) = (scene.on.user.name(policy), scene.owner.user.name(policy));
    let declared = &scene.model().api.operations[operation];
    let story = format!("`{owner}` created a thing, and `{user}` {}", trespass.what);
    let refusal = trespass.refused_elsewhere.as_ref().map(|elsewhere| format!("{elsewhere} refuses them"));
    let (allowed, crossing) = (policy.allows(operation, user), policy.crossing(operation, user, owner));
    let (kind, why): (&FaultKind, String) = match (&scene.on.user, crossing, refusal) {
        (Caller::Anonymous, ..) if declared.requires_credentials() => {
            (&AUTH_NOT_ENFORCED, "the document requires credentials".into())
        }
        (Caller::Anonymous, Crossing::Forbidden(why), _) if allowed != Some(false) => (&AUTH_NOT_ENFORCED, why.into()),
        (Caller::Anonymous, _, Some(refusal)) if allowed != Some(true) => (&AUTH_NOT_ENFORCED, refusal),
        (Caller::Named(_) | Caller::Own, Crossing::Forbidden(why), _) if !trespass.is_public => {
            (&OTHER_USERS_DATA, why.into())
        }
        _ if allowed == Some(false) => return Some((&ROLE_NOT_ENFORCED, role_finding(user))),
        (Caller::Anonymous, ..) | (_, Crossing::Meant, _) => return None,
        _ if trespass.is_public => return None,
        (_, _, Some(refusal)) => (&OTHER_USERS_DATA, refusal),
        _ if trespass.is_inconsistent => (&INCONSISTENT_ACCESS, "every other write to it is refused them".into()),
        (_, Crossing::Colleagues, _) => return None,
        _ => {
            return Some((
                &OTHER_USERS_OBJECT,
                OTHER_USERS_OBJECT.finding(format!("{story}, at {}", declared.name), ""),
            ));
        }
    };
    // An id in a query or a body is looked up by other code than the one in the path.
    let cause = match scene.route {
        Route::Reference(_, place) if kind.name == OTHER_USERS_DATA.name => place,
        _ => "",
    };
    let is_by_name = policy.rules.get(operation).is_some_and(|rule| matches!(rule.sharing, Sharing::Only(_)));
    let cause = if is_by_name && kind.name == OTHER_USERS_DATA.name { format!("{cause} {user}") } else { cause.into() };
    Some((kind, kind.finding(format!("{story}, though {why}"), cause.trim())))
}

pub fn judge(scene: &Scene<'_>, trespass: Trespass) {
    let id = match finding_for(scene, &trespass) {
        Some((kind, finding)) => tell(scene, kind, Some(finding.expecting(trespass.undone))),
        None => {
            tell_all_is_well(scene);
            None
        }
    };
    scene.note(true, id);
}
