//! A check whose rule is in a plugin. The plugin is told the steps so far, and answers with the next calls.

use std::collections::HashSet;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use restest_model::{FaultKind, Model, evaluate, identity_in};
use restest_plugin_api::acting::{CheckCall, CheckSoFar, CheckTurn};
use restest_plugin_api::{Interaction, Location, Value};
use restest_text::{shortened, words};
use restest_wire::place::{Place, name_of};

use crate::call::{Basis, Call, Caller, Fill, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Scope, Untried};

/// How the reason starts when an attempt is untried through the plugin's own fault.
pub const PLUGIN_FAILED: &str = "the plugin failed";
const MOST_REQUESTS: usize = 100;
const MOST_AT_ONCE: usize = 16;
/// The run's thread waits this long for an answer. After that it goes on, and looks in now and then.
const FIRST_LOOK: Duration = Duration::from_millis(3);
const SECONDS_BETWEEN_LOOKS: f64 = 0.005;
const PATIENCE: Duration = Duration::from_secs(5);
/// A number under such a name is no id, though it may equal one.
const AMOUNTS: [&str; 12] =
    ["amount", "balance", "count", "quantity", "price", "total", "limit", "size", "page", "offset", "age", "weight"];

pub type Ask = Arc<dyn Fn(&CheckSoFar) -> Result<CheckTurn, String> + Send + Sync>;

pub struct Relayed {
    about: &'static About,
    /// The plugin's own name for it.
    name: String,
    ask: Ask,
}

fn failed(why: impl AsRef<str>) -> Untried {
    Untried(format!("{PLUGIN_FAILED}: {}", shortened(why.as_ref(), 300)).into())
}

/// A step's role is its operation, so that a replay doesn't take one step for another.
fn role_of(operation: &str) -> &'static str {
    static ROLES: Mutex<Option<HashSet<&'static str>>> = Mutex::new(None);
    let mut roles = ROLES.lock().unwrap_or_else(PoisonError::into_inner);
    let roles = roles.get_or_insert_default();
    let role = roles.get(operation).copied().unwrap_or_else(|| operation.to_owned().leak());
    roles.insert(role);
    role
}

impl Relayed {
    /// `like` gives what is said of any plugin's finding. A check lasts as long as the process.
    pub fn leaked(plugin: &str, name: &str, like: &FaultKind, ask: Ask) -> &'static Self {
        let full_name = format!("{plugin}/{name}").leak();
        let kind: &FaultKind = Box::leak(Box::new(FaultKind { name: full_name, holds: 1, ..*like }));
        let about = About { name: full_name, steps: "", kinds: vec![kind].leak(), timing: Timing::Sweep };
        Box::leak(Box::new(Self { about: Box::leak(about.into()), name: name.into(), ask }))
    }

    async fn turn(&self, lab: &dyn Lab, steps: &[Arc<Interaction>]) -> Result<CheckTurn, Untried> {
        let mut so_far = CheckSoFar::default();
        so_far.name.clone_from(&self.name);
        so_far.steps = steps.iter().map(|step| Interaction::clone(step)).collect();
        let ((answer, answered), ask) = (channel(), self.ask.clone());
        std::thread::Builder::new()
            .spawn(move || _ = answer.send(ask(&so_far)))
            .map_err(|error| failed(error.to_string()))?;
        let (asked_at, mut look) = (Instant::now(), FIRST_LOOK);
        loop {
            match answered.recv_timeout(look) {
                Err(RecvTimeoutError::Timeout) if asked_at.elapsed() > PATIENCE => {
                    return Err(failed("it didn't answer in time"));
                }
                Err(RecvTimeoutError::Timeout) => {
                    look = FIRST_LOOK / 30;
                    lab.wait(SECONDS_BETWEEN_LOOKS).await;
                }
                outcome => return outcome.map_err(|error| error.to_string()).flatten().map_err(failed),
            }
        }
    }
}

/// The step and the expression that a value is taken from, if it identifies something that a step gave.
fn giver(model: &Model, place: &str, value: &Value, steps: &[Arc<Interaction>]) -> Option<Pinned> {
    let name = words(name_of(place));
    let is_distinctive = value.as_str().is_some_and(|text| text.len() >= 6);
    if !is_distinctive && name.last().is_some_and(|last| AMOUNTS.contains(&last.as_str())) {
        return None;
    }
    let given_by = |step: &Arc<Interaction>| {
        let nouns = &model.operations[model.api.position(&step.case.operation)?].nouns;
        let by_identity = identity_in(nouns, step).filter(|made| made.value == *value).map(|made| made.from);
        let from = by_identity.or_else(|| model.expression_for(value, place, step).filter(|_| is_distinctive))?;
        let is_named = name.iter().any(|word| nouns.contains(word));
        (evaluate(&from, step).as_ref() == Some(value))
            .then_some(((is_named, step.request.method == "POST"), Pinned::From(step.id, from)))
    };
    steps.iter().rev().filter_map(given_by).max_by_key(|(likelihood, _)| *likelihood).map(|(_, pinned)| pinned)
}

fn call_for(model: &Model, asked: CheckCall, steps: &[Arc<Interaction>]) -> Result<Call, Untried> {
    let api = &model.api;
    let operation = api.operations.iter().position(|one| one.is_called(&asked.operation));
    let operation = operation.ok_or_else(|| failed(format!("the document has no operation `{}`", asked.operation)))?;
    let declared = &api.operations[operation];
    if model.allowed().all(|allowed| allowed != operation) {
        return Err(Untried(format!("{} is excluded from this run", declared.name).into()));
    }
    let mut pins = vec![];
    for (written, value) in asked.values {
        let place = match Place::parse(api, declared, &written) {
            Ok(place) => place.to_string(),
            Err(_) if written.starts_with("header:") => written,
            Err(why) => return Err(failed(format!("`{written}` of {}: {why}", declared.name))),
        };
        let pinned = giver(model, &place, &value, steps).unwrap_or(Pinned::Literal(value));
        pins.push(Pin { pointer: place.starts_with("header:").then(String::new), ..Pin::new(place, pinned) });
    }
    // The parents of a request that once worked may be gone by now.
    let mut gaps = declared.parameters.iter().filter(|one| one.location == Location::Path);
    let fill = if gaps.all(|gap| pins.iter().any(|pin| pin.place == gap.place)) { Fill::Proven } else { Fill::Plain };
    let caller = asked.user.map_or(Caller::Own, |name| Caller::called(&name, &model.access));
    Ok(Call {
        is_bare: true,
        counts_steps: true,
        ..Call::new(operation, role_of(&declared.name), Basis::New(fill)).by(caller).pinned(pins)
    })
}

#[async_trait(?Send)]
impl Check for Relayed {
    fn about(&self) -> &'static About {
        self.about
    }

    /// Which operations it calls isn't known until it does, so it is listed under the first.
    fn targets(&self, model: &Model) -> Vec<Target> {
        model.allowed().take(1).map(Target::at).collect()
    }

    fn starts_at_once(&self) -> bool {
        true
    }

    async fn run(&self, _: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (kind, mut steps) = (self.about.kinds[0], Vec::<Arc<Interaction>>::new());
        let last = loop {
            let turn = self.turn(lab, &steps).await?;
            if turn.calls.is_empty() {
                break turn;
            } else if turn.calls.len() > MOST_AT_ONCE || steps.len() + turn.calls.len() > MOST_REQUESTS {
                return Err(failed(format!(
                    "an attempt may send {MOST_REQUESTS} requests, and {MOST_AT_ONCE} at once"
                )));
            }
            let calls = turn.calls.into_iter().map(|asked| call_for(lab.model(), asked, &steps));
            let mut calls: Vec<Call> = calls.collect::<Result<_, _>>()?;
            calls.iter_mut().for_each(|call| call.after = steps.iter().map(|step| step.id).collect());
            if steps.is_empty() {
                // Its rule takes it that nobody else is at work.
                lab.reserve(Scope::Everything).await;
            }
            steps.extend(lab.send_all(calls).await?.into_iter().map(|reply| reply.interaction));
            if let Some(unanswered) = steps.iter().find(|step| matches!(step.status(), None | Some(429))) {
                return Err(Untried::step_failed(unanswered));
            }
        };
        if let Some(why) = last.untried {
            return Err(Untried(shortened(&why, 300).into()));
        }
        let latest_write = steps.iter().rfind(|step| !["GET", "HEAD"].contains(&step.request.method.as_str()));
        let blamed = latest_write.or(steps.last()).ok_or_else(|| failed("it sent nothing"))?;
        match last.finding {
            Some(mut finding) => {
                (finding.kind, finding.message) = (kind.name.into(), shortened(&finding.message, 1_000));
                finding.cause = Some(shortened(&finding.cause.unwrap_or_default(), 200));
                lab.rule(kind, blamed, [finding]);
            }
            None => steps.iter().for_each(|step| lab.rule(kind, step, [])),
        }
        Ok(())
    }
}
