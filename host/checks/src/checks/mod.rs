//! The built-in checks. A new one is a file here, and a line in the list.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use restest_model::FaultKind;
use restest_model::access::AUTH_NOT_ENFORCED;

use crate::check::Check;

macro_rules! checks {
    ($($file:ident::$check:ident,)*) => {
        $(mod $file;)*

        /// In the order of their first turns.
        pub const CHECKS: &[&dyn Check] = &[$(&$file::$check),*];
    };
}

checks! {
    workflow::Workflow,
    read_back::ReadBack,
    safe_get::SafeGet,
    read_after_delete::ReadAfterDelete,
    delete_twice::DeleteTwice,
    write_under_deleted::WriteUnderDeleted,
    put_twice::PutTwice,
    create_twice::CreateTwice,
    refused_write::RefusedWrite,
    other_user::OtherUser,
    every_user::EveryUser,
    list_keeps_up::ListKeepsUp,
    paging::Paging,
    limit::Limit,
    filter::Filters,
    sort::Sort,
    patch_one_member::PatchOneMember,
    outdated_write::OutdatedWrite,
    outdated_read::OutdatedRead,
    idempotency_key::IdempotencyKey,
    race::Race,
    states::States,
    pairs::Pairs,
    mass_assignment::MassAssignment,
    sql_injection::SqlInjection,
    template_injection::TemplateInjection,
}

static ADDED: Mutex<Vec<&'static dyn Check>> = Mutex::new(vec![]);

/// Makes a plugin's check known by its name, so that its findings can be confirmed, replayed and rechecked.
pub fn add_check(check: &'static dyn Check) {
    ADDED.lock().unwrap_or_else(PoisonError::into_inner).push(check);
}

pub fn check_named(name: &str) -> Option<&'static dyn Check> {
    let added = ADDED.lock().unwrap_or_else(PoisonError::into_inner);
    CHECKS.iter().chain(added.iter()).copied().find(|check| check.about().name == name)
}

/// Those that no oracle finds too, each once.
pub fn fault_kinds() -> impl Iterator<Item = &'static FaultKind> {
    let mut seen = HashSet::from([AUTH_NOT_ENFORCED.name]);
    CHECKS.iter().flat_map(|check| check.about().kinds).copied().filter(move |kind| seen.insert(kind.name))
}
