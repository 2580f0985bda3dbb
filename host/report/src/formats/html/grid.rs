//! Who may do what. Operations that read the same share a row, so that hundreds fit on a screen or two.

use crate::access::{AccessCell, AccessRow, AccessUser};
use crate::model::Report;

/// A row with more operations than this starts folded.
pub const MOST_NAMED: usize = 3;

pub struct Row<'a> {
    pub operations: Vec<&'a str>,
    pub cells: &'a [AccessCell],
}

pub struct Grid<'a> {
    report: &'a Report,
    pub users: &'a [AccessUser],
    /// Those with a finding first, then the rarest patterns.
    pub rows: Vec<Row<'a>>,
}

impl Grid<'_> {
    /// The severity of a cell's finding; empty if it has none.
    pub fn severity(&self, cell: &AccessCell) -> &'static str {
        let finding = self.report.findings.iter().find(|fault| Some(&fault.id) == cell.finding.as_ref());
        finding.map_or("", |fault| fault.severity.as_str())
    }
}

pub fn of(report: &Report) -> Option<Grid<'_>> {
    let access = report.access.as_ref()?;
    let pattern =
        |row: &AccessRow| Vec::from_iter(row.users.iter().map(|cell| (cell.own, cell.others, cell.finding.clone())));
    let mut rows: Vec<Row<'_>> = (access.alike(pattern).into_values())
        .map(|rows| Row { cells: &rows[0].users, operations: rows.iter().map(|row| row.operation.as_str()).collect() })
        .collect();
    let grid = Grid { report, users: &access.users, rows: vec![] };
    let is_an_error = |cell: &AccessCell| grid.severity(cell) == "error";
    rows.sort_by_key(|row| {
        let has = |test: &dyn Fn(&AccessCell) -> bool| row.cells.iter().any(test);
        (!has(&is_an_error), !has(&|cell| cell.finding.is_some()), has(&|cell| !cell.is_tried()), row.operations.len())
    });
    Some(Grid { rows, ..grid })
}
