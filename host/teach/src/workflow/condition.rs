//! Arazzo's criteria: simple conditions, regular expressions and JSONPath.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use restest_document::schema::{Decimal, Pattern, same};
use restest_wire::text_of;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::expression::{Expression, language};

const MOST_TOKENS: usize = 200;

#[derive(Clone)]
pub struct Criterion {
    /// As the file has it.
    pub text: String,
    pub condition: Condition,
}

#[derive(Clone)]
pub enum Operand {
    Literal(Value),
    Expression(Expression),
}

#[derive(Clone)]
pub enum Condition {
    Is(Operand),
    Compare(Operand, &'static str, Operand),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Matches(Expression, Arc<Pattern>),
    Selects(Expression, JsonPath),
}

impl Criterion {
    pub(super) fn read(value: &Value) -> Result<Self, String> {
        let text = value["condition"].as_str().ok_or("a criterion needs a `condition`")?.trim();
        let context = || {
            value["context"]
                .as_str()
                .and_then(Expression::parse)
                .ok_or("this criterion needs a `context`, such as $response.body")
        };
        let condition = match language(value) {
            "simple" => parse(text).ok_or_else(|| format!("the condition `{text}` can't be read"))?,
            "regex" => Condition::Matches(
                context()?,
                Pattern::new(text).ok_or_else(|| format!("the pattern `{text}` can't be read"))?.into(),
            ),
            "jsonpath" => {
                let selects = crate::overlay::json_path(text).and_then(|path| Ok(Condition::Selects(context()?, path)));
                // The specification's own examples compare a path with a value, as in `$.token != null`.
                let compared = || parse(&format!("{}{}", value["context"].as_str()?, text.strip_prefix('$')?));
                selects.or_else(|why| {
                    compared()
                        .filter(|one| matches!(one, Condition::Compare(..)) && !text.contains(['*', '?', '@']))
                        .ok_or(why)
                })?
            }
            other => {
                return Err(format!("a criterion of type `{other}` can't be evaluated; use simple, regex or jsonpath"));
            }
        };
        Ok(Self { text: text.into(), condition })
    }
}

fn parse(text: &str) -> Option<Condition> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'(?:[^']|'')*'|"[^"]*"|&&|\|\||[<>=!]=|[<>!()]|[^\s<>=!&|()]+|\S"#).expect("a fixed pattern")
    });
    let mut tokens: Vec<&str> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
    tokens.reverse();
    let condition = (tokens.len() <= MOST_TOKENS).then(|| joined(&mut tokens, "||"))??;
    tokens.is_empty().then_some(condition)
}

/// `tokens` has the next one last.
fn joined(tokens: &mut Vec<&str>, joint: &str) -> Option<Condition> {
    let mut parts = vec![];
    while parts.is_empty() || tokens.pop_if(|token| *token == joint).is_some() {
        parts.push(if joint == "||" { joined(tokens, "&&") } else { single(tokens) }?);
    }
    Some(match (parts.len(), joint) {
        (1, _) => parts.remove(0),
        (_, "||") => Condition::Any(parts),
        _ => Condition::All(parts),
    })
}

fn single(tokens: &mut Vec<&str>) -> Option<Condition> {
    match tokens.pop()? {
        "!" => Some(Condition::Not(single(tokens)?.into())),
        "(" => joined(tokens, "||").filter(|_| tokens.pop() == Some(")")),
        first => match ["==", "!=", "<", "<=", ">", ">="].into_iter().find(|sign| tokens.last() == Some(sign)) {
            Some(sign) => Some(Condition::Compare(operand(first)?, sign, operand(tokens.pop().and(tokens.pop())?)?)),
            None => operand(first).map(Condition::Is),
        },
    }
}

fn operand(token: &str) -> Option<Operand> {
    match token.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(text) => Some(Operand::Literal(text.replace("''", "'").into())),
        None if token.starts_with(['$', '{']) => {
            Expression::parse(token.trim_matches(['{', '}'])).map(Operand::Expression)
        }
        None => serde_json::from_str(token).ok().map(Operand::Literal),
    }
}

/// Arazzo compares text without regard to case, and a number written as text as that number.
fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        _ if same(a, b) => Some(Ordering::Equal),
        (Value::Null, _) | (_, Value::Null) => None,
        _ => match Decimal::loosely(a).zip(Decimal::loosely(b)) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => Some(text_of(a).to_lowercase().cmp(&text_of(b).to_lowercase()))
                .filter(|order| order.is_eq() || (a.is_string() && b.is_string())),
        },
    }
}

impl Condition {
    /// `value_of` gives null for what isn't there.
    pub fn holds(&self, value_of: &mut dyn FnMut(&Expression) -> Value) -> bool {
        let mut value = |operand: &Operand| match operand {
            Operand::Literal(value) => value.clone(),
            Operand::Expression(expression) => value_of(expression),
        };
        match self {
            Self::Is(operand) => !matches!(value(operand), Value::Null | Value::Bool(false)),
            Self::Compare(a, sign, b) => match order(&value(a), &value(b)) {
                Some(Ordering::Equal) => ["==", "<=", ">="].contains(sign),
                Some(Ordering::Less) => ["!=", "<", "<="].contains(sign),
                Some(Ordering::Greater) => ["!=", ">", ">="].contains(sign),
                None => *sign == "!=",
            },
            Self::Not(inner) => !inner.holds(value_of),
            Self::All(parts) => parts.iter().all(|part| part.holds(value_of)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(value_of)),
            Self::Matches(context, pattern) => {
                Some(value_of(context)).is_some_and(|found| !found.is_null() && pattern.allows(&text_of(&found)))
            }
            // The specification's own examples filter an object as if it were the one element of a list.
            Self::Selects(context, path) => {
                let found = value_of(context);
                !found.is_null()
                    && (!path.query(&found).is_empty()
                        || (found.is_object()
                            && path.to_string().starts_with("$[?")
                            && !path.query(&vec![found].into()).is_empty()))
            }
        }
    }

    pub fn expressions(&self) -> Vec<&Expression> {
        fn of(operand: &Operand) -> Option<&Expression> {
            if let Operand::Expression(expression) = operand { Some(expression) } else { None }
        }
        match self {
            Self::Is(one) => of(one).into_iter().collect(),
            Self::Compare(a, _, b) => of(a).into_iter().chain(of(b)).collect(),
            Self::Not(inner) => inner.expressions(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::expressions).collect(),
            Self::Matches(context, _) | Self::Selects(context, _) => vec![context],
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_means_what_the_specification_says() {
        let body = json!({"state": "Open", "count": 3, "rows": [{"name": "it's"}], "done": false});
        let rows = [
            (json!({"condition": "$statusCode == '200' && $response.body#/state == 'open'"}), true),
            (json!({"condition": "$response.body.rows[0].name == 'it''s'"}), true),
            (json!({"condition": "!($response.body#/count >= 3) || $response.body#/done"}), false),
            (json!({"condition": "$response.body#/count < 10 || $statusCode == 1 && false"}), true),
            (json!({"condition": "$response.body#/nothing != null"}), false),
            (json!({"condition": "$response.body#/state > 5"}), false),
            (json!({"condition": "$.state != null", "context": "$response.body", "type": "jsonpath"}), true),
            (json!({"condition": "^2..$", "context": "$statusCode", "type": "regex"}), true),
            (json!({"condition": "$.rows[?@.name == 'x']", "context": "$response.body", "type": "jsonpath"}), false),
            (json!({"condition": "$[?@.count > 2]", "context": "$response.body", "type": {"type": "jsonpath"}}), true),
        ];
        for (criterion, holds) in rows {
            let mut value_of = |expression: &Expression| match expression {
                Expression::OfTheStep(from) => {
                    body.pointer(from.split_once('#').unwrap().1).cloned().unwrap_or_default()
                }
                _ => 200.into(),
            };
            assert_eq!(Criterion::read(&criterion).unwrap().condition.holds(&mut value_of), holds, "{criterion}");
        }
        for text in ["$statusCode = 200", "($statusCode", "$nothing == 1", "1 ==", &"!".repeat(10_000)] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}
