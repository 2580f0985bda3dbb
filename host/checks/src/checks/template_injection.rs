use std::sync::Arc;

use async_trait::async_trait;
use restest_model::{Effect, FaultKind, Harm, Model};
use restest_plugin_api::{Expectation, Interaction, Operand, Severity};

use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::markers::{MARKER_LENGTH, takes_free_text, text_places};
use crate::things::Workshop;

static TEMPLATE_INJECTION: FaultKind = FaultKind {
    name: "template-injection",
    code: 928,
    severity: Severity::Error,
    holds: 1,
    meaning: "A sum in template syntax comes back worked out, for two different sums.",
    harm: Harm::Access,
    matters: "A caller can run expressions on the server, and often any code.",
    advice: "Pass the text to the template as a value, never as a part of the template.",
};

static ABOUT: About = About {
    name: "templateInjection",
    steps: "Send a sum in template syntax, and read the reply and the thing. If it is worked out, send another",
    kinds: &[&TEMPLATE_INJECTION],
    timing: Timing::Sweep,
};

const SUMS: [(u32, u32); 2] = [(4127, 3559), (6283, 1741)];
/// The commonest first, since a short member has room for only some.
const SYNTAXES: [(&str, &str); 4] = [("{{", "}}"), ("${", "}"), ("<%=", "%>"), ("#{", "}")];
/// It stands before each sum, so that a number elsewhere in a reply isn't taken for the result.
const LEAD: &str = "zq";
const MOST_PLACES: usize = 3;
const MOST_READS_BENEATH: usize = 3;

pub struct TemplateInjection;

fn probe(syntaxes: usize, (first, second): (u32, u32)) -> String {
    SYNTAXES[..syntaxes].iter().map(|(open, close)| format!("{LEAD}{open}{first}+{second}{close}")).collect()
}

/// How many of the syntaxes a place has room for, after a marker.
fn room(model: &Model, operation: usize, place: &str) -> Option<usize> {
    (1..=SYNTAXES.len())
        .rfind(|count| takes_free_text(model, operation, place, MARKER_LENGTH + probe(*count, SUMS[0]).len()))
}

/// Sends a sum, and returns the step whose reply has its result.
async fn worked_out(lab: &dyn Lab, on: &Target, sum: (u32, u32)) -> Result<Option<Arc<Interaction>>, Untried> {
    let (model, place) = (lab.model(), on.place.as_deref().unwrap_or_default());
    let syntaxes = room(model, on.operation, place).ok_or(Untried::because("its place has no room for a sum"))?;
    let pins = vec![Pin::new(place, Pinned::MarkerThen(probe(syntaxes, sum)))];
    // Some languages group a number's digits.
    let result = format!("{LEAD}{}", sum.0 + sum.1);
    let has_it = |step: &Interaction| {
        step.response.as_ref().is_some_and(|reply| reply.body.lossy_text().replace(',', "").contains(&result))
    };

    let workshop = Workshop::new(lab, Caller::Usual, "create");
    let sent = lab.send(Call { is_probe: true, ..workshop.call(on.operation, "send", pins).await? }).await?;
    if has_it(&sent) {
        return Ok(Some(sent));
    }
    let family = model.family(on.operation).filter(|_| sent.accepted());
    let Some((family, address)) =
        family.and_then(|family| Some((family.clone(), model.address_in(family.kind?, &sent)?)))
    else {
        return Ok(None);
    };
    for operation in family.read.into_iter().chain(family.reads_beneath.into_iter().take(MOST_READS_BENEATH)) {
        let gaps = model.api.operations[operation].parameters.iter().zip(&address);
        let pins = gaps.map(|(gap, part)| Pin::new(&gap.place, Pinned::From(sent.id, part.from.clone())));
        let read = lab.send(Call::new(operation, "read", Basis::New(Fill::Proven)).pinned(pins)).await?;
        if has_it(&read) {
            return Ok(Some(read));
        }
    }
    Ok(None)
}

#[async_trait(?Send)]
impl Check for TemplateInjection {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let mut targets = vec![];
        for operation in model.allowed().filter(|operation| model.api.operations[*operation].method != "DELETE") {
            let mut places = text_places(model, operation);
            if model.effects[operation] == Effect::Reads {
                let declared = &model.api.operations[operation].parameters;
                let in_query = declared.iter().filter(|one| one.location == restest_plugin_api::Location::Query);
                places.extend(in_query.map(|one| one.place.clone()));
            }
            let places = places.into_iter().filter(|place| room(model, operation, place).is_some()).take(MOST_PLACES);
            targets.extend(places.map(|place| Target { place: Some(place), ..Target::at(operation) }));
        }
        targets
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (operation, place) =
            (lab.model().api.operations[on.operation].name.clone(), on.place.as_deref().unwrap_or_default());
        let mut findings = vec![];
        if worked_out(lab, &on, SUMS[0]).await?.is_some()
            && let Some(shown) = worked_out(lab, &on, SUMS[1]).await?
        {
            let text = Operand::Literal { value: format!("{LEAD}{}", SUMS[1].0 + SUMS[1].1).into() };
            let message = format!("a sum in `{place}` comes back worked out from {}", shown.case.operation);
            findings.push(TEMPLATE_INJECTION.finding(message, place).expecting([Expectation::Lacks { text }]));
        }
        lab.tell(restest_model::Ruling { kind: &TEMPLATE_INJECTION, operation, findings });
        Ok(())
    }
}
