//! The `Accept` header that asks for an operation's declared replies.

use restest_text::scalar_text;

use super::parameters::Declared;
use super::{Reader, Version};
use crate::node::Node;
use crate::{MediaKind, Reply, Statuses};

impl<'a> Reader<'a> {
    pub(super) fn accept(
        &mut self,
        operation: &Node<'a>,
        declared: &[Declared<'a>],
        replies: &[Reply],
    ) -> Option<String> {
        let types_of = |is_wanted: &dyn Fn(Statuses) -> bool| -> Vec<String> {
            let wanted = replies.iter().filter(|reply| is_wanted(reply.statuses));
            wanted.flat_map(|reply| &reply.content).map(|content| content.media_type()).collect()
        };
        let mut successes = types_of(&|statuses| matches!(statuses, Statuses::Exactly(200..=299) | Statuses::Class(2)));
        if successes.is_empty() {
            successes = self.media_list(operation, "produces");
        }
        // OpenAPI 3 has readers ignore this parameter, so there it counts only if nothing else says what to ask for.
        let parameter = declared.iter().find(|one| one.location == "header" && one.name.eq_ignore_ascii_case("accept"));
        let parameter = parameter.filter(|_| self.version == Version::Swagger2 || successes.is_empty());
        parameter
            .and_then(|parameter| stated_value(&parameter.node))
            .or_else(|| weighted(successes, types_of(&|_| true)))
    }
}

/// The value that a header's declaration gives for it, if HTTP allows that.
pub(super) fn stated_value(header: &Node<'_>) -> Option<String> {
    let pointers = ["/const", "/default", "/enum/0", "/example", "/x-example"];
    let holders = [Some(header.value), header.value.get("schema")].into_iter().flatten();
    let mut stated = holders.flat_map(|holder| pointers.into_iter().filter_map(|pointer| holder.pointer(pointer)));
    stated.find_map(scalar_text).filter(|text| text.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
}

fn weighted(mut types: Vec<String>, all: Vec<String>) -> Option<String> {
    let is_json = |media_type: &String| MediaKind::of(media_type) == MediaKind::Json;
    // Asking for the JSON of an error would get a success in JSON too, which the document doesn't promise.
    if types.is_empty() || types.iter().any(is_json) {
        types.extend(all);
    } else if !types.iter().any(|media_type| media_type == "*/*") {
        types.push("*/*;q=0.1".into());
    }
    // JSON can be checked and learned from, so the rest are second best.
    let prefers_json = types.iter().any(is_json);
    let weigh = |one: String| if prefers_json && !is_json(&one) { format!("{one};q=0.9") } else { one };
    let distinct: indexmap::IndexSet<String> = types.into_iter().map(weigh).collect();
    (!distinct.is_empty()).then(|| Vec::from_iter(distinct).join(", "))
}
