//! From what each user's tries came to, the report's table of who may do what.

use restest_model::Model;
use restest_model::access::{ANONYMOUS, Cell};
use restest_report::{Access, AccessCell, AccessRow, AccessUser, Permission, Report};

/// It has a row for each operation that was reached.
pub fn grid(model: &Model, report: &Report, tries: &[Cell]) -> Option<Access> {
    let policy = Some(&model.access).filter(|policy| policy.has_several_users())?;
    let users = policy.users.iter().map(|user| AccessUser {
        name: user.name.clone(),
        roles: user.roles.clone(),
        tenant: user.tenant.clone(),
    });
    let users: Vec<AccessUser> =
        users.chain([AccessUser { name: ANONYMOUS.into(), ..AccessUser::default() }]).collect();
    let cell = |operation: usize, user: &str| {
        let its = || tries.iter().filter(|one| one.operation == operation && one.user == user);
        let permission = |is_anothers: bool| {
            let said = |one: &Cell| if one.is_allowed { Permission::Allowed } else { Permission::Refused };
            its().filter(|one| one.is_anothers == is_anothers).map(said).max().unwrap_or_default()
        };
        let found =
            its().filter_map(|one| report.findings.iter().find(|fault| Some(&fault.id) == one.finding.as_ref()));
        AccessCell {
            user: user.into(),
            own: if user == policy.own_name() { Permission::Allowed } else { permission(false) },
            others: permission(true),
            rule: policy.allows(operation, user),
            finding: found.min_by_key(|fault| fault.severity).map(|fault| fault.id.clone()),
        }
    };
    let row = |name: &String| {
        let operation = model.api.position(name)?;
        Some(AccessRow {
            operation: name.clone(),
            users: users.iter().map(|user| cell(operation, &user.name)).collect(),
        })
    };
    let reached = report.operations.iter().filter(|operation| operation.first_success_seconds.is_some());
    Some(Access { operations: reached.filter_map(|operation| row(&operation.operation)).collect(), users })
}

/// Why the run can't pass, if a user's credentials don't work: every refusal of that user would read as a guard that
/// holds. `unrecognised` are the users who were only ever turned away with a 401.
pub fn shut_out(report: &Report, unrecognised: &[String]) -> Option<String> {
    let users = report.access.as_ref()?.no_better_than_anonymous();
    let user = users.into_iter().find(|user| unrecognised.iter().any(|name| name == user))?;
    Some(format!(
        "`{user}` got 401 wherever credentials are needed, so access between users wasn't tested\ncheck that user in --auth-file or the login plugin"
    ))
}
