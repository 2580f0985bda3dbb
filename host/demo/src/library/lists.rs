//! Five lists, each in the style of another framework.

use std::cmp::Ordering;

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};
use crate::table::Row;

const USUAL_PAGE: usize = 5;
/// The document allows twice as many.
const LARGEST_PAGE_OF_TITLES: usize = 50;
/// A new reader takes this long to get into the list.
const INDEX_LAG: jiff::SignedDuration = jiff::SignedDuration::from_millis(100);

fn number(call: &Call, name: &str) -> Option<usize> {
    call.query.get(name)?.as_u64().map(|number| number.min(1 << 30) as usize)
}

fn equals(row: &Row, member: &str, wanted: Option<&Value>) -> bool {
    wanted.is_none_or(|wanted| row.get(member) == Some(wanted))
}

/// Letter case doesn't count, and ties stay in the order of their ids.
fn sort(rows: &mut [&Row], member: &str, is_reversed: bool, numbers_as_text: bool) {
    rows.sort_by_cached_key(|row| match row.get(member) {
        Some(Value::Number(number)) if !numbers_as_text => (number.as_i64(), String::new()),
        Some(Value::String(text)) => (None, text.to_lowercase()),
        other => (None, other.map(Value::to_string).unwrap_or_default()),
    });
    if is_reversed {
        rows.reverse();
    }
}

fn cut<'a>(rows: &[&'a Row], start: usize, size: usize) -> Vec<&'a Row> {
    rows.iter().skip(start).take(size).copied().collect()
}

impl Shop {
    /// `None` for an operation that is someone else's.
    pub(super) fn list(&mut self, operation: &str, call: &Call) -> Option<Reply> {
        Some(match operation {
            "listTitles" => self.titles(call),
            "listReaders" => self.readers(call),
            "listNotices" => self.notices(call),
            "listRooms" => self.rooms(call),
            "listFines" => self.fines(call),
            _ => return None,
        })
    }

    fn titles(&mut self, call: &Call) -> Reply {
        let faulty = self.faulty;
        let all = self.table("titles").rows.values();
        let mut rows: Vec<&Row> = all.filter(|row| equals(row, "genre", call.query.get("genre"))).collect();
        let ordering = call.text("ordering").unwrap_or_default();
        if let member @ ("name" | "pages") = ordering.trim_start_matches('-') {
            // Planted: 10 pages come before 9.
            sort(&mut rows, member, ordering.starts_with('-'), faulty);
        }
        let skip = number(call, "skip").unwrap_or(0);
        // Planted: every page but the first starts a row late.
        let start = skip + usize::from(faulty && skip > 0);
        let size = number(call, "limit").unwrap_or(USUAL_PAGE).min(LARGEST_PAGE_OF_TITLES);
        Reply::json(200, json!({"items": cut(&rows, start, size)}))
    }

    fn readers(&mut self, call: &Call) -> Reply {
        let faulty = self.faulty;
        let indexed_until = jiff::Timestamp::now() - INDEX_LAG;
        let is_new = |row: &&Row| {
            row["createdAt"]
                .as_str()
                .and_then(|at| at.parse::<jiff::Timestamp>().ok())
                .is_some_and(|at| at > indexed_until)
        };
        let mut rows: Vec<&Row> = self.table("readers").rows.values().rev().skip_while(is_new).collect();
        rows.reverse();
        // Planted: the age is never looked at.
        if let Some(least) = number(call, "min_age").filter(|_| !faulty) {
            rows.retain(|row| row.get("age").and_then(Value::as_u64).is_some_and(|age| age >= least as u64));
        }
        if let Some(member) = call.text("sort") {
            // Planted: nor is the direction.
            sort(&mut rows, member, !faulty && call.text("order") == Some("desc"), false);
        }
        let size = number(call, "per_page").unwrap_or(USUAL_PAGE);
        let results = cut(&rows, (number(call, "page").unwrap_or(1) - 1) * size, size);
        Reply::json(200, json!({"count": rows.len(), "results": results}))
    }

    fn notices(&mut self, call: &Call) -> Reply {
        let faulty = self.faulty;
        let after = match call.text("after").map(|cursor| i64::from_str_radix(cursor.strip_prefix("n-")?, 16).ok()) {
            Some(None) => return Reply::refusal(400, "that cursor isn't one of ours"),
            cursor => cursor.flatten().unwrap_or(i64::MAX),
        };
        // Planted: the row that a cursor names comes again.
        let is_further = |id: &i64| matches!((id.cmp(&after), faulty), (Ordering::Less, _) | (Ordering::Equal, true));
        // Planted: false is taken for no filter at all.
        let urgent = call.query.get("filter[urgent]").filter(|wanted| !faulty || **wanted == true);
        let is_wanted =
            |row: &&Row| equals(row, "topic", call.query.get("filter[topic]")) && equals(row, "urgent", urgent);
        let size = number(call, "page[size]").unwrap_or(USUAL_PAGE);
        let all = self.table("notice index").rows.iter().rev().filter(|(id, _)| is_further(id));
        let rows: Vec<&Row> = all.map(|(_, row)| row).filter(is_wanted).take(size + 1).collect();
        let last = rows.get(size).and(rows[..size.min(rows.len())].last()).and_then(|last| last["id"].as_i64());
        Reply::json(
            200,
            json!({"data": cut(&rows, 0, size), "meta": {"nextCursor": last.map(|id| format!("n-{id:x}"))}}),
        )
    }

    /// `size` is a room's, and not a page's.
    fn rooms(&mut self, call: &Call) -> Reply {
        let faulty = self.faulty;
        let name = match call.text("$filter").map(|filter| filter.strip_prefix("name eq '")?.strip_suffix('\'')) {
            Some(None) => return Reply::refusal(400, "that expression can't be read"),
            name => name.flatten().map(|name| Value::from(name.replace("''", "'"))),
        };
        let is_wanted = |row: &&Row| equals(row, "name", name.as_ref()) && equals(row, "size", call.query.get("size"));
        let mut rows: Vec<&Row> = self.table("rooms").rows.values().filter(is_wanted).collect();
        match call.text("$orderby").map(|order| (order.trim_end_matches(" desc"), order.ends_with(" desc"))) {
            Some((member @ ("name" | "size"), is_reversed)) => sort(&mut rows, member, is_reversed, false),
            Some(_) => return Reply::refusal(400, "rooms can't be sorted by that"),
            None => {}
        }
        // Planted: `$top` is never read.
        let size = number(call, "$top").filter(|_| !faulty).unwrap_or(USUAL_PAGE);
        Reply::json(200, json!({"value": cut(&rows, number(call, "$skip").unwrap_or(0), size)}))
    }

    /// `offset` counts pages.
    fn fines(&mut self, call: &Call) -> Reply {
        let rows: Vec<&Row> = self.table("fine index").rows.values().rev().collect();
        let (page, size) = (number(call, "offset").unwrap_or(0), number(call, "pageSize").unwrap_or(USUAL_PAGE));
        let reply = Reply::json(200, json!(cut(&rows, page * size, size)));
        let next = format!("</library/fines?offset={}&pageSize={size}>; rel=\"next\"", page + 1);
        if rows.len() > (page + 1) * size { reply.with("link", next) } else { reply }
    }
}
