//! The findings that a team has accepted, each with a reason.

use jiff::civil::Date;
use restest_document::Api;
use restest_plan::Pattern;
use restest_report::Fault;
use restest_text::{Entry, Problem};

use crate::causes::lasting_id;
use crate::spelling::{date, finding_id};

const EXAMPLE: &str = "{id: 0dc55e577177, reason: fixed in the next release}";

#[derive(Clone)]
enum Subject {
    /// A finding's or a cause's.
    Id(String),
    /// With no patterns, at every operation.
    Kind(String, Vec<Pattern>),
}

#[derive(Clone)]
pub struct Acceptance {
    subject: Subject,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
}

fn patterns(entry: Entry<'_>) -> Result<Vec<Pattern>, Problem> {
    let all = entry.one_or_more();
    if all.is_empty() {
        return Err(entry.problem("`operations` is empty; name some, or remove it to accept the kind everywhere"));
    }
    all.iter().map(|one| Pattern::new(&one.text("an operation's pattern")?).map_err(|why| one.problem(why))).collect()
}

fn subject(entry: &Entry<'_>) -> Result<Subject, Problem> {
    match (entry.get("id"), entry.get("kind"), entry.get("operations")) {
        (Some(id), None, None) => {
            // YAML takes an id of digits alone for a number, which has no leading zeros.
            let written = if id.value.is_u64() { format!("{:0>12}", id.text("`id`")?) } else { id.text("`id`")? };
            let advice = |why| id.problem(format!("`{written}` is not an id; {why}, in quotes"));
            Ok(Subject::Id(finding_id(&written).map_err(advice)?))
        }
        (None, Some(kind), operations) => {
            let (name, known) = (kind.text("`kind`")?, crate::kinds::names());
            // A plugin's kinds aren't known until it has spoken.
            if !name.contains('/') && !known.contains(&name.as_str()) {
                return Err(kind.unknown("kind", &name, &known));
            }
            Ok(Subject::Kind(name, operations.map_or(Ok(vec![]), patterns)?))
        }
        _ => Err(entry.problem("an entry of `accept` names either an `id`, or a `kind` with optional `operations`")),
    }
}

impl Acceptance {
    pub fn read_all(list: &Entry<'_>) -> Result<Vec<Self>, Problem> {
        list.elements(&format!("`accept` is a list of entries such as `- {EXAMPLE}`"))?.iter().map(Self::read).collect()
    }

    fn read(entry: &Entry<'_>) -> Result<Self, Problem> {
        entry.only_has("an entry of `accept`", &["id", "kind", "operations", "reason", "until"])?;
        let unexplained = || entry.problem(format!("this entry has no `reason`; say why it is accepted: `{EXAMPLE}`"));
        let day = |until: Entry<'_>| {
            date(&until.text("`until`")?)
                .map_err(|why| until.problem(format!("`{}` is not a date; {why}", until.shown())))
        };
        Ok(Self {
            subject: subject(entry)?,
            reason: entry.get("reason").ok_or_else(unexplained)?.text("`reason`")?,
            until: entry.get("until").filter(|until| !until.value.is_null()).map(day).transpose()?,
        })
    }

    /// Its id or kind.
    pub fn name(&self) -> &str {
        let (Subject::Id(name) | Subject::Kind(name, _)) = &self.subject;
        name
    }

    /// `cause` is the id of the finding's cause in this run.
    pub fn covers(&self, fault: &Fault, cause: &str, api: Option<&Api>) -> bool {
        match &self.subject {
            Subject::Id(id) => *id == fault.id || id == cause,
            Subject::Kind(kind, patterns) => {
                let operation = api.and_then(|api| api.operation(&fault.operation));
                let is_there = |pattern: &Pattern| operation.is_some_and(|operation| pattern.matches(operation));
                *kind == fault.kind && (patterns.is_empty() || patterns.iter().any(is_there))
            }
        }
    }

    /// Whether it names a cause that one of these findings stands for in any run.
    pub fn is_for_one_of(&self, findings: &[&Fault]) -> bool {
        matches!(&self.subject, Subject::Id(id) if findings.iter().any(|fault| lasting_id(fault) == *id))
    }
}
