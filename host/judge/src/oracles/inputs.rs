//! What the API did with one deliberate change.

use restest_plugin_api::{Credentials, Expectation, Finding, Intent, Interaction, Oracle, Unjudged};

use crate::kinds::{AUTH_NOT_ENFORCED, INVALID_ACCEPTED, LENIENT_INPUT, VALID_REFUSED};

pub struct Inputs;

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
