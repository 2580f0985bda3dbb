//! Which requests may go, after which replies.

use std::sync::Arc;

use restest_model::Model;
use restest_ownership::{Consent, Ownership};
use restest_plugin_api::{Body, Case, Content, Interaction, Location, Parameter, Purpose, Response, Value, json};
use restest_text::{Parsed, RepeatedKeys};

const DOCUMENT: &str = "
openapi: 3.1.0
paths:
  /notes:
    get: {}
    delete: {}
    post:
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string}}, required: [name]}}}}
  /notes/bulk-delete:
    post:
      requestBody: {content: {application/json: {schema: {properties: {ids: {type: array, items: {type: integer}}}}}}}
  /notes/{id}: {get: {}, delete: {}}
  /notes/{id}/archive: {post: {}}
";
const MADE_UP: &str = "wozjokvabu7";

fn case(operation: &str, id: Option<u64>, body: Value) -> Case {
    let mut case = Case::new(operation, "test");
    case.parameters.extend(id.map(|id| Parameter::new(Location::Path, "id", id.into())));
    case.body = (!body.is_null()).then(|| Body::new("application/json", body));
    case
}

struct Run {
    model: Arc<Model>,
    ownership: Ownership,
    sent: u32,
}

impl Run {
    /// It has seen note 1 in the list.
    fn new(consent: Consent) -> Self {
        let parsed = Parsed::new("test", DOCUMENT.into(), RepeatedKeys::Refuse).unwrap();
        let api = restest_document::read(parsed, "file:///test".parse().unwrap(), &mut |_| Err("none".into())).unwrap();
        let every = Vec::from_iter(0..api.operations.len());
        let model = Arc::new(Model::new(api.into(), &every));
        let mut run = Self { ownership: Ownership::new(model.clone(), consent, false), model, sent: 0 };
        run.hear(case("GET /notes", None, Value::Null), 200, &json!([{"id": 1, "name": "old"}]));
        run
    }

    fn hear(&mut self, case: Case, status: u16, reply: &Value) {
        self.sent += 1;
        let operation = self.model.api.position(&case.operation).unwrap();
        let headers = vec![("content-type".into(), "application/json".into())];
        let mut interaction = Interaction::default();
        interaction.id = self.sent.into();
        interaction.sent_at = self.sent.into();
        interaction.done_at = interaction.sent_at + 0.5;
        interaction.purpose = if &*case.strategy == "test" { Purpose::Test } else { Purpose::Series };
        interaction.case = case;
        interaction.response = Some(Response::new(status, headers, Content::new(reply.to_string())));
        self.ownership.hear(operation, &interaction.into());
    }

    fn create(&mut self, reply: &Value) {
        assert!(self.ownership.vouch_for(&MADE_UP.into()));
        self.hear(case("POST /notes", None, json!({"name": MADE_UP})), 201, reply);
    }

    fn allows(&self, case: &Case) -> bool {
        self.ownership.objection(self.model.api.position(&case.operation).unwrap(), case).is_none()
    }
}

#[test]
fn only_what_the_run_made_may_be_changed() {
    let rows = [
        (case("GET /notes/{id}", Some(1), Value::Null), true),
        (case("DELETE /notes/{id}", Some(51), Value::Null), true),
        (case("DELETE /notes/{id}", Some(1), Value::Null), false),
        (case("DELETE /notes/{id}", Some(52), Value::Null), false),
        (case("POST /notes/{id}/archive", Some(51), Value::Null), true),
        (case("POST /notes/{id}/archive", Some(1), Value::Null), false),
        (case("POST /notes/bulk-delete", None, json!({"ids": [51]})), true),
        (case("POST /notes/bulk-delete", None, json!({"ids": [51, 1]})), false),
        (case("POST /notes/bulk-delete", None, json!({})), false),
        (case("DELETE /notes", None, Value::Null), false),
    ];
    let mut careful = Run::new(Consent::default());
    careful.create(&json!({"id": 51, "name": MADE_UP}));
    let free = Run::new(Consent { disposable: true, named: vec![] });
    for (case, is_allowed) in rows {
        assert_eq!((careful.allows(&case), free.allows(&case)), (is_allowed, true), "{case:?}");
    }
}

#[test]
fn a_creation_that_answers_with_an_earlier_thing_does_not_own_it() {
    // One was listed; the other comes back with a name of its own.
    for (id, name) in [(1, MADE_UP), (30, "old and unlisted")] {
        let mut run = Run::new(Consent::default());
        run.create(&json!({"id": id, "name": name}));
        assert!(!run.allows(&case("DELETE /notes/{id}", Some(id), Value::Null)), "{id}");
    }
}

#[test]
fn a_second_thing_proves_nothing_if_the_first_may_have_been_deleted_meanwhile() {
    for is_deleted in [false, true] {
        let mut run = Run::new(Consent::default());
        run.create(&json!({"id": 51, "name": MADE_UP}));
        let twin = run.ownership.next_probe().unwrap();
        assert!(!is_deleted || run.allows(&case("DELETE /notes/{id}", Some(51), Value::Null)));
        run.hear(twin, 201, &json!({"id": 52, "name": MADE_UP}));
        assert_eq!(run.allows(&case("POST /notes", None, json!({"name": "old"}))), !is_deleted);
    }
}
