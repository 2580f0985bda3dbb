//! What each series shows, going by the roles of its steps so far.

use restest_document::Api;
use restest_plugin_api::{Finding, Interaction, Value};

use super::compare::{Difference, changes, not_read_back, self_changing};
use crate::kinds::*;

fn role(step: &Interaction) -> &str {
    step.case.series.as_ref().map_or("", |mark| &mark.role)
}

fn is_finished(step: &Interaction) -> bool {
    step.accepted() && step.status() != Some(202)
}

/// RFC 5789 lets a PATCH create its target.
fn creates_again(write: &Interaction, read: &Interaction) -> bool {
    let [written, read] = [write, read].map(|step| step.request.url.split('?').next());
    write.status() == Some(201) && write.request.method == "PATCH" && written == read
}

fn blaming(step: &Interaction, mut finding: Finding) -> Finding {
    finding.operation = Some(step.case.operation.to_string());
    finding
}

/// Whether a creation's reply gives the identifier that ends `path`.
pub fn identifies(creation: &Interaction, path: &str) -> bool {
    fn holds(value: &Value, identifier: &str, depth: usize) -> bool {
        match value {
            Value::Object(members) => depth < 2 && members.values().any(|member| holds(member, identifier, depth + 1)),
            scalar => restest_wire::text_of(scalar) == identifier,
        }
    }
    let identifier = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let located = creation
        .response
        .as_ref()
        .and_then(|response| response.header("location"))
        .is_some_and(|location| location.ends_with(path));
    creation.accepted() && (located || creation.json().is_some_and(|reply| holds(reply, identifier, 0)))
}

pub fn judge(api: &Api, series: &str, steps: &[Interaction]) -> Vec<Finding> {
    let roles: Vec<&str> = steps.iter().map(role).collect();
    let finding = match (series, &roles[..], steps) {
        ("readBack", [.., "reread"], [creation, .., reread]) if reread.status() == Some(404) => {
            let message = format!("what it created is not found by {}, even two seconds later", reread.case.operation);
            Some(blaming(creation, CREATED_NOT_FOUND.finding(message, "")))
        }
        ("readBack", [.., "location"], [creation, .., located]) if located.status() == Some(404) => Some(blaming(
            creation,
            BROKEN_LOCATION.finding("its Location header gives 404, though the thing reads by its id", ""),
        )),
        ("readBack", ["create", "read"] | ["create", "read", "reread"], [write, .., read])
        | ("readBack", [.., "update", "read"], [.., write, read]) => {
            let finding = |difference: Difference| {
                let Difference { place, before, after } = difference;
                blaming(
                    write,
                    WRITE_NOT_READ_BACK
                        .finding(format!("`{place}` was written as {before} and reads back as {after}"), place),
                )
            };
            return if is_finished(write) && read.accepted() {
                not_read_back(api, write, read).into_iter().map(finding).collect()
            } else {
                vec![]
            };
        }
        ("readAfterDelete", [.., "delete", "read"], [.., first, second, deletion, last])
            if is_finished(deletion) && last.status() == second.status() =>
        {
            // Here any other change counts, a time too: `deletedAt` is how a soft deletion shows.
            let is_as_before =
                changes(second, last, &self_changing(first, second), None).is_some_and(|changes| changes.is_empty());
            let message = format!(
                "answered {}, but {} still returns the thing unchanged",
                deletion.status().unwrap_or_default(),
                last.case.operation
            );
            is_as_before.then(|| blaming(deletion, DELETED_STILL_THERE.finding(message, "")))
        }
        ("writeUnderDeleted", [.., "delete", "read", "write"], [.., gone, write])
            if is_finished(write) && !gone.accepted() && !creates_again(write, gone) =>
        {
            Some(
                WRITE_UNDER_DELETED.finding(
                    format!("answered {} for a thing that was deleted", write.status().unwrap_or_default()),
                    "",
                ),
            )
        }
        ("putTwice", [.., "update", "read"], [_, _, first, second, write, last]) if is_finished(write) => {
            changed(steps, [first, second, second, last]).map(|what| {
                blaming(write, PUT_NOT_IDEMPOTENT.finding(format!("the same PUT again changed {what}"), ""))
            })
        }
        ("safeGet", [.., "probe", "read"], [_, first, second, rest @ .., probe, last]) => {
            let what = changed(steps, [first, second, rest.last().unwrap_or(second), last]);
            what.map(|what| blaming(probe, READ_CHANGES_STATE.finding(format!("reading changed {what}"), "")))
        }
        ("refusedWrite", [.., "update", "read"], [_, first, second, write, last])
            if matches!(write.status(), Some(400..=499)) =>
        {
            let message = |what| format!("answered {}, yet changed {what}", write.status().unwrap_or_default());
            changed(steps, [first, second, second, last])
                .map(|what| blaming(write, REFUSED_WRITE_APPLIED.finding(message(what), "")))
        }
        ("otherUser", ..) => other_user(steps),
        _ => None,
    };
    Vec::from_iter(finding)
}

fn other_user(steps: &[Interaction]) -> Option<Finding> {
    let owners: Vec<&Interaction> = steps.iter().filter(|step| role(step) == "read").collect();
    let ([first, second, ..], [.., before_last, last]) = (&owners[..], steps) else { return None };
    let (culprit, what) = match (role(before_last), role(last)) {
        (_, "other-read") if last.accepted() && last.json().is_some() => {
            let ignored = self_changing(first, second);
            (last, changes(second, last, &ignored, None)?.is_empty().then(|| "read it".to_owned())?)
        }
        ("other-update", "read") => {
            (before_last, format!("changed {}", changed(steps, [first, second, second, last])?))
        }
        ("other-delete", "read") if matches!(last.status(), Some(404 | 410)) => (before_last, "deleted it".into()),
        _ => return None,
    };
    let user = culprit.user.as_deref().unwrap_or("a second user");
    let message = format!("one user created the thing, and `{user}` {what}");
    culprit.accepted().then(|| blaming(culprit, OTHER_USERS_OBJECT.finding(message, "")))
}

/// In words, the first thing that differs between `before` and `after`, other than what changes by itself.
fn changed(steps: &[Interaction], [first, second, before, after]: [&Interaction; 4]) -> Option<String> {
    let written: Vec<&Value> = steps.iter().filter_map(|step| Some(&step.case.body.as_ref()?.value)).collect();
    let both_read = before.accepted() && after.accepted();
    let Difference { place, before, after } = changes(before, after, &self_changing(first, second), Some(&written))
        .filter(|_| both_read)?
        .into_iter()
        .next()?;
    Some(format!("`{place}` from {before} to {after}"))
}
