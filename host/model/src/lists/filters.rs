//! Which inputs of a list may choose its rows by a member that a creation sets.

use restest_document::schema::Types;
use restest_text::words;
use restest_wire::place::name_of;

use super::listing::Listing;
use crate::inputs::Input;
use crate::model::Model;
use crate::vocabulary::is_envelope;

const SEARCHES: [&str; 7] = ["q", "query", "search", "term", "keyword", "searchterm", "searchtext"];
const LEADING: [&str; 5] = ["filter", "where", "by", "with", "query"];
const EQUALS: [&str; 11] =
    ["eq", "equal", "exact", "iexact", "in", "any", "is", "filter", "contain", "icontain", "like"];
const AT_LEAST: [&str; 8] = ["min", "minimum", "gt", "gte", "ge", "from", "after", "since"];
const AT_MOST: [&str; 8] = ["max", "maximum", "lt", "lte", "le", "to", "before", "until"];
/// These choose how rows are shown at least as often as which rows.
const PRESENTATION: [&str; 17] = [
    "lang",
    "language",
    "locale",
    "currency",
    "format",
    "timezone",
    "unit",
    "version",
    "field",
    "include",
    "expand",
    "view",
    "ref",
    "sort",
    "order",
    "direction",
    "mode",
];
const OF_A_FILTER: [&str; 9] =
    ["filter", "only", "match", "search", "restrict", "narrow", "whose", "with this", "with the given"];
/// A description this short only says the name again.
const FEW_WORDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equals,
    /// An OData expression, `name eq 'text'`.
    Expression,
    /// It looks for text in members that the document doesn't name.
    Search,
    AtLeast,
    AtMost,
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub input: Input,
    /// Of the creation. A search or an expression has none of its own.
    pub member: Option<Input>,
    pub comparison: Comparison,
    /// The document gives it no other possible purpose, so that doing nothing is a fault.
    pub is_sure: bool,
}

/// The ways to read a name as a member's name and a comparison.
fn readings(mut name: &[String], nouns: &[String]) -> Vec<(String, Comparison)> {
    let mut all = vec![];
    let comparison = |word: &String| {
        let lists =
            [(&EQUALS[..], Comparison::Equals), (&AT_LEAST, Comparison::AtLeast), (&AT_MOST, Comparison::AtMost)];
        lists.into_iter().find(|(list, _)| list.contains(&word.as_str())).map(|(_, comparison)| comparison)
    };
    while let (Some((first, rest)), Some((last, start))) = (name.split_first(), name.split_last()) {
        all.push((name.concat(), Comparison::Equals));
        all.extend(comparison(last).map(|comparison| (start.concat(), comparison)));
        all.extend(comparison(first).map(|comparison| (rest.concat(), comparison)));
        match (1..name.len()).find(|end| nouns.contains(&name[..*end].concat())) {
            Some(end) => name = &name[end..],
            None if LEADING.contains(&first.as_str()) => name = rest,
            None => break,
        }
    }
    all
}

impl Model {
    /// The members of the thing itself that a creation may set, inside any envelope.
    pub fn own_members(&self, maker: usize) -> Vec<Input> {
        let is_its_own = |input: &Input| {
            let Some(path) = input.place.strip_prefix("body.") else { return false };
            let mut holders = path.split('.').rev().skip(1);
            holders.all(|holder| !holder.ends_with("[]") && is_envelope(&words(holder).concat()))
        };
        let by_its_name = |input: Input| Input { words: words(name_of(&input.place)), ..input };
        self.inputs(maker).into_iter().filter(is_its_own).map(by_its_name).collect()
    }

    pub fn filters(&self, listing: &Listing) -> Vec<Filter> {
        let Some(maker) = listing.maker else { return vec![] };
        let members = self.own_members(maker);
        let nouns = &self.operations[listing.operation].nouns;
        let filter = |input: Input| {
            let is_text = self.may_be(input.schema, Types::STRING) && self.choices(input.schema).is_empty();
            let named = readings(&input.words, nouns).into_iter().find_map(|(name, comparison)| {
                Some((members.iter().find(|member| member.words.concat() == name)?, comparison))
            });
            let (member, comparison) = match named {
                Some((member, comparison)) => (Some(member.clone()), comparison),
                None if is_text && input.is_named(&["filter"]) => {
                    (input.place.starts_with('$') || input.says(&["odata", " eq "])).then_some(())?;
                    (None, Comparison::Expression)
                }
                None if is_text && input.is_named(&SEARCHES) => (None, Comparison::Search),
                None => return None,
            };
            let is_terse = input.description.split_whitespace().count() <= FEW_WORDS;
            let is_sure = input.says(&OF_A_FILTER) || (is_terse && !input.is_named(&PRESENTATION));
            Some(Filter { input, member, comparison, is_sure })
        };
        let is_sure_size =
            |input: &Input| listing.size.iter().any(|size| size.is_sure && size.input.place == input.place);
        let is_a_position = |input: &Input| listing.positions.iter().any(|one| one.input.place == input.place);
        let inputs = self.inputs(listing.operation).into_iter();
        inputs.filter(|input| !is_sure_size(input) && !is_a_position(input)).filter_map(filter).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_as_a_member_and_a_comparison() {
        let table = [
            ("price", Some(Comparison::Equals)),
            ("filter[price]", Some(Comparison::Equals)),
            ("book_price", Some(Comparison::Equals)),
            ("minPrice", Some(Comparison::AtLeast)),
            ("price__lte", Some(Comparison::AtMost)),
            ("filter[price][gt]", Some(Comparison::AtLeast)),
            ("exclude_price", None),
            ("price_not", None),
            ("author_price", None),
        ];
        for (name, expected) in table {
            let reading = readings(&words(name), &["book".into()]).into_iter().find(|(member, _)| member == "price");
            assert_eq!(reading.map(|(_, comparison)| comparison), expected, "{name}");
        }
    }
}
