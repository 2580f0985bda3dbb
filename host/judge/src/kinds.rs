//! The kinds of fault that the oracles find. A check declares its own.

use restest_model::FaultKind;
use restest_plugin_api::Severity::{Error, Warning};

macro_rules! kinds {
    ($($constant:ident $name:literal $code:literal $severity:ident holds $holds:literal $meaning:literal $advice:literal;)*) => {
        $(pub static $constant: FaultKind =
            FaultKind { name: $name, code: $code, severity: $severity, holds: $holds, meaning: $meaning, advice: $advice };)*
        pub static KINDS: &[&FaultKind] = &[$(&$constant),*];
    };
}

kinds! {
    SERVER_STOPPED "server-stopped" 929 Error holds 0
        "A request ended the server."
        "Look in its log for an uncaught exception, or for memory running out.";
    SERVER_ERROR "server-error" 100 Error holds 0
        "The API answered 500."
        "Refuse the input or the state with a 4xx, before it reaches the code that fails.";
    OTHER_SERVER_ERROR "other-server-error" 121 Error holds 0
        "The API answered with another 5xx, except 501 and a 503 with `Retry-After`."
        "See what failed behind the API, and whether the request should have been refused.";
    NO_REPLY "no-reply" 312 Error holds 2
        "The request hung or lost its connection while the API answered others."
        "Look for a handler that dies, or waits with no limit.";
    INVALID_ACCEPTED "invalid-accepted" 206 Error holds 1
        "A request that breaks the document was accepted."
        "Enforce the rule, or take it out of the document.";
    AUTH_NOT_ENFORCED "auth-not-enforced" 311 Error holds 1
        "A request was accepted with no credentials or wrong ones, where the document requires them."
        "Put the operation behind the same guard as the others, or mark it public.";
    LENIENT_INPUT "lenient-input" 206 Warning holds 1
        "A harmless misspelling (`\"5\"` for 5, null for an optional member, another media type), or a broken `format`, was accepted."
        "Refuse it, or say in the document that it is allowed.";
    REPLY_OFF_SCHEMA "reply-off-schema" 200 Warning holds 0
        "A JSON body or a declared header breaks the document; `format` and absent `writeOnly` aside."
        "Correct the reply or its schema: generated clients fail on it.";
    UNDECLARED_STATUS "undeclared-status" 920 Warning holds 0
        "No exact, range or default entry of the document covers the status."
        "Add the status to the operation's replies.";
    UNDECLARED_CONTENT_TYPE "undeclared-content-type" 921 Warning holds 0
        "The document doesn't list the reply's content type."
        "Send the listed type, or list this one.";
    NOT_IMPLEMENTED "not-implemented" 205 Warning holds 0
        "A documented operation answered 501."
        "Write it, or take it out of the document.";
    VALID_REFUSED "valid-refused" 207 Warning holds 2
        "A value exactly on a documented limit got 400 or 422, while one step inside is accepted."
        "Make the code's limit and the document's agree.";
    HTTP_SEMANTICS "http-semantics" 101 Warning holds 0
        "A reply breaks a rule of HTTP. Each rule is one finding for the whole API."
        "Send the status or the header that RFC 9110 asks for.";
    STACK_TRACE_LEAKED "stack-trace-leaked" 309 Warning holds 0
        "A 4xx or 5xx holds a stack trace."
        "Log the trace, and keep it out of the reply.";
}

/// What a plugin's findings are filed under.
pub static PLUGIN: FaultKind = FaultKind {
    name: "",
    code: 900,
    severity: Error,
    holds: 0,
    meaning: "An oracle plugin found a fault.",
    advice: "See the plugin's message.",
};

pub fn kind_named(name: &str) -> &'static FaultKind {
    KINDS.iter().copied().find(|kind| kind.name == name).unwrap_or(&PLUGIN)
}
