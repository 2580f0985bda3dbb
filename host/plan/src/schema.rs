//! The JSON Schemas of plans and dictionaries, derived from the files' forms. The readers are written out, for the
//! sake of their messages; a test holds each to its schema.
#![expect(dead_code, reason = "the types exist for their schemas")]

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::sources::WORDS;

/// Scalars that YAML lets people write in more than one way.
macro_rules! spelt {
    ($($name:ident: $schema:tt;)*) => {$(
        struct $name;

        impl JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

spelt! {
    Text: {"type": ["string", "number", "boolean"], "pattern": "\\S"};
    DictionaryName: {"type": ["string", "number", "boolean"], "pattern": "\\S", "not": {"const": "fuzzing"}};
    Share: {"type": ["integer", "string"], "minimum": 1, "pattern": "^[1-9][0-9]*$"};
    Weight: {"type": ["integer", "string"], "minimum": 1, "maximum": 100, "pattern": "^([1-9][0-9]?|100)$"};
    PlanVersion: {"enum": [2, "2"]};
    DictionaryVersion: {"enum": [1, "1"]};
    Keying: {"const": "operationAndParameter"};
    SourceWord: {"enum": WORDS.map(|(word, _)| word)};
    PluginKind: {"description": "A plugin's NAME/KIND.", "type": "string", "pattern": "/"};
    BuiltInKind: {};
}

#[derive(JsonSchema)]
#[schemars(title = "restest plan", deny_unknown_fields)]
struct Plan {
    version: PlanVersion,
    #[schemars(length(min = 1))]
    strategies: Vec<Strategy>,
    /// Which operations may be called. Each member only narrows.
    operations: Option<Filter>,
    /// The level of each kind of finding. A later line wins.
    checks: Option<Vec<KindLevel>>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Strategy {
    /// A label for reports; unique.
    name: Text,
    kind: StrategyKind,
    /// Counted against the other strategies' shares.
    share: Share,
    /// Shift the weights toward what the API accepts.
    #[schemars(default)]
    adapt: bool,
    /// Asked in order; the first answer wins.
    #[schemars(length(min = 1))]
    sources: Vec<Source>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum StrategyKind {
    Nominal,
    Fuzzing,
    Mutation,
    Sequences,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum Source {
    #[schemars(rename = "source")]
    Word(SourceWord),
    /// The name inside a dictionary's file.
    Dictionary(DictionaryName),
    Plugin(Text),
    Weighted(Group),
}

/// At least two sources, whose weights sum to 100. One of their answers is drawn by weight.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, transform = add_source_words)]
struct Group {
    #[schemars(default, extend("propertyNames" = {"not": {"const": "fuzzing"}}))]
    dictionary: BTreeMap<String, Weight>,
    #[schemars(default)]
    plugin: BTreeMap<String, Weight>,
}

fn add_source_words(group: &mut Schema) {
    let members = group.ensure_object();
    for (word, _) in WORDS {
        members["properties"][word] = json!({"$ref": "#/$defs/Weight"});
    }
    let two_of = |name: &str| json!({"required": [name], "properties": {name: {"minProperties": 2}}});
    members.insert("anyOf".into(), json!([{"minProperties": 2}, two_of("dictionary"), two_of("plugin")]));
}

/// `only` and `except` list operationIds, or METHOD /path.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Filter {
    #[schemars(default)]
    methods: Vec<Text>,
    #[schemars(default)]
    only: Vec<Text>,
    #[schemars(default)]
    except: Vec<Text>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct KindLevel {
    kind: FaultKind,
    level: Level,
    #[schemars(default)]
    only: Vec<Text>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum FaultKind {
    BuiltIn(BuiltInKind),
    Plugin(PluginKind),
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Off,
}

#[derive(JsonSchema)]
#[schemars(title = "restest dictionary", deny_unknown_fields, rename_all = "camelCase")]
struct Dictionary {
    version: DictionaryVersion,
    name: DictionaryName,
    description: Option<Value>,
    keyed_by: Keying,
    /// By operationId or METHOD /path, then by place: a parameter's name or body, then .property or [] steps.
    values: BTreeMap<String, BTreeMap<String, Vec<Value>>>,
}

/// `fault_kinds` are the names that `checks` may use.
pub fn plan_schema(fault_kinds: &[&str]) -> Value {
    let mut schema = schemars::schema_for!(Plan).to_value();
    schema["$defs"]["BuiltInKind"] = json!({ "enum": fault_kinds });
    schema
}

pub fn dictionary_schema() -> Value {
    schemars::schema_for!(Dictionary).to_value()
}
