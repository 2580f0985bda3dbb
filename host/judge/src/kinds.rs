//! The kinds of fault. `code` is the Web Fuzzing Commons number; those from 900 are ours.

use restest_plugin_api::Finding;
use restest_plugin_api::Severity::{self, Error, Warning};

pub struct Kind {
    pub name: &'static str,
    pub code: u16,
    pub severity: Severity,
    /// For a kind that rests on a comparison, how many times it must show again before it is reported.
    pub holds: u32,
    pub shrinks: bool,
}

macro_rules! kinds {
    ($($constant:ident $name:literal $code:literal $severity:ident holds $holds:literal shrinks $shrinks:literal;)*) => {
        $(pub const $constant: Kind = Kind { name: $name, code: $code, severity: $severity, holds: $holds, shrinks: $shrinks };)*
        const ALL: &[Kind] = &[$($constant),*];
    };
}

kinds! {
    SERVER_ERROR "server-error" 100 Error holds 0 shrinks true;
    OTHER_SERVER_ERROR "other-server-error" 121 Error holds 0 shrinks true;
    NO_REPLY "no-reply" 312 Error holds 2 shrinks true;
    INVALID_ACCEPTED "invalid-accepted" 206 Error holds 1 shrinks true;
    LENIENT_INPUT "lenient-input" 206 Warning holds 1 shrinks true;
    DELETED_STILL_THERE "deleted-still-there" 113 Error holds 2 shrinks false;
    CREATED_NOT_FOUND "created-not-found" 122 Error holds 1 shrinks false;
    REFUSED_WRITE_APPLIED "refused-write-applied" 114 Error holds 2 shrinks false;
    AUTH_NOT_ENFORCED "auth-not-enforced" 311 Error holds 1 shrinks true;
    OTHER_USERS_OBJECT "other-users-object" 925 Warning holds 1 shrinks false;
    REPLY_OFF_SCHEMA "reply-off-schema" 200 Warning holds 0 shrinks true;
    UNDECLARED_STATUS "undeclared-status" 920 Warning holds 0 shrinks true;
    UNDECLARED_CONTENT_TYPE "undeclared-content-type" 921 Warning holds 0 shrinks true;
    NOT_IMPLEMENTED "not-implemented" 205 Warning holds 0 shrinks true;
    VALID_REFUSED "valid-refused" 207 Warning holds 2 shrinks false;
    WRITE_UNDER_DELETED "write-under-deleted" 922 Warning holds 2 shrinks false;
    READ_CHANGES_STATE "read-changes-state" 923 Warning holds 2 shrinks false;
    WRITE_NOT_READ_BACK "write-not-read-back" 924 Warning holds 2 shrinks false;
    PUT_NOT_IDEMPOTENT "put-not-idempotent" 118 Warning holds 2 shrinks false;
    BROKEN_LOCATION "broken-location" 120 Warning holds 1 shrinks false;
    HTTP_SEMANTICS "http-semantics" 101 Warning holds 0 shrinks true;
    STACK_TRACE_LEAKED "stack-trace-leaked" 309 Warning holds 0 shrinks true;
}

/// What a plugin's findings are filed under.
pub const PLUGIN: Kind = Kind { name: "", code: 900, severity: Error, holds: 0, shrinks: true };

impl Kind {
    pub fn named(name: &str) -> &'static Self {
        ALL.iter().find(|kind| kind.name == name).unwrap_or(&PLUGIN)
    }

    pub fn finding(&self, message: impl Into<String>, cause: impl Into<String>) -> Finding {
        Finding::new(self.name, self.severity, message).because(cause)
    }
}

pub fn kind_names() -> Vec<&'static str> {
    ALL.iter().map(|kind| kind.name).collect()
}
