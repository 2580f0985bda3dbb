//! Judges a stored run again. Each attempt's check is run on a lab that answers from the recording.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use restest_checks::{Call, Fill, Lab, Reply, Scope, Target, Untried, check_named};
use restest_judge::Judge;
use restest_model::{Model, Ruling};
use restest_plugin_api::{Case, Event, Interaction};

use crate::leases::Leases;
use crate::script::{Note, Port, Progress, Script, Wish};

const BATCH: usize = 256;
/// An attempt whose next step hasn't come by then has ended.
const MOST_SECONDS_BETWEEN_STEPS: f64 = 120.0;

type Inbox = Rc<RefCell<VecDeque<Arc<Interaction>>>>;

struct RecordedLab {
    model: Arc<Model>,
    port: Port,
    inbox: Inbox,
    taken: RefCell<Vec<Arc<Interaction>>>,
}

#[async_trait(?Send)]
impl Lab for RecordedLab {
    fn model(&self) -> &Model {
        &self.model
    }

    async fn send_all(&self, calls: Vec<Call>) -> Result<Vec<Reply>, Untried> {
        if calls.iter().any(|call| call.role.is_empty()) {
            return Err(Untried::NOT_SAVED);
        }
        while self.inbox.borrow().len() < calls.len() {
            self.port.ask(Wish::Send(vec![])).await?;
        }
        let mut inbox = self.inbox.borrow_mut();
        inbox.make_contiguous().sort_by_key(|step| step.id);
        let fits = |(call, step): (&Call, &Arc<Interaction>)| {
            step.case.series.as_ref().is_some_and(|mark| mark.role == call.role)
        };
        if !calls.iter().zip(inbox.iter()).all(fits) {
            return Err(Untried::NOT_SAVED);
        }
        let steps: Vec<_> = inbox.drain(..calls.len()).collect();
        self.taken.borrow_mut().extend(steps.iter().cloned());
        Ok(steps.into_iter().map(|interaction| Reply { interaction, findings: vec![] }).collect())
    }

    fn draft(&self, _: usize, _: Fill) -> Result<Case, Untried> {
        Err(Untried::NOT_SAVED)
    }

    async fn reserve(&self, scope: Scope) {
        let since = self.taken.borrow().first().map_or(f64::INFINITY, |first| first.sent_at);
        self.port.note(Note::Reserve(scope, since));
    }

    async fn wait(&self, _: f64) {}

    fn draw(&self, _: usize) -> usize {
        0
    }

    fn tell(&self, ruling: Ruling) {
        self.port.note(Note::Ruling(ruling, self.taken.borrow().clone()));
    }
}

struct Open {
    script: Script<Result<(), Untried>>,
    inbox: Inbox,
    heard_at: f64,
}

pub struct Rechecker<'a> {
    model: Arc<Model>,
    judge: &'a mut Judge,
    /// It hears each finding that is reported for the first time.
    tell: &'a mut dyn FnMut(&Event),
    batch: Vec<Arc<Interaction>>,
    open: HashMap<u64, Open>,
    leases: Leases,
}

impl<'a> Rechecker<'a> {
    pub fn new(model: Arc<Model>, judge: &'a mut Judge, tell: &'a mut dyn FnMut(&Event)) -> Self {
        Self { model, judge, tell, batch: vec![], open: HashMap::default(), leases: Leases::default() }
    }

    /// Interactions come in the order that they finished. Call `flush` after the last.
    pub fn hear(&mut self, interaction: Arc<Interaction>) {
        (self.tell)(&Event::Interaction(interaction.clone()));
        self.batch.push(interaction.clone());
        self.leases.hear(&interaction, interaction.case.series.as_ref().map(|mark| mark.id));
        self.follow(&interaction);
        if self.batch.len() >= BATCH {
            self.flush();
            let is_stale = |open: &Open| open.heard_at < interaction.done_at - MOST_SECONDS_BETWEEN_STEPS;
            for (id, _) in self.open.extract_if(|_, open| is_stale(open)) {
                self.leases.release(id);
            }
        }
    }

    pub fn flush(&mut self) {
        for outcome in self.judge.judge(&std::mem::take(&mut self.batch)) {
            outcome.news.iter().for_each(&mut *self.tell);
        }
    }

    fn start(&self, name: &str, first: &Interaction) -> Option<Open> {
        let check = check_named(name)?;
        let target = Target::of(first, &self.model)?;
        let inbox = Inbox::default();
        let (model, shared) = (self.model.clone(), inbox.clone());
        let script = Script::new(move |port| async move {
            let lab = RecordedLab { model, port, inbox: shared, taken: RefCell::default() };
            check.run(target, &lab).await
        });
        Some(Open { script, inbox, heard_at: first.done_at })
    }

    fn follow(&mut self, step: &Arc<Interaction>) -> Option<()> {
        let mark = step.case.series.as_ref()?;
        let (mut open, granted) = match self.open.remove(&mark.id) {
            _ if mark.step == 1 => (self.start(&mark.kind, step)?, None),
            open if self.leases.was_disturbed(mark.id) => (open?, Some(Err(Untried::DISTURBED))),
            open => (open?, Some(Ok(vec![]))),
        };
        open.inbox.borrow_mut().push_back(step.clone());
        open.heard_at = step.done_at;
        let (notes, progress) = open.script.advance(granted);
        for note in notes {
            match note {
                Note::Reserve(scope, since) => self.leases.reserve(mark.id, scope, since),
                Note::Ruling(ruling, steps) if !ruling.findings.is_empty() || step.trial.is_some() => {
                    self.flush();
                    self.judge.rule(&ruling, &steps).news.iter().for_each(&mut *self.tell);
                }
                Note::Ruling(..) | Note::Access(_) | Note::State(_) => {}
            }
        }
        match progress {
            Progress::Wish(_) => _ = self.open.insert(mark.id, open),
            Progress::Done(_) => self.leases.release(mark.id),
        }
        Some(())
    }
}
