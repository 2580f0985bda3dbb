//! The JSON Schema of a project file.

use clap::{Arg, ArgAction};
use serde_json::{Value, json};

use super::members::option_members;

fn member(arg: &Arg) -> Value {
    let variable = json!({"type": "string", "pattern": r"\$\{"});
    let choices: Vec<String> = arg.get_possible_values().iter().map(|choice| choice.get_name().into()).collect();
    let one = match arg.get_action() {
        ArgAction::SetTrue => json!({"anyOf": [{"type": "boolean"}, variable]}),
        ArgAction::Count => json!({"anyOf": [{"enum": [true, false, 0, 1, 2]}, variable]}),
        _ if choices.is_empty() => json!({"type": ["string", "number"]}),
        _ => json!({"anyOf": [{"enum": choices}, variable, {"type": "string", "pattern": ","}]}),
    };
    let mut forms = vec![one.clone(), json!({"type": "null"})];
    forms.extend(matches!(arg.get_action(), ArgAction::Append).then(|| json!({"type": "array", "items": one})));
    json!({"description": arg.get_help().map(ToString::to_string), "anyOf": forms})
}

fn acceptance() -> Value {
    let pattern = json!({"type": "string", "minLength": 1});
    json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["reason"],
        "oneOf": [{"required": ["id"]}, {"required": ["kind"]}],
        "dependentRequired": {"operations": ["kind"]},
        "properties": {
            "id": {"description": "A finding's or a cause's", "type": ["string", "integer"], "pattern": "^[0-9a-fA-F]{12}$"},
            "kind": {"anyOf": [{"enum": crate::kinds::names()}, {"type": "string", "pattern": "/"}]},
            "operations": {"anyOf": [pattern, {"type": "array", "items": pattern, "minItems": 1}]},
            "reason": {"type": "string", "minLength": 1},
            "until": {"description": "The last day on which it holds", "type": "string", "format": "date"},
        },
    })
}

pub fn schema() -> Value {
    let mut properties = json!({
        "version": {"const": super::VERSION},
        "document": {"description": "The OpenAPI document: a file or a URL", "type": "string"},
        "access": crate::access_rules::schema(),
        "accept": {"description": "Findings that don't fail the run", "type": ["array", "null"], "items": acceptance()},
    });
    for (name, arg) in option_members() {
        properties[name] = member(&arg);
    }
    let mut settings = crate::settings::schema();
    settings.as_object_mut().map(|members| members.remove("$schema"));
    properties["settings"] =
        json!({"description": "Settings, or a file of them", "anyOf": [{"type": "string"}, settings]});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "restest project file",
        "type": "object",
        "additionalProperties": false,
        "properties": properties,
    })
}
