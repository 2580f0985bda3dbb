//! Which operations a run may call, and which may change what it didn't make.

use restest_document::Api;
use restest_ownership::Consent;
use restest_plan::{Filter, Pattern};

use crate::exit::Refusal;

pub struct Selection {
    /// Each as written, and as read.
    included: Vec<(String, Pattern)>,
    excluded: Vec<(String, Pattern)>,
    pub disposable: bool,
}

impl Selection {
    pub fn new(include: Vec<String>, exclude: Vec<String>, disposable: bool) -> Result<Self, Refusal> {
        let read = |flag: &str, written: Vec<String>| {
            let one = |text: String| {
                Pattern::new(&text).map(|pattern| (text, pattern)).map_err(|why| format!("{flag}: {why}"))
            };
            written.into_iter().map(one).collect::<Result<Vec<_>, _>>()
        };
        Ok(Self { included: read("--include", include)?, excluded: read("--exclude", exclude)?, disposable })
    }

    /// The positions of the operations that it and a plan's filter let through.
    pub fn allowed(&self, api: &Api, filter: &Filter, notices: &mut Vec<String>) -> Result<Vec<usize>, Refusal> {
        for (flag, patterns) in [("--include", &self.included), ("--exclude", &self.excluded)] {
            for (text, pattern) in patterns {
                if api.operations.iter().any(|operation| pattern.matches(operation)) {
                    continue;
                }
                let is_method = api.operations.iter().any(|operation| operation.method.eq_ignore_ascii_case(text));
                let advice = if is_method { "write a method in capitals" } else { "`restest check` lists them" };
                let message = format!("{flag} '{text}' matches no operation; {advice}");
                // A misspelt exclusion would let through what it was meant to stop.
                if flag == "--exclude" && !pattern.is_only_a_method() {
                    return Err(message.into());
                }
                notices.push(message);
            }
        }
        let is_allowed = |position: &usize| {
            let operation = &api.operations[*position];
            let is_in = |patterns: &[(String, Pattern)]| patterns.iter().any(|(_, pattern)| pattern.matches(operation));
            filter.allows(operation) && (self.included.is_empty() || is_in(&self.included)) && !is_in(&self.excluded)
        };
        Ok((0..api.operations.len()).filter(is_allowed).collect())
    }

    pub fn consent(&self, api: &Api) -> Consent {
        let is_named = |position: &usize| {
            self.included.iter().any(|(_, pattern)| pattern.is_exact() && pattern.matches(&api.operations[*position]))
        };
        Consent { disposable: self.disposable, named: (0..api.operations.len()).filter(is_named).collect() }
    }
}
