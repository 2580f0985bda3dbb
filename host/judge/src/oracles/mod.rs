//! The built-in oracles, on the same trait as a plugin's.

mod declared;
mod http;
mod inputs;
mod no_reply;
mod schema;

mod secrets;
mod server_errors;
mod traces;

use std::sync::Arc;

use restest_document::Api;
use restest_plugin_api::Oracle;

pub use server_errors::ServerErrors;

pub fn built_in(api: &Arc<Api>) -> Vec<Box<dyn Oracle + Send>> {
    vec![
        Box::new(ServerErrors),
        Box::new(no_reply::NoReply::default()),
        Box::new(inputs::Inputs),
        Box::new(declared::Declared(api.clone())),
        Box::new(schema::ReplySchema(api.clone())),
        Box::new(http::HttpSemantics(api.clone())),
        Box::new(traces::StackTraces),
        Box::new(secrets::SecretsInReplies::default()),
    ]
}
