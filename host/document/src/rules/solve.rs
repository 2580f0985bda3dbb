//! Searches for values that meet the rules, among those that stand out: each limit, and each value that a rule names.

use serde_json::Value;

use super::{Rules, Values, as_number, number};
use crate::schema::{Schemas, Types};

const MOST_STEPS: usize = 30_000;
const MOST_CANDIDATES: usize = 60;
/// Texts in order, for rules that compare them.
const TEXTS: [&str; 6] = ["a", "z", "2001-01-01", "2099-01-01", "2001-01-01T00:00:00Z", "2099-01-01T00:00:00Z"];

struct Search<'a> {
    rules: &'a Rules,
    schemas: &'a Schemas,
    offers: &'a [Vec<Value>],
    order: &'a [usize],
    values: Values,
    steps_left: usize,
}

impl Rules {
    /// What is worth trying at an input: its value now, none, the `offers`, and what the rules and the others suggest.
    pub fn candidates(&self, schemas: &Schemas, position: usize, now: &Values, offers: &[Value]) -> Values {
        let input = &self.inputs[position];
        let rules = || self.all.iter().filter(|rule| rule.inputs.contains(&position));
        let literals = || rules().flat_map(|rule| &rule.literals);
        let others = || {
            rules()
                .flat_map(|rule| &rule.inputs)
                .filter(|other| **other != position)
                .filter_map(|other| now[*other].as_ref())
        };
        let mut numbers: Vec<f64> = literals().chain(others()).filter_map(as_number).collect();
        for rule in rules() {
            let rest = || {
                rule.inputs
                    .iter()
                    .filter(|other| **other != position)
                    .filter_map(|other| as_number(now[*other].as_ref()?))
            };
            let (sum, product) = (rest().sum::<f64>(), rest().product::<f64>());
            numbers.extend(
                rule.literals
                    .iter()
                    .filter_map(as_number)
                    .flat_map(|limit| [limit - sum, limit + sum, sum - limit, limit / product]),
            );
            numbers.push(sum);
        }
        let bounds = [schemas.find(input.schema, |one| one.lower), schemas.find(input.schema, |one| one.upper)];
        numbers.extend(bounds.into_iter().flatten().map(|bound| bound.limit.to_f64()).chain([0.0]));
        let near =
            numbers.into_iter().flat_map(|exact| [exact, exact.floor() - 1.0, exact.floor() + 1.0]).filter_map(number);
        let listed = schemas.find(input.schema, |one| one.choices.clone()).unwrap_or_default();
        let plain = [Value::Bool(true), Value::Bool(false)].into_iter().chain(TEXTS.map(Value::from));
        let types = schemas[input.schema].types;
        let suggested =
            literals().chain(others()).cloned().chain(listed).chain(near).chain(plain).map(|value| match types {
                Types::ARRAY if !value.is_array() => vec![value].into(),
                _ if types.allows(&value) || (value.is_number() && !literals().any(|known| *known == value)) => value,
                _ => types.coerce(value),
            });
        let usable = offers
            .iter()
            .cloned()
            .chain(suggested)
            .filter(|value| !value.is_null() && schemas.accepts(input.schema, value));
        let mut candidates: Values = vec![];
        for candidate in [now[position].clone(), None].into_iter().chain(usable.map(Some)) {
            if (candidate.is_some() || !input.required)
                && !candidates.contains(&candidate)
                && candidates.len() < MOST_CANDIDATES
            {
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// Values that meet every rule. The inputs that come first in `order` are the likeliest to stay as they are.
    pub fn solve(&self, schemas: &Schemas, now: &Values, offers: &[Vec<Value>], order: &[usize]) -> Option<Values> {
        let mut values = now.clone();
        for group in self.groups(order) {
            let mut search = Search { rules: self, schemas, offers, order: &group, values, steps_left: MOST_STEPS };
            search.from(0).then_some(())?;
            values = search.values;
        }
        Some(values)
    }

    /// Inputs that no rule ties together are solved apart. In a group, each one after the first shares a rule with an
    /// earlier one, so that a wrong choice shows soon.
    fn groups(&self, order: &[usize]) -> Vec<Vec<usize>> {
        let (mut left, mut groups) = (order.to_vec(), vec![]);
        while !left.is_empty() {
            let mut group = vec![left.remove(0)];
            let is_tied = |input: &usize, group: &[usize]| {
                self.all
                    .iter()
                    .any(|rule| rule.inputs.contains(input) && rule.inputs.iter().any(|other| group.contains(other)))
            };
            while let Some(next) = left.iter().position(|input| is_tied(input, &group)) {
                group.push(left.remove(next));
            }
            groups.push(group);
        }
        groups
    }

    /// False only if no values can be found for inputs whose values are all within reach of the search.
    pub(crate) fn can_be_met(&self, schemas: &Schemas) -> bool {
        let nothing = vec![None; self.inputs.len()];
        let has_values =
            |position: usize| self.candidates(schemas, position, &nothing, &[]).iter().any(Option::is_some);
        let forward = Vec::from_iter(0..self.inputs.len());
        let orders = [forward.iter().rev().copied().collect(), forward.clone()];
        !forward.iter().copied().all(has_values)
            || orders
                .iter()
                .any(|order: &Vec<usize>| self.solve(schemas, &nothing, &vec![vec![]; order.len()], order).is_some())
    }
}

impl Search<'_> {
    fn from(&mut self, depth: usize) -> bool {
        let Some(&position) = self.order.get(depth) else { return true };
        let open = &self.order[depth + 1..];
        let is_decided =
            |inputs: &[usize]| inputs.contains(&position) && !inputs.iter().any(|input| open.contains(input));
        let before = self.values[position].clone();
        for candidate in self.rules.candidates(self.schemas, position, &self.values, &self.offers[position]) {
            let Some(steps_left) = self.steps_left.checked_sub(1) else { return false };
            self.steps_left = steps_left;
            self.values[position] = candidate;
            let holds = self
                .rules
                .all
                .iter()
                .filter(|rule| is_decided(&rule.inputs))
                .all(|rule| rule.predicate.holds(&self.values));
            if holds && self.from(depth + 1) {
                return true;
            }
        }
        self.values[position] = before;
        false
    }
}
