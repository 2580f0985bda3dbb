//! The library's things, one at a time: partial updates, conditions, retries, and what may be done only once.

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};
use crate::table::Row;

fn slug_of(title: &Row) -> Value {
    title["name"].as_str().unwrap_or_default().to_lowercase().replace(' ', "-").into()
}

fn etag_of(room: &Row) -> String {
    format!("\"{}-{}\"", room["id"], room["revision"])
}

fn with(body: &Row, name: &str, value: impl Into<Value>) -> Row {
    body.clone().into_iter().chain([(name.into(), value.into())]).collect()
}

impl Shop {
    pub(super) fn write(&mut self, operation: &str, call: &Call) -> Reply {
        match operation {
            "addTitle" => Reply::json(201, self.table("titles").add(with(&call.body, "slug", slug_of(&call.body)))),
            "getTitle" | "changeTitle" | "withdrawTitle" => self.title(operation, call),
            "enrolReader" => self.enrol(call),
            "getReader" => Reply::found(self.table("readers").view(call.id())),
            "postNotice" | "getNotice" | "changeNotice" => self.notice(operation, call),
            "addRoom" => Reply::json(201, self.table("rooms").add(with(&call.body, "revision", 1))),
            "getRoom" | "replaceRoom" => self.room(operation, call),
            "issueFine" => self.issue_fine(call),
            _ => self.fine(operation, call),
        }
    }

    /// A withdrawn title is still read and listed, with a mark.
    fn title(&mut self, operation: &str, call: &Call) -> Reply {
        let faulty = self.faulty;
        let Some(title) = self.table("titles").rows.get_mut(&call.id()) else { return Reply::missing() };
        match operation {
            "withdrawTitle" => {
                title.insert("withdrawn".into(), true.into());
                return Reply::empty(204);
            }
            "changeTitle" => {
                // Planted: the default of a member that wasn't sent is applied too.
                if faulty {
                    title.insert("tags".into(), json!([]));
                }
                title.extend(call.body.clone());
                title["slug"] = slug_of(title);
            }
            _ => {}
        }
        Reply::found(Some(title))
    }

    fn enrol(&mut self, call: &Call) -> Reply {
        if self.table("readers").find("login", &call.body["login"]).is_some() {
            return Reply::refusal(409, "that login is taken");
        }
        let reader = call.body.clone();
        // Planted: nothing holds the login between the look and the write.
        self.after_a_gap_if_faulty(move |shop| Reply::json(201, shop.table("readers").add(reader)))
    }

    fn notice(&mut self, operation: &str, call: &Call) -> Reply {
        let notices = self.table("notices");
        let (status, notice) = match (operation, notices.rows.get_mut(&call.id())) {
            ("postNotice", _) => (201, notices.add(call.body.clone())),
            (_, None) => return Reply::missing(),
            (_, Some(notice)) => {
                notice.extend(call.body.clone());
                (200, notice.clone())
            }
        };
        // Planted: a change never gets into the list.
        if operation == "postNotice" || (operation == "changeNotice" && !self.faulty) {
            self.table("notice index").put(notice["id"].as_i64().unwrap_or_default(), notice.clone());
        }
        Reply::json(status, notice)
    }

    fn room(&mut self, operation: &str, call: &Call) -> Reply {
        let (faulty, rooms) = (self.faulty, self.table("rooms"));
        let Some(mut room) = rooms.rows.get(&call.id()).cloned() else { return Reply::missing() };
        let current = etag_of(&room);
        if operation == "replaceRoom" {
            // Planted: the condition is never looked at.
            if !faulty && call.header("if-match").is_some_and(|tag| tag != current && tag != "*") {
                return Reply::refusal(412, "the room has changed");
            }
            room = rooms.put(call.id(), with(&call.body, "revision", room["revision"].as_i64().unwrap_or(0) + 1));
        } else if let Some(tag) = call.header("if-none-match") {
            // Planted: the revision is left out of the comparison.
            if tag == current || (faulty && tag.split('-').next() == current.split('-').next()) {
                return Reply::empty(304);
            }
        }
        Reply::json(200, room.clone()).with("etag", etag_of(&room))
    }

    fn issue_fine(&mut self, call: &Call) -> Reply {
        // Planted: the key is never looked up.
        let key = call.header("idempotency-key").filter(|_| !self.faulty).map(Value::from);
        let receipts = self.table("fine keys");
        if let Some(earlier) = key.as_ref().and_then(|key| receipts.find("key", key)).map(|id| &receipts.rows[&id]) {
            return match earlier["request"] == call.whole_body {
                true => Reply::json(201, earlier["reply"].clone()),
                false => Reply::refusal(409, "that key has already been used for another request"),
            };
        }
        let fine = self.table("fines").add(with(&call.body, "waived", false));
        self.table("fine index").put(fine["id"].as_i64().unwrap_or_default(), fine.clone());
        if let Some(key) = key {
            let receipt = [("key", key), ("request", call.whole_body.clone()), ("reply", fine.clone().into())];
            self.table("fine keys").add(receipt.into_iter().map(|(name, value)| (name.into(), value)).collect());
        }
        Reply::json(201, fine)
    }

    fn fine(&mut self, operation: &str, call: &Call) -> Reply {
        let id = call.id();
        let Some(fine) = self.table("fines").rows.get(&id).cloned() else { return Reply::missing() };
        match operation {
            "deleteFine" => {
                self.table("fines").rows.remove(&id);
                // Planted: it stays in the list.
                if !self.faulty {
                    self.table("fine index").rows.remove(&id);
                }
                Reply::empty(204)
            }
            "waiveFine" if fine["waived"] == true => Reply::refusal(409, "it has already been waived"),
            // Planted: the refund is paid before the fine is marked.
            "waiveFine" => self.after_a_gap_if_faulty(move |shop| {
                for table in ["fines", "fine index"] {
                    shop.table(table).rows.entry(id).and_modify(|fine| fine["waived"] = true.into());
                }
                Reply::json(200, with(&fine, "waived", true))
            }),
            _ => Reply::json(200, fine),
        }
    }
}
