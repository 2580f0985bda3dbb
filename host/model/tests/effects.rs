//! What the model makes of an operation, by its method, path and words.

use std::sync::Arc;

use restest_model::{Effect, Meaning, Model};
use restest_plugin_api::{Value, json};
use restest_text::{Parsed, RepeatedKeys};

const CREATES: Effect = Effect::Creates { may_overwrite: false };
const UPSERTS: Effect = Effect::Creates { may_overwrite: true };

/// Each operation is its name and its summary, and each write takes the same body.
fn model_of(operations: &[(&str, &str)]) -> Model {
    let members = ["id", "slug", "body", "folderId"].map(|name| (name.to_owned(), json!({"type": "string"})));
    let schema = json!({"type": "object", "properties": Value::from_iter(members)});
    let mut paths = json!({});
    for (name, summary) in operations {
        let (method, path) = name.split_once(' ').unwrap();
        let operation = &mut paths[path][method.to_lowercase()];
        *operation = json!({"summary": summary});
        if !["GET", "DELETE"].contains(&method) {
            operation["requestBody"] = json!({"content": {"application/json": {"schema": schema}}});
        }
    }
    let text = json!({"openapi": "3.1.0", "paths": paths}).to_string();
    let parsed = Parsed::new("test", text.into(), RepeatedKeys::Refuse).unwrap();
    let api = restest_document::read(parsed, "file:///test".parse().unwrap(), &mut |_| Err("none".into())).unwrap();
    Model::new(Arc::new(api), &Vec::from_iter(0..operations.len()))
}

#[test]
fn in_doubt_the_more_harmful_effect_wins() {
    let rows = [
        ("GET /notes", "", Effect::Reads),
        ("POST /notes/search", "", Effect::Reads),
        ("POST /markdown/render", "", Effect::Computes),
        ("POST /notes", "", CREATES),
        ("POST /notes/{id}/comments", "", CREATES),
        ("POST /products", "Create or update a product", UPSERTS),
        ("PUT /notes/{id}", "", Effect::Puts),
        ("PATCH /notes/{id}", "", Effect::Updates),
        ("PUT /settings", "", Effect::Updates),
        ("DELETE /notes", "", Effect::Acts),
        ("POST /reset", "", Effect::Acts),
        ("POST /notes/bulk-delete", "", Effect::Acts),
        ("POST /notes/{id}/archive", "", Effect::Acts),
        ("POST /notes/{id}/frobnicate", "", Effect::Acts),
        ("GET /notes/{id}/delete", "", Effect::Acts),
    ];
    let model = model_of(&rows.map(|(name, summary, _)| (name, summary)));
    for (name, _, effect) in rows {
        assert_eq!(model.effects[model.api.position(name).unwrap()], effect, "{name}");
    }
}

#[test]
fn a_member_is_an_own_id_a_key_a_reference_or_plain() {
    let model =
        model_of(&["POST /notes", "GET /notes/{id}", "POST /folders", "GET /folders/{id}"].map(|name| (name, "")));
    let [notes, folders] = ["POST /notes", "POST /folders"].map(|name| model.api.position(name).unwrap());
    assert!(matches!(model.meaning(notes, "body.id"), Meaning::OwnId(makers) if makers.contains(&notes)));
    assert!(matches!(model.meaning(notes, "body.folderId"), Meaning::Reference(makers) if makers.contains(&folders)));
    assert_eq!(["body.slug", "body.body"].map(|place| model.meaning(notes, place)), [Meaning::Key, Meaning::Plain]);
}
