//! What each strategy and source gave.

use std::collections::BTreeMap;

use crate::model::{Fault, Report};

pub struct Share {
    pub name: String,
    pub sent: u64,
    pub percent_accepted: u64,
}

pub struct Contributions {
    pub strategies: Vec<Share>,
    pub sources: Vec<Share>,
    /// How many findings' examples each strategy or plugin gave.
    pub finders: BTreeMap<String, u64>,
}

fn share(name: &str, sent: u64, accepted: u64) -> Share {
    Share { name: name.into(), sent, percent_accepted: (100 * accepted).checked_div(sent).unwrap_or(0) }
}

fn finder(fault: &Fault) -> String {
    let case = fault.steps.last().map(|last| &last.case);
    let operator = case.and_then(|case| case.change.as_ref()).map(|change| &*change.operator);
    match (fault.kind.split_once('/'), operator.filter(|name| name.starts_with("plugin:"))) {
        (Some((plugin, _)), _) => format!("plugin:{plugin}"),
        (None, Some(plugin)) => plugin.into(),
        (None, None) => case.map(|case| case.strategy.to_string()).unwrap_or_default(),
    }
}

pub fn of(report: &Report) -> Contributions {
    let mut finders = BTreeMap::new();
    for fault in &report.findings {
        *finders.entry(finder(fault)).or_default() += 1;
    }
    let is_built_in_operator = |name: &str| name.starts_with("operator:") && !name.contains("plugin:");
    let (changes, values): (Vec<_>, Vec<_>) =
        report.sources.iter().partition(|source| is_built_in_operator(&source.name));
    let mut sources: Vec<Share> =
        values.iter().map(|source| share(&source.name, source.values, source.accepted)).collect();
    sources.sort_by_key(|source| std::cmp::Reverse(source.sent));
    if !changes.is_empty() {
        let (sent, accepted) =
            (changes.iter().map(|one| one.values).sum(), changes.iter().map(|one| one.accepted).sum());
        sources.push(share("operators", sent, accepted));
    }
    let strategies = report.strategies.iter().map(|one| share(&one.name, one.requests, one.accepted)).collect();
    Contributions { strategies, sources, finders }
}
