//! The shop's state, and the way from a request to its handler.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use hyper::http::request::Parts;
use serde_json::{Value, json};

use crate::contract::Contract;
use crate::table::{Row, Table};
use crate::{DOCUMENT, USERS, Variant};

pub struct Shop {
    pub faulty: bool,
    contract: Arc<Contract>,
    tables: HashMap<&'static str, Table>,
    /// Exports that are about to appear or to go.
    pub pending: Vec<(Instant, i64, Option<Row>)>,
    pub requests: u64,
}

/// A request that has passed validation.
#[derive(Default)]
pub struct Call {
    /// The last gap of the path, and the one before.
    pub gap: Value,
    pub parent: Value,
    /// Empty for a caller with no known key.
    pub user: &'static str,
    pub query: Row,
    pub headers: hyper::HeaderMap,
    pub body: Row,
    /// With the members that its schema lacks.
    pub whole_body: Value,
}

impl Call {
    pub fn id(&self) -> i64 {
        self.gap.as_i64().unwrap_or_default()
    }

    pub fn limit(&self) -> usize {
        self.query.get("limit").and_then(Value::as_u64).unwrap_or(3) as usize
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.body.get(name).or(self.query.get(name))?.as_str()
    }
}

type Handler = dyn FnOnce(&mut Shop) -> Reply + Send;

pub struct Reply {
    /// 0 drops the connection.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// The rest of a handler that lets go of the shop for a moment. It gives the real reply.
    pub rest: Option<Box<Handler>>,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: vec![], body: String::new(), rest: None }
    }

    pub fn text(status: u16, content_type: &str, body: String) -> Self {
        Self { status, headers: vec![("content-type", content_type.into())], body, rest: None }
    }

    pub fn json(status: u16, body: impl Into<Value>) -> Self {
        Self::text(status, "application/json", body.into().to_string())
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "message": message }))
    }

    pub fn found(row: Option<&mut Row>) -> Self {
        row.map_or_else(Self::missing, |row| Self::json(200, row.clone()))
    }

    pub fn missing() -> Self {
        Self::refusal(404, "there is no such thing")
    }

    pub fn created(collection: &str, row: Row) -> Self {
        let location = format!("{collection}/{}", row["id"]);
        Self::json(201, row).with("location", location)
    }

    pub fn with(mut self, header: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((header, value.into()));
        self
    }
}

impl Shop {
    pub fn new(variant: Variant) -> Self {
        let mut enforced: Value = serde_json::from_str(DOCUMENT).expect("the document is JSON");
        let faulty = variant == Variant::Faulty;
        if faulty {
            // Planted: what is enforced has drifted from what is published.
            enforced["components"]["schemas"]["NewBook"]["properties"]["price"]["minimum"] = Value::Null;
            enforced["components"]["schemas"]["NewAuthor"]["properties"]["name"]["maxLength"] = 59.into();
            enforced["paths"]["/sales"]["get"]["security"] = json!([]);
        }
        Self { faulty, contract: Arc::new(Contract(enforced)), tables: HashMap::new(), pending: vec![], requests: 0 }
    }

    pub fn table(&mut self, name: &'static str) -> &mut Table {
        self.tables.entry(name).or_default()
    }

    /// On the faulty server, other requests may get in before `rest` runs.
    pub fn after_a_gap_if_faulty(&mut self, rest: impl FnOnce(&mut Self) -> Reply + Send + 'static) -> Reply {
        if self.faulty { Reply { rest: Some(Box::new(rest)), ..Reply::empty(0) } } else { rest(self) }
    }

    pub fn answer(&mut self, head: &Parts, body: &[u8]) -> Reply {
        self.requests += 1;
        let contract = self.contract.clone();
        let route = match contract.route(head.method.as_str(), head.uri.path()) {
            _ if head.uri.path() == "/openapi.json" => return Reply::text(200, "application/json", DOCUMENT.into()),
            Ok(route) => route,
            Err(405) => return Reply::refusal(405, "that method is not allowed here").with("allow", "GET"),
            Err(_) => return Reply::missing(),
        };
        let key = head.headers.get("x-api-key").and_then(|key| key.to_str().ok());
        let user = USERS.into_iter().find(|(_, known)| key == Some(known)).map_or("", |(name, _)| name);
        if contract.needs_key(route.operation) && user.is_empty() {
            let refusal = Reply::refusal(401, "the API key is missing or wrong");
            // Planted: no challenge.
            return if self.faulty { refusal } else { refusal.with("www-authenticate", "ApiKey") };
        }
        let id = route.operation["operationId"].as_str().unwrap_or_default();
        let mut call = Call { user, whole_body: serde_json::from_slice(body).unwrap_or_default(), ..Call::default() };
        let area = if user == "customer" { "/wishlists" } else { "/studio" };
        if user != "staff" && contract.needs_key(route.operation) && !head.uri.path().starts_with(area) {
            return Reply::refusal(403, "that is for staff only");
        }
        for (schema, text) in route.gaps {
            let Ok(value) = contract.typed("the identifier", schema, text) else { return Reply::missing() };
            call.parent = std::mem::replace(&mut call.gap, value);
        }
        match contract.query(route.operation, head.uri.query().unwrap_or_default()) {
            Ok(query) => call.query = query,
            Err(why) => return Reply::refusal(400, &why),
        }
        if let Some(schema) = route.operation.pointer("/requestBody/content/application~1json/schema") {
            if head.headers.get("content-type").is_none_or(|label| !label.as_bytes().starts_with(b"application/json")) {
                return Reply::refusal(415, "send application/json");
            }
            match self.body(id, &call, contract.resolved(schema), body) {
                Ok(body) => call.body = body,
                Err(why) => return Reply::refusal(400, &why),
            }
        }
        if head.uri.path().starts_with("/studio") {
            return self.studio(id, &call).unwrap_or_else(|refusal| refusal);
        } else if head.uri.path().starts_with("/library") {
            return self.library(id, &Call { headers: head.headers.clone(), ..call });
        }
        self.back_office(id, &call)
            .or_else(|| self.catalogue(id, &call))
            .or_else(|| self.branches(id, &call))
            .unwrap_or_else(|| self.counter(id, call))
    }

    fn body(&mut self, operation: &str, call: &Call, schema: &Value, bytes: &[u8]) -> Result<Row, String> {
        let mut body: Value = serde_json::from_slice(bytes).map_err(|_| "the body is not JSON")?;
        if self.faulty {
            self.before_validation(operation, call, &mut body);
        }
        self.contract.check("the body", schema, &body)?;
        let known = body.as_object().into_iter().flatten().filter(|(name, _)| schema["properties"].get(name).is_some());
        let trimmed = |value: &Value| {
            value.as_str().map(str::trim).filter(|text| !text.is_empty()).map_or_else(|| value.clone(), Into::into)
        };
        Ok(known.map(|(name, value)| (name.clone(), trimmed(value))).collect())
    }

    fn before_validation(&mut self, operation: &str, call: &Call, body: &mut Value) {
        match operation {
            // Planted: the title is saved before the rest is looked at.
            "changeBook" => {
                let title = body
                    .get("title")
                    .filter(|title| title.as_str().is_some_and(|title| (1..=120).contains(&title.len())));
                if let Some((book, title)) = self.table("books").rows.get_mut(&call.id()).zip(title) {
                    book["title"] = title.clone();
                }
            }
            // Planted: a number in quotes is taken for the number.
            "issueGiftCard" => {
                if let Some(amount) = body.get("amount").and_then(|amount| amount.as_str()?.parse::<i64>().ok()) {
                    body["amount"] = amount.into();
                }
            }
            _ => {}
        }
    }
}
