//! What is kept of a recorded request.

use restest_plugin_api::Case;

/// A value that was given by an earlier reply. In a run, it comes from that operation's live replies.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub place: String,
    /// Inside the place's parameter or body.
    pub pointer: String,
    pub operation: usize,
    /// A runtime expression.
    pub from: String,
}

pub struct Recorded {
    pub case: Case,
    pub links: Vec<Link>,
    /// Nothing was taken out of its body.
    pub is_whole: bool,
}
