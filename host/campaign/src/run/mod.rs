//! The run loop: keeps requests in flight, and applies what comes back between cases.

mod finish;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use foldhash::HashMap;
use restest_document::Api;
use restest_engine::Engine;
use restest_generate::plan::Plan;
use restest_generate::{Answer, Generator, Next, Script, Step};
use restest_judge::{Judge, Suspicion, to_read_once};
use restest_plugin_api::{Event, Interaction, Listener, Purpose, Trial};
use restest_wire::Base;

use crate::dispatch::Dispatcher;
use crate::flights::Flights;
use crate::health::{Ending, Health};
use crate::inquiries::Inquiries;
use crate::judging::{Backlog, judge_all};
use crate::lockout::Lockout;
use crate::scheduler::{Scheduler, Turn};

const TICK_SECONDS: f64 = 0.005;
const EVENTS_PER_BATCH: usize = 64;
const MOST_SAVED: u64 = 400;
const KNOCK_SECONDS: f64 = 0.1;
const BARREN_SECONDS: f64 = 3.0;

pub struct Limits {
    pub budget: Duration,
    pub most_requests: Option<u64>,
    pub most_in_flight: usize,
    /// The least time between two requests.
    pub interval: Duration,
    pub opening_lap: bool,
}

pub struct Campaign<'a> {
    pub api: Arc<Api>,
    pub base: Base,
    pub plan: &'a Plan,
    pub seed: u64,
    pub limits: Limits,
    pub engine: Arc<Engine>,
    pub runtime: tokio::runtime::Handle,
    /// Set from outside to end the run early.
    pub interrupted: &'a AtomicBool,
    /// Set by the run when oracles have had all the time there is.
    pub out_of_time: &'a AtomicBool,
}

pub struct Summary {
    pub ending: Option<Ending>,
    pub elapsed_seconds: f64,
    pub idle_share: f64,
    /// Cases that were given up before they were sent.
    pub abandoned_cases: u64,
    pub last_abandonment: Option<String>,
}

pub(crate) enum Message {
    /// The dispatcher has replies.
    Replied,
    Judged(Arc<Interaction>, Vec<String>),
    Suspected(Suspicion),
}

/// A series or an inquiry under way.
struct Task {
    script: Script,
    finding: Option<String>,
}

struct Loop<'a> {
    campaign: &'a Campaign<'a>,
    generator: &'a mut Generator,
    scheduler: Scheduler,
    flights: Flights,
    health: Health,
    lockout: Lockout,
    inquiries: Inquiries,
    /// Steps to send, each with the time from which it may go.
    ready: Vec<(f64, Step, Task)>,
    awaiting: HashMap<u64, Task>,
    sent: u64,
    began_at: f64,
    has_paused: bool,
    inbox: Receiver<Message>,
    dispatcher: Dispatcher,
    backlog: &'a Backlog,
    judged: Sender<Vec<Event>>,
    events: Vec<Event>,
    flush_at: f64,
}

impl Campaign<'_> {
    pub fn run(
        &self,
        generator: &mut Generator,
        judge: &mut Judge,
        listeners: &mut [&mut (dyn Listener + Send)],
    ) -> Summary {
        let ((post, inbox), (judged, events), backlog) = (channel(), channel(), Backlog::default());
        let operations = self.api.operations.len();
        std::thread::scope(|scope| {
            let (answers, backlog) = (post.clone(), &backlog);
            let judging = std::thread::Builder::new().name("judge".into()).stack_size(32 << 20);
            let judging = judging
                .spawn_scoped(scope, move || judge_all(judge, listeners, events, backlog, answers))
                .expect("a thread can be started");
            let mut run = Loop {
                campaign: self,
                scheduler: Scheduler::new(generator, operations, self.plan, self.seed, self.limits.opening_lap),
                generator,
                flights: Flights::new(operations, self.limits.most_in_flight, self.limits.interval.as_secs_f64()),
                health: Health::default(),
                lockout: Lockout::default(),
                inquiries: Inquiries::default(),
                ready: vec![],
                awaiting: HashMap::default(),
                sent: 0,
                began_at: self.engine.now(),
                has_paused: false,
                events: vec![],
                flush_at: 0.0,
                inbox,
                dispatcher: Dispatcher::new(&self.engine, &self.runtime, self.limits.most_in_flight, &post),
                backlog,
                judged,
            };
            let ending = run.test(|| judging.is_finished());
            let (tested_for, busy) = (self.engine.now(), self.engine.busy_seconds());
            let ending = run.finish(ending, || judging.is_finished());
            Summary {
                ending,
                elapsed_seconds: self.engine.now(),
                idle_share: (1.0 - busy / tested_for).clamp(0.0, 1.0),
                abandoned_cases: run.scheduler.abandoned,
                last_abandonment: run.scheduler.last_abandonment.take(),
            }
        })
    }
}

impl Loop<'_> {
    fn now(&self) -> f64 {
        self.campaign.engine.now()
    }

    fn is_interrupted(&self) -> bool {
        self.campaign.interrupted.load(Ordering::Relaxed)
    }

    fn has_requests_left(&self) -> bool {
        self.campaign.limits.most_requests.is_none_or(|most| self.sent < most)
    }

    /// A quick API can use up a fixed number of requests while a step is still waiting out its pause, so the last few
    /// are kept for the work under way.
    fn saves_the_rest(&self) -> bool {
        let is_nearly_over =
            self.campaign.limits.most_requests.is_some_and(|most| most - self.sent <= (most / 10).min(MOST_SAVED));
        self.has_paused
            && is_nearly_over
            && (!self.ready.is_empty() || !self.awaiting.is_empty() || self.backlog.count() > 0)
    }

    fn test(&mut self, judge_has_died: impl Fn() -> bool) -> Option<Ending> {
        let budget = self.campaign.limits.budget.as_secs_f64();
        loop {
            let now = self.now();
            if self.is_interrupted() {
                return Some(Ending::Interrupted);
            }
            if now >= budget || (!self.has_requests_left() && self.flights.is_empty()) || judge_has_died() {
                return None;
            }
            if self.must_start_cleaning(now, budget) {
                return None;
            }
            if let Some(ending) =
                self.health.ending(now, false).or_else(|| self.lockout.suspects(now).map(Ending::LockedOut))
            {
                return Some(ending);
            }
            if let Some(reason) = self
                .scheduler
                .last_abandonment
                .clone()
                .filter(|_| self.sent == 0 && now > self.began_at + BARREN_SECONDS)
            {
                return Some(Ending::Barren(reason));
            }
            let was_in_lap = self.scheduler.is_in_lap();
            self.launch(budget);
            if was_in_lap && !self.scheduler.is_in_lap() && self.health.refuses_everyone() {
                return Some(Ending::Unauthorised);
            }
            let paced = Some(self.flights.next_at() - self.now()).filter(|wait| *wait > 0.0);
            self.receive(paced.map_or(TICK_SECONDS, |wait| wait.min(TICK_SECONDS)));
        }
    }

    fn launch(&mut self, budget: f64) {
        let mut now = self.now();
        // Under a slow oracle the queue is kept to what it has shown it can judge in a few seconds.
        let judged = self.sent.saturating_sub(self.backlog.count() as u64) as f64;
        let most_waiting = (3.0 * judged / now.max(0.1)) as usize + 2 * self.campaign.limits.most_in_flight;
        while now < budget
            && self.has_requests_left()
            && !self.must_start_cleaning(now, budget)
            && self.flights.has_room(now)
            && !self.backlog.is_full(most_waiting)
        {
            let api = &self.campaign.api;
            let is_due = |(from, step, _): &(f64, Step, Task)| {
                *from <= now && api.position(&step.case.operation).is_none_or(|o| !self.flights.is_paused(o, now))
            };
            if let Some(position) = self.ready.iter().position(is_due) {
                let (_, step, task) = self.ready.remove(position);
                self.send(step, Some(task), now);
            } else if let Some(inquiry) = (!self.scheduler.is_in_lap() && !self.health.is_down())
                .then(|| self.inquiries.next(self.sent))
                .flatten()
            {
                let finding = Some(inquiry.finding.clone());
                let mut script = self.generator.investigate(inquiry);
                self.advance(script.start(), Task { script, finding });
            } else if self.saves_the_rest() {
                return;
            } else {
                match self.scheduler.next(self.generator, &self.flights, now) {
                    Turn::Send(Next::Case(case)) => {
                        self.send(Step { case: *case, purpose: Purpose::Test, trial: None }, None, now)
                    }
                    Turn::Send(Next::Series(mut script)) => {
                        self.advance(script.start(), Task { script, finding: None })
                    }
                    Turn::Phase("testing") if self.health.refuses_everyone() => return,
                    Turn::Phase(name) => self.events.push(Event::Phase { name: name.into(), at: now }),
                    Turn::Wait => return,
                }
            }
            now = self.now();
        }
    }

    fn advance(&mut self, step: Option<Step>, task: Task) {
        match (step, &task.finding) {
            (Some(step), _) => {
                let pause = step.case.series.as_ref().map_or(0, |mark| mark.pause_seconds);
                self.has_paused |= pause > 0;
                self.ready.push((if pause == 0 { 0.0 } else { self.now() + f64::from(pause) }, step, task));
            }
            (None, Some(finding)) => self.inquiries.close(finding),
            (None, None) => {}
        }
    }

    fn resume(&mut self, mut task: Task, answer: Option<Answer>) {
        self.advance(task.script.resume(answer), task);
    }

    fn send(&mut self, step: Step, task: Option<Task>, now: f64) {
        let Campaign { api, base, .. } = self.campaign;
        let (request, operation) =
            match (restest_wire::encode(api, base, &step.case), api.position(&step.case.operation)) {
                (Ok(request), Some(operation)) => (request, operation),
                (encoded, _) => {
                    self.scheduler.abandoned += 1;
                    self.scheduler.last_abandonment = encoded.err().map(|why| why.0.into());
                    return task.into_iter().for_each(|task| self.resume(task, None));
                }
            };
        self.sent += 1;
        self.inquiries.requests += u64::from(matches!(step.purpose, Purpose::Confirm | Purpose::Shrink));
        let mut interaction = Box::<Interaction>::default();
        (interaction.id, interaction.case, interaction.request) = (self.sent, step.case, request);
        (interaction.purpose, interaction.trial) = (step.purpose, step.trial.map(Trial::of));
        self.awaiting.extend(task.map(|task| (self.sent, task)));
        self.flights.depart(self.sent, operation, now);
        if self.health.is_down() {
            self.flights.hold_all_until(now + KNOCK_SECONDS);
        }
        self.dispatcher.send(interaction, self.flights.ahead(now));
    }

    /// Takes all that has arrived, waiting a little for the first.
    fn receive(&mut self, wait_seconds: f64) {
        let mut next = self.inbox.recv_timeout(Duration::from_secs_f64(wait_seconds)).ok();
        while let Some(message) = next {
            match message {
                Message::Replied => {}
                Message::Suspected(suspicion) => self.inquiries.add(suspicion),
                Message::Judged(interaction, findings) => {
                    self.awaiting.remove(&interaction.id).into_iter().for_each(|task| {
                        self.resume(task, Some(Answer { interaction: interaction.clone(), findings: findings.clone() }))
                    });
                }
            }
            next = self.inbox.try_recv().ok();
        }
        self.dispatcher.take_done().into_iter().for_each(|interaction| self.land(interaction));
        let now = self.now();
        self.dispatcher.limit(self.flights.single_file(now));
        // Batches spare the judging thread a wake-up for every reply.
        if !self.events.is_empty()
            && (self.events.len() >= EVENTS_PER_BATCH || now >= self.flush_at || self.flights.is_empty())
        {
            let _ = self.judged.send(std::mem::take(&mut self.events));
            self.flush_at = now + TICK_SECONDS;
        }
    }

    fn land(&mut self, interaction: Arc<Interaction>) {
        if let Some(operation) = self.flights.land(&interaction) {
            self.scheduler.hear(operation, &interaction);
            self.lockout.hear(operation, &self.campaign.api.operations[operation], &interaction);
        }
        self.health.hear(&interaction);
        self.backlog.add(&interaction);
        self.generator.hear(&Event::Interaction(to_read_once(&interaction)));
        self.events.push(Event::Interaction(interaction.clone()));
        // A trial's script goes on only once the judge has spoken.
        if interaction.trial.is_some() {
            self.flush_at = 0.0;
        } else if let Some(task) = self.awaiting.remove(&interaction.id) {
            self.resume(task, Some(Answer { interaction, findings: vec![] }));
        }
    }
}
