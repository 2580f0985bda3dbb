//! Which inputs of a list may sort it, and the values that ask for each member in each direction.

use restest_document::schema::Types;
use restest_plugin_api::Value;
use restest_text::words;
use restest_wire::place::name_of;

use super::listing::Listing;
use crate::inputs::Input;
use crate::model::Model;

const SORTS: [&str; 10] =
    ["sort", "sortby", "sortfield", "sortkey", "sortcolumn", "sorting", "order", "orderby", "ordering", "orderfield"];
const DIRECTIONS: [&str; 7] = ["order", "direction", "dir", "sortorder", "sortdir", "sortdirection", "orderdirection"];
const REVERSERS: [&str; 5] = ["desc", "descending", "reverse", "reversed", "sortdesc"];
/// Two names for one order, whose member the document doesn't give.
const OPPOSITES: [[&str; 2]; 3] = [["oldest", "newest"], ["oldest", "latest"], ["oldest", "recent"]];
const OF_A_MINUS: [&str; 5] = ["`-", "'-", "\"-", " - ", "minus"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Rising,
    Falling,
}

/// One way to ask for an order.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub values: Vec<(String, Value)>,
    /// Only if it is said in so many words.
    pub direction: Option<Direction>,
    /// The document gives these very values. Otherwise they are a guess at its syntax.
    pub is_documented: bool,
}

#[derive(Clone, Debug)]
pub struct Sorting {
    /// The key of its name.
    pub member: Option<String>,
    pub forward: Order,
    /// The likeliest first.
    pub backward: Vec<Order>,
}

fn direction_of(word: &str) -> Option<Direction> {
    match word {
        "asc" | "ascending" => Some(Direction::Rising),
        "desc" | "descending" => Some(Direction::Falling),
        _ => None,
    }
}

/// The member in a value such as `-name` or `NAME_DESC`, whether it is reversed, and the direction that it states.
fn parse(value: &str) -> (String, bool, Option<Direction>) {
    let mut parts = words(value);
    let stated = parts.iter().find_map(|word| direction_of(word));
    parts.retain(|word| direction_of(word).is_none());
    (parts.concat(), value.starts_with('-') || stated == Some(Direction::Falling), stated)
}

fn order(input: &Input, value: impl Into<Value>, direction: Option<Direction>, is_documented: bool) -> Order {
    Order { values: vec![(input.place.clone(), value.into())], direction, is_documented }
}

impl Model {
    /// The two orders of an input that gives only a direction.
    fn directions(&self, input: &Input) -> Option<[Order; 2]> {
        let choices = self.choices(input.schema);
        let named = |wanted: &dyn Fn(&str) -> bool| {
            choices.iter().find(|choice| choice.as_str().is_some_and(|text| wanted(&text.to_lowercase()))).cloned()
        };
        let stated = |direction| {
            let choice = named(&|text| direction_of(text) == Some(direction))?;
            Some(order(input, choice, Some(direction), true))
        };
        if input.is_named(&REVERSERS) && self.may_be(input.schema, Types::BOOLEAN) {
            return Some([false, true].map(|flag| order(input, flag, None, true)));
        } else if choices.is_empty() && input.is_named(&DIRECTIONS) && input.says(&["asc"]) && input.says(&["desc"]) {
            let orders = [("asc", Direction::Rising), ("desc", Direction::Falling)];
            return Some(orders.map(|(word, direction)| order(input, word, Some(direction), true)));
        }
        let opposites = |names: &[&str; 2]| {
            let [first, second] = names.map(|name| Some(order(input, named(&|text| text == name)?, None, true)));
            Some([first?, second?])
        };
        let by_words = stated(Direction::Rising).zip(stated(Direction::Falling)).map(<[Order; 2]>::from);
        by_words.or_else(|| OPPOSITES.iter().find_map(opposites).filter(|_| input.is_named(&SORTS)))
    }

    fn listed_sortings(&self, input: &Input) -> Vec<Sorting> {
        let choices = self.choices(input.schema);
        let parsed: Vec<_> = choices.iter().filter_map(|choice| Some((choice, parse(choice.as_str()?)))).collect();
        let mut sortings: Vec<Sorting> = vec![];
        for is_backward in [false, true] {
            for (choice, (member, _, stated)) in parsed.iter().filter(|(_, (_, reversed, _))| *reversed == is_backward)
            {
                let asked = order(input, (*choice).clone(), *stated, true);
                match sortings.iter_mut().find(|known| known.member.as_ref() == Some(member)) {
                    Some(known) if is_backward => known.backward.push(asked),
                    Some(_) => {}
                    None => sortings.push(Sorting { member: Some(member.clone()), forward: asked, backward: vec![] }),
                }
            }
        }
        sortings
    }

    /// For an input that takes any text: the members of the creation, those that its description names first.
    fn guessed_sortings(&self, input: &Input, maker: usize) -> Vec<Sorting> {
        let sorting = |member: Input| {
            let name = name_of(&member.place);
            let is_a_letter = |c: char| c.is_alphanumeric() || c == '_';
            let is_named = input.description.split(|c| !is_a_letter(c)).any(|word| word == name.to_lowercase());
            let falling = Some(Direction::Falling);
            let mut backward = vec![
                order(input, format!("-{name}"), None, input.says(&OF_A_MINUS)),
                order(input, format!("{name} desc"), falling, input.place.starts_with('$')),
                order(input, format!("{name},desc"), falling, input.says(&[",desc", ",(asc|desc)"])),
                order(input, format!("{name}:desc"), falling, input.says(&[":desc"])),
            ];
            backward.sort_by_key(|order| !order.is_documented);
            // A description that names a member beside a syntax of its own doesn't promise that the bare name will do.
            let forward = order(input, name, None, is_named && !input.says(&[":asc", ",asc", " asc"]));
            Sorting { member: Some(member.words.concat()), forward, backward }
        };
        let members = self.own_members(maker).into_iter().filter(|member| !member.place.ends_with("[]"));
        let mut sortings: Vec<Sorting> = members.map(sorting).collect();
        sortings.sort_by_key(|sorting| !sorting.forward.is_documented);
        sortings
    }

    pub fn sortings(&self, listing: &Listing) -> Vec<Sorting> {
        let inputs = self.inputs(listing.operation);
        let direction = inputs.iter().find_map(|input| Some((input, self.directions(input)?)));
        let is_the_key = |input: &&Input| {
            input.is_named(&SORTS) && direction.as_ref().is_none_or(|(other, _)| other.place != input.place)
        };
        let Some(key) = inputs.iter().find(is_the_key) else {
            let alone = direction.map(|(_, [forward, back])| Sorting { member: None, forward, backward: vec![back] });
            return Vec::from_iter(alone);
        };
        let mut sortings = self.listed_sortings(key);
        if let Some(maker) = listing.maker.filter(|_| sortings.is_empty() && self.may_be(key.schema, Types::STRING)) {
            sortings = self.guessed_sortings(key, maker);
        }
        if let Some((_, [forward, backward])) = direction {
            for sorting in sortings.iter_mut().filter(|sorting| sorting.forward.direction.is_none()) {
                let key = sorting.forward.clone();
                let with = |order: &Order| Order { values: [&key.values[..], &order.values].concat(), ..order.clone() };
                sorting.forward = Order { is_documented: key.is_documented, ..with(&forward) };
                sorting.backward = vec![with(&backward)];
            }
        }
        sortings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_names_a_member_and_may_reverse_it() {
        let table = [
            ("name", "name", false, None),
            ("-created_at", "createdat", true, None),
            ("NAME_DESC", "name", true, Some(Direction::Falling)),
            ("price:asc", "price", false, Some(Direction::Rising)),
            ("titleDescending", "title", true, Some(Direction::Falling)),
            ("description", "description", false, None),
        ];
        for (value, member, is_reversed, stated) in table {
            assert_eq!(parse(value), (member.into(), is_reversed, stated), "{value}");
        }
    }
}
