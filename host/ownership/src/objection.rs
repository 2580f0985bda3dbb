//! Why a request must not be sent, and what would make it safe.

use restest_plugin_api::Value;
use restest_wire::place::{Root, Spot};

#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub reason: &'static str,
    /// The parameter or body, the place and the JSON Pointer of the value at fault, if one is.
    pub at: Option<(Root, String, String)>,
    pub need: Need,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// The gap at this position must name something of the run's.
    OwnAddress(usize),
    /// A value that nothing can have had before.
    Fresh,
    /// The id of a thing that the run made with one of these operations.
    MadeBy(Vec<usize>),
    Exactly(Value),
    Absence,
    /// This place must name what the request is about, with a thing made by one of these operations.
    Selector(String, Vec<usize>),
    /// No change of a value helps.
    Consent,
}

impl Objection {
    pub(crate) fn whole(reason: &'static str, need: Need) -> Self {
        Self { reason, at: None, need }
    }

    pub(crate) fn at(spot: &Spot<'_>, reason: &'static str, need: Need) -> Self {
        Self { reason, at: Some((spot.root.clone(), spot.place.clone(), spot.pointer.clone())), need }
    }
}
