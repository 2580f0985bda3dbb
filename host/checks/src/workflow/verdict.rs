//! Whether a failed criterion is the API's fault, and what a test would expect in its place.

use restest_model::{FaultKind, Harm, is_conflict};
use restest_plugin_api::{Expectation, HIDDEN, Operand as Expected, Severity, Value};
use restest_teach::workflow::{Condition, Criterion, Expression, Operand, Step, Workflow};
use restest_text::shortened;

use super::Runner;
use super::scope::Scope;
use crate::lab::Untried;

pub static WORKFLOW_FAILED: FaultKind = FaultKind {
    name: "workflow-failed",
    code: 939,
    severity: Severity::Error,
    holds: 1,
    meaning: "A step of a `--workflow` doesn't meet one of its success criteria.",
    harm: Harm::Data,
    matters: "A path through the API that the team wrote down no longer works as written.",
    advice: "Fix the step's operation or, if the change is meant, the workflow.",
};

impl Runner<'_> {
    pub(super) fn pass(&self, scope: &Scope) {
        if let Some(step) = scope.current.as_ref().filter(|_| self.breaks.is_none()) {
            self.lab.rule(&WORKFLOW_FAILED, step, []);
        }
    }

    pub(super) fn fail(
        &self,
        workflow: &Workflow,
        step: &Step,
        failed: Option<&Criterion>,
        scope: &Scope,
    ) -> Result<(), Untried> {
        let sent = scope.current.as_ref().ok_or(Untried::because("it sent nothing"))?;
        let Some(failed) = failed.filter(|_| self.breaks.is_none()) else { return Err(Untried::step_failed(sent)) };
        let status = sent.status().unwrap_or_default();
        let seen = |expression: &Expression| {
            scope.named(expression, &self.finished).map(|known| known.value).unwrap_or_default()
        };
        let seen: Vec<Value> = failed.condition.expressions().into_iter().map(seen).collect();
        let is_cut = sent.response.as_ref().is_some_and(|reply| reply.body.truncated == Some(true));
        let is_first_write =
            self.sent.iter().find(|one| one.request.method != "GET").is_some_and(|first| first.id == sent.id);
        let doubt = match status {
            401 | 403 | 429 => "its user was turned away",
            _ if sent.case.body.is_some()
                && is_conflict(sent)
                && (is_first_write || restest_model::mentions_a_duplicate(sent)) =>
            {
                "what it makes is there already; take the name from `$inputs`"
            }
            400..=499 if scope.has_made_up => "it refused inputs that were made up; give each a `default`",
            _ if is_cut || seen.iter().any(|value| value.as_str().is_some_and(|text| text.contains(HIDDEN))) => {
                "its criterion is about something that wasn't kept"
            }
            _ => "",
        };
        if !doubt.is_empty() {
            return Err(Untried(format!("`{}` answered {status}: {doubt}", step.id).into()));
        }
        let values = Vec::from_iter(seen.iter().map(|value| shortened(&value.to_string(), 60))).join(" and ");
        let message = format!(
            "the step `{}` of `{}` fails `{}`, with {values}",
            step.id,
            workflow.id,
            shortened(&failed.text, 120)
        );
        let expected = self.expectations(&failed.condition, scope).filter(|_| !self.has_computed).unwrap_or_default();
        let finding = WORKFLOW_FAILED.finding(message, format!("{} {}", step.role, failed.text)).expecting(expected);
        self.lab.rule(&WORKFLOW_FAILED, sent, [finding]);
        Ok(())
    }

    /// `None` for a condition that a test can't state.
    fn expectations(&self, condition: &Condition, scope: &Scope) -> Option<Vec<Expectation>> {
        let Condition::Compare(Operand::Expression(subject), sign, other) = condition else {
            let Condition::All(parts) = condition else { return None };
            return parts
                .iter()
                .map(|part| self.expectations(part, scope))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat());
        };
        let wanted = match other {
            Operand::Literal(value) => Expected::Literal { value: value.clone() },
            Operand::Expression(expression) => {
                let known = scope.named(expression, &self.finished)?;
                known
                    .from
                    .map_or(Expected::Literal { value: known.value }, |(step, from)| Expected::Earlier { step, from })
            }
        };
        let literal = if let Expected::Literal { value } = &wanted { Some(value) } else { None };
        let status = || u16::try_from(literal?.as_u64()?).ok();
        Some(vec![match (subject, *sign) {
            (Expression::StatusCode, "==") => Expectation::Status { within: vec![(status()?, status()?)] },
            (Expression::StatusCode, "<") => Expectation::Status { within: vec![(100, status()?.checked_sub(1)?)] },
            (Expression::StatusCode, ">=") => Expectation::Status { within: vec![(status()?, 599)] },
            (Expression::OfTheStep(from), "==" | "!=") => {
                let pointer = from.strip_prefix("$response.body#")?.to_owned();
                match (*sign, literal.is_some_and(Value::is_null)) {
                    ("==", false) => Expectation::Equals { pointer, value: wanted },
                    ("!=", true) if scope.named(subject, &self.finished).is_none() => Expectation::Present { pointer },
                    _ => return None,
                }
            }
            _ => return None,
        }])
    }
}
