//! What a document implies: the kinds of thing that an API has, what identifies them, which operations make them and
//! what each operation may change. Internal to restest. It holds no run state and draws nothing.

pub mod access;
mod conditions;
mod conflict;
mod effects;
mod expression;
mod family;
mod faults;
mod identifiers;
mod inputs;
mod kinds;
pub mod leads;
pub mod lists;
mod locating;
pub mod lockout;
pub mod messages;
mod model;
pub mod needs;
mod places;
mod silence;
pub mod states;
pub mod telling;
mod vocabulary;

pub use conflict::{is_conflict, mentions_a_duplicate};
pub use effects::Effect;
pub use expression::{address_from, evaluate, location_path, same_origin_path};
pub use family::Family;
pub use faults::{
    EXPERIMENT, FaultKind, Harm, Inquiry, LIST, Pass, RULE, Ruling, Standing, WORKFLOW, finding_id, is_hang,
};
pub use identifiers::{
    envelope, identifier_weight, is_id_name, is_identifier, is_natural_key, is_reference_name, is_usable, unwrapped,
};
pub use inputs::Input;
pub use kinds::{About, Kind, Role, schema_noun, success_schema};
pub use locating::{Located, base_of, identity_in};
pub use model::{Maker, Model};
pub use places::Meaning;
pub use silence::Silence;
pub use vocabulary::{add_new, is_envelope, is_managed};
