//! Brings the schema keywords of every version to one dialect.

use serde_json::Value;

use super::{Reader, Version};
use crate::node::Node;
use crate::schema::{Bound, Decimal, Rare, Schema, SchemaId, Types, Xml};
use restest_text::{child, scalar_text};

impl<'a> Reader<'a> {
    /// The id of a schema, which is read later: references make a graph, and may be any length.
    pub(super) fn schema(&mut self, mut node: Node<'a>) -> SchemaId {
        let only_refers = |node: &Node<'_>| match self.version {
            Version::V31 => node.value.as_object().is_some_and(|keywords| keywords.len() == 1),
            _ => node.flag("nullable").or(node.flag("readOnly")).or(node.flag("x-nullable")) != Some(true),
        };
        if let Some(reference) = node.text("$ref").filter(|_| only_refers(&node))
            && let Ok(target) = self.files.resolve(&node, reference)
        {
            node = target;
        }
        let scope = self.scope_within(&node);
        let address = (std::ptr::from_ref(node.value), scope);
        if let Some(known) = self.known_schemas.get(&address) {
            return *known;
        }
        let id = self.schemas.add(Schema::default());
        self.known_schemas.insert(address, id);
        self.unread_schemas.push((id, node, scope));
        id
    }

    pub(super) fn finish_schemas(&mut self) {
        let mut combined = vec![];
        while let Some((id, node, scope)) = self.unread_schemas.pop() {
            self.scope = scope;
            let schema = Schema { at: self.address(&node), ..self.keywords(&node) };
            combined.extend((!schema.all_of.is_empty()).then_some((id, node)));
            *self.schemas.get_mut(id) = schema;
        }
        combined.iter().for_each(|(id, node)| self.mend_closed_parts(*id, node));
    }

    fn keywords(&mut self, node: &Node<'a>) -> Schema {
        if self.untyped_files.contains(&std::ptr::from_ref(node.value)) {
            return Schema::file();
        }
        let mut schema = Schema::default();
        let keywords = match node.value {
            Value::Object(keywords) => keywords,
            Value::Bool(anything) => return if *anything { schema } else { Schema::of(Types::NONE) },
            _ => {
                self.note(node, "this is not a schema; any value is allowed here");
                return schema;
            }
        };
        schema.nullable = node.flag("nullable").or(node.flag("x-nullable")) == Some(true);
        schema.read_only = node.flag("readOnly") == Some(true);
        schema.write_only = node.flag("writeOnly") == Some(true);
        let plain = node.text("$ref").map(|reference| self.files.resolve(node, reference));
        let dynamic = node.text("$dynamicRef").map(|reference| self.dynamic_target(node, reference));
        for target in plain.into_iter().chain(dynamic) {
            match target {
                Ok(target) => schema.all_of.push(self.schema(target)),
                Err(why) => self.note(node, format!("{why}; any value is allowed here")),
            }
            // Before 3.1 a reference's siblings constrain nothing. The flags above only ever excuse.
            if self.version < Version::V31 {
                return schema;
            }
        }
        self.types(node, &mut schema);
        for (key, value) in keywords {
            if !value.is_null() || key == "const" {
                self.keyword(node, key, value, &mut schema);
            }
        }
        schema.lower = bound(node, "minimum", "exclusiveMinimum", Bound::tighter_lower);
        schema.upper = bound(node, "maximum", "exclusiveMaximum", Bound::tighter_upper);
        self.mend_choices(node, &mut schema);
        schema
    }

    fn types(&mut self, node: &Node<'a>, schema: &mut Schema) {
        let written = match node.value.get("type") {
            Some(Value::Array(several)) => several.iter().collect(),
            one => Vec::from_iter(one.filter(|one| !one.is_null())),
        };
        let mut types = Types::NONE;
        for name in &written {
            let name = if name.is_null() { "null".into() } else { name.as_str().unwrap_or_default().to_lowercase() };
            if name == "file" {
                schema.format = Some("binary".into());
            }
            types = types.or(Types::named(&name).unwrap_or_else(|| {
                self.note(node, format!("`{name}` is not a type; any type is allowed here"));
                Types::ANY
            }));
        }
        if !written.is_empty() {
            schema.types = if schema.nullable { types.or(Types::NULL) } else { types };
        }
    }

    fn keyword(&mut self, node: &Node<'a>, key: &str, value: &'a Value, schema: &mut Schema) {
        let is_a_limit = key.starts_with("min") || key.starts_with("max") || key == "multipleOf";
        if is_a_limit && Decimal::loosely(value).is_none() {
            self.note(node, format!("`{key}` is not a number; it is ignored"));
        }
        let count = || Decimal::loosely(value).and_then(Decimal::to_count);
        let below = || Node { file: node.file, pointer: child(&node.pointer, key), value };
        let mut several = || node.elements(key).into_iter().map(|one| self.schema(one)).collect::<Vec<_>>();
        match key {
            "allOf" => schema.all_of.extend(several()),
            "anyOf" => schema.rare_mut().any_of = several(),
            "oneOf" => schema.rare_mut().one_of = several(),
            "prefixItems" => schema.rare_mut().prefix_items = several(),
            "items" if value.is_array() => schema.rare_mut().prefix_items = several(),
            "items" => schema.items = Some(self.schema(below())),
            "additionalItems" if node.value["items"].is_array() => schema.items = Some(self.schema(below())),
            "unevaluatedItems" => schema.rare_mut().unevaluated_items = Some(self.schema(below())),
            "format" => schema.format = scalar_text(value).map(Into::into).or(schema.format.take()),
            "contentEncoding" if value == "base64" => {
                schema.format = Some("byte".into());
                schema.rare_mut().is_base64 = true;
            }
            "contentMediaType" => schema.rare_mut().content_media_type = scalar_text(value),
            "description" => schema.description = value.as_str().map(Into::into),
            "enum" if self.version < Version::V31 && value.as_array().is_some_and(Vec::is_empty) => {
                self.note(node, "before OpenAPI 3.1, `enum` must list a value; it is ignored");
            }
            "enum" if node.value.get("const").is_none() => schema.choices = value.as_array().cloned(),
            "const" => schema.choices = Some(vec![value.clone()]),
            "default" => schema.rare_mut().default = Some(value.clone()),
            "example" | "x-example" => schema.rare_mut().examples.push(value.clone()),
            "examples" => schema.rare_mut().examples.extend(value.as_array().into_iter().flatten().cloned()),
            "multipleOf" => schema.rare_mut().multiple_of = Decimal::loosely(value).filter(|step| step.is_positive()),
            "minLength" => schema.length.least = count().unwrap_or(0),
            "maxLength" => schema.length.most = count().unwrap_or(usize::MAX),
            "minItems" => schema.item_count.least = count().unwrap_or(0),
            "maxItems" => schema.item_count.most = count().unwrap_or(usize::MAX),
            "minProperties" => schema.rare_mut().member_count.least = count().unwrap_or(0),
            "maxProperties" => schema.rare_mut().member_count.most = count().unwrap_or(usize::MAX),
            "minContains" => schema.rare_mut().contains_count.least = count().unwrap_or(1),
            "maxContains" => schema.rare_mut().contains_count.most = count().unwrap_or(usize::MAX),
            "uniqueItems" => schema.unique_items = node.flag(key) == Some(true),
            "pattern" => schema.pattern = scalar_text(value).and_then(|source| self.pattern(node, &source)),
            "required" if value.is_array() => node.texts(key).into_iter().for_each(|name| schema.require(name)),
            "properties" => self.properties(node, schema),
            "additionalProperties" | "unevaluatedProperties" if value == true => schema.welcomes_any = true,
            "additionalProperties" => schema.additional = Some(self.schema(below())),
            "unevaluatedProperties" => schema.rare_mut().unevaluated = Some(self.schema(below())),
            "patternProperties" => {
                for (source, member) in node.members(key) {
                    let entry = self.pattern(node, source).map(|pattern| (pattern, self.schema(member)));
                    schema.rare_mut().pattern_properties.extend(entry);
                }
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => self.dependencies(&below(), schema.rare_mut()),
            "propertyNames" => schema.rare_mut().property_names = Some(self.schema(below())),
            "contains" => schema.rare_mut().contains = Some(self.schema(below())),
            "not" => schema.rare_mut().not = Some(self.schema(below())),
            "if" => schema.rare_mut().condition = Some(self.schema(below())),
            "then" => schema.rare_mut().then = Some(self.schema(below())),
            "else" => schema.rare_mut().otherwise = Some(self.schema(below())),
            "discriminator" => schema.rare_mut().discriminator = self.discriminator(node),
            "xml" => schema.rare_mut().xml = Some(xml(&below())),
            _ => {}
        }
    }

    fn properties(&mut self, node: &Node<'a>, schema: &mut Schema) {
        for (name, property) in node.members("properties") {
            if property.value.get("required") == Some(&Value::Bool(true)) {
                self.note(
                    &property,
                    format!("`required: true` belongs in the parent's list; `{name}` is taken as required"),
                );
                schema.require(name.into());
            }
            schema.properties.push((name.into(), self.schema(property)));
        }
    }

    fn dependencies(&mut self, node: &Node<'a>, rare: &mut Rare) {
        for (name, needs) in node.entries() {
            match needs.value {
                Value::Array(_) => rare.dependent_required.push((name.into(), node.texts(name))),
                _ => rare.dependent_schemas.push((name.into(), self.schema(needs))),
            }
        }
    }

    fn pattern(&mut self, node: &Node<'a>, source: &str) -> Option<std::sync::Arc<crate::schema::Pattern>> {
        let pattern = self.schemas.pattern(source);
        if pattern.is_none() {
            self.note(node, format!("the pattern `{source}` can't be read; it is ignored"));
        }
        pattern
    }

    /// An enumeration written in another type than its schema's, such as unquoted numbers for text, allows nothing.
    fn mend_choices(&mut self, node: &Node<'a>, schema: &mut Schema) {
        let types = schema.types;
        let Some(choices) = schema.choices.take() else { return };
        let mended: Vec<Value> = choices.into_iter().map(|choice| types.coerce(choice)).collect();
        if mended.is_empty() || mended.iter().any(|choice| types.allows(choice)) {
            schema.choices = Some(mended);
        } else if types.has(Types::ARRAY) {
            self.note(node, "`enum` belongs under `items`; it is applied to the elements");
            let all_of = Vec::from_iter(node.get("items").map(|items| self.schema(items)));
            let elements = Schema { choices: Some(mended), all_of, ..Schema::default() };
            schema.items = Some(self.made_up_schema(node, elements));
        } else {
            self.note(node, "no member of `enum` has the schema's type; the type is ignored");
            (schema.choices, schema.types) = (Some(mended), Types::ANY);
        }
    }
}

fn bound(node: &Node<'_>, inclusive: &str, exclusive: &str, tighter: fn(Bound, Bound) -> Bound) -> Option<Bound> {
    let number = |key| node.value.get(key).and_then(Decimal::loosely);
    let stated = number(inclusive).map(|limit| Bound { limit, exclusive: node.flag(exclusive) == Some(true) });
    stated.into_iter().chain(number(exclusive).map(|limit| Bound { limit, exclusive: true })).reduce(tighter)
}

fn xml(node: &Node<'_>) -> Xml {
    let (text, node_type) = (|key| node.text(key).map(String::from), node.text("nodeType"));
    Xml {
        name: text("name"),
        namespace: text("namespace"),
        prefix: text("prefix"),
        attribute: node.flag("attribute") == Some(true) || node_type == Some("attribute"),
        wrapped: node.flag("wrapped") == Some(true) || node_type == Some("element"),
        text: matches!(node_type, Some("text" | "cdata")),
    }
}
