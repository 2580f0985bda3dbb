use async_trait::async_trait;
use restest_model::{Effect, FaultKind, Harm, Model, identity_in};
use restest_plugin_api::{Expectation, Operand, Severity};

use crate::call::{Basis, Call, Caller, Pin, Pinned};
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};
use crate::markers::sent_at;
use crate::subject::LACKING;
use crate::things::Workshop;

static IDEMPOTENCY_KEY_IGNORED: FaultKind = FaultKind {
    name: "idempotency-key-ignored",
    code: 937,
    severity: Severity::Error,
    holds: 1,
    meaning: "The same creation with the same declared key makes two things.",
    harm: Harm::Data,
    matters: "A client that retries after a timeout pays or orders twice.",
    advice: "Store the key with the first reply, under a unique index, and give that reply again.",
};
static ABOUT: About = About {
    name: "idempotencyKey",
    steps: "The same creation twice, with the same idempotency key",
    kinds: &[&IDEMPOTENCY_KEY_IGNORED],
    timing: Timing::Sweep,
};

const NO_ID: Untried = Untried::because("its reply has no id to tell two things apart by");

pub struct IdempotencyKey;

#[async_trait(?Send)]
impl Check for IdempotencyKey {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let may_create = |operation: &usize| {
            model.api.operations[*operation].method == "POST" && model.effects[*operation] != Effect::Reads
        };
        model.allowed().filter(may_create).filter(|one| model.idempotency_key(*one).is_some()).map(Target::at).collect()
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let place = model.idempotency_key(on.operation).ok_or(LACKING)?;
        let workshop = Workshop::new(lab, Caller::Usual, "create");
        let first = workshop.make(on.operation, vec![Pin::new(&place, Pinned::Marker)]).await?.creation.clone();
        let (_, key) = sent_at(model, &first, &place).ok_or(Untried::because("no key could be made up"))?;
        let again = Call::new(on.operation, "retry", Basis::Again(first.clone()));
        let second = lab.send(again.pinned([Pin::new(&place, Pinned::From(first.id, key))])).await?;
        if second.status().is_some_and(|status| matches!(status, 400 | 409 | 422)) {
            lab.rule(&IDEMPOTENCY_KEY_IGNORED, &second, []);
            return Ok(());
        } else if !second.accepted() {
            return Err(Untried::step_failed(&second));
        }
        let [one, other] = [&first, &second].map(|step| identity_in(&model.operations[on.operation].nouns, step));
        let (one, other) = one.zip(other).ok_or(NO_ID)?;
        let finding = (one.value != other.value).then(|| {
            let message = format!("the same request with the same `{place}` made {} and {}", one.value, other.value);
            let same = one.from.strip_prefix("$response.body#").map(|pointer| Expectation::Equals {
                pointer: pointer.into(),
                value: Operand::Earlier { step: first.id, from: one.from.clone() },
            });
            IDEMPOTENCY_KEY_IGNORED.finding(message, "").expecting(same)
        });
        lab.rule(&IDEMPOTENCY_KEY_IGNORED, &second, finding);
        Ok(())
    }
}
