use async_trait::async_trait;
use restest_model::Model;
use restest_teach::workflow::{self, ActionKind};

use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Scope, Untried};
use crate::workflow::{Runner, WORKFLOW_FAILED};

static ABOUT: About = About {
    name: restest_model::WORKFLOW,
    steps: "Each `--workflow` as it is written; then as far as one of its steps, which has a value broken",
    kinds: &[&WORKFLOW_FAILED],
    timing: Timing::Sweep,
};

const BROKEN_STEPS: usize = 3;

pub struct Workflow;

/// The operations that a workflow calls, itself or through others.
fn operations(model: &Model, id: &str) -> Vec<usize> {
    let (mut ids, mut operations, mut next) = (vec![id], vec![], 0);
    while let Some(workflow) = ids.get(next).and_then(|id| model.workflows.iter().find(|workflow| workflow.id == *id)) {
        let mut called = Vec::from_iter(&workflow.depends_on);
        for step in &workflow.steps {
            match &step.target {
                workflow::Target::Operation(operation) => operations.push(*operation),
                workflow::Target::Workflow(id) => called.push(id),
            }
        }
        called.retain(|id| !ids.contains(&id.as_str()));
        ids.extend(called.into_iter().map(String::as_str));
        next += 1;
    }
    operations
}

#[async_trait(?Send)]
impl Check for Workflow {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let target = |workflow: &workflow::Workflow| {
            let first = operations(model, &workflow.id)
                .into_iter()
                .find(|operation| model.allowed().any(|one| one == *operation))?;
            Some(Target { place: Some(workflow.id.clone()), ..Target::at(first) })
        };
        model.workflows.iter().filter_map(target).collect()
    }

    fn starts_at_once(&self) -> bool {
        true
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (model, id) = (lab.model(), on.place.unwrap_or_default());
        let called = operations(model, &id);
        if let Some(excluded) = called.iter().find(|operation| model.allowed().all(|one| one != **operation)) {
            return Err(Untried(format!("{} is excluded from this run", model.api.operations[*excluded].name).into()));
        }
        // Its criteria take it that nobody else is at work. One that waits would hold the whole run up, though.
        let mut actions = model
            .workflows
            .iter()
            .filter(|one| one.id == id)
            .flat_map(|one| &one.steps)
            .flat_map(|step| &step.on_failure);
        let waits =
            actions.any(|action| matches!(action.kind, ActionKind::Retry { after_seconds, .. } if after_seconds > 0.0));
        lab.reserve(if waits { Scope::Operations(called) } else { Scope::Everything }).await;

        let mut runner = Runner::new(lab, None);
        if runner.run(&id).await? {
            let mut with_bodies =
                Vec::from_iter((0..runner.sent.len()).filter(|number| runner.sent[*number].case.body.is_some()));
            for _ in 0..BROKEN_STEPS.min(with_bodies.len()) {
                let number = with_bodies.swap_remove(lab.draw(with_bodies.len()));
                // The oracles judge what comes of it.
                Runner::new(lab, Some(number)).run(&id).await.ok();
            }
        }
        Ok(())
    }
}
