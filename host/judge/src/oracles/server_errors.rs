use restest_model::messages::{masked, message_of};
use restest_plugin_api::{Credentials, Expectation, Finding, Interaction, Oracle, Unjudged};
use restest_text::shortened;

use crate::kinds::{NOT_IMPLEMENTED, OTHER_SERVER_ERROR, SERVER_ERROR};

pub struct ServerErrors;

impl Oracle for ServerErrors {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let Some(response) = interaction.response.as_ref().filter(|response| (500..600).contains(&response.status))
        else {
            return Ok(vec![]);
        };
        let kind = match response.status {
            500 => &SERVER_ERROR,
            501 => {
                let finding = NOT_IMPLEMENTED.finding("answered 501, though the document has the operation", "");
                return Ok(vec![finding.expecting([fixed(interaction)])]);
            }
            503 if response.header("retry-after").is_some() => return Ok(vec![]),
            _ => &OTHER_SERVER_ERROR,
        };
        let (status, message) = (response.status, message_of(interaction));
        let cause = masked(&message, &interaction.case);
        let said = if message.is_empty() { String::new() } else { format!(": {}", shortened(&message, 240)) };
        let finding = kind.finding(format!("answered {status}{said}"), format!("{status} {cause}"));
        Ok(vec![finding.expecting([fixed(interaction)])])
    }
}

/// Any answer will do, except one that shows that the request never got in.
pub fn fixed(crash: &Interaction) -> Expectation {
    if crash.case.credentials == Credentials::Given {
        Expectation::answered()
    } else {
        Expectation::Status { within: vec![(200, 428)] }
    }
}
