//! Every kind of fault: the oracles' and the checks'.

use restest_model::FaultKind;

pub fn all() -> impl Iterator<Item = &'static FaultKind> {
    restest_judge::KINDS.iter().copied().chain(restest_checks::fault_kinds())
}

pub fn names() -> Vec<&'static str> {
    all().map(|kind| kind.name).collect()
}

/// Any other name is a plugin's.
pub fn named(name: &str) -> &'static FaultKind {
    all().find(|kind| kind.name == name).unwrap_or(&restest_judge::PLUGIN)
}
