//! Carries out a workflow's steps, with their actions and the workflows that they call.

mod request;
mod scope;
mod verdict;

use std::sync::Arc;

use restest_plugin_api::Interaction;
use restest_teach::workflow::{Action, ActionKind, Step, Target, Workflow};

use crate::call::{Basis, Fill};
use crate::lab::{Lab, Untried};
use scope::{Named, Scope};
pub use verdict::WORKFLOW_FAILED;

const MOST_REQUESTS: usize = 200;
const MOST_DEPTH: usize = 8;
/// A step whose made-up values are refused gets others this many times.
const DRAWS: usize = 4;
const ENDLESS: Untried = Untried::because("it doesn't end within 200 requests, or calls workflows more than 8 deep");

enum Ending {
    Done(Named),
    /// A criterion failed and that has been told, or the run was meant to stop here.
    Stopped,
}

pub struct Runner<'a> {
    lab: &'a dyn Lab,
    /// The outputs of the workflows that have run.
    finished: Vec<(String, Named)>,
    pub sent: Vec<Arc<Interaction>>,
    turns: usize,
    /// The number of the request to break. With one, the run only leads up to that, and judges nothing.
    breaks: Option<usize>,
    /// A value was put together from an earlier reply, which an exported test couldn't do again.
    has_computed: bool,
}

impl<'a> Runner<'a> {
    pub fn new(lab: &'a dyn Lab, breaks: Option<usize>) -> Self {
        Self { lab, finished: vec![], sent: vec![], turns: 0, breaks, has_computed: false }
    }

    /// Returns whether it ran to its end.
    pub async fn run(&mut self, id: &str) -> Result<bool, Untried> {
        Ok(matches!(self.workflow(id, vec![], 0).await?, Ending::Done(_)))
    }

    async fn workflow(&mut self, id: &str, inputs: Named, depth: usize) -> Result<Ending, Untried> {
        let workflow = self.lab.model().workflows.iter().find(|workflow| workflow.id == id);
        let workflow = workflow.ok_or(Untried::because("no --workflow file has it"))?;
        if depth > MOST_DEPTH {
            return Err(ENDLESS);
        }
        for needed in &workflow.depends_on {
            let has_run = self.finished.iter().any(|(id, _)| id == needed);
            if !has_run && let Ending::Stopped = Box::pin(self.workflow(needed, vec![], depth + 1)).await? {
                return Ok(Ending::Stopped);
            }
        }
        let mut scope = Scope::new(workflow, inputs);
        if !self.steps(workflow, &mut scope, depth).await? {
            return Ok(Ending::Stopped);
        }
        let outputs = scope.outputs_of(&workflow.outputs, &self.finished);
        self.finished.retain(|(known, _)| known != id);
        self.finished.push((id.into(), outputs.clone()));
        Ok(Ending::Done(outputs))
    }

    /// Returns whether they ran to an end.
    async fn steps(&mut self, workflow: &Workflow, scope: &mut Scope, depth: usize) -> Result<bool, Untried> {
        let position_of = |id: &String| workflow.steps.iter().position(|step| step.id == *id);
        let (mut position, mut retries) = (0, 0);
        while let Some(step) = workflow.steps.get(position) {
            if !self.step(step, scope, depth).await? {
                return Ok(false);
            }
            let failed = step.criteria.iter().find(|criterion| !scope.meets(criterion, &self.finished));
            let is_refused =
                step.criteria.is_empty() && scope.current.as_ref().is_none_or(|last| last.status() >= Some(400));
            let is_due = |action: &&Action| {
                let is_spent = matches!(action.kind, ActionKind::Retry { limit, .. } if retries >= limit);
                !is_spent && action.criteria.iter().all(|criterion| scope.meets(criterion, &self.finished))
            };
            let has_failed = failed.is_some() || is_refused;
            let action = if has_failed { &step.on_failure } else { &step.on_success }.iter().find(is_due);
            if has_failed && action.is_none_or(|action| action.kind == ActionKind::End) {
                return self.fail(workflow, step, failed, scope).map(|()| false);
            } else if !has_failed {
                self.pass(scope);
            }
            let Some(action) = action else {
                (position, retries) = (position + 1, 0);
                continue;
            };
            if let Some(other) = &action.workflow
                && let Ending::Stopped = Box::pin(self.workflow(other, scope.inputs.clone(), depth + 1)).await?
            {
                return Ok(false);
            }
            match (action.kind, action.step.as_ref().and_then(position_of)) {
                (ActionKind::Retry { after_seconds, .. }, first) => {
                    retries += 1;
                    self.lab.wait(after_seconds).await;
                    if let Some(first) = first.filter(|first| *first != position)
                        && !self.step(&workflow.steps[first], scope, depth).await?
                    {
                        return Ok(false);
                    }
                }
                (ActionKind::Goto, Some(next)) => (position, retries) = (next, 0),
                _ => break,
            }
        }
        Ok(true)
    }

    /// Returns whether the run goes on.
    async fn step(&mut self, step: &Step, scope: &mut Scope, depth: usize) -> Result<bool, Untried> {
        self.turns += 1;
        if self.turns > MOST_REQUESTS {
            return Err(ENDLESS);
        }
        scope.called.clear();
        match &step.target {
            Target::Workflow(id) => {
                let given = step
                    .parameters
                    .iter()
                    .filter_map(|one| Some((one.place.clone(), scope.value(&one.value, &self.finished)?)));
                let Ending::Done(outputs) = Box::pin(self.workflow(id, given.collect(), depth + 1)).await? else {
                    return Ok(false);
                };
                (scope.called, scope.current, scope.has_made_up) = (outputs, self.sent.last().cloned(), false);
            }
            Target::Operation(operation) => {
                if !self.request(step, *operation, scope).await? {
                    return Ok(false);
                }
            }
        }
        let outputs = [scope.called.clone(), scope.outputs_of(&step.outputs, &self.finished)].concat();
        scope.steps.retain(|(known, _)| *known != step.id);
        scope.steps.push((step.id.clone(), outputs));
        Ok(true)
    }

    async fn request(&mut self, step: &Step, operation: usize, scope: &mut Scope) -> Result<bool, Untried> {
        for draws_left in (0..DRAWS).rev() {
            let mut request = request::build(self.lab, step, operation, scope, &self.finished)?;
            request.call.after = self.sent.iter().map(|earlier| earlier.id).collect();
            request.call.counts_steps = self.breaks.is_none();
            if self.breaks == Some(self.sent.len()) {
                (request.call.basis, request.call.role, request.call.is_probe) =
                    (Basis::New(Fill::Broken), "broken", true);
                return self.lab.attempt(request.call).await.map(|_| false);
            }
            let sent = self.lab.send(request.call.clone()).await?;
            let inputs = scope.inputs.len();
            scope.hear(&sent, &request.inputs, request.draws || request.reuses_made_up);
            let is_as_wanted =
                !step.criteria.is_empty() && step.criteria.iter().all(|one| scope.meets(one, &self.finished));
            if draws_left > 0 && request.draws && matches!(sent.status(), Some(400 | 404 | 409 | 422)) && !is_as_wanted
            {
                scope.inputs.truncate(inputs);
                continue;
            }
            self.has_computed |= request.has_computed;
            self.sent.push(sent);
            break;
        }
        Ok(true)
    }
}
