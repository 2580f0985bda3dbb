use restest_plugin_api::Location;

use super::accept::stated_value;
use super::parameters::Declared;
use super::{Reader, Version};
use crate::node::Node;
use crate::schema::{Schema, Types};
use crate::{Encoding, Media, MediaKind, RequestBody, essence};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

impl<'a> Reader<'a> {
    pub(super) fn body(
        &mut self,
        operation: &Node<'a>,
        declared: &[Declared<'a>],
    ) -> Result<Option<RequestBody>, String> {
        let mut body = match (operation.get("requestBody"), declared.iter().find(|d| d.location == "body")) {
            (Some(body), _) => self.request_body(body)?,
            (None, Some(parameter)) => self.body_parameter(operation, &parameter.node),
            (None, None) => self.form_parameters(operation, declared),
        };
        body.media.sort_by_key(|media| (MediaKind::of(&media.media_type) as u8, essence(&media.media_type) != JSON));
        Ok((!body.media.is_empty()).then_some(body))
    }

    fn request_body(&mut self, node: Node<'a>) -> Result<RequestBody, String> {
        let node = self.files.follow(node).map_err(|why| format!("its request body is missing: {why}"))?;
        let (required, content) = (node.flag("required") == Some(true), node.members("content"));
        let mut media = vec![];
        for (written, entry) in &content {
            let Some(entry) = self.follow(entry.clone(), "the media type") else { continue };
            let Some(range) = self.media_type(written, &entry) else { continue };
            let media_type = self.concrete(&range, entry.get("schema"));
            if self.version == Version::V31 && MediaKind::of(&media_type) == MediaKind::Multipart {
                self.note_untyped_files(&entry);
            }
            let schema = match (entry.get("schema"), entry.get("itemSchema"), MediaKind::of(&media_type)) {
                (Some(schema), ..) | (_, Some(schema), _) => self.schema(schema),
                (.., MediaKind::Binary) => self.made_up_schema(&entry, Schema::file()),
                (.., MediaKind::Text) => self.made_up_schema(&entry, Schema::of(Types::STRING)),
                _ => self.made_up_schema(&entry, Schema::default()),
            };
            let (examples, encodings) = (self.examples(&entry), self.encodings(&entry));
            media.push(Media { media_type, is_any_type: range.contains('*'), schema, examples, encodings });
        }
        if required && media.is_empty() && !content.is_empty() {
            return Err("its required body has no usable media type".into());
        }
        Ok(RequestBody { required, media })
    }

    /// Since 3.1, a part whose schema says nothing is raw bytes.
    fn note_untyped_files(&mut self, media: &Node<'a>) {
        let Some(Ok(form)) = media.get("schema").map(|schema| self.files.follow(schema)) else { return };
        let typed_parts = media.members("encoding");
        for (name, property) in form.members("properties") {
            let part = property.get("items").unwrap_or(property);
            let is_bare =
                part.value.is_object() && part.entries().iter().all(|(key, _)| ["title", "description"].contains(key));
            let stated =
                typed_parts.iter().find(|(part, _)| *part == name).and_then(|(_, part)| part.text("contentType"));
            if is_bare && stated.is_none_or(|stated| MediaKind::of(stated) == MediaKind::Binary) {
                self.untyped_files.insert(std::ptr::from_ref(part.value));
            }
        }
    }

    /// A request can't be labelled with a range.
    fn concrete(&self, range: &str, schema: Option<Node<'a>>) -> String {
        let schema = schema.and_then(|schema| self.files.follow(schema).ok());
        let is_file =
            schema.is_some_and(|one| one.text("format") == Some("binary") || one.text("type") == Some("file"));
        match essence(range).as_str() {
            "*/*" | "application/*" if is_file => "application/octet-stream",
            "*/*" | "application/*" | "application/*+json" => JSON,
            "application/*+xml" => "application/xml",
            "text/*" => "text/plain",
            "image/*" => "image/png",
            "multipart/*" => MULTIPART,
            other if other.contains('*') => "application/octet-stream",
            _ => range,
        }
        .into()
    }

    pub(super) fn encodings(&mut self, media: &Node<'a>) -> Vec<Encoding> {
        media.members("encoding").iter().map(|(name, node)| self.encoding(name, node)).collect()
    }

    /// A header of a part, if it has a stated value or must be sent.
    fn part_header(&self, (name, header): (&str, Node<'a>)) -> Option<(String, String)> {
        let is_token = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let is_own = ["content-type", "content-disposition"].contains(&name.to_lowercase().as_str());
        let header = self.files.follow(header).ok().filter(|_| is_token && !is_own)?;
        let value = stated_value(&header).or((header.flag("required") == Some(true)).then(|| "1".into()))?;
        Some((name.into(), value))
    }

    fn encoding(&mut self, property: &str, node: &Node<'a>) -> Encoding {
        let listed = node.text("contentType").unwrap_or_default().split(',').map(str::trim);
        let styled = ["style", "explode", "allowReserved"].iter().any(|key| node.get(key).is_some());
        Encoding {
            property: property.into(),
            content_types: listed.filter(|media_type| is_media_type(media_type)).map(Into::into).collect(),
            headers: node.members("headers").into_iter().filter_map(|header| self.part_header(header)).collect(),
            layout: styled.then(|| self.layout(node, Location::Query)),
        }
    }

    fn body_parameter(&mut self, operation: &Node<'a>, node: &Node<'a>) -> RequestBody {
        let (schema, examples) = (self.parameter_schema(node), self.examples(node));
        let mut ranges = self.media_list(operation, "consumes");
        if ranges.is_empty() {
            ranges.push(JSON.into());
        }
        let one = |range: &String| Media {
            media_type: self.concrete(range, node.get("schema")),
            is_any_type: range.contains('*'),
            schema,
            examples: examples.clone(),
            encodings: vec![],
        };
        RequestBody { required: node.flag("required") == Some(true), media: ranges.iter().map(one).collect() }
    }

    fn form_parameters(&mut self, operation: &Node<'a>, declared: &[Declared<'a>]) -> RequestBody {
        let fields: Vec<_> = declared.iter().filter(|d| d.location == "formdata").collect();
        if fields.is_empty() {
            return RequestBody { required: false, media: vec![] };
        }
        let mut form = Schema::of(Types::OBJECT);
        let mut layouts = vec![];
        for Declared { name, node, .. } in &fields {
            form.properties.push((name.clone(), self.parameter_schema(node)));
            form.required.extend((node.flag("required") == Some(true)).then(|| name.clone()));
            layouts.push((name, self.layout(node, Location::Query)));
        }
        let required = !form.required.is_empty();
        let schema = self.made_up_schema(operation, form);
        let has_file = fields.iter().any(|field| field.node.text("type") == Some("file"));
        let mut media_types = self.media_list(operation, "consumes");
        media_types.retain(|media_type| match MediaKind::of(media_type) {
            MediaKind::Form => !has_file,
            kind => kind == MediaKind::Multipart,
        });
        if media_types.is_empty() {
            media_types.push(if has_file { MULTIPART } else { FORM }.into());
        }
        let encodings = || {
            let encoding = |&(name, layout): &(&String, _)| Encoding {
                property: name.clone(),
                content_types: vec![],
                headers: vec![],
                layout: Some(layout),
            };
            layouts.iter().map(encoding).collect()
        };
        let one =
            |media_type| Media { media_type, is_any_type: false, schema, examples: vec![], encodings: encodings() };
        RequestBody { required, media: media_types.into_iter().map(one).collect() }
    }

    /// Swagger 2's `consumes` or `produces`: the operation's, else the document's.
    pub(super) fn media_list(&mut self, operation: &Node<'a>, key: &str) -> Vec<String> {
        let holder = if operation.get(key).is_some() { operation.clone() } else { self.root.clone() };
        let Some(list) = holder.get(key) else { return vec![] };
        holder.texts(key).iter().filter_map(|written| self.media_type(written, &list)).collect()
    }

    pub(super) fn media_type(&mut self, written: &str, node: &Node<'a>) -> Option<String> {
        let first = written.split(',').next().unwrap_or_default().trim();
        if !is_media_type(first) {
            self.note(node, format!("`{written}` is not a media type; it is left out"));
        }
        is_media_type(first).then(|| first.into())
    }
}

fn is_media_type(text: &str) -> bool {
    let is_token = |part: &str| !part.is_empty() && !part.contains([' ', '/']);
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && essence(text).split_once('/').is_some_and(|(family, subtype)| is_token(family) && is_token(subtype))
}
