//! Branches, tills, orders, subscriptions and wish lists. Each is a gate that takes one technique to get through.

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};

const PLANS: [&str; 3] = ["folio", "quarto", "octavo"];
/// Stated only in the parameter's description.
const EDITIONS: [&str; 2] = ["morning", "evening"];

/// A number that can't be guessed, for a row's id.
fn scrambled(id: i64) -> i64 {
    100_000 + id * 7_919 % 899_981
}

impl Shop {
    fn has_branch(&mut self, code: &Value) -> bool {
        self.table("branches").find("code", code).is_some()
    }

    /// `None` for an operation that is someone else's.
    pub fn branches(&mut self, operation: &str, call: &Call) -> Option<Reply> {
        let with = |name: &str, value: Value| call.body.clone().into_iter().chain([(name.into(), value)]).collect();
        Some(match operation {
            // The identifier is only in `Location`.
            "openBranch" => {
                let code = format!("br-{:x}", scrambled(self.table("branches").last_id + 1));
                self.table("branches").add(with("code", code.as_str().into()));
                Reply::empty(201).with("location", format!("/branches/{code}"))
            }
            "getBranch" if self.has_branch(&call.gap) => Reply::json(200, json!({"open": true})),
            // A key of two parts: a till is found only under its own branch.
            "addTill" if self.has_branch(&call.gap) => {
                let tills = self.table("tills");
                tills.last_id += 1;
                Reply::json(201, tills.put(scrambled(tills.last_id), with("branch", call.gap.clone())))
            }
            "getTill" => Reply::found(self.table("tills").view(call.id()).filter(|till| till["branch"] == call.parent)),
            "getBranch" | "addTill" => Reply::missing(),
            "placeOrder" => self.place_order(call),
            // Rules that only the refusals state.
            "subscribe" => {
                match (call.text("plan"), call.body.get("billingDay").and_then(Value::as_i64), call.text("reference")) {
                    (Some(plan), ..) if !PLANS.contains(&plan) => {
                        Reply::refusal(422, &format!("plan must be one of: {}", PLANS.join(", ")))
                    }
                    (_, None, _) => Reply::refusal(422, "billingDay is required"),
                    (_, Some(day), _) if !(26..=28).contains(&day) => {
                        Reply::refusal(422, "billingDay must be between 26 and 28")
                    }
                    (.., Some(reference)) if reference.split('-').map(str::len).ne([8, 4, 4, 4, 12]) => {
                        Reply::refusal(422, "reference is not a valid UUID")
                    }
                    _ => Reply::json(201, call.body.clone()),
                }
            }
            "getGazette" if call.text("edition").is_some_and(|edition| EDITIONS.contains(&edition)) => {
                Reply::json(200, json!({"pages": 8}))
            }
            "getGazette" => Reply::refusal(422, "no"),
            "createWishlist" => {
                Reply::created("/wishlists", self.table("wishlists").add(with("owner", call.user.into())))
            }
            "getWishlist" | "deleteWishlist" => self.wishlist(operation, call),
            _ => return None,
        })
    }

    /// References deep in the body, one of them under another name.
    fn place_order(&mut self, call: &Call) -> Reply {
        let has_till = self
            .table("tills")
            .rows
            .contains_key(&call.body["pickup"]["collectionTillId"].as_i64().unwrap_or_default());
        let (books, lines) = (&self.table("books").rows, call.body["lines"].as_array());
        match lines.into_iter().flatten().all(|line| books.contains_key(&line["bookId"].as_i64().unwrap_or_default())) {
            true if has_till => Reply::json(201, call.body.clone()),
            _ => Reply::refusal(422, "the order names something that isn't there"),
        }
    }

    fn wishlist(&mut self, operation: &str, call: &Call) -> Reply {
        // Planted: anyone with a key may read anyone's list.
        let is_open = self.faulty && operation == "getWishlist";
        let lists = self.table("wishlists");
        match lists.view(call.id()).filter(|list| is_open || list["owner"] == call.user) {
            Some(_) if operation == "deleteWishlist" => {
                lists.rows.remove(&call.id());
                Reply::empty(204)
            }
            list => Reply::found(list),
        }
    }
}
