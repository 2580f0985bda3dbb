//! Every kind of fault: the oracles' and the checks'.

use restest_model::FaultKind;
use restest_report::KindSummary;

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

pub fn explained(name: &str) -> KindSummary {
    let FaultKind { meaning, matters, advice, .. } = *named(name);
    KindSummary { kind: name.into(), meaning: meaning.into(), matters: matters.into(), advice: advice.into() }
}
