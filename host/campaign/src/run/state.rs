//! What a run is given, the state of its loop, and what it comes to.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use restest_checks::{Check, Untried};
use restest_engine::Engine;
use restest_generate::Generator;
use restest_judge::Judge;
use restest_model::access::Cell;
use restest_model::states::Visit;
use restest_plan::Plan;
use restest_plugin_api::{Interaction, Listener, Severity};
use restest_wire::Base;

use crate::casting::Bench;
use crate::dispatch::Dispatcher;
use crate::experience::{HeadStart, Teachings};
use crate::flights::Flights;
use crate::gate::Step;
use crate::health::{Ending, Health};
use crate::inquiries::Inquiries;
use crate::judging::{Backlog, Judging};
use crate::leases::Leases;
use crate::lockout::Lockout;
use crate::message::{Message, Work};
use crate::rounds::{Coverage, Rounds};
use crate::scheduler::Scheduler;
use crate::script::{Answer, Script};
use crate::specimens::Specimens;
use crate::sweep::Sweep;

pub const TICK_SECONDS: f64 = 0.005;
const JUDGE_STACK_BYTES: usize = 32 << 20;

pub struct Limits {
    pub budget: Duration,
    /// It ends before the budget if little is left to find.
    pub may_end_early: bool,
    /// Findings of this severity or worse that are still being examined at the end get more time.
    pub settles: Option<Severity>,
    pub most_requests: Option<u64>,
    pub most_in_flight: usize,
    /// The least time between two requests.
    pub interval: Duration,
    pub opening_lap: bool,
}

pub struct Campaign<'a> {
    pub base: Base,
    pub plan: &'a Plan,
    pub checks: Vec<&'static dyn Check>,
    pub seed: u64,
    pub limits: Limits,
    pub head_start: HeadStart,
    pub engine: Arc<Engine>,
    pub runtime: tokio::runtime::Handle,
    /// Counted from outside. The first ends the testing, and the second the cleaning up.
    pub interruptions: &'a AtomicU8,
    /// Set by the run when oracles have had all the time there is.
    pub out_of_time: &'a AtomicBool,
}

pub struct Summary {
    pub ending: Option<Ending>,
    pub elapsed_seconds: f64,
    pub idle_share: f64,
    /// Cases that were given up before they were sent.
    pub abandoned_cases: u64,
    /// For each operation that one was given up for, the latest reason.
    pub withheld: HashMap<usize, String>,
    pub checks: Vec<Coverage>,
    /// The share of the changes to accepted requests that were tried.
    pub changes_tried: Option<f64>,
    /// What came of each user's tries.
    pub access: Vec<Cell>,
    /// What came of each operation in each state.
    pub visits: Vec<Visit>,
    /// The refusals that taught something.
    pub teachings: Vec<Arc<Interaction>>,
}

/// What a task is for.
pub enum Errand {
    /// With its number in the rounds.
    Check(usize),
    /// With its number in the sweep.
    Sweep(usize),
    /// With the finding's id.
    Inquiry(String),
    /// An earlier run's way to make an operation work.
    Recipe,
}

/// An attempt or an inquiry under way.
pub struct Task {
    pub script: Script<Result<(), Untried>>,
    pub errand: Errand,
    /// One for each step that it waits for, and whether that has been judged, if it must be.
    pub answers: Vec<Option<(Answer, bool)>>,
}

/// A task's step, and its place among those that the task waits for.
pub struct Queued {
    pub task: u64,
    pub slot: usize,
    pub step: Step,
}

/// A task that waits for a time, or less if `until_settled` and nothing is being probed.
pub struct Parked {
    pub task: u64,
    pub until: f64,
    pub until_settled: bool,
}

pub struct Loop<'a> {
    pub campaign: &'a Campaign<'a>,
    pub generator: &'a mut Generator,
    /// Plugins that listen. They are called from this thread.
    pub plugins: Vec<Box<dyn Listener>>,
    pub scheduler: Scheduler,
    pub rounds: Rounds,
    pub sweep: Sweep,
    pub access: Vec<Cell>,
    pub visits: Vec<Visit>,
    pub specimens: Specimens,
    pub flights: Flights,
    pub health: Health,
    pub lockout: Lockout,
    pub inquiries: Inquiries,
    pub leases: Leases,
    pub bench: Rc<Bench>,
    pub tasks: HashMap<u64, Task>,
    pub tasks_started: u64,
    pub queued: Vec<Queued>,
    pub parked: Vec<Parked>,
    /// The task and slot of each request in flight that has one.
    pub awaited: HashMap<u64, (u64, usize)>,
    /// Operations that end the server.
    pub fatal: HashSet<usize>,
    pub sent: u64,
    pub began_at: f64,
    /// When testing ends, as far as is known now.
    pub budget: f64,
    pub review_at: f64,
    pub is_settling: bool,
    /// When a fault was last reported, or an operation reached, for the first time.
    pub last_news_at: f64,
    pub has_worked: Vec<bool>,
    /// Positions in the head start's recipes that are yet to be looked at.
    pub recipes_left: std::ops::Range<usize>,
    pub teachings: Teachings,
    pub has_paused: bool,
    pub inbox: Receiver<Message>,
    pub dispatcher: Dispatcher,
    pub backlog: &'a Backlog,
    pub to_judge: Sender<Vec<Work>>,
    pub work: Vec<Work>,
    pub flush_at: f64,
}

impl Campaign<'_> {
    pub fn run(
        &self,
        generator: &mut Generator,
        plugins: Vec<Box<dyn Listener>>,
        judge: &mut Judge,
        listeners: &mut [&mut (dyn Listener + Send)],
    ) -> Summary {
        let (post, inbox) = channel();
        let (to_judge, batches) = channel();
        let backlog = &Backlog::default();
        let model = generator.model.clone();
        let bench = Bench::new(generator, &self.engine);
        let rounds = Rounds::new(&self.checks, &model, &generator.testable);
        let Limits { most_in_flight, interval, opening_lap, .. } = self.limits;
        std::thread::scope(|scope| {
            let mut judging = Judging { judge, listeners, backlog, answers: post.clone() };
            let thread = std::thread::Builder::new().name("judge".into()).stack_size(JUDGE_STACK_BYTES);
            let thread =
                thread.spawn_scoped(scope, move || judging.work_through(batches)).expect("a thread can be started");
            let mut run = Loop {
                campaign: self,
                scheduler: Scheduler::new(generator, &rounds, self.plan, self.seed, opening_lap),
                flights: Flights::new(model.operations.len(), most_in_flight, interval.as_secs_f64()),
                sweep: Sweep::new(&self.checks, &model, &generator.testable),
                access: vec![],
                visits: vec![],
                specimens: Specimens::default(),
                health: Health::default(),
                lockout: Lockout::default(),
                inquiries: Inquiries::default(),
                leases: Leases::default(),
                tasks: HashMap::default(),
                tasks_started: 0,
                queued: vec![],
                parked: vec![],
                awaited: HashMap::default(),
                fatal: HashSet::default(),
                sent: 0,
                began_at: self.engine.now(),
                budget: self.limits.budget.as_secs_f64(),
                review_at: 0.0,
                is_settling: false,
                last_news_at: 0.0,
                has_worked: vec![false; model.operations.len()],
                recipes_left: 0..self.head_start.recipes.len(),
                teachings: Teachings::default(),
                has_paused: false,
                dispatcher: Dispatcher::new(&self.engine, &self.runtime, most_in_flight, &post),
                work: vec![],
                flush_at: 0.0,
                generator,
                plugins,
                rounds,
                bench,
                inbox,
                backlog,
                to_judge,
            };
            run.take_head_start();
            let ending = run.test(|| thread.is_finished());
            let idle_share = (1.0 - self.engine.busy_seconds() / self.engine.now()).clamp(0.0, 1.0);
            let changes_tried = run.generator.mutation_progress();
            if ending.is_none() {
                run.settle(|| thread.is_finished());
            }
            let ending = run.finish(ending, || thread.is_finished());
            Summary {
                ending,
                idle_share,
                elapsed_seconds: self.engine.now(),
                abandoned_cases: run.scheduler.abandoned,
                withheld: std::mem::take(&mut run.scheduler.withheld),
                checks: run.rounds.coverage(&model).into_iter().chain(run.sweep.coverage(&model)).collect(),
                access: std::mem::take(&mut run.access),
                visits: std::mem::take(&mut run.visits),
                changes_tried,
                teachings: std::mem::take(&mut run.teachings.0),
            }
        })
    }
}

impl Loop<'_> {
    fn take_head_start(&mut self) {
        let head_start = &self.campaign.head_start;
        for refusal in &head_start.refusals {
            self.generator.learn_from(refusal);
            self.teachings.add(refusal);
        }
        for inquiry in &head_start.findings {
            self.inquiries.add(inquiry.clone());
        }
    }

    pub fn note_news(&mut self) {
        self.last_news_at = self.now();
    }

    pub fn now(&self) -> f64 {
        self.campaign.engine.now()
    }

    pub fn interruptions(&self) -> u8 {
        self.campaign.interruptions.load(Ordering::Relaxed)
    }

    pub fn has_requests_left(&self) -> bool {
        self.campaign.limits.most_requests.is_none_or(|most| self.sent < most)
    }
}
