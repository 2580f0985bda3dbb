//! What a check works with. Its function is run again from the start after each turn, with the replies so far.

use restest_plugin_api::acting::{CheckCall, CheckTurn};
use restest_plugin_api::{Expectation, Finding, Interaction, Operand, Severity, Value};

/// A check's name, and its function. What that does must follow from the replies and the plugin's config alone.
pub type Check<P> = (&'static str, fn(&P, &mut Api) -> Result<(), Stop>);

/// Ends the function for now. Pass it on with `?`.
pub struct Stop(Box<CheckTurn>);

/// An operation, and the values that matter: an object with places as its keys.
pub fn request(operation: &str, values: Value) -> CheckCall {
    let mut call = CheckCall::default();
    call.operation = operation.into();
    call.values =
        values.as_object().into_iter().flatten().map(|(place, value)| (place.clone(), value.clone())).collect();
    call.may_fail = true;
    call
}

pub struct Api(std::vec::IntoIter<Interaction>);

fn stop(change: impl FnOnce(&mut CheckTurn)) -> Stop {
    let mut turn = CheckTurn::default();
    change(&mut turn);
    Stop(turn.into())
}

impl Api {
    pub(crate) fn turn(function: impl FnOnce(&mut Self) -> Result<(), Stop>, steps: Vec<Interaction>) -> CheckTurn {
        function(&mut Self(steps.into_iter())).map_or_else(|stop| *stop.0, |()| CheckTurn::default())
    }

    /// Sends them at once, and returns any replies. Set a request's `user` to send it as another.
    pub fn together(&mut self, calls: Vec<CheckCall>) -> Result<Vec<Interaction>, Stop> {
        if self.0.len() < calls.len() {
            return Err(stop(|turn| turn.calls = calls));
        }
        Ok(self.0.by_ref().take(calls.len()).collect())
    }

    /// Returns any reply.
    pub fn send(&mut self, operation: &str, values: Value) -> Result<Interaction, Stop> {
        Ok(self.together(vec![request(operation, values)])?.remove(0))
    }

    /// Gives the attempt up, with no finding, unless the reply is a 2xx. Returns its JSON, or null.
    pub fn call(&mut self, operation: &str, values: Value) -> Result<Value, Stop> {
        let mut needed = request(operation, values);
        needed.may_fail = false;
        let step = self.together(vec![needed])?.remove(0);
        if !step.accepted() {
            return Err(self.give_up(format!("{operation} answered {}", step.status().unwrap_or_default())));
        }
        Ok(step.json().cloned().unwrap_or_default())
    }

    /// The attempt says nothing, either way.
    pub fn give_up(&self, why: impl Into<String>) -> Stop {
        stop(|turn| turn.untried = Some(why.into()))
    }

    /// `once_fixed` is what a regression test will ask of the last reply.
    pub fn expect(
        &self,
        holds: bool,
        message: impl Into<String>,
        once_fixed: impl IntoIterator<Item = Expectation>,
    ) -> Result<(), Stop> {
        let finding = Finding::new("", Severity::Error, message).expecting(once_fixed);
        if holds { Ok(()) } else { Err(stop(|turn| turn.finding = Some(finding))) }
    }

    /// The reply, which must be the last, is a 4xx.
    pub fn expect_refused(&self, reply: &Interaction, message: impl Into<String>) -> Result<(), Stop> {
        self.expect(
            matches!(reply.status(), Some(400..=499)),
            message,
            [Expectation::Status { within: vec![(400, 499)] }],
        )
    }

    /// `reply` is the JSON of the last one.
    pub fn expect_at(&self, reply: &Value, pointer: &str, wanted: impl Into<Value>) -> Result<(), Stop> {
        let pointer = &if pointer.starts_with('/') { pointer.to_owned() } else { format!("/{pointer}") };
        let (found, value) = (reply.pointer(pointer).unwrap_or(&Value::Null), wanted.into());
        let holds = *found == value || found.as_f64().is_some_and(|number| Some(number) == value.as_f64());
        let message = format!("`{pointer}` is {found}, not {value}");
        self.expect(
            holds,
            message,
            [Expectation::Equals { pointer: pointer.into(), value: Operand::Literal { value } }],
        )
    }
}
