//! The grammar of one rule.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Predicate, Rule, Term};

const MOST_TOKENS: usize = 300;
/// A bracket is tried as a sum and then as a predicate, which doubles the work at each depth.
const MOST_TRIES: usize = 20_000;
const SIGNS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'[^']*'|"[^"]*"|\[[^\[\]]*(?:\[[^\]]*\][^\[\]]*)*\]|[<>=!]=|[0-9]+(?:\.[0-9]+)?\b|[\w$@][\w.$]*|\S"#)
        .expect("a fixed pattern")
});

/// The rules in a text, which each end with a semicolon.
pub(crate) fn split(text: &str) -> Vec<&str> {
    let ends =
        TOKEN.find_iter(text).filter(|token| token.as_str() == ";").map(|token| token.start()).chain([text.len()]);
    let mut start = 0;
    let rules = ends.map(|end| text[std::mem::replace(&mut start, end + 1).min(end)..end].trim());
    rules.filter(|rule| !rule.is_empty()).collect()
}

struct Parser<'a> {
    tokens: Vec<&'a str>,
    next: usize,
    tries: usize,
    input: &'a mut dyn FnMut(&str) -> Result<usize, String>,
    inputs: Vec<usize>,
    literals: Vec<Value>,
    unknown: Option<String>,
}

/// `input` gives the position of the input that has a name, or says why there is none.
pub(crate) fn parse(text: &str, input: &mut dyn FnMut(&str) -> Result<usize, String>) -> Result<Rule, String> {
    let tokens: Vec<&str> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
    if tokens.len() > MOST_TOKENS {
        return Err(format!("it is longer than the limit of {MOST_TOKENS} words"));
    }
    let mut parser = Parser { tokens, next: 0, tries: 0, input, inputs: vec![], literals: vec![], unknown: None };
    match parser.rule().filter(|_| parser.next == parser.tokens.len()) {
        Some(predicate) => Ok(Rule {
            text: text.into(),
            predicate: at_the_top(predicate),
            inputs: parser.inputs,
            literals: parser.literals,
        }),
        None => Err(parser.unknown.unwrap_or_else(|| match parser.tokens.get(parser.next) {
            Some(token) => format!("it can't be read at `{token}`"),
            None => "it ends too soon".into(),
        })),
    }
}

/// `limit <= 50` alone says nothing of whether `limit` is sent.
fn at_the_top(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Is(input, ..) | Predicate::Like(input, _) => {
            Predicate::If(Predicate::Present(input).into(), predicate.into())
        }
        other => other,
    }
}

impl Parser<'_> {
    fn take(&mut self, word: &str) -> bool {
        let is_there = self.tokens.get(self.next).is_some_and(|token| token.eq_ignore_ascii_case(word));
        self.next += usize::from(is_there);
        is_there
    }

    fn need(&mut self, word: &str) -> Option<()> {
        self.take(word).then_some(())
    }

    fn rule(&mut self) -> Option<Predicate> {
        if !self.take("IF") {
            return self.joined("OR");
        }
        let condition = self.rule()?;
        self.need("THEN")?;
        Some(Predicate::If(condition.into(), self.rule()?.into()))
    }

    fn joined(&mut self, joint: &str) -> Option<Predicate> {
        let mut parts = vec![];
        while parts.is_empty() || self.take(joint) {
            parts.push(if joint == "OR" { self.joined("AND") } else { self.single() }?);
        }
        let fewest = if joint == "OR" { 1 } else { parts.len() };
        Some(if parts.len() == 1 { parts.remove(0) } else { Predicate::Count((fewest..=parts.len()).collect(), parts) })
    }

    fn single(&mut self) -> Option<Predicate> {
        if self.take("NOT") {
            return Some(Predicate::Not(self.single()?.into()));
        }
        let is_a_call = self.tokens.get(self.next + 1) == Some(&"(");
        if let Some(name) =
            ["Or", "OnlyOne", "AllOrNone", "ZeroOrOne"].into_iter().find(|name| is_a_call && self.take(name))
        {
            let mut parts = vec![];
            while self.take(if parts.is_empty() { "(" } else { "," }) {
                parts.push(self.rule()?);
            }
            self.need(")")?;
            let allowed = match name {
                "Or" => (1..=parts.len()).collect(),
                "OnlyOne" => vec![1],
                "AllOrNone" => vec![0, parts.len()],
                _ => vec![0, 1],
            };
            return Some(Predicate::Count(allowed, parts));
        }
        let (start, unknown) = (self.next, self.unknown.clone());
        if let Some(comparison) = self.comparison() {
            return Some(comparison);
        } else if self.tokens.get(start) != Some(&"(") {
            return None;
        }
        (self.next, self.unknown) = (start + 1, unknown);
        self.rule().filter(|_| self.take(")"))
    }

    fn comparison(&mut self) -> Option<Predicate> {
        let left = self.sum(["+", "-"])?;
        let Some(sign) = SIGNS.into_iter().find(|sign| self.take(sign)) else {
            let Term::Input(input) = left else { return None };
            return if self.take("LIKE") { self.like(input) } else { Some(Predicate::Present(input)) };
        };
        match (left, self.sum(["+", "-"])?) {
            (Term::Input(input), Term::Literal(first)) => {
                let mut values = vec![first];
                while self.take("|") {
                    values.push(self.literal()?);
                }
                Some(Predicate::Is(input, sign, values))
            }
            (left, right) => Some(Predicate::Relation(left, sign, right)),
        }
    }

    /// `*` stands for any text, and `?` for any one character.
    fn like(&mut self, input: usize) -> Option<Predicate> {
        let glob = self.literal()?.as_str()?.to_owned();
        self.literals.pop();
        self.literals.extend(["", "a", "abcdefgh"].map(|any| Value::from(glob.replace('*', any).replace('?', "a"))));
        let source = regex::escape(&glob).replace(r"\*", ".*").replace(r"\?", ".");
        Some(Predicate::Like(input, Regex::new(&format!("(?s)^{source}$")).ok()?))
    }

    fn sum(&mut self, signs: [&str; 2]) -> Option<Term> {
        let part = |parser: &mut Self| if signs[0] == "+" { parser.sum(["*", "/"]) } else { parser.factor() };
        let mut term = part(self)?;
        while let Some(sign) = signs.into_iter().find(|sign| self.take(sign)) {
            term = Term::Arithmetic(term.into(), sign.chars().next()?, part(self)?.into());
        }
        Some(term)
    }

    fn factor(&mut self) -> Option<Term> {
        self.tries += 1;
        if self.tries > MOST_TRIES {
            return None;
        } else if self.take("(") {
            return self.sum(["+", "-"]).filter(|_| self.take(")"));
        } else if let Some(value) = self.literal() {
            return Some(Term::Literal(value));
        }
        let token = self
            .tokens
            .get(self.next)
            .filter(|token| token.starts_with(|c: char| c.is_alphanumeric() || "[_$@".contains(c)))?;
        let name = token.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(token);
        let input = (self.input)(name).map_err(|why| self.unknown = Some(why)).ok()?;
        self.next += 1;
        self.inputs.push(input);
        Some(Term::Input(input))
    }

    fn literal(&mut self) -> Option<Value> {
        let is_negative = self.tokens.get(self.next) == Some(&"-");
        let token = self.tokens.get(self.next + usize::from(is_negative))?;
        let value = match token.strip_prefix(['\'', '"']).and_then(|rest| rest.strip_suffix(['\'', '"'])) {
            Some(text) => text.into(),
            None => serde_json::from_str(&format!("{}{token}", if is_negative { "-" } else { "" }))
                .ok()
                .filter(|value: &Value| value.is_number() || value.is_boolean())?,
        };
        self.next += 1 + usize::from(is_negative);
        self.literals.push(value.clone());
        Some(value)
    }
}
