//! Values that differ so plainly that no usual collation or rounding can put them in another order.

use std::cmp::Ordering;

use restest_document::schema::Types;
use restest_model::needs::number_in;
use restest_model::{Input, Model};
use restest_plugin_api::{Value, json};

use crate::call::Pinned;
use crate::compare::instant;
use crate::markers::{MARKER_LENGTH, takes_free_text};

const LETTERS: [char; 3] = ['b', 'g', 'p'];
/// Compared as text, the first two sets come out in another order.
const NUMBERS: [[i64; 3]; 7] =
    [[9, 10, 20], [90, 100, 200], [1, 2, 3], [30, 40, 50], [1990, 2000, 2010], [0, 1, 2], [1000, 5000, 10_000]];
const DAYS: [&str; 3] = ["2031-03-10", "2031-06-15", "2031-09-20"];

/// Three values for a member of a creation, the least first.
pub fn rising_values(model: &Model, maker: usize, member: &Input) -> Option<[Pinned; 3]> {
    let fitting =
        |values: [Value; 3]| values.iter().all(|value| model.takes(member, value)).then(|| values.map(Pinned::Literal));
    let format = model.api.schemas.find(member.schema, |schema| schema.format.as_deref());
    match format {
        _ if !model.choices(member.schema).is_empty() => None,
        Some("date") => fitting(DAYS.map(Value::from)),
        Some("date-time") => fitting(DAYS.map(|day| json!(format!("{day}T12:00:00Z")))),
        _ if format == Some("decimal")
            || model.may_be(member.schema, Types::INTEGER)
            || model.may_be(member.schema, Types::NUMBER) =>
        {
            NUMBERS.into_iter().find_map(|numbers| fitting(numbers.map(Value::from)))
        }
        _ => takes_free_text(model, maker, &member.place, MARKER_LENGTH).then(|| LETTERS.map(Pinned::MarkerFrom)),
    }
}

/// How two values compare, if they differ and every usual collation agrees on it.
pub fn plain_order(a: &Value, b: &Value) -> Option<Ordering> {
    let order = match (a, b) {
        (Value::Number(_), Value::Number(_)) => number_in(a)?.partial_cmp(&number_in(b)?)?,
        (Value::String(first), Value::String(second)) => {
            match (instant(a).zip(instant(b)), number_in(a).zip(number_in(b))) {
                (Some((first, second)), _) => first.cmp(&second),
                (_, Some((one, other))) => one.partial_cmp(&other).filter(|order| *order == first.cmp(second))?,
                _ => initial(first)?.cmp(&initial(second)?),
            }
        }
        _ => return None,
    };
    order.is_ne().then_some(order)
}

/// The first letter of text that is sorted by it: no capital, no accent, no article and no UUID.
fn initial(text: &str) -> Option<char> {
    let is_a_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let has_an_article = ["a ", "an ", "the "].iter().any(|article| text.starts_with(article));
    text.chars().next().filter(|first| first.is_ascii_lowercase() && !is_a_uuid && !has_an_article)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_every_collation_agrees_on_has_an_order() {
        let table = [
            (json!(9), json!(10), Some(Ordering::Less)),
            (json!("pear"), json!("fig"), Some(Ordering::Greater)),
            (json!("2031-03-10"), json!("2031-06-15T12:00:00Z"), Some(Ordering::Less)),
            (json!("10.00"), json!("20.00"), Some(Ordering::Less)),
            (json!("9.00"), json!("10.00"), None),
            (json!("Pear"), json!("fig"), None),
            (json!("the ant"), json!("bee"), None),
            (json!("éclair"), json!("fig"), None),
            (json!("fig"), json!("fir"), None),
            (json!(3), json!(3), None),
            (json!(null), json!(3), None),
        ];
        for (a, b, expected) in table {
            assert_eq!(plain_order(&a, &b), expected, "{a} {b}");
        }
    }
}
