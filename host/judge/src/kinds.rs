//! The kinds of fault that the oracles find. A check declares its own.

pub use restest_model::access::AUTH_NOT_ENFORCED;
use restest_model::{FaultKind, Harm};
use restest_plugin_api::Severity::{Error, Warning};

macro_rules! kinds {
    ($($constant:ident $name:literal $code:literal $severity:ident $harm:ident holds $holds:literal
        $meaning:literal $matters:literal $advice:literal;)*) => {
        $(pub static $constant: FaultKind = FaultKind {
            name: $name,
            code: $code,
            severity: $severity,
            holds: $holds,
            harm: Harm::$harm,
            meaning: $meaning,
            matters: $matters,
            advice: $advice,
        };)*
        pub static KINDS: &[&FaultKind] = &[$(&$constant,)* &AUTH_NOT_ENFORCED];
    };
}

kinds! {
    SERVER_STOPPED "server-stopped" 929 Error Outage holds 0
        "A request ended the server, or froze it."
        "Anyone who can send it can take the API down."
        "Look for an uncaught exception, memory running out, or endless work that holds a lock or the event loop.";
    SERVER_ERROR "server-error" 100 Error Crash holds 0
        "The API answered 500."
        "Clients can't tell their mistake from an outage, and a write may be left half done."
        "Refuse the input or the state with a 4xx, before it reaches the code that fails.";
    OTHER_SERVER_ERROR "other-server-error" 121 Error Crash holds 0
        "The API answered with another 5xx, except 501 and a 503 with `Retry-After`."
        "Clients take it for an outage, and retry."
        "See what failed behind the API, and whether the request should have been refused.";
    NO_REPLY "no-reply" 312 Error Crash holds 2
        "The request hung or lost its connection while the API answered others."
        "Clients wait or retry, and a worker is tied up or lost."
        "Look for a handler that dies, or waits with no limit.";
    INVALID_ACCEPTED "invalid-accepted" 206 Error Other holds 1
        "A request that breaks the document was accepted, and its bad value isn't plainly ignored."
        "Data that the document rules out gets in, and fails somewhere else later."
        "Enforce the rule, or take it out of the document.";
    SECRET_IN_REPLY "secret-in-reply" 927 Error Access holds 0
        "A read returns a password that the run set, a password hash or a private key."
        "Whoever may read the thing can pass for its owner."
        "Store only a hash, and leave secrets out of every reply.";
    LENIENT_INPUT "lenient-input" 206 Warning Other holds 1
        "A harmless misspelling (`\"5\"` for 5, null for an optional member, another media type), a broken `format` or a bad value that is plainly ignored was accepted."
        "A client's mistake goes unnoticed, and others come to rely on it."
        "Refuse it, or say in the document that it is allowed.";
    REPLY_OFF_SCHEMA "reply-off-schema" 200 Warning Other holds 0
        "A JSON body or a declared header breaks the document; `format` and absent `writeOnly` aside."
        "Generated clients fail on it."
        "Correct the reply or its schema.";
    UNDECLARED_STATUS "undeclared-status" 920 Warning Other holds 0
        "No exact, range or default entry of the document covers the status."
        "Clients have no case for it."
        "Add the status to the operation's replies.";
    UNDECLARED_CONTENT_TYPE "undeclared-content-type" 921 Warning Other holds 0
        "The document doesn't list the reply's content type."
        "Clients try to parse it as something else."
        "Send the listed type, or list this one.";
    NOT_IMPLEMENTED "not-implemented" 205 Warning Other holds 0
        "A documented operation answered 501."
        "The document promises what isn't there."
        "Write it, or take it out of the document.";
    VALID_REFUSED "valid-refused" 207 Warning Other holds 2
        "A value exactly on a documented limit got 400 or 422, while one step inside is accepted."
        "A client that follows the document is refused."
        "Make the code's limit and the document's agree.";
    HTTP_SEMANTICS "http-semantics" 101 Warning Other holds 0
        "A reply breaks a rule of HTTP. Each rule is one finding for the whole API."
        "Proxies and libraries act on these rules."
        "Send the status or the header that RFC 9110 asks for.";
    STACK_TRACE_LEAKED "stack-trace-leaked" 309 Warning Other holds 0
        "A 4xx or 5xx holds a stack trace."
        "It shows callers the code's paths and libraries."
        "Log the trace, and keep it out of the reply.";
}

/// What a plugin's findings are filed under.
pub static PLUGIN: FaultKind = FaultKind {
    name: "",
    code: 900,
    severity: Error,
    holds: 0,
    meaning: "A plugin found a fault.",
    harm: Harm::Data,
    matters: "It breaks a rule of your own.",
    advice: "See the plugin's message.",
};

pub fn kind_named(name: &str) -> &'static FaultKind {
    KINDS.iter().copied().find(|kind| kind.name == name).unwrap_or(&PLUGIN)
}

pub fn is_a_server_error(kind: &str) -> bool {
    kind == SERVER_ERROR.name || kind == OTHER_SERVER_ERROR.name
}
