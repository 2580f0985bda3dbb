//! Arazzo's runtime expressions, and the values that are written with them.

use restest_text::child;
use serde_json::Value;
use serde_json_path::JsonPath;

/// Each `String` called a pointer is a JSON Pointer into the named value.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Url,
    Method,
    StatusCode,
    /// An OpenAPI runtime expression about the step's own request or reply.
    OfTheStep(String),
    /// `rest` starts with the name, and may go on to a part of the value.
    Input {
        rest: String,
    },
    /// Of the workflow that the step has just called.
    Output {
        rest: String,
    },
    StepOutput {
        step: String,
        rest: String,
    },
    WorkflowOutput {
        workflow: String,
        rest: String,
    },
}

#[derive(Clone)]
pub enum Written {
    Literal(Value),
    Expression(Expression),
    /// Text with expressions in braces.
    Text(Vec<Written>),
    Selected(Expression, JsonPath),
}

impl Expression {
    /// `.a[0].b#/c` as a JSON Pointer.
    pub fn pointer(tail: &str) -> String {
        let (dotted, pointer) = tail.split_once('#').unwrap_or((tail, ""));
        let names = dotted.split(['.', '[', ']']).filter(|name| !name.is_empty());
        names.fold(String::new(), |pointer, name| child(&pointer, name.trim_matches('\''))) + pointer
    }

    /// The value whose name starts `rest`, and the pointer that follows it. A name may hold dots.
    pub fn look_up<'a, T>(rest: &str, named: &'a [(String, T)]) -> Option<(&'a T, String)> {
        let tail =
            |name: &str| rest.strip_prefix(name).filter(|tail| tail.is_empty() || tail.starts_with(['.', '[', '#']));
        let fitting = named.iter().filter_map(|(name, value)| Some((name.len(), value, tail(name)?)));
        fitting.max_by_key(|(length, ..)| *length).map(|(_, value, tail)| (value, Self::pointer(tail)))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let after = |start: &str| text.strip_prefix(start).map(String::from);
        // Drafts of the standard left `outputs` out, and its own examples still do here and there.
        let outputs = |start: &str| {
            let named = text.strip_prefix(start)?;
            named.split_once(".outputs.").or(named.split_once('.')).map(|(id, rest)| (id.to_owned(), rest.to_owned()))
        };
        let header = after("$response.header.").or(after("$response.headers."));
        let body =
            ["$response.body", "$request.body"].into_iter().find_map(|start| Some((start, text.strip_prefix(start)?)));
        let is_a_parameter =
            ["$request.path.", "$request.query.", "$request.header."].iter().any(|start| text.starts_with(start));
        Some(match (text, body) {
            ("$url", _) => Self::Url,
            ("$method", _) => Self::Method,
            ("$statusCode", _) => Self::StatusCode,
            (_, Some((start, tail))) => Self::OfTheStep(format!("{start}#{}", Self::pointer(tail))),
            _ if header.is_some() => Self::OfTheStep(format!("$response.header.{}", header?.to_lowercase())),
            _ if is_a_parameter => Self::OfTheStep(text.into()),
            _ => after("$inputs.")
                .or_else(|| Some(text.strip_prefix("$workflows.")?.split_once(".inputs.")?.1.into()))
                .map(|rest| Self::Input { rest })
                .or_else(|| after("$outputs.").map(|rest| Self::Output { rest }))
                .or_else(|| outputs("$steps.").map(|(step, rest)| Self::StepOutput { step, rest }))
                .or_else(|| outputs("$workflows.").map(|(workflow, rest)| Self::WorkflowOutput { workflow, rest }))?,
        })
    }
}

pub(super) fn is_selector(value: &Value) -> bool {
    value["context"].is_string() && value["selector"].is_string() && value.get("type").is_some()
}

/// The `type` of a criterion or a selector, which may be an object with a version.
pub(super) fn language(value: &Value) -> &str {
    value["type"].as_str().or(value["type"]["type"].as_str()).unwrap_or("simple")
}

fn expression(text: &str) -> Result<Expression, String> {
    Expression::parse(text.trim()).ok_or_else(|| format!("`{text}` is not a runtime expression that is known"))
}

impl Written {
    pub(super) fn read(value: &Value) -> Result<Self, String> {
        if is_selector(value) {
            let (context, selector) =
                (value["context"].as_str().unwrap_or_default(), value["selector"].as_str().unwrap_or_default());
            return match language(value) {
                "jsonpath" => Ok(Self::Selected(expression(context)?, crate::overlay::json_path(selector)?)),
                "jsonpointer" if context.contains('#') => {
                    expression(&format!("{context}{selector}")).map(Self::Expression)
                }
                "jsonpointer" => expression(&format!("{context}#{selector}")).map(Self::Expression),
                other => Err(format!("a selector of type `{other}` can't be evaluated; use jsonpath or jsonpointer")),
            };
        }
        let Some(mut text) = value.as_str() else { return Ok(Self::Literal(value.clone())) };
        if text.strip_prefix('$').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase())) {
            return expression(text).map(Self::Expression);
        }
        let mut pieces = vec![];
        while let Some((start, length)) = text.find("{$").and_then(|start| Some((start, text[start..].find('}')?))) {
            pieces.extend((start > 0).then(|| Self::Literal(text[..start].into())));
            pieces.push(Self::Expression(expression(&text[start + 1..start + length])?));
            text = &text[start + length + 1..];
        }
        pieces.extend((!text.is_empty() || pieces.is_empty()).then(|| Self::Literal(text.into())));
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { Self::Text(pieces) })
    }

    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Literal(_) => vec![],
            Self::Expression(one) | Self::Selected(one, _) => vec![one],
            Self::Text(pieces) => pieces.iter().flat_map(Self::expressions).collect(),
        }
    }
}
