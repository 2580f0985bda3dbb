//! Rules between an operation's parameters, in the Inter-parameter Dependency Language of `x-dependencies`.

pub(crate) mod parse;
mod solve;

use std::cmp::Ordering;

use serde_json::Value;

use crate::schema::{Decimal, SchemaId, same};

pub const KEYWORD: &str = "x-dependencies";

/// The value of each input, if it is sent.
pub type Values = Vec<Option<Value>>;

#[derive(Default)]
pub struct Rules {
    pub all: Vec<Rule>,
    /// Those that the rules name.
    pub inputs: Vec<Input>,
}

#[derive(Clone)]
pub struct Input {
    /// As in a dictionary.
    pub place: String,
    pub schema: SchemaId,
    pub required: bool,
}

pub struct Rule {
    pub text: String,
    predicate: Predicate,
    /// The positions of its inputs.
    inputs: Vec<usize>,
    /// The values that it names.
    literals: Vec<Value>,
}

#[derive(Clone)]
enum Term {
    Input(usize),
    Literal(Value),
    Arithmetic(Box<Term>, char, Box<Term>),
}

#[derive(Clone)]
enum Predicate {
    Present(usize),
    /// Of the input and any one of the values. It is false of an input that isn't sent.
    Is(usize, &'static str, Vec<Value>),
    Like(usize, regex::Regex),
    /// It holds unless all of its inputs are sent.
    Relation(Term, &'static str, Term),
    Not(Box<Predicate>),
    If(Box<Predicate>, Box<Predicate>),
    /// The numbers of its parts that may hold.
    Count(Vec<usize>, Vec<Predicate>),
}

fn compares(a: &Value, sign: &str, b: &Value) -> bool {
    let order = match (a, b) {
        _ if same(a, b) => Some(Ordering::Equal),
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Bool(_), Value::String(_)) | (Value::String(_), Value::Bool(_)) => {
            (restest_text::scalar_text(a) == restest_text::scalar_text(b)).then_some(Ordering::Equal)
        }
        _ => Decimal::loosely(a).zip(Decimal::loosely(b)).map(|(a, b)| a.cmp(&b)),
    };
    match order {
        Some(Ordering::Equal) => ["==", "<=", ">="].contains(&sign),
        Some(Ordering::Less) => ["!=", "<", "<="].contains(&sign),
        Some(Ordering::Greater) => ["!=", ">", ">="].contains(&sign),
        None => sign == "!=",
    }
}

/// Rounded, so that 0.1 + 0.2 is 0.3.
fn number(exact: f64) -> Option<Value> {
    let rounded = (exact * 1e9).round() / 1e9;
    if rounded.fract() == 0.0 && rounded.abs() < 9e15 {
        Some((rounded as i64).into())
    } else {
        serde_json::Number::from_f64(rounded).map(Value::Number)
    }
}

fn as_number(value: &Value) -> Option<f64> {
    Decimal::loosely(value).map(Decimal::to_f64)
}

impl Term {
    fn value(&self, values: &Values) -> Option<Value> {
        match self {
            Self::Input(position) => values[*position].clone(),
            Self::Literal(value) => Some(value.clone()),
            Self::Arithmetic(a, sign, b) => {
                let (a, b) = (as_number(&a.value(values)?)?, as_number(&b.value(values)?)?);
                number(match sign {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a * b,
                    _ => a / b,
                })
            }
        }
    }
}

impl Predicate {
    fn holds(&self, values: &Values) -> bool {
        // A list is as good as any one of its elements.
        let each = |position: &usize| {
            let value = values[*position].as_ref();
            value.and_then(Value::as_array).map_or(value.map_or(&[][..], std::slice::from_ref), Vec::as_slice).iter()
        };
        match self {
            Self::Present(position) => values[*position].is_some(),
            Self::Is(position, "!=", others) => {
                values[*position].is_some()
                    && each(position).all(|value| others.iter().all(|other| compares(value, "!=", other)))
            }
            Self::Is(position, sign, others) => {
                each(position).any(|value| others.iter().any(|other| compares(value, sign, other)))
            }
            Self::Like(position, pattern) => {
                each(position).any(|value| value.as_str().is_some_and(|text| pattern.is_match(text)))
            }
            Self::Relation(a, sign, b) => {
                a.value(values).zip(b.value(values)).is_none_or(|(a, b)| compares(&a, sign, &b))
            }
            Self::Not(inner) => !inner.holds(values),
            Self::If(condition, consequence) => !condition.holds(values) || consequence.holds(values),
            Self::Count(allowed, parts) => allowed.contains(&parts.iter().filter(|part| part.holds(values)).count()),
        }
    }
}

impl Rules {
    /// The positions of the rules that the values break.
    pub fn broken(&self, values: &Values) -> Vec<usize> {
        (0..self.all.len()).filter(|position| !self.all[*position].predicate.holds(values)).collect()
    }
}
