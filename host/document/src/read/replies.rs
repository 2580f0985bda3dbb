use percent_encoding::percent_decode_str;

use super::Reader;
use crate::node::Node;
use crate::{Link, Reply, ReplyContent, ReplyHeader, Statuses};
use restest_text::steps;

impl<'a> Reader<'a> {
    pub(super) fn replies(&mut self, operation: &Node<'a>) -> Vec<Reply> {
        let mut replies = vec![];
        for (key, node) in operation.members("responses") {
            let Some(statuses) = statuses(key) else {
                if !key.starts_with("x-") {
                    self.note(&node, format!("`{key}` is not a status; the reply is left out"));
                }
                continue;
            };
            // The status is declared even when what it holds can't be read.
            let mut reply = Reply { statuses, content: vec![], headers: vec![], links: vec![] };
            if let Some(node) = self.follow(node, "what the reply holds") {
                reply.content = self.reply_content(operation, &node);
                reply.headers = node.members("headers").into_iter().filter_map(|h| self.reply_header(h)).collect();
                reply.links = node.members("links").into_iter().filter_map(|(_, link)| self.link(link)).collect();
            }
            replies.push(reply);
        }
        replies
    }

    fn reply_content(&mut self, operation: &Node<'a>, reply: &Node<'a>) -> Vec<ReplyContent> {
        if let Some(schema) = reply.get("schema") {
            let schema = Some(self.schema(schema));
            let mut produced = self.media_list(operation, "produces");
            if produced.is_empty() {
                produced.push("*/*".into());
            }
            return produced.iter().map(|media_type| ReplyContent::new(media_type, schema)).collect();
        }
        let one = |(written, entry): (&str, Node<'a>)| {
            let media_type = self.media_type(written, &entry)?;
            let schema = self.follow(entry, "its schema").and_then(|entry| entry.get("schema"));
            Some(ReplyContent::new(&media_type, schema.map(|schema| self.schema(schema))))
        };
        reply.members("content").into_iter().filter_map(one).collect()
    }

    fn reply_header(&mut self, (name, node): (&str, Node<'a>)) -> Option<ReplyHeader> {
        let node = self.follow(node, "the header").filter(|_| !name.eq_ignore_ascii_case("content-type"))?;
        let required = node.flag("required") == Some(true);
        Some(ReplyHeader { name: name.into(), required, schema: self.parameter_schema(&node) })
    }

    fn link(&mut self, node: Node<'a>) -> Option<Link> {
        let node = self.follow(node, "the link")?;
        let target = match node.text("operationId") {
            Some(id) => id.into(),
            None => {
                let pointer = percent_decode_str(node.text("operationRef")?.split_once('#')?.1).decode_utf8_lossy();
                let [_, path, method] = <[String; 3]>::try_from(steps(&pointer).collect::<Vec<_>>()).ok()?;
                format!("{} {path}", method.to_ascii_uppercase())
            }
        };
        let parameters = node.members("parameters").into_iter().map(|(name, given)| (name.into(), given.value.clone()));
        Some(Link { target, parameters: parameters.collect() })
    }
}

fn statuses(key: &str) -> Option<Statuses> {
    match key.trim().to_ascii_lowercase().as_bytes() {
        b"default" => Some(Statuses::Default),
        [class @ b'1'..=b'5', b'x', b'x'] => Some(Statuses::Class(u16::from(class - b'0'))),
        _ => key.trim().parse().ok().filter(|status| (100..1000).contains(status)).map(Statuses::Exactly),
    }
}
