//! Why an operation never answered 2xx, and what the user can try.

use restest_document::{Api, Operation};
use restest_model::messages::{masked, message_of};
use restest_plugin_api::{Intent, Interaction, Location, Value};
use restest_text::shortened;

use crate::model::Blocker;

const MOST_KINDS: usize = 12;
/// After this many, the commonest refusal is known well enough.
const MOST_READ: u64 = 300;

struct Refusal {
    status: Option<u16>,
    cause: String,
    message: String,
    /// Where a redirect leads.
    location: Option<String>,
    /// The places that were sent, less those that the API itself supplied.
    places: Vec<String>,
    count: u64,
}

/// What the rest of the run shows.
#[derive(Clone, Copy)]
pub struct Evidence {
    pub has_credentials: bool,
    /// Some other operation was reached, so the address is right.
    pub others_work: bool,
}

#[derive(Default)]
pub struct Refusals(Vec<Refusal>);

impl Refusals {
    pub fn hear(&mut self, interaction: &Interaction) {
        let case = &interaction.case;
        let was_meant_to_work = case.change.is_none() && case.intent != Intent::Pushing;
        if (!was_meant_to_work && !self.0.is_empty())
            || self.0.iter().map(|refusal| refusal.count).sum::<u64>() >= MOST_READ
        {
            return;
        }
        let (status, message) = (interaction.status(), shortened(&message_of(interaction), 200));
        let cause = masked(&message, case);
        match self.0.iter().position(|known| known.status == status && known.cause == cause) {
            Some(known) => self.0[known].count += 1,
            None if self.0.len() < MOST_KINDS => {
                let places = case
                    .origins
                    .iter()
                    .filter(|(_, origin)| origin.interaction.is_none())
                    .map(|(place, _)| place.clone())
                    .collect();
                let location = interaction.response.as_ref().and_then(|reply| reply.header("location"));
                let location = location.map(|address| shortened(address.split('?').next().unwrap_or_default(), 200));
                self.0.push(Refusal { status, cause, message, location, places, count: 1 });
            }
            None => {}
        }
    }

    pub fn blocker(&self, api: &Api, operation: &Operation, run: Evidence) -> Blocker {
        let Evidence { has_credentials, others_work } = run;
        let Some(refusal) = self.0.iter().rev().max_by_key(|refusal| (refusal.status.is_some(), refusal.count)) else {
            return Blocker {
                cause: "no request was sent to it".into(),
                suggestion: Some("a longer --budget, and a higher --max-requests if one is set".into()),
                ..Blocker::default()
            };
        };
        let gaps: Vec<&str> =
            operation.parameters.iter().filter(|p| p.location == Location::Path).map(|p| p.place.as_str()).collect();
        let lower = refusal.message.to_lowercase();
        let sent = refusal.places.iter().map(String::as_str);
        let named: Vec<&str> = sent
            .clone()
            .filter(|place| {
                place.rsplit('.').next().is_some_and(|name| lower.contains(&name.trim_end_matches("[]").to_lowercase()))
            })
            .collect();
        let names_a_place = !named.is_empty();
        let is_made_up = gaps.iter().any(|gap| refusal.places.iter().any(|place| place == gap));
        let headers = operation.parameters.iter().filter(|one| one.location == Location::Header && one.required);
        let conditions: Vec<&str> = headers.map(|header| header.place.as_str()).collect();
        let exclude = Some(format!("--exclude {}", restest_wire::quoted(&operation.name)));
        let to_a_login = refusal
            .location
            .as_ref()
            .is_some_and(|to| ["login", "signin", "sign_in"].iter().any(|word| to.to_lowercase().contains(word)));
        let redirects = format!("it redirects to {}", refusal.location.as_deref().unwrap_or("another address"));
        let suspects = if named.is_empty() { sent.take(4).collect() } else { named };
        let scheme =
            operation.security.iter().flatten().next().or(api.security_schemes.first().map(|scheme| &scheme.name));
        let auth = scheme.map_or_else(|| "--auth header:NAME=VALUE".into(), |scheme| format!("--auth {scheme}=KEY"));
        let (cause, suggestion) = match refusal.status {
            None if !lower.contains("within") => ("it drops the connection", None),
            None => ("it never answered", Some("--set engine.readTimeout=2m".into())),
            Some(400 | 403 | 419) if lower.contains("csrf") || lower.contains("xsrf") => (
                "it wants a CSRF token, and none that it takes was found",
                Some("-H 'X-CSRF-Token: VALUE', with the name and value that the API's own pages send".into()),
            ),
            Some(300..=399) if to_a_login && !has_credentials => ("it redirects to a login", Some(auth)),
            Some(401) if !has_credentials => ("it needs credentials", Some(auth)),
            Some(403) if !has_credentials => ("it needs credentials, or more rights", Some(auth)),
            Some(401) => ("the credentials were not accepted", Some(auth)),
            Some(403) if is_made_up && others_work => (
                "nothing was found for its path to name, and it answers 403 to what was made up",
                lines(operation, &gaps),
            ),
            Some(403) if names_a_place => ("it forbids one of the values that were sent", lines(operation, &suspects)),
            Some(403) if others_work => {
                ("this user may not call it", Some(format!("{auth}, for a user with more rights")))
            }
            Some(403) => ("the credentials were not accepted", Some(auth)),
            Some(404 | 410) if !gaps.is_empty() => ("nothing was found for its path to name", lines(operation, &gaps)),
            Some(501) => ("it is not implemented", None),
            Some(404) if others_work && (names_a_place || operation.body.is_some()) && !suspects.is_empty() => {
                ("nothing was found for its values to name", lines(operation, &suspects))
            }
            Some(404 | 405) if others_work => ("the API doesn't serve it, though it serves others", exclude),
            Some(406) => ("it serves none of the types that the document lists", Some("-H 'Accept: */*'".into())),
            Some(412 | 428) if !conditions.is_empty() => ("its condition was never met", lines(operation, &conditions)),
            Some(404 | 405) => {
                ("the API doesn't serve it at this address", Some("--url with the API's base path".into()))
            }
            Some(429) => ("the API limits the rate of requests", Some("--rate 5/s".into())),
            Some(300..=399) => (
                redirects.as_str(),
                if others_work { None } else { Some("--url with the address that it redirects to".into()) },
            ),
            Some(409 | 412 | 423) => (
                "it needs something to be in another state",
                Some("--workflow FILE, with the steps that lead to it".into()),
            ),
            Some(500..) => ("it fails on every request", None),
            Some(_)
                if ["mutually", "only one", "exactly one", "at least one", "together", "either"]
                    .iter()
                    .any(|words| lower.contains(words)) =>
            {
                (
                    "the API has a rule between its parameters that the document doesn't state",
                    Some("--overlay FILE, adding it under `x-dependencies`".into()),
                )
            }
            Some(_) if suspects.is_empty() => {
                ("it wants something that the document doesn't list", Some("--overlay FILE, adding that".into()))
            }
            Some(_) if !names_a_place && refusal.places.len() > suspects.len() => (
                "the API has a rule for its values that the document doesn't state",
                Some("--traffic FILE, with a HAR or Postman recording of one request that works".into()),
            ),
            Some(_) => {
                ("the API has a rule for its values that the document doesn't state", lines(operation, &suspects))
            }
        };
        Blocker { status: refusal.status, message: refusal.message.clone(), cause: cause.into(), suggestion }
    }
}

/// Lines for a dictionary's `values`.
fn lines(operation: &Operation, places: &[&str]) -> Option<String> {
    let entries: String = places.iter().map(|place| format!("\n  {}: [VALUE]", Value::from(*place))).collect();
    (!places.is_empty()).then(|| format!("{}:{entries}", Value::from(&*operation.name)))
}
