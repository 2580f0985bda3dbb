//! Lantern Books, a sample API with planted faults, and its correct twin. Internal to restest.
//!
//! It knows nothing of the rest of the host. The twin has the legitimate habits that fool testers: soft deletes, a
//! second DELETE that succeeds, upserts, reused ids, unique fields, trimmed input, counters and timestamps, 202 with
//! a delay, rules that the document doesn't state, and optional credentials.

mod branches;
mod catalogue;
mod contract;
mod counter;
mod server;
mod shop;
mod table;

pub use server::{Server, serve};

pub const DOCUMENT: &str = include_str!("../openapi.json");
pub const KEY: &str = "lantern-demo-key";
/// A second user's, who may keep wish lists and do nothing else that needs a key.
pub const CUSTOMER_KEY: &str = "lantern-customer-key";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Faulty,
    Correct,
}

/// The kind and operation of each fault that restest should find with no plugin. The one that breaks HTTP's rules
/// belongs to the whole API.
pub const PLANTED: [(&str, &str); 23] = [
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
];
