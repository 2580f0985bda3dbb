//! A value as XML, following the schema's `xml` keywords.

use std::fmt::Write as _;

use restest_document::schema::{SchemaId, Schemas, Xml};
use restest_plugin_api::Value;

use crate::style::text_of;

pub(crate) fn document(schemas: &Schemas, schema: Option<SchemaId>, value: &Value) -> String {
    if let Some(written) = value.as_str().filter(|text| text.starts_with('<')) {
        return written.into();
    }
    let mut writer = Writer { schemas, out: r#"<?xml version="1.0" encoding="UTF-8"?>"#.into() };
    writer.element(writer.schema_name(schema).unwrap_or("root"), schema, value, true);
    writer.out
}

struct Writer<'a> {
    schemas: &'a Schemas,
    out: String,
}

impl<'a> Writer<'a> {
    fn schema_name(&self, schema: Option<SchemaId>) -> Option<&'a str> {
        self.schemas.find(schema?, |schema| schema.name())
    }

    fn keywords(&self, schema: Option<SchemaId>) -> Xml {
        schema.and_then(|id| self.schemas.find(id, |schema| schema.rare().xml.clone())).unwrap_or_default()
    }

    fn element(&mut self, name: &str, schema: Option<SchemaId>, value: &Value, is_root: bool) {
        let xml = self.keywords(schema);
        let items = schema.and_then(|id| self.schemas.items(id));
        if let (Value::Array(elements), false) = (value, xml.wrapped || is_root) {
            return elements.iter().for_each(|element| self.element(name, items, element, false));
        }
        let tag = qualified(&xml, name);
        let mut head = format!("<{tag}{}", namespace(&xml));
        let mut children = vec![];
        for (key, member) in value.as_object().into_iter().flatten() {
            let schema = schema.and_then(|id| self.schemas.member(id, key));
            let xml = self.keywords(schema);
            if xml.attribute {
                let declaration = Some(namespace(&xml)).filter(|d| xml.prefix.is_some() && !head.contains(d.as_str()));
                let (declaration, text) = (declaration.unwrap_or_default(), escape(&text_of(member)));
                let _ = write!(head, r#"{declaration} {}="{text}""#, qualified(&xml, key));
            } else {
                children.push((key, schema, member, xml.text));
            }
        }
        let _ = write!(self.out, "{head}>");
        match value {
            Value::Array(elements) => {
                let own_name = xml.name.as_deref().unwrap_or(name);
                let name = self.schema_name(items).filter(|_| is_root).unwrap_or(own_name);
                elements.iter().for_each(|element| self.element(name, items, element, false));
            }
            Value::Object(_) => {
                for (key, schema, member, is_text) in children {
                    match is_text {
                        true => self.out.push_str(&escape(&text_of(member))),
                        false => self.element(key, schema, member, false),
                    }
                }
            }
            scalar => self.out.push_str(&escape(&text_of(scalar))),
        }
        let _ = write!(self.out, "</{tag}>");
    }
}

fn qualified(xml: &Xml, name: &str) -> String {
    let allowed = |c: char| if c.is_alphanumeric() || "-._:".contains(c) { c } else { '_' };
    let name: String = xml.name.as_deref().unwrap_or(name).chars().map(allowed).collect();
    let lead = if name.starts_with(|c: char| c.is_alphabetic() || c == '_') { "" } else { "_" };
    match &xml.prefix {
        Some(prefix) => format!("{}:{lead}{name}", prefix.chars().map(allowed).collect::<String>()),
        None => format!("{lead}{name}"),
    }
}

fn namespace(xml: &Xml) -> String {
    match (&xml.namespace, &xml.prefix) {
        (Some(uri), Some(prefix)) => format!(r#" xmlns:{prefix}="{}""#, escape(uri)),
        (Some(uri), None) => format!(r#" xmlns="{}""#, escape(uri)),
        (None, _) => String::new(),
    }
}

pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '"' => escaped.push_str("&quot;"),
            c if c < ' ' => _ = write!(escaped, "&#{};", u32::from(c)),
            c => escaped.push(c),
        }
    }
    escaped
}
