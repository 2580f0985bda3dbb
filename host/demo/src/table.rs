use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value};

/// So that a long run can't fill the memory.
const MOST_ROWS: usize = 5_000;

pub type Row = Map<String, Value>;

#[derive(Default)]
pub struct Table {
    pub rows: BTreeMap<i64, Row>,
    pub last_id: i64,
    /// The id of each of the latest creations, the oldest first. Ids needn't rise, so they can't tell age.
    arrivals: VecDeque<i64>,
}

pub fn now() -> Value {
    jiff::Timestamp::now().to_string().into()
}

impl Table {
    pub fn add(&mut self, row: Row) -> Row {
        self.last_id += 1;
        self.put(self.last_id, row)
    }

    pub fn put(&mut self, id: i64, mut row: Row) -> Row {
        if !self.rows.contains_key(&id) {
            self.make_room_for(id);
        }
        let created = self.rows.get(&id).map_or_else(now, |old| old["createdAt"].clone());
        row.extend([
            ("id".into(), id.into()),
            ("createdAt".into(), created),
            ("updatedAt".into(), now()),
            ("views".into(), 0.into()),
        ]);
        self.rows.insert(id, row.clone());
        row
    }

    fn make_room_for(&mut self, id: i64) {
        // An id that was deleted and is used again starts a new life.
        self.arrivals.retain(|earlier| *earlier != id);
        self.arrivals.push_back(id);
        if self.arrivals.len() > MOST_ROWS
            && let Some(oldest) = self.arrivals.pop_front()
        {
            self.rows.remove(&oldest);
        }
    }

    /// Reading counts as a view.
    pub fn view(&mut self, id: i64) -> Option<&mut Row> {
        let row = self.rows.get_mut(&id)?;
        row["views"] = (row["views"].as_i64().unwrap_or_default() + 1).into();
        Some(row)
    }

    pub fn find(&self, member: &str, value: &Value) -> Option<i64> {
        self.rows.iter().rev().find(|(_, row)| row.get(member) == Some(value)).map(|(id, _)| *id)
    }

    /// The latest rows, in an envelope.
    pub fn page(&self, limit: usize, keep: impl Fn(&Row) -> bool) -> Value {
        let items: Vec<&Row> = self.rows.values().rev().take(200).filter(|row| keep(row)).take(limit).collect();
        serde_json::json!({ "items": items })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_forgets_its_oldest_row_whatever_the_ids() {
        let (mut table, most) = (Table::default(), MOST_ROWS as i64);
        (1..=most).rev().for_each(|id| _ = table.put(id, Row::new()));
        table.rows.remove(&most);
        for id in [most, 1, 0, -1] {
            table.put(id, Row::new());
        }
        assert!(table.rows.keys().copied().eq((-1..=most - 3).chain([most])));
    }
}
