//! The one way onto the wire. Every request passes here, whoever built it and why.

use restest_generate::Generator;
use restest_plugin_api::{Case, Interaction, Purpose, Trial};
use restest_wire::Base;

pub struct Step {
    pub case: Case,
    pub purpose: Purpose,
    pub trial: Option<Trial>,
}

impl Step {
    pub fn new(case: Case, purpose: Purpose) -> Self {
        Self { case, purpose, trial: None }
    }
}

/// The step's operation and its interaction, which lacks only an id; or why it must not or can't be sent.
pub fn admit(generator: &Generator, base: &Base, step: Step) -> Result<(usize, Box<Interaction>), &'static str> {
    let api = &generator.model.api;
    let operation = api.position(&step.case.operation).ok_or("the document has no such operation")?;
    if let Some(objection) = generator.ownership().borrow().objection(operation, &step.case) {
        tracing::debug!(operation = &*step.case.operation, "not sent: {}", objection.reason);
        return Err(objection.reason);
    }
    let mut interaction = Box::<Interaction>::default();
    interaction.request = restest_wire::encode(api, base, &step.case).map_err(|why| why.0)?;
    interaction.case = step.case;
    interaction.purpose = step.purpose;
    interaction.trial = step.trial;
    Ok((operation, interaction))
}

/// The next request that is needed to tell what the run made.
pub fn next_probe(generator: &Generator, base: &Base) -> Option<(usize, Box<Interaction>)> {
    loop {
        let probe = generator.ownership().borrow_mut().next_probe()?;
        let operation = generator.model.api.position(&probe.operation)?;
        match admit(generator, base, Step::new(probe, Purpose::Series)) {
            Ok(admitted) => return Some(admitted),
            Err(_) => generator.ownership().borrow_mut().give_up(operation),
        }
    }
}
