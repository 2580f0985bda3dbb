//! One machine's part of the operations. It follows from the document alone, so every machine works out the same.

use std::collections::BTreeMap;

use restest_document::schema::SchemaId;
use restest_document::{Api, Operation, Piece};

use restest_model::leads::referred_nouns;
use restest_model::{Model, Role};

const DEEPEST_REFERENCE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

/// The first fixed segments of a path. A collection and its items have the same, so a series stays on one machine.
fn group_of(operation: &Operation, depth: usize) -> Vec<&str> {
    let fixed = operation.template.trimmed().iter().filter_map(|segment| match &segment[..] {
        [Piece::Text(text)] => Some(text.as_str()),
        _ => None,
    });
    fixed.take(depth).collect()
}

fn split(api: &Api, operations: Vec<usize>, depth: usize, most: usize, groups: &mut Vec<Vec<usize>>) {
    let goes_deeper = operations.iter().any(|position| group_of(&api.operations[*position], depth).len() == depth);
    if operations.len() <= most || !goes_deeper {
        return groups.push(operations);
    }
    let mut parts: BTreeMap<Vec<&str>, Vec<usize>> = BTreeMap::new();
    for position in operations {
        parts.entry(group_of(&api.operations[position], depth)).or_default().push(position);
    }
    parts.into_values().for_each(|part| split(api, part, depth + 1, most, groups));
}

impl Shard {
    pub(crate) fn part_of(self, api: &Api, operations: &[usize]) -> Vec<usize> {
        let mut groups = vec![];
        split(api, operations.to_vec(), 1, operations.len().div_ceil(self.count), &mut groups);
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        let mut parts: Vec<Vec<usize>> = vec![vec![]; self.count.min(groups.len())];
        for group in groups {
            parts.iter_mut().min_by_key(|part| part.len()).into_iter().for_each(|lightest| lightest.extend(&group));
        }
        let mut own = parts.into_iter().nth(self.index - 1).unwrap_or_default();
        own.sort_unstable();
        own
    }
}

fn member_nouns(api: &Api, schema: SchemaId, depth: usize, nouns: &mut Vec<String>) {
    let parts = api.schemas.parts(api.schemas.items(schema).unwrap_or(schema), true);
    for (name, member) in parts.iter().flat_map(|part| &api.schemas[*part].properties) {
        nouns.extend(referred_nouns(name));
        if depth < DEEPEST_REFERENCE && nouns.len() < 2_000 {
            member_nouns(api, *member, depth + 1, nouns);
        }
    }
}

/// The operations outside `own` that make the things that it names, or list them where nothing makes them.
pub(crate) fn suppliers(api: &Api, model: &Model, own: &[usize], others: &[usize]) -> Vec<usize> {
    let (abouts, mut needed, mut next) = (&model.operations, own.to_vec(), 0);
    while let Some(&position) = needed.get(next) {
        next += 1;
        let (operation, mut nouns) = (&api.operations[position], vec![]);
        operation.parameters.iter().for_each(|parameter| nouns.extend(referred_nouns(&parameter.name)));
        operation.body.iter().for_each(|body| member_nouns(api, body.media[0].schema, 1, &mut nouns));
        let with_role = |role| others.iter().copied().filter(move |other| abouts[*other].role == role);
        let mut found: Vec<usize> = vec![];
        for kind in &abouts[position].chain {
            let makers: Vec<usize> =
                with_role(Role::Create).filter(|other| abouts[*other].makes.contains(kind)).collect();
            let lists = with_role(Role::List).chain(with_role(Role::Read));
            found.extend(lists.filter(|other| makers.is_empty() && abouts[*other].members.contains(kind)));
            found.extend(makers);
        }
        found.extend(
            with_role(Role::Create).filter(|other| abouts[*other].nouns.iter().any(|noun| nouns.contains(noun))),
        );
        for supplier in found {
            if !needed.contains(&supplier) {
                needed.push(supplier);
            }
        }
    }
    needed.split_off(own.len())
}
