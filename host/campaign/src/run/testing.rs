//! The run loop: keeps requests in flight, and applies what comes back between cases.

use std::time::Duration;

use restest_generate::{Lane, Stream};
use restest_judge::to_read_once;
use restest_plugin_api::{Credentials, Event, Interaction, Purpose};

use super::state::{Errand, Loop, TICK_SECONDS};
use crate::gate::{Step, admit, next_probe};
use crate::health::Ending;
use crate::message::{Landed, Message, Work};
use crate::scheduler::Turn;

const WORK_PER_BATCH: usize = 64;
const MOST_SAVED: u64 = 400;
const REQUESTS_PER_LOOKALIKE: u64 = 3;
const KNOCK_SECONDS: f64 = 0.1;
const BARREN_SECONDS: f64 = 3.0;
/// Turns in a row that may send nothing before the loop looks at its replies again.
const MOST_IDLE_TURNS: usize = 64;

impl Loop<'_> {
    /// A quick API can use up a fixed number of requests while a step is still waiting out its pause, so the last few
    /// are kept for the work under way.
    pub fn saves_the_rest(&self) -> bool {
        let is_nearly_over =
            self.campaign.limits.most_requests.is_some_and(|most| most - self.sent <= (most / 10).min(MOST_SAVED));
        self.has_paused && is_nearly_over && (!self.tasks.is_empty() || self.backlog.count() > 0)
    }

    pub fn test(&mut self, judge_has_died: impl Fn() -> bool) -> Option<Ending> {
        loop {
            let now = self.now();
            self.review_budget(now);
            let budget = self.budget;
            if self.interruptions() > 0 {
                return Some(Ending::Interrupted);
            }
            let is_spent = now >= budget || (!self.has_requests_left() && self.flights.is_empty());
            if is_spent || judge_has_died() || self.must_start_cleaning(now, budget) {
                return None;
            }
            let ending = self.health.ending(now, false).or_else(|| self.lockout.suspects(now).map(Ending::LockedOut));
            let ending = self.campaign.engine.signing_failure().map(Ending::Unsigned).or(ending);
            if ending.is_some() {
                return ending;
            }
            if self.sent == 0 && now > self.began_at + BARREN_SECONDS && self.scheduler.last_abandonment.is_some() {
                return self.scheduler.last_abandonment.clone().map(Ending::Barren);
            }
            let was_in_lap = self.scheduler.is_in_lap();
            self.wake_parked(now);
            self.launch(budget);
            if was_in_lap && !self.scheduler.is_in_lap() {
                self.inquiries.forget_costs();
                if self.health.refuses_everyone() {
                    return Some(Ending::Unauthorised);
                }
            }
            let until_paced = self.flights.next_at() - self.now();
            self.receive(if until_paced > 0.0 { until_paced.min(TICK_SECONDS) } else { TICK_SECONDS });
        }
    }

    pub fn launch(&mut self, budget: f64) {
        let mut now = self.now();
        // Under a slow oracle the queue is kept to what it has shown it can judge in a few seconds.
        let judged = self.sent.saturating_sub(self.backlog.count() as u64) as f64;
        let most_waiting = (3.0 * judged / now.max(0.1)) as usize + 2 * self.campaign.limits.most_in_flight;
        let mut idle_turns = 0;
        while now < budget
            && idle_turns < MOST_IDLE_TURNS
            && self.has_requests_left()
            && !self.must_start_cleaning(now, budget)
            && self.flights.has_room(now)
            && !self.backlog.is_full(most_waiting)
        {
            let sent_before = self.sent;
            if !self.take_a_turn(now) {
                return;
            }
            idle_turns = if self.sent == sent_before { idle_turns + 1 } else { 0 };
            now = self.now();
        }
    }

    /// Returns whether there may be more to do.
    fn take_a_turn(&mut self, now: f64) -> bool {
        if self.send_probe(now) || self.send_queued(now) {
            return true;
        }
        if self.leases.sole().is_some() {
            return false;
        }
        if !self.health.is_down()
            && let Some(inquiry) = self.inquiries.next(self.hour(now))
        {
            self.start_inquiry(inquiry);
            return true;
        }
        if self.saves_the_rest() || self.is_settling {
            return false;
        }
        if !self.scheduler.is_in_lap()
            && (self.start_recipe() || self.start_sweep() || self.send_lookalike(now).is_some())
        {
            return true;
        }
        match self.scheduler.next(self.generator, &self.flights, now) {
            Turn::Send(mut case) => {
                self.specimens.offer(&self.generator.model, &mut case);
                if let Err(reason) = self.send(Step::new(*case, Purpose::Test), now) {
                    self.scheduler.abandon(None, reason.into());
                }
            }
            Turn::Check { strategy, operation } => self.start_check(strategy, operation),
            Turn::Phase("testing") if self.health.refuses_everyone() => return false,
            Turn::Phase(name) => self.begin_phase(name),
            Turn::Wait => return false,
        }
        true
    }

    fn send_lookalike(&mut self, now: f64) -> Option<u64> {
        let all = &self.campaign.head_start.lookalikes;
        if all.is_empty() || !self.sent.is_multiple_of(REQUESTS_PER_LOOKALIKE) {
            return None;
        }
        let saved = &all[(self.sent / REQUESTS_PER_LOOKALIKE) as usize % all.len()];
        let case = self.generator.lookalike(saved, &mut Stream::new(self.campaign.seed, Lane::Probe, self.sent))?;
        self.send(Step::new(case, Purpose::Test), now).ok()
    }

    pub fn begin_phase(&mut self, name: &str) {
        tracing::info!(sent = self.sent, "{name}");
        self.work.push(Work::Event(Event::Phase { name: name.into(), at: self.now() }));
    }

    pub fn send_probe(&mut self, now: f64) -> bool {
        let Some((operation, probe)) = next_probe(self.generator, &self.campaign.base) else { return false };
        self.depart(operation, probe, now);
        true
    }

    /// Returns the request's id.
    pub fn send(&mut self, step: Step, now: f64) -> Result<u64, &'static str> {
        let (operation, interaction) = admit(self.generator, &self.campaign.base, step)?;
        if self.fatal.contains(&operation) {
            return Err("its operation has ended the server");
        }
        let is_in_the_way = || {
            let request = &interaction.request;
            self.leases.blocks(request)
                || self.leases.silences(operation, None)
                || self.specimens.is_harmed_by(&self.generator.model, operation, request)
        };
        if interaction.purpose == Purpose::Test && is_in_the_way() {
            return Err("a check is using the thing that it names");
        }
        Ok(self.depart(operation, interaction, now))
    }

    fn depart(&mut self, operation: usize, mut interaction: Box<Interaction>, now: f64) -> u64 {
        self.sent += 1;
        interaction.id = self.sent;
        self.flights.depart(self.sent, operation, now);
        if self.health.is_down() {
            self.flights.hold_all_until(now + KNOCK_SECONDS);
        }
        self.dispatcher.send(interaction, self.flights.ahead(now));
        self.sent
    }

    /// Takes all that has arrived, waiting a little for the first.
    pub fn receive(&mut self, wait_seconds: f64) {
        let mut next = self.inbox.recv_timeout(Duration::from_secs_f64(wait_seconds)).ok();
        while let Some(message) = next {
            match message {
                Message::Replied => {}
                Message::Suspected(inquiry) => self.inquiries.add(*inquiry),
                Message::Settled(id) => self.inquiries.drop_waiting(&id),
                Message::News => self.note_news(),
                Message::Judged(id, findings) => self.hear_verdict(id, findings),
                Message::Fatal(name) => self.fatal.extend(self.generator.model.api.position(&name)),
            }
            next = self.inbox.try_recv().ok();
        }
        for landed in self.dispatcher.take_done() {
            self.land(landed);
        }
        let now = self.now();
        self.dispatcher.limit(self.flights.single_file(now));
        // Batches spare the judging thread a wake-up for every reply.
        let is_due = self.work.len() >= WORK_PER_BATCH || now >= self.flush_at || self.flights.is_empty();
        if is_due && !self.work.is_empty() {
            self.to_judge.send(std::mem::take(&mut self.work)).ok();
            self.flush_at = now + TICK_SECONDS;
        }
    }

    fn land(&mut self, landed: Landed) {
        let shown = &landed.shown;
        if let Some(operation) = self.flights.land(shown) {
            self.scheduler.hear(operation, shown);
            self.lockout.hear(operation, &self.generator.model.api.operations[operation], shown);
            let lessons = self.generator.lessons(operation);
            self.generator.hear(operation, &to_read_once(&landed.whole));
            if self.generator.lessons(operation) > lessons {
                self.teachings.add(shown);
            }
            if shown.accepted() && !std::mem::replace(&mut self.has_worked[operation], true) {
                self.note_news();
            }
            // What a sweep starts from is an ordinary request that was accepted.
            if shown.accepted() && shown.case.change.is_none() && shown.case.credentials == Credentials::Given {
                self.sweep.wake(&self.generator.model, operation, shown);
            }
        }
        self.health.hear(shown);
        self.inquiries.hear(shown);
        let sender = self.awaited.get(&shown.id).map(|(task, _)| *task);
        let errand = sender.and_then(|task| self.tasks.get(&task)).map(|task| &task.errand);
        self.sweep.hear(shown, if let Some(Errand::Sweep(position)) = errand { Some(*position) } else { None });
        self.backlog.add(shown);
        let event = Event::Interaction(shown.clone());
        for plugin in &mut self.plugins {
            plugin.hear(&event);
        }
        self.work.push(Work::Event(event));
        self.leases.hear(shown, sender);
        self.hear_answer(landed);
    }
}
