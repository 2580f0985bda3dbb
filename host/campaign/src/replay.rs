//! Sends saved findings, or a whole stored run, again: the live lab with one request at a time and nothing else going on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use restest_checks::Untried;
use restest_checks::again::{Verdict, aim_of, check_of, replay};
use restest_engine::{Engine, retry_after};
use restest_generate::{Generator, Lane, Stream};
use restest_judge::Judge;
use restest_model::Inquiry;
use restest_plugin_api::{FailureKind, Interaction, Purpose};
use restest_wire::Base;
use restest_wire::place::spots;
use tokio::runtime::Handle;

use crate::casting::Bench;
use crate::gate::{Step, admit, next_probe};
use crate::lab::{Attempt, LiveLab};
use crate::leftovers::{PASSES, deletion, in_deletion_order};
use crate::message::Landed;
use crate::script::{Answer, Granted, Progress, Script, Wish};

/// So that new ids can't be taken for saved ones.
const FIRST_ID: u64 = u64::MAX / 4;
const MOST_SECONDS_TO_WAIT: f64 = 10.0;
const BETWEEN_KNOCKS: Duration = Duration::from_millis(200);
/// Made-up text of this length can't have named anything but what its run made.
const DISTINCTIVE: usize = 12;
const OPERATIONS_TO_KNOCK_AT: usize = 5;

pub struct Replayer<'a> {
    pub base: Base,
    pub engine: &'a Engine,
    pub runtime: Handle,
    pub generator: Generator,
    pub judge: Judge,
    /// Fresh values must differ from those of any earlier replay too.
    pub seed: u64,
    /// The least time between two requests.
    pub interval: Duration,
    pub sent: u64,
    pub answered: u64,
    /// Whether the server is gone after having answered.
    pub is_down: bool,
}

impl<'a> Replayer<'a> {
    pub fn new(base: Base, engine: &'a Engine, runtime: Handle, generator: Generator, judge: Judge, seed: u64) -> Self {
        let interval = Duration::ZERO;
        Self { base, engine, runtime, generator, judge, seed, interval, sent: 0, answered: 0, is_down: false }
    }

    /// Sends a few reads to see that the API is there, or says why it isn't.
    pub fn knock(&mut self) -> Result<(), String> {
        let model = self.generator.model.clone();
        let mut reads = self.generator.testable.clone();
        reads.retain(|operation| model.api.operations[*operation].is_safe());
        reads.sort_by_key(|operation| model.operations[*operation].chain.len());
        let mut why = None;
        for operation in reads.into_iter().take(OPERATIONS_TO_KNOCK_AT) {
            let Ok(case) = self.generator.likeliest(operation, &mut Stream::new(self.seed, Lane::Probe, 0)) else {
                continue;
            };
            let Ok((_, request)) = admit(&self.generator, &self.base, Step::new(case, Purpose::Test)) else { continue };
            let reply = self.deliver(operation, request, FIRST_ID + self.sent).shown;
            why = match reply.status() {
                Some(status @ 502..=504) => Some(format!("it answers {status}")),
                Some(_) => return Ok(()),
                None => return Err(reply.failure.clone().unwrap_or_default()),
            };
        }
        why.map_or(Ok(()), Err)
    }

    /// Deletes what has been made.
    pub fn clean_up(&mut self) {
        self.grant(Wish::Settle, false).ok();
        for _ in 0..PASSES {
            for thing in in_deletion_order(&self.generator) {
                let step = deletion(&self.generator, &thing).map(|case| Step::new(case, Purpose::Cleanup));
                if let Some(Ok((operation, request))) = step.map(|step| admit(&self.generator, &self.base, step)) {
                    self.deliver(operation, request, FIRST_ID + self.sent);
                }
            }
        }
    }

    /// `cause` is the finding's, if its report has it.
    pub fn finding(&mut self, inquiry: Inquiry, cause: &str) -> Verdict {
        self.judge.expect(&inquiry, cause);
        let attempt = Attempt {
            id: self.sent + 1,
            check: check_of(&inquiry).map_or("", |check| check.about().name),
            aim: aim_of(&inquiry),
            purpose: Purpose::Confirm,
            filler: self.generator.filler(None),
            stream: Stream::new(self.seed, Lane::Check, self.sent),
        };
        let bench = Bench::new(&self.generator, self.engine);
        let mut script = Script::new(|port| async move { replay(&LiveLab::new(bench, attempt, port), &inquiry).await });
        let mut may_come_back = std::mem::take(&mut self.is_down);
        let mut granted = None;
        loop {
            match script.advance(granted).1 {
                Progress::Done(verdict) => return verdict,
                Progress::Wish(wish) => granted = Some(self.grant(wish, std::mem::take(&mut may_come_back))),
            }
        }
    }

    fn grant(&mut self, wish: Wish, may_come_back: bool) -> Granted {
        let mut answers = vec![];
        match wish {
            Wish::Wait(seconds) => std::thread::sleep(Duration::from_secs_f64(seconds.min(MOST_SECONDS_TO_WAIT))),
            Wish::Settle => {
                while let Some((operation, probe)) = next_probe(&self.generator, &self.base) {
                    self.send(operation, probe);
                }
            }
            Wish::Send(steps) if steps.len() > 1 && self.interval.is_zero() => return self.send_at_once(steps),
            Wish::Send(steps) => {
                for step in steps {
                    let (operation, interaction) =
                        admit(&self.generator, &self.base, step).map_err(Untried::because)?;
                    let began = Instant::now();
                    let mut answer = self.send(operation, interaction.clone());
                    // An earlier finding has ended the server, and something may be restarting it.
                    while may_come_back && self.is_down && began.elapsed().as_secs_f64() < MOST_SECONDS_TO_WAIT {
                        std::thread::sleep(BETWEEN_KNOCKS);
                        answer = self.send(operation, interaction.clone());
                    }
                    self.is_down &= !may_come_back;
                    if let Some(why) = answer.landed.shown.failure.as_ref().filter(|_| is_unsent(&answer)) {
                        return Err(Untried(why.clone().into()));
                    }
                    answers.push(answer);
                }
            }
        }
        Ok(answers)
    }

    fn send_at_once(&mut self, steps: Vec<Step>) -> Granted {
        let admitted = steps.into_iter().map(|step| admit(&self.generator, &self.base, step));
        let mut requests = admitted.collect::<Result<Vec<_>, _>>().map_err(Untried::because)?;
        for (_, request) in &mut requests {
            request.id = FIRST_ID + self.sent;
            self.sent += 1;
        }
        let sendings = requests.iter_mut().map(|(_, request)| self.engine.send(request));
        let shown = self.runtime.block_on(futures_util::future::join_all(sendings));
        let answer = |((operation, request), shown): ((usize, Box<Interaction>), _)| {
            let landed = self.land(operation, Landed::new(request.into(), shown));
            self.judged(landed)
        };
        Ok(requests.into_iter().zip(shown).map(answer).collect())
    }

    /// Sends a stored interaction's case as it was. Returns what came of it, or why it wasn't sent.
    /// `was_careful` says that its run kept to what it made.
    pub fn again(&mut self, stored: &Interaction, was_careful: bool) -> Result<Arc<Interaction>, &'static str> {
        let mut case = stored.case.clone();
        let mut values =
            case.parameters.iter_mut().map(|p| &mut p.value).chain(case.body.as_mut().map(|body| &mut body.value));
        if !values.all(|value| self.engine.secrets().restore(value)) {
            return Err("it holds a secret that wasn't kept");
        }
        let model = self.generator.model.clone();
        for spot in model
            .api
            .operation(&case.operation)
            .filter(|_| was_careful)
            .map(|one| spots(one, &case))
            .unwrap_or_default()
        {
            let is_made_up = case.origins.get(&spot.place).is_some_and(|origin| &*origin.source == "random");
            if is_made_up && spot.value.as_str().is_some_and(|text| text.len() >= DISTINCTIVE) {
                self.generator.ownership().borrow_mut().vouch_for(spot.value);
            }
        }
        let step = Step { case, purpose: stored.purpose, trial: stored.trial.clone() };
        let (operation, interaction) = admit(&self.generator, &self.base, step)?;
        let landed = self.deliver(operation, interaction, stored.id);
        // The store has the probes of its own run, in their places.
        while self.generator.ownership().borrow_mut().next_probe().is_some() {}
        Ok(landed.shown)
    }

    fn deliver(&mut self, operation: usize, mut interaction: Box<Interaction>, id: u64) -> Landed {
        self.sent += 1;
        interaction.id = id;
        std::thread::sleep(self.interval);
        let shown = self.runtime.block_on(self.engine.send(&mut interaction));
        self.land(operation, Landed::new(interaction.into(), shown))
    }

    fn land(&mut self, operation: usize, landed: Landed) -> Landed {
        self.is_down = self.answered > 0 && landed.whole.failure_kind == Some(FailureKind::Unreachable);
        self.answered += u64::from(landed.whole.response.is_some());
        self.generator.hear(operation, &landed.whole);
        if let Some(pause) = landed.whole.response.as_ref().filter(|reply| reply.status == 429).map(retry_after) {
            std::thread::sleep(Duration::from_secs_f64(pause.unwrap_or(1.0).min(MOST_SECONDS_TO_WAIT)));
        }
        landed
    }

    fn send(&mut self, operation: usize, interaction: Box<Interaction>) -> Answer {
        let landed = self.deliver(operation, interaction, FIRST_ID + self.sent);
        self.judged(landed)
    }

    fn judged(&mut self, landed: Landed) -> Answer {
        let outcome = self.judge.judge(std::slice::from_ref(&landed.shown)).pop().unwrap_or_default();
        Answer { landed, findings: outcome.findings }
    }
}

fn is_unsent(answer: &Answer) -> bool {
    answer.landed.whole.failure_kind == Some(FailureKind::Unsent)
}
