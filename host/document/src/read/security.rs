use restest_plugin_api::Location;

use super::Reader;
use crate::node::Node;
use crate::{SchemeKind, SecurityScheme};

impl<'a> Reader<'a> {
    pub(super) fn security_schemes(&mut self) -> Vec<SecurityScheme> {
        let mut declared = self.root.members("securityDefinitions");
        declared.extend(self.root.get("components").map(|c| c.members("securitySchemes")).unwrap_or_default());
        let one = |(name, node): (&str, Node<'a>)| {
            Some(SecurityScheme { name: name.into(), kind: kind(&self.follow(node, "the security scheme")?) })
        };
        declared.into_iter().filter_map(one).collect()
    }

    pub(super) fn security(&self, operation: &Node<'a>) -> Vec<Vec<String>> {
        let holder = if operation.get("security").is_some() { operation } else { &self.root };
        let names = |alternative: &Node<'a>| alternative.entries().into_iter().map(|(name, _)| name.into()).collect();
        holder.elements("security").iter().map(names).collect()
    }

    pub(super) fn scopes_needed(&self, operation: &Node<'a>) -> Vec<(String, String)> {
        let holder = if operation.get("security").is_some() { operation } else { &self.root };
        let mut scopes = vec![];
        for alternative in holder.elements("security") {
            for (scheme, _) in alternative.entries() {
                scopes.extend(alternative.texts(scheme).into_iter().map(|scope| (scheme.into(), scope)));
            }
        }
        scopes
    }
}

fn kind(node: &Node<'_>) -> SchemeKind {
    let lower = |key| node.text(key).unwrap_or_default().to_ascii_lowercase();
    match (lower("type").as_str(), lower("scheme").as_str(), node.text("name")) {
        ("apikey", _, Some(name)) => {
            let location = match lower("in").as_str() {
                "query" => Location::Query,
                "cookie" => Location::Cookie,
                _ => Location::Header,
            };
            SchemeKind::Key { location, name: name.into() }
        }
        ("basic", ..) | ("http", "basic", _) => SchemeKind::Basic,
        ("http", "bearer" | "", _) => SchemeKind::Http("Bearer".into()),
        ("http", ..) => SchemeKind::Http(node.text("scheme").unwrap_or_default().into()),
        ("oauth2" | "openidconnect", ..) => SchemeKind::OAuth,
        _ => SchemeKind::Other,
    }
}
