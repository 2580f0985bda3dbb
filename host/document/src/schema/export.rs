//! Writes part of the graph out as self-contained JSON Schema 2020-12, for plugins.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{SchemaId, Schemas, Span, Types};

/// In a document where everything refers to everything, the far parts become `{}`.
const MOST_SCHEMAS: usize = 400;
const MOST_DEPTH: usize = 12;

impl Schemas {
    /// One schema that allows what all of `ids` allow.
    pub fn export(&self, ids: &[SchemaId]) -> Value {
        let mut exporter = Exporter { schemas: self, open: vec![], shared: IndexSet::new(), left: MOST_SCHEMAS };
        let mut parts: Vec<Value> = ids.iter().map(|id| exporter.schema(*id)).collect();
        let mut root = match parts.len() {
            0 => json!({}),
            1 if parts[0].is_object() => parts.remove(0),
            _ => json!({ "allOf": parts }),
        };
        let mut definitions = Map::new();
        while let Some(id) = exporter.shared.get_index(definitions.len()).copied() {
            exporter.left = exporter.left.max(1);
            definitions.insert(format!("s{}", definitions.len()), exporter.schema(id));
        }
        if !definitions.is_empty() {
            root["$defs"] = definitions.into();
        }
        root
    }
}

struct Exporter<'a> {
    schemas: &'a Schemas,
    open: Vec<SchemaId>,
    /// The schemas that refer to themselves, and so go under `$defs`.
    shared: IndexSet<SchemaId>,
    left: usize,
}

impl Exporter<'_> {
    fn schema(&mut self, id: SchemaId) -> Value {
        if self.open.contains(&id) {
            return json!({ "$ref": format!("#/$defs/s{}", self.shared.insert_full(id).0) });
        }
        if self.schemas[id].types == Types::NONE {
            return Value::Bool(false);
        }
        if self.left == 0 || self.open.len() == MOST_DEPTH {
            return json!({});
        }
        self.left -= 1;
        self.open.push(id);
        let mut keywords = self.schemas.scalar_keywords(&[id]);
        self.structure(id, &mut keywords);
        self.open.pop();
        keywords.into()
    }

    fn structure(&mut self, id: SchemaId, out: &mut Map<String, Value>) {
        let schema = &self.schemas[id];
        let rare = schema.rare();
        let schemas = self.schemas;
        let joins = |whole: &SchemaId| schemas[*whole].rare().is_closed_as_one && schemas.extends(*whole, id);
        let is_closed_by_whole = |rest: &SchemaId| schemas[*rest].types == Types::NONE && self.open.iter().any(joins);
        out.extend(rare.is_closed_as_one.then(|| ("unevaluatedProperties".into(), false.into())));
        let single = [
            ("items", schema.items),
            ("additionalProperties", schema.additional.filter(|rest| !is_closed_by_whole(rest))),
            ("unevaluatedProperties", rare.unevaluated),
            ("unevaluatedItems", rare.unevaluated_items),
            ("propertyNames", rare.property_names),
            ("contains", rare.contains),
            ("not", rare.not),
            ("if", rare.condition),
            ("then", rare.then),
            ("else", rare.otherwise),
        ];
        for (key, id) in single {
            out.extend(id.map(|id| (key.into(), self.schema(id))));
        }
        let one_of = if rare.discriminator.is_some() && rare.any_of.is_empty() { "anyOf" } else { "oneOf" };
        let lists = [
            ("allOf", &schema.all_of),
            ("anyOf", &rare.any_of),
            (one_of, &rare.one_of),
            ("prefixItems", &rare.prefix_items),
        ];
        for (key, ids) in lists.into_iter().filter(|(_, ids)| !ids.is_empty()) {
            out.insert(key.into(), ids.iter().map(|id| self.schema(*id)).collect());
        }
        let patterned: Vec<_> =
            rare.pattern_properties.iter().map(|(pattern, id)| (pattern.source.clone(), *id)).collect();
        let maps = [
            ("properties", &schema.properties),
            ("patternProperties", &patterned),
            ("dependentSchemas", &rare.dependent_schemas),
        ];
        for (key, named) in maps.into_iter().filter(|(_, named)| !named.is_empty()) {
            out.insert(key.into(), named.iter().map(|(name, id)| (name.clone(), self.schema(*id))).collect());
        }
        if !rare.dependent_required.is_empty() {
            out.insert("dependentRequired".into(), rare.dependent_required.iter().cloned().collect());
        }
        out.extend((!schema.required.is_empty()).then(|| ("required".into(), json!(schema.required))));
        out.extend(schema.unique_items.then(|| ("uniqueItems".into(), true.into())));
        span(out, schema.item_count, "minItems", "maxItems");
        span(out, rare.member_count, "minProperties", "maxProperties");
    }
}

impl Schemas {
    /// The keywords about text and numbers of several schemas, merged so that the tightest limits stand.
    pub fn scalar_keywords(&self, ids: &[SchemaId]) -> Map<String, Value> {
        let all = || ids.iter().map(|id| &self[*id]);
        let mut out = Map::new();
        let mut put = |key: &str, value: Option<Value>| out.extend(value.map(|value| (key.into(), value)));
        let types = all().fold(Types::ANY, |types, schema| types.and(schema.types));
        let names: Vec<_> = types.each().map(|(name, _)| name).collect();
        put("type", (types != Types::ANY).then(|| if let [one] = names[..] { one.into() } else { names.into() }));
        put("format", all().find_map(|schema| schema.format.as_deref()).map(Into::into));
        put("description", all().find_map(|schema| schema.description.as_deref()).map(Into::into));
        put("enum", all().find_map(|schema| schema.choices.clone()).map(Into::into));
        put("pattern", all().find_map(|schema| schema.pattern.as_ref()).map(|pattern| pattern.source.as_str().into()));
        put("multipleOf", all().find_map(|schema| schema.rare().multiple_of).map(|step| step.to_value()));
        put("default", all().find_map(|schema| schema.rare().default.clone()));
        put("examples", all().map(|schema| &schema.rare().examples).find(|e| !e.is_empty()).map(|e| e.clone().into()));
        put("readOnly", all().any(|schema| schema.read_only).then_some(true.into()));
        put("writeOnly", all().any(|schema| schema.write_only).then_some(true.into()));
        if let Some(lower) = all().filter_map(|schema| schema.lower).reduce(super::Bound::tighter_lower) {
            put(if lower.exclusive { "exclusiveMinimum" } else { "minimum" }, Some(lower.limit.to_value()));
        }
        if let Some(upper) = all().filter_map(|schema| schema.upper).reduce(super::Bound::tighter_upper) {
            put(if upper.exclusive { "exclusiveMaximum" } else { "maximum" }, Some(upper.limit.to_value()));
        }
        span(&mut out, all().fold(Span::default(), |span, schema| span.and(schema.length)), "minLength", "maxLength");
        out
    }
}

fn span(out: &mut Map<String, Value>, span: Span, least: &str, most: &str) {
    out.extend((span.least > 0).then(|| (least.into(), span.least.into())));
    out.extend((span.most < usize::MAX).then(|| (most.into(), span.most.into())));
}
