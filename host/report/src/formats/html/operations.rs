//! A map of the operations by how they fared, and what blocked the unreached ones.

use foldhash::HashMap;
use indexmap::IndexMap;
use restest_plugin_api::Severity;

use crate::model::{OperationSummary, Report};
use crate::text::plural;

#[derive(Clone, Copy, PartialEq)]
pub struct State {
    pub class: &'static str,
    pub name: &'static str,
}

const CLEAN: State = State { class: "clean", name: "reached, no finding" };
const WARNING: State = State { class: "warning", name: "reached, with warnings" };
const ERROR: State = State { class: "error", name: "with errors" };
const UNREACHED: State = State { class: "unreached", name: "not reached, no error" };
const MOST_TO_START_OPEN: usize = 8;

#[derive(Clone)]
pub struct Row<'a> {
    pub position: usize,
    pub operation: &'a OperationSummary,
    pub state: State,
    /// "2 findings", if it has any.
    pub findings: Option<String>,
}

pub struct List<'a> {
    pub title: &'static str,
    pub is_open: bool,
    pub rows: Vec<Row<'a>>,
}

pub struct Operations<'a> {
    pub legend: [(State, usize); 4],
    /// By the first segment of their paths that they don't all share.
    pub areas: IndexMap<&'a str, Vec<Row<'a>>>,
    pub lists: Vec<List<'a>>,
}

fn segment(operation: &OperationSummary, depth: usize) -> Option<&str> {
    operation.operation.split('/').nth(depth)
}

pub fn of(report: &Report) -> Operations<'_> {
    let mut findings: HashMap<&str, (usize, Severity)> = HashMap::default();
    for fault in &report.findings {
        let (count, worst) = findings.entry(&fault.operation).or_insert((0, fault.severity));
        *count += 1;
        *worst = fault.severity.min(*worst);
    }
    let mut rows = vec![];
    for (position, operation) in report.operations.iter().enumerate() {
        let found = findings.get(&*operation.operation);
        let state = match (found, &operation.blocker) {
            (Some((_, Severity::Error)), _) => ERROR,
            (_, Some(_)) => UNREACHED,
            (Some(_), None) => WARNING,
            (None, None) => CLEAN,
        };
        rows.push(Row { position, operation, state, findings: found.map(|(count, _)| plural(*count, "finding")) });
    }
    let differs =
        |depth: &usize| rows.iter().any(|row| segment(row.operation, *depth) != segment(rows[0].operation, *depth));
    let depth = (1..4).find(differs).unwrap_or(1);
    let mut areas: IndexMap<_, Vec<_>> = IndexMap::new();
    for row in &rows {
        areas.entry(segment(row.operation, depth).unwrap_or_default()).or_default().push(row.clone());
    }
    let legend =
        [CLEAN, WARNING, ERROR, UNREACHED].map(|state| (state, rows.iter().filter(|row| row.state == state).count()));
    let (reached, unreached): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.operation.blocker.is_none());
    let mut lists = vec![
        List { title: "Not reached, and why", is_open: unreached.len() <= MOST_TO_START_OPEN, rows: unreached },
        List { title: "Reached", is_open: false, rows: reached },
    ];
    lists.retain(|list| !list.rows.is_empty());
    Operations { legend, areas, lists }
}
