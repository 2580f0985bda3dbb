//! The words that APIs use, in lower case and singular unless a list says otherwise.

use restest_text::words;

use crate::identifiers::is_id_name;

/// Members that only wrap what a message is about.
const ENVELOPES: [&str; 16] = [
    "data",
    "item",
    "result",
    "content",
    "value",
    "record",
    "entry",
    "element",
    "payload",
    "response",
    "embedded",
    "row",
    "object",
    "attribute",
    "key",
    "list",
];
/// Parts of the names of members that servers manage, even when a client may send them.
const MANAGED: [&str; 11] = [
    "created",
    "updated",
    "modified",
    "version",
    "revision",
    "etag",
    "timestamp",
    "password",
    "secret",
    "token",
    "url",
];

/// Last segments that say how a collection is asked, not what is in it.
pub(crate) const QUERIES: [&str; 10] =
    ["search", "filter", "list", "query", "find", "paginate", "count", "lookup", "all", "latest"];
pub(crate) const MAKERS: [&str; 5] = ["new", "create", "add", "register", "upload"];
/// How else a summary or a last segment says that something is added.
pub(crate) const ADDING: [&str; 12] = [
    "submit",
    "place",
    "insert",
    "append",
    "signup",
    "invite",
    "fork",
    "clone",
    "copy",
    "duplicate",
    "generate",
    "book",
];
/// Work that only computes a reply.
pub(crate) const COMPUTING: [&str; 14] = [
    "validate",
    "render",
    "preview",
    "calculate",
    "compute",
    "estimate",
    "markdown",
    "markup",
    "hash",
    "echo",
    "parse",
    "history",
    "suggest",
    "compare",
];
/// These mean harm even in the path of a GET.
pub(crate) const DESTROYING: [&str; 10] =
    ["delete", "destroy", "remove", "purge", "reset", "wipe", "truncate", "erase", "flush", "clear"];
/// As verbs these change what is there. Their plurals may be plain collections: `/updates`, `/archives`.
pub(crate) const CHANGING: [&str; 78] = [
    "update",
    "edit",
    "modify",
    "patch",
    "change",
    "set",
    "replace",
    "rename",
    "move",
    "merge",
    "archive",
    "unarchive",
    "cancel",
    "close",
    "reopen",
    "complete",
    "finish",
    "approve",
    "reject",
    "publish",
    "unpublish",
    "enable",
    "disable",
    "activate",
    "deactivate",
    "toggle",
    "mark",
    "lock",
    "unlock",
    "assign",
    "unassign",
    "revoke",
    "rotate",
    "renew",
    "refresh",
    "expire",
    "trash",
    "drop",
    "prune",
    "clean",
    "empty",
    "reorder",
    "sort",
    "apply",
    "run",
    "execute",
    "trigger",
    "start",
    "stop",
    "restart",
    "pause",
    "resume",
    "retry",
    "rebuild",
    "reindex",
    "reload",
    "recalculate",
    "regenerate",
    "seal",
    "configure",
    "adjust",
    "increment",
    "decrement",
    "tidy",
    "compact",
    "kill",
    "terminate",
    "suspend",
    "ban",
    "invalidate",
    "evict",
    "revert",
    "undo",
    "load",
    "init",
    "initialize",
    "nuke",
    "anonymize",
];
/// These change what is there even where the API keeps a collection of them.
pub(crate) const JOBS: [&str; 11] = [
    "deletion",
    "removal",
    "restore",
    "rollback",
    "migrate",
    "migration",
    "import",
    "sync",
    "seed",
    "reseed",
    "cleanup",
];
/// Paths to the state of the whole system, or to a way of doing anything at all.
pub(crate) const SYSTEM: [&str; 15] = [
    "shutdown",
    "reboot",
    "maintenance",
    "setting",
    "preference",
    "config",
    "configuration",
    "default",
    "option",
    "mode",
    "setup",
    "command",
    "graphql",
    "rpc",
    "sql",
];
pub(crate) const BULK: [&str; 4] = ["bulk", "batch", "many", "multiple"];
/// An action of these kinds also changes the things that it doesn't list.
pub(crate) const WHOLESALE: [&str; 8] = ["replace", "reorder", "sort", "retain", "reset", "only", "keep", "other"];
/// Members that widen a request from what it lists to everything.
pub(crate) const WIDENING: [&str; 6] = ["all", "every", "everything", "invert", "inverse", "except"];
/// Members of an action that name another thing without saying of what kind.
pub(crate) const COUNTERPARTS: [&str; 12] =
    ["from", "to", "into", "with", "source", "target", "destination", "other", "parent", "child", "children", "item"];
/// Before `id` or `key`, these make it a name that the client gives to the thing itself.
pub(crate) const CLIENT_CHOSEN: [&str; 5] = ["external", "client", "unique", "idempotency", "natural"];

pub fn is_envelope(key: &str) -> bool {
    ENVELOPES.contains(&key)
}

/// Whether a member is one that servers manage, so that a change in it proves nothing.
pub fn is_managed(name: &str) -> bool {
    let lower = name.to_lowercase();
    is_id_name(name) || MANAGED.iter().any(|word| lower.contains(word))
}

pub(crate) fn says(text: &str, list: &[&str]) -> bool {
    words(text).iter().any(|word| list.contains(&word.as_str()))
}

/// Adds the words that aren't empty or there already.
pub fn add_new(list: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for one in more {
        if !one.is_empty() && !list.contains(&one) {
            list.push(one);
        }
    }
}
