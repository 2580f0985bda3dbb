//! Operations that open only to what a team knows: a recording, a workflow, an overlay, and rules between parameters.

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};

const SHELF_MARK: &str = "B4/upper:poetry";

fn stub_of(id: i64) -> String {
    format!("S{}", id * 7919 % 100_000)
}

impl Shop {
    pub fn back_office(&mut self, operation: &str, call: &Call) -> Option<Reply> {
        let refusal = || Reply::refusal(422, "that won't do");
        Some(match operation {
            "countShelf" if call.text("mark") == Some(SHELF_MARK) => Reply::json(200, json!({"books": 41})),
            "getLedger" if call.text("quarter").is_some_and(|quarter| quarter.starts_with("FY")) => {
                Reply::json(200, json!({"balance": 310}))
            }
            "countShelf" | "getLedger" => refusal(),
            "quoteDelivery" => {
                let number = |name: &str| call.query.get(name).and_then(Value::as_i64);
                let is_split = number("senderPays").zip(number("readerPays")).is_some_and(|(a, b)| a + b == 10_000);
                let has_one_place = call.query.contains_key("postcode") != call.query.contains_key("locker");
                if is_split && has_one_place { Reply::json(200, json!({"days": 2})) } else { refusal() }
            }
            "leaveParcel" => {
                let id = self.table("parcels").add(call.body.clone())["id"].as_i64()?;
                Reply::json(200, json!({"counter": id, "stub": stub_of(id)}))
            }
            "collectParcel" => {
                let proof = call.text("proof").and_then(|proof| proof.split_once('@'));
                let id = proof.and_then(|(stub, id)| {
                    id.parse().ok().filter(|id| u32::try_from(*id).is_ok() && stub_of(*id) == stub)
                });
                match id.and_then(|id| self.table("parcels").view(id)) {
                    Some(parcel) => Reply::json(200, json!({"weight": parcel["weight"]})),
                    None => refusal(),
                }
            }
            _ => return None,
        })
    }
}
