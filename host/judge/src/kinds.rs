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
    pub meaning: &'static str,
}

macro_rules! kinds {
    ($($constant:ident $name:literal $code:literal $severity:ident holds $holds:literal shrinks $shrinks:literal
        $meaning:literal;)*) => {
        $(pub const $constant: Kind = Kind { name: $name, code: $code, severity: $severity, holds: $holds, shrinks: $shrinks, meaning: $meaning };)*
        const ALL: &[Kind] = &[$($constant),*];
    };
}

kinds! {
    SERVER_ERROR "server-error" 100 Error holds 0 shrinks true
        "The API answered 500.";
    OTHER_SERVER_ERROR "other-server-error" 121 Error holds 0 shrinks true
        "The API answered with a 5xx other than 500 and 501.";
    NO_REPLY "no-reply" 312 Error holds 2 shrinks true
        "The request hung or lost its connection while the API answered others.";
    INVALID_ACCEPTED "invalid-accepted" 206 Error holds 1 shrinks true
        "A request that breaks the document was accepted.";
    LENIENT_INPUT "lenient-input" 206 Warning holds 1 shrinks true
        "A harmless misspelling of a value, or a broken format, was accepted.";
    DELETED_STILL_THERE "deleted-still-there" 113 Error holds 2 shrinks false
        "After a DELETE, the thing reads as it did before.";
    CREATED_NOT_FOUND "created-not-found" 122 Error holds 1 shrinks false
        "A thing that was just created is not found.";
    REFUSED_WRITE_APPLIED "refused-write-applied" 114 Error holds 2 shrinks false
        "An update that was refused changed the thing.";
    AUTH_NOT_ENFORCED "auth-not-enforced" 311 Error holds 1 shrinks true
        "A request was accepted without the credentials that the document requires.";
    OTHER_USERS_OBJECT "other-users-object" 925 Warning holds 1 shrinks false
        "One user read or changed what another created.";
    REPLY_OFF_SCHEMA "reply-off-schema" 200 Warning holds 0 shrinks true
        "A reply breaks its schema in the document.";
    UNDECLARED_STATUS "undeclared-status" 920 Warning holds 0 shrinks true
        "The document doesn't list this status.";
    UNDECLARED_CONTENT_TYPE "undeclared-content-type" 921 Warning holds 0 shrinks true
        "The document doesn't list this content type.";
    NOT_IMPLEMENTED "not-implemented" 205 Warning holds 0 shrinks true
        "A documented operation answered 501.";
    VALID_REFUSED "valid-refused" 207 Warning holds 2 shrinks false
        "A value exactly on a documented limit was refused.";
    WRITE_UNDER_DELETED "write-under-deleted" 922 Warning holds 2 shrinks false
        "A write to or beneath a deleted thing was accepted.";
    READ_CHANGES_STATE "read-changes-state" 923 Warning holds 2 shrinks false
        "Reading a thing changed it.";
    WRITE_NOT_READ_BACK "write-not-read-back" 924 Warning holds 2 shrinks false
        "A written value came back different.";
    PUT_NOT_IDEMPOTENT "put-not-idempotent" 118 Warning holds 2 shrinks false
        "The same PUT again changed the thing.";
    BROKEN_LOCATION "broken-location" 120 Warning holds 1 shrinks false
        "A creation's Location header leads nowhere.";
    HTTP_SEMANTICS "http-semantics" 101 Warning holds 0 shrinks true
        "A reply breaks a rule of HTTP.";
    STACK_TRACE_LEAKED "stack-trace-leaked" 309 Warning holds 0 shrinks true
        "An error reply holds a stack trace.";
}

/// What a plugin's findings are filed under.
pub const PLUGIN: Kind =
    Kind { name: "", code: 900, severity: Error, holds: 0, shrinks: true, meaning: "An oracle plugin found a fault." };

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

/// One sentence on what a kind of finding is.
pub fn meaning_of(kind: &str) -> &'static str {
    Kind::named(kind).meaning
}
