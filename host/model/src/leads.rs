//! From the name of a place to where in memory its value may be.

use restest_text::words;

use crate::identifiers::is_identifier;
use crate::vocabulary::add_new;

/// Roles that people play, under names that no collection has.
pub(crate) const PEOPLE: [&str; 9] =
    ["owner", "assignee", "author", "reviewer", "member", "collaborator", "creator", "recipient", "manager"];

#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    /// A noun, for the records about such things, or `.field`, for the records that have such a field.
    pub pool: String,
    /// The likeliest fields. With `any_identifier`, others that identify the record may do too.
    pub fields: Vec<String>,
    pub any_identifier: bool,
    pub weight: f64,
    /// It comes from the place's own name, not from a guess.
    pub is_direct: bool,
}

impl Lead {
    pub fn noun(noun: &str, fields: Vec<String>, any_identifier: bool, weight: f64) -> Self {
        Self { pool: noun.into(), fields, any_identifier, weight, is_direct: weight >= 1.0 }
    }

    fn field(pool: String, field: &str, weight: f64) -> Self {
        Self { pool, fields: vec![field.into()], any_identifier: false, weight, is_direct: weight >= 1.0 }
    }
}

/// Where a bare `name` or `id` that worked in a path is kept for the rest of its part of the API.
pub fn area_pool(area: &str, field: &str) -> String {
    format!(".{field}@{area}")
}

/// Adds to the `known` leads of a kind those that follow from one of its gap's names.
pub(crate) fn extend_for_gap(known: &mut Vec<Lead>, name: &str, nouns: &[String], described: &[String], area: &str) {
    const MOST_LEADS: usize = 24;
    let parts = words(name);
    let (whole, last) = (parts.concat(), parts.last().cloned().unwrap_or_default());

    let fields = vec![whole.clone(), if last.ends_with("name") { "name".into() } else { last.clone() }];
    let mut leads: Vec<Lead> = nouns.iter().map(|noun| Lead::noun(noun, fields.clone(), true, 4.0)).collect();
    leads.extend(described.iter().map(|noun| Lead::noun(noun, fields.clone(), true, 0.8)));
    match is_identifier(&whole) {
        true => leads.push(Lead::field(area_pool(area, &whole), &whole, 0.3)),
        false => leads.extend(for_name(&parts, 1.0)),
    }
    for lead in leads {
        let is_new = known.iter().all(|other| (&other.pool, &other.fields) != (&lead.pool, &lead.fields));
        if is_new && known.len() < MOST_LEADS {
            known.push(lead);
        }
    }
}

/// `parent_task_run_id` may be a field of that name, or the `id` of a `parenttaskrun`, a `taskrun` or a `run`.
pub fn for_name(parts: &[String], weight: f64) -> Vec<Lead> {
    let whole = parts.concat();
    let mut leads = vec![Lead::field(format!(".{whole}"), &whole, weight)];
    let (stem, field) = match parts.split_last() {
        Some((last, stem)) if is_identifier(last) && !stem.is_empty() => (stem.to_vec(), Some(last.clone())),
        Some((last, stem)) if last.len() > 4 && last.ends_with("name") => {
            ([stem, &[last[..last.len() - 4].into()]].concat(), Some("name".into()))
        }
        _ => (parts.to_vec(), None),
    };
    for start in 0..stem.len() {
        let fields = field.iter().cloned().chain([whole.clone()]).collect();
        let weight = weight * if field.is_some() { 6.0 } else { 2.0 } / (1 + 4 * start) as f64;
        leads.push(Lead::noun(&stem[start..].concat(), fields, field.as_deref() != Some("id"), weight));
        if start > 0 {
            let ending = parts[start..].concat();
            leads.push(Lead::field(format!(".{ending}"), &ending, weight / 8.0));
        }
    }
    if stem.last().is_some_and(|word| PEOPLE.contains(&word.as_str())) {
        leads.push(Lead::noun("user", field.into_iter().collect(), true, weight));
    }
    leads
}

/// The known nouns in the first sentence of a description.
pub fn described(description: Option<&str>, knows: &dyn Fn(&str) -> bool) -> Vec<String> {
    let parts = words(description.and_then(|text| text.split(". ").next()).unwrap_or_default());
    let mut nouns = vec![];
    for start in 0..parts.len().min(24) {
        let longest = (start + 1..=parts.len().min(start + 3)).rev().map(|end| parts[start..end].concat());
        add_new(&mut nouns, longest.filter(|noun| knows(noun) && !["id", "name"].contains(&noun.as_str())).take(1));
    }
    nouns.truncate(2);
    nouns
}

/// The kinds of thing that a place of this name may refer to.
pub fn referred_nouns(name: &str) -> impl Iterator<Item = String> + use<> {
    for_name(&words(name), 1.0).into_iter().map(|lead| lead.pool).filter(|pool| !pool.starts_with('.'))
}
