//! Requests without their credentials, where the document requires them.

use restest_document::Operation;
use restest_plugin_api::{Action, Case, Credentials, Edit, Intent};

fn edits(operation: &Operation, credentials: Credentials, description: &str) -> Vec<Edit> {
    let edit = || Edit::new("credentials", Action::Credentials(credentials), Intent::RefusalExpected, description);
    Vec::from_iter(operation.requires_credentials().then(edit))
}

pub fn drop_credentials(operation: &Operation, _: &Case) -> Vec<Edit> {
    edits(operation, Credentials::None, "left out")
}

pub fn wrong_credentials(operation: &Operation, _: &Case) -> Vec<Edit> {
    edits(operation, Credentials::Wrong, "wrong")
}
