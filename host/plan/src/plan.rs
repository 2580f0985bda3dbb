//! Plans, version 2: which strategies a run uses, and where each gets its values.

use restest_plugin_api::Severity;
use restest_text::{Parsed, RepeatedKeys};

use crate::filter::{Filter, no_such_operation};
use crate::sources::{Ask, Source};

/// `plans/default.yaml`, comments and all.
pub const DEFAULT_PLAN: &str = include_str!("../default-plan.yaml");

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub strategies: Vec<Strategy>,
    pub operations: Filter,
    pub checks: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Strategy {
    pub name: String,
    pub kind: Kind,
    pub share: u64,
    pub adapt: bool,
    /// Asked in order; the first answer wins.
    pub sources: Vec<Ask>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Nominal,
    Fuzzing,
    Mutation,
    Sequences,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    pub kind: String,
    /// `None` switches the kind off.
    pub level: Option<Severity>,
    pub only: Option<Vec<String>>,
}

impl Plan {
    pub fn default_file() -> Parsed {
        Parsed::new("the default plan", DEFAULT_PLAN.into(), RepeatedKeys::Refuse)
            .expect("a test reads the default plan")
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.strategies.iter().flat_map(Strategy::named)
    }

    /// Whether what the API answers can change the cases built. Plugins that remember are not counted here.
    pub fn has_memory(&self) -> bool {
        self.sources().any(|source| matches!(source, Source::Observed | Source::Learned))
            || self.strategies.iter().any(|s| s.adapt || matches!(s.kind, Kind::Mutation | Kind::Sequences))
    }

    /// The strategy of the opening lap and of `sample`: the first nominal one, or else the first that isn't fuzzing.
    pub fn likeliest_strategy(&self) -> usize {
        let first = |wanted: &dyn Fn(Kind) -> bool| self.strategies.iter().position(|s| wanted(s.kind));
        first(&|kind| kind == Kind::Nominal).or_else(|| first(&|kind| kind != Kind::Fuzzing)).unwrap_or(0)
    }

    /// A notice for each `only` entry of `checks` that names no operation.
    pub fn unmatched_checks(&self, api: &restest_document::Api) -> Vec<String> {
        let names = self.checks.iter().flat_map(|check| check.only.iter().flatten());
        names
            .filter_map(|name| {
                Some(format!("in `checks`, the `only` entry `{name}` {}", no_such_operation(api, name)?))
            })
            .collect()
    }

    /// What is odd, though allowed, about the plan beside the lists and source plugins that were given.
    pub fn notices(&self, lists: &[&str], plugins: &[&str]) -> Vec<String> {
        let mut notices = vec![];
        let asks = |source: &Source| self.sources().any(|named| named == source);
        for source in self.sources() {
            match source {
                Source::List(name) if !lists.contains(&name.as_str()) => {
                    notices.push(format!("the plan names the dictionary `{name}`, but none was given with that name"));
                }
                Source::Plugin(name) if !plugins.contains(&name.as_str()) => {
                    notices.push(format!("the plan names the plugin `{name}`, but no source plugin has that name"));
                }
                _ => {}
            }
        }
        for name in lists.iter().filter(|name| !asks(&Source::Lists) && !asks(&Source::List((**name).into()))) {
            notices
                .push(format!("the plan never asks the dictionary `{name}`; add `- dictionary: {name}` to a strategy"));
        }
        for name in plugins.iter().filter(|name| !asks(&Source::Plugins) && !asks(&Source::Plugin((**name).into()))) {
            notices.push(format!("the plan never asks the plugin `{name}`; add `- plugin: {name}` to a strategy"));
        }
        for Strategy { name, sources, .. } in &self.strategies {
            let below = sources.iter().skip_while(|ask| !ask.sources().any(|source| *source == Source::Random)).skip(1);
            notices.extend(below.flat_map(Ask::sources).map(|source| {
                format!(
                    "in the strategy `{name}`, `{source}` is below `random`, which nearly always answers; move it up"
                )
            }));
        }
        notices.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

impl Strategy {
    pub fn named(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().flat_map(Ask::sources)
    }
}
