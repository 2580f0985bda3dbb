//! Starts attempts and inquiries, and grants their wishes between the ordinary requests.

use restest_checks::Untried;
use restest_checks::again::{aim_of, check_of, confirm, follow};
use restest_generate::{Lane, Stream};
use restest_model::Inquiry;
use restest_model::states::StateNote;
use restest_plugin_api::{FailureKind, Purpose};

use super::state::{Errand, Loop, Parked, Queued, Task};
use crate::lab::{Attempt, LiveLab};
use crate::message::{Landed, Work};
use crate::script::{Answer, Granted, Note, Progress, Script, Wish};

/// Against a very quick API, attempts that pause would otherwise pile up by the thousand.
const MOST_TASKS: usize = 256;
const MOST_RECIPES_AT_ONCE: usize = 4;
const MOST_SECONDS_TO_SETTLE: f64 = 5.0;

impl Loop<'_> {
    fn attempt(&mut self, check: &'static str, purpose: Purpose, strategy: Option<usize>) -> Attempt {
        self.tasks_started += 1;
        let id = self.tasks_started;
        let stream = Stream::new(self.campaign.seed, Lane::Check, id);
        Attempt { id, check, aim: None, purpose, stream, filler: self.generator.filler(strategy) }
    }

    pub fn start_check(&mut self, strategy: usize, operation: usize) {
        if self.tasks.len() >= MOST_TASKS {
            return;
        }
        let Some((turn, check, target)) = self.rounds.next(operation) else { return };
        let attempt = self.attempt(check.about().name, Purpose::Series, Some(strategy));
        let (id, bench) = (attempt.id, self.bench.clone());
        let script = Script::new(|port| async move { check.run(target, &LiveLab::new(bench, attempt, port)).await });
        self.advance(id, Task { script, errand: Errand::Check(turn), answers: vec![] }, None);
    }

    /// Returns whether there was an attempt to start.
    pub fn start_sweep(&mut self) -> bool {
        let Some((position, check, target)) = self.sweep.next() else { return false };
        let aim = Some(target.aim(&self.generator.model));
        let attempt = Attempt { aim, ..self.attempt(check.about().name, Purpose::Series, None) };
        let (id, bench) = (attempt.id, self.bench.clone());
        let script = Script::new(|port| async move { check.run(target, &LiveLab::new(bench, attempt, port)).await });
        self.advance(id, Task { script, errand: Errand::Sweep(position), answers: vec![] }, None);
        true
    }

    pub fn start_inquiry(&mut self, inquiry: Inquiry) {
        tracing::debug!(id = inquiry.id, "confirming {} at {}", inquiry.kind, inquiry.operation);
        let check = check_of(&inquiry).map_or("", |check| check.about().name);
        let attempt = Attempt { aim: aim_of(&inquiry), ..self.attempt(check, Purpose::Confirm, None) };
        let (id, bench, errand) = (attempt.id, self.bench.clone(), Errand::Inquiry(inquiry.id.clone()));
        let script = Script::new(|port| async move { confirm(&LiveLab::new(bench, attempt, port), &inquiry).await });
        self.advance(id, Task { script, errand, answers: vec![] }, None);
    }

    /// Follows an earlier run's recipe for an operation that hasn't worked yet. Returns whether there was one.
    pub fn start_recipe(&mut self) -> bool {
        let is_a_recipe = |task: &&Task| matches!(task.errand, Errand::Recipe);
        if self.recipes_left.is_empty() || self.tasks.values().filter(is_a_recipe).count() >= MOST_RECIPES_AT_ONCE {
            return false;
        }
        let (recipes, api) = (&self.campaign.head_start.recipes, &self.generator.model.api);
        let is_needed = |position: &usize| {
            let operation = recipes[*position].last().and_then(|last| api.position(&last.case.operation));
            operation.is_some_and(|operation| !self.has_worked[operation])
        };
        let Some(position) = self.recipes_left.find(is_needed) else { return false };
        let steps = recipes[position].clone();
        let attempt = self.attempt("", Purpose::Test, None);
        let (id, bench) = (attempt.id, self.bench.clone());
        let script = Script::new(|port| async move { follow(&LiveLab::new(bench, attempt, port), &steps).await });
        self.advance(id, Task { script, errand: Errand::Recipe, answers: vec![] }, None);
        true
    }

    fn resume(&mut self, id: u64, granted: Granted) {
        if let Some(task) = self.tasks.remove(&id) {
            self.advance(id, task, Some(granted));
        }
    }

    fn advance(&mut self, id: u64, mut task: Task, granted: Option<Granted>) {
        let (notes, progress) = task.script.advance(granted);
        for note in notes {
            match (note, &task.errand) {
                (Note::Reserve(scope, since), _) => self.leases.reserve(id, scope, since),
                (Note::Access(cell), _) => self.access.push(cell),
                (Note::State(StateNote::Visit(visit)), _) => self.visits.push(visit),
                (Note::State(StateNote::Specimen(specimen)), _) => self.specimens.add(specimen),
                (Note::Ruling(ruling, steps), errand) => {
                    match errand {
                        Errand::Check(turn) => self.rounds.note(*turn, Ok(())),
                        Errand::Sweep(position) if !ruling.findings.is_empty() => self.sweep.note_a_finding(*position),
                        _ => {}
                    }
                    if !ruling.findings.is_empty() || matches!(errand, Errand::Inquiry(_)) {
                        self.work.push(Work::Ruling(ruling, steps));
                    }
                }
            }
        }
        let wish = match progress {
            Progress::Wish(wish) => wish,
            Progress::Done(outcome) => return self.end(id, task.errand, outcome),
        };
        match wish {
            Wish::Send(steps) => {
                task.answers = vec![None; steps.len()];
                self.queued.extend(steps.into_iter().enumerate().map(|(slot, step)| Queued { task: id, slot, step }));
            }
            Wish::Wait(seconds) => {
                self.has_paused = true;
                self.parked.push(Parked { task: id, until: self.now() + seconds, until_settled: false });
            }
            Wish::Settle => {
                self.parked.push(Parked { task: id, until: self.now() + MOST_SECONDS_TO_SETTLE, until_settled: true });
            }
        }
        self.tasks.insert(id, task);
    }

    fn end(&mut self, id: u64, errand: Errand, outcome: Result<(), Untried>) {
        self.leases.release(id);
        if let Err(Untried(why)) = &outcome {
            tracing::debug!(attempt = id, "untried: {why}");
        }
        match errand {
            Errand::Check(turn) => self.rounds.note(turn, outcome),
            Errand::Inquiry(finding) => self.inquiries.close(&finding),
            Errand::Sweep(position) => self.sweep.note(position, outcome),
            Errand::Recipe => {}
        }
    }

    pub fn wake_parked(&mut self, now: f64) {
        if self.parked.is_empty() {
            return;
        }
        let is_probing = self.generator.ownership().borrow().is_asking();
        let is_settled = !is_probing && (self.leases.sole().is_none() || self.flights.recent(now) == 0);
        let is_due = |parked: &mut Parked| parked.until <= now || (parked.until_settled && is_settled);
        for parked in self.parked.extract_if(.., is_due).collect::<Vec<_>>() {
            self.resume(parked.task, Ok(vec![]));
        }
    }

    /// Returns whether there was a step that may go.
    pub fn send_queued(&mut self, now: f64) -> bool {
        let api = &self.generator.model.api;
        // With nothing else being sent, no lane's allowance would grow.
        let may_ration = !self.is_settling && !self.saves_the_rest();
        let may_go = |queued: &Queued| {
            let operation = api.position(&queued.step.case.operation);
            let is_silenced = || operation.is_some_and(|one| self.leases.silences(one, Some(queued.task)));
            let is_paused = operation.is_some_and(|one| self.flights.is_paused(one, now));
            let must_wait = || is_silenced() || (may_ration && self.is_rationed(queued.task));
            !is_paused && self.leases.sole().map_or_else(|| !must_wait(), |sole| sole == queued.task)
        };
        let Some(position) = self.queued.iter().position(may_go) else { return false };
        let task = self.queued[position].task;
        self.send_one_queued(position, now);
        // The steps of one wish are meant to meet.
        while self.flights.may_burst(now)
            && self.has_requests_left()
            && self.queued.get(position).is_some_and(|next| next.task == task && next.slot > 0)
        {
            self.send_one_queued(position, now);
        }
        true
    }

    fn is_rationed(&self, id: u64) -> bool {
        let errand = self.tasks.get(&id).map(|task| &task.errand);
        matches!(errand, Some(Errand::Sweep(position)) if self.sweep.is_overdrawn(*position))
            && !self.leases.holds_others_up(id)
    }

    fn send_one_queued(&mut self, position: usize, now: f64) {
        let Queued { task, slot, step } = self.queued.remove(position);
        match self.send(step, now) {
            Ok(id) => _ = self.awaited.insert(id, (task, slot)),
            Err(reason) => {
                self.queued.retain(|other| other.task != task);
                self.awaited.retain(|_, (other, _)| *other != task);
                self.resume(task, Err(Untried::because(reason)));
            }
        }
    }

    pub fn hear_answer(&mut self, landed: Landed) {
        let id = landed.shown.id;
        let Some(&(task, slot)) = self.awaited.get(&id) else { return };
        // An oracle's trial goes on only once the judge has spoken.
        let is_ready = landed.shown.trial.is_none() || landed.shown.case.series.is_some();
        if is_ready {
            self.awaited.remove(&id);
        } else {
            self.flush_at = 0.0;
        }
        if let Some(waiting) = self.tasks.get_mut(&task) {
            waiting.answers[slot] = Some((Answer { landed, findings: vec![] }, is_ready));
        }
        self.resume_if_answered(task);
    }

    pub fn hear_verdict(&mut self, id: u64, findings: Vec<String>) {
        let Some((task, slot)) = self.awaited.remove(&id) else { return };
        if let Some((answer, is_ready)) = self.tasks.get_mut(&task).and_then(|waiting| waiting.answers[slot].as_mut()) {
            answer.findings = findings;
            *is_ready = true;
        }
        self.resume_if_answered(task);
    }

    fn resume_if_answered(&mut self, id: u64) {
        let Some(task) = self.tasks.get_mut(&id) else { return };
        if !task.answers.iter().all(|answer| matches!(answer, Some((_, true)))) {
            return;
        }
        let answers: Vec<Answer> = task.answers.drain(..).flatten().map(|(answer, _)| answer).collect();
        let unsent = answers.iter().find(|answer| answer.landed.shown.failure_kind == Some(FailureKind::Unsent));
        let is_a_checks =
            answers.iter().any(|one| one.landed.shown.case.series.as_ref().is_some_and(|mark| mark.step > 1));
        let granted = match unsent.and_then(|answer| answer.landed.shown.failure.clone()) {
            Some(why) => Err(Untried(why.into())),
            None if is_a_checks && self.leases.was_disturbed(id) => Err(Untried::DISTURBED),
            None => Ok(answers),
        };
        self.resume(id, granted);
    }
}
