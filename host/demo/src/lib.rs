//! Lantern Books, a sample API with planted faults, and its correct twin. Internal to restest.
//!
//! It knows nothing of the rest of the host. The twin has the legitimate habits that fool testers: soft deletes, a
//! second DELETE that succeeds, upserts, reused ids, unique fields, trimmed input, counters and timestamps, 202 with
//! a delay, rules that the document doesn't state, and optional credentials. Its studio has a shared catalogue,
//! colleagues who may read what they can't write, 404 in place of 403, text echoed verbatim, and a token in the reply
//! that issues it. Its library has a list that lags, a clamped limit, ties, an order that ignores case, members that the
//! server sets, and inputs whose names mislead.

mod back_office;
mod branches;
mod catalogue;
mod contract;
mod counter;
mod library;
mod server;
mod shop;
mod studio;
mod table;

pub use server::{Server, serve};

pub const DOCUMENT: &str = include_str!("../openapi.json");
pub const KEY: &str = "lantern-demo-key";
/// Each user's name and key. `staff` runs the shop. `clerk` is a colleague who may only read in the studio, `rival` is
/// an editor of another publisher there, and `customer` may only keep wish lists.
pub const USERS: [(&str, &str); 4] = [
    ("staff", KEY),
    ("clerk", "lantern-clerk-key"),
    ("rival", "beacon-rival-key"),
    ("customer", "lantern-customer-key"),
];
/// What a project's `access` would say of them.
pub const ACCESS: &str = include_str!("../access.yaml");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Faulty,
    Correct,
}

/// The kind and operation of each fault that restest should find with no plugin. The one that breaks HTTP's rules
/// belongs to the whole API.
pub const PLANTED: [(&str, &str); 55] = [
    ("server-error", "GET /books"),
    ("server-error", "POST /books/{bookId}/reviews"),
    ("stack-trace-leaked", "POST /books/{bookId}/reviews"),
    ("other-server-error", "GET /sales"),
    ("no-reply", "GET /shop-sign"),
    ("not-implemented", "GET /recommendations"),
    ("reply-off-schema", "GET /inventory"),
    ("undeclared-status", "GET /opening-hours"),
    ("undeclared-content-type", "GET /catalogue"),
    ("http-semantics", ""),
    ("invalid-accepted", "POST /books"),
    ("lenient-input", "POST /gift-cards"),
    ("valid-refused", "POST /authors"),
    ("auth-not-enforced", "GET /sales"),
    ("created-not-found", "POST /reservations"),
    ("deleted-still-there", "DELETE /coupons/{code}"),
    ("broken-location", "POST /coupons"),
    ("refused-write-applied", "PATCH /books/{bookId}"),
    ("write-under-deleted", "POST /books/{bookId}/reviews"),
    ("read-changes-state", "GET /messages/{messageId}"),
    ("write-not-read-back", "POST /messages"),
    ("put-not-idempotent", "PUT /shelves/{shelfId}"),
    ("other-users-object", "GET /wishlists/{wishlistId}"),
    ("other-users-data", "GET /studio/projects/{projectId}/summary"),
    ("other-users-data", "POST /studio/projects/{projectId}/tasks"),
    ("other-users-data", "GET /studio/projects/{projectId}/tasks/{taskId}"),
    ("other-users-data", "GET /studio/invoices"),
    ("other-users-data", "POST /studio/invoices"),
    ("other-users-data", "GET /studio/writers"),
    ("other-users-data", "GET /studio/search"),
    ("other-users-data", "GET /studio/export"),
    ("role-not-enforced", "DELETE /studio/invoices/{invoiceId}"),
    ("inconsistent-access", "PUT /studio/projects/{projectId}/stage"),
    ("auth-not-enforced", "GET /studio/invoices/{invoiceId}/receipt"),
    ("mass-assignment", "PATCH /studio/writers/{writerId}"),
    ("secret-in-reply", "GET /studio/writers/{writerId}"),
    ("sql-injection", "GET /studio/genres"),
    ("template-injection", "POST /studio/letters"),
    ("paging-broken", "GET /library/titles"),
    ("paging-broken", "GET /library/notices"),
    ("limit-ignored", "GET /library/rooms"),
    ("filter-ignored", "GET /library/readers"),
    ("filter-ignored", "GET /library/notices"),
    ("sort-broken", "GET /library/titles"),
    ("sort-broken", "GET /library/readers"),
    ("list-out-of-date", "GET /library/notices"),
    ("list-out-of-date", "GET /library/fines"),
    ("patch-wipes", "PATCH /library/titles/{titleId}"),
    ("precondition-ignored", "PUT /library/rooms/{roomId}"),
    ("stale-validator", "GET /library/rooms/{roomId}"),
    ("idempotency-key-ignored", "POST /library/fines"),
    ("race", "POST /library/readers"),
    ("race", "POST /library/fines/{fineId}/waive"),
    ("server-error", "GET /library/loans/{loanId}/receipt"),
    ("server-error", "GET /library/statistics"),
];
