//! Joins the reports of shards into the one that a single run would have written.

use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::model::{Cleanup, Fault, Report, Search, Slice};

/// Adds `more` to `all`, joining those that have the same key.
fn join<T>(all: &mut Vec<T>, more: Vec<T>, key: impl Fn(&T) -> String, absorb: impl Fn(&mut T, T)) {
    let mut by_key: IndexMap<String, T> = all.drain(..).map(|item| (key(&item), item)).collect();
    for item in more {
        match by_key.entry(key(&item)) {
            Entry::Occupied(known) => absorb(known.into_mut(), item),
            Entry::Vacant(room) => _ = room.insert(item),
        }
    }
    all.extend(by_key.into_values());
}

/// The better example stays: one that was confirmed, and else the shorter.
fn absorb_fault(known: &mut Fault, mut other: Fault) {
    if other.flaws() < known.flaws() {
        std::mem::swap(known, &mut other);
    }
    known.count += other.count;
    if other.known && !known.known {
        (known.known, known.known_from, known.reason) = (true, other.known_from, other.reason);
    }
    join(&mut known.triggers, other.triggers, String::clone, |_, _| {});
    known.triggers.truncate(5);
}

/// Each share is weighed by its shard's operations.
fn joined_search(all: &Report, more: &Report) -> Search {
    let mean = |share: fn(&Search) -> Option<f64>| {
        let weighed = |report: &Report| Some((share(&report.search)?, report.totals.operations.max(1) as f64));
        let parts: Vec<(f64, f64)> = [all, more].into_iter().filter_map(weighed).collect();
        let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
        (!parts.is_empty()).then(|| parts.iter().map(|(share, weight)| share * weight / total).sum())
    };
    let latest = all.search.last_finding_seconds.into_iter().chain(more.search.last_finding_seconds);
    Search {
        changes_tried: mean(|search| search.changes_tried),
        checks_tried: mean(|search| search.checks_tried),
        last_finding_seconds: latest.reduce(f64::max),
        findings_still_arriving: all.search.findings_still_arriving || more.search.findings_still_arriving,
    }
}

/// Adds the counts of a timeline that may be shorter.
fn add_timeline(longer: &mut [Slice], shorter: &[Slice]) {
    let mut from = 0;
    for slice in longer {
        let until = shorter.partition_point(|other| other.end_seconds <= slice.end_seconds);
        slice.requests += shorter[from..until].iter().map(|other| other.requests).sum::<u64>();
        slice.findings += shorter[..until].last().map_or(0, |other| other.findings);
        from = until;
    }
}

pub fn merge(mut all: Report, mut more: Report) -> Report {
    all.search = joined_search(&all, &more);
    let end = |report: &Report| report.timeline.last().map_or(0.0, |slice| slice.end_seconds);
    if end(&more) > end(&all) {
        std::mem::swap(&mut all.timeline, &mut more.timeline);
    }
    add_timeline(&mut all.timeline, &more.timeline);
    let (mine, theirs) = (&mut all.totals, &more.totals);
    let requests = (mine.requests + theirs.requests).max(1) as f64;
    all.idle_share = (all.idle_share * mine.requests as f64 + more.idle_share * theirs.requests as f64) / requests;
    mine.requests += theirs.requests;
    mine.denied += theirs.denied;
    mine.unanswered += theirs.unanswered;
    mine.abandoned_requests += theirs.abandoned_requests;
    mine.abandoned_cases += theirs.abandoned_cases;
    all.elapsed_seconds = all.elapsed_seconds.max(more.elapsed_seconds);
    all.budget_seconds = all.budget_seconds.max(more.budget_seconds);
    all.started_at = all.started_at.min(more.started_at);
    (all.cut_short, all.ending) = (all.cut_short || more.cut_short, all.ending.or(more.ending));
    (all.shard, all.repeats_from_seed) = (None, false);
    if all.seed != more.seed {
        all.seed += &format!(", {}", more.seed);
    }
    all.cleanup = all.cleanup.into_iter().chain(more.cleanup).reduce(|a, b| Cleanup {
        deleted: a.deleted + b.deleted,
        left: a.left + b.left,
        unmatched: a.unmatched + b.unmatched,
    });

    join(&mut all.findings, more.findings, |fault| fault.id.clone(), absorb_fault);
    join(&mut all.unconfirmed, more.unconfirmed, |fault| fault.id.clone(), absorb_fault);
    all.unconfirmed.retain(|suspicion| all.findings.iter().all(|fault| fault.id != suspicion.id));
    all.findings.sort_by(Fault::in_report_order);
    join(
        &mut all.operations,
        more.operations,
        |operation| operation.operation.clone(),
        |known, other| {
            known.requests += other.requests;
            other.replies.into_iter().for_each(|(status, count)| *known.replies.entry(status).or_default() += count);
            known.first_success_seconds =
                known.first_success_seconds.into_iter().chain(other.first_success_seconds).reduce(f64::min);
            known.blocker = known.blocker.take().filter(|_| other.blocker.is_some());
        },
    );
    all.access = all.access.into_iter().chain(more.access).reduce(|mut known, other| {
        known.operations.extend(other.operations);
        known
    });
    join(&mut all.skipped, more.skipped, |skipped| skipped.operation.clone(), |_, _| {});
    join(&mut all.untested_by_series, more.untested_by_series, |skipped| skipped.operation.clone(), |_, _| {});
    join(&mut all.left_out, more.left_out, |skipped| skipped.operation.clone(), |_, _| {});
    all.totals.operations_left_out = all.left_out.len() as u64;
    join(
        &mut all.checks,
        more.checks,
        |check| check.name.clone(),
        |known, other| {
            known.applies += other.applies;
            known.untried.extend(other.untried);
        },
    );
    join(&mut all.states, more.states, |lifecycle| lifecycle.made_by.clone(), |_, _| {});
    join(&mut all.notices, more.notices, String::clone, |_, _| {});
    join(
        &mut all.strategies,
        more.strategies,
        |strategy| strategy.name.clone(),
        |known, other| {
            (known.requests, known.accepted) = (known.requests + other.requests, known.accepted + other.accepted);
        },
    );
    join(
        &mut all.sources,
        more.sources,
        |source| source.name.clone(),
        |known, other| {
            (known.values, known.accepted) = (known.values + other.values, known.accepted + other.accepted);
        },
    );
    join(
        &mut all.plugins,
        more.plugins,
        |plugin| plugin.name.clone(),
        |known, other| {
            if known.state == "ok" || other.state == "disabled" {
                *known = other;
            }
        },
    );
    join(
        &mut all.unchecked,
        more.unchecked,
        |one| format!("{:?} {}", one.plugin, one.reason),
        |known, other| known.count += other.count,
    );

    let successes: Vec<f64> = all.operations.iter().filter_map(|operation| operation.first_success_seconds).collect();
    (all.totals.operations, all.totals.operations_reached) = (all.operations.len() as u64, successes.len() as u64);
    let slices = all.timeline.len();
    for (position, slice) in all.timeline.iter_mut().enumerate() {
        slice.findings = slice.findings.min(all.findings.len() as u64);
        slice.operations_reached =
            successes.iter().filter(|at| **at < slice.end_seconds || position + 1 == slices).count() as u64;
    }
    all
}
