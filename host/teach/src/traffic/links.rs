//! Finds the values of a recorded request that an earlier reply gave.

use foldhash::{HashMap, HashSet};
use restest_document::Api;
use restest_plugin_api::{Case, Location};
use restest_text::{child, scalar_text, words};
use restest_wire::place::{name_of, spots};
use serde_json::Value;

use super::exchange::Exchange;
use super::recorded::Link;

const MOST_REMEMBERED: usize = 100_000;
const MOST_OF_A_REPLY: usize = 200;
const MOST_GIVERS: usize = 4;
const LONGEST: usize = 512;
/// A shorter value may be the same by chance, so it counts only under a name that says it identifies something.
const SHORTEST_UNNAMED: usize = 6;

#[derive(PartialEq)]
struct Giver {
    operation: usize,
    from: String,
}

/// What replies have given, by its text.
#[derive(Default)]
pub(super) struct Given(HashMap<String, Vec<Giver>>);

fn is_an_id_name(name: &str) -> bool {
    words(name).last().is_some_and(|last| ["id", "pk", "uuid", "number", "index", "location"].contains(&last.as_str()))
}

/// Dates and plain words turn up in many places without one coming from another.
fn is_distinctive(text: &str) -> bool {
    let is_a_date = text.get(4..5) == Some("-")
        && text.get(7..8) == Some("-")
        && text[..4].bytes().all(|byte| byte.is_ascii_digit());
    text.len() >= SHORTEST_UNNAMED
        && !is_a_date
        && !text.contains(' ')
        && !text.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn scalars(value: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    match value {
        _ if found.len() >= MOST_OF_A_REPLY => {}
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| scalars(member, &child(pointer, name), found))
        }
        // In a live reply, the first element is the one that is likeliest to be there.
        Value::Array(items) => items.iter().for_each(|item| scalars(item, &child(pointer, "0"), found)),
        Value::String(_) | Value::Number(_) => {
            found.extend(scalar_text(value).map(|text| (format!("$response.body#{pointer}"), text)))
        }
        _ => {}
    }
}

impl Given {
    pub fn hear(&mut self, api: &Api, operation: usize, case: &Case, exchange: &Exchange) {
        if self.0.len() > MOST_REMEMBERED {
            self.0.clear();
        }
        let mut found = vec![];
        exchange.reply.iter().for_each(|reply| scalars(reply, "", &mut found));
        for (name, value) in
            exchange.reply_headers.iter().filter(|(name, _)| name != "set-cookie" && !name.starts_with("content-"))
        {
            found.push(match value.trim_end_matches('/').rsplit_once('/').filter(|_| name == "location") {
                Some((_, last)) => ("$response.header.location#0".into(), last.into()),
                None => (format!("$response.header.{name}"), value.clone()),
            });
        }
        let echoed: HashSet<String> =
            spots(&api.operations[operation], case).iter().filter_map(|spot| scalar_text(spot.value)).collect();
        for (from, text) in found {
            let is_an_id = is_an_id_name(from.trim_end_matches("#0"));
            if text.len() <= LONGEST && (is_an_id || (is_distinctive(&text) && !echoed.contains(&text))) {
                let (givers, giver) = (self.0.entry(text).or_default(), Giver { operation, from });
                if !givers.contains(&giver) && givers.len() < MOST_GIVERS {
                    givers.push(giver);
                }
            }
        }
    }

    pub fn links_in(&self, api: &Api, operation: usize, case: &Case) -> Vec<Link> {
        let own = &api.operations[operation];
        let link = |spot: restest_wire::place::Spot<'_>| {
            let text = scalar_text(spot.value)?;
            let name = name_of(spot.place.trim_end_matches("[]"));
            let likelihood = |giver: &&Giver| {
                let theirs = &api.operations[giver.operation];
                let is_its_parent = spot.root.location == Location::Path && own.template.starts_with(&theirs.template);
                let shares_a_word = words(name).iter().any(|word| word != "id" && words(&theirs.name).contains(word));
                (is_its_parent || shares_a_word, !theirs.is_safe(), theirs.template.trimmed().len())
            };
            let givers =
                self.0.get(&text)?.iter().filter(|giver| giver.operation != operation || is_distinctive(&text));
            let giver = givers.rev().max_by_key(likelihood)?;
            let is_meant = is_distinctive(&text)
                || (likelihood(&giver).0 && (spot.root.location == Location::Path || is_an_id_name(name)));
            is_meant.then(|| Link {
                place: spot.place.clone(),
                pointer: spot.pointer.clone(),
                operation: giver.operation,
                from: giver.from.clone(),
            })
        };
        spots(own, case).into_iter().filter_map(link).collect()
    }
}
