//! Loans by post, which go through many states, and the statistics, which take many options.

use serde_json::json;

use crate::shop::{Call, Reply, Shop};

/// Each action, the state that it needs, and the one that it leads to.
const TRANSITIONS: [(&str, &str, &str); 10] = [
    ("approveLoan", "requested", "approved"),
    ("packLoan", "approved", "packed"),
    ("send", "packed", "sent"),
    ("deliver", "sent", "delivered"),
    ("renew", "delivered", "renewed"),
    ("return", "renewed", "returned"),
    ("cancelLoan", "requested", "cancelled"),
    ("cancelLoan", "approved", "cancelled"),
    ("cancelLoan", "packed", "cancelled"),
    ("cancelLoan", "sent", "cancelled"),
];

impl Shop {
    /// `None` for an operation that is someone else's.
    pub(super) fn loan(&mut self, operation: &str, call: &Call) -> Option<Reply> {
        let (faulty, loans) = (self.faulty, self.table("loans"));
        let is_a_pair = call.text("period") == Some("quarter") && call.text("measure") == Some("losses");
        Some(match (operation, loans.rows.get_mut(&call.id())) {
            // Planted: one pair of options, of some hundreds.
            ("getStatistics", _) if faulty && is_a_pair => Reply::refusal(500, "losses have no quarterly table"),
            ("getStatistics", _) => Reply::json(200, json!({"total": 412})),
            ("requestLoan", _) => {
                let mut loan = call.body.clone();
                loan.insert("status".into(), "requested".into());
                Reply::json(201, loans.add(loan))
            }
            _ if !operation.contains("Loan") => return None,
            (_, None) => Reply::missing(),
            ("getLoan", loan) => Reply::found(loan),
            // Planted: six actions deep.
            ("getLoanReceipt", Some(loan)) if faulty && loan["status"] == "returned" => {
                Reply::refusal(500, "a returned loan has no due date")
            }
            ("getLoanReceipt", Some(loan)) => Reply::json(200, json!({"loan": loan["id"]})),
            (_, Some(loan)) => {
                let action = call.text("event").unwrap_or(operation);
                let Some((.., next)) =
                    TRANSITIONS.iter().find(|(name, from, _)| *name == action && loan["status"] == *from)
                else {
                    return Some(Reply::refusal(409, "that can't be done in this state"));
                };
                loan["status"] = (*next).into();
                Reply::found(Some(loan))
            }
        })
    }
}
