//! Cases through the real binary. `tests/run` builds what they need.

mod addresses;
mod credentials;
mod demo;
mod dictionaries;
mod documents;
mod false_alarms;
mod guide;
mod plans;
mod plugin_containment;
mod plugins;
mod replay;
mod running;
mod support;
mod wire;
