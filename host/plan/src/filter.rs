//! Which operations a run may call.

use regex::Regex;
use restest_document::{Api, Operation, names_match};
use restest_text::{Parsed, Problem, nearest};

use restest_text::Entry;

const METHODS: [&str; 10] = ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "POST", "PUT", "PATCH", "DELETE", "CONNECT"];

/// A plan's `operations`. Each member only narrows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub methods: Option<Vec<String>>,
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
}

impl Filter {
    pub(crate) fn read(entry: &Entry<'_>) -> Result<Self, Problem> {
        if let Some(member) = entry.get("safeOnly") {
            return Err(member.problem("there is no `safeOnly`; write `methods: [GET, HEAD, OPTIONS, TRACE]`"));
        }
        entry.only_has("`operations`", &["methods", "only", "except"])?;
        let list = |key: &str| entry.get(key).map(|list| list.texts(&format!("`{key}`"))).transpose();
        let methods = list("methods")?.map(|methods| methods.iter().map(|m| m.trim().to_ascii_uppercase()).collect());
        Ok(Self { methods, only: list("only")?, except: list("except")?.unwrap_or_default() })
    }

    pub fn allows(&self, operation: &Operation) -> bool {
        let names_it = |names: &Vec<String>| names.iter().any(|name| operation.is_called(name));
        self.methods.as_ref().is_none_or(|methods| methods.contains(&operation.method))
            && self.only.as_ref().is_none_or(names_it)
            && !names_it(&self.except)
    }

    /// Holds the filter against a document. A misspelt exception would let through what it was meant to stop, so it
    /// is refused; a misspelt `only` entry is returned as a notice.
    pub fn check(&self, api: &Api, file: &Parsed) -> Result<Vec<String>, Problem> {
        for (position, method) in self.methods.iter().flatten().enumerate() {
            if !METHODS.contains(&method.as_str()) && api.operations.iter().all(|o| o.method != *method) {
                let message = format!(
                    "`{method}` is not a method; did you mean `{}`?",
                    nearest(method, METHODS).unwrap_or("GET")
                );
                return Err(file.problem(&format!("/operations/methods/{position}"), message));
            }
        }
        let unmatched = |key: &str, names: &[String]| {
            let problem = |(position, name): (usize, &String)| {
                let message = format!("the `{key}` entry `{name}` {}", no_such_operation(api, name)?);
                Some(file.problem(&format!("/operations/{key}/{position}"), message))
            };
            names.iter().enumerate().filter_map(problem).collect::<Vec<_>>()
        };
        match unmatched("except", &self.except).into_iter().next() {
            Some(problem) => Err(problem),
            None => {
                Ok(unmatched("only", self.only.as_deref().unwrap_or_default()).iter().map(Problem::to_string).collect())
            }
        }
    }
}

/// The end of a sentence about a name that no operation has; `None` if one has it.
pub(crate) fn no_such_operation(api: &Api, name: &str) -> Option<String> {
    if api.operations.iter().any(|o| o.is_called(name)) || api.skipped.iter().any(|s| names_match(&s.operation, name)) {
        return None;
    }
    let known = api.operations.iter().flat_map(|o| o.id.as_deref().into_iter().chain([&*o.name]));
    let hint = nearest(name, known).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
    Some(format!("matches no operation{hint}"))
}

/// What `--include` and `--exclude` take: an id, `tag:NAME`, a method, or `METHOD /path`, with `*` for any text.
#[derive(Clone)]
pub struct Pattern {
    is_tag: bool,
    has_wildcard: bool,
    glob: Regex,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let tag = text.strip_prefix("tag:");
        let glob = match text.trim().split_once(' ') {
            _ if tag.is_some() => tag.unwrap_or_default().to_owned(),
            Some((method, path)) if path.trim().starts_with(['/', '*']) => {
                format!("{} {}", method.to_uppercase(), path.trim())
            }
            _ if text.starts_with('/') => format!("* {text}"),
            _ if METHODS.contains(&text) => format!("{text} *"),

            _ => text.to_owned(),
        };
        let expression = regex::escape(&glob).replace(r"\*", ".*").replace(r"\?", ".");
        let has_wildcard = glob.contains(['*', '?']);
        let glob = Regex::new(&format!("^{expression}$")).map_err(|_| "it is too long".to_owned())?;
        Ok(Self { is_tag: tag.is_some(), has_wildcard, glob })
    }

    /// Whether it is one operation's id or `METHOD /path`, and so can't match what its author didn't think of.
    pub fn is_exact(&self) -> bool {
        !self.is_tag && !self.has_wildcard
    }

    /// A document may rightly have no operation of a method; any other pattern that matches nothing is a slip.
    pub fn is_only_a_method(&self) -> bool {
        METHODS.iter().any(|method| self.glob.is_match(&format!("{method} /any/path")))
    }

    pub fn matches(&self, operation: &Operation) -> bool {
        match self.is_tag {
            true => operation.tags.iter().any(|tag| self.glob.is_match(tag)),
            false => {
                self.glob.is_match(&operation.name) || operation.id.as_ref().is_some_and(|id| self.glob.is_match(id))
            }
        }
    }
}
