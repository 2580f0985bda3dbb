//! Which exit code a run has earned, and the words for why it ended badly.

use restest_campaign::Ending;
use restest_engine::{Credentials, Engine};
use restest_report::{Report, plural};
use restest_text::shortened;
use restest_wire::Base;

use crate::exit::Exit;
use crate::settings::Settings;

/// Reaching less than one in this many of the operations that were asked is no test, whatever the settings say.
const LEAST_SHARE: u64 = 10;
/// Nor is reaching only one, such as a health check, of at least this many.
const FEW_OPERATIONS: u64 = 5;

/// The commonest refusal, and what to do about it.
fn next_step(report: &Report) -> String {
    let Some((blocker, count)) = report.commonest_refusal() else { return "give a longer --budget".into() };
    let advice = match blocker.status {
        Some(401 | 403) => {
            "check the credentials (--auth, -H or --auth-file), or --include the operations that they are for"
        }
        Some(300..=399) => "check --url, and whether the API wants a login",
        Some(404 | 405) => "check the base path in --url",
        Some(429) => "slow down with --rate",
        Some(500..) | None => "check that the API has started, and is well",
        Some(_) => "see what the API wants in that message; give a header with -H, or values with --dictionary",
    };
    let status = blocker.status.map_or_else(|| "no reply".into(), |status| status.to_string());
    let said = format!("{status} {}", shortened(&blocker.message, 120));
    format!("the commonest refusal, at {}: {}\n{advice}", plural(count, "operation"), said.trim_end())
}

/// Why too little was reached for the run to pass. A shard leaves that to `merge`.
fn shortfall(report: &Report, settings: &Settings) -> Option<String> {
    let reached = report.totals.operations_reached;
    let operations = report.totals.operations;
    let asked = report.operations.iter().filter(|operation| operation.requests > 0).count() as u64;
    let least = settings.least_reached_percent.0;
    let is_next_to_nothing = reached * LEAST_SHARE < asked || (reached == 1 && asked >= FEW_OPERATIONS);
    // A few public operations answer whatever the key is.
    let blockers = report.operations.iter().filter_map(|operation| operation.blocker.as_ref());
    let lacks_access = blockers.filter(|blocker| blocker.status == Some(401)).count() as u64 * 3 > operations * 2;
    // Its errors are then one outage, and say nothing of the code.
    let is_down = || report.commonest_refusal().is_some_and(|(blocker, _)| matches!(blocker.status, Some(502..=504)));
    let what = if report.shard.is_some() {
        return None;
    } else if reached * 100 < least * operations {
        format!("{reached} of {operations} operations were reached, less than checks.leastReachedPercent ({least}%)")
    } else if report.totals.errors > 0 && !(is_next_to_nothing && asked >= FEW_OPERATIONS && is_down()) {
        return None;
    } else if is_next_to_nothing && reached == 0 {
        "no operation was reached".into()
    } else if is_next_to_nothing {
        format!("only {reached} of {operations} operations answered 2xx")
    } else if lacks_access {
        "over two thirds of the operations answered only 401".into()
    } else {
        return None;
    };
    Some(format!("{what}; {}", next_step(report)))
}

pub fn verdict(report: &mut Report, settings: &Settings) -> Exit {
    let fails = report.totals.errors > 0 || (settings.fail_on_warnings && report.totals.warnings > 0);
    let (shortfall, totals) = (shortfall(report, settings), &report.totals);
    let is_empty_shard = report.shard.is_some() && totals.operations == 0 && report.ending.is_none();
    let tested_too_little = shortfall.is_some() || (totals.requests == totals.unanswered && !is_empty_shard);
    let mut untried =
        report.checks.iter().flat_map(|check| check.untried.iter().map(move |one| (&check.name, &one.reason)));
    let broken = untried.find(|(_, reason)| reason.starts_with(restest_checks::PLUGIN_FAILED));
    let broken = broken.map(|(name, reason)| format!("the check {name} never came to an end; {reason}"));
    let left_unjudged = broken.is_some() || report.unchecked.iter().any(|unchecked| unchecked.plugin.is_some());
    report.ending = report.ending.take().or(shortfall).or(broken);
    Exit::Errors.when(fails).max(Exit::NothingTested.when(tested_too_little)).max(Exit::Broken.when(left_unjudged))
}

pub fn explain(ending: Ending, base: &Base, credentials: &Credentials, engine: &Engine) -> Option<(Exit, String)> {
    let url = base.url();
    Some(match ending {
        Ending::Interrupted => return None,
        Ending::Unsigned(why) => (Exit::Broken, format!("the signer failed: {why}")),
        Ending::Silent(reason) if reason.is_empty() => {
            (Exit::NothingTested, "the budget ran out before a request was sent; give a longer --budget".into())
        }
        Ending::Silent(reason) if reason.contains("certificate") || reason.contains("Certificate") => (
            Exit::NothingTested,
            format!(
                "TLS with {url} failed: {reason}\ntrust its certificate with --cacert, or present one with --cert and --key"
            ),
        ),
        Ending::Silent(reason) => (
            Exit::NothingTested,
            format!("no reply came from {url}: {reason}\ncheck that the API is running, and that --url is its address"),
        ),
        Ending::Barren(reason) if reason.contains("the run") || reason.contains("overwrite") => (
            Exit::NothingTested,
            format!("no request could be sent: {reason}\nif anything on this API may be changed, add --disposable"),
        ),
        Ending::Barren(reason) => (
            Exit::NothingTested,
            format!("no request could be built: {reason}\nend the strategy's sources with `- source: random`"),
        ),
        Ending::Unauthorised if credentials.is_empty() => {
            (Exit::EndedByApi, "the API answered 401 to every operation; give credentials with --auth or -H".into())
        }
        Ending::Unauthorised => (
            Exit::EndedByApi,
            "the API answered 401 to every operation; check the credentials given with --auth or -H, or by a login or a signer".into(),
        ),
        Ending::LockedOut(writes) => {
            let mut lines = vec!["the credentials worked at first, and now get only 401".to_owned()];
            lines.extend(engine.login_failure().map(|why| format!("logging in again failed: {why}")));
            lines.extend(
                (!credentials.logs_in()).then(|| "if a token expired, log in with --auth-file or --token-url".into()),
            );
            lines.extend(
                (!writes.is_empty()).then(|| "if one of the last accepted writes did it, --exclude it:".into()),
            );
            (Exit::EndedByApi, [lines, writes].concat().join("\n"))
        }
        Ending::Gone(reason) => (
            Exit::EndedByApi,
            format!(
                "{url} stopped answering: {reason}\nif it restarts by itself, a run finds which request ends it, and tests on"
            ),
        ),
    })
}
