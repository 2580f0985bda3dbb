//! What a check may do. A lab may be live, on another address, or a recording.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use restest_model::access::Cell;
use restest_model::states::StateNote;
use restest_model::{FaultKind, Model, Ruling};
use restest_plugin_api::{Case, Finding, Interaction};

use crate::call::{Call, Fill};

/// How long a write may take to show everywhere.
pub const SECONDS_TO_SETTLE: f64 = 2.0;

/// Why an attempt says nothing, either way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Untried(pub Cow<'static, str>);

impl Untried {
    /// The attempt follows saved steps, and they don't have this one.
    pub const NOT_SAVED: Self = Self::because("the saved steps end here");

    pub const fn because(reason: &'static str) -> Self {
        Self(Cow::Borrowed(reason))
    }

    pub const NOT_ALLOWED_TO_MAKE: Self = Self::because("the user may not create the thing that it needs");
    pub const NO_WAY_TO_TELL: Self = Self::because("no reply shows whether it reached the thing");

    /// The API turns out to have nothing here that the rule is about.
    pub const NOTHING_TO_TRY: Self = Self::because("the rule doesn't apply to it");
    pub const DISTURBED: Self = Self::because("another request got in the way");

    /// It happens a few times for each creation at most, so the attempt simply starts over.
    pub const DOUBLED: Self = Self::because("a step was sent again, to learn whether it makes a new thing each time");

    /// Whether the target is to be left out of the count of those that a check applies to.
    pub fn is_beside_the_point(&self) -> bool {
        [Self::NOT_ALLOWED_TO_MAKE, Self::NOTHING_TO_TRY].contains(self)
    }

    /// How many tries in all are worth making. A later one may have more to go on.
    pub fn tries(&self) -> u32 {
        match self {
            _ if *self == Self::NOT_ALLOWED_TO_MAKE => 1,
            _ if [Self::NO_WAY_TO_TELL, Self::NOTHING_TO_TRY].contains(self) => 2,
            _ => 3,
        }
    }

    /// A step that had to work didn't.
    pub fn step_failed(step: &Interaction) -> Self {
        let outcome = step.status().map_or_else(|| "gave no reply".into(), |status| format!("answered {status}"));
        Self(format!("{} {outcome}", step.case.operation).into())
    }
}

#[derive(Clone)]
pub struct Reply {
    /// With no secret in it.
    pub interaction: Arc<Interaction>,
    /// For a trial, the ids of the oracles' findings that it showed.
    pub findings: Vec<String>,
}

/// What other requests are kept away from until the attempt ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// Writes to these paths and beneath them, and deletions above them.
    Paths(Vec<String>),
    /// All requests to these operations. Those of other attempts wait.
    Operations(Vec<usize>),
    Everything,
}

#[async_trait(?Send)]
pub trait Lab {
    fn model(&self) -> &Model;

    /// Sends the calls at once, and fills the places that they leave open.
    async fn send_all(&self, calls: Vec<Call>) -> Result<Vec<Reply>, Untried>;

    /// What a call would send, for a caller that has to look at it first.
    fn draft(&self, operation: usize, fill: Fill) -> Result<Case, Untried>;

    /// If another request gets in all the same, the attempt's next step is `Untried`.
    async fn reserve(&self, scope: Scope);

    async fn wait(&self, seconds: f64);

    /// A number from 0 to `below - 1`.
    fn draw(&self, below: usize) -> usize;

    /// It rests on the attempt's steps so far.
    fn tell(&self, ruling: Ruling);

    /// For the grid of who may do what. Only a run keeps one.
    fn note_access(&self, _: Cell) {}

    /// Only a run keeps track of states.
    fn note_state(&self, _: StateNote) {}
}

impl dyn Lab + '_ {
    /// Whatever comes of it, even no reply.
    pub async fn attempt(&self, call: Call) -> Result<Reply, Untried> {
        self.send_all(vec![call]).await?.pop().ok_or(Untried::because("nothing was sent"))
    }

    /// Any reply will do.
    pub async fn send(&self, call: Call) -> Result<Arc<Interaction>, Untried> {
        let step = self.attempt(call).await?.interaction;
        if step.response.is_some() { Ok(step) } else { Err(Untried::step_failed(&step)) }
    }

    /// The step must be carried out for the attempt to go on.
    pub async fn need(&self, call: Call) -> Result<Arc<Interaction>, Untried> {
        let step = self.send(call).await?;
        if step.is_done() { Ok(step) } else { Err(Untried::step_failed(&step)) }
    }

    /// Sends a call without its optional parts, or with them if the API wants more than its document says.
    pub async fn send_bare(&self, call: Call) -> Result<Arc<Interaction>, Untried> {
        let bare = self.send(Call { is_bare: true, ..call.clone() }).await?;
        if matches!(bare.status(), Some(400 | 422)) { self.send(call).await } else { Ok(bare) }
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> Option<T> {
        choices.get(self.draw(choices.len())).cloned()
    }

    /// Says that a rule was put to the test at a step's operation. With no findings, it held.
    pub fn rule(&self, kind: &'static FaultKind, blamed: &Interaction, findings: impl IntoIterator<Item = Finding>) {
        self.tell(Ruling { kind, operation: blamed.case.operation.clone(), findings: findings.into_iter().collect() });
    }
}
