//! What a finding needs in order to show, and what a test of it expects once it is fixed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One thing without which a crash doesn't happen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Need {
    /// Written as in a dictionary.
    pub place: String,
    pub quality: Quality,
    /// The simplest value that will do; for `long`, its length. Without one, any value will.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    /// The earlier write that it is about, if it isn't about the request that crashes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
}

impl Need {
    pub fn new(place: impl Into<String>, quality: Quality, example: Option<Value>) -> Self {
        Self { place: place.into(), quality, example, operation: None }
    }
}

/// What it is about a place that matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Quality {
    /// It is there, with a value that is ordinary.
    #[default]
    Given,
    Absent,
    /// One member of an enumeration, or one side of a boolean.
    Exactly,
    /// Its value looks ordinary, but other ordinary ones work.
    Particular,
    /// Another thing has had the value.
    Repeated,
    NamesNothing,
    Null,
    Empty,
    WrongType,
    /// It breaks its pattern, format or enumeration.
    Invalid,
    Nul,
    Control,
    NonAscii,
    Punctuation,
    /// One mark of punctuation, where others work.
    Character,
    /// A list has the same item twice.
    Duplicates,
    Long,
    /// A date at the edge of the calendar.
    Extreme,
    Zero,
    Negative,
    Fraction,
    Large,
    Past32Bits,
    Past64Bits,
    /// The body can't be parsed.
    Malformed,
    /// The body has this `Content-Type`.
    Labelled,
    /// The credentials are missing, wrong or another user's.
    Caller,
    /// The operation was called earlier.
    Called,
    /// Other things refer to the thing that the request is about, or lie beneath it.
    Referred,
    /// That thing refers to one that has been deleted.
    Orphaned,
}

/// Something that is true of a reply once a fault is fixed. An exported test asserts it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "that", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Expectation {
    /// The status is in one of these ranges, each with both of its ends.
    Status {
        within: Vec<(u16, u16)>,
    },
    /// The header is there.
    Header {
        name: String,
    },
    HeaderStarts {
        name: String,
        with: String,
    },
    /// The body's JSON has something at a pointer.
    Present {
        pointer: String,
    },
    Absent {
        pointer: String,
    },
    /// What is at the pointer is a `string`, `number`, `integer`, `boolean`, `array` or `object`.
    Type {
        pointer: String,
        name: String,
    },
    Equals {
        pointer: String,
        value: Operand,
    },
    /// In the list at `rows`, no row has a number at `pointer` that is beyond the limit.
    #[serde(rename_all = "camelCase")]
    Bounded {
        rows: String,
        pointer: String,
        limit: serde_json::Number,
        is_least: bool,
    },
    /// The body's text doesn't hold this.
    Lacks {
        text: Operand,
    },
    /// The body's text holds this; with `after`, somewhere after that.
    Holds {
        text: Operand,
        after: Option<Operand>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Operand {
    /// What an earlier step has at a runtime expression, as in a binding.
    Earlier {
        step: u64,
        from: String,
    },
    Literal {
        value: Value,
    },
}

impl Expectation {
    pub fn accepted() -> Self {
        Self::Status { within: vec![(200, 299)] }
    }

    /// A 4xx that is about the request, and not about its credentials or its rate.
    pub fn refused() -> Self {
        Self::Status { within: vec![(400, 400), (402, 402), (404, 428)] }
    }

    /// Any 4xx but 429, or a redirect, as to a login.
    pub fn denied() -> Self {
        Self::Status { within: vec![(300, 428)] }
    }

    /// An acceptance, a redirect, or a refusal that is about the request.
    pub fn answered() -> Self {
        Self::Status { within: vec![(200, 400), (402, 402), (404, 428)] }
    }
}
