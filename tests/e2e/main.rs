//! Cases through the real binary. `tests/run` builds what they need.

mod addresses;
mod connections;
mod credentials;
mod demo;
mod dictionaries;
mod documents;
mod false_alarms;
mod gates;
mod guide;
mod logins;
mod plans;
mod plugin_containment;
mod plugins;
mod reach;
mod replay;
mod reports;
mod running;
mod schemas;
mod steadiness;
mod support;
mod wire;
