//! Sends variants of a request that crashed, and says whether each crashes too.

use std::cell::Cell;
use std::sync::Arc;

use restest_document::Operation;
use restest_model::messages::is_bare_crash;
use restest_model::needs::is_odd;
use restest_plugin_api::{Case, Intent, Interaction, Location, Trial};
use restest_wire::place::{Root, spots};

use super::stage::{Stage, Unbound};
use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::lab::{Lab, Reply, Untried};

const MOST_PROBES: usize = 48;

pub struct Prober<'a> {
    pub lab: &'a dyn Lab,
    pub operation: usize,
    pub crash: &'a Interaction,
    /// A request to the same operation that was just accepted.
    pub working: Case,
    /// Each probe gets a new subject. Otherwise all are about the one that the crash was.
    is_staged: bool,
    sent: Cell<usize>,
}

/// The case as a probe: no oracle is to judge its change, and nothing is to be learned from it.
pub fn as_a_probe(case: &Case) -> Case {
    let mut probe = case.clone();
    probe.change = None;
    probe.series = None;
    probe.bindings.clear();
    probe.after.clear();
    probe.intent = Intent::Pushing;
    probe
}

impl<'a> Prober<'a> {
    /// `None` unless the crash shows again, and an ordinary request beside it works.
    pub async fn start(lab: &'a dyn Lab, operation: usize, crash: &'a Interaction, is_staged: bool) -> Option<Self> {
        let mut prober = Self { lab, operation, crash, working: Case::default(), is_staged, sent: Cell::new(0) };
        if !prober.crashes(&as_a_probe(&crash.case), vec![]).await.ok()? {
            return None;
        }
        let is_subject = |pin: &Pin| {
            let value = crash.case.parameter(Location::Path, &pin.place);
            !is_staged && value.is_some_and(|value| !is_odd(&crash.case, &pin.place, value))
        };
        let subject = prober.pins(&crash.case).into_iter().filter(is_subject).collect();
        let working = Stage::new(lab, Unbound::Make).make(operation, Fill::Proven, subject).await?;
        prober.working = working.case.clone();
        Some(prober)
    }

    pub fn declared(&self) -> &'a Operation {
        &self.lab.model().api.operations[self.operation]
    }

    /// Holds what the case doesn't have from the working request, so that only that one's names are renewed.
    fn pins(&self, case: &Case) -> Vec<Pin> {
        let mut pins = vec![];
        for spot in spots(self.declared(), case) {
            let is_the_workings =
                spot.root.get(&self.working).and_then(|whole| whole.pointer(&spot.pointer)) == Some(spot.value);
            let is_held = match spot.root.location {
                Location::Path if !self.is_staged => true,
                Location::Path => {
                    let first = spot.root.get(&self.crash.case);
                    !is_the_workings && first.is_some_and(|value| is_odd(&self.crash.case, &spot.place, value))
                }
                _ => !is_the_workings,
            };
            let is_declared = Root::of(self.declared(), &spot.place).as_ref() == Some(&spot.root);
            if is_held && is_declared && (spot.value.is_string() || spot.value.is_number()) {
                let value = Pinned::Literal(spot.value.clone());
                pins.push(Pin { place: spot.place, pointer: Some(spot.pointer), value });
            }
        }
        pins
    }

    /// `more` beat the case's own values.
    async fn send(&self, case: &Case, more: Vec<Pin>, trial: Option<Trial>) -> Result<Reply, Untried> {
        let mut pins = self.pins(case);
        pins.retain(|pin| more.iter().all(|other| (&other.place, &other.pointer) != (&pin.place, &pin.pointer)));
        pins.extend(more);
        let call = if self.is_staged {
            Stage::new(self.lab, Unbound::Make).prepare(case, pins).await?.call
        } else {
            Call::new(self.operation, "", Basis::Renewed(case.clone().into())).pinned(pins)
        };
        self.lab.attempt(Call { is_shrunk: trial.is_none(), trial, ..call }).await
    }

    /// `None` if it couldn't be sent.
    pub async fn probe(&self, case: &Case, more: Vec<Pin>) -> Result<Option<Arc<Interaction>>, Untried> {
        self.sent.set(self.sent.get() + 1);
        if self.sent.get() > MOST_PROBES {
            return Err(Untried::because("its trigger wasn't found in the requests that it may have"));
        }
        Ok(self.send(case, more, None).await.ok().map(|reply| reply.interaction))
    }

    pub fn is_the_crash(&self, reply: &Interaction) -> bool {
        reply.status() == self.crash.status() && is_bare_crash(reply)
    }

    pub async fn crashes(&self, case: &Case, more: Vec<Pin>) -> Result<bool, Untried> {
        Ok(self.probe(case, more).await?.is_some_and(|reply| self.is_the_crash(&reply)))
    }

    /// Sends the smallest form once more, for the judge. Returns whether it crashed.
    pub async fn prove(&self, case: &Case, trial: Trial) -> Result<bool, Untried> {
        Ok(self.is_the_crash(&self.send(case, vec![], Some(trial)).await?.interaction))
    }
}
