//! `access.yaml`: what each user was seen to do, as rules for a project file. It forbids only what was seen refused,
//! and never allows what is an error.

use std::io::{self, Write};

use restest_model::access::ANONYMOUS;
use restest_plugin_api::Severity;

use crate::access::{Access, AccessCell, AccessRow, Permission};
use crate::model::{Fault, Report};
use crate::text::{plain, quoted};

pub const MARK: &str = "# Who may do what, as restest saw it.";

#[derive(PartialEq, Eq, Hash)]
struct Rule {
    allow: Option<Vec<String>>,
    shared: Option<Vec<String>>,
    notes: Vec<String>,
}

fn list<T: AsRef<str>>(names: &[T]) -> String {
    format!("[{}]", Vec::from_iter(names.iter().map(|name| quoted(name.as_ref()))).join(", "))
}

fn rule(report: &Report, access: &Access, row: &AccessRow) -> Rule {
    let finding = |cell: &AccessCell| report.findings.iter().find(|fault| Some(&fault.id) == cell.finding.as_ref());
    let error = |cell: &AccessCell| finding(cell).filter(|fault| fault.severity == Severity::Error);
    let may_call = |cell: &&AccessCell| match (cell.own, cell.others) {
        _ if error(cell).is_some_and(|fault| fault.kind != "other-users-data") || cell.rule == Some(false) => false,
        (Permission::Allowed, _) | (_, Permission::Allowed) => true,
        (own, _) => own == Permission::Untried && cell.user != ANONYMOUS,
    };
    let tenant = |name: &str| access.users.iter().find(|user| user.name == name).and_then(|user| user.tenant.as_ref());
    let is_a_stranger = |name: &str| tenant(name).zip(tenant(&access.users[0].name)).is_some_and(|(a, b)| a != b);
    let may_cross = |cell: &&AccessCell| match cell.others {
        Permission::Allowed => error(cell).is_none(),
        Permission::Refused => false,
        Permission::Untried => cell.user != ANONYMOUS && !is_a_stranger(&cell.user),
    };
    let names = |cells: Vec<&AccessCell>| match cells.iter().any(|cell| cell.user == ANONYMOUS) {
        true => vec![ANONYMOUS.to_owned()],
        false => cells.iter().map(|cell| cell.user.clone()).collect(),
    };
    let note = |fault: &Fault| match fault.severity {
        Severity::Error => format!("Not allowed here, since it is an error: {} {}", fault.kind, fault.id),
        Severity::Warning => format!("Allowed here, but check that it is meant: {} {}", fault.kind, fault.id),
    };
    let mut notes: Vec<String> = row.users.iter().filter_map(finding).map(note).collect();
    notes.sort();
    notes.dedup();
    let has_tried_anonymous = row.users.last().is_some_and(AccessCell::is_tried);
    let has_crossed = row.users.iter().any(|cell| cell.user != ANONYMOUS && cell.others != Permission::Untried);
    // Leaving `anonymous` out forbids it, and that must have been seen.
    let is_settled =
        row.users.last().is_some_and(|cell| cell.others != Permission::Untried || cell.own == Permission::Refused);
    Rule {
        allow: has_tried_anonymous.then(|| names(row.users.iter().filter(may_call).collect())),
        shared: (has_crossed && is_settled).then(|| names(row.users.iter().filter(may_cross).collect())),
        notes,
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(access) = &report.access else { return Ok(()) };
    writeln!(out, "{MARK} Review it, and paste it into restest.yaml: a permission that widens then fails the run.")?;
    writeln!(out, "# `allow` says who may call an operation, and `shared` who may use it on another user's things.")?;
    writeln!(out, "access:\n  users:")?;
    for user in access.users.iter().filter(|user| user.name != ANONYMOUS) {
        let roles = (!user.roles.is_empty()).then(|| format!("role: {}", list(&user.roles)));
        let tenant = user.tenant.as_ref().map(|tenant| format!("tenant: {}", quoted(tenant)));
        writeln!(
            out,
            "    {}: {{{}}}",
            quoted(&user.name),
            Vec::from_iter(roles.into_iter().chain(tenant)).join(", ")
        )?;
    }
    writeln!(out, "  rules:")?;
    for (rule, rows) in access.alike(|row| rule(report, access, row)) {
        let said = [("allow", &rule.allow), ("shared", &rule.shared)];
        let said: Vec<String> =
            said.iter().filter_map(|(name, names)| Some(format!("{name}: {}", list(names.as_ref()?)))).collect();
        if said.is_empty() {
            continue;
        }
        for note in &rule.notes {
            writeln!(out, "    # {}", plain(note))?;
        }
        writeln!(out, "    - {}\n      operations:", said.join("\n      "))?;
        for row in rows {
            writeln!(out, "        - {}", quoted(&row.operation))?;
        }
    }
    Ok(())
}
