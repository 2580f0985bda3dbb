//! What happens at the till: coupons, reservations, messages, exports and payments.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};

const EXPORT_DELAY: Duration = Duration::from_millis(150);
/// No operation lists these, so only a dictionary or a plugin can know them.
const MEMBERS: [(&str, &str); 3] = [("M-20417", "QX7-PLUM"), ("M-31882", "HV2-FERN"), ("M-47090", "ZK9-MOSS")];

impl Shop {
    pub fn counter(&mut self, operation: &str, call: Call) -> Reply {
        let (id, faulty) = (call.id(), self.faulty);
        match operation {
            "createCoupon" | "getCoupon" | "deleteCoupon" => self.coupon(operation, call),
            "createReservation" => self.reserve(call),
            "getReservation" => Reply::found(self.table("reservations").view(id)),
            "sendMessage" => {
                let mut message = call.body;
                // Planted: urgency is dropped.
                if faulty && message["priority"] == "urgent" {
                    message["priority"] = "normal".into();
                }
                message.insert("seen".into(), false.into());
                Reply::created("/messages", self.table("messages").add(message))
            }
            "getMessage" => self.table("messages").view(id).map_or_else(Reply::missing, |message| {
                // Planted: a preview marks the message as seen.
                if faulty && call.query.contains_key("preview") {
                    message["seen"] = true.into();
                }
                Reply::found(Some(message))
            }),
            "startExport" | "getExport" | "deleteExport" => self.export(operation, call),
            "issueGiftCard" => Reply::json(
                201,
                self.table("cards").add(
                    call.body.clone().into_iter().chain([("balance".into(), call.body["amount"].clone())]).collect(),
                ),
            ),
            "chargeGiftCard" => self.charge(call),
            "redeemPoints"
                if MEMBERS
                    .iter()
                    .any(|(number, code)| call.body["memberNumber"] == *number && call.body["cardCode"] == *code) =>
            {
                Reply::json(201, json!({"points": 100}))
            }
            "redeemPoints" => Reply::refusal(422, "that card doesn't belong to that member"),
            "payRoyalties" if call.text("iban").is_some_and(is_iban) => Reply::json(201, json!({"status": "sent"})),
            "payRoyalties" => Reply::refusal(422, "the check digits of the iban are wrong"),
            // Planted: a year is too much for the service behind.
            "getSales" if faulty && call.text("window") == Some("year") => {
                Reply::refusal(502, "the ledger service timed out")
            }
            "getSales" => Reply::json(200, json!({"total": 1250})),
            // Planted: a status that the document doesn't have.
            "getOpeningHours" if faulty && call.text("day") == Some("sunday") => Reply::refusal(410, "closed"),
            "getOpeningHours" => Reply::json(200, json!({"open": call.text("day") != Some("sunday")})),
            // Planted: the handler dies without a word.
            "getShopSign" if faulty && call.text("size") == Some("poster") => Reply::empty(0),
            "getShopSign" => Reply::text(200, "text/plain", "Lantern Books".into()),
            _ => Reply::missing(),
        }
    }

    fn coupon(&mut self, operation: &str, call: Call) -> Reply {
        let (faulty, coupons) = (self.faulty, self.table("coupons"));
        match (operation, coupons.find("code", call.body.get("code").unwrap_or(&call.gap))) {
            ("createCoupon", Some(_)) => Reply::refusal(409, "that code already exists"),
            ("createCoupon", None) => {
                // Planted: the address has the wrong collection.
                let location = format!(
                    "/{}/{}",
                    if faulty { "vouchers" } else { "coupons" },
                    call.text("code").unwrap_or_default()
                );
                Reply::json(201, coupons.add(call.body)).with("location", location)
            }
            (_, None) => Reply::missing(),
            ("getCoupon", Some(id)) => Reply::found(coupons.view(id)),
            // Planted: nothing is removed.
            (_, Some(id)) => {
                if !faulty {
                    coupons.rows.remove(&id);
                }
                Reply::empty(204)
            }
        }
    }

    fn reserve(&mut self, call: Call) -> Reply {
        let (faulty, reservations) = (self.faulty, self.table("reservations"));
        // Planted, for an operator plugin to find: the dates may be in either order.
        let is_reversed = call.text("startDate") > call.text("endDate");
        if !faulty && is_reversed {
            return Reply::refusal(422, "startDate must not be after endDate");
        }
        let reservation = reservations.add(call.body);
        // Planted: a sound reservation with no phone number is never saved.
        if faulty && !is_reversed && !reservation.contains_key("phone") {
            reservations.rows.pop_last();
        }
        Reply::created("/reservations", reservation)
    }

    /// An export appears, and goes, a moment after its 202.
    fn export(&mut self, operation: &str, call: Call) -> Reply {
        for (_, id, export) in self.pending.extract_if(.., |(due, ..)| *due <= Instant::now()).collect::<Vec<_>>() {
            _ = match export {
                Some(export) => Some(self.table("exports").put(id, export)),
                None => self.table("exports").rows.remove(&id),
            };
        }
        let (exports, due) = (self.table("exports"), Instant::now() + EXPORT_DELAY);
        match operation {
            "startExport" => {
                exports.last_id += 1;
                let id = exports.last_id;
                self.pending.push((due, id, Some(call.body)));
                Reply::json(202, json!({ "id": id })).with("location", format!("/exports/{id}"))
            }
            "deleteExport" if exports.rows.contains_key(&call.id()) => {
                self.pending.push((due, call.id(), None));
                Reply::empty(202)
            }
            _ => Reply::found(exports.view(call.id())),
        }
    }

    fn charge(&mut self, call: Call) -> Reply {
        // Planted, for an oracle plugin to find: a charge is held against the card's first amount, not what is left.
        let limit = if self.faulty { "amount" } else { "balance" };
        let Some(card) = self.table("cards").rows.get_mut(&call.id()) else { return Reply::missing() };
        let whole = |value: &Value| value.as_i64().unwrap_or_default();
        if whole(&call.body["amount"]) > whole(&card[limit]) {
            return Reply::refusal(409, "there isn't enough on the card");
        }
        card["balance"] = (whole(&card["balance"]) - whole(&call.body["amount"])).into();
        Reply::json(201, call.body)
    }
}

/// ISO 7064, mod 97-10.
fn is_iban(text: &str) -> bool {
    let is_well_formed =
        text.len() >= 15 && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let remainder = |left: u32, digit: u32| (left * if digit < 10 { 10 } else { 100 } + digit) % 97;
    is_well_formed && text[4..].chars().chain(text[..4].chars()).filter_map(|c| c.to_digit(36)).fold(0, remainder) == 1
}
