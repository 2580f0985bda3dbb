use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// So that a long run can't fill the memory.
const MOST_ROWS: usize = 5_000;

pub type Row = Map<String, Value>;

#[derive(Default)]
pub struct Table {
    pub rows: BTreeMap<i64, Row>,
    pub last_id: i64,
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
        if self.rows.len() >= MOST_ROWS {
            self.rows.pop_first();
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
