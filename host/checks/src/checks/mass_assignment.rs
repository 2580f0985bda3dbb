use std::sync::Arc;

use async_trait::async_trait;
use restest_document::schema::{SchemaId, Side};
use restest_model::{FaultKind, Harm, Model, envelope, is_managed, success_schema, unwrapped};
use restest_plugin_api::{Expectation, Finding, HIDDEN, Interaction, Operand, Severity, Value};
use restest_text::{child, words};

use crate::call::{Call, Caller, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::things::{Thing, Workshop};

static MASS_ASSIGNMENT: FaultKind = FaultKind {
    name: "mass-assignment",
    code: 303,
    severity: Severity::Error,
    holds: 1,
    meaning: "A member that the request's schema lacks or marks `readOnly` was sent, and reads back as sent. It is only a \
        warning unless it bears on rights, ownership or money.",
    harm: Harm::Access,
    matters: "A caller can set what only the server should, such as a role or a balance.",
    advice: "Copy only the documented members out of the request.",
};

static ABOUT: About = About {
    name: "massAssignment",
    steps: "Write, read, write with members that only replies have, read",
    kinds: &[&MASS_ASSIGNMENT],
    timing: Timing::Sweep,
};

const RIGHTS: [&str; 13] = [
    "role",
    "admin",
    "staff",
    "superuser",
    "permission",
    "privilege",
    "scope",
    "verified",
    "approved",
    "premium",
    "plan",
    "tier",
    "quota",
];
const OWNERS: [&str; 9] =
    ["owner", "user", "author", "creator", "tenant", "account", "org", "organization", "customer"];
const MONEY: [&str; 9] = ["balance", "credit", "price", "amount", "cost", "discount", "paid", "fee", "total"];
const MOST_WEIGHTY: usize = 4;
const MOST_OTHERS: usize = 10;

pub struct MassAssignment;

fn is_weighty(name: &str) -> bool {
    let parts = words(name);
    let has = |list: &[&str]| parts.iter().any(|word| list.contains(&word.as_str()));
    let stem: Vec<&str> = parts.iter().map(String::as_str).filter(|word| !["id", "by"].contains(word)).collect();
    let is_an_owner = matches!(stem[..], [only] if OWNERS.contains(&only) || (only == "created" && parts.len() > 1));
    let is_only_about_one = has(&["count", "url", "label", "description", "at", "date"]);
    is_an_owner || ((has(&RIGHTS) || has(&MONEY)) && !is_only_about_one)
}

/// The schema of a body's own members, inside any envelope.
fn inner_schema(model: &Model, schema: SchemaId, value: &Value) -> Option<SchemaId> {
    envelope(value).map_or(Some(schema), |name| model.api.schemas.member(schema, name))
}

/// A value that the member doesn't have, and that the server is unlikely to come to by itself.
fn another_value(name: &str, now: &Value, choices: Option<&Vec<Value>>) -> Option<Value> {
    let is_an_id =
        words(name).last().is_some_and(|word| word == "id" || word == "by" || OWNERS.contains(&word.as_str()));
    Some(match now {
        _ if choices.is_some() => choices?.iter().find(|choice| *choice != now && !choice.is_null())?.clone(),
        Value::Bool(flag) => (!flag).into(),
        // Another row is likeliest to be there at the next number.
        Value::Number(number) if is_an_id => number.as_i64().map(|id| if id > 1 { id - 1 } else { id + 1 })?.into(),
        Value::Number(number) => (number.as_f64()?.clamp(0.0, 1e6) as i64 + 731).into(),
        Value::String(text) if text.contains(HIDDEN) || text.contains("://") => return None,
        Value::String(text) if text.parse::<f64>().is_ok() => {
            (if text.contains('.') { "731.25" } else { "731" }).into()
        }
        Value::String(text) if words(name).contains(&"role".into()) => {
            (if text == "admin" { "user" } else { "admin" }).into()
        }
        Value::String(text) if text.len() == 36 && text.is_ascii() => format!("{}731731731731", &text[..24]).into(),
        Value::String(_) => "restest731".into(),
        _ => return None,
    })
}

/// The members of a reply that a write isn't meant to set, each with a value to try.
fn candidates(model: &Model, write: &Interaction, read: &Interaction) -> Option<Vec<(String, Value)>> {
    let schemas = &model.api.schemas;
    let body = write.case.body.as_ref()?;
    let taken =
        inner_schema(model, model.api.operation(&write.case.operation)?.media(&body.media_type)?.schema, &body.value)?;
    let parts = schemas.parts(taken, true);
    // A document store is meant to keep whatever it is given.
    let is_open = parts.iter().all(|part| schemas[*part].properties.is_empty())
        || parts.iter().any(|part| schemas[*part].additional.is_some_and(|more| schemas.accepts(more, &"text".into())));
    let given = model
        .api
        .operation(&read.case.operation)
        .and_then(success_schema)
        .and_then(|id| inner_schema(model, id, read.json()?));
    let candidate = |(name, now): (&String, &Value)| {
        let is_off_limits = match parts.iter().find_map(|part| schemas.property(*part, name)) {
            Some(member) => schemas.is_absent_from(member, Side::Request),
            None => !is_open,
        };
        let choices = given.and_then(|id| schemas.find(schemas.member(id, name)?, |schema| schema.choices.as_ref()));
        // A thing that is given another id is lost to the check, or lands on another.
        let is_safe_to_set = is_weighty(name) || !is_managed(name);
        let value = another_value(name, now, choices).filter(|value| is_off_limits && is_safe_to_set && value != now);
        Some((name.clone(), value?))
    };
    Some(unwrapped(read.json()?).as_object()?.iter().filter_map(candidate).collect())
}

struct Writer<'a> {
    lab: &'a dyn Lab,
    workshop: Workshop<'a>,
    operation: usize,
}

impl Writer<'_> {
    async fn read(&self, thing: &Thing) -> Result<Arc<Interaction>, Untried> {
        match thing.call(self.lab.model(), "GET", "read") {
            Some(read) => self.lab.send(read).await,
            None => Ok(thing.creation.clone()),
        }
    }

    /// The write with these pins, and what shows the thing after it.
    async fn write_and_read(&self, pins: Vec<Pin>) -> Result<[Arc<Interaction>; 2], Untried> {
        let model = self.lab.model();
        if model.api.operations[self.operation].method == "POST" {
            let thing = self.workshop.make(self.operation, pins).await?;
            return Ok([thing.creation.clone(), self.read(&thing).await?]);
        }
        let kind = *model.operations[self.operation].chain.last().ok_or(crate::things::NO_MAKER)?;
        let thing = self.workshop.one_of(&crate::things::makers_of_kind(model, kind)).await?;
        let path = thing.path_pins(model, self.operation, model.operations[self.operation].chain.len() - 1)?;
        let call = self.workshop.call(self.operation, "update", [path, pins].concat()).await?;
        Ok([self.lab.need(Call { keeps_identity: true, ..call }).await?, self.read(&thing).await?])
    }

    async fn try_setting(&self, plain: &Interaction, members: &[(String, Value)]) -> Result<Vec<Finding>, Untried> {
        let wrapper = plain
            .case
            .body
            .as_ref()
            .and_then(|body| envelope(&body.value))
            .map(|name| child("", name))
            .unwrap_or_default();
        let pin = |(name, value): &(String, Value)| Pin {
            place: format!("body{}.{name}", wrapper.replace('/', ".")),
            pointer: Some(child(&wrapper, name)),
            value: Pinned::Literal(value.clone()),
        };
        let [write, read] = match self.write_and_read(members.iter().map(pin).collect()).await {
            Err(untried) if untried.0.contains(" answered 4") || untried == Untried::NOT_ALLOWED_TO_MAKE => {
                return Ok(vec![]);
            }
            outcome => outcome?,
        };
        // A thing that has been given to another owner can't be read any more, so the write's own reply must do.
        let shown = if read.accepted() { &read } else { &write };
        let finding = |(name, sent): &(String, Value)| {
            let back = unwrapped(shown.json()?).get(name)?;
            let message =
                format!("`{name}` is not a member that it takes, yet it was sent as {sent} and reads back so");
            let mut finding = MASS_ASSIGNMENT.finding(message, name);
            if !is_weighty(name) {
                finding.severity = Severity::Warning;
            }
            let text = Operand::Literal { value: format!("{}:{back}", Value::from(name.as_str())).into() };
            let is_written_so = read.response.as_ref()?.body.lossy_text().contains(&format!("\"{name}\":{back}"));
            (back == sent).then(|| finding.expecting(is_written_so.then_some(Expectation::Lacks { text })))
        };
        Ok(members.iter().filter_map(finding).collect())
    }
}

#[async_trait(?Send)]
impl Check for MassAssignment {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let families =
            model.allowed().filter_map(|operation| model.family(operation)).filter(|family| family.read.is_some());
        let mut writes: Vec<usize> =
            families.flat_map(|one| [Some(one.creation), one.patch, one.replace]).flatten().collect();
        writes.sort_unstable();
        writes.dedup();
        writes.into_iter().filter(|write| model.api.operations[*write].body.is_some()).map(Target::at).collect()
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let writer = Writer { lab, workshop: Workshop::new(lab, Caller::Usual, "create"), operation: on.operation };
        // What a write changes by itself, such as `edited`, has changed by the time of this read.
        let [plain, read] = writer.write_and_read(vec![]).await?;
        if !read.accepted() {
            return Err(Untried::step_failed(&read));
        }
        let all = candidates(lab.model(), &plain, &read).unwrap_or_default();
        let (weighty, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(name, _)| is_weighty(name));
        // One refused member would hide the others, and one that gives the thing away would end the attempt.
        let mut groups: Vec<&[(String, Value)]> = vec![&others[..others.len().min(MOST_OTHERS)]];
        groups.extend(weighty.chunks(1).take(MOST_WEIGHTY));
        groups.sort_by_key(|group| {
            group.iter().any(|(name, _)| words(name).iter().any(|word| OWNERS.contains(&word.as_str())))
        });
        lab.rule(&MASS_ASSIGNMENT, &plain, []);
        let mut has_given_rights = false;
        let mut outcome = Ok(());
        for group in groups.into_iter().filter(|group| !group.is_empty()) {
            match writer.try_setting(&plain, group).await {
                Ok(findings) => {
                    has_given_rights |=
                        !findings.is_empty() && words(&group[0].0).iter().any(|word| RIGHTS.contains(&word.as_str()));
                    lab.rule(&MASS_ASSIGNMENT, &plain, findings);
                }
                Err(why) => {
                    outcome = Err(why);
                    break;
                }
            }
        }
        // An administrator whose password is in the report must not be left behind.
        if has_given_rights {
            writer.workshop.tidy_up().await;
        }
        outcome
    }
}
