//! Splits a refusal, structured or in prose, into complaints.

use restest_plugin_api::{Interaction, Value};
use restest_text::shortened;

use restest_text::key;

const MOST_COMPLAINTS: usize = 12;
const MOST_CHARACTERS: usize = 500;
const LOCATORS: [&str; 14] = [
    "loc",
    "field",
    "fieldname",
    "name",
    "param",
    "parameter",
    "property",
    "propertypath",
    "path",
    "pointer",
    "instancepath",
    "datapath",
    "attribute",
    "target",
];
const MESSAGES: [&str; 14] = [
    "message",
    "msg",
    "error",
    "detail",
    "description",
    "reason",
    "title",
    "defaultmessage",
    "errormessage",
    "errordescription",
    "exceptionmessage",
    "text",
    "issue",
    "violation",
];
const CHOICES: [&str; 7] = ["allowed", "allowedvalue", "enum", "option", "choice", "permitted", "validvalue"];
/// Echoes of the request, and the reply's own bookkeeping.
const NOISE: [&str; 13] = [
    "input",
    "requestbody",
    "rejectedvalue",
    "value",
    "url",
    "info",
    "type",
    "code",
    "status",
    "timestamp",
    "trace",
    "instance",
    "location",
];

#[derive(Default)]
pub struct Complaint {
    /// The place as the API wrote it, when it gave one apart from the text.
    pub locator: Option<String>,
    pub text: String,
    pub choices: Vec<Value>,
}

pub fn of(interaction: &Interaction) -> Vec<Complaint> {
    let mut complaints = vec![];
    match (interaction.json(), &interaction.response) {
        (Some(reply), _) => gather(reply, None, 0, &mut complaints),
        (None, Some(response)) => prose(
            response.body.text.as_deref().filter(|text| !text.starts_with('<')).unwrap_or_default(),
            None,
            &mut complaints,
        ),
        (None, None) => {}
    }
    complaints.truncate(MOST_COMPLAINTS);
    complaints
}

fn prose(text: &str, locator: Option<&str>, complaints: &mut Vec<Complaint>) {
    // An error that is printed whole goes on to echo the request, and so names every member of it.
    let text = ["'input':", "\"input\":", "input_value="]
        .iter()
        .fold(text, |text, echo| text.split(echo).next().unwrap_or_default());
    for sentence in shortened(text, 4 * MOST_CHARACTERS).split(['\n', ';']).filter(|sentence| sentence.trim().len() > 3)
    {
        complaints.push(Complaint {
            locator: locator.map(Into::into),
            text: shortened(sentence.trim(), MOST_CHARACTERS),
            choices: vec![],
        });
    }
}

fn gather(value: &Value, locator: Option<&str>, depth: usize, complaints: &mut Vec<Complaint>) {
    if depth > 6 || complaints.len() >= MOST_COMPLAINTS {
        return;
    }
    match value {
        Value::String(text) => prose(text, locator, complaints),
        Value::Array(items) => items.iter().for_each(|item| gather(item, locator, depth + 1, complaints)),
        Value::Object(members) => {
            let nested = members.get("source").and_then(Value::as_object).into_iter().flatten();
            let is_message =
                |(name, member): &(&String, &Value)| MESSAGES.contains(&key(name).as_str()) && member.is_string();
            let has_message = members.iter().any(|member| is_message(&member));
            // At the top, `path` is the request's address.
            let locates = |name: &str| LOCATORS.contains(&name) && has_message && (depth > 0 || name != "path");
            let own = members
                .iter()
                .chain(nested)
                .filter(|(name, _)| locates(&key(name)))
                .find_map(|(_, member)| written_place(member));
            let start = complaints.len();
            for (name, member) in members {
                match key(name).as_str() {
                    known if NOISE.contains(&known) || CHOICES.contains(&known) || locates(known) => {}
                    known if MESSAGES.contains(&known) || known.ends_with("error") || has_message => {
                        gather(member, own.as_deref().or(locator), depth + 1, complaints);
                    }
                    // A map from each field to what is wrong with it.
                    _ => {
                        gather(member, Some(&format!("{}.{name}", locator.unwrap_or_default())), depth + 1, complaints)
                    }
                }
            }
            let inner = members.values().filter_map(Value::as_object).flatten();
            let choices = members
                .iter()
                .chain(inner)
                .filter(|(name, _)| CHOICES.contains(&key(name).as_str()))
                .find_map(|(_, list)| list.as_array());
            if let Some((complaint, choices)) = complaints.get_mut(start).zip(choices) {
                complaint.choices = choices.iter().take(50).cloned().collect();
            }
        }
        _ => {}
    }
}

fn written_place(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(steps) => Some(steps.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(".")),
        _ => None,
    }
    .filter(|place| !place.is_empty())
}
