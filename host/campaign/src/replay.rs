//! Sends stored requests again, one at a time.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use restest_document::Api;
use restest_engine::Engine;
use restest_generate::{Answer, Generator, Inquiry, Step, Verdict};
use restest_judge::{Fault, Judge};
use restest_plugin_api::{FailureKind, Interaction, Trial};
use restest_wire::Base;

pub struct Replayer<'a> {
    pub api: Arc<Api>,
    pub base: Base,
    pub engine: &'a Engine,
    pub runtime: tokio::runtime::Handle,
    pub judge: Judge,
    pub sent: u64,
    pub answered: u64,
}

impl Replayer<'_> {
    /// Sends a finding's steps with fresh identifiers, and says whether it still shows.
    pub fn finding(&mut self, generator: &mut Generator, fault: &Fault) -> Verdict {
        let verdict = Rc::new(Cell::new(None));
        let (inquiry, tell) = (
            Inquiry { finding: fault.id.clone(), steps: fault.steps.clone(), holds: 1, shrink: false },
            verdict.clone(),
        );
        // The judge is shown the example first, so that a message worded a little differently gets the same cause.
        let example =
            fault.steps.last().filter(|last| last.case.series.is_none() && !fault.kind.contains('/')).cloned();
        let same_cause = self
            .judge
            .judge(example.as_slice())
            .pop()
            .filter(|_| fault.kind.ends_with("server-error"))
            .map(|outcome| outcome.findings);
        let mut script = generator.replay(inquiry, move |verdict| tell.set(Some(verdict)));
        let (mut step, mut last) = (script.start(), None);
        while let Some(next) = step {
            let mut answer = self.step(next);
            if let Some((answer, cause)) = answer.as_mut().zip(same_cause.iter().flatten().next()) {
                answer.findings.extend(answer.findings.contains(cause).then(|| fault.id.clone()));
            }
            last = answer.as_ref().map(|answer| answer.interaction.clone());
            step = script.resume(answer);
        }
        // A list shows a malformed entry only while it has one.
        let objects = |step: &Arc<Interaction>| {
            step.response.as_ref().map(|reply| match reply.body.is_truncated() {
                true => usize::MAX,
                false => reply.body.lossy_text().matches('{').count(),
            })
        };
        let has_less =
            fault.kind == "reply-off-schema" && last.as_ref().and_then(objects) < fault.steps.last().and_then(objects);
        match verdict.take() {
            Some(Verdict::Fixed) if fault.confirmed == Some(false) => {
                Verdict::Unknown("it didn't repeat during the run either".into())
            }
            Some(Verdict::Fixed) if has_less => {
                Verdict::Unknown("the reply no longer has the data that showed it".into())
            }
            verdict => verdict.unwrap_or_else(|| Verdict::Unknown("its steps came to nothing".into())),
        }
    }

    fn step(&mut self, step: Step) -> Option<Answer> {
        std::thread::sleep(Duration::from_secs(
            step.case.series.as_ref().map_or(0, |mark| mark.pause_seconds.min(10).into()),
        ));
        let mut interaction = Interaction::default();
        self.sent += 1;
        (interaction.id, interaction.purpose, interaction.trial) =
            (u64::MAX / 4 + self.sent, step.purpose, step.trial.map(Trial::of));
        interaction.case = step.case;
        self.send(interaction)
    }

    /// Sends a stored interaction's case as it was.
    pub fn again(&mut self, stored: &Interaction) -> Option<Answer> {
        let mut interaction = Interaction::default();
        (interaction.id, interaction.purpose, interaction.trial) = (stored.id, stored.purpose, stored.trial.clone());
        interaction.case = stored.case.clone();
        self.sent += 1;
        self.send(interaction)
    }

    fn send(&mut self, mut interaction: Interaction) -> Option<Answer> {
        interaction.request = restest_wire::encode(&self.api, &self.base, &interaction.case).ok()?;
        self.runtime.block_on(self.engine.send(&mut interaction));
        let interaction = Arc::new(interaction);
        self.answered += u64::from(interaction.response.is_some());
        let findings = self.judge.judge(std::slice::from_ref(&interaction)).pop()?.findings;
        (interaction.failure_kind != Some(FailureKind::Unsent)).then_some(Answer { interaction, findings })
    }
}
