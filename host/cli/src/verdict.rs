//! Which exit code a run has earned, and the words for why it ended badly.

use restest_campaign::Ending;
use restest_engine::Engine;
use restest_plugin_api::Value;
use restest_report::Report;
use restest_wire::Base;

use crate::exit::Exit;
use crate::inputs::Inputs;

/// Why too little was reached for the run to pass. A shard leaves that to `merge`.
fn shortfall(report: &Report) -> Option<String> {
    let (reached, operations) = (report.totals.operations_reached, report.totals.operations);
    let least = report.setting("checks.leastReachedPercent").and_then(Value::as_u64).unwrap_or(0);
    // Any other refusal is about the request's content, so the operation was at least tried.
    let replies = || report.operations.iter().flat_map(|operation| &operation.replies);
    let is_turned_away =
        |status: &str| status.starts_with('3') || ["401", "403", "404", "405", "407", "429"].contains(&status);
    let turned_away: u64 = replies().filter(|(status, _)| is_turned_away(status)).map(|(_, count)| count).sum();
    let never_got_in =
        reached == 0 && report.totals.errors == 0 && turned_away * 2 > replies().map(|(_, count)| count).sum();
    // A few public operations answer whatever the key is.
    let refusing =
        report.operations.iter().filter(|one| one.blocker.as_ref().is_some_and(|blocker| blocker.status == Some(401)));
    let lacks_access = report.totals.errors == 0 && refusing.count() as u64 * 3 > operations * 2;
    if report.shard.is_some() {
        None
    } else if reached * 100 < least * operations {
        Some(format!(
            "{reached} of {operations} operations were reached, less than checks.leastReachedPercent ({least}%)"
        ))
    } else if never_got_in {
        Some("no operation was reached; check the base path in --url, the credentials and any rate limit".into())
    } else if lacks_access {
        let advice = "check the credentials, or --include those that they are for";
        Some(format!("over two thirds of the operations answered only 401; {advice}"))
    } else {
        None
    }
}

pub fn verdict(report: &mut Report) -> Exit {
    let fails = report.findings.iter().any(|finding| report.is_failed_by(finding));
    let (shortfall, totals) = (shortfall(report), &report.totals);
    let is_empty_shard = report.shard.is_some() && totals.operations == 0 && report.ending.is_none();
    let tested_too_little = shortfall.is_some() || (totals.requests == totals.unanswered && !is_empty_shard);
    let left_unjudged = report.unchecked.iter().any(|unchecked| unchecked.plugin.is_some());
    report.ending = report.ending.take().or(shortfall);
    Exit::Errors.when(fails).max(Exit::NothingTested.when(tested_too_little)).max(Exit::Broken.when(left_unjudged))
}

pub fn explain(ending: Ending, base: &Base, inputs: &Inputs, engine: &Engine) -> Option<(Exit, String)> {
    let url = base.url();
    Some(match ending {
        Ending::Interrupted => return None,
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
        Ending::Barren(reason) => (
            Exit::NothingTested,
            format!("no request could be built: {reason}\nend the strategy's sources with `- source: random`"),
        ),
        Ending::Unauthorised if inputs.credentials.is_empty() => {
            (Exit::EndedByApi, "the API answered 401 to every operation; give credentials with --auth or -H".into())
        }
        Ending::Unauthorised => (
            Exit::EndedByApi,
            "the API answered 401 to every operation; check the credentials given with --auth or -H".into(),
        ),
        Ending::LockedOut(writes) => {
            let mut lines = vec!["the credentials worked at first, and now get only 401".to_owned()];
            lines.extend(engine.login_failure().map(|why| format!("logging in again failed: {why}")));
            lines.extend(
                (!inputs.credentials.logs_in())
                    .then(|| "if a token expired, log in with --auth-file or --token-url".into()),
            );
            lines.extend(
                (!writes.is_empty()).then(|| "if one of the last accepted writes did it, --exclude it:".into()),
            );
            (Exit::EndedByApi, [lines, writes].concat().join("\n"))
        }
        Ending::Gone { reason, in_flight } if in_flight.is_empty() => {
            (Exit::EndedByApi, format!("{url} stopped answering: {reason}"))
        }
        Ending::Gone { reason, in_flight } => (
            Exit::EndedByApi,
            format!("{url} stopped answering: {reason}\nthese requests were in flight:\n{}", in_flight.join("\n")),
        ),
    })
}
