//! Compares replies with each other and with what was written, leaving out what proves nothing.

use restest_document::schema::{Decimal, SchemaId, Side, same};
use restest_document::{Api, MediaKind};
use restest_model::is_managed;
use restest_plugin_api::{Expectation, HIDDEN, Interaction, Operand, Value};
use restest_text::shortened;
use restest_wire::text_of;

use crate::lab::Untried;

const NOT_JSON: Untried = Untried::because("the thing doesn't read as JSON");

/// Two plain reads in a row. What differs between them changes by itself, and proves nothing later.
pub struct Baseline {
    self_changing: Vec<String>,
    keeps_its_shape: bool,
}

impl Baseline {
    pub fn of(first: &Interaction, second: &Interaction) -> Self {
        let mut self_changing = vec![];
        let mut keeps_its_shape = true;
        walk("", first.json(), second.json(), &mut |place, value, _| {
            keeps_its_shape &= value.is_some_and(|value| !value.is_array() && !value.is_object());
            self_changing.push(place.into());
        });
        Self { self_changing, keeps_its_shape }
    }

    /// Whether the two reads differ only in single values, and not in what a list holds.
    pub fn keeps_its_shape(&self) -> bool {
        self.keeps_its_shape
    }

    /// Whether a member of the thing, at any depth, differs between them.
    pub fn changes_by_itself(&self, member: &str) -> bool {
        self.self_changing.iter().any(|place| place.split(['.', '[']).any(|name| name == member))
    }

    /// Whether two replies are the same in every other place, times included.
    pub fn is_same(&self, before: &Interaction, after: &Interaction) -> Result<bool, Untried> {
        Ok(changes(before, after, &self.self_changing, None).ok_or(NOT_JSON)?.is_empty())
    }

    /// The first thing that differs, other than times and counters that none of the `writes` wrote.
    pub fn change(
        &self,
        before: &Interaction,
        after: &Interaction,
        writes: &[&Interaction],
    ) -> Result<Option<Change>, Untried> {
        let written: Vec<&Value> = writes.iter().filter_map(|write| Some(&write.case.body.as_ref()?.value)).collect();
        let mut found = changes(before, after, &self.self_changing, Some(&written)).ok_or(NOT_JSON)?;
        if writes.iter().any(|write| is_upload(write)) {
            found.retain(|difference| !difference.is_to_an_address);
        }
        Ok(found.first().map(|first| {
            let pointer = pointer_of(&first.place)
                .filter(|pointer| before.json().is_some_and(|was| was.pointer(pointer).is_some()));
            let unchanged = |pointer: String| {
                let value = Operand::Earlier { step: before.id, from: format!("$response.body#{pointer}") };
                vec![Expectation::accepted(), Expectation::Equals { pointer, value }]
            };
            let words = format!("`{}` from {} to {}", first.place, first.before, first.after);
            Change { words, undone: pointer.map(unchanged).unwrap_or_default() }
        }))
    }
}

/// Something that differs between two reads.
pub struct Change {
    pub words: String,
    /// What is true of the second read if it doesn't.
    pub undone: Vec<Expectation>,
}

/// The JSON Pointer of a place in a reply, or of the list that it lies in.
pub fn pointer_of(place: &str) -> Option<String> {
    let outside_lists = place.split("[]").next().filter(|start| !start.is_empty())?;
    Some(outside_lists.split('.').fold(String::new(), |pointer, name| restest_text::child(&pointer, name)))
}

pub struct Difference {
    pub place: String,
    pub before: String,
    pub after: String,
    /// What was read is a URL or a file's name. A stored file may get a new one each time.
    is_to_an_address: bool,
}

fn is_upload(write: &Interaction) -> bool {
    let kind = write.case.body.as_ref().map(|body| MediaKind::of(&body.media_type));
    matches!(kind, Some(MediaKind::Multipart | MediaKind::Binary))
}

fn difference(place: &str, before: Option<&Value>, after: Option<&Value>) -> Difference {
    let shown =
        |value: Option<&Value>| value.map_or_else(|| "nothing".into(), |value| shortened(&value.to_string(), 60));
    let is_to_an_address =
        after.and_then(Value::as_str).is_some_and(|text| text.contains(['/', '.']) && !text.contains(' '));
    Difference {
        place: place.trim_start_matches('.').into(),
        before: shown(before),
        after: shown(after),
        is_to_an_address,
    }
}

type Differs<'a> = dyn FnMut(&str, Option<&Value>, Option<&Value>) + 'a;

/// Calls `differs` for each place where two values differ. The order of a list's elements doesn't count.
fn walk(place: &str, a: Option<&Value>, b: Option<&Value>, differs: &mut Differs<'_>) {
    match (a, b) {
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            for name in a.keys().chain(b.keys().filter(|name| !a.contains_key(*name))) {
                walk(&format!("{place}.{name}"), a.get(name), b.get(name), differs);
            }
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) if a.len() == b.len() => {
            let texts = |items: &[Value]| items.iter().map(Value::to_string).collect::<foldhash::HashSet<_>>();
            if a != b && texts(a) != texts(b) {
                a.iter().zip(b).for_each(|(a, b)| walk(&format!("{place}[]"), Some(a), Some(b), differs));
            }
        }
        (Some(a), Some(b)) if same(a, b) => {}
        _ => differs(place, a, b),
    }
}

/// What differs between two JSON replies, outside `ignored`. Given the bodies that were `written`, times, counters
/// and tokens that none of them wrote are left out too.
fn changes(
    before: &Interaction,
    after: &Interaction,
    ignored: &[String],
    written: Option<&[&Value]>,
) -> Option<Vec<Difference>> {
    fn has_member(value: &Value, name: &str) -> bool {
        value.as_object().is_some_and(|members| {
            members.contains_key(name) || members.values().any(|member| has_member(member, name))
        })
    }
    let mut found = vec![];
    walk("", Some(before.json()?), Some(after.json()?), &mut |place, a, b| {
        let name = place.rsplit('.').next().unwrap_or_default().trim_end_matches("[]");
        let is_tally = |value: Option<&Value>| value.is_some_and(|value| value.is_number() || instant(value).is_some());
        let is_bookkeeping = |written: &[&Value]| {
            is_managed(name) || (is_tally(b) && !written.iter().any(|body| has_member(body, name)))
        };
        // An object of another kind inside the reply, such as its owner, has a life of its own.
        let is_embedded = || place.rsplit_once('.').is_some_and(|(holder, _)| is_other_thing(after.json(), holder));
        if !ignored.iter().any(|known| known == place)
            && !written.is_some_and(|written| is_bookkeeping(written) || is_embedded())
        {
            found.push(difference(place, a, b));
        }
    });
    Some(found)
}

fn is_other_thing(reply: Option<&Value>, holder: &str) -> bool {
    let mut here = reply;
    let mut identified = 0;
    for name in holder.split('.') {
        here = if name.is_empty() { here } else { here.and_then(|value| value.get(name)) };
        identified += usize::from(here.is_some_and(|value| value.get("id").is_some()));
    }
    identified > 1
}

pub fn instant(value: &Value) -> Option<i64> {
    let text = value.as_str()?;
    let civil = || {
        text.parse::<jiff::civil::DateTime>()
            .ok()?
            .to_zoned(jiff::tz::TimeZone::UTC)
            .ok()
            .map(|zoned| zoned.timestamp())
    };
    text.parse::<jiff::Timestamp>().ok().or_else(civil).map(|instant| instant.as_second())
}

/// The values that a write sent and a read gives back otherwise.
pub fn not_read_back(api: &Api, write: &Interaction, read: &Interaction) -> Vec<Difference> {
    let mut found = vec![];
    let Some((body, reply)) = write.case.body.as_ref().zip(read.json()) else { return found };
    let schema = api
        .operation(&write.case.operation)
        .and_then(|operation| operation.media(&body.media_type))
        .map(|media| media.schema);
    // The reply may have an envelope that the request lacks.
    let shared = |candidate: &&Value| {
        body.value.as_object().into_iter().flatten().filter(|(name, _)| candidate.get(name).is_some()).count()
    };
    let envelopes =
        reply.as_object().into_iter().flatten().map(|(_, member)| member).filter(|_| reply.get("id").is_none());
    let subject = envelopes.chain([reply]).max_by_key(shared).unwrap_or(reply);
    written(api, "body", schema, &body.value, subject, &mut found);
    found
}

/// Base64 has no dot, and an address nearly always has one.
fn is_address(read: Option<&Value>) -> bool {
    read.and_then(Value::as_str).is_some_and(|text| text.contains(['.', ':']))
}

fn written(api: &Api, place: &str, schema: Option<SchemaId>, sent: &Value, read: &Value, found: &mut Vec<Difference>) {
    match (sent, read) {
        (Value::Object(sent), Value::Object(read)) => {
            for (name, value) in sent.iter().filter(|(name, _)| !is_managed(name)) {
                let schema = schema.and_then(|id| api.schemas.member(id, name));
                let is_hidden = |id: SchemaId| {
                    // A file comes back as its address or its name.
                    let is_file = |id| {
                        api.schemas.is_file(id)
                            || (api.schemas[id].format.as_deref() == Some("byte") && is_address(read.get(name)))
                    };
                    api.schemas.is_absent_from(id, Side::Reply)
                        || api.schemas[id].format.as_deref() == Some("password")
                        || is_file(id)
                        || api.schemas.items(id).is_some_and(is_file)
                };
                if value.as_str().is_some_and(|text| text.starts_with("data:")) {
                    continue;
                }
                if let Some(back) = read.get(name).filter(|_| !schema.is_some_and(is_hidden)) {
                    written(api, &format!("{place}.{name}"), schema, value, back, found);
                }
            }
        }
        // A server may sort a list, drop its repeats and add to it; what it holds may come back as objects.
        (Value::Array(items), Value::Array(back)) => {
            let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
            if items.iter().chain(back).all(is_scalar)
                && !items.iter().all(|item| back.iter().any(|other| is_equivalent(item, other)))
            {
                found.push(difference(place, Some(sent), Some(read)));
            }
        }
        // Null asks for the default, and what comes back in another shape is another view of it.
        (Value::Null | Value::Object(_) | Value::Array(_), _) | (_, Value::Object(_) | Value::Array(_)) => {}
        _ if is_equivalent(sent, read) => {}
        _ => found.push(difference(place, Some(sent), Some(read))),
    }
}

/// Whether what is read is what was sent, in any spelling.
pub fn is_equivalent(sent: &Value, read: &Value) -> bool {
    let (a, b) = (text_of(sent).trim().to_lowercase(), text_of(read).trim().to_lowercase());
    let numbers = Decimal::loosely(sent).zip(Decimal::loosely(read)).map(|(a, b)| (a.to_f64(), b.to_f64()));
    a == b
        || a.is_empty()
        || [&a, &b].iter().any(|text| text.contains(HIDDEN))
        || numbers.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-6)
        || instant(sent).is_some_and(|at| instant(read) == Some(at))
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::{Body, Content, Response, json};

    use super::*;

    fn reading(reply: Value) -> Interaction {
        let mut read = Interaction::default();
        read.response = Some(Response::new(200, vec![], Content::new(reply.to_string())));
        read
    }

    #[test]
    fn a_change_counts_unless_it_is_bookkeeping() {
        let thing =
            |views: u32| json!({"id": 1, "views": views, "stock": 4, "tags": ["a", "b"], "owner": {"id": 2, "n": "x"}});
        let before = reading(thing(2));
        let baseline = Baseline::of(&reading(thing(1)), &before);
        let mut write = Interaction::default();
        write.case.body = Some(Body::new("application/json", json!({"stock": 9})));
        let table = [
            ("/views", json!(3), true, None),
            ("/tags", json!(["b", "a"]), true, None),
            ("/owner/n", json!("y"), true, None),
            ("/stock", json!(9), false, None),
            ("/stock", json!(9), true, Some("`stock` from 4 to 9")),
            ("/tags", json!(["a"]), false, Some(r#"`tags` from ["a","b"] to ["a"]"#)),
        ];
        for (pointer, value, was_written, expected) in table {
            let mut after = thing(2);
            *after.pointer_mut(pointer).unwrap() = value;
            let writes = Vec::from_iter(was_written.then_some(&write));
            let words = baseline.change(&before, &reading(after), &writes).unwrap().map(|change| change.words);
            assert_eq!(words.as_deref(), expected, "{pointer}");
        }
    }

    #[test]
    fn other_spellings_of_a_value_read_back_as_written() {
        let table = [
            (json!(" Ann "), json!("ann"), true),
            (json!(1.50), json!("1.5"), true),
            (json!("2024-01-01T01:00:00+01:00"), json!("2024-01-01T00:00:00Z"), true),
            (json!("urgent"), json!("normal"), false),
        ];
        for (sent, read, expected) in table {
            assert_eq!(is_equivalent(&sent, &read), expected, "{sent}");
        }
    }
}
