use std::sync::Arc;

use async_trait::async_trait;
use restest_model::{Effect, FaultKind, Harm, Meaning, Model};
use restest_plugin_api::{Expectation, Interaction, Location, Operand, Severity, Value};
use restest_text::key;
use restest_wire::place::{name_of, spots};
use restest_wire::text_of;

use crate::access::listed;
use crate::call::{Basis, Call, Caller, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::markers::takes_free_text;
use crate::things::Workshop;

static SQL_INJECTION: FaultKind = FaultKind {
    name: "sql-injection",
    code: 300,
    severity: Severity::Error,
    holds: 1,
    meaning: "Text is evaluated as SQL: a true and a false condition give different results, twice, and a control of the \
        same shape doesn't.",
    harm: Harm::Access,
    matters: "A caller can read, and often change, anything in the database.",
    advice: "Pass the value as a bound parameter, never as a part of the statement.",
};

static ABOUT: About = About {
    name: "sqlInjection",
    steps: "Find a row by some text, then by that text with a true and with a false condition after it",
    kinds: &[&SQL_INJECTION],
    timing: Timing::Sweep,
};

/// The two of each pair have the same words, so that only something that works them out can tell them apart.
const CONDITIONS: [(&str, &str); 2] = [("31<47", "47<31"), ("58>26", "26>58")];
/// For text in single quotes, in double quotes, and for a number.
const QUOTES: [&str; 3] = ["'", "\"", ""];
/// Members that choose how a list is given, and not which rows it has.
const NOT_FILTERS: [&str; 10] =
    ["sort", "order", "ordering", "orderby", "cursor", "format", "field", "include", "expand", "pagetoken"];
const LONGEST_PROBE: usize = 48;

/// It only ever narrows a read, with AND, so that it can't reach a row that the plain value doesn't.
pub struct SqlInjection;

fn probe(value: &str, quote: &str, joint: &str, condition: &str) -> String {
    // The end is true whether the statement closes it with a quote or with `%'`.
    let end = if quote.is_empty() { String::new() } else { format!(" {joint} {quote}a{quote}<>{quote}b") };
    format!("{value}{quote} {joint} {condition}{end}")
}

/// The status, and how many rows or lines there are. Neither depends on an echo of the probe.
fn size(step: &Interaction) -> (Option<u16>, usize) {
    let text = step.response.as_ref().map(|reply| reply.body.lossy_text()).unwrap_or_default();
    let count = if step.json().is_some() { text.matches('{').count() } else { text.lines().count() };
    (step.status(), if step.accepted() { count } else { 0 })
}

/// Text of a row that a filter of this name is likely to find it by.
fn text_in_a_row(reply: &Value, name: &str) -> Option<String> {
    let rows = reply.as_array().or_else(|| reply.as_object()?.values().find_map(Value::as_array))?;
    let row = rows.first()?.as_object()?;
    let is_plain = |text: &&str| {
        (3..=40).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || " -_.@".contains(c))
    };
    let named = |wanted: &str| row.iter().find(|(member, _)| key(member) == wanted)?.1.as_str().filter(is_plain);
    [&key(name), "name", "title"].into_iter().find_map(named).map(String::from)
}

/// A read that finds something by the text at the place, and that text.
async fn baseline(lab: &dyn Lab, operation: usize, place: &str) -> Result<(Arc<Interaction>, String), Untried> {
    let model = lab.model();
    let workshop = Workshop::new(lab, Caller::Usual, "create");
    let name = name_of(place);
    let is_a_gap = model.api.operations[operation].parameter(Location::Path, place).is_some();
    let mut pin = None;
    if let Some(&maker) =
        [model.makers_of_rows(operation), listed(model, operation)].concat().first().filter(|_| !is_a_gap)
        && let Ok(row) = workshop.one_of(&[maker]).await
    {
        let sent = spots(&model.api.operations[row.maker], &row.creation.case);
        let namesake =
            sent.iter().find(|spot| spot.value.is_string() && key(name).starts_with(&key(name_of(&spot.place))));
        let from = namesake
            .filter(|spot| spot.root.location == Location::Body)
            .map(|spot| format!("$request.body#{}", spot.pointer));
        let from = from.or_else(|| row.markers.first().map(|marker| marker.from.clone()));
        pin = from.map(|from| Pinned::From(row.creation.id, from));
    }
    let mut read = workshop.call(operation, "read", vec![]).await?;
    if pin.is_none() && !is_a_gap {
        let all = lab.need(read.clone()).await?;
        let text = all.json().and_then(|reply| text_in_a_row(reply, name));
        pin = Some(Pinned::Literal(text.ok_or(Untried::because("it gave no row to look for"))?.into()));
    }
    read.pins.extend(pin.map(|value| Pin::new(place, value)));
    let found = lab.need(read).await?;
    let sent = spots(&model.api.operations[operation], &found.case).into_iter().find(|spot| spot.place == place);
    let text = sent.map(|spot| text_of(spot.value).into_owned()).ok_or(Untried::because("its place wasn't sent"))?;
    Ok((found, text))
}

#[async_trait(?Send)]
impl Check for SqlInjection {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let mut targets = vec![];
        for operation in model.allowed().filter(|operation| model.effects[*operation] == Effect::Reads) {
            let declared = &model.api.operations[operation];
            let is_a_filter = |place: &String| {
                let is_a_header =
                    declared.parameters.iter().any(|one| one.place == *place && one.location != Location::Query);
                let is_text = takes_free_text(model, operation, place, LONGEST_PROBE)
                    && model.meaning(operation, place) != Meaning::Method;
                is_text && !is_a_header && !place.contains("[]") && !NOT_FILTERS.contains(&key(name_of(place)).as_str())
            };
            let mut places: Vec<String> =
                model.scalar_places(operation).into_iter().map(|(place, _)| place).filter(is_a_filter).collect();
            let gaps = model.operations[operation].chain.len();
            places.extend(declared.template.ends_in_gap().then(|| declared.parameters[gaps - 1].place.clone()));
            targets.extend(places.into_iter().map(|place| Target { place: Some(place), ..Target::at(operation) }));
        }
        targets
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let place = on.place.as_deref().unwrap_or_default();
        let (found, value) = baseline(lab, on.operation, place).await?;
        let send = async |role, text: String| {
            let call = Call::new(on.operation, role, Basis::Again(found.clone()))
                .pinned([Pin::new(place, Pinned::Literal(text.into()))]);
            lab.send(Call { is_probe: true, ..call }).await
        };
        let is_a_number = value.parse::<u64>().is_ok();
        'quotes: for quote in QUOTES.into_iter().filter(|quote| is_a_number || !quote.is_empty()) {
            let mut last = found.clone();
            for (position, (holds, fails)) in CONDITIONS.into_iter().enumerate() {
                if size(&*send("true", probe(&value, quote, "AND", holds)).await?) != size(&found) {
                    continue 'quotes;
                }
                last = send("false", probe(&value, quote, "AND", fails)).await?;
                if size(&last) == size(&found) || !matches!(last.status(), Some(200..=299 | 404)) {
                    continue 'quotes;
                }
                // The same words, where no statement would take them for a condition.
                if position == 0 {
                    let joint = if is_a_number { "AMD" } else { "AND" };
                    let one = send("control", probe(&value, "", joint, holds)).await?;
                    let other = send("control", probe(&value, "", joint, fails)).await?;
                    if size(&one) != size(&other) {
                        continue 'quotes;
                    }
                }
            }
            // Once it is fixed, the true condition is only text that no row has.
            let shown = send("true", probe(&value, quote, "AND", CONDITIONS[0].0)).await?;
            let row = Operand::Literal { value: Value::from(value.as_str()).to_string().into() };
            let has_the_row =
                shown.response.as_ref().is_some_and(|reply| reply.body.lossy_text().contains(&format!("\"{value}\"")));
            let gone = [Expectation::answered(), Expectation::Lacks { text: row }];
            let message = format!(
                "`{place}` is evaluated as SQL: it finds a row when it ends in a true condition, and not in a false one"
            );
            let can_be_told = has_the_row && size(&last) != size(&shown);
            let finding = SQL_INJECTION.finding(message, place).expecting(gone.into_iter().filter(|_| can_be_told));
            lab.rule(&SQL_INJECTION, &shown, [finding]);
            return Ok(());
        }
        lab.rule(&SQL_INJECTION, &found, []);
        Ok(())
    }
}
