//! Runs a check again on new things, with the values that showed its finding: each call takes the saved step of its
//! role as its basis.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use async_trait::async_trait;
use restest_model::{EXPERIMENT, Inquiry, Model, Ruling, Standing};
use restest_plugin_api::{Aim, Case, Interaction, Trial};

use super::infer::with_bindings;
use super::stage::{Stage, Unbound};
use crate::call::{Basis, Call, Caller, Fill, Pinned};
use crate::check::{Check, Target};
use crate::checks::check_named;
use crate::lab::{Lab, Reply, Scope, Untried};

const MOST_FRESH_STARTS: usize = 32;

pub struct Rerun {
    pub is_shown: bool,
    pub leans: bool,
    /// Its steps.
    pub sent: Vec<Arc<Interaction>>,
}

struct Guided<'a> {
    inner: &'a dyn Lab,
    inquiry: &'a Inquiry,
    /// The saved steps of the check itself.
    script: Vec<Arc<Interaction>>,
    next: Cell<usize>,
    has_started: Cell<bool>,
    /// Taken out while it is in use.
    stage: Cell<Option<Stage<'a>>>,
    leans: Cell<bool>,
    /// Whether the finding showed, once its rule has been put to the test with nothing saved left to try.
    outcome: Cell<Option<bool>>,
    /// Its rule held, though there were saved steps left.
    has_held: Cell<bool>,
    sent: RefCell<Vec<Arc<Interaction>>>,
}

/// The check that made a finding, unless an oracle did.
pub fn check_of(inquiry: &Inquiry) -> Option<&'static dyn Check> {
    let check = check_named(&inquiry.steps.last()?.case.series.as_ref()?.kind)?;
    check.about().kinds.iter().any(|kind| kind.name == inquiry.kind).then_some(check)
}

/// What the attempt that made a finding was about.
pub fn aim_of(inquiry: &Inquiry) -> Option<Aim> {
    check_of(inquiry).and(inquiry.steps.last()?.case.series.as_ref()?.aim.clone())
}

pub async fn run(lab: &dyn Lab, inquiry: &Inquiry) -> Result<Rerun, Untried> {
    for _ in 0..MOST_FRESH_STARTS {
        match run_once(lab, inquiry).await {
            Err(why) if why == Untried::DOUBLED => {}
            outcome => return outcome,
        }
    }
    Err(Untried::DOUBLED)
}

async fn run_once(lab: &dyn Lab, inquiry: &Inquiry) -> Result<Rerun, Untried> {
    const UNKNOWN: Untried = Untried::because("its steps are not those of a check");
    let check = check_of(inquiry).ok_or(UNKNOWN)?;
    let steps = match inquiry.standing {
        Standing::Alone => inquiry.steps.clone(),
        _ => with_bindings(lab.model(), &inquiry.steps),
    };
    let (script, parents): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.case.series.is_some());
    let mut stage = Stage::new(lab, Unbound::Make);
    let target = Target::of(script.first().ok_or(UNKNOWN)?, lab.model());
    let target = target.ok_or(Untried::because("the document lacks its operation"))?;
    for parent in &parents {
        // What can't be made this way is made in another.
        stage.repeat(parent).await.ok();
    }
    let guided = Guided {
        inner: lab,
        inquiry,
        script,
        next: Cell::new(0),
        has_started: Cell::new(false),
        stage: Cell::new(Some(stage)),
        leans: Cell::new(false),
        outcome: Cell::new(None),
        has_held: Cell::new(false),
        sent: RefCell::default(),
    };
    let ending = check.run(target, &guided).await;
    // A sweep's attempt is about one thing, and is shorter when that is sound.
    let has_ended_well = ending.is_ok() && guided.has_held.get() && aim_of(inquiry).is_some();
    match (guided.outcome.get().or(has_ended_well.then_some(false)), ending) {
        (Some(is_shown), _) => Ok(Rerun { is_shown, leans: guided.leans.get(), sent: guided.sent.take() }),
        (None, Err(untried)) if untried != Untried::NOT_SAVED => Err(untried),
        (None, _) => Err(Untried::because("its steps no longer lead to what it was about")),
    }
}

fn role_of(step: &Interaction) -> &str {
    step.case.series.as_ref().map_or("", |mark| &mark.role)
}

impl Guided<'_> {
    /// Whether the steps from here on only follow up on a fault: a second look after a pause, or at another address.
    fn is_over_at(&self, position: usize) -> bool {
        let follows_up = |step: &Arc<Interaction>| {
            step.case.address.is_some() || step.case.series.as_ref().is_some_and(|mark| mark.pause_seconds > 0)
        };
        self.script.iter().skip(position).all(follows_up)
    }

    fn trial(&self, stage: &Stage<'_>, call: &Call) -> Trial {
        let mut trial = Trial::of(&self.inquiry.id);
        let is_preparation = |id: &u64| stage.sent.iter().any(|step| step.id == *id && step.case.series.is_none());
        trial.after = stage.needed_by(&call.pins).into_iter().filter(is_preparation).collect();
        trial.alone = !self.leans.get();
        trial
    }

    /// Also returns the id of the saved step that the call stands for.
    async fn guide(&self, stage: &mut Stage<'_>, mut call: Call) -> Result<(Option<u64>, Call), Untried> {
        call.starts_again = !self.has_started.replace(true);
        if call.role == EXPERIMENT {
            let mut trial = self.trial(stage, &call);
            // With nothing made, it is about the rows that were there.
            trial.alone &= stage.sent.iter().any(|step| step.accepted() && step.case.method() != "GET");
            return Ok((None, Call { trial: Some(trial), ..call }));
        }
        let skipped = self.script[self.next.get()..].iter().position(|step| role_of(step) == call.role);
        let position = self.next.get() + skipped.ok_or(Untried::NOT_SAVED)?;
        let saved = &self.script[position];
        self.next.set(position + 1);
        if let (Caller::Named(_), Some(user)) = (&call.caller, &saved.case.user) {
            call.caller = Caller::Named(user.clone());
        }
        if matches!(call.basis, Basis::New(_)) {
            // The saved step may be of another operation about the same subject, whose gaps have other names.
            let api = &self.inner.model().api;
            let gaps = |operation: usize| api.operations[operation].parameters.iter().map(|gap| &gap.place);
            let operation = stage.position(&saved.case)?;
            for pin in &mut call.pins {
                let same = gaps(call.operation).zip(gaps(operation)).find(|(asked, _)| **asked == pin.place);
                if let Some((_, place)) = same.filter(|_| matches!(pin.value, Pinned::From(..))) {
                    pin.place.clone_from(place);
                }
            }
            let prepared = stage.prepare(&saved.case, std::mem::take(&mut call.pins)).await?;
            self.leans.set(self.leans.get() || prepared.leans && position > 0);
            call = Call { operation, basis: prepared.call.basis, pins: prepared.call.pins, is_bare: false, ..call };
        }
        let mut trial = self.trial(stage, &call);
        trial.guess = !self.is_over_at(position + 1);
        call.trial = Some(trial);
        Ok((Some(saved.id), call))
    }

    async fn send_guided(&self, stage: &mut Stage<'_>, calls: Vec<Call>) -> Result<Vec<Reply>, Untried> {
        let (mut saved_ids, mut guided) = (vec![], vec![]);
        for call in calls {
            let (saved, call) = self.guide(stage, call).await?;
            saved_ids.push(saved);
            guided.push(call);
        }
        let replies = self.inner.send_all(guided).await?;
        for (saved, reply) in saved_ids.into_iter().zip(&replies) {
            stage.note(saved, &reply.interaction);
            stage.essential.push(reply.interaction.id);
            self.sent.borrow_mut().push(reply.interaction.clone());
        }
        Ok(replies)
    }
}

#[async_trait(?Send)]
impl Lab for Guided<'_> {
    fn model(&self) -> &Model {
        self.inner.model()
    }

    async fn send_all(&self, calls: Vec<Call>) -> Result<Vec<Reply>, Untried> {
        // Tidying up is no step of the check.
        let is_tidying = calls.iter().all(|call| call.role.is_empty());
        // A sweep that no longer gets through looks further than it did: at more reads, and at the owner's control.
        let is_saved = |call: &Call| {
            call.role == EXPERIMENT || self.script.iter().skip(self.next.get()).any(|step| role_of(step) == call.role)
        };
        let looks_further = aim_of(self.inquiry).is_some() && !calls.iter().any(is_saved);
        if is_tidying || looks_further {
            return self.inner.send_all(calls).await;
        }
        let mut stage = self.stage.take().ok_or(Untried::because("two of its steps overlap"))?;
        let replies = self.send_guided(&mut stage, calls).await;
        self.stage.set(Some(stage));
        replies
    }

    fn draft(&self, operation: usize, fill: Fill) -> Result<Case, Untried> {
        self.inner.draft(operation, fill)
    }

    async fn reserve(&self, scope: Scope) {
        self.inner.reserve(scope).await;
    }

    async fn wait(&self, seconds: f64) {
        self.inner.wait(seconds).await;
    }

    fn draw(&self, below: usize) -> usize {
        self.inner.draw(below)
    }

    fn tell(&self, ruling: Ruling) {
        let is_about_it = ruling.kind.name == self.inquiry.kind && *ruling.operation == self.inquiry.operation;
        self.has_held.set(self.has_held.get() || (is_about_it && ruling.findings.is_empty()));
        if ruling.shows(&self.inquiry.id) {
            self.outcome.set(Some(true));
        } else if is_about_it && self.is_over_at(self.next.get()) && self.outcome.get().is_none() {
            self.outcome.set(Some(false));
        }
        self.inner.tell(ruling);
    }
}
