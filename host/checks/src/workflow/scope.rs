//! The values that a workflow's expressions name, each with the step that gave it.

use std::sync::Arc;

use restest_model::evaluate;
use restest_plugin_api::{Interaction, Value};
use restest_teach::workflow::{Criterion, Expression, Workflow, Written};
use restest_wire::text_of;

pub type Named = Vec<(String, Known)>;

#[derive(Clone)]
pub struct Known {
    pub value: Value,
    /// A step and a runtime expression. With them, a replay or a test takes the value from its own replies.
    pub from: Option<(u64, String)>,
    /// The sources made it up, or it holds something that they did.
    pub is_made_up: bool,
    /// It was put together from what a step gave.
    pub is_computed: bool,
}

impl Known {
    pub fn plain(value: Value) -> Self {
        Self { value, from: None, is_made_up: false, is_computed: false }
    }

    fn at(&self, pointer: &str) -> Option<Self> {
        let inside = |(step, from): &(u64, String)| {
            (
                *step,
                if from.contains('#') || pointer.is_empty() {
                    format!("{from}{pointer}")
                } else {
                    format!("{from}#{pointer}")
                },
            )
        };
        Some(Self { value: self.value.pointer(pointer)?.clone(), from: self.from.as_ref().map(inside), ..*self })
    }
}

pub struct Scope {
    pub inputs: Named,
    pub steps: Vec<(String, Named)>,
    /// The outputs of the workflow that the latest step called.
    pub called: Named,
    pub current: Option<Arc<Interaction>>,
    /// The latest request held a value that the sources made up.
    pub has_made_up: bool,
}

impl Scope {
    pub fn new(workflow: &Workflow, given: Named) -> Self {
        let mut inputs = Vec::from_iter(
            workflow.stated_inputs.iter().map(|(name, value)| (name.clone(), Known::plain(value.clone()))),
        );
        inputs.retain(|(name, _)| given.iter().all(|(known, _)| known != name));
        inputs.extend(given);
        Self { inputs, steps: vec![], called: vec![], current: None, has_made_up: false }
    }

    /// `drawn` names each input that got its value in this request, and where.
    pub fn hear(&mut self, sent: &Arc<Interaction>, drawn: &[(String, String)], has_made_up: bool) {
        for (name, from) in drawn {
            let known = |value| {
                (
                    name.clone(),
                    Known { value, from: Some((sent.id, from.clone())), is_made_up: true, is_computed: false },
                )
            };
            self.inputs.extend(evaluate(from, sent).map(known));
        }
        (self.current, self.has_made_up) = (Some(sent.clone()), has_made_up);
    }

    pub fn named(&self, expression: &Expression, finished: &[(String, Named)]) -> Option<Known> {
        let look_up = |rest: &str, named: &Named| {
            Expression::look_up(rest, named).and_then(|(known, pointer)| known.at(&pointer))
        };
        let of = |all: &[(String, Named)], id: &String, rest: &str| {
            look_up(rest, &all.iter().find(|(known, _)| known == id)?.1)
        };
        let current = self.current.as_ref();
        match expression {
            Expression::Url => Some(Known::plain(current?.request.url.as_str().into())),
            Expression::Method => Some(Known::plain(current?.request.method.as_str().into())),
            Expression::StatusCode => Some(Known::plain(current?.status()?.into())),
            Expression::OfTheStep(from) => {
                let current = current?;
                let as_text = || {
                    Some(Known {
                        is_computed: true,
                        ..Known::plain(
                            current
                                .response
                                .as_ref()?
                                .body
                                .text
                                .as_deref()
                                .filter(|_| from == "$response.body#")?
                                .into(),
                        )
                    })
                };
                evaluate(from, current)
                    .map(|value| Known { from: Some((current.id, from.clone())), ..Known::plain(value) })
                    .or_else(as_text)
            }
            Expression::Input { rest } => look_up(rest, &self.inputs),
            Expression::Output { rest } => look_up(rest, &self.called),
            Expression::StepOutput { step, rest } => of(&self.steps, step, rest),
            Expression::WorkflowOutput { workflow, rest } => of(finished, workflow, rest),
        }
    }

    pub fn value(&self, written: &Written, finished: &[(String, Named)]) -> Option<Known> {
        match written {
            Written::Literal(value) => Some(Known::plain(value.clone())),
            Written::Expression(expression) => self.named(expression, finished),
            Written::Selected(context, path) => {
                let whole = self.named(context, finished)?;
                let found = path.query_located(&whole.value);
                match Vec::from_iter(found.locations())[..] {
                    [] => None,
                    [only] => whole.at(&only.to_json_pointer()),
                    _ => Some(Known {
                        value: found.nodes().cloned().collect(),
                        from: None,
                        is_computed: true,
                        ..whole.clone()
                    }),
                }
            }
            Written::Text(pieces) => {
                let pieces: Vec<Known> =
                    pieces.iter().map(|piece| self.value(piece, finished)).collect::<Option<_>>()?;
                Some(Known {
                    value: pieces.iter().map(|piece| text_of(&piece.value)).collect::<String>().into(),
                    from: None,
                    is_made_up: pieces.iter().any(|piece| piece.is_made_up),
                    is_computed: pieces.iter().any(|piece| piece.from.is_some() || piece.is_computed),
                })
            }
        }
    }

    pub fn outputs_of(&self, outputs: &[(String, Written)], finished: &[(String, Named)]) -> Named {
        outputs.iter().filter_map(|(name, written)| Some((name.clone(), self.value(written, finished)?))).collect()
    }

    pub fn meets(&self, criterion: &Criterion, finished: &[(String, Named)]) -> bool {
        criterion
            .condition
            .holds(&mut |expression| self.named(expression, finished).map(|known| known.value).unwrap_or_default())
    }
}
