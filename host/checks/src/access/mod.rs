//! One user's try at another's thing. A status alone proves nothing: a read counts when the thing comes back, and a
//! write when its owner then sees the change.

mod reading;
mod routes;
mod scene;
mod sightings;
mod verdict;
mod writing;

pub use reading::try_reading;
pub use routes::{Route, listed, routes};
pub use scene::{Scene, can_be_anonymous, is_served, knocks_in_vain, may_be_unrecognised};
pub use verdict::{INCONSISTENT_ACCESS, OTHER_USERS_DATA, OTHER_USERS_OBJECT, ROLE_NOT_ENFORCED, role_finding};
pub use writing::try_writing;
