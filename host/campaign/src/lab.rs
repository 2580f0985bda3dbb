//! The live lab: makes steps of a check's calls, for the run loop or a replay to send.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use restest_checks::{Basis, Call, Fill, Lab, Reply, Scope, Untried};
use restest_generate::{Filler, Repair, Stream};
use restest_model::states::StateNote;
use restest_model::{Model, Ruling, access};
use restest_plugin_api::{Aim, Case, Intent, Interaction, Purpose, Random, SeriesStep};

use crate::casting::{Bench, Caster};
use crate::gate::Step;
use crate::script::{Note, Port, Wish};

/// A probe may have to follow another before a thing is known to be the run's.
const TIMES_TO_SETTLE: usize = 3;

/// One attempt of a check, or one inquiry into a finding.
pub struct Attempt {
    pub id: u64,
    /// The name that its steps are marked with.
    pub check: &'static str,
    pub aim: Option<Aim>,
    pub purpose: Purpose,
    pub filler: Filler,
    pub stream: Stream,
}

pub struct LiveLab {
    caster: Caster,
    port: Port,
    id: u64,
    check: &'static str,
    aim: Option<Aim>,
    purpose: Purpose,
    /// The steps of the check's present run, which an inquiry may make several of.
    marked: RefCell<Vec<Arc<Interaction>>>,
    runs: Cell<u64>,
    paused_for: Cell<f64>,
}

impl LiveLab {
    pub fn new(bench: Rc<Bench>, attempt: Attempt, port: Port) -> Self {
        let Attempt { id, check, aim, purpose, filler, stream } = attempt;
        let (sent, marked, runs, paused_for) = Default::default();
        let caster = Caster { bench, filler, stream: stream.into(), sent };
        Self { caster, port, id, check, aim, purpose, marked, runs, paused_for }
    }

    async fn step(&self, call: &Call) -> Result<Step, Untried> {
        let (mut case, kept) = self.caster.build(call)?;
        let repair = Repair { kept: &kept, only_names: !matches!(call.basis, Basis::New(_)) };
        for settled in 0.. {
            let mended =
                self.caster.filler.make_safe(call.operation, &mut case, repair, &mut *self.caster.stream.borrow_mut());
            let Err(reason) = mended else { break };
            if settled == TIMES_TO_SETTLE || !self.caster.bench.ownership.borrow().is_asking() {
                let advice = if reason.contains("--") { "" } else { "; --disposable allows that" };
                return Err(Untried(format!("{reason}{advice}").into()));
            }
            self.port.ask(Wish::Settle).await?;
        }
        if matches!(call.basis, Basis::New(Fill::Broken)) {
            let broken = self.caster.filler.broken(call.operation, case, &mut *self.caster.stream.borrow_mut());
            case = broken.ok_or(Untried::because("its update has no value that can be broken"))?;
        }
        if call.is_probe {
            case.intent = Intent::Pushing;
        }
        case.series = self.mark(call);
        case.after.clone_from(&call.after);
        let purpose = if call.is_shrunk { Purpose::Shrink } else { self.purpose };
        Ok(Step { case, purpose, trial: call.trial.clone() })
    }

    /// Waits for any repeat of an earlier step, since that may have had its effect a second time.
    async fn was_a_step_doubled(&self) -> Result<bool, Untried> {
        let (ownership, steps) =
            (&self.caster.bench.ownership, Vec::from_iter(self.marked.borrow().iter().map(|step| step.id)));
        for _ in 0..TIMES_TO_SETTLE {
            if !steps.iter().any(|step| ownership.borrow().awaits_twin_of(*step)) {
                return Ok(steps.iter().any(|step| ownership.borrow().has_doubled(*step)));
            }
            self.port.ask(Wish::Settle).await?;
        }
        Err(Untried::DISTURBED)
    }

    fn mark(&self, call: &Call) -> Option<SeriesStep> {
        if call.role.is_empty() {
            return None;
        }
        let mut marked = self.marked.borrow_mut();
        if call.starts_again && !marked.is_empty() {
            marked.clear();
            self.runs.set(self.runs.get() + 1);
        }
        let mut mark = SeriesStep::default();
        mark.kind = self.check.into();
        mark.id = self.id + (self.runs.get() << 40);
        mark.step = marked.len() as u32 + 1;
        mark.role = call.role.into();
        mark.aim.clone_from(&self.aim);
        mark.pause_seconds = self.paused_for.take() as u32;
        Some(mark)
    }
}

#[async_trait(?Send)]
impl Lab for LiveLab {
    fn model(&self) -> &Model {
        &self.caster.bench.model
    }

    fn note_access(&self, cell: access::Cell) {
        self.port.note(Note::Access(cell));
    }

    fn note_state(&self, note: StateNote) {
        self.port.note(Note::State(note));
    }

    async fn send_all(&self, calls: Vec<Call>) -> Result<Vec<Reply>, Untried> {
        let mut steps: Vec<Step> = vec![];
        for (position, call) in calls.iter().enumerate() {
            let mut step = match steps.first().filter(|_| matches!(call.basis, Basis::AsTheFirst)) {
                Some(first) => Step { case: first.case.clone(), purpose: first.purpose, trial: call.trial.clone() },
                None => self.step(call).await?,
            };
            if let Some(mark) = &mut step.case.series {
                mark.step += position as u32;
            }
            steps.push(step);
        }
        if calls.iter().any(|call| call.counts_steps) && self.was_a_step_doubled().await? {
            return Err(Untried::DOUBLED);
        }
        let mut answers = self.port.ask(Wish::Send(steps)).await?;
        // The run holds the repeat back for as long as the API asked.
        if let [only] = &answers[..]
            && only.landed.whole.status() == Some(429)
            && only.landed.whole.case.series.is_none()
        {
            let Interaction { case, purpose, trial, .. } = &*only.landed.whole;
            answers = self
                .port
                .ask(Wish::Send(vec![Step { case: case.clone(), purpose: *purpose, trial: trial.clone() }]))
                .await?;
        }
        let mut replies = vec![];
        for answer in answers {
            let shown = answer.landed.shown.clone();
            self.marked.borrow_mut().extend(shown.case.series.is_some().then(|| shown.clone()));
            self.caster.sent.borrow_mut().push(answer.landed);
            replies.push(Reply { interaction: shown, findings: answer.findings });
        }
        Ok(replies)
    }

    fn draft(&self, operation: usize, fill: Fill) -> Result<Case, Untried> {
        self.caster.fill(operation, &fill, &[])
    }

    async fn reserve(&self, scope: Scope) {
        let since = self.marked.borrow().first().map_or(f64::INFINITY, |first| first.sent_at);
        let is_everything = scope == Scope::Everything;
        self.port.note(Note::Reserve(scope, since));
        if is_everything {
            self.port.ask(Wish::Settle).await.ok();
        }
    }

    async fn wait(&self, seconds: f64) {
        self.paused_for.set(seconds);
        self.port.ask(Wish::Wait(seconds)).await.ok();
    }

    fn draw(&self, below: usize) -> usize {
        let random: &mut dyn Random = &mut *self.caster.stream.borrow_mut();
        random.below(below)
    }

    fn tell(&self, ruling: Ruling) {
        self.port.note(Note::Ruling(ruling, self.marked.borrow().clone()));
    }
}
