//! A check whose rule is in a plugin. The plugin is told the steps so far, and answers with the next calls.

mod calls;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use restest_model::{FaultKind, Model};
use restest_plugin_api::Interaction;
use restest_plugin_api::acting::{CheckCall, CheckSoFar, CheckTurn};
use restest_text::shortened;

use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Scope, Untried};
use calls::Trail;
pub use calls::vet;

/// How the reason starts when an attempt is untried through the plugin's own fault.
pub const PLUGIN_FAILED: &str = "the plugin failed";
const MOST_REQUESTS: usize = 100;
/// The run's thread waits this long for an answer. After that it goes on, and looks in now and then.
const FIRST_LOOK: Duration = Duration::from_millis(3);
const SECONDS_BETWEEN_LOOKS: f64 = 0.005;
const PATIENCE: Duration = Duration::from_secs(5);

pub type Ask = Arc<dyn Fn(&CheckSoFar) -> Result<CheckTurn, String> + Send + Sync>;

pub struct Relayed {
    about: &'static About,
    /// The plugin's own name for it.
    name: String,
    ask: Ask,
}

fn failed(why: impl AsRef<str>) -> Untried {
    Untried(format!("{PLUGIN_FAILED}: {}", shortened(why.as_ref(), 300)).into())
}

impl Relayed {
    /// `like` gives what is said of any plugin's finding. A check lasts as long as the process.
    pub fn leaked(plugin: &str, name: &str, like: &FaultKind, ask: Ask) -> &'static Self {
        let full_name = format!("{plugin}/{name}").leak();
        let kind: &FaultKind = Box::leak(Box::new(FaultKind { name: full_name, holds: 1, ..*like }));
        let about = About { name: full_name, steps: "", kinds: vec![kind].leak(), timing: Timing::Sweep };
        Box::leak(Box::new(Self { about: Box::leak(about.into()), name: name.into(), ask }))
    }

    async fn turn(&self, lab: &dyn Lab, steps: &[Arc<Interaction>]) -> Result<CheckTurn, Untried> {
        let mut so_far = CheckSoFar::default();
        so_far.name.clone_from(&self.name);
        so_far.steps = steps.iter().map(|step| Interaction::clone(step)).collect();
        let ((answer, answered), ask) = (channel(), self.ask.clone());
        let asking = std::thread::Builder::new().spawn(move || _ = answer.send(ask(&so_far)));
        asking.map_err(|error| failed(error.to_string()))?;
        let (asked_at, mut look) = (Instant::now(), FIRST_LOOK);
        loop {
            match answered.recv_timeout(look) {
                Err(RecvTimeoutError::Timeout) if asked_at.elapsed() > PATIENCE => {
                    return Err(failed("it didn't answer in time"));
                }
                Err(RecvTimeoutError::Timeout) => {
                    look = FIRST_LOOK / 30;
                    lab.wait(SECONDS_BETWEEN_LOOKS).await;
                }
                outcome => return outcome.map_err(|error| error.to_string()).flatten().map_err(failed),
            }
        }
    }

    /// A check that draws its values compares a reply with a value that it never sent.
    async fn see_it_repeat(
        &self,
        lab: &dyn Lab,
        steps: &[Arc<Interaction>],
        turns: &[Vec<CheckCall>],
    ) -> Result<(), Untried> {
        let mut sent = 0;
        for calls in turns {
            if self.turn(lab, &steps[..sent]).await?.calls != *calls {
                return Err(failed("it asks for other calls each time; use no clock, chance or state in a check"));
            }
            sent += calls.len();
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Check for Relayed {
    fn about(&self) -> &'static About {
        self.about
    }

    /// Which operations it calls isn't known until it does, so it is listed under the first.
    fn targets(&self, model: &Model) -> Vec<Target> {
        model.allowed().take(1).map(Target::at).collect()
    }

    fn starts_at_once(&self) -> bool {
        true
    }

    async fn run(&self, _: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let (kind, mut trail, mut turns) = (self.about.kinds[0], Trail::new(lab), vec![]);
        let last = loop {
            let turn = self.turn(lab, &trail.steps).await?;
            if turn.calls.is_empty() {
                break turn;
            }
            let calls = vet(&lab.model().api, turn.calls.clone()).map_err(failed)?;
            if trail.steps.len() + calls.len() > MOST_REQUESTS {
                return Err(failed(format!("an attempt may send {MOST_REQUESTS} requests")));
            } else if turns.is_empty() {
                // Its rule takes it that nobody else is at work.
                lab.reserve(Scope::Everything).await;
            }
            turns.push(turn.calls);
            trail.send(calls).await?;
        };
        if let Some(why) = last.untried {
            return Err(Untried(shortened(&why, 300).into()));
        }
        let steps = &trail.steps;
        let latest_write = steps.iter().rfind(|step| !["GET", "HEAD"].contains(&step.request.method.as_str()));
        let blamed = latest_write.or(steps.last()).ok_or_else(|| failed("it sent nothing"))?;
        let Some(mut finding) = last.finding else {
            steps.iter().for_each(|step| lab.rule(kind, step, []));
            return Ok(());
        };
        self.see_it_repeat(lab, steps, &turns).await?;
        (finding.kind, finding.message) = (kind.name.into(), shortened(&finding.message, 1_000));
        finding.cause = Some(shortened(&finding.cause.unwrap_or_default(), 200));
        if let Some(together) = turns.iter().find(|calls| calls.len() > 1) {
            // An exported test sends its requests in turn.
            finding.expect.clear();
            finding.message += &format!(", with {} requests sent at once", together.len());
        }
        lab.rule(kind, blamed, [finding]);
        Ok(())
    }
}
