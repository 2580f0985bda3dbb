//! What the API did with one deliberate change.

use restest_plugin_api::{Credentials, Expectation, Finding, Intent, Interaction, Oracle, Unjudged, Value};

use crate::kinds::{AUTH_NOT_ENFORCED, INVALID_ACCEPTED, LENIENT_INPUT, VALID_REFUSED};

pub struct Inputs;

/// Whether a write to many things names none, and shows no sign of having touched any. Then nothing was accepted.
fn is_for_nothing(write: &Interaction, changed: &str) -> bool {
    let Some(members) = write.case.body.as_ref().and_then(|body| body.value.as_object()) else { return false };
    let is_empty = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    let is_selector = |name: &str| {
        ["id", "key", "uuid", "pk"].contains(&restest_text::words(name).pop().unwrap_or_default().as_str())
    };
    let mut selectors = members.iter().filter(|(name, _)| restest_text::is_plural(name) && is_selector(name));
    let names_none = selectors.clone().all(|(name, list)| is_empty(list) && changed != format!("body.{name}"));
    let lists_none = write.json().is_some_and(|reply| is_empty(reply) || reply.get("data").is_some_and(is_empty));
    let counts_none = write.json().and_then(Value::as_object).is_some_and(|reply| {
        reply.values().any(|count| *count == 0) && reply.values().all(|member| *member == 0 || member.is_boolean())
    });
    let says_nothing = write.response.as_ref().is_some_and(|reply| reply.body.is_empty());
    let has_only_data =
        members.keys().all(|name| is_selector(name) || ["data", "query", "update", "set"].contains(&name.as_str()));
    let is_an_update = matches!(write.request.method.as_str(), "PATCH" | "PUT" | "DELETE");
    let has_selector = selectors.next().is_some();
    names_none
        && ((has_selector || is_an_update) && (lists_none || counts_none)
            || has_selector && has_only_data && says_nothing)
}

impl Oracle for Inputs {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let case = &interaction.case;
        let (Some(change), Some(status)) = (&case.change, interaction.status()) else { return Ok(vec![]) };
        let (place, what) = (&change.place, &change.description);
        let finding = match (case.intent, status) {
            (Intent::RefusalExpected, 200..=299) if case.credentials != Credentials::Given => AUTH_NOT_ENFORCED
                .finding(
                    format!("answered {status} with its credentials {what}, though the document requires them"),
                    "",
                ),
            (Intent::RefusalExpected, 200..=299) if is_for_nothing(interaction, place) => return Ok(vec![]),
            (Intent::RefusalExpected, 200..=299) => {
                let kind = if change.harmless || change.keyword.as_deref() == Some("format") {
                    &LENIENT_INPUT
                } else {
                    &INVALID_ACCEPTED
                };
                let broken = change.keyword.as_deref().unwrap_or(&change.operator);
                kind.finding(format!("answered {status} though `{place}` was {what}"), format!("{place} {broken}"))
            }
            (Intent::Acceptable, 400 | 422) if change.inside.is_some() => VALID_REFUSED.finding(
                format!("answered {status} though `{place}` was {what}; one step inside is accepted"),
                format!("{place} {what}"),
            ),
            _ => return Ok(vec![]),
        };
        let fixed = match case.intent {
            Intent::Acceptable => Expectation::accepted(),
            _ if case.credentials != Credentials::Given => Expectation::denied(),
            _ => Expectation::refused(),
        };
        Ok(vec![finding.after(change.of).expecting([fixed])])
    }
}
