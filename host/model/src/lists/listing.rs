//! Which reads are lists, what adds to them, and which of their inputs may page.

use restest_document::schema::{SchemaId, Types};

use crate::effects::Effect;
use crate::inputs::Input;
use crate::kinds::success_schema;
use crate::model::Model;

const SIZES: [&str; 18] = [
    "limit",
    "perpage",
    "pagesize",
    "pagelimit",
    "pagelength",
    "pagelen",
    "top",
    "take",
    "maxresult",
    "maxitem",
    "maxrecord",
    "maxpagesize",
    "itemperpage",
    "resultperpage",
    "rowperpage",
    "paginationlimit",
    "paginationpagesize",
    "paginationperpage",
];
/// These are as likely to be a member of what is listed.
const DOUBTFUL_SIZES: [&str; 9] = ["size", "count", "first", "max", "num", "row", "length", "n", "per"];
const OF_A_SIZE: [&str; 8] = [
    "per page",
    "page size",
    "size of the page",
    "number of results",
    "number of items",
    "number of records",
    "number of entries",
    "number of rows",
];
const OFFSETS: [&str; 8] =
    ["offset", "skip", "pageoffset", "startindex", "startat", "firstresult", "paginationoffset", "paginationstart"];
const DOUBTFUL_OFFSETS: [&str; 2] = ["start", "from"];
const OF_AN_OFFSET: [&str; 4] = ["to skip", "offset", "index of the first", "index from which"];
const PAGES: [&str; 7] = ["page", "pagenumber", "pagenum", "pageno", "pageindex", "currentpage", "paginationpage"];
const OF_A_PAGE: [&str; 3] = ["page number", "number of the page", "which page"];
const CURSORS: [&str; 10] = [
    "cursor",
    "pagecursor",
    "nextcursor",
    "startcursor",
    "pagetoken",
    "nexttoken",
    "nextpagetoken",
    "continuationtoken",
    "skiptoken",
    "paginationtoken",
];
const DOUBTFUL_CURSORS: [&str; 10] = [
    "after",
    "pageafter",
    "afterid",
    "startingafter",
    "sinceid",
    "marker",
    "continue",
    "continuation",
    "token",
    "next",
];
/// How deep in a reply its rows may be.
const MOST_DEPTH: usize = 3;
/// No list is asked for more than this at once.
const LARGEST_PAGE: u64 = 200;

#[derive(Clone, Debug)]
pub struct Size {
    pub input: Input,
    /// Its name or its description leaves no doubt.
    pub is_sure: bool,
    /// The sizes that the document allows, the least first.
    pub allowed: Vec<u64>,
}

impl Size {
    /// The least size that is no less than `wanted`, or else the largest.
    pub fn near(&self, wanted: u64) -> u64 {
        self.allowed.iter().find(|size| **size >= wanted).or(self.allowed.last()).copied().unwrap_or(wanted)
    }

    pub fn largest(&self) -> u64 {
        self.near(LARGEST_PAGE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    Rows,
    Pages,
    Cursor,
}

/// An input that may say where a page starts.
#[derive(Clone, Debug)]
pub struct Position {
    pub input: Input,
    pub counting: Counting,
    pub is_sure: bool,
    /// The number of the first row or page, if the document says.
    pub first: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub operation: usize,
    pub maker: Option<usize>,
    /// The maker's things go straight under this path. Otherwise only their nouns agree.
    pub is_of_its_maker: bool,
    pub size: Option<Size>,
    pub positions: Vec<Position>,
}

impl Listing {
    pub fn pages_with(&self, place: &str) -> bool {
        let mut inputs = self.positions.iter().map(|one| &one.input).chain(self.size.as_ref().map(|size| &size.input));
        inputs.any(|input| input.place == place)
    }
}

impl Model {
    /// `None` unless the operation is a read that may give a list.
    pub fn listing(&self, operation: usize) -> Option<Listing> {
        let declared = &self.api.operations[operation];
        let has_a_reply = matches!(declared.method.as_str(), "GET" | "POST" | "QUERY");
        let may_have_rows = success_schema(declared).is_none_or(|schema| self.may_hold_a_list(schema, MOST_DEPTH));
        if self.effects[operation] != Effect::Reads || !has_a_reply || !may_have_rows {
            return None;
        }
        let inputs = self.inputs(operation);
        let makers = self.makers_of_rows(operation);
        let is_beside = |maker: &usize| {
            let mut direct = self.operations[operation].members.iter().flat_map(|kind| self.makers(*kind));
            self.api.operations[*maker].template.trimmed() == declared.template.trimmed()
                || direct.any(|one| one.operation == *maker && one.is_direct)
        };
        let is_under_the_same =
            |maker: &usize| self.operations[*maker].chain.starts_with(&self.operations[operation].chain);
        let beside = makers.iter().copied().find(is_beside);
        Some(Listing {
            operation,
            maker: beside.or_else(|| makers.iter().copied().find(is_under_the_same)),
            is_of_its_maker: beside.is_some(),
            size: inputs.iter().filter_map(|input| self.as_size(input)).min_by_key(|size| !size.is_sure),
            positions: inputs.iter().filter_map(|input| self.as_position(input)).collect(),
        })
    }

    fn may_hold_a_list(&self, schema: SchemaId, depth: usize) -> bool {
        let schemas = &self.api.schemas;
        let parts = schemas.parts(schema, true);
        let mut members = parts.iter().flat_map(|part| &schemas[*part].properties).peekable();
        match members.peek() {
            None => schemas[schema].types.has(Types::ARRAY) || schemas[schema].types.has(Types::OBJECT),
            Some(_) => depth > 0 && members.any(|(_, member)| self.may_hold_a_list(*member, depth - 1)),
        }
    }

    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        self.allowed().filter_map(|operation| self.listing(operation))
    }

    /// The writes that may add to a list, or change or remove its rows.
    pub fn writes_to(&self, listing: &Listing) -> Vec<usize> {
        let mut writes = self.makers_of_rows(listing.operation);
        let kinds: Vec<usize> = writes.iter().flat_map(|maker| self.made_by(*maker)).map(|(kind, _)| kind).collect();
        writes.extend(kinds.iter().flat_map(|kind| self.users(*kind)));
        let path = self.api.operations[listing.operation].template.trimmed();
        writes.extend(self.allowed().filter(|other| self.api.operations[*other].template.trimmed() == path));
        writes.retain(|write| self.effects[*write] != Effect::Reads);
        writes
    }

    fn as_size(&self, input: &Input) -> Option<Size> {
        let is_described = input.says(&OF_A_SIZE) && !input.says(&OF_AN_OFFSET) && !input.is_named(&PAGES);
        let is_sure = input.is_named(&SIZES) || (is_described && input.is_named(&DOUBTFUL_SIZES));
        if !is_sure && !is_described && !input.is_named(&DOUBTFUL_SIZES) {
            return None;
        }
        let allowed: Vec<u64> = (1..=LARGEST_PAGE).filter(|size| self.takes(input, &(*size).into())).collect();
        (!allowed.is_empty()).then(|| Size { input: input.clone(), is_sure, allowed })
    }

    fn as_position(&self, input: &Input) -> Option<Position> {
        let is_a_number = self.may_be(input.schema, Types::INTEGER) || self.may_be(input.schema, Types::NUMBER);
        let is_a_page_token = input.is_named(&PAGES) && !is_a_number && input.says(&["cursor", "token"]);
        let (counting, is_sure) = if input.is_named(&CURSORS) || is_a_page_token {
            (Counting::Cursor, true)
        } else if input.is_named(&DOUBTFUL_CURSORS) {
            (Counting::Cursor, input.says(&["cursor"]))
        } else if input.is_named(&PAGES) || (is_a_number && input.says(&OF_A_PAGE) && !input.is_named(&SIZES)) {
            (Counting::Pages, true)
        } else if input.is_named(&OFFSETS) {
            (Counting::Rows, !input.says(&["zone", "utc"]))
        } else if is_a_number && input.is_named(&DOUBTFUL_OFFSETS) {
            (Counting::Rows, input.says(&OF_AN_OFFSET))
        } else {
            return None;
        };
        let by_default = self.default_of(input.schema).and_then(|value| value.as_u64()).filter(|first| *first <= 1);
        let first = by_default.or((!self.takes(input, &0.into())).then_some(1));
        let can_count = counting == Counting::Cursor || self.takes(input, &2.into());
        can_count.then(|| Position { input: input.clone(), counting, is_sure, first })
    }
}
