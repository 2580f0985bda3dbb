//! The built-in checks. A new one is a file here, and a line in the list.

use restest_model::FaultKind;

use crate::check::Check;

macro_rules! checks {
    ($($file:ident::$check:ident,)*) => {
        $(mod $file;)*

        /// In the order of their first turns.
        pub const CHECKS: &[&dyn Check] = &[$(&$file::$check),*];
    };
}

checks! {
    read_back::ReadBack,
    safe_get::SafeGet,
    read_after_delete::ReadAfterDelete,
    delete_twice::DeleteTwice,
    write_under_deleted::WriteUnderDeleted,
    put_twice::PutTwice,
    create_twice::CreateTwice,
    refused_write::RefusedWrite,
    other_user::OtherUser,
}

pub fn check_named(name: &str) -> Option<&'static dyn Check> {
    CHECKS.iter().copied().find(|check| check.about().name == name)
}

pub fn fault_kinds() -> impl Iterator<Item = &'static FaultKind> {
    CHECKS.iter().flat_map(|check| check.about().kinds).copied()
}
