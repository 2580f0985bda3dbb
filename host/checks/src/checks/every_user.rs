use async_trait::async_trait;
use restest_model::access::{AUTH_NOT_ENFORCED, Cell};
use restest_model::{Effect, Model, finding_id};
use restest_plugin_api::{Expectation, Interaction, Value};

use crate::access::{ROLE_NOT_ENFORCED, can_be_anonymous, is_served, may_be_unrecognised, role_finding};
use crate::call::{Basis, Call, Caller, Fill};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::things::Workshop;

static ABOUT: About = About {
    name: "everyUser",
    steps: "Each user calls each operation, on things of their own",
    kinds: &[&ROLE_NOT_ENFORCED, &AUTH_NOT_ENFORCED],
    timing: Timing::FirstSweep,
};

pub struct EveryUser;

/// A list with nothing in it is how some APIs refuse.
fn is_an_empty_list(read: &Interaction) -> bool {
    let is_empty = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    read.json().is_some_and(|reply| {
        let mut lists = reply
            .as_object()
            .into_iter()
            .flat_map(|members| members.values())
            .filter(|member| member.is_array())
            .peekable();
        is_empty(reply) || (reply.get("id").is_none() && lists.peek().is_some() && lists.all(is_empty))
    })
}

/// A user who can have no such thing may still be seen to be turned away from a read of any.
async fn without_own_things(lab: &dyn Lab, on: &Target, why: Untried) -> Result<(), Untried> {
    if lab.model().effects[on.operation] == Effect::Reads {
        let read = lab.send(Call::new(on.operation, "knock", Basis::New(Fill::Plain)).by(on.user.clone())).await?;
        if matches!(read.status(), Some(401 | 403)) {
            let user = on.user.name(&lab.model().access).into();
            lab.note_access(Cell {
                operation: on.operation,
                user,
                is_anothers: true,
                is_allowed: false,
                finding: None,
            });
        }
    }
    Err(why)
}

#[async_trait(?Send)]
impl Check for EveryUser {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let policy = &model.access;
        let users = policy.users.iter().map(|user| Caller::called(&user.name, policy));
        let callers: Vec<Caller> = users.chain((!policy.users.is_empty()).then_some(Caller::Anonymous)).collect();
        let mut targets = vec![];
        for operation in model.allowed() {
            for user in callers.iter().filter(|user| **user != Caller::Anonymous || can_be_anonymous(model, operation))
            {
                // The run itself shows what its own user may do.
                let fills_the_grid = policy.has_several_users() && *user != Caller::Own;
                if fills_the_grid || policy.allows(operation, user.name(policy)) == Some(false) {
                    targets.push(Target { operation, place: None, user: user.clone() });
                }
            }
        }
        targets
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let (user, declared) = (on.user.name(&model.access), &model.api.operations[on.operation]);
        // An anonymous caller has no things, so the request is about some of the run's own user.
        let is_anonymous = on.user == Caller::Anonymous;
        let maker = if is_anonymous { Caller::Usual } else { on.user.clone() };
        let call = match Workshop::new(lab, maker, "create").call(on.operation, "call", vec![]).await {
            Ok(call) => call,
            Err(why) => return without_own_things(lab, &on, why).await,
        };
        let step = lab.send(call.by(on.user.clone())).await?;
        let works = is_served(&step);
        match step.status() {
            Some(200..=299 | 401 | 403) => {}
            Some(408 | 429 | 500..) => return Err(Untried::step_failed(&step)),
            // Any other refusal is of the user only if the same request works for the run's own.
            _ => _ = lab.need(Call::new(on.operation, "control", Basis::Again(step.clone())).by(Caller::Own)).await?,
        }
        let is_proof = works && !(model.effects[on.operation] == Effect::Reads && is_an_empty_list(&step));
        let (kind, finding) = if is_anonymous && declared.requires_credentials() {
            let message = format!(
                "answered {} with no credentials, though the document requires them",
                step.status().unwrap_or_default()
            );
            (&AUTH_NOT_ENFORCED, works.then(|| AUTH_NOT_ENFORCED.finding(message, "")))
        } else {
            let is_forbidden = model.access.allows(on.operation, user) == Some(false);
            (&ROLE_NOT_ENFORCED, (is_proof && is_forbidden).then(|| role_finding(user)))
        };
        let id =
            finding.as_ref().map(|one| finding_id(kind.name, &declared.name, one.cause.as_deref().unwrap_or_default()));
        if !may_be_unrecognised(&step) {
            lab.rule(kind, &step, finding.map(|finding| finding.expecting([Expectation::denied()])));
        }
        lab.note_access(Cell {
            operation: on.operation,
            user: user.into(),
            is_anothers: false,
            is_allowed: works,
            finding: id,
        });
        Ok(())
    }
}
