//! Statuses and content types that the document doesn't list.

use std::sync::Arc;

use restest_document::{Api, Operation, Statuses, essence};
use restest_plugin_api::{
    Credentials, Expectation, Finding, Intent, Interaction, Oracle, Parameter, Response, Unjudged,
};

use crate::kinds::{UNDECLARED_CONTENT_TYPE, UNDECLARED_STATUS};

pub struct Declared(pub Arc<Api>);

/// The reply, if it is one that the document can be held to.
pub fn documented(interaction: &Interaction) -> Option<&Response> {
    let case = &interaction.case;
    let borrows = || case.origins.values().any(|origin| origin.interaction.is_some());
    interaction.response.as_ref().filter(|response| match response.status {
        _ if case.address.is_some() => false,
        // These come from whatever stands in front of the API, as often as not.
        413 | 414 | 429 | 431 | 500..=599 => false,
        // Credentials that are refused, or that were swapped on purpose, are no fault of the document.
        401 if !interaction.request.credentials.is_empty() => false,
        401 | 403 if case.credentials != Credentials::Given && case.change.is_none() => false,
        // A borrowed thing may have gone since; an awkward path may never have reached the operation.
        404 => !borrows() && case.intent != Intent::Pushing && case.change.is_none(),
        _ => true,
    })
}

impl Oracle for Declared {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let case = &interaction.case;
        let (Some(response), Some(operation)) = (documented(interaction), self.0.operation(&case.operation)) else {
            return Ok(vec![]);
        };
        let status = response.status;
        let Some(reply) = operation.reply(status) else {
            let was_provoked = case.change.is_some() || case.intent == Intent::Pushing;
            let is_undeclared = |sent: &Parameter| operation.parameter(sent.location, &sent.name).is_none();
            // HTTP gives these to a condition, whether or not the document speaks of one.
            let answers_a_condition = matches!(status, 304 | 412) && case.parameters.iter().any(is_undeclared);
            let is_fair =
                operation.replies.is_empty() || (was_provoked && (300..500).contains(&status)) || answers_a_condition;
            let finding = || {
                UNDECLARED_STATUS
                    .finding(format!("answered {status}, which the document doesn't list"), status.to_string())
                    .expecting([listed_statuses(operation)])
            };
            return Ok(Vec::from_iter((!is_fair).then(finding)));
        };
        let sent = response.header("content-type").unwrap_or_default();
        if response.body.is_empty() || reply.content.is_empty() || reply.content_for(sent).is_some() {
            return Ok(vec![]);
        }
        let listed: Vec<&str> = reply.content.iter().map(|content| content.essence.as_str()).collect();
        let sent = if sent.is_empty() { "no content type".into() } else { essence(sent) };
        let message = format!("answered {status} with {sent}; the document lists {}", listed.join(", "));
        let fixed = match listed[..] {
            [only] if !only.contains('*') => vec![
                Expectation::HeaderStarts { name: "content-type".into(), with: only.into() },
                same_status(response),
            ],
            _ => vec![],
        };
        Ok(vec![UNDECLARED_CONTENT_TYPE.finding(message, sent).expecting(fixed)])
    }
}

/// So that a test of a reply's content can't pass on another reply.
pub fn same_status(response: &Response) -> Expectation {
    Expectation::Status { within: vec![(response.status, response.status)] }
}

fn listed_statuses(operation: &Operation) -> Expectation {
    let range = |statuses: &Statuses| match *statuses {
        Statuses::Exactly(status) => (status, status),
        Statuses::Class(class) => (class * 100, class * 100 + 99),
        Statuses::Default => (100, 599),
    };
    Expectation::Status { within: operation.replies.iter().map(|reply| range(&reply.statuses)).collect() }
}
