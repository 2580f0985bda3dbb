//! Says whether a saved finding is still there. "Fixed" takes three things: it doesn't show, its steps made all that
//! it depends on, and its operation is seen to work.

use std::sync::Arc;

use restest_model::{Effect, Inquiry, Pass, Standing, is_conflict, is_hang, mentions_a_duplicate};
use restest_plugin_api::{Credentials, FailureKind, Interaction, Quality, Value};

use super::setups::{Outcome, Setup, guesses, is_crash, last_step, send};
use super::stage::{Stage, Unbound};
use super::{fatal, guided};
use crate::call::Fill;
use crate::lab::{Lab, Untried};

const TRIES_FOR_A_CONTROL: usize = 4;
const LEANS: Untried = Untried::because("it leaned on data that was there, which may be gone");

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    StillThere,
    Fixed,
    Unknown(String),
}

pub async fn replay(lab: &dyn Lab, inquiry: &Inquiry) -> Verdict {
    let is_there = if !inquiry.suspects.is_empty() {
        of_an_ending(lab, inquiry).await
    } else if guided::check_of(inquiry).is_some() {
        of_a_check(lab, inquiry).await
    } else {
        of_an_oracle(lab, inquiry).await
    };
    match is_there {
        Ok(true) => Verdict::StillThere,
        Ok(false) => Verdict::Fixed,
        Err(Untried(why)) => Verdict::Unknown(why.into()),
    }
}

async fn of_an_ending(lab: &dyn Lab, inquiry: &Inquiry) -> Result<bool, Untried> {
    let mut sent = vec![];
    for steps in &inquiry.suspects {
        let (step, is_gone) = fatal::ends_the_server(lab, &inquiry.id, steps).await?;
        if is_gone {
            return Ok(true);
        }
        sent.push(step);
    }
    if inquiry.standing != Standing::Alone {
        return Err(Untried::because("the server bore each suspect, but none had been shown to end it"));
    }
    see_it_work(lab, inquiry, &sent).await
}

async fn of_a_check(lab: &dyn Lab, inquiry: &Inquiry) -> Result<bool, Untried> {
    let rerun = guided::run(lab, inquiry).await?;
    if rerun.is_shown {
        Ok(true)
    } else if rerun.leans {
        Err(LEANS)
    } else if inquiry.kind.contains('/') {
        // A plugin's rule says itself which of its requests must work.
        Ok(false)
    } else {
        see_it_work(lab, inquiry, &rerun.sent).await
    }
}

async fn of_an_oracle(lab: &dyn Lab, inquiry: &Inquiry) -> Result<bool, Untried> {
    let last = last_step(inquiry)?;
    let is_alone = inquiry.standing == Standing::Alone;
    let first = send(lab, inquiry, if is_alone { Setup::Saved } else { Setup::NewThings }).await;
    let is_silent_again = |outcome: &Outcome<'_>| {
        let now = &outcome.reply.interaction;
        last.response.is_none() && (now.failure_kind == last.failure_kind || is_hang(now) && is_hang(last))
    };
    if first.as_ref().is_ok_and(|outcome| outcome.shows(inquiry) || is_silent_again(outcome)) {
        return Ok(true);
    }
    let model = lab.model();
    let operation =
        model.api.position(&last.case.operation).ok_or(Untried::because("the document lacks its operation"))?;
    let reads_no_one_thing = model.effects[operation] == Effect::Reads && model.operations[operation].chain.is_empty();
    let mut others = Vec::from_iter((!is_alone).then_some(Setup::AsItWas));
    // Another setup may run into another bare crash, which would read the same.
    let may_guess =
        inquiry.pass != Pass::Recall && inquiry.needs.as_ref().is_none_or(|needs| needs.is_empty() && !is_alone);
    if (is_crash(last) || is_conflict(last)) && may_guess {
        others.extend(guesses(lab, inquiry, last));
        others.extend(reads_no_one_thing.then_some(Setup::Everything));
    }
    if inquiry.pass == Pass::Recall && !is_alone && !inquiry.background.is_empty() {
        others.push(Setup::Background);
    }
    if !is_alone && inquiry.needs.iter().flatten().any(|need| need.quality == Quality::Repeated) {
        others.extend([Setup::Twice, Setup::Sibling]);
    }
    let is_reachable = |outcome: &Outcome<'_>| outcome.reply.interaction.response.is_some();
    for setup in others.into_iter().filter(|_| first.as_ref().is_ok_and(is_reachable) || first.is_err()) {
        if send(lab, inquiry, setup).await.is_ok_and(|outcome| outcome.shows(inquiry)) {
            return Ok(true);
        }
    }
    let outcome = first?;
    let now = &outcome.reply.interaction;
    got_through(last, now)?;
    // A mutant that is refused beside an accepted control, both on new things, needs no other data to be believed.
    let has_control = !is_crash(last) && now.case.change.as_ref().is_some_and(|change| change.of.is_some());
    // A refusal often depends on what is there: a duplicate, or a page past the last.
    let was_refused = matches!(last.status(), Some(400..=499)) && now.status() != last.status();
    let may_lean = inquiry.standing == Standing::Leaning || was_refused;
    if !is_alone && (outcome.leans || (may_lean && !has_control)) {
        return Err(LEANS);
    } else if outcome.is_incomplete {
        return Err(Untried::because("one of its earlier steps no longer works"));
    } else if model.effects[operation] == Effect::Reads && has_less_data(last, now) {
        return Err(Untried::because("the reply lacks the data that may have shown it"));
    }
    let sent: Vec<_> = outcome.stage.sent.iter().chain([now]).cloned().collect();
    see_it_work(lab, inquiry, &sent).await
}

/// Whether the request reached the code that had the fault, as far as its status tells.
fn got_through(before: &Interaction, now: &Interaction) -> Result<(), Untried> {
    let is_new = before.status() != now.status();
    let was_as_a_user = matches!(before.case.credentials, Credentials::Given | Credentials::OtherUser);
    let why = match now.status() {
        None if now.failure_kind == Some(FailureKind::Unreachable) => "the API can't be reached".into(),
        None => "there was no reply".into(),
        Some(401 | 403) if is_new && was_as_a_user => "the credentials were refused".into(),
        Some(status @ 300..=399) if is_new && was_as_a_user => format!("it now redirects, with {status}"),
        Some(status @ (404 | 405))
            if is_new
                && (status == 405 || !before.case.operation.contains('{'))
                && now.case.bindings.is_empty()
                && before.case.parameters.is_empty() =>
        {
            format!("the operation now answers {status}; is the address right?")
        }
        Some(status @ (429 | 500..)) if is_new || status >= 500 => format!("it now fails differently, with {status}"),
        Some(400..) if before.accepted() && mentions_a_duplicate(now) => {
            "it conflicts with something that is there".into()
        }
        Some(_) => return Ok(()),
    };
    Err(Untried(why.into()))
}

/// A list shows a bad entry only while it has one.
fn has_less_data(before: &Interaction, now: &Interaction) -> bool {
    let objects = |step: &Interaction| match &step.response {
        Some(reply) if reply.body.is_truncated() => usize::MAX,
        Some(reply) => reply.body.lossy_text().matches('{').count(),
        None => 0,
    };
    let is_empty_list = |reply: &Value| reply.as_array().is_some_and(Vec::is_empty);
    let is_plain = before.case.parameters.is_empty();
    if is_crash(before) {
        is_plain && now.json().is_some_and(is_empty_list)
    } else {
        before.accepted() && now.accepted() && before.case.change.is_none() && objects(now) < objects(before).min(3)
    }
}

/// Returns `Ok(false)`, the fault's absence, once some request to its operation has been accepted.
async fn see_it_work(lab: &dyn Lab, inquiry: &Inquiry, sent: &[Arc<Interaction>]) -> Result<bool, Untried> {
    if sent.iter().any(|step| *step.case.operation == inquiry.operation && step.accepted()) {
        return Ok(false);
    }
    let operation = lab.model().api.position(&inquiry.operation);
    for fill in [Fill::Proven, Fill::Generous].into_iter().cycle().take(TRIES_FOR_A_CONTROL) {
        let Some(operation) = operation else { break };
        let mut stage = Stage::new(lab, Unbound::Make);
        stage.fill = fill.clone();
        if stage.make(operation, fill, vec![]).await.is_some() {
            return Ok(false);
        }
    }
    Err(Untried::because("no request to its operation is accepted now"))
}
