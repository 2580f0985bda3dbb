//! The inputs by which a client makes a request conditional, or safe to repeat.

use restest_plugin_api::Location;
use restest_text::key;
use restest_wire::place::name_of;

use crate::model::Model;

const KEYS_BY_DESCRIPTION: [&str; 4] = ["requestid", "xrequestid", "clienttoken", "clientrequestid"];

impl Model {
    /// The place of a header that an operation declares.
    pub fn header_place(&self, operation: usize, name: &str) -> Option<&str> {
        let mut parameters = self.api.operations[operation].parameters.iter();
        let found = parameters.find(|one| one.location == Location::Header && one.name.eq_ignore_ascii_case(name));
        found.map(|header| header.place.as_str())
    }

    pub fn idempotency_key(&self, operation: usize) -> Option<String> {
        let is_a_key = |name: &str, description: &str| {
            let is_described = description.to_lowercase().contains("idempoten");
            key(name).contains("idempoten") || (is_described && KEYS_BY_DESCRIPTION.contains(&key(name).as_str()))
        };
        let mut parameters = self.api.operations[operation].parameters.iter();
        let parameter = parameters.find(|one| is_a_key(&one.name, one.description.as_deref().unwrap_or_default()));
        let mut members = self.own_members(operation).into_iter();
        let member = members.find(|member| is_a_key(name_of(&member.place), &member.description));
        parameter.map(|parameter| parameter.place.clone()).or(member.map(|member| member.place))
    }
}
